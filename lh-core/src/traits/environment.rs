use std::ffi::{OsStr, OsString};
use std::fmt;
use std::path::{Path, PathBuf};
use std::time::Duration;

use async_trait::async_trait;
use tokio::io::{AsyncRead, AsyncWrite};

use crate::{
    CommandGroup, Error, OverlayChanges, PathSet, Result, RunId, WorkspaceCopy, without_colour,
};

/// Runs commands: on this machine, in a container, or elsewhere.
///
/// Dropping a future or a [`Process`] ends the command and everything that it started.
///
/// ```
/// use lh_core::{Command, Environment, Exit, Output, Result, async_trait};
///
/// /// Runs nothing, and says what it would have run.
/// struct DryRun;
///
/// #[async_trait]
/// impl Environment for DryRun {
///     async fn run(&self, command: Command) -> Result<Output> {
///         Ok(Output::new(Exit::Code(1), "", format!("not run: {}", command.program().display())))
///     }
/// }
///
/// # #[tokio::main] async fn main() -> Result<()> {
/// assert_eq!(DryRun.run(Command::new("make")).await?.stderr(), "not run: make");
/// # Ok(()) }
/// ```
#[async_trait]
pub trait Environment: Send + Sync {
    /// Runs a command to its end, and leaves none of its descendants alive.
    ///
    /// A failing exit and a timeout are both an [`Output`]. An error means that it did not start.
    async fn run(&self, command: Command) -> Result<Output>;

    /// Starts a command and hands over its pipes. The caller feeds it and enforces its limits.
    async fn spawn(&self, _command: Command) -> Result<Box<dyn Process>> {
        Err(Error::invalid("this environment cannot keep a process running"))
    }

    /// Returns once no process is left from commands that were dropped, or whose owner died.
    ///
    /// The engine calls it before it looks at the workspace. A live [`Process`] is left alone.
    async fn sweep(&self, _sweep: &Sweep<'_>) -> Result<()> {
        Ok(())
    }

    /// Whether commands with [`Access::ReadOnly`] are truly unable to write to `folder`.
    fn confines(&self, _folder: &Path) -> bool {
        false
    }

    /// The folders outside the workspace that every role's commands may write to, as a shell would
    /// name them. Roles are told of these, and that the first is for scratch files.
    fn writable_folders(&self) -> Vec<String> {
        Vec::new()
    }

    /// Vouches that a command which is given `folder` works on the very files that this process
    /// sees there. Otherwise each start runs one command to find out, and is refused if it does not.
    fn works_in(&self, _folder: &Path) -> bool {
        false
    }

    /// Whether [throwaway](Command::throwaway) commands in `folder` get an overlay: they see the
    /// workspace at its own path and may write to it, while the real files stay as they are.
    ///
    /// Where they do not, the engine lets a verifier write to the real files and undoes that.
    fn overlays(&self, _folder: &Path) -> bool {
        false
    }

    /// What a group's commands did to their overlay, or to what their copy borrowed. They have ended.
    async fn overlay_changes(&self, _group: &CommandGroup) -> Result<OverlayChanges> {
        Ok(OverlayChanges::default())
    }

    /// Moves what a group's throwaway commands put in build caches to the real ones, so that it
    /// need not be built again. It brings no `protected` path into the workspace. The group runs
    /// no throwaway command afterwards.
    async fn keep_builds(&self, _group: &CommandGroup, _protected: &PathSet) {}

    /// Makes a copy of a workspace fit for a group's commands: they find the dependencies that
    /// snapshots leave out, and what is installed from the workspace leads to the copy's code.
    ///
    /// # Errors
    /// With [`Invalid`](crate::ErrorKind::Invalid) and the reason, if that cannot be had.
    async fn furnish(&self, _copy: &WorkspaceCopy<'_>, _group: &CommandGroup) -> Result<()> {
        Ok(())
    }
}

