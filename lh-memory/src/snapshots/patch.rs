//! Shows differences as a unified diff of bounded size.

use std::fmt::Write;
use std::path::Path;
use std::time::{Duration, Instant};

use lh_core::{ChangeKind, Result};
use similar::TextDiff;

use super::diff::Difference;
use super::tree::{Kind, Node};
use super::{SnapshotStore, generated};

const MAX_COMPARED_BYTES: u64 = 4 << 20;
const MAX_TIME: Duration = Duration::from_secs(10);
/// After this long, a file's diff is finished coarsely: still right, but longer than need be.
const MAX_FILE_TIME: Duration = Duration::from_millis(500);
/// The room kept for a line that says what was cut.
const NOTE_BYTES: usize = 48;

/// What a patch does with lockfiles and generated files.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Generated {
    Quoted,
    Named,
}

struct Section {
    header: String,
    /// No more of the hunks than the whole patch could show.
    hunks: String,
    whole_bytes: usize,
}

pub(super) fn render(
    store: &SnapshotStore,
    differences: &[Difference],
    max_bytes: usize,
    generated: Generated,
) -> Result<String> {
    let deadline = Instant::now() + MAX_TIME;
    let mut changed = differences.iter().filter_map(|it| Some((it, it.change()?))).peekable();
    let mut sections = Vec::new();
    let mut used = 0;
    // Names take at most half of the space, so that some content always shows.
    while let Some((difference, change)) = changed.next_if(|_| used <= max_bytes / 2) {
        let header = header(difference, change.is_folder());
        let mut hunks = if change.is_folder() || change.kind() == ChangeKind::Permissions {
            String::new()
        } else {
            hunks(store, difference, deadline, generated, MAX_COMPARED_BYTES)?
        };
        let whole_bytes = hunks.len();
        hunks.truncate(hunks.floor_char_boundary(max_bytes));
        hunks.shrink_to_fit();
        used += header.len() + whole_bytes.min(NOTE_BYTES);
        sections.push(Section { header, hunks, whole_bytes });
    }
    let footer = match changed.count() {
        0 => String::new(),
        more => format!("[… {more} more changed paths are not shown …]\n"),
    };
    let fixed = footer.len() + sections.iter().map(|it| it.header.len()).sum::<usize>();
    let share = fair_share(&sections, max_bytes.saturating_sub(fixed));
    Ok(sections.iter().map(|section| section.within(share)).chain([footer]).collect())
}

/// The most that any one section may take, once shorter ones have all that they need.
fn fair_share(sections: &[Section], mut room: usize) -> usize {
    let mut sizes: Vec<usize> = sections.iter().map(|it| it.whole_bytes).collect();
    sizes.sort_unstable();
    for (served, size) in sizes.iter().enumerate() {
        let share = room / (sizes.len() - served);
        if *size > share {
            return share;
        }
        room -= size;
    }
    usize::MAX
}

impl Section {
    fn within(&self, share: usize) -> String {
        let Self { header, hunks, whole_bytes } = self;
        if *whole_bytes <= share {
            return format!("{header}{hunks}");
        }
        let kept = &hunks[..hunks.floor_char_boundary(share.saturating_sub(NOTE_BYTES))];
        let end = if kept.is_empty() || kept.ends_with('\n') { "" } else { "\n" };
        format!("{header}{kept}{end}[… {} more bytes cut …]\n", whole_bytes - kept.len())
    }
}

fn header(difference: &Difference, is_folder: bool) -> String {
    let Difference { path, old, new } = difference;
    let name = |side: &str, node: &Option<Node>| match node {
        Some(_) => quoted(&Path::new(side).join(path), is_folder),
        None => "/dev/null".to_owned(),
    };
    format!("--- {}\n+++ {}\n{}", name("a", old), name("b", new), note_on_kind(difference))
}

/// A line on a change of kind or mode, if there is anything to say.
fn note_on_kind(Difference { old, new, .. }: &Difference) -> String {
    let note = match (old.as_ref().map(describe), new.as_ref().map(describe)) {
        (Some(old), Some(new)) => (old != new).then(|| format!("{old} became {new}")),
        (Some(only), None) | (None, Some(only)) => (only != "file 644").then_some(only),
        (None, None) => None,
    };
    note.map(|note| format!("[{note}]\n")).unwrap_or_default()
}

/// One file's part of a patch, without its name. A version over `max_bytes` is not compared.
pub(super) fn of_file(
    store: &SnapshotStore,
    difference: &Difference,
    max_bytes: u64,
) -> Result<String> {
    let note = note_on_kind(difference);
    if difference.change().is_some_and(|it| it.kind() == ChangeKind::Permissions) {
        return Ok(note);
    }
    let deadline = Instant::now() + MAX_TIME;
    Ok(note + &hunks(store, difference, deadline, Generated::Quoted, max_bytes)?)
}

/// Quotes a name that could otherwise pass for lines of the patch.
fn quoted(path: &Path, is_folder: bool) -> String {
    let slash = if is_folder { "/" } else { "" };
    match path.to_str() {
        Some(text) if !text.contains(char::is_control) => format!("{text}{slash}"),
        _ => format!("{path:?}{slash}"),
    }
}

fn describe(node: &Node) -> String {
    match node.kind {
        Kind::Link => "link".to_owned(),
        Kind::File | Kind::Oversize => format!("file {:o}", node.mode.bits()),
        Kind::Folder | Kind::Passage => format!("folder {:o}", node.mode.bits()),
    }
}

fn hunks(
    store: &SnapshotStore,
    difference: &Difference,
    deadline: Instant,
    generated: Generated,
    max_bytes: u64,
) -> Result<String> {
    // Where a link leads always matters.
    let is_link = difference.new.is_some_and(|node| node.kind == Kind::Link);
    let may_leave_out = generated == Generated::Named && !is_link;
    if may_leave_out && let Some(kind) = generated::by_name(&difference.path) {
        return Ok(format!("[{kind}: not quoted]\n"));
    }
    if Instant::now() > deadline {
        return Ok("[not compared: out of time]\n".to_owned());
    }
    let mut texts = [String::new(), String::new()];
    for (text, node) in texts.iter_mut().zip([difference.old, difference.new]) {
        let Some(node) = node.filter(|node| !node.is_folder()) else { continue };
        if node.kind == Kind::Oversize || store.size(&node.hash) > max_bytes {
            return Ok("[too large to compare]\n".to_owned());
        }
        if store.check_not_expired(&node.hash).is_err() {
            return Ok("[not compared: this version expired]\n".to_owned());
        }
        let bytes = store.read(&node.hash)?;
        if bytes.contains(&0) {
            return Ok("[binary file]\n".to_owned());
        }
        // Escaped, not replaced, so that a change among such bytes still shows.
        for chunk in bytes.utf8_chunks() {
            let _ = write!(text, "{}{}", chunk.valid(), chunk.invalid().escape_ascii());
        }
    }
    let [old, new] = &texts;
    // An older file that has only just gained the header is quoted, so that no edit can hide behind one.
    let is_generated = |text: &String| text.is_empty() || generated::has_header(text);
    if may_leave_out && old != new && texts.iter().all(is_generated) {
        return Ok(
            "[generated, by its own header: not quoted. Open it if that is in doubt]\n".to_owned()
        );
    }
    let diff = TextDiff::configure().timeout(MAX_FILE_TIME).diff_lines(old.as_str(), new.as_str());
    Ok(diff.unified_diff().to_string())
}
