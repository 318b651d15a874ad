//! `lh gc`.

use std::time::Duration;

use clap::Args;
use longhorizon::{Gc, GcReport, Home, Result};

use crate::output::terminal;

#[derive(Args)]
pub(crate) struct GcArgs {
    /// Collect the runs that ended complete or unverified longer ago than this [default: 30d]
    #[arg(long, value_name = "TIME", value_parser = age)]
    older_than: Option<Duration>,
    /// Collect only this run, finished or not, after which it cannot be resumed; may be repeated
    #[arg(long = "run", value_name = "RUN", conflicts_with = "older_than")]
    runs: Vec<String>,
    /// Say what would be freed, and remove nothing
    #[arg(long)]
    dry_run: bool,
    /// Print one report object
    #[arg(long)]
    json: bool,
}

pub(crate) async fn gc(args: GcArgs, home: &Home) -> Result<u8> {
    let gc = if args.runs.is_empty() {
        args.older_than.map(Gc::older_than).unwrap_or_default()
    } else {
        Gc::named(&home.store().await?, &args.runs).await?
    };
    let report = home.gc(&gc.with_dry_run(args.dry_run)).await?;
    terminal::result(&if args.json { serde_json::to_string(&report)? } else { describe(&report) })?;
    Ok(0)
}

fn describe(report: &GcReport) -> String {
    let (freed, collected) =
        if report.is_dry_run() { ("Would free", "Would collect") } else { ("Freed", "Collected") };
    let mut runs: String =
        report.runs().iter().map(|run| format!("{collected} run {run}\n")).collect();
    for kept in report.kept_worktrees() {
        runs += &format!("The worktree {} stays: {}\n", kept.folder.display(), kept.reason);
    }
    match report.bytes() {
        0 if runs.is_empty() => "Nothing to free.".to_owned(),
        bytes => format!("{runs}{freed} {}.", size(bytes)),
    }
}

fn size(bytes: u64) -> String {
    let units = [(1e9, "GB"), (1e6, "MB"), (1e3, "kB")];
    match units.into_iter().find(|(unit, _)| bytes as f64 >= *unit) {
        Some((unit, name)) => format!("{:.1} {name}", bytes as f64 / unit),
        None => format!("{bytes} bytes"),
    }
}

/// `off` reads as zero, which here would collect everything.
fn age(text: &str) -> Result<Duration> {
    if text.trim().eq_ignore_ascii_case("off") {
        return Err(longhorizon::Error::invalid("write an age, such as 30d"));
    }
    longhorizon::parse_duration(text)
}
