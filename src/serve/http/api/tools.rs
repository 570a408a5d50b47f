//! Tools, through the same checks as a step's call.

use std::sync::Arc;

use axum::Json;
use axum::extract::State;
use axum::http::StatusCode;
use serde::Deserialize;
use serde_json::{Map, Value, json};

use tokio_util::sync::CancellationToken;

use super::Shared;
use crate::config::BUILT_IN_SERVERS;
use crate::engine::{Options, Project, Resend, Run};
use crate::serve::http::app::{self, App};
use crate::serve::http::error::{ApiError, JsonResult};
use crate::serve::http::extract::{Body, Path, Query};
use crate::storage::lock;
use crate::tools::mcp::Status;
use crate::tools::{FailureKind, ToolOutput, take_findings};

const MAX_BATCH_CALLS: usize = 100;

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub struct CallOptions {
    #[serde(default)]
    capture: bool,
    /// Send the call although an earlier one may have been done.
    #[serde(default)]
    resend: bool,
    /// A name by which the page can cancel the call.
    ticket: Option<String>,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Single {
    #[serde(default)]
    arguments: Map<String, Value>,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Batch {
    calls: Vec<Named>,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct Named {
    tool: String,
    #[serde(default)]
    arguments: Map<String, Value>,
}

/// Lists the tools without starting any MCP server, as looking at a list should run no program.
pub async fn list(State(app): Shared) -> JsonResult {
    app.spawn_blocking(async |app| {
        let project = app.open()?;
        let program = project.compile(&project.all_workflows()?).program;
        let run = app::new_run(&project, program, app::options(), None)?;
        let connected = project.servers.iter().filter(|one| one.status() == Status::Connected);
        let servers = BUILT_IN_SERVERS.into_iter().chain(connected.map(|one| one.name()));
        let patterns: Vec<String> = servers.map(|server| format!("{server}.*")).collect();
        let (specs, _) = app.until_stopped(run.registry().matching(&patterns)).await?;
        Ok(Json(json!({"tools": specs.iter().map(|spec| spec.to_json()).collect::<Value>()})))
    })
    .await
}

pub async fn show(State(app): Shared, Path(name): Path<String>) -> JsonResult {
    app.spawn_blocking(async move |app| {
        let run = run_for(&app.open()?, &name, app::options())?;
        match app.until_stopped(run.registry().find(&name)).await? {
            Ok(tool) => Ok(Json(tool.spec().to_json())),
            Err(why) if why.kind == FailureKind::Refused => Err(ApiError::not_found(why.message)),
            Err(why) => Err(ApiError::new(StatusCode::BAD_GATEWAY, why.message)),
        }
    })
    .await
}

pub async fn call(
    State(app): Shared,
    Path(tool): Path<String>,
    Query(options): Query<CallOptions>,
    Body(Single { arguments }): Body<Single>,
) -> JsonResult {
    app.spawn_blocking(async move |app| {
        Ok(Json(make(app, Named { tool, arguments }, &options).await?))
    })
    .await
}

/// Makes the calls in order, since a later one may read what an earlier one wrote.
pub async fn batch(
    State(app): Shared,
    Query(options): Query<CallOptions>,
    Body(Batch { calls }): Body<Batch>,
) -> JsonResult {
    if calls.len() > MAX_BATCH_CALLS {
        return Err(ApiError::bad_request(format!(
            "a batch holds at most {MAX_BATCH_CALLS} calls"
        )));
    }
    app.spawn_blocking(async move |app| {
        let mut results = Vec::new();
        for call in calls {
            let made = make(app, call, &options).await;
            results.push(made.unwrap_or_else(|why| outcome("refused", Err(why.message()), None)));
        }
        Ok(Json(json!({"results": results})))
    })
    .await
}

async fn make(
    app: &App,
    Named { tool, arguments }: Named,
    CallOptions { capture, resend, ticket }: &CallOptions,
) -> Result<Value, ApiError> {
    let (project, arguments) = (app.open()?, Value::from(arguments));
    let resend = if *resend { Resend::Always } else { Resend::Never };
    let run = run_for(&project, &tool, Options { resend, ..app::options() })?;
    let (numbered, id) = std::sync::mpsc::channel();
    run.when_numbered(move |id| numbered.send(id).unwrap_or_default());
    let calling = async {
        // A server that does not start has failed, and refused nothing.
        let found = run.find(&tool, &arguments).await?;
        run.call(&*found, arguments.clone())
            .await
            .map_err(|why| if why.is_refusal() { why.with_kind(FailureKind::Refused) } else { why })
    };
    let cancel = CancellationToken::new();
    lock(&app.calls).extend(ticket.clone().map(|ticket| (ticket, cancel.clone())));
    let (result, id) =
        (app.until_stopped(cancel.run_until_cancelled(calling)).await?, id.try_recv().ok());
    ticket.iter().for_each(|ticket| drop(lock(&app.calls).remove(ticket)));
    let Some(mut result) = result else {
        return Ok(outcome("interrupted", Err("the call was cancelled".into()), id));
    };
    let findings = take_findings(&mut result);
    let is_in_doubt = result.as_ref().is_err_and(|why| why.kind == FailureKind::NeedsConfirmation);
    let mut shown = match result {
        Err(why) if why.kind == FailureKind::Refused => outcome("refused", Err(why.message), id),
        Err(why) => outcome("failed", Err(why.message), id),
        Ok(ToolOutput { value: output, text, .. }) => {
            // The call has been made, so its output is given even if it cannot be kept.
            let kept = capture.then(|| project.capture(&tool, &arguments, &output));
            let mut outcome = outcome("ok", Ok(output), id);
            if let Some(text) = text {
                outcome["text"] = text.into();
            }
            match kept {
                Some(Ok(capture)) => outcome["capture"] = capture.into(),
                Some(Err(why)) => outcome["error"] = format!("not captured: {why}").into(),
                None => {}
            }
            outcome
        }
    };
    if !findings.is_empty() {
        shown["findings"] = json!(findings);
    }
    if is_in_doubt {
        shown["in_doubt"] = true.into();
    }
    Ok(shown)
}

pub async fn cancel(State(app): Shared, Path(ticket): Path<String>) -> JsonResult {
    let call = lock(&app.calls).get(&ticket).cloned();
    call.ok_or_else(|| ApiError::conflict("that call is not under way"))?.cancel();
    Ok(Json(json!({})))
}

fn outcome(status: &str, result: Result<Value, String>, run: Option<i64>) -> Value {
    let (output, error) = (result.as_ref().ok(), result.as_ref().err());
    json!({"status": status, "output": output, "error": error, "run": run, "capture": null})
}

fn run_for(project: &Arc<Project>, tool: &str, options: Options) -> Result<Arc<Run>, ApiError> {
    let compiled = project.compile_for_call(tool, &Map::new());
    if !compiled.findings.is_empty() {
        return Err(compiled.findings.into());
    }
    app::new_run(project, compiled.program, options, None)
}
