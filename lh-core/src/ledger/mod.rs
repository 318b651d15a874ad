//! A run's append-only records: the only source of its state.

mod describe;
mod details;
mod event;
mod rulings;

use std::time::{Duration, SystemTime};

use serde::{Deserialize, Serialize};
use serde_json::Value;

pub use details::{
    Actor, Checks, Destination, Hold, Observation, Picture, RestoreCause, Setup, Task, Topic,
};
pub use event::Event;
pub(crate) use rulings::{
    Answer, BaseMove, Doubt, FailedStep, Repairs, Rulings, StepsMove, TryFate,
};

use crate::{Error, ErrorKind, Result, RunId};

/// The format of the ledgers that this library begins. It reads every earlier one too.
pub(crate) const LEDGER_FORMAT: u32 = 2;

/// An event at its place in a ledger.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Record {
    pub(crate) position: u64,
    pub(crate) at_ms: u64,
    pub(crate) elapsed_ms: u64,
    pub(crate) round: u32,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub(crate) answers: Option<u64>,
    pub(crate) event: Event,
    /// With none, there are none in format 2, and in format 1 they are worked out.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub(crate) rulings: Option<Rulings>,
}

impl Record {
    /// Its place in the ledger, from 0.
    pub fn position(&self) -> u64 {
        self.position
    }

    /// When it was written.
    pub fn at(&self) -> SystemTime {
        SystemTime::UNIX_EPOCH + Duration::from_millis(self.at_ms)
    }

    /// How much of the run's time budget had been used.
    pub fn elapsed(&self) -> Duration {
        Duration::from_millis(self.elapsed_ms)
    }

    /// The latest round that had been planned. It never decreases along a ledger.
    pub fn round(&self) -> u32 {
        self.round
    }

    /// The position of the [`Event::Started`] whose result this is.
    pub fn answers(&self) -> Option<u64> {
        self.answers
    }

    /// What happened.
    pub fn event(&self) -> &Event {
        &self.event
    }

    /// What the policy made of the event, for people to read: such as that the base moves, or how
    /// many rounds have now been idle. A record that release 0.1 wrote has none.
    pub fn rulings(&self) -> Option<Value> {
        let rulings = self.rulings.filter(|rulings| *rulings != Rulings::default())?;
        serde_json::to_value(rulings).ok()
    }

    /// The record that follows this one with an ending, for a run that has no owner.
    pub(crate) fn followed_by_ending(&self, status: crate::Status, reason: &str) -> Self {
        let since_1970 = SystemTime::UNIX_EPOCH.elapsed().unwrap_or_default();
        Self {
            position: self.position + 1,
            at_ms: u64::try_from(since_1970.as_millis()).unwrap_or(u64::MAX),
            answers: None,
            event: Event::Ended { status, reason: reason.to_owned() },
            rulings: None,
            ..*self
        }
    }

    /// The record as a store should keep it.
    pub fn to_json(&self) -> Result<String> {
        Ok(serde_json::to_string(self)?)
    }

    /// Reads the record that a store holds for `run` at `position`.
    ///
    /// # Errors
    /// With [`ErrorKind::Corrupt`], naming the run and the position, or the unknown format.
    pub fn from_json(run: &RunId, position: u64, json: &[u8]) -> Result<Self> {
        if position == 0 {
            // The format is read first, since a later one may not parse as this one at all.
            let first: Value = serde_json::from_slice(json).unwrap_or_default();
            if let Some(format) = first.pointer("/event/created/format").and_then(Value::as_u64) {
                check_format(run, format)?;
            }
        }
        match serde_json::from_slice::<Self>(json) {
            Ok(record) if record.position == position => Ok(record),
            Ok(record) => {
                Err(Self::damaged(run, position, format!("it claims position {}", record.position)))
            }
            Err(error) => Err(Self::damaged(run, position, error)),
        }
    }

    /// The error for a record that is missing or unreadable.
    pub fn damaged(run: &RunId, position: u64, why: impl std::fmt::Display) -> Error {
        Error::new(
            ErrorKind::Corrupt,
            format!("the ledger of run {run} is damaged at position {position}: {why}"),
        )
    }
}

pub(crate) fn check_format(run: &RunId, format: u64) -> Result<()> {
    if (1..=u64::from(LEDGER_FORMAT)).contains(&format) {
        return Ok(());
    }
    Err(Error::new(
        ErrorKind::Corrupt,
        format!(
            "run {run} has ledger format {format}, and this version reads up to format {LEDGER_FORMAT}: upgrade to open it"
        ),
    ))
}
