//! Drives the state machine with arbitrary plugin replies, messages, stops, edits and resumes.

use std::sync::{Arc, Mutex};
use std::time::Duration;

use fastrand::Rng;
use lh_core::*;
use proptest::prelude::*;
use proptest::test_runner::RngSeed;

use crate::support::*;
use crate::world::World;

const FILES: [&str; 4] = ["a", "b", "c", "guarded"];
const CHECKS: [&str; 6] = ["true", "has a", "has b", "lacks c", "touch c", "hang"];
const ROUNDS: u32 = 12;

pub(crate) fn seeded(cases: u32) -> ProptestConfig {
    ProptestConfig {
        cases,
        rng_seed: RngSeed::Fixed(1),
        failure_persistence: None,
        ..ProptestConfig::default()
    }
}

#[derive(Clone)]
struct Dice(Arc<Mutex<Rng>>);

impl Dice {
    fn roll(&self, sides: usize) -> usize {
        self.0.lock().unwrap().usize(..sides)
    }

    fn pick<T: Clone>(&self, options: &[T]) -> T {
        options[self.roll(options.len())].clone()
    }

    fn meddle(&self, world: &World) {
        let name = self.pick(&FILES);
        if self.roll(4) == 0 { world.remove(name) } else { world.write(name, self.roll(3)) }
    }

    /// What any call may do besides its job: spend, edit, fail or panic.
    fn misbehave(&self, cx: &CallContext, world: &World) -> Result<()> {
        use ErrorKind::*;
        drop(cx.reserve(Usage::estimate(self.roll(4000)))?);
        match self.roll(30) {
            0..=2 => self.meddle(world),
            3 => std::panic::resume_unwind(Box::new("chaos")),
            4 | 5 => {
                return Err(Error::new(
                    self.pick(&[Transient, Unreachable, Unreadable, Timeout, Other]),
                    "chaos",
                ));
            }
            6 => {
                return Err(Error::new(self.pick(&[Limit, Auth, Transient]), "chaos")
                    .with_retry_after(Duration::from_secs(5)));
            }
            _ => {}
        }
        Ok(())
    }

    fn decision(&self) -> Decision {
        let step = || match self.roll(4) {
            0 => Step::new("checked").with_check(self.pick(&CHECKS)),
            1 => Step::new("last").then_done(),
            2 if self.roll(8) == 0 => Step::new("risky").irreversible("all of it"),
            _ => Step::new(format!("step {}", self.roll(5))),
        };
        match self.roll(20) {
            0..=9 => Decision::Work((0..self.roll(4)).map(|_| step()).collect()),
            10 => Decision::Ask("why?".into()),
            11 => Decision::Blocked("stuck".into()),
            12 | 13 => Decision::Amend(
                Amendment::new("because")
                    .removing(self.pick(&[1, 2]))
                    .adding(Requirement::new("new")),
            ),
            _ => Decision::Done,
        }
    }

    fn verdict(&self) -> Verdict {
        match self.roll(8) {
            0 => Verdict::fail(format!("wrong {}", self.pick(&FILES))),
            1 => Verdict::inconclusive("unsure"),
            2 => {
                Verdict::pass("yes, but").with_defect(Defect::blocking(DefectKind::Faked, "a stub"))
            }
            _ => Verdict::pass("fine"),
        }
    }

    fn cast(&self) -> Cast {
        let (planner, executor, verifier, clock) =
            (self.clone(), self.clone(), self.clone(), self.clone());
        Cast::new()
            .judging(self.pick(&[
                &[],
                &[Scope::Goal],
                STEP_AND_GOAL,
                &[Scope::Step, Scope::Goal, Scope::Amendment],
            ]))
            .requires(Requirement::new("first").with_check(self.pick(&CHECKS)))
            .plans(move |cx, world| planner.misbehave(cx, world).map(|()| planner.decision()))
            .executes(move |cx, world| {
                executor.meddle(world);
                executor.misbehave(cx, world).map(|()| Claim::new("All done."))
            })
            .verifies(move |cx, world| verifier.misbehave(cx, world).map(|()| verifier.verdict()))
            .lingers(move |_| if clock.roll(30) == 0 { FOR_EVER } else { Duration::from_secs(1) })
    }
}

#[async_trait]
impl Hook for Dice {
    async fn review(&self, _: &HookContext<'_>) -> Result<Ruling> {
        match self.roll(60) {
            0 => Ok(Ruling::Deny("chaos".into())),
            1 | 2 => Ok(Ruling::Ask("chaos".into())),
            3 => Ok(Ruling::Change(Edit::Text("chaos".into()))),
            4 => Err(Error::other("chaos")),
            _ => Ok(Ruling::Allow),
        }
    }
}

