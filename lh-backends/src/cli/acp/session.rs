//! One episode's conversation with an agent, from the greeting to its exit.

use std::path::PathBuf;
use std::time::Duration;

use agent_client_protocol::schema::ProtocolVersion;
use agent_client_protocol::v1::schema::{
    Implementation, InitializeRequest, McpServer, NewSessionRequest, PromptRequest,
    RequestPermissionRequest, RequestPermissionResponse, SessionConfigOption, SessionId,
    SessionUpdate, SetSessionConfigOptionRequest, StopReason, ToolCallUpdate,
};
use agent_client_protocol::{Error as RpcError, JsonRpcRequest};
use lh_core::{Episode, Error, ErrorKind, Result, Ruling, ToolCall};
use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

use super::failure::{Scene, SessionFailure};
use super::link::Link;
use super::options::{self, Choice};
use super::running_total::RunningTotal;
use super::secrets::Secrets;
use super::transcript::{Transcript, text_of};
use super::{AcpAgent, permission, servers};
use crate::local::denial;

/// A program that does not speak the protocol may wait for ever. One that does may first install.
const GREETING_PATIENCE: Duration = Duration::from_mins(2);
/// OpenCode ends its turn when it is refused a tool, and must be asked to go on.
const MAX_NUDGES: usize = 3;

pub(super) struct Task {
    pub(super) folder: PathBuf,
    pub(super) servers: Vec<McpServer>,
    pub(super) prompt: String,
}

pub(super) struct Session<'a> {
    agent: &'a AcpAgent,
    episode: &'a Episode<'a>,
    link: Link,
    usage: RunningTotal<'a>,
    transcript: Transcript<'a>,
    requests: u64,
    /// How the agent says to log in, once it has answered the greeting.
    logins: Option<Vec<String>>,
    counts_only_last_request: bool,
    id: Option<SessionId>,
    /// Why a tool was refused in this turn.
    refusal: Option<String>,
    has_model_answered: bool,
    may_have_acted_unseen: bool,
}

impl<'a> Session<'a> {
    pub(super) fn new(
        agent: &'a AcpAgent,
        episode: &'a Episode<'a>,
        link: Link,
        usage: RunningTotal<'a>,
        secrets: Secrets,
    ) -> Self {
        Self {
            agent,
            episode,
            link,
            usage,
            transcript: Transcript::new(episode, secrets),
            requests: 0,
            logins: None,
            counts_only_last_request: false,
            id: None,
            refusal: None,
            has_model_answered: false,
            may_have_acted_unseen: false,
        }
    }

    /// Gives the reply, and leaves no process.
    pub(super) async fn perform(mut self, task: Task) -> Result<String> {
        let result = self.converse(task).await;
        if let (Err(_), Some(id)) = (&result, &self.id) {
            let params = json!({ "sessionId": id });
            self.link
                .send(&json!({ "jsonrpc": "2.0", "method": "session/cancel", "params": params }));
        }
        let was_refused =
            matches!(result, Err(SessionFailure::Answered(_))) && !self.has_model_answered;
        self.usage.settle(was_refused);
        let output = self.link.close().await?;
        if output.exit() != denial::NOT_EXECUTABLE {
            denial::explain(self.episode, &self.transcript.redact(output.stderr()));
        }
        result.map_err(|failure| {
            let is_cut = matches!(failure, SessionFailure::EndlessLine) && self.id.is_some();
            let said = self.transcript.take_message();
            let scene = Scene {
                script: &self.agent.script,
                logins: self.logins.as_deref(),
                last_event: if said.is_empty() { self.transcript.last_tool() } else { &said },
                output: &output,
            };
            let error = failure.explain(&scene, |text| self.transcript.redact(text));
            let may_have_acted =
                self.transcript.has_tools() || self.may_have_acted_unseen || is_cut;
            if may_have_acted { error } else { error.with_no_effect() }
        })
    }

