//! Says that a test cannot run on this machine. `lh-cli`'s tests use this file too.

use std::io::Write;

const NO_SKIPS: &str = "LH_TEST_NO_SKIPS";

/// Tells that the running test leaves out some or all of its checks, or fails it under [`NO_SKIPS`].
pub(crate) fn skip(why: &str) {
    let is_forbidden = std::env::var_os(NO_SKIPS).is_some_and(|value| value == "1");
    assert!(!is_forbidden, "{NO_SKIPS} is set, and this test cannot run: {why}");
    // The harness names each thread after its test. It would swallow what `eprintln!` prints.
    let thread = std::thread::current();
    let line = format!("SKIPPED {}: {why}\n", thread.name().unwrap_or("a test"));
    std::io::stderr().write_all(line.as_bytes()).unwrap();
}
