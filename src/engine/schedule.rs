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
use super::step::{self, Finished};
use super::step_state::Ending;
use super::write_conflicts::Claims;
use crate::event::{Event, Origin};
use crate::finding::Finding;
use crate::template::{Context, Value};
use crate::text::schema::Schema;
use crate::tools::Call;
use crate::workflow::{Edge, Plan};
use crate::workspace::{Author, Claim, View};

/// One run of one plan, outermost or called.
pub struct Frame<'a> {
    pub run: &'a Run,
    pub plan: &'a Arc<Plan>,
    inputs: Value,
    /// The call that this frame serves, if it is a sub-workflow.
    pub caller: Option<Call<'a>>,
    pub claims: Arc<Claims>,
    /// Cancelled by an interrupt, or by a failure under `--fail-fast`.
    pub stop: CancellationToken,
}

pub struct Outcome {
    /// In the order of the plan's steps.
    pub endings: Vec<Ending>,
    /// Null where a step that it needs has no result.
    pub outputs: Map<String, Json>,
    pub output_errors: Vec<String>,
    /// Why an output is missing although nothing failed.
    pub withheld: Option<String>,
    pub findings: Vec<Finding>,
}

/// By node index; none until the step has ended.
type Results = Vec<Option<Finished>>;

impl<'a> Frame<'a> {
    pub fn new(
        run: &'a Run,
        plan: &'a Arc<Plan>,
        inputs: Value,
        caller: Option<Call<'a>>,
        stop: CancellationToken,
    ) -> Self {
        Self { run, plan, inputs, caller, claims: Claims::new(plan), stop }
    }

