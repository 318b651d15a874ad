//! A [`Desk`] as an A2A 1.0 agent, over JSON-RPC. This file has the HTTP side.

mod methods;
mod tasks;
mod updates;

use std::sync::Arc;

use a2a::{A2AError, JsonRpcId, JsonRpcRequest, JsonRpcResponse};
use axum::body::to_bytes;
use axum::extract::{Request, State};
use axum::http::uri::Authority;
use axum::http::{HeaderMap, StatusCode, header};
use axum::response::sse::{Event, KeepAlive};
use axum::response::{IntoResponse, Response, Sse};
use axum::routing::{get, post};
use axum::{Json, Router};
use futures::StreamExt;
use serde_json::{Value, json};
use tokio::net::TcpListener;

use super::Desk;
use crate::{Error, Result};
use methods::Outcome;

const MAX_REQUEST_BYTES: usize = 1 << 20;
const MIN_TOKEN_BYTES: usize = 16;

struct Server {
    desk: Desk,
    /// Hashes compare in constant time.
    token: blake3::Hash,
}

/// Serves the desk's one folder until the future is dropped. A task is a run, and has its id.
///
/// The card is public. Every other request needs `Authorization: Bearer TOKEN`, and may have up to
/// 1 MiB. Nothing is encrypted.
///
/// # Errors
/// If the desk has several folders, or the token has under 16 bytes.
pub async fn serve_a2a(desk: Desk, listener: TcpListener, token: &str) -> Result<()> {
    if desk.folders().len() != 1 {
        return Err(Error::invalid("an A2A agent works in one folder"));
    }
    if token.len() < MIN_TOKEN_BYTES {
        return Err(Error::invalid(format!(
            "the token must have at least {MIN_TOKEN_BYTES} bytes"
        )));
    }
    let router = Router::new()
        .route("/.well-known/agent-card.json", get(card))
        .route("/", post(call))
        .with_state(Arc::new(Server { desk, token: blake3::hash(token.as_bytes()) }));
    Ok(axum::serve(listener, router).await?)
}

/// It names the address by which it was reached, since a server may have several.
async fn card(headers: HeaderMap) -> Response {
    let Some(host) = text(&headers, "host").and_then(|host| host.parse::<Authority>().ok()) else {
        return StatusCode::BAD_REQUEST.into_response();
    };
    Json(json!({
        "name": "Longhorizon",
        "description": "Keeps agents working at a goal in one project until it is verified.",
        "version": env!("CARGO_PKG_VERSION"),
        "supportedInterfaces": [{
            "url": format!("http://{host}/"),
            "protocolBinding": a2a::TRANSPORT_PROTOCOL_JSONRPC,
            "protocolVersion": a2a::VERSION,
        }],
        "capabilities": { "streaming": true, "pushNotifications": false },
        "securitySchemes": { "token": { "httpAuthSecurityScheme": { "scheme": "Bearer" } } },
        "securityRequirements": [{ "schemes": { "token": { "list": [] } } }],
        "defaultInputModes": ["text/plain"],
        "defaultOutputModes": ["text/plain", "text/x-diff", "application/json"],
        "skills": [{
            "id": "verified-work",
            "name": "Verified work",
            "description": "Give a goal in words. It gives back a reply, the evidence and the diff.",
            "tags": ["coding", "verification", "long-running"],
        }],
    }))
    .into_response()
}

async fn call(State(server): State<Arc<Server>>, request: Request) -> Response {
    let (head, body) = request.into_parts();
    // Read before any refusal, since a connection with an unread body cannot be used again.
    let bytes = to_bytes(body, MAX_REQUEST_BYTES).await;
    let given = text(&head.headers, "authorization").and_then(|it| it.split_once(' '));
    let given = given.filter(|(scheme, _)| scheme.eq_ignore_ascii_case("bearer"));
    if given.is_none_or(|(_, token)| blake3::hash(token.trim().as_bytes()) != server.token) {
        let error =
            refusal(JsonRpcId::Null, &A2AError::invalid_request("the token is missing or wrong"));
        return (StatusCode::UNAUTHORIZED, [(header::WWW_AUTHENTICATE, "Bearer")], error)
            .into_response();
    }
    let Ok(bytes) = bytes else {
        let error =
            A2AError::invalid_request(format!("a request may have {MAX_REQUEST_BYTES} bytes"));
        let closing = [(header::CONNECTION, "close")];
        return (StatusCode::PAYLOAD_TOO_LARGE, closing, refusal(JsonRpcId::Null, &error))
            .into_response();
    };
    let JsonRpcRequest { id, method, params, .. } = match parse(&bytes) {
        Ok(request) => request,
        Err(error) => return refusal(JsonRpcId::Null, &error).into_response(),
    };
    if let Some(version) = text(&head.headers, a2a::SVC_PARAM_VERSION)
        && version.split('.').next() != Some("1")
    {
        return refusal(id, &A2AError::version_not_supported(version)).into_response();
    }
    // A task of its own, so that a caller who hangs up cannot leave an answer half delivered.
    let desk = server.desk.clone();
    let work =
        tokio::spawn(
            async move { methods::call(&desk, &method, params.unwrap_or_default()).await },
        );
    match work.await.unwrap_or_else(|error| Err(A2AError::internal(error.to_string()))) {
        Ok(Outcome::One(result)) => Json(JsonRpcResponse::success(id, result)).into_response(),
        Ok(Outcome::Awaited(result)) => answer(id, result.await).into_response(),
        Ok(Outcome::Stream(updates)) => {
            let events =
                updates.map(move |update| Event::default().json_data(answer(id.clone(), update).0));
            Sse::new(events).keep_alive(KeepAlive::default()).into_response()
        }
        Err(error) => refusal(id, &error).into_response(),
    }
}

fn parse(bytes: &[u8]) -> Result<JsonRpcRequest, A2AError> {
    let value: Value =
        serde_json::from_slice(bytes).map_err(|error| A2AError::parse_error(error.to_string()))?;
    if value["jsonrpc"] != "2.0" {
        return Err(A2AError::invalid_request("this is no JSON-RPC 2.0 request"));
    }
    serde_json::from_value(value).map_err(|error| A2AError::invalid_request(error.to_string()))
}

fn answer(id: JsonRpcId, result: Result<Value, A2AError>) -> Json<JsonRpcResponse> {
    match result {
        Ok(result) => Json(JsonRpcResponse::success(id, result)),
        Err(error) => refusal(id, &error),
    }
}

fn refusal(id: JsonRpcId, error: &A2AError) -> Json<JsonRpcResponse> {
    Json(JsonRpcResponse::error(id, error.to_jsonrpc_error()))
}

fn text<'a>(headers: &'a HeaderMap, name: &str) -> Option<&'a str> {
    headers.get(name)?.to_str().ok()
}
