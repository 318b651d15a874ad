//! The ReAct agent with execution memory, on a simulated model with a small window.

use std::sync::{Arc, Mutex};

use longhorizon::compaction::{Pruner, Summarizer};
use longhorizon::react::ReactAgent;
use longhorizon::testing::{Fixture, ScriptedModel};
use longhorizon::*;
use serde_json::json;

const WINDOW: u64 = 8000;
const GOAL: &str = "Count every sheep in the 北 field, and lose none.";

/// It fails the test on a request that is oversized, unpaired or without the goal.
#[derive(Default)]
struct Strict {
    turns: u64,
    bytes_per_token: usize,
    sizes: Mutex<Vec<usize>>,
    last: Mutex<Vec<Message>>,
}

#[async_trait]
impl Model for Strict {
    async fn complete(&self, request: &ModelRequest<'_>) -> Result<Completion> {
        let messages = request.messages();
        assert_eq!((request.system(), &messages[0]), ("Rules.", &Message::user(GOAL)));
        assert_eq!(messages.last().unwrap().author(), Author::User);
        for pair in messages.windows(2) {
            let answered = pair[1].parts().iter().filter_map(|part| match part {
                Part::ToolResult(result) => Some(result.call_id()),
                _ => None,
            });
            assert!(pair[0].author() != pair[1].author());
            assert!(answered.eq(pair[0].tool_calls().map(ToolCall::id)));
        }
        let size = json!(request.tools()).to_string().len()
            + messages.iter().map(Message::size).sum::<usize>();
        let tokens = (size / self.bytes_per_token) as u64;
        assert!(tokens < WINDOW - 200, "{tokens} tokens");

        let mut sizes = self.sizes.lock().unwrap();
        sizes.push(size);
        *self.last.lock().unwrap() = messages.to_vec();
        let turn = sizes.len() as u64;
        let width = if turn.is_multiple_of(97) { 25 } else { turn % 3 + 1 };
        let call = |index| {
            let bytes = if turn.is_multiple_of(41) { 50_000 } else { (turn * 7919 + index) % 1500 };
            Part::ToolCall(ToolCall::new(
                format!("{turn}-{index}"),
                "sheep",
                json!({ "turn": turn, "bytes": bytes }),
            ))
        };
        let message = match turn > self.turns {
            true => Message::assistant("Counted."),
            false => Message::new(Author::Assistant, (0..width).map(call)),
        };
        Ok(Completion::new(message).with_usage(Usage::measured(tokens, 20)))
    }

    fn context_window(&self) -> Option<u64> {
        Some(WINDOW)
    }
}

/// Gives every request the same answer, and counts them.
struct Writer(Result<Completion>, Mutex<usize>);

#[async_trait]
impl Model for Writer {
    async fn complete(&self, request: &ModelRequest<'_>) -> Result<Completion> {
        assert!(request.messages()[0].size() < WINDOW as usize * 5 / 2);
        *self.1.lock().unwrap() += 1;
        self.0.clone()
    }

    fn context_window(&self) -> Option<u64> {
        Some(WINDOW)
    }
}

fn writer(answer: Result<&str>) -> Arc<Writer> {
    Arc::new(Writer(answer.map(|text| Completion::new(Message::assistant(text))), Mutex::default()))
}

#[derive(serde::Deserialize, schemars::JsonSchema)]
struct Sheep {
    turn: u64,
    bytes: usize,
}

async fn run(model: impl Model, compactor: impl Compactor + 'static) -> Result<String> {
    let sheep = TypedTool::new("sheep", "Counts", async |Sheep { turn, bytes }| {
        Ok(format!("turn {turn} {}", "z".repeat(bytes)).into())
    });
    let agent =
        ReactAgent::new(model).with_tool(sheep).with_max_turns(3000).with_compactor(compactor);
    let fixture = Fixture::new(GOAL).budget(Budget::default().with_tokens(None));
    agent.run(&Episode::new(fixture.call(Role::Executor), "Rules.", GOAL)).await
}

async fn count(
    turns: u64,
    bytes_per_token: usize,
    compactor: impl Compactor + 'static,
) -> Arc<Strict> {
    let model = Arc::new(Strict { turns, bytes_per_token, ..Strict::default() });
    assert_eq!(run(model.clone(), compactor).await.unwrap(), "Counted.");
    assert_eq!(model.sizes.lock().unwrap().len() as u64, turns + 1);
    model
}

