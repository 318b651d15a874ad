//! A run's limits, and whether new ones would let it go on.

use std::time::Duration;

use clap::Parser;
use longhorizon::{Budget, State, Status};
use serde_json::{Value, json};

use crate::options::flags::Limits;

/// Each limit's field, and what an ending's reason calls it.
const LIMITS: [(&str, &str); 4] =
    [("max_rounds", "round"), ("max_time", "time"), ("max_tokens", "token"), ("max_cost", "cost")];

#[derive(Parser)]
#[command(no_binary_name = true)]
struct Given {
    #[command(flatten)]
    limits: Limits,
}

pub(super) fn limits(budget: &Budget) -> Value {
    json!({
        "max_rounds": budget.rounds(),
        "max_time": in_words(budget.time()),
        "max_tokens": budget.tokens(),
        "max_cost": budget.cost_usd(),
    })
}

fn in_words(time: Duration) -> String {
    humantime::format_duration(Duration::from_secs(time.as_secs())).to_string()
}

/// The field of the limit that has ended the run.
pub(super) fn spent_limit(state: &State) -> Option<&'static str> {
    let (Status::Exhausted, reason) = state.ending()? else { return None };
    // The reason may go on to quote a verdict, so the first that it names counts.
    let place = |name| reason.find(&format!("the {name} budget"));
    let named = LIMITS.iter().filter_map(|(field, name)| Some((place(name)?, *field)));
    named.min().map(|(_, field)| field)
}

/// Why an exhausted run would end again at once with these `flags`, if it would.
pub(super) fn why_too_low(state: &State, flags: &[String]) -> Option<String> {
    let spent = spent_limit(state);
    if spent.is_none() && flags.is_empty() {
        return Some("the budget is spent: give a higher one".to_owned());
    }
    // `lh resume` says what is wrong with a value.
    let new = Given::try_parse_from(flags).ok()?.limits.over(*state.budget());
    let old = state.budget();
    let usage = state.usage();
    // Each must pass what is used. A search keeps a part in reserve, so the spent one must rise too.
    let time =
        state.elapsed().max(if spent == Some("max_time") { old.time() } else { Duration::ZERO });
    let tokens = old.tokens().filter(|_| spent == Some("max_tokens")).unwrap_or(0);
    let tokens = usage.uncached_tokens().max(tokens);
    let cost = old.cost_usd().filter(|_| spent == Some("max_cost")).unwrap_or(0.0);
    let cost = usage.cost_usd().unwrap_or(0.0).max(cost);
    let (name, least) = if spent == Some("max_rounds") && new.rounds() <= old.rounds() {
        ("round", old.rounds().to_string())
    } else if new.time() <= time {
        ("time", in_words(time))
    } else if new.tokens().is_some_and(|limit| limit <= tokens) {
        ("token", tokens.to_string())
    } else if new.cost_usd().is_some_and(|limit| limit <= cost) {
        ("cost", format!("${cost}"))
    } else {
        return None;
    };
    Some(format!("the {name} budget is spent: give more than {least}"))
}
