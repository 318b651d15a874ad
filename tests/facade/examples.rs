//! Runs each example.
#![expect(dead_code, reason = "the examples' `main` functions are not called from here")]

use longhorizon::{Report, Result, Status};

#[path = "../../examples/custom_tool.rs"]
mod custom_tool;
#[path = "../../examples/custom_verifier.rs"]
mod custom_verifier;
#[path = "../../examples/embed.rs"]
mod embed;
#[path = "../../examples/quickstart.rs"]
mod quickstart;

fn ending(report: Result<Report>) -> (Status, u32) {
    let report = report.unwrap();
    (report.status(), report.rounds())
}

#[tokio::test]
async fn quickstart_catches_and_repairs_a_false_done() {
    assert_eq!(ending(quickstart::run(None).await), (Status::Complete, 3));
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
async fn embed_repeats_the_lost_batch() {
    assert_eq!(ending(embed::run().await), (Status::Complete, 4));
}
