//! Web search, and the two engines that come with it.

use std::time::Duration;

use async_trait::async_trait;
use lh_core::{Error, Result, Tool, ToolContext, ToolError, ToolOutput, ToolSpec, excerpt};
use reqwest::Url;
use reqwest::header::{HeaderMap, HeaderValue};
use schemars::JsonSchema;
use secrecy::{ExposeSecret, SecretString};
use serde::Deserialize;
use serde_json::Value;

use super::access::{Body, client, is_public, transport};
use crate::tools::{failed, invalid};

const MAX_HITS: usize = 10;
const MAX_SNIPPET_BYTES: usize = 400;
const MAX_REPLY_BYTES: u64 = 5_000_000;
const TIMEOUT: Duration = Duration::from_secs(30);

/// Finds pages.
///
/// ```
/// use lh_backends::tools::web::{Hit, SearchEngine, WebSearch};
/// use lh_core::{ToolError, async_trait};
///
/// struct Handbook;
///
/// #[async_trait]
/// impl SearchEngine for Handbook {
///     async fn search(&self, query: &str) -> Result<Vec<Hit>, ToolError> {
///         let pages = ["deploying", "testing"].into_iter().filter(|page| query.contains(page));
///         Ok(pages.map(|page| Hit::new(page, format!("https://example.com/{page}"), "")).collect())
///     }
/// }
///
/// let tool = WebSearch::new(Handbook);
/// ```
#[async_trait]
pub trait SearchEngine: Send + Sync {
    /// The best pages for a query, best first. An error goes to the model.
    async fn search(&self, query: &str) -> Result<Vec<Hit>, ToolError>;
}

/// A page that a search found.
#[derive(Clone, Debug, PartialEq, Eq, Deserialize)]
pub struct Hit {
    #[serde(default)]
    title: String,
    url: String,
    #[serde(default, alias = "content", alias = "description")]
    snippet: Option<String>,
}

impl Hit {
    /// A page, with a few of its words.
    pub fn new(
        title: impl Into<String>,
        url: impl Into<String>,
        snippet: impl Into<String>,
    ) -> Self {
        Self { title: title.into(), url: url.into(), snippet: Some(snippet.into()) }
    }
}

/// `web_search {query}`: the first ten pages that a [`SearchEngine`] finds.
#[derive(Clone, Debug)]
pub struct WebSearch<E> {
    spec: ToolSpec,
    engine: E,
}

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
struct Arguments {
    query: String,
}

impl<E: SearchEngine> WebSearch<E> {
    /// The tool.
    pub fn new(engine: E) -> Self {
        let spec = ToolSpec::new::<Arguments>("web_search", "Search the web.");
        Self { spec: spec.respecting_access().with_untrusted_results(), engine }
    }
}

#[async_trait]
impl<E: SearchEngine> Tool for WebSearch<E> {
    fn spec(&self) -> &ToolSpec {
        &self.spec
    }

    async fn call(&self, args: Value, _cx: &ToolContext<'_>) -> Result<ToolOutput, ToolError> {
        let Arguments { query } = self.spec().read_arguments(args)?;
        if query.trim().is_empty() {
            return Err(invalid("the query is empty", "give words to search for"));
        }
        let entry = |Hit { title, url, snippet }| {
            format!(
                "{title}\n{url}\n{}\n\n",
                excerpt(&snippet.unwrap_or_default(), MAX_SNIPPET_BYTES)
            )
        };
        let hits = self.engine.search(&query).await?;
        let text: String = hits.into_iter().take(MAX_HITS).map(entry).collect();
        Ok(if text.is_empty() { "[nothing was found]".into() } else { text.into() })
    }
}

/// A SearXNG server, with `json` among its `search.formats`.
#[derive(Clone, Debug)]
pub struct Searxng {
    url: Url,
}

impl Searxng {
    /// The server at this address, which may be private.
    pub fn new(base_url: &str) -> Result<Self> {
        let base_url = base_url.trim().trim_end_matches('/').trim_end_matches("/search");
        Ok(Self { url: endpoint(base_url, "search?format=json")? })
    }
}

#[async_trait]
impl SearchEngine for Searxng {
    async fn search(&self, query: &str) -> Result<Vec<Hit>, ToolError> {
        let advice = "its settings must list `json` among `search.formats`";
        ask(&self.url, query, HeaderMap::new(), "/results", advice).await
    }
}

/// The Brave Search API.
#[derive(Clone, Debug)]
pub struct Brave {
    url: Url,
    key: SecretString,
}

impl Brave {
    /// The variable that `lh` reads its key from.
    pub const KEY_VARIABLE: &str = "BRAVE_API_KEY";

    /// The service, with a subscription's key.
    pub fn new(key: impl Into<String>) -> Result<Self> {
        Self::at("https://api.search.brave.com", key)
    }

    /// The same API at another address, such as a gateway's.
    pub fn at(base_url: &str, key: impl Into<String>) -> Result<Self> {
        let url = endpoint(base_url, "res/v1/web/search?text_decorations=false")?;
        Ok(Self { url, key: key.into().into() })
    }
}

#[async_trait]
impl SearchEngine for Brave {
    async fn search(&self, query: &str) -> Result<Vec<Hit>, ToolError> {
        let mut key = HeaderValue::from_str(self.key.expose_secret().trim()).map_err(failed)?;
        key.set_sensitive(true);
        let mut headers = HeaderMap::new();
        headers.insert("x-subscription-token", key);
        ask(&self.url, query, headers, "/web/results", "the user should check its key").await
    }
}

fn endpoint(base_url: &str, path: &str) -> Result<Url> {
    let url = Url::parse(&format!("{}/{path}", base_url.trim().trim_end_matches('/'))).ok();
    url.filter(|url| ["http", "https"].contains(&url.scheme()))
        .ok_or_else(|| Error::invalid("the search engine's address must be an http(s) URL"))
}

async fn ask(
    url: &Url,
    query: &str,
    headers: HeaderMap,
    hits_at: &str,
    if_refused: &str,
) -> Result<Vec<Hit>, ToolError> {
    let mut url = url.clone();
    url.query_pairs_mut().append_pair("q", query);
    let host = url.host_str().unwrap_or_default().trim_matches(['[', ']']);
    let is_private = host == "localhost" || host.parse().is_ok_and(|address| !is_public(address));
    let client = client(is_private).timeout(TIMEOUT).build().map_err(transport)?;
    let request = client.get(url).headers(headers).header("accept", "application/json");
    let response = request.send().await.map_err(transport)?;
    let refusal = failed(format!("the search engine answered {}", response.status()));
    match response.status().as_u16() {
        200 => {}
        401 | 403 | 422 => return Err(refusal.with_hint(if_refused)),
        _ => return Err(refusal.with_hint("try again later")),
    }
    let reply = serde_json::from_slice(&Body::of(response, MAX_REPLY_BYTES).whole().await?);
    let reply: Value = reply.map_err(|_| failed("the search engine's answer is not JSON"))?;
    let hits = reply.pointer(hits_at).and_then(Value::as_array).into_iter().flatten();
    Ok(hits.filter_map(|hit| Hit::deserialize(hit).ok()).collect())
}
