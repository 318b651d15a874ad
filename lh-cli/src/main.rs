//! `lh`: a host app that uses only Longhorizon's public API. It parses, calls the library, and prints.
//!
//! Imports go one way: `commands` uses `web`, `options` and `output`; `web` uses those last two; and
//! `options` uses `output`.

mod commands;
mod options;
mod output;
mod web;

use std::process::ExitCode;

use clap::Parser;

use commands::Cli;
use options::store;
use output::{exit, terminal};

#[tokio::main]
async fn main() -> ExitCode {
    let outcome = match Cli::try_parse() {
        Ok(cli) => commands::dispatch(cli).await,
        Err(usage) if store::holds_url(&usage.to_string()) => Err(store::misplaced_url()),
        Err(usage) => usage.exit(),
    };
    ExitCode::from(outcome.unwrap_or_else(|error| {
        let error =
            if store::holds_url(&error.to_string()) { store::misplaced_url() } else { error };
        terminal::advise(format_args!("error: {error}"));
        exit::for_error(&error)
    }))
}
