//! Reading history.

use axum::Json;
use axum::extract::State;
use serde::Deserialize;
use serde_json::json;

use super::{Shared, limit};
use crate::history::{Filter, History, Summary};
use crate::serve::http::error::{ApiError, JsonResult};
use crate::serve::http::extract::{Path, Query};
use crate::storage::lock;
use crate::text::format::suggest;

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Listing {
    name: Option<String>,
    q: Option<String>,
    before: Option<i64>,
    limit: Option<u32>,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Part {
    item: Option<usize>,
}

pub async fn list(State(app): Shared, Query(asked): Query<Listing>) -> JsonResult {
    app.spawn_blocking(async move |app| {
        let (name, limit) = (asked.name.as_deref(), limit(asked.limit)?);
        let runs = app.history()?.runs(&Filter {
            name,
            text: asked.q.as_deref(),
            before: asked.before,
            limit,
        })?;
        let listed = runs.iter().map(|run| {
            let (live, mut listed) = (lock(&app.live).get(&run.id).cloned(), json!(run));
            listed["awaits_approval"] =
                live.is_some_and(|live| !live.approvals().is_empty()).into();
            listed
        });
        Ok(Json(json!({"runs": listed.collect::<Vec<_>>()})))
    })
    .await
}

pub async fn show(State(app): Shared, Path(id): Path<String>) -> JsonResult {
    let id = number(&id)?;
    app.spawn_blocking(async move |app| {
        let history = app.history()?;
        let mut run = history.whole(&found(&history, id)?)?;
        let live = lock(&app.live).get(&id).cloned().filter(|_| run["status"] == "running");
        run["cancellable"] = live.is_some().into();
        run["approvals"] = live.map(|live| live.approvals()).unwrap_or_default().into();
        run["repeatable"] = lock(&app.previews).contains_key(&id).into();
        Ok(Json(run))
    })
    .await
}

pub async fn step(
    State(app): Shared,
    Path((id, name)): Path<(String, String)>,
    Query(Part { item }): Query<Part>,
) -> JsonResult {
    let id = number(&id)?;
    app.spawn_blocking(async move |app| {
        let history = app.history()?;
        let run = found(&history, id)?;
        let steps = history.steps(&run)?;
        let step = steps.iter().find(|step| step.id == name).ok_or_else(|| {
            let hint = suggest(&name, steps.iter().map(|step| &step.id));
            ApiError::not_found(format!("run {id} has no step `{name}`; {hint}"))
        })?;
        let mut shown = json!(step);
        match item {
            None => shown["items"] = json!(history.items(&run, &name)?),
            Some(index) if index < step.item_count.unwrap_or(0) => {}
            Some(index) => {
                let message = format!("`{name}` has no item {index}; they are numbered from 0");
                return Err(ApiError::not_found(message));
            }
        }
        shown["transcript"] = json!(history.entries(id, &name, item)?);
        Ok(Json(shown))
    })
    .await
}

pub fn number(id: &str) -> Result<i64, ApiError> {
    id.parse().map_err(|_| {
        let message =
            format!("`{id}` is not a run's number; `GET /runs?limit=1` gives the last run");
        ApiError::bad_request(message)
    })
}

pub fn found(history: &History, id: i64) -> Result<Summary, ApiError> {
    let missing = || format!("there is no run {id} in history; it may have been pruned");
    history.run(id)?.ok_or_else(|| ApiError::not_found(missing()))
}
