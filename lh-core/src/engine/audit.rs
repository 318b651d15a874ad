//! What a verifier's commands may do, and what it costs the verdict if they go too far.

use std::path::PathBuf;
use std::sync::atomic::Ordering;

use super::Session;
use super::observe::Look;
use crate::context::Rights;
use crate::state::Action;
use crate::{CallContext, DiffSummary, GitRepository, LeftOut, Result};

const MOVED_HEAD: &str = "the verdict is void, because the verifier moved git's HEAD";

impl Session {
    /// The widest rights that a verifier can have here without harm to the workspace.
    pub(super) async fn verifier_rights(&self, action: &Action) -> Result<Rights> {
        if self.shared.policy.read_only_auditor {
            return Ok(Rights::OfRole);
        }
        // Without snapshots, nothing could undo a verifier's writes.
        let (Some(workspace), Some(snapshot)) = (&self.shared.workspace, &action.snapshot) else {
            return Ok(Rights::OfRole);
        };
        let Some(environment) = &self.shared.environment else { return Ok(Rights::OfRole) };
        // An overlay would hide from the verifier some of what a service writes for it.
        let can_overlay = action.services.is_empty()
            && !self.overlay_has_failed.load(Ordering::Relaxed)
            && environment.overlays(workspace.root())
            && workspace.held_among(snapshot, &[]).await?.is_some();
        Ok(if can_overlay { Rights::InOverlay } else { Rights::OfCheck })
    }

    /// The git branch that the workspace is on.
    pub(super) fn git_branch(&self) -> Option<String> {
        GitRepository::around(self.shared.folder.as_deref()?)?.branch()
    }

    /// The look at a start or a resume.
    pub(super) async fn survey(&self, action: &Action, after_audit: bool) -> Result<Option<Look>> {
        let Some(mut look) = self.look(action).await? else { return Ok(None) };
        if after_audit && self.verifier_rights(action).await? == Rights::OfCheck {
            look.suspect_verifier();
        }
        Ok(Some(look))
    }

    /// Looks at what a verifier did to its overlay, and says why its verdict is void, if it is.
    pub(super) async fn review_overlay(
        &self,
        call: &CallContext,
        has_passed: bool,
    ) -> Result<Option<String>> {
        let (Some(group), Some(snapshot)) = (call.commands.get(), &call.snapshot) else {
            return Ok(None);
        };
        let environment = call.environment()?;
        let changes = environment.overlay_changes(group).await?;
        let mut written: Vec<PathBuf> = changes.rewritten;
        written.extend(changes.altered.iter().map(|change| change.path().to_owned()));
        let held = self.required_workspace()?.held_among(snapshot, &written).await?;
        let mut held = held.unwrap_or(written);
        held.sort();

        let is_held = |path: &std::path::Path| held.binary_search_by(|it| (**it).cmp(path)).is_ok();
        let altered = DiffSummary::of(changes.altered.iter().filter(|it| is_held(it.path())));
        if !altered.is_empty() {
            return Ok(Some(changed(&altered)));
        }
        if changes.moved_head {
            return Ok(Some(MOVED_HEAD.to_owned()));
        }
        if let (Some(obstacle), false) = (changes.obstacle, has_passed) {
            self.overlay_has_failed.store(true, Ordering::Relaxed);
            return Ok(Some(format!(
                "the verdict is void, because the overlay got in the verifier's way ({obstacle}). \
                 From now on it works on the real files"
            )));
        }
        // Build tools go by files' times. What was built from a source that was edited, even if
        // it was then put back, would pass for a fresh build of the real one.
        if held.is_empty() {
            environment.keep_builds(group, call.protected()).await;
        }
        Ok(None)
    }
}

/// Why a verdict is void, given a look at the real files that the verifier must answer for.
pub(super) fn review_files(
    look: &Look,
    action: &Action,
    was_confined: bool,
    has_switched_branch: bool,
) -> Option<String> {
    let altered = look.alterations();
    if !altered.is_empty() {
        return Some(changed(&altered));
    }
    // What a confined verifier cannot have done, a person did.
    if was_confined {
        return None;
    }
    if look.head() != action.head.as_deref() || has_switched_branch {
        return Some(MOVED_HEAD.to_owned());
    }
    let losses = look.losses();
    if !losses.is_empty() {
        let paths = LeftOut::list(&losses);
        return Some(format!("the verdict is void, because the verifier removed {paths}"));
    }
    None
}

fn changed(altered: &DiffSummary) -> String {
    format!("the verdict is void, because the verifier changed {altered}")
}
