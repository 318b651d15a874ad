//! Checks a commit out in a new working tree, with its submodules, local files and dependencies.

use std::ffi::OsString;
use std::fs;
use std::path::{Path, PathBuf};
use std::time::Duration;

use super::program::{Git, entries, path_of, words};
use super::worktree::Worktree;
use crate::{Access, Command, Environment, Error, Output, Result, RunId};

/// A checkout that is to be made.
pub(super) struct Checkout<'a> {
    pub(super) worktree: &'a Worktree,
    /// A working tree of the same repository, which has the submodules to clone.
    pub(super) source: &'a Path,
    pub(super) top: &'a Path,
    pub(super) run: Option<&'a RunId>,
    /// For each command of the user's.
    pub(super) timeout: Duration,
}

impl Checkout<'_> {
    /// Checks `commit` out and copies the local files. Gives the globs that matched none.
    pub(super) async fn make(&self, commit: &str) -> Result<Vec<String>> {
        fs::create_dir_all(self.top)?;
        let mut git = self.worktree.git_in(self.source).writing_to(self.top);
        if let Some(run) = self.run {
            git = git.for_run(run);
        }
        // Detached, so that an executor's own commits move no branch. Forced, in case git still
        // lists a folder there that has been deleted.
        git.text(words![
            "worktree", "add", "--quiet", "--detach", "--force", "--force", self.top, commit
        ])
        .await?;
        add_submodules(&git, self.source, self.top).await?;
        self.copy_local_files(&git).await
    }

    /// Runs the setup. Gives the first command that fails, with its output.
    pub(super) async fn set_up(&self) -> Result<Option<(&str, Output)>> {
        for script in &self.worktree.details.setup {
            let output = self.shell(script).await?;
            if !output.is_success() {
                return Ok(Some((script, output)));
            }
        }
        Ok(None)
    }

    /// Runs a command of the user's in the workspace, with an executor's rights.
    pub(super) async fn shell(&self, script: &str) -> Result<Output> {
        let mut command = Command::new("sh").with_args(["-c", script]).with_timeout(self.timeout);
        command = command.with_folder(self.top.join(&self.worktree.details.prefix));
        if let Some(run) = self.run {
            command = command.with_run(run.clone());
        }
        // In a monorepo, dependencies are installed above the package, and some installs set git up.
        command = command.with_writable(self.top).with_writable(&self.worktree.details.repository);
        self.worktree.local.run(command.with_access(Access::ReadWrite)).await
    }

    async fn copy_local_files(&self, git: &Git) -> Result<Vec<String>> {
        let details = &self.worktree.details;
        let git = git.at(&details.origin_top);
        let mut idle = Vec::new();
        for glob in details.copy.iter().filter(|glob| !glob.starts_with('!')) {
            let mut options =
                vec!["ls-files".into(), "-z".into(), "--others".into(), "--ignored".into()];
            let exceptions = details.copy.iter().filter(|glob| glob.starts_with('!'));
            for glob in [glob].into_iter().chain(exceptions) {
                options.extend(patterns(glob, &details.prefix));
            }
            let options: Vec<_> = options.iter().map(OsString::as_os_str).collect();
            let found = git.bytes(&options, &[]).await?;
            if found.is_empty() {
                idle.push(glob.clone());
            }
            let from = details.origin_top.clone();
            let to = self.top.to_owned();
            let copying =
                move || entries(&found).try_for_each(|path| copy(&from, &to, &path_of(path)));
            tokio::task::spawn_blocking(copying).await.map_err(Error::other)??;
        }
        Ok(idle)
    }
}

/// The options that have git match a glob, from the top of the repository or from the workspace.
fn patterns(glob: &str, prefix: &Path) -> Vec<OsString> {
    let (sign, glob) = glob.strip_prefix('!').map_or(("", glob), |rest| ("!", rest));
    let glob = glob.strip_prefix("./").map_or(glob.to_owned(), |rest| format!("/{rest}"));
    let mut patterns = vec![format!("--exclude={sign}{glob}").into()];
    if !prefix.as_os_str().is_empty() {
        patterns.push(
            format!("--exclude={sign}/{}/{}", prefix.display(), glob.trim_start_matches('/'))
                .into(),
        );
    }
    patterns
}

fn copy(from: &Path, to: &Path, path: &Path) -> Result<()> {
    let source = from.join(path);
    let target = to.join(path);
    // What the commit has comes first. A link of the commit's could lead the copy anywhere.
    let is_taken = target.symlink_metadata().is_ok();
    if is_taken || path.ancestors().skip(1).any(|folder| to.join(folder).is_symlink()) {
        return Ok(());
    }
    let copying = || {
        fs::create_dir_all(target.parent().unwrap_or(to))?;
        if source.is_symlink() {
            std::os::unix::fs::symlink(fs::read_link(&source)?, &target)?;
        } else if source.is_file() {
            fs::copy(&source, &target)?;
        }
        std::io::Result::Ok(())
    };
    copying().map_err(|error| Error::other(format!("cannot copy {}: {error}", source.display())))
}

/// Clones the submodules that `source` has checked out, from there, so that no network is needed.
async fn add_submodules(git: &Git, source: &Path, top: &Path) -> Result<()> {
    let mut pairs = vec![(source.to_owned(), top.to_owned())];
    while let Some((source, top)) = pairs.pop() {
        let git = git.at(&top);
        for (name, path) in submodules_named_in(&git, &top).await? {
            let original = source.join(&path);
            if !original.join(".git").exists() || !top.join(&path).is_dir() {
                continue;
            }
            let mut url = OsString::from(format!("submodule.{name}.url="));
            url.push(&original);
            let cloning = git.clone().with_setting(url).with_setting("protocol.file.allow=always");
            let cloning = cloning.with_setting(format!("submodule.{name}.active=true"));
            cloning
                .text(words!["submodule", "update", "--quiet", "--checkout", "--", path])
                .await?;
            pairs.push((original, top.join(path)));
        }
    }
    Ok(())
}

/// The name and the path of each submodule in the `.gitmodules` of `top`.
pub(super) async fn submodules_named_in(git: &Git, top: &Path) -> Result<Vec<(String, PathBuf)>> {
    let file = top.join(".gitmodules");
    if !file.is_file() {
        return Ok(Vec::new());
    }
    let query = words!["config", "-z", "--file", file, "--get-regexp", r"^submodule\..*\.path$"];
    let mut submodules = Vec::new();
    for entry in entries(&git.ask(query, &[]).await?.stdout) {
        let entry = String::from_utf8_lossy(entry);
        let Some((name, path)) =
            entry.strip_prefix("submodule.").and_then(|it| it.split_once(".path\n"))
        else {
            continue;
        };
        let path = PathBuf::from(path);
        if path.components().all(|part| matches!(part, std::path::Component::Normal(_))) {
            submodules.push((name.to_owned(), path));
        }
    }
    Ok(submodules)
}
