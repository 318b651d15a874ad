//! A run as an A2A task.

use a2a::{A2AError, Artifact, Message, Part, Role, Task, TaskState, TaskStatus, error_code};

use crate::interop::{Desk, Progress, WaitsFor};
use crate::{Error, ErrorKind, Result, RunId, Status};

/// A run's id holds the context that its caller named, before this.
pub(super) const CONTEXT_END: &str = "__";

pub(super) fn context_of(run: &RunId) -> &str {
    run.as_str().rsplit_once(CONTEXT_END).map_or(run.as_str(), |(context, _)| context)
}

pub(super) fn state_of(progress: &Progress) -> TaskState {
    match (progress.status, progress.waits_for) {
        (_, Some(WaitsFor::Answer)) => TaskState::InputRequired,
        (_, Some(_)) => TaskState::AuthRequired,
        (None, _) => TaskState::Working,
        (Some(Status::Complete | Status::Unverified), _) => TaskState::Completed,
        (Some(Status::Interrupted), _) => TaskState::Canceled,
        (Some(_), _) => TaskState::Failed,
    }
}

pub(super) fn status(run: &RunId, state: TaskState, text: Option<String>) -> TaskStatus {
    let message = text.map(|text| Message {
        task_id: Some(run.to_string()),
        context_id: Some(context_of(run).to_owned()),
        ..Message::new(Role::Agent, vec![Part::text(text)])
    });
    TaskStatus { state, message, timestamp: None }
}

/// The task without its artifacts.
pub(super) fn bare(progress: &Progress) -> Task {
    let Progress { run, reason, .. } = progress;
    let state = state_of(progress);
    let text = progress.status.map(|status| match state {
        TaskState::InputRequired => reason.clone(),
        TaskState::AuthRequired => {
            format!("Only the owner can let run {run} go on. It is {status}: {reason}")
        }
        _ => format!("{status}: {reason}"),
    });
    let mut status = status(run, state, text);
    if let Some(message) = &mut status.message {
        // The same news has the same id, however often it is asked for.
        let words = message.text().unwrap_or_default();
        message.message_id =
            format!("{run}-{}-{:.8}", progress.rounds, blake3::hash(words.as_bytes()).to_hex());
    }
    Task {
        id: run.to_string(),
        context_id: context_of(run).to_owned(),
        status,
        artifacts: None,
        history: None,
        metadata: None,
    }
}

/// The task and, once it is over, its reply, evidence and diff.
pub(super) async fn whole(desk: &Desk, progress: &Progress) -> Result<Task> {
    let mut task = bare(progress);
    if !task.status.state.is_terminal() {
        return Ok(task);
    }
    let artifact = |name: &str, part: Part| Artifact {
        artifact_id: name.to_owned(),
        name: Some(name.to_owned()),
        description: None,
        parts: vec![part],
        metadata: None,
        extensions: None,
    };
    let evidence = Part::data(desk.evidence(&progress.run).await?);
    let mut artifacts = vec![
        artifact("reply", Part::text(&progress.reply)),
        artifact("evidence", evidence.with_media_type("application/json")),
    ];
    // Its snapshots may have been freed, and the rest still stands.
    if let Some(diff) = desk.diff(&progress.run).await.ok().filter(|diff| !diff.is_empty()) {
        artifacts.push(artifact("diff", Part::text(diff).with_media_type("text/x-diff")));
    }
    task.artifacts = Some(artifacts);
    Ok(task)
}

pub(super) fn protocol_error(error: Error) -> A2AError {
    let code = match error.kind() {
        ErrorKind::NotFound => error_code::TASK_NOT_FOUND,
        ErrorKind::Invalid => error_code::INVALID_PARAMS,
        _ => error_code::INTERNAL_ERROR,
    };
    A2AError::new(code, error.to_string())
}
