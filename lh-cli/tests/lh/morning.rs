//! What the owner reads afterwards: the reply, and `lh show`.

use serde_json::{Value, json};

use crate::project::*;
use crate::requirements::TWO;

/// It fails on its second run only.
const FLAKY: &str = "echo >> $NOTES/runs; test $(wc -l < $NOTES/runs) != 2";

#[test]
fn the_replys_writer_sees_the_status_and_the_verdicts() {
    let project = Project::new(&format!(
        r#"{TWO} auditor-goal-*) itemised pass "$(req 1 pass 'hit rate 93.5%')$(req 2 pass pickled)" ;;"#
    ));
    project.run(&[]).assert_ended("complete", 0);
    assert_contains(
        &project.prompt("reply-1"),
        "- Status: complete (the goal is verified)\n- The verdict on the goal: pass. looked at it all\n\
         - R1, pass: hit rate 93.5%\n- R2, pass: pickled\n",
    );

    let project = Project::new("executor-1) touch done ;;");
    project.run(&["--auditor", "none", "--check", "test -e done"]);
    project.resume(&["--message", "Write a manual"]).assert_ended("unverified", 0);
    assert_contains(&project.prompt("reply-1"), "Status: unverified (the checks pass, but");
}

#[test]
fn show_leads_with_what_is_done_and_what_is_not() {
    let project = Project::new(&format!(
        r#"{TWO} auditor-goal-*) itemised fail "$(req 1 fail 'none went')$(req 2 pass pickled)" ;;"#
    ));
    project.run(&["--max-rounds", "1"]).assert_ended("exhausted", 3);
    let shown = project.lh(&["show"]).stdout;
    let first = &shown[shown.find("\n## ").unwrap()..shown.find("\n## Goal").unwrap()];
    assert_eq!(
        first.split_whitespace().collect::<Vec<_>>().join(" "),
        "## Done - [x] R2: It pickles pass: pickled (audited in round 1) \
         ## Not done - [ ] R1: It evicts fail: none went (audited in round 1)"
    );
}

#[test]
fn show_and_the_replys_writer_are_told_what_needs_a_look() {
    let project = Project::new(
        r#"contract-*) echo '{"requirements":[{"text":"It evicts"},{"text":"It holds 128","assumed":true}]}' ;;
        executor-1) touch cache ;;
        auditor-step-1) echo '{"verdict":"pass","evidence":"seen","defects":[{"blocking":false,"text":"a typo"}]}' ;;
        auditor-goal-1) verdict pass 'ran eviction by hand' ;;"#,
    );
    project.run(&["--check", FLAKY]).assert_ended("complete", 0);
    let shown = project.lh(&["show"]).stdout;
    let needs_a_look =
        &shown[shown.find("## Needs a look").unwrap()..shown.find("## Goal").unwrap()];
    for line in [
        "- Assumption: R2: It holds 128\n",
        "- Minor defect: a typo (round 1)\n",
        &format!("- Flaky check: `{FLAKY}` failed and then passed (round 1)\n"),
        "- No evidence of its own: only the verdict on the whole goal covers R1, R2\n",
    ] {
        assert_contains(needs_a_look, line);
        assert_contains(&project.prompt("reply-1"), line);
    }
    assert_eq!(shown.matches("ran eviction by hand").count(), 1, "{shown}");
    let concerns = project.lh(&["show", "--json"]).report()["concerns"].take();
    let kinds: Value = concerns.as_array().unwrap().iter().map(|it| it["kind"].clone()).collect();
    assert_eq!(kinds, json!(["assumption", "minor_defect", "flaky_check", "no_own_evidence"]));
}
