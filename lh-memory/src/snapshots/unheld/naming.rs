//! Puts many changes in few words, and picks those that an undo needs.

use std::collections::{BTreeMap, BTreeSet};
use std::path::{Path, PathBuf};

use lh_core::UnheldChange;

use super::seen::{Area, Delta, Seen};

/// More changes than this under one top are counted, and not named.
const MAX_NAMED_IN_GROUP: usize = 3;
const MAX_NAMED: usize = 20;
/// Such a file is changed in place as a matter of course.
const DATABASES: [&str; 4] = ["db", "duckdb", "sqlite", "sqlite3"];

/// `changes` are in the order of their paths, and each lies under one of `tops`.
pub(super) fn name(changes: &[Delta], tops: &BTreeSet<PathBuf>) -> Vec<UnheldChange> {
    let mut groups: BTreeMap<(&Path, bool), Vec<&Delta>> = BTreeMap::new();
    for change in changes {
        let mut top = change.area_top();
        if change.area() == Area::Own {
            top = change.path().ancestors().find(|it| tops.contains(*it)).unwrap_or(top);
        }
        let is_loss = change.area() == Area::Own && is_loss(change);
        groups.entry((top, is_loss)).or_default().push(change);
    }

    let mut named = Vec::new();
    for ((top, is_loss), group) in groups {
        let area = group.first().map_or(Area::Own, |change| change.area());
        if area == Area::Git {
            named.extend(name_dropped_tips(top, &group));
            named.push(name_git(top, &group));
            continue;
        }
        for mut change in name_group(top, &group, is_loss) {
            if is_loss {
                change = change.into_loss();
            }
            if group.iter().any(|it| it.before.as_ref().is_some_and(|it| it.copy.is_some())) {
                change = change.with_copy();
            }
            named.push(if is_routine(top, area, &group) {
                change.in_tool_folder()
            } else {
                change
            });
        }
    }
    named.sort_by_key(|change| (!change.is_loss(), change.path().matches('/').count()));
    if named.len() > MAX_NAMED {
        let rest = named.split_off(MAX_NAMED - 1);
        let others = UnheldChange::new(format!("{} more paths", rest.len()), "too many to list");
        let has_loss = rest.iter().any(UnheldChange::is_loss);
        named.push(if has_loss { others.into_loss() } else { others });
    }
    named
}

/// Whether it is what any build or test writes. Cleaning up is not: a check may need what went.
fn is_routine(top: &Path, area: Area, group: &[&Delta]) -> bool {
    const REPORTS: [&str; 6] =
        [".coverage", ".eslintcache", "coverage.xml", "htmlcov", "junit.xml", "lcov.info"];
    const ENDINGS: [&str; 5] = ["log", "o", "pyc", "class", "tsbuildinfo"];

    if area == Area::Cache {
        return true;
    }
    let is_report = top.file_name().is_some_and(|name| REPORTS.iter().any(|it| name == *it))
        || top.extension().is_some_and(|ending| ENDINGS.iter().any(|it| ending == *it));
    (area.is_tools() || is_report) && group.iter().any(|change| change.after.is_some())
}

/// Whether it took away content that was there before the run, and of which there is no copy.
fn is_loss(change: &Delta) -> bool {
    let Some(before) = &change.before else { return false };
    if !before.is_original || before.copy.is_some() || before.is_folder() || before.size == 0 {
        return false;
    }
    // A database's journal comes and goes, and its content moves into the database.
    if crate::snapshots::databases::database_of(change.path()).is_some() {
        return false;
    }
    let Some(after) = &change.after else { return true };
    let is_database =
        change.path().extension().is_some_and(|it| DATABASES.iter().any(|end| it == *end));
    let is_updated = after.size > before.size || (is_database && after.size == before.size);
    !(after.is_same_node(before) && is_updated)
        && (after.size != before.size || after.modified != before.modified)
}

