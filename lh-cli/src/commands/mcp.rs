//! `lh mcp`.

use std::path::PathBuf;

use clap::Args;
use longhorizon::Result;
use longhorizon::interop::serve_mcp;

use super::desk;
use crate::options::store::StoreArgs;

#[derive(Args)]
pub(crate) struct McpArgs {
    /// A folder that callers may start runs in. Repeat it for more
    #[arg(short = 'C', value_name = "DIR", default_value = ".")]
    folders: Vec<PathBuf>,
    /// A settings file to use in place of each folder's lh.toml
    #[arg(long, value_name = "FILE")]
    config: Option<PathBuf>,
}

pub(crate) async fn mcp(args: McpArgs, store: &StoreArgs) -> Result<u8> {
    let desk = desk::open(&args.folders, args.config, store).await?;
    serve_mcp(desk, tokio::io::stdin(), tokio::io::stdout()).await?;
    Ok(0)
}
