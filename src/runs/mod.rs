//! Finds and lists the runs in a [`Home`](crate::Home), and starts, resumes, forks and bisects them.
//!
//! ```no_run
//! use longhorizon::{Home, runs};
//!
//! # async fn example() -> longhorizon::Result<()> {
//! let store = Home::locate()?.store().await?;
//! for entry in runs::list_in(&store, "./app").await? {
//!     println!("{}: {:?}", entry.run(), entry.status());
//! }
//! let run = runs::find(&store, "3f2a").await?;
//! # Ok(()) }
//! ```
//!
//! `NewRun`, `Resumption` and `Bisect` need the feature `settings`. To steer a run that another
//! process holds, use a [`Mailbox`](crate::Mailbox). To free old runs' space, use
//! [`Home::gc`](crate::Home::gc).

#[cfg(feature = "settings")]
mod bisect;
mod drift;
mod find;
mod fork;
pub(crate) mod gc;
mod job_log;
mod kept_warnings;
mod list;
#[cfg(feature = "settings")]
mod on_branch;
#[cfg(feature = "settings")]
mod restore;
#[cfg(feature = "settings")]
mod resume;
#[cfg(feature = "settings")]
mod start;
#[cfg(feature = "settings")]
mod warnings;

pub use drift::changed_since;
#[cfg(any(feature = "a2a-server", feature = "mcp-server"))]
pub(crate) use find::is_in;
pub use find::{awaits_worker, find, latest_in, resolve_folder, workspace_of};
pub use fork::fork;
pub use job_log::job_log;
pub use list::{list, list_in};
#[cfg(feature = "settings")]
pub use {
    bisect::{Bisect, BisectProgress, Bisection, Breakage},
    on_branch::fork_to_branch,
    restore::time_machine,
    resume::Resumption,
    start::NewRun,
};
