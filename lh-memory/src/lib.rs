//! Durable ledgers, workspace snapshots and execution memory for Longhorizon.

pub mod compaction;
#[cfg(feature = "sqlite")]
pub mod lessons;
#[cfg(feature = "postgres")]
pub mod postgres;
pub mod snapshots;
#[cfg(feature = "sqlite")]
pub mod sqlite;
pub mod transcripts;
