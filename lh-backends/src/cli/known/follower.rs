//! Follows an episode's events: reports them, charges them, and decides how it ended.

use std::collections::VecDeque;
use std::time::Duration;

use lh_core::{Activity, CallContext, Error, ErrorKind, Exit, Output, Result, excerpt};
use serde_json::Value;
use tokio::sync::Notify;

use super::CliAgent;
use super::charge::EpisodeCharge;
use super::event::{Decoder, Event};
use crate::cli::driver::Reader;
use crate::local::capture::Capture;
use crate::local::denial;
use crate::local::pump::Pipe;
use crate::text::{quote, shorten};

const MAX_NAME_BYTES: usize = 200;
const MAX_OPEN_TOOLS: usize = 64;
/// With no work to lose, the engine waits instead: it can show the wait, and use a fallback.
const RETRIES_BEFORE_WORK: u32 = 3;
/// A longer wait would eat the step's time, which the engine's waits do not.
const LONGEST_OWN_WAIT: Duration = Duration::from_mins(5);

pub(super) struct Follower<'a> {
    agent: &'a CliAgent,
    cx: &'a CallContext,
    decoder: Box<dyn Decoder>,
    charge: EpisodeCharge<'a>,
    /// The ids and names of the tools that are running.
    tools: VecDeque<(String, String)>,
    has_events: bool,
    has_answered: bool,
    has_acted: bool,
    retries: u32,
    ending: Option<Result<String>>,
    /// Why the program is being stopped.
    stopped_for: Option<Error>,
    stop: &'a Notify,
    /// The end of what it printed besides its events.
    remarks: String,
}

impl<'a> Follower<'a> {
    /// `stop` is notified if the program must be stopped.
    pub(super) fn new(
        agent: &'a CliAgent,
        cx: &'a CallContext,
        sent: usize,
        stop: &'a Notify,
    ) -> Result<Self> {
        Ok(Self {
            agent,
            cx,
            decoder: agent.driven().decoder(),
            charge: EpisodeCharge::open(agent, cx, sent)?,
            tools: VecDeque::new(),
            has_events: false,
            has_answered: false,
            has_acted: false,
            retries: 0,
            ending: None,
            stopped_for: None,
            stop,
            remarks: String::new(),
        })
    }

    /// The reply or the failure. A program that was stopped has no `output`.
    pub(super) fn conclude(mut self, output: Option<Result<Output>>) -> Result<String> {
        let has_ended = self.ending.is_some() || self.stopped_for.is_some();
        let result = match (self.stopped_for.take(), output) {
            (Some(error), _) | (None, Some(Err(error))) => Err(error),
            (None, Some(Ok(output))) => self.ending.take().unwrap_or_else(|| self.unended(&output)),
            (None, None) => Err(Error::other("it was stopped")),
        };
        let result = result.map_err(|error| self.explain(error));
        let was_refused = result.as_ref().is_err_and(Error::had_no_effect) && !self.has_answered;
        if was_refused || ((has_ended || result.is_ok()) && self.charge.has_usage()) {
            self.charge.waive_estimate();
        }
        result
    }

    fn unended(&self, output: &Output) -> Result<String> {
        if let Some(reply) = self.decoder.plain_reply(output) {
            return Ok(reply);
        }
        let exit = output.exit();
        let remarks = quote("last message", &self.remarks);
        Err(match exit {
            Exit::Code(0 | 130 | 143) | Exit::Signal(libc::SIGINT | libc::SIGTERM) => {
                let message = format!("it was interrupted before its result ({exit}). {remarks}");
                Error::new(ErrorKind::Cancelled, message)
            }
            Exit::Code(_) if !self.has_events => Error::invalid(format!(
                "it did not start ({exit}): check its settings, or update it with `{}`. {remarks}",
                self.agent.cli.install_hint()
            )),
            _ => Error::other(format!("it ended without a result ({exit}). {remarks}")),
        })
    }

