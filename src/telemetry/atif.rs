//! A run in the Agent Trajectory Interchange Format, which Harbor reads.

use std::time::SystemTime;

use serde_json::{Value, json};

use super::trajectories::messages;
use crate::redact::Redactor;
use crate::{
    CheckResult, ContextStore, Event, Home, Record, Report, Result, RunId, Settings, Timeline,
    Usage,
};

const VERSION: &str = "ATIF-v1.8";

/// The run as one ATIF document. It may be live, or have been killed.
///
/// Its steps are the user's messages, each call to a role, the checks, and the verdicts. What an
/// agent did within a call is one of its `subagent_trajectories`.
pub async fn atif(home: &Home, run: &RunId) -> Result<Value> {
    let store = home.store().await?;
    let timeline = Timeline::load(&store, run).await?;
    let state = timeline.state();
    let records = store.read(run, 0, state.position() as usize).await?;

    let mut steps = Vec::new();
    let mut episodes = Vec::new();
    // The records of one action follow the one that starts it.
    for action in records.chunk_by(|_, next| !matches!(next.event(), Event::Started { .. })) {
        if let Some(first) = action.first()
            && let Event::Started { task, round, .. } = first.event()
        {
            let calls = home.transcripts().read_at(&timeline, *round, first.position())?;
            let own = trajectories_of(run, first.position(), &calls.concat());
            let usage = usage_in(action);
            if !own.is_empty() || usage.calls() > 0 {
                let role = task.role().map_or("harness".to_owned(), |role| role.to_string());
                steps.push(call_step(first, &role, usage, &own));
                episodes.extend(own);
            }
        }
        steps.extend(action.iter().filter_map(step_of));
    }

    let report = Report::new(state);
    let usage = report.usage();
    let mut agent = agent("longhorizon");
    if let Ok(settings) = Settings::of_run(state.setup()) {
        let executor = settings.agents_for(crate::Role::Executor).first();
        agent["model_name"] = json!(executor.map(ToString::to_string));
        agent["extra"] = json!({ "preset": settings.preset });
    }
    let mut document = json!({
        "schema_version": VERSION,
        "session_id": run,
        "trajectory_id": run,
        "agent": agent,
        "final_metrics": {
            "total_prompt_tokens": usage.input_tokens(),
            "total_completion_tokens": usage.output_tokens(),
            "total_cached_tokens": usage.input_tokens().map(|_| usage.cached_tokens()),
            "total_cost_usd": usage.cost_usd(),
            "total_steps": steps.len(),
            "extra": { "estimated_tokens": usage.estimated_tokens() },
        },
        "steps": numbered(steps),
        "subagent_trajectories": episodes,
        "extra": {
            "status": state.ending().map(|(status, _)| status),
            "rounds": report.rounds(),
        },
    });
    Redactor::new().json(&mut document);
    Ok(document)
}

fn agent(name: &str) -> Value {
    json!({ "name": name, "version": env!("CARGO_PKG_VERSION") })
}

fn numbered(mut steps: Vec<Value>) -> Vec<Value> {
    for (id, step) in (1..).zip(&mut steps) {
        step["step_id"] = json!(id);
    }
    steps
}

fn step(source: &str, at: SystemTime, message: &str) -> Value {
    let timestamp = humantime::format_rfc3339_millis(at).to_string();
    json!({ "source": source, "timestamp": timestamp, "message": message })
}

fn usage_in(records: &[Record]) -> Usage {
    let mut total = Usage::default();
    for record in records {
        if let Event::Spent { usage, .. } = record.event() {
            total += **usage;
        }
    }
    total
}

/// One call to a role, which may have taken many calls to a model.
fn call_step(started: &Record, role: &str, usage: Usage, episodes: &[Value]) -> Value {
    let last_words = episodes.last().and_then(|episode| episode["steps"].as_array()?.last());
    let reply = last_words.filter(|last| last["source"] == "agent");
    let reply = reply.and_then(|last| last["message"].as_str()).unwrap_or_default();
    let mut step = step("agent", started.at(), reply);
    step["extra"] = json!({ "role": role, "round": started.round() });
    if usage.calls() > 0 {
        step["metrics"] = json!({
            "prompt_tokens": usage.input_tokens(),
            "completion_tokens": usage.output_tokens(),
            "cached_tokens": usage.input_tokens().map(|_| usage.cached_tokens()),
            "cost_usd": usage.cost_usd(),
        });
    }
    if !episodes.is_empty() {
        let reference = |episode: &Value| json!({ "trajectory_id": episode["trajectory_id"] });
        let references: Vec<Value> = episodes.iter().map(reference).collect();
        step["observation"] = json!({ "results": [{ "subagent_trajectory_ref": references }] });
    }
    step
}

