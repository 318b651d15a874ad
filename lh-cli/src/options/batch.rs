//! The flags that `lh eval` and `lh evolve` share.

use std::path::PathBuf;

use clap::{Args, value_parser};
use longhorizon::Result;
use longhorizon::eval::ResultFolders;

use crate::output::terminal::note;

/// How a suite is run.
#[derive(Args)]
pub(crate) struct Batch {
    /// Runs of each task under each arm
    #[arg(long, value_name = "N", default_value_t = 1, value_parser = value_parser!(u32).range(1..=10_000))]
    pub(crate) repeats: u32,
    /// Runs that go on at once
    #[arg(long, short, value_name = "N", default_value_t = 1, value_parser = value_parser!(u16).range(1..))]
    pub(crate) jobs: u16,
    /// The folder for workspaces and results. What it holds already is taken up [default: a new one]
    #[arg(long, value_name = "DIR")]
    out: Option<PathBuf>,
    /// Take up the suite's latest results
    #[arg(long, conflicts_with = "out")]
    resume: bool,
}

impl Batch {
    /// Chooses the folder for the results, and says which it is.
    pub(crate) fn folder(&self, usual: &ResultFolders) -> Result<PathBuf> {
        let folder = match &self.out {
            Some(out) => out.clone(),
            None if self.resume => usual.latest()?,
            None => usual.fresh(),
        };
        note(format_args!("Results: {}", folder.display()));
        Ok(folder)
    }
}
