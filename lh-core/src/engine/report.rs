use std::collections::BTreeMap;
use std::sync::Arc;
use std::time::Duration;

use serde::de::{DeserializeOwned, Error as _};
use serde::ser::Error as _;
use serde::{Deserialize, Deserializer, Serialize, Serializer};
use serde_json::{Value, json};

use crate::{Caveat, Role, RunId, ScoreStanding, State, Status, TaskStanding, Usage, typed_result};

/// How a run ended. Its JSON is the object that `lh run --json` prints, and can be read back.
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
    result: Option<Arc<str>>,
    delivery: Option<Box<Delivery>>,
}

/// What only runs with a git branch, a backlog or a score report.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
struct Delivery {
    branch: Option<String>,
    commit: Option<String>,
    tasks: Vec<TaskStanding>,
    score: Option<ScoreStanding>,
}

impl Delivery {
    fn of(state: &State) -> Self {
        Self {
            branch: state.setup().branch().map(|branch| branch.name().to_owned()),
            commit: state.commit().map(str::to_owned),
            tasks: state.tasks(),
            score: state.score(),
        }
    }

    fn unless_empty(self) -> Option<Box<Self>> {
        (self != Self::default()).then(|| Box::new(self))
    }
}

impl Report {
    /// The report of a run in this state. One that has no ending is `interrupted`: for a run that may
    /// be live, use [`Harness::report`](crate::Harness::report).
    pub fn new(state: &State) -> Self {
        let (status, reason) =
            state.ending().unwrap_or((Status::Interrupted, "the run has not ended"));
        let is_done = matches!(status, Status::Complete | Status::Unverified);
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
            delivery: Delivery::of(state).unless_empty(),
            result: state.result().filter(|_| is_done).and_then(|result| result.clone().ok()),
        }
    }

    pub(super) fn failed(self, reason: String) -> Self {
        Self { status: Status::Failed, reason, result: None, ..self }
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

    /// The result of a goal that [declares its type](crate::Goal::result_schema), once the run is
    /// `complete` or `unverified`.
    ///
    /// # Errors
    /// `NotFound` if there is none, and `Invalid` if it is not a `T`.
    pub fn result<T: DeserializeOwned>(&self) -> crate::Result<T> {
        let context =
            |error: crate::Error| error.context(format!("run {} is {}", self.run, self.status));
        typed_result::parse(self.result.as_deref()).map_err(context)
    }

    /// What the status does not say: see [`State::caveats`].
    pub fn caveats(&self) -> &[Caveat] {
        &self.caveats
    }

    /// The git branch that takes the run's commits.
    pub fn branch(&self) -> Option<&str> {
        self.delivery.as_ref()?.branch.as_deref()
    }

    /// The run's latest commit on that branch or, if it has made none, the one that it began from.
    pub fn commit(&self) -> Option<&str> {
        self.delivery.as_ref()?.commit.as_deref()
    }

    /// The tasks of a fixed plan, in the plan's order.
    pub fn tasks(&self) -> &[TaskStanding] {
        self.delivery.as_ref().map_or(&[], |delivery| &delivery.tasks)
    }

    /// How far the run has improved its score, if its goal has an [objective](crate::Goal::optimizing).
    pub fn score(&self) -> Option<ScoreStanding> {
        self.delivery.as_ref()?.score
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
        let mut report = json!({
            "run": self.run,
            "status": self.status,
            "reason": self.reason,
            "reply": self.reply,
            "caveats": self.caveats,
            "branch": self.branch(),
            "commit": self.commit(),
            "tasks": self.tasks(),
            "score": self.score(),
            "rounds": self.rounds,
            "elapsed_seconds": self.elapsed.as_secs_f64(),
            "usage": self.usage.to_json(),
            "usage_by_role": keyed(&self.usage_by_role),
            "usage_by_round": keyed(&self.usage_by_round),
            "seconds_saved": self.time_saved.as_secs_f64(),
            "discarded_usage": self.discarded_usage.to_json(),
        });
        if let Some(result) = &self.result {
            report["result"] = serde_json::from_str(result).map_err(S::Error::custom)?;
        }
        report.serialize(serializer)
    }
}

impl<'de> Deserialize<'de> for Report {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        #[derive(Deserialize)]
        struct Json {
            run: RunId,
            status: Status,
            reason: String,
            reply: String,
            #[serde(default)]
            caveats: Vec<Caveat>,
            branch: Option<String>,
            commit: Option<String>,
            #[serde(default)]
            tasks: Vec<TaskStanding>,
            score: Option<ScoreStanding>,
            rounds: u32,
            elapsed_seconds: f64,
            usage: Value,
            usage_by_role: BTreeMap<Role, Value>,
            usage_by_round: BTreeMap<String, Value>,
            seconds_saved: f64,
            discarded_usage: Value,
            /// A result may be `null`, which is not the same as none.
            #[serde(default, deserialize_with = "present")]
            result: Option<Value>,
        }
        fn present<'de, D: Deserializer<'de>>(input: D) -> Result<Option<Value>, D::Error> {
            Value::deserialize(input).map(Some)
        }

        let json = Json::deserialize(deserializer)?;
        let time = |seconds| Duration::try_from_secs_f64(seconds).map_err(D::Error::custom);
        let mut usage_by_round = BTreeMap::new();
        for (round, usage) in &json.usage_by_round {
            usage_by_round
                .insert(round.parse().map_err(D::Error::custom)?, Usage::from_json(usage));
        }
        let by_role = json.usage_by_role.iter();
        Ok(Self {
            run: json.run,
            status: json.status,
            reason: json.reason,
            reply: json.reply,
            rounds: json.rounds,
            elapsed: time(json.elapsed_seconds)?,
            usage: Usage::from_json(&json.usage),
            usage_by_role: by_role.map(|(role, usage)| (*role, Usage::from_json(usage))).collect(),
            usage_by_round,
            time_saved: time(json.seconds_saved)?,
            discarded_usage: Usage::from_json(&json.discarded_usage),
            caveats: json.caveats,
            delivery: Delivery {
                branch: json.branch,
                commit: json.commit,
                tasks: json.tasks,
                score: json.score,
            }
            .unless_empty(),
            result: json.result.map(|result| result.to_string().into()),
        })
    }
}

fn keyed(usages: &BTreeMap<impl ToString, Usage>) -> Value {
    usages.iter().map(|(key, usage)| (key.to_string(), usage.to_json())).collect()
}
