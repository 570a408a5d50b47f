//! What would stop a step later and can be known before any step runs.

pub mod external_calls;
pub mod reachability;

use std::collections::HashSet;

use crate::agent::ModelBackend;
use crate::answers::OnMiss;
use crate::config::{FILE_NAME, ModelName};
use crate::engine::Run;
use crate::engine::item::needs_approval;
use crate::engine::schedule::WorkflowRun;
use crate::finding::Finding;
use crate::template::{Template, Value};
use crate::workflow::{Action, Plan, Step};

pub const NOBODY_TO_ASK: &str = "it needs approval and there is nobody to ask: no terminal, and no MCP client that takes questions; `--yes` approves it";

/// The model that a step will use. `written` is the step's own choice, if it makes one.
pub fn choose_model<'a>(
    run: &'a Run,
    written: Option<&str>,
) -> Result<(ModelName, ModelBackend<'a>), String> {
    let project = &run.project;
    let model = match written {
        Some(written) => project.config.model_name(written).map_err(|(message, hint)| format!("{message}; {hint}"))?,
        None => project.model.clone().ok_or_else(|| {
            format!("no model is set; pass `--model PROVIDER/MODEL`, or set SPECLOOM_MODEL, or `model` in {FILE_NAME}")
        })?,
    };
    let backend = project.backend(&model)?;
    if run.toolbox.answers.on_miss == OnMiss::Ask {
        backend.check()?;
    }
    Ok((model, backend))
}

pub fn check(workflow: &WorkflowRun) -> Vec<Finding> {
    let context = |step| workflow.context(workflow.view(), &Value::from(()), Some(step), None);
    let mut check = Preflight { workflow, visited: HashSet::new(), findings: Vec::new() };
    let is_settled = |condition: &Template| condition.uses.steps.is_empty() && !condition.uses.item;
    for step in workflow.plan.graph.node_weights() {
        let surely_runs = match &step.condition {
            None => true,
            Some(condition) if is_settled(condition) => match condition.truth(&context(step)) {
                Ok(true) => true,
                Ok(false) | Err(_) => continue,
            },
            Some(condition) if condition.uses.model && workflow.run.project.model.is_none() => {
                continue;
            }
            Some(_) => false,
        };
        check.step(workflow.plan, step, surely_runs);
    }
    check.findings
}

struct Preflight<'a> {
    workflow: &'a WorkflowRun<'a>,
    visited: HashSet<&'a str>,
    findings: Vec<Finding>,
}

impl<'a> Preflight<'a> {
    /// A model is demanded for a step that only may run, since data must not decide whether the
    /// set-up is right. Approval is demanded only for one that `surely_runs`.
    fn step(&mut self, plan: &Plan, step: &'a Step, surely_runs: bool) {
        let run = self.workflow.run;
        let mut refuse = |rule: &str, why: &str| {
            let message = format!("step `{}` cannot run: {why}", step.id);
            self.findings.push(Finding::error(rule, message).at(&plan.path, Some(step.line)));
        };
        if let Action::Model(llm) = &step.action {
            let named = llm.model.iter().chain(&llm.fallback).filter_map(Template::literal);
            let default = llm.model.is_none().then_some(None);
            for written in default.into_iter().chain(named.map(Some)) {
                if let Err(why) = choose_model(run, written) {
                    refuse("usage/model", &why);
                }
            }
        }
        if surely_runs
            && step.each.is_none()
            && run.approver.is_none()
            && needs_approval(step, self.workflow)
        {
            refuse("usage/approval", NOBODY_TO_ASK);
        }
        let callee = step.callee().filter(|name| surely_runs && self.visited.insert(name));
        if let Some(callee) = callee.and_then(|name| run.program.plans.get(name)) {
            // Its inputs are not known yet, so neither are its conditions.
            for inner in callee.graph.node_weights().filter(|inner| inner.condition.is_none()) {
                self.step(callee, inner, true);
            }
        }
    }
}
