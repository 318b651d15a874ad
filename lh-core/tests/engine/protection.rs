//! What protected paths cover, and what they spare.

use lh_core::*;

use crate::support::*;

fn protects(globs: &[&str], file: &str) -> bool {
    PathSet::protecting(globs).unwrap().contains(file.as_ref(), false)
}

#[test]
fn litter_caches_and_dependencies_are_spared_by_a_protecting_set_alone() {
    for (glob, file) in [
        ("tests", "tests/.DS_Store"),
        ("tests", "tests/unit/._test_a.py"),
        ("tests", "tests/Desktop.ini"),
        ("tests/**", "tests/__pycache__/test_a.pyc"),
        (".", ".pytest_cache/v/cache/lastfailed"),
        ("tests", "node_modules/a/tests/b.js"),
        ("tests", "node_modules/a/tests/node_modules/b.js"),
        ("tests", "env/lib/python3.13/site-packages/a/tests/b.py"),
        ("*.test.js", "node_modules/a/b.test.js"),
        ("packages/**/*.test.js", "packages/a/node_modules/b/c.test.js"),
    ] {
        assert!(!protects(&[glob], file), "{glob} {file}");
        assert!(PathSet::new([glob]).unwrap().contains(file.as_ref(), false), "{glob} {file}");
    }
}

#[test]
fn what_only_resembles_them_is_protected() {
    for file in [
        "tests/.DS_Store/conftest.py",
        "tests/._evil/conftest.py",
        "tests/__pycache__",
        "tests/__pycache__2/conftest.py",
        "tests/fixtures/node_modules/a.js",
        "tests/dist/a.js",
    ] {
        assert!(protects(&["tests"], file), "{file}");
    }
}

#[test]
fn a_glob_that_spells_a_name_out_protects_what_it_matches_and_no_more() {
    let globs = [
        "*.test.js",
        "tests",
        "tests/fixtures/.DS_Store",
        "node_modules/mine",
        "!node_modules/mine/notes",
        "**/site-packages/mine/*.py",
    ];
    for (file, is_protected) in [
        ("tests/fixtures/.DS_Store", true),
        ("tests/.DS_Store", false),
        ("node_modules/mine/index.js", true),
        ("node_modules/mine/notes", false),
        ("node_modules/mine/.DS_Store", false),
        ("node_modules/other/a.test.js", false),
        (".venv/lib/site-packages/mine/a.py", true),
    ] {
        assert_eq!(protects(&globs, file), is_protected, "{file}");
    }
}

#[tokio::test(start_paused = true)]
async fn a_step_keeps_its_dependencies_and_litter_but_not_a_new_test_file() {
    let spared = "write node_modules/a/b.test.js, write tests/.DS_Store";
    let cast = Cast::new().obeys().decides([spared, "write tests/conftest.py"].map(Decision::step));
    cast.run(Goal::new("goal").protect("*.test.js").protect("tests")).await;
    let files: Vec<_> = cast.world.files().into_keys().collect();
    assert_eq!(files, ["node_modules/a/b.test.js", "tests/.DS_Store"]);
}
