//! Runs one step: once, or once for each item of its list.

use std::sync::Arc;

use futures_util::StreamExt;
use futures_util::stream::FuturesUnordered;
use minijinja::value::{Enumerator, Object};
use petgraph::graph::NodeIndex;

use super::batching;
use super::item::{Item, ItemResult, StepRun};
use super::schedule::WorkflowRun;
use super::step_state::{StepState, gravest};
use crate::event::{Ending, Event, Origin, Status};
use crate::finding::Finding;
use crate::template::Value;
use crate::text::format::count;
use crate::tools::Failure;
use crate::workflow::{Each, Step};

pub struct StepResult {
    pub state: StepState,
    /// The step's result as templates see it, under `steps.ID`.
    pub value: Value,
    pub findings: Vec<Finding>,
    /// For an `always` step, the failure before it that still blocks the steps after it.
    pub passes_on: Option<StepState>,
}

impl StepResult {
    pub fn without_output(step: &Step, state: StepState) -> Self {
        match step.each {
            Some(_) => Self::of_list(step, state, &[], &[]),
            None => Self::of_one(step, state.into()),
        }
    }

    fn of_one(step: &Step, item_result: ItemResult) -> Self {
        Self {
            value: with_text(Value::from_pairs(fields(step, &item_result)), &item_result),
            state: item_result.state,
            findings: Vec::new(),
            passes_on: None,
        }
    }

    fn of_list(step: &Step, state: StepState, items: &[Item], results: &[ItemResult]) -> Self {
        let rows = items.iter().zip(results).map(|(item, result)| {
            let row = [("item", item.value.clone())].into_iter().chain(fields(step, result));
            with_text(Value::from_pairs(row), result)
        });
        let output = results.iter().map(|result| result.output.clone()).collect::<Vec<_>>().into();
        let all = ItemResult {
            state,
            output,
            text: results.iter().map(|result| result.text.clone()).collect::<Vec<_>>().into(),
            files: results.iter().flat_map(|result| result.files.clone()).collect(),
        };
        let value = Value::from_pairs(
            fields(step, &all).chain([("results", rows.collect::<Vec<_>>().into())]),
        );
        Self {
            value: with_text(value, &all),
            state: all.state,
            findings: Vec::new(),
            passes_on: None,
        }
    }
}

pub async fn run(
    workflow: &WorkflowRun<'_>,
    index: NodeIndex,
    steps: Value,
    origin: &Origin,
) -> StepResult {
    let step = &workflow.plan.graph[index];
    let mut work = StepRun::new(workflow, index, &steps, None, origin);
    // The list is not worked out for a step that is skipped, as it may not exist then.
    let admitted = async {
        work.isolate().await?;
        work.judge_condition()?;
        let items = step
            .each
            .as_ref()
            .map(|each| items(each, &mut work))
            .transpose()
            .map_err(|failure| work.fail(failure))?;
        if items.as_ref().is_none_or(|items| !items.is_empty()) {
            work.seek_approval(items.as_ref().map(Vec::len)).await?;
        }
        workflow.run.emit(origin, &Event::StepStarted { description: step.description.as_deref() });
        Ok(items)
    };
    let mut finished = match (admitted.await, &step.each) {
        (Ok(Some(items)), Some(each)) => run_items(&work, each, &items).await,
        (Ok(_), _) => StepResult::of_one(step, work.perform().await),
        (Err(state), _) => StepResult::without_output(step, state),
    };
    finished.findings.extend(work.findings);
    finished
}

fn items(each: &Each, work: &mut StepRun) -> Result<Vec<Item>, Failure> {
    let values = work.render(|context| each.items(context))?;
    Ok(values.into_iter().enumerate().map(|(index, value)| Item { index, value }).collect())
}

async fn run_items(step: &StepRun<'_>, each: &Each, items: &[Item]) -> StepResult {
    let workflow = step.workflow;
    workflow.run.emit(step.origin, &Event::ItemsFound { count: items.len() });
    let width =
        if each.sequential { 1 } else { each.concurrency.unwrap_or(workflow.run.options.jobs) };
    if let Some(harness) = &workflow.run.options.harness {
        harness.check_item_count(step.origin, items.len());
    }
    let batching = Box::pin(batching::prepare(step, items, width));
    workflow.stop_for(step.step).run_until_cancelled(batching).await;
    let mut results: Vec<Option<ItemResult>> = vec![None; items.len()];
    let mut findings = Vec::new();
    let mut waiting = items.iter();
    let mut running = FuturesUnordered::new();
    let mut halted = None;
    let mode = workflow.run.options.mode;
    loop {
        while running.len() < width
            && halted.is_none()
            && !workflow.is_stopping(step.step)
            && let Some(item) = waiting.next()
        {
            running.push(run_item(step, each, item));
        }
        let Some((index, item_result, found)) = running.next().await else { break };
        if each.sequential && item_result.state.status() == Status::Failed {
            halted = Some("an earlier item failed");
        } else if each.sequential
            && (mode.is_check() || mode.shard().is_some())
            && matches!(item_result.state, StepState::SkippedByMode(_))
        {
            // Later items would pay for answers about files that a real run will have changed.
            halted = Some("an earlier item was left out");
        }
        results[index] = Some(item_result);
        findings.extend(found);
    }
    for item in waiting {
        let ending = Ending { is_cut_off: true, ..Ending::default() };
        workflow.run.emit(&origin_of(step, each, item), &Event::Ending(ending));
    }
    let unstarted = halted.map_or_else(|| workflow.stopped(), |why| StepState::Skipped(why.into()));
    let results: Vec<_> =
        results.into_iter().map(|one| one.unwrap_or_else(|| unstarted.clone().into())).collect();
    let state = overall(&results, |index| items[index].label(each, workflow.run.project.domain));
    StepResult { findings, ..StepResult::of_list(step.step, state, items, &results) }
}

