//! Seeded parallel runs on real folders, cut short at any commit.

use std::collections::BTreeSet;
use std::fs;
use std::path::Path;
use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering};

use longhorizon::remedies::{Branches, Parallel};
use longhorizon::snapshots::Directory;
use longhorizon::verify::from_fn;
use longhorizon::*;

const FILES: [&str; 4] = ["a", "b", "d/a", "d/b"];

/// Does `NAME FILE…` by adding the line NAME to each file that lacks it. A repair drops `clash`.
#[derive(Default)]
struct Adder {
    at_once: AtomicUsize,
    most_at_once: AtomicUsize,
}

#[async_trait]
impl Executor for Adder {
    async fn execute(&self, cx: &StepContext<'_>) -> Result<Claim> {
        self.most_at_once
            .fetch_max(self.at_once.fetch_add(1, Ordering::SeqCst) + 1, Ordering::SeqCst);
        tokio::task::yield_now().await;
        let (step, folder) = (cx.step(), cx.folder()?);
        for step in if step.parts().is_empty() { std::slice::from_ref(step) } else { step.parts() }
        {
            let (name, files) = step.instruction().split_once(' ').unwrap();
            for path in files.split(' ').map(|file| folder.join(file)) {
                fs::create_dir_all(path.parent().unwrap())?;
                let lines: BTreeSet<_> =
                    lines(&path).into_iter().chain([name.to_owned()]).collect();
                fs::write(path, Vec::from_iter(lines).join("\n"))?;
            }
        }
        if cx.brief().open_failure(Scope::Step).is_some() {
            let _ = fs::remove_file(folder.join("clash-1"));
        }
        self.at_once.fetch_sub(1, Ordering::SeqCst);
        Ok(Claim::new("Done."))
    }
}

fn lines(path: &Path) -> BTreeSet<String> {
    fs::read_to_string(path).unwrap_or_default().lines().map(str::to_owned).collect()
}

/// The first two steps each pass alone, and fail together.
fn steps(seed: u64) -> Vec<Step> {
    let mut dice = fastrand::Rng::with_seed(seed);
    let step = |number| {
        let own = if number < 2 { format!("clash-{number}") } else { format!("own-{number}") };
        let step = Step::new(format!("s{number} {} {own}", FILES[dice.usize(..FILES.len())]));
        if number < 2 || dice.u8(..4) > 0 { step.alongside_previous() } else { step }
    };
    (0..6).map(step).collect()
}

/// Drops the driver after `commits` openings, as a crash would, and then resumes.
async fn run(seed: u64, commits: usize) -> bool {
    let (work, state) = (tempfile::tempdir().unwrap(), tempfile::tempdir().unwrap());
    let (steps, adder) = (steps(seed), Arc::new(Adder::default()));
    let planned = steps.clone();
    let verifier = from_fn(move |cx| {
        let folder = cx.folder()?;
        let step = cx.step().map(|step| [step.parts(), std::slice::from_ref(step)].concat());
        let mut judged =
            step.unwrap_or(planned.clone()).into_iter().filter(|it| it.parts().is_empty());
        let is_done = judged.all(|step| {
            let words: Vec<_> = step.instruction().split(' ').collect();
            lines(&folder.join(words[1])).contains(words[0])
        });
        let clashes = folder.join("clash-0").exists() && folder.join("clash-1").exists();
        Ok(if is_done && !clashes { Verdict::pass("seen") } else { Verdict::fail("wrong") })
    });
    let verifier = Arc::new(verify::VerifierExt::for_scopes(verifier, [Scope::Step, Scope::Goal]));
    let build = || {
        Harness::builder()
            .planner(Parallel::new(Workflow::new(steps.clone())))
            .executor(Branches::new(adder.clone(), 3))
            .verifier(verifier.clone())
            .workspace(Directory::open(work.path(), state.path()).unwrap())
            .build()
    };

    let (crashing, harness) = (build(), build());
    let mut driver = crashing.open("goal").await.unwrap();
    let (run, mut left) = (driver.state().setup().run().clone(), commits);
    while left > 0 && driver.step().await.unwrap() == Turn::Acted {
        left -= 1;
    }
    drop(driver);
    // The crash loses the results of the latest action, but not its effects.
    let mut records = crashing.store().read(&run, 0, usize::MAX).await.unwrap();
    while records.pop_if(|it| left == 0 && !matches!(it.event(), Event::Started { .. })).is_some() {
    }
    harness.store().append(&harness.store().acquire(&run).await.unwrap(), &records).await.unwrap();
    let report = harness.resume(&run).await.unwrap().finish().await.unwrap();

    assert_eq!(report.status(), Status::Complete, "seed {seed}, {commits}: {}", report.reason());
    for file in FILES {
        let writers = steps.iter().map(|step| step.instruction().split(' ').collect::<Vec<_>>());
        let expected = writers.filter(|words| words[1] == file).map(|words| words[0].to_owned());
        assert_eq!(lines(&work.path().join(file)), expected.collect(), "seed {seed}, {commits}");
    }
    assert!(adder.most_at_once.load(Ordering::SeqCst) <= 3);
    let records = harness.store().read(&run, 0, 10_000).await.unwrap();
    let first_verdict = records.iter().find_map(|record| match record.event() {
        Event::Judged { verdict, .. } => Some(verdict.is_pass()),
        _ => None,
    });
    assert_eq!(first_verdict, Some(false), "the clash was not seen");
    left == 0
}

#[tokio::test]
async fn no_parallel_run_loses_an_update_or_accepts_a_clash() {
    for seed in 0..12 {
        run(seed, usize::MAX).await;
    }
}

#[tokio::test]
async fn a_parallel_run_resumes_to_the_same_files_from_every_action() {
    let mut commits = 1;
    while run(1, commits).await {
        commits += 1;
    }
    assert!(commits > 8);
}
