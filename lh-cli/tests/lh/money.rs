//! Prices and the cost budget. Each scripted turn uses 100 tokens of input and 10 of output.

use serde_json::json;

use crate::model_api::{serve, shell, turn};
use crate::project::*;

/// A turn costs $0.20.
const PRICE: &str = "agents.'compat:m'.price = { input = 1000, output = 10000 }";

fn run(project: &Project, agent: &str, url: &str, args: &[&str]) -> Ran {
    let base = ["run", "Make it", "--json", "--preset", "retry", "--check", "test -e made"];
    let args = [&base[..], &["--agent", agent, "--base-url", url], args].concat();
    Ran::of(project.command(&args).env("DEEPSEEK_API_KEY", "sk-dummy-0123456789"))
}

fn done() -> (u16, String) {
    turn(json!({ "content": "Done." }))
}

#[test]
fn cost_is_reported_by_run_role_and_round() {
    let project = Project::new("");
    project.write("lh.toml", PRICE);
    let url = serve(vec![done(), shell("touch made"), done()]);
    let report = run(&project, "compat:m", &url, &[]).assert_says("$0.6000").report();
    let paths = ["/usage", "/usage_by_role/executor", "/usage_by_round/1", "/usage_by_round/2"];
    let costs = paths.map(|path| report.pointer(path).unwrap()["cost_usd"].as_f64().unwrap());
    assert_eq!(costs, [0.6, 0.6, 0.2, 0.4]);
}

#[test]
fn the_cost_budget_stops_an_episode_and_a_resume_sets_a_new_total() {
    let project = Project::new("");
    project.write("lh.toml", PRICE);
    let url = serve(vec![shell("echo 1"), shell("echo 2"), shell("touch made"), done()]);
    let ran = run(&project, "compat:m", &url, &["--max-cost", "0.3"]);
    ran.assert_ended("exhausted", 3).assert_says("the cost budget is spent");
    assert_eq!(ran.report()["usage"]["cost_usd"], 0.4);
    project.resume(&[]).assert_ended("exhausted", 3);
    let ran = project.resume(&["--max-cost", "5"]);
    assert_eq!(ran.assert_ended("complete", 0).report()["usage"]["cost_usd"], 0.8);
}

#[test]
fn a_listed_model_is_priced_from_the_table() {
    let url = serve(vec![shell("touch made"), done()]);
    let ran = run(&Project::new(""), "deepseek:deepseek-v4-pro", &url, &["--max-cost", "1"]);
    let cost = ran.assert_ended("complete", 0).report()["usage"]["cost_usd"].as_f64().unwrap();
    // Its rates depend on the hour.
    assert!((0.00005..0.001).contains(&cost), "{cost}");
}

#[test]
fn an_unknown_price_is_never_zero_and_allows_no_cost_budget() {
    let project = Project::new("");
    let url = serve(vec![shell("touch made"), done()]);
    run(&project, "compat:m", &url, &["--max-cost", "1"]).assert_refused("compat:m is unknown");
    let ran = run(&project, "compat:m", &url, &[]);
    assert!(ran.assert_says("cost unknown").report()["usage"]["cost_usd"].is_null());
    project.resume(&["--max-cost", "1"]).assert_refused("compat:m is unknown");
}

#[test]
fn a_task_that_never_stops_spending_leaves_money_for_the_next() {
    let project = Project::new("");
    project.write("lh.toml", PRICE);
    project.write("../p.md", "- [ ] Dig for ever\n- [ ] Make it\n");
    let mut turns = vec![shell("echo deeper >> hole"); 5];
    turns.extend([shell("touch made"), done()]);
    let flags = ["--plan", "../p.md", "--keep-going", "--max-cost", "1.8"];
    let ran = run(&project, "compat:m", &serve(turns), &flags);
    ran.assert_ended("blocked", 3).assert_says("its share of the cost budget is spent");
    assert_eq!(ran.tasks(), ["Dig for ever=failed", "Make it=done"]);
    assert_eq!((project.read("hole"), project.read("made")), (None, Some(String::new())));
}
