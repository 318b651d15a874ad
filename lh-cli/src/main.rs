//! `lh`: a host app that uses only Longhorizon's public API.

mod args;
mod asking;
mod bisect;
mod config;
mod countdown;
mod detect;
mod doctor;
mod eval;
mod evolve;
mod exit;
mod export;
mod flags;
mod gc;
mod init;
mod inspect;
mod lessons;
mod progress;
mod run;
mod runs;
mod steer;
mod terminal;
mod time_travel;
mod traces;
mod views;
mod warnings;
mod web;

use std::process::ExitCode;

use clap::{CommandFactory, Parser};
use longhorizon::{Result, Settings};

use args::{Cli, Command};

#[tokio::main]
async fn main() -> ExitCode {
    let outcome = match Cli::parse().command {
        Command::Run(args) => run::run(*args).await,
        Command::Resume(args) => run::resume(args).await,
        Command::Tell(args) => steer::say(args, false).await,
        Command::Answer(args) => steer::say(args, true).await,
        Command::Pause(args) => steer::halt(args, false).await,
        Command::Stop(args) => steer::halt(args, true).await,
        Command::Runs(args) => inspect::runs(args).await,
        Command::Show(args) => inspect::show(args).await,
        Command::Log(args) => inspect::log(args).await,
        Command::Export(args) => export::export(args).await,
        Command::Web(args) => web::web(args).await,
        Command::Eval(args) => eval::eval(*args).await,
        Command::Evolve(args) => evolve::evolve(*args).await,
        Command::Lessons(args) => lessons::lessons(args).await,
        Command::Schema => terminal::result(&format!("{:#}", Settings::schema())).map(|()| 0),
        Command::Completions { shell } => completions(shell),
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

fn completions(shell: clap_complete::Shell) -> Result<u8> {
    let mut script = Vec::new();
    clap_complete::generate(shell, &mut Cli::command(), "lh", &mut script);
    terminal::result(&String::from_utf8_lossy(&script)).map(|()| 0)
}
