//! Carries a run's updates to its subscribers, and takes little room while it has none.

use std::collections::VecDeque;
use std::sync::{Arc, Mutex};

use tokio::sync::broadcast::{self, Receiver, Sender};

use crate::Update;
use crate::sync::lock;

/// Enough for the moment between a run's start and its first subscription.
const EARLY_UPDATES: usize = 16;

/// Where subscriptions are taken.
#[derive(Clone, Default)]
pub(crate) struct Feed(Arc<Mutex<Line>>);

#[derive(Default)]
struct Line {
    /// The latest updates since the first activity, until the first subscriber takes them.
    early: VecDeque<Update>,
    live: Option<Sender<Update>>,
    /// The ledger's length up to which a new subscriber must read the store.
    passed: u64,
    is_closed: bool,
}

impl Line {
    fn pass(&mut self, update: &Update) {
        if let Update::Recorded(record) = update {
            self.passed = record.position() + 1;
        }
    }

    fn send(&mut self, update: Update) {
        self.pass(&update);
        // Sending fails only when nobody listens.
        let _ = self.live.as_ref().map(|live| live.send(update));
    }
}

impl Feed {
    /// The updates from now on, and how many records went before them.
    pub(crate) fn subscribe(&self, capacity: usize) -> (Receiver<Update>, u64) {
        let line = &mut *lock(&self.0);
        let live = line.live.get_or_insert_with(|| broadcast::Sender::new(capacity));
        let subscription = (live.subscribe(), line.passed);
        std::mem::take(&mut line.early).into_iter().for_each(|update| line.send(update));
        line.live.take_if(|_| line.is_closed);
        subscription
    }
}

/// The sending end of a feed. Dropping it ends every subscription.
#[derive(Default)]
pub(crate) struct Publisher(Feed);

impl Publisher {
    pub(crate) fn feed(&self) -> Feed {
        self.0.clone()
    }

    pub(crate) fn publish(&self, update: Update) {
        let mut line = lock(&self.0.0);
        // A subscriber can read a record from the store, unless it must come after an activity.
        if line.live.is_some() || line.early.is_empty() && matches!(update, Update::Recorded(_)) {
            return line.send(update);
        }
        if line.early.len() == EARLY_UPDATES
            && let Some(oldest) = line.early.pop_front()
        {
            line.pass(&oldest);
        }
        line.early.push_back(update);
    }
}

impl Drop for Publisher {
    fn drop(&mut self) {
        let mut line = lock(&self.0.0);
        line.live = None;
        line.is_closed = true;
    }
}
