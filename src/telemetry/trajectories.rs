//! Episodes as chat messages, labelled with their verdicts.

use std::collections::VecDeque;

use serde_json::{Value, json};

use crate::redact::Redactor;
use crate::{Home, Result, RunId, Timeline};

/// One object for each episode of a planner or an executor in a round that was carried out.
///
/// `messages` has the Chat Completions form. `label` is the round's verdict, or null if it had none.
pub async fn trajectories(home: &Home, run: &RunId) -> Result<Vec<Value>> {
    let timeline = Timeline::load(&home.store().await?, run).await?;
    let redactor = Redactor::new();
    let mut lines = Vec::new();
    for round in timeline.rounds().iter().filter(|round| round.step().is_some()) {
        let number = round.number();
        let entries = home.transcripts().read_round(&timeline, number)?.concat();
        for episode in entries.chunk_by(|_, next| next["kind"] != "prompt") {
            let is_finished = episode.iter().any(|it| it["kind"] == "reply" && it["ok"] == true);
            let role = &episode[0]["role"];
            if role == "planner" || role == "executor" {
                let mut line = json!({
                    "run": run,
                    "round": number,
                    "role": role,
                    "messages": messages(episode),
                    "finished": is_finished,
                    "label": round.outcome(),
                    "evidence": round.verdict().map(|it| it.evidence().to_string()),
                    "run_status": timeline.state().ending().map(|(status, _)| status),
                });
                redactor.json(&mut line);
                lines.push(line);
            }
        }
    }
    Ok(lines)
}

/// An episode's entries, in the form of Chat Completions.
pub(super) fn messages(episode: &[Value]) -> Vec<Value> {
    let mut messages = Vec::<Value>::new();
    let mut open_calls = VecDeque::new();
    let said = |role: &str, text: &Value| json!({ "role": role, "content": text });
    for (number, entry) in episode.iter().enumerate() {
        let text = &entry["text"];
        let name = &entry["name"];
        let turn = messages.last_mut().filter(|last| last["role"] == "assistant");
        match (entry["kind"].as_str().unwrap_or_default(), turn) {
            ("prompt", _) => {
                messages.extend([said("system", &entry["instructions"]), said("user", text)])
            }
            ("call", turn) => {
                let id = format!("call_{number}");
                let call = json!({ "id": id, "type": "function", "function": { "name": name, "arguments": text } });
                open_calls.push_back((name, id));
                match turn {
                    Some(turn) => match &mut turn["tool_calls"] {
                        Value::Array(calls) => calls.push(call),
                        none => *none = json!([call]),
                    },
                    None => messages.push(
                        json!({ "role": "assistant", "content": null, "tool_calls": [call] }),
                    ),
                }
            }
            ("result", _) => {
                let call = open_calls.iter().position(|(called, _)| *called == name);
                let id = open_calls.remove(call.unwrap_or(0)).map(|(_, id)| id);
                messages.push(json!({ "role": "tool", "tool_call_id": id, "content": text }));
            }
            // The reply repeats the text that was streamed.
            ("reply", Some(turn)) if entry["ok"] == true && turn.get("tool_calls").is_none() => {
                turn["content"] = text.clone()
            }
            ("reply", _) if entry["ok"] != true => {}
            // A provider's fault is nothing that the model said.
            ("waiting", _) => {}
            _ => messages.push(said("assistant", text)),
        }
    }
    messages
}