/// Reads the ledger without the state machine: each completion must rest on a goal pass that began
/// after the last change to the goal or the workspace, with the user's checks passing.
fn assert_completions_are_earned(records: &[Record], user_checks: usize) {
    let (mut changed_at, mut checked_at, mut passed_at) = (0, 0, 0);
    for record in records {
        let began = record.answers().unwrap_or(record.position());
        match record.event() {
            Event::Message { text, .. } if &**text == "yes" => {}
            Event::Message { .. }
            | Event::Started { task: Task::Execute, .. }
            | Event::Adopted { .. }
            | Event::Amended { agreed: true, .. }
            | Event::Restored { cause: RestoreCause::Rollback, .. } => {
                changed_at = record.position()
            }
            Event::Checked { scope: Some(Scope::Goal), checks, .. } => {
                checked_at = if checks.all().take(user_checks).all(CheckResult::is_pass) {
                    began
                } else {
                    0
                };
            }
            Event::Judged { scope: Scope::Goal, verdict, .. } => {
                let sound =
                    verdict.is_pass() && verdict.defects().is_empty() && checked_at > changed_at;
                passed_at = if sound { began } else { 0 };
            }
            Event::Ended { status: Status::Complete, .. } => {
                assert!(passed_at > changed_at, "unearned at {}", record.position())
            }
            _ => {}
        }
    }
}

fn replay(run: &RunId, records: &[Record]) -> State {
    let mut stored = records.iter().map(|record| {
        Record::from_json(run, record.position(), record.to_json().unwrap().as_bytes()).unwrap()
    });
    let mut state = State::new(&stored.next().unwrap()).unwrap();
    stored.for_each(|record| state.apply(&record).unwrap());
    state
}

fn simulate<T>(seed: u64, scenario: impl AsyncFnOnce(Dice, Cast, Engine, Goal) -> T) -> T {
    let dice = Dice(Arc::new(Mutex::new(Rng::with_seed(seed))));
    let cast = dice.cast();
    let budget =
        Budget::default().with_rounds(ROUNDS).with_tokens(40_000).with_time(Duration::from_mins(2));
    let budget =
        budget.with_step_timeout(Duration::from_secs(8)).with_check_timeout(Duration::from_secs(3));
    let builder = cast.builder().budget(budget);
    let engine = if dice.roll(3) == 0 { builder.hook(dice.clone()) } else { builder }.build();
    let goal = Goal::new("goal").check(dice.pick(&CHECKS[..4])).protect("guarded");
    let runtime = tokio::runtime::Builder::new_current_thread()
        .enable_time()
        .start_paused(true)
        .build()
        .unwrap();
    runtime.block_on(scenario(dice, cast, engine, goal))
}

async fn with_a_meddling_user(dice: Dice, cast: Cast, engine: Engine, goal: Goal) -> Vec<Status> {
    let mut handle = engine.start(goal.clone()).await.unwrap();
    let mut statuses = Vec::new();
    loop {
        tokio::time::sleep(Duration::from_millis(dice.roll(20_000) as u64)).await;
        match dice.roll(8) {
            0 => handle.stop(),
            1 => handle.pause(),
            2 => handle.tell("also this").await.unwrap(),
            _ => {}
        }
        let ending = tokio::time::timeout(Duration::from_hours(1), handle.finish());
        let report = ending.await.expect("every run ends").unwrap();
        assert!(report.rounds() <= ROUNDS && !report.reason().is_empty());
        assert!(!report.reason().contains("panicked: assertion"), "{}", report.reason());
        let records = records(engine.store(), report.run()).await;
        assert_completions_are_earned(&records, goal.checks().len());
        let state = replay(report.run(), &records);
        assert_eq!(Report::new(&state), report);
        let is_unconfirmed = report.reason().starts_with("Protected files changed");
        let is_cut_short = matches!(report.status(), Status::Paused | Status::Interrupted);
        assert!(
            is_unconfirmed || is_cut_short || state.snapshot() == Some(&cast.world.id()),
            "{report:?}"
        );
        if report.status() == Status::Complete {
            assert!(
                cast.world
                    .run(Command::new("sh").with_args(["-c", &goal.checks()[0]]))
                    .await
                    .unwrap()
                    .is_success()
            );
        }
        statuses.push(report.status());
        if statuses.len() == 4 {
            return statuses;
        }
        if dice.roll(3) == 0 {
            dice.meddle(&cast.world);
        }
        let resume = Resume::new(report.run().clone());
        handle = engine
            .resume(if dice.roll(2) == 0 {
                resume.with_message(dice.pick(&["yes", "yes", "more"]))
            } else {
                resume
            })
            .await
            .unwrap();
    }
}

proptest! {
    #![proptest_config(seeded(200))]

    #[test]
    fn a_run_always_ends_and_never_completes_without_a_current_goal_verdict(seed: u64) {
        simulate(seed, with_a_meddling_user);
    }

    #[test]
    fn replaying_a_ledger_gives_the_same_state(seed: u64) {
        simulate(seed, async |_, cast, engine, goal| {
            let mut driver = engine.open(goal).await.unwrap();
            loop {
                assert!(driver.state().position() < 2000, "every run ends");
                match driver.step().await.unwrap() {
                    Turn::Acted => {}
                    Turn::Wait(delay) => tokio::time::sleep(delay).await,
                    _ => break,
                }
            }
            let run = driver.state().setup().run();
            assert_eq!(&replay(run, &records(engine.store(), run).await), driver.state());
            assert!(!cast.world.has("guarded"), "no role's change to a protected path outlasts the run");
        });
    }
}

#[test]
fn the_simulation_reaches_every_ending() {
    let reached: Vec<Status> =
        (0..150).flat_map(|seed| simulate(seed, with_a_meddling_user)).collect();
    use Status::*;
    for status in
        [Complete, Unverified, Failed, Blocked, Stalled, Exhausted, Waiting, Paused, Interrupted]
    {
        assert!(reached.contains(&status), "no run ended {status}");
    }
}
