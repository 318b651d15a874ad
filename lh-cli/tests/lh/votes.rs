//! Several auditors of the goal.

use crate::project::*;
use crate::requirements::{TWO, standings};

/// A SPEC, in TOML, of an auditor that passes the goal and has this to say of R2.
fn auditor(name: &str, outcome: &str) -> String {
    let reply = format!(
        r#"{{"verdict":"pass","evidence":"e","requirements":[{{"number":1,"verdict":"pass","evidence":"{name} saw it"}},{{"number":2,"verdict":"{outcome}","evidence":"{name} tried"}}]}}"#
    );
    format!("{:?}", format!("command:echo {name}-$LH_SCOPE >> $NOTES/calls; echo '{reply}'"))
}

#[test]
fn every_auditor_must_pass_the_goal_unless_fewer_votes_are_asked_for() {
    for (outcomes, votes, status) in [
        (&["pass"][..], "", "complete"),
        (&["fail"], "", "exhausted"),
        (&["fail", "pass"], "audit_votes = 2", "complete"),
        (&["fail", "inconclusive"], "audit_votes = 2", "exhausted"),
    ] {
        let extra: Vec<String> = outcomes.iter().map(|it| auditor("extra", it)).collect();
        let project = Project::new(TWO);
        let settings = format!("extra_auditors = [{}]\n{votes}", extra.join(", "));
        let ran = project.run_with(&settings, &["--max-rounds", "1"]);
        assert_eq!(ran.report()["status"], status, "{outcomes:?}: {}", ran.stderr);
        ran.assert_says("must pass the goal");
        assert_eq!(project.calls("extra"), vec!["extra-goal"; outcomes.len()]);
        assert_eq!(project.calls("auditor"), ["auditor-step-1", "auditor-goal-1"]);
        assert_eq!(standings(&project)[1][0] == "pass", status == "complete");
        let has_dissent =
            project.lh(&["show"]).stdout.contains("An outvoted verifier failed the goal");
        assert_eq!(has_dissent, outcomes == ["fail", "pass"]);
    }
}

#[test]
fn more_votes_than_auditors_are_refused() {
    for votes in ["audit_votes = 0", "audit_votes = 2"] {
        Project::new("").run_with(votes, &[]).assert_refused("`audit_votes` must be from 1 to");
    }
}

#[test]
fn an_untrusted_file_can_neither_add_a_program_nor_outvote_the_users_auditor() {
    let project = Project::new("auditor-goal-*) verdict fail ;;");
    project.write(
        "lh.toml",
        format!("extra_auditors = {}\naudit_votes = 1", auditor("extra", "pass")),
    );
    let ran = project.run(&["--max-rounds", "1"]);
    ran.assert_ended("exhausted", 3).assert_says("extra_auditors").assert_says("audit_votes");
    assert!(project.calls("extra").is_empty());
}
