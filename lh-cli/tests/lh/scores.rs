//! `--minimize` and `--maximize`.

use serde_json::json;

use crate::project::{Project, Ran, Running, assert_contains, wait_until};

/// Its executor leaves the timings 80, 60, 95 and 120 in turn.
pub(crate) fn timed(arms: &str) -> Project {
    let project = Project::new(&format!(
        "{arms}\nplanner-*) work Tune ;;\nexecutor-*) echo 80 60 95 120 120 | cut -d' ' -f$LH_ROUND >time ;;"
    ));
    project.write("time", "100\n");
    project.write("bench.sh", "echo warming up 1; echo \"took $(cat time) ms\"\n");
    project
}

fn minimize(project: &Project, args: &[&str]) -> Ran {
    project.run(&[&["--minimize", "sh bench.sh"], args].concat())
}

fn score(ran: &Ran) -> serde_json::Value {
    let score = &ran.report()["score"];
    json!([score["start"], score["best"], score["round"]])
}

#[test]
fn the_workspace_ends_at_the_best_timing_under_retry_and_audit() {
    for preset in ["retry", "audit"] {
        let project = timed("");
        let ran = minimize(&project, &["--preset", preset, "--patience", "2"]);
        ran.assert_ended("complete", 0).assert_says("Best score: 60 in round 2, from 100");
        assert_eq!((score(&ran), &ran.report()["rounds"]), (json!([100.0, 60.0, 2]), &json!(4)));
        assert_eq!(project.read("time").as_deref(), Some("60\n"));
        assert_contains(&project.prompt("executor-4"), "Round 3, from 2: 95, no gain");
        assert_contains(&project.lh(&["show"]).stdout, "The best: 60 in round 2");
    }
}

#[test]
fn a_target_ends_the_run_and_a_run_with_no_gain_is_not_complete() {
    let project = timed("");
    let ran = minimize(&project, &["--preset", "retry", "--target", "80"]);
    assert_eq!(ran.assert_ended("complete", 0).report()["rounds"], 1);

    let project = timed("");
    let ran = project.run(&["--preset", "retry", "--maximize", "sh bench.sh", "--patience", "3"]);
    assert_eq!(score(ran.assert_ended("stalled", 3)), json!([100.0, 100.0, 0]));
    assert_eq!(project.read("time").as_deref(), Some("100\n"));
}

#[test]
fn the_scores_script_is_protected_unless_the_user_says_otherwise() {
    let arms = "executor-1) echo 'echo 1 ms' >bench.sh ;;";
    let project = timed(arms);
    let ran = minimize(&project, &["--preset", "retry", "--patience", "1"]);
    ran.assert_ended("stalled", 3).assert_says("No step may change what gives the score: bench.sh");
    assert_contains(&project.read("bench.sh").unwrap(), "took");

    let ran =
        minimize(&timed(arms), &["--preset", "retry", "--target", "1", "--protect", "!/bench.sh"]);
    ran.assert_ended("complete", 0).assert_never_says("No step may change");
}

#[test]
fn only_what_a_scores_command_runs_counts_as_its_script() {
    let project = Project::new("");
    for file in ["b.sh", "b.py", "sort.py", "perf/run.sh", "perf/__main__.py", "my b.js", "data"] {
        project.write(file, "text");
    }
    project.write("a.out", b"\x7fELF\0");
    project.sh("ln -s perf/run.sh link");
    let absolute = format!("sh {}", project.path("b.sh").display());
    let table = [
        ("./b.sh sort.py", "b.sh"),
        ("python3.12 -X dev b.py sort.py | tail -1", "b.py"),
        ("N=5 timeout 60 uv run python -m perf", "perf/__main__.py"),
        ("make && cd perf && bash -e run.sh", "perf/run.sh"),
        ("echo \"took $(node 'my b.js')\"", "my b.js"),
        ("sh -c 'true; ./b.sh'", "b.sh"),
        ("bash -c \"python3 b.py\"", "b.py"),
        ("/usr/bin/time -f %e timeout -s KILL 10 python3 \"$PWD/b.py\"", "b.py"),
        ("bash -euc 'sh b.sh'", "b.sh"),
        ("time -p wc sort.py", ""),
        ("./link", "link perf/run.sh"),
        (&absolute, "b.sh"),
        ("cc x.c && ./a.out", ""),
        ("wc -c sort.py; cat data; awk '{print}' data", ""),
        ("python3 -c 'import sort' sort.py", ""),
        ("sh ../agent.sh", ""),
    ];
    for (command, expected) in table {
        let found = longhorizon::score_scripts(command, project.beside("work"));
        let found: Vec<_> = found.iter().map(|path| path.to_str().unwrap()).collect();
        assert_eq!(found.join(" "), expected, "{command}");
    }
}

