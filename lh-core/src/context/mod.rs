//! What every call into a plugin can reach: its folder, commands, history, spending and progress.

mod activity;
mod branch;
mod feed;
mod history;
mod meter;
mod recent;
mod review;

use std::any::Any;
use std::ffi::OsString;
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex, OnceLock};
use std::time::Duration;

use serde_json::Value;

pub(crate) use activity::Trace;
pub use activity::{Activity, Scribe, TranscriptEntry, Update};
pub use branch::{Branch, BranchWork};
pub(crate) use feed::{Feed, Publisher};
pub use history::{History, HistoryPage};
pub use meter::Charge;
pub(crate) use meter::{Meter, Pause};
pub(crate) use recent::Recent;
pub(crate) use review::Review;

use crate::patience::patiently;
use crate::sync::{find_or_add, lock};
use crate::{
    Access, Backoff, BlobId, Budget, Change, Command, CommandGroup, ContextStore, Environment,
    Error, ErrorKind, Event, Hook, PathSet, Policy, Record, Result, Role, RunId, Scope, SnapshotId,
    ToolCall, Usage, Workspace, excerpt, without_colour,
};

const MAX_NOTE_BYTES: usize = 4000;
const MAX_LEARNT_BYTES: usize = 200;
const MAX_LEARNT_IN_A_CALL: usize = 3;

type Kept = Mutex<Vec<Arc<dyn Any + Send + Sync>>>;

/// What all the calls of one run share.
pub(crate) struct RunContext {
    pub(crate) run: RunId,
    pub(crate) policy: Policy,
    pub(crate) is_chinese: bool,
    pub(crate) folder: Option<PathBuf>,
    pub(crate) protected: Arc<PathSet>,
    pub(crate) attachments: Vec<PathBuf>,
    pub(crate) metadata: Option<Arc<Value>>,
    pub(crate) kept: Kept,
    pub(crate) workspace: Option<Arc<dyn Workspace>>,
    pub(crate) store: Arc<dyn ContextStore>,
    pub(crate) environment: Option<Arc<dyn Environment>>,
    pub(crate) hooks: Arc<[Arc<dyn Hook>]>,
    pub(crate) scribe: Option<Arc<dyn Scribe>>,
    pub(crate) meter: Meter,
    pub(crate) updates: Option<Publisher>,
    pub(crate) recent: Recent,
}

impl RunContext {
    pub(crate) fn publish(&self, update: impl FnOnce() -> Update) {
        if let Some(updates) = &self.updates {
            updates.publish(update());
        }
    }

    /// Stores bytes that go when the run is deleted.
    pub(crate) async fn keep_blob(&self, bytes: &[u8]) -> Result<BlobId> {
        let id = BlobId::of(bytes);
        patiently(|| self.store.put_blob_of(&self.run, &id, bytes)).await?;
        Ok(id)
    }

    /// Hands on a record that has become durable.
    pub(crate) fn announce(&self, record: Record) {
        if self.updates.is_some() || self.recent.is_followed() {
            let record = Arc::new(record);
            self.recent.keep(&record);
            self.publish(|| Update::Recorded(record));
        }
    }
}

/// What a call's commands may do to the workspace.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Rights {
    /// What the role itself may.
    OfRole,
    /// They write to the real files, as a check does, and the engine undoes that.
    OfCheck,
    /// They write to an overlay, which is thrown away.
    InOverlay,
}

/// The surroundings of one call to a plugin. Every other context dereferences to it.
pub struct CallContext {
    pub(crate) shared: Arc<RunContext>,
    pub(crate) role: Role,
    pub(crate) scope: Option<Scope>,
    pub(crate) round: u32,
    pub(crate) position: u64,
    pub(crate) left: Budget,
    pub(crate) escalation: u32,
    pub(crate) protected: Arc<PathSet>,
    /// The reasons for asking that a person has agreed to.
    pub(crate) approved: Vec<String>,
    pub(crate) start: Option<SnapshotId>,
    pub(crate) snapshot: Option<SnapshotId>,
    pub(crate) branch: Option<Arc<branch::BranchState>>,
    pub(crate) trace: Arc<Mutex<Trace>>,
    pub(crate) rights: Rights,
    /// Made with the call's first command.
    pub(crate) commands: OnceLock<CommandGroup>,
}

impl CallContext {
    /// The run.
    pub fn run(&self) -> &RunId {
        &self.shared.run
    }

    /// The [host's own facts](crate::Goal::with_metadata) about the run, or `null`.
    pub fn metadata(&self) -> &Value {
        self.shared.metadata.as_deref().unwrap_or(&Value::Null)
    }

    /// The same call, for whoever cannot borrow it.
    pub(crate) fn to_owned(&self) -> Self {
        Self {
            shared: self.shared.clone(),
            protected: self.protected.clone(),
            approved: self.approved.clone(),
            start: self.start.clone(),
            snapshot: self.snapshot.clone(),
            branch: self.branch.clone(),
            trace: self.trace.clone(),
            commands: self.commands().clone().into(),
            ..*self
        }
    }

