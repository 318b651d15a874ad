//! Calls the verifier: what its commands may do, and what they turn out to have done.

use std::collections::HashSet;
use std::path::PathBuf;
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::Duration;

use futures_util::FutureExt;

use super::observe::Look;
use super::{Harness, Session, reviews};
use crate::context::Rights;
use crate::policy::blame::{self, Conduct};
use crate::policy::{self, Action};
use crate::traits::{DiffSource, Subject};
use crate::{
    Actor, Brief, CallContext, Claim, ContextStore, DiffSummary, Error, Event, Executor,
    GitRepository, Planner, Result, Role, Scope, Verdict, Verifier, VerifyContext,
};

impl<P: Planner, E: Executor, V: Verifier, S: ContextStore> Harness<P, E, V, S> {
    pub(super) async fn verify(
        &self,
        session: &Session,
        action: &Action,
        brief: &Brief,
        subject: &Subject,
        events: &mut Vec<Event>,
    ) -> Result<()> {
        let verifier = &self.parts.verifier;
        let scope = subject.scope;
        let mut call = session.call(action, Role::Auditor, Some(scope));
        let mut noticed = None;
        if call.has_hooks() {
            Box::pin(session.show_goals_diff(action, &call)).await;
            let review = Box::pin(reviews::before_verdict(&call, brief, scope).map(Ok));
            let review = session.contain(&call, Duration::MAX, review).await;
            match review.unwrap_or_else(|_| Err(Event::Abandoned.into())) {
                Ok(brief) => noticed = brief,
                Err(refusal) => {
                    events.push(*refusal);
                    return Ok(());
                }
            }
        }

        let mut unfolded = None;
        if let Some(claim) = subject.claim.as_ref().filter(|claim| claim.text.blob().is_some()) {
            unfolded = Some(Box::pin(session.with_whole_claim(subject, claim)).await?);
        }
        let subject = unfolded.as_deref().unwrap_or(subject);
        // With no checks before it, this is the first that is asked of a service about the goal.
        if scope == Scope::Goal && subject.checks.is_empty() && !action.services.is_empty() {
            Box::pin(session.services.stop_outdated(action)).await;
        }

        let rights = session.verifier_rights(action).await?;
        let branch_before = (rights == Rights::OfCheck).then(|| session.git_branch());
        call.rights = rights;
        let left_to_goal = AtomicBool::new(false);
        let work = Box::pin(async {
            let brief = noticed.as_deref().unwrap_or(brief);
            let oriented = session.orient(&call, action, brief).await;
            let cx = VerifyContext {
                call: &call,
                brief: oriented.as_deref().unwrap_or(brief),
                subject,
                diff: DiffSource::Workspace(session.shared.workspace.as_deref()),
                since: None,
                findings: "",
                left_to_goal: subject.may_be_left_to_goal.then_some(&left_to_goal),
            };
            session.services.ensure(&call, action).await;
            Ok(cx.counted(verifier.verify(&cx).await?))
        });
        let mut verdict = session.contain_strictly(&call, action.left.step_timeout(), work).await;
        // The hooks that review the verdict come after the look, so they must not write.
        call.rights = Rights::OfRole;
        let notes = session.take_notes(&call).await?;

        let may_have_written = rights == Rights::OfCheck && call.commands.get().is_some();
        let is_confined = verifier.respects_access() && session.confines() && !may_have_written;
        let mut observed = None;
        if let Some(look) = session.glance(action, is_confined && scope == Scope::Step).await? {
            let author = look.author(is_confined);
            if author == Actor::Outsider && verdict.is_ok() {
                // The verdict is about files that are no longer there, through no fault of the verifier.
                events.push(look.event_anyway(author));
                return Ok(());
            }
            let mut conduct = Conduct { altered: look.alterations(), ..Conduct::default() };
            // What a confined verifier cannot have done, a person did.
            if !is_confined {
                let has_switched = branch_before.is_some_and(|it| it != session.git_branch());
                conduct.moved_head = has_switched || look.head() != action.head.as_deref();
                conduct.lost = look.losses();
            }
            let mut void = blame::void_verdict(&conduct);
            if void.is_none() && rights == Rights::InOverlay {
                let has_passed = verdict.as_ref().is_ok_and(Verdict::is_pass);
                let conduct = Box::pin(session.close_overlay(&call, has_passed)).await?;
                void = blame::void_verdict(&conduct);
            }
            if let (Some(why), Ok(_)) = (void, &verdict) {
                verdict = Err(Error::other(why));
            }
            observed = look.event(author);
        }

        if scope == Scope::Step {
            verdict = verdict.map(|verdict| policy::weigh(brief, verdict));
        }
        if let Ok(verdict) = &mut verdict {
            // They would run with a check's rights, which this verifier was not to have.
            if rights == Rights::OfRole {
                verdict.drop_checks();
            }
            verdict.fold(&session.shared).await?;
        }
        let is_left_to_goal = left_to_goal.load(Ordering::Relaxed);
        events.push(match verdict {
            // Others' passes do not stand in for the verifier that has yet to look.
            Ok(verdict) if is_left_to_goal && (verdict.abstains() || verdict.is_pass()) => {
                Event::LeftToGoal
            }
            Ok(verdict) if verdict.abstains() && scope == Scope::Step => Event::Abstained,
            Ok(verdict) if !call.has_hooks() => reviews::judged(&call, scope, verdict),
            Ok(verdict) => {
                let review = reviews::after_audit(&call, scope, verdict);
                session.review(&call, review).await
            }
            Err(error) => Event::Faulted { role: Role::Auditor, error },
        });
        events.extend(notes.into_iter().chain(observed));
        Ok(())
    }
}

