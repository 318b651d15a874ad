//! Tells a check's changes from those that a person made while it ran.
//!
//! The check is run again from the same files. What it changes every time is its own. What comes
//! only once is someone else's, and is kept.
//!
//! That happens in a copy where it can. In the workspace itself a person's file would have to be put
//! back meanwhile, and their next write would land on the old version.

use std::collections::{BTreeMap, BTreeSet, HashSet};
use std::path::{Path, PathBuf};

use crate::{Change, ChangeKind, Output, SnapshotId};

/// Two runs tell most changes apart. The third is for a file that both left differently.
const MAX_RUNS: u32 = 3;
/// Past this many new names in one run, they are not matched one by one with the earlier run's.
const MAX_PAIRED: usize = 200;

/// What one check is known to change, so that it need not be run again to show that.
#[derive(Debug, Default)]
pub(crate) struct Habits {
    /// The paths that it creates, and the files that it writes differently each time.
    paths: HashSet<PathBuf>,
    /// The latest snapshot that it left and that was all its own doing, with the one before.
    outcome: Option<(SnapshotId, SnapshotId)>,
}

impl Habits {
    fn cover(&self, change: &Change) -> bool {
        change.is_by_product() || change.path().ancestors().any(|path| self.paths.contains(path))
    }
}

/// What one run of the check left.
pub(crate) struct Sample<'a> {
    pub(crate) before: &'a SnapshotId,
    pub(crate) after: &'a SnapshotId,
    pub(crate) changes: &'a [Change],
    /// The paths that differ from what the previous run left.
    pub(crate) unlike_previous: HashSet<PathBuf>,
}

/// What a run of the check left in a copy of the files that it began with.
pub(crate) struct Trial {
    pub(crate) changes: Vec<Change>,
    /// The paths that differ from the workspace after the real run.
    pub(crate) unlike_real: HashSet<PathBuf>,
    /// The paths that differ from the previous trial's, if there was one.
    pub(crate) unlike_previous: Option<HashSet<PathBuf>>,
}

/// Whether a check did in a copy what it did in the workspace. It may lack its `.git` there, say.
pub(crate) fn ran_alike(real: &Output, trial: &Output) -> bool {
    let lines = |output: &Output| output.stdout().lines().count() + output.stderr().lines().count();
    real.exit() == trial.exit() && (real.is_success() || lines(real) == lines(trial))
}

/// The findings about one check, over its runs.
#[derive(Default)]
pub(crate) struct Inquiry {
    runs: u32,
    doubtful: BTreeMap<PathBuf, Doubtful>,
    own: BTreeSet<PathBuf>,
    /// Someone else's paths, each with the snapshot that holds their version.
    theirs: BTreeMap<PathBuf, SnapshotId>,
}

struct Doubtful {
    is_new: bool,
    latest: SnapshotId,
    /// A different version, from the run before that.
    earlier: Option<SnapshotId>,
}

impl Inquiry {
    pub(crate) fn needs_another_run(&self) -> bool {
        !self.doubtful.is_empty()
    }

    /// Whether two runs have left one file differently, as a clock in it would.
    pub(crate) fn suspects_clock(&self) -> bool {
        self.doubtful.values().any(|doubt| doubt.earlier.is_some())
    }

    /// Whether the latest run's change to `path` was the check's.
    pub(crate) fn is_own(&self, path: &Path) -> bool {
        self.own.contains(path)
    }

    pub(crate) fn is_doubtful(&self, path: &Path) -> bool {
        self.doubtful.contains_key(path)
    }

    pub(crate) fn has_found_edits(&self) -> bool {
        !self.theirs.is_empty()
    }

    /// The paths that are someone else's or may be, each with the snapshot that holds their version.
    pub(crate) fn possible_edits(&self) -> impl Iterator<Item = (&PathBuf, &SnapshotId)> {
        let doubtful = self.doubtful.iter().map(|(path, doubt)| (path, &doubt.latest));
        self.theirs.iter().chain(doubtful)
    }

    /// Settles that a path is someone else's, on other evidence than a further run.
    pub(crate) fn concede(&mut self, path: &Path, version: &SnapshotId) {
        self.doubtful.remove(path);
        self.own.remove(path);
        self.theirs.insert(path.to_owned(), version.clone());
    }

    pub(crate) fn weigh(&mut self, sample: &Sample<'_>, habits: &mut Habits) {
        self.runs += 1;
        self.own.clear();
        let outcome = (sample.before.clone(), sample.after.clone());
        let is_known = habits.outcome.as_ref() == Some(&outcome);
        let mut earlier = std::mem::take(&mut self.doubtful);
        let mut unexpected = Vec::new();
        for change in sample.changes {
            let path = change.path();
            if is_known || habits.cover(change) {
                earlier.remove(path);
                self.own.insert(path.to_owned());
            } else if let Some(version) = self.theirs.get_mut(path) {
                *version = sample.after.clone();
            } else if let Some(doubt) = earlier.remove(path) {
                self.weigh_repeat(path, doubt, sample, habits);
            } else {
                unexpected.push(change);
            }
        }

        let renamed = pair_new_names(&mut earlier, &unexpected);
        for (path, doubt) in earlier {
            self.theirs.insert(path, doubt.latest);
        }
        for change in unexpected {
            let path = change.path().to_owned();
            if path.ancestors().any(|above| renamed.contains(above)) {
                self.own.insert(path);
            } else if self.runs >= MAX_RUNS {
                self.theirs.insert(path, sample.after.clone());
            } else {
                let is_new = change.kind() == ChangeKind::Added;
                let latest = sample.after.clone();
                self.doubtful.insert(path, Doubtful { is_new, latest, earlier: None });
            }
        }
        if self.doubtful.is_empty() && self.theirs.is_empty() {
            habits.outcome = Some(outcome);
        }
    }

