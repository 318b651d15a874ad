//! The workbench's server. Runs are processes of their own, which it sees through the
//! store, so they outlive it.

mod actions;
mod bars;
mod bench;
mod budgets;
mod digest;
mod flags;
mod form;
mod guard;
mod index;
mod markdown;
mod page;
mod reads;
mod refusal;
mod report;
mod review;
mod summary;

use std::net::{IpAddr, Ipv4Addr, SocketAddr};
use std::path::Path;
use std::sync::Arc;

use axum::extract::DefaultBodyLimit;
use axum::routing::{get, post};
use axum::{Router, middleware};
use longhorizon::{Error, Result};
use tokio::net::TcpListener;

pub(crate) use report::report;

use crate::options::store::StoreArgs;
use bench::Bench;

const MAX_BODY_BYTES: usize = 2 << 20;

/// The workbench, with its port taken and its token made.
pub(crate) struct Server {
    listener: TcpListener,
    host: IpAddr,
    token: String,
    bench: Bench,
}

impl Server {
    pub(crate) async fn bind(
        store_args: &StoreArgs,
        folder: &Path,
        address: SocketAddr,
        new_token: bool,
    ) -> Result<Self> {
        let bench = Bench::open(store_args, folder).await?;
        let listener = TcpListener::bind(address).await.map_err(|error| {
            let port = address.port();
            Error::invalid(format!("cannot listen on port {port}: {error}. Try --port 0"))
        })?;
        let token = crate::tokens::token(&bench.home, "web-token", new_token)?;
        Ok(Self { listener, host: address.ip(), token, bench })
    }

    /// The address to open, with the token.
    pub(crate) fn link(&self) -> Result<String> {
        let host = if self.host.is_unspecified() { Ipv4Addr::LOCALHOST.into() } else { self.host };
        let address = SocketAddr::new(host, self.listener.local_addr()?.port());
        Ok(format!("http://{address}/?token={}", self.token))
    }

    pub(crate) async fn serve(self) -> Result<()> {
        let guard = Arc::new(guard::Guard::new(&self.token, self.host));
        let routes = routes().with_state(Arc::new(self.bench));
        let guarded = routes.layer(middleware::from_fn_with_state(guard, guard::check));
        Ok(axum::serve(self.listener, guarded).await?)
    }
}

fn routes() -> Router<Arc<Bench>> {
    Router::new()
        .route("/", get(page::live))
        .route("/api/defaults", get(form::defaults))
        .route("/api/agents", get(form::agents))
        .route("/api/runs", get(reads::runs).post(form::start))
        .route("/api/runs/{run}", get(reads::run))
        .route("/api/runs/{run}/events", get(reads::events))
        .route("/api/runs/{run}/news", get(reads::news))
        .route("/api/runs/{run}/diff", get(review::diff))
        .route("/api/runs/{run}/outside", get(review::outside))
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
        .route("/api/runs/{run}/undo", post(actions::undo))
        .route("/api/runs/{run}/fork", post(actions::fork))
        .layer(DefaultBodyLimit::max(MAX_BODY_BYTES))
}
