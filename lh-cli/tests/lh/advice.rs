//! The library names settings, and `lh` turns that advice into flags wherever it shows it.

use std::path::Path;

#[path = "../../src/output/advice.rs"]
mod table;

use table::{WORDINGS, with_flags};

/// The Rust sources under `folder`, with the lines of each continued string joined.
fn sources(folder: &Path) -> String {
    let mut all = String::new();
    for entry in folder.read_dir().unwrap() {
        let path = entry.unwrap().path();
        if path.is_dir() {
            all += &sources(&path);
        } else if path.extension().is_some_and(|it| it == "rs") {
            all.extend(std::fs::read_to_string(path).unwrap().split("\\\n").map(str::trim_start));
        }
    }
    all
}

/// Some of these errors need a broken kernel or store, so no run in a test can show them.
#[test]
fn every_wording_is_still_one_that_the_library_uses() {
    let root = Path::new(env!("CARGO_MANIFEST_DIR")).join("..");
    let crates = ["src", "lh-core/src", "lh-backends/src", "lh-memory/src"];
    let library = crates.map(|folder| sources(&root.join(folder))).concat();
    for (theirs, _) in WORDINGS {
        for part in theirs.split("{}") {
            assert!(library.contains(part), "the library no longer says: {part}");
        }
    }
}

#[test]
fn each_wording_is_replaced_once_and_other_text_is_left_alone() {
    for (theirs, ours) in WORDINGS {
        let twice = |wording: &str| format!("a: {0}; é {0}.", wording.replace("{}", "x y"));
        assert_eq!(with_flags(&twice(theirs)), twice(ours));
        assert_eq!(with_flags(&twice(ours)), twice(ours));
    }
    let split = "the protected glob a\nb matches nothing, the protected glob ";
    assert_eq!(with_flags(split), split);
}
