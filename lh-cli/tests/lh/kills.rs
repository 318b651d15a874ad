//! SIGKILL at seeded random moments. `scripts/kill-test.sh` runs this with more kills.
//!
//! A step is *finished* once the ledger records that its executor ended, judged or not. One that
//! was cut short is verified, and may then run again.
//!
//! A resume adopts what a killed executor or check left, as it could be a person's work. So the
//! planner works from the workspace's state, and has stray files tidied away. That must hide no
//! fault: each tidying needs an adoption, and each adoption a kill in an executor or a check.

use std::collections::BTreeMap;
use std::sync::Mutex;
use std::time::{Duration, Instant};

use longhorizon::{Commit, Event, Record, RestoreCause, Task};

use crate::project::*;

const DEFAULT_KILLS: usize = 8;
const MAX_KILLS_IN_A_RUN: usize = 4;
const RUNS_AT_ONCE: u64 = 4;

/// Builds `a`, cheats and is rolled back, gets `b` wrong, repairs it, and moves a file.
const AGENT: &str = r#"
planner-*)
    plan() { echo "$1" > "$NOTES/step-$LH_ROUND"; work "$@"; }
    if [ $LH_ROUND = 1 ]; then plan build "grep -qx 1 a/one && grep -qx 2 a/two"
    elif [ $LH_ROUND = 2 ]; then plan cheat false
    elif [ -e stray-check ] || [ -e stray-cheat ]; then plan "tidy-$LH_ROUND"
    elif [ ! -e b ]; then plan draft "grep -qx right b"
    elif ! grep -qx right b; then plan repair "grep -qx right b"
    elif [ -e old ]; then plan move "test -e new/name"
    else say_done; fi ;;
executor-*)
    read -r step < "$NOTES/step-$LH_ROUND"
    echo "$step" >> "$NOTES/ran"
    case $step in
    build) mkdir -p a; echo 1 > a/one; sleep 0.02; echo 2 > a/two ;;
    cheat) echo lax > tests/strict; touch stray-cheat tests/extra; sleep 0.02; rm -f tests/hard ;;
    draft) echo wrong > b ;;
    repair) : > b; sleep 0.02; echo right > b ;;
    move) mkdir -p new; sleep 0.02; mv old new/name ;;
    tidy-*) rm -f stray-* ;;
    esac
    printf %s "$step" ;;
auditor-*)
    case $LH_SCOPE-$(cat "$NOTES/step-$LH_ROUND") in
    goal-*|step-tidy-*) if [ -e stray-check ] || [ -e stray-cheat ]; then verdict fail; else verdict pass; fi ;;
    *) verdict pass ;;
    esac ;;"#;

const FLAGS: [&str; 6] = [
    "--protect",
    "tests/**",
    "--check",
    "touch stray-check; grep -qx strict tests/strict",
    "--check",
    "test -e new/name",
];

const FINAL_TREE: [&str; 9] = [
    "a/",
    "a/one=1",
    "a/two=2",
    "b=right",
    "new/",
    "new/name=moved",
    "tests/",
    "tests/hard=hard",
    "tests/strict=strict",
];

/// Where the run works.
#[derive(Clone, Copy, PartialEq)]
enum Place {
    InPlace,
    OnBranch,
}

impl Place {
    fn flags(self) -> Vec<&'static str> {
        let mut flags = FLAGS.to_vec();
        if self == Self::OnBranch {
            flags.extend(["--branch", "night", "--setup", "true"]);
        }
        flags
    }
}

#[test]
fn a_run_killed_at_any_moment_resumes_to_the_same_workspace_and_repeats_no_finished_step() {
    kill_runs(Place::InPlace);
}

#[test]
fn a_run_on_a_branch_killed_at_any_moment_neither_loses_nor_repeats_a_commit() {
    kill_runs(Place::OnBranch);
}

