//! `--keep-going`, `--tick`, and plans as people have them.

use crate::project::*;

/// Makes the file that its step names. `bad` gets another wrong try each time, until the note `able`.
const MAKER: &str = r#"
executor-*) name=$(step | sed -n 's/.*Make \([a-z]*\).*/\1/p' | head -1); echo "$name" >> "$NOTES/made"
    if [ "$name" = bad ] && [ ! -e "$NOTES/able" ]; then echo $LH_ROUND > half; else touch "$name"; fi ;;
auditor-step-*) if [ -e half ]; then verdict fail "only half is there"; else verdict pass "saw it in round $LH_ROUND"; fi ;;
"#;

fn task(name: &str, needs: &str) -> String {
    format!(
        "[[step]]\nname = '{name}'\ninstruction = 'Make {name}'\ncheck = 'test -e {name}'\nneeds = [{needs}]\n"
    )
}

#[test]
fn a_task_that_cannot_be_done_is_set_aside_and_a_resume_tries_it_again() {
    let project = Project::new(MAKER);
    let plan = [
        task("a", ""),
        task("bad", ""),
        task("after", "'bad'"),
        task("last", "'after'"),
        task("c", ""),
    ]
    .concat();
    let ran = project.run_plan("p.toml", &plan, &["--keep-going"]);
    ran.assert_ended("blocked", 3)
        .assert_says("2 of 5 tasks are done. Failed: “bad”. Blocked by that: 2");
    assert_eq!(ran.tasks(), ["a=done", "bad=failed", "after=blocked", "last=blocked", "c=done"]);
    assert_eq!(project.tree(), ["a=", "c="]);
    let failed = ran.report()["tasks"][1].clone();
    assert_contains(failed["evidence"].as_str().unwrap(), "`test -e bad`");

    project.lh(&["restore", "--snapshot", failed["snapshot"].as_str().unwrap(), "--path", "half"]);
    std::fs::remove_file(project.path("half")).unwrap();
    project.write("../notes/able", "");
    let ran = project.resume(&[]);
    assert_eq!(
        ran.assert_ended("complete", 0).tasks(),
        ["a=done", "bad=done", "after=done", "last=done", "c=done"]
    );
    assert_eq!(
        project.note("made").unwrap().lines().filter(|name| ["a", "c"].contains(name)).count(),
        2
    );

    let stops = Project::new(MAKER);
    let ran = stops.run_plan("p.toml", &plan, &[]);
    assert_eq!(ran.assert_ended("stalled", 3).tasks()[..2], ["a=done", "bad=open"]);
}

#[test]
fn each_task_gets_its_share_of_the_rounds() {
    // It fails in a new way each time, so nothing but its share stops it.
    let project = Project::new(&format!(
        r#"auditor-step-*) if [ -e half ]; then verdict fail "$(cksum half | tr 0-9 a-j)"; else verdict pass; fi ;; {MAKER}"#
    ));
    let plan = "- [ ] Make bad\n- [ ] Make b\n- [ ] Make c\n";
    let ran = project.run_plan("p.md", plan, &["--keep-going", "--max-rounds", "6"]);
    ran.assert_ended("blocked", 3).assert_says("its share of the round budget is spent");
    assert_eq!(project.note("made").unwrap(), "bad\nbad\nb\nc\n");
    assert_eq!(project.tree(), ["b=", "c="]);
}

#[test]
fn a_resume_after_a_stop_does_not_try_a_failed_task_again() {
    let project = Project::new(&format!("executor-2) once hang && hang; touch b ;; {MAKER}"));
    project.write("../p.md", "- [ ] Make bad\n- [ ] Make b\n");
    project
        .run_until("hanging", &["--plan", "../p.md", "--keep-going", "--max-rounds", "3"])
        .kill();
    assert_eq!(
        project.resume(&[]).assert_ended("blocked", 3).tasks(),
        ["Make bad=failed", "Make b=done"]
    );
    assert_eq!(project.note("made").unwrap(), "bad\n");
}

