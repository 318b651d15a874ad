//! Makes the rule that a `[[hook]]` table describes.

use crate::hooks::{CommandHook, Rule};
use crate::{Error, HookSettings, Result};

impl HookSettings {
    pub(super) fn rule(&self) -> Result<Rule> {
        let mut rules = (self.deny.iter().map(Rule::deny))
            .chain(self.ask.iter().map(Rule::ask))
            .chain(self.replace.iter().map(Rule::replace))
            .chain(self.command.iter().map(CommandHook::new).map(Rule::consult))
            .chain(self.notify.iter().map(CommandHook::notifying).map(Rule::consult));
        let (Some(rule), None) = (rules.next(), rules.next()) else {
            return Err(Error::invalid(
                "give exactly one of deny, ask, replace, command and notify",
            ));
        };
        let mut rule = rule.on(self.on.iter().copied());
        if let Some(tool) = &self.tool {
            rule = rule.for_tool(tool);
        }
        if let Some(pattern) = &self.pattern {
            rule = rule.matching(pattern)?;
        }
        Ok(rule)
    }
}
