//! The ledger's format, and the pieces that a driver uses.

use lh_core::testing::{sample_ledger, store_conformance};
use lh_core::*;

use crate::support::*;

#[tokio::test]
async fn the_memory_store_conforms() {
    store_conformance(&MemoryStore::new()).await;
}

#[test]
fn an_unknown_format_and_a_damaged_record_are_named() {
    let run: RunId = "r1".parse().unwrap();
    let records = sample_ledger(&run, 1);
    let newer = records[0]
        .to_json()
        .unwrap()
        .replace("\"format\":2", "\"format\":3")
        .replace("\"goal\"", "\"aim\"");
    let second = records[1].to_json().unwrap();
    for (position, json, message) in [
        (0, newer.as_str(), "run r1 has ledger format 3"),
        (1, &second[..40], "the ledger of run r1 is damaged at position 1"),
        (2, &second, "damaged at position 2: it claims position 1"),
    ] {
        let error = Record::from_json(&run, position, json.as_bytes()).unwrap_err();
        assert_eq!(error.kind(), ErrorKind::Corrupt);
        assert_contains(&error.to_string(), message);
    }
    let mut state = State::new(&records[0]).unwrap();
    assert_eq!(
        (state.apply(&records[2]).unwrap_err().kind(), state.position()),
        (ErrorKind::Corrupt, 1)
    );
}

#[tokio::test(start_paused = true)]
async fn each_step_of_a_hosts_own_driver_is_durable_when_it_returns() {
    let engine = Cast::new()
        .judging(STEP_AND_GOAL)
        .obeys()
        .decides([steps(&["write a", "write b"])])
        .engine();
    let mut driver = engine.open(Goal::new("goal").check("has b")).await.unwrap();
    while driver.step().await.unwrap() == Turn::Acted {
        let run = driver.state().setup().run();
        assert_eq!(&State::load(engine.store(), run).await.unwrap(), driver.state());
    }
    assert_eq!(driver.step().await, Ok(Turn::Ended));
    assert_eq!(driver.close().await.status(), Status::Complete);
}

#[tokio::test(start_paused = true)]
async fn a_driver_refuses_to_go_on_after_a_dropped_step() {
    let engine = Cast::new().lingers(|_| FOR_EVER).engine();
    let mut driver = engine.open("goal").await.unwrap();
    let limit = std::time::Duration::from_secs(5);
    while tokio::time::timeout(limit, driver.step()).await.is_ok() {}
    assert_eq!(driver.step().await.unwrap_err().kind(), ErrorKind::Invalid);
}

#[tokio::test(start_paused = true)]
async fn a_running_run_cannot_be_resumed() {
    let engine = Cast::new().lingers(|_| FOR_EVER).engine();
    let handle = engine.start("goal").await.unwrap();
    assert_eq!(engine.resume(handle.run()).await.err().unwrap().kind(), ErrorKind::Busy);
}
