//! What tokens cost: from the table that `genai-prices` maintains, or as a host says.

use genai_prices::{Calculator, PriceCalculation, PriceRequest, UsageKey};
use lh_core::Usage;

const MILLION: f64 = 1e6;
/// Under this gateway's name, the table tells the vendor from the model's.
pub(crate) const ANY_VENDOR: &str = "litellm";

/// A model's price.
///
/// ```
/// use lh_backends::Price;
/// use lh_core::Usage;
///
/// let price = Price::per_million(3.0, 15.0).with_cache_read(0.3);
/// let usage = Usage::measured(1_000_000, 0).with_cached(500_000);
/// assert_eq!(price.of_call(usage).cost_usd(), Some(1.65));
/// assert_eq!(Price::listed("openai", "no-such-model"), None);
/// ```
#[derive(Clone, Debug, PartialEq)]
pub struct Price {
    /// In dollars for a million tokens.
    input: f64,
    output: f64,
    cache_read: f64,
    cache_write: f64,
    /// The table's entry, whose rates may depend on the hour and on a call's size.
    entry: Option<(String, String)>,
}

impl Price {
    /// Dollars for a million input and output tokens. Cached input costs the same, unless set.
    pub fn per_million(input: f64, output: f64) -> Self {
        Self { input, output, cache_read: input, cache_write: input, entry: None }
    }

    /// Sets the dollars for a million tokens read from the provider's cache.
    #[must_use]
    pub fn with_cache_read(self, cache_read: f64) -> Self {
        Self { cache_read, entry: None, ..self }
    }

    /// Sets the dollars for a million tokens written to the provider's cache.
    #[must_use]
    pub fn with_cache_write(self, cache_write: f64) -> Self {
        Self { cache_write, entry: None, ..self }
    }

    /// The price that the table has for a vendor's model. The table lags new models.
    ///
    /// `vendor` is the table's name for it, such as `openai`, `anthropic`, `google` or `deepseek`.
    pub fn listed(vendor: &str, model: &str) -> Option<Self> {
        // Small enough to stay under every tier.
        const PROBE: u64 = 1000;
        let rate =
            |usage| Some(look_up(vendor, model, usage)?.total_price * MILLION / PROBE as f64);
        let input = Usage::measured(PROBE, 0);
        let price = Self {
            input: rate(input)?,
            output: rate(Usage::measured(0, PROBE))?,
            cache_read: rate(input.with_cached(PROBE))?,
            cache_write: rate(input.with_cache_writes(PROBE))?,
            entry: Some((vendor.to_owned(), model.to_owned())),
        };
        // The table also lists models whose price it does not know.
        (price.input > 0.0 || price.output > 0.0 || model.ends_with(":free")).then_some(price)
    }

    /// The price that the table has for a model that is named as gateways name it, such as `gpt-5`
    /// or `anthropic/claude-sonnet-5`.
    pub fn listed_anywhere(model: &str) -> Option<Self> {
        Self::listed(ANY_VENDOR, model)
    }

    /// Gives one call's usage its cost, unless it has one. An estimate is priced as input.
    pub fn of_call(&self, usage: Usage) -> Usage {
        let entry = self.entry.as_ref().filter(|_| usage.cost_usd().is_none());
        match entry.and_then(|(vendor, model)| look_up(vendor, model, usage)) {
            Some(listed) => usage.with_cost_usd(listed.total_price),
            None => self.of_calls(usage),
        }
    }

    /// As [`of_call`](Self::of_call), for the sum of calls whose sizes are unknown: no surcharge
    /// for a long request applies.
    pub(crate) fn of_calls(&self, usage: Usage) -> Usage {
        if usage.cost_usd().is_some() {
            return usage;
        }
        let [input, read, written, output] = counts(usage);
        let fresh = input - read - written;
        let millionths = fresh * self.input
            + read * self.cache_read
            + written * self.cache_write
            + output * self.output;
        usage.with_cost_usd(millionths / MILLION)
    }
}

/// The context window that the table has for a vendor's model.
#[cfg(feature = "api")]
pub(crate) fn listed_window(vendor: &str, model: &str) -> Option<u64> {
    let found = look_up(vendor, model, Usage::default())?;
    let vendor = Calculator::bundled().providers().find(|it| it.id() == found.provider_id)?;
    vendor.models().find(|it| it.id() == found.model_id)?.context_window()
}

fn look_up(vendor: &str, model: &str, usage: Usage) -> Option<PriceCalculation> {
    let [input, read, written, output] = counts(usage);
    let usage = genai_prices::Usage::from([
        (UsageKey::INPUT_TOKENS, input),
        (UsageKey::CACHE_READ_TOKENS, read),
        (UsageKey::CACHE_WRITE_TOKENS, written),
        (UsageKey::OUTPUT_TOKENS, output),
    ]);
    Calculator::bundled().calculate(&PriceRequest::new(model, &usage).with_provider_id(vendor)).ok()
}

/// All input, its cache reads and writes, and output.
fn counts(usage: Usage) -> [f64; 4] {
    let (input, read) = (usage.input_tokens().unwrap_or(0), usage.cached_tokens());
    let written = usage.cache_write_tokens().min(input.saturating_sub(read));
    let input = input.saturating_add(usage.estimated_tokens());
    [input, read, written, usage.output_tokens().unwrap_or(0)].map(|tokens| tokens as f64)
}
