//! Finds the boxes and the sections of a plan in Markdown.

use std::collections::{HashMap, HashSet};
use std::ops::Range;
use std::sync::LazyLock;

use pulldown_cmark::{Event, HeadingLevel, Options, Parser, Tag, TagEnd};
use regex::Regex;

/// Boxes that Markdown does not know: `[-]`, `[~]` and `[/]` mark a task that is started or
/// queued, and a star after the box one that is optional. Formatters escape the star.
static BOX: LazyLock<Option<Regex>> = LazyLock::new(|| {
    Regex::new(r"(?m)^[ \t>]*(?:[-*+]|\d+[.)])[ \t]+(\[([ xX~/-])\])(\\?\*)?(?:[ \t]|$)").ok()
});

pub(super) struct Document<'a> {
    pub(super) text: &'a str,
    /// Every list item, in order.
    pub(super) items: Vec<Item>,
    /// The first is what comes before any heading.
    pub(super) sections: Vec<Section>,
    /// Where a box is meant as it is: real ones, and those in code or comments.
    quoted: Vec<Range<usize>>,
}

pub(super) struct Item {
    /// With its marker, and all that is inside it.
    pub(super) whole: Range<usize>,
    /// After its box, and up to the first item inside it that has one.
    own: Range<usize>,
    pub(super) parent: Option<usize>,
    pub(super) section: usize,
    pub(super) checkbox: Option<Checkbox>,
    pub(super) is_optional: bool,
    has_boxes_inside: bool,
    has_open_inside: bool,
    has_required_open_inside: bool,
}

#[derive(Clone, Copy)]
pub(super) struct Checkbox {
    /// Where its `[` is.
    pub(super) at: usize,
    pub(super) is_ticked: bool,
}

pub(super) struct Section {
    pub(super) heading: Range<usize>,
    /// Up to the next heading of any level.
    pub(super) body: Range<usize>,
    pub(super) parent: Option<usize>,
    level: Option<HeadingLevel>,
}

impl Item {
    pub(super) fn is_open(&self) -> bool {
        self.checkbox.is_some_and(|checkbox| !checkbox.is_ticked)
    }

    /// An item with open boxes inside it is a heading for them, unless they are all optional and it is not.
    pub(super) fn is_step(&self) -> bool {
        let is_heading =
            if self.is_optional { self.has_open_inside } else { self.has_required_open_inside };
        self.is_open() && !is_heading
    }

    pub(super) fn has_box(&self) -> bool {
        self.checkbox.is_some() || self.has_boxes_inside
    }
}

impl<'a> Document<'a> {
    pub(super) fn parse(text: &'a str) -> Self {
        let (plain, starred) = with_plain_boxes(text);
        let first = Section { heading: 0..0, body: 0..text.len(), parent: None, level: None };
        let mut document =
            Self { text, items: Vec::new(), sections: vec![first], quoted: Vec::new() };
        let mut open: Option<usize> = None;
        for (event, range) in Parser::new_ext(&plain, Options::ENABLE_TASKLISTS).into_offset_iter()
        {
            match event {
                Event::Start(Tag::Heading { level, .. }) if open.is_none() => {
                    document.begin_section(level, range);
                }
                Event::Start(Tag::Item) => open = Some(document.begin_item(range, open)),
                Event::End(TagEnd::Item) => open = open.and_then(|item| document.end_item(item)),
                Event::Start(Tag::CodeBlock(_) | Tag::HtmlBlock) | Event::Code(_) => {
                    document.quoted.push(range);
                }
                Event::TaskListMarker(is_ticked) => {
                    if let Some(item) = open {
                        document.add_box(item, range, is_ticked, &starred);
                    }
                }
                _ => {}
            }
        }
        document
    }

