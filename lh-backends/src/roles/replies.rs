//! The JSON in which an agent gives a contract or a decision.
//!
//! These types have no doc comments, which would be sent to the model with every schema.

use std::time::Duration;

use lh_core::{
    Amendment, CallContext, Contract, Decision, Error, ErrorKind, Job, PlanContext, Requirement,
    Result, Routine, Service, Source, Step, Wait,
};
use schemars::JsonSchema;
use serde::Deserialize;
use serde_json::Value;

use super::optional::Optional;

#[derive(Deserialize, JsonSchema)]
pub(super) struct ContractReply {
    requirements: Vec<RequirementReply>,
    #[schemars(with = "Option<Vec<String>>")]
    notes: Optional<Value>,
}

#[derive(Deserialize, JsonSchema)]
struct RequirementReply {
    text: String,
    check: Optional<String>,
    assumed: Optional<bool>,
}

// Flat rather than a tagged enum, because strict providers want one object at a schema's root.
#[derive(Deserialize, JsonSchema)]
pub(super) struct PlanReply {
    action: Action,
    steps: Optional<Vec<StepReply>>,
    last: Optional<bool>,
    question: Optional<String>,
    reason: Optional<String>,
    until: Optional<String>,
    event: Optional<String>,
    #[schemars(with = "Option<String>")]
    every: Optional<Value>,
    #[schemars(with = "Option<String>")]
    at_most: Optional<Value>,
    remove: Optional<Vec<u32>>,
    add: Optional<Vec<RequirementReply>>,
    #[schemars(with = "Option<Vec<String>>")]
    notes: Optional<Value>,
}

#[derive(Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
enum Action {
    Work,
    Done,
    Ask,
    Blocked,
    Amend,
    Wait,
}

#[derive(Deserialize, JsonSchema)]
struct StepReply {
    // A job says what it does by its command.
    #[serde(default)]
    #[schemars(!default)]
    instruction: String,
    check: Optional<String>,
    #[schemars(with = "Option<Vec<String>>")]
    criteria: Optional<Vec<Optional<String>>>,
    service: Optional<ServiceReply>,
    outside_effects: Optional<bool>,
    irreversible: Optional<String>,
    gui: Optional<bool>,
    command: Optional<String>,
    #[schemars(with = "Option<Vec<String>>")]
    files: Optional<Vec<Optional<String>>>,
    milestone: Optional<bool>,
    parallel: Optional<bool>,
    expects_failure: Optional<bool>,
    job: Optional<JobReply>,
    from: Optional<u32>,
}

#[derive(Deserialize, JsonSchema)]
struct JobReply {
    command: String,
    #[schemars(with = "Option<String>")]
    at_most: Optional<Value>,
}

#[derive(Deserialize, JsonSchema)]
struct ServiceReply {
    command: String,
    #[schemars(with = "Option<Vec<String>>")]
    writes: Optional<Vec<Optional<String>>>,
    ready: Optional<String>,
}

impl ContractReply {
    pub(super) fn into_contract(self, cx: &CallContext) -> Result<Contract> {
        hand_on(self.notes, cx);
        requirements(self.requirements).map(Contract::new)
    }
}

fn requirements(replies: Vec<RequirementReply>) -> Result<Vec<Requirement>> {
    let convert = |reply: RequirementReply| {
        let source = if reply.assumed.0 == Some(true) { Source::Assumption } else { Source::Goal };
        let requirement = Requirement::new(filled(reply.text, "each requirement", "text")?);
        Ok(reply.check.0.into_iter().fold(requirement.with_source(source), Requirement::with_check))
    };
    replies.into_iter().map(convert).collect()
}

impl PlanReply {
    pub(super) fn into_decision(mut self, cx: &PlanContext<'_>) -> Result<Decision> {
        hand_on(Optional(self.notes.0.take()), cx);
        // A model that must fill every field may well put a number there, where it means nothing.
        let has_score = cx.brief().scores().is_some();
        Ok(match self.action {
            Action::Work => {
                let steps = needed(self.steps.0, "the action \"work\"", "steps")?;
                let mut steps: Vec<Step> = steps
                    .into_iter()
                    .map(|step| step.into_step(has_score))
                    .collect::<Result<_>>()?;
                if self.last.0 == Some(true)
                    && let Some(last) = steps.pop()
                {
                    steps.push(last.then_done());
                }
                Decision::Work(steps)
            }
            Action::Done => Decision::Done,
            Action::Wait => Decision::Wait(self.into_wait()?),
            Action::Ask => {
                Decision::Ask(needed(self.question.0, "the action \"ask\"", "question")?)
            }
            Action::Blocked => {
                Decision::Blocked(needed(self.reason.0, "the action \"blocked\"", "reason")?)
            }
            Action::Amend => {
                let amendment =
                    Amendment::new(needed(self.reason.0, "the action \"amend\"", "reason")?);
                let amendment =
                    self.remove.0.into_iter().flatten().fold(amendment, Amendment::removing);
                let added = requirements(self.add.0.unwrap_or_default())?;
                Decision::Amend(added.into_iter().fold(amendment, Amendment::adding))
            }
        })
    }

