//! What a run would pay, as far as a dry run can tell.

use std::sync::Arc;

use serde::Serialize;

use super::recheck::Recheck;
use super::step_state::StepState;
use super::{Mode, Options, Run};
use crate::event::{Estimate, NullListener};
use crate::finding::Finding;
use crate::workflow::{Action, Plan};

/// The unanswered questions of one step, with those of the workflow that it calls.
#[derive(Serialize)]
pub struct StepEstimate {
    pub step: String,
    #[serde(flatten)]
    pub estimate: Estimate,
    /// Whether it may ask more: after a tool call, in a later round, or once an earlier step has
    /// answered.
    pub may_ask_more: bool,
}

/// One for each step that has left a question unasked, or was not reached.
pub fn by_step(run: &Run, plan: &Plan, states: &[StepState]) -> Vec<StepEstimate> {
    let unasked = run.usage.unasked();
    let steps = plan.graph.node_weights().zip(states);
    let steps = steps.filter_map(|(step, state)| {
        let estimate = unasked.get(&step.id).copied().unwrap_or_default();
        let callee = step.callee().and_then(|name| run.program.plans.get(name));
        let may_ask_more = match &step.action {
            Action::Model(llm) => {
                let has_tools = llm.rules.tools.as_ref().is_none_or(|tools| !tools.is_empty());
                has_tools || step.repeat.is_some() || estimate.model_calls == 0
            }
            Action::Tool { .. } => callee.is_some_and(|callee| callee.has_model_steps()),
        };
        // A shard that owns none of a step's questions has nothing to pay there.
        let is_unreached =
            matches!(state, StepState::SkippedByMode(_)) && run.options.mode.shard().is_none();
        (estimate.model_calls > 0 || may_ask_more && is_unreached).then(|| StepEstimate {
            step: step.id.clone(),
            estimate,
            may_ask_more,
        })
    });
    steps.collect()
}

impl Recheck<'_> {
    /// Under `budget.confirm`, previews the run and asks a person if it would pay too much.
    pub(super) async fn confirm_price(&self) -> Result<(), Box<Finding>> {
        let Self { run, plan, interrupt, .. } = *self;
        let mut plans = run.program.plans.values().chain([plan]);
        let Some(confirmation) = &run.confirmation else { return Ok(()) };
        if run.options.harness.is_some() || !plans.any(|plan| plan.has_model_steps()) {
            return Ok(());
        }
        let mode = match run.options.mode.shard() {
            Some(shard) => Mode::Shard { shard, dry_run: true },
            None => Mode::DryRun,
        };
        let options = Options { mode, trigger: None, with_fixes: false, ..run.options.clone() };
        let (project, program) = (run.project.clone(), run.program.clone());
        let preview = Run::new(project, program, options, Arc::new(NullListener), None);
        self.execute(&preview).await;
        let mut foreseen = Estimate::default();
        preview.usage.unasked().into_values().for_each(|estimate| foreseen.add(estimate));
        let asking = run.options.control.unless_superseded(confirmation.admit_run(foreseen));
        match interrupt.run_until_cancelled(asking).await {
            Some(Ok(Err(refusal))) => {
                let hint = "`--dry-run` shows the price of each step, and `--yes` approves it";
                Err(Finding::error("usage/approval", refusal.message).hint(hint).into())
            }
            // After an interrupt the steps are still visited, to be reported as stopped.
            _ => Ok(()),
        }
    }
}