async fn run_item(
    step: &StepRun<'_>,
    each: &Each,
    item: &Item,
) -> (usize, ItemResult, Vec<Finding>) {
    let origin = origin_of(step, each, item);
    step.workflow.run.emit(&origin, &Event::ItemStarted);
    let mut work = step.for_item(item, &origin);
    let admitted = async {
        work.isolate().await?;
        work.judge_condition()?;
        work.seek_approval(None).await
    };
    let item_result = match admitted.await {
        Ok(()) => work.perform().await,
        Err(state) => state.into(),
    };
    let state = &item_result.state;
    if let Some(ending) = state.ending(&[]) {
        step.workflow.run.emit(&origin, &Event::Ending(ending));
    }
    step.workflow
        .run
        .emit(&origin, &Event::ItemFinished { status: state.status(), error: state.error() });
    step.workflow.stop_if_failing_fast(state);
    (item.index, item_result, work.findings)
}

fn origin_of(step: &StepRun, each: &Each, item: &Item) -> Origin {
    step.origin.item(item.index, &item.label(each, step.workflow.run.project.domain))
}

/// The step ends as the worst of its items did.
fn overall(results: &[ItemResult], label: impl Fn(usize) -> String) -> StepState {
    let states = || results.iter().map(|result| &result.state);
    let summary = |matches: fn(&StepState) -> bool, verb: &str| {
        let first = states().position(matches)?;
        let (affected, all) =
            (states().filter(|state| matches(state)).count(), count(results.len(), "item"));
        let detail = results[first].state.detail().unwrap_or_default();
        Some(format!("{affected} of {all} {verb}; {}: {detail}", label(first)))
    };
    let stopped = states().find(|state| matches!(state, StepState::Stopped(_)));
    let failed = summary(|state| state.status() == Status::Failed, "failed");
    if let Some(message) = failed.clone().filter(|_| states().any(StepState::fails_the_run)) {
        // The message quotes only the first failure, so the denial is that one's too.
        let denial = states().find_map(StepState::failure).and_then(|first| first.denial);
        StepState::Failed(Failure::new(gravest(states()), message).with_denial(denial))
    } else if let Some(stopped) = stopped {
        stopped.clone()
    } else if let Some(reason) =
        summary(|state| matches!(state, StepState::SkippedByMode(_)), "left out")
    {
        StepState::SkippedByMode(reason)
    } else if !results.is_empty() && states().all(|state| matches!(state, StepState::NoModel)) {
        StepState::NoModel
    } else {
        failed.map_or(StepState::Done, StepState::FailureIgnored)
    }
}

fn with_text(fields: Value, item_result: &ItemResult) -> Value {
    Value::from_object(StepValue { fields, text: item_result.text.clone() })
}

/// `steps.ID`. Its `text` is there only when asked for by name, since a prompt may print the whole
/// value, and recorded answers are found by their prompts.
#[derive(Debug)]
struct StepValue {
    fields: Value,
    text: Value,
}

impl Object for StepValue {
    fn get_value(self: &Arc<Self>, key: &Value) -> Option<Value> {
        match key.as_str() {
            Some("text") => Some(self.text.clone()),
            _ => self.fields.as_object()?.get_value(key),
        }
    }

    fn enumerate(self: &Arc<Self>) -> Enumerator {
        self.fields.as_object().map_or(Enumerator::Empty, |fields| fields.enumerate())
    }
}

fn fields(
    step: &Step,
    ItemResult { state, output, files, .. }: &ItemResult,
) -> impl Iterator<Item = (&'static str, Value)> + use<> {
    let files = step.generates.as_ref().map(|_| {
        ("files", files.iter().map(|path| Value::from(path.as_str())).collect::<Vec<_>>().into())
    });
    [
        ("status", state.status().name().into()),
        ("output", output.clone()),
        ("error", state.error().into()),
    ]
    .into_iter()
    .chain(files)
}
