use std::ops::Deref;
use std::path::PathBuf;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};

use async_trait::async_trait;

use crate::{
    Amendment, Branch, Brief, CallContext, Change, CheckResult, Claim, Diff, LeftOut, Result,
    Scope, SnapshotId, Step, Text, Verdict, Workspace,
};

const MAX_PATCH_BYTES: usize = 32 * 1024;

/// Judges work independently. Only its pass, or a check's, makes a fact.
///
/// It is called after protected paths and checks have held. An error, a panic or a timeout is
/// never a pass. Its [commands](CallContext::command) can run whatever a check can, and what they
/// write does not last. It loses its verdict if it alters or deletes a file that snapshots hold,
/// or moves git's HEAD.
///
/// ```
/// use lh_core::{Result, Verdict, Verifier, VerifyContext, async_trait};
///
/// struct HasVersion;
///
/// #[async_trait]
/// impl Verifier for HasVersion {
///     async fn verify(&self, cx: &VerifyContext<'_>) -> Result<Verdict> {
///         let text = std::fs::read_to_string(cx.folder()?.join("package.json"))?;
///         let package: serde_json::Value = serde_json::from_str(&text)?;
///         Ok(match package["version"].as_str() {
///             Some(version) => Verdict::pass(format!("the version is {version}")),
///             None => Verdict::fail("package.json has no version"),
///         })
///     }
/// }
/// ```
#[async_trait]
pub trait Verifier: Send + Sync {
    /// Gives a verdict on [the scope](VerifyContext::scope).
    async fn verify(&self, cx: &VerifyContext<'_>) -> Result<Verdict>;

    /// Whether this verifier judges a scope. By default it judges only the goal.
    fn applies(&self, scope: Scope) -> bool {
        scope == Scope::Goal
    }

    /// See [`Agent::respects_access`](crate::Agent::respects_access).
    fn respects_access(&self) -> bool {
        false
    }
}

for_box_and_arc!(impl Verifier {
    async fn verify(&self, cx: &VerifyContext<'_>) -> Result<Verdict> {
        (**self).verify(cx).await
    }
    fn applies(&self, scope: Scope) -> bool {
        (**self).applies(scope)
    }
    fn respects_access(&self) -> bool {
        (**self).respects_access()
    }
});

/// Judges nothing, leaving the checks to decide. A harness has this until it is given a verifier.
#[derive(Clone, Copy, Debug, Default)]
pub struct NoVerifier;

#[async_trait]
impl Verifier for NoVerifier {
    async fn verify(&self, _cx: &VerifyContext<'_>) -> Result<Verdict> {
        Ok(Verdict::inconclusive("there is no verifier"))
    }

    fn applies(&self, _scope: Scope) -> bool {
        false
    }

    fn respects_access(&self) -> bool {
        true
    }
}

/// The work that a verdict is to be about.
#[derive(Clone, Debug, PartialEq, Eq)]
pub(crate) struct Subject {
    pub(crate) scope: Scope,
    pub(crate) step: Option<Arc<Step>>,
    pub(crate) claim: Option<Claim>,
    /// The same claim before it was folded, if it was.
    pub(crate) whole_claim: Option<Box<Claim>>,
    pub(crate) result: Option<Arc<str>>,
    pub(crate) checks_show_work: bool,
    pub(crate) trace: Text,
    pub(crate) amendment: Option<Amendment>,
    pub(crate) checks: Vec<CheckResult>,
    pub(crate) span: Option<(SnapshotId, SnapshotId)>,
    pub(crate) audited: Option<SnapshotId>,
    pub(crate) left_out: Vec<LeftOut>,
    pub(crate) includes_earlier_work: bool,
    pub(crate) covered_step: Option<Arc<Step>>,
    pub(crate) may_be_left_to_goal: bool,
}

#[cfg(feature = "testing")]
impl Subject {
    pub(crate) fn new(scope: Scope) -> Self {
        Self {
            scope,
            step: None,
            claim: None,
            whole_claim: None,
            result: None,
            checks_show_work: false,
            trace: Text::default(),
            amendment: None,
            checks: Vec::new(),
            span: None,
            audited: None,
            left_out: Vec::new(),
            includes_earlier_work: false,
            covered_step: None,
            may_be_left_to_goal: false,
        }
    }
}

/// What a [`Verifier`] is given. It dereferences to the [`CallContext`].
#[derive(Clone, Copy)]
pub struct VerifyContext<'a> {
    pub(crate) call: &'a CallContext,
    pub(crate) brief: &'a Brief,
    pub(crate) subject: &'a Subject,
    pub(crate) diff: DiffSource<'a>,
    pub(crate) since: Option<&'a SnapshotId>,
    pub(crate) findings: &'a str,
    /// Where the engine learns that the step was left to the goal's verdict, if it may be.
    pub(crate) left_to_goal: Option<&'a AtomicBool>,
}