#[test]
fn tasks_in_parallel_each_get_their_own_verdict_and_commit() {
    let project = Project::new("");
    project.commit_all();
    // Each waits until all three have begun.
    let step = |name: &str, check: &str| {
        let command = format!(
            r#"echo {name} >> "$NOTES/began"; until [ $(wc -l < "$NOTES/began") -ge 3 ]; do sleep 0.05; done; touch {name}"#
        );
        format!(
            "[[step]]\nname = '{name}'\ninstruction = 'Make {name}'\nrun = '{command}'\ncheck = '{check}'\nneeds = []\n"
        )
    };
    let plan = [step("a", "ls a"), step("bad", "false"), step("c", "ls c")].concat();
    let ran =
        project.run_plan("p.toml", plan, &["--keep-going", "--parallel", "3", "--branch", "night"]);
    assert_eq!(ran.assert_ended("blocked", 3).tasks(), ["a=done", "bad=failed", "c=done"]);
    assert_eq!(project.note("began").unwrap().lines().count(), 3, "{}", ran.stderr);
    assert_eq!(project.subjects("night"), ["Make a", "Make c"]);
    assert_eq!(project.files_in("night"), "a c");
    assert_contains(ran.report()["tasks"][2]["evidence"].as_str().unwrap(), "`ls c`");
}

#[test]
fn work_done_ahead_that_conflicts_is_done_again_on_what_passed() {
    let project = Project::new("");
    let step = |name| {
        format!("[[step]]\nrun = 'echo {name} >> log'\ncheck = 'grep {name} log'\nneeds = []\n")
    };
    let flags = ["--keep-going", "--parallel", "2"];
    project
        .run_plan("p.toml", step("a") + &step("b"), &flags)
        .assert_ended("complete", 0)
        .assert_says("no longer fits");
    assert_eq!(project.tree(), ["log=a\nb"]);
}

#[test]
fn a_box_is_ticked_once_its_task_is_verified_and_no_other_byte_changes() {
    let plan = "# 计划 [draft]\r\n\r\n- [ ] Group\r\n  - [-] Make a\r\n  - [ ]* Make bad\r\n- [ ] Make bad\r\n- [ ] Make c\r\n";
    let ticked = "# 计划 [draft]\r\n\r\n- [x] Group\r\n  - [x] Make a\r\n  - [ ]* Make bad\r\n- [ ] Make bad\r\n- [x] Make c\r\n";
    let utf16 = |text: &str| {
        [0xfeff].into_iter().chain(text.encode_utf16()).flat_map(u16::to_le_bytes).collect()
    };
    let utf8 = |text: &str| text.as_bytes().to_vec();
    for (file, encode) in [("plan.md", utf8 as fn(&str) -> Vec<u8>), ("../plan.md", utf16)] {
        let project = Project::new(MAKER);
        project.write(file, encode(plan));
        let ran = project.run(&["--plan", file, "--tick", "--keep-going", "--max-rounds", "5"]);
        assert_eq!(
            ran.tasks(),
            ["Make a=done", "Make bad=skipped", "Make bad=failed", "Make c=done"]
        );
        assert_eq!(std::fs::read(project.path(file)).unwrap(), encode(ticked));
        assert_eq!(ran.caveats("adopted"), "");

        project.lh(&["restore", "--round", "1"]);
        assert_eq!(
            std::fs::read(project.path(file)).unwrap(),
            encode(&ticked.replace("[x] Make c", "[ ] Make c"))
        );
    }
}

#[test]
fn an_executors_own_ticks_are_taken_back_and_the_checks_see_the_plan_as_it_is_delivered() {
    let project = Project::new(
        r#"executor-1) sed -i 's/\[ \]/[x]/; s/Make z/& (done)/' plan.md; touch a ;; executor-2) cp plan.md "$NOTES/seen"; touch b ;;"#,
    );
    project.write("plan.md", "- [ ] Make a\n- [ ] Make b\n- [ ] Make z\n");
    let check = r#"cp plan.md "$NOTES/checked"; test -e b"#;
    let ran = project.run(&["--plan", "plan.md", "--tick", "--check", check]);
    ran.assert_ended("complete", 0);
    assert_eq!(project.note("seen").unwrap(), "- [x] Make a\n- [ ] Make b\n- [ ] Make z (done)\n");
    assert_contains(&project.read("plan.md").unwrap(), "- [x] Make a\n- [x] Make b\n");
    assert_eq!(project.note("checked"), project.read("plan.md"));
}

