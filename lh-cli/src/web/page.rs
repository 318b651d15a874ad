//! The one page, with its style and scripts inside it.

use axum::http::header;
use axum::response::{Html, IntoResponse, Response};
use base64::Engine;
use base64::engine::general_purpose::STANDARD;
use longhorizon::Result;
use serde_json::{Map, Value, json};

use super::refusal::Answer;
use crate::tokens::random;

const STYLE: &str = concat!(include_str!("page/style.css"), include_str!("page/views.css"));
const PHRASEBOOK: &str = include_str!("page/engine-chinese.json");

macro_rules! modules {
    ($($name:literal),* $(,)?) => {
        &[$(($name, include_str!(concat!("page/", $name)))),*]
    };
}

/// Each script's name and text. They import one another as `#page/NAME`.
const MODULES: &[(&str, &str)] = modules![
    "activity.js",
    "api.js",
    "charts.js",
    "composer.js",
    "delivery.js",
    "diff.js",
    "dom.js",
    "figures.js",
    "form.js",
    "format.js",
    "heading.js",
    "language.js",
    "list.js",
    "looks.js",
    "main.js",
    "merge.js",
    "notices.js",
    "notify.js",
    "question.js",
    "requirements.js",
    "review.js",
    "round.js",
    "rounds.js",
    "run.js",
    "scores.js",
    "settings.js",
    "storage.js",
    "texts.js",
    "transcript.js",
    "translate.js",
    "waits.js",
    "watch.js",
    "words.js",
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
        modules = import_map(),
        phrasebook = embeddable(PHRASEBOOK),
        saved = embeddable(&saved.to_string()),
    );
    Ok((policy, html))
}

/// It holds the modules themselves, so that the page stays one file and needs no bundler.
fn import_map() -> Value {
    let mut imports = Map::new();
    for (name, text) in MODULES {
        let named = format!("{text}//# sourceURL={name}");
        let address = format!("data:text/javascript;base64,{}", STANDARD.encode(named));
        imports.insert(format!("#page/{name}"), address.into());
    }
    json!({ "imports": imports })
}

/// JSON in which no text can end its element.
fn embeddable(json: &str) -> String {
    json.replace('<', "\\u003c")
}
