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
#[cfg(feature = "temporal")]
mod fleet;
mod gc;
mod init;
mod inspect;
mod lessons;
mod progress;
mod run;
mod runs;
mod signals;
mod steer;
mod store;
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
    let outcome = match Cli::try_parse() {
        Ok(cli) => dispatch(cli).await,
        Err(usage) if store::holds_url(&usage.to_string()) => Err(store::misplaced_url()),
        Err(usage) => usage.exit(),
    };
    ExitCode::from(outcome.unwrap_or_else(|error| {
        let error =
            if store::holds_url(&error.to_string()) { store::misplaced_url() } else { error };
        terminal::note(format_args!("error: {error}"));
        exit::for_error(&error)
    }))
}

async fn dispatch(Cli { command, store }: Cli) -> Result<u8> {
    match command {
        Command::Run(args) => run::run(*args, &store).await,
        Command::Resume(args) => run::resume(args, &store).await,
        Command::Tell(args) => steer::say(args, &store.home().await?, false).await,
        Command::Answer(args) => steer::say(args, &store.home().await?, true).await,
        Command::Pause(args) => steer::halt(args, &store.home().await?, false).await,
        Command::Stop(args) => steer::halt(args, &store.home().await?, true).await,
        Command::Runs(args) => inspect::runs(args, &store.home().await?).await,
        Command::Show(args) => inspect::show(args, &store.home().await?).await,
        Command::Log(args) => inspect::log(args, &store.home().await?).await,
        Command::Export(args) => export::export(args, &store.home().await?).await,
        Command::Web(args) => web::web(args, &store).await,
        Command::Eval(args) => eval::eval(*args).await,
        Command::Evolve(args) => evolve::evolve(*args, &store.home().await?).await,
        Command::Lessons(args) => lessons::lessons(args, &store.home().await?).await,
        Command::Schema => terminal::result(&format!("{:#}", Settings::schema())).map(|()| 0),
        Command::Completions { shell } => completions(shell),
        Command::Diff(args) => time_travel::diff(args, &store.home().await?).await,
        Command::Restore(args) => time_travel::restore(args, &store.home().await?).await,
        Command::Fork(args) => time_travel::fork(args, &store.home().await?).await,
        Command::Bisect(args) => bisect::bisect(args, &store.home().await?).await,
        Command::Doctor(args) => doctor::doctor(args, &store.home().await?).await,
        Command::Init(args) => init::init(args).await,
        #[cfg(feature = "temporal")]
        Command::Worker(args) => fleet::worker(args, &store).await,
        Command::Gc(args) => gc::gc(args, &store.home().await?).await,
    }
}

fn completions(shell: clap_complete::Shell) -> Result<u8> {
    let mut script = Vec::new();
    clap_complete::generate(shell, &mut Cli::command(), "lh", &mut script);
    terminal::result(&String::from_utf8_lossy(&script)).map(|()| 0)
}