/// The step for a record that no agent's call covers, if a reader would want one.
fn step_of(record: &Record) -> Option<Value> {
    match record.event() {
        Event::Created { setup, .. } => Some(step("user", record.at(), setup.goal().text())),
        Event::Message { text, .. } => Some(step("user", record.at(), text)),
        Event::Checked { checks, .. } => checks_step(record, checks.all().collect()),
        Event::Rechecked { results, .. } => checks_step(record, results.iter().collect()),
        Event::Judged { .. }
        | Event::Scored { .. }
        | Event::Restored { .. }
        | Event::Asked { .. }
        | Event::Faulted { .. }
        | Event::Ended { .. } => Some(step("system", record.at(), &record.event().describe()?)),
        _ => None,
    }
}

fn checks_step(record: &Record, results: Vec<&CheckResult>) -> Option<Value> {
    if results.is_empty() {
        return None;
    }
    let mut calls = Vec::new();
    let mut answers = Vec::new();
    for (number, result) in results.into_iter().enumerate() {
        let id = format!("check_{}_{number}", record.position());
        calls.push(json!({
            "tool_call_id": id,
            "function_name": "check",
            "arguments": { "command": result.command() },
        }));
        answers.push(json!({
            "source_call_id": id,
            "content": result.output().to_string(),
            "extra": { "outcome": result.outcome() },
        }));
    }
    let mut step = step("agent", record.at(), "Ran the checks.");
    // The format's mark for what a harness does without a model.
    step["llm_call_count"] = json!(0);
    step["tool_calls"] = json!(calls);
    step["observation"] = json!({ "results": answers });
    Some(step)
}

/// A document for each episode in the transcript of the call at `position`.
fn trajectories_of(run: &RunId, position: u64, entries: &[Value]) -> Vec<Value> {
    let mut documents = Vec::new();
    for episode in entries.chunk_by(|_, next| next["kind"] != "prompt") {
        let steps = episode_steps(messages(episode));
        let Some(role) = episode[0]["role"].as_str() else { continue };
        documents.push(json!({
            "schema_version": VERSION,
            "session_id": run,
            "trajectory_id": format!("{role}-{position}-{}", documents.len() + 1),
            "agent": agent(role),
            "steps": numbered(steps),
        }));
    }
    documents
}

/// Chat messages as steps. A tool's result belongs to the step that called it.
fn episode_steps(messages: Vec<Value>) -> Vec<Value> {
    let mut steps: Vec<Value> = Vec::new();
    for message in messages {
        let text = message["content"].as_str().unwrap_or_default();
        match message["role"].as_str().unwrap_or_default() {
            "tool" => add_result(&mut steps, &message["tool_call_id"], text),
            "assistant" => {
                let mut step = json!({ "source": "agent", "message": text });
                if let Some(calls) = message["tool_calls"].as_array() {
                    step["tool_calls"] = calls.iter().map(tool_call).collect();
                }
                steps.push(step);
            }
            source => steps.push(json!({ "source": source, "message": text })),
        }
    }
    steps
}

fn tool_call(call: &Value) -> Value {
    let text = call["function"]["arguments"].as_str().unwrap_or_default();
    // An outside agent may tell only the main argument, and a model may write broken JSON.
    let arguments = serde_json::from_str::<Value>(text).ok().filter(Value::is_object);
    json!({
        "tool_call_id": call["id"],
        "function_name": call["function"]["name"],
        "arguments": arguments.unwrap_or_else(|| json!({ "input": text })),
    })
}

fn add_result(steps: &mut [Value], id: &Value, text: &str) {
    let has_call = |step: &Value| {
        let mut calls = step["tool_calls"].as_array().into_iter().flatten();
        calls.any(|call| call["tool_call_id"] == *id)
    };
    // A result whose call the transcript lacks has no id, and joins the latest step.
    let caller = steps.iter().rposition(has_call).unwrap_or(steps.len().saturating_sub(1));
    let Some(step) = steps.get_mut(caller) else { return };
    let result = json!({ "source_call_id": id, "content": text });
    match &mut step["observation"]["results"] {
        Value::Array(results) => results.push(result),
        none => *none = json!([result]),
    }
}
