//! Ticks the boxes of a Markdown plan, and changes no other byte of it.

use std::collections::HashMap;
use std::fs::{self, File};
use std::os::unix::fs::FileExt;
use std::path::{Path, PathBuf};

use super::markdown::Document;
use super::{BoxKey, Workflow};
use crate::{Claim, Error, Executor, Result, StepContext, Ticker, async_trait, read_text};

/// The [`Ticker`] of a Markdown checklist, from [`Workflow::ticker`].
///
/// It finds each box by its item's first line, so the file may be edited meanwhile. An item whose
/// boxes are all ticked, optional ones aside, is ticked too.
#[derive(Clone, Debug)]
pub struct PlanTicker {
    pub(super) file: PathBuf,
    /// By the name of each one's step.
    pub(super) boxes: HashMap<String, BoxKey>,
}

#[async_trait]
impl Ticker for PlanTicker {
    fn file(&self) -> &Path {
        &self.file
    }

    async fn tick(&self, done: &[String], undone: &[String]) -> Result<()> {
        let text = read_plan(&self.file)?;
        let document = Document::parse(&text);
        let keys = document.keys().into_iter().enumerate();
        let items: HashMap<_, usize> =
            keys.filter_map(|(index, key)| Some((key?, index))).collect();
        let mut marks = HashMap::new();
        let mut missing = None;
        for (steps, is_ticked) in [(done, true), (undone, false)] {
            for key in steps.iter().filter_map(|step| self.boxes.get(step)) {
                match items.get(&(key.line.as_str(), key.repeat)) {
                    Some(item) => _ = marks.insert(*item, is_ticked),
                    None => missing = Some(&key.line),
                }
            }
        }
        self.mark_headings(&document, &mut marks);
        write_marks(&self.file, &document, &marks)?;
        match missing {
            Some(line) => {
                Err(Error::invalid(format!("{} no longer has “{line}”", self.file.display())))
            }
            None => Ok(()),
        }
    }
}

impl PlanTicker {
    /// Adds the marks of the items that are only headings for those in `marks`.
    fn mark_headings(&self, document: &Document<'_>, marks: &mut HashMap<usize, bool>) {
        let keys = document.keys();
        let is_step = |index: usize| {
            self.boxes.values().any(|own| keys[index] == Some((own.line.as_str(), own.repeat)))
        };
        let mut is_affected = vec![false; document.items.len()];
        let mut has_open = vec![false; document.items.len()];
        // Backwards, so that each item comes after all that is inside it.
        for (index, item) in document.items.iter().enumerate().rev() {
            if is_affected[index] && item.checkbox.is_some() && !is_step(index) {
                marks.insert(index, !has_open[index]);
            }
            let Some(parent) = item.parent else { continue };
            let is_open = marks.get(&index).map_or(item.is_open(), |is_ticked| !is_ticked);
            if !item.is_optional || document.items[parent].is_optional {
                is_affected[parent] |= is_affected[index] || marks.contains_key(&index);
                has_open[parent] |= has_open[index] || is_open;
            }
        }
    }
}

/// An executor whose own ticks in the plan are taken back, since only a verdict may tick a box.
#[derive(Debug)]
pub(crate) struct LeavesBoxes<E> {
    pub(crate) executor: E,
    /// From the top of the workspace.
    pub(crate) file: PathBuf,
}

#[async_trait]
impl<E: Executor> Executor for LeavesBoxes<E> {
    async fn execute(&self, cx: &StepContext<'_>) -> Result<Claim> {
        let file = cx.folder()?.join(&self.file);
        let before = read_plan(&file).unwrap_or_default();
        let notice = format!(
            "Tick no box in {}: the harness does, once a task is verified.",
            self.file.display()
        );
        let brief = cx.brief().clone().with_notice(notice);
        let claim = self.executor.execute(&cx.with_brief(&brief)).await;
        if let Err(error) = take_back_ticks(&file, &before) {
            tracing::debug!(%error, "the plan is left as the executor has it");
        }
        claim
    }
}

fn take_back_ticks(file: &Path, before: &str) -> Result<()> {
    let after = read_plan(file)?;
    if after == before {
        return Ok(());
    }
    let before = Document::parse(before);
    let was_open: HashMap<_, _> = before
        .keys()
        .into_iter()
        .zip(&before.items)
        .map(|(key, item)| (key, item.is_open()))
        .collect();
    let after = Document::parse(&after);
    let has_same_items = before.items.len() == after.items.len();
    let mut marks = HashMap::new();
    for (index, key) in after.keys().iter().enumerate() {
        // An item that was reworded too is known by its place.
        let by_place = || has_same_items && before.items[index].is_open();
        if was_open.get(key).copied().unwrap_or_else(by_place) {
            marks.insert(index, false);
        }
    }
    write_marks(file, &after, &marks)
}

fn read_plan(file: &Path) -> Result<String> {
    // An agent may have left a pipe there, or a link to a file that it cannot write to.
    if file.canonicalize().ok().as_deref() != Some(file) || !file.is_file() {
        return Err(Error::invalid(format!(
            "{} is gone, or is no longer a plain file",
            file.display()
        )));
    }
    read_text(file, Workflow::MAX_BYTES)
}

/// Writes one byte for each box that changes, so the encoding and the line endings stay, and a
/// crash cannot damage the file.
fn write_marks(file: &Path, document: &Document<'_>, marks: &HashMap<usize, bool>) -> Result<()> {
    let mut wanted = HashMap::new();
    for (index, is_ticked) in marks {
        if let Some(checkbox) = document.items[*index].checkbox
            && checkbox.is_ticked != *is_ticked
        {
            wanted.insert(checkbox.at, if *is_ticked { b'x' } else { b' ' });
        }
    }
    if wanted.is_empty() {
        return Ok(());
    }
    let failed = |error| Error::other(format!("cannot write to {}: {error}", file.display()));
    let bytes = fs::read(file).map_err(failed)?;
    let (bracket, low_byte): (&[u8], usize) = match bytes[..] {
        [0xff, 0xfe, ..] => (b"[\0", 0),
        [0xfe, 0xff, ..] => (b"\0[", 1),
        _ => (b"[", 0),
    };
    let units = bytes.chunks(bracket.len()).enumerate();
    let in_file: Vec<usize> =
        units.filter(|(_, unit)| *unit == bracket).map(|(at, _)| at).collect();
    let in_text: Vec<usize> = document.text.match_indices('[').map(|(at, _)| at).collect();
    if in_file.len() != in_text.len() {
        return Err(Error::other(format!("{} was being edited", file.display())));
    }
    let output = File::options().write(true).open(file).map_err(failed)?;
    for (at, unit) in in_text.into_iter().zip(in_file) {
        if let Some(mark) = wanted.get(&at) {
            let offset = (unit + 1) * bracket.len() + low_byte;
            output.write_all_at(&[*mark], offset as u64).map_err(failed)?;
        }
    }
    output.sync_data().map_err(failed)
}
