//! Reads a known CLI's usage into the meter: a count for each call, a total at the end, or both.

use lh_core::{CallContext, Error, Result, Usage};

use super::CliAgent;
use crate::cli::meter::EpisodeMeter;

pub(super) struct EpisodeCharge<'a> {
    agent: &'a CliAgent,
    meter: EpisodeMeter<'a>,
    /// Whether the program's own figure is the cost.
    is_billed: bool,
    /// What the model has been sent, or has said, since usage last arrived.
    unreported_bytes: usize,
}

impl<'a> EpisodeCharge<'a> {
    pub(super) fn open(agent: &'a CliAgent, cx: &'a CallContext, sent: usize) -> Result<Self> {
        let listed = || agent.driven().listed_price(agent.model.as_deref());
        let price = agent.price.clone().or_else(listed);
        Ok(Self {
            agent,
            meter: EpisodeMeter::open(cx, price, Some(sent)).map_err(Error::with_no_effect)?,
            is_billed: agent.price.is_none() && agent.driven().knows_cost(agent),
            unreported_bytes: sent,
        })
    }

    pub(super) fn set_model(&mut self, model: &str) {
        if self.agent.price.is_none() {
            self.meter.set_price(self.agent.driven().listed_price(Some(model)));
            self.meter.set_pending(self.estimate());
        }
    }

    pub(super) fn add_unreported(&mut self, bytes: usize) {
        self.unreported_bytes = self.unreported_bytes.saturating_add(bytes);
        self.publish();
    }

    pub(super) fn charge_call(&mut self, mut usage: Usage) {
        if !self.is_billed {
            usage = without_cost(usage);
        }
        if let Some(price) = self.meter.price() {
            usage = price.of_call(usage);
        }
        // The program's total makes up for a price that the table lacks.
        if self.is_billed && usage.cost_usd().is_none() {
            usage = usage.with_cost_usd(0.0);
        }
        self.meter.charge(usage);
        self.unreported_bytes = 0;
        self.publish();
    }

    /// Charges the part of the episode's total that no call has accounted for.
    pub(super) fn charge_total(&mut self, total: Usage) {
        let charged = self.meter.charged();
        let mut rest = beyond(total, charged);
        if self.is_billed
            && let Some(total_usd) = total.cost_usd()
        {
            let rest_usd = total_usd - charged.cost_usd().unwrap_or(0.0);
            rest = rest.with_cost_usd(rest_usd.max(0.0));
        } else {
            rest = self.meter.priced(rest);
        }
        // An empty rest would still count as one more call.
        let is_empty = rest.uncached_tokens() == 0
            && rest.cached_tokens() == 0
            && rest.cost_usd().is_none_or(|cost| cost == 0.0);
        if !is_empty {
            self.meter.charge(rest);
        }
        self.unreported_bytes = 0;
        self.publish();
    }

    /// Fails if the episode may call the model no more.
    pub(super) fn check_budget(&self) -> Result<()> {
        // An estimate with no price must not make the cost that is known so far unknown.
        let estimate = self.estimate();
        self.meter.check_budget(estimate.with_cost_usd(estimate.cost_usd().unwrap_or(0.0)))
    }

    pub(super) fn has_usage(&self) -> bool {
        self.meter.charged().calls() > 0
    }

    /// Ends the episode without its estimate, since nothing was used that has not been charged.
    pub(super) fn waive_estimate(self) {
        self.meter.close(Usage::default());
    }

    fn publish(&mut self) {
        self.meter.set_pending(self.estimate());
        // No charge opens once the budget is spent, so what spends it waits in the meter, with
        // whatever is still to arrive. The program is stopped only before its next call.
        if self.check_budget().is_ok() {
            let _ = self.meter.publish();
        }
    }

    fn estimate(&self) -> Usage {
        self.meter.estimate(self.unreported_bytes)
    }
}

fn without_cost(usage: Usage) -> Usage {
    beyond(usage, Usage::default())
}

/// The tokens of `total` that `part` does not hold, with no cost.
fn beyond(total: Usage, part: Usage) -> Usage {
    let less = |of: fn(&Usage) -> u64| of(&total).saturating_sub(of(&part));
    let input = less(|it| it.input_tokens().unwrap_or(0));
    Usage::measured(input, less(|it| it.output_tokens().unwrap_or(0)))
        .with_cached(less(Usage::cached_tokens))
        .with_cache_writes(less(Usage::cache_write_tokens))
}
