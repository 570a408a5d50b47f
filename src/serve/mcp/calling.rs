//! Turns a client's tool call into a run.

use std::sync::Arc;

use serde_json::{Map, Value, json};

use super::channel::ClientChannel;
use super::{Shared, as_text, catalog, client_files, plain_names};
use crate::engine::{Approver, Engine, Mode, Options, Overrides, Report, Run, RunStatus};
use crate::finding::{Finding, Level};
use crate::llm::Sampler;
use crate::tools::{FailureKind, RunControl};
use crate::workspace::ProjectFs;

/// More findings than this would fill the client's context, and say little more.
const MAX_FINDINGS: usize = 100;

pub enum CallResult {
    /// A result, and whether it is an error.
    Data(Value, bool),
    /// An error that the client's model may be able to mend.
    Failure(String),
    NoSuchTool,
}

pub async fn call(
    shared: &Shared,
    name: &str,
    arguments: Map<String, Value>,
    channel: Arc<ClientChannel>,
) -> CallResult {
    let outcome = async {
        let name = &*plain_names::real_name(shared, name).await?;
        let project = shared.project()?;
        if let Some(files) = shared.files.as_ref().filter(|_| name == client_files::TOOL) {
            return Ok(files.take(&project, arguments.into()));
        }
        if !catalog::is_offered(shared, &project, name).map_err(|finding| vec![finding])? {
            return Ok(CallResult::NoSuchTool);
        }
        let on = |disk, control| run(shared, name, &arguments, &channel, disk, control);
        match &shared.files {
            Some(files) => files.run(shared, &project, &channel, on).await,
            None => on(shared.settings.engine.files()?, Arc::default()).await,
        }
    };
    outcome.await.unwrap_or_else(|findings| CallResult::Failure(as_text(&findings)))
}

async fn run(
    shared: &Shared,
    name: &str,
    arguments: &Map<String, Value>,
    channel: &Arc<ClientChannel>,
    disk: ProjectFs,
    control: Arc<RunControl>,
) -> Result<CallResult, Vec<Finding>> {
    let settings = &shared.settings;
    let overrides = Overrides {
        sampler: channel.can_sample.then(|| channel.clone() as Arc<dyn Sampler>),
        ..settings.overrides.clone()
    };
    let project = settings.engine.open_on(Arc::new(disk), overrides)?;
    let compiled = project.compile_for_call(name, arguments);
    if compiled.findings.iter().any(|finding| finding.rule == "usage/unknown-workflow") {
        return Ok(CallResult::NoSuchTool);
    } else if !compiled.findings.is_empty() {
        return Err(compiled.findings);
    }
    let approver = channel.can_elicit.then(|| channel.clone() as Arc<dyn Approver>);
    let mut mode = settings.options.mode;
    if settings.client_files {
        mode = Mode::HandBack { dry_run: mode.is_dry_run() };
    }
    let options = Options { control, mode, trigger: Some("mcp"), ..settings.options.clone() };
    let (run, recovery) =
        Engine::start(project.clone(), compiled.program, options, channel.clone(), approver)
            .map_err(|finding| vec![finding])?;
    for note in recovery.notes() {
        channel.warn(&note);
    }
    let mut outcome = match compiled.plans.first() {
        Some(plan) => {
            channel.expect_steps(plan.graph.node_count());
            of_report(run.execute(plan, arguments, &channel.interrupt).await)
        }
        None => call_tool(&run, name, arguments, channel).await,
    };
    let looks_for_records = name.starts_with("workflow.") || name.starts_with("adr.");
    if settings.client_files && looks_for_records && project.config.permissions.read.is_empty() {
        channel.warn(client_files::UNSEEN);
    }
    let warnings = channel.take_warnings();
    if let CallResult::Data(result, _) = &mut outcome
        && !warnings.is_empty()
    {
        result["warnings"] = json!(warnings);
    }
    Ok(outcome)
}

async fn call_tool(
    run: &Run,
    name: &str,
    arguments: &Map<String, Value>,
    channel: &ClientChannel,
) -> CallResult {
    let called = async {
        match run.find(name, &arguments.clone().into()).await {
            Ok(tool) => Some(run.call(&*tool, arguments.clone().into()).await),
            Err(failure) if failure.kind == FailureKind::Refused => None,
            Err(failure) => Some(Err(failure)),
        }
    };
    match channel.interrupt.run_until_cancelled(called).await {
        Some(Some(Ok(result))) => {
            CallResult::Data(json!({"result": result.value, "writes": run.writes()}), false)
        }
        Some(Some(Err(failure))) => CallResult::Failure(failure.message),
        Some(None) => CallResult::NoSuchTool,
        None => CallResult::Failure("the call was stopped".into()),
    }
}

fn of_report(mut report: Report) -> CallResult {
    let found = report.findings.len();
    if found > MAX_FINDINGS {
        report.findings.retain(|finding| finding.level > Level::Note);
        report.findings.sort_by_key(|finding| std::cmp::Reverse(finding.level));
        report.findings.truncate(MAX_FINDINGS);
    }
    let mut result = json!(report);
    result["findings_left_out"] = json!(found - report.findings.len());
    CallResult::Data(result, matches!(report.status, RunStatus::Invalid | RunStatus::Failed))
}