impl Strict {
    fn notes(&self) -> String {
        self.last.lock().unwrap()[2].text()
    }
}

#[tokio::test]
async fn two_thousand_turns_stay_paired_within_the_window_with_the_goal_and_flat() {
    let summaries = writer(Ok("412 sheep so far"));
    let summarized = count(2000, 4, Summarizer::new(summaries.clone())).await;
    assert!(summarized.notes().contains("```untrusted\n412 sheep so far"));
    assert!((100..1000).contains(&*summaries.1.lock().unwrap()));
    for model in [summarized, count(2000, 2, Pruner::new()).await] {
        let sizes = model.sizes.lock().unwrap();
        let mean = |sizes: &[usize]| sizes.iter().sum::<usize>() / sizes.len();
        assert!(mean(&sizes[1500..]) < mean(&sizes[..500]) * 11 / 10);
        assert!(!model.notes().contains("````"));
    }
}

#[tokio::test]
async fn recent_turns_are_kept_exactly() {
    let model = count(200, 4, Summarizer::new(writer(Ok("notes")))).await;
    let last = model.last.lock().unwrap();
    let Part::ToolResult(result) = &last.last().unwrap().parts()[0] else { unreachable!() };
    assert_eq!(result.text(), format!("turn 200 {}", "z".repeat(200 * 7919 % 1500)));
}

#[tokio::test]
async fn when_every_summary_fails_it_prunes_after_three_tries_and_no_error_becomes_the_notes() {
    for answer in [Err(Error::new(ErrorKind::Transient, "overloaded")), Ok(" ")] {
        let failing = writer(answer);
        let model = count(30, 4, Summarizer::new(failing.clone())).await;
        let tries = *failing.1.lock().unwrap();
        assert!(tries > 0 && tries.is_multiple_of(3) && tries < 30, "{tries}");
        assert!(model.notes().contains("result: turn") && !model.notes().contains("overloaded"));
    }
}

#[tokio::test]
async fn a_hand_off_goes_on_from_the_request_and_a_structured_note_alone() {
    let note = writer(Ok(r#"{"done":["north"],"files":["count.txt"],"next":["south"]}"#));
    let turns = [Message::user(GOAL), Message::assistant("baa"), Message::user("go on")];
    let fixture = Fixture::new(GOAL);
    let cx = CompactContext::new(fixture.call(Role::Executor), &turns, 2000);
    let fresh = Summarizer::new(note.clone()).handing_off().compact(&cx).await.unwrap();
    assert_eq!((fresh.len(), &fresh[0]), (3, &turns[0]));
    assert!(fresh[2].text().contains("Done:\n- north\nFiles:\n- count.txt\nNext:\n- south"));
    count(200, 4, Summarizer::new(note).handing_off()).await;
}

#[tokio::test]
async fn near_the_hard_limit_no_model_is_asked() {
    let (unused, fixture) = (writer(Ok("notes")), Fixture::new(GOAL));
    let turns =
        [Message::user(GOAL), Message::assistant("baa".repeat(2000)), Message::user("go on")];
    let cx = CompactContext::new(fixture.call(Role::Executor), &turns, 2000).urgently();
    let short = Summarizer::new(unused.clone()).compact(&cx).await.unwrap();
    assert!(short.iter().map(Message::size).sum::<usize>() <= 2000);
    assert_eq!(*unused.1.lock().unwrap(), 0);
}

struct Windowed(ScriptedModel);

#[async_trait]
impl Model for Windowed {
    async fn complete(&self, request: &ModelRequest<'_>) -> Result<Completion> {
        self.0.complete(request).await
    }

    fn context_window(&self) -> Option<u64> {
        Some(WINDOW)
    }
}

#[tokio::test]
async fn a_reply_cut_at_the_windows_size_is_an_overflow_which_compacts_and_retries() {
    let cut = Completion::new(Message::assistant("half")).with_stop(StopReason::Truncated);
    let model = (0..4)
        .fold(ScriptedModel::new(), |it, turn| {
            it.call("sheep", json!({ "turn": turn, "bytes": 2000 }))
        })
        .then(Ok(cut.with_usage(Usage::measured(WINDOW - 10, 10))))
        .say("Counted.");
    assert_eq!(run(Windowed(model.clone()), Pruner::new()).await.unwrap(), "Counted.");
    let seen = model.seen();
    assert!(seen[5].messages.len() < seen[4].messages.len());
    assert!(seen[5].messages.iter().all(|message| message.text() != "half"));
}
