//! Charges an episode's usage as it arrives.

use lh_core::{CallContext, Charge, Error, ErrorKind, Result, Usage};

use super::CliAgent;
use crate::Price;

pub(super) struct Tab<'a> {
    agent: &'a CliAgent,
    cx: &'a CallContext,
    price: Option<Price>,
    /// Whether the program's own figure is the cost.
    is_billed: bool,
    charged: Usage,
    /// What the model has been sent, or has said, since usage last arrived.
    unreported_bytes: usize,
    /// Their estimate, which stands if the episode is cut short.
    open: Option<Charge<'a>>,
    /// The part of `charged` that the open charge has yet to be settled with.
    due: Usage,
    is_all_reported: bool,
}

impl<'a> Tab<'a> {
    pub(super) fn open(agent: &'a CliAgent, cx: &'a CallContext, sent: usize) -> Result<Self> {
        let listed = || agent.driven().listed_price(agent.model.as_deref());
        let mut tab = Self {
            agent,
            cx,
            price: agent.price.clone().or_else(listed),
            is_billed: agent.price.is_none() && agent.driven().knows_cost(agent),
            charged: Usage::default(),
            unreported_bytes: sent,
            open: None,
            due: Usage::default(),
            is_all_reported: false,
        };
        tab.open = Some(cx.reserve(tab.estimate()).map_err(Error::with_no_effect)?);
        Ok(tab)
    }

    pub(super) fn set_model(&mut self, model: &str) {
        if self.agent.price.is_none() {
            self.price = self.agent.driven().listed_price(Some(model));
        }
    }

    pub(super) fn add_unreported(&mut self, bytes: usize) {
        self.unreported_bytes = self.unreported_bytes.saturating_add(bytes);
        self.settle(Usage::default());
    }

    pub(super) fn charge_call(&mut self, usage: Usage) {
        let usage = if self.is_billed { usage } else { beyond(usage, Usage::default()) };
        let usage = self.price.as_ref().map_or(usage, |price| price.of_call(usage));
        // The program's total makes up for a price that the table lacks.
        let is_deferred = self.is_billed && usage.cost_usd().is_none();
        self.unreported_bytes = 0;
        self.settle(if is_deferred { usage.with_cost_usd(0.0) } else { usage });
    }

    pub(super) fn charge_total(&mut self, total: Usage) {
        let rest = beyond(total, self.charged);
        let rest = match (total.cost_usd().filter(|_| self.is_billed), &self.price) {
            (Some(cost), _) => {
                rest.with_cost_usd((cost - self.charged.cost_usd().unwrap_or(0.0)).max(0.0))
            }
            (None, Some(price)) => price.of_calls(rest),
            (None, None) => rest,
        };
        let is_nothing = rest.uncached_tokens() == 0
            && rest.cached_tokens() == 0
            && rest.cost_usd().is_none_or(|cost| cost == 0.0);
        self.unreported_bytes = 0;
        self.settle(if is_nothing { Usage::default() } else { rest });
    }

    /// Why the episode may call the model no more, if the budget is spent.
    pub(super) fn overdraft(&self) -> Option<Error> {
        let (mut due, left) = (self.charged, self.cx.budget_left());
        let estimate = self.estimate();
        due += estimate.with_cost_usd(estimate.cost_usd().unwrap_or(0.0));
        let name = if left.tokens().is_some_and(|left| due.uncached_tokens() >= left) {
            Some("token")
        } else {
            left.cost_usd().zip(due.cost_usd()).filter(|(left, due)| due >= left).map(|_| "cost")
        };
        name.map(|name| Error::new(ErrorKind::Exhausted, format!("the {name} budget is spent")))
    }

    pub(super) fn has_usage(&self) -> bool {
        self.charged.calls() > 0
    }

    /// Withdraws the estimate, since nothing was used that has not been charged.
    pub(super) fn waive(&mut self) {
        self.is_all_reported = true;
    }

    fn settle(&mut self, usage: Usage) {
        self.charged += usage;
        self.due += usage;
        // No charge opens once the budget is spent, so what spends it waits in `due`, on the last
        // open charge, with whatever is still to arrive.
        if self.overdraft().is_none()
            && let Ok(next) = self.cx.reserve(self.estimate())
            && let Some(last) = self.open.replace(next)
        {
            last.settle(std::mem::take(&mut self.due));
        }
    }

    fn estimate(&self) -> Usage {
        let estimate = Usage::estimate(self.unreported_bytes);
        self.price.as_ref().map_or(estimate, |price| price.of_calls(estimate))
    }
}

impl Drop for Tab<'_> {
    fn drop(&mut self) {
        if !self.is_all_reported {
            let estimate = self.estimate();
            self.due += estimate;
        }
        if let Some(charge) = self.open.take() {
            charge.settle(self.due);
        }
    }
}

/// The tokens of `total` that `part` does not hold, with no cost.
fn beyond(total: Usage, part: Usage) -> Usage {
    let less = |of: fn(&Usage) -> u64| of(&total).saturating_sub(of(&part));
    let input = less(|it| it.input_tokens().unwrap_or(0));
    Usage::measured(input, less(|it| it.output_tokens().unwrap_or(0)))
        .with_cached(less(Usage::cached_tokens))
        .with_cache_writes(less(Usage::cache_write_tokens))
}
