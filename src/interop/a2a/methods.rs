//! The protocol's methods.

use a2a::{
    A2AError, CancelTaskRequest, GetTaskRequest, ListTasksRequest, ListTasksResponse, Message,
    PartContent, SendMessageRequest, SendMessageResponse, SubscribeToTaskRequest, TaskState,
    methods,
};
use futures::future::BoxFuture;
use futures::stream::BoxStream;
use futures::{FutureExt, StreamExt};
use serde::Serialize;
use serde::de::DeserializeOwned;
use serde_json::Value;

use super::tasks::{self, CONTEXT_END, context_of, protocol_error, state_of};
use super::updates;
use crate::interop::{Desk, Progress};
use crate::{RunId, excerpt};

const USUAL_PAGE_TASKS: i32 = 50;
const MAX_PAGE_TASKS: i32 = 100;
const MAX_QUOTED_BYTES: usize = 100;

type Answer<T> = Result<T, A2AError>;

pub(super) enum Outcome {
    One(Value),
    /// It comes when the task ends or needs somebody, and is dropped if the caller hangs up.
    Awaited(BoxFuture<'static, Answer<Value>>),
    Stream(BoxStream<'static, Answer<Value>>),
}

pub(super) async fn call(desk: &Desk, method: &str, params: Value) -> Answer<Outcome> {
    match method {
        methods::SEND_MESSAGE => {
            let request: SendMessageRequest = read(params)?;
            let configuration = request.configuration.as_ref();
            let returns_at_once = configuration.and_then(|it| it.return_immediately) == Some(true);
            let (mut progress, _) = send(desk, request).await?;
            let desk = desk.clone();
            let awaited = async move {
                if !returns_at_once {
                    progress =
                        updates::settled(&desk, &progress.run).await.map_err(protocol_error)?;
                }
                let task = tasks::whole(&desk, &progress).await.map_err(protocol_error)?;
                written(SendMessageResponse::Task(task))
            };
            Ok(Outcome::Awaited(awaited.boxed()))
        }
        methods::SEND_STREAMING_MESSAGE => {
            let (progress, position) = send(desk, read(params)?).await?;
            Ok(stream(desk, &progress, position))
        }
        methods::SUBSCRIBE_TO_TASK => {
            let progress = find(desk, &read::<SubscribeToTaskRequest>(params)?.id).await?;
            require_open(&progress)?;
            Ok(stream(desk, &progress, length_of(desk, &progress.run).await?))
        }
        methods::GET_TASK => {
            let progress = find(desk, &read::<GetTaskRequest>(params)?.id).await?;
            one(tasks::whole(desk, &progress).await.map_err(protocol_error)?)
        }
        methods::CANCEL_TASK => {
            let progress = find(desk, &read::<CancelTaskRequest>(params)?.id).await?;
            if state_of(&progress).is_terminal() {
                return Err(A2AError::task_not_cancelable(progress.run.as_str()));
            }
            one(tasks::bare(&desk.stop(&progress.run).await.map_err(protocol_error)?))
        }
        methods::LIST_TASKS => {
            let params = if params.is_null() { serde_json::json!({}) } else { params };
            one(list(desk, read(params)?).await?)
        }
        methods::GET_EXTENDED_AGENT_CARD => Err(A2AError::unsupported_operation("it has one card")),
        other if methods::is_valid(other) => Err(A2AError::push_notification_not_supported()),
        other => Err(A2AError::method_not_found(&excerpt(other, MAX_QUOTED_BYTES))),
    }
}

/// Starts, answers or steers a task. It also gives the position from which the ledger is news.
async fn send(desk: &Desk, request: SendMessageRequest) -> Answer<(Progress, u64)> {
    if request.configuration.is_some_and(|it| it.task_push_notification_config.is_some()) {
        return Err(A2AError::push_notification_not_supported());
    }
    let text = words_of(&request.message)?;
    let context = request.message.context_id.filter(|id| !id.is_empty());
    let Some(id) = request.message.task_id.filter(|id| !id.is_empty()) else {
        let mut errand = desk.errand(text, None).map_err(protocol_error)?;
        if let Some(context) = context {
            // As the start of a run's id, it would pass for a flag.
            if context.starts_with('-') {
                return Err(A2AError::invalid_params("a contextId may not begin with `-`"));
            }
            errand.id = format!("{context}{CONTEXT_END}{}", errand.id).parse().map_err(|_| {
                A2AError::invalid_params("a contextId has up to 50 letters, digits, `-` and `_`")
            })?;
        }
        return Ok((desk.start(&errand).await.map_err(protocol_error)?, 0));
    };
    let progress = find(desk, &id).await?;
    let run = &progress.run;
    if context.is_some_and(|context| context != context_of(run)) {
        return Err(A2AError::invalid_params("that task has another contextId"));
    }
    require_open(&progress)?;
    let position = length_of(desk, run).await?;
    let progress = match state_of(&progress) {
        TaskState::InputRequired => desk.answer(run, &text).await,
        TaskState::AuthRequired => {
            let why = "the task waits for its owner, and no calling agent can approve or resume it";
            return Err(A2AError::unsupported_operation(why));
        }
        _ => desk.tell(run, &text).await,
    };
    Ok((progress.map_err(protocol_error)?, position))
}

fn words_of(message: &Message) -> Answer<String> {
    let mut texts = Vec::new();
    for part in &message.parts {
        let PartContent::Text(text) = &part.content else {
            return Err(A2AError::content_type_not_supported());
        };
        texts.push(text.as_str());
    }
    Ok(texts.join("\n"))
}

async fn list(desk: &Desk, request: ListTasksRequest) -> Answer<ListTasksResponse> {
    let page_size = request.page_size.filter(|size| *size != 0).unwrap_or(USUAL_PAGE_TASKS);
    if !(1..=MAX_PAGE_TASKS).contains(&page_size) {
        return Err(A2AError::invalid_params(format!(
            "pageSize must be from 1 to {MAX_PAGE_TASKS}"
        )));
    }
    let context = request.context_id.filter(|id| !id.is_empty());
    let wanted = request.status.filter(|state| *state != TaskState::Unspecified);
    let since = request.status_timestamp_after.map(std::time::SystemTime::from);
    let mut runs = Vec::new();
    for entry in desk.runs().await.map_err(protocol_error)? {
        let is_recent = since.is_none_or(|since| entry.last().is_ok_and(|last| last.at() >= since));
        if !is_recent || context.as_ref().is_some_and(|id| id != context_of(entry.run())) {
            continue;
        }
        if let Some(wanted) = &wanted
            && state_of(&find(desk, entry.run().as_str()).await?) != *wanted
        {
            continue;
        }
        runs.push(entry.run().clone());
    }
    // A page's token is its first task, so that new runs do not shift it.
    let first = match request.page_token.filter(|token| !token.is_empty()) {
        Some(token) => runs.iter().position(|run| run.as_str() == token),
        None => Some(0),
    };
    let first = first.ok_or_else(|| A2AError::invalid_params("that pageToken is not known"))?;
    let mut tasks = Vec::new();
    for run in runs.iter().skip(first).take(page_size as usize) {
        let progress = find(desk, run.as_str()).await?;
        tasks.push(if request.include_artifacts == Some(true) {
            tasks::whole(desk, &progress).await.map_err(protocol_error)?
        } else {
            tasks::bare(&progress)
        });
    }
    Ok(ListTasksResponse {
        next_page_token: runs.get(first + tasks.len()).map(RunId::to_string).unwrap_or_default(),
        total_size: i32::try_from(runs.len()).unwrap_or(i32::MAX),
        page_size,
        tasks,
    })
}

async fn find(desk: &Desk, id: &str) -> Answer<Progress> {
    let run = id.parse().map_err(|_| A2AError::task_not_found(&excerpt(id, MAX_QUOTED_BYTES)))?;
    desk.progress(&run).await.map_err(protocol_error)
}

async fn length_of(desk: &Desk, run: &RunId) -> Answer<u64> {
    let entry = desk.entry(run).await.map_err(protocol_error)?;
    Ok(entry.last().map_err(protocol_error)?.position() + 1)
}

fn require_open(progress: &Progress) -> Answer<()> {
    if state_of(progress).is_terminal() {
        return Err(A2AError::unsupported_operation("the task is over: start a new one"));
    }
    Ok(())
}

fn stream(desk: &Desk, progress: &Progress, position: u64) -> Outcome {
    let updates = updates::follow(desk.clone(), progress, position);
    Outcome::Stream(updates.map(|update| written(update.map_err(protocol_error)?)).boxed())
}

fn read<T: DeserializeOwned>(params: Value) -> Answer<T> {
    serde_json::from_value(params).map_err(|error| A2AError::invalid_params(error.to_string()))
}

fn written(result: impl Serialize) -> Answer<Value> {
    serde_json::to_value(result).map_err(|error| A2AError::internal(error.to_string()))
}

fn one(result: impl Serialize) -> Answer<Outcome> {
    written(result).map(Outcome::One)
}
