//! What a checklist says around each of its steps.

use std::collections::HashMap;

use serde::{Deserialize, Serialize};

use super::markdown::{Document, Item};
use crate::excerpt;

const MAX_HEADING_BYTES: usize = 300;
const MAX_OUTER_TEXT_BYTES: usize = 1500;
const MAX_TEXT_BEFORE_BYTES: usize = 4000;
const MAX_TEXT_AFTER_BYTES: usize = 8000;

/// The sections that hold steps, and those above them. Each is kept once, however many steps it has.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub(super) struct Outline {
    sections: Vec<Part>,
    /// For each step, its section and its place in that section's text.
    places: Vec<(usize, usize)>,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
struct Part {
    heading: String,
    text: String,
    parent: Option<usize>,
}

/// Whether a heading names one task, as `### Task 2: Parser` and `## Iteration 3` do.
pub(super) fn is_task_heading(heading: &str) -> bool {
    let title = heading.trim_start_matches(['#', '*', ' ']).to_lowercase();
    ["task", "iteration", "任务"].iter().any(|word| {
        let rest = title.strip_prefix(word).unwrap_or_default();
        rest.trim_start().starts_with(|letter: char| letter.is_ascii_digit())
    })
}

impl Outline {
    pub(super) fn of(document: &Document<'_>, steps: &[&Item]) -> Self {
        let mut lists: HashMap<usize, Vec<&Item>> = HashMap::new();
        for item in document.items.iter().filter(|item| item.parent.is_none() && item.has_box()) {
            lists.entry(item.section).or_default().push(item);
        }
        let mut outline = Self::default();
        let mut kept = HashMap::new();
        for step in steps {
            let (part, has_items) = outline.keep(document, step.section, &lists, &mut kept);
            let start = document.sections[step.section].body.start;
            let place = if has_items { step.whole.start.saturating_sub(start) } else { 0 };
            outline.places.push((part, place));
        }
        outline
    }

    /// Keeps a section and those above it. Gives its index, and whether its text has its items.
    fn keep(
        &mut self,
        document: &Document<'_>,
        index: usize,
        lists: &HashMap<usize, Vec<&Item>>,
        kept: &mut HashMap<usize, (usize, bool)>,
    ) -> (usize, bool) {
        if let Some(known) = kept.get(&index) {
            return *known;
        }
        let section = &document.sections[index];
        let parent = section.parent.map(|parent| self.keep(document, parent, lists, kept).0);
        let heading = document.slice(&section.heading).trim();

        let mut gaps = Vec::new();
        let mut from = section.body.start;
        for item in lists.get(&index).into_iter().flatten() {
            gaps.push(document.slice(&(from..item.whole.start)));
            from = item.whole.end;
        }
        // The other items of a plain list are other tasks, and would only tempt an executor. But
        // prose between items is about them, and the steps of one task explain each other.
        let has_items =
            is_task_heading(heading) || gaps.iter().skip(1).any(|gap| !gap.trim().is_empty());
        gaps.push(document.slice(&(from..section.body.end)));
        let text = if has_items { document.slice(&section.body).to_owned() } else { gaps.concat() };

        let heading = excerpt(heading, MAX_HEADING_BYTES).into_owned();
        self.sections.push(Part { heading, text, parent });
        kept.insert(index, (self.sections.len() - 1, has_items));
        (self.sections.len() - 1, has_items)
    }

    /// The headings above a step, each with its text.
    pub(super) fn around(&self, step: usize) -> String {
        let Some(&(index, place)) = self.places.get(step) else { return String::new() };
        let Some(own) = self.sections.get(index) else { return String::new() };
        // Of a long section, what lies near the step matters most.
        let (before, after) = own.text.split_at_checked(place).unwrap_or(("", &own.text));
        let cut = after.floor_char_boundary(MAX_TEXT_AFTER_BYTES);
        let mut text = format!("{}{}", excerpt(before, MAX_TEXT_BEFORE_BYTES), &after[..cut]);
        if cut < after.len() {
            text += "\n[… the plan has the rest …]";
        }
        let mut pieces = vec![text, own.heading.clone()];
        let mut above = own.parent.filter(|parent| *parent < index);
        while let Some((index, part)) = above.and_then(|it| Some((it, self.sections.get(it)?))) {
            pieces.push(excerpt(part.text.trim(), MAX_OUTER_TEXT_BYTES).into_owned());
            pieces.push(part.heading.clone());
            above = part.parent.filter(|parent| *parent < index);
        }
        let pieces =
            pieces.iter().rev().map(|piece| piece.trim()).filter(|piece| !piece.is_empty());
        pieces.collect::<Vec<_>>().join("\n\n")
    }
}
