//! Ignore rules, judged by real git.

use std::fs;

use lh_core::{RunId, Tenancy};
use proptest::collection::vec;
use proptest::prelude::*;
use proptest::sample::select;
use proptest::strategy::ValueTree;
use proptest::test_runner::TestRunner;

use super::project::Project;

const FOLDERS: [&str; 6] = ["", "a/", "a/b/", "B/", "inner/", "inner/a/"];
const NAMES: [&str; 16] = [
    "x", "X", "x.c", "y.C", "x.h", "x.{c,h}", "1", "x ", "[x", "]", "#x", "!x", "$x", "é", "x\\",
    "*",
];
#[rustfmt::skip]
const PATTERNS: [&str; 46] = [
    "x", "X", "/x", "x/", "*.c", "*.C", "*.{c,h}", "x.[ch]", "x.[!c]", "x.[^h]", "[[:digit:]]",
    "[[:upper:]]", "[[:alpha:]].c", "[[:wrong:]]", "[a-z]", "[]]", "[x", "x ", "x\\ ", "x\t", " x",
    "x\\", "x\\\\", "#x", "\\#x", "\\!x", "$x", "\\*", "?", "??", "*", "**", "*/", "a", "a/", "/a",
    "b", "a/*", "a/**", "**/x", "a/**/x", "*/x.c", "a**x", "/", "./x", "a//x",
];
const RULE_FILES: [&str; 8] = [
    ".gitignore",
    "a/.gitignore",
    "a/b/.gitignore",
    "inner/.gitignore",
    "inner/.git/info/exclude",
    "../.gitignore",
    "../.git/info/exclude",
    "../../excludes",
];
const CASES: usize = 80;

fn rule_file() -> impl Strategy<Value = String> {
    let line = (select(&["", "", "!"][..]), select(&PATTERNS[..]), select(&["\n", "\r\n"][..]));
    (select(&["", "\u{feff}"][..]), vec(line, 0..3), any::<bool>()).prop_map(
        |(start, lines, is_ended)| {
            let mut text = start.to_owned();
            for (sign, pattern, end) in lines {
                text.extend([sign, pattern, end]);
            }
            if is_ended { text } else { text.trim_end_matches('\n').to_owned() }
        },
    )
}

/// The tracked files in `folder`, and the others that git does not ignore.
fn seen_by_git(project: &Project, folder: &str) -> Vec<String> {
    let listed = project.git(folder, &["ls-files", "-z", "-co", "--exclude-standard"]);
    let mut files = Vec::new();
    for path in listed.split_terminator('\0').map(|path| format!("{folder}{path}")) {
        if path.ends_with('/') {
            files.extend(seen_by_git(project, &path));
        } else {
            files.push(path);
        }
    }
    files.sort();
    files
}

#[tokio::test]
async fn a_snapshot_holds_exactly_the_files_that_git_sees() {
    let mut project = Project::with(&[]).await;
    for folder in FOLDERS {
        NAMES.iter().for_each(|name| project.write(format!("{folder}{name}"), ""));
    }
    project.init("..");
    project.init("inner");
    project.git(".", &["add", "x.c", "a/b/1", "B/]"]);
    project.git("inner", &["add", "a/x.h"]);

    let mut runner = TestRunner::deterministic();
    let strategy = (vec(rule_file(), RULE_FILES.len()), any::<[bool; 2]>());
    for _ in 0..CASES {
        let (mut texts, ignore_case) = strategy.new_tree(&mut runner).unwrap().current();
        // Where the workspace itself is ignored, snapshots differ from git on purpose.
        texts[5].push_str("\n!/app\n");
        for (file, text) in RULE_FILES.iter().zip(&texts) {
            project.write(file, text);
        }
        for (folder, flag) in ["..", "inner"].iter().zip(ignore_case) {
            project.git(folder, &["config", "core.ignoreCase", &flag.to_string()]);
        }
        project.reopen(Tenancy::new(&RunId::random(), &[])).await;
        let (held, expected) = (project.held_files().await, seen_by_git(&project, ""));
        let extra: Vec<_> = held.iter().filter(|it| !expected.contains(it)).collect();
        let missing: Vec<_> = expected.iter().filter(|it| !held.contains(it)).collect();
        assert_eq!((extra, missing), (vec![], vec![]), "{texts:?} {ignore_case:?}");
    }
}

#[tokio::test]
async fn the_start_s_rules_stop_at_a_nested_repository_and_keep_their_case_folding() {
    let mut project = Project::with(&[(".gitignore", "*.log\n")]).await;
    project.init(".");
    project.init("inner");
    project.git(".", &["config", "core.ignoreCase", "true"]);
    project.save().await;
    project.remove(".gitignore");
    project.write_all(&[("a.LOG", ""), ("inner/a.log", "")]);
    project.resume().await;
    assert_eq!(project.held_files().await, ["inner/a.log"]);
}

#[tokio::test]
async fn the_user_s_excludes_may_be_a_link() {
    let project = Project::with(&[("../../dotfiles/ignore", "*.swp\n"), ("a.swp", "")]).await;
    project.init(".");
    project
        .link("../../excludes", fs::canonicalize(project.path("../../dotfiles/ignore")).unwrap());
    assert_eq!(project.newly_left_out().await, ["a.swp (ignored)"]);
}
