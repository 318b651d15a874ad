//! All that a calling agent may do.

use std::fmt;
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::Duration;

use serde_json::{Value, json};

use super::{Errand, Launcher, Progress, WaitsFor};
use crate::runs::{is_in, resolve_folder};
use crate::{
    ContextStore, Error, ErrorKind, Home, Mail, Mailbox, Report, Result, RunEntry, RunId, Runs,
    State, Status, Timeline,
};

/// The id of a run that a caller started ends with this and eight hex digits.
const CALLED: &str = "for-";
const MAX_PATCH_BYTES: usize = 256 << 10;
const POLL: Duration = Duration::from_millis(100);
/// How often a run that has ended is asked whether its process has let go, which hooks can delay.
const LETTING_GO_POLLS: u32 = 1200;

/// Takes goals from calling agents, and lets them follow and steer the runs in some folders.
#[derive(Clone)]
pub struct Desk {
    home: Home,
    pub(super) store: Arc<dyn ContextStore>,
    folders: Arc<[PathBuf]>,
    launcher: Arc<dyn Launcher>,
}

impl Desk {
    /// A desk for `folders`, whose runs `launcher` keeps in `home`.
    ///
    /// # Errors
    /// If there is no folder, or one is missing.
    pub async fn open(
        home: &Home,
        folders: impl IntoIterator<Item = impl AsRef<Path>>,
        launcher: impl Launcher,
    ) -> Result<Self> {
        let folders = folders.into_iter().map(resolve_folder).collect::<Result<Arc<[_]>>>()?;
        if folders.is_empty() {
            return Err(Error::invalid("name a folder to work in"));
        }
        let store = home.store().await?;
        Ok(Self { home: home.clone(), store, folders, launcher: Arc::new(launcher) })
    }

    /// The folders that it works in.
    pub fn folders(&self) -> &[PathBuf] {
        &self.folders
    }

    /// A new errand, in `folder` or else in the only one.
    ///
    /// # Errors
    /// If that is none of its folders. One inside them is refused too, since a run there would not
    /// read the project's settings.
    pub fn errand(&self, goal: impl Into<String>, folder: Option<&Path>) -> Result<Errand> {
        let chosen = match (folder, &self.folders[..]) {
            (Some(folder), all) => {
                let real = folder.canonicalize().unwrap_or_default();
                all.iter().find(|own| **own == real)
            }
            (None, [only]) => Some(only),
            (None, _) => None,
        };
        let Some(folder) = chosen.cloned() else {
            let known: Vec<_> = self.folders.iter().map(|it| it.display().to_string()).collect();
            return Err(Error::invalid(format!("the folder must be one of: {}", known.join(", "))));
        };
        let id = format!("{CALLED}{:08x}", fastrand::u32(..)).parse()?;
        Ok(Errand { id, goal: goal.into(), folder, checks: Vec::new(), protect: Vec::new() })
    }

    /// Starts a run, which goes on by itself.
    ///
    /// # Errors
    /// If the errand would loosen protection or leave the folders, and as its launcher does.
    pub async fn start(&self, errand: &Errand) -> Result<Progress> {
        if !self.folders.contains(&errand.folder) {
            return Err(Error::invalid("that is not one of this desk's folders"));
        }
        if let Some(glob) =
            errand.protect.iter().find(|it| it.contains('\n') || it.trim_start().starts_with('!'))
        {
            return Err(Error::invalid(format!(
                "{glob:?} could lift a path's protection, which only the owner can do"
            )));
        }
        self.launcher.start(errand).await?;
        self.progress(&errand.id).await
    }

    /// A run in another folder is no different from one that does not exist.
    pub(super) async fn entry(&self, run: &RunId) -> Result<RunEntry> {
        match self.store.entry(run).await {
            Ok(entry) if self.serves(&entry) => Ok(entry),
            Err(error) if error.kind() != ErrorKind::NotFound => Err(error),
            _ => Err(Error::new(ErrorKind::NotFound, format!("there is no run {run} here"))),
        }
    }

    fn serves(&self, entry: &RunEntry) -> bool {
        self.folders.iter().any(|folder| is_in(entry, folder))
    }

    /// The runs in its folders, newest first.
    pub async fn runs(&self) -> Result<Vec<RunEntry>> {
        let mut entries = crate::runs::list(&*self.store).await?;
        entries.retain(|entry| self.serves(entry));
        Ok(entries)
    }

    /// Where a run stands.
    pub async fn progress(&self, run: &RunId) -> Result<Progress> {
        loop {
            let entry = self.entry(run).await?;
            let state = State::load(&*self.store, run).await?;
            // An ending must come with its own question and reply, so a resume in between is awaited.
            if entry.status().is_none() || state.position() == entry.last()?.position() + 1 {
                return Ok(Progress::new(&entry, &state));
            }
        }
    }

