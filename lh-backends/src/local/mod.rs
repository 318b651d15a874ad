//! Runs commands on this machine: confined, bounded, and with no descendant left behind.

mod caches;
pub(crate) mod capture;
mod cargo;
mod copies;
pub(crate) mod denial;
mod files;
pub(crate) mod filter;
mod group;
mod hiding;
mod launch;
mod marker;
mod namespace;
mod notes;
mod overlay;
mod process;
pub(crate) mod pump;
mod repository;
pub(crate) mod route;
mod sandbox;
mod scratch;
mod shared_temp;
pub(crate) mod supervisor;
pub(crate) mod variables;
mod view;
mod writable_paths;

use std::collections::HashMap;
use std::ffi::OsString;
use std::fmt;
use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex, OnceLock};

use async_trait::async_trait;
use lh_core::{
    Command, CommandGroup, Environment, Error, Output, OverlayChanges, PathSet, Process, Result,
    Sweep, WorkspaceCopy,
};

pub(crate) use caches::cache_variables;
use capture::Captures;
use copies::Fittings;
pub use denial::DENIED_WRITE_PREFIX;
use group::{Shared, lock};
use process::Dropped;
use route::resolve;
pub use sandbox::Sandbox;
use supervisor::{Spares, Tracking};
use variables::Variables;
use writable_paths::WritablePaths;
pub(crate) use writable_paths::usual_writable;

/// The [`Environment`] for this machine.
///
/// ```
/// use lh_backends::local::Local;
/// use lh_core::{Command, Environment};
///
/// # tokio::runtime::Runtime::new().unwrap().block_on(async {
/// let output = Local::new().run(Command::new("cat").with_stdin("hello")).await.unwrap();
/// assert_eq!(output.stdout(), "hello");
/// # });
/// ```
///
/// # What a command may write
///
/// Where the [`Sandbox`] is enforced:
///
/// | Access | May write to |
/// |---|---|
/// | any | its group's `TMPDIR`, harmless devices, [writable folders](Self::with_writable), [build caches](Self::with_build_cache) |
/// | read-write | also the workspace, its repository's git folders, the usual package caches and [`/tmp`](Self::opens_tmp) |
///
/// A [throwaway](Command::throwaway) command writes to the same places, but those of its writes
/// that go to the workspace, the git folders, the build caches and `/tmp` land in an overlay.
///
/// Reads that are not [hidden](Self::with_hidden), the network and signals stay open, and so do a file's mode and times, which Landlock
/// does not cover. A confined command cannot gain privileges, so `sudo` fails.
///
/// # Processes
///
/// Each command runs under a small supervising process, out of reach of a terminal's Ctrl-C. When
/// the command exits or is dropped, or the host dies, whatever is left gets SIGTERM and, two
/// seconds later, SIGKILL. The host's own children are never touched. A free supervisor waits five
/// seconds for another command, so a change to the host's umask or limits can take a minute to apply.
///
/// On Linux the supervisor adopts every descendant. Elsewhere it ends the command's process
/// group, and the rest are found with `ps` by a variable that they inherit. That misses a process
/// that has both left the group and cleared or hidden its variables. After the host's death,
/// those outside the group live until the next [`sweep`](Environment::sweep).
///
/// The same variable finds the descendants of a supervisor that was itself killed. No system ends
/// what a command asked a running service to start, such as a container, or another user's process.
///
/// # Keys
///
/// The model providers' keys reach only a command that [asks](Command::with_provider_keys) for
/// them. Values of 8 bytes or more are redacted from the output of every command.
#[derive(Clone, Default)]
pub struct Local {
    paths: WritablePaths,
    variables: Variables,
    unconfined: bool,
    has_no_overlay: bool,
    probes: Arc<Probes>,
    tracking: Tracking,
    dropped: Dropped,
    spares: Spares,
}

/// What trying has shown of this machine. Clones of an environment share it.
#[derive(Default)]
struct Probes {
    can_guard: OnceLock<bool>,
    /// For each workspace, why it can have no overlay, if it cannot.
    overlays: Mutex<HashMap<PathBuf, Option<String>>>,
}

impl Local {
    /// An environment that confines commands where it can, and passes on this process's variables.
    pub fn new() -> Self {
        Self::default()
    }

    /// Lets every role write to `folder`. Outside the workspace, it is created if it is missing.
    #[must_use]
    pub fn with_writable(mut self, folder: impl AsRef<Path>) -> Self {
        self.paths.writable.push(resolve(folder.as_ref()));
        self
    }

    /// Names a build cache. Judges may write to it and still count as confined, so snapshots
    /// should not hold it.
    ///
    /// A top-level folder of the workspace that has a `CACHEDIR.TAG` needs no naming.
    #[must_use]
    pub fn with_build_cache(mut self, folder: impl AsRef<Path>) -> Self {
        self.paths.build_caches.push(resolve(folder.as_ref()));
        self
    }

