//! Runs each example.
#![expect(dead_code, reason = "the examples' `main` functions are not called from here")]

use longhorizon::{Report, Result, Status};

#[path = "../../examples/approval_hook.rs"]
mod approval_hook;
#[path = "../../examples/best_of_n.rs"]
mod best_of_n;
#[path = "../../examples/custom_tool.rs"]
mod custom_tool;
#[path = "../../examples/custom_verifier.rs"]
mod custom_verifier;
#[path = "../../examples/embed.rs"]
mod embed;
#[path = "../../examples/everyday.rs"]
pub(crate) mod everyday;
#[path = "../../examples/optimize/main.rs"]
mod optimize;
#[path = "../../examples/quickstart.rs"]
mod quickstart;
#[path = "../../examples/service/main.rs"]
pub(crate) mod service;
#[path = "../../examples/simulation/main.rs"]
mod simulation;
#[path = "../../examples/typed_result.rs"]
mod typed_result;
#[path = "../../examples/wait_for_event.rs"]
mod wait_for_event;
#[path = "../../examples/workflow.rs"]
mod workflow;

fn ending(report: Result<Report>) -> (Status, u32) {
    let report = report.unwrap();
    (report.status(), report.rounds())
}

#[tokio::test]
async fn quickstart_catches_and_repairs_a_false_done() {
    let report = quickstart::run(None).await.unwrap();
    assert_eq!((report.status(), report.rounds()), (Status::Complete, 3));
    assert!(report.reply().starts_with("greeting.sh defines greet"), "{}", report.reply());
}

#[tokio::test]
async fn quickstart_gives_the_same_job_to_a_named_agent() {
    let agent = r#"command:case $LH_ROLE$LH_ROUND in
        contract0) echo '{"requirements":[]}' ;;
        planner1) echo '{"action":"work","steps":[{"instruction":"write both"}]}' ;;
        planner*) echo '{"action":"done"}' ;;
        executor*) echo 'greet() { echo "Hello, $1!"; }' >greeting.sh; echo '. ./greeting.sh; greet "$1"' >hello.sh ;;
        *) echo '{"verdict":"pass","evidence":"seen"}' ;;
    esac"#;
    assert_eq!(ending(quickstart::run(Some(agent)).await), (Status::Complete, 1));
}

#[tokio::test]
async fn custom_verifier_rejects_the_first_attempt() {
    assert_eq!(ending(custom_verifier::run().await), (Status::Complete, 2));
}

#[tokio::test]
async fn custom_tool_lets_the_model_recover_from_its_error() {
    assert_eq!(ending(custom_tool::run().await), (Status::Complete, 1));
}

#[tokio::test]
async fn typed_result_repairs_a_reply_of_the_wrong_type() {
    assert_eq!(typed_result::run().await, Ok(typed_result::Invoice { cents: 1250 }));
}

#[tokio::test]
async fn embed_repeats_the_lost_batch() {
    assert_eq!(ending(embed::run().await), (Status::Complete, 4));
}

#[tokio::test]
#[ignore = "needs python-pptx: run scripts/test-real.sh everyday"]
async fn real_everyday_example_repairs_the_missing_deck_from_saved_material() {
    let (report, model) = everyday::run().await.unwrap();
    assert_eq!((report.status(), report.rounds()), (Status::Complete, 4));
    assert!(report.reply().contains("final.pptx"));

    let seen: Vec<String> = model.seen().iter().map(|it| format!("{:?}", it.messages)).collect();
    let last_with = |part: &str| seen.iter().rfind(|request| request.contains(part)).unwrap();
    let synthesis = seen.iter().find(|it| it.contains("Bring the results")).unwrap();
    for handed_on in ["It FAILED", "notes.md (added)", "rose.gif (added)"] {
        assert!(synthesis.contains(handed_on), "{synthesis}");
    }
    assert!(!synthesis.contains("Victorian"), "it saw an earlier episode's tool results");
    assert!(last_with("`final.pptx` does not exist").contains("The trace of round 1"));
    let deck = r"## Slide 1\nFlowers\n\n## Slide 2\nColours\n\n## Slide 3\nConclusion\nA red rose means love.\n[picture]";
    assert!(seen.last().unwrap().contains(deck), "{}", seen.last().unwrap());
}

#[tokio::test]
async fn workflow_calls_the_agent_for_the_broken_step_alone() {
    let report = workflow::run().await.unwrap();
    assert_eq!(
        (report.status(), report.rounds(), report.usage().calls()),
        (Status::Complete, 3, 1)
    );
}

#[tokio::test]
async fn best_of_n_completes_in_one_round_and_discards_two_attempts() {
    let report = best_of_n::run().await.unwrap();
    assert_eq!(
        (report.status(), report.rounds(), report.discarded_usage().calls()),
        (Status::Complete, 1, 2)
    );
}

#[tokio::test]
async fn wait_for_event_deploys_the_build_that_the_event_names() {
    let report = wait_for_event::run().await.unwrap();
    assert_eq!((report.status(), report.rounds()), (Status::Complete, 2));
    assert!(report.reply().contains("Deploy build 4711"), "{}", report.reply());
}

#[tokio::test]
async fn optimize_keeps_the_gains_in_a_real_program_and_not_the_cheat() {
    use longhorizon::TryOutcome::{Failed, Kept, NoGain};
    let (report, tries) = optimize::run().await.unwrap();
    let outcomes: Vec<_> = tries.iter().map(|it| it.outcome()).collect();
    assert_eq!(outcomes, [Kept, Kept, Failed, NoGain, Kept]);
    assert_eq!((report.status(), report.score().unwrap().round()), (Status::Complete, 4));
}

#[tokio::test]
async fn approval_hook_lets_two_of_three_refunds_through() {
    assert_eq!(ending(approval_hook::run().await), (Status::Complete, 2));
}

#[tokio::test]
async fn in_the_simulation_only_an_erring_auditor_with_no_check_completes_falsely() {
    let [direct, retry, decompose, audit, erring, unchecked] = simulation::ARMS;
    for arm in [retry, decompose, audit, erring] {
        let tally = simulation::simulate(arm, 10, 20).await.unwrap();
        assert_eq!((tally.false_completions, tally.solved > 16), (0, true), "{}", arm.name);
    }
    assert!(simulation::simulate(direct, 50, 20).await.unwrap().solved < 4);
    for (arm, errs) in [(erring, false), (unchecked, true)] {
        assert_eq!(simulation::simulate(arm, 2, 300).await.unwrap().false_completions > 0, errs);
    }
}
