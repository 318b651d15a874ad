//! The runs that are open on some page, each kept up to date by reading only its new records.

use std::collections::VecDeque;
use std::sync::Arc;

use longhorizon::{ContextStore, Result, RunId, Timeline};
use tokio::sync::{Mutex, OwnedMutexGuard};

use super::digest::Digest;

const MAX_OPEN_RUNS: usize = 16;

#[derive(Default)]
pub(super) struct Index(Mutex<VecDeque<(RunId, Arc<Mutex<Indexed>>)>>);

pub(super) struct Indexed {
    pub(super) timeline: Timeline,
    pub(super) digest: Digest,
}

impl Index {
    pub(super) async fn get(
        &self,
        store: &impl ContextStore,
        run: &RunId,
    ) -> Result<OwnedMutexGuard<Indexed>> {
        let mut open = self.0.lock().await;
        let known = open.iter().position(|(known, _)| known == run).and_then(|at| open.remove(at));
        let indexed = match known {
            Some((_, indexed)) => indexed,
            None => {
                let timeline = Timeline::begin(store, run).await?;
                Arc::new(Mutex::new(Indexed { timeline, digest: Digest::default() }))
            }
        };
        open.push_front((run.clone(), indexed.clone()));
        open.truncate(MAX_OPEN_RUNS);
        drop(open);
        let mut guard = indexed.lock_owned().await;
        let Indexed { timeline, digest } = &mut *guard;
        timeline.catch_up(store, |record, state| digest.follow(record, state)).await?;
        Ok(guard)
    }
}
