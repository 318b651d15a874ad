//! Lets an action put an event on record before it goes on. The driver holds the ledger meanwhile.

use std::sync::Mutex;

use tokio::sync::{Notify, oneshot};

use crate::sync::lock;
use crate::{Error, Event, Result};

/// An event, and the way to say that it is durable.
pub(super) type Request = (Event, oneshot::Sender<()>);

#[derive(Default)]
pub(super) struct Recorder {
    requests: Mutex<Vec<Request>>,
    bell: Notify,
}

impl Recorder {
    /// Returns once `event` is durable.
    pub(super) async fn record(&self, event: Event) -> Result<()> {
        let (done, is_done) = oneshot::channel();
        lock(&self.requests).push((event, done));
        self.bell.notify_one();
        is_done.await.map_err(|_| Error::other("the ledger could not be kept"))
    }

    /// Ends when there may be a request. Safe to cancel.
    pub(super) fn rung(&self) -> impl Future<Output = ()> {
        self.bell.notified()
    }

    pub(super) fn take(&self) -> Vec<Request> {
        std::mem::take(&mut lock(&self.requests))
    }
}