    /// The part that this call plays.
    pub fn role(&self) -> Role {
        self.role
    }

    /// What is being judged, in a verifier's call.
    pub fn judged_scope(&self) -> Option<Scope> {
        self.scope
    }

    /// The round being planned, executed or judged, from 1. It is 0 for the contract.
    pub fn round(&self) -> u32 {
        self.round
    }

    /// What was left of the run's budget when this call began.
    pub fn budget_left(&self) -> &Budget {
        &self.left
    }

    /// The run's policy.
    pub fn policy(&self) -> &Policy {
        &self.shared.policy
    }

    /// How hard the work has proved: 0 normally, and one more for each failed or idle round in a
    /// row. An executor with a stronger backend in reserve should use it when this rises.
    pub fn escalation(&self) -> u32 {
        self.escalation
    }

    /// The workspace's folder.
    ///
    /// # Errors
    /// If the harness has no workspace.
    pub fn folder(&self) -> Result<&Path> {
        let missing = || Error::invalid("this harness has no workspace: give its builder one");
        self.own_folder().ok_or_else(missing)
    }

    /// In a [`Branch`], the workspace that it is a copy of. Its commands may see it at that path.
    pub fn original_folder(&self) -> Option<&Path> {
        self.branch.as_ref().and(self.shared.folder.as_deref())
    }

    fn own_folder(&self) -> Option<&Path> {
        self.branch.as_ref().map(|branch| &*branch.folder).or(self.shared.folder.as_deref())
    }

    /// What the run had changed in the workspace when this call began.
    pub async fn changes_so_far(&self) -> Result<Vec<Change>> {
        match (&self.shared.workspace, &self.start, &self.snapshot) {
            (Some(workspace), Some(start), Some(now)) => workspace.diff(start, now).await,
            _ => Ok(Vec::new()),
        }
    }

    /// The paths that no step may change. A tool that refuses them saves the step from a rollback.
    pub fn protected(&self) -> &PathSet {
        &self.protected
    }

    /// What this call may do to the workspace: only an executor writes, or anyone to a branch.
    ///
    /// A verifier's [commands](Self::command_access) may do more.
    pub fn access(&self) -> Access {
        if self.role == Role::Executor || self.branch.is_some() {
            Access::ReadWrite
        } else {
            Access::ReadOnly
        }
    }

    /// What this call's commands may do to the workspace. A verifier's may write, as test tools
    /// must, unless the [policy](Policy::with_read_only_auditor) forbids it. Their writes do not last.
    pub fn command_access(&self) -> Access {
        match self.rights {
            Rights::OfRole => self.access(),
            Rights::OfCheck | Rights::InOverlay => Access::ReadWrite,
        }
    }

    /// Where to run commands.
    ///
    /// # Errors
    /// If the harness has no environment.
    pub fn environment(&self) -> Result<&dyn Environment> {
        let missing =
            || Error::invalid("this harness cannot run commands: give its builder an environment");
        self.shared.environment.as_deref().ok_or_else(missing)
    }

    /// A command with this call's run, folder and [access](Self::command_access). The commands of
    /// one call are one [group](CommandGroup).
    pub fn command(&self, program: impl Into<OsString>) -> Command {
        let mut command = Command::new(program)
            .with_run(self.run().clone())
            .with_group(self.commands())
            .with_access(self.command_access());
        if self.rights == Rights::InOverlay {
            command = command.throwaway();
        }
        match self.own_folder() {
            Some(folder) => command.with_folder(folder),
            None => command,
        }
    }

    /// The group of this call's commands.
    pub fn commands(&self) -> &CommandGroup {
        self.commands.get_or_init(CommandGroup::new)
    }

    /// A [`command`](Self::command) that runs `script` through `sh -c`.
    pub fn shell(&self, script: &str) -> Command {
        self.command("sh").with_args(["-c", script])
    }

    /// The run's one `T`, for what a plugin keeps between calls, such as an open browser.
    ///
    /// It is dropped at a rollback and when the run ends, and no resume has it.
    pub fn kept<T: Any + Default + Send + Sync>(&self) -> Arc<T> {
        find_or_add(self.branch.as_ref().map_or(&self.shared.kept, |it| &it.kept))
    }

