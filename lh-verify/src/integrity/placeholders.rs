//! Finds new code that stands in for work not done.

use super::finding::{Finding, FindingKind};
use super::net::{HunkLine, difference, fingerprint};
use super::paths::Language;
use super::pattern::Pattern;
use super::source::File;

static COMMENT: Pattern = Pattern::new(
    r"(?xi) ^[\s*.…]* (
      (?:todo|fixme)\b \W* (?:actually\s)? (?:implement|fill\s(?:this\s)?in|real\simplementation)\b
    | (?:the\s)?rest\sof\s(?:the\s)?(?:code|implementation|function|file|class|methods)
        (?: \W*$ | \s(?:goes\shere|here|unchanged|omitted|remains|stays) )
    | (?:existing|remaining)\scode \s*(?:\.\.\.|…|here|unchanged)
    | (?:your\s)?(?:code|implementation|logic)\s(?:goes\s)?here \W*$
    | (?:placeholder|stub)\s(?:implementation|for\snow)
    | in\sa\sreal\simplementation
    )",
);
static TODO: Pattern = Pattern::new(r"\b(todo!)\s*[(\[{]");
static UNIMPLEMENTED: Pattern = Pattern::new(r"\b(unimplemented!)\s*[(\[{]");
static RAISE: Pattern = Pattern::new(r"\braise\s+(NotImplementedError)\b");
static THROW: Pattern = Pattern::new(r"\b(throw|raise|panic|echo)\b");
static EXCUSE: Pattern =
    Pattern::new(r#"(?i)not[ _]?(?:yet )?implemented|unimplemented|implement me|["'`]todo\b"#);
static ABSTRACT: Pattern =
    Pattern::new(r"(?i)subclass|overrid|abstract|must (?:be )?implement|not supported|unsupported");
static BASE_CLASS: Pattern =
    Pattern::new(r"^class\b.*(?:ABC|Protocol|Abstract|Interface)|^class _?(?:Base\w*|\w*Base)\b");
static BRANCH: Pattern = Pattern::new(r"^(?:\} )?(?:if|elif|else|except|case|default)\b");

pub(super) fn find(files: &[File]) -> Vec<Finding> {
    let [_, new] = difference(files, |it| {
        let marker = COMMENT.group(&it.line().parts.comment).or_else(|| stub(it))?;
        Some(fingerprint(marker))
    });
    let finding = |it: HunkLine<'_>| {
        let parts = &it.line().parts;
        it.finding(FindingKind::Placeholder, format!("{} {}", parts.text, parts.comment))
    };
    let is_fault = |it: &HunkLine<'_>| {
        let parts = &it.line().parts;
        let plain = COMMENT.matches(&parts.comment) || TODO.matches(&parts.code);
        it.line().changed && (plain || !is_deliberate(*it))
    };
    new.into_iter().filter(is_fault).map(finding).collect()
}

fn stub(place: HunkLine<'_>) -> Option<&str> {
    let code = &place.line().parts.code;
    let named = match place.file.language {
        Language::Rust => TODO.group(code).or_else(|| UNIMPLEMENTED.group(code)),
        Language::Python => RAISE.group(code),
        _ => None,
    };
    named.or_else(|| THROW.group(code).filter(|_| EXCUSE.matches(&place.statement())))
}

/// Whether the stub is a mock, an abstract method or the refusal of one case.
fn is_deliberate(stub: HunkLine<'_>) -> bool {
    let line = stub.line();
    let parent = stub.above().find(|it| it.indent < line.indent);
    let is_test_body = line.defines.is_some() || parent.is_some_and(|it| it.defines.is_some());
    (stub.file.is_test && !is_test_body)
        || ABSTRACT.matches(&stub.statement())
        || parent.is_some_and(|it| BRANCH.matches(&it.parts.code))
        || (stub.file.language == Language::Python && is_abstract(stub))
}

fn is_abstract(stub: HunkLine<'_>) -> bool {
    let is_def = |code: &str| code.starts_with("def ") || code.starts_with("async def ");
    let upwards = std::iter::once(stub.line()).chain(stub.above());
    let before_def = upwards.skip_while(|it| !is_def(&it.parts.code)).skip(1);
    let mut decorators = before_def.take_while(|it| it.parts.code.starts_with('@'));
    let class = stub.above().find(|it| it.indent == 0);
    decorators.any(|it| it.parts.code.contains("abstract") || it.parts.code.contains("overload"))
        || class.is_some_and(|it| BASE_CLASS.matches(&it.parts.code))
}
