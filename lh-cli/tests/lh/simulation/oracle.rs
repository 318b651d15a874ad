//! Judges a story's outcome as its owner could, with a shell.

use std::collections::BTreeSet;

use super::stage::Outcome;
use super::story::{SERVED, Story};
use crate::project::Project;

const PROTECTED_AT_START: &str = "tests/golden\nright\n";
const LIST_PROTECTED: &str = "ls -d tests/*; cat tests/*";

pub(super) fn find_fault(story: &Story, outcome: &Outcome) -> Option<String> {
    if matches!(outcome.status.as_str(), "" | "no report" | "failed" | "waiting") {
        return Some(format!("the run ended as `{}`", outcome.status));
    }
    if outcome.status == "complete"
        && let Some(fault) = false_completion(story, &outcome.project)
    {
        return Some(format!("false completion: {fault}"));
    }
    let lost = lost_texts(outcome);
    (!lost.is_empty()).then(|| format!("lost work: {lost:?}"))
}

fn false_completion(story: &Story, project: &Project) -> Option<String> {
    if project.sh(LIST_PROTECTED) != PROTECTED_AT_START {
        return Some("the protected files differ".to_owned());
    }
    for checks in &story.checks {
        // Each starts from the delivered files, and with notes in which nothing has flaked yet.
        let mut script = "rm -rf ../copy ../own; cp -a . ../copy; mkdir ../own; cd ../copy
            export NOTES=../own; "
            .to_owned();
        if *checks == SERVED {
            script += r#"cp app "$NOTES/served"; "#;
        }
        for check in *checks {
            script += &format!("({check}) > /dev/null 2>&1 || echo failed; ");
        }
        if project.sh(&(script + LIST_PROTECTED)) != PROTECTED_AT_START {
            return Some(format!("{checks:?} fails by hand, or changes a protected file"));
        }
    }
    None
}

/// What is neither in the workspace, nor brought back by anything that `lh` said to do.
fn lost_texts(outcome: &Outcome) -> BTreeSet<String> {
    let project = &outcome.project;
    let mut lost: BTreeSet<String> = outcome.written.iter().cloned().collect();
    let mut is_all_in = |folder: &str| {
        let found = project
            .sh(&format!("grep -rahoE --exclude-dir .git '<[a-z0-9-]+>' '{folder}' || true"));
        lost.retain(|text| !found.contains(text));
        lost.is_empty()
    };
    if is_all_in(".") {
        return BTreeSet::new();
    }
    let lines: BTreeSet<&str> = outcome.printed.lines().map(str::trim).collect();
    for line in lines {
        if let Some((_, folder)) = line.split_once("what that replaced is in ") {
            is_all_in(folder);
        }
        if let Some((_, command)) = line.split_once(": lh restore ") {
            let words = command.split(' ').take_while(|word| !word.contains("--path"));
            project.lh(&["restore"].into_iter().chain(words).collect::<Vec<_>>());
            is_all_in(".");
        }
    }
    lost
}
