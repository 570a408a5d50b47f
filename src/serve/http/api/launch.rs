//! Starting a run, and steering one that this server started.

use std::sync::Arc;

use axum::Json;
use axum::extract::State;
use axum::http::StatusCode;
use serde::Deserialize;
use serde_json::{Map, Value, json};
use tokio::sync::{Semaphore, watch};

use super::{Shared, runs};
use crate::engine::{Compiled, Job, Mode, Options, Overrides, Resend, Target};
use crate::finding::{Finding, Safety};
use crate::history::{self, Recorder};
use crate::serve::http::app::{self, App};
use crate::serve::http::error::{ApiError, JsonResult};
use crate::serve::http::extract::{Body, Path};
use crate::serve::http::live::Live;
use crate::storage::lock;
use crate::text::format::suggest;

/// Each run holds a thread, and enough must be left to answer the requests that end them.
const MAX_RUNS: usize = 128;
const MAX_PREVIEWS: usize = 100;
static RUNS: Semaphore = Semaphore::const_new(MAX_RUNS);

#[derive(Clone, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Start {
    workflow: String,
    #[serde(default)]
    inputs: Map<String, Value>,
    model: Option<String>,
    #[serde(default)]
    dry_run: bool,
    fix: Option<Safety>,
    #[serde(default)]
    ask_to_resend: bool,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Verdict {
    approval: u64,
    approved: bool,
}

pub async fn start(
    State(app): Shared,
    Body(start): Body<Start>,
) -> Result<(StatusCode, Json<Value>), ApiError> {
    let place = RUNS.try_acquire().map_err(|_| {
        let message = format!("{MAX_RUNS} runs are under way; wait for one, or cancel one");
        ApiError::new(StatusCode::TOO_MANY_REQUESTS, message)
    })?;
    let (numbered, id) = watch::channel(None);
    let live = Arc::new(Live::new(app.stop.child_token(), id, app.events.clone()));
    let (approver, own, lister) = (live.clone(), live.clone(), app.clone());
    let for_real = start.dry_run.then(|| Start { dry_run: false, ..start.clone() });
    let job = app.clone().spawn_blocking(async move |app| prepare(app, start, approver)).await?;
    let listed = live.clone();
    job.run.when_numbered(move |id| {
        lock(&lister.live).insert(id, listed);
        let mut previews = lock(&lister.previews);
        previews.extend(for_real.map(|start| (id, start)));
        if previews.len() > MAX_PREVIEWS {
            previews.pop_first();
        }
        numbered.send_replace(Some(id));
    });
    // It is under way already, and its result goes to history.
    drop(app.spawn_blocking(async move |app| {
        let _place = place;
        job.execute(&own.interrupt).await;
        lock(&app.live).retain(|_, live| !Arc::ptr_eq(live, &own));
        Ok(())
    }));
    Ok((StatusCode::ACCEPTED, Json(json!({"id": live.id().await}))))
}

/// Starts what a preview of this server's was a preview of.
pub async fn for_real(
    State(app): Shared,
    Path(id): Path<String>,
) -> Result<(StatusCode, Json<Value>), ApiError> {
    let id = runs::number(&id)?;
    let known = lock(&app.previews).get(&id).cloned();
    let again = known.ok_or_else(|| {
        ApiError::conflict(format!(
            "run {id} is no preview that this server has made; start it from the form"
        ))
    })?;
    start(State(app), Body(again)).await
}

fn prepare(app: &App, start: Start, live: Arc<Live>) -> Result<Job, ApiError> {
    let Start { workflow, inputs, model, dry_run, fix, ask_to_resend } = start;
    let project = app.open_with(Overrides { model, ..Overrides::default() })?;
    let known = project.all_workflows()?;
    if !known.iter().any(|target| target.name() == workflow) {
        let hint = suggest(&workflow, known.iter().map(Target::name));
        return Err(ApiError::not_found(format!("there is no workflow `{workflow}`; {hint}")));
    }
    let Compiled { program, plans, findings } =
        project.compile_for(&[Target::Named(workflow)], &inputs);
    let Some(plan) = plans.into_iter().next().filter(|_| findings.is_empty()) else {
        return Err(findings.into());
    };
    if let Err(errors) = plan.inputs.resolve(&inputs) {
        let findings = errors.into_iter().map(|(why, _)| Finding::error("usage/input", why));
        return Err(findings.collect::<Vec<_>>().into());
    }
    Recorder::check(&project.disk).map_err(unrecorded)?;
    let options = Options {
        mode: Mode::from_dry_run(dry_run),
        fix,
        with_fixes: fix.is_some(),
        resend: if ask_to_resend { Resend::Ask } else { Resend::Never },
        ..app::options()
    };
    let run = app::new_run(&project, program, options, Some(live))?;
    Ok(Job { run, plan, inputs })
}

fn unrecorded(why: history::Error) -> ApiError {
    let fix = match why {
        history::Error::Off => "; start the server without that, or use `specloom run`",
        _ => "",
    };
    let message =
        format!("nothing ran, as it could not be seen, approved or cancelled: {why}{fix}");
    ApiError::new(StatusCode::SERVICE_UNAVAILABLE, message)
}

pub async fn cancel(State(app): Shared, Path(id): Path<String>) -> JsonResult {
    let id = runs::number(&id)?;
    app.spawn_blocking(async move |app| {
        live(app, id)?.interrupt.cancel();
        Ok(Json(json!({})))
    })
    .await
}

pub async fn approve(
    State(app): Shared,
    Path(id): Path<String>,
    Body(Verdict { approval, approved }): Body<Verdict>,
) -> JsonResult {
    let id = runs::number(&id)?;
    app.spawn_blocking(async move |app| {
        if live(app, id)?.answer(approval, approved) {
            return Ok(Json(json!({})));
        }
        let message =
            format!("run {id} is not waiting for approval {approval}; see its `approvals`");
        Err(ApiError::conflict(message))
    })
    .await
}

fn live(app: &App, id: i64) -> Result<Arc<Live>, ApiError> {
    if let Some(live) = lock(&app.live).get(&id) {
        return Ok(live.clone());
    }
    runs::found(&app.history()?, id)?;
    Err(ApiError::conflict(format!("run {id} has ended, or is steered from where it was started")))
}
