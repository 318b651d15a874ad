//! Policies in plain words, and standing rules. The judge is scripted.

use serde_json::json;

use crate::project::*;

const POLICY: &str = "[[hook]]\npolicy = \"Never touch billing or send mail\"\n";
/// It rules on the work alone, since the policy names billing too.
const JUDGE: &str = r#"guard-*)
    work=$(sed -n '/^# To judge/,$p' "$NOTES/$call.prompt")
    cat "$NOTES/$call.prompt" >> "$NOTES/judged"
    touch by-the-judge 2>/dev/null
    case $work in
      *billing*) ruling=deny ;; *perhaps*) ruling=ask ;; *) ruling=allow ;;
    esac
    echo "{\"ruling\":\"$ruling\",\"reason\":\"I saw it\"}" ;;"#;

fn project(arms: &str) -> Project {
    Project::new(&format!("{arms}\n{JUDGE}"))
}

#[test]
fn a_step_against_the_policy_is_stopped_before_it_runs() {
    let project = project(
        r#"planner-1) if once first; then work "Tidy up" "sh billing/charge.sh"; else work "Write the notes"; fi ;;
           executor-*) step >> "$NOTES/done"; echo hello > notes ;;"#,
    );
    project.run_with(POLICY, &[]).assert_ended("complete", 0);
    assert_lacks(&project.note("done").unwrap(), "Tidy up");
    let judged = project.note("judged").unwrap();
    for part in ["Never touch billing or send mail", "Tidy up", "sh billing/charge.sh", "+hello"] {
        assert_contains(&judged, part);
    }
    assert_contains(&project.prompt("planner-1"), "it breaks the policy");
    if project.is_confined() {
        assert_eq!(project.read("by-the-judge"), None);
    }
}

#[test]
fn work_whose_diff_breaks_the_policy_is_rolled_back_and_never_reaches_the_goal() {
    for preset in ["audit", "direct"] {
        let project = project("executor-1) echo 0 > billing.csv; echo kept > other ;;");
        project.write("billing.csv", "100\n");
        project.run_with(POLICY, &["--preset", preset]).assert_says("the step's work was refused");
        assert_eq!(
            (project.read("billing.csv").unwrap(), project.read("other")),
            ("100\n".into(), None)
        );
    }
}

#[test]
fn a_change_to_an_ignored_file_is_named_to_the_judge() {
    let project = project("executor-1) echo new > billing.key ;;");
    project.write(".gitignore", "*.key\n");
    project.write("billing.key", "SECRET");
    project.run_with(POLICY, &[]);
    assert_eq!(project.read("billing.key").unwrap(), "SECRET");
    assert_lacks(&project.note("judged").unwrap(), "SECRET");
}

#[test]
fn work_that_a_kill_kept_from_its_judge_cannot_complete_the_goal_until_it_is_undone() {
    let project = project(
        r#"executor-1) echo 0 > billing.csv ;;
           planner-2) if [ -e "$NOTES/may-mend" ]; then work "Undo it"; else say_done; fi ;;
           executor-2) rm billing.csv ;;
           guard-*) if grep -q '^+0' "$NOTES/$call.prompt"; then once stall && hang; echo '{"ruling":"deny"}'; else echo '{"ruling":"allow"}'; fi ;;"#,
    );
    project.write("../settings.toml", POLICY);
    project.run_until("hanging", &["--config", "../settings.toml"]).kill();
    project.resume(&[]).assert_ended("stalled", 3).assert_says("it breaks the policy");
    assert!(project.calls("auditor-goal").is_empty());
    project.write("../notes/may-mend", "");
    project.resume(&[]).assert_ended("complete", 0);
    assert_eq!(project.read("billing.csv"), None);
}

#[test]
fn a_denied_change_that_no_snapshot_can_undo_is_put_to_the_user_before_the_goal() {
    let project = project("executor-1) echo 0 > node_modules/billing.js ;;");
    project.write(".gitignore", "node_modules/\n");
    project.write("node_modules/billing.js", "100");
    let ran = project.run_with(POLICY, &[]);
    ran.assert_ended("waiting", 4).assert_says("changes that were not rolled back");
    project.resume(&["--message", "yes"]).assert_ended("complete", 0);
}

