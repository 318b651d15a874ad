//! The one page, with its style and scripts inside it.

use axum::http::header;
use axum::response::{Html, IntoResponse, Response};
use longhorizon::Result;
use serde_json::Value;

use super::guard::random;
use super::refusal::Answer;

const STYLE: &str = include_str!("page/style.css");
const SCRIPTS: [&str; 11] = [
    include_str!("page/words.js"),
    include_str!("page/dom.js"),
    include_str!("page/api.js"),
    include_str!("page/charts.js"),
    include_str!("page/scores.js"),
    include_str!("page/waits.js"),
    include_str!("page/rounds.js"),
    include_str!("page/steering.js"),
    include_str!("page/run.js"),
    include_str!("page/runs.js"),
    include_str!("page/main.js"),
];

pub(super) async fn live() -> Answer<Response> {
    let (policy, html) = render(&Value::Null)?;
    Ok(([(header::CONTENT_SECURITY_POLICY, policy)], Html(html)).into_response())
}

/// The page's security policy, and the page. With `saved` answers, it needs no server.
pub(super) fn render(saved: &Value) -> Result<(String, String)> {
    let nonce = random()?;
    let policy = format!(
        "default-src 'none'; script-src 'nonce-{nonce}'; style-src 'nonce-{nonce}'; \
         img-src 'self' data:; connect-src 'self'; base-uri 'none'; form-action 'none'"
    );
    let html = format!(
        include_str!("page/index.html"),
        policy = policy,
        nonce = nonce,
        style = STYLE,
        script = SCRIPTS.concat(),
        // No text in it can then end its element.
        saved = saved.to_string().replace('<', "\\u003c"),
    );
    Ok((policy, html))
}
