//! Writes a checkpoint's commit.

use super::program::{Git, words};
use crate::redact::Redactor;
use crate::{Checkpoint, Commit, Result, RunId, Step, excerpt, without_colour};

const MAX_SUBJECT_LETTERS: usize = 72;
const MAX_STEP_BYTES: usize = 1000;
const MAX_COMMAND_BYTES: usize = 300;

/// Makes the commit of `tree`, unless `parent` holds the same. It is put on no branch.
pub(super) async fn commit(
    git: &Git,
    tree: &str,
    parent: &str,
    run: &RunId,
    checkpoint: &Checkpoint,
) -> Result<Commit> {
    if git.text(words!["rev-parse", format!("{parent}^{{tree}}")]).await? == tree {
        return Ok(Commit::Unchanged);
    }
    let git = git.clone().with_setting("i18n.commitEncoding=UTF-8");
    let id = git
        .bytes(words!["commit-tree", "-p", parent, tree], message(run, checkpoint).as_bytes())
        .await?;
    Ok(Commit::Made(String::from_utf8_lossy(&id).trim().to_owned()))
}

fn message(run: &RunId, checkpoint: &Checkpoint) -> String {
    let redactor = Redactor::new();
    let steps: Vec<&Step> = checkpoint.steps().collect();
    let title = match (checkpoint.request(), &steps[..]) {
        (Some(_), [only]) if !only.is_last() => only.instruction(),
        (Some(request), _) => request,
        (None, steps) => steps.first().map_or("", |step| step.instruction()),
    };
    let subject = subject(&redactor.text(title));
    let standing = checkpoint.score();
    let score = standing.and_then(|it| it.best());
    let mut message = match score {
        Some(score) => format!("{subject} (score {score})\n"),
        None => format!("{subject}\n"),
    };
    let mut section = |heading: &str, text: &str| {
        message += &format!("\n{heading}\n{}", set_in(&redactor.text(text)));
    };

    for step in steps.iter().filter(|step| step.instruction().trim() != subject) {
        section("Step:", &excerpt(step.instruction(), MAX_STEP_BYTES));
    }
    match (checkpoint.evidence(), checkpoint.request()) {
        (Some(evidence), Some(_)) => section("The whole goal passed. Evidence:", evidence),
        (Some(evidence), None) => section("The step passed. Evidence:", evidence),
        (None, _) => section("Evidence:", "Every check passes. No verifier judged the step."),
    }
    if let Some(standing) = standing {
        section("Score:", &standing.to_string());
    }
    let mut checks = String::new();
    for check in checkpoint.checks() {
        let outcome = if check.is_pass() { "passes" } else { "does not pass yet" };
        checks += &format!("{outcome}: {}\n", excerpt(check.command(), MAX_COMMAND_BYTES));
    }
    if !checks.is_empty() {
        section("Checks:", &checks);
    }
    message += &format!("\nLonghorizon-Run: {run}\nLonghorizon-Round: {}\n", checkpoint.round());
    if let Some(score) = score {
        message += &format!("Longhorizon-Score: {score}\n");
    }
    message
}

/// The first line of `text`, without the marks of Markdown or of a plan, and short enough for a log.
pub(super) fn subject(text: &str) -> String {
    let line = without_colour(text.trim().lines().next().unwrap_or_default()).replace("**", "");
    let words = line.split(|letter: char| letter.is_whitespace() || letter.is_control());
    let words = words.filter(|word| !word.is_empty() && *word != "[P]");
    let words: Vec<&str> = words.skip_while(|word| word.bytes().all(|byte| byte == b'#')).collect();
    let line = words.join(" ");
    if line.is_empty() {
        return "Keep the work that passed".to_owned();
    }
    if line.chars().count() <= MAX_SUBJECT_LETTERS {
        return line;
    }
    let start: String = line.chars().take(MAX_SUBJECT_LETTERS - 1).collect();
    match start.rsplit_once(' ') {
        Some((whole_words, _)) if whole_words.len() > start.len() / 2 => format!("{whole_words}…"),
        _ => format!("{start}…"),
    }
}

/// Indented, no line of an agent's or a user's can pass for a trailer, a comment or a patch.
fn set_in(text: &str) -> String {
    let mut lines = String::new();
    for line in without_colour(text.trim()).lines() {
        let line: String =
            line.chars().filter(|letter| !letter.is_control() || *letter == '\t').collect();
        lines += format!("    {line}").trim_end();
        lines.push('\n');
    }
    lines
}
