//! A client's call, as a run.

use std::sync::Arc;

use serde_json::{Map, Value, json};

use super::channel::Line;
use super::{Shared, as_text, catalog, client_files};
use crate::engine::{Approver, Options, Overrides, Report, Run, RunStatus, Target};
use crate::finding::{Finding, Level};
use crate::llm::Lender;
use crate::tools::{FailureKind, Pace};
use crate::workspace::Disk;

/// More would fill the client's context, and say little more.
const MOST_FINDINGS: usize = 100;

pub enum Outcome {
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
    line: Arc<Line>,
) -> Outcome {
    let outcome = async {
        let project = shared.project()?;
        if let Some(files) = shared.files.as_ref().filter(|_| name == client_files::TOOL) {
            return Ok(files.take(&project, arguments.into()));
        }
        if !catalog::is_offered(shared, &project, name).map_err(|finding| vec![finding])? {
            return Ok(Outcome::NoSuchTool);
        }
        let on = |disk, pace| run(shared, name, &arguments, &line, disk, pace);
        match &shared.files {
            Some(files) => files.run(shared, &project, &line, on).await,
            None => on(shared.disk()?, Arc::default()).await,
        }
    };
    outcome.await.unwrap_or_else(|findings| Outcome::Failure(as_text(&findings)))
}

async fn run(
    shared: &Shared,
    name: &str,
    arguments: &Map<String, Value>,
    line: &Arc<Line>,
    disk: Disk,
    pace: Arc<Pace>,
) -> Result<Outcome, Vec<Finding>> {
    let settings = &shared.settings;
    let overrides = Overrides {
        change: arguments.get("change").and_then(Value::as_str).map(str::to_owned),
        lender: line.can_sample.then(|| line.clone() as Arc<dyn Lender>),
        ..settings.overrides.clone()
    };
    let project = settings.opener.open(Arc::new(disk), overrides)?;
    let workflow = name.strip_prefix("workflow.").map(|name| Target::Named(name.to_owned()));
    let compiled = project.compile(workflow.as_slice());
    if compiled.findings.iter().any(|finding| finding.rule == "usage/unknown-workflow") {
        return Ok(Outcome::NoSuchTool);
    } else if !compiled.findings.is_empty() {
        return Err(compiled.findings);
    }
    let recovered = project.recover().map_err(|finding| vec![finding])?;
    recovered.iter().for_each(|note| line.warn(note));
    let approver = line.can_elicit.then(|| line.clone() as Arc<dyn Approver>);
    let options = Options {
        pace,
        hands_back: settings.client_files,
        recorded_as: Some("mcp"),
        ..settings.options.clone()
    };
    let run = Run::new(project, compiled.program, options, line.clone(), approver);
    let mut outcome = match compiled.plans.first() {
        Some(plan) => {
            line.expect_steps(plan.graph.node_count());
            of_report(run.execute(plan, arguments, &line.interrupt).await)
        }
        None => call_tool(&run, name, arguments, line).await,
    };
    let looks_for_records = name.starts_with("workflow.") || name.starts_with("adr.");
    if settings.client_files && looks_for_records && run.toolbox.config.permissions.read.is_empty()
    {
        line.warn(client_files::UNSEEN);
    }
    if let (Outcome::Data(result, _), warnings @ [_, ..]) =
        (&mut outcome, &line.take_warnings()[..])
    {
        result["warnings"] = json!(warnings);
    }
    Ok(outcome)
}

async fn call_tool(run: &Run, name: &str, arguments: &Map<String, Value>, line: &Line) -> Outcome {
    let called = async {
        match run.find(name, &arguments.clone().into()).await {
            Ok(tool) => Some(run.call(&*tool, arguments.clone().into()).await),
            Err(failure) if failure.kind == FailureKind::Refused => None,
            Err(failure) => Some(Err(failure)),
        }
    };
    match line.interrupt.run_until_cancelled(called).await {
        Some(Some(Ok(result))) => {
            Outcome::Data(json!({"result": result.value, "writes": run.writes()}), false)
        }
        Some(Some(Err(failure))) => Outcome::Failure(failure.message),
        Some(None) => Outcome::NoSuchTool,
        None => Outcome::Failure("the call was stopped".into()),
    }
}

fn of_report(mut report: Report) -> Outcome {
    let found = report.findings.len();
    if found > MOST_FINDINGS {
        report.findings.retain(|finding| finding.level > Level::Note);
        report.findings.sort_by_key(|finding| std::cmp::Reverse(finding.level));
        report.findings.truncate(MOST_FINDINGS);
    }
    let mut result = json!(report);
    result["findings_left_out"] = json!(found - report.findings.len());
    Outcome::Data(result, matches!(report.status, RunStatus::Invalid | RunStatus::Failed))
}
