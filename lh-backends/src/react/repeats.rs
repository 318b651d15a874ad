//! Notices a model that goes round in circles.

use std::collections::{HashMap, HashSet};
use std::hash::{DefaultHasher, Hash, Hasher};

use lh_core::ToolCall;

use super::outcome::Outcome;

const MAX_REMEMBERED: usize = 1024;
pub(super) const WARN_AT: u32 = 3;
pub(super) const STOP_AT: u32 = 20;

/// Counts turns by their calls and results. Anything new starts the counts again, so running one
/// test after each of many edits is no repeat, while swapping between two calls is.
#[derive(Default)]
pub(super) struct Repeats {
    ever: HashSet<u64>,
    since_anything_new: HashMap<u64, u32>,
}

impl Repeats {
    /// Records a turn, and returns how often it has now been seen.
    pub(super) fn count(&mut self, calls: &[ToolCall], outcomes: &[Outcome]) -> u32 {
        let mut hasher = DefaultHasher::new();
        calls.iter().for_each(|call| (call.name(), call.arguments()).hash(&mut hasher));
        outcomes.hash(&mut hasher);
        let turn = hasher.finish();
        if self.ever.len() == MAX_REMEMBERED {
            self.ever.clear();
        }
        if self.ever.insert(turn) {
            self.since_anything_new.clear();
        }
        let count = self.since_anything_new.entry(turn).or_default();
        *count += 1;
        *count
    }
}