    /// Lets no command read the files at or under `path`, other than in a workspace or writable
    /// folder that lies under it. Their names stay visible. It needs an enforced [`Sandbox`].
    #[must_use]
    pub fn with_hidden(mut self, path: impl AsRef<Path>) -> Self {
        self.paths.hidden.push(resolve(path.as_ref()));
        self
    }

    /// In a linked worktree, lets no command change the branches, stash, config and index of the
    /// repository's other working trees. Commits on a detached HEAD still work. It needs an enforced [`Sandbox`].
    #[must_use]
    pub fn protecting_shared_git(mut self) -> Self {
        self.paths.protects_shared_git = true;
        self
    }

    /// Lets commands write wherever the user can.
    #[must_use]
    pub fn without_sandbox(self) -> Self {
        Self { unconfined: true, ..self }
    }

    /// Works as on a system that allows no overlays: an auditor writes to the real files, and a
    /// copy of the workspace gets copies of its dependencies.
    #[must_use]
    pub fn without_overlay(self) -> Self {
        Self { has_no_overlay: true, ..self }
    }

    /// Notes live commands in `folder`, so that after a crash [`sweep`](Environment::sweep) can
    /// wait until they are gone. Overlays keep their writes there too.
    #[must_use]
    pub fn with_state_folder(mut self, folder: impl AsRef<Path>) -> Self {
        self.paths.state = Some(resolve(folder.as_ref()));
        self
    }

    /// Treats one more variable as a provider's key.
    #[must_use]
    pub fn with_secret_variable(mut self, name: impl Into<OsString>) -> Self {
        self.variables.secret_names.push(name.into());
        self
    }

    /// Takes a variable's value out of what commands print. They still get the variable.
    #[must_use]
    pub fn with_redacted_variable(mut self, name: impl Into<OsString>) -> Self {
        self.variables.redacted_names.push(name.into());
        self
    }

    /// Sets a variable for every command, over those that they inherit.
    #[must_use]
    pub fn with_variable(mut self, name: impl Into<OsString>, value: impl Into<OsString>) -> Self {
        self.variables.added.insert(name.into(), value.into());
        self
    }

    /// Passes on these variables in place of this process's own.
    #[must_use]
    pub fn with_variables(
        mut self,
        variables: impl IntoIterator<Item = (impl Into<OsString>, impl Into<OsString>)>,
    ) -> Self {
        let variables = variables.into_iter().map(|(name, value)| (name.into(), value.into()));
        self.variables.given = Some(variables.collect());
        self
    }

    /// Tracks descendants as on systems other than Linux, so that Linux can test that way too.
    #[doc(hidden)]
    #[must_use]
    pub fn with_portable_tracking(self) -> Self {
        Self { tracking: Tracking::Portable, ..self }
    }

    /// Whether writes are confined.
    pub fn sandbox(&self) -> Sandbox {
        if self.unconfined { Sandbox::Off } else { sandbox::on_this_machine() }
    }

    /// Why an auditor of `workspace` gets no [overlay](Environment::overlays), or `None` if it does.
    pub fn why_no_overlay(&self, workspace: &Path) -> Option<String> {
        if self.unconfined {
            return Some("the sandbox is off".to_owned());
        }
        if !sandbox::stops_every_write() {
            return Some("that needs Linux 6.2 or later, with Landlock".to_owned());
        }
        if !self.paths.keeps_judges_out_of(workspace) {
            return Some("a writable folder overlaps the workspace".to_owned());
        }
        self.why_no_mounts(&resolve(workspace))
    }

    /// Why copies of `workspace` cannot be shown at its own path, or `None` if they can.
    pub fn why_plain_copies(&self, workspace: &Path) -> Option<String> {
        self.why_no_mounts(&resolve(workspace))
    }

    /// Mounts an overlay of `workspace`, once, to see whether that works.
    fn why_no_mounts(&self, workspace: &Path) -> Option<String> {
        if self.has_no_overlay {
            return Some("overlays are switched off".to_owned());
        }
        let mut tried = lock(&self.probes.overlays);
        let try_it = || self.mount_overlay(workspace, None).err();
        tried.entry(workspace.to_owned()).or_insert_with(try_it).clone()
    }

    /// Whether commands that may write to `workspace` may also write to `/tmp` itself.
    ///
    /// They may not if that would expose a hidden path or the [state](Self::with_state_folder):
    /// state in `/tmp` needs a system that allows mounts. If no state folder is named, a workspace
    /// in `/tmp` keeps it closed.
    pub fn opens_tmp(&self, workspace: &Path) -> bool {
        self.sandbox() != Sandbox::Enforced || self.opens_shared_temp(&resolve(workspace))
    }

