//! Feeds a process, drains both its pipes and enforces its limits.

use std::pin::pin;
use std::time::Duration;

use futures::stream::{self, BoxStream, Stream, StreamExt};
use lh_core::{Command, Exit, Process, Result};
use tokio::io::{AsyncRead, AsyncReadExt, AsyncWrite, AsyncWriteExt};
use tokio::time::{sleep, timeout};

const READ_BYTES: usize = 8 * 1024;
/// How long a command may stay silent after it has given its result.
const RESULT_GRACE: Duration = Duration::from_secs(5);
/// How long the pipes are read after the end, since a process out of our reach may hold them open.
const LINGER: Duration = Duration::from_secs(2);

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Pipe {
    Stdout,
    Stderr,
}

/// Takes a command's output as it arrives.
pub(crate) trait Listener: Send {
    fn hear(&mut self, pipe: Pipe, bytes: &[u8]);

    /// Whether the command has given its whole result, and need only exit. Asked after a silence.
    fn has_result(&self) -> bool {
        false
    }
}

type Chunk = (Pipe, Vec<u8>);

/// Sees `process` to its end. One that is stopped after giving its result counts as exiting 0.
pub(crate) async fn attend(
    process: &mut dyn Process,
    command: &Command,
    listener: &mut impl Listener,
) -> Result<Exit> {
    let input = feed(process.take_stdin(), command.stdin());
    let mut output = stream::select(
        chunks(Pipe::Stdout, process.take_stdout()),
        chunks(Pipe::Stderr, process.take_stderr()),
    );
    let imposed = tokio::select! {
        ended = process.wait() => ended.map(|_| None)?,
        () = input => None,
        () = after(command.timeout()) => Some(Exit::TimedOut),
        exit = until_silent(&mut output, command.idle_timeout(), listener) => Some(exit),
    };

    // A command that is ending may still print, and would block on a full pipe.
    let mut rest = pin!(async {
        while let Some((pipe, bytes)) = output.next().await {
            listener.hear(pipe, &bytes);
        }
    });
    let mut ending = if imposed.is_some() { process.stop() } else { process.wait() };
    let exit = tokio::select! {
        () = &mut rest => ending.await?,
        exit = &mut ending => {
            let _ = timeout(LINGER, rest).await;
            exit?
        }
    };
    Ok(imposed.unwrap_or(exit))
}

/// Writes `bytes`, closes the pipe and never returns.
async fn feed(stdin: Option<Box<dyn AsyncWrite + Send + Unpin>>, bytes: &[u8]) {
    if let Some(mut stdin) = stdin {
        // A command is free not to read its input.
        let _ = stdin.write_all(bytes).await;
        let _ = stdin.shutdown().await;
    }
    std::future::pending().await
}

async fn until_silent(
    output: &mut (impl Stream<Item = Chunk> + Unpin),
    limit: Option<Duration>,
    listener: &mut impl Listener,
) -> Exit {
    let grace = limit.map_or(RESULT_GRACE, |limit| limit.min(RESULT_GRACE));
    let mut output = output.chain(stream::pending());
    loop {
        let chunk = match timeout(grace, output.next()).await {
            Ok(chunk) => chunk,
            Err(_) if listener.has_result() => return Exit::Code(0),
            Err(_) => tokio::select! {
                biased;
                chunk = output.next() => chunk,
                () = after(limit.map(|limit| limit - grace)) => return Exit::Idle,
            },
        };
        if let Some((pipe, bytes)) = chunk {
            listener.hear(pipe, &bytes);
        }
    }
}

async fn after(delay: Option<Duration>) {
    match delay {
        Some(delay) => sleep(delay).await,
        None => std::future::pending().await,
    }
}

fn chunks(
    pipe: Pipe,
    reader: Option<Box<dyn AsyncRead + Send + Unpin>>,
) -> BoxStream<'static, Chunk> {
    let chunks = stream::unfold((reader, vec![0; READ_BYTES]), move |mut state| async move {
        let (reader, buffer) = &mut state;
        let count = reader.as_mut()?.read(buffer).await.ok().filter(|count| *count > 0)?;
        Some(((pipe, buffer.get(..count)?.to_vec()), state))
    });
    chunks.fuse().boxed()
}