impl Session {
    /// `subject` with its `claim`, which the ledger has folded, read back from the store.
    async fn with_whole_claim(&self, subject: &Subject, claim: &Claim) -> Result<Box<Subject>> {
        let mut whole = claim.clone();
        whole.text = claim.text.unfolded(&*self.shared.store).await?;
        Ok(Box::new(Subject { whole_claim: Some(Box::new(whole)), ..subject.clone() }))
    }

    /// The widest rights that a verifier can have here without harm to the workspace.
    async fn verifier_rights(&self, action: &Action) -> Result<Rights> {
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
    fn git_branch(&self) -> Option<String> {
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

    /// Looks at what a verifier did in its overlay, and keeps what it built if that is safe.
    async fn close_overlay(&self, call: &CallContext, has_passed: bool) -> Result<Conduct> {
        let (Some(group), Some(snapshot)) = (call.commands.get(), &call.snapshot) else {
            return Ok(Conduct::default());
        };
        let environment = call.environment()?;
        let changes = environment.overlay_changes(group).await?;
        let mut written: Vec<PathBuf> = changes.rewritten;
        written.extend(changes.altered.iter().map(|change| change.path().to_owned()));
        let held = self.required_workspace()?.held_among(snapshot, &written).await?;
        let held: HashSet<PathBuf> = held.unwrap_or(written).into_iter().collect();

        let conduct = Conduct {
            altered: DiffSummary::of(changes.altered.iter().filter(|it| held.contains(it.path()))),
            moved_head: changes.moved_head,
            lost: Vec::new(),
            // A pass shows that the overlay was not in the way after all.
            obstacle: if has_passed { None } else { changes.obstacle },
        };
        if !conduct.altered.is_empty() || conduct.moved_head {
            return Ok(conduct);
        }
        if conduct.obstacle.is_some() {
            self.overlay_has_failed.store(true, Ordering::Relaxed);
        } else if held.is_empty() {
            // Build tools go by files' times. What was built from a source that was edited, even
            // if it was then put back, would pass for a fresh build of the real one.
            environment.keep_builds(group, call.protected()).await;
        }
        Ok(conduct)
    }
}
