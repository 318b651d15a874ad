//! `--plan`, `--plan-only` and steps without an agent.

use crate::project::*;

#[test]
fn twenty_commands_with_one_broken_step_complete_with_exactly_one_episode() {
    let project = Project::new("executor-13) echo 13 >> log ;;");
    let step = |number| match number {
        13 => "[[step]]\ncommand = 'eccho 13 >> log'\ncheck = 'grep -x 13 log'\n".to_owned(),
        _ => {
            format!("[[step]]\ncommand = 'echo {number} >> log'\ncheck = 'grep -x {number} log'\n")
        }
    };
    let plan = format!("check = 'seq 20 | cmp - log'\n{}", (1..=20).map(step).collect::<String>());
    let report = project.run_plan("plan.toml", plan, &[]).assert_ended("complete", 0).report();
    assert_eq!(project.calls(""), ["executor-13"]);
    assert_eq!([&report["rounds"], &report["usage"]["calls"]], [20, 1]);
    assert_contains(&project.prompt("executor-13"), "eccho: not found");
}

#[test]
fn a_planners_command_costs_no_executor_and_no_audit_unless_commands_are_off() {
    let plan = r#"planner-1) echo '{"action":"work","steps":[{"instruction":"Make it","command":"touch made","check":"ls made"}]}' ;;
        executor-*) touch made ;;"#;
    let project = Project::new(plan);
    project.run(&[]).assert_ended("complete", 0);
    assert_eq!(
        project.calls("").join(" "),
        "contract-0 planner-1 planner-2 auditor-goal-1 reply-1"
    );
    let project = Project::new(plan);
    project.run_with("remedies.commands = false", &[]).assert_ended("complete", 0);
    assert_eq!(project.calls("executor"), ["executor-1"]);
}

#[test]
fn a_failed_step_is_repaired_without_running_its_command_again_and_a_resume_needs_no_file() {
    let project = Project::new("executor-3) touch mended ;;");
    let plan = "[[step]]\nrun = 'echo a >> log'\n[[step]]\nrun = 'echo b >> log'\ncheck = 'ls mended'\n\
        [[step]]\nrun = 'echo c >> log'";
    let flags = ["--check", "grep c log", "--max-rounds", "2"];
    project.run_plan("p.toml", plan, &flags).assert_ended("exhausted", 3);
    std::fs::remove_file(project.beside("p.toml")).unwrap();
    project.resume(&["--max-rounds", "9"]).assert_ended("complete", 0);
    assert_eq!(project.tree(), ["log=a\nb\nc", "mended="]);
}

#[test]
fn steps_run_in_the_order_of_their_dependencies_and_may_outnumber_the_default_rounds() {
    let project = Project::new("");
    let plan = "[[step]]\nneeds = ['b']\nrun = 'echo a >> log'\n[[step]]\nname = 'b'\nneeds = []\nrun = 'echo b >> log'\n";
    let plan = plan.to_owned() + &"[[step]]\nrun = 'true'\n".repeat(50);
    project.run_plan("p.toml", plan, &["--check", "true"]).assert_ended("complete", 0);
    assert_eq!(project.tree(), ["log=b\na"]);
}

const CHECKLIST: &str = "# Plan\n\n- [x] Done\n- [ ] First\n  in two lines\n\n```\n- [ ] Fenced\n```\n\n\
    * [ ] Group\n  * [ ] 第二步\n  * [X] Also done\n\n<!--\n- [ ] Hidden\n-->\n\n1. [ ] Last\n   - [x] Begun\n";

#[test]
fn a_checklists_unticked_items_are_its_steps_however_it_was_saved() {
    let crlf = CHECKLIST.replace('\n', "\r\n");
    let utf16 = [0xfeff].into_iter().chain(crlf.encode_utf16()).flat_map(u16::to_le_bytes);
    for saved in [CHECKLIST.into(), format!("\u{feff}{crlf}").into_bytes(), utf16.collect()] {
        let project = Project::new("");
        let report = project.run_plan("plan.md", saved, &["--plan-only"]).report();
        let steps =
            report["plan"].as_array().unwrap().iter().map(|it| it["instruction"].as_str().unwrap());
        assert_eq!(
            steps.collect::<Vec<_>>(),
            ["First\n  in two lines", "第二步\n(Part of: Group)", "Last"]
        );
        assert!(project.calls("").is_empty());
    }
}

#[test]
fn plan_only_shows_the_contract_and_the_plan_and_a_resume_carries_it_out() {
    let project = Project::new(r#"contract-*) echo '{"requirements":[{"text":"It stands"}]}' ;;"#);
    let report = project.run(&["--plan-only"]).assert_ended("paused", 4).report();
    assert_eq!(
        [&report["contract"][0]["text"], &report["plan"][0]["instruction"]],
        ["It stands", "Do the work"]
    );
    assert_eq!(project.calls(""), ["contract-0", "planner-1"]);
    project.resume(&[]).assert_ended("complete", 0);
    assert_eq!(project.calls("")[2], "executor-1");
}

#[test]
fn a_bad_plan_is_refused_with_its_line_before_anything_runs() {
    let first = "[[step]]\nname = 'build'\nrun = 'touch ran'\n";
    for (name, plan, cause) in [
        (
            "p.toml",
            format!("{first}needs = ['b']\n[[step]]\nname = 'b'\nrun = 'x'"),
            "line 1: the steps form a cycle: build needs b needs build",
        ),
        (
            "p.toml",
            format!("{first}[[step]]\nrun = 'x'\nneeds = ['biuld']"),
            "line 6: no step is named `biuld`. Did you mean `build`?",
        ),
        ("p.toml", format!("{first}{first}"), "line 4: two steps are named `build`"),
        ("p.toml", format!("{first}[[step]]\ncheck = 'x'"), "line 4: a step needs a `command`"),
        (
            "p.toml",
            format!("{first}comand = 'x'"),
            "line 4: there is no key `comand`. Did you mean `command`?",
        ),
        ("p.toml", "# nothing".into(), "line 1: the plan has no steps"),
        ("p.md", "Plan\n\n- [] Typed badly".into(), "line 3: this looks like a step"),
        ("p.md", "- [ ] One\n-[ ] Two".into(), "line 2: this looks like a step"),
        ("p.md", "- [ ] One\n- [ ]Two".into(), "line 2: this looks like a step"),
        ("p.md", "- [ ] 一\n- 【 】二".into(), "line 2: this looks like a step"),
        ("p.md", "Only prose".into(), "line 1: the plan has no steps"),
        ("p.md", "- [x] Done".into(), "every item is ticked"),
        ("p.md", "- [ ] Step\n".repeat(1001), "line 1001: a plan has up to 1000 steps"),
        ("p.md", "- [ ] Step\n".repeat(100_000), "p.md"),
    ] {
        let project = Project::new("");
        project.run_plan(name, plan, &[]).assert_refused(cause);
        assert!(project.tree().is_empty() && project.calls("").is_empty());
    }
}

#[test]
fn a_command_with_no_check_must_itself_succeed_before_the_next_step() {
    let plan = "[[step]]\nrun = 'ls mended'\n[[step]]\nrun = 'touch next'";
    let idle = Project::new("");
    idle.run_plan("p.toml", plan, &["--check", "ls next"]).assert_ended("stalled", 3);
    assert!(idle.tree().is_empty());
    let able = Project::new("executor-*) touch mended ;;");
    able.run_plan("p.toml", plan, &["--check", "ls next"]).assert_ended("complete", 0);
    assert_eq!(able.calls(""), ["executor-1"]);
}
