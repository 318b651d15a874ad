//! Times 200 runs of three rounds on worker processes. `scripts/fleet-throughput.sh` runs it.

mod counting;

use std::process::Stdio;
use std::time::{Duration, Instant};

use futures::future::try_join_all;
use lh_core::{Error, Result, RunId, Status};
use lh_memory::postgres::PostgresStore;
use lh_temporal::Fleet;
use tokio::process::Command;

const RUNS: usize = 200;
const QUEUE: &str = "LH_THROUGHPUT_QUEUE";

#[tokio::main]
async fn main() -> Result<()> {
    let args: Vec<String> = std::env::args().skip(1).collect();
    let [temporal, postgres, workers] = &args[..] else {
        return Err(Error::invalid(
            "give Temporal's address, a Postgres URL and a number of workers",
        ));
    };
    let given = std::env::var(QUEUE).ok();
    let queue = given.clone().unwrap_or_else(|| RunId::random().to_string());
    let store = PostgresStore::connect(postgres).await?;
    let fleet = Fleet::builder(temporal).queue(&queue).connect(store.clone()).await?;
    let harness = counting::harness(store);
    if given.is_some() {
        return fleet
            .work(move |_| std::future::ready(Ok(harness.clone())), std::future::pending())
            .await;
    }

    let mut worker = Command::new(std::env::current_exe()?);
    worker.args(&args).env(QUEUE, queue).stdin(Stdio::null()).kill_on_drop(true);
    let children = (0..serde_json::from_str(workers)?).map(|_: u32| worker.spawn());
    let _children = children.collect::<Result<Vec<_>, _>>()?;
    tokio::time::sleep(Duration::from_secs(2)).await;

    let (start, busy_before) = (Instant::now(), cpu_seconds()?);
    let run = async |_| fleet.start(&harness, "Count to 3").await?.finish().await;
    let reports = try_join_all((0..RUNS).map(run)).await?;
    let seconds = start.elapsed().as_secs_f64();
    assert!(reports.iter().all(|report| report.status() == Status::Complete));
    let rounds: u32 = reports.iter().map(lh_core::Report::rounds).sum();
    println!(
        "{workers} worker(s): {seconds:.1} s, {:.1} rounds a second",
        f64::from(rounds) / seconds
    );
    for (name, busy) in cpu_seconds()? {
        let busy = busy - busy_before.get(&name).unwrap_or(&0.0);
        if busy > seconds / 50.0 {
            println!("  {name}: {:.0}% of a core", 100.0 * busy / seconds);
        }
    }
    Ok(())
}

/// The CPU time of the processes that are alive, by their name, from Linux's `/proc`.
fn cpu_seconds() -> Result<std::collections::BTreeMap<String, f64>> {
    let mut seconds = std::collections::BTreeMap::new();
    for process in std::fs::read_dir("/proc")?.flatten() {
        let stat = std::fs::read_to_string(process.path().join("stat")).unwrap_or_default();
        let Some((name, fields)) = stat.split_once('(').and_then(|it| it.1.rsplit_once(')')) else {
            continue;
        };
        let ticks = fields.split_whitespace().skip(11).take(2).flat_map(str::parse::<f64>);
        *seconds.entry(name.to_owned()).or_default() += ticks.sum::<f64>() / 100.0;
    }
    Ok(seconds)
}
