//! Runs one plan: each step starts as soon as the last step that it waits for has ended.

use std::sync::Arc;
use std::time::Instant;

use futures_util::StreamExt;
use futures_util::stream::FuturesUnordered;
use petgraph::Direction;
use petgraph::graph::NodeIndex;
use serde_json::{Map, Value as Json};
use tokio_util::sync::CancellationToken;

use super::Run;
use super::harness::EndedStep;
use super::item::Item;
use super::report::Printed;
use super::step::{self, StepResult};
use super::step_state::StepState;
use super::write_conflicts::WriteOwners;
use crate::event::{Event, Origin, Status};
use crate::finding::Finding;
use crate::template::{self, Context, Data, KnownValues, Value};
use crate::text::format::single_spaced;
use crate::text::schema::Schema;
use crate::tools::{Failure, ToolContext};
use crate::workflow::{Edge, Plan, Step};
use crate::workspace::View;

/// One run of one plan, outermost or called.
pub struct WorkflowRun<'a> {
    pub run: &'a Run,
    pub plan: &'a Arc<Plan>,
    inputs: Value,
    /// The tool call that started this workflow, if another workflow called it.
    pub caller: Option<ToolContext<'a>>,
    pub write_owners: Arc<WriteOwners>,
    /// Stops every step.
    pub interrupt: CancellationToken,
    /// Stops all but the `always` steps. An interrupt cancels it, and so does a failure under
    /// `--fail-fast`.
    pub stop: CancellationToken,
    /// The values of `let` that have been worked out.
    constants: Arc<KnownValues>,
}

pub struct WorkflowResult {
    /// In the order of the plan's steps.
    pub states: Vec<StepState>,
    /// The workflow's outputs. One is null if a step that it needs has no result.
    pub outputs: Map<String, Json>,
    pub summary: Option<String>,
    pub printed: Printed,
    pub output_errors: Vec<Failure>,
    /// Why an output is missing although nothing failed.
    pub skipped: Option<String>,
    /// At the project's rule levels.
    pub findings: Vec<Finding>,
}

impl WorkflowResult {
    /// Whether every step was done, or had nothing to do.
    pub fn is_whole(&self) -> bool {
        self.states.iter().all(StepState::is_complete) && self.output_errors.is_empty()
    }
}

/// Is given each step's findings as the step ends, before the project's rule levels are applied.
pub type OnFindings<'a> = &'a (dyn Fn(&[Finding]) + Sync);

/// By node index; none until the step has ended.
type StepResults = Vec<Option<StepResult>>;

impl<'a> WorkflowRun<'a> {
    pub fn new(
        run: &'a Run,
        plan: &'a Arc<Plan>,
        inputs: Value,
        caller: Option<ToolContext<'a>>,
        interrupt: CancellationToken,
    ) -> Self {
        let stop = caller.and_then(|caller| caller.halt).unwrap_or(&interrupt).child_token();
        let (write_owners, constants) = (WriteOwners::new(plan), Arc::default());
        Self { run, plan, inputs, caller, write_owners, interrupt, stop, constants }
    }

    pub async fn run(&self, on_findings: OnFindings<'_>) -> WorkflowResult {
        let graph = &self.plan.graph;
        let waits = |step| graph.neighbors_directed(step, Direction::Incoming).count();
        let mut waiting_for: Vec<usize> = graph.node_indices().map(waits).collect();
        let mut ready: Vec<NodeIndex> =
            graph.node_indices().filter(|step| waiting_for[step.index()] == 0).collect();
        let mut results: StepResults = graph.node_indices().map(|_| None).collect();
        let mut running = FuturesUnordered::new();
        loop {
            ready.sort();
            for step in ready.drain(..) {
                running.push(self.start(
                    step,
                    self.gather(step, &results),
                    self.left_out_before(step, &results),
                ));
            }
            let Some((step, mut finished)) = running.next().await else { break };
            if graph[step].always {
                finished.passes_on = self.blocker(step, &results);
            }
            on_findings(&finished.findings);
            results[step.index()] = Some(finished);
            for next in graph.neighbors(step) {
                waiting_for[next.index()] -= 1;
                if waiting_for[next.index()] == 0 {
                    ready.push(next);
                }
            }
        }
        self.conclude(results.into_iter().flatten().collect())
    }

