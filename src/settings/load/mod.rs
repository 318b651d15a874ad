//! Reads settings: one file, the layers that apply to a folder, and which folders are trusted.

mod file;
mod layers;
mod mcp_file;
mod tightening;
mod trust;

pub use file::SettingsFile;
pub use layers::{SettingsLayers, SettingsSources, Settled};
pub(super) use mcp_file::McpFile;
pub use trust::Withheld;
