//! How long a run of 5,000 rounds takes to open in a workbench that has just started.
//!
//! It needs the browser that `scripts/test-real.sh workbench` installs, and is skipped without it.

use std::io::{BufRead, BufReader};
use std::path::PathBuf;
use std::process::{Command, Stdio};
use std::sync::Arc;

use longhorizon::{
    Budget, Claim, Decision, Error, Executor, Harness, Home, PlanContext, Planner, Result, Scope,
    StepContext, Usage, Verdict, Verifier, VerifyContext, async_trait,
};

const ROUNDS: u32 = 5000;
const TRIES: usize = 5;
const OPEN_PAGE: &str = r##"(async () => {
  const browser = await require("playwright-core").chromium.launch({ executablePath: "/usr/bin/chromium" });
  const [page, asked] = [await browser.newPage(), []];
  page.on("request", (request) => asked.push(new URL(request.url()).pathname));
  const began = performance.now();
  await page.goto(process.argv[1]);
  await page.locator("#round-5000").waitFor();
  console.log(`${Math.round(performance.now() - began)} ms, after asking for`, asked.join(" "));
  await browser.close();
})()"##;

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
    let (state, worker) = (tempfile::tempdir()?, Arc::new(Worker));
    let builder =
        Harness::builder().planner(worker.clone()).executor(worker.clone()).verifier(worker);
    let builder = builder.budget(Budget::default().with_rounds(ROUNDS).with_tokens(None));
    let harness = builder.store(Home::at(state.path())?.store().await?).build();
    let report = harness.run("Add every route").await?;
    println!("A run of {} rounds, from the link to its latest round on the page:", report.rounds());
    for _ in 0..TRIES {
        let mut server = Command::new(env!("CARGO_BIN_EXE_lh"));
        server.args(["web", "--port", "0", "--no-open"]).env_clear().env("LH_HOME", state.path());
        let mut server = server.stdout(Stdio::piped()).spawn()?;
        let link = server.stdout.take().and_then(|it| BufReader::new(it).lines().next()?.ok());
        let mut node = Command::new("node");
        node.args([
            "-e",
            OPEN_PAGE,
            &format!("{}#/runs/{}", link.unwrap_or_default(), report.run()),
        ]);
        let opened = node.env("NODE_PATH", &modules).status();
        server.kill().and_then(|()| server.wait())?;
        if !opened?.success() {
            return Err(Error::other("the page did not open"));
        }
    }
    Ok(())
}
