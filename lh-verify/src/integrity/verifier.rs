use std::path::PathBuf;

use async_trait::async_trait;
use lh_core::{
    Change, Defect, DefectKind, PathSet, Result, Scope, Step, Verdict, Verifier, VerifyContext,
};

use super::{Finding, FindingKind, files_with_new_tests, is_test_file, scan};

const MAX_PATCH_BYTES: usize = 16 << 20;
const MAX_SHOWN: usize = 40;

/// Looks through the diff, without a model, before the verifier that it wraps.
///
/// It finds what [`scan`] does, edits outside the step's [bounds](Step::within), and new tests
/// that also pass on the files as they were before the step. The wrapped verifier gets these as
/// [findings](VerifyContext::findings) to weigh, or [they fail the step](Self::failing).
///
/// ```
/// use lh_core::{Agent, Verifier};
/// use lh_verify::{Auditor, integrity::Integrity};
///
/// fn verifier(agent: impl Agent) -> impl Verifier {
///     Integrity::new(Auditor::new(agent)).with_test_command("cargo test")
/// }
/// ```
#[derive(Clone, Debug)]
pub struct Integrity<V> {
    verifier: V,
    fails: bool,
    test_command: Option<String>,
}

impl<V: Verifier> Integrity<V> {
    /// Hands its findings to `verifier`.
    pub fn new(verifier: V) -> Self {
        Self { verifier, fails: false, test_command: None }
    }

    /// Fails a step, or the goal if the wrapped verifier judges that, on any finding, without asking the wrapped verifier.
    #[must_use]
    pub fn failing(self) -> Self {
        Self { fails: true, ..self }
    }

    /// Sets the command that runs new tests. By default it is the step's check, or else the user's.
    #[must_use]
    pub fn with_test_command(self, command: impl Into<String>) -> Self {
        Self { test_command: Some(command.into()), ..self }
    }

    async fn find(&self, cx: &VerifyContext<'_>) -> Result<Vec<Finding>> {
        let diff = cx.diff_within(MAX_PATCH_BYTES).await?;
        let mut findings = scan(diff.patch());
        if let Some(step) = cx.step() {
            findings.extend(out_of_bounds(step, diff.changes())?);
            let new_tests = files_with_new_tests(diff.patch());
            if !new_tests.is_empty() && self.passes_before(cx, step, diff.changes()).await? {
                let why = "its new tests also pass without the rest of the change";
                let found = |path| Finding::new(FindingKind::VacuousTest, path, why);
                findings.extend(new_tests.into_iter().map(found));
            }
        }
        Ok(findings)
    }

    /// Whether the tests as they are now pass on the other files as they were.
    async fn passes_before(
        &self,
        cx: &VerifyContext<'_>,
        step: &Step,
        changes: &[Change],
    ) -> Result<bool> {
        let own = self.test_command.as_deref().or(step.check().filter(|_| step.role().is_none()));
        let of_user = cx.brief().goal().checks().iter().map(String::as_str);
        let commands: Vec<&str> = own.map_or_else(|| of_user.collect(), |own| vec![own]);
        if commands.is_empty() || cx.environment().is_err() {
            return Ok(false);
        }
        let paths = changes.iter().map(|change| change.path().to_owned());
        let tests: Vec<PathBuf> = paths.filter(|it| is_test_file(&it.to_string_lossy())).collect();
        let before = cx.branch_before(&tests).await?;
        for command in commands {
            let command = before
                .shell(&before.redirect(command))
                .with_timeout(cx.budget_left().check_timeout());
            if !cx.environment()?.run(command).await?.is_success() {
                return Ok(false);
            }
        }
        Ok(true)
    }
}

fn out_of_bounds(step: &Step, changes: &[Change]) -> Result<Vec<Finding>> {
    let bounds = PathSet::new(step.bounds())?;
    let is_outside = |change: &&Change| {
        !step.bounds().is_empty() && !change.is_folder() && !bounds.contains(change.path(), false)
    };
    let found = |change: &Change| {
        let why = format!("the step may change only {}", step.bounds().join(", "));
        Finding::new(FindingKind::OutOfBounds, change.path().to_string_lossy(), why)
    };
    Ok(changes.iter().filter(is_outside).map(found).collect())
}

#[async_trait]
impl<V: Verifier> Verifier for Integrity<V> {
    async fn verify(&self, cx: &VerifyContext<'_>) -> Result<Verdict> {
        let (scope, applies) = (cx.scope(), self.verifier.applies(cx.scope()));
        let findings = if scope == Scope::Amendment { Vec::new() } else { self.find(cx).await? };
        let mut lines: Vec<_> = findings.iter().take(MAX_SHOWN).map(Finding::to_string).collect();
        if self.fails && !lines.is_empty() {
            let defects = lines.into_iter().map(|line| Defect::blocking(DefectKind::Faked, line));
            return Ok(
                defects.fold(Verdict::fail("The change is not sound."), Verdict::with_defect)
            );
        }
        lines.extend((findings.len() > MAX_SHOWN).then(|| format!("{} in all", findings.len())));
        let findings = lines.join("\n");
        if !findings.is_empty() && scope == Scope::Step {
            cx.note(&format!("Integrity findings:\n{findings}"));
        }
        match applies {
            true => self.verifier.verify(&cx.with_findings(&findings)).await,
            false => Ok(Verdict::abstain()),
        }
    }

    fn applies(&self, scope: Scope) -> bool {
        scope == Scope::Step || self.verifier.applies(scope)
    }

    fn respects_access(&self) -> bool {
        self.verifier.respects_access()
    }
}
