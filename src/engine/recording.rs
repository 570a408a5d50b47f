//! Puts a run, or a lone call, in history, whichever command or server started it.

use std::sync::Arc;
use std::time::Instant;

use serde_json::{Map, Value};

use super::{Project, Report, Run, RunStatus};
use crate::event::{CallDetails, Caller, Event, Listener, Origin, Status};
use crate::finding::{Finding, Level};
use crate::history::{self, History, Kind, Recorder, RunEnd, RunStart, State, Step};
use crate::storage::lock;
use crate::tools::{Failure, FailureKind, Tool, ToolOutput, redactor_for};
use crate::workflow::{Action, Plan};
use crate::workspace::{Original, Transaction, Workspace, Write, WriteTarget};

/// Dropping a recording before it has ended marks the run as interrupted.
pub(super) struct Recording<'a> {
    run: &'a Run,
    recorder: Option<Arc<Recorder>>,
    began: Instant,
    /// Whether history holds the run's files.
    is_recorded: bool,
}

impl<'a> Recording<'a> {
    pub fn of_workflow(run: &'a Run, plan: &Plan, given: &Map<String, Value>) -> Self {
        let steps = plan.graph.node_indices().map(|index| {
            let (step, needs) = (&plan.graph[index], plan.dependencies(index));
            Step {
                id: step.id.clone(),
                description: step.description.clone(),
                tool: match &step.action {
                    Action::Tool { name, .. } => Some(name.clone()),
                    Action::Model(_) => None,
                },
                needs: needs.iter().map(|(earlier, _)| plan.graph[*earlier].id.clone()).collect(),
                marks: step.marks().into_iter().map(str::to_owned).collect(),
                ..Step::default()
            }
        });
        Self::start(run, Kind::Workflow, &plan.name, given.clone().into(), steps)
    }

    pub fn of_call(run: &'a Run, tool: &str, arguments: &Value) -> Self {
        let (id, status) = (tool.to_owned(), State::Running);
        let step = Step { tool: Some(id.clone()), id, status, ..Step::default() };
        Self::start(run, Kind::Call, tool, arguments.clone(), [step].into_iter())
    }

    fn start(
        run: &'a Run,
        kind: Kind,
        name: &str,
        inputs: Value,
        steps: impl Iterator<Item = Step>,
    ) -> Self {
        let numbered = lock(&run.numbered).take();
        let mut slot = lock(&run.usage.recorder);
        // A call that is made while another is being recorded is a part of that one.
        let started = run.options.trigger.filter(|_| slot.is_none()).map(|via| {
            let (name, preview) = (name.to_owned(), run.options.mode.is_preview());
            let run_start = RunStart { kind, name, via, preview, inputs, steps: steps.collect() };
            Recorder::start(
                &run.project.disk,
                run_start,
                run.toolbox.placeholders.redactor.clone(),
                move |id| numbered.into_iter().for_each(|numbered| numbered(id)),
            )
        });
        let (recorder, fault) = match started {
            Some(Ok(recorder)) => (Some(slot.insert(Arc::new(recorder)).clone()), None),
            None | Some(Err(history::Error::Off | history::Error::NoProject)) => (None, None),
            Some(Err(fault)) => (None, Some(fault)),
        };
        drop(slot);
        if let Some(fault) = &fault {
            warn(run, fault);
        }
        run.workspace.mark_commits();
        Self { run, recorder, began: Instant::now(), is_recorded: false }
    }

    pub fn end_workflow(mut self, report: &Report, is_interrupted: bool) {
        if self.recorder.is_none() {
            return;
        }
        let status = match report.status {
            _ if is_interrupted || self.run.options.control.is_superseded() => State::Interrupted,
            RunStatus::Ok => State::Ok,
            RunStatus::Findings => State::Findings,
            RunStatus::Invalid => State::Invalid,
            RunStatus::Failed => State::Failed,
        };
        let mut findings = report.findings.clone();
        self.run.add_excerpts(&mut findings, Level::Note);
        self.end(status, report.outputs.clone().into(), findings, report.writes.clone());
    }

