use std::fmt;
use std::ops::AddAssign;

use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

const NANOS_PER_USD: f64 = 1e9;
const BYTES_PER_TOKEN: u64 = 4;

/// Tokens and money spent by one call, or the sum of many. Unknown is never shown as zero.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(default)]
pub struct Usage {
    calls: u64,
    estimated_calls: u64,
    unpriced_calls: u64,
    input: u64,
    cached: u64,
    cache_writes: u64,
    output: u64,
    estimated: u64,
    nano_usd: u64,
}

impl Usage {
    /// One call as its provider counted it. `input` includes cached tokens; `output`, reasoning.
    pub fn measured(input: u64, output: u64) -> Self {
        Self { calls: 1, unpriced_calls: 1, input, output, ..Self::default() }
    }

    /// One call that reported nothing, estimated from the bytes sent and received.
    pub fn estimate(bytes: usize) -> Self {
        let estimated = (bytes as u64).div_ceil(BYTES_PER_TOKEN);
        Self { calls: 1, estimated_calls: 1, unpriced_calls: 1, estimated, ..Self::default() }
    }

    /// Sets how many of the input tokens were read from the provider's cache.
    #[must_use]
    pub fn with_cached(mut self, tokens: u64) -> Self {
        self.cached = tokens.min(self.input);
        self
    }

    /// Sets how many of the input tokens were written to the provider's cache, which may cost more.
    #[must_use]
    pub fn with_cache_writes(mut self, tokens: u64) -> Self {
        self.cache_writes = tokens.min(self.input);
        self
    }

    /// Sets the cost. A negative or non-finite one leaves it unknown.
    #[must_use]
    pub fn with_cost_usd(mut self, usd: f64) -> Self {
        if usd.is_finite() && usd >= 0.0 {
            self.nano_usd = to_nano_usd(usd);
            self.unpriced_calls = 0;
        }
        self
    }

    /// How many calls were made.
    pub fn calls(&self) -> u64 {
        self.calls
    }

    /// Measured input tokens, cached ones included. `None` if no call reported any.
    pub fn input_tokens(&self) -> Option<u64> {
        self.is_measured().then_some(self.input)
    }

    /// Measured output tokens. `None` if no call reported any.
    pub fn output_tokens(&self) -> Option<u64> {
        self.is_measured().then_some(self.output)
    }

    /// The input tokens that were read from a cache.
    pub fn cached_tokens(&self) -> u64 {
        self.cached
    }

    /// The input tokens that were written to a cache.
    pub fn cache_write_tokens(&self) -> u64 {
        self.cache_writes
    }

    /// Tokens charged for calls whose usage never arrived.
    pub fn estimated_tokens(&self) -> u64 {
        self.estimated
    }

    /// What a token budget counts: uncached input, output and estimates.
    pub fn uncached_tokens(&self) -> u64 {
        self.input
            .saturating_sub(self.cached)
            .saturating_add(self.output)
            .saturating_add(self.estimated)
    }

    /// The cost. `None` if any call's price is unknown.
    pub fn cost_usd(&self) -> Option<f64> {
        (self.unpriced_calls == 0).then(|| to_usd(self.nano_usd))
    }

    /// The object that reports show. What is unknown is `null`.
    pub fn to_json(&self) -> Value {
        json!({
            "calls": self.calls,
            "input_tokens": self.input_tokens(),
            "cached_tokens": self.input_tokens().map(|_| self.cached),
            "output_tokens": self.output_tokens(),
            "estimated_tokens": self.estimated,
            "cost_usd": self.cost_usd(),
        })
    }

    /// Reads [that object](Self::to_json), which lacks cache writes and a cost that is only partly known.
    pub(crate) fn from_json(json: &Value) -> Self {
        let count = |key: &str| json[key].as_u64().unwrap_or_default();
        let calls = count("calls");
        let cost = json["cost_usd"].as_f64();
        Self {
            calls,
            estimated_calls: if json["input_tokens"].is_null() { calls } else { 0 },
            unpriced_calls: if cost.is_some() { 0 } else { calls.max(1) },
            input: count("input_tokens"),
            cached: count("cached_tokens"),
            cache_writes: 0,
            output: count("output_tokens"),
            estimated: count("estimated_tokens"),
            nano_usd: cost.map_or(0, to_nano_usd),
        }
    }

    pub(crate) fn known_nano_usd(&self) -> u64 {
        self.nano_usd
    }

    fn is_measured(&self) -> bool {
        self.calls == 0 || self.calls > self.estimated_calls
    }
}

// Money is kept in whole billionths so that sums are exact and a replay gives an equal state.
pub(super) fn to_nano_usd(usd: f64) -> u64 {
    (usd * NANOS_PER_USD).round() as u64
}

pub(super) fn to_usd(nanos: u64) -> f64 {
    nanos as f64 / NANOS_PER_USD
}

impl AddAssign for Usage {
    fn add_assign(&mut self, other: Self) {
        // Providers supply these numbers, so they must not be able to overflow a sum.
        *self = Self {
            calls: self.calls.saturating_add(other.calls),
            estimated_calls: self.estimated_calls.saturating_add(other.estimated_calls),
            unpriced_calls: self.unpriced_calls.saturating_add(other.unpriced_calls),
            input: self.input.saturating_add(other.input),
            cached: self.cached.saturating_add(other.cached),
            cache_writes: self.cache_writes.saturating_add(other.cache_writes),
            output: self.output.saturating_add(other.output),
            estimated: self.estimated.saturating_add(other.estimated),
            nano_usd: self.nano_usd.saturating_add(other.nano_usd),
        };
    }
}

impl fmt::Display for Usage {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let about = if self.estimated > 0 { "about " } else { "" };
        let tokens = self.uncached_tokens().saturating_add(self.cached);
        write!(f, "{about}{tokens} tokens, ")?;
        match self.cost_usd() {
            Some(usd) => write!(f, "${usd:.4}"),
            None if self.nano_usd > 0 => write!(f, "at least ${:.4}", to_usd(self.nano_usd)),
            None => f.write_str("cost unknown"),
        }
    }
}
