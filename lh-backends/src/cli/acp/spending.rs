//! What an episode has spent so far, from the agent's reports and, failing those, by estimate.

use agent_client_protocol::v1::schema::{Usage as Tokens, UsageUpdate};
use lh_core::{CallContext, Charge, Error, ErrorKind, Result, Usage};

use crate::Price;

const BYTES_PER_TOKEN: usize = 4;

/// Keeps one charge open for the running total, so that a dropped episode is charged that.
pub(super) struct Spending<'a> {
    cx: &'a CallContext,
    price: Option<&'a Price>,
    charge: Charge<'a>,
    /// The text that has gone to the model or come from it.
    bytes: usize,
    /// The most tokens that its context is known to have held.
    context: u64,
    cost_usd: Option<f64>,
    counted: Option<Usage>,
    is_count_partial: bool,
}

impl<'a> Spending<'a> {
    pub(super) fn open(cx: &'a CallContext, price: Option<&'a Price>) -> Result<Self> {
        let charge = cx.reserve(Usage::default())?;
        let (cost_usd, counted) = (None, None);
        Ok(Self {
            cx,
            price,
            charge,
            bytes: 0,
            context: 0,
            cost_usd,
            counted,
            is_count_partial: false,
        })
    }

    pub(super) fn add_text(&mut self, bytes: usize) {
        self.bytes = self.bytes.saturating_add(bytes);
    }

    pub(super) fn hear(&mut self, update: &UsageUpdate) {
        self.context = self.context.max(update.used);
        // An agent reports a cost of zero for a model whose price it does not know.
        let cost = update.cost.as_ref().filter(|cost| cost.currency == "USD" && cost.amount > 0.0);
        self.cost_usd = cost.map(|cost| cost.amount).or(self.cost_usd);
    }

    /// Takes the count at a turn's end. One that is partial covers only the last model request.
    pub(super) fn count(&mut self, tokens: Option<&Tokens>, is_partial: bool) {
        self.counted = tokens.map(measure).filter(|it| it.input_tokens() > Some(0));
        self.is_count_partial = is_partial;
        let input = self.counted.and_then(|counted| counted.input_tokens());
        self.context = self.context.max(input.unwrap_or(0));
    }

    /// Brings the open charge up to date.
    pub(super) fn renew(&mut self) -> Result<()> {
        let renewed = self.cx.reserve(self.total())?;
        std::mem::replace(&mut self.charge, renewed).waive();
        Ok(())
    }

    /// Fails once the episode has spent what was left of the run's tokens or money.
    pub(super) fn check_budget(&self) -> Result<()> {
        let (left, spent) = (self.cx.budget_left(), self.total());
        let name = if left.tokens().is_some_and(|left| spent.uncached_tokens() >= left) {
            "token"
        } else if left.cost_usd().zip(spent.cost_usd()).is_some_and(|(left, spent)| spent >= left) {
            "cost"
        } else {
            return Ok(());
        };
        Err(Error::new(ErrorKind::Exhausted, format!("the {name} budget is spent")))
    }

    /// Closes the charge. A prompt that was refused outright costs nothing, unless the agent says.
    pub(super) fn settle(self, was_refused: bool) {
        let is_free = was_refused && self.cost_usd.is_none() && self.context == 0;
        let total = if is_free { Usage::default() } else { self.total() };
        self.charge.settle(total);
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
        match (self.cost_usd, self.price) {
            (Some(usd), _) => total.with_cost_usd(usd),
            (None, Some(price)) => price.of_calls(total),
            (None, None) => total,
        }
    }
}

/// Agents differ on whether input includes the cache, and output the reasoning. The total tells.
fn measure(tokens: &Tokens) -> Usage {
    let [read, written, thought] =
        [tokens.cached_read_tokens, tokens.cached_write_tokens, tokens.thought_tokens]
            .map(Option::unwrap_or_default);
    let (mut input, mut output) = (tokens.input_tokens, tokens.output_tokens);
    let mut rest = tokens.total_tokens.saturating_sub(input).saturating_sub(output);
    for (count, part) in [(&mut input, read.saturating_add(written)), (&mut output, thought)] {
        if part <= rest {
            *count += part;
            rest -= part;
        }
    }
    Usage::measured(input, output).with_cached(read).with_cache_writes(written)
}