    /// Whether commands that may write to `workspace` may also write to all of `folder`.
    pub fn opens(&self, folder: &Path, workspace: &Path) -> bool {
        let folder = resolve(folder);
        let workspace = resolve(workspace);
        let mut open = self.paths.of_repository(&workspace);
        open.extend(self.paths.writable.iter().chain(&self.paths.build_caches).cloned());
        let is_guarded = self.guarded_in_temp().is_some_and(|guarded| folder.starts_with(guarded));
        if !is_guarded && self.opens_shared_temp(&workspace) {
            open.push(shared_temp::folder().to_owned());
        }
        open.push(workspace);
        self.sandbox() != Sandbox::Enforced || open.iter().any(|open| folder.starts_with(open))
    }

    /// Checks that `state`, which need not exist yet, is apart from all that roles are given to
    /// write to when they work in `workspace`, and that no hidden path lies in any of that.
    ///
    /// # Errors
    /// With [`Invalid`](lh_core::ErrorKind::Invalid), naming the overlap.
    pub fn check_out_of_reach(&self, state: &Path, workspace: &Path) -> Result<()> {
        self.paths.check_apart(state, workspace, &self.variables.inherited())
    }
}

#[async_trait]
impl Environment for Local {
    async fn run(&self, command: Command) -> Result<Output> {
        let mut process = self.launch_when_able(&command).await.map_err(Error::with_no_effect)?;
        let mut captures = Captures::default();
        let exit = pump::attend(&mut process, &command, &mut captures).await?;
        let stdout = captures.stdout.text();
        let mut stderr = captures.stderr.text();
        denial::look_for_obstacle(&command, &stdout, &stderr);
        if self.sandbox() == Sandbox::Enforced
            && let Some(hint) = denial::hint(command.access(), exit, &stdout, &stderr)
        {
            let gap = if stderr.is_empty() || stderr.ends_with('\n') { "" } else { "\n" };
            stderr.extend([gap, &hint, "\n"]);
        }
        Ok(Output::new(exit, stdout, stderr))
    }

    async fn spawn(&self, command: Command) -> Result<Box<dyn Process>> {
        Ok(Box::new(self.launch_when_able(&command).await.map_err(Error::with_no_effect)?))
    }

    async fn sweep(&self, sweep: &Sweep<'_>) -> Result<()> {
        self.dropped.wait(sweep).await;
        let Some(state) = self.paths.state.clone().filter(|_| sweep.is_at_start()) else {
            return Ok(());
        };
        let run = sweep.run().clone();
        let tracking = self.tracking;
        let folder = sweep.folder().map(resolve);
        unblock(move || notes::sweep(&state, &run, folder.as_deref(), tracking)).await?
    }

    fn confines(&self, folder: &Path) -> bool {
        !self.unconfined && sandbox::stops_every_write() && self.paths.keeps_judges_out_of(folder)
    }

    fn writable_folders(&self) -> Vec<String> {
        let named = self.paths.writable.iter().map(|folder| folder.display().to_string());
        ["$TMPDIR".to_owned()].into_iter().chain(named).collect()
    }

    fn works_in(&self, _folder: &Path) -> bool {
        true
    }

    fn overlays(&self, folder: &Path) -> bool {
        self.why_no_overlay(folder).is_none()
    }

    async fn overlay_changes(&self, group: &CommandGroup) -> Result<OverlayChanges> {
        let shared = group.kept::<Shared>();
        let mut changes = match shared.mounted_overlay() {
            Some(overlay) => unblock(move || overlay.changes()).await?,
            None => OverlayChanges::default(),
        };
        changes.obstacle = shared.obstacle.get().cloned();
        if shared.fittings.get().is_some() {
            let changed = move || shared.fittings.get().map(Fittings::changed);
            changes.borrowed = unblock(changed).await?.unwrap_or_default();
        }
        Ok(changes)
    }

    async fn keep_builds(&self, group: &CommandGroup, protected: &PathSet) {
        if let Some(overlay) = group.kept::<Shared>().take_overlay() {
            let protected = protected.clone();
            // What is not kept is built again.
            let _ = unblock(move || overlay.keep_builds(&protected)).await;
        }
    }

    async fn furnish(&self, copy: &WorkspaceCopy<'_>, group: &CommandGroup) -> Result<()> {
        let local = self.clone();
        let folder = copy.folder().to_owned();
        let original = copy.original().to_owned();
        let left_out = copy.left_out().to_vec();
        let fittings = unblock(move || local.fit_out(&folder, &original, &left_out)).await??;
        let set = group.kept::<Shared>().fittings.set(fittings);
        set.map_err(|_| Error::invalid("each copy needs a group of commands of its own"))
    }
}

async fn unblock<T: Send + 'static>(work: impl FnOnce() -> T + Send + 'static) -> Result<T> {
    let done = tokio::task::spawn_blocking(work).await;
    done.map_err(|error| Error::other(format!("work on files did not finish: {error}")))
}

/// Leaves out the variables, which may hold keys.
impl fmt::Debug for Local {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Local")
            .field("sandbox", &self.sandbox())
            .field("writable", &self.paths.writable)
            .field("build_caches", &self.paths.build_caches)
            .field("state", &self.paths.state)
            .finish_non_exhaustive()
    }
}
