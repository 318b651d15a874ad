//! A host's own harness on a worker. The same program gives the fleet a goal, and waits for it.
//!
//! `cargo run -p lh-temporal --example worker -- localhost:7233 postgres://lh@localhost/runs`

#[path = "counting/mod.rs"]
mod counting;

use lh_core::{Error, Report, Result};
use lh_memory::postgres::PostgresStore;
use lh_temporal::Fleet;

#[tokio::main]
async fn main() -> Result<()> {
    let [_, temporal, postgres] = &std::env::args().collect::<Vec<_>>()[..] else {
        return Err(Error::invalid("give Temporal's address and a Postgres URL"));
    };
    run(temporal, postgres, |report| {
        println!("{} after {} rounds", report.status(), report.rounds())
    })
    .await
}

pub(crate) async fn run(temporal: &str, postgres: &str, show: impl FnOnce(Report)) -> Result<()> {
    let store = PostgresStore::connect(postgres).await?;
    let fleet = Fleet::builder(temporal).queue("counting").connect(store.clone()).await?;

    let run = fleet.start(&counting::harness(store.clone()), "Count to 3").await?;
    let harness_for = move |_| std::future::ready(Ok(counting::harness(store.clone())));
    tokio::select! {
        failure = fleet.work(harness_for, std::future::pending()) => failure,
        report = run.finish() => report.map(show),
    }
}
