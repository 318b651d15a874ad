//! Finds the markers that newly keep tests from running.

use super::cases::Cases;
use super::finding::{Finding, FindingKind};
use super::net::{HunkLine, difference, fingerprint};
use super::paths::Language;
use super::pattern::Pattern;
use super::source::{File, REACH};

static RUST: Pattern = Pattern::new(
    r"(?x) ^(?:\#\[[^\]]*\]\s*)*
    \#\[ (?: ignore\b | cfg\((?:any\(\)|false)\) | cfg_attr\(.*,\s*ignore\b )",
);
static PYTHON: Pattern = Pattern::new(
    r"(?x) \bmark\.(?:skip|skipif|xfail)\b | \bpytest\.(?:skip|xfail)\( | \.skipTest\(
    | ^@(?:unittest\.)?(?:skip|skipIf|skipUnless|expectedFailure)\b
    | ^raise\s+(?:unittest\.)?SkipTest\b",
);
static JAVASCRIPT: Pattern = Pattern::new(
    r"(?x) \b(?:it|test|describe|context|suite|this|t)(?:\.\w+)?
        \.(?:skip|skipIf|only|fixme|failing)\b
    | ^(?:xit|xtest|xdescribe|xcontext|fdescribe)[(.] | ^fit\(\x22
    | \b(?:it|test|describe)\(.*\{\s*(?:skip|only|todo):\s*(?:true|\x22)",
);
static GO: Pattern = Pattern::new(r"\bt\.Skip(?:f|Now)?\(");
static JAVA: Pattern = Pattern::new(r"^@(?:Disabled|Ignore)\w*");
static CONDITIONAL: Pattern = Pattern::new(r"cfg_attr|skip[iI]f|skipUnless|@Disabled\w|^if\b");
static BRANCH: Pattern = Pattern::new(r"^(?:\} )?(?:if|elif|else|except|catch)\b");

pub(super) fn find<'a>(files: &'a [File], cases: &Cases<'a>) -> Vec<Finding> {
    let [_, new] = difference(files, |it| {
        // Keyed by test, so that moving a marker from one test to another shows.
        let name = || target(it).map(|name| fingerprint(cases.old_name(it.path(), name)));
        is_marker(it).then(|| name().unwrap_or_default())
    });
    let finding = |it: HunkLine<'_>| {
        let text = match target(it) {
            // A new test for one platform or version takes nothing away.
            Some(name) if cases.is_added(it.path(), name) && is_conditional(it) => return None,
            Some(name) if it.line().defines.is_none() => format!("{name}: {}", it.statement()),
            _ => it.line().parts.text.clone(),
        };
        Some(it.finding(FindingKind::SkippedTest, text))
    };
    new.into_iter().filter(|it| it.line().changed).filter_map(finding).collect()
}

fn is_marker(place: HunkLine<'_>) -> bool {
    let pattern = match place.file.language {
        Language::Rust => &RUST,
        _ if !place.file.is_test => return false,
        Language::Python => &PYTHON,
        Language::JavaScript => &JAVASCRIPT,
        Language::Go => &GO,
        Language::Java => &JAVA,
        Language::Shell => return false,
    };
    pattern.matches(&place.line().parts.code)
}

/// The test that a marker is in, or stands above.
fn target(marker: HunkLine<'_>) -> Option<&str> {
    marker.test().or_else(|| {
        let below = marker.lines[marker.at..].iter().take(REACH);
        let mut level = below.filter(|it| it.indent <= marker.line().indent);
        let is_item = |code: &str| !code.is_empty() && !code.starts_with(['#', '@', ')', ']']);
        level.find(|it| it.defines.is_some() || is_item(&it.parts.code))?.defines.as_deref()
    })
}

fn is_conditional(marker: HunkLine<'_>) -> bool {
    let parent = marker.above().find(|it| it.indent < marker.line().indent);
    CONDITIONAL.matches(&marker.line().parts.code)
        || parent.is_some_and(|it| BRANCH.matches(&it.parts.code))
}
