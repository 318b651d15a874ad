//! The reply that is made without a model.

use std::fmt::{self, Formatter};

use super::writing::items_under;
use super::{Brief, Fact, Failure};

impl Brief {
    /// A reply made without a model: what is verified, and what is not.
    pub fn summary(&self) -> String {
        let [verified, not_done, last_words, nothing] = if self.goal.is_chinese() {
            ["已验证：", "未完成：", "执行者最后的话（未经验证）：", "没有任何步骤通过验证。"]
        } else {
            [
                "Verified:",
                "Not done:",
                "The executor's last words, which nobody verified:",
                "No step was verified.",
            ]
        };
        let summary = fmt::from_fn(|f| {
            if let Some(table) = self.scores() {
                let title = if self.goal.is_chinese() { "最佳分数：" } else { "Best score: " };
                writeln!(f, "{title}{}\n", table.standing)?;
            }
            let passing = self
                .checks
                .iter()
                .filter(|check| check.is_pass())
                .map(|check| format!("Check {check}"));
            let facts = self.facts.iter().map(Fact::to_string);
            let folded =
                (self.folded_facts > 0).then(|| format!("{} earlier steps", self.folded_facts));
            plain_list(f, verified, folded.into_iter().chain(facts).chain(passing))?;
            let failing = self.checks.iter().filter(|check| !check.is_pass());
            let failing =
                failing.map(|check| format!("Check `{}`: {}", check.command(), check.outcome()));
            let open = self.failures.iter().filter(|failure| !failure.superseded);
            plain_list(f, not_done, failing.chain(open.map(Failure::short)))?;
            let claim = self
                .rounds
                .back()
                .and_then(|note| note.claim())
                .filter(|claim| !claim.trim().is_empty());
            claim.iter().try_for_each(|claim| writeln!(f, "{last_words}\n{}", claim.trim()))
        });
        Some(summary.to_string().trim().to_owned())
            .filter(|text| !text.is_empty())
            .unwrap_or_else(|| nothing.to_owned())
    }
}

fn plain_list(
    f: &mut Formatter<'_>,
    title: &str,
    items: impl Iterator<Item = String>,
) -> fmt::Result {
    let mut items = items.peekable();
    if items.peek().is_some() {
        items_under(f, format_args!("{title}"), items)?;
        writeln!(f)?;
    }
    Ok(())
}