/// Where a verifier's diff comes from. The engine computes it only if the verifier asks.
#[derive(Clone, Copy)]
pub(crate) enum DiffSource<'a> {
    Workspace(Option<&'a dyn Workspace>),
    #[cfg(feature = "testing")]
    Given(&'a Diff),
}

impl VerifyContext<'_> {
    /// The goal, the contract, and what is established so far.
    pub fn brief(&self) -> &Brief {
        self.brief
    }

    /// What is to be judged.
    pub fn scope(&self) -> Scope {
        self.subject.scope
    }

    /// The step, in the step scope.
    pub fn step(&self) -> Option<&Step> {
        self.subject.step.as_deref()
    }

    /// In the step scope: whether the step began on earlier work that had not passed. That work is
    /// in the [diff](Self::diff) too, and is accepted along with the step.
    pub fn includes_earlier_work(&self) -> bool {
        // The goal's verdict may have rejected steps that no audit of their own ever saw.
        let accepted = self.subject.span.as_ref().map(|(from, _)| from);
        let reaches_back = self.since.is_some() && self.since != accepted;
        self.subject.includes_earlier_work
            || (reaches_back && self.brief.open_failure(Scope::Goal).is_some())
    }

    /// In the goal scope: the last step, if it was [left to this verdict](Self::leave_to_goal).
    pub fn covered_step(&self) -> Option<&Step> {
        self.subject.covered_step.as_deref()
    }

    /// The proposed change, in the amendment scope.
    pub fn amendment(&self) -> Option<&Amendment> {
        self.subject.amendment.as_ref()
    }

    /// What the latest executor says it did, whole, if it finished. Do not trust it.
    pub fn claim(&self) -> Option<&Claim> {
        self.subject.whole_claim.as_deref().or(self.folded_claim())
    }

    /// The [claim](Self::claim) for a prompt: a long one has only its two ends, and a reference.
    pub fn folded_claim(&self) -> Option<&Claim> {
        self.subject.claim.as_ref()
    }

    /// The goal's [typed result](crate::Goal::result_schema), whole. It fits its schema, and is
    /// otherwise only a claim. A verdict on the goal is never asked for without it.
    ///
    /// # Errors
    /// `NotFound` if there is none, and `Invalid` if it is not a `T`.
    pub fn result<T: serde::de::DeserializeOwned>(&self) -> Result<T> {
        crate::typed_result::parse(self.subject.result.as_deref())
    }

    /// Whether the user's checks, by passing, show that work was done: one of them failed before
    /// it, and every later request came with a check of its own.
    pub fn checks_show_work(&self) -> bool {
        self.subject.checks_show_work
    }

    /// The tools that the latest executor used, a line for each.
    pub fn trace(&self) -> &Text {
        &self.subject.trace
    }

    /// The checks that the engine ran on this snapshot.
    pub fn checks(&self) -> &[CheckResult] {
        &self.subject.checks
    }

    /// What changed: for a step, since the last accepted work; otherwise since the run began.
    ///
    /// It is empty where there is no workspace.
    /// Its patch is cut to 32 kB.
    pub async fn diff(&self) -> Result<Diff> {
        self.diff_within(MAX_PATCH_BYTES).await
    }

    /// The [diff](Self::diff) for a model to read: its patch names lockfiles and generated files,
    /// and does not quote them.
    pub async fn diff_for_prompt(&self) -> Result<Diff> {
        let (DiffSource::Workspace(Some(workspace)), Some((from, to))) = (self.diff, self.span())
        else {
            return self.diff().await;
        };
        let patch = workspace.patch_for_prompt(from, to, MAX_PATCH_BYTES).await?;
        Ok(self.diff_of(workspace.diff(from, to).await?, patch))
    }

    fn diff_of(&self, changes: Vec<Change>, patch: String) -> Diff {
        Diff::new(changes, patch).with_left_out(self.subject.left_out.clone())
    }

    /// `verdict` as it counts in this scope: one on the goal is [held to the contract](Verdict::held_to).
    pub fn counted(&self, verdict: Verdict) -> Verdict {
        if self.scope() == Scope::Goal { verdict.held_to(self.brief.contract()) } else { verdict }
    }

    /// Leaves the step to the verdict on the goal, if that comes next, and gives the verdict to
    /// return. It saves a costly verifier from judging the same files twice, and is only for one
    /// that judges the goal too.
    ///
    /// Another verifier can still fail the step. Otherwise the step is accepted only when the goal
    /// passes. If the goal fails, the next step's verdict covers the work of both.
    pub fn leave_to_goal(&self) -> Option<Verdict> {
        self.left_to_goal?.store(true, Ordering::Relaxed);
        Some(Verdict::abstain())
    }

    /// What a verifier that wraps this one has found, for it to weigh.
    pub fn findings(&self) -> &str {
        self.findings
    }

    /// The same call with findings, for a verifier that wraps another.
    pub fn with_findings<'b>(&'b self, findings: &'b str) -> VerifyContext<'b> {
        VerifyContext { findings, ..*self }
    }

    /// The same call with a step's diff reaching back to the last step that a verifier passed.
    #[must_use]
    pub fn since_last_audit(&self) -> Self {
        let is_step = self.scope() == Scope::Step;
        let audited = if is_step { self.subject.audited.as_ref() } else { None };
        Self { since: audited, ..*self }
    }

    /// Copies the workspace as it was before the diff, but with `paths` as they are now. Commands
    /// may write to the copy.
    ///
    /// # Errors
    /// If there is no workspace, or it cannot be copied.
    pub async fn branch_before(&self, paths: &[PathBuf]) -> Result<Branch> {
        let branch = Branch::of(self.call, self.span().map(|(from, _)| from)).await?;
        branch.bring(self.call.snapshot.as_ref(), paths).await?;
        Ok(branch)
    }

    fn span(&self) -> Option<(&SnapshotId, &SnapshotId)> {
        self.subject.span.as_ref().map(|(from, to)| (self.since.unwrap_or(from), to))
    }

    /// The [diff](Self::diff), with a patch of about `max_bytes` at most.
    pub async fn diff_within(&self, max_bytes: usize) -> Result<Diff> {
        match (self.diff, self.span()) {
            (DiffSource::Workspace(Some(workspace)), Some((from, to))) => {
                let patch = workspace.patch(from, to, max_bytes).await?;
                Ok(self.diff_of(workspace.diff(from, to).await?, patch))
            }
            (DiffSource::Workspace(_), _) => Ok(Diff::default()),
            #[cfg(feature = "testing")]
            (DiffSource::Given(diff), _) => Ok(diff.clone()),
        }
    }
}

impl Deref for VerifyContext<'_> {
    type Target = CallContext;

    fn deref(&self) -> &CallContext {
        self.call
    }
}
