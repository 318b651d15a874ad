use axum::Json;
use axum::http::StatusCode;
use axum::response::{IntoResponse, Response};
use longhorizon::{Error, ErrorKind};
use serde_json::json;

use crate::output::advice::with_flags;

/// An error's status and cause, sent as `{"error": cause}`.
pub(super) struct Refusal(pub(super) StatusCode, pub(super) String);

pub(super) type Answer<T = Json<serde_json::Value>> = Result<T, Refusal>;

impl From<Error> for Refusal {
    fn from(error: Error) -> Self {
        let status = match error.kind() {
            ErrorKind::Invalid | ErrorKind::Auth => StatusCode::BAD_REQUEST,
            ErrorKind::NotFound => StatusCode::NOT_FOUND,
            ErrorKind::Busy => StatusCode::CONFLICT,
            _ => StatusCode::INTERNAL_SERVER_ERROR,
        };
        Self(status, with_flags(&error.to_string()))
    }
}

impl IntoResponse for Refusal {
    fn into_response(self) -> Response {
        (self.0, Json(json!({ "error": self.1 }))).into_response()
    }
}