    /// What an item says itself.
    pub(super) fn own_text(&self, item: &Item) -> &'a str {
        self.slice(&item.own).trim()
    }

    pub(super) fn slice(&self, range: &Range<usize>) -> &'a str {
        self.text.get(range.clone()).unwrap_or_default()
    }

    /// The items around `item`, innermost first.
    pub(super) fn around(&self, item: &Item) -> impl Iterator<Item = &Item> {
        let parent_of = |item: &Item| self.items.get(item.parent?);
        std::iter::successors(parent_of(item), move |item| parent_of(item))
    }

    /// For each item, what finds its box again in an edited file: its first line, and how many
    /// boxes before it have the same.
    pub(super) fn keys(&self) -> Vec<Option<(&'a str, usize)>> {
        let mut counts = HashMap::new();
        let mut keys = Vec::new();
        for item in &self.items {
            if item.checkbox.is_none() {
                keys.push(None);
                continue;
            }
            let line = self.own_text(item).lines().next().unwrap_or_default().trim_end();
            let count = counts.entry(line).or_insert(0);
            keys.push(Some((line, *count)));
            *count += 1;
        }
        keys
    }

    /// Where a line begins with an empty box that Markdown does not take for one.
    pub(super) fn mistyped_box(&self) -> Option<usize> {
        let is_lead =
            |it: char| it.is_whitespace() || it.is_ascii_digit() || "-*+.)>–—•、".contains(it);
        let mut end = 0;
        self.text.split_inclusive('\n').find_map(|line| {
            end += line.len();
            let rest = line.trim_start_matches(is_lead);
            let at = end - rest.len();
            let inside = rest.strip_prefix(['[', '［', '【'])?.trim_start();
            let near = self.quoted.partition_point(|range| range.end <= at);
            let is_meant = self.quoted.get(near).is_some_and(|range| range.contains(&at));
            (inside.starts_with([']', '］', '】']) && !is_meant).then_some(at)
        })
    }

    fn begin_section(&mut self, level: HeadingLevel, heading: Range<usize>) {
        if let Some(last) = self.sections.last_mut() {
            last.body.end = heading.start;
        }
        let mut parent = self.sections.len() - 1;
        while self.sections[parent].level >= Some(level)
            && let Some(above) = self.sections[parent].parent
        {
            parent = above;
        }
        let body = heading.end..self.text.len();
        self.sections.push(Section { heading, body, parent: Some(parent), level: Some(level) });
    }

    fn begin_item(&mut self, whole: Range<usize>, parent: Option<usize>) -> usize {
        self.items.push(Item {
            own: whole.clone(),
            whole,
            parent,
            section: self.sections.len() - 1,
            checkbox: None,
            is_optional: parent.is_some_and(|parent| self.items[parent].is_optional),
            has_boxes_inside: false,
            has_open_inside: false,
            has_required_open_inside: false,
        });
        self.items.len() - 1
    }

    fn add_box(
        &mut self,
        index: usize,
        marker: Range<usize>,
        is_ticked: bool,
        starred: &HashSet<usize>,
    ) {
        let at = marker.start + self.slice(&marker).find('[').unwrap_or(0);
        let mut after = marker.end;
        let item = &mut self.items[index];
        if starred.contains(&at) {
            item.is_optional = true;
            after = at + self.text[at..].find('*').map_or(0, |star| star + 1);
        }
        item.checkbox = Some(Checkbox { at, is_ticked });
        item.own.start = after;
        let start = item.whole.start;
        let mut outer = item.parent;
        while let Some(item) = outer.map(|index| &mut self.items[index])
            && !item.has_boxes_inside
        {
            item.own.end = start;
            item.has_boxes_inside = true;
            outer = item.parent;
        }
        self.quoted.push(marker);
    }

    /// Gives the item that it lies in.
    fn end_item(&mut self, index: usize) -> Option<usize> {
        let item = &self.items[index];
        let is_open = item.is_open() || item.has_open_inside;
        let is_required = (item.is_open() && !item.is_optional) || item.has_required_open_inside;
        let parent = item.parent?;
        self.items[parent].has_open_inside |= is_open;
        self.items[parent].has_required_open_inside |= is_required;
        Some(parent)
    }
}

/// The text with only boxes that Markdown knows, every byte in its place, and where the starred ones are.
fn with_plain_boxes(text: &str) -> (String, HashSet<usize>) {
    let mut plain = String::with_capacity(text.len());
    let mut starred = HashSet::new();
    for found in BOX.iter().flat_map(|pattern| pattern.captures_iter(text)) {
        let (Some(checkbox), Some(mark)) = (found.get(1), found.get(2)) else { continue };
        plain += &text[plain.len()..checkbox.start()];
        plain += if mark.as_str().eq_ignore_ascii_case("x") { "[x]" } else { "[ ]" };
        if let Some(star) = found.get(3) {
            starred.insert(checkbox.start());
            plain += &" ".repeat(star.len());
        }
    }
    plain += &text[plain.len()..];
    (plain, starred)
}