    async fn converse(&mut self, task: Task) -> Result<String, SessionFailure> {
        self.greet(&task.servers).await?;
        let opened =
            self.ask(NewSessionRequest::new(task.folder).mcp_servers(task.servers)).await?;
        let id = opened.session_id;
        self.configure(&id, opened.config_options.unwrap_or_default()).await?;
        self.id = Some(id.clone());

        let mut reply = self.turn(&id, task.prompt).await?;
        for _ in 0..MAX_NUDGES {
            let Some(why) = self.refusal.take() else { break };
            if !reply.trim().is_empty() {
                break;
            }
            let nudge = format!("That tool call was refused: {why}. Finish the task without it.");
            reply = self.turn(&id, nudge).await?;
        }
        Ok(reply)
    }

    async fn greet(&mut self, servers: &[McpServer]) -> Result<(), SessionFailure> {
        let client = Implementation::new("longhorizon", env!("CARGO_PKG_VERSION"));
        let greeting =
            self.ask(InitializeRequest::new(ProtocolVersion::V1).client_info(client)).await?;
        let ways = greeting.auth_methods.iter().map(|way| way.description().unwrap_or(way.name()));
        self.logins = Some(ways.map(str::to_owned).collect());
        self.counts_only_last_request = greeting.agent_info.is_some_and(|it| it.name == "OpenCode");
        if greeting.protocol_version != ProtocolVersion::V1 {
            return Err(SessionFailure::Plain(Error::invalid(format!(
                "the agent speaks version {} of the Agent Client Protocol: use one that speaks 1",
                greeting.protocol_version
            ))));
        }
        Ok(servers::check(servers, &greeting.agent_capabilities.mcp_capabilities)?)
    }

    async fn configure(
        &mut self,
        id: &SessionId,
        mut offered: Vec<SessionConfigOption>,
    ) -> Result<(), SessionFailure> {
        let set =
            |(option, value): Choice| SetSessionConfigOptionRequest::new(id.clone(), option, value);
        let ignored = |what: &str, value: &str| {
            format!("the agent offers no choice of {what}, so it uses its own and not `{value}`")
        };
        if let Some(model) = &self.agent.model {
            match options::model(&offered, model)? {
                // The levels of effort depend on the model.
                Some(choice) => offered = self.ask(set(choice)).await?.config_options,
                None => self.transcript.notify(&ignored("model", model)),
            }
        }
        if let Some(effort) = self.agent.effort {
            match options::effort(&offered, effort) {
                Some(choice) => drop(self.ask(set(choice)).await?),
                None => self.transcript.notify(&ignored("effort", effort.name())),
            }
        }
        Ok(())
    }

    async fn turn(&mut self, id: &SessionId, prompt: String) -> Result<String, SessionFailure> {
        self.usage.check_budget()?;
        self.usage.add_text(prompt.len());
        self.usage.publish()?;
        self.transcript.take_message();
        let ending = self.ask(PromptRequest::new(id.clone(), vec![prompt.into()])).await?;
        let is_partial = self.counts_only_last_request && self.transcript.has_tools();
        self.usage.count(ending.usage.as_ref(), is_partial);
        let reply = self.transcript.take_message();
        match ending.stop_reason {
            StopReason::EndTurn => {}
            StopReason::Cancelled => {
                Err(Error::new(ErrorKind::Cancelled, "the agent cancelled its turn"))?;
            }
            StopReason::Refusal => {
                let said = lh_core::excerpt(&reply, 1000);
                Err(Error::other(format!("the agent refused the task: {said:?}")))?;
            }
            _ => self
                .transcript
                .notify("the agent stopped at a limit of its own, perhaps unfinished"),
        }
        Ok(reply)
    }

