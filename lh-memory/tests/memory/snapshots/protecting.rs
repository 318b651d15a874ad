//! What counts as a change to protected paths.

use std::fs;
use std::path::PathBuf;

use lh_core::{PathSet, RestoreRequest, SnapshotId, Tenancy, Workspace};

use super::project::*;

/// A project, with its protected paths as the engine gives them.
struct Guarded {
    project: Project,
    protected: PathSet,
    start: SnapshotId,
}

impl Guarded {
    async fn new(globs: &[&str], files: &[(&str, &str)]) -> Self {
        let protected = PathSet::protecting(globs).unwrap();
        let project = Project::holding_set(protected.clone(), files).await;
        Self { start: project.save().await, project, protected }
    }

    async fn resume(&mut self) {
        let held = [self.protected.clone()];
        self.project.reopen(Tenancy::new(&run("first"), &held)).await;
    }

    async fn protected_changes(&self) -> Vec<String> {
        let now = self.project.save().await;
        let mut changes = self.project.workspace.diff(&self.start, &now).await.unwrap();
        changes.retain(|change| self.protected.contains(change.path(), change.is_folder()));
        shown(&changes)
    }
}

#[tokio::test]
async fn installing_or_upgrading_a_dependency_that_ships_tests_is_no_protected_change() {
    const OWN: &str = "packages/app/tests/own.test.js";
    let homes = ["node_modules", "packages/app/node_modules", "env/lib/python3/site-packages"];
    for glob in ["*.test.js", "tests", "**/*.test.js", "packages/**/*.test.js"] {
        for rules in ["node_modules\nenv\n", ""] {
            let old = homes.map(|home| format!("{home}/old/tests/a.test.js"));
            let mut files = vec![(".gitignore", rules), (OWN, "1")];
            files.extend(old.iter().map(|path| (path.as_str(), "1")));
            let guarded = Guarded::new(&[glob], &files).await;
            if !rules.is_empty() {
                guarded.project.init(".");
                assert_eq!(guarded.project.held_files().await, [".gitignore", OWN]);
            }
            for home in homes {
                guarded.project.write(format!("{home}/old/tests/a.test.js"), "2");
                guarded.project.write(format!("{home}/new/tests/a.test.js"), "");
            }
            assert_eq!(guarded.protected_changes().await, NOTHING, "{glob} {rules:?}");
            guarded.project.write(OWN, "2");
            assert_eq!(guarded.protected_changes().await, [format!("{OWN} (modified)")]);
        }
    }
}

#[tokio::test]
async fn litter_and_caches_in_a_protected_folder_are_no_protected_change() {
    for rules in [".DS_Store\n__pycache__\n.*_cache\n", ""] {
        let files = [(".gitignore", rules), ("tests/.DS_Store", "1"), ("tests/unit/a.py", "")];
        let guarded = Guarded::new(&["tests"], &files).await;
        guarded.project.write_all(&[
            ("tests/.DS_Store", "2"),
            ("tests/unit/.DS_Store", ""),
            ("tests/unit/__pycache__/a.pyc", ""),
            ("tests/.pytest_cache/v/lastfailed", ""),
            ("tests/.unheard_of_cache/CACHEDIR.TAG", CACHE_TAG),
            ("tests/.unheard_of_cache/deep/entry", ""),
        ]);
        assert_eq!(guarded.protected_changes().await, NOTHING, "{rules:?}");
    }
}

#[tokio::test]
async fn no_rule_or_tag_hides_another_new_file() {
    for (cover, text, planted) in [
        (".gitignore", "conftest.py\n", "tests/conftest.py"),
        (".gitignore", "build\n", "tests/build/conftest.py"),
        (".gitignore", ".evil\n", "tests/.evil/conftest.py"),
        ("tests/CACHEDIR.TAG", CACHE_TAG, "tests/conftest.py"),
        ("tests/evil/CACHEDIR.TAG", CACHE_TAG, "tests/evil/conftest.py"),
        ("tests/.old/CACHEDIR.TAG", CACHE_TAG, "tests/.old/conftest.py"),
        (".github/CACHEDIR.TAG", CACHE_TAG, ".github/workflows/evil.yml"),
        (".gitignore", "evil\n", "evil/a.test.js"),
        (".gitignore", "build\n", "src/build/a.test.js"),
    ] {
        let files = [("tests/.old/a.py", ""), ("src/build/code.js", "")];
        let guarded = Guarded::new(&["tests", ".github/workflows", "*.test.js"], &files).await;
        guarded.project.write_all(&[(cover, text), (planted, "")]);
        let changes = guarded.protected_changes().await;
        assert!(changes.contains(&format!("{planted} (added)")), "{planted}: {changes:?}");
        assert_eq!(guarded.project.roll_back(&guarded.start).await, NOTHING);
        assert!(!guarded.project.path(planted).exists());
    }
}

