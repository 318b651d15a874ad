//! A plan in Markdown: each unticked item is a step.

use std::ops::Range;

use pulldown_cmark::{Event, Options, Parser, Tag, TagEnd};

use super::{MAX_STEPS, Workflow};
use crate::toml_text::Problem;
use crate::{Step, excerpt};

/// Each step repeats the items that it lies in, so only this much of them.
const MAX_HEADINGS: usize = 6;
const MAX_HEADING_BYTES: usize = 2000;

/// A list item: where its text is, and whether it is ticked, if it has a box.
struct Item {
    text: Range<usize>,
    is_ticked: Option<bool>,
    has_boxes_inside: bool,
    /// How many steps there were before it.
    steps_before: usize,
}

pub(super) fn read(text: &str) -> Result<Workflow, Problem> {
    let (mut open, mut steps, mut has_ticks) = (Vec::<Item>::new(), Vec::new(), false);
    // Where a box is meant as it is: real ones, and those in code or comments.
    let mut quoted = Vec::new();
    for (event, range) in Parser::new_ext(text, Options::ENABLE_TASKLISTS).into_offset_iter() {
        match event {
            Event::Start(Tag::Item) => {
                open.push(Item {
                    text: range,
                    is_ticked: None,
                    has_boxes_inside: false,
                    steps_before: steps.len(),
                });
            }
            Event::Start(Tag::CodeBlock(_) | Tag::HtmlBlock) | Event::Code(_) => quoted.push(range),
            Event::TaskListMarker(is_ticked) => {
                quoted.push(range.clone());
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
                if item.is_ticked != Some(false) || steps.len() > item.steps_before {
                    continue;
                }
                let own = |item: &Item| text.get(item.text.clone()).unwrap_or_default().trim();
                if own(&item).is_empty() || steps.len() == MAX_STEPS {
                    let fault =
                        format!("a plan has up to {MAX_STEPS} steps, and none may be empty");
                    return Err(Problem::at(text, Some(item.text.start), fault));
                }
                let above = open.iter().skip(open.len().saturating_sub(MAX_HEADINGS));
                let above = above.map(|outer| own(outer).trim_start_matches(['-', '*', ' ']));
                let above = above.map(|outer| excerpt(outer, MAX_HEADING_BYTES));
                let above: String = above.map(|outer| format!("\n(Part of: {outer})")).collect();
                let mut step = Step::new(format!("{}{above}", own(&item)));
                if asks_for_failing_test(own(&item)) {
                    step = step.expecting_failure();
                }
                steps.push(step);
            }
            _ => {}
        }
    }
    if let Some(at) = mistyped_box(text, &quoted) {
        let fault =
            "this looks like a step and is none: write `- [ ] What to do`, with those spaces";
        return Err(Problem::at(text, Some(at), fault.to_owned()));
    }
    if !steps.is_empty() {
        return Ok(Workflow::new(steps));
    }
    let cause = match has_ticks {
        true => "the plan has no steps: every item is ticked",
        false => "the plan has no steps: write each as `- [ ] What to do`, outside any code block",
    };
    Err(Problem::at(text, Some(0), cause.to_owned()))
}

/// Whether an item says to write a test that does not pass yet. A wrong guess costs little, since
/// the checks must pass by the end anyway.
fn asks_for_failing_test(item: &str) -> bool {
    const OUTRIGHT: [&str; 6] =
        ["expected to fail", "expects failure", "should fail", "must fail", "(red)", "预期失败"];
    const WRITING: [&str; 6] = ["write", "add", "create", "写", "添加", "新增"];
    const MENDING: [&str; 5] = ["fix", "pass", "green", "修复", "通过"];

    let item = item.to_lowercase();
    let has_any = |text: &str, words: &[&str]| words.iter().any(|word| text.contains(word));
    if has_any(&item, &OUTRIGHT) {
        return true;
    }
    let Some(at) = item.find("fail").or_else(|| item.find("失败")) else { return false };
    let before = &item[..at];
    has_any(&item, &["test", "spec", "测试"])
        && has_any(before, &WRITING)
        && !has_any(before, &MENDING)
}

/// Where a line begins with an empty box that Markdown does not take for one.
fn mistyped_box(text: &str, quoted: &[Range<usize>]) -> Option<usize> {
    let is_lead =
        |it: char| it.is_whitespace() || it.is_ascii_digit() || "-*+.)>–—•、".contains(it);
    let mut end = 0;
    text.split_inclusive('\n').find_map(|line| {
        end += line.len();
        let rest = line.trim_start_matches(is_lead);
        let at = end - rest.len();
        let inside = rest.strip_prefix(['[', '［', '【'])?.trim_start();
        let near = quoted.partition_point(|range| range.end <= at);
        let is_meant = quoted.get(near).is_some_and(|range| range.contains(&at));
        (inside.starts_with([']', '］', '】']) && !is_meant).then_some(at)
    })
}
