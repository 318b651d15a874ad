//! A scripted cast whose behaviour is named by words in the goal.

use std::path::Path;
use std::sync::{Arc, Mutex};
use std::time::Duration;

use lh_core::*;
use lh_memory::snapshots::Directory;

/// Its planner writes `a`, `b` and `c`. The first try at `b` is wrong.
#[derive(Default)]
pub(crate) struct Script {
    pub(crate) executed: Mutex<Vec<String>>,
}

pub(crate) type Scripted<S> = Harness<Arc<Script>, Arc<Script>, Arc<Script>, S>;

impl Script {
    /// A harness with a folder and snapshots of its own, under `machine`.
    pub(crate) fn harness<S: ContextStore + Clone + 'static>(
        self: &Arc<Self>,
        store: S,
        machine: &Path,
    ) -> Scripted<S> {
        std::fs::create_dir_all(machine.join("work")).unwrap();
        let workspace = Directory::open(machine.join("work"), machine.join("snapshots")).unwrap();
        let builder =
            Harness::builder().planner(self.clone()).executor(self.clone()).verifier(self.clone());
        builder.workspace(workspace.with_shared(store.clone())).store(store).build()
    }
}

#[async_trait]
impl Planner for Script {
    async fn plan(&self, cx: &PlanContext<'_>) -> Result<Decision> {
        let brief = cx.brief();
        if brief.goal().text().contains("ask") && brief.messages().is_empty() {
            return Ok(Decision::Ask("Which way?".into()));
        }
        if brief.goal().text().contains("wait") {
            match brief.latest_wait().map(|over| (over.wait().event(), over.data())) {
                None => return Ok(Decision::Wait(Wait::for_time(Duration::from_secs(2)))),
                Some((None, _)) => return Ok(Decision::Wait(Wait::for_event("ci"))),
                Some((_, data)) => assert_eq!(data, "green"),
            }
        }
        Ok(["a", "b", "c"]
            .get(brief.facts().len())
            .map_or(Decision::Done, |file| Decision::step(*file)))
    }
}

#[async_trait]
impl Executor for Script {
    async fn execute(&self, cx: &StepContext<'_>) -> Result<Claim> {
        let (file, goal) = (cx.step().instruction(), cx.brief().goal().text());
        let is_first_try = !self.executed.lock().unwrap().iter().any(|it| it == file);
        self.executed.lock().unwrap().push(file.to_owned());
        if file == "c" && is_first_try && goal.contains("limit") {
            let reset = Duration::from_secs(if goal.contains("long") { 3600 } else { 1 });
            return Err(Error::new(ErrorKind::Limit, "used up")
                .with_retry_after(reset)
                .with_no_effect());
        }
        if file == "c" && is_first_try && goal.contains("hang") {
            std::future::pending::<()>().await;
        }
        std::fs::write(
            cx.folder()?.join(file),
            if file == "b" && is_first_try { "wrong" } else { "right" },
        )?;
        // Far more than Temporal accepts in a payload.
        Ok(Claim::new(file.repeat(3_000_000)))
    }
}

#[async_trait]
impl Verifier for Script {
    async fn verify(&self, cx: &VerifyContext<'_>) -> Result<Verdict> {
        let files = cx.step().map_or(vec!["a", "b", "c"], |step| vec![step.instruction()]);
        let is_right = |file: &&str| {
            std::fs::read(cx.folder().unwrap().join(file)).is_ok_and(|it| it == b"right")
        };
        Ok(if files.iter().all(is_right) { Verdict::pass("right") } else { Verdict::fail("wrong") })
    }

    fn applies(&self, _: Scope) -> bool {
        true
    }
}
