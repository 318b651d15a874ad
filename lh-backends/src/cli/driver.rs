//! Runs an agent program for one episode, and streams its lines to whatever can read them.

use lh_core::{CallContext, Command, Error, ErrorKind, Exit, Output, Result};

use super::lines::Lines;
use crate::local::capture::Capture;
use crate::local::denial;
use crate::local::filter::Filter;
use crate::local::pump::{self, Listener, Pipe};
use crate::local::variables::Variables;
use crate::text::quote;

/// Reads what one kind of agent program prints.
pub(super) trait Reader: Send {
    /// Takes one or more whole lines, free of keys and of copies of the prompt.
    fn read(&mut self, pipe: Pipe, lines: &str);

    /// Whether the agent, which has gone silent, has given its whole result.
    fn has_result(&self, stdout: &Capture) -> bool;
}

/// Runs `command`, whose input is the prompt. An agent that gives its result and then does not
/// exit is stopped, and counts as exiting 0.
///
/// # Errors
/// If it did not start, or with [`ErrorKind::Timeout`] if it passed one of the command's limits.
pub(super) async fn drive(
    cx: &CallContext,
    command: Command,
    reader: &mut impl Reader,
) -> Result<Output> {
    let environment = cx.environment().map_err(Error::with_no_effect)?;
    let mut transcript = Transcript::new(&command, reader);
    let mut process = environment.spawn(command.clone()).await?;
    let exit = pump::attend(&mut *process, &command, &mut transcript).await?;
    let last_pipe = transcript.last_pipe;
    let stdout = transcript.finish(Pipe::Stdout);
    let stderr = transcript.finish(Pipe::Stderr);

    if exit != denial::NOT_EXECUTABLE {
        denial::explain(cx, &stderr);
    }
    let (what, limit) = match exit {
        Exit::Idle => ("was silent for", command.idle_timeout()),
        Exit::TimedOut => ("passed its time limit of", command.timeout()),
        _ => return Ok(Output::new(exit, stdout, stderr)),
    };
    let last = quote("last output", if last_pipe == Pipe::Stdout { &stdout } else { &stderr });
    let limit = limit.unwrap_or_default();
    let message = format!("the agent {what} {limit:?}, and was ended. {last}");
    Err(Error::new(ErrorKind::Timeout, message))
}

struct Transcript<'a, R> {
    stdout: Stream,
    stderr: Stream,
    last_pipe: Pipe,
    reader: &'a mut R,
}

/// The stages that one pipe goes through.
struct Stream {
    keys: Filter,
    echo: Filter,
    capture: Capture,
    lines: Lines,
}

impl<'a, R: Reader> Transcript<'a, R> {
    fn new(command: &Command, reader: &'a mut R) -> Self {
        // Not every environment redacts.
        let variables = Variables::default();
        let mut keys = variables.redactor(&variables.inherited(), command);
        let prompt = [keys.push(command.stdin()), keys.finish()].concat();
        // Copies go before anything is cut, as a piece of one could be taken for the reply.
        let echo = Filter::new([&prompt, prompt.trim_ascii_end()], "");
        let stream = || Stream {
            keys: keys.clone(),
            echo: echo.clone(),
            capture: Capture::default(),
            lines: Lines::default(),
        };
        Self { stdout: stream(), stderr: stream(), last_pipe: Pipe::Stdout, reader }
    }

    fn stream(&mut self, pipe: Pipe) -> &mut Stream {
        match pipe {
            Pipe::Stdout => &mut self.stdout,
            Pipe::Stderr => &mut self.stderr,
        }
    }

    fn keep(&mut self, pipe: Pipe, bytes: &[u8]) {
        let stream = self.stream(pipe);
        stream.capture.push(bytes);
        if let Some(lines) = stream.lines.push(bytes) {
            self.reader.read(pipe, &lines);
        }
    }

    fn finish(&mut self, pipe: Pipe) -> String {
        let Stream { keys, echo, .. } = self.stream(pipe);
        let held = [echo.push(&keys.finish()), echo.finish()].concat();
        self.keep(pipe, &held);
        if let Some(line) = self.stream(pipe).lines.finish() {
            self.reader.read(pipe, &line);
        }
        self.stream(pipe).capture.text()
    }
}

impl<R: Reader> Listener for Transcript<'_, R> {
    fn hear(&mut self, pipe: Pipe, bytes: &[u8]) {
        self.last_pipe = pipe;
        let Stream { keys, echo, .. } = self.stream(pipe);
        let settled = echo.push(&keys.push(bytes));
        self.keep(pipe, &settled);
    }

    fn has_result(&self) -> bool {
        self.reader.has_result(&self.stdout.capture)
    }
}
