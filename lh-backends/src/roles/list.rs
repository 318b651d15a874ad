use std::fmt;
use std::sync::{Mutex, MutexGuard, PoisonError};
use std::time::Duration;

use async_trait::async_trait;
use lh_core::{Access, Activity, Agent, Episode, Error, ErrorKind, Result, Role};
use tokio::time::Instant;

const REST_AFTER_OUTAGE: Duration = Duration::from_mins(1);
const REST_WITHOUT_RESET: Duration = Duration::from_mins(30);

/// Several agents for one role. It falls back on a limit, and escalates after failed verdicts.
///
/// An episode goes to the first agent that is not resting. One that reaches a usage limit rests
/// until that resets, or for half an hour if it does not say when. One whose provider is down
/// rests for a minute. While all rest, the engine waits for the first to come back.
///
/// An executor starts further down the list as rounds fail, so list the cheapest first.
///
/// ```
/// use lh_backends::cli::CommandAgent;
/// use lh_backends::roles::{AgentExecutor, AgentList};
///
/// let agents = AgentList::new("cheap", CommandAgent::new("./cheap"))
///     .then("strong", CommandAgent::new("./strong"));
/// let executor = AgentExecutor::new(agents);
/// ```
pub struct AgentList {
    members: Vec<Member>,
    escalate_after: u32,
}

struct Member {
    name: String,
    agent: Box<dyn Agent>,
    rest: Mutex<Option<Rest>>,
}

#[derive(Clone)]
struct Rest {
    until: Instant,
    cause: Error,
}

impl AgentList {
    /// How many failed or idle rounds in a row move an executor down the list, unless set.
    pub const DEFAULT_ESCALATE_AFTER: u32 = 2;

    /// A list of one agent. Its name is for notices.
    pub fn new(name: impl Into<String>, agent: impl Agent + 'static) -> Self {
        Self { members: Vec::new(), escalate_after: Self::DEFAULT_ESCALATE_AFTER }.then(name, agent)
    }

    /// Adds the next agent.
    #[must_use]
    pub fn then(mut self, name: impl Into<String>, agent: impl Agent + 'static) -> Self {
        let (name, agent) = (name.into(), Box::new(agent));
        self.members.push(Member { name, agent, rest: Mutex::default() });
        self
    }

    /// Sets how many failed or idle rounds in a row move an executor one agent down the list.
    /// Zero never does.
    #[must_use]
    pub fn with_escalate_after(self, rounds: u32) -> Self {
        Self { escalate_after: rounds, ..self }
    }

    /// Those that have not been outgrown, and then the others, strongest first.
    fn in_order(&self, episode: &Episode<'_>) -> Vec<&Member> {
        let steps = episode.escalation().checked_div(self.escalate_after);
        let skipped = steps.filter(|_| episode.role() == Role::Executor).unwrap_or(0) as usize;
        let (outgrown, rest) = self.members.split_at(skipped.min(self.members.len() - 1));
        if let (Some(_), Some(next)) = (outgrown.first(), rest.first()) {
            episode.report(Activity::Notice(format!("Escalating the executor to {}.", next.name)));
        }
        rest.iter().chain(outgrown.iter().rev()).collect()
    }

    /// The fault of whichever comes back first, with the time until then.
    fn earliest_return(&self) -> Option<Error> {
        let rests = self.members.iter().filter_map(|member| member.rest().clone());
        // A limit with no known reset is no reason to wait, unless nothing better is known.
        let Rest { until, cause } =
            rests.min_by_key(|rest| (is_open_ended(&rest.cause), rest.until))?;
        if is_open_ended(&cause) {
            self.members.iter().for_each(|member| *member.rest() = None);
            return Some(cause);
        }
        Some(cause.with_retry_after(until.saturating_duration_since(Instant::now())))
    }
}

#[async_trait]
impl Agent for AgentList {
    async fn run(&self, episode: &Episode<'_>) -> Result<String> {
        let members = self.in_order(episode);
        for member in members.iter().filter(|member| member.resting_for().is_zero()) {
            let others = members.iter().filter(|other| !std::ptr::eq(**other, *member));
            let fallback_in = others.map(|other| other.resting_for()).min();
            let own = fallback_in.into_iter().fold(*episode, Episode::with_fallback_in);
            let error = match member.agent.run(&own).await {
                Err(error) if error.is_provider_fault() && fallback_in.is_some() => error,
                result => return result,
            };
            member.put_to_rest(&error);
            let notice = format!("{} is set aside for now: {error}", member.name);
            episode.report(Activity::Notice(notice));
            if episode.access() == Access::ReadWrite && !error.had_no_effect() {
                // Guarantee 5: the engine verifies what was begun before anyone tries again.
                let handover = format!("{} stopped in the middle of the step", member.name);
                return Err(Error::new(ErrorKind::Transient, handover));
            }
        }
        let fault = self.earliest_return();
        Err(fault.unwrap_or_else(|| Error::other("no agent is available")).with_no_effect())
    }

    fn respects_access(&self) -> bool {
        self.members.iter().all(|member| member.agent.respects_access())
    }

    fn has_own_tools(&self) -> bool {
        self.members.iter().any(|member| member.agent.has_own_tools())
    }

    fn follows_schemas(&self) -> bool {
        self.members.iter().all(|member| member.agent.follows_schemas())
    }
}

impl Member {
    fn rest(&self) -> MutexGuard<'_, Option<Rest>> {
        self.rest.lock().unwrap_or_else(PoisonError::into_inner)
    }

    fn resting_for(&self) -> Duration {
        let until = self.rest().as_ref().map(|rest| rest.until);
        until.map_or(Duration::ZERO, |until| until.saturating_duration_since(Instant::now()))
    }

    fn put_to_rest(&self, cause: &Error) {
        let length = match (cause.kind(), cause.retry_after()) {
            (ErrorKind::Limit, reset) => reset.unwrap_or(REST_WITHOUT_RESET),
            (_, asked) => asked.unwrap_or_default().max(REST_AFTER_OUTAGE),
        };
        let now = Instant::now();
        let until = now.checked_add(length).unwrap_or(now + REST_WITHOUT_RESET);
        *self.rest() = Some(Rest { until, cause: cause.clone().context(&self.name) });
    }
}

fn is_open_ended(error: &Error) -> bool {
    error.kind() == ErrorKind::Limit && error.retry_after().is_none()
}

impl fmt::Debug for AgentList {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_list().entries(self.members.iter().map(|member| &member.name)).finish()
    }
}
