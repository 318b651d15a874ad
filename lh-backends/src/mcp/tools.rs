//! A server's tools, for an agent that runs in this process.

use std::sync::Arc;
use std::time::Duration;

use async_trait::async_trait;
use base64::Engine;
use base64::engine::general_purpose::STANDARD;
use lh_core::{
    CallContext, Part, Result, Tool, ToolContext, ToolError, ToolErrorKind, ToolOutput, ToolSpec,
    excerpt,
};
use rmcp::model::{CallToolRequestParams, CallToolResult, ContentBlock};
use rmcp::service::ServiceError;
use serde_json::{Value, json};
use tokio::sync::Mutex;

use super::McpServer;
use super::link::Link;
use crate::react::ToolSource;
use crate::tools::{failed, image};

const DEFAULT_TIMEOUT: Duration = Duration::from_mins(5);
/// The providers' limit.
const MAX_NAME_BYTES: usize = 64;
const MAX_DESCRIPTION_BYTES: usize = 2000;

/// The tools of an MCP server, each named `SERVER__TOOL`.
///
/// The server starts when it is first needed, and serves every role until the run ends or rolls
/// back. One that dies gives the model an error, and starts again at the next call. Planners and
/// auditors get only the tools that it marks `readOnlyHint`, or that [are named](McpServer::with_observers).
///
/// ```
/// use lh_backends::mcp::{McpServer, McpTools};
/// use lh_backends::react::ReactAgent;
/// # let model = lh_core::testing::ScriptedModel::new();
///
/// let browser = McpServer::stdio("npx").with_args(["@playwright/mcp", "--headless"]);
/// let agent = ReactAgent::new(model).with_tool_source(McpTools::new("browser", browser));
/// ```
#[derive(Clone, Debug)]
pub struct McpTools {
    name: Arc<str>,
    server: Arc<McpServer>,
    timeout: Duration,
}

/// A run's open links.
#[derive(Default)]
struct Links(Mutex<Vec<(Arc<McpServer>, Arc<Link>)>>);

impl McpTools {
    /// The tools of `server`, under `name`.
    pub fn new(name: &str, server: McpServer) -> Self {
        let timeout = server.timeout().unwrap_or(DEFAULT_TIMEOUT);
        Self { name: name.into(), server: Arc::new(server), timeout }
    }

    /// Sets the time for one call. The default is five minutes.
    #[must_use]
    pub fn with_timeout(self, timeout: Duration) -> Self {
        Self { timeout, ..self }
    }

    async fn link(&self, cx: &CallContext) -> Result<Arc<Link>> {
        let links = cx.kept::<Links>();
        let mut links = links.0.lock().await;
        links.retain(|(_, link)| link.is_alive());
        if let Some((_, link)) = links.iter().find(|(server, _)| *server == self.server) {
            return Ok(link.clone());
        }
        let link = Link::open(&self.server.transport(&self.name)?, cx).await;
        let link =
            Arc::new(link.map_err(|it| it.context(format!("the MCP server `{}`", self.name)))?);
        links.push((self.server.clone(), link.clone()));
        Ok(link)
    }

    fn spec(&self, tool: &rmcp::model::Tool) -> ToolSpec {
        let is_plain = |letter: char| letter.is_ascii_alphanumeric() || "_-".contains(letter);
        let whole = format!("{}__{}", self.name, tool.name);
        let mut name = whole.replace(|letter| !is_plain(letter), "_");
        if name != whole || name.len() > MAX_NAME_BYTES {
            name.truncate(MAX_NAME_BYTES - 7);
            name += &format!("_{:.6}", blake3::hash(whole.as_bytes()).to_hex());
        }
        let mut schema = (*tool.input_schema).clone();
        schema.insert("type".into(), "object".into());
        schema.entry("properties").or_insert_with(|| json!({}));
        let description =
            excerpt(tool.description.as_deref().unwrap_or_default(), MAX_DESCRIPTION_BYTES);
        let spec = ToolSpec::from_schema(name, description, schema.into()).with_untrusted_results();
        let is_hinted = tool.annotations.as_ref().and_then(|it| it.read_only_hint) == Some(true);
        if self.server.observes(&tool.name).unwrap_or(is_hinted) {
            spec
        } else {
            spec.for_executors()
        }
    }
}

#[async_trait]
impl ToolSource for McpTools {
    async fn tools(&self, cx: &CallContext) -> Result<Vec<Arc<dyn Tool>>> {
        let remote = |tool: &rmcp::model::Tool| -> Arc<dyn Tool> {
            Arc::new(Remote {
                spec: self.spec(tool),
                name: tool.name.to_string(),
                of: self.clone(),
            })
        };
        let link = self.link(cx).await?;
        Ok(link.tools.iter().filter(|tool| self.server.offers(&tool.name)).map(remote).collect())
    }
}

struct Remote {
    spec: ToolSpec,
    name: String,
    of: McpTools,
}

#[async_trait]
impl Tool for Remote {
    fn spec(&self) -> &ToolSpec {
        &self.spec
    }

    async fn call(&self, args: Value, cx: &ToolContext<'_>) -> Result<ToolOutput, ToolError> {
        let call = CallToolRequestParams::new(self.name.clone());
        let call = call.with_arguments(self.spec().read_arguments(args)?);
        let (link, McpTools { name, timeout, .. }) = (self.of.link(cx).await?, &self.of);
        let error = match tokio::time::timeout(*timeout, link.call(call)).await {
            Ok(Ok(result)) => return output(result),
            Ok(Err(ServiceError::McpError(error))) => return Err(failed(error.message)),
            Ok(Err(_)) => {
                failed(format!("the MCP server `{name}` failed{}", link.last_words().await))
            }
            Err(_) => ToolError::new(
                ToolErrorKind::Timeout,
                format!("the MCP server `{name}` did not answer in {timeout:?}"),
            ),
        };
        cx.kept::<Links>().0.lock().await.retain(|(_, open)| !Arc::ptr_eq(open, &link));
        Err(error.with_hint("the call may have had effects. The next one starts the server afresh"))
    }
}

fn output(result: CallToolResult) -> Result<ToolOutput, ToolError> {
    let mut parts: Vec<Part> = result.content.into_iter().map(part).collect();
    // Many servers also give the data as text, for older clients.
    let says = |part: &Part, data: &Value| match part {
        Part::Text(text) => serde_json::from_str::<Value>(text).is_ok_and(|said| said == *data),
        _ => false,
    };
    if let Some(data) = result.structured_content
        && !parts.iter().any(|part| says(part, &data))
    {
        parts.push(Part::Text(data.to_string()));
    }
    let output = ToolOutput::new(parts);
    if result.is_error == Some(true) { Err(failed(output.text())) } else { Ok(output) }
}

fn part(content: ContentBlock) -> Part {
    match content {
        ContentBlock::Text(text) => Part::Text(text.text),
        ContentBlock::Image(picture) => (STANDARD.decode(picture.data).ok().and_then(image))
            .map_or_else(|| Part::Text("[a picture that cannot be shown]".into()), Part::Image),
        other => {
            let value = json!(other);
            let resource = value.get("resource").unwrap_or(&value);
            let shown = ["uri", "text"].into_iter().filter_map(|key| resource[key].as_str());
            let kind = value["type"].as_str().unwrap_or_default();
            Part::Text(format!("[{kind}] {}", shown.collect::<Vec<_>>().join("\n")))
        }
    }
}
