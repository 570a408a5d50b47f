//! `/api/v1`. Each route and field is a promise; `docs/serve.md` lists them.

mod captures;
mod events;
pub mod launch;
mod runs;
pub mod servers;
pub mod tools;
mod workflows;

use std::sync::Arc;

use axum::Router;
use axum::extract::State;
use axum::routing::{get, post};

use super::app::App;
use super::error::ApiError;

pub type Shared = State<Arc<App>>;

const DEFAULT_LIMIT: u32 = 50;
const HIGHEST_LIMIT: u32 = 1000;

pub fn routes() -> Router<Arc<App>> {
    Router::new()
        .route("/workflows", get(workflows::list))
        .route("/runs", get(runs::list).post(launch::start))
        .route("/runs/{id}", get(runs::show))
        .route("/runs/{id}/steps/{step}", get(runs::step))
        .route("/runs/{id}/cancel", post(launch::cancel))
        .route("/runs/{id}/approve", post(launch::approve))
        .route("/mcp/servers", get(servers::list))
        .route("/mcp/servers/{name}/connect", post(servers::connect))
        .route("/mcp/servers/{name}/disconnect", post(servers::disconnect))
        .route("/mcp/tools", get(tools::list))
        .route("/mcp/tools/batch", post(tools::batch))
        .route("/mcp/tools/{name}", get(tools::show))
        .route("/mcp/tools/{name}/call", post(tools::call))
        .route("/mcp/captures", get(captures::list))
        .route("/events", get(events::stream))
}

fn limit(asked: Option<u32>) -> Result<u32, ApiError> {
    match asked.unwrap_or(DEFAULT_LIMIT) {
        limit @ 1..=HIGHEST_LIMIT => Ok(limit),
        _ => Err(ApiError::bad_request(format!("`limit` must be from 1 to {HIGHEST_LIMIT}"))),
    }
}