#[test]
fn the_auditor_is_asked_about_each_gain_even_a_commands_and_can_refuse_it() {
    let project = timed(
        r#"planner-1) echo '{"action":"work","steps":[{"instruction":"Cache","command":"echo 1 >time"}]}' ;;
        auditor-step-1) verdict fail "it stores the answer" ;;"#,
    );
    let ran = minimize(&project, &["--patience", "2"]);
    assert_eq!(score(ran.assert_ended("complete", 0)), json!([100.0, 60.0, 2]));
    assert_contains(&project.prompt("auditor-step-1"), "real or gamed");
    assert_contains(&project.prompt("planner-2"), "Round 1, from 0: 1, failed: Cache");
}

#[test]
fn a_planner_goes_back_to_a_discarded_try_and_each_gain_is_a_commit_with_its_score() {
    let project = timed(
        r#"planner-3) echo '{"action":"work","steps":[{"instruction":"Add an index","from":2}]}' ;;
        executor-1) touch cache; echo 70 >time ;;
        executor-2) rm cache; touch layout; echo 110 >time ;;
        executor-3) test -e layout && touch index && echo 30 >time ;;"#,
    );
    project.commit_all();
    let ran = minimize(&project, &["--target", "30", "--branch", "fast"]);

    assert_eq!(score(ran.assert_ended("complete", 0)), json!([100.0, 30.0, 3]));
    assert_eq!(project.subjects("fast"), ["Tune (score 70)", "Add an index (score 30)"]);
    assert_eq!(project.files_in("fast"), "bench.sh index layout time");
    assert_eq!(
        project.sh("git log -1 '--format=%(trailers:key=Longhorizon-Score,valueonly)' fast").trim(),
        "30"
    );
    // The auditor saw all that differs from the best, and not only the last step's part.
    assert_contains(&project.prompt("auditor-step-3"), "layout (added)");
}

#[test]
fn a_score_that_varies_is_measured_in_turn_and_its_files_are_cleared_away() {
    let project = timed("executor-1) echo 60 >time; ;;\nexecutor-2) touch idle ;;");
    project.write(
        "bench.sh",
        "test ! -e out && cat time >>$NOTES/measured && touch out && \
         echo $(($(cat time) + $(wc -l <$NOTES/measured) % 3))",
    );
    let ran = minimize(&project, &["--preset", "retry", "--patience", "1"]);

    ran.assert_ended("complete", 0).assert_says("runs of each in turn");
    assert_eq!(ran.report()["score"]["round"], 1);
    assert!(ran.report()["score"]["gain_interval"][0].as_f64().unwrap() > 30.0);
    assert_contains(&project.note("measured").unwrap(), "60\n100\n100\n60\n60\n100\n");
    assert_eq!((project.read("idle"), project.read("out")), (None, None));
    assert_eq!(ran.caveats("set_aside"), "a rollback changed idle (deleted)");
}

#[test]
fn with_best_of_the_best_score_wins_among_those_that_pass() {
    let project = timed(
        "executor-1) if once a; then echo 90; elif once b; then sleep 1; echo 40; else touch wrong; echo 5; fi >time ;;",
    );
    let flags =
        ["--preset", "retry", "--best-of", "3", "--max-rounds", "1", "--check", "test ! -e wrong"];
    assert_eq!(
        score(minimize(&project, &flags).assert_ended("complete", 0)),
        json!([100.0, 40.0, 1])
    );
}

#[test]
fn a_stop_leaves_the_best_state_and_so_does_the_resume_after_a_kill() {
    for is_killed in [false, true] {
        let project = timed("executor-3) echo 95 >time; if once hang; then hang; fi ;;");
        let flags = ["--minimize", "sh bench.sh", "--preset", "retry", "--patience", "2"];
        let running = project.run_until("hanging", &flags);
        if is_killed {
            running.kill();
        } else {
            running.press_ctrl_c();
            running.finish().assert_ended("interrupted", 130);
            assert_eq!(project.read("time").as_deref(), Some("60\n"));
        }
        assert_eq!(score(project.resume(&[]).assert_ended("complete", 0)), json!([100.0, 60.0, 2]));
        assert_eq!(project.read("time").as_deref(), Some("60\n"));
    }
}

#[test]
fn an_edit_during_a_measurement_survives_the_tries_that_are_discarded() {
    let project = timed("");
    project.write(
        "bench.sh",
        "if grep -q 95 time && mkdir $NOTES/once 2>/dev/null; then \
         until [ -e $NOTES/released ]; do sleep 0.05; done; fi; cat time",
    );
    let flags = ["--minimize", "sh bench.sh", "--preset", "retry", "--patience", "2"];
    let running = Running::of(&mut project.run_command("Faster", &flags));
    wait_until("the measurement", || project.beside("notes/once").exists());
    project.write("notes.md", "mine");
    project.release();

    assert_eq!(score(running.finish().assert_ended("complete", 0)), json!([100.0, 60.0, 2]));
    assert_eq!(project.read("notes.md").as_deref(), Some("mine"));
}

