use axum::Json;
use axum::extract::State;
use serde_json::{Value, json};

use super::Shared;
use crate::serve::http::error::{ApiError, JsonResult};

/// A workflow with errors is listed too, so that it does not seem to have vanished.
pub async fn list(State(app): Shared) -> JsonResult {
    app.spawn_blocking(async |app| {
        let project = app.open()?;
        let targets = project.all_workflows()?;
        let plans = project.compile(&targets).program.plans;
        let workflows = targets.iter().map(|target| {
            let plan = plans.get(target.name());
            let errors = || ApiError::from(project.compile(std::slice::from_ref(target)).findings);
            json!({
                "name": target.name(),
                "valid": plan.is_some(),
                "error": plan.is_none().then(|| errors().message()),
                "path": plan.map(|plan| &plan.path),
                "description": plan.and_then(|plan| plan.description.as_ref()),
                "input_schema": plan.map(|plan| &plan.spec.input_schema),
            })
        });
        Ok(Json(json!({"workflows": workflows.collect::<Value>()})))
    })
    .await
}