    /// `real` is the snapshot before the real run, and the one after it.
    pub(crate) fn weigh_trial(
        &mut self,
        trial: &Trial,
        real: (SnapshotId, SnapshotId),
        habits: &mut Habits,
    ) {
        let mut earlier = std::mem::take(&mut self.doubtful);
        let mut unexpected = Vec::new();
        for change in &trial.changes {
            let path = change.path();
            let Some(doubt) = earlier.remove(path) else {
                unexpected.extend((!self.own.contains(path)).then_some(change));
                continue;
            };
            let is_same = !trial.unlike_real.contains(path);
            let varies = trial.unlike_previous.as_ref().map(|unlike| unlike.contains(path));
            if is_same || varies == Some(true) {
                self.own.insert(path.to_owned());
                // What a formatter does to a file depends on the file, so that is no habit.
                if doubt.is_new || !is_same {
                    habits.paths.insert(path.to_owned());
                }
            } else if varies.is_none() {
                let earlier = Some(doubt.latest.clone());
                self.doubtful.insert(path.to_owned(), Doubtful { earlier, ..doubt });
            } else {
                // The check gives the same twice, so the real version has a person's edit in it too.
                self.theirs.insert(path.to_owned(), doubt.latest);
            }
        }

        let unmatched: Vec<PathBuf> = earlier.keys().cloned().collect();
        pair_new_names(&mut earlier, &unexpected);
        self.own.extend(unmatched.into_iter().filter(|path| !earlier.contains_key(path)));
        self.theirs.extend(earlier.into_iter().map(|(path, doubt)| (path, doubt.latest)));
        if self.doubtful.is_empty() && self.theirs.is_empty() {
            habits.outcome = Some(real);
        }
    }

    /// Weighs a path that the previous run changed as well.
    fn weigh_repeat(&mut self, path: &Path, doubt: Doubtful, sample: &Sample, habits: &mut Habits) {
        let is_same = !sample.unlike_previous.contains(path);
        if !is_same && self.runs < MAX_RUNS {
            let latest = sample.after.clone();
            let doubt = Doubtful { earlier: Some(doubt.latest), latest, ..doubt };
            self.doubtful.insert(path.to_owned(), doubt);
            return;
        }
        self.own.insert(path.to_owned());
        match doubt.earlier {
            // The check gives the same twice, so the odd version had a person's edit in it too.
            Some(version) if is_same => _ = self.theirs.insert(path.to_owned(), version),
            // What a formatter does to a file depends on the file, so that is no habit.
            None if is_same && !doubt.is_new => {}
            _ => _ = habits.paths.insert(path.to_owned()),
        }
    }
}

/// Some checks give their output a new name each time. Matches each new path of this run with the
/// most similar one that only the `earlier` run made in the same folder, and takes that out of it.
/// Gives the paths that found a match.
fn pair_new_names(
    earlier: &mut BTreeMap<PathBuf, Doubtful>,
    unexpected: &[&Change],
) -> HashSet<PathBuf> {
    let added = unexpected.iter().filter(|change| change.kind() == ChangeKind::Added);
    let added: Vec<&Path> = added.map(|change| change.path()).collect();
    let mut paired = HashSet::new();
    if added.len() > MAX_PAIRED {
        let folders: HashSet<&Path> = added.iter().filter_map(|path| path.parent()).collect();
        let count = earlier.len();
        // The nearest folder that both runs had decides.
        let is_beside = |path: &Path| path.ancestors().skip(1).any(|it| folders.contains(it));
        earlier.retain(|path, doubt| !(doubt.is_new && is_beside(path)));
        if earlier.len() < count {
            paired.extend(added.into_iter().map(Path::to_owned));
        }
        return paired;
    }
    for path in added {
        if path.ancestors().any(|above| paired.contains(above)) {
            continue;
        }
        let beside =
            earlier.iter().filter(|(it, doubt)| doubt.is_new && it.parent() == path.parent());
        let Some((twin, _)) = beside.max_by_key(|(other, _)| likeness(other, path)) else {
            continue;
        };
        // A person may well add one file during each run, and then the names have little in common.
        if !looks_generated(twin, path) {
            continue;
        }
        let twin = twin.clone();
        earlier.retain(|other, _| !other.starts_with(&twin));
        paired.insert(path.to_owned());
    }
    paired
}

fn name_of(path: &Path) -> &[u8] {
    path.file_name().unwrap_or_default().as_encoded_bytes()
}

/// How many bytes two names share at their starts and their ends.
fn likeness(one: &Path, other: &Path) -> usize {
    let pairs = name_of(one).iter().zip(name_of(other));
    let from_end = name_of(one).iter().rev().zip(name_of(other).iter().rev());
    pairs.take_while(|(a, b)| a == b).count() + from_end.take_while(|(a, b)| a == b).count()
}

/// Whether two names are one pattern, filled with a number or with random letters.
fn looks_generated(one: &Path, other: &Path) -> bool {
    const MIN_RANDOM_LETTERS: usize = 5;
    let without_digits = |path: &Path| -> Vec<u8> {
        name_of(path).iter().copied().filter(|byte| !byte.is_ascii_digit()).collect()
    };
    let length = name_of(one).len();
    let differing = length.saturating_sub(likeness(one, other));
    let has_digit = |path: &Path| name_of(path).iter().any(u8::is_ascii_digit);
    without_digits(one) == without_digits(other)
        || (length == name_of(other).len() && differing >= MIN_RANDOM_LETTERS)
        || (has_digit(one) && has_digit(other) && one.extension() == other.extension())
}
