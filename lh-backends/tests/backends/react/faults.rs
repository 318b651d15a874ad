use lh_core::{Budget, CompactContext, Compactor, Error, ErrorKind, Usage};

use super::*;

fn fault(kind: ErrorKind) -> Error {
    Error::new(kind, "the provider says no")
}

fn overflow() -> Result<Completion> {
    Err(fault(ErrorKind::ContextOverflow).with_no_effect())
}

struct Compacting(fn(&[Message]) -> Vec<Message>);

#[async_trait]
impl Compactor for Compacting {
    async fn compact(&self, cx: &CompactContext<'_>) -> Result<Vec<Message>> {
        Ok(self.0(cx.messages()))
    }
}

const DROP_OLDEST_TURN: Compacting = Compacting(|all| [&all[..1], &all[3..]].concat());

#[tokio::test(start_paused = true)]
async fn a_passing_fault_is_retried_with_the_conversation_intact() {
    let model = ScriptedModel::new()
        .call("echo", text("hi"))
        .then(Err(fault(ErrorKind::Transient)))
        .then(Err(fault(ErrorKind::Transient)))
        .say("done");
    let echo = Echo::new();
    assert_eq!(execute(&agent(&model).with_tool(echo.clone())).await.unwrap(), "done");
    assert_eq!(model.seen()[3], model.seen()[1]);
    assert_eq!(echo.runs(), [text("hi")]);
}

#[tokio::test(start_paused = true)]
async fn calls_are_charged_as_measured_or_estimated_and_refused_ones_are_free() {
    let measured = Completion::new(Message::assistant("")).with_usage(Usage::measured(100, 7));
    let model = ScriptedModel::new()
        .then(Err(fault(ErrorKind::Transient).with_no_effect()))
        .then(Err(fault(ErrorKind::Transient)))
        .then(Ok(measured))
        .say("x".repeat(400));
    let fixture = Fixture::new("goal");
    run_as(Role::Executor, &ReactAgent::new(model), &fixture).await.unwrap();
    let sent = "Rules.Task.".len();
    let mut expected = Usage::estimate(sent);
    expected += Usage::measured(100, 7);
    expected += Usage::estimate(sent + 400);
    assert_eq!(fixture.usage(), expected);
}

#[tokio::test]
async fn a_spent_budget_ends_the_episode_before_the_next_call() {
    let model = ScriptedModel::new().call("echo", text(&"x".repeat(4000))).say("never asked");
    let fixture = Fixture::new("goal").budget(Budget::default().with_tokens(1000));
    let error = run_as(Role::Executor, &agent(&model), &fixture).await.unwrap_err();
    assert_eq!((error.kind(), error.had_no_effect()), (ErrorKind::Exhausted, false));
    assert_eq!(model.seen().len(), 1);
}

#[tokio::test]
async fn an_error_has_no_effect_exactly_when_no_tool_has_run() {
    let auth = || fault(ErrorKind::Auth);
    for (model, expected) in [
        (ScriptedModel::new().then(Err(auth())), auth().with_no_effect()),
        (ScriptedModel::new().call("absent", json!({})).then(Err(auth())), auth().with_no_effect()),
        (ScriptedModel::new().call("echo", text("hi")).then(Err(auth().with_no_effect())), auth()),
    ] {
        assert_eq!(execute(&agent(&model)).await, Err(expected));
    }
}

#[tokio::test]
async fn an_overflow_is_compacted_and_retried() {
    let calls = ScriptedModel::new().call("echo", text("old")).call("echo", text("new"));
    let model = calls.then(overflow()).say("done");
    assert_eq!(execute(&agent(&model).with_compactor(DROP_OLDEST_TURN)).await.unwrap(), "done");
    assert_eq!(results(&model).iter().map(ToolResult::text).collect::<Vec<_>>(), ["new"]);
}

#[tokio::test]
async fn an_overflow_that_compaction_does_not_cure_ends_the_episode() {
    for (compactor, expected, retries) in [
        (None, ErrorKind::ContextOverflow, 0),
        (Some(Compacting(<[_]>::to_vec)), ErrorKind::ContextOverflow, 0),
        (Some(DROP_OLDEST_TURN), ErrorKind::ContextOverflow, 3),
        (Some(Compacting(|all| all[1..].to_vec())), ErrorKind::Invalid, 0),
        (Some(Compacting(|all| all[..2].to_vec())), ErrorKind::Invalid, 0),
        (Some(Compacting(|all| [&all[..1], &all[2..]].concat())), ErrorKind::Invalid, 0),
    ] {
        let model = (0..6).fold(ScriptedModel::new(), |model, _| model.call("echo", text("hi")));
        let model = (0..6).fold(model, |model, _| model.then(overflow()));
        let agent = compactor.into_iter().fold(agent(&model), ReactAgent::with_compactor);
        assert_eq!(execute(&agent).await.unwrap_err().kind(), expected);
        assert_eq!(model.seen().len(), 7 + retries);
    }
}

#[tokio::test]
async fn an_unexplained_refusal_of_a_larger_request_is_tried_smaller_once() {
    let refusal = || Err(fault(ErrorKind::Invalid).with_no_effect());
    let worked =
        || ScriptedModel::new().call("echo", text("a")).call("echo", text("b")).then(refusal());
    let run =
        async |model: &ScriptedModel| execute(&agent(model).with_compactor(DROP_OLDEST_TURN)).await;

    let model = worked().say("done");
    assert_eq!(run(&model).await.unwrap(), "done");
    assert_eq!(Vec::from_iter(model.seen().iter().map(|it| it.messages.len())), [1, 3, 5, 3]);

    // That ends the episode, and only a refusal of a first request ends the run.
    let model = worked().then(refusal());
    assert_eq!((run(&model).await.unwrap_err().kind(), model.seen().len()), (ErrorKind::Other, 4));
    assert_eq!(
        run(&ScriptedModel::new().then(refusal())).await.unwrap_err().kind(),
        ErrorKind::Invalid
    );
}

#[tokio::test(start_paused = true)]
async fn a_long_conversation_that_a_server_keeps_failing_on_is_tried_smaller() {
    for (bytes, faults, last_length) in [(9000, 6, 3), (9000, 5, 5), (10, 6, 5)] {
        let words = |letter: &str| text(&letter.repeat(bytes));
        let mut model = ScriptedModel::new().call("echo", words("a")).call("echo", words("b"));
        for _ in 0..faults {
            model = model.then(Err(fault(ErrorKind::Transient).with_no_effect()));
        }
        let model = model.say("done");
        execute(&agent(&model).with_compactor(DROP_OLDEST_TURN)).await.unwrap();
        assert_eq!(model.seen().last().unwrap().messages.len(), last_length);
    }
}