fn name_group(top: &Path, group: &[&Delta], is_loss: bool) -> Vec<UnheldChange> {
    let mut files: Vec<&Delta> = group.iter().copied().filter(|it| !it.is_folder()).collect();
    let of_top = group.first().filter(|change| change.path() == top && change.is_folder());
    if let Some(change) = of_top {
        let plural = if files.len() == 1 { "" } else { "s" };
        return vec![UnheldChange::new(
            top,
            format!("{}, with {} file{plural}", how(change), files.len()),
        )];
    }
    if files.is_empty() {
        files.extend(group.first());
    }
    let ending = if is_loss { ", and no copy is kept" } else { "" };
    if files.len() <= MAX_NAMED_IN_GROUP {
        let name =
            |change: &Delta| UnheldChange::new(change.path(), how(change).to_owned() + ending);
        return files.into_iter().map(name).collect();
    }

    let mut words = format!("{} files changed", files.len());
    if matches!(files[0].area(), Area::Own | Area::Dependencies) {
        // A patch matters more than the packages that were installed with it.
        files.sort_by_key(|change| change.before.is_none() || change.after.is_none());
        let inside = |change: &&Delta| {
            change.path().strip_prefix(top).unwrap_or(change.path()).display().to_string()
        };
        let examples: Vec<String> = files.iter().take(MAX_NAMED_IN_GROUP).map(inside).collect();
        words = format!("{words}, such as {}", examples.join(", "));
    }
    vec![UnheldChange::new(top, words + ending)]
}

fn name_git(top: &Path, group: &[&Delta]) -> UnheldChange {
    if let Some(change) = group.first().filter(|change| change.path() == top) {
        let Some(before) = &change.before else {
            return UnheldChange::new(top, "a new repository");
        };
        if !before.is_folder() || !before.is_original {
            return UnheldChange::new(top, how(change));
        }
        let fate =
            if change.after.is_some() { "replaced by another repository" } else { "deleted" };
        return UnheldChange::new(top, format!("{fate}, and no copy of its history is kept"))
            .into_loss();
    }
    let parts = group.iter().filter_map(|it| it.path().strip_prefix(top).ok()?.iter().next());
    let mut parts: Vec<_> = parts.map(|part| part.to_string_lossy()).collect();
    parts.dedup();
    UnheldChange::new(top, format!("{} changed", parts.join(", ")))
}

/// The branches that are gone and a stash that has changed, with the ids that git can still find.
fn name_dropped_tips(top: &Path, group: &[&Delta]) -> Vec<UnheldChange> {
    fn tips<'a>(sides: impl Iterator<Item = &'a Seen>) -> BTreeMap<&'a str, &'a str> {
        let files = sides.filter(|seen| !seen.is_folder());
        let lines = files.filter_map(|seen| seen.origin.as_deref()).flat_map(str::lines);
        lines.filter_map(|line| line.split_once(' ')).map(|(id, name)| (name, id)).collect()
    }

    if group.first().is_some_and(|change| change.path() == top) {
        return Vec::new();
    }
    let before = tips(group.iter().flat_map(|it| &it.before).filter(|seen| seen.is_original));
    let after = tips(group.iter().flat_map(|it| &it.after));
    let mut dropped = Vec::new();
    for (name, id) in before {
        match after.get(name) {
            None => dropped.push(
                UnheldChange::new(top.join(name), format!("deleted; it was at {id}")).into_loss(),
            ),
            Some(now) if name == "refs/stash" && *now != id => {
                dropped.push(UnheldChange::new(top.join(name), format!("changed; it was at {id}")));
            }
            Some(_) => {}
        }
    }
    dropped
}

fn how(change: &Delta) -> &'static str {
    match (&change.before, &change.after) {
        (None, _) => "new",
        (_, None) => "deleted or moved",
        _ => "changed",
    }
}

/// Drops the changes inside tools' folders, which may be very many, but for what an undo can use.
pub(super) fn worth_keeping(changes: Vec<Delta>) -> Vec<Delta> {
    let mut kept: Vec<Delta> = Vec::new();
    let mut altered: BTreeSet<PathBuf> = BTreeSet::new();
    for change in changes {
        let top = change.area_top();
        if !change.area().is_tools() || change.path() == top {
            kept.push(change);
            continue;
        }
        let is_in_last = kept.last().is_some_and(|last| {
            change.path().starts_with(last.path())
                && (last.before.is_none() || last.after.is_none())
        });
        if change.area() != Area::Dependencies || is_in_last {
            continue;
        }
        // Package managers keep their books in hidden files at the top.
        let is_hidden =
            change.path().file_name().is_some_and(|name| name.as_encoded_bytes().starts_with(b"."));
        let is_bookkeeping = is_hidden && change.path().parent() == Some(top);
        // One alteration is enough to show that the folder cannot be put back.
        if change.before.is_none() || (!is_bookkeeping && altered.insert(top.to_owned())) {
            kept.push(change);
        }
    }
    kept
}
