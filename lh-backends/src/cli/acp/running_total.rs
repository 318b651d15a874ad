//! Reads an ACP agent's usage into the meter. Each of its reports replaces the last, so the whole
//! total stays pending until the episode ends. What it does not report is estimated.

use agent_client_protocol::v1::schema::{Usage as Tokens, UsageUpdate};
use lh_core::{CallContext, Result, Usage};

use crate::Price;
use crate::cli::meter::EpisodeMeter;

const BYTES_PER_TOKEN: usize = 4;

pub(super) struct RunningTotal<'a> {
    meter: EpisodeMeter<'a>,
    /// The text that has gone to the model or come from it.
    bytes: usize,
    /// The most tokens that its context is known to have held.
    context: u64,
    cost_usd: Option<f64>,
    counted: Option<Usage>,
    is_count_partial: bool,
}

impl<'a> RunningTotal<'a> {
    pub(super) fn open(cx: &'a CallContext, price: Option<Price>) -> Result<Self> {
        Ok(Self {
            meter: EpisodeMeter::open(cx, price, None)?,
            bytes: 0,
            context: 0,
            cost_usd: None,
            counted: None,
            is_count_partial: false,
        })
    }

    pub(super) fn add_text(&mut self, bytes: usize) {
        self.bytes = self.bytes.saturating_add(bytes);
    }

    pub(super) fn hear(&mut self, update: &UsageUpdate) {
        self.context = self.context.max(update.used);
        // An agent reports a cost of zero for a model whose price it does not know.
        if let Some(cost) = &update.cost
            && cost.currency == "USD"
            && cost.amount > 0.0
        {
            self.cost_usd = Some(cost.amount);
        }
    }

    /// Takes the count at a turn's end. One that is partial covers only the last model request.
    pub(super) fn count(&mut self, tokens: Option<&Tokens>, is_partial: bool) {
        self.counted = tokens.map(measure).filter(|it| it.input_tokens() > Some(0));
        self.is_count_partial = is_partial;
        let input = self.counted.and_then(|counted| counted.input_tokens());
        self.context = self.context.max(input.unwrap_or(0));
    }

    /// Brings the run's account up to date.
    pub(super) fn publish(&mut self) -> Result<()> {
        self.meter.set_pending(self.total());
        self.meter.publish()
    }

    /// Fails once the episode has spent what was left of the run's tokens or money.
    pub(super) fn check_budget(&self) -> Result<()> {
        self.meter.check_budget(self.total())
    }

    /// Ends the episode. A prompt that was refused outright costs nothing, unless the agent says.
    pub(super) fn settle(self, was_refused: bool) {
        let is_free = was_refused && self.cost_usd.is_none() && self.context == 0;
        let total = if is_free { Usage::default() } else { self.total() };
        self.meter.close(total);
    }

    fn total(&self) -> Usage {
        if self.bytes == 0 {
            return Usage::default();
        }
        let mut total = self.counted.unwrap_or_default();
        if self.counted.is_none() || self.is_count_partial {
            let context = usize::try_from(self.context).unwrap_or(usize::MAX);
            total += Usage::estimate(self.bytes.max(context.saturating_mul(BYTES_PER_TOKEN)));
        }
        match self.cost_usd {
            Some(usd) => total.with_cost_usd(usd),
            None => self.meter.priced(total),
        }
    }
}

/// Agents differ on whether input includes the cache, and output the reasoning. The total tells.
fn measure(tokens: &Tokens) -> Usage {
    let read = tokens.cached_read_tokens.unwrap_or(0);
    let written = tokens.cached_write_tokens.unwrap_or(0);
    let cached = read.saturating_add(written);
    let thought = tokens.thought_tokens.unwrap_or(0);

    let mut input = tokens.input_tokens;
    let mut output = tokens.output_tokens;
    // A part that fits in what the total has beyond these two was not counted in them.
    let mut rest = tokens.total_tokens.saturating_sub(input).saturating_sub(output);
    if cached <= rest {
        input += cached;
        rest -= cached;
    }
    if thought <= rest {
        output += thought;
    }
    Usage::measured(input, output).with_cached(read).with_cache_writes(written)
}