for_box_and_arc!(impl Environment {
    async fn run(&self, command: Command) -> Result<Output> {
        (**self).run(command).await
    }
    async fn spawn(&self, command: Command) -> Result<Box<dyn Process>> {
        (**self).spawn(command).await
    }
    async fn sweep(&self, sweep: &Sweep<'_>) -> Result<()> {
        (**self).sweep(sweep).await
    }
    fn confines(&self, folder: &Path) -> bool {
        (**self).confines(folder)
    }
    fn writable_folders(&self) -> Vec<String> {
        (**self).writable_folders()
    }
    fn works_in(&self, folder: &Path) -> bool {
        (**self).works_in(folder)
    }
    fn overlays(&self, folder: &Path) -> bool {
        (**self).overlays(folder)
    }
    async fn overlay_changes(&self, group: &CommandGroup) -> Result<OverlayChanges> {
        (**self).overlay_changes(group).await
    }
    async fn keep_builds(&self, group: &CommandGroup, protected: &PathSet) {
        (**self).keep_builds(group, protected).await
    }
    async fn furnish(&self, copy: &WorkspaceCopy<'_>, group: &CommandGroup) -> Result<()> {
        (**self).furnish(copy, group).await
    }
});

/// A running command.
///
/// ```
/// use lh_core::{Exit, Process, Result, async_trait};
/// use tokio::io::{AsyncRead, AsyncWrite};
///
/// /// Plays back what a command once printed.
/// struct Replay(Option<&'static [u8]>);
///
/// #[async_trait]
/// impl Process for Replay {
///     fn take_stdin(&mut self) -> Option<Box<dyn AsyncWrite + Send + Unpin>> {
///         None
///     }
///     fn take_stdout(&mut self) -> Option<Box<dyn AsyncRead + Send + Unpin>> {
///         Some(Box::new(self.0.take()?))
///     }
///     fn take_stderr(&mut self) -> Option<Box<dyn AsyncRead + Send + Unpin>> {
///         None
///     }
///     async fn wait(&mut self) -> Result<Exit> {
///         Ok(Exit::Code(0))
///     }
///     async fn stop(&mut self) -> Result<Exit> {
///         self.wait().await
///     }
/// }
/// ```
#[async_trait]
pub trait Process: Send + Sync {
    /// Takes its standard input, once. Dropping the writer closes it.
    fn take_stdin(&mut self) -> Option<Box<dyn AsyncWrite + Send + Unpin>>;

    /// Takes its standard output, once.
    fn take_stdout(&mut self) -> Option<Box<dyn AsyncRead + Send + Unpin>>;

    /// Takes its standard error, once.
    fn take_stderr(&mut self) -> Option<Box<dyn AsyncRead + Send + Unpin>>;

    /// Waits until the command has exited and its descendants are gone. Safe to cancel and repeat.
    async fn wait(&mut self) -> Result<Exit>;

    /// Asks the command to end, kills it after a short grace, and waits as [`wait`](Self::wait) does.
    async fn stop(&mut self) -> Result<Exit>;
}

/// Whose leftover processes [`Environment::sweep`] is to end.
#[derive(Clone, Copy, Debug)]
pub struct Sweep<'a> {
    run: &'a RunId,
    folder: Option<&'a Path>,
    starting: bool,
}

impl<'a> Sweep<'a> {
    /// After a call: what this run's dropped commands left.
    pub fn after_call(run: &'a RunId) -> Self {
        Self { run, folder: None, starting: false }
    }

    /// Before any work: what a dead owner of this run, or of any run in `folder`, left.
    pub fn at_start(run: &'a RunId, folder: Option<&'a Path>) -> Self {
        Self { run, folder, starting: true }
    }

    /// The run.
    pub fn run(&self) -> &RunId {
        self.run
    }

    /// The workspace that the run is about to work in.
    pub fn folder(&self) -> Option<&Path> {
        self.folder
    }

    /// Whether the run is starting or resuming, so that a dead owner may have left processes.
    pub fn is_at_start(&self) -> bool {
        self.starting
    }
}