    /// The value of `steps` for a step, holding only those that it refers to, or why it cannot run.
    fn gather(&self, step: NodeIndex, results: &StepResults) -> Result<Value, StepState> {
        if let Some(blocked) = self.blocker(step, results).filter(|_| !self.plan.graph[step].always)
        {
            return Err(blocked);
        }
        let mut visible = Vec::new();
        let mut skipped = None;
        for (earlier, edge) in self.plan.dependencies(step) {
            let Some(finished) = &results[earlier.index()] else { continue };
            let id = self.plan.graph[earlier].id.as_str();
            match &finished.state {
                StepState::SkippedByMode(_) if edge == Edge::Data => skipped = skipped.or(Some(id)),
                _ if edge == Edge::Data => visible.push((id, finished.value.clone())),
                _ => {}
            }
        }
        match skipped {
            Some(id) => Err(StepState::SkippedByMode(format!("it needs the output of `{id}`"))),
            None => Ok(Value::from_pairs(visible)),
        }
    }

    /// The state of a step that is blocked, because one before it has failed or was stopped.
    fn blocker(&self, step: NodeIndex, results: &StepResults) -> Option<StepState> {
        self.plan.dependencies(step).into_iter().find_map(|(earlier, _)| {
            let (id, finished) = (&self.plan.graph[earlier].id, results[earlier.index()].as_ref()?);
            match &finished.state {
                StepState::Failed(_) => {
                    Some(StepState::Stopped(format!("blocked, as `{id}` failed")))
                }
                stopped @ StepState::Stopped(_) => Some(stopped.clone()),
                _ => finished.passes_on.clone(),
            }
        })
    }

    /// A step among this one's `needs` that the run's mode has left out.
    fn left_out_before(&self, step: NodeIndex, results: &StepResults) -> Option<NodeIndex> {
        let is_skipped = |one: &StepResult| matches!(one.state, StepState::SkippedByMode(_));
        self.plan
            .graph
            .neighbors_directed(step, Direction::Incoming)
            .find(|earlier| results[earlier.index()].as_ref().is_some_and(is_skipped))
    }

    async fn start(
        &self,
        index: NodeIndex,
        steps: Result<Value, StepState>,
        left_out: Option<NodeIndex>,
    ) -> (NodeIndex, StepResult) {
        let (step, started) = (&self.plan.graph[index], Instant::now());
        let origin = match self.caller {
            Some(caller) => caller.origin.inside(&step.id),
            None => Origin::outermost(&step.id),
        };
        let lacks_something = steps.is_err() || left_out.is_some();
        // A shard must not pay for a question about files that the whole run will have changed.
        let steps = match (left_out, self.run.options.mode.shard()) {
            (Some(earlier), Some(_)) if steps.is_ok() => {
                Err(StepState::SkippedByMode(format!("it needs `{}`", self.plan.graph[earlier].id)))
            }
            _ => steps,
        };
        let mut finished = match steps {
            Ok(_) if self.is_stopping(step) => StepResult::without_output(step, self.stopped()),
            Ok(steps) => step::run(self, index, steps, &origin).await,
            Err(state) => StepResult::without_output(step, state),
        };
        if let Some(earlier) = left_out
            && let StepState::Failed(failure) = &finished.state
            && !finished.state.is_fatal()
        {
            let earlier = &self.plan.graph[earlier].id;
            finished.state = StepState::SkippedByMode(format!(
                "it cannot be tried without `{earlier}`: {}",
                failure.message
            ));
        }
        let (status, detail) = (finished.state.status(), finished.state.detail());
        if let Some(ending) = finished.state.ending(&finished.findings) {
            self.run.emit(&origin, &Event::Ending(ending));
        }
        let is_left_out =
            matches!(finished.state, StepState::SkippedByMode(_) | StepState::NoModel);
        self.run.emit(
            &origin,
            &Event::StepFinished { status, detail, is_left_out, elapsed: started.elapsed() },
        );
        if let Some(harness) = &self.run.options.harness {
            let output = finished.value.get_attr("output").unwrap_or_default();
            let output = template::to_json(&output).unwrap_or_default();
            let lacks_model = matches!(finished.state, StepState::NoModel) && step.may_ask();
            harness.note_end(
                &origin,
                EndedStep { status, detail: detail.map(Into::into), output, lacks_model },
            );
        }
        self.stop_if_failing_fast(&finished.state);
        self.note_gaps(step, &origin, &finished.state, lacks_something);
        (index, finished)
    }

    /// Notes what a step has left undone. `lacks_something` says that a step which it needs was
    /// skipped by the run's mode, or failed.
    fn note_gaps(&self, step: &Step, origin: &Origin, state: &StepState, lacks_something: bool) {
        if !state.is_complete() {
            self.run.usage.note_gap();
        }
        let is_sequential = step.each.as_ref().is_some_and(|each| each.sequential);
        let is_cut_short =
            lacks_something || is_sequential && matches!(state, StepState::SkippedByMode(_));
        if state.status() == Status::Failed || step.may_ask() && is_cut_short {
            self.run.emit(origin, &Event::Unexplored);
        }
    }

