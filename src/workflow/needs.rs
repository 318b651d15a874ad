//! Which items of a checklist need which.
//!
//! To try a task in vain costs a share of the budget, and to block one wrongly costs a night. So
//! an item needs another only where the plan's own conventions say so.

use std::collections::{BTreeSet, HashMap};
use std::sync::LazyLock;

use regex::Regex;

/// How a Spec Kit task begins: `T012 [P] [US1]`.
static MARKS: LazyLock<Option<Regex>> = LazyLock::new(|| {
    Regex::new(r"^[*_`]*(?:T(\d+)[a-z]?\b[*_`:.]*)?((?:\s*[*`]*\[\w+\][*`]*)*)").ok()
});
static DEPENDS: LazyLock<Option<Regex>> =
    LazyLock::new(|| Regex::new(r"(?i)depends(?: on)?:?([^)\n]*)").ok());
static IDS: LazyLock<Option<Regex>> =
    LazyLock::new(|| Regex::new(r"\bT(\d+)(?:\s*[-–]\s*T?(\d+))?").ok());

/// An item that is a step.
pub(super) struct Listed<'a> {
    pub(super) text: &'a str,
    pub(super) section: usize,
    /// Its heading is one task, such as `Task 2: Parser`, of which the items are the steps.
    pub(super) is_part_of_task: bool,
    pub(super) is_optional: bool,
    /// It writes a test that a later item is to make pass.
    pub(super) is_failing_test: bool,
}

pub(super) struct Order {
    pub(super) needs: BTreeSet<usize>,
    /// It may run at once with the item before it.
    pub(super) is_alongside: bool,
}

#[derive(Default)]
struct Marks<'a> {
    id: Option<u32>,
    is_parallel: bool,
    story: Option<&'a str>,
}

pub(super) fn work_out(items: &[Listed<'_>]) -> Vec<Order> {
    let marks: Vec<Marks<'_>> = items.iter().map(|item| marks_of(item.text)).collect();
    // A plan that marks what is independent says that the rest is not.
    let is_sequence =
        marks.iter().any(|it| it.is_parallel) || marks.iter().all(|it| it.id.is_some());
    // For each user story, and for what belongs to none: the items that nothing needs yet.
    let mut loose_ends: HashMap<Option<&str>, Vec<usize>> = HashMap::new();
    let mut before_section = HashMap::new();
    let mut wave_start = 0;
    let mut orders = Vec::new();
    for (index, (item, own)) in items.iter().zip(&marks).enumerate() {
        let mut needs = named_needs(item.text, &marks[..index]);
        let previous = index.checked_sub(1).filter(|it| items[*it].section == item.section);
        if previous.is_none() {
            before_section.clone_from(&loose_ends);
        }
        if is_sequence {
            // A parallel item is independent of its neighbours, and not of the phases before.
            let ends = if own.is_parallel { &before_section } else { &loose_ends };
            for (story, ends) in ends {
                if own.story.is_none() || story.is_none() || own.story == *story {
                    needs.extend(ends);
                }
            }
            if !own.is_parallel {
                loose_ends.retain(|story, _| own.story.is_some() && own.story != *story);
            }
        } else if item.is_part_of_task || previous.is_some_and(|it| items[it].is_failing_test) {
            needs.extend(previous);
        }
        loose_ends.entry(own.story).or_default().push(index);

        // An optional step is skipped by itself, so it shares no verdict with others.
        let may_share = |index: usize| marks[index].is_parallel && !items[index].is_optional;
        let is_alongside = may_share(index)
            && previous.is_some_and(may_share)
            && needs.iter().all(|it| *it < wave_start);
        if !is_alongside {
            wave_start = index;
        }
        orders.push(Order { needs, is_alongside });
    }
    orders
}

fn marks_of(text: &str) -> Marks<'_> {
    let Some(found) = MARKS.as_ref().and_then(|pattern| pattern.captures(text)) else {
        return Marks::default();
    };
    let tags = found.get(2).map_or("", |tags| tags.as_str());
    let mut tags = tags.split(|letter: char| !letter.is_alphanumeric());
    Marks {
        id: found.get(1).and_then(|id| id.as_str().parse().ok()),
        is_parallel: tags.clone().any(|tag| tag == "P"),
        story: tags.find(|tag| tag.starts_with("US")),
    }
}

/// The earlier items that one names, as in `(depends on T012, T014-T016)`.
fn named_needs(text: &str, earlier: &[Marks<'_>]) -> BTreeSet<usize> {
    let mut needs = BTreeSet::new();
    let (Some(depends), Some(ids)) = (&*DEPENDS, &*IDS) else { return needs };
    let Some(clause) = depends.captures(text).and_then(|found| found.get(1)) else { return needs };
    for found in ids.captures_iter(clause.as_str()).take(earlier.len()) {
        let number = |group: usize| found.get(group).and_then(|it| it.as_str().parse::<u32>().ok());
        let Some(first) = number(1) else { continue };
        let named = first..=number(2).unwrap_or(first);
        for (index, marks) in earlier.iter().enumerate() {
            if marks.id.is_some_and(|id| named.contains(&id)) {
                needs.insert(index);
            }
        }
    }
    needs
}
