//! `lh web`.

use std::net::{IpAddr, Ipv4Addr, SocketAddr};
use std::path::PathBuf;
use std::process::Stdio;

use clap::Args;
use longhorizon::Result;

use crate::options::store::StoreArgs;
use crate::output::terminal::{self, note};
use crate::web::Server;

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

pub(crate) async fn web(args: WebArgs, store_args: &StoreArgs) -> Result<u8> {
    let address = SocketAddr::new(args.host, args.port);
    let server = Server::bind(store_args, &args.folder, address, args.new_token).await?;
    let link = server.link()?;
    terminal::result(&link)?;
    if !args.host.is_loopback() {
        terminal::warn(
            "whoever has or overhears this link can run programs here, and it is not encrypted",
        );
    }
    if !args.no_open {
        open(&link);
    }
    server.serve().await?;
    Ok(0)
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
