use std::time::Duration;

use async_trait::async_trait;
use encoding_rs::{Encoding, UTF_8};
use lh_core::{Tool, ToolContext, ToolError, ToolOutput, ToolSpec};
use reqwest::{Url, header};
use schemars::JsonSchema;
use serde::Deserialize;
use serde_json::Value;

use super::access::{Body, WebAccess};
use super::markdown::markdown;
use crate::tools::failed;

const MAX_BYTES: u64 = 5_000_000;
const TIMEOUT: Duration = Duration::from_mins(1);

/// `fetch {url}`: a web page of up to 5 MB as Markdown, or other text as it is.
#[derive(Clone, Debug)]
pub struct Fetch {
    spec: ToolSpec,
    access: WebAccess,
}

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
struct Arguments {
    url: String,
}

impl Fetch {
    /// The tool, for the addresses that `access` allows.
    pub fn new(access: WebAccess) -> Self {
        let spec = ToolSpec::new::<Arguments>("fetch", "Read a web page as Markdown.");
        Self { spec: spec.respecting_access().with_untrusted_results(), access }
    }

    async fn fetch(&self, url: &str) -> Result<String, ToolError> {
        let response = self.access.get(url).await?;
        let kind = response.headers().get(header::CONTENT_TYPE).and_then(|it| it.to_str().ok());
        let (kind, url) = (kind.unwrap_or_default().to_lowercase(), response.url().clone());
        if !kind.is_empty()
            && !["text/", "json", "xml", "script"].iter().any(|it| kind.contains(it))
        {
            return Err(not_text(&kind));
        }
        let bytes = Body::of(response, MAX_BYTES).whole().await?;
        tokio::task::spawn_blocking(move || read(&bytes, &kind, &url)).await.map_err(failed)?
    }
}

fn read(bytes: &[u8], kind: &str, url: &Url) -> Result<String, ToolError> {
    let head = String::from_utf8_lossy(&bytes[..bytes.len().min(2048)]).to_lowercase();
    let text = charset(kind).or_else(|| charset(&head)).unwrap_or(UTF_8).decode(bytes).0;
    if text.contains('\0') {
        return Err(not_text("binary"));
    }
    let is_html = kind.contains("html") || (kind.is_empty() && head.contains("<html"));
    Ok(format!("{url}\n\n{}", if is_html { markdown(&text, url)?.into() } else { text }))
}

fn charset(text: &str) -> Option<&'static Encoding> {
    let label = text.split_once("charset=")?.1.trim_start_matches(['"', '\'']);
    Encoding::for_label(label.split(['"', '\'', ';', ' ', '>', '/']).next()?.as_bytes())
}

fn not_text(kind: &str) -> ToolError {
    failed(format!("it is not a page, but {kind}")).with_hint("download it, then read the file")
}

#[async_trait]
impl Tool for Fetch {
    fn spec(&self) -> &ToolSpec {
        &self.spec
    }

    async fn call(&self, args: Value, _cx: &ToolContext<'_>) -> Result<ToolOutput, ToolError> {
        let Arguments { url } = self.spec().read_arguments(args)?;
        self.access.in_time(TIMEOUT, self.fetch(&url)).await.map(Into::into)
    }
}
