//! `lh`: a host app that uses only Longhorizon's public API.

mod args;
mod bisect;
mod config;
mod countdown;
mod detect;
mod doctor;
mod exit;
mod flags;
mod gc;
mod init;
mod progress;
mod run;
mod runs;
mod terminal;
mod time_travel;
mod warnings;

use std::process::ExitCode;

use clap::Parser;

use args::{Cli, Command};

#[tokio::main]
async fn main() -> ExitCode {
    let outcome = match Cli::parse().command {
        Command::Run(args) => run::run(*args).await,
        Command::Resume(args) => run::resume(args).await,
        Command::Diff(args) => time_travel::diff(args).await,
        Command::Restore(args) => time_travel::restore(args).await,
        Command::Fork(args) => time_travel::fork(args).await,
        Command::Bisect(args) => bisect::bisect(args).await,
        Command::Doctor(args) => doctor::doctor(args).await,
        Command::Init(args) => init::init(args).await,
        Command::Gc(args) => gc::gc(args).await,
    };
    ExitCode::from(outcome.unwrap_or_else(|error| {
        terminal::note(format_args!("error: {error}"));
        exit::for_error(&error)
    }))
}
