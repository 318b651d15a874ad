//! Snapshots of real folders.

mod collecting;
mod content;
mod crashes;
mod exporting;
mod git;
mod holding;
mod ignoring;
mod locking;
mod opening;
mod packing;
mod patches;
mod project;
mod protecting;
mod random;
mod restoring;
mod retention;
mod sharing;
mod tracking;
mod unheld;
mod watching;
