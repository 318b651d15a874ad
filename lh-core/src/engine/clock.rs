//! The wall clock, which waits go by.

use std::sync::Arc;
use std::time::{Duration, SystemTime};

#[derive(Clone, Default)]
pub(super) struct WallClock(pub(super) Option<Arc<dyn Fn() -> SystemTime + Send + Sync>>);

impl WallClock {
    pub(super) fn now_ms(&self) -> u64 {
        let now = self.0.as_ref().map_or_else(SystemTime::now, |read| read());
        milliseconds(now.duration_since(SystemTime::UNIX_EPOCH).unwrap_or_default())
    }
}

pub(super) fn milliseconds(duration: Duration) -> u64 {
    u64::try_from(duration.as_millis()).unwrap_or(u64::MAX)
}