    /// What a run's status rests on: each requirement with its verdict, and what needs a look.
    pub async fn evidence(&self, run: &RunId) -> Result<Value> {
        let entry = self.entry(run).await?;
        let state = State::load(&*self.store, run).await?;
        let report = Report::new(&state);
        Ok(json!({
            "run": run,
            "status": entry.status().map_or("running".to_owned(), |status| status.to_string()),
            "goal_evidence": state.goal_evidence().map(ToString::to_string),
            "requirements": state.standings(),
            "concerns": state.concerns(),
            "caveats": report.caveats(),
            "branch": report.branch(),
            "commit": report.commit(),
            "usage": report.usage().to_json(),
        }))
    }

    /// What a run has changed so far, as a patch of up to 256 KiB that says where it is cut.
    pub async fn diff(&self, run: &RunId) -> Result<String> {
        self.entry(run).await?;
        let timeline = Timeline::load(&*self.store, run).await?;
        let Some(latest) = timeline.state().snapshot() else { return Ok(String::new()) };
        self.home.snapshots()?.patch(timeline.after(0)?, latest, MAX_PATCH_BYTES).await
    }

    /// Adds a message to a running run's goal. It answers no question, so a "yes" approves nothing.
    ///
    /// # Errors
    /// If the owner started the run, or it is not running. New work on an old run would have that
    /// run's settings, and none of the hooks or rules that have been added since.
    pub async fn tell(&self, run: &RunId, text: &str) -> Result<Progress> {
        self.check_may_steer(run).await?;
        let progress = self.progress(run).await?;
        let advice = match (progress.status, progress.waits_for) {
            (None, _) => None,
            (_, Some(WaitsFor::Answer)) => Some("has asked a question: answer that"),
            (_, Some(WaitsFor::Owner)) => {
                Some("waits for its owner, and only the owner can let it go on")
            }
            (Some(_), None) => Some("is over: start a new run"),
        };
        if let Some(advice) = advice {
            return Err(Error::invalid(format!("run {run} {advice}")));
        }
        Mailbox::new(self.store.clone(), run.clone()).remark(text).await?;
        // It may have finished just as the message came.
        let may_go_on = |status| {
            matches!(
                status,
                Status::Complete | Status::Unverified | Status::Blocked | Status::Stalled
            )
        };
        self.wake(run, may_go_on).await
    }

    /// Answers the planner's question, and lets the run go on.
    ///
    /// # Errors
    /// If there is none. Approvals, and changes to the contract or to protected files, are the owner's.
    pub async fn answer(&self, run: &RunId, text: &str) -> Result<Progress> {
        self.check_may_steer(run).await?;
        let state = State::load(&*self.store, run).await?;
        if state.question_topic().is_some() {
            return Err(Error::invalid(format!(
                "only the owner can answer this, and no calling agent can. It asks: {}",
                state.question().unwrap_or_default()
            )));
        }
        Mailbox::new(self.store.clone(), run.clone()).answer_as_of(&state, text).await?;
        self.wake(run, |status| status == Status::Waiting).await
    }

    /// Ends a run at once. Its owner can resume it.
    pub async fn stop(&self, run: &RunId) -> Result<Progress> {
        self.entry(run).await?;
        Runs::new(self.store.clone()).cancel(run).await?;
        self.progress(run).await
    }

    /// The owner's own runs may have looser settings than a caller is meant to have.
    async fn check_may_steer(&self, run: &RunId) -> Result<()> {
        self.entry(run).await?;
        let suffix = run.as_str().rsplit_once(CALLED).map(|(_, suffix)| suffix);
        if suffix.is_some_and(|it| it.len() == 8 && it.bytes().all(|byte| byte.is_ascii_hexdigit()))
        {
            return Ok(());
        }
        Err(Error::invalid(format!("the owner started run {run}, so only the owner can steer it")))
    }

    /// Resumes a run that has unread mail and no process, if its status allows.
    async fn wake(&self, run: &RunId, may_go_on: impl Fn(Status) -> bool) -> Result<Progress> {
        for _ in 0..LETTING_GO_POLLS {
            let entry = self.entry(run).await?;
            if !entry.status().is_some_and(&may_go_on) || !self.has_unread_mail(run).await? {
                break;
            }
            if !entry.is_live() {
                self.launcher.resume(run).await?;
                break;
            }
            tokio::time::sleep(POLL).await;
        }
        self.progress(run).await
    }

    async fn has_unread_mail(&self, run: &RunId) -> Result<bool> {
        let taken = State::load(&*self.store, run).await?.mail_taken();
        let unread = self.store.inbox(run, taken).await?;
        Ok(unread.iter().any(|mail| matches!(mail, Mail::Message { .. })))
    }
}

impl fmt::Debug for Desk {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Desk").field("folders", &self.folders).finish_non_exhaustive()
    }
}
