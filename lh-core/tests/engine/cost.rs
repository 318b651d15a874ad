//! What a round costs, by counting, and what it tells `tracing`.

use std::sync::{Arc, Mutex};

use lh_core::*;
use tracing::instrument::WithSubscriber;
use tracing::span;

use crate::support::*;
use crate::watched::WatchedStore;

#[tokio::test(start_paused = true)]
async fn a_round_costs_three_commits_and_no_reads_however_long_the_run() {
    let mut counts = Vec::new();
    for rounds in [100, 200, 1200] {
        let plan = move |cx: &PlanContext<'_>, _: &_| {
            Ok(if cx.round() > rounds {
                Decision::Done
            } else {
                Decision::step(format!("step {}", cx.round()))
            })
        };
        let (cast, store) =
            (Cast::new().judging(STEP_AND_GOAL).plans(plan), WatchedStore::default());
        let engine = cast
            .without_files()
            .store(store.clone())
            .budget(Budget::default().with_rounds(rounds))
            .build();
        assert_eq!(engine.run("goal").await.unwrap().status(), Status::Complete);
        counts.push((store.appends() - 3 * rounds as usize, store.reads()));
    }
    assert_eq!(counts, [(6, 0); 3]);
}

/// Keeps a copy of the history, which it brings up to date in every `stride`th round.
#[derive(Clone, Default)]
struct Follower {
    stride: u32,
    copy: Arc<tokio::sync::Mutex<(u64, Vec<HistoryPage>)>>,
}

#[async_trait]
impl Executor for Follower {
    async fn execute(&self, cx: &StepContext<'_>) -> Result<Claim> {
        let (cursor, copy) = &mut *self.copy.lock().await;
        while cx.round().is_multiple_of(self.stride)
            && let Some(pages) = cx.history().pages_after(cursor).await?
        {
            copy.extend(pages);
        }
        Ok(Claim::new(format!("round {}", cx.round())))
    }
}

#[tokio::test(start_paused = true)]
async fn a_history_followed_closely_costs_two_reads_and_is_the_same_as_the_stores() {
    let follow = async |stride| {
        let plan = |cx: &PlanContext<'_>, _: &_| {
            let step = Decision::step(format!("step {}", cx.round()));
            Ok(if cx.round() > 60 { Decision::Done } else { step })
        };
        let (cast, store) =
            (Cast::new().judging(STEP_AND_GOAL).plans(plan), WatchedStore::default());
        let follower = Follower { stride, ..Follower::default() };
        let builder = cast.without_files().executor(follower.clone()).store(store.clone());
        let engine = builder.budget(Budget::default().with_rounds(60)).build();
        assert_eq!(engine.run("goal").await.unwrap().status(), Status::Complete);
        let copy = follower.copy.lock().await.1.clone();
        (copy, store.reads())
    };
    let (stored, _) = follow(60).await;
    assert!(stored.iter().any(|page| page.text().contains("step 60")));
    assert_eq!(follow(1).await, (stored.clone(), 2));
    assert_eq!(follow(20).await, (stored, 3));
}

#[derive(Clone, Default)]
struct Spans(Arc<Mutex<Vec<String>>>);

impl tracing::Subscriber for Spans {
    fn new_span(&self, span: &span::Attributes<'_>) -> span::Id {
        let mut text = span.metadata().name().to_owned();
        span.record(&mut |field: &tracing::field::Field, value: &dyn std::fmt::Debug| {
            if field.name() != "id" {
                text += &format!(" {value:?}");
            }
        });
        self.0.lock().unwrap().push(text);
        span::Id::from_u64(1)
    }

    fn enabled(&self, _: &tracing::Metadata<'_>) -> bool {
        true
    }

    fn record(&self, _: &span::Id, _: &span::Record<'_>) {}
    fn record_follows_from(&self, _: &span::Id, _: &span::Id) {}
    fn event(&self, _: &tracing::Event<'_>) {}
    fn enter(&self, _: &span::Id) {}
    fn exit(&self, _: &span::Id) {}
}

#[tokio::test(start_paused = true)]
async fn each_run_and_action_is_a_span() {
    let spans = Spans::default();
    // With a single subscriber, `tracing` lets whichever thread reaches a span first disable it.
    let _second = tracing::Dispatch::new(Spans::default());
    Cast::new().without_files().build().run("goal").with_subscriber(spans.clone()).await.unwrap();
    let expected = [
        "run",
        "action 0 Contract",
        "action 1 Plan",
        "action 1 Execute",
        "action 2 Plan",
        "action 1 Verify(Goal)",
        "action 1 Reply",
    ];
    assert_eq!(*spans.0.lock().unwrap(), expected);
}
