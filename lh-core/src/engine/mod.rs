//! The generic engine: it performs the state machine's actions, and drives it on tokio.

mod audit;
mod builder;
mod checks;
mod driver;
mod handle;
mod harness;
mod ledger;
mod leftovers;
mod mailbox;
mod moving;
mod observe;
mod perform;
mod recorder;
mod report;
mod restoring;
mod resume;
mod reviews;
mod services;
mod session;
mod time_machine;
mod updates;
mod wait;

pub use builder::{HarnessBuilder, Missing};
pub use driver::{Driver, Turn};
pub use handle::{Control, RunHandle};
pub use harness::Harness;
use ledger::Ledger;
pub use mailbox::Mailbox;
pub use report::Report;
pub use resume::Resume;
use session::Session;
pub use time_machine::{Restoration, RestorePoint, TimeMachine};
pub use updates::Updates;
