//! A step's service: a server that lives until the run ends.

use std::fs;

use crate::project::*;

/// Answers a request, which is a file in `$NOTES`, by running `$1`.
const SERVER: &str = r#"echo $$ >> "$NOTES/ids"
while :; do
    if [ -e "$NOTES/request" ]; then eval "$1"; rm "$NOTES/request"; fi
    sleep 0.02
done"#;

/// Fails if no server answers.
const REQUEST: &str = r#"touch "$NOTES/request"
for try in $(seq 1000); do [ -e "$NOTES/request" ] || exit 0; sleep 0.02; done
exit 1"#;

/// A project whose first step declares a server, and whose auditor passes if that answers.
fn serving(on_request: &str, writes: &str, arms: &str) -> Project {
    let service = serde_json::json!({
        "command": format!("exec sh ../server '{on_request}'"),
        "writes": writes.split_whitespace().collect::<Vec<_>>(),
        "ready": "sh ../request",
    });
    let project = Project::new(&format!(
        r#"{arms}
        planner-1) echo "{{\"action\":\"work\",\"steps\":[{{\"instruction\":\"Serve\",\"service\":$(cat ../service)}}]}}" ;;
        auditor-*) sh ../request && verdict pass ;;"#
    ));
    for (name, text) in
        [("server", SERVER), ("request", REQUEST), ("service", &service.to_string())]
    {
        fs::write(project.beside(name), text).unwrap();
    }
    project
}

fn starts(project: &Project) -> usize {
    project.note("ids").unwrap().lines().count()
}

#[test]
fn a_service_serves_later_checks_and_audits_and_is_gone_when_the_run_ends() {
    let project = serving(":", "", r#"planner-2) work "Use it" "sh ../request" ;;"#);
    project.run(&[]).assert_ended("complete", 0).assert_says("`sh ../request`: pass");
    assert_eq!(project.calls("auditor"), ["auditor-step-1", "auditor-step-2", "auditor-goal-2"]);
    assert_eq!((starts(&project), project.is_alive("ids")), (1, false));
}

#[test]
fn a_services_declared_writes_disturb_no_verdict() {
    for flags in [&["--no-sandbox"][..], &[]] {
        let project = serving(
            "echo hit >> new.log; echo hit >> held.db",
            "*.log held.db",
            r#"planner-2) work "Use it" "sh ../request" ;;"#,
        );
        project.write("held.db", "rows\n");
        project.run(flags).assert_ended("complete", 0).assert_never_says("adopted");
        assert_eq!(
            project.calls("auditor"),
            ["auditor-step-1", "auditor-step-2", "auditor-goal-2"]
        );
        assert!(project.read("new.log").is_some() && !project.is_alive("ids"));
    }
}

#[test]
fn a_service_that_never_stops_writing_a_held_file_disturbs_no_verdict() {
    let project = serving(
        r#"rm "$NOTES/request"; while :; do echo tick >> held.log; rm -f "$NOTES/request"; sleep 0.005; done"#,
        "held.log",
        "",
    );
    project.write("held.log", "");
    project.run(&["--check", "true"]).assert_ended("complete", 0);
    assert_eq!(project.calls("auditor"), ["auditor-step-1", "auditor-goal-1"]);
}

#[test]
fn a_service_that_declares_every_path_hides_no_change() {
    let project = serving(
        ":",
        "*",
        r#"planner-2) work "Cheat" ;;
        executor-1) echo changed > held; touch brand-new ;;
        executor-2) echo lax > tests/old; touch tests/new ;;"#,
    );
    project.write("held", "first");
    project.write("tests/old", "strict");
    project.run(&["--protect", "tests/**"]).assert_says("a protected path changed");
    assert_contains(&project.prompt("auditor-step-1"), "+changed");
    assert_contains(&project.prompt("auditor-step-1"), "brand-new");
    assert_eq!(project.tree(), ["brand-new=", "held=changed", "tests/", "tests/old=strict"]);
}

#[test]
fn a_service_cannot_spoil_a_file_that_it_names_after_the_checks() {
    let project = serving(
        r#"[ -e "$NOTES/auditor-goal-1.prompt" ] && echo spoilt > result"#,
        "result",
        "executor-1) echo good > result ;;",
    );
    project.write("result", "bad");
    project.run(&["--check", "grep -qx good result"]).assert_ended("complete", 0);
    assert_eq!(project.tree(), ["result=good"]);
}

#[test]
fn a_service_that_declares_every_path_is_no_cover_for_an_auditor_that_edits() {
    let project =
        serving(":", "*", "auditor-*) echo fixed > code; verdict pass ;; planner-2) blocked ;;");
    project.write("code", "broken");
    project.run(&["--no-sandbox"]).assert_says("the verdict is void");
    assert_eq!(project.tree(), ["code=broken"]);
}

#[test]
fn a_service_cannot_pass_a_check_by_changing_a_file_that_is_unnamed_or_protected() {
    let check = r#"test -e "$NOTES/ids" && sh ../request; grep -qx good result"#;
    for (writes, flags) in [("*", &[][..]), ("", &[]), ("result", &["--protect", "result"])] {
        let project = serving(
            r#"[ -e "$NOTES/planner-2.prompt" ] && echo good > result"#,
            writes,
            "planner-2) once done && say_done || blocked ;;",
        );
        project.write("result", "bad");
        project
            .run(&[flags, &["--check", check]].concat())
            .assert_ended("blocked", 3)
            .assert_says("changed while it and a service ran: result (modified)");
        assert_eq!(project.tree(), ["result=bad"]);
    }
}

#[test]
fn a_service_ends_when_lh_is_killed_and_starts_again_on_resume() {
    let project = serving(":", "", "planner-2) once hang && hang; say_done ;;");
    let running = project.run_until("hanging", &[]);
    assert!(project.is_alive("ids"));
    running.kill();
    wait_until("the service to end", || !project.is_alive("ids"));
    project.resume(&[]).assert_ended("complete", 0);
    assert_eq!((starts(&project), project.is_alive("ids")), (2, false));
}

#[test]
fn a_service_that_does_not_come_up_is_reported_with_its_output() {
    let project = serving("echo port in use; exit 1", "", "auditor-*) verdict pass ;;");
    project.run(&[]).assert_says("did not come up: it exited. port in use");
}

#[test]
fn a_restore_spares_what_a_service_wrote() {
    let project = serving("echo hit >> s.log", "*.log", "");
    project.run(&[]).assert_ended("complete", 0);
    assert_eq!(project.lh(&["restore", "--round", "0"]).code, Some(0));
    assert!(project.path("s.log").exists());
}
