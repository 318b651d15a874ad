//! Durable ledgers and workspace snapshots for Longhorizon.

pub mod snapshots;
#[cfg(feature = "sqlite")]
pub mod sqlite;
