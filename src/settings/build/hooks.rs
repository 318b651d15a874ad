//! Makes the rules that the `[[hook]]` tables describe.

use std::sync::Arc;

use super::agents::Casting;
use super::validate::missing_agent;
use crate::guard::PolicyGuard;
use crate::hooks::{CommandHook, On, Rule};
use crate::{Agent, Error, HookSettings, Result, Role, Settings};

const AROUND_STEPS: [On; 2] = [On::BeforeStep, On::AfterStep];

impl Settings {
    pub(super) fn hooks(&self, casting: &Casting<'_>) -> Result<Vec<Rule>> {
        // The executor judges its own work only if nobody else can.
        let judge = || {
            for role in [Role::Auditor, Role::Planner, Role::Executor] {
                if let Some(spec) = self.agents_for(role).first() {
                    return casting.agent(spec, Role::Planner);
                }
            }
            Err(missing_agent(Role::Executor))
        };
        let mut rules = Vec::new();
        for (number, hook) in (1..).zip(&self.hook) {
            rules.push(hook.rule(judge).map_err(|error| error.context(format!("hook {number}")))?);
        }
        Ok(rules)
    }

    pub(crate) fn has_policies(&self) -> bool {
        self.hook.iter().any(|hook| hook.policy.is_some())
    }
}

impl HookSettings {
    fn rule(&self, judge: impl Fn() -> Result<Arc<dyn Agent>>) -> Result<Rule> {
        let mut rules = (self.deny.iter().map(Rule::deny))
            .chain(self.ask.iter().map(Rule::ask))
            .chain(self.replace.iter().map(Rule::replace))
            .chain(self.command.iter().map(CommandHook::new).map(Rule::consult))
            .chain(self.notify.iter().map(CommandHook::notifying).map(Rule::consult));
        let mut rule = match (rules.next(), rules.next(), &self.policy) {
            (None, _, Some(policy)) => self.policy_rule(policy, judge()?)?,
            (Some(_), None, None) if self.on.is_empty() => {
                return Err(Error::invalid(
                    "it has no `on`: name a moment, such as \"before_step\"",
                ));
            }
            (Some(rule), None, None) => rule.on(self.on.iter().copied()),
            _ => {
                return Err(Error::invalid(
                    "give exactly one of deny, ask, replace, command and notify, or else a policy",
                ));
            }
        };
        if let Some(tool) = &self.tool {
            rule = rule.for_tool(tool);
        }
        if let Some(pattern) = &self.pattern {
            rule = rule.matching(pattern)?;
        }
        Ok(rule)
    }

    fn policy_rule(&self, policy: &str, judge: Arc<dyn Agent>) -> Result<Rule> {
        if self.tool.is_some() || !self.on.iter().all(|on| AROUND_STEPS.contains(on)) {
            return Err(Error::invalid(
                "a policy is judged at before_step and after_step, and at no other moment or tool",
            ));
        }
        if self.pattern.is_some() {
            return Err(Error::invalid(
                "a policy takes no `match`, since the step's words do not tell what it will change",
            ));
        }
        let mut moments = if self.on.is_empty() { AROUND_STEPS.to_vec() } else { self.on.clone() };
        if moments.contains(&On::BeforeStep) {
            // For the commands in a contract, which run with no step.
            moments.push(On::AfterPlan);
        }
        if moments.contains(&On::AfterStep) {
            // For work that reaches the goal with no accepted step.
            moments.push(On::BeforeVerdict);
        }
        Ok(Rule::consult(PolicyGuard::new(policy, judge)?).on(moments))
    }
}
