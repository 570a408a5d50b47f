use axum::Json;
use axum::extract::State;
use axum::http::StatusCode;
use serde_json::{Value, json};

use super::Shared;
use crate::serve::http::error::{ApiError, JsonResult};
use crate::serve::http::extract::Path;
use crate::text::format::suggest;
use crate::tools::mcp::{Server, Servers, Status};

pub async fn list(State(app): Shared) -> JsonResult {
    app.spawn_blocking(async |app| {
        Ok(Json(json!({"servers": app.open()?.servers.iter().map(described).collect::<Value>()})))
    })
    .await
}

pub async fn connect(State(app): Shared, Path(name): Path<String>) -> JsonResult {
    app.spawn_blocking(async move |app| {
        let project = app.open()?;
        let server = found(&project.servers, &name)?;
        // Whoever asks again after a failure has probably fixed its cause, so the backoff is reset.
        if matches!(server.status(), Status::Error(_)) {
            server.disconnect().await;
        }
        let listed = app.until_stopped(server.tools()).await?;
        listed.map_err(|why| ApiError::new(StatusCode::BAD_GATEWAY, why))?;
        Ok(Json(described(server)))
    })
    .await
}

pub async fn disconnect(State(app): Shared, Path(name): Path<String>) -> JsonResult {
    app.spawn_blocking(async move |app| {
        let project = app.open()?;
        let server = found(&project.servers, &name)?;
        server.disconnect().await;
        Ok(Json(described(server)))
    })
    .await
}

pub fn described(server: &Server) -> Value {
    let (status, error) = match server.status() {
        Status::Disconnected => ("disconnected", None),
        Status::Connecting => ("connecting", None),
        Status::Connected => ("connected", None),
        Status::Error(why) => ("error", Some(why)),
    };
    json!({"name": server.name(), "status": status, "error": error})
}

fn found<'a>(servers: &'a Servers, name: &str) -> Result<&'a Server, ApiError> {
    servers.get(name).ok_or_else(|| {
        let hint = suggest(name, servers.iter().map(Server::name));
        ApiError::not_found(format!("there is no server `{name}`; {hint}"))
    })
}
