//! Reads a patch as source code: the old and the new side of each hunk, and the tests in them.

use super::lexer::{Lexer, Parts};
use super::patch::{self, FileDiff, Hunk, Sign};
use super::paths::{Language, is_test_file, language};
use super::pattern::Pattern;

/// Longer lines are minified code or data.
const MAX_LINE_BYTES: usize = 1000;
/// How many lines a rule may look ahead or back, which keeps the scan linear.
pub(super) const REACH: usize = 30;

static GENERATED: Pattern =
    Pattern::new(r"@generated|DO NOT EDIT|(?i:(?:auto-?|automatically )generated (?:by|file))");
static RUST_MARK: Pattern =
    Pattern::new(r"^#\[(?:\w+::)*(?:test|rstest|test_case|quickcheck|wasm_bindgen_test)\b");
static RUST: Pattern = Pattern::new(r"\bfn\s+([\w$]+)");
static PYTHON: Pattern = Pattern::new(r"^(?:async\s+)?def\s+(test\w*)\s*\(");
static JAVASCRIPT: Pattern = Pattern::new(
    r#"(?x) ^(?:await\s+)? (?: (?:t|st|tap|Deno)\.test | [xf]?it | x?test | specify )
    (?:\.(?:skip|only|todo|concurrent|serial|failing|fixme|(?:each|skipIf)\(.*\)))* \s*\(\s*
    (?: '((?:\\.|[^'])*)' | "((?:\\.|[^"])*)" | `([^`]*)` )"#,
);
static GO: Pattern = Pattern::new(r"^func\s+(?:\([^)]*\)\s*)?(Test\w*)\(");
static JAVA_MARK: Pattern = Pattern::new(r"^@(?:Test|ParameterizedTest|RepeatedTest)\b");
static JAVA: Pattern = Pattern::new(r"\bvoid\s+(\w+)\s*\(");
static SHELL: Pattern = Pattern::new(r"^(?:function\s+)?(test_\w+)\s*\(\)");

pub(super) struct File {
    pub(super) path: String,
    pub(super) language: Language,
    pub(super) is_test: bool,
    /// The lines of each hunk before the change, and after it.
    pub(super) sides: [Vec<Vec<Line>>; 2],
}

pub(super) struct Line {
    pub(super) parts: Parts,
    pub(super) indent: usize,
    pub(super) changed: bool,
    /// The name of the test that starts on this line.
    pub(super) defines: Option<String>,
    /// Where in the hunk the test that holds this line starts.
    pub(super) owner: Option<usize>,
}

pub(super) fn read(patch: &str) -> Vec<File> {
    patch::parse(patch).into_iter().filter_map(file).collect()
}

/// The name of the test that the text defines, given that it is marked as one where need be.
pub(super) fn test_name(language: Language, text: &str) -> Option<&str> {
    match language {
        Language::Rust => RUST.group(text),
        Language::Python => PYTHON.group(text),
        Language::JavaScript => JAVASCRIPT.group(text),
        Language::Go => GO.group(text),
        Language::Java => JAVA.group(text),
        Language::Shell => SHELL.group(text),
    }
}

fn file(FileDiff { path, hunks }: FileDiff<'_>) -> Option<File> {
    let language = language(&path)?;
    // A marker that the patch adds to an existing file must not switch the scan off.
    let generated = hunks.first().filter(|it| it.starts_file).is_some_and(|hunk| {
        let is_new = hunk.lines.iter().all(|it| it.0 == Sign::Added);
        let mut top = hunk.lines.iter().take(5);
        top.any(|&(sign, text)| (is_new || sign != Sign::Added) && GENERATED.matches(text))
    });
    if generated {
        return None;
    }
    let is_test = is_test_file(&path);
    let sides = [Sign::Removed, Sign::Added].map(|sign| {
        let mut side: Vec<_> = hunks.iter().map(|hunk| lines(hunk, sign, language)).collect();
        if is_test || language == Language::Rust {
            side.iter_mut().for_each(|lines| mark_tests(lines, language));
        }
        side
    });
    Some(File { path, language, is_test, sides })
}

fn lines(hunk: &Hunk<'_>, side: Sign, language: Language) -> Vec<Line> {
    let mut lexer = Lexer::new(language, hunk.starts_file);
    let shown = hunk.lines.iter().filter(|it| it.0 == side || it.0 == Sign::Kept);
    let line = |&(sign, text): &(Sign, &str)| {
        let parts = lexer.line(text);
        Line {
            parts: if text.len() > MAX_LINE_BYTES { Parts::default() } else { parts },
            indent: text.len() - text.trim_start().len(),
            changed: sign == side,
            defines: None,
            owner: None,
        }
    };
    shown.map(line).collect()
}

fn mark_tests(lines: &mut [Line], language: Language) {
    let mark = match language {
        Language::Rust => Some(&RUST_MARK),
        Language::Java => Some(&JAVA_MARK),
        _ => None,
    };
    let mut marked = false;
    let mut owner: Option<(usize, usize)> = None;
    for at in 0..lines.len() {
        let Line { parts: Parts { code, text, .. }, indent, .. } = &lines[at];
        let indent = *indent;
        let mut name = None;
        if !code.is_empty() {
            marked |= mark.is_none_or(|it| it.matches(code));
            // A formatter may move a long title to the next line.
            let next = lines.get(at + 1).filter(|_| code.ends_with('('));
            let text = format!("{text}{}", next.map_or("", |it| &it.parts.text));
            name = test_name(language, &text).filter(|_| marked).map(str::to_owned);
            marked &= name.is_none();
            owner = match name {
                Some(_) => Some((at, indent)),
                None => owner.filter(|it| indent > it.1 || code.starts_with([')', '{'])),
            };
        }
        lines[at].defines = name;
        lines[at].owner = owner.map(|it| it.0);
    }
}
