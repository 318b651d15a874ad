//! Usage, cost and budgets.

use lh_backends::Price;
use lh_backends::cli::Cli::{self, Claude, Codex, Dsh, OpenCode};
use lh_backends::cli::CliAgent;
use lh_core::{Budget, ErrorKind};
use serde_json::json;

use super::{Stage, capture, printing};

#[tokio::test]
async fn every_program_is_counted_alike_and_a_given_price_wins() {
    for &cli in Cli::ALL {
        let price = Price::per_million(10.0, 100.0).with_cache_read(1.0);
        let stage = Stage::replaying(cli, "shell-turn", "").with(|agent| agent.with_price(price));
        stage.execute().await.unwrap();
        let usage = stage.fixture.usage();
        assert_eq!(
            (
                usage.input_tokens(),
                usage.cached_tokens(),
                usage.output_tokens(),
                usage.estimated_tokens()
            ),
            (Some(2400), 400, Some(100), 0),
            "{cli}"
        );
        assert_eq!(usage.cost_usd(), Some(0.0304), "{cli}");
    }
}

#[tokio::test]
async fn the_cost_is_the_programs_own_or_else_unknown() {
    for (cli, base_url, cost) in [
        (Claude, None, Some(0.00504)),
        (OpenCode, None, Some(0.0075)),
        (OpenCode, Some("http://127.0.0.1"), None),
        (Codex, None, None),
    ] {
        let stage = Stage::replaying(cli, "shell-turn", "").with(|agent| {
            base_url.into_iter().fold(agent.with_model("unlisted"), CliAgent::with_base_url)
        });
        stage.execute().await.unwrap();
        assert_eq!(
            (stage.fixture.usage().cost_usd(), stage.agent.is_priced()),
            (cost, cost.is_some()),
            "{cli}"
        );
    }
}

#[tokio::test]
async fn a_spent_budget_stops_an_episode_midway() {
    let budgets = [Budget::default().with_tokens(500), Budget::default().with_cost_usd(0.005)];
    for (cli, lines, pipe) in [(Claude, 3, ""), (OpenCode, 3, ""), (Dsh, 5, ">&2")] {
        for budget in &budgets {
            let capture = capture(cli, "shell-turn");
            let script = format!("head -n {lines} '{}' {pipe}; sleep 600", capture.display());
            let stage = (Stage::new(cli, &script).budget(budget.to_owned()))
                .with(|agent| agent.with_price(Price::per_million(10.0, 100.0)));
            assert_eq!(stage.execute().await.unwrap_err().kind(), ErrorKind::Exhausted, "{cli}");
            assert_eq!(stage.fixture.usage().input_tokens(), Some(1200), "{cli}");
        }
    }
}

#[tokio::test]
async fn a_reply_that_spends_the_last_of_the_budget_is_kept() {
    for &cli in Cli::ALL {
        let stage =
            Stage::replaying(cli, "shell-turn", "").budget(Budget::default().with_tokens(1500));
        assert_eq!(stage.execute().await.unwrap(), "Created hello.txt.", "{cli}");
        assert_eq!(stage.fixture.usage().uncached_tokens(), 2100, "{cli}");
    }
}

#[tokio::test]
async fn codex_which_counts_only_at_the_end_is_stopped_by_an_estimate() {
    let item = json!({ "type": "command_execution", "aggregated_output": "x".repeat(4000) });
    let script = printing(&[json!({ "type": "item.completed", "item": item })]) + "sleep 600";
    let stage = Stage::new(Codex, &script).budget(Budget::default().with_tokens(1000));
    assert_eq!(stage.execute().await.unwrap_err().kind(), ErrorKind::Exhausted);
    assert!(stage.fixture.usage().estimated_tokens() >= 1000);
}
