//! How a step or the goal reaches its verdict: protected paths, then checks, then the verifier.

use super::calls::is_interruption;
use super::plan::Attempt;
use super::{CheckOrder, State, Work};
use crate::traits::Subject;
use crate::{
    CheckResult, Defect, DefectKind, Event, Outcome, Requirement, Role, Scope, Verdict, excerpt,
};

const MAX_FAILURES_SHOWN: usize = 4;
const MAX_COMMAND_BYTES: usize = 200;

impl State {
    pub(super) fn judge_protected_paths(&self) -> Option<Work> {
        let changed =
            Some(&self.plan.attempt.as_ref()?.protected).filter(|changed| !changed.is_empty())?;
        let defect = Defect::blocking(DefectKind::ProtectedPath, changed.to_string());
        Some(self.give(
            Scope::Step,
            Verdict::fail("The step changed protected paths.").with_defect(defect),
        ))
    }

    pub(super) fn judge_step(&self) -> Option<Work> {
        let attempt = self.plan.attempt.as_ref()?;
        if let Some(reason) = &attempt.veto {
            return Some(self.give(Scope::Step, Verdict::fail(format!("Denied: {reason}"))));
        }
        let error = attempt.ending.as_ref().and_then(|ending| ending.as_ref().err());
        if let Some(error) = error.filter(|error| error.had_no_effect() && !attempt.changed) {
            return Some(if is_interruption(error) {
                Work::Decide(Event::Retrying { goal_first: false })
            } else {
                self.give(Scope::Step, Verdict::fail(format!("The step did not start: {error}")))
            });
        }
        if let Some(work) = self.step_checks(attempt) {
            return Some(work);
        }
        let slipped = self.ratchet.slipped().map(|result| (result, DefectKind::Regression));
        if let Some(verdict) = failing(
            slipped.chain(attempt.check.iter().map(|result| (result, DefectKind::PlannerCheck))),
        ) {
            return Some(self.give(Scope::Step, verdict));
        }
        if self.has_verifier(Scope::Step) && !attempt.abstained {
            return Some(self.call_verifier(Scope::Step));
        }
        Some(match (&attempt.check, error) {
            (Some(check), _) => self.give(Scope::Step, passing([check])),
            (None, None) => Work::Decide(Event::Unjudged),
            (None, Some(error)) => self.settle_unfinished(attempt, error),
        })
    }

    /// Decides about a step that did not finish and that nobody can judge.
    ///
    /// Checks that have passed all along say nothing about it, so they never stand in for the rest.
    fn settle_unfinished(&self, attempt: &Attempt, error: &crate::Error) -> Work {
        let has_goal_verifier = self.has_verifier(Scope::Goal);
        if !is_interruption(error) {
            return if attempt.step.is_last() && (has_goal_verifier || self.ratchet.has_failed) {
                Work::Decide(Event::Unjudged)
            } else {
                self.give(
                    Scope::Step,
                    Verdict::inconclusive(format!("The executor did not finish: {error}")),
                )
            };
        }
        Work::Decide(if self.ratchet.has_failed && self.ratchet.all_pass() {
            Event::Unjudged
        } else {
            Event::Retrying { goal_first: has_goal_verifier && self.ratchet.all_pass() }
        })
    }

    fn step_checks(&self, attempt: &Attempt) -> Option<Work> {
        if attempt.checked || !self.setup.policy.verify {
            return None;
        }
        let step = &attempt.step;
        let order = if step.is_last() {
            self.goal_checks()
        } else {
            let acts_unseen = step.has_outside_effects() || step.service().is_some();
            let reusable = !acts_unseen && self.ratchet.was_read_on(self.files.current.as_ref());
            let user = if reusable { Vec::new() } else { self.user_checks() };
            CheckOrder { scope: Some(Scope::Step), user, ..CheckOrder::default() }
        };
        CheckOrder { step: step.check().map(str::to_owned), ..order }.into_work()
    }

    pub(super) fn judge_goal(&self) -> Option<Work> {
        if !self.plan.done {
            return None;
        }
        let Some(checks) = &self.proof.checks else {
            return Some(
                self.goal_checks().into_work().unwrap_or_else(|| self.call_verifier(Scope::Goal)),
            );
        };
        let user = checks.user.iter().map(|result| {
            (
                result,
                if self.ratchet.holds(result.command()) {
                    DefectKind::Regression
                } else {
                    DefectKind::Unfinished
                },
            )
        });
        Some(
            match failing(
                user.chain(checks.contract.iter().map(|result| (result, DefectKind::PlannerCheck))),
            ) {
                Some(verdict) => self.give(Scope::Goal, verdict),
                None if self.has_verifier(Scope::Goal) => self.call_verifier(Scope::Goal),
                None => self.give(Scope::Goal, passing(checks.all())),
            },
        )
    }

