//! Snapshots of a local folder, kept in a content-addressed store outside it.
//!
//! [`Directory`] is the [`Workspace`](lh_core::Workspace) that a harness takes.
//! [`SnapshotStore`] compares and exports its snapshots without the folder, and a [`Collector`]
//! frees their space.
//!
//! # The store's layout
//!
//! | Path | Content |
//! |---|---|
//! | `format` | The format's version: 1, or 2 once there are packs |
//! | `lock`, `gate` | Locked by a sweep alone, and by all other work together |
//! | `objects/ab/cd…` | A file's bytes, a link's target or a folder's tree, named by its BLAKE3 hash |
//! | `packs/HASH` | Many small objects of one snapshot. A root tree always has a file of its own |
//! | `expired/HASH` | Says that an object is missing because it expired |
//! | `runs/RUN` | The run's journal: its starting rules, its snapshots and what they left out |
//! | `unheld/RUN/log-*` | What the run has seen of the paths that snapshots leave out |
//! | `unheld/RUN/copies/HASH` | A copy of a small one |
//! | `unheld/RUN/aside/TIME/` | Those that one restore removed or replaced |
//! | `workspaces/HASH/holder` | The run that holds the workspace, while the file is locked |
//! | `workspaces/HASH/stamps` | Hashes by file status. Deleting it costs only time |
//! | `workspaces/HASH/branches/RUN` | Where a branch's folder is, so that a crash leaves none behind |
//! | `workspaces/HASH/staging/` | Objects that are not durable yet, which nothing reads |
//!
//! A snapshot's id is the hash of its root tree.

mod batch;
mod branch;
mod by_file;
mod case;
mod collector;
mod databases;
mod diff;
mod directory;
mod disk;
mod drift;
mod editor;
mod export;
mod generated;
mod git;
mod hazards;
mod held;
mod journal;
mod lines;
mod lock;
mod lookup;
mod marks;
mod omission;
mod pack;
mod packs;
mod patch;
mod restore;
mod retention;
mod rules;
mod scan;
mod session;
mod sharing;
mod stamps;
mod store;
mod store_lock;
mod sweep;
mod tree;
mod unheld;
mod watch;
mod writers;

pub use by_file::FileDiff;
pub use collector::Collector;
pub use directory::Directory;
pub use store::SnapshotStore;
