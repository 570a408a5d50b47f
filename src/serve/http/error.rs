//! The JSON error that every refused request gets.

use axum::Json;
use axum::http::StatusCode;
use axum::response::{IntoResponse, Response};
use serde_json::{Value, json};

use crate::finding::Finding;
use crate::history;
use crate::redact::Redactor;

pub type JsonResult = Result<Json<Value>, ApiError>;

pub struct ApiError {
    status: StatusCode,
    message: String,
}

impl ApiError {
    pub fn new(status: StatusCode, message: impl Into<String>) -> Self {
        Self { status, message: message.into() }
    }

    pub fn not_found(message: impl Into<String>) -> Self {
        Self::new(StatusCode::NOT_FOUND, message)
    }

    pub fn bad_request(message: impl Into<String>) -> Self {
        Self::new(StatusCode::BAD_REQUEST, message)
    }

    pub fn conflict(message: impl Into<String>) -> Self {
        Self::new(StatusCode::CONFLICT, message)
    }

    pub fn message(self) -> String {
        self.message
    }
}

impl IntoResponse for ApiError {
    fn into_response(self) -> Response {
        let message = Redactor::of_environment().redacted(&self.message);
        (self.status, Json(json!({"error": {"message": message}}))).into_response()
    }
}

/// Mistakes in the config or a workflow.
impl From<Vec<Finding>> for ApiError {
    fn from(findings: Vec<Finding>) -> Self {
        let lines = findings.iter().map(|finding| {
            let place = finding.place_prefix();
            let hint = finding.hint.as_ref().map_or_else(String::new, |hint| format!("; {hint}"));
            format!("{place}{}{hint}", finding.message)
        });
        Self::new(StatusCode::UNPROCESSABLE_ENTITY, lines.collect::<Vec<_>>().join("\n"))
    }
}

impl From<Finding> for ApiError {
    fn from(finding: Finding) -> Self {
        vec![finding].into()
    }
}

impl From<history::Error> for ApiError {
    fn from(error: history::Error) -> Self {
        Self::new(StatusCode::SERVICE_UNAVAILABLE, error.to_string())
    }
}
