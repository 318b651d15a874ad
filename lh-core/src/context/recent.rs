//! A run's latest durable records, which spare whoever follows its history a trip to the store.

use std::collections::VecDeque;
use std::ops::Range;
use std::sync::{Arc, Mutex, OnceLock};

use crate::Record;
use crate::sync::lock;

/// More than a round has.
const MAX_RECORDS: usize = 32;

/// Holds nothing until it is first asked, so a run that nobody follows pays nothing.
#[derive(Default)]
pub(crate) struct Recent(OnceLock<Box<Records>>);

type Records = Mutex<VecDeque<Arc<Record>>>;

impl Recent {
    pub(super) fn is_followed(&self) -> bool {
        self.0.get().is_some()
    }

    /// Takes the ledger's next record.
    pub(super) fn keep(&self, record: &Arc<Record>) {
        let Some(mut records) = self.0.get().map(|records| lock(records)) else { return };
        if records.len() == MAX_RECORDS {
            records.pop_front();
        }
        records.push_back(record.clone());
    }

    /// The records at these positions, if all of them are here.
    pub(super) fn get(&self, positions: &Range<u64>) -> Option<Vec<Arc<Record>>> {
        let records = lock(self.0.get_or_init(Box::default));
        let wanted = records.iter().filter(|record| positions.contains(&record.position()));
        let wanted: Vec<_> = wanted.cloned().collect();
        wanted.iter().map(|record| record.position()).eq(positions.clone()).then_some(wanted)
    }
}
