//! A service with tenants, which survives its own restarts. Its agent is scripted: it thinks for a
//! while, and counts words. A real service would also authenticate the tenant.
//!
//! `cargo run --example service --features service -- FOLDER`, and then
//! `curl -T notes.txt ADDRESS/acme/runs/first` and `curl ADDRESS/acme/runs/first/events`.
//!
//! ```toml
//! axum = { version = "0.8", default-features = false, features = ["http1", "json", "query", "tokio"] }
//! futures = { version = "0.3", default-features = false }
//! longhorizon = { version = "0.2", features = ["typed-results"] }
//! schemars = "1"
//! serde = { version = "1", features = ["derive"] }
//! serde_json = "1"
//! tokio = { version = "1", features = ["full"] }
//! ```

use std::path::{Path as FilePath, PathBuf};
use std::time::Duration;

use axum::extract::{Path, State};
use axum::http::StatusCode;
use axum::response::{IntoResponse, Sse, sse};
use axum::routing::get;
use axum::{Json, Router};
use futures::StreamExt;
use longhorizon::local::Local;
use longhorizon::{
    Agent, Episode, Error, ErrorKind, Goal, Home, Preset, PresetHarness, Report, Result, RunId,
    RunPool, RunQuery, Runs, Verdict, async_trait, verify,
};
use serde_json::{Value, json};
use tokio::signal::unix::{SignalKind, signal};

#[derive(serde::Serialize, serde::Deserialize, schemars::JsonSchema)]
struct Count {
    words: usize,
}

#[derive(Clone)]
struct Counter(Duration);

#[async_trait]
impl Agent for Counter {
    async fn run(&self, episode: &Episode<'_>) -> Result<String> {
        tokio::time::sleep(self.0).await;
        let text = episode.metadata()["text"].as_str().unwrap_or_default();
        std::fs::write(episode.folder()?.join("text"), text)?;
        let output = episode.environment()?.run(episode.shell("wc -w < text")).await?;
        Ok(format!(r#"{{"words": {}}}"#, output.stdout().trim()))
    }
}

#[derive(Clone)]
struct Service {
    folder: PathBuf,
    home: Home,
    runs: Runs,
    pool: RunPool,
    agent: Counter,
}

impl Service {
    /// Each run has a workspace, and so a harness, of its own.
    async fn harness(&self, run: &RunId) -> Result<PresetHarness> {
        let recount = verify::from_fn(|cx| {
            let words =
                std::fs::read_to_string(cx.folder()?.join("text"))?.split_whitespace().count();
            let evidence = format!("the text has {words} words");
            let is_right = cx.result::<Count>()?.words == words;
            Ok(if is_right { Verdict::pass(evidence) } else { Verdict::fail(evidence) })
        });
        let builder = Preset::Retry.builder(self.agent.clone()).pool(self.pool.clone());
        let builder = builder.verifier(Box::new(recount) as Box<dyn longhorizon::Verifier>);
        let workspace = self.folder.join("work").join(run.as_str());
        std::fs::create_dir_all(&workspace)?;
        Ok(self.home.equip(builder, workspace, Local::new()).await?.build())
    }
}

#[tokio::main]
async fn main() -> Result<()> {
    let folder = std::env::args()
        .nth(1)
        .ok_or_else(|| Error::invalid("name a folder for the service's files"))?;
    serve(folder.as_ref(), Duration::from_secs(5)).await
}

pub(crate) async fn serve(folder: &FilePath, thinking: Duration) -> Result<()> {
    let home = Home::at(folder.join("home"))?;
    let runs = Runs::new(home.store().await?);
    let pool = RunPool::with_limit(100);
    let service =
        Service { folder: folder.into(), home, runs, pool: pool.clone(), agent: Counter(thinking) };
    let mut sigterm = signal(SignalKind::terminate())?;

    for entry in service.runs.unfinished().await? {
        let recovery = async { service.harness(entry.run()).await?.recover(entry.run()).await };
        if let Err(error) = recovery.await {
            eprintln!("run {} cannot go on: {error}", entry.run());
        }
    }
    let routes = Router::new()
        .route("/{tenant}/runs", get(list))
        .route("/{tenant}/runs/{name}", get(report).put(start).delete(cancel))
        .route("/{tenant}/runs/{name}/events", get(events))
        .with_state(service);
    let listener = tokio::net::TcpListener::bind("127.0.0.1:0").await?;
    println!("listening on {}", listener.local_addr()?);
    let shutdown = async move {
        sigterm.recv().await;
        pool.suspend(Duration::from_secs(20)).await;
    };
    Ok(axum::serve(listener, routes).with_graceful_shutdown(shutdown).await?)
}

type Named = Path<(String, String)>;
type Answer<T> = axum::response::Result<T>;

fn id_of((tenant, name): &(String, String)) -> Result<RunId, (StatusCode, String)> {
    if tenant.contains('_') {
        return Err(refusal(Error::invalid("a tenant's name has no `_`")));
    }
    format!("{tenant}_{name}").parse().map_err(refusal)
}

/// A client may repeat this request, and gets the one run.
async fn start(service: State<Service>, named: Named, text: String) -> Answer<StatusCode> {
    let run = id_of(&named)?;
    let goal = Goal::new("Count the words of the text").returning::<Count>().with_id(run.clone());
    let goal = goal.with_metadata(json!({ "tenant": named.0.0, "text": text }));
    service.harness(&run).await.map_err(refusal)?.start(goal).await.map_err(refusal)?;
    Ok(StatusCode::ACCEPTED)
}

async fn report(service: State<Service>, named: Named) -> Answer<Json<Value>> {
    let report = service.runs.report(&id_of(&named)?).await.map_err(refusal)?;
    let report = report.ok_or(StatusCode::ACCEPTED)?;
    Ok(Json(json!({ "status": report.status(), "count": report.result::<Count>().ok() })))
}

async fn events(service: State<Service>, named: Named) -> Answer<impl IntoResponse> {
    let updates = service.runs.follow(&id_of(&named)?, 0);
    Ok(Sse::new(updates.map(|update| sse::Event::default().json_data(update))))
}

async fn cancel(service: State<Service>, named: Named) -> Answer<Json<Report>> {
    Ok(Json(service.runs.cancel(&id_of(&named)?).await.map_err(refusal)?))
}

async fn list(service: State<Service>, Path(tenant): Path<String>) -> Answer<Json<Vec<RunId>>> {
    let query = RunQuery::new().with_metadata("tenant", tenant);
    let page = service.runs.list(&query).await.map_err(refusal)?;
    Ok(Json(page.entries().iter().map(|entry| entry.run().clone()).collect()))
}

fn refusal(error: Error) -> (StatusCode, String) {
    let status = match error.kind() {
        ErrorKind::Invalid => StatusCode::BAD_REQUEST,
        ErrorKind::NotFound => StatusCode::NOT_FOUND,
        _ => StatusCode::SERVICE_UNAVAILABLE,
    };
    (status, error.to_string())
}
