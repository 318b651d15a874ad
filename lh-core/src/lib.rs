//! The core of Longhorizon: its vocabulary, traits, state machine and engine.
//!
//! This crate writes no file, and opens no socket or process. Everything that does is a plugin that a host
//! hands to a [`Harness`]. Most hosts use the `longhorizon` crate, which re-exports this one.

mod brief;
mod context;
#[doc(hidden)]
pub mod descriptors;
mod engine;
mod error;
mod git;
mod json;
mod ledger;
mod memory_store;
mod patience;
mod policy;
mod state;
mod sync;
#[cfg(feature = "testing")]
pub mod testing;
mod timeline;
mod traits;
mod typed_result;
mod vocabulary;

pub use async_trait::async_trait;
pub use brief::{Brief, Fact, Failure, MinorDefect, RoundNote, ScoreTable, UserMessage};
pub use context::{
    Activity, Branch, BranchWork, CallContext, Charge, History, HistoryPage, Scribe,
    TranscriptEntry, Update,
};
pub use engine::{
    Control, Driver, Harness, HarnessBuilder, Mailbox, Missing, Report, Restoration, RestorePoint,
    Resume, RunHandle, RunPage, RunPool, RunQuery, Runs, TimeMachine, Turn, Updates,
};
pub use error::{Error, ErrorKind, Result};
pub use git::GitRepository;
pub use json::{read_json_reply, schema_for};
use ledger::LEDGER_FORMAT;
pub use ledger::{
    Actor, Checks, Destination, Event, Hold, Observation, Picture, Record, RestoreCause, Setup,
    Task, Topic,
};
pub use memory_store::MemoryStore;
pub use state::{Basis, Concern, ConcernKind, Standing, State};
pub use timeline::{Milestone, RoundSummary, Timeline};
pub use traits::*;
pub use vocabulary::*;
