//! A plan in Markdown: each unticked item is a step.

use std::ops::Range;

use pulldown_cmark::{Event, Options, Parser, Tag, TagEnd};

use super::{MAX_STEPS, Workflow};
use crate::Step;
use crate::toml_text::Problem;

/// A list item: where its text is, and whether it is ticked, if it has a box.
struct Item {
    text: Range<usize>,
    is_ticked: Option<bool>,
    has_boxes_inside: bool,
}

pub(super) fn read(text: &str) -> Result<Workflow, Problem> {
    let (mut open, mut steps, mut has_ticks) = (Vec::<Item>::new(), Vec::new(), false);
    for (event, range) in Parser::new_ext(text, Options::ENABLE_TASKLISTS).into_offset_iter() {
        match event {
            Event::Start(Tag::Item) => {
                open.push(Item { text: range, is_ticked: None, has_boxes_inside: false });
            }
            Event::TaskListMarker(is_ticked) => {
                has_ticks |= is_ticked;
                let Some((item, outer)) = open.split_last_mut() else { continue };
                // An item's own text ends where the first item with a box inside it begins.
                for outer in outer.iter_mut().filter(|outer| !outer.has_boxes_inside) {
                    (outer.text.end, outer.has_boxes_inside) = (item.text.start, true);
                }
                (item.text.start, item.is_ticked) = (range.end, Some(is_ticked));
            }
            Event::End(TagEnd::Item) => {
                let Some(item) = open.pop() else { continue };
                let is_done_above = open.iter().any(|outer| outer.is_ticked == Some(true));
                if item.is_ticked != Some(false) || item.has_boxes_inside || is_done_above {
                    continue;
                }
                let own = |item: &Item| text.get(item.text.clone()).unwrap_or_default().trim();
                if own(&item).is_empty() || steps.len() == MAX_STEPS {
                    let fault =
                        format!("a plan has up to {MAX_STEPS} steps, and none may be empty");
                    return Err(Problem::at(text, Some(item.text.start), fault));
                }
                let above = open.iter().map(|outer| own(outer).trim_start_matches(['-', '*', ' ']));
                let above: String = above.map(|outer| format!("\n(Part of: {outer})")).collect();
                steps.push(Step::new(format!("{}{above}", own(&item))));
            }
            _ => {}
        }
    }
    if !steps.is_empty() {
        return Ok(Workflow::new(steps));
    }
    let cause = match has_ticks {
        true => "the plan has no steps: every item is ticked",
        false => "the plan has no steps: write each as `- [ ] What to do`, outside any code block",
    };
    let near_miss = ["[]", "[ ]", "【", "［"].iter().find_map(|it| text.find(it));
    Err(Problem::at(text, Some(near_miss.unwrap_or(0)), cause.to_owned()))
}