    pub async fn run(&self) -> Outcome {
        let graph = &self.plan.graph;
        let waits = |step| graph.neighbors_directed(step, Direction::Incoming).count();
        let mut waiting_for: Vec<usize> = graph.node_indices().map(waits).collect();
        let mut ready: Vec<NodeIndex> =
            graph.node_indices().filter(|step| waiting_for[step.index()] == 0).collect();
        let mut results: Results = graph.node_indices().map(|_| None).collect();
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
            let Some((step, finished)) = running.next().await else { break };
            if self.caller.is_none() {
                self.run.note_findings(&finished.findings);
            }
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
    fn gather(&self, step: NodeIndex, results: &Results) -> Result<Value, Ending> {
        let mut visible = Vec::new();
        let mut withheld = None;
        for (earlier, edge) in self.plan.dependencies(step) {
            let Some(finished) = &results[earlier.index()] else { continue };
            let id = self.plan.graph[earlier].id.as_str();
            match &finished.ending {
                Ending::Failed(_) => {
                    return Err(Ending::Stopped(format!("blocked, as `{id}` failed")));
                }
                stopped @ Ending::Stopped(_) => return Err(stopped.clone()),
                Ending::Withheld(_) if edge == Edge::Data => withheld = withheld.or(Some(id)),
                _ if edge == Edge::Data => visible.push((id, finished.value.clone())),
                _ => {}
            }
        }
        match withheld {
            Some(id) => Err(Ending::Withheld(format!("it needs the output of `{id}`"))),
            None => Ok(Value::from_pairs(visible)),
        }
    }

    /// A step under its `needs` that this kind of run has left out.
    fn left_out_before(&self, step: NodeIndex, results: &Results) -> Option<NodeIndex> {
        let is_withheld = |one: &Finished| matches!(one.ending, Ending::Withheld(_));
        self.plan
            .graph
            .neighbors_directed(step, Direction::Incoming)
            .find(|earlier| results[earlier.index()].as_ref().is_some_and(is_withheld))
    }

    async fn start(
        &self,
        index: NodeIndex,
        steps: Result<Value, Ending>,
        left_out: Option<NodeIndex>,
    ) -> (NodeIndex, Finished) {
        let (step, started) = (&self.plan.graph[index], Instant::now());
        let origin = match self.caller {
            Some(caller) => caller.origin.inside(&step.id),
            None => Origin::outermost(&step.id),
        };
        let lacks_something = steps.is_err() || left_out.is_some();
        let mut finished = match steps {
            Ok(_) if self.is_stopping() => Finished::without_output(step, self.stopped()),
            Ok(steps) => step::run(self, index, steps, &origin).await,
            Err(ending) => Finished::without_output(step, ending),
        };
        if let (Some(earlier), Ending::Failed(failure), false) =
            (left_out, &finished.ending, finished.ending.is_fatal())
        {
            let earlier = &self.plan.graph[earlier].id;
            finished.ending = Ending::Withheld(format!(
                "it cannot be tried without `{earlier}`: {}",
                failure.message
            ));
        }
        let (status, detail) = (finished.ending.status(), finished.ending.detail());
        let is_left_out = matches!(finished.ending, Ending::Withheld(_) | Ending::NoModel);
        self.run.emit(
            &origin,
            &Event::StepFinished { status, detail, is_left_out, elapsed: started.elapsed() },
        );
        self.note(&finished.ending);
        self.run.take_stock(step, &finished, lacks_something);
        (index, finished)
    }

    /// Under `--fail-fast`, the first failure of a step or an item stops the rest.
    pub fn note(&self, ending: &Ending) {
        // Stopping a superseded run would throw away the answers that are on their way.
        let may_stop = self.run.options.fail_fast && !self.run.toolbox.pace.is_superseded();
        if may_stop && ending.fails_the_run() {
            self.stop.cancel();
        }
    }

    pub fn is_stopping(&self) -> bool {
        self.stop.is_cancelled() || self.run.toolbox.pace.check().is_err()
    }

    pub fn stopped(&self) -> Ending {
        Ending::Stopped("the run was stopped".into())
    }

    fn conclude(&self, mut results: Vec<Finished>) -> Outcome {
        let mut outcome = Outcome {
            endings: results.iter().map(|finished| finished.ending.clone()).collect(),
            outputs: Map::new(),
            output_errors: Vec::new(),
            withheld: None,
            findings: results.iter_mut().flat_map(|finished| finished.findings.drain(..)).collect(),
        };
        for (name, data) in &self.plan.outputs {
            let used = data.uses().steps;
            let steps = self.plan.graph.node_weights().zip(&results);
            let steps: Vec<_> = steps.filter(|(step, _)| used.contains(&step.id)).collect();
            let mut value = Json::Null;
            if let Some((step, _)) =
                steps.iter().find(|(_, one)| matches!(one.ending, Ending::Withheld(_)))
            {
                outcome.withheld = Some(format!("its output `{name}` needs that of `{}`", step.id));
            } else if !steps.iter().any(|(_, one)| one.ending.blocks()) {
                let steps = Value::from_pairs(
                    steps.iter().map(|(step, one)| (step.id.as_str(), one.value.clone())),
                );
                let context = self.context(self.view(Author::Workflow, None), &steps, None);
                match data.render(&context, Schema::ANY) {
                    Ok(rendered) => value = rendered,
                    Err(message) => outcome.output_errors.push(message),
                }
                outcome.findings.extend(context.take_findings());
            }
            outcome.outputs.insert(name.clone(), value);
        }
        outcome
    }

    pub fn view(&self, author: Author, claim: Option<Box<dyn Claim>>) -> Arc<View> {
        View::new(&self.run.workspace, self.caller.map(|caller| caller.view), author, claim)
    }

    /// `item` is its name, its value and its index.
    pub fn context(
        &self,
        view: Arc<View>,
        steps: &Value,
        item: Option<(&str, &Value, usize)>,
    ) -> Context<'a> {
        let shared = [("inputs", self.inputs.clone()), ("steps", steps.clone())];
        let item = item
            .into_iter()
            .flat_map(|(name, item, index)| [(name, item.clone()), ("index", index.into())]);
        let names = shared.into_iter().chain(self.run.globals.clone()).chain(item);
        Context::new(&self.run.program.templates, view, names)
    }
}