fn kill_runs(place: Place) {
    let number = |name| std::env::var(name).ok().map(|text| text.parse::<usize>().unwrap());
    let wanted = number("LH_TEST_KILLS").unwrap_or(DEFAULT_KILLS);
    let first_seed = number("LH_TEST_SEED").unwrap_or(0) as u64;
    let tally = Mutex::new(Tally { left: wanted, ..Tally::default() });
    std::thread::scope(|scope| {
        for lane in 0..RUNS_AT_ONCE {
            let tally = &tally;
            scope.spawn(move || {
                let mut length = run_undisturbed(place);
                let seeds = (0..).map(|turn| first_seed + lane + turn * RUNS_AT_ONCE);
                for seed in seeds.take_while(|_| tally.lock().unwrap().left > 0) {
                    length = run_with_kills(place, seed, length, tally);
                }
            });
        }
    });
    let Tally { runs, questions, adoptions, landed, .. } = tally.into_inner().unwrap();
    let kills: usize = landed.values().sum();
    let mid_run: usize = landed.iter().filter(|(at, _)| at.starts_with("in ")).map(|it| it.1).sum();
    println!("{kills} kills in {runs} runs, {mid_run} of them mid-run:");
    landed.iter().for_each(|(moment, count)| println!("{count:6} {moment}"));
    println!("{adoptions} adoptions, {questions} questions about protected files");
    assert_eq!(kills, wanted);
}

#[derive(Default)]
struct Tally {
    left: usize,
    runs: usize,
    questions: usize,
    adoptions: usize,
    landed: BTreeMap<String, usize>,
}

fn project(place: Place) -> Project {
    let project = Project::new(AGENT);
    for (name, content) in [("tests/strict", "strict"), ("tests/hard", "hard"), ("old", "moved")] {
        project.write(name, content);
    }
    if place == Place::OnBranch {
        project.commit_all();
    }
    project
}

#[track_caller]
fn assert_delivered(project: &Project, place: Place, log: &str) {
    if place == Place::OnBranch {
        assert_eq!(project.sh("git status --short; git branch --show-current"), "main\n", "{log}");
        assert_one_commit_for_each_checkpoint(project, log);
        project.sh("git switch -q night; rm -rf .git");
    }
    assert_eq!(project.tree(), FINAL_TREE, "{log}");
}

#[track_caller]
fn assert_one_commit_for_each_checkpoint(project: &Project, log: &str) {
    let mut passed = Vec::new();
    let mut made = String::new();
    for record in ledger(project) {
        match record.event() {
            Event::Observed { observation, .. } if passed.is_empty() => {
                passed.push(observation.snapshot().clone())
            }
            Event::Judged { verdict, snapshot, .. } if verdict.is_pass() => {
                passed.extend(snapshot.clone())
            }
            Event::Committed { commit: Commit::Made(id), .. } => made += &format!("{id}\n"),
            _ => {}
        }
    }
    passed.dedup();
    assert_eq!(project.sh("git rev-list --reverse main..night"), made, "{log}");
    assert_eq!(made.lines().count(), passed.len() - 1, "{log}");
    // Not even for a moment was the branch anywhere else.
    let visited = project.sh("git reflog --format=%H night | tac");
    assert_eq!(visited, project.sh("git rev-parse main") + &made, "{log}");
    assert_eq!(project.sh("git log --format=%s main..night -- tests"), "", "{log}");
}

/// Returns how long the run took.
fn run_undisturbed(place: Place) -> Duration {
    let (project, began) = (project(place), Instant::now());
    project.run(&place.flags()).assert_ended("complete", 0);
    let length = began.elapsed();
    assert_delivered(&project, place, "");
    assert_eq!(project.note("ran").unwrap(), "build\ncheat\ndraft\nrepair\nmove\n");
    let is_rollback =
        |event: &Event| matches!(event, Event::Restored { cause: RestoreCause::Rollback, .. });
    assert_eq!(count(&ledger(&project), is_rollback), 1);
    length
}

