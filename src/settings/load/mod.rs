//! Reads settings: one file, the layers that apply to a folder, and which folders are trusted.

mod file;
mod layers;
mod tightening;
mod trust;

pub use file::SettingsFile;
pub use layers::{SettingsLayers, SettingsSources, Settled};
pub use trust::Withheld;
