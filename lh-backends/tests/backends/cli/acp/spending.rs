//! Tokens, cost and budgets.

use std::time::Duration;

use lh_backends::Price;
use lh_core::{Budget, ErrorKind, Role, Usage};

use super::{SHELL_TURN, Stage, assert_says, replay, scripted};

const COUNT: &str = r#"{"inputTokens":1000,"outputTokens":50,"totalTokens":1050,
    "cachedReadTokens":200,"thoughtTokens":10}"#;

fn counted(report: &str) -> String {
    let count = COUNT.replace('\n', "");
    format!("begin; tool a read; tool_gives a x; {report}; finish end_turn '{count}'")
}

#[tokio::test]
async fn opencodes_cost_is_taken_whole_and_its_earlier_requests_are_estimated() {
    let stage = Stage::new();
    stage.execute(&replay(SHELL_TURN)).await.unwrap();
    let mut expected = Usage::measured(1200, 50).with_cached(200);
    expected += Usage::estimate(1200 * 4);
    assert_eq!(stage.fixture.usage(), expected.with_cost_usd(0.0075));
}

#[tokio::test]
async fn a_cost_of_zero_or_in_another_currency_is_unknown() {
    for report in [":", "cost 0", "cost 2 EUR"] {
        let stage = Stage::new();
        stage.execute(&counted(report)).await.unwrap();
        assert_eq!(stage.fixture.usage(), Usage::measured(1000, 50).with_cached(200), "{report}");
    }
}

#[tokio::test]
async fn a_price_applies_only_where_the_agent_reports_no_cost() {
    for (report, usd) in [("cost 0", 0.0015), ("cost 0.25; cost 0.5", 0.5)] {
        let stage = Stage::new();
        let agent = scripted(&counted(report)).with_price(Price::per_million(1.0, 10.0));
        stage.play(Role::Executor, &agent).await.unwrap();
        assert_eq!(stage.fixture.usage().cost_usd(), Some(usd));
    }
}

#[tokio::test]
async fn an_agent_that_reports_nothing_is_charged_an_estimate() {
    let stage = Stage::new();
    stage.execute(&format!("begin; say {}; finish", "x".repeat(4000))).await.unwrap();
    let usage = stage.fixture.usage();
    assert_eq!((usage.input_tokens(), usage.cost_usd()), (None, None));
    assert!((1000..1100).contains(&usage.estimated_tokens()), "{usage:?}");
}

#[tokio::test]
async fn a_budget_stops_an_episode_midway() {
    let script = format!(
        "begin; for n in $(seq 50); do tool $n read; tool_gives $n {}; cost $n; done; finish",
        "x".repeat(4000)
    );
    for (budget, name, usd) in [
        (Budget::default().with_cost_usd(2.5), "cost", 3.0),
        (Budget::default().with_tokens(4500), "token", 4.0),
    ] {
        let stage = Stage::with(|local| local, |fixture| fixture.budget(budget));
        let error = stage.execute(&script).await.unwrap_err();
        assert_eq!((error.kind(), error.had_no_effect()), (ErrorKind::Exhausted, false));
        assert_says(error, name);
        assert_eq!(stage.fixture.usage().cost_usd(), Some(usd));
        assert!(!stage.is_agent_alive());
    }
}

#[tokio::test]
async fn a_dropped_episode_is_charged_what_it_had_spent() {
    let stage = Stage::new();
    let has_asked = async {
        while !stage.root.path().join("notes/asked").exists() {
            tokio::time::sleep(Duration::from_millis(20)).await;
        }
    };
    tokio::select! {
        ended = stage.execute(r#"begin; cost 0.5; ask read; touch "$NOTES/asked"; sleep 600"#) => {
            panic!("{ended:?}")
        }
        () = has_asked => {}
    }
    assert_eq!(stage.fixture.usage().cost_usd(), Some(0.5));
}
