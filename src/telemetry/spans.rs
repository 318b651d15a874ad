//! Turns records into spans: one for each stretch of a run, and under it one for each action.

use std::time::SystemTime;

use serde_json::{Value, json};

use crate::redact::Redactor;
use crate::transcripts::Transcripts;
use crate::{AgentSpec, Event, Record, Role, RunId, Settings, Setup, Status, Task, Usage};

const KIND_INTERNAL: u8 = 1;
const STATUS_ERROR: u8 = 2;

pub(super) struct Spans {
    pub(super) has_content: bool,
    run: RunId,
    settings: Settings,
    transcripts: Transcripts,
    redactor: Redactor,
    /// The position and time at which the run was started or last resumed.
    stretch: (u64, SystemTime),
    action: Option<Action>,
}

struct Action {
    task: Task,
    round: u32,
    start: (u64, SystemTime),
    usage: Usage,
}

impl Spans {
    pub(super) fn new(setup: &Setup, first: Option<&Record>, transcripts: Transcripts) -> Self {
        Self {
            has_content: false,
            run: setup.run().clone(),
            settings: Settings::of_run(setup).unwrap_or_default(),
            transcripts,
            redactor: Redactor::new(),
            stretch: (0, first.map_or(SystemTime::UNIX_EPOCH, Record::at)),
            action: None,
        }
    }

    /// The span that a record ends.
    pub(super) fn follow(&mut self, record: &Record) -> Option<Value> {
        let now = (record.position(), record.at());
        match record.event() {
            Event::Resumed { .. } => self.stretch = now,
            Event::Started { task, round, .. } => {
                self.action = Some(Action {
                    task: *task,
                    round: *round,
                    start: now,
                    usage: Usage::default(),
                });
            }
            Event::Spent { usage, .. } => self.action.as_mut()?.usage += **usage,
            Event::Ended { status, .. } => {
                let fields = json!({
                    "gen_ai.operation.name": "invoke_workflow",
                    "gen_ai.workflow.name": "longhorizon",
                    "longhorizon.status": status,
                    "error.type": (*status == Status::Failed).then_some(status),
                });
                return Some(self.span(
                    "invoke_workflow longhorizon",
                    self.stretch,
                    record,
                    fields,
                ));
            }
            _ if record.answers().is_some() => {
                return self.action.take().map(|it| self.of_action(&it, record));
            }
            // Checks give their verdicts without an action.
            Event::Judged { .. } => return Some(self.span("verdict", now, record, json!({}))),
            _ => {}
        }
        None
    }

    fn of_action(&self, Action { task, round, start, usage }: &Action, end: &Record) -> Value {
        let Some(role) = task.role().filter(|it| usage.calls() > 0 || self.settings.has(*it))
        else {
            let name = if let Task::Verify(_) = task { "verify" } else { &format!("{task:?}") };
            return self.span(&name.to_lowercase(), *start, end, json!({}));
        };
        let (provider, model) = self.backend(role);
        let mut fields = json!({
            "gen_ai.operation.name": "invoke_agent",
            "gen_ai.agent.name": role,
            "gen_ai.provider.name": provider,
            "gen_ai.request.model": model,
            "gen_ai.usage.input_tokens": usage.input_tokens(),
            "gen_ai.usage.output_tokens": usage.output_tokens(),
            "gen_ai.usage.cache_read.input_tokens": usage.input_tokens().map(|_| usage.cached_tokens()),
            "longhorizon.cost_usd": usage.cost_usd(),
        });
        if self.has_content {
            let entries =
                self.transcripts.read_call(&self.run, *round, start.0).unwrap_or_default();
            let parts = |entry: &Value, field: &str| json!([{ "type": "text", "content": self.redactor.text(entry[field].as_str().unwrap_or_default()) }]);
            if let Some(prompt) = entries.iter().find(|it| it["kind"] == "prompt") {
                fields["gen_ai.system_instructions"] = parts(prompt, "instructions");
                fields["gen_ai.input.messages"] =
                    json!([{ "role": "user", "parts": parts(prompt, "text") }]);
            }
            if let Some(reply) = entries.iter().rfind(|it| it["kind"] == "reply") {
                let ending = if reply["ok"] == true { "stop" } else { "error" };
                fields["gen_ai.output.messages"] = json!([{ "role": "assistant", "parts": parts(reply, "text"), "finish_reason": ending }]);
            }
        }
        self.span(&format!("invoke_agent {role}"), *start, end, fields)
    }

    /// With fallbacks, the ledger does not say which agent answered. A command's text is never sent.
    fn backend(&self, role: Role) -> (String, Option<&str>) {
        match self.settings.agents_for(role) {
            [AgentSpec::Api(provider, model)] => (provider.to_string(), Some(model)),
            [AgentSpec::Cli(cli, model)] => (cli.to_string(), model.as_deref()),
            _ => ("longhorizon".to_owned(), None),
        }
    }

    fn span(
        &self,
        name: &str,
        (position, start): (u64, SystemTime),
        end: &Record,
        mut fields: Value,
    ) -> Value {
        fields["gen_ai.conversation.id"] = self.run.as_str().into();
        fields["longhorizon.round"] = end.round().into();
        match end.event() {
            Event::Judged { scope, verdict, .. } => {
                fields["gen_ai.evaluation.name"] = json!(scope);
                fields["gen_ai.evaluation.score.label"] = json!(verdict.outcome());
                let evidence = self.has_content.then(|| self.redactor.text(verdict.evidence()));
                fields["gen_ai.evaluation.explanation"] = evidence.into();
            }
            Event::Executed { claim: Err(error), .. }
            | Event::Faulted { error, .. }
            | Event::Broke { error, .. } => {
                fields["error.type"] = json!(error.kind());
            }
            _ => {}
        }
        let trace = blake3::hash(self.run.as_str().as_bytes()).to_hex();
        let id = |position: u64| format!("{}{:08x}", &trace[32..40], position + 1);
        let nanos = |at: SystemTime| {
            at.duration_since(SystemTime::UNIX_EPOCH).unwrap_or_default().as_nanos().to_string()
        };
        json!({
            "traceId": &trace[..32],
            "spanId": id(position),
            "parentSpanId": if position == self.stretch.0 { String::new() } else { id(self.stretch.0) },
            "name": name,
            "kind": KIND_INTERNAL,
            "startTimeUnixNano": nanos(start),
            "endTimeUnixNano": nanos(end.at()),
            "status": { "code": if fields["error.type"].is_null() { 0 } else { STATUS_ERROR } },
            "attributes": attributes(fields),
        })
    }
}

/// An object's fields as OTLP writes them. Nulls are left out, and what is nested becomes JSON text.
pub(super) fn attributes(fields: Value) -> Value {
    let attribute = |(key, value): (&String, &Value)| {
        let value = match value {
            Value::Null => return None,
            Value::Number(number) if number.is_f64() => json!({ "doubleValue": number }),
            Value::Number(number) => json!({ "intValue": number.to_string() }),
            Value::String(text) => json!({ "stringValue": text }),
            nested => json!({ "stringValue": nested.to_string() }),
        };
        Some(json!({ "key": key, "value": value }))
    };
    fields.as_object().into_iter().flatten().filter_map(attribute).collect()
}
