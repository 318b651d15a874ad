use futures::StreamExt;
use longhorizon::react::ReactAgent;
use longhorizon::testing::ScriptedModel;
use serde_json::json;

use super::*;

/// Streams and gives back its system text's last line, at a dollar a call.
struct Echo;

#[async_trait]
impl Model for Echo {
    async fn complete(&self, request: &ModelRequest<'_>) -> Result<Completion> {
        let line = request.system().lines().last().unwrap_or_default();
        request.stream_text(line);
        Ok(Completion::new(Message::assistant(line)).with_usage(Usage::measured(1, 1)))
    }
    fn context_window(&self) -> Option<u64> {
        Some(123_456)
    }
    fn priced(&self, usage: Usage) -> Usage {
        usage.with_cost_usd(1.0)
    }
}

struct Signing;

#[async_trait]
impl Middleware for Signing {
    async fn complete(&self, request: &ModelRequest<'_>, next: &dyn Model) -> Result<Completion> {
        let call = request.call().unwrap();
        let system = format!(
            "{}\n{} {} {}",
            request.system(),
            call.run(),
            call.role(),
            call.metadata()["tenant"]
        );
        next.complete(&request.with_system(&system)).await
    }
}

#[tokio::test]
async fn middleware_edits_a_request_and_keeps_streaming_prices_and_the_window() {
    let model = Echo.with_middleware(Signing);
    assert_eq!(model.context_window(), Some(123_456));
    let goal = named("one").with_metadata(json!({"tenant": 7}));
    let handle = lenient(ReactAgent::new(model)).build().start(goal).await.unwrap();
    let updates = handle.updates();
    assert_eq!(handle.finish().await.unwrap().usage().cost_usd(), Some(1.0));
    let updates: Vec<Update> = updates.collect().await;
    let text = Activity::Text("one executor 7".to_owned());
    assert!(
        updates
            .iter()
            .any(|it| matches!(it, Update::Activity { activity, .. } if *activity == text))
    );
    assert_eq!(serde_json::from_value::<Vec<Update>>(json!(updates)).unwrap(), updates);
}

#[tokio::test]
async fn a_wrapper_that_loses_the_price_cannot_switch_the_cost_cap_off() {
    struct Forwarding(Echo);
    #[async_trait]
    impl Model for Forwarding {
        async fn complete(&self, request: &ModelRequest<'_>) -> Result<Completion> {
            self.0.complete(request).await
        }
    }
    let builder = lenient(ReactAgent::new(Forwarding(Echo)));
    let report =
        builder.budget(Budget::default().with_cost_usd(5.0)).build().run("Work").await.unwrap();
    assert_eq!((report.status(), report.usage().calls()), (Status::Failed, 1));
    assert!(report.reason().contains("gave no cost"), "{}", report.reason());
}

#[tokio::test]
async fn a_typed_tool_gets_its_context() {
    #[derive(serde::Deserialize, schemars::JsonSchema)]
    struct Order {
        number: u32,
    }
    let tool = TypedTool::with_context(
        "order",
        "Finds an order",
        async |Order { number }, cx: OwnedToolContext| {
            Ok(format!("order {number} of tenant {} in {}", cx.metadata()["tenant"], cx.run())
                .into())
        },
    );
    let model = ScriptedModel::new().call("order", json!({"number": 3})).say("Found");
    let harness = lenient(ReactAgent::new(model.clone()).with_tool(tool)).build();
    harness.run(named("one").with_metadata(json!({"tenant": 7}))).await.unwrap();
    assert!(format!("{:?}", model.seen()[1].messages).contains("order 3 of tenant 7 in one"));
}
