use axum::Json;
use axum::extract::State;
use serde::Deserialize;
use serde_json::json;

use super::{Shared, limit};
use crate::history::search_captures_loosely;
use crate::serve::http::error::{ApiError, JsonResult};
use crate::serve::http::extract::Query;

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Listing {
    q: Option<String>,
    before: Option<i64>,
    limit: Option<u32>,
}

pub async fn list(State(app): Shared, Query(asked): Query<Listing>) -> JsonResult {
    app.spawn_blocking(async move |app| {
        let limit = limit(asked.limit)?;
        let captures = match (asked.q.filter(|words| !words.trim().is_empty()), asked.before) {
            (None, before) => app.history()?.captures(before, limit)?,
            (Some(words), None) => search_captures_loosely(&app.engine.root, &words, limit)?,
            (Some(_), Some(_)) => {
                return Err(ApiError::bad_request("a search is ranked, so it takes no `before`"));
            }
        };
        Ok(Json(json!({"captures": captures})))
    })
    .await
}
