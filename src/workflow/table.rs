//! A plan in TOML: `[[step]]` tables, with dependencies.

use std::collections::HashMap;

use serde::Deserialize;
use toml::Spanned;

use super::{MAX_STEPS, Workflow, step_name, task_name, waits};
use crate::settings::one_or_more;
use crate::toml_text::{self, Problem};
use crate::{BacklogTask, PathSet, Routine, Step};

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct File {
    #[serde(default, deserialize_with = "one_or_more")]
    check: Vec<String>,
    #[serde(default, alias = "steps")]
    step: Vec<Spanned<Entry>>,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct Entry {
    name: Option<String>,
    #[serde(alias = "run")]
    command: Option<String>,
    wait: Option<toml::Value>,
    job: Option<toml::Value>,
    instruction: Option<String>,
    check: Option<String>,
    needs: Option<Spanned<Vec<String>>>,
    #[serde(default, deserialize_with = "one_or_more")]
    files: Vec<String>,
    #[serde(default)]
    milestone: bool,
    #[serde(default)]
    outside_effects: bool,
    irreversible: Option<String>,
    #[serde(default)]
    gui: bool,
    #[serde(default)]
    expects_failure: bool,
}

/// A fault, and where in the text it is.
type LocatedError = (usize, String);

pub(super) fn read(text: &str) -> Result<Workflow, Problem> {
    let File { check, step: entries } = toml_text::parse(text)?;
    let workflow = in_order(&entries).map_err(|(at, fault)| Problem::at(text, Some(at), fault))?;
    Ok(Workflow { checks: check, ..workflow })
}

/// In waves: each wave's steps need only those of earlier ones, and so may run at once.
fn in_order(entries: &[Spanned<Entry>]) -> Result<Workflow, LocatedError> {
    if entries.is_empty() {
        return Err((0, "the plan has no steps: begin each with [[step]]".into()));
    }
    if let Some(extra) = entries.get(MAX_STEPS) {
        return Err((extra.span().start, format!("a plan has at most {MAX_STEPS} steps")));
    }
    let needs = needs(entries)?;
    let mut is_placed = vec![false; entries.len()];
    // Where each entry comes in the order of running.
    let mut turns = vec![0; entries.len()];
    let mut workflow = Workflow::default();
    while let Some(waiting) = is_placed.iter().position(|placed| !placed) {
        let is_ready =
            |index: &usize| !is_placed[*index] && needs[*index].iter().all(|it| is_placed[*it]);
        let wave: Vec<usize> = (waiting..entries.len()).filter(is_ready).collect();
        if wave.is_empty() {
            return Err(cycle(entries, &needs, &is_placed, waiting));
        }
        for (place, index) in wave.into_iter().enumerate() {
            let step =
                step(entries[index].get_ref()).map_err(|it| (entries[index].span().start, it))?;
            let turn = workflow.steps.len();
            let name = entries[index].get_ref().name.clone().unwrap_or_else(|| task_name(&step));
            let task = BacklogTask::new(step_name(turn), name).listed_at(index);
            workflow.tasks.push(task.needing(needs[index].iter().map(|need| turns[*need])));
            let step = step.named(step_name(turn));
            workflow.steps.push(if place > 0 { step.alongside_previous() } else { step });
            turns[index] = turn;
            is_placed[index] = true;
        }
    }
    Ok(workflow)
}

/// For each entry, those that it comes after: the ones that it names, or else the one before it.
fn needs(entries: &[Spanned<Entry>]) -> Result<Vec<Vec<usize>>, LocatedError> {
    let mut named = HashMap::new();
    for (index, entry) in entries.iter().enumerate() {
        if let Some(name) = &entry.get_ref().name
            && named.insert(name.as_str(), index).is_some()
        {
            return Err((entry.span().start, format!("two steps are named `{name}`")));
        }
    }
    let of_entry = |(index, entry): (usize, &Spanned<Entry>)| {
        let Some(needs) = &entry.get_ref().needs else {
            return Ok(Vec::from_iter(index.checked_sub(1)));
        };
        let find = |name: &String| {
            named.get(name.as_str()).copied().ok_or_else(|| {
                let hint = toml_text::nearest(name, named.keys().copied());
                let hint = hint.map(|it| format!(". Did you mean `{it}`?")).unwrap_or_default();
                (needs.span().start, format!("no step is named `{name}`{hint}"))
            })
        };
        needs.get_ref().iter().map(find).collect()
    };
    entries.iter().enumerate().map(of_entry).collect()
}

fn cycle(
    entries: &[Spanned<Entry>],
    needs: &[Vec<usize>],
    is_placed: &[bool],
    from: usize,
) -> LocatedError {
    let (mut path, mut at) = (Vec::new(), from);
    while !path.contains(&at) {
        path.push(at);
        at = needs[at].iter().copied().find(|it| !is_placed[*it]).unwrap_or(at);
    }
    let name = |index: &usize| {
        entries[*index].get_ref().name.clone().unwrap_or_else(|| format!("step {}", index + 1))
    };
    let names: Vec<_> = path.iter().skip_while(|it| **it != at).chain([&at]).map(name).collect();
    let fault = format!(
        "the steps form a cycle: {}. A step with no `needs` needs the one before it",
        names.join(" needs ")
    );
    (entries[at].span().start, fault)
}

/// The step with its instruction, and its wait or job.
fn bare_step(entry: &Entry) -> Result<Step, String> {
    if let Some(wait) = &entry.wait {
        if entry.command.is_some() || entry.job.is_some() || entry.check.is_some() {
            return Err("a step that waits has no `command`, `job` or `check`".into());
        }
        return Ok(Step::waiting(waits::wait(wait, entry.instruction.as_deref())?));
    }
    if let Some(job) = &entry.job {
        if entry.command.is_some() {
            return Err("a step has a `job` or a `command`, and not both".into());
        }
        let job = waits::job(job)?;
        return Ok(Step::new(entry.instruction.as_deref().unwrap_or(job.command())).with_job(job));
    }
    let instruction = entry.instruction.as_ref().or(entry.command.as_ref());
    Ok(Step::new(instruction.ok_or("a step needs a `command` or an `instruction`")?))
}

fn step(entry: &Entry) -> Result<Step, String> {
    let texts = [&entry.instruction, &entry.command, &entry.check];
    if texts.into_iter().flatten().any(|text| text.trim().is_empty()) {
        return Err("a step's instruction, command and check may not be empty".into());
    }
    let step = bare_step(entry)?;
    PathSet::new(&entry.files).map_err(|error| error.to_string())?;
    let step = entry.command.iter().cloned().map(Routine::Command).fold(step, Step::with_routine);
    let step =
        entry.files.iter().fold(entry.check.iter().fold(step, Step::with_check), Step::within);
    let step = if entry.milestone { step.into_milestone() } else { step };
    let step = entry.irreversible.iter().fold(step, Step::irreversible);
    let step = if entry.expects_failure { step.expecting_failure() } else { step };
    let step = if entry.gui { step.in_gui() } else { step };
    Ok(if entry.outside_effects { step.with_outside_effects() } else { step })
}
