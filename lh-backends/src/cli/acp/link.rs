//! JSON-RPC messages on an agent's pipes.
//!
//! The protocol crate's own connection queues without bound. This one reads a message only when
//! the last is dealt with, so an agent that floods it is held back by its pipe.

use std::time::Duration;

use futures::StreamExt;
use futures::stream::Fuse;
use lh_core::{Output, Process, Result};
use serde_json::Value;
use tokio::io::{AsyncRead, AsyncWrite, AsyncWriteExt, empty, sink};
use tokio::time::timeout;
use tokio_util::codec::{AnyDelimiterCodec, BytesCodec, FramedRead};

use super::failure::SessionFailure;
use crate::local::capture::Capture;

/// A message is one line, and may hold a whole file or image.
pub(super) const MAX_LINE_BYTES: usize = 32 * 1024 * 1024;
/// How long an agent has to exit once its input is closed.
const EXIT_GRACE: Duration = Duration::from_secs(2);

type Frames<Codec> = Fuse<FramedRead<Box<dyn AsyncRead + Send + Unpin>, Codec>>;

pub(super) struct Link {
    process: Box<dyn Process>,
    stdin: Box<dyn AsyncWrite + Send + Unpin>,
    unsent: Vec<u8>,
    stdout: Frames<AnyDelimiterCodec>,
    stderr: Frames<BytesCodec>,
    /// The lines of stdout that were not messages.
    noise: Capture,
    log: Capture,
}

impl Link {
    pub(super) fn new(mut process: Box<dyn Process>) -> Self {
        let lines = AnyDelimiterCodec::new_with_max_length(vec![b'\n'], vec![], MAX_LINE_BYTES);
        let stdout = process.take_stdout().unwrap_or_else(|| Box::new(empty()));
        let stderr = process.take_stderr().unwrap_or_else(|| Box::new(empty()));
        Self {
            stdin: process.take_stdin().unwrap_or_else(|| Box::new(sink())),
            unsent: Vec::new(),
            stdout: FramedRead::new(stdout, lines).fuse(),
            stderr: FramedRead::new(stderr, BytesCodec::new()).fuse(),
            noise: Capture::default(),
            log: Capture::default(),
            process,
        }
    }

    /// Queues a message. It is written while the next is awaited, so full pipes cannot deadlock.
    pub(super) fn send(&mut self, message: &Value) {
        self.unsent.extend(format!("{message}\n").into_bytes());
    }

    /// The next message. `patience` limits each silence on both pipes.
    pub(super) async fn receive(&mut self, patience: Duration) -> Result<Value, SessionFailure> {
        loop {
            let step = timeout(patience, self.step()).await;
            if let Some(message) = step.map_err(|_| SessionFailure::Silent(patience))?? {
                return Ok(message);
            }
        }
    }

    async fn step(&mut self) -> Result<Option<Value>, SessionFailure> {
        tokio::select! {
            written = self.stdin.write(&self.unsent), if !self.unsent.is_empty() => {
                // An agent that has stopped reading may still say why.
                let count = written.ok().filter(|count| *count > 0).unwrap_or(self.unsent.len());
                self.unsent.drain(..count);
                let _ = self.stdin.flush().await;
            }
            Some(Ok(bytes)) = self.stderr.next() => self.log.push(&bytes),
            line = self.stdout.next(), if self.unsent.len() < MAX_LINE_BYTES => {
                let line = line.ok_or(SessionFailure::Ended)?.map_err(|_| SessionFailure::EndlessLine)?;
                match serde_json::from_str::<Value>(&String::from_utf8_lossy(&line)) {
                    Ok(message) if message["jsonrpc"] == "2.0" => return Ok(Some(message)),
                    _ => self.noise.push(&[&line, &b"\n"[..]].concat()),
                }
            }
        }
        Ok(None)
    }

    /// Closes the agent's input, and ends it if it stays. Gives what it printed beside messages.
    pub(super) async fn close(self) -> Result<Output> {
        let Self { mut process, mut stdin, unsent, stdout, mut stderr, noise, mut log } = self;
        let exit = {
            let farewell = async move {
                let _ = stdin.write_all(&unsent).await;
                let _ = stdin.shutdown().await;
            };
            let drain_stderr = async {
                while let Some(Ok(bytes)) = stderr.next().await {
                    log.push(&bytes);
                }
            };
            let ending =
                async { tokio::join!(process.wait(), farewell, drain_stderr, stdout.count()) };
            match timeout(EXIT_GRACE, ending).await {
                Ok((exit, ..)) => exit?,
                Err(_) => process.stop().await?,
            }
        };
        Ok(Output::new(exit, noise.text(), log.text()))
    }
}
