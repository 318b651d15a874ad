//! A pull request's description.

use super::message::subject;
use crate::redact::Redactor;
use crate::{Basis, Outcome, Standing, State, Status, TaskStatus, excerpt, without_colour};

const MAX_TEXT_BYTES: usize = 1000;
const MAX_REPLY_BYTES: usize = 6000;
/// GitHub takes 65,536 characters.
const MAX_BYTES: usize = 60_000;

/// A pull request's description in Markdown: how the run ended, each task and requirement with its
/// evidence, and what needs a look. Its first line is a heading that can serve as the title.
///
/// What people and agents wrote stays text, so it mentions nobody and closes no issue. What looks
/// like a key is redacted.
pub fn pull_request(state: &State) -> String {
    let mut page = Page { text: String::new(), redactor: Redactor::new(), is_cut: false };
    let title = page.inline(&subject(state.goal().text()));
    page.text += &format!("# {title}\n\n");
    match state.ending() {
        Some((Status::Complete, _)) => page.text += "The goal is **verified**.\n",
        Some((status, reason)) => {
            page.text += &format!("The goal is **not verified**: the run ended {status}.\n");
            page.quote("", reason, MAX_TEXT_BYTES);
        }
        None => page.text += "The goal is **not verified**: the run has not ended.\n",
    }

    // First, so that no limit on length can cost it.
    let caveats = state.caveats().into_iter().map(|caveat| caveat.to_string());
    let concerns = state.concerns().into_iter().map(|concern| concern.to_string());
    let needs_a_look: Vec<String> = caveats.chain(concerns).collect();
    if !needs_a_look.is_empty() {
        page.text += "\n## Needs a look\n\n";
    }
    for text in needs_a_look {
        page.item("", &text, "");
    }

    page.text += "\n## Requirements\n\n";
    for standing in state.standings() {
        let mark = if standing.outcome() == Some(Outcome::Pass) { "[x] " } else { "[ ] " };
        let number = standing.number().map(|number| format!("R{number}: ")).unwrap_or_default();
        page.item(&format!("{mark}{number}"), standing.text(), &evidence_of(&standing));
    }
    let tasks = state.tasks();
    if !tasks.is_empty() {
        page.text += "\n## Tasks\n\n";
    }
    for task in tasks {
        let mark = if task.status() == TaskStatus::Done { "[x]" } else { "[ ]" };
        page.item(&format!("{mark} **{}**: ", task.status()), task.name(), task.evidence());
    }
    if page.is_cut {
        page.text += "\nThere is more than fits here. The run's own record has all of it.\n";
    } else if state.ending().is_some_and(|(status, _)| status == Status::Complete) {
        page.text += "\n## The run's reply\n";
        page.quote(
            "",
            &state.reply(),
            MAX_REPLY_BYTES.min(MAX_BYTES.saturating_sub(page.text.len())),
        );
    }
    page.text + &format!("\nLonghorizon run `{}`.\n", state.setup().run())
}

fn evidence_of(standing: &Standing) -> String {
    let Some(outcome) = standing.outcome() else { return "Not verified.".to_owned() };
    let evidence = standing.audit_evidence().unwrap_or(standing.evidence()).trim();
    match standing.basis() {
        Some(Basis::Check) => format!("{outcome}, by a check: {evidence}"),
        Some(Basis::Goal) if standing.number().is_some() => {
            "Covered only by the verdict on the whole goal.".to_owned()
        }
        _ => format!("{outcome}: {evidence}"),
    }
}

struct Page {
    text: String,
    redactor: Redactor,
    is_cut: bool,
}

impl Page {
    fn item(&mut self, lead: &str, text: &str, evidence: &str) {
        if self.text.len() > MAX_BYTES - 4 * MAX_TEXT_BYTES {
            self.is_cut = true;
            return;
        }
        let text = self.inline(text);
        self.text += &format!("- {lead}{text}\n");
        if !evidence.trim().is_empty() {
            self.quote("  ", evidence, MAX_TEXT_BYTES);
        }
    }

    /// Text on one line. A forge finds mentions and references in anything but code.
    fn inline(&self, text: &str) -> String {
        let text =
            self.clean(text, MAX_TEXT_BYTES).split_whitespace().collect::<Vec<_>>().join(" ");
        let is_plain =
            |letter: char| letter.is_alphanumeric() || " .,;'\"()?%/“”，。：、-".contains(letter);
        if text.chars().all(is_plain) && text.starts_with(char::is_alphabetic) {
            return text;
        }
        // A check comes as code already.
        let inner = text.strip_prefix('`').and_then(|rest| rest.strip_suffix('`'));
        let text = inner.filter(|inner| !inner.contains('`')).unwrap_or(&text);
        let fence = "`".repeat(longest_backticks(text) + 1);
        format!("{fence} {text} {fence}")
    }

    fn quote(&mut self, indent: &str, text: &str, max_bytes: usize) {
        let text = self.clean(text, max_bytes);
        let fence = "`".repeat(longest_backticks(&text).max(2) + 1);
        self.text += &format!("\n{indent}{fence}text\n");
        for line in text.lines() {
            self.text += &format!("{indent}{line}\n");
        }
        self.text += &format!("{indent}{fence}\n");
    }

    fn clean(&self, text: &str, max_bytes: usize) -> String {
        let text = self.redactor.text(&without_colour(text.trim())).replace('\r', "\n");
        excerpt(&text, max_bytes).into_owned()
    }
}

fn longest_backticks(text: &str) -> usize {
    text.split(|letter| letter != '`').map(str::len).max().unwrap_or_default()
}