    fn explain(&self, error: Error) -> Error {
        let error = match error.kind() {
            ErrorKind::Auth => {
                let advice = self.agent.driven().login_advice(self.agent);
                let cause = error.to_string();
                Error::new(ErrorKind::Auth, format!("{}. {advice}", cause.trim_end_matches('.')))
            }
            // Its settings have worked, so a fresh conversation may. If it does not, its first
            // request fails the run.
            ErrorKind::Invalid if self.has_acted => Error::other(error.to_string()),
            // The address is right if it has answered.
            ErrorKind::Unreachable if self.has_answered || self.agent.base_url.is_none() => {
                Error::new(ErrorKind::Transient, error.to_string())
            }
            _ => error,
        };
        // A program that was cut off may have begun a tool that it had not told of.
        let is_refusal = error.is_provider_fault()
            || matches!(
                error.kind(),
                ErrorKind::Auth | ErrorKind::Invalid | ErrorKind::ContextOverflow
            );
        let error = if is_refusal && !self.has_acted { error.with_no_effect() } else { error };
        error.context(self.agent.cli)
    }

    fn follow(&mut self, event: Event) {
        match event {
            Event::Model(model) => self.charge.set_model(&model),
            Event::Said(text) => {
                self.answered(text.len());
                self.cx.report(Activity::Text(shorten(text.trim_end()) + "\n"));
            }
            Event::Notice(text) => self.cx.report(Activity::Notice(shorten(&text))),
            Event::ToolStarted { id, name, input } => {
                self.answered(input.len());
                self.has_acted = true;
                let name = excerpt(&name, MAX_NAME_BYTES).into_owned();
                if self.tools.len() == MAX_OPEN_TOOLS {
                    self.tools.pop_front();
                }
                self.tools.push_back((shorten(&id), name.clone()));
                self.cx.report(Activity::tool_started(name, shorten(&input)));
            }
            Event::ToolFinished { id, ok, output } => {
                let index = self.tools.iter().position(|(open, _)| *open == id);
                let name = index.and_then(|index| self.tools.remove(index)).unwrap_or_default().1;
                if !ok {
                    denial::explain(self.cx, &output);
                }
                let output = shorten(&output);
                self.charge.add_unreported(output.len());
                self.cx.report(Activity::tool_finished(name, ok, output));
            }
            Event::Used(usage) => self.charge.charge_call(usage),
            Event::Total(usage) => self.charge.charge_total(usage),
            Event::GoesOn => {
                self.ending = None;
                if let Err(error) = self.charge.check_budget() {
                    self.stop_for(error);
                }
            }
            Event::Retrying(error) => self.retrying(error),
            Event::Stuck(error) => self.stop_for(error),
            Event::Ended(result) => self.ending = Some(result),
        }
    }

    fn answered(&mut self, bytes: usize) {
        self.has_answered = true;
        self.retries = 0;
        self.charge.add_unreported(bytes);
    }

    fn retrying(&mut self, error: Error) {
        self.retries = self.retries.saturating_add(1);
        // The first refusal may be cured by refreshing a login.
        let is_hopeless = (error.kind() == ErrorKind::Auth && self.retries > 1)
            || error.retry_after().is_some_and(|delay| delay > LONGEST_OWN_WAIT)
            || (!self.has_acted && self.retries > RETRIES_BEFORE_WORK);
        if is_hopeless {
            return self.stop_for(error);
        }
        let cli = self.agent.cli;
        self.cx.report(match error.retry_after() {
            Some(delay) => Activity::waiting(delay, format!("{cli}: {error}")),
            None => Activity::Notice(format!("{cli} is retrying: {error}")),
        });
    }

    fn stop_for(&mut self, error: Error) {
        self.stopped_for.get_or_insert(error);
        self.stop.notify_one();
    }

    fn read_line(&mut self, pipe: Pipe, line: &str) {
        let is_event = pipe == self.decoder.pipe() && line.starts_with('{');
        if !is_event {
            self.remarks = shorten(&format!("{}{line}\n", self.remarks));
            if pipe == Pipe::Stderr
                && let Some(event) = self.decoder.decode_text(line)
            {
                self.follow(event);
            }
            return;
        }
        self.has_events = true;
        let Ok(json) = serde_json::from_str::<Value>(line) else {
            // An event too long to keep whole may have told of a tool.
            self.has_acted = true;
            return;
        };
        for event in self.decoder.decode(&json) {
            self.follow(event);
        }
    }
}

impl Reader for Follower<'_> {
    fn read(&mut self, pipe: Pipe, lines: &str) {
        for line in lines.lines().filter(|line| !line.is_empty()) {
            self.read_line(pipe, line);
        }
    }

    fn has_result(&self, stdout: &Capture) -> bool {
        matches!(self.ending, Some(Ok(_)))
            || (self.decoder.awaits_plain_reply() && !stdout.text().is_empty())
    }
}