#[test]
fn on_a_branch_a_committed_plan_is_ticked_in_each_tasks_commit() {
    let project = Project::new(MAKER);
    project.write("plan.md", "- [ ] Make a\n- [ ] Make b\n");
    let flags = ["--plan", "plan.md", "--tick", "--branch", "night", "--check", "true"];
    project.commit_all().run(&flags).assert_ended("complete", 0);
    assert_eq!(project.subjects("night"), ["Make a", "Make b"]);
    assert_eq!(project.sh("git show night~:plan.md"), "- [x] Make a\n- [ ] Make b\n");
    assert_eq!(
        project.sh("git show night:plan.md; git status --short"),
        "- [x] Make a\n- [x] Make b\n"
    );
}

#[test]
fn a_box_is_found_in_a_plan_that_was_edited_meanwhile_and_a_lost_one_is_named() {
    let project = Project::new(&format!("executor-1) hold; touch a ;; {MAKER}"));
    project.write("../p.md", "- [ ] Make a\n- [ ] Make b\n");
    let running = project.run_until("holding", &["--plan", "../p.md", "--tick"]);
    project.write("../p.md", "- [ ] Mine\n- [ ] Make a\n");
    project.release();
    running.finish().assert_ended("complete", 0).assert_says("no longer has “Make b”");
    assert_eq!(project.read("../p.md").unwrap(), "- [ ] Mine\n- [x] Make a\n");
}

#[test]
fn an_executor_gets_its_headings_its_sections_text_and_the_plans_path() {
    let project = Project::new("");
    project.write(
        "docs/plan.md",
        "# Importer\n\nUse no new crates.\n\n### Task 1: Lexer\n\n- [ ] Write it\n\nLike so:\n\n```rust\nfn lex() {}\n```\n\n\
         - [ ] Test it\n\n### Chores\n\nKeep these small.\n\n- [ ] Sweep\n- [ ] Dust\n",
    );
    project.run(&["--plan", "docs/plan.md"]).assert_ended("complete", 0);
    for call in ["executor-1", "auditor-step-1"] {
        for part in [
            "plan in docs/plan.md",
            "# Importer",
            "Use no new crates.",
            "### Task 1: Lexer",
            "fn lex() {}",
        ] {
            assert_contains(&project.prompt(call), part);
        }
        assert_lacks(&project.prompt(call), "Chores");
    }
    assert_contains(&project.prompt("executor-3"), "Keep these small.");
    assert_lacks(&project.prompt("executor-3"), "Dust");
}

#[test]
fn kiros_started_and_optional_items_are_steps_and_an_optional_one_may_fail() {
    let project = Project::new(MAKER);
    let plan = "- [x] 1. Make old\n- [-] 2. Make a\n  - _Requirements: 1.1_\n  - [ ]* 2.1 Make bad\n\n- [ ]\\* 3. Make c\n";
    let ran = project.run_plan("tasks.md", plan, &[]);
    assert_eq!(
        ran.assert_ended("complete", 0).tasks(),
        ["2. Make a=done", "2.1 Make bad=skipped", "3. Make c=done"]
    );
    assert_eq!(project.tree(), ["a=", "c="]);
    assert_contains(
        &project.prompt(&project.calls("auditor-goal")[0]),
        "not asked for now: “2.1 Make bad”",
    );
}

#[test]
fn a_checklists_conventions_say_what_a_failure_blocks() {
    for (plan, statuses) in [
        ("- [ ] Make bad\n- [ ] Make b\n", "failed done"),
        (
            "## Task 1\n- [ ] Make bad\n- [ ] Make b\n## Task 2\n- [ ] Make c\n",
            "failed blocked done",
        ),
        (
            "- [ ] T001 [P] Make bad\n- [ ] T002 [P] Make b\n- [ ] T003 Make c\n",
            "failed done blocked",
        ),
        (
            "- [ ] T001 Make bad\n- [ ] T002 [P] Make b\n- [ ] T003 [P] Make c (depends on T001)\n",
            "failed done blocked",
        ),
        ("# One\n- [ ] T001 Make bad\n# Two\n- [ ] T002 [P] Make b\n", "failed blocked"),
        (
            "- [ ] T001 [US1] Make bad\n- [ ] T002 [US1] Make b\n- [ ] T003 [US2] Make c\n- [ ] T004 Make d\n",
            "failed blocked done blocked",
        ),
    ] {
        let ran =
            Project::new(MAKER).run_plan("tasks.md", plan, &["--keep-going", "--max-rounds", "4"]);
        let tasks = ran.tasks();
        let found: Vec<_> = tasks.iter().map(|task| task.rsplit('=').next().unwrap()).collect();
        assert_eq!(found.join(" "), statuses, "{plan}");
    }
}

