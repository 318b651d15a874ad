//! Finds out what a role should know of its surroundings. It calls no model, and what it cannot
//! find out it leaves out.

use std::sync::{Arc, Mutex, OnceLock};
use std::time::Duration;

use super::{Session, map};
use crate::brief::{Changes, Orientation, Powers};
use crate::policy::Action;
use crate::sync::lock;
use crate::{
    Access, Brief, CallContext, Change, ChangeKind, Command, GitRepository, Role, SnapshotId,
    Workspace, and_more, excerpt,
};

const GIT_TIMEOUT: Duration = Duration::from_secs(10);
const MAX_LISTED: usize = 8;
const MAX_NAME_BYTES: usize = 100;
const MAX_WRITABLE: usize = 6;
const SHORT_COMMIT: usize = 10;
/// What git keeps in its folder while one of these is half done.
const UNFINISHED: [(&str, &str); 4] = [
    ("MERGE_HEAD", "merge"),
    ("rebase-merge", "rebase"),
    ("rebase-apply", "rebase"),
    ("CHERRY_PICK_HEAD", "cherry-pick"),
];

/// What a session has found out already.
#[derive(Default)]
pub(super) struct Bearings {
    start: OnceLock<Start>,
    /// What the run had changed by a snapshot, in words.
    changes: Mutex<Option<(SnapshotId, Changes)>>,
}

struct Start {
    text: Arc<str>,
    is_in_git: bool,
    head: Option<String>,
}

impl Session {
    /// `brief` with the orientation for `call`, if there is a workspace to tell of.
    pub(super) async fn orient(
        &self,
        call: &CallContext,
        action: &Action,
        brief: &Brief,
    ) -> Option<Box<Brief>> {
        let workspace = self.shared.workspace.as_deref().filter(|_| call.role != Role::Reply)?;
        let orientation = Box::pin(self.orientation(workspace, call, action)).await;
        Some(Box::new(Brief { orientation: Some(Box::new(orientation)), ..brief.clone() }))
    }

    /// Made at first need, since a run with no workspace has none.
    fn bearings(&self) -> &Bearings {
        self.bearings.get_or_init(Box::default)
    }

    async fn orientation(
        &self,
        workspace: &dyn Workspace,
        call: &CallContext,
        action: &Action,
    ) -> Orientation {
        let start = match self.bearings().start.get() {
            Some(start) => start,
            None => {
                let start = self.look_around(workspace, action).await;
                self.bearings().start.get_or_init(|| start)
            }
        };
        let mut writable = call.environment().map(|it| it.writable_folders()).unwrap_or_default();
        writable.truncate(MAX_WRITABLE);
        // Whole minutes, so that near the run's end the text does not change with every call.
        let minutes_left = Duration::from_mins((action.left.time().as_secs() / 60).max(1));
        let powers = Powers {
            may_write: call.command_access() == Access::ReadWrite,
            writable,
            time_limit: action.left.step_timeout().min(minutes_left),
            is_in_git: start.is_in_git,
        };
        // A verifier is shown the changes with their patch.
        let mut changes = Changes::default();
        if call.role != Role::Auditor {
            changes = self.changes_in_words(call).await;
        }
        let mut head = None;
        if action.head != start.head {
            head = action.head.as_deref().map(|commit| short(commit).to_owned());
        }
        Orientation { powers, at_start: start.text.clone(), changes, head }
    }

    async fn look_around(&self, workspace: &dyn Workspace, action: &Action) -> Start {
        let repository = GitRepository::around(workspace.root());
        let mut lines = Vec::new();
        if let Some(repository) = &repository {
            lines.push(git_state(repository));
            lines.extend(self.uncommitted(workspace).await);
        }
        if let Some(start) = &action.start {
            lines.extend(map::draw(workspace, start).await);
        }
        let text = lines.join("\n").into();
        Start { text, is_in_git: repository.is_some(), head: action.head.clone() }
    }

    /// The owner's own work in progress, which a role could take for litter.
    async fn uncommitted(&self, workspace: &dyn Workspace) -> Option<String> {
        let settings = ["core.fsmonitor=false", "color.status=false", "status.relativePaths=true"];
        let command = Command::new("git")
            .with_args(settings.into_iter().flat_map(|setting| ["-c", setting]))
            .with_args(["--no-optional-locks", "status", "--short", "--no-branch", "-unormal", "."])
            .with_run(self.shared.run.clone())
            .with_folder(workspace.root())
            .with_access(Access::ReadOnly)
            .with_timeout(GIT_TIMEOUT);
        let output = self.shared.environment.as_ref()?.run(command).await.ok()?;
        if !output.is_success() {
            return None;
        }
        let listed = first_few(output.stdout().lines().map(|line| line.trim().to_owned()));
        Some(format!(
            "Uncommitted at the start or the latest resume: {}",
            if listed.is_empty() { "nothing" } else { &listed }
        ))
    }

    async fn changes_in_words(&self, call: &CallContext) -> Changes {
        let Some(snapshot) = call.snapshot.as_ref().filter(|_| call.snapshot != call.start) else {
            return Changes::default();
        };
        if let Some((known, words)) = &*lock(&self.bearings().changes)
            && known == snapshot
        {
            return words.clone();
        }
        let changes = call.changes_so_far().await.unwrap_or_default();
        let mut files = changes.iter().filter(|change| !change.is_folder());
        let first_few = first_few(files.by_ref().take(MAX_LISTED).map(as_git_would)).into();
        let words = Changes { first_few, has_more: files.next().is_some() };
        *lock(&self.bearings().changes) = Some((snapshot.clone(), words.clone()));
        words
    }
}

fn first_few(mut items: impl Iterator<Item = String>) -> String {
    let first = items.by_ref().take(MAX_LISTED);
    let shown: Vec<String> = first.map(|item| excerpt(&item, MAX_NAME_BYTES).into()).collect();
    and_more(&shown, items.count())
}

fn as_git_would(change: &Change) -> String {
    let letter = match change.kind() {
        ChangeKind::Added => 'A',
        ChangeKind::Deleted => 'D',
        ChangeKind::Modified | ChangeKind::Permissions => 'M',
    };
    format!("{letter} {}", change.path().display())
}

fn git_state(repository: &GitRepository) -> String {
    let mut text = match repository.branch() {
        Some(branch) => {
            let name = branch.strip_prefix("refs/heads/").unwrap_or(&branch);
            format!("Git: on branch {}", excerpt(name, MAX_NAME_BYTES))
        }
        None => "Git: on no branch".to_owned(),
    };
    if let Some(head) = repository.head() {
        text += &format!(", at {}", short(&head));
    }
    let mut unfinished = UNFINISHED.iter();
    if let Some((_, what)) =
        unfinished.find(|(name, _)| repository.own_folder().join(name).exists())
    {
        text += &format!(", in the middle of a {what}");
    }
    text
}

fn short(commit: &str) -> &str {
    commit.get(..SHORT_COMMIT).unwrap_or(commit)
}
