//! What a path says about a file.

use super::pattern::Pattern;

static TEST: Pattern = Pattern::new(
    r"(?x) (?:^|/) (?:tests?|__tests__|specs?) /
    | (?:^|/) (?:test[_-][^/]*|tests?\.\w+) $
    | [_.-] (?:tests?|spec) \.\w+ $
    | Tests?\.java $",
);
static GENERATED: Pattern = Pattern::new(
    r"(?x) (?:^|/) (?:node_modules|vendor|_vendor|site-packages|dist|generated|__generated__) /
    | ^target/
    | (?: [.-]min | \.bundle | [._]generated | \.pb | _pb2 | _pb2_grpc ) \.\w+ $",
);

#[derive(Clone, Copy, PartialEq)]
pub(super) enum Language {
    Rust,
    Python,
    JavaScript,
    Go,
    Java,
    Shell,
}

/// The language of a source file that is worth scanning.
pub(super) fn language(path: &str) -> Option<Language> {
    let language = match path.rsplit_once('.')?.1 {
        "rs" => Language::Rust,
        "py" => Language::Python,
        "js" | "jsx" | "mjs" | "cjs" | "ts" | "tsx" | "mts" | "cts" => Language::JavaScript,
        "go" => Language::Go,
        "java" => Language::Java,
        "sh" | "bash" => Language::Shell,
        _ => return None,
    };
    (!GENERATED.matches(path)).then_some(language)
}

/// Whether the path is in a folder of tests or is named like a test, whatever its language.
pub(crate) fn is_test_file(path: &str) -> bool {
    TEST.matches(path)
}