#[test]
fn spec_kits_parallel_items_may_run_at_once() {
    let plan = "## Setup\n- [ ] T001 A\n- [ ] T002 [P] B\n- [ ] T003 [P] C\n- [ ] T004 [P] D (depends on T002-T003)\n## Next\n- [ ] T005 [P] E\n";
    let report =
        Project::new("").run_plan("tasks.md", plan, &["--plan-only", "--parallel", "2"]).report();
    let sizes = report["plan"]
        .as_array()
        .unwrap()
        .iter()
        .map(|step| step["parts"].as_array().map_or(1, Vec::len));
    assert_eq!(sizes.collect::<Vec<_>>(), [1, 2, 1, 1]);
}

#[test]
fn flags_that_need_a_plan_say_so() {
    let project = Project::new("");
    project.run(&["--keep-going"]).assert_refused("add --plan FILE");
    project.run(&["--tick"]).assert_refused("--tick needs a --plan");
    for flags in [["--auditor", "none"], ["--preset", "retry"]] {
        let project = Project::new("");
        let run = |flag| {
            project.run_plan("p.md", "- [ ] Make a", &[flags[0], flags[1], flag, "--check", "true"])
        };
        run("--tick").assert_refused("only an auditor can verify");
        run("--keep-going").assert_says("give each a check");
    }
    project.run_plan("p.toml", task("a", ""), &["--tick"]).assert_refused("a Markdown checklist");
    assert!(project.calls("").is_empty());
}

#[test]
fn a_copied_plan_that_is_not_committed_is_ticked_where_the_user_has_it() {
    let project = Project::new(MAKER);
    project.write("old", "");
    project.commit_all().write("plan.md", "- [ ] Make a\n");
    let flags = ["--plan", "plan.md", "--tick", "--branch", "night", "--copy", "plan.md"];
    project.run(&flags).assert_ended("complete", 0);
    assert_eq!(project.read("plan.md").unwrap(), "- [x] Make a\n");
    assert_eq!(project.files_in("night"), "a old");
}

#[test]
fn the_same_command_with_an_id_goes_on_with_the_plan_as_it_was_first_read() {
    let plan = "- [ ] Make a\n- [ ] Make b\n- [ ] Make c\n";
    let ticked = plan.replace("[ ]", "[x]");
    for branch in [&[][..], &["--branch", "night"]] {
        let project = Project::new(&format!("executor-2) once hang && hang; touch b ;; {MAKER}"));
        project.write("plan.md", plan);
        let flags = [&["--id", "k", "--plan", "plan.md", "--tick"], branch].concat();
        project.commit_all().run_until("hanging", &flags).kill();
        for _ in 0..2 {
            let ran = project.run(&flags);
            assert_eq!(
                ran.assert_ended("complete", 0).tasks(),
                ["Make a=done", "Make b=done", "Make c=done"]
            );
        }
        assert_eq!(project.note("made").unwrap(), "a\nc\n");
        if branch.is_empty() {
            assert_eq!(project.read("plan.md").unwrap(), ticked);
        } else {
            assert_eq!(project.sh("git status --short; git show night:plan.md"), ticked);
        }
    }
}

/// The check fails while `test` is there without `bad`.
const TEST_FIRST: &str = "## Task 1: Bad\n- [ ] Make test, which is expected to fail\n- [ ] Make bad\n## Task 2: C\n- [ ] Make c\n";
const RED_CHECK: [&str; 2] = ["--check", "test ! -e test || test -e bad"];

