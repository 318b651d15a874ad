use async_trait::async_trait;
use lh_core::{
    Activity, CompactContext, Compactor, Error, ErrorKind, Message, Model, ModelRequest, Result,
    StopReason, Usage, excerpt, read_json_reply, untrusted,
};
use serde::Deserialize;

use super::Pruner;
use super::turns::Turns;

const TRIES: u32 = 3;
const PART_BYTES: usize = 4000;
/// Low enough to leave room for the reply, however dense the text.
const BYTES_PER_WINDOW_TOKEN: u64 = 2;
const MAX_INPUT_BYTES: usize = 400_000;

/// A [`Compactor`] that has a model summarize the early turns, and keeps the recent ones exactly.
///
/// When the window is nearly full, or three tries give no summary, it [prunes](Pruner) instead.
///
/// ```
/// use lh_core::testing::{Fixture, ScriptedModel};
/// use lh_core::{CompactContext, Compactor, Message, Role};
/// use lh_memory::compaction::Summarizer;
///
/// # tokio::runtime::Runtime::new()?.block_on(async {
/// let long = [Message::user("Count the sheep"), Message::assistant("baa ".repeat(900))];
/// let summarizer = Summarizer::new(ScriptedModel::new().say("900 so far"));
/// let fixture = Fixture::new("goal");
/// let short = summarizer.compact(&CompactContext::new(fixture.call(Role::Executor), &long, 1000)).await?;
/// assert!(short[0] == long[0] && short[2].text().contains("900 so far"));
/// # Ok::<(), lh_core::Error>(()) })?;
/// # Ok::<(), lh_core::Error>(())
/// ```
#[derive(Clone, Debug)]
pub struct Summarizer<M> {
    model: M,
    hands_off: bool,
}

#[derive(Deserialize)]
struct HandOff {
    #[serde(default)]
    done: Vec<String>,
    #[serde(default)]
    findings: Vec<String>,
    #[serde(default)]
    files: Vec<String>,
    next: Vec<String>,
}

impl<M: Model> Summarizer<M> {
    /// A summarizer on this model, which need not be the one at work.
    pub fn new(model: M) -> Self {
        Self { model, hands_off: false }
    }

    /// Keeps no turn at all: the work goes on afresh, from the request and a note of what is done,
    /// what was found, the files, and what is next.
    #[must_use]
    pub fn handing_off(self) -> Self {
        Self { hands_off: true, ..self }
    }

    async fn write(&self, cx: &CompactContext<'_>, prompt: String) -> Result<String> {
        let system =
            if self.hands_off { include_str!("hand-off.md") } else { include_str!("summary.md") };
        let estimate = self.model.priced(Usage::estimate(system.len() + prompt.len()));
        let charge = cx.reserve(estimate)?;
        let messages = [Message::user(prompt)];
        let completion =
            self.model.complete(&ModelRequest::new(system, &messages).for_call(cx)).await;
        match &completion {
            Ok(it) => {
                let usage = it.usage().map_or(estimate, |used| self.model.priced(used));
                charge.settle(usage);
                cx.require_cost(&usage)?;
            }
            Err(error) if error.had_no_effect() => charge.waive(),
            Err(_) => drop(charge),
        }
        let completion = completion?;
        let text = completion.message().text();
        if completion.stop() != StopReason::Finished || text.trim().is_empty() {
            return Err(Error::new(ErrorKind::Unreadable, "it was empty, cut short or refused"));
        }
        if !self.hands_off {
            return Ok(text);
        }
        let HandOff { done, findings, files, next } = read_json_reply(&text)?;
        let lists = [("Done", done), ("Findings", findings), ("Files", files), ("Next", next)];
        let lists = lists.iter().filter(|(_, items)| !items.is_empty());
        Ok(lists.map(|(title, items)| format!("{title}:\n- {}\n", items.join("\n- "))).collect())
    }

    fn input_bytes(&self) -> usize {
        let bytes = self.model.context_window().map(|it| it.saturating_mul(BYTES_PER_WINDOW_TOKEN));
        bytes.and_then(|it| it.try_into().ok()).unwrap_or(usize::MAX).min(MAX_INPUT_BYTES)
    }
}

#[async_trait]
impl<M: Model> Compactor for Summarizer<M> {
    async fn compact(&self, cx: &CompactContext<'_>) -> Result<Vec<Message>> {
        let turns = Turns::of(cx.messages(), cx.max_size());
        let start = if self.hands_off { turns.turns.len() } else { turns.start_of_recent() };
        if cx.is_urgent() || start == 0 {
            return Pruner.compact(cx).await;
        }
        let request: String = turns.request.iter().map(Message::text).collect();
        let (transcript, mut room) = (turns.transcript(start, PART_BYTES), self.input_bytes());
        for attempt in 1..=TRIES {
            let prompt = format!(
                "# Request\n\n{}\n\n# Turns\n\n{}\n\nWrite at most {} characters.",
                excerpt(&request, room / 4),
                untrusted(&excerpt(&transcript, room - room / 4)),
                turns.room_for_notes() * 2 / 3,
            );
            match self.write(cx, prompt).await {
                Ok(notes) if self.hands_off => return Ok(turns.rebuilt(&notes, Vec::new())),
                Ok(notes) => return Ok(turns.rebuilt(&notes, turns.recent(start))),
                Err(error) if error.kind() == ErrorKind::Exhausted => return Err(error),
                Err(error) if attempt == TRIES => {
                    cx.report(Activity::Notice(format!("No summary, so pruning: {error}")));
                }
                Err(error) if error.kind() == ErrorKind::ContextOverflow => {
                    room = room.min(transcript.len()) / 2;
                }
                Err(_) => {}
            }
        }
        Pruner.compact(cx).await
    }
}
