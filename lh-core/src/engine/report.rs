use std::collections::BTreeMap;
use std::time::Duration;

use serde::{Serialize, Serializer};
use serde_json::{Value, json};

use crate::{Caveat, Role, RunId, State, Status, Usage};

/// How a run ended. It serializes as the object that `lh run --json` prints.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Report {
    run: RunId,
    status: Status,
    reason: String,
    reply: String,
    rounds: u32,
    elapsed: Duration,
    usage: Usage,
    usage_by_role: BTreeMap<Role, Usage>,
    usage_by_round: BTreeMap<u32, Usage>,
    time_saved: Duration,
    discarded_usage: Usage,
    caveats: Vec<Caveat>,
}

impl Report {
    /// The report of a run in this state. One that has no ending is `interrupted`: for a run that may
    /// be live, use [`Harness::report`](crate::Harness::report).
    pub fn new(state: &State) -> Self {
        let (status, reason) =
            state.ending().unwrap_or((Status::Interrupted, "the run has not ended"));
        Self {
            run: state.setup().run().clone(),
            status,
            reason: reason.to_owned(),
            reply: state.reply(),
            rounds: state.rounds(),
            elapsed: state.elapsed(),
            usage: state.usage(),
            usage_by_role: state.usage_by_role().collect(),
            usage_by_round: state.usage_by_round().collect(),
            time_saved: state.time_saved(),
            discarded_usage: state.discarded_usage(),
            caveats: state.caveats(),
        }
    }

    pub(super) fn failed(self, reason: String) -> Self {
        Self { status: Status::Failed, reason, ..self }
    }

    /// The run.
    pub fn run(&self) -> &RunId {
        &self.run
    }

    /// How it ended.
    pub fn status(&self) -> Status {
        self.status
    }

    /// Why. For a run that is `waiting`, this is the question.
    pub fn reason(&self) -> &str {
        &self.reason
    }

    /// The final reply or, if the run did not get that far, what is verified and what is not.
    pub fn reply(&self) -> &str {
        &self.reply
    }

    /// What the status does not say: see [`State::caveats`].
    pub fn caveats(&self) -> &[Caveat] {
        &self.caveats
    }

    /// How many rounds were spent.
    pub fn rounds(&self) -> u32 {
        self.rounds
    }

    /// How much of the time budget was used.
    pub fn elapsed(&self) -> Duration {
        self.elapsed
    }

    /// What all roles used.
    pub fn usage(&self) -> Usage {
        self.usage
    }

    /// How much longer the work of branches would have taken in turn.
    pub fn time_saved(&self) -> Duration {
        self.time_saved
    }

    /// The part of the usage that went on branches which were not kept.
    pub fn discarded_usage(&self) -> Usage {
        self.discarded_usage
    }

    /// What one role used.
    pub fn usage_of(&self, role: Role) -> Usage {
        self.usage_by_role.get(&role).copied().unwrap_or_default()
    }

    /// What was used to plan, do and judge one of the latest 10,000 rounds. Round 0 is the contract.
    pub fn usage_in_round(&self, round: u32) -> Usage {
        self.usage_by_round.get(&round).copied().unwrap_or_default()
    }
}

impl Serialize for Report {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        let report = json!({
            "run": self.run,
            "status": self.status,
            "reason": self.reason,
            "reply": self.reply,
            "caveats": self.caveats,
            "rounds": self.rounds,
            "elapsed_seconds": self.elapsed.as_secs_f64(),
            "usage": self.usage.to_json(),
            "usage_by_role": keyed(&self.usage_by_role),
            "usage_by_round": keyed(&self.usage_by_round),
            "seconds_saved": self.time_saved.as_secs_f64(),
            "discarded_usage": self.discarded_usage.to_json(),
        });
        report.serialize(serializer)
    }
}

fn keyed(usages: &BTreeMap<impl ToString, Usage>) -> Value {
    usages.iter().map(|(key, usage)| (key.to_string(), usage.to_json())).collect()
}
