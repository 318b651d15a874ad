//! The library inside a service. Every agent here is scripted.

mod faults;
mod identity;
mod life_cycle;
mod models;
mod processes;
mod queries;
mod results;

use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering::SeqCst};
use std::time::Duration;

use longhorizon::*;
use tokio::sync::Semaphore;

/// Counts its calls, and ends one for each permit that it is given.
#[derive(Clone)]
struct Gated {
    permits: Arc<Semaphore>,
    calls: Arc<AtomicUsize>,
}

impl Gated {
    fn new(permits: usize) -> Self {
        Self { permits: Arc::new(Semaphore::new(permits)), calls: Arc::default() }
    }

    fn calls(&self) -> usize {
        self.calls.load(SeqCst)
    }

    async fn until_called(&self, times: usize) {
        while self.calls() < times {
            tokio::time::sleep(Duration::from_millis(2)).await;
        }
    }
}

#[async_trait]
impl Agent for Gated {
    async fn run(&self, episode: &Episode<'_>) -> Result<String> {
        self.calls.fetch_add(1, SeqCst);
        self.permits.acquire().await.unwrap().forget();
        Ok(format!("done for {}", episode.metadata()["tenant"]))
    }
}

fn id(name: &str) -> RunId {
    name.parse().unwrap()
}

fn named(name: &str) -> Goal {
    Goal::new("Work").with_id(id(name))
}

/// A harness whose verifier passes anything.
fn lenient(agent: impl Agent + 'static) -> PresetBuilder {
    let verifier: Box<dyn Verifier> = Box::new(verify::from_fn(|_| Ok(Verdict::pass("seen"))));
    Preset::Retry.builder(agent).verifier(verifier)
}

#[track_caller]
fn assert_refused<T>(result: Result<T>, kind: ErrorKind, cause: &str) {
    let error = result.err().expect("a refusal");
    assert!(error.kind() == kind && error.to_string().contains(cause), "{error:?}");
}
