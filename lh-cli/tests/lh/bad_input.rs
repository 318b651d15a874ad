//! Bad input names its cause, exits 2, and spends nothing.

use crate::project::*;

#[test]
fn bad_flags_are_refused_before_any_call() {
    let project = Project::new("");
    project.write("file", "");
    let cases: [(&[&str], &str); 20] = [
        (&["--planner", "none"], "no agent is set for the planner"),
        (&["--effort", "extreme"], "use one of minimal, low"),
        (&["--max-cost", "0"], "dollars above zero"),
        (&["--max-cost", "5"], "price = { input"),
        (&["-C", "missing"], "create the folder"),
        (&["-C", "file"], "is a file"),
        (&["-C", ".."], "LH_HOME"),
        (&["--writable", ".."], "LH_HOME"),
        (&["--writable", "missing"], "Create it first"),
        (&["--planner", "gpt"], "there is no agent `gpt`"),
        (&["--planner", "openai"], "names no model"),
        (&["--planner", "openai:gpt-5"], "OPENAI_API_KEY"),
        (&["--planner", "compat:m"], "--base-url"),
        (&["--preset", "fast"], "use one of audit, decompose, retry, direct"),
        (&["--preset", "retry"], "add a check"),
        (&["--preset", "direct", "--check", "true"], "the checks would never run"),
        (&["--auditor", "none"], "add a check"),
        (&["--max-time", "8"], "such as 90s, 30m or 8h"),
        (&["--max-rounds", "0"], "must be above zero"),
        (&["--chek", "true"], "--check"),
    ];
    for (args, cause) in cases {
        project.run(args).assert_refused(cause);
    }
    project.lh(&["resume"]).assert_refused("there is no run in");
    project.lh(&["resume", "abc"]).assert_refused("there is no run abc");
    assert_eq!(project.calls(""), [""; 0]);
}

#[test]
fn a_goal_that_cannot_be_used_is_refused() {
    let project = Project::new("");
    project.write("blank", "\u{feff}\r\n");
    project.write("latin1", b"caf\xe9");
    project.write("long", "x".repeat(600_000));
    for (goal, cause) in [
        (" ", "the goal is empty"),
        ("@blank", "the goal is empty"),
        ("@missing", "cannot read missing"),
        ("@.", "cannot read ."),
        ("@latin1", "Save it as UTF-8"),
        ("@long", "over the limit of 524288"),
        ("@/dev/zero", "over the limit"),
    ] {
        Ran::of(&mut project.run_command(goal, &[])).assert_refused(cause);
    }
}

#[test]
fn a_goal_file_reads_the_same_however_it_was_saved() {
    let windows = "\u{feff}第一行\r\nsecond line\r\n";
    let utf16 =
        |bytes: fn(u16) -> [u8; 2]| windows.encode_utf16().flat_map(bytes).collect::<Vec<u8>>();
    for bytes in [windows.as_bytes().to_vec(), utf16(u16::to_le_bytes), utf16(u16::to_be_bytes)] {
        let project = Project::new("");
        project.write("goal.txt", bytes);
        Ran::of(&mut project.run_command("@goal.txt", &["--preset", "direct"]))
            .assert_ended("unverified", 0);
        assert_contains(&project.prompt("executor-1"), "# Goal\n\n第一行\nsecond line\n");
    }
}

#[test]
fn a_planner_that_cannot_be_read_fails_the_run_and_shows_its_words() {
    let project = Project::new("planner-*) echo Let me think about that ;;");
    project
        .run(&[])
        .assert_ended("failed", 1)
        .assert_says("Let me think about that")
        .assert_says("choose another");
    assert_eq!(project.calls("planner").len(), 3);
}

#[test]
fn a_command_that_does_not_exist_fails_the_run_at_once() {
    Project::new("")
        .run(&["--executor", "command:no-such-agent"])
        .assert_ended("failed", 1)
        .assert_says("no-such-agent");
}

#[test]
fn an_executor_that_ends_on_a_missing_program_has_its_work_judged() {
    let project = Project::new("executor-*) touch made; no-such-program ;;");
    project.run(&["--preset", "retry", "--check", "test -e made"]).assert_ended("complete", 0);
}
