//! `lh web`: the workbench's server. Runs are processes of their own, which it sees through the
//! store, so they outlive it.

mod actions;
mod guard;
mod index;
mod launch;
mod markdown;
mod page;
mod reads;
mod refusal;
mod report;

use std::net::{IpAddr, Ipv4Addr, SocketAddr};
use std::path::PathBuf;
use std::process::Stdio;
use std::sync::Arc;

use axum::extract::DefaultBodyLimit;
use axum::routing::{get, post};
use axum::{Router, middleware};
use clap::Args;
use longhorizon::{ContextStore, Error, Home, Result};

pub(crate) use report::report;

use crate::store::StoreArgs;
use crate::terminal::{self, note};

const MAX_BODY_BYTES: usize = 2 << 20;

#[derive(Args)]
pub(crate) struct WebArgs {
    /// The port; 0 takes a free one
    #[arg(long, default_value_t = 7470)]
    port: u16,
    /// The address to listen on
    #[arg(long, default_value_t = Ipv4Addr::LOCALHOST.into())]
    host: IpAddr,
    /// Only print the link
    #[arg(long)]
    no_open: bool,
    /// Make a new token, so that earlier links stop working
    #[arg(long)]
    new_token: bool,
    /// The folder that the form for a new run starts with
    #[arg(short = 'C', value_name = "DIR", default_value = ".")]
    folder: PathBuf,
}

struct Bench {
    home: Home,
    store: Arc<dyn ContextStore>,
    launcher: launch::Launcher,
    folder: PathBuf,
    index: index::Index,
}

type Shared = axum::extract::State<Arc<Bench>>;

pub(crate) async fn web(args: WebArgs, store: &StoreArgs) -> Result<u8> {
    let (home, launcher) = (store.home().await?, launch::Launcher { store: store.url() });
    let (store, folder) = (home.store().await?, crate::runs::resolved(&args.folder)?);
    let listener =
        tokio::net::TcpListener::bind((args.host, args.port)).await.map_err(|error| {
            Error::invalid(format!("cannot listen on port {}: {error}. Try --port 0", args.port))
        })?;
    let token = guard::token(&home, args.new_token)?;
    let shown = if args.host.is_unspecified() { Ipv4Addr::LOCALHOST.into() } else { args.host };
    let link =
        format!("http://{}/?token={token}", SocketAddr::new(shown, listener.local_addr()?.port()));
    terminal::result(&link)?;
    if !args.host.is_loopback() {
        note(
            "warning: whoever has or overhears this link can run programs here, and it is not encrypted",
        );
    }
    if !args.no_open {
        open(&link);
    }
    let bench = Bench { home, store, launcher, folder, index: index::Index::default() };
    let guard = Arc::new(guard::Guard::new(&token, args.host));
    let routes = routes().with_state(Arc::new(bench));
    axum::serve(listener, routes.layer(middleware::from_fn_with_state(guard, guard::check)))
        .await?;
    Ok(0)
}

fn routes() -> Router<Arc<Bench>> {
    Router::new()
        .route("/", get(page::live))
        .route("/api/defaults", get(reads::defaults))
        .route("/api/runs", get(reads::runs).post(actions::start))
        .route("/api/runs/{run}", get(reads::run))
        .route("/api/runs/{run}/events", get(reads::events))
        .route("/api/runs/{run}/live", get(reads::live))
        .route("/api/runs/{run}/rounds/{round}", get(reads::round))
        .route("/api/runs/{run}/blobs/{blob}", get(reads::blob))
        .route("/api/runs/{run}/files/{*path}", get(reads::file))
        .route("/api/runs/{run}/message", post(actions::message))
        .route("/api/runs/{run}/answer", post(actions::answer))
        .route("/api/runs/{run}/pause", post(actions::pause))
        .route("/api/runs/{run}/stop", post(actions::stop))
        .route("/api/runs/{run}/resume", post(actions::resume))
        .route("/api/runs/{run}/restore", post(actions::restore))
        .route("/api/runs/{run}/fork", post(actions::fork))
        .layer(DefaultBodyLimit::max(MAX_BODY_BYTES))
}

fn open(link: &str) {
    let program = if cfg!(target_os = "macos") { "open" } else { "xdg-open" };
    let mut opener = tokio::process::Command::new(program);
    if opener
        .arg(link)
        .stdin(Stdio::null())
        .stdout(Stdio::null())
        .stderr(Stdio::null())
        .spawn()
        .is_err()
    {
        note("Open that link in a browser.");
    }
}
