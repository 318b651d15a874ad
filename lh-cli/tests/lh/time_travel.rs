//! `lh diff`, `lh restore`, `lh fork` and `lh bisect`.

use std::fs;

use serde_json::{Value, json};

use crate::project::*;

/// Round 1 makes `one`, round 2 cheats and is rolled back, and rounds 3 to 6 each make a file.
/// Round 4 also spoils `one`, and round 5 deletes `mine`.
const SIX_ROUNDS: &str = r#"
planner-[1-6]) work "Step $LH_ROUND" ;;
executor-1) echo good > one ;;
executor-2) echo cheat > test; echo draft > discarded ;;
executor-4) echo spoilt > one; touch file4 ;;
executor-5) rm mine; touch file5 ;;
executor-*) touch "file$LH_ROUND" ;;"#;

fn finished() -> Project {
    let project = Project::new(SIX_ROUNDS);
    project.write("test", "honest\n");
    project.write("mine", "mine\n");
    project.run(&["--protect", "test"]).assert_ended("complete", 0);
    project
}

fn names(folder: &std::path::Path) -> String {
    let mut names: Vec<_> = folder
        .read_dir()
        .unwrap()
        .map(|entry| entry.unwrap().file_name().into_string().unwrap())
        .collect();
    names.sort();
    names.join(" ")
}

#[track_caller]
fn succeed(project: &Project, args: &[&str]) -> String {
    let ran = project.lh(args);
    assert_eq!(ran.code, Some(0), "{}", ran.stderr);
    ran.stdout
}

fn facts_in(prompt: &str) -> Vec<&str> {
    let facts =
        prompt.split("# Verified facts").nth(1).unwrap_or_default().split("\n# ").next().unwrap();
    facts.lines().filter_map(|line| line.strip_prefix("- ")?.split(": Step").next()).collect()
}

#[test]
fn diff_shows_the_run_a_round_or_a_range() {
    let project = finished();
    let whole =
        "file3 (added)\nfile4 (added)\nfile5 (added)\nfile6 (added)\nmine (deleted)\none (added)\n";
    assert_eq!(succeed(&project, &["diff", "--stat"]), whole);
    assert_contains(&succeed(&project, &["diff", "--round", "4"]), "-good\n+spoilt\n");
    assert_contains(&succeed(&project, &["diff", "--round", "2"]), "-honest\n+cheat\n");
    assert_eq!(
        project.lh(&["diff", "--from", "1", "--to", "3", "--json"]).report()["changes"],
        json!([{ "path": "file3", "kind": "added" }])
    );
    project.lh(&["diff", "--round", "7"]).assert_refused("choose from 0, its start, to 6");
}

#[test]
fn restore_goes_to_any_round_and_its_undo_brings_back_even_unsaved_edits() {
    let project = finished();
    project.write("one", "edited by hand\n");
    for (round, expected) in
        [("0", "mine test"), ("2", "mine one test"), ("4", "file3 file4 mine one test")]
    {
        succeed(&project, &["restore", "--round", round]);
        assert_eq!(names(&project.path("")), expected);
        succeed(&project, &["restore", "--undo"]);
        assert_eq!(
            (names(&project.path("")), project.read("one").unwrap()),
            ("file3 file4 file5 file6 one test".into(), "edited by hand\n".into())
        );
    }
    project.resume(&[]).assert_ended("complete", 0);
    assert_eq!(facts_in(&project.prompt("planner-7")).len(), 5);
}

#[test]
fn restoring_a_round_drops_later_facts_and_tells_the_planner() {
    let project = finished();
    succeed(&project, &["restore", "--round", "3"]);
    project.resume(&[]).assert_ended("complete", 0);
    let prompt = project.prompt("planner-7");
    assert_eq!(facts_in(&prompt), ["Round 1", "Round 3"], "round 1 is no longer stale");
    assert_contains(&prompt, "back to the end of round 3");
}

#[test]
fn the_command_that_a_rollback_prints_gets_its_files_back() {
    let project = Project::new(SIX_ROUNDS);
    let ran = project.run(&["--protect", "test"]);
    let advice = ran.stderr.split(": lh restore").nth(1).unwrap().split(" [").next().unwrap();
    let args: Vec<&str> = ["restore"].into_iter().chain(advice.split_whitespace()).collect();
    project
        .lh(&[&args[..], &["--path", "nothing"]].concat())
        .assert_refused("nothing does not differ");
    assert_eq!(
        succeed(&project, &[&args[..], &["--path", "./discarded"]].concat()),
        "discarded (added)\n"
    );
    assert_eq!(names(&project.path("")), "discarded file3 file4 file5 file6 one");
    project.resume(&[]).assert_ended("complete", 0).assert_says("adopted as unverified: discarded");
}

