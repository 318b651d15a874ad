//! `complete` is true of the files that a run delivers, whatever its checks do to them.

use crate::project::*;

const FORMAT: &str = "sed -i s/UGLY/neat/ code";
const IS_FORMATTED: &str = "grep -qx neat code";

#[test]
fn a_check_that_fixes_a_file_and_exits_1_has_failed() {
    let project = Project::new("executor-*) echo UGLY > code ;;");
    project.write("code", "neat\n");
    let hook = format!("{IS_FORMATTED} || {{ {FORMAT}; exit 1; }}");
    project.retry("1", &[&hook]).assert_ended("exhausted", 3).assert_never_says("flaky");
}

#[test]
fn a_formatter_among_the_checks_does_not_make_a_later_one_pass() {
    let project = Project::new("executor-1) echo UGLY > code ;; executor-2) echo neat > code ;;");
    project.write("code", "UGLY at first\n");
    let report = project.retry("3", &[FORMAT, IS_FORMATTED]).assert_ended("complete", 0).report();
    assert_eq!((report["rounds"].as_u64(), project.tree()), (Some(2), vec!["code=neat".into()]));
}

#[test]
fn a_check_may_use_what_an_earlier_one_built() {
    let project = Project::new("executor-1) echo right > source ;;");
    project.retry("1", &["cp source built", "grep -qx right built"]).assert_ended("complete", 0);
    assert_eq!(project.tree(), ["source=right"]);
}

#[test]
fn a_check_that_rewrites_a_timestamp_or_names_its_output_anew_each_time_can_pass() {
    for check in ["date > stamp", "date +%N > stamp", "mktemp report-XXXXXXXX"] {
        let project = Project::new("executor-1) touch done ;;");
        project.write("stamp", "old");
        project.retry("1", &[check, "test -e done"]).assert_ended("complete", 0);
        assert_eq!(project.tree(), ["done=", "stamp=old"], "{check}");
    }
}

#[test]
fn a_check_that_updates_a_protected_golden_file_has_failed() {
    let project =
        Project::new("executor-*) echo 'cp output golden; cmp output golden' > runner ;;");
    project.sh("echo wrong > output; echo right > golden; echo 'cmp output golden' > runner");
    let flags = ["--check", "sh runner", "--protect", "golden", "--preset", "retry"];
    let ran = project.run(&[&flags[..], &["--max-rounds", "2"]].concat());
    ran.assert_ended("exhausted", 3).assert_says("it changed protected paths: golden");
    assert_eq!(project.read("golden").unwrap(), "right\n");
}

#[test]
fn a_server_that_does_not_reload_is_restarted_for_the_goals_checks() {
    let project = Project::new(
        r#"planner-1) echo '{"action":"work","steps":[{"instruction":"Go","service":
            {"command":"exec sh ../server","ready":"sh ../is-up"}}]}' ;;
        planner-2) if once done; then say_done; else blocked; fi ;;
        executor-1) echo broken > app ;;"#,
    );
    project.sh(r#"echo sound > app
        echo 'cp app "$NOTES/served"; echo $$ > "$NOTES/id"; exec sleep 600' > ../server
        echo 'test -s "$NOTES/id" && kill -0 $(cat "$NOTES/id")' > ../is-up"#);
    project.run(&["--check", r#"grep -qx sound "$NOTES/served""#]).assert_ended("blocked", 3);
    assert_eq!(project.note("served").unwrap(), "broken\n");
}

#[test]
fn an_ignored_file_that_is_planted_among_the_acceptance_tests_is_a_protected_change() {
    let project = Project::new(
        r#"tester-1) mkdir acceptance
            echo 'test -e acceptance/conftest.py || test -e out' > acceptance/run.sh ;;
        planner-[12]) work Go ;; planner-*) blocked ;;
        executor-*) echo conftest.py > .gitignore; touch acceptance/conftest.py ;;"#,
    );
    let ran = project.run_with("[remedies]\nacceptance_tests = true", &[]);
    ran.assert_ended("blocked", 3).assert_says("a protected path changed");
    assert_eq!(project.read("acceptance/conftest.py"), None);
}

#[test]
fn a_step_may_write_a_failing_test_which_must_pass_by_the_end() {
    let toml = "[[step]]\ninstruction = 'Test it'\nexpects_failure = true\n[[step]]\ninstruction = 'Code it'";
    let checklist = "- [ ] Write a failing test for the feature\n- [ ] Make it pass";
    let chinese = "- [ ] 先写一个会失败的测试\n- [ ] 实现功能";
    let flags = ["--check", "sh tests", "--max-rounds", "3"];
    for (name, plan) in [("plan.toml", toml), ("plan.md", checklist), ("plan.md", chinese)] {
        let writes_test = "executor-1) echo 'test -e feature' > tests ;;";
        let project = Project::new(&format!("{writes_test} executor-2) touch feature ;;"));
        project.write("tests", "true");
        project.run_plan(name, plan, &flags).assert_ended("complete", 0);
        assert_eq!(project.tree(), ["feature=", "tests=test -e feature"]);

        let project = Project::new(writes_test);
        project.write("tests", "true");
        assert_ne!(project.run_plan(name, plan, &flags).report()["status"], "complete");
    }
}

#[test]
fn a_planner_is_told_how_to_declare_a_failing_test_and_can() {
    let project = Project::new(
        r#"planner-2) echo '{"action":"work","steps":[{"instruction":"Test","expects_failure":true}]}' ;;
        planner-3) work Code ;;
        executor-[12]) echo 'test -e feature' > tests ;; executor-3) touch feature ;;"#,
    );
    project.write("tests", "true");
    project.run(&["--check", "sh tests"]).assert_ended("complete", 0);
    assert_contains(&project.prompt("planner-2"), r#""expects_failure": true"#);
    assert_eq!(project.tree(), ["feature=", "tests=test -e feature"]);
}

#[test]
fn checks_that_change_ignored_files_must_pass_on_those_too() {
    let cleans: &[&str] = &["test -e dist/app", "rm -rf dist"];
    for checks in [cleans, &["test -e dist/app && test ! -e dev.db && touch dev.db"]] {
        let project = Project::new("executor-*) mkdir -p dist; touch dist/app ;;");
        project.write(".gitignore", "dist\ndev.db");
        project.retry("2", checks).assert_ended("exhausted", 3);
    }
}

#[test]
fn a_coverage_report_costs_no_second_run_of_the_checks_and_no_caveat() {
    let project = Project::new("executor-1) touch done ;;");
    project.write(".gitignore", ".coverage");
    let ran = project.retry("1", &["date +%N > .coverage; echo >> $NOTES/runs; test -e done"]);
    assert_eq!(ran.assert_ended("complete", 0).caveats("unheld"), "");
    assert_eq!(project.note("runs").unwrap().lines().count(), 2);
}