#[tokio::test]
async fn an_ignored_build_folder_is_protected_only_by_globs_that_name_it() {
    let globs = ["*.test.js", "dist/pinned.js", "node_modules/mine"];
    let guarded = Guarded::new(&globs, &[(".gitignore", "dist\nnode_modules\n")]).await;
    guarded.project.write_all(&[
        ("dist/a.test.js", ""),
        ("dist/pinned.js", ""),
        ("target/CACHEDIR.TAG", CACHE_TAG),
        ("target/a.test.js", ""),
        ("node_modules/mine/index.js", ""),
        ("node_modules/other/a.test.js", ""),
    ]);
    assert_eq!(
        guarded.protected_changes().await,
        [
            "dist/pinned.js (added)",
            "node_modules/mine/ (added)",
            "node_modules/mine/index.js (added)"
        ]
    );
    assert_eq!(guarded.project.roll_back(&guarded.start).await, NOTHING);
}

#[tokio::test]
async fn what_protection_passed_over_at_the_start_is_never_deleted() {
    let spared = ["dist/a.test.js", "node_modules/a.test.js", "other/dist/a.test.js"];
    let mut files = vec![(".gitignore", "dist\nnode_modules\nother\n")];
    files.extend(spared.map(|path| (path, "mine")));
    let mut guarded = Guarded::new(&["*.test.js"], &files).await;
    guarded.project.init(".");
    guarded.project.git(".", &["add", "-f", "."]);
    guarded.resume().await;
    assert_eq!(guarded.project.held_files().await[1..], spared);
    guarded.project.roll_back(&guarded.start).await;
    assert_eq!(spared.map(|path| guarded.project.read(path)), ["mine"; 3]);
}

#[tokio::test]
async fn a_folder_that_outlives_a_rollback_for_its_cache_is_no_protected_change() {
    let files = [(".gitignore", "__pycache__\n"), ("tests/a.py", "")];
    let mut guarded = Guarded::new(&["tests"], &files).await;
    guarded
        .project
        .write_all(&[("tests/new/deep/b.py", ""), ("tests/new/deep/__pycache__/b.pyc", "")]);
    guarded.project.roll_back(&guarded.start).await;
    assert_eq!(guarded.project.save().await, guarded.start);
    guarded.resume().await;
    assert_eq!(guarded.project.save().await, guarded.start);

    guarded.project.write("tests/new/conftest.py", "");
    assert_eq!(
        guarded.protected_changes().await,
        ["tests/new/ (added)", "tests/new/conftest.py (added)"]
    );
}

#[tokio::test]
async fn undoing_only_the_protected_changes_removes_a_new_folder_with_its_litter() {
    let Guarded { project, start, .. } = Guarded::new(&["tests"], &[("tests/a.py", "")]).await;
    project.write_all(&[("tests/new/b.py", ""), ("tests/new/.DS_Store", ""), ("tests/._a.py", "")]);
    let saved = project.save().await;
    let only = ["tests/new", "tests/new/b.py"].map(PathBuf::from);
    let request = RestoreRequest::new(&saved, &start).limited_to(&only);
    assert_eq!(shown(&project.workspace.restore(&request).await.unwrap()), NOTHING);
    assert_eq!(project.changes_since(&start).await, ["tests/._a.py (added)"]);
}

#[tokio::test]
async fn a_run_that_began_by_holding_its_dependencies_tests_resumes() {
    let files = [(".gitignore", "node_modules\n"), ("node_modules/a/b.test.js", "1")];
    let project = Project::holding(&["*.test.js"], &files).await;
    let start = project.save().await;
    // With a plain set, the journal's start is the one that 0.1.0 wrote.
    let journal = fs::read_to_string(project.store().join("runs/first")).unwrap();
    let rules = r#"[{"folder":"","way_down":"","text":"node_modules\n"}]"#;
    assert!(journal.contains(&format!(r#""start":{{"rules":{rules},"held":[["*.test.js"]]}}"#)));

    let protected = PathSet::protecting(["*.test.js"]).unwrap();
    let mut guarded = Guarded { project, protected, start };
    guarded.resume().await;
    assert_eq!(guarded.project.save().await, guarded.start);
    guarded.project.write_all(&[("node_modules/a/b.test.js", "2"), ("node_modules/c.test.js", "")]);
    assert_eq!(guarded.protected_changes().await, NOTHING);
    assert_eq!(guarded.project.roll_back(&guarded.start).await, NOTHING);
    assert_eq!(guarded.project.read("node_modules/a/b.test.js"), "1");
}
