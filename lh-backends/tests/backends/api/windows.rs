//! Servers that cut a long conversation with no error.

use lh_backends::api::Provider::{LmStudio, Ollama};
use lh_core::{ErrorKind, Message, Model, ModelRequest};
use serde_json::json;

use super::chat::*;

fn conversation(task_bytes: usize, later_bytes: usize) -> [Message; 3] {
    let task = format!("The goal. {}", "t".repeat(task_bytes));
    [Message::user(task), Message::assistant("x".repeat(later_bytes)), Message::user("Go on")]
}

#[tokio::test]
async fn the_window_that_a_model_is_loaded_with_is_asked_for() {
    let running =
        |entry| json!({ "models": [{ "name": "other:latest", "context_length": 1 }, entry] });
    let listed = json!({ "models": [{ "key": "m", "loaded_instances": [{ "config": { "context_length": 6000 } }] }] });
    let table = [
        (
            Ollama,
            json!({ "/api/show": {}, "/api/ps": running(json!({ "name": "m:latest", "context_length": 8192 })) }),
            Some(8192),
        ),
        (
            Ollama,
            json!({ "/api/show": { "parameters": "stop x\nnum_ctx   5000" }, "/api/ps": running(json!({ "name": "m" })) }),
            Some(5000),
        ),
        (Ollama, json!({ "/api/show": {} }), Some(4096)),
        (Ollama, json!({ "/api/show": { "remote_host": "elsewhere" } }), None),
        (Ollama, json!({}), None),
        (LmStudio, json!({ "/api/v1/models": listed }), Some(6000)),
    ];
    for (provider, routes, window) in table {
        let server = serve([says("ok"), says("ok")]).await.with_own_routes(routes);
        let model = model(provider, &server);
        ask(&model).await.unwrap();
        let asked = server.own_requests();
        ask(&model).await.unwrap();
        assert_eq!((model.context_window(), server.own_requests()), (window, asked));
    }
}

#[tokio::test]
async fn ollama_never_gets_a_request_from_which_it_could_drop_the_goal() {
    let server = serve([says("ok"), says("ok")]).await.with_own_routes(json!({ "/api/show": {} }));
    // A larger window in the settings does not make the server's so.
    let model = settings(Ollama, &server).context_window(128_000).build().unwrap();
    let send = async |messages: [Message; 3]| {
        model.complete(&ModelRequest::new("Rules.", &messages)).await
    };

    assert_eq!(
        send(conversation(100, 13_000)).await.unwrap_err().kind(),
        ErrorKind::ContextOverflow
    );
    let error = send(conversation(13_000, 1)).await.unwrap_err();
    assert!(
        error.kind() == ErrorKind::Invalid && error.to_string().contains("OLLAMA_CONTEXT_LENGTH")
    );
    assert_eq!(server.own_requests(), ["/api/show", "/api/generate", "/api/ps"]);

    // Dense text may still overflow, and then only the system text is sure to stay.
    send(conversation(100, 100)).await.and(send(conversation(100, 8000)).await).unwrap();
    let is_pinned = |messages: &serde_json::Value| messages[0].to_string().contains("The goal.");
    assert_eq!(Vec::from_iter(server.sent("messages").iter().map(is_pinned)), [false, true]);
}