    pub(super) fn is_goal_proved(&self) -> bool {
        let checks_pass = match &self.proof.checks {
            Some(checks) => checks.all().all(CheckResult::is_pass),
            None => self.goal_checks().into_work().is_none(),
        };
        self.proof.passed.is_some() && checks_pass
    }

    fn goal_checks(&self) -> CheckOrder {
        let contract = self.plan.contract.requirements().iter().filter_map(Requirement::check);
        CheckOrder {
            scope: Some(Scope::Goal),
            user: self.user_checks(),
            step: None,
            contract: contract.map(str::to_owned).collect(),
        }
    }

    pub(super) fn user_checks(&self) -> Vec<(String, bool)> {
        self.goal
            .checks()
            .iter()
            .map(|command| (command.clone(), self.ratchet.holds(command)))
            .collect()
    }

    /// Calls the verifier, unless it has failed so often that the verdict is inconclusive.
    pub(super) fn call_verifier(&self, scope: Scope) -> Work {
        if let Some(fault) = self
            .calls
            .fault_of(Role::Auditor)
            .filter(|fault| fault.tries >= self.setup.policy.tries)
        {
            let reason = format!(
                "The verifier gave no usable verdict in {} tries: {}",
                fault.tries, fault.error
            );
            return self.give(scope, Verdict::inconclusive(reason));
        }
        let attempt = self.plan.attempt.as_ref();
        let (from, left_out, checks) = match scope {
            Scope::Step => {
                let own = attempt.and_then(|attempt| attempt.check.as_ref());
                (
                    &self.files.accepted,
                    self.files.left_out_by_step(),
                    self.ratchet.results().chain(own).cloned().collect(),
                )
            }
            Scope::Goal => {
                let checks = self.proof.checks.iter().flat_map(|checks| checks.all());
                (&self.files.start, &self.files.left_out[..], checks.cloned().collect())
            }
            Scope::Amendment => (
                &self.files.start,
                &self.files.left_out[..],
                self.ratchet.results().cloned().collect(),
            ),
        };
        let subject = Subject {
            step: attempt.map(|attempt| attempt.step.clone()),
            claim: self.plan.claim.clone(),
            trace: self.plan.trace.clone(),
            amendment: self.plan.amendment.clone().filter(|_| scope == Scope::Amendment),
            checks,
            span: from.clone().zip(self.files.current.clone()),
            audited: self.files.audited.as_ref().or(self.files.start.as_ref()).cloned(),
            left_out: left_out.to_vec(),
            scope,
        };
        Work::Verify(self.brief(Role::Auditor).into(), Box::new(subject))
    }

    fn give(&self, scope: Scope, verdict: Verdict) -> Work {
        Work::Decide(Event::Judged { scope, verdict, snapshot: self.files.current.clone() })
    }
}

/// The verdict of checks of which any did not pass, each with the defect that its failure is.
fn failing<'a>(results: impl Iterator<Item = (&'a CheckResult, DefectKind)>) -> Option<Verdict> {
    let results: Vec<_> = results.filter(|(result, _)| !result.is_pass()).collect();
    let mut shown: Vec<String> = results
        .iter()
        .take(MAX_FAILURES_SHOWN)
        .map(|(result, _)| format!("Check {result}"))
        .collect();
    match results.len() - shown.len() {
        0 if shown.is_empty() => return None,
        0 => {}
        more => shown.push(format!("{more} more checks did not pass.")),
    }
    let defects = results.iter().filter(|(result, _)| result.outcome() == Outcome::Fail).map(
        |(result, kind)| {
            let command = excerpt(result.command(), MAX_COMMAND_BYTES);
            let what =
                if *kind == DefectKind::Regression { "had passed and now fails" } else { "fails" };
            Defect::blocking(*kind, format!("`{command}` {what}"))
        },
    );
    let verdict = Verdict::inconclusive(shown.join("\n"));
    Some(defects.fold(verdict, Verdict::with_defect))
}

fn passing<'a>(results: impl IntoIterator<Item = &'a CheckResult>) -> Verdict {
    let commands = results
        .into_iter()
        .map(|result| format!("`{}`", excerpt(result.command(), MAX_COMMAND_BYTES)));
    Verdict::pass(format!("{} exited 0.", commands.collect::<Vec<_>>().join(", ")))
}
