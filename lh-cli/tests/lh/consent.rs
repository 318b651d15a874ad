//! What only the user can allow: changing protection, and loosening settings.

use std::fs;

use crate::project::*;

#[test]
fn a_yes_lifts_no_protection_and_is_no_requirement_and_the_question_names_the_flag() {
    let project = Project::new(
        r#"planner-1) if once asked; then echo '{"action":"ask","question":"May I edit tests/a?"}'
            else work Edit; fi ;;
        executor-1) echo new > tests/a ;;"#,
    );
    project.write("tests/a", "old");
    let asked = project.run(&["--protect", "tests/**"]);
    asked.assert_ended("waiting", 4).assert_says("lh resume --unprotect GLOB");
    project.resume(&["--unprotect", "src"]).assert_refused("`src` is not protected");

    let flags = ["--message", "Yes, you may edit it", "--unprotect", "tests/a"];
    project.resume(&flags).assert_ended("complete", 0);
    assert_eq!(project.tree(), ["tests/", "tests/a=new"]);
    let requirements = project.lh(&["show", "--json"]).report()["requirements"].to_string();
    assert!(!requirements.contains("Yes"), "{requirements}");
}

#[test]
fn a_resume_protects_more_and_what_it_unprotects_leaves_the_rest_protected() {
    for touched in ["tests/b", "licence"] {
        let project = Project::new(&format!(
            "planner-1) if once first; then blocked; else work Go; fi ;; planner-2) blocked ;;
            executor-1) echo new > {touched} ;;"
        ));
        project.sh("mkdir tests; touch tests/a tests/b licence");
        project.run(&["--protect", "tests"]).assert_ended("blocked", 3);
        let flags = ["--protect", "licence", "--unprotect", "tests/a", "--message", "Try it"];
        project.resume(&flags).assert_says("a protected path changed");
        assert_eq!(project.read(touched).unwrap(), "");
    }
}

fn with_user_settings(arms: &str, settings: &str) -> Project {
    let project = Project::new(arms);
    let own = project.beside("user/.config/longhorizon/lh.toml");
    fs::create_dir_all(own.parent().unwrap()).unwrap();
    fs::write(own, settings).unwrap();
    project
}

#[test]
fn an_untrusted_file_cannot_drop_protection() {
    for settings in ["protect = []", "protect = 'other'", "protect = ['!golden']"] {
        let arms = "executor-1) echo new > golden ;; planner-2) blocked ;;";
        let project = with_user_settings(arms, "protect = 'golden'");
        project.write("golden", "old");
        project.write("lh.toml", settings);
        project.run(&[]).assert_says("a protected path changed");
        assert_eq!(project.read("golden").unwrap(), "old");
    }
}

#[test]
fn an_untrusted_file_cannot_drop_the_auditor_or_show_it_ignored_files() {
    for (settings, key) in [
        ("auditor = 'none'", "auditor"),
        ("include = '.env'", "include"),
        ("preset = 'direct'", "preset"),
        ("preset = 'retry'", "preset"),
        ("[remedies]\ncadence = 'goal'", "remedies"),
    ] {
        let project = Project::new("");
        project.write("lh.toml", settings);
        let ran = project.run(&[]);
        ran.assert_ended("complete", 0).assert_says(&format!("sets {key}, which would loosen"));
        assert_eq!(project.calls("auditor"), ["auditor-step-1", "auditor-goal-1"]);
    }
}

#[test]
fn an_untrusted_file_can_lower_a_budget_and_raises_it_only_once_it_is_trusted() {
    for (asked, is_trusted, rounds) in [(1, false, 1), (3, false, 2), (3, true, 3)] {
        let arms = "planner-*) work Go ;; executor-*) touch $call ;;";
        let project = with_user_settings(arms, "max_rounds = 2");
        project.write("lh.toml", format!("max_rounds = {asked}"));
        if is_trusted {
            Ran::of(&mut project.detecting(&["init"]));
        }
        assert_eq!(project.run(&[]).assert_ended("exhausted", 3).report()["rounds"], rounds);
    }
}

#[test]
fn an_untrusted_files_check_is_never_dropped_in_silence() {
    let project = Project::new("");
    project.write("lh.toml", "check = 'make test'");
    project.run(&[]).assert_refused("run `lh init` or pass --config lh.toml");
    assert!(project.calls("").is_empty());

    let ran = project.run(&["--check", "true"]);
    ran.assert_ended("complete", 0).assert_says("Weak proof: the check `make test` was not run");
    assert_contains(&project.lh(&["show"]).stdout, "`make test` was not run");
}

#[test]
fn a_settings_file_that_is_a_pipe_is_refused_and_not_waited_for() {
    let project = Project::new("");
    project.sh("mkfifo lh.toml");
    project.run(&[]).assert_refused("it is a pipe");
    Ran::of(&mut project.detecting(&["init"])).assert_refused("is not a file");
}
