//! The library names settings, and `lh` turns that advice into flags wherever it shows it.

use std::path::Path;

use serde_json::json;

use crate::project::*;
use crate::web::Web;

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

#[test]
fn a_refusal_and_the_doctor_name_the_flag() {
    let project = Project::new("");
    project.run(&["--preset", "retry"]).assert_refused("`--check CMD`");
    project.run(&["--max-cost", "1"]).assert_refused("--max-cost needs");
    project.run(&["--no-verify"]).assert_refused("or --preset direct");
    project.write("../named.toml", "agent = 'command:true'\n[decompose]\nno_verify = true");
    let named = project.beside("named.toml");
    let doctor = Ran::of(&mut project.detecting(&["doctor", "--config", named.to_str().unwrap()]));
    assert_contains(&doctor.stdout, "or --preset direct");
    assert_contains(&doctor.stdout, "Pass --agent ollama:MODEL");
}

#[test]
fn an_ending_names_the_flag_wherever_it_is_shown() {
    let project = Project::new("");
    let advice = "with `--writable DIR`";
    let ran = project.lh(&["run", "Build it", "--json", "--agent", "acp:false"]);
    ran.assert_ended("failed", 1).assert_says(advice);
    let report = ran.report();
    assert_contains(report["reason"].as_str().unwrap(), advice);
    for command in [&["show"][..], &["show", "--json"], &["log"], &["log", "--json"], &["export"]] {
        assert_contains(&project.lh(command).stdout, advice);
    }
    let view = Web::start(&project, &[]).get(&format!("runs/{}", report["run"].as_str().unwrap()));
    assert_contains(view["reason"].as_str().unwrap(), advice);
}

#[test]
fn the_page_gets_a_new_runs_id_with_every_warning() {
    let project = Project::new("");
    let web = Web::start(&project, &[]);
    let new = json!({ "goal": "Build it", "agent": "command:true", "preset": "direct", "protect": "misspelt" });
    let answer = web.post("runs", new);
    assert_contains(&answer["warnings"].to_string(), "--protect misspelt matches nothing");
    let run = format!("runs/{}", answer["run"].as_str().unwrap());
    wait_until("the run's end", || web.get(&run)["live"] == false);
}

#[test]
fn an_agents_words_are_never_reworded() {
    let words = "Delete what were freed by garbage collection";
    let project = Project::new(&format!(
        r#"planner-1) work "{words}" ;; executor-1) echo "{words}" ;; auditor-*) verdict fail "{words}" ;;
        planner-2) echo '{{"action":"blocked","reason":"{words}"}}' ;;"#
    ));
    let ran = project.run(&[]);
    let mut shown = vec![ran.stdout, ran.stderr];
    for command in [&["show"][..], &["show", "--json"], &["log"], &["log", "--json"], &["export"]] {
        shown.push(project.lh(command).stdout);
    }
    for text in shown {
        assert!(text.contains(words) && !text.contains("`lh gc`"), "{text}");
    }
}