/// What a command may do to the workspace.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Access {
    /// Planners only read it.
    ReadOnly,
    /// Executors, checks and services also write to it. So do verifiers' commands, whose writes
    /// do not last.
    ReadWrite,
}

/// A program to run. Plugins get one, set up for their call, from
/// [`CallContext::command`](crate::CallContext::command).
#[derive(Clone)]
pub struct Command {
    program: OsString,
    args: Vec<OsString>,
    env: Vec<(OsString, OsString)>,
    folder: Option<PathBuf>,
    access: Access,
    is_throwaway: bool,
    group: Option<CommandGroup>,
    writable: Vec<PathBuf>,
    provider_keys: bool,
    stdin: Vec<u8>,
    timeout: Option<Duration>,
    idle_timeout: Option<Duration>,
    run: Option<RunId>,
}

impl Command {
    /// A read-only command with no arguments, no folder and no limits.
    pub fn new(program: impl Into<OsString>) -> Self {
        Self {
            program: program.into(),
            args: Vec::new(),
            env: Vec::new(),
            folder: None,
            access: Access::ReadOnly,
            is_throwaway: false,
            group: None,
            writable: Vec::new(),
            provider_keys: false,
            stdin: Vec::new(),
            timeout: None,
            idle_timeout: None,
            run: None,
        }
    }

    /// Adds arguments.
    #[must_use]
    pub fn with_args(mut self, args: impl IntoIterator<Item = impl Into<OsString>>) -> Self {
        self.args.extend(args.into_iter().map(Into::into));
        self
    }

    /// Sets a variable, over those that the environment passes on.
    #[must_use]
    pub fn with_env(mut self, name: impl Into<OsString>, value: impl Into<OsString>) -> Self {
        self.env.push((name.into(), value.into()));
        self
    }

    /// Sets the workspace, which is also the working folder.
    #[must_use]
    pub fn with_folder(self, folder: impl Into<PathBuf>) -> Self {
        Self { folder: Some(folder.into()), ..self }
    }

    /// Sets what it may do to the workspace's real files.
    #[must_use]
    pub fn with_access(self, access: Access) -> Self {
        Self { access, is_throwaway: false, ..self }
    }

    /// Lets it write to the workspace, in an overlay that its [group](Self::with_group) shares and
    /// that goes with it. Ask for this only of an environment that [has one](Environment::overlays).
    #[must_use]
    pub fn throwaway(self) -> Self {
        Self { access: Access::ReadWrite, is_throwaway: true, ..self }
    }

    /// Puts it in a group. Otherwise it shares nothing with other commands.
    #[must_use]
    pub fn with_group(self, group: &CommandGroup) -> Self {
        Self { group: Some(group.clone()), ..self }
    }

    /// Lets it write to one more existing path, such as an agent's own state.
    #[must_use]
    pub fn with_writable(mut self, path: impl Into<PathBuf>) -> Self {
        self.writable.push(path.into());
        self
    }

    /// Passes on the model providers' keys, which only an agent program needs.
    #[must_use]
    pub fn with_provider_keys(self) -> Self {
        Self { provider_keys: true, ..self }
    }

    /// Sets the bytes that [`Environment::run`] writes to its input before closing it.
    #[must_use]
    pub fn with_stdin(self, bytes: impl Into<Vec<u8>>) -> Self {
        Self { stdin: bytes.into(), ..self }
    }

    /// Sets how long [`Environment::run`] lets it take.
    #[must_use]
    pub fn with_timeout(self, timeout: Duration) -> Self {
        Self { timeout: Some(timeout), ..self }
    }

    /// Sets how long [`Environment::run`] lets it print nothing.
    #[must_use]
    pub fn with_idle_timeout(self, timeout: Duration) -> Self {
        Self { idle_timeout: Some(timeout), ..self }
    }

    /// Sets the run that owns it, for [`Environment::sweep`].
    #[must_use]
    pub fn with_run(self, run: RunId) -> Self {
        Self { run: Some(run), ..self }
    }

