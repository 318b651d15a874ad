//! Durable ledgers, workspace snapshots and execution memory for Longhorizon.

pub mod compaction;
pub mod snapshots;
#[cfg(feature = "sqlite")]
pub mod sqlite;
pub mod transcripts;
