//! A workflow as a tool: its inputs are the arguments, and its outputs the result.

use std::mem;
use std::sync::{Arc, Weak};

use futures_util::future::BoxFuture;
use serde_json::Value;
use tokio_util::sync::CancellationToken;

use super::Run;
use super::schedule::{WorkflowResult, WorkflowRun};
use super::step_state::{StepState, gravest};
use crate::event::{Event, ToolSpec};
use crate::template;
use crate::tools::{Failure, FailureKind, Tool, ToolContext, ToolOutput};
use crate::workflow::Plan;

const MAX_DEPTH: usize = 8;

pub struct WorkflowTool {
    pub run: Weak<Run>,
    pub plan: Arc<Plan>,
}

impl Tool for WorkflowTool {
    fn spec(&self) -> &Arc<ToolSpec> {
        &self.plan.spec
    }

    fn check(&self, arguments: &Value) -> Result<(), String> {
        self.inputs(arguments).map(drop)
    }

    fn call<'a>(
        &'a self,
        arguments: Value,
        call: ToolContext<'a>,
    ) -> BoxFuture<'a, Result<ToolOutput, Failure>> {
        Box::pin(self.run(arguments, call))
    }
}

impl WorkflowTool {
    fn inputs(&self, arguments: &Value) -> Result<Value, String> {
        let given = arguments.as_object().cloned().unwrap_or_default();
        self.plan.inputs.resolve(&given).map_err(|errors| {
            errors.into_iter().map(|(message, _)| message).collect::<Vec<_>>().join("; ")
        })
    }

    async fn run(&self, arguments: Value, call: ToolContext<'_>) -> Result<ToolOutput, Failure> {
        if call.origin.depth == MAX_DEPTH {
            return Err(Failure::refused(format!("workflows nest more than {MAX_DEPTH} deep")));
        }
        let run = self.run.upgrade().ok_or_else(|| "the run has ended".to_owned())?;
        let inputs = template::from_json(&self.inputs(&arguments)?);
        // An interrupt stops this by dropping it, so its own token is never cancelled.
        let mut outcome =
            WorkflowRun::new(&run, &self.plan, inputs, Some(call), CancellationToken::new())
                .run(&|_| {})
                .await;
        let findings = mem::take(&mut outcome.findings);
        match self.result_of(outcome, call, run.options.mode.shard().is_some()) {
            Ok(value) => Ok(ToolOutput { findings, ..ToolOutput::from(value) }),
            Err(failure) => Err(failure.with_findings(findings)),
        }
    }

    /// The workflow's outputs, or one failure that names every step that failed.
    fn result_of(
        &self,
        outcome: WorkflowResult,
        call: ToolContext,
        is_shard: bool,
    ) -> Result<Value, Failure> {
        let mut failures = Vec::new();
        for (step, state) in self.plan.graph.node_weights().zip(&outcome.states) {
            let (name, id, detail) =
                (&self.plan.name, &step.id, state.detail().unwrap_or_default());
            let message = format!("step `{id}` of `{name}` {}: {detail}", state.status().name());
            match state {
                StepState::Failed(failure) => {
                    let mut failure = failure.clone();
                    let this_step = Some(format!("{name}/{id}"));
                    // A recursive workflow would otherwise repeat its name once for each level.
                    if failure.failed_step != this_step {
                        failure.message = message;
                        failure.failed_step = this_step;
                    }
                    failures.push(failure);
                }
                // A shard says once that it is partial.
                StepState::SkippedByMode(_) if is_shard => {}
                // The calling step will show as done, so a warning names what was skipped inside
                // it.
                StepState::NoModel | StepState::SkippedByMode(_) | StepState::FailureIgnored(_) => {
                    call.emit(&Event::Warning { message: &message });
                }
                StepState::Done | StepState::Skipped(_) | StepState::Stopped(_) => {}
            }
        }
        failures.extend(outcome.output_errors);
        if let Some(first) = failures.first() {
            let messages: Vec<&str> = failures.iter().map(|one| one.message.as_str()).collect();
            return Err(Failure {
                denial: failures.iter().filter_map(|one| one.denial).max(),
                failed_step: first.failed_step.clone(),
                ..Failure::new(gravest(&outcome.states), messages.join("\n"))
            });
        }
        if call.halt.is_some_and(CancellationToken::is_cancelled) {
            return Err(Failure::new(FailureKind::Fatal, "the run was stopped"));
        }
        if let Some(reason) = outcome.skipped {
            // The other steps' writes are kept, as they would be in the outermost workflow.
            call.transaction.commit()?;
            return Err(Failure::new(FailureKind::SkippedByMode, reason));
        }
        Ok(outcome.outputs.into())
    }
}
