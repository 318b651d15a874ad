use std::sync::{Arc, Mutex};
use std::time::Duration;

use tokio::sync::Notify;
use tokio::time::Instant;

use super::RunContext;
use crate::sync::lock;
use crate::{Budget, Error, ErrorKind, Result, Usage};

/// Counts a session's spending and waiting until the driver records them.
#[derive(Default)]
pub(crate) struct Meter {
    account: Mutex<Account>,
    changed: Notify,
}

#[derive(Default)]
struct Account {
    allowance: Budget,
    of_this_call: Usage,
    unrecorded: Usage,
    open: Vec<Usage>,
    dirty: bool,
    waiting: Stopwatch,
    excused: Stopwatch,
}

/// Measures the time during which at least one of several holders kept it running.
#[derive(Default)]
struct Stopwatch {
    holders: u32,
    since: Option<Instant>,
    total: Duration,
}

impl Stopwatch {
    fn start(&mut self) {
        self.holders += 1;
        self.since.get_or_insert_with(Instant::now);
    }

    fn stop(&mut self) {
        self.holders -= 1;
        if self.holders == 0 {
            self.total = self.read();
            self.since = None;
        }
    }

    fn read(&self) -> Duration {
        self.total + self.since.map_or(Duration::ZERO, |since| since.elapsed())
    }
}

impl Meter {
    pub(crate) fn begin_call(&self, allowance: Budget) {
        let mut account = lock(&self.account);
        account.allowance = allowance;
        account.of_this_call = Usage::default();
    }

    pub(crate) fn reserve<'a>(
        &'a self,
        estimate: Usage,
        tally: Option<&'a Mutex<Usage>>,
    ) -> Result<Charge<'a>> {
        let mut account = lock(&self.account);
        if let Some(name) =
            account.allowance.less(0, Duration::ZERO, &account.of_this_call).spent_allowance()
        {
            return Err(Error::new(ErrorKind::Exhausted, format!("the {name} budget is spent")));
        }
        account.open.push(estimate);
        account.dirty = true;
        self.changed.notify_one();
        Ok(Charge { meter: self, tally, estimate, due: estimate })
    }

    /// Takes what was spent since the last taking, with the estimates of the charges still open.
    pub(crate) fn take(&self) -> Option<(Usage, Usage)> {
        let mut account = lock(&self.account);
        if !std::mem::take(&mut account.dirty) {
            return None;
        }
        let mut pending = Usage::default();
        account.open.iter().for_each(|estimate| pending += *estimate);
        Some((std::mem::take(&mut account.unrecorded), pending))
    }

    pub(crate) async fn changed(&self) {
        self.changed.notified().await;
    }

    pub(crate) fn is_paused(&self) -> bool {
        lock(&self.account).waiting.holders > 0
    }

    /// The time that does not count against a call's limit, and that against the run's.
    pub(crate) fn paused(&self) -> (Duration, Duration) {
        let account = lock(&self.account);
        (account.waiting.read(), account.excused.read())
    }
}

impl RunContext {
    /// Stops the call's clock until the guard is dropped and, if `excused`, the run's clock too.
    pub(crate) fn pause(self: &Arc<Self>, excused: bool) -> Pause {
        let mut account = lock(&self.meter.account);
        account.waiting.start();
        if excused {
            account.excused.start();
        }
        Pause { run: self.clone(), is_waiting: true, excused }
    }

    /// Stops only the run's clock, for a job. That is no idle wait, so a pause lets it finish.
    pub(crate) fn excuse(self: &Arc<Self>) -> Pause {
        lock(&self.meter.account).excused.start();
        Pause { run: self.clone(), is_waiting: false, excused: true }
    }
}

pub(crate) struct Pause {
    run: Arc<RunContext>,
    is_waiting: bool,
    excused: bool,
}

impl Drop for Pause {
    fn drop(&mut self) {
        let mut account = lock(&self.run.meter.account);
        if self.is_waiting {
            account.waiting.stop();
        }
        if self.excused {
            account.excused.stop();
        }
    }
}

/// The open charge for one model call. Dropping it charges the estimate.
#[must_use = "dropping a charge charges its estimate"]
pub struct Charge<'a> {
    meter: &'a Meter,
    /// A branch's own count.
    tally: Option<&'a Mutex<Usage>>,
    estimate: Usage,
    due: Usage,
}

impl Charge<'_> {
    /// Charges what the call really used.
    pub fn settle(mut self, usage: Usage) {
        self.due = usage;
    }

    /// Charges nothing, because the provider refused the call.
    pub fn waive(self) {
        self.settle(Usage::default());
    }
}

impl Drop for Charge<'_> {
    fn drop(&mut self) {
        let mut account = lock(&self.meter.account);
        if let Some(index) = account.open.iter().position(|open| *open == self.estimate) {
            account.open.swap_remove(index);
        }
        if let Some(tally) = &self.tally {
            *lock(tally) += self.due;
        }
        account.of_this_call += self.due;
        account.unrecorded += self.due;
        account.dirty = true;
        // The ledger has an estimate already, so a better one can wait for the next commit.
        if self.due.estimated_tokens() == 0 {
            self.meter.changed.notify_one();
        }
    }
}
