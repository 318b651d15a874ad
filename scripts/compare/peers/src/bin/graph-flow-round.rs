//! graph-flow's time for a plan, execute, verify round that adds one 80-character fact.
//!
//! This is its fastest form: one `execute_session` call, no session storage, and a key per fact.

use std::error::Error;
use std::sync::Arc;
use std::sync::atomic::{AtomicU32, Ordering};
use std::time::{Duration, Instant};

use async_trait::async_trait;
use graph_flow::{Context, GraphBuilder, NextAction, Session, Task, TaskResult};

const ROUNDS: u32 = 1000;
const RUNS: usize = 501;

struct Idle(&'static str);

#[async_trait]
impl Task for Idle {
    fn id(&self) -> &str {
        self.0
    }

    async fn run(&self, _: Context) -> graph_flow::Result<TaskResult> {
        Ok(TaskResult::new(None, NextAction::ContinueAndExecute))
    }
}

/// Counts rounds itself, which is cheaper than a key in the context and a conditional edge.
#[derive(Default)]
struct Verify(AtomicU32);

#[async_trait]
impl Task for Verify {
    fn id(&self) -> &str {
        "verify"
    }

    async fn run(&self, context: Context) -> graph_flow::Result<TaskResult> {
        let round = self.0.fetch_add(1, Ordering::Relaxed) + 1;
        let fact = format!(
            "The handler for route {round:08} answers with status 200 and the expected content."
        );
        context.set(round.to_string(), fact)?;
        let next = if round < ROUNDS { NextAction::ContinueAndExecute } else { NextAction::End };
        Ok(TaskResult::new(None, next))
    }
}

async fn time_run() -> graph_flow::Result<Duration> {
    let graph = GraphBuilder::new("loop")
        .add_task(Arc::new(Idle("plan")))
        .add_task(Arc::new(Idle("execute")))
        .add_task(Arc::new(Verify::default()))
        .add_edge("plan", "execute")
        .add_edge("execute", "verify")
        .add_edge("verify", "plan")
        .build()?;
    let mut session = Session::new_from_task("run".to_owned(), "plan");
    let start = Instant::now();
    graph.execute_session(&mut session).await?;
    let elapsed = start.elapsed();
    let last_fact = session.context.get::<String>(&ROUNDS.to_string());
    assert_eq!(last_fact.map(|fact| fact.len()), Some(80));
    Ok(elapsed)
}

fn main() -> Result<(), Box<dyn Error>> {
    let runtime = tokio::runtime::Builder::new_current_thread().enable_time().build()?;
    let mut runs =
        (0..RUNS).map(|_| runtime.block_on(time_run())).collect::<Result<Vec<_>, _>>()?;
    runs.sort();
    println!("graph-flow/round\t{}", (runs[RUNS / 2] / ROUNDS).as_nanos());
    Ok(())
}
