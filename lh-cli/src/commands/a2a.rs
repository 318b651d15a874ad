//! `lh a2a`.

use std::net::{IpAddr, Ipv4Addr, SocketAddr};
use std::path::PathBuf;

use clap::Args;
use longhorizon::interop::serve_a2a;
use longhorizon::{Error, Result};
use serde_json::json;
use tokio::net::TcpListener;

use super::desk;
use crate::launch::A2A_TOKEN;
use crate::options::store::StoreArgs;
use crate::output::terminal::{self, note};
use crate::tokens;

const TOKEN_FILE: &str = "a2a-token";

#[derive(Args)]
pub(crate) struct A2aArgs {
    /// The folder that callers' runs work in
    #[arg(short = 'C', value_name = "DIR", default_value = ".")]
    folder: PathBuf,
    /// A settings file to use in place of the folder's lh.toml
    #[arg(long, value_name = "FILE")]
    config: Option<PathBuf>,
    /// The port; 0 takes a free one
    #[arg(long, default_value_t = 7471)]
    port: u16,
    /// The address to listen on
    #[arg(long, default_value_t = Ipv4Addr::LOCALHOST.into())]
    host: IpAddr,
    /// Make a new token, so that the earlier one stops working. $LH_A2A_TOKEN names your own
    #[arg(long)]
    new_token: bool,
    /// Print one object with the address and the token
    #[arg(long)]
    json: bool,
}

pub(crate) async fn a2a(args: A2aArgs, store: &StoreArgs) -> Result<u8> {
    let desk = desk::open(&[args.folder], args.config, store).await?;
    let home = store.home().await?;
    let own = std::env::var(A2A_TOKEN).ok().filter(|token| !token.is_empty());
    let token = match &own {
        Some(token) => token.clone(),
        None => tokens::token(&home, TOKEN_FILE, args.new_token)?,
    };
    let address = SocketAddr::new(args.host, args.port);
    let listener = TcpListener::bind(address).await.map_err(|error| {
        Error::invalid(format!("cannot listen on {address}: {error}. Pass another --port"))
    })?;
    let url = format!("http://{}", listener.local_addr()?);
    if args.json {
        terminal::result(&json!({ "url": url, "token": token }).to_string())?;
    } else {
        terminal::result(&url)?;
        if own.is_none() {
            let file = home.root().join(TOKEN_FILE);
            note(format_args!("Callers need the bearer token in {}", file.display()));
        }
    }
    if !args.host.is_loopback() {
        terminal::warn(
            "whoever has or overhears the token can run programs here, and it is not encrypted",
        );
    }
    serve_a2a(desk, listener, &token).await?;
    Ok(0)
}
