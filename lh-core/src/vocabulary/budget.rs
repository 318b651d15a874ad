use std::fmt;
use std::time::Duration;

use serde::{Deserialize, Serialize};

use super::usage::{to_nano_usd, to_usd};
use crate::{Error, Result, Usage};

/// What a run may spend, over all its roles and across resumes.
///
/// The default is 50 rounds, 8 hours and 5 million uncached tokens, with 30 minutes for each role
/// call and 15 for each check.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Budget {
    rounds: u32,
    time: Duration,
    tokens: Option<u64>,
    nano_usd: Option<u64>,
    step_timeout: Duration,
    check_timeout: Duration,
}

impl Default for Budget {
    fn default() -> Self {
        Self {
            rounds: 50,
            time: Duration::from_hours(8),
            tokens: Some(5_000_000),
            nano_usd: None,
            step_timeout: Duration::from_mins(30),
            check_timeout: Duration::from_mins(15),
        }
    }
}

impl Budget {
    /// Sets the number of rounds. After the last, the planner may still say done.
    #[must_use]
    pub fn with_rounds(self, rounds: u32) -> Self {
        Self { rounds, ..self }
    }

    /// Sets the running time. Pauses and waits for a usage limit do not count.
    #[must_use]
    pub fn with_time(self, time: Duration) -> Self {
        Self { time, ..self }
    }

    /// Sets the [uncached tokens](Usage::uncached_tokens), or with `None` lifts the limit.
    #[must_use]
    pub fn with_tokens(self, tokens: impl Into<Option<u64>>) -> Self {
        Self { tokens: tokens.into(), ..self }
    }

    /// Sets the cost. It counts only calls whose price is known.
    #[must_use]
    pub fn with_cost_usd(self, usd: f64) -> Self {
        Self { nano_usd: Some(to_nano_usd(usd)), ..self }
    }

    /// Sets how long one call to a planner, executor or verifier may take.
    #[must_use]
    pub fn with_step_timeout(self, step_timeout: Duration) -> Self {
        Self { step_timeout, ..self }
    }

    /// Sets how long one check may take before it is inconclusive.
    #[must_use]
    pub fn with_check_timeout(self, check_timeout: Duration) -> Self {
        Self { check_timeout, ..self }
    }

    /// The number of rounds.
    pub fn rounds(&self) -> u32 {
        self.rounds
    }

    /// The running time.
    pub fn time(&self) -> Duration {
        self.time
    }

    /// The uncached tokens, if limited.
    pub fn tokens(&self) -> Option<u64> {
        self.tokens
    }

    /// The cost, if limited.
    pub fn cost_usd(&self) -> Option<f64> {
        self.nano_usd.map(to_usd)
    }

    /// How long one role call may take.
    pub fn step_timeout(&self) -> Duration {
        self.step_timeout
    }

    /// How long one check may take.
    pub fn check_timeout(&self) -> Duration {
        self.check_timeout
    }

    /// What is left after this much spending.
    pub(crate) fn less(self, rounds: u32, time: Duration, usage: &Usage) -> Self {
        Self {
            rounds: self.rounds.saturating_sub(rounds),
            time: self.time.saturating_sub(time),
            tokens: self.tokens.map(|tokens| tokens.saturating_sub(usage.uncached_tokens())),
            nano_usd: self.nano_usd.map(|nanos| nanos.saturating_sub(usage.known_nano_usd())),
            ..self
        }
    }

    /// One of so many equal shares of its time, tokens and cost.
    pub(crate) fn share(self, shares: u32) -> Self {
        let shares = shares.max(1);
        Self {
            time: self.time / shares,
            tokens: self.tokens.map(|tokens| tokens / u64::from(shares)),
            nano_usd: self.nano_usd.map(|nanos| nanos / u64::from(shares)),
            ..self
        }
    }

    /// What is left of its time, tokens and cost once those of `reserve` are put by.
    pub(crate) fn less_reserve(self, reserve: &Self) -> Self {
        let less = |own: Option<u64>, reserve: Option<u64>| Some(own?.saturating_sub(reserve?));
        Self {
            time: self.time.saturating_sub(reserve.time),
            tokens: less(self.tokens, reserve.tokens),
            nano_usd: less(self.nano_usd, reserve.nano_usd),
            ..self
        }
    }

    /// What is left of it, if `before` has since dwindled to `now`.
    pub(crate) fn less_spent(self, before: &Self, now: &Self) -> Self {
        let less = |own: Option<u64>, before: Option<u64>, now: Option<u64>| {
            Some(own?.saturating_sub(before?.saturating_sub(now?)))
        };
        Self {
            time: self.time.saturating_sub(before.time.saturating_sub(now.time)),
            tokens: less(self.tokens, before.tokens, now.tokens),
            nano_usd: less(self.nano_usd, before.nano_usd, now.nano_usd),
            ..self
        }
    }

    /// The same, with the tokens and the cost of the larger of two others.
    pub(crate) fn with_larger_allowance(self, one: &Self, other: &Self) -> Self {
        let tokens = one.tokens.max(other.tokens);
        Self { tokens, nano_usd: one.nano_usd.max(other.nano_usd), ..self }
    }

    /// Names the allowance that has nothing left, rounds aside.
    pub(crate) fn spent_allowance(&self) -> Option<&'static str> {
        [
            (self.time.is_zero(), "time"),
            (self.tokens == Some(0), "token"),
            (self.nano_usd == Some(0), "cost"),
        ]
        .into_iter()
        .find_map(|(is_spent, name)| is_spent.then_some(name))
    }

    pub(crate) fn validate(&self) -> Result<()> {
        let no_timeout = self.step_timeout.is_zero() || self.check_timeout.is_zero();
        match self.spent_allowance().or((self.rounds == 0).then_some("round")) {
            Some(name) => Err(Error::invalid(format!("the {name} budget must be above zero"))),
            None if no_timeout => Err(Error::invalid("a timeout must be above zero")),
            None => Ok(()),
        }
    }
}

impl fmt::Display for Budget {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let time = humantime::format_duration(Duration::from_secs(self.time.as_secs()));
        write!(f, "{} round{}, {time}", self.rounds, if self.rounds == 1 { "" } else { "s" })?;
        self.tokens.iter().try_for_each(|tokens| write!(f, ", {tokens} uncached tokens"))?;
        self.cost_usd().iter().try_for_each(|usd| write!(f, ", ${usd:.2}"))
    }
}
