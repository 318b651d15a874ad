//! `lh init`: writes a commented `lh.toml` from what it finds, and trusts the folder.

use std::io::Write;
use std::path::{Path, PathBuf};

use clap::Args;
use longhorizon::{Error, Home, Result, SettingsFile};

use crate::config::{self, FILE_NAME};
use crate::detect::{self, Readiness};
use crate::terminal::{self, note};

const TEMPLATE: &str = include_str!("lh.toml");

/// A file that marks a kind of project, and the usual command that tests it.
const TEST_COMMANDS: [(&str, &str); 6] = [
    ("Cargo.toml", "cargo test"),
    ("go.mod", "go test ./..."),
    ("pyproject.toml", "python3 -m pytest"),
    ("pytest.ini", "python3 -m pytest"),
    ("package.json", "npm test"),
    ("pom.xml", "mvn test"),
];

#[derive(Args)]
pub(crate) struct InitArgs {
    /// The workspace
    #[arg(short = 'C', value_name = "DIR", default_value = ".")]
    folder: PathBuf,
}

pub(crate) async fn init(args: InitArgs) -> Result<u8> {
    let path = args.folder.join(FILE_NAME);
    if path.symlink_metadata().is_ok() {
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
    config::trust(&args.folder, &Home::locate()?)?;
    terminal::result("This folder is trusted. Go on with: lh run \"YOUR GOAL\"")?;
    Ok(0)
}

/// The first usable agent, and the others as comments.
async fn agent_lines() -> String {
    let usable = detect::all().await.into_iter().filter_map(|backend| match backend.state {
        Readiness::Usable(spec, _) => Some(spec),
        _ => None,
    });
    let comment = |index| if index == 0 { "" } else { "# " };
    let lines = usable.enumerate().map(|(at, spec)| format!("{}agent = \"{spec}\"\n", comment(at)));
    let lines: String = lines.collect();
    if lines.is_empty() {
        note("No agent was found. `lh doctor` says how to get one.");
        return "# agent = \"claude\"\n".to_owned();
    }
    lines
}

fn check_line(folder: &Path) -> String {
    let tests = |marker: &str| {
        let text = longhorizon::read_text(folder.join(marker), SettingsFile::MAX_BYTES);
        text.is_ok_and(|text| match marker {
            "package.json" => text.contains("\"test\":") && !text.contains("no test specified"),
            "pyproject.toml" => text.contains("pytest"),
            _ => true,
        })
    };
    match TEST_COMMANDS.iter().find(|(marker, _)| tests(marker)) {
        Some((_, command)) => format!("check = [\"{command}\"]\n"),
        None => "# check = [\"make test\"]\n".to_owned(),
    }
}
