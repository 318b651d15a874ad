//! How long a run of 5,000 rounds, and a round with a diff of 150,000 lines, take to open in a
//! workbench that has just started.
//!
//! It needs the browser that `scripts/test-real.sh workbench` installs, and is skipped without it.

use std::io::{BufRead, BufReader};
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};
use std::sync::Arc;

use longhorizon::local::Local;
use longhorizon::{
    Budget, Claim, Decision, Error, Executor, Harness, Home, PlanContext, Planner, Result, RunId,
    Scope, StepContext, Usage, Verdict, Verifier, VerifyContext, async_trait,
};

const ROUNDS: u32 = 5000;
const TRIES: usize = 5;
const LINES: u32 = 150_000;
const SCRIPT: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/benches/open-page.cjs");

struct Worker;

#[async_trait]
impl Planner for Worker {
    async fn plan(&self, cx: &PlanContext<'_>) -> Result<Decision> {
        let step = format!("Add the handler for route {}, with its test", cx.round());
        Ok(if cx.round() > ROUNDS { Decision::Done } else { Decision::step(step) })
    }
}

#[async_trait]
impl Executor for Worker {
    async fn execute(&self, cx: &StepContext<'_>) -> Result<Claim> {
        cx.reserve(Usage::default())?.settle(Usage::measured(9000, 700).with_cost_usd(0.04));
        Ok(Claim::new("I added the handler and its test, and ran the suite. ".repeat(8)))
    }
}

#[async_trait]
impl Verifier for Worker {
    async fn verify(&self, cx: &VerifyContext<'_>) -> Result<Verdict> {
        Ok(Verdict::pass(format!("Route {} answers 200 with the expected document.", cx.round())))
    }

    fn applies(&self, _: Scope) -> bool {
        true
    }
}

/// Writes one long file in its only round.
struct Scribbler(PathBuf);

#[async_trait]
impl Planner for Scribbler {
    async fn plan(&self, cx: &PlanContext<'_>) -> Result<Decision> {
        Ok(if cx.round() > 1 { Decision::Done } else { Decision::step("Write the table") })
    }
}

#[async_trait]
impl Executor for Scribbler {
    async fn execute(&self, _: &StepContext<'_>) -> Result<Claim> {
        let table: String =
            (0..LINES).map(|row| format!("{row},the value of row {row}\n")).collect();
        std::fs::write(self.0.join("table.csv"), table)?;
        Ok(Claim::new("I wrote it."))
    }
}

fn browser_modules() -> Option<PathBuf> {
    let named = |name: &str| std::env::var_os(name).map(PathBuf::from);
    let caches = named("XDG_CACHE_HOME").or_else(|| Some(std::env::home_dir()?.join(".cache")));
    let cache = named("LH_CACHE").or_else(|| Some(caches?.join("longhorizon")))?;
    Some(cache.join("real/browser/node_modules")).filter(|modules| modules.exists())
}

#[tokio::main]
async fn main() -> Result<()> {
    let Some(modules) = browser_modules() else {
        println!(
            "Skipped: run `scripts/test-real.sh workbench` first, which installs the browser."
        );
        return Ok(());
    };
    let state = tempfile::tempdir()?;
    let home = Home::at(state.path())?;
    let worker = Arc::new(Worker);

    let builder = Harness::builder().planner(worker.clone()).executor(worker.clone());
    let budget = Budget::default().with_rounds(ROUNDS).with_tokens(None);
    let harness =
        builder.verifier(worker.clone()).budget(budget).store(home.store().await?).build();
    let report = harness.run("Add every route").await?;
    println!("A run of {} rounds, from the link:", report.rounds());
    open(&home, &modules, report.run(), "rounds")?;

    let folder = tempfile::tempdir()?;
    let scribbler = Arc::new(Scribbler(folder.path().to_owned()));
    let builder =
        Harness::builder().planner(scribbler.clone()).executor(scribbler).verifier(worker);
    let harness = home.equip(builder, folder.path(), Local::new()).await?.build();
    let report = harness.run("Make the table").await?;
    println!("A round that wrote {LINES} lines, from the link:");
    open(&home, &modules, report.run(), "diff")
}

fn open(home: &Home, modules: &Path, run: &RunId, story: &str) -> Result<()> {
    for _ in 0..TRIES {
        let mut server = Command::new(env!("CARGO_BIN_EXE_lh"));
        server.args(["web", "--port", "0", "--no-open"]).env_clear().env("LH_HOME", home.root());
        let mut server = server.stdout(Stdio::piped()).spawn()?;
        let link = server.stdout.take().and_then(|it| BufReader::new(it).lines().next()?.ok());
        let page = format!("{}#/runs/{run}/activity", link.unwrap_or_default());
        let opened =
            Command::new("node").args([SCRIPT, &page, story]).env("NODE_PATH", modules).status();
        server.kill().and_then(|()| server.wait())?;
        if !opened?.success() {
            return Err(Error::other("the page did not open"));
        }
    }
    Ok(())
}
