//! `lh init`: writes a commented `lh.toml` from what it finds, and trusts the folder.

use std::io::Write;
use std::path::{Path, PathBuf};

use clap::Args;
use longhorizon::{Backend, Detector, Error, Home, Result, SettingsFile, usual_check};

use crate::output::terminal::{self, note};

const TEMPLATE: &str = include_str!("lh.toml");

#[derive(Args)]
pub(crate) struct InitArgs {
    /// The workspace
    #[arg(short = 'C', value_name = "DIR", default_value = ".")]
    folder: PathBuf,
}

pub(crate) async fn init(args: InitArgs) -> Result<u8> {
    let path = args.folder.join(SettingsFile::NAME);
    if path.symlink_metadata().is_ok() {
        // Reading a pipe would wait for ever.
        if !path.is_file() {
            return Err(Error::invalid(format!("{} is not a file: remove it", path.display())));
        }
        let file = SettingsFile::read(&path)?;
        let keys = file.keys_needing_trust().join(", ");
        let sets = if keys.is_empty() { keys } else { format!(" It sets {keys}.") };
        note(format_args!("{} exists, and is left as it is.{sets}", path.display()));
    } else {
        let text = TEMPLATE
            .replace("{agent}\n", &agent_lines().await)
            .replace("{check}\n", &check_line(&args.folder));
        let written =
            std::fs::File::create_new(&path).and_then(|mut it| it.write_all(text.as_bytes()));
        written
            .map_err(|error| Error::invalid(format!("cannot write {}: {error}", path.display())))?;
        note(format_args!("Wrote {}.", path.display()));
    }
    Home::locate()?.trust(&args.folder)?;
    terminal::result("This folder is trusted. Go on with: lh run \"YOUR GOAL\"")?;
    Ok(0)
}

/// The first usable agent, and the others as comments.
async fn agent_lines() -> String {
    let backends = Detector::new().all().await;
    let mut lines = String::new();
    for agent in backends.iter().filter_map(Backend::agent) {
        let comment = if lines.is_empty() { "" } else { "# " };
        lines += &format!("{comment}agent = \"{agent}\"\n");
    }
    if lines.is_empty() {
        note("No agent was found. `lh doctor` says how to get one.");
        return "# agent = \"claude\"\n".to_owned();
    }
    lines
}

fn check_line(folder: &Path) -> String {
    match usual_check(folder) {
        Some(command) => format!("check = [\"{command}\"]\n"),
        None => "# check = [\"make test\"]\n".to_owned(),
    }
}