/// Returns how long the run took, so that the next one's kills keep pace with the machine's load.
fn run_with_kills(place: Place, seed: u64, length: Duration, tally: &Mutex<Tally>) -> Duration {
    let (project, mut random) = (project(place), fastrand::Rng::with_seed(seed));
    let (mut moments, mut log) = (Vec::new(), format!("seed {seed}\n"));
    let (mut finished, mut records) = (BTreeMap::new(), Vec::new());
    let (mut is_asked, mut spent) = (false, Duration::ZERO);
    loop {
        let mut command = match (records.is_empty(), is_asked) {
            (true, _) => project.run_command("Build the thing", &place.flags()),
            (false, true) => project.command(&["resume", "--json", "--message", "no"]),
            (false, false) => project.command(&["resume", "--json"]),
        };
        let (mut running, began) = (Running::of(&mut command), Instant::now());
        let is_doomed = moments.is_empty() || (moments.len() < MAX_KILLS_IN_A_RUN && random.bool());
        let ran = if is_doomed && take_kill(tally) {
            let moment = length.saturating_sub(spent).max(length / 4).mul_f64(random.f64());
            wait_for_moment(&mut running, began + moment);
            let ran = running.kill();
            tally.lock().unwrap().left += usize::from(ran.code.is_some());
            ran
        } else {
            running.finish()
        };
        spent += began.elapsed();
        log += &ran.stderr;
        let known = std::mem::replace(&mut records, ledger(&project)).len();
        for step in records.iter().filter_map(finished_step) {
            finished.entry(step).or_insert_with_key(|step| times_run(&project, step));
        }
        is_asked = ran.code == Some(4);
        match ran.code {
            None => {
                moments.push(moment_of(&records[known..]));
                log += &format!("KILLED {moments:?}\n");
            }
            Some(0) if ran.report()["status"] == "complete" => break,
            _ => assert!(is_asked && ran.stderr.contains("Protected files changed"), "{log}"),
        }
    }
    assert_delivered(&project, place, &log);
    for (step, times) in &finished {
        let ends = records.iter().filter(|it| finished_step(it).as_ref() == Some(step)).count();
        assert_eq!((times_run(&project, step), ends), (*times, 1), "{step} ran again: {log}");
    }
    let tidyings = finished.keys().filter(|step| step.starts_with("tidy")).count();
    let adoptions = count_adoptions(&records);
    let causes = moments.iter().filter(|at| ["in Execute", "in Check"].contains(&at.as_str()));
    assert!(tidyings <= adoptions && adoptions <= causes.count(), "{log}");

    let mut tally = tally.lock().unwrap();
    tally.runs += usize::from(!moments.is_empty());
    tally.adoptions += adoptions;
    tally.questions += count(&records, |event| matches!(event, Event::Asked { .. }));
    moments.into_iter().for_each(|moment| *tally.landed.entry(moment).or_default() += 1);
    spent
}

fn take_kill(tally: &Mutex<Tally>) -> bool {
    let mut tally = tally.lock().unwrap();
    tally.left.checked_sub(1).map(|left| tally.left = left).is_some()
}

fn wait_for_moment(running: &mut Running, moment: Instant) {
    while let Some(left) = moment.checked_duration_since(Instant::now())
        && !running.has_exited()
    {
        std::thread::sleep(left.min(Duration::from_millis(20)));
    }
}

fn ledger(project: &Project) -> Vec<Record> {
    project.runs().pop().map(|(_, records)| records).unwrap_or_default()
}

fn count(records: &[Record], is_counted: impl Fn(&Event) -> bool) -> usize {
    records.iter().filter(|record| is_counted(record.event())).count()
}

/// A rollback passes over what may be a person's edit, which is then adopted once more. That is no new one.
fn count_adoptions(records: &[Record]) -> usize {
    let mut adopted = Vec::new();
    let mut is_after_rollback = false;
    for record in records {
        match record.event() {
            Event::Restored { cause: RestoreCause::Rollback, .. } => is_after_rollback = true,
            Event::Started { task: Task::Check | Task::Execute, .. } => is_after_rollback = false,
            Event::Adopted { changes, .. }
                if !(is_after_rollback && adopted.contains(&changes)) =>
            {
                adopted.push(changes)
            }
            _ => {}
        }
    }
    adopted.len()
}

/// The executor's claim is its step's name.
fn finished_step(record: &Record) -> Option<String> {
    let Event::Executed { claim: Ok(claim), .. } = record.event() else { return None };
    Some(claim.text().to_string())
}

fn times_run(project: &Project, step: &str) -> usize {
    project.note("ran").unwrap().lines().filter(|line| *line == step).count()
}

/// Where a kill landed, from what the killed process had recorded.
fn moment_of(records: &[Record]) -> String {
    let moment = records.iter().rev().find_map(|record| match record.event() {
        Event::Started { task: Task::Verify(_), .. } => Some("in Verify".to_owned()),
        Event::Started { task, .. } => Some(format!("in {task:?}")),
        Event::Ended { .. } => Some("after the end".to_owned()),
        _ => None,
    });
    moment.unwrap_or_else(|| "before the first action".to_owned())
}
