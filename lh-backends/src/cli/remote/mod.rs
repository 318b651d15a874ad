//! An agent on another server, over the Agent2Agent protocol.

mod link;

use std::fmt;
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::Duration;

use a2a::{Message, Part, PartContent, Role, SendMessageResponse, Task, TaskState, methods};
use async_trait::async_trait;
use lh_core::{Activity, Agent, Episode, Error, ErrorKind, Result, Usage, excerpt};
use reqwest::header::{HeaderMap, HeaderName, HeaderValue};
use reqwest::{Client, Url};
use serde_json::{Value, json};
use tokio::time::Instant;

use super::meter::EpisodeMeter;
use crate::{Price, http};
use link::{Link, PATIENCE};

const FIRST_PAUSE: Duration = Duration::from_millis(50);
const LONGEST_PAUSE: Duration = Duration::from_secs(2);
/// How many questions in a row about a task may fail before it is given up.
const MAX_MISSES: u32 = 5;
const MAX_QUOTED_BYTES: usize = 1000;

/// An [`Agent`] that sends each episode to an A2A 1.0 server as a new task, and waits for its end.
///
/// The server gets the prompt and the workspace's path, and no files. Its reply is the text and data
/// of the task's artifacts, or else its last message. No file that it returns is written. It can
/// change the workspace only if it shares the disk, and nothing here confines it then.
///
/// A task whose episode is dropped is cancelled. Tokens are estimated from the size of the texts.
///
/// ```
/// use lh_backends::cli::A2aAgent;
///
/// let agent = A2aAgent::new("https://agent.example")?.with_header("Authorization", "Bearer key")?;
/// # Ok::<(), lh_core::Error>(())
/// ```
pub struct A2aAgent {
    url: Url,
    client: Client,
    headers: HeaderMap,
    price: Option<Price>,
    idle_timeout: Option<Duration>,
    /// Once it has, a server that cannot be reached is an outage, and no wrong address.
    has_answered: AtomicBool,
}

impl A2aAgent {
    /// The agent whose card is at `url`, or at the well-known path under it.
    ///
    /// # Errors
    /// If that is no HTTP address, or holds a password or a query.
    pub fn new(url: &str) -> Result<Self> {
        let url = Url::parse(url).ok().filter(|url| matches!(url.scheme(), "http" | "https"));
        let Some(url) = url else {
            return Err(Error::invalid("an A2A agent's URL must begin with http:// or https://"));
        };
        if !url.username().is_empty() || url.password().is_some() || url.query().is_some() {
            return Err(Error::invalid(
                "an A2A agent's URL is stored with the run, so it may hold no password or query: put a key in its `headers`",
            ));
        }
        // A redirect could carry the headers to another server.
        let client = http::client().redirect(reqwest::redirect::Policy::none());
        let client = http::trust_private_authorities(client).build();
        Ok(Self {
            url,
            client: client.map_err(|error| Error::other(error.to_string()))?,
            headers: HeaderMap::new(),
            price: None,
            idle_timeout: None,
            has_answered: AtomicBool::new(false),
        })
    }

    /// Adds a header to every request, such as `Authorization`.
    ///
    /// # Errors
    /// If HTTP does not allow that name or value.
    pub fn with_header(mut self, name: &str, value: &str) -> Result<Self> {
        let (Ok(key), Ok(mut value)) = (name.parse::<HeaderName>(), HeaderValue::from_str(value))
        else {
            return Err(Error::invalid(format!("the header `{name}` cannot be sent")));
        };
        value.set_sensitive(true);
        self.headers.insert(key, value);
        Ok(self)
    }

    /// Sets the price of its estimated tokens.
    #[must_use]
    pub fn with_price(self, price: Price) -> Self {
        Self { price: Some(price), ..self }
    }

    /// Gives a task up once it has shown no change for this long.
    #[must_use]
    pub fn with_idle_timeout(self, timeout: Duration) -> Self {
        Self { idle_timeout: Some(timeout), ..self }
    }

    fn patience(&self) -> Duration {
        self.idle_timeout.map_or(PATIENCE, |timeout| timeout.min(PATIENCE))
    }

    /// A failure here comes before any work, so the engine may simply try again.
    async fn connect(&self) -> Result<Link> {
        let link = Link::open(&self.client, &self.url, &self.headers, self.patience()).await;
        let has_answered = self.has_answered.fetch_or(link.is_ok(), Ordering::Relaxed);
        link.map_err(|error| match error.kind() {
            ErrorKind::Timeout => Error::new(ErrorKind::Transient, error.to_string()),
            ErrorKind::Unreachable | ErrorKind::Invalid if has_answered => {
                Error::new(ErrorKind::Transient, error.to_string())
            }
            _ => error,
        })
        .map_err(Error::with_no_effect)
    }

    async fn exchange(&self, link: Link, episode: &Episode<'_>, prompt: String) -> Result<String> {
        let params = json!({
            "message": Message::new(Role::User, vec![Part::text(prompt)]),
            "configuration": { "returnImmediately": true },
            "metadata": {
                "role": episode.role_name(),
                "round": episode.round(),
                "workspace": episode.folder().ok().map(|folder| folder.display().to_string()),
                "replySchema": episode.schema(),
            },
        });
        // A server may ignore the request to return at once.
        let task = match link.call(methods::SEND_MESSAGE, params, self.idle_timeout).await? {
            SendMessageResponse::Message(message) => return Ok(text_of(&message.parts)),
            SendMessageResponse::Task(task) => task,
        };
        let mut open = OpenTask { link, id: Some(task.id.clone()) };
        let task = self.await_end(&open.link, task, episode).await?;
        if task.status.state.is_terminal() {
            open.id = None;
        }
        outcome(&task)
    }

