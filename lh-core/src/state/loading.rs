//! Replays a ledger from a store.

use futures_util::stream::{FuturesOrdered, StreamExt};

use super::State;
use crate::patience::patiently;
use crate::{ContextStore, Record, Result, RunId};

const RECORDS_PER_READ: usize = 2048;
const PAGES_AHEAD: usize = 4;

impl State {
    /// Replays a run's ledger from a store. It needs no lease.
    pub async fn load(store: &dyn ContextStore, run: &RunId) -> Result<Self> {
        let mut state = Self::begin(store, run).await?;
        state.catch_up(store, |_, _| {}).await?;
        Ok(state)
    }

    pub(crate) async fn begin(store: &dyn ContextStore, run: &RunId) -> Result<Self> {
        let first = patiently(|| store.read(run, 0, 1)).await?;
        Self::new(first.first().ok_or_else(|| Record::damaged(run, 0, "it is missing"))?)
    }

    pub(crate) async fn catch_up(
        &mut self,
        store: &dyn ContextStore,
        mut visit: impl FnMut(&Record, &Self),
    ) -> Result<()> {
        let run = self.setup.run.clone();
        let run = &run;
        let read = |from: u64| patiently(move || store.read(run, from, RECORDS_PER_READ));
        let mut pages = FuturesOrdered::from_iter([read(self.position)]);
        while let Some(records) = pages.next().await.transpose()? {
            let is_last = records.len() < RECORDS_PER_READ;
            // A long ledger is read ahead, so that a store's threads decode it side by side.
            while !is_last && pages.len() < PAGES_AHEAD {
                pages
                    .push_back(read(self.position + ((pages.len() + 1) * RECORDS_PER_READ) as u64));
            }
            for record in &records {
                self.apply(record)?;
                visit(record, self);
            }
            if is_last {
                break;
            }
        }
        Ok(())
    }
}
