use std::time::Duration;

use serde::{Deserialize, Serialize};

use crate::{Error, ErrorKind};

const FIRST_DELAY: Duration = Duration::from_millis(500);
const LONGEST_DELAY: Duration = Duration::from_mins(1);
const UNREACHABLE_RETRIES: u32 = 2;

/// How the engine reacts to failure. It is fixed when a run starts, and stored with it.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Policy {
    pub(crate) verify: bool,
    pub(crate) pause_after_plan: bool,
    pub(crate) approvals: bool,
    pub(crate) hook_timeout: Duration,
    pub(crate) repairs: u32,
    pub(crate) stall_rounds: u32,
    pub(crate) tries: u32,
    pub(crate) outage_wait: Duration,
    pub(crate) limit_wait: Duration,
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub(crate) read_only_auditor: bool,
}

impl Default for Policy {
    fn default() -> Self {
        Self {
            verify: true,
            pause_after_plan: false,
            approvals: true,
            hook_timeout: Duration::from_mins(1),
            repairs: 2,
            stall_rounds: 5,
            tries: 3,
            outage_wait: Duration::from_hours(4),
            limit_wait: Duration::from_hours(12),
            read_only_auditor: false,
        }
    }
}

impl Policy {
    /// Verifies nothing: checks are refused, and the best ending is `unverified`.
    #[must_use]
    pub fn without_verification(self) -> Self {
        Self { verify: false, ..self }
    }

    /// Ends the run as `paused` once it has its first plan. A resume carries the plan out.
    #[must_use]
    pub fn pausing_after_plan(self) -> Self {
        Self { pause_after_plan: true, ..self }
    }

    /// Lets [irreversible](crate::Step::irreversible) steps run without asking. Hooks still ask.
    #[must_use]
    pub fn without_approvals(self) -> Self {
        Self { approvals: false, ..self }
    }

    /// Keeps a verifier's commands read-only, as a planner's are. Most test tools then fail.
    #[must_use]
    pub fn with_read_only_auditor(self) -> Self {
        Self { read_only_auditor: true, ..self }
    }

    /// Sets how long a hook may take before it counts as a denial. The default is a minute.
    #[must_use]
    pub fn with_hook_timeout(self, hook_timeout: Duration) -> Self {
        Self { hook_timeout, ..self }
    }

    /// Sets how many repairs of a failed step may fail before a rollback. The default is 2.
    #[must_use]
    pub fn with_repairs(self, repairs: u32) -> Self {
        Self { repairs, ..self }
    }

    /// Sets how many rounds without progress end the run as `stalled`. The default is 5.
    #[must_use]
    pub fn with_stall_rounds(self, rounds: u32) -> Self {
        Self { stall_rounds: rounds.max(1), ..self }
    }

    /// Sets how often a planner or verifier is asked before its failure stands. The default is 3.
    #[must_use]
    pub fn with_tries(self, tries: u32) -> Self {
        Self { tries: tries.max(1), ..self }
    }

    /// Sets how long to keep retrying through one provider outage. The default is 4 hours.
    #[must_use]
    pub fn with_outage_wait(self, outage_wait: Duration) -> Self {
        Self { outage_wait, ..self }
    }

    /// Sets how long to wait for a usage limit to reset. The default is 12 hours; zero never waits.
    #[must_use]
    pub fn with_limit_wait(self, limit_wait: Duration) -> Self {
        Self { limit_wait, ..self }
    }

    /// How long a hook may take.
    pub fn hook_timeout(&self) -> Duration {
        self.hook_timeout
    }

    /// Whether anything is verified.
    pub fn verifies(&self) -> bool {
        self.verify
    }

    /// How long to keep retrying through one provider outage.
    pub fn outage_wait(&self) -> Duration {
        self.outage_wait
    }

    /// How long to wait for a usage limit to reset.
    pub fn limit_wait(&self) -> Duration {
        self.limit_wait
    }
}

/// Counts the waits of one run of provider faults. See [`CallContext::back_off`](crate::CallContext::back_off).
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Backoff {
    retries: u32,
    for_outage: Duration,
    for_limit: Duration,
}

impl Backoff {
    /// How long to wait before retrying after `error`, or `None` to give up.
    pub(crate) fn delay(&self, error: &Error, policy: &Policy) -> Option<Duration> {
        let doubling =
            FIRST_DELAY.saturating_mul(2u32.saturating_pow(self.retries)).min(LONGEST_DELAY);
        let delay = error.retry_after().map_or(doubling, |asked| asked.max(doubling));
        let may_wait = match error.kind() {
            _ if error.is_given_up() => false,
            ErrorKind::Transient => self.for_outage.saturating_add(delay) <= policy.outage_wait,
            ErrorKind::Unreachable => self.retries < UNREACHABLE_RETRIES,
            ErrorKind::Limit => {
                error.retry_after().is_some()
                    && self.for_limit.saturating_add(delay) <= policy.limit_wait
            }
            _ => false,
        };
        may_wait.then_some(delay)
    }

    pub(crate) fn record(&mut self, error: &Error, delay: Duration) {
        let total = if error.kind() == ErrorKind::Limit {
            &mut self.for_limit
        } else {
            &mut self.for_outage
        };
        *total = total.saturating_add(delay);
        self.retries = self.retries.saturating_add(1);
    }
}
