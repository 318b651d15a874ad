//! Runs a step's job, in place of the executor, and keeps its log.

use std::sync::Mutex;
use std::time::Duration;

use tokio::io::{AsyncRead, AsyncReadExt};

use super::Session;
use super::clock::WallClock;
use crate::policy::Action;
use crate::sync::lock;
use crate::{
    Activity, Awaited, CallContext, Claim, Error, ErrorKind, Event, Exit, Job, Result, Text,
    TranscriptEntry, excerpt, without_colour,
};

/// The store keeps this much of a log's end. The transcript has its beginning.
const KEPT_BYTES: usize = 1 << 20;
const CHUNK_BYTES: usize = 64 * 1024;
const MAX_COMMAND_BYTES: usize = 200;
const CLAIMED_BYTES: usize = 600;

impl Session {
    /// Gives the job's claim and its log. It ends by itself, at its limit, or at a stop.
    pub(super) async fn run_job(
        &self,
        cx: &CallContext,
        action: &Action,
        job: &Job,
        clock: &WallClock,
    ) -> Result<(Result<Claim>, Text)> {
        let _excused = self.shared.excuse();
        let awaited = Box::new(Awaited { wait: job.as_wait(), since_ms: clock.now_ms() });
        self.recorder.record(Event::Awaiting { awaited }).await?;
        cx.transcribe(TranscriptEntry::Prompt {
            role: "job",
            instructions: "",
            text: job.command(),
        });

        let log = Log::default();
        let running = Box::pin(async {
            self.services.ensure(cx, action).await;
            let exit = tokio::time::timeout(job.limit(), run(cx, job, &log)).await;
            // No other kind of error may reach the policy, which would try the step again.
            exit.unwrap_or(Ok(Exit::TimedOut)).map_err(Error::other)
        });
        let exit = self.contain(cx, Duration::MAX, running).await;
        let log = log.into_text();
        let claim = exit.and_then(|exit| claim_of(job, exit, &log));
        let ending = claim.as_ref().map_or_else(ToString::to_string, |it| it.text().to_string());
        cx.transcribe(TranscriptEntry::Reply { ok: claim.is_ok(), text: &ending });
        Ok((claim, log.into()))
    }
}

async fn run(cx: &CallContext, job: &Job, log: &Log) -> Result<Exit> {
    let environment = cx.environment()?;
    let mut process = match environment.spawn(cx.shell(job.command())).await {
        // An environment need not keep processes. The log then comes at the end.
        Err(error) if error.kind() == ErrorKind::Invalid => {
            let output = environment.run(cx.shell(job.command()).with_timeout(job.limit())).await?;
            log.add(cx, output.stdout());
            log.add(cx, output.stderr());
            return Ok(output.exit());
        }
        process => process?,
    };
    drop(process.take_stdin());
    let stdout = log.follow(cx, process.take_stdout());
    let stderr = log.follow(cx, process.take_stderr());
    let (_, _, exit) = tokio::join!(stdout, stderr, process.wait());
    exit
}

fn claim_of(job: &Job, exit: Exit, log: &str) -> Result<Claim> {
    let command = excerpt(job.command(), MAX_COMMAND_BYTES);
    match exit {
        Exit::Code(0) => {
            let end = &log[log.ceil_char_boundary(log.len().saturating_sub(CLAIMED_BYTES))..];
            Ok(Claim::new(format!("The job `{command}` exited 0. Its log ends:\n{end}")))
        }
        Exit::TimedOut => {
            let limit = humantime::format_duration(job.limit());
            Err(Error::new(
                ErrorKind::Timeout,
                format!("The job `{command}` passed its limit of {limit}"),
            ))
        }
        _ => Err(Error::other(format!("The job `{command}` failed ({exit})"))),
    }
}

/// The end of both of a job's pipes, in the order in which they were read.
#[derive(Default)]
struct Log(Mutex<Tail>);

#[derive(Default)]
struct Tail {
    text: String,
    dropped_bytes: usize,
}

impl Log {
    async fn follow(&self, cx: &CallContext, pipe: Option<Box<dyn AsyncRead + Send + Unpin>>) {
        let Some(mut pipe) = pipe else { return };
        let mut bytes = Vec::with_capacity(CHUNK_BYTES);
        while pipe.read_buf(&mut bytes).await.is_ok_and(|read| read > 0) {
            // A letter may lie across two reads.
            let whole = match std::str::from_utf8(&bytes) {
                Err(error) if error.error_len().is_none() => error.valid_up_to(),
                _ => bytes.len(),
            };
            self.add(cx, &String::from_utf8_lossy(&bytes[..whole]));
            bytes.drain(..whole);
        }
        self.add(cx, &String::from_utf8_lossy(&bytes));
    }

    fn add(&self, cx: &CallContext, text: &str) {
        if text.is_empty() {
            return;
        }
        cx.report(Activity::Text(text.to_owned()));
        let mut tail = lock(&self.0);
        tail.text.push_str(text);
        // Letting it double first means that each byte is moved at most once.
        if tail.text.len() > 2 * KEPT_BYTES {
            let cut = tail.text.ceil_char_boundary(tail.text.len() - KEPT_BYTES);
            tail.text.drain(..cut);
            tail.dropped_bytes += cut;
        }
    }

    fn into_text(self) -> String {
        let tail = lock(&self.0);
        let text = without_colour(&tail.text);
        match tail.dropped_bytes {
            0 => text.into_owned(),
            dropped => format!("[… {dropped} bytes …]\n{text}"),
        }
    }
}