    /// The program.
    pub fn program(&self) -> &OsStr {
        &self.program
    }

    /// Its arguments.
    pub fn args(&self) -> &[OsString] {
        &self.args
    }

    /// The variables set for it. A later one wins.
    pub fn env(&self) -> &[(OsString, OsString)] {
        &self.env
    }

    /// The workspace and working folder.
    pub fn folder(&self) -> Option<&Path> {
        self.folder.as_deref()
    }

    /// What it may do to the workspace.
    pub fn access(&self) -> Access {
        self.access
    }

    /// Whether its writes to the workspace are to go to an overlay.
    pub fn is_throwaway(&self) -> bool {
        self.is_throwaway
    }

    /// The group that it is in.
    pub fn group(&self) -> Option<&CommandGroup> {
        self.group.as_ref()
    }

    /// The further paths that it may write to.
    pub fn writable(&self) -> &[PathBuf] {
        &self.writable
    }

    /// Whether it gets the model providers' keys.
    pub fn has_provider_keys(&self) -> bool {
        self.provider_keys
    }

    /// The bytes for its input.
    pub fn stdin(&self) -> &[u8] {
        &self.stdin
    }

    /// How long it may take.
    pub fn timeout(&self) -> Option<Duration> {
        self.timeout
    }

    /// How long it may print nothing.
    pub fn idle_timeout(&self) -> Option<Duration> {
        self.idle_timeout
    }

    /// The run that owns it.
    pub fn run(&self) -> Option<&RunId> {
        self.run.as_ref()
    }
}

/// Leaves out the variables and the input, which may hold keys.
impl fmt::Debug for Command {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Command")
            .field("program", &self.program)
            .field("args", &self.args)
            .field("folder", &self.folder)
            .field("access", &self.access)
            .finish_non_exhaustive()
    }
}

/// How a command ended.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Exit {
    /// It exited with this code.
    Code(i32),
    /// This signal ended it.
    Signal(i32),
    /// It passed its time limit, and was ended.
    TimedOut,
    /// It printed nothing for too long, and was ended.
    Idle,
}

impl fmt::Display for Exit {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Code(code) => write!(f, "exit code {code}"),
            Self::Signal(signal) => write!(f, "ended by signal {signal}"),
            Self::TimedOut => f.write_str("timed out"),
            Self::Idle => f.write_str("silent for too long"),
        }
    }
}

/// What a command printed, and how it ended. An environment bounds both texts.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Output {
    exit: Exit,
    stdout: String,
    stderr: String,
}

impl Output {
    /// The output of a command that has ended.
    pub fn new(exit: Exit, stdout: impl Into<String>, stderr: impl Into<String>) -> Self {
        Self { exit, stdout: stdout.into(), stderr: stderr.into() }
    }

    /// How it ended.
    pub fn exit(&self) -> Exit {
        self.exit
    }

    /// Whether it exited 0.
    pub fn is_success(&self) -> bool {
        self.exit == Exit::Code(0)
    }

    /// Its standard output.
    pub fn stdout(&self) -> &str {
        &self.stdout
    }

    /// Its standard error.
    pub fn stderr(&self) -> &str {
        &self.stderr
    }

    /// What the ending says about a check: a pass on exit 0, and inconclusive on a timeout.
    pub fn outcome(&self) -> crate::Outcome {
        match self.exit {
            Exit::Code(0) => crate::Outcome::Pass,
            Exit::Code(_) | Exit::Signal(_) => crate::Outcome::Fail,
            Exit::TimedOut | Exit::Idle => crate::Outcome::Inconclusive,
        }
    }
}

/// Shows both texts and then the ending.
impl fmt::Display for Output {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        for text in [self.stdout.trim_end(), self.stderr.trim_end()] {
            if !text.is_empty() {
                writeln!(f, "{}", without_colour(text))?;
            }
        }
        write!(f, "[{}]", self.exit)
    }
}
