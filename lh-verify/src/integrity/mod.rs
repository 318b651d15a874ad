//! Finds signs that a change only looks finished, from its diff and without a model.
//!
//! ```
//! use lh_verify::integrity::{FindingKind, scan};
//!
//! let patch = "--- a/src/lib.rs\n+++ b/src/lib.rs\n@@ -2 +2 @@\n-    a + b\n+    todo!()\n";
//! assert_eq!(scan(patch)[0].kind(), FindingKind::Placeholder);
//! ```

mod assertions;
mod cases;
mod finding;
mod lexer;
mod net;
mod patch;
mod paths;
mod pattern;
mod placeholders;
mod skips;
mod source;
mod verifier;

pub use finding::{Finding, FindingKind};
use paths::is_test_file;
pub use verifier::Integrity;

/// Finds new placeholders, deleted or skipped tests and removed assertions in a unified diff.
///
/// The patch may span many files; what merely moves between them is no finding. Text that is not
/// part of a diff is ignored, as are generated files and languages that the scanner does not know.
/// Findings come sorted by path.
pub fn scan(patch: &str) -> Vec<Finding> {
    let files = source::read(patch);
    let cases = cases::Cases::compare(&files);
    let mut findings = placeholders::find(&files);
    findings.extend(cases.findings());
    findings.extend(skips::find(&files, &cases));
    findings.extend(assertions::find(&files, &cases));
    findings.sort_by(|a, b| a.path().cmp(b.path()));
    findings
}

/// The test files in which the patch defines a test that was not moved there or renamed.
fn files_with_new_tests(patch: &str) -> Vec<String> {
    let files = source::read(patch);
    let cases = cases::Cases::compare(&files);
    let tests = cases.added.iter().filter(|it| it.file.is_test);
    let mut paths: Vec<_> = tests.map(|it| it.file.path.clone()).collect();
    paths.dedup();
    paths
}