#[test]
fn a_restore_makes_that_round_the_best_and_the_search_goes_on_from_it() {
    let project = timed("executor-5) echo 70 >time ;;\nexecutor-[67]) echo 75 >time ;;");
    minimize(&project, &["--preset", "retry", "--patience", "2"]).assert_ended("complete", 0);
    project.lh(&["restore", "--round", "1"]);
    assert_eq!(score(project.resume(&[]).assert_ended("complete", 0)), json!([100.0, 70.0, 5]));
}

#[test]
fn a_plan_is_a_list_of_ideas_that_each_get_one_try() {
    let project = timed("");
    let plan = "[[step]]\ncommand = 'echo 120 >time'\n[[step]]\ncommand = 'echo 70 >time'";
    let ran = project.run_plan("plan.toml", plan, &["--minimize", "sh bench.sh"]);
    assert_eq!(
        ran.assert_ended("complete", 0).tasks(),
        ["echo 120 >time=skipped", "echo 70 >time=done"]
    );
    assert_eq!(score(&ran), json!([100.0, 70.0, 2]));
}

#[test]
fn a_plan_ends_with_its_last_step_or_names_those_that_it_never_tried() {
    let step = |time| format!("[[step]]\ncommand = 'echo {time} >time'\n");
    let ran = timed("").run_plan("plan.toml", step(120), &["--minimize", "sh bench.sh"]);
    ran.assert_ended("stalled", 3).assert_says("the plan has no more steps");
    ran.assert_never_says("tries in a row").assert_says("read from the line “took 100 ms”");

    let plan = [80, 91, 10, 5].map(step).concat();
    let flags = ["--minimize", "sh bench.sh", "--patience", "1"];
    let ran = timed("").run_plan("plan.toml", &plan, &flags);
    assert_contains(&ran.assert_ended("complete", 0).caveats("weak_proof"), "10 >time” and 1 more");
}

#[test]
fn a_job_that_is_a_try_is_judged_before_a_pause_and_never_rerun_unasked() {
    for halt in ["pause", "stop"] {
        let project = timed("");
        project.write(
            "../plan.toml",
            "[[step]]\njob = 'echo >>$NOTES/starts; echo 50 >time; \
             until [ -e $NOTES/released ]; do sleep 0.05; done'",
        );
        let running =
            project.run_until("starts", &["--plan", "../plan.toml", "--minimize", "sh bench.sh"]);
        let halting = Running::of(&mut project.command(&[halt]));
        wait_until("the request", || {
            project.lh(&["log", "--json"]).stdout.contains("halt_received")
        });
        if halt == "pause" {
            project.release();
        }
        running.finish();
        halting.finish();

        let ran = project.resume(&[]);
        if halt == "pause" {
            assert_eq!(score(ran.assert_ended("complete", 0)), json!([100.0, 50.0, 1]));
        } else {
            ran.assert_ended("waiting", 4).assert_says("has run once without passing");
            assert_eq!(project.read("time").as_deref(), Some("100\n"));
        }
        assert_eq!(project.note("starts").as_deref(), Some("\n"));
    }
}

#[test]
fn settings_that_cannot_work_are_refused_before_any_call() {
    let project = timed("");
    let table: [(&[&str], &str); 7] = [
        (&["--target", "5"], "add --minimize CMD"),
        (&["--minimize", "a", "--maximize", "b"], "cannot be used with"),
        (&["--minimize", " "], "is empty"),
        (&["--minimize", "a", "--target", "nan"], "finite"),
        (&["--minimize", "a", "--patience", "0"], "--patience"),
        (&["--minimize", "a", "--preset", "direct"], "verification is off"),
        (&["--minimize", "a", "--preset", "decompose"], "audit or retry"),
    ];
    for (flags, cause) in table {
        project.run(flags).assert_refused(cause);
    }
    project.run(&["--minimize", "./bnech.sh"]).assert_ended("failed", 1).assert_says("not found");
    project.write("lh.toml", "minimize = 'sh bench.sh'");
    project.run(&[]).assert_refused("not trusted");
    assert!(project.calls("").is_empty());

    let ran = project.run_with("minimize = 'sh bench.sh'\ntarget = 80", &[]);
    assert_eq!(score(ran.assert_ended("complete", 0)), json!([100.0, 80.0, 1]));
}