#[test]
fn a_failing_test_is_set_aside_with_the_task_that_was_to_make_it_pass() {
    let plain = "- [ ] Make test, which is expected to fail\n- [ ] Make bad\n- [ ] Make c\n";
    for plan in [TEST_FIRST, plain] {
        let project = Project::new(MAKER);
        project.write("plan.md", plan);
        let flags = ["--plan", "plan.md", "--keep-going", "--tick", "--branch", "night"];
        let ran = project.commit_all().run(&[&flags[..], &RED_CHECK].concat());
        assert_eq!(
            ran.assert_ended("blocked", 3).tasks(),
            ["Make test, which is expected to fail=blocked", "Make bad=failed", "Make c=done"]
        );
        assert_eq!(project.subjects("night"), ["Make c"]);
        assert_eq!(project.files_in("night"), "c plan.md");
        assert_eq!(project.sh("git show night:plan.md"), plan.replace("[ ] Make c", "[x] Make c"));

        project.write("../notes/able", "");
        project.resume(&[]).assert_ended("complete", 0);
        assert_eq!(project.files_in("night"), "bad c plan.md test");
    }
}

#[test]
fn setting_a_failing_test_aside_keeps_what_a_person_wrote_meanwhile() {
    let project = Project::new(MAKER);
    project.write("../p.md", TEST_FIRST);
    let flags = ["--plan", "../p.md", "--keep-going", "--max-rounds", "1"];
    project.run(&[&flags[..], &RED_CHECK].concat()).assert_ended("exhausted", 3);
    project.write("mine", "kept");
    project.resume(&["--max-rounds", "7"]).assert_ended("blocked", 3);
    assert_eq!(project.tree(), ["c=", "mine=kept"]);
}

#[test]
fn a_password_that_should_fail_is_no_licence_to_break_a_check() {
    let project = Project::new("executor-*) touch broken ;;");
    let plan = "- [ ] Login with a wrong password should fail\n";
    let flags = ["--keep-going", "--max-rounds", "3", "--check", "test ! -e broken"];
    project.run_plan("p.md", plan, &flags).assert_ended("blocked", 3);
    assert!(project.tree().is_empty());
}

#[test]
fn a_test_that_nothing_makes_pass_costs_no_other_task_its_commit() {
    const TEST: &str = "Make test, which is expected to fail";
    let red_check = format!("check = '{}'\n", RED_CHECK[1]);
    let unjudged = red_check
        + &task("a", "")
        + "[[step]]\ninstruction = 'Make test'\nexpects_failure = true\n[[step]]\ninstruction = 'Make bad'\ncheck = 'test -e bad'\n"
        + &task("c", "");
    for (name, plan, auditor) in [
        (
            "p.md",
            format!("- [ ] Make a\n- [ ] {TEST}\n# Other\n- [ ] Make c\n- [ ] Make bad\n"),
            &[][..],
        ),
        (
            "p.md",
            format!("- [ ] Make a\n- [ ] {TEST}\n- [ ]* Make bad\n# Other\n- [ ] Make c\n"),
            &[],
        ),
        ("p.toml", unjudged, &["--auditor", "none"]),
    ] {
        let project = Project::new(MAKER);
        project.write("old", "");
        let flags = [&["--keep-going", "--branch", "night"], auditor, &RED_CHECK].concat();
        project.commit_all().run_plan(name, &plan, &flags).assert_ended("blocked", 3);
        assert_eq!(project.files_in("night"), "a c old", "{plan}");
    }
}

#[test]
fn another_storys_failure_leaves_a_test_waiting_for_its_code() {
    let project = Project::new(MAKER);
    let plan = "- [ ] T1 [US1] Make test, which is expected to fail\n- [ ] T2 [US2] Make u\n- [ ] T3 [US2] Make bad\n- [ ] T4 [US1] Make c\n";
    let flags = ["--keep-going", "--check", "test ! -e test || test -e c"];
    project.run_plan("p.md", plan, &flags).assert_ended("blocked", 3);
    assert_eq!(project.tree(), ["c=", "test=", "u="]);
    assert_eq!(project.note("made").unwrap().matches("test").count(), 1);
}
