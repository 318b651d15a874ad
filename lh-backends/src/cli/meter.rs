//! Charges an agent program's episode to its run as it goes on, and says when the budget is spent.
//!
//! Each kind of program tells of its usage in its own way, or not at all. Whatever reads it gives
//! the meter two figures: what is certain, and what is *pending*, which a later figure replaces.

use lh_core::{CallContext, Charge, Error, ErrorKind, Result, Usage};

use crate::Price;

/// One episode's account. Dropping it charges what is pending too, so that an episode which is cut
/// short is never free.
pub(super) struct EpisodeMeter<'a> {
    cx: &'a CallContext,
    price: Option<Price>,
    /// Holds the pending figure in the run's account. It is `None` only while the meter is dropped.
    open: Option<Charge<'a>>,
    pending: Usage,
    /// All that is certain so far.
    charged: Usage,
    /// The part of `charged` that has not reached the run's account yet.
    due: Usage,
}

impl<'a> EpisodeMeter<'a> {
    /// Starts with an estimate pending for the bytes that are about to be `sent`, if any are.
    /// It fails if the run may spend no more.
    pub(super) fn open(
        cx: &'a CallContext,
        price: Option<Price>,
        sent: Option<usize>,
    ) -> Result<Self> {
        let pending = match sent {
            Some(bytes) => priced(price.as_ref(), Usage::estimate(bytes)),
            None => Usage::default(),
        };
        let open = Some(cx.reserve(pending)?);
        Ok(Self { cx, price, open, pending, charged: Usage::default(), due: Usage::default() })
    }

    pub(super) fn price(&self) -> Option<&Price> {
        self.price.as_ref()
    }

    pub(super) fn set_price(&mut self, price: Option<Price>) {
        self.price = price;
    }

    /// Gives a sum of calls its cost, unless it has one or the price is unknown.
    pub(super) fn priced(&self, usage: Usage) -> Usage {
        priced(self.price(), usage)
    }

    /// The usage that this much text stands for, when the program gives no count.
    pub(super) fn estimate(&self, bytes: usize) -> Usage {
        self.priced(Usage::estimate(bytes))
    }

    pub(super) fn charged(&self) -> Usage {
        self.charged
    }

    /// Adds usage that no later figure replaces.
    pub(super) fn charge(&mut self, usage: Usage) {
        self.charged += usage;
        self.due += usage;
    }

    /// Replaces the figure for whatever has been used and not [charged](Self::charge).
    pub(super) fn set_pending(&mut self, usage: Usage) {
        self.pending = usage;
    }

    /// Brings the run's account up to date. If the run may spend no more, this fails, and what is
    /// due waits until the meter is dropped.
    pub(super) fn publish(&mut self) -> Result<()> {
        // The next charge opens first, so that the account never lacks the pending figure.
        let next = self.cx.reserve(self.pending)?;
        if let Some(last) = self.open.replace(next) {
            last.settle(self.due);
            self.due = Usage::default();
        }
        Ok(())
    }

    /// Fails if what is charged, and `more`, come to all that was left of the run's tokens or money.
    pub(super) fn check_budget(&self, more: Usage) -> Result<()> {
        let mut spent = self.charged;
        spent += more;
        let left = self.cx.budget_left();
        if left.tokens().is_some_and(|tokens| spent.uncached_tokens() >= tokens) {
            return Err(exhausted("token"));
        }
        if let Some(usd_left) = left.cost_usd()
            && spent.cost_usd().is_some_and(|usd| usd >= usd_left)
        {
            return Err(exhausted("cost"));
        }
        Ok(())
    }

    /// Ends the episode, with `rest` in place of what was pending.
    pub(super) fn close(mut self, rest: Usage) {
        self.pending = rest;
    }
}

impl Drop for EpisodeMeter<'_> {
    fn drop(&mut self) {
        self.due += self.pending;
        if let Some(charge) = self.open.take() {
            charge.settle(self.due);
        }
    }
}

fn priced(price: Option<&Price>, usage: Usage) -> Usage {
    match price {
        Some(price) => price.of_calls(usage),
        None => usage,
    }
}

fn exhausted(budget: &str) -> Error {
    Error::new(ErrorKind::Exhausted, format!("the {budget} budget is spent"))
}
