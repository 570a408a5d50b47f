//! The page's files, and what it reads beside the API. Only the page uses these, so they may change.

use std::sync::Arc;

use axum::extract::State;
use axum::http::header::CONTENT_TYPE;
use axum::routing::get;
use axum::{Json, Router};
use serde::Deserialize;
use serde_json::{Value, json};

use super::api::Shared;
use super::app::{self, App};
use super::error::{ApiError, JsonResult};
use super::extract::Query;
use crate::engine::{Mode, Options};

macro_rules! embedded {
    ($($name:literal),* $(,)?) => { &[$(($name, include_str!(concat!("page/", $name)))),*] };
}

#[rustfmt::skip]
const FILES: &[(&str, &str)] = embedded![
    "index.html", "icon.svg", "base.css", "parts.css", "views.css",
    "main.js", "api.js", "dom.js", "format.js", "parts.js", "form.js",
    "runs.js", "run.js", "graph.js", "step.js", "transcript.js", "start.js",
    "specs.js", "file.js", "tools.js", "call.js", "captures.js",
];

pub fn files() -> Router {
    FILES.iter().fold(Router::new(), |router, &(name, text)| {
        let (route, kind) = match name.rsplit('.').next() {
            Some("html") => ("/".to_owned(), "text/html; charset=utf-8"),
            Some("css") => (format!("/static/{name}"), "text/css; charset=utf-8"),
            Some("svg") => (format!("/static/{name}"), "image/svg+xml"),
            _ => (format!("/static/{name}"), "text/javascript; charset=utf-8"),
        };
        router.route(&route, get(async move || ([(CONTENT_TYPE, kind)], text)))
    })
}

pub fn data() -> Router<Arc<App>> {
    Router::new()
        .route("/project", get(project))
        .route("/specs", get(specs))
        .route("/file", get(file))
}

#[derive(Deserialize)]
struct Named {
    path: String,
}

async fn project(State(app): Shared) -> Json<Value> {
    Json(json!({"name": app.engine.root.file_name().map(|name| name.to_string_lossy())}))
}

/// Each part has its own error, so that a broken change does not hide the decisions.
async fn specs(State(app): Shared) -> JsonResult {
    app.spawn_blocking(async |app| {
        let mut parts = json!({});
        for (part, tool) in
            [("list", "openspec.list"), ("audit", "openspec.audit"), ("adrs", "adr.list")]
        {
            parts[part] = match read(app, tool, json!({})).await {
                Ok(output) => json!({"output": output}),
                Err(why) => json!({"error": why.message()}),
            };
        }
        Ok(Json(parts))
    })
    .await
}

async fn file(State(app): Shared, Query(Named { path }): Query<Named>) -> JsonResult {
    app.spawn_blocking(async move |app| {
        Ok(Json(read(app, "fs.read_file", json!({"path": path})).await?))
    })
    .await
}

/// Calls a reading tool under the project's policy. The call stays out of history, which browsing
/// would otherwise fill.
async fn read(app: &App, tool: &str, arguments: Value) -> Result<Value, ApiError> {
    let project = app.open()?;
    let options = Options { trigger: None, mode: Mode::DryRun, ..app::options() };
    let run = app::new_run(&project, project.compile(&[]).program, options, None)?;
    run.call_named(tool, arguments).await.map_err(|failure| ApiError::not_found(failure.message))
}
