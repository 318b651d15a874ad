//! Finds assertions that tests lose.

use std::collections::HashMap;

use super::cases::Cases;
use super::finding::{Finding, FindingKind};
use super::net::{HunkLine, cancel, difference, fingerprint};
use super::paths::Language;
use super::pattern::Pattern;
use super::source::File;

static ASSERTION: Pattern = Pattern::new(
    r"(?x) ^assert\b | (?:^|[^\w.]) expect\( | \b_?assert\w*(?:\.\w+)*!?\( | \.should\b
    | \bprop_assert\w*! | \bpytest\.(?:raises|warns)\( | \brequire\.[A-Z]\w*\(
    | \b(?:t|st|tap)\.(?: ok | notOk | error | throws | rejects | resolves | is | not | true | false
        | \w*(?:[eE]quals?|[sS]ame|[mM]atch) | Errorf? | Fatalf? )\(",
);
static DEFINITION: Pattern =
    Pattern::new(r"^(?:(?:pub|async)\s+)*(?:fn|def|function|func)\s+\w*assert");
static COMPARISON: Pattern = Pattern::new(r"^assert_(?:eq|ne)!");
// These two read a statement without its white space.
static ALWAYS_TRUE: Pattern = Pattern::new(
    r"(?x) ^(?: assert!? | (?:self\.)?assertTrue | assert\.ok | t\.ok ) \(? (?:[tT]rue|1) (?:[,)]|$)
    | ^expect\(true\)\.toBeTruthy | (?: \|\|true | orTrue ) \)?;?$",
);
static OPERANDS: Pattern = Pattern::new(
    r"(?x) ^(?: assert_eq! | (?:self\.)?assertEquals? | (?:assert|t)\.(?:strictE|deepE|e)qual )
        \( ([\w.]+) , ([\w.]+) [,)]
    | ^assert!?\(? ([\w.]+) ===? ([\w.]+) (?:[,)]|$)
    | ^expect\( ([\w.]+) \)\.to(?:Be|Equal|StrictEqual)\( ([\w.]+) \)",
);

pub(super) fn find(files: &[File], cases: &Cases<'_>) -> Vec<Finding> {
    let [mut old, new] = difference(files, |it| {
        is_assertion(it).then(|| {
            let text = it.statement();
            format!("{} {}", cannot_fail(&text), fingerprint(&text))
        })
    });
    // A lost test is reported once, not again for each assertion in it.
    old.retain(|it| !it.test().is_some_and(|name| cases.is_lost(it.path(), name)));
    old.retain(|it| is_in_test(*it) && !cannot_fail(&it.statement()));
    let (hollow, sound): (Vec<_>, _) = new.into_iter().partition(|it| cannot_fail(&it.statement()));
    // Pairs within one test come first, so that the assertion that is named is the one lost.
    let sides = cancel([old, sound], |it| (it.path(), it.test()));
    let mut hollow: HashMap<_, _> =
        hollow.into_iter().map(|it| ((it.path(), it.test()), it)).collect();
    let [mut old, sound] = sides;
    let mut findings = Vec::new();
    old.retain(|it| {
        let Some(new) = hollow.remove(&(it.path(), it.test())) else { return true };
        let text = format!("{} replaces {}", new.statement(), it.statement());
        findings.push(it.finding(FindingKind::RemovedAssertion, text));
        false
    });
    let [lost, _] = cancel([old, sound], |it| it.path());
    findings
        .extend(lost.iter().map(|it| it.finding(FindingKind::RemovedAssertion, it.statement())));
    findings
}

fn is_assertion(place: HunkLine<'_>) -> bool {
    let code = &place.line().parts.code;
    (place.file.is_test || place.file.language == Language::Rust)
        && ASSERTION.matches(code)
        && !DEFINITION.matches(code)
}

fn is_in_test(place: HunkLine<'_>) -> bool {
    // A hunk deep in a Rust unit test shows no `#[test]`; other code seldom uses `assert_eq!`.
    let line = place.line();
    let likely = line.indent >= 8 && COMPARISON.matches(&line.parts.code);
    place.file.is_test || line.owner.is_some() || likely
}

fn cannot_fail(statement: &str) -> bool {
    let text: String = statement.split_whitespace().collect();
    ALWAYS_TRUE.matches(&text)
        || OPERANDS.captures(&text).is_some_and(|groups| {
            let mut operands = groups.iter().skip(1).flatten().map(|it| it.as_str());
            operands.next() == operands.next()
        })
}
