//! A run's files go to a worker's workspace and come back, and meet what their owner did meanwhile.

use lh_core::*;

use crate::support::*;
use crate::world::World;

/// A run that began at `home`, with the files `mine`, `shared` and `doomed`, and that a worker has
/// finished by doing `step`.
struct Trip {
    home: Cast,
    worker: Cast,
    store: MemoryStore,
    run: RunId,
}

impl Trip {
    async fn new(step: &str) -> Self {
        let store = MemoryStore::new();
        let home = Cast::new();
        for name in ["mine", "shared", "doomed"] {
            home.world.write(name, "old");
        }
        let driver = home.builder().store(store.clone()).build().open("goal").await.unwrap();
        let run = driver.state().setup().run().clone();
        driver.hand_over("workers").await.unwrap();

        let mut worker = Cast::new().obeys().decides([Decision::step(step)]);
        worker.world = home.world.elsewhere();
        worker.world.write("stranger", "from another run");
        let engine = worker.builder().store(store.clone()).build();
        let mut driver = engine.take_over(&run).await.unwrap();
        while driver.step().await.unwrap() == Turn::Acted {}
        assert_eq!(driver.close().await.status(), Status::Complete);
        Self { home, worker, store, run }
    }

    fn time_machine(&self) -> TimeMachine {
        TimeMachine::new(self.store.clone(), self.home.world.clone())
    }

    /// What changed, the owner's edits that were replaced, and those that stay. Then what was saved.
    async fn retrieve(&self) -> ([Vec<String>; 3], SnapshotId) {
        let moved = self.time_machine().retrieve(&self.run).await.unwrap();
        let Some(Event::Moved { changes, replaced_edits, other_edits, saved, .. }) = moved else {
            panic!("nothing moved: {moved:?}");
        };
        let names = |summary: DiffSummary| {
            summary.first().iter().map(|change| change.path().display().to_string()).collect()
        };
        ([changes, replaced_edits, other_edits].map(names), saved.unwrap())
    }
}

fn listing(world: &World) -> Vec<String> {
    world.files().iter().map(|(name, content)| format!("{name}={content}")).collect()
}

#[tokio::test(start_paused = true)]
async fn a_worker_gets_exactly_the_runs_files_and_its_work_comes_back_once() {
    let trip = Trip::new("write new, remove doomed").await;
    assert_eq!(listing(&trip.worker.world), ["mine=old", "new=1", "shared=old"]);
    assert_eq!(listing(&trip.home.world), ["doomed=old", "mine=old", "shared=old"]);

    assert_eq!(trip.retrieve().await.0, [vec!["doomed", "new"], vec![], vec![]]);
    assert_eq!(listing(&trip.home.world), listing(&trip.worker.world));
    assert_eq!(trip.time_machine().retrieve(&trip.run).await.unwrap(), None);
    assert_eq!(trip.store.entry(&trip.run).await.unwrap().status(), Some(Status::Complete));
}

#[tokio::test(start_paused = true)]
async fn the_owners_edits_to_other_files_stay_and_are_named() {
    let trip = Trip::new("write shared").await;
    trip.home.world.write("mine", "edited");
    trip.home.world.write("added", "by hand");
    trip.home.world.remove("doomed");

    assert_eq!(trip.retrieve().await.0, [vec!["shared"], vec![], vec!["added", "doomed", "mine"]]);
    assert_eq!(listing(&trip.home.world), ["added=by hand", "mine=edited", "shared=1"]);
}

#[tokio::test(start_paused = true)]
async fn an_edit_that_the_work_replaces_or_deletes_is_saved_first_and_named() {
    let trip = Trip::new("write shared, remove doomed").await;
    trip.home.world.write("shared", "edited");
    trip.home.world.write("doomed", "edited");

    let (lists, saved) = trip.retrieve().await;
    assert_eq!(lists, [vec!["doomed", "shared"], vec!["doomed", "shared"], vec![]]);
    assert_eq!(listing(&trip.home.world), ["mine=old", "shared=1"]);

    let back = RestorePoint::Files(saved, vec!["shared".into()]);
    trip.time_machine().restore(&trip.run, back).await.unwrap();
    assert_eq!(listing(&trip.home.world), ["mine=old", "shared=edited"]);
}

#[tokio::test(start_paused = true)]
async fn an_edit_that_equals_the_work_is_not_called_replaced() {
    let trip = Trip::new("write shared").await;
    trip.home.world.write("shared", 1);
    assert_eq!(trip.retrieve().await.0, [vec!["shared"], vec![], vec![]]);
}

#[tokio::test(start_paused = true)]
async fn a_resume_at_home_verifies_the_goal_again_over_the_edits_that_stayed() {
    let trip = Trip::new("write shared").await;
    trip.home.world.write("mine", "edited");
    let refusal = trip.time_machine().restore(&trip.run, RestorePoint::Round(0)).await.unwrap_err();
    assert_contains(&refusal.to_string(), "retrieve it first");

    let engine = trip.home.builder().store(trip.store.clone()).build();
    assert_eq!(resumed(&engine, &trip.run).await.status(), Status::Complete);
    assert_eq!(listing(&trip.home.world), ["doomed=old", "mine=edited", "shared=1"]);
    assert_eq!(trip.home.calls(Role::Auditor), 1);
}