    async fn await_end(&self, link: &Link, mut task: Task, episode: &Episode<'_>) -> Result<Task> {
        let mut pause = FIRST_PAUSE;
        let mut misses = 0;
        let mut changed_at = Instant::now();
        while matches!(task.status.state, TaskState::Submitted | TaskState::Working) {
            if self.idle_timeout.is_some_and(|timeout| changed_at.elapsed() > timeout) {
                return Err(Error::new(ErrorKind::Timeout, "the remote agent showed no progress"));
            }
            tokio::time::sleep(pause).await;
            pause = LONGEST_PAUSE.min(pause * 2);
            let params = json!({ "id": task.id, "historyLength": 0 });
            match link.call::<Task>(methods::GET_TASK, params, Some(self.patience())).await {
                Ok(latest) => {
                    misses = 0;
                    if latest.status != task.status || latest.artifacts != task.artifacts {
                        changed_at = Instant::now();
                        let said = last_words(&latest);
                        episode.report(Activity::Text(excerpt(&said, MAX_QUOTED_BYTES).into()));
                    }
                    task = latest;
                }
                Err(error) if error.kind() != ErrorKind::Other && misses < MAX_MISSES => {
                    misses += 1
                }
                Err(error) => return Err(error),
            }
        }
        Ok(task)
    }
}

#[async_trait]
impl Agent for A2aAgent {
    async fn run(&self, episode: &Episode<'_>) -> Result<String> {
        let link = self.connect().await?;
        let mut prompt = episode.whole_prompt();
        if let Ok(folder) = episode.folder() {
            prompt += &format!(
                "\n\nThe workspace is {} on the caller's machine. If you cannot reach it, say so: no file that you return is saved.\n",
                folder.display()
            );
        }
        let sent = prompt.len();
        let meter = EpisodeMeter::open(episode, self.price.clone(), Some(sent))?;
        let reply = self.exchange(link, episode, prompt).await;
        let used: Usage = meter.estimate(sent + reply.as_ref().map_or(0, String::len));
        meter.close(used);
        // The task may have had effects, so this is a failed try and no reason to repeat it blindly.
        reply.map_err(|error| {
            if error.is_provider_fault() {
                Error::other(format!("the remote task was lost: {error}"))
            } else {
                error
            }
        })
    }
}

impl fmt::Debug for A2aAgent {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("A2aAgent").field("url", &self.url.as_str()).finish_non_exhaustive()
    }
}

/// Cancels a task that nobody waits for any more, so that it does not go on working.
struct OpenTask {
    link: Link,
    id: Option<String>,
}

impl Drop for OpenTask {
    fn drop(&mut self) {
        let (Some(id), Ok(runtime)) = (self.id.take(), tokio::runtime::Handle::try_current())
        else {
            return;
        };
        let link = self.link.clone();
        runtime.spawn(async move {
            let _ =
                link.call::<Value>(methods::CANCEL_TASK, json!({ "id": id }), Some(PATIENCE)).await;
        });
    }
}

fn outcome(task: &Task) -> Result<String> {
    let said = last_words(task);
    let how = match task.status.state {
        TaskState::Completed => {
            let artifacts = task.artifacts.iter().flatten();
            let texts: Vec<String> = artifacts.map(|artifact| text_of(&artifact.parts)).collect();
            return Ok(if texts.is_empty() { said } else { texts.join("\n") });
        }
        TaskState::InputRequired => "asked a question, which nobody here can answer",
        TaskState::AuthRequired => "needs an authorization from its owner",
        TaskState::Rejected => "rejected the task",
        TaskState::Canceled => "had its task cancelled",
        _ => "failed",
    };
    Err(Error::other(format!("the remote agent {how}: {}", excerpt(&said, MAX_QUOTED_BYTES))))
}

fn last_words(task: &Task) -> String {
    task.status.message.as_ref().map(|message| text_of(&message.parts)).unwrap_or_default()
}

fn text_of(parts: &[Part]) -> String {
    let mut text = String::new();
    for part in parts {
        match &part.content {
            PartContent::Text(words) => text += words,
            PartContent::Data(data) => text += &format!("\n{}\n", whole_numbers(data.clone())),
            PartContent::Raw(_) | PartContent::Url(_) => {
                let name = part.filename.as_deref().unwrap_or("unnamed");
                text += &format!("\n[It returned a file, {name:?}, which was not saved.]\n");
            }
        }
    }
    text
}

/// The protocol's data has only floats, so a requirement's number arrives as `1.0`.
fn whole_numbers(value: Value) -> Value {
    match value {
        Value::Number(number) => match number.as_f64() {
            Some(float) if float.fract() == 0.0 && float.abs() < 1e15 => (float as i64).into(),
            _ => number.into(),
        },
        Value::Array(items) => items.into_iter().map(whole_numbers).collect(),
        Value::Object(fields) => {
            Value::Object(fields.into_iter().map(|(key, it)| (key, whole_numbers(it))).collect())
        }
        other => other,
    }
}
