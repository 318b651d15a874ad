//! What a host adds to a model: headers, client settings and wrappers.

use lh_backends::Price;
use lh_backends::api::{ApiModel, ApiModelBuilder, Provider};
use lh_core::{ErrorKind, Message, Model, ModelRequest};
use serde_json::json;

use super::server::{Reply, Server};

fn at(server: &Server) -> ApiModelBuilder {
    ApiModel::builder(Provider::Compat, "m").variables(|_| None).base_url(server.url())
}

#[tokio::test]
async fn a_hosts_headers_are_sent_and_no_error_shows_a_value() {
    let refusal =
        Reply::json(403, json!({"error": {"message": "no such tenant: tenant-token-1234"}}));
    let server = Server::start(|_, _| Ok(()), [refusal]).await;
    let builder = at(&server).header("X-Tenant", "tenant-token-1234");
    let model = builder.header("User-Agent", "a host").build().unwrap();
    let error = model.complete(&ModelRequest::new("", &[Message::user("hi")])).await.unwrap_err();
    assert!(error.to_string().contains("no such tenant: [hidden]"), "{error}");
    let headers = &server.requests()[0].headers;
    assert_eq!([&headers["x-tenant"], &headers["user-agent"]], ["tenant-token-1234", "a host"]);

    for (name, value) in [("X-Tenant", "secret\r\nX-Admin: 1"), ("Authorization: secret", "")] {
        let error = at(&server).header(name, value).build().unwrap_err();
        assert!(
            error.kind() == ErrorKind::Invalid && !error.to_string().contains("secret"),
            "{error}"
        );
    }
}

#[tokio::test]
async fn a_hosts_proxy_takes_the_requests_and_unusable_client_settings_are_refused() {
    let server = Server::start(|_, _| Ok(()), []).await;
    let refusal = Reply::json(403, json!({"error": {"message": "closed"}}));
    let proxy = Server::start(|_, _| Ok(()), [refusal]).await;
    let model = at(&server).proxy(format!("http://{}", proxy.address)).build().unwrap();
    model.complete(&ModelRequest::new("", &[Message::user("hi")])).await.unwrap_err();
    assert!(proxy.requests()[0].target.starts_with(&server.url()));
    assert!(server.requests().is_empty());

    let unknown_scheme = at(&server).proxy(format!("ftp://me:secret@{}", proxy.address));
    for builder in [unknown_scheme, at(&server).root_certificates("secret")] {
        let error = builder.build().unwrap_err();
        assert!(
            error.kind() == ErrorKind::Invalid && !error.to_string().contains("secret"),
            "{error}"
        );
    }
}

#[tokio::test]
async fn a_completion_carries_its_cost_through_any_wrapper() {
    let chunk = json!({
        "choices": [{"index": 0, "delta": {"content": "hello"}, "finish_reason": "stop"}],
        "usage": {"prompt_tokens": 1_000_000, "completion_tokens": 1_000_000},
    });
    let reply = Reply::stream([format!("data: {chunk}\n\ndata: [DONE]\n\n")]);
    let server = Server::start(|_, _| Ok(()), [reply]).await;
    let model = at(&server).price(Price::per_million(1.0, 2.0)).build().unwrap();
    let completion = model.complete(&ModelRequest::new("", &[Message::user("hi")])).await.unwrap();
    assert_eq!(completion.usage().unwrap().cost_usd(), Some(3.0));
}
