//! Snapshots of real folders.

mod content;
mod crashes;
mod exporting;
mod git;
mod holding;
mod locking;
mod opening;
mod patches;
mod project;
mod restoring;
