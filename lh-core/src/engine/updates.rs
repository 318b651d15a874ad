use std::collections::VecDeque;
use std::fmt;
use std::pin::Pin;
use std::sync::Arc;
use std::task::{Context, Poll};

use futures_util::stream::{BoxStream, Stream, StreamExt};
use tokio::sync::broadcast::Receiver;
use tokio::sync::broadcast::error::RecvError;

use crate::context::Feed;
use crate::{ContextStore, RunId, Update};

const BUFFERED_UPDATES: usize = 1024;
const RECORDS_PER_READ: usize = 256;

/// A run's event stream. A slow reader never holds the run up, and misses no record.
pub struct Updates {
    stream: BoxStream<'static, Update>,
}

impl Updates {
    pub(super) fn new(
        feed: Option<&Feed>,
        store: Arc<dyn ContextStore>,
        run: RunId,
        from: u64,
    ) -> Self {
        let (live, passed) = feed.map(|feed| feed.subscribe(BUFFERED_UPDATES)).unzip();
        // The record that opened the session was durable before anyone could listen.
        let durable = passed.unwrap_or_default().max(from + 1);
        let follower = Follower { live, store, run, next: from, durable, ready: VecDeque::new() };
        let stream = futures_util::stream::unfold(follower, |mut follower| async {
            Some((follower.next().await?, follower))
        });
        Self { stream: stream.fuse().boxed() }
    }

    /// The next update, or `None` once the run is over. Safe to cancel.
    pub async fn recv(&mut self) -> Option<Update> {
        self.stream.next().await
    }
}

impl fmt::Debug for Updates {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Updates").finish_non_exhaustive()
    }
}

impl Stream for Updates {
    type Item = Update;

    fn poll_next(mut self: Pin<&mut Self>, cx: &mut Context<'_>) -> Poll<Option<Update>> {
        self.stream.poll_next_unpin(cx)
    }
}

/// Follows the live channel, and reads from the store whatever records that has dropped.
struct Follower {
    live: Option<Receiver<Update>>,
    store: Arc<dyn ContextStore>,
    run: RunId,
    next: u64,
    durable: u64,
    ready: VecDeque<Update>,
}

impl Follower {
    async fn next(&mut self) -> Option<Update> {
        loop {
            if let Some(update) = self.ready.pop_front() {
                return Some(update);
            }
            if self.next < self.durable {
                self.catch_up().await?;
                continue;
            }
            match self.live.as_mut()?.recv().await {
                Ok(Update::Recorded(record)) if record.position() != self.next => {
                    self.durable = record.position() + 1
                }
                Ok(update) => {
                    self.next += u64::from(matches!(update, Update::Recorded(_)));
                    return Some(update);
                }
                Err(RecvError::Lagged(_)) => {}
                Err(RecvError::Closed) => (self.live, self.durable) = (None, u64::MAX),
            }
        }
    }

    async fn catch_up(&mut self) -> Option<()> {
        let limit = usize::try_from(self.durable - self.next)
            .map_or(RECORDS_PER_READ, |gap| gap.min(RECORDS_PER_READ));
        let records = self.store.read(&self.run, self.next, limit).await.ok()?;
        self.next = records.last()?.position() + 1;
        self.ready.extend(records.into_iter().map(|record| Update::Recorded(Arc::new(record))));
        Some(())
    }
}
