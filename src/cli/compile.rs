use std::sync::Arc;

use serde_json::json;

use super::args::{CompileArgs, Format};
use super::console::{self, BOLD, GREEN, paint};
use super::progress::Detail;
use super::session::Session;
use super::{Exit, Invalid, results};
use crate::engine::RunStatus;
use crate::finding::Finding;
use crate::text::format::{count, quoted_list};
use crate::workflow::Plan;

pub async fn compile(session: &Session, arguments: &CompileArgs) -> Result<Exit, Invalid> {
    let named = arguments.workflows.iter().map(|written| session.target(written));
    let mut targets = named.collect::<Result<Vec<_>, _>>()?;
    let project = session.open(None, &targets)?;
    if targets.is_empty() {
        targets = project.own_workflows()?;
    }
    if targets.is_empty() {
        console::warn(&format!(
            "there are no workflows in `{}/` to compile",
            project.config.paths.workflows
        ));
    }
    let compiled = if arguments.connect {
        let connecting = session.interrupt.run_until_cancelled(project.compile_connected(&targets));
        let Some(compiled) = connecting.await else { return Ok(Exit::Interrupted) };
        compiled
    } else {
        project.compile(&targets)
    };
    if arguments.format == Format::Json {
        print_json(&compiled.plans, &compiled.findings);
    } else if !compiled.findings.is_empty() {
        results::print_errors(&compiled.findings);
    } else if session.detail > Detail::Quiet {
        for plan in &compiled.plans {
            let steps = count(plan.graph.node_count(), "step");
            console::out(&format!(
                "{} {}: {steps}\n",
                paint(GREEN.bold(), "ok"),
                paint(BOLD, &plan.name)
            ));
        }
        let servers: Vec<&String> = compiled.program.servers.iter().collect();
        if !arguments.connect && !servers.is_empty() {
            console::say(&console::plain(format!(
                "calls to {} were not checked; `--connect` does that",
                quoted_list(&servers)
            )));
        }
    }
    Ok(if compiled.findings.is_empty() { Exit::Clean } else { Exit::Invalid })
}

pub fn print_json(plans: &[Arc<Plan>], findings: &[Finding]) {
    let status = if findings.is_empty() { RunStatus::Ok } else { RunStatus::Invalid };
    let compiled: Vec<&str> = plans.iter().map(|plan| plan.name.as_str()).collect();
    console::json(&json!({"status": status, "compiled": compiled, "findings": findings}));
}
