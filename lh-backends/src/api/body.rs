//! Reads a reply's body, as events or as one document, within limits of time and size.

use std::io::{self, Cursor};
use std::time::Duration;

use futures::channel::mpsc;
use futures::{FutureExt, StreamExt};
use reqwest::Response;
use reqwest::header::CONTENT_TYPE;
use serde_json::Value;
use sse_stream::SseByteStream;
use tokio::time::timeout;

use super::dialect::Fold;
use super::failure::Failure;
use super::server_error::ServerError;

const MAX_ERROR_BYTES: usize = 64 << 10;
/// For one event, or one document.
const MAX_EVENT_BYTES: usize = 16 << 20;
/// Each token comes in an envelope of a few hundred bytes.
const MAX_STREAM_BYTES: usize = 128 << 20;

pub(super) struct Body {
    response: Response,
    idle: Duration,
    received: usize,
}

impl Body {
    pub(super) fn new(response: Response, idle: Duration) -> Self {
        Self { response, idle, received: 0 }
    }

    /// As much of an error's body as comes and is worth reading. The status stands without it.
    pub(super) async fn start_of_error(mut self) -> Vec<u8> {
        let mut bytes = Vec::new();
        let _ = self.read_to_end(&mut bytes, MAX_ERROR_BYTES).await;
        bytes
    }

    pub(super) async fn json(mut self) -> Option<Value> {
        let mut bytes = Vec::new();
        self.read_to_end(&mut bytes, MAX_EVENT_BYTES).await.ok()?;
        serde_json::from_slice(&bytes).ok()
    }

    /// Goes by the first byte, since servers mislabel both streams and documents.
    pub(super) async fn feed(mut self, fold: &mut dyn Fold) -> Result<(), Failure> {
        let start = loop {
            let chunk = self.next().await?.ok_or(Failure::Cut)?;
            if !chunk.trim_ascii_start().is_empty() {
                break chunk.trim_ascii_start().to_vec();
            }
        };
        match start.first() {
            Some(b'<') => Err(Failure::Html),
            Some(b'{' | b'[') => self.feed_document(start, fold).await,
            _ if self.is_labelled("text/event-stream") => self.feed_events(start, fold).await,
            _ => {
                let is_html = self.is_labelled("text/html");
                let text = String::from_utf8_lossy(&start).into_owned();
                match self.feed_events(start, fold).await {
                    Err(Failure::Cut) if !could_open_a_stream(&text) && !fold.is_whole() => {
                        Err(if is_html { Failure::Html } else { Failure::Foreign(text) })
                    }
                    outcome => outcome,
                }
            }
        }
    }

    async fn feed_document(
        mut self,
        mut bytes: Vec<u8>,
        fold: &mut dyn Fold,
    ) -> Result<(), Failure> {
        self.read_to_end(&mut bytes, MAX_EVENT_BYTES).await?;
        match serde_json::from_slice(&bytes) {
            Ok(document) => match ServerError::within(&document, true) {
                Some(reported) => Err(reported.into()),
                None => fold.document(&document),
            },
            Err(error) if error.is_eof() => Err(Failure::Cut),
            Err(_) => Err(Failure::Foreign(String::from_utf8_lossy(&bytes).into_owned())),
        }
    }

    /// Ends well only at the dialect's last event. Whether any other end is a cut is `fold`'s to say.
    async fn feed_events(mut self, start: Vec<u8>, fold: &mut dyn Fold) -> Result<(), Failure> {
        // The decoder is handed one chunk at a time, so that all waiting and counting stay here.
        let (input, chunks) = mpsc::unbounded::<io::Result<Cursor<Vec<u8>>>>();
        let mut events = SseByteStream::new(chunks);
        let mut chunk = Some(start);
        let mut since_event = 0;
        let mut is_first = true;
        loop {
            let is_last = chunk.is_none();
            // A last event that lacks its blank line still counts.
            let bytes = chunk.unwrap_or_else(|| b"\n\n".to_vec());
            since_event += bytes.len();
            input.unbounded_send(Ok(Cursor::new(bytes))).map_err(|_| Failure::Cut)?;
            while let Some(event) = events.next().now_or_never().flatten() {
                let event = event.map_err(|error| Failure::Garbled(error.to_string()))?;
                let data = event.data.as_deref().unwrap_or_default().trim();
                if fold.is_sentinel(data) {
                    return Ok(());
                }
                feed_event(event.event.as_deref(), data, is_first || fold.is_waiting(), fold)?;
                if fold.is_over() {
                    return Ok(());
                }
                is_first &= data.is_empty();
                since_event = 0;
            }
            if since_event > MAX_EVENT_BYTES {
                return Err(Failure::TooLarge(MAX_EVENT_BYTES));
            }
            if is_last {
                return Err(Failure::Cut);
            }
            chunk = self.next().await?;
        }
    }

    async fn read_to_end(&mut self, bytes: &mut Vec<u8>, limit: usize) -> Result<(), Failure> {
        while let Some(chunk) = self.next().await? {
            bytes.extend(chunk);
            if bytes.len() > limit {
                return Err(Failure::TooLarge(limit));
            }
        }
        Ok(())
    }

    async fn next(&mut self) -> Result<Option<Vec<u8>>, Failure> {
        let reading = timeout(self.idle, self.response.chunk());
        let chunk =
            reading.await.map_err(|_| Failure::Idle(self.idle))?.map_err(|_| Failure::Cut)?;
        self.received += chunk.as_ref().map_or(0, |chunk| chunk.len());
        if self.received > MAX_STREAM_BYTES {
            return Err(Failure::TooLarge(MAX_STREAM_BYTES));
        }
        Ok(chunk.map(Vec::from))
    }

    fn is_labelled(&self, media_type: &str) -> bool {
        let label = self.response.headers().get(CONTENT_TYPE);
        label.is_some_and(|label| label.as_bytes().starts_with(media_type.as_bytes()))
    }
}

fn feed_event(
    name: Option<&str>,
    data: &str,
    unbilled: bool,
    fold: &mut dyn Fold,
) -> Result<(), Failure> {
    match (name, serde_json::from_str::<Value>(data)) {
        (name, Ok(event)) => match ServerError::within(&event, unbilled) {
            Some(reported) => Err(reported.into()),
            None if name == Some("error") => Err(ServerError::read(&event).into()),
            None => fold.event(&event),
        },
        (Some("error"), Err(_)) => Err(ServerError::read(&data.into()).into()),
        (None | Some("message"), Err(_)) if !data.is_empty() && !fold.is_whole() => {
            // Skipping it could drop the middle of a tool's arguments.
            Err(Failure::Garbled(data.to_owned()))
        }
        (_, Err(_)) => Ok(()),
    }
}

fn could_open_a_stream(start: &str) -> bool {
    let fields = [":", "data:", "event:", "id:", "retry:"];
    fields.iter().any(|field| start.starts_with(field) || field.starts_with(start))
}