    pub fn end_call(mut self, origin: &Origin, result: Result<&ToolOutput, &Failure>) {
        let Some(recorder) = &self.recorder else { return };
        let status = match result {
            Ok(_) => Status::Ok,
            Err(failure) if failure.kind == FailureKind::SkippedByMode => Status::Skipped,
            Err(_) => Status::Failed,
        };
        let (detail, elapsed) = (result.err().map(|one| &*one.message), self.began.elapsed());
        recorder
            .on_event(origin, &Event::StepFinished { status, detail, is_left_out: false, elapsed });
        let mut findings =
            result.map_or_else(|failure| &failure.findings, |output| &output.findings).clone();
        self.run.add_excerpts(&mut findings, Level::Note);
        let has_errors = findings.iter().any(|finding| finding.level == Level::Error);
        let status =
            if status == Status::Ok && has_errors { State::Findings } else { status.into() };
        self.end(status, Value::Null, findings, self.run.writes());
    }

    fn end(&mut self, status: State, outputs: Value, findings: Vec<Finding>, writes: Vec<Write>) {
        let (run, Some(recorder)) = (self.run, self.recorder.take()) else { return };
        lock(&run.usage.recorder).take();
        let edits = if run.options.mode.is_preview() { Vec::new() } else { run.workspace.edits() };
        let usage = run.usage.totals().usage;
        let conclusion = RunEnd { status, outputs, findings, writes, edits, usage };
        match recorder.finish(conclusion) {
            Ok(()) => self.is_recorded = true,
            Err(fault) => warn(run, &fault),
        }
    }
}

impl Drop for Recording<'_> {
    fn drop(&mut self) {
        if self.recorder.is_some() {
            self.end(State::Interrupted, Value::Null, Vec::new(), self.run.writes());
        }
        self.run.workspace.settle_marks(self.is_recorded);
    }
}

fn warn(run: &Run, fault: &history::Error) {
    let message = format!("this run is not recorded: {fault}");
    run.emit(&Origin::outermost("history"), &Event::Warning { message: &message });
}

impl Run {
    /// Calls `numbered` with the run's id in history, or drops it if the run is not recorded.
    pub fn when_numbered(&self, numbered: impl FnOnce(i64) + Send + 'static) {
        *lock(&self.numbered) = Some(Box::new(numbered));
    }

    /// Finds a tool for a call outside any workflow. A failure goes into history as a refused call.
    pub async fn find(&self, name: &str, arguments: &Value) -> Result<Arc<dyn Tool>, Failure> {
        self.toolbox.registry.find(name).await.inspect_err(|failure| {
            let (origin, error) = (Origin::outermost(name), Some(failure.message.as_str()));
            let recording = Recording::of_call(self, name, arguments);
            let details = &CallDetails::refused(Caller::Step, None, arguments);
            self.emit(&origin, &Event::ToolCalled { tool: name, error, details });
            recording.end_call(&origin, Err(failure));
        })
    }
}

impl Project {
    /// Keeps a call's result in history, and returns the capture's id.
    pub fn capture(
        &self,
        tool: &str,
        arguments: &Value,
        output: &Value,
    ) -> Result<i64, history::Error> {
        let redactor = redactor_for(&self.config, &self.servers);
        History::capture(&self.disk, tool, (arguments, output), &redactor)
    }

    /// Puts files back as they were before a run, where the current path policy allows it.
    pub fn restore<'a>(
        &self,
        originals: &'a [Original],
        target: WriteTarget,
    ) -> Result<Vec<&'a Original>, Vec<String>> {
        let workspace = Workspace::new(self.disk.clone(), self.fence.clone(), target);
        Transaction::outermost(&workspace).restore(originals)
    }
}
