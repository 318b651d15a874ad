//! Tries again when a store, a workspace or an environment has a passing fault.

use std::time::Duration;

use crate::{ErrorKind, Result};

const FIRST_DELAY: Duration = Duration::from_millis(50);
const MAX_DELAY: Duration = Duration::from_secs(10);
/// With those delays, about two minutes.
const MAX_RETRIES: u8 = 18;

/// Repeats `call` while it fails as [`Transient`](ErrorKind::Transient), within bounds.
pub(crate) async fn patiently<T, F>(mut call: impl FnMut() -> F) -> Result<T>
where
    F: Future<Output = Result<T>>,
{
    let mut retries = 0;
    loop {
        match call().await {
            Err(error) if error.kind() == ErrorKind::Transient => {
                if !may_retry(retries) {
                    return Err(error);
                }
                tracing::warn!(%error, "trying again");
            }
            outcome => return outcome,
        }
        // Boxed, since every run's future would otherwise carry room for a timer.
        Box::pin(wait_before_retry(retries)).await;
        retries += 1;
    }
}

pub(crate) fn may_retry(retries: u8) -> bool {
    retries < MAX_RETRIES
}

pub(crate) async fn wait_before_retry(retries: u8) {
    let delay = FIRST_DELAY.saturating_mul(2u32.saturating_pow(retries.into()));
    tokio::time::sleep(delay.min(MAX_DELAY)).await;
}
