//! The page's files, and what it reads beside the API. Only the page uses these, so they may change.

use std::sync::Arc;

use axum::extract::State;
use axum::http::StatusCode;
use axum::http::header::CONTENT_TYPE;
use axum::response::IntoResponse;
use axum::routing::{get, post};
use axum::{Json, Router};
use serde::Deserialize;
use serde_json::{Value, json};

use super::api::{Shared, launch, tools};
use super::app::{self, App};
use super::error::{ApiError, JsonResult};
use super::extract::Query;
use crate::engine::{Engine, Overrides, Project};
use crate::event::NullListener;
use crate::openspec;
use crate::serve::reader::{self, with_library};
use crate::workspace::ReadTask;

const MAX_HITS: usize = 50;

macro_rules! embedded {
    ($($name:literal),* $(,)?) => { &[$(($name, include_str!(concat!("page/", $name)))),*] };
}

#[rustfmt::skip]
const FILES: &[(&str, &str)] = embedded![
    "index.html", "icon.svg", "site.html", "base.css", "parts.css", "views.css", "reader.css",
    "main.js", "api.js", "dom.js", "format.js", "place.js", "parts.js", "frame.js", "form.js",
    "runs.js", "run.js", "graph.js", "step.js", "transcript.js", "start.js",
    "markdown.js", "words.js", "spec.js", "change.js", "decisions.js", "lists.js", "reader.js", "site.js",
    "source.js", "file.js", "tools.js", "call.js", "captures.js",
];

pub fn files() -> Router {
    FILES.iter().fold(Router::new(), |router, &(name, text)| {
        let (route, kind) = match name.rsplit('.').next() {
            _ if name.starts_with("site.") => return router,
            Some("html") => ("/".to_owned(), "text/html; charset=utf-8"),
            Some("css") => (format!("/static/{name}"), "text/css; charset=utf-8"),
            Some("svg") => (format!("/static/{name}"), "image/svg+xml"),
            _ => (format!("/static/{name}"), "text/javascript; charset=utf-8"),
        };
        router.route(&route, get(async move || ([(CONTENT_TYPE, kind)], text)))
    })
}

/// The text of one of the page's files.
pub fn asset(name: &str) -> &'static str {
    FILES.iter().find(|(known, _)| *known == name).map_or("", |(_, text)| text)
}

pub(super) fn data() -> Router<Arc<App>> {
    Router::new()
        .route("/project", get(project))
        .route("/index", get(index))
        .route("/read", get(read))
        .route("/links", get(links))
        .route("/search", get(search))
        .route("/file", get(file))
        .route("/runs/{id}/for-real", post(launch::for_real))
        .route("/calls/{ticket}/cancel", post(tools::cancel))
}

#[derive(Deserialize)]
struct Named {
    path: String,
}

#[derive(Deserialize)]
struct Words {
    q: String,
}

impl From<openspec::Error> for ApiError {
    fn from(error: openspec::Error) -> Self {
        Self::new(StatusCode::UNPROCESSABLE_ENTITY, error.to_string())
    }
}

/// Gives `work` the project, and has the feed follow all that it reads. The project's policy must allow
/// `tool`, which reads the same.
async fn read_and_follow<T: Send + 'static>(
    app: Arc<App>,
    tool: &'static str,
    work: impl AsyncFnOnce(Arc<Project>) -> Result<T, ApiError> + Send + 'static,
) -> Result<Json<T>, ApiError> {
    app.spawn_blocking(async move |app| {
        let files = app.engine.files()?.watched_by(Some(app.reads.borrow().clone()));
        let result = async {
            let project = app.engine.open_on(Arc::new(files), Overrides::default())?;
            project.config.permit(tool, None).map_err(ApiError::not_found)?;
            work(project).await
        };
        let result = result.await;
        app.reads.send_modify(|_| {});
        result.map(Json)
    })
    .await
}

async fn project(State(app): Shared) -> Json<Value> {
    Json(json!({"name": app.engine.root.file_name().map(|name| name.to_string_lossy())}))
}

async fn index(State(app): Shared) -> JsonResult {
    read_and_follow(app, "openspec.list", async |project| {
        Ok(with_library(&project, |library| library.index()).await?)
    })
    .await
}

async fn read(State(app): Shared, Query(Named { path }): Query<Named>) -> impl IntoResponse {
    read_and_follow(app, "fs.read_file", async move |project| {
        Ok(with_library(&project, |library| library.page(&path)).await?)
    })
    .await
}

async fn file(State(app): Shared, Query(Named { path }): Query<Named>) -> impl IntoResponse {
    read_and_follow(app, "fs.read_file", async move |project| {
        project.view().peek_text(&path).map_err(|error| ApiError::not_found(error.to_string()))
    })
    .await
}

/// The project's policy must allow `trace.why`, which gives the same links.
async fn links(State(app): Shared, Query(Named { path }): Query<Named>) -> JsonResult {
    app.spawn_blocking(async move |app| {
        let project = app.open()?;
        project.config.permit("trace.why", None).map_err(ApiError::not_found)?;
        Ok(Json(reader::links_of(&*app.links.current(&project)?, &path)))
    })
    .await
}

/// The call stays out of history, which browsing would otherwise fill.
async fn search(State(app): Shared, Query(Words { q }): Query<Words>) -> JsonResult {
    app.spawn_blocking(async move |app| {
        let project = app.open()?;
        let task = ReadTask::new(&project.view(), false);
        let globs = task.job(|view| reader::search::globs(&project, view))()?;
        drop(task);
        let run = Engine::start_quietly(project.clone(), project.compile(&[]).program, app::options(), Arc::new(NullListener));
        let arguments = json!({"query": q, "limit": MAX_HITS, "glob": globs, "by_kind": true, "embeddings": false});
        let hits = match globs.is_empty() {
            true => json!([]),
            false => run.call_named("context.search", arguments).await.map_err(|failure| ApiError::bad_request(failure.message))?,
        };
        let texts = hits.as_array().into_iter().flatten().filter_map(|hit| hit["text"].as_str());
        Ok(Json(json!({"words": reader::search::matching_words(&q, texts), "hits": hits})))
    })
    .await
}
