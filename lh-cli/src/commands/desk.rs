//! Starts a calling agent's runs, each in an `lh` of its own that outlives the server.

use std::io::Write;
use std::path::PathBuf;

use longhorizon::guard::StandingRules;
use longhorizon::interop::{self, Desk, Errand};
use longhorizon::{Error, Home, Result, RunId, async_trait};

use crate::launch::Launcher;
use crate::options::config;
use crate::options::store::StoreArgs;

struct Detached {
    home: Home,
    config: Option<PathBuf>,
    launcher: Launcher,
}

/// A desk for `folders`. A fault in their settings is said now, and not to the first caller.
pub(super) async fn open(
    folders: &[PathBuf],
    config: Option<PathBuf>,
    store: &StoreArgs,
) -> Result<Desk> {
    let home = store.home().await?;
    let config = config.map(std::path::absolute).transpose()?;
    for folder in folders {
        config::sources(config.as_deref()).load(folder, &home)?.of_files()?;
    }
    let launcher = Launcher { store: store.url() };
    Desk::open(&home.clone(), folders, Detached { home, config, launcher }).await
}

#[async_trait]
impl interop::Launcher for Detached {
    async fn start(&self, errand: &Errand) -> Result<()> {
        let layers = config::sources(self.config.as_deref()).load(&errand.folder, &self.home)?;
        let has_rules = !StandingRules::of(&self.home, &errand.folder)?.in_force()?.is_empty();
        errand.check_against_hooks(has_rules || !layers.of_files()?.hook.is_empty())?;
        if errand.checks.iter().chain(&errand.protect).any(|text| text.contains('\0')) {
            return Err(Error::invalid("a check or a path holds a NUL"));
        }
        // In a file, since a goal may be long, or begin with `@` and so name a file itself.
        let mut goal = tempfile::NamedTempFile::new_in(self.home.root())?;
        goal.write_all(errand.goal.as_bytes())?;

        // Each flag is one argument, so that no value can pass for another.
        let mut args = vec![
            "run".to_owned(),
            format!("@{}", goal.path().display()),
            format!("--id={}", errand.id),
            "-C".to_owned(),
            errand.folder.display().to_string(),
        ];
        args.extend(self.config.iter().map(|file| format!("--config={}", file.display())));
        args.extend(errand.checks.iter().map(|check| format!("--check={check}")));
        args.extend(errand.protect.iter().map(|glob| format!("--protect={glob}")));
        self.launcher.start(args).await.map(drop)
    }

    async fn resume(&self, run: &RunId) -> Result<()> {
        self.launcher.start(vec!["resume".to_owned(), run.to_string()]).await.map(drop)
    }
}
