//! A harness described in plain values: the keys of `lh.toml`.
//!
//! `schema` has the types that are stored with a run, `load` reads them from files, and `build`
//! makes a harness of them.

mod build;
mod load;
mod notice;
mod schema;

pub use build::{Backend, Detector, Probe, Readiness, find_program, usual_check};
pub use load::{SettingsFile, SettingsLayers, SettingsSources, Settled, Withheld};
pub use notice::Notice;
pub(crate) use schema::one_or_more;
pub use schema::{
    Advice, AgentSettings, AgentSpec, Cadence, Compaction, DecomposeSettings, GuiSettings,
    HookSettings, IntegrityMode, MemorySettings, PreflightMode, PriceSettings, RemedySettings,
    Settings, TelemetrySettings, WebSettings, parse_duration,
};
