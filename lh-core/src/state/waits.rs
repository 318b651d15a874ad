//! What the run waits for, and the events that have been delivered to it.

use std::collections::VecDeque;
use std::sync::Arc;

use super::State;
use crate::{Awaited, FinishedWait, Step, WaitEnding};

/// The mailbox refuses more. Senders who race past that cost the oldest its place.
pub(crate) const MAX_UNCLAIMED_EVENTS: usize = 100;

#[derive(Clone, Debug, Default, PartialEq)]
pub(crate) struct Waits {
    /// The step that is waiting.
    step: Option<Arc<Step>>,
    /// That step's wait or a job's, with the position of the latest record that states it.
    awaited: Option<(Awaited, u64)>,
    latest: Option<Arc<FinishedWait>>,
    /// The step whose wait has just reached its limit.
    missed: Option<Arc<Step>>,
    /// The name and the data of each event that no wait has taken, oldest first.
    unclaimed: VecDeque<(Arc<str>, Arc<str>)>,
    /// Waits since the latest step, message, event or resume.
    in_a_row: u32,
    job_cut_short_in: Option<u32>,
}

impl Waits {
    pub(crate) fn step(&self) -> Option<&Arc<Step>> {
        self.step.as_ref()
    }

    pub(crate) fn latest(&self) -> Option<&Arc<FinishedWait>> {
        self.latest.as_ref()
    }

    pub(crate) fn missed(&self) -> Option<&Step> {
        self.missed.as_deref()
    }

    pub(crate) fn in_a_row(&self) -> u32 {
        self.in_a_row
    }

    /// The latest round whose job a stop or a crash ended.
    pub(crate) fn job_cut_short_in(&self) -> Option<u32> {
        self.job_cut_short_in
    }

    /// The names of the events that no wait has taken, oldest first.
    pub(crate) fn unclaimed(&self) -> impl Iterator<Item = &str> {
        self.unclaimed.iter().map(|(name, _)| &**name)
    }

    pub(super) fn begin(&mut self, step: Arc<Step>) {
        self.step = Some(step);
        self.awaited = None;
        self.in_a_row += 1;
    }

    pub(super) fn state(&mut self, awaited: &Awaited, position: u64) {
        self.awaited = Some((awaited.clone(), position));
    }

    pub(super) fn deliver(&mut self, name: &Arc<str>, data: &Arc<str>) {
        if self.unclaimed.len() == 2 * MAX_UNCLAIMED_EVENTS {
            self.unclaimed.pop_front();
        }
        self.unclaimed.push_back((name.clone(), data.clone()));
    }

    /// Gives the step that was waiting.
    pub(super) fn end(
        &mut self,
        ending: WaitEnding,
        output: &str,
        round: u32,
    ) -> Option<Arc<Step>> {
        let step = self.step.take()?;
        let wait = step.wait()?.clone();
        self.awaited = None;
        let mut data = Arc::from(output);
        let place = self.unclaimed().position(|name| Some(name) == wait.event());
        if ending == WaitEnding::Met
            && let Some((_, delivered)) = place.and_then(|place| self.unclaimed.remove(place))
        {
            data = delivered;
            self.in_a_row = 0;
        }
        if ending == WaitEnding::TimedOut {
            self.missed = Some(step.clone());
        }
        self.latest = Some(Arc::new(FinishedWait { wait, ending, data, round }));
        Some(step)
    }

    /// A job dies with its owner, while a wait goes on.
    pub(super) fn end_job(&mut self, round: u32, is_cut_short: bool) {
        let job = self.awaited.take_if(|(awaited, _)| awaited.wait().job().is_some());
        if job.is_some() && is_cut_short {
            self.job_cut_short_in = Some(round);
        }
    }

    pub(super) fn forget_miss(&mut self) {
        self.missed = None;
    }

    pub(super) fn start_afresh(&mut self) {
        self.missed = None;
        self.in_a_row = 0;
    }

    /// The user has taken the run to another point.
    pub(super) fn abandon(&mut self) {
        *self = Self { unclaimed: std::mem::take(&mut self.unclaimed), ..Self::default() };
    }
}

impl State {
    /// What the run is waiting for. One that was stopped meanwhile goes on waiting when it is resumed.
    pub fn awaited(&self) -> Option<&Awaited> {
        self.waits()?.awaited.as_ref().map(|(awaited, _)| awaited)
    }

    /// The same, if the ledger's last record does not state it. A listing reads only that one.
    pub(crate) fn unstated_wait(&self) -> Option<&Awaited> {
        let (awaited, stated_at) = self.waits()?.awaited.as_ref()?;
        (stated_at + 1 != self.position).then_some(awaited)
    }

    /// There are none until the first wait, job or event.
    pub(crate) fn waits(&self) -> Option<&Waits> {
        self.waits.as_deref()
    }
}