    /// Sends a request, and serves the agent until it answers.
    async fn ask<R>(&mut self, request: R) -> Result<R::Response, SessionFailure>
    where
        R: JsonRpcRequest<Response: DeserializeOwned> + Serialize,
    {
        self.requests += 1;
        let id = self.requests;
        let method = request.method();
        let params = serde_json::to_value(&request)
            .map_err(|error| Error::invalid(format!("cannot send `{method}`: {error}")))?;
        self.link.send(&json!({ "jsonrpc": "2.0", "id": id, "method": method, "params": params }));
        let unreadable =
            |error| Error::other(format!("cannot read the agent's answer to `{method}`: {error}"));
        let limit = if self.logins.is_some() { Duration::MAX } else { GREETING_PATIENCE };
        loop {
            let message = self.link.receive(self.agent.idle_timeout.unwrap_or(limit)).await?;
            match (message["method"].as_str(), message.get("id"), &message["error"]) {
                (Some("session/update"), None, _) => self.hear(&message["params"])?,
                (Some(method), Some(id), _) => self.serve(id, method, &message["params"]).await?,
                (None, Some(answered), Value::Null) if *answered == id => {
                    return Ok(Deserialize::deserialize(&message["result"]).map_err(unreadable)?);
                }
                // An error with no id is about a request that the agent could not parse.
                (None, Some(answered), error @ Value::Object(_))
                    if *answered == id || answered.is_null() =>
                {
                    return Err(SessionFailure::Answered(
                        RpcError::deserialize(error).map_err(unreadable)?,
                    ));
                }
                _ => {}
            }
        }
    }

    fn hear(&mut self, params: &Value) -> Result<()> {
        let Ok(update) = SessionUpdate::deserialize(&params["update"]) else {
            self.may_have_acted_unseen |= params["update"].get("toolCallId").is_some();
            return Ok(());
        };
        match update {
            SessionUpdate::AgentMessageChunk(chunk) => {
                self.has_model_answered = true;
                self.usage.add_text(text_of(&chunk.content).len());
                self.transcript.say(&chunk);
            }
            SessionUpdate::AgentThoughtChunk(chunk) => {
                self.has_model_answered = true;
                self.usage.add_text(text_of(&chunk.content).len());
            }
            SessionUpdate::ToolCall(call) => self.follow(call.into())?,
            SessionUpdate::ToolCallUpdate(update) => self.follow(update)?,
            SessionUpdate::UsageUpdate(update) => {
                self.usage.hear(&update);
                // The last report comes just before the result, which is paid for and worth having.
                return self.usage.publish();
            }
            SessionUpdate::Notice(notice) => {
                self.transcript.notify(&notice.title);
                return Ok(());
            }
            _ => return Ok(()),
        }
        self.usage.check_budget()
    }

    fn follow(&mut self, update: ToolCallUpdate) -> Result<()> {
        self.has_model_answered = true;
        let Some(bytes) = self.transcript.follow(update) else { return Ok(()) };
        self.usage.add_text(bytes);
        self.usage.publish()
    }

    /// Answers the agent's request. We offer no files and no terminal: it uses its own, confined.
    async fn serve(&mut self, id: &Value, method: &str, params: &Value) -> Result<()> {
        let (key, answer) = match RequestPermissionRequest::deserialize(params) {
            _ if method != "session/request_permission" => {
                ("error", json!(RpcError::method_not_found()))
            }
            Ok(request) => ("result", json!(self.permit(request).await?)),
            Err(_) => ("error", json!(RpcError::invalid_params())),
        };
        self.link.send(&json!({ "jsonrpc": "2.0", "id": id, key: answer }));
        Ok(())
    }

    async fn permit(
        &mut self,
        request: RequestPermissionRequest,
    ) -> Result<RequestPermissionResponse> {
        self.usage.check_budget()?;
        let id = request.tool_call.tool_call_id.clone();
        self.follow(request.tool_call)?;
        let unknown = Default::default();
        let tool = self.transcript.tool(&id).unwrap_or(&unknown);
        let call = ToolCall::new(&*id.0, tool.name(), tool.arguments.clone());
        let ruling = permission::rule(self.episode, tool.kind, &call, &request.options).await;
        if let Ruling::Deny(why) = &ruling {
            self.transcript.notify(&format!("refused {} `{}`: {why}", tool.name(), tool.input()));
            self.refusal = Some(why.clone());
        }
        Ok(RequestPermissionResponse::new(permission::outcome(&ruling, &request.options)))
    }
}
