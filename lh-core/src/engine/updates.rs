use std::collections::VecDeque;
use std::fmt;
use std::pin::Pin;
use std::sync::Arc;
use std::task::{Context, Poll};
use std::time::Duration;

use futures_util::stream::{BoxStream, Stream, StreamExt};
use tokio::sync::broadcast::Receiver;
use tokio::sync::broadcast::error::RecvError;

use crate::context::Feed;
use crate::patience::{may_retry, wait_before_retry};
use crate::{ContextStore, ErrorKind, Result, RunId, Update};

const BUFFERED_UPDATES: usize = 1024;
const RECORDS_PER_READ: usize = 256;
/// How often a run that is live elsewhere is read.
pub(super) const STORE_POLL: Duration = Duration::from_millis(200);

/// A run's event stream. A slow reader never holds the run up, and misses no record.
pub struct Updates {
    stream: BoxStream<'static, Update>,
}

impl Updates {
    /// With no `feed`, it has only records, which it reads from the store.
    pub(super) fn new(
        feed: Option<&Feed>,
        store: Arc<dyn ContextStore>,
        run: RunId,
        from: u64,
    ) -> Self {
        let (live, passed) = feed.map(|feed| feed.subscribe(BUFFERED_UPDATES)).unzip();
        // The record that opened the session was durable before anyone could listen.
        let durable = passed.map_or(u64::MAX, |passed| passed.max(from + 1));
        let ready = VecDeque::new();
        let follower =
            Follower { polls: live.is_none(), live, store, run, next: from, durable, ready };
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
    /// Whether to wait at the end of the ledger, for as long as the run has an owner.
    polls: bool,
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
                match self.catch_up().await {
                    Ok(true) => continue,
                    Ok(false) => return None,
                    Err(error) => {
                        self.live = None;
                        self.durable = 0;
                        return Some(Update::Lost(error));
                    }
                }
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

    /// Reads more records, and tells whether any may still come.
    async fn catch_up(&mut self) -> Result<bool> {
        let mut retries = 0;
        loop {
            let error = match self.read().await {
                Err(error) => error,
                read => return read,
            };
            let is_lasting = matches!(error.kind(), ErrorKind::NotFound | ErrorKind::Corrupt);
            if is_lasting || !may_retry(retries) {
                return Err(error);
            }
            wait_before_retry(retries).await;
            retries += 1;
        }
    }

    async fn read(&mut self) -> Result<bool> {
        // Asked first, so that the last records of a run that ends now are not missed.
        let is_live = self.polls && self.store.entry(&self.run).await?.is_live();
        let limit = usize::try_from(self.durable - self.next)
            .map_or(RECORDS_PER_READ, |gap| gap.min(RECORDS_PER_READ));
        let records = self.store.read(&self.run, self.next, limit).await?;
        let Some(last) = records.last() else {
            if is_live {
                tokio::time::sleep(STORE_POLL).await;
            }
            return Ok(is_live);
        };
        self.next = last.position() + 1;
        self.ready.extend(records.into_iter().map(|record| Update::Recorded(Arc::new(record))));
        Ok(true)
    }
}