    /// Opens what briefs have folded away.
    pub fn history(&self) -> History<'_> {
        History::new(&self.shared, self.position)
    }

    /// Tells subscribers what is happening. Tool use also goes into the trace that verifiers read.
    pub fn report(&self, activity: Activity) {
        if let Some(entry) = activity.entry() {
            self.transcribe(entry);
        }
        self.announce(activity);
    }

    /// [Reports](Self::report) the start of a tool call whose whole arguments are known.
    pub fn report_call(&self, call: &ToolCall, main_argument: String) {
        if self.shared.scribe.is_some() {
            let text = call.arguments().map(ToString::to_string).unwrap_or_default();
            self.transcribe(TranscriptEntry::Call { name: call.name(), text: &text });
        }
        self.announce(Activity::ToolStarted { name: call.name().to_owned(), input: main_argument });
    }

    /// Adds to the call's transcript, if the harness has a [`Scribe`].
    pub(crate) fn transcribe(&self, entry: TranscriptEntry<'_>) {
        if let Some(scribe) = &self.shared.scribe
            && catch_unwind(AssertUnwindSafe(|| scribe.write(self, entry))).is_err()
        {
            tracing::warn!("the scribe panicked, so a transcript lacks an entry");
        }
    }

    /// The ledger position at which this call began. The branches of one call share it.
    pub fn position(&self) -> u64 {
        self.position
    }

    fn announce(&self, activity: Activity) {
        lock(&self.trace).record(&activity);
        self.shared.publish(|| Update::Activity { round: self.round, role: self.role, activity });
    }

    /// Puts up to 4 kB of text in the ledger when this call ends, such as the reasons for a choice.
    pub fn note(&self, text: &str) {
        self.put_on_record(text, false);
    }

    /// A [note](Self::note) that the next briefs repeat among their notices. Roles trust those, so
    /// it must hold no text of an agent's or a command's.
    pub fn note_for_roles(&self, text: &str) {
        self.put_on_record(text, true);
    }

    /// Hands on something about the project, such as how to build it. Later briefs show it as
    /// untrusted. A call's first three count, each with up to 200 bytes.
    pub fn learn(&self, text: &str) {
        let text = without_colour(text).split_whitespace().collect::<Vec<_>>().join(" ");
        let events = &mut lock(&self.trace).events;
        let learnt = events.iter().filter(|event| matches!(event, Event::Learnt { .. })).count();
        if !text.is_empty() && learnt < MAX_LEARNT_IN_A_CALL {
            let text = excerpt(&text, MAX_LEARNT_BYTES).into_owned();
            events.push(Event::Learnt { role: self.role, text });
        }
    }

    fn put_on_record(&self, text: &str, for_roles: bool) {
        let text = excerpt(text, MAX_NOTE_BYTES).into_owned();
        lock(&self.trace).events.push(Event::Noted { role: self.role, text, for_roles });
    }

    /// Opens the charge for a model call that is about to be made.
    ///
    /// Unless it is settled or waived, `estimate` is charged, even if this process dies.
    ///
    /// # Errors
    /// With [`ErrorKind::Exhausted`] once the run's tokens or money are spent.
    pub fn reserve(&self, estimate: Usage) -> Result<Charge<'_>> {
        self.shared.meter.reserve(estimate, self.branch.as_ref().map(|branch| &branch.spent))
    }

    /// Refuses to go on after a model call whose `usage` has no cost, if the run has a cap on dollars.
    ///
    /// # Errors
    /// With [`ErrorKind::Invalid`], since the cap would otherwise never be reached.
    pub fn require_cost(&self, usage: &Usage) -> Result<()> {
        if self.left.cost_usd().is_none() || usage.cost_usd().is_some() {
            return Ok(());
        }
        Err(Error::invalid(
            "the run has a cost budget, and its model gave no cost: give the model a price, and wrap it with `Model::with_middleware` or forward `Model::priced`",
        ))
    }

    /// Waits before a retry, if `error` is a provider fault that the policy allows waiting for.
    ///
    /// Subscribers see the wait. It does not count against the step's time limit and, for a usage
    /// limit, not against the run's time either. Use one `backoff` for each run of faults.
    ///
    /// # Errors
    /// Gives `error` back when there should be no retry.
    pub async fn back_off(&self, backoff: &mut Backoff, error: Error) -> Result<()> {
        // A verified result is not kept waiting for its wording.
        let may_wait = self.role != Role::Reply;
        let delay = if may_wait { backoff.delay(&error, self.policy()) } else { None };
        let Some(delay) = delay else {
            return Err(if error.is_provider_fault() { error.give_up() } else { error });
        };
        backoff.record(&error, delay);
        let (length, _pause) = self.begin_wait(delay, &error);
        tokio::time::sleep(length).await;
        Ok(())
    }

    /// Reports a wait and stops the clocks. It gives how long to wait.
    pub(crate) fn begin_wait(&self, delay: Duration, error: &Error) -> (Duration, Pause) {
        self.report(Activity::Waiting { delay, reason: error.to_string() });
        // Jitter keeps runs that share a provider from all retrying at the same instant.
        let jitter = delay.min(Duration::from_secs(10)).mul_f64(self.jitter());
        (delay.saturating_add(jitter), self.shared.pause(error.kind() == ErrorKind::Limit))
    }

    fn jitter(&self) -> f64 {
        f64::from(self.run().as_str().bytes().fold(0, u8::wrapping_add)) / 2560.0
    }
}