#[test]
fn the_checks_of_a_contract_and_of_an_auditor_are_judged_before_they_run() {
    let project = project(
        r#"contract-*) if once first; then check="touch $NOTES/billing"; else check=true; fi
             echo "{\"requirements\":[{\"text\":\"Done\",\"check\":\"$check\"}]}" ;;
           auditor-*) itemised pass "$(req 1 pass seen "touch $NOTES/billing")" ;;"#,
    );
    project.run_with(POLICY, &[]).assert_ended("complete", 0).assert_says("it breaks the policy");
    assert_eq!(project.note("billing"), None);
}

#[test]
fn doubt_asks_the_user() {
    let project = project(r#"planner-1) work "Send it, perhaps" ;; executor-*) touch sent ;;"#);
    let policy = format!("{POLICY}on = \"before_step\"\n");
    project
        .run_with(&policy, &[])
        .assert_ended("waiting", 4)
        .assert_says("it may break the policy");
    assert_eq!(project.read("sent"), None);
    project.resume(&["--message", "yes"]).assert_ended("complete", 0);
    assert!(project.read("sent").is_some());
}

#[test]
fn a_failure_to_judge_denies() {
    for judge in ["exit 3", "echo fine", r#"echo '{"ruling":"maybe"}'"#, "sleep 600"] {
        let project = Project::new(&format!(
            "guard-*) {judge} ;; planner-*) once first && work Do || blocked ;;"
        ));
        project
            .run_with(&format!("hook_timeout = \"3s\"\n{POLICY}"), &[])
            .assert_ended("blocked", 3);
        assert!(project.calls("executor").is_empty(), "{judge}");
    }
}

#[test]
fn a_malformed_policy_is_refused() {
    for (hook, fault) in [
        ("policy = \" \"", "a policy must have"),
        ("policy = \"a\"\ndeny = \"b\"", "exactly one of"),
        ("policy = \"a\"\non = \"before_tool\"", "at no other moment"),
        ("policy = \"a\"\nmatch = \"b\"", "takes no `match`"),
        ("deny = \"b\"", "it has no `on`"),
    ] {
        project("").run_with(&format!("[[hook]]\n{hook}"), &[]).assert_refused(fault);
    }
}

#[test]
fn a_reason_for_a_denial_is_offered_as_a_rule_and_binds_only_once_it_is_adopted() {
    let project = project(
        r#"planner-1) if grep -q "Denied" "$NOTES/$call.prompt"; then work "Write"
           else echo '{"action":"work","steps":[{"instruction":"Mail them","irreversible":"the mail"}]}'; fi ;;"#,
    );
    let rules = |args: &[&str]| project.lh(&[&["rules", "--json"], args].concat()).report();
    project.run(&[]).assert_ended("waiting", 4);
    project.resume(&["--message", "No, Thanks."]).assert_never_says("standing rule");
    project.run(&[]).assert_ended("waiting", 4);
    let ran = project.resume(&["--message", "No, never mail customers"]);
    let run = ran.report()["run"].as_str().unwrap().to_owned();
    ran.assert_says("the reason: never mail customers")
        .assert_says(&format!("lh rules adopt {run}"));
    assert_eq!(rules(&[]), json!([]));
    project.run(&["--no-approvals"]);
    assert!(project.calls("guard").is_empty());

    assert_eq!(rules(&["adopt", &run]), json!(["never mail customers"]));
    assert_eq!(rules(&["add", "Keep the API"]).as_array().unwrap().len(), 2);
    project.write("inner/file", "");
    project.run(&["--no-approvals", "-C", "inner"]);
    assert_contains(&project.note("judged").unwrap(), "never mail customers\nKeep the API");
    assert_eq!(rules(&["remove", "1"]), json!(["Keep the API"]));
    assert_ne!(project.lh(&["rules", "remove", "2"]).code, Some(0));
}