    /// Under `--fail-fast`, the first failure of a step or an item stops the rest.
    pub fn stop_if_failing_fast(&self, state: &StepState) {
        // Stopping a superseded run would throw away the answers that are on their way.
        let may_stop = self.run.options.fail_fast && !self.run.options.control.is_superseded();
        if may_stop && state.fails_the_run() {
            self.stop.cancel();
        }
    }

    pub fn stop_for(&self, step: &Step) -> &CancellationToken {
        if step.always { &self.interrupt } else { &self.stop }
    }

    pub fn is_stopping(&self, step: &Step) -> bool {
        self.stop_for(step).is_cancelled() || self.run.options.control.check().is_err()
    }

    pub fn stopped(&self) -> StepState {
        StepState::Stopped("the run was stopped".into())
    }

    fn conclude(&self, mut results: Vec<StepResult>) -> WorkflowResult {
        let mut outcome = WorkflowResult {
            states: results.iter().map(|finished| finished.state.clone()).collect(),
            outputs: Map::new(),
            summary: None,
            printed: Printed::default(),
            output_errors: Vec::new(),
            skipped: None,
            findings: results.iter_mut().flat_map(|finished| finished.findings.drain(..)).collect(),
        };
        for (name, data) in &self.plan.outputs {
            let value = self.render(data, &results, &mut outcome).unwrap_or_else(|step| {
                outcome.skipped = Some(format!("its output `{name}` needs that of `{step}`"));
                Json::Null
            });
            outcome.outputs.insert(name.clone(), value);
        }
        if let Some(data) = &self.plan.summary {
            outcome.summary = match self.render(data, &results, &mut outcome) {
                Ok(Json::Null) | Err(_) => None,
                Ok(Json::String(text)) => Some(single_spaced(&text)),
                Ok(value) => Some(value.to_string()),
            };
        }
        if self.caller.is_none() {
            let [text, markdown] = self.plan.print.each_ref().map(|data| {
                match self.render(data.as_ref()?, &results, &mut outcome) {
                    Ok(Json::Null) | Err(_) => None,
                    Ok(Json::String(text)) => Some(text),
                    Ok(value) => Some(value.to_string()),
                }
            });
            outcome.printed = Printed { text, markdown };
        }
        // Tools have applied the rule levels already, but templates and stored results have not.
        self.run.project.config.rules.apply(&mut outcome.findings);
        outcome
    }

    /// Null if a step that `data` needs has no result. The error is the id of such a step that the
    /// run's mode skipped.
    fn render(
        &self,
        data: &Data,
        results: &[StepResult],
        outcome: &mut WorkflowResult,
    ) -> Result<Json, &str> {
        let used = data.uses().steps;
        let steps = self.plan.graph.node_weights().zip(results);
        let steps: Vec<_> = steps.filter(|(step, _)| used.contains(&step.id)).collect();
        if let Some((step, _)) =
            steps.iter().find(|(_, one)| matches!(one.state, StepState::SkippedByMode(_)))
        {
            return Err(&step.id);
        }
        if steps.iter().any(|(_, one)| one.state.blocks()) {
            return Ok(Json::Null);
        }
        let steps = steps.iter().map(|(step, one)| (step.id.as_str(), one.value.clone()));
        let context = self.context(self.view(), &Value::from_pairs(steps), None, None);
        let value = data.render(&context, Schema::ANY).unwrap_or_else(|error| {
            outcome.output_errors.push(error.into());
            Json::Null
        });
        outcome.findings.extend(context.take_findings());
        Ok(value)
    }

    /// A view for a template that belongs to no attempt.
    pub fn view(&self) -> Arc<View> {
        View::new(&self.run.workspace, self.caller.map(|caller| caller.view))
    }

    /// What the templates of `step` see in its first round, or with none, those of the outputs.
    pub fn context(
        &self,
        view: Arc<View>,
        steps: &Value,
        step: Option<&'a Step>,
        item: Option<&Item>,
    ) -> Context<'a> {
        let mut names = vec![("inputs", self.inputs.clone()), ("steps", steps.clone())];
        names.extend(self.run.globals.clone());
        if let Some((each, item)) = step.and_then(|step| step.each.as_ref()).zip(item) {
            names.extend(each.elements(&item.value));
            names.push(("index", item.index.into()));
        }
        if step.is_some_and(|step| step.repeat.is_some()) {
            names.push(("previous", ().into()));
        }
        let bindings = [&self.plan.bindings[..], step.map_or(&[], |step| &step.bindings)];
        Context::new(&self.run.program.templates, view, names)
            .with_bindings(bindings, self.constants.clone())
    }
}