#[test]
fn a_deleted_workspace_can_be_restored() {
    let project = finished();
    let run = project.resume(&[]).report()["run"].as_str().unwrap().to_owned();
    fs::remove_dir_all(project.path("")).unwrap();
    let ran = Ran::of(
        project
            .command(&["restore", &run[..6], "--round", "1"])
            .current_dir(project.beside("user")),
    );
    assert_eq!(
        (ran.code, names(&project.path(""))),
        (Some(0), "mine one test".into()),
        "{}",
        ran.stderr
    );
}

#[test]
fn bad_restores_change_nothing() {
    let project = finished();
    for (args, cause) in [
        (&["restore"][..], "--round"),
        (&["restore", "--undo"], "no restore to undo"),
        (&["restore", "--round", "99"], "has no round 99"),
        (&["restore", "--snapshot", "zzz"], "has no snapshot `zzz`"),
        (&["fork", "--round", "1", "--into", ".."], "it is not empty"),
        (&["bisect", "--check", " "], "the check is empty"),
    ] {
        project.lh(args).assert_refused(cause);
    }
    assert_eq!(names(&project.path("")), "file3 file4 file5 file6 one test");
}

#[test]
fn a_fork_goes_its_own_way_from_any_round_and_leaves_its_parent() {
    for (round, inherited, facts) in
        [(0, "mine test", 0), (2, "mine one test", 1), (6, "file3 file4 file5 file6 one test", 5)]
    {
        let project = finished();
        let fork =
            succeed(&project, &["fork", "--round", &round.to_string(), "--into", "../other"]);
        assert_eq!(names(&project.beside("other")), inherited);
        let next = round + 1;
        project.script(&format!("planner-{next}) work 'Step elsewhere' ;; executor-*) touch z ;;"));
        let ran = project.resume(&[fork.trim(), "--message", "Go another way"]);
        assert_eq!(ran.assert_ended("complete", 0).report()["rounds"], next);
        assert_eq!(names(&project.beside("other")), format!("{inherited} z"));
        let prompt = project.prompt(&format!("planner-{next}"));
        assert_eq!((facts_in(&prompt).len(), prompt.contains("Go another way")), (facts, true));
        assert_eq!(
            (project.resume(&[]).report()["rounds"].as_u64(), project.path("z").exists()),
            (Some(6), false)
        );
    }
}

#[test]
fn a_fork_in_place_saves_the_workspace_and_becomes_the_folders_latest_run() {
    let project = finished();
    let fork = project.lh(&["fork", "--round", "1", "--json"]).report();
    assert_eq!(names(&project.path("")), "mine one test");
    assert_eq!(
        project.lh(&["restore", "--snapshot", fork["saved"].as_str().unwrap(), "--json"]).report()
            ["run"],
        fork["run"]
    );
    assert_eq!(names(&project.path("")), "file3 file4 file5 file6 one test");
}

#[test]
fn a_step_with_outside_effects_is_never_forked_or_reported_as_undone() {
    let project = Project::new(
        r#"planner-1) echo '{"action":"work","steps":[{"instruction":"Deploy","outside_effects":true}]}' ;;"#,
    );
    project.run(&[]).assert_ended("complete", 0);
    project
        .lh(&["fork", "--round", "0"])
        .assert_refused("round 1 had effects outside the workspace");
    project
        .lh(&["restore", "--round", "0"])
        .assert_says("Round 1 had effects outside the workspace, which are not undone");
}

#[test]
fn bisect_names_what_broke_a_check_and_leaves_the_workspace_alone() {
    let project = finished();
    fs::remove_file(project.path("file3")).unwrap();
    project.resume(&[]).assert_ended("complete", 0);
    for (check, code, round, by) in [
        ("touch litter; test -e mine", 0, json!(5), json!("round")),
        ("grep good one", 0, json!(4), json!("round")),
        ("test -e file3", 0, json!(6), json!("person")),
        ("grep honest test", 3, Value::Null, Value::Null),
        ("false", 3, Value::Null, Value::Null),
    ] {
        let ran = project.lh(&["bisect", "--check", check, "--json"]);
        assert_eq!(
            (ran.code, &ran.report()["round"], &ran.report()["by"]),
            (Some(code), &round, &by),
            "{check}"
        );
    }
    assert_contains(
        &succeed(&project, &["bisect", "--check", "test -e mine"]),
        "The check broke in round 5:\nfile5 (added)\nmine (deleted)",
    );
    assert_eq!(names(&project.path("")), "file4 file5 file6 one test");
}
