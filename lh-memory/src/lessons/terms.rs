//! The words that lessons are searched and compared by.

use std::collections::BTreeSet;

/// Words of any sentence, and then those of any verdict or lesson.
const COMMON: &str = "and are but can did does for from has have into its not that the then this was \
    when which will with you your \
    added blocking changed check claim code deleted exit fail failed fails modified repair";

/// Words of three letters or more. Scripts without spaces give each pair of neighbours, since most
/// Chinese words have two characters and SQLite's own tokenizers find none that short.
pub(super) fn terms(text: &str) -> BTreeSet<String> {
    let letters: Vec<char> = text.to_lowercase().chars().collect();
    let kind = |letter: &char| (letter.is_alphanumeric(), *letter >= '\u{2e80}');
    let mut terms = BTreeSet::new();
    for run in letters.chunk_by(|one, next| kind(one) == kind(next)) {
        match kind(&run[0]) {
            (true, true) => terms.extend(run.windows(2).map(String::from_iter)),
            (true, false) if run.len() > 2 => _ = terms.insert(String::from_iter(run)),
            _ => {}
        }
    }
    terms.retain(|term| !COMMON.split(' ').any(|common| common == term));
    terms
}

/// Whether four in five of all their terms are in both.
pub(super) fn are_alike(one: &str, other: &str) -> bool {
    let (one, other) = (terms(one), terms(other));
    one.intersection(&other).count() * 5 >= one.union(&other).count() * 4
}
