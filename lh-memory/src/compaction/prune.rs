use async_trait::async_trait;
use lh_core::{CompactContext, Compactor, Message, Result};

use super::turns::Turns;

const PART_BYTES: usize = 120;

/// A [`Compactor`] that needs no model: it keeps the recent turns, and a line for the latest of
/// those that it drops.
#[derive(Clone, Copy, Debug, Default)]
#[non_exhaustive]
pub struct Pruner;

impl Pruner {
    /// The pruner.
    pub fn new() -> Self {
        Self
    }
}

#[async_trait]
impl Compactor for Pruner {
    async fn compact(&self, cx: &CompactContext<'_>) -> Result<Vec<Message>> {
        let turns = Turns::of(cx.messages(), cx.max_size());
        let start = turns.start_of_recent();
        Ok(turns.rebuilt(&turns.transcript(start, PART_BYTES), turns.recent(start)))
    }
}
