//! Work that arrives as commits.
//!
//! A run with a [`Worktree`] works apart from the user's checkout, and each of its checkpoints
//! becomes a commit on a branch. [`Settings::branch`](crate::Settings::branch) asks for that too.
//!
//! ```no_run
//! use longhorizon::cli::{Cli, CliAgent};
//! use longhorizon::git::NewWorktree;
//! use longhorizon::{Goal, Home, Preset, local::Local};
//!
//! # async fn example() -> longhorizon::Result<()> {
//! let home = Home::locate()?;
//! let new = NewWorktree::new("port-parser").with_setup("npm ci").copying(".env");
//! let worktree = new.create(&home, "./app", Local::new()).await?;
//! let builder = Preset::Audit.builder(CliAgent::new(Cli::Codex));
//! let local = Local::new().protecting_shared_git();
//! let builder = home.equip(builder, worktree.folder(), local).await?;
//! let harness = builder.committer(worktree).build();
//! let report = harness.run(Goal::new("Port the parser").check("npm test")).await?;
//! println!("{:?} is at {:?}", report.branch(), report.commit());
//! # Ok(()) }
//! ```
//!
//! For a run that was made in place there are [`branch_from_run`] and [`differences_from_head`].
//! Nothing here pushes or fetches.

mod checkout;
mod committing;
mod in_place;
mod log;
mod message;
mod moving;
mod prediction;
mod program;
mod pull_request;
mod removal;
mod start;
mod tree;
mod worktree;

pub use in_place::{ExportedBranch, branch_from_run, differences_from_head};
pub use log::{BranchLog, LoggedCommit, branch_log};
pub use prediction::Prediction;
pub use pull_request::pull_request;
pub(crate) use removal::{remove_unclaimed, remove_worktree_of};
pub use start::NewWorktree;
pub use worktree::Worktree;
