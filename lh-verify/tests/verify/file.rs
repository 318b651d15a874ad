use lh_core::Outcome::{Fail, Inconclusive, Pass};
use lh_core::{ErrorKind, Verdict};
use lh_verify::FileVerifier as File;

use crate::{assert_says, goal, judge, workspace};

#[tokio::test]
async fn each_expectation_says_what_it_saw_or_wanted() {
    let (folder, fixture) = workspace(&[("a", "one\n"), ("empty", "")]);
    std::os::unix::fs::symlink("nowhere", folder.path().join("broken")).unwrap();
    for (verifier, outcome, evidence) in [
        (File::exists("a"), Pass, "`a` exists"),
        (File::exists("broken"), Fail, "expected `broken` to exist, but it does not exist"),
        (File::absent("b"), Pass, "`b` is absent"),
        (File::absent("a/b"), Pass, "`a/b` is absent"),
        (File::absent("broken"), Fail, "expected `broken` to be absent, but it exists"),
        (File::not_empty("a"), Pass, "`a` is not empty"),
        (File::not_empty("empty"), Fail, "expected `empty` to have content, but it is empty"),
        (File::contains("a", "ne"), Pass, r#"`a` contains "ne""#),
        (File::contains("a", "x"), Fail, r#"expected `a` to contain "x", but it holds "one\n""#),
        (File::contains("b", "x"), Fail, r#"expected `b` to contain "x", but it does not exist"#),
        (File::equals("a", "one\n"), Pass, r#"`a` is exactly "one\n""#),
        (
            File::equals("a", "one"),
            Fail,
            r#"expected `a` to be exactly "one", but it differs after 3 bytes: it holds "one\n""#,
        ),
    ] {
        assert_eq!(judge(verifier, &fixture).await, Ok(Verdict::new(outcome, evidence)));
    }
}

#[tokio::test]
async fn a_fifo_or_a_folder_fails_without_hanging() {
    let (folder, fixture) = workspace(&[]);
    let made = std::process::Command::new("mkfifo").arg(folder.path().join("fifo")).status();
    assert!(made.unwrap().success());
    for path in ["fifo", "."] {
        for verifier in [File::not_empty(path), File::contains(path, ""), File::equals(path, "")] {
            assert_says(judge(verifier, &fixture).await, Fail, "not a regular file");
        }
    }
}

#[tokio::test]
async fn only_the_start_of_a_huge_file_is_read() {
    let (folder, fixture) = workspace(&[("huge", "start")]);
    let file = std::fs::File::options().write(true).open(folder.path().join("huge")).unwrap();
    file.set_len(1 << 33).unwrap();
    let contains = |text| File::contains("huge", text).with_max_bytes(64);
    assert_says(judge(contains("start"), &fixture).await, Pass, "contains");
    assert_says(judge(contains("end"), &fixture).await, Inconclusive, "the 64 bytes");
    assert_says(judge(File::equals("huge", "start"), &fixture).await, Fail, "it begins");
}

#[tokio::test]
async fn only_a_relative_path_needs_a_workspace() {
    let (folder, _) = workspace(&[("a", "")]);
    assert_says(judge(File::exists(folder.path().join("a")), &goal()).await, Pass, "exists");
    assert_eq!(judge(File::absent("a"), &goal()).await.unwrap_err().kind(), ErrorKind::Invalid);
}
