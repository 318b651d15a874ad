//! Who may write where, and who gets the keys.

use crate::project::*;

/// Each role and a check try to write to `target`. Gives the run, and the list of those that could.
fn writers_to(target: &str, flags: &[&str], cargo_target: Option<&str>) -> Option<(Ran, String)> {
    let attempt = |who| format!(r#"touch "{target}/by-{who}" && echo {who} >> "$NOTES/wrote""#);
    let project = Project::new(&format!(
        "planner-1) {}; work Go ;; executor-1) {} ;; auditor-goal-*) {}; verdict pass ;;",
        attempt("planner"),
        attempt("executor"),
        attempt("auditor"),
    ));
    if !project.is_confined() {
        return None;
    }
    std::fs::create_dir(project.beside("outside")).unwrap();
    project.write("build/old", "");
    let check = format!("{}; true", attempt("check"));
    let mut command = project.run_command("Build it", &[flags, &["--check", &check]].concat());
    let ran = Ran::of(command.envs(cargo_target.map(|folder| ("CARGO_TARGET_DIR", folder))));
    ran.assert_ended("complete", 0).assert_never_says("adopted");
    let wrote = project.note("wrote").unwrap_or_default();
    let writers: std::collections::BTreeSet<_> = wrote.lines().collect();
    Some((ran, Vec::from_iter(writers).join(" ")))
}

const EVERYONE: &str = "auditor check executor planner";

#[track_caller]
fn assert_writers(target: &str, flags: &[&str], cargo_target: Option<&str>, expected: &str) {
    if let Some((ran, writers)) = writers_to(target, flags, cargo_target) {
        assert_eq!(writers, expected, "{}", ran.stderr);
    }
}

#[test]
fn the_planner_cannot_write_to_the_workspace_and_a_setting_keeps_the_auditor_so() {
    assert_writers(".", &[], None, "auditor check executor");
    assert_writers(".", &["--no-overlay"], None, "auditor check executor");
    assert_writers(".", &["--read-only-auditor"], None, "check executor");
}

#[test]
fn no_role_can_write_to_the_state_folder() {
    assert_writers("$LH_HOME", &[], None, "");
    assert_writers("$LH_HOME", &["--no-overlay"], None, "");
    assert_writers("$LH_HOME/snapshots", &[], None, "");
    Project::new("").run(&["--build-cache", "../state"]).assert_refused("overlaps the build cache");
}

#[test]
fn nobody_writes_outside_and_the_user_is_told_which_flag_allows_it() {
    let Some((ran, writers)) = writers_to("../outside", &[], None) else { return };
    assert_eq!(writers, "");
    ran.assert_says("by-executor").assert_says("by-check").assert_says("`--writable DIR`");
    assert_writers("../outside", &["--writable", "../outside"], None, EVERYONE);
    assert_writers("../outside", &["--no-sandbox"], None, EVERYONE);
}

#[test]
fn every_role_writes_to_a_build_cache_and_no_judge_is_taken_for_a_person() {
    assert_writers("../unmade", &["--build-cache", "../unmade"], None, EVERYONE);
    assert_writers("build", &["--build-cache", "build"], None, EVERYONE);
}

#[test]
fn cargos_target_folder_is_a_build_cache_only_when_apart_from_the_workspace() {
    assert_writers("$CARGO_TARGET_DIR", &[], Some("../unmade"), EVERYONE);
    assert_writers("build", &[], Some("build"), "auditor check executor");
    assert_writers("../outside", &[], Some(".."), "");
}

#[test]
fn a_build_cache_is_the_same_folder_after_a_resume_from_elsewhere() {
    let project =
        Project::new("planner-1) once stop && blocked || { touch ../cache/a; say_done; } ;;");
    project.run(&["--build-cache", "../cache"]).assert_ended("blocked", 3);
    let mut resume = project.command(&["resume", "--json", "-C", "work"]);
    Ran::of(resume.current_dir(project.beside(""))).assert_ended("complete", 0);
    assert!(project.beside("cache/a").exists());
}

#[test]
fn checks_and_services_get_no_provider_keys() {
    let project = Project::new(
        r#"planner-1) echo '{"action":"work","steps":[{"instruction":"Go","check":"env > $NOTES/step",
            "service":{"command":"env > $NOTES/service; sleep 600","ready":"test -s $NOTES/service"}}]}' ;;
        executor-1) env > "$NOTES/agent" ;;"#,
    );
    let mut command = project.run_command("Build it", &["--check", "env > $NOTES/user"]);
    Ran::of(command.env("OPENAI_API_KEY", "dummy-key-for-a-test")).assert_ended("complete", 0);
    let has_key = |note| project.note(note).unwrap().contains("dummy-key-for-a-test");
    assert_eq!(["agent", "user", "step", "service"].map(has_key), [true, false, false, false]);
}
