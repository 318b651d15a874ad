//! OTLP over HTTP, in its JSON encoding.

use std::sync::Arc;
use std::time::Duration;

use reqwest::{Client, Url};
use serde_json::{Value, json};

use super::spans::{Spans, attributes};
use crate::{ContextStore, Error, Home, Result, RunId, Timeline};

const TIMEOUT: Duration = Duration::from_secs(5);
const SPANS_PER_REQUEST: usize = 50;

/// Exports one run as a trace, with OpenTelemetry's GenAI conventions.
///
/// `OTEL_EXPORTER_OTLP_HEADERS` and `OTEL_SERVICE_NAME` are honoured. Ids follow from the ledger,
/// so a span that is sent twice is the same span.
pub struct Otlp {
    url: Url,
    client: Client,
    store: Arc<dyn ContextStore>,
    timeline: Timeline,
    spans: Spans,
    unsent: Vec<Value>,
}

pub(crate) fn traces_url(collector: &str) -> Result<Url> {
    let base = collector.trim_end_matches('/').trim_end_matches("/v1/traces");
    let url = Url::parse(&format!("{base}/v1/traces")).ok();
    url.filter(|url| matches!(url.scheme(), "http" | "https")).ok_or_else(|| {
        Error::invalid("give the OTLP collector as an HTTP address, such as http://localhost:4318")
    })
}

impl Otlp {
    /// An exporter that has sent nothing yet, and leaves all content out.
    pub async fn new(collector: &str, home: &Home, run: &RunId) -> Result<Self> {
        let (url, store) = (traces_url(collector)?, home.store().await?);
        let timeline = Timeline::begin(&store, run).await?;
        let client = Client::builder().timeout(TIMEOUT).build().map_err(refused)?;
        let first = store.read(run, 0, 1).await?;
        let spans = Spans::new(timeline.state().setup(), first.first(), home.transcripts());
        Ok(Self { url, client, store, timeline, spans, unsent: Vec::new() })
    }

    /// Sets whether prompts, replies and evidence are sent too.
    #[must_use]
    pub fn with_content(mut self, has_content: bool) -> Self {
        self.spans.has_content = has_content;
        self
    }

    /// Passes over all that has happened so far, as an earlier exporter has sent it.
    pub async fn skip(&mut self) -> Result<()> {
        self.read().await.map(|()| self.unsent.clear())
    }

    /// Sends the spans that have ended since the last call. What could not be sent is kept for the next.
    pub async fn send(&mut self) -> Result<()> {
        self.read().await?;
        let service =
            std::env::var("OTEL_SERVICE_NAME").unwrap_or_else(|_| "longhorizon".to_owned());
        let resource = json!({ "attributes": attributes(json!({ "service.name": service })) });
        let scope = json!({ "name": "longhorizon", "version": env!("CARGO_PKG_VERSION") });
        let headers = std::env::var("OTEL_EXPORTER_OTLP_HEADERS").unwrap_or_default();
        while let Some(spans) = self.unsent.chunks(SPANS_PER_REQUEST).next() {
            let spans_of = [
                json!({ "resource": resource, "scopeSpans": [{ "scope": scope, "spans": spans }] }),
            ];
            let mut request =
                self.client.post(self.url.clone()).json(&json!({ "resourceSpans": spans_of }));
            for (name, value) in headers.split(',').filter_map(|it| it.split_once('=')) {
                let value = percent_encoding::percent_decode_str(value.trim());
                request = request.header(name.trim(), Vec::from_iter(value));
            }
            let count = spans.len();
            request.send().await.and_then(reqwest::Response::error_for_status).map_err(refused)?;
            self.unsent.drain(..count);
        }
        Ok(())
    }

    async fn read(&mut self) -> Result<()> {
        let Self { timeline, store, spans, unsent, .. } = self;
        timeline.catch_up(store, |record, _| unsent.extend(spans.follow(record))).await
    }
}

fn refused(error: reqwest::Error) -> Error {
    Error::other(format!("the OTLP collector did not take the trace: {}", error.without_url()))
}