    fn into_wait(self) -> Result<Wait> {
        let limit = time(self.at_most, "at_most")?;
        let mut wait = match (self.until.0, self.event.0) {
            (Some(command), None) => Wait::for_command(command),
            (None, Some(name)) => Wait::for_event(name.trim()),
            (None, None) => {
                Wait::for_time(needed(limit, "a wait with no \"until\" or \"event\"", "at_most")?)
            }
            (Some(_), Some(_)) => {
                let fault = "a wait has \"until\" or \"event\", and not both";
                return Err(Error::new(ErrorKind::Unreadable, fault));
            }
        };
        if let Some(limit) = limit {
            wait = wait.at_most(limit);
        }
        if let Some(interval) = time(self.every, "every")? {
            wait = wait.every(interval);
        }
        if let Some(reason) = self.reason.0 {
            wait = wait.because(reason);
        }
        Ok(wait)
    }
}

/// Reads `"30s"`, or a number of seconds.
fn time(value: Optional<Value>, field: &str) -> Result<Option<Duration>> {
    let Some(value) = value.0 else { return Ok(None) };
    let time = match &value {
        // Lowered, since the parser would read `30M` as thirty months.
        Value::String(text) => humantime::parse_duration(text.trim().to_lowercase().as_str()).ok(),
        other => other.as_f64().and_then(|seconds| Duration::try_from_secs_f64(seconds).ok()),
    };
    let fault = || format!("\"{field}\" needs a number and a unit, such as \"30s\" or \"2h\"");
    time.map(Some).ok_or_else(|| Error::new(ErrorKind::Unreadable, fault()))
}

impl JobReply {
    fn into_job(self) -> Result<Job> {
        let job = Job::new(filled(self.command, "a job", "command")?);
        Ok(match time(self.at_most, "at_most")? {
            Some(limit) => job.at_most(limit),
            None => job,
        })
    }
}

impl StepReply {
    fn into_step(mut self, has_score: bool) -> Result<Step> {
        let job = self.job.0.map(JobReply::into_job).transpose()?;
        if let Some(job) = &job {
            self.command.0.take_if(|command| command == job.command());
            if self.instruction.trim().is_empty() {
                job.command().clone_into(&mut self.instruction);
            }
        }
        let mut step = Step::new(filled(self.instruction, "each step", "instruction")?);
        if let Some(job) = job {
            step = step.with_job(job);
        }
        if let (Some(round), true) = (self.from.0, has_score) {
            step = step.from_round(round);
        }
        step = self.criteria.items().fold(step, Step::with_criterion);
        step = self.check.0.into_iter().fold(step, Step::with_check);
        if let Some(service) = self.service.0 {
            step = step.with_service(service.into_service()?);
        }
        step = self.command.0.map(Routine::Command).into_iter().fold(step, Step::with_routine);
        step = self.irreversible.0.into_iter().fold(step, Step::irreversible);
        step = self.files.items().fold(step, Step::within);
        let marks = [
            (self.gui, Step::in_gui as fn(Step) -> Step),
            (self.milestone, Step::into_milestone),
            (self.parallel, Step::alongside_previous),
            (self.outside_effects, Step::with_outside_effects),
            (self.expects_failure, Step::expecting_failure),
        ];
        let set = marks.into_iter().filter(|(flag, _)| flag.0 == Some(true));
        Ok(set.fold(step, |step, (_, mark)| mark(step)))
    }
}

impl ServiceReply {
    fn into_service(self) -> Result<Service> {
        let service = Service::new(filled(self.command, "a service", "command")?);
        let service = self.writes.items().fold(service, Service::writing);
        Ok(self.ready.0.into_iter().fold(service, Service::ready_when))
    }
}

/// A note in the wrong form is not worth a second call, so it is passed over.
fn hand_on(notes: Optional<Value>, cx: &CallContext) {
    let Some(notes) = notes.0 else { return };
    let all = notes.as_array().map_or(std::slice::from_ref(&notes), Vec::as_slice);
    for note in all.iter().filter_map(Value::as_str) {
        cx.learn(note);
    }
}

fn filled(text: String, owner: &str, field: &str) -> Result<String> {
    needed(Some(text).filter(|text| !text.trim().is_empty()), owner, field)
}

fn needed<T>(value: Option<T>, owner: &str, field: &str) -> Result<T> {
    value.ok_or_else(|| {
        Error::new(ErrorKind::Unreadable, format!("{owner} needs \"{field}\", not left empty"))
    })
}
