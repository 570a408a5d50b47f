//! Runs one step: once, or once for each item of its list.

use std::sync::Arc;

use futures_util::StreamExt;
use futures_util::stream::FuturesUnordered;
use minijinja::value::{Enumerator, Object};
use petgraph::graph::NodeIndex;

use super::item::{Item, Performed, Work};
use super::schedule::Frame;
use super::step_state::{Ending, gravest};
use crate::event::{Event, Origin, Status};
use crate::finding::Finding;
use crate::template::{self, Value};
use crate::text::format::count;
use crate::text::schema::Schema;
use crate::tools::Failure;
use crate::workflow::{Each, ItemList, Step};

const MAX_ITEMS: usize = 1_000_000;

pub struct Finished {
    pub ending: Ending,
    /// `steps.ID` to templates.
    pub value: Value,
    pub findings: Vec<Finding>,
}

impl Finished {
    pub fn without_output(step: &Step, ending: Ending) -> Self {
        match step.each {
            Some(_) => Self::of_list(step, ending, &[], &[]),
            None => Self::of_one(step, ending.into()),
        }
    }

    fn of_one(step: &Step, performed: Performed) -> Self {
        Self {
            value: with_text(Value::from_pairs(fields(step, &performed)), &performed),
            ending: performed.ending,
            findings: Vec::new(),
        }
    }

    fn of_list(step: &Step, ending: Ending, items: &[Item], results: &[Performed]) -> Self {
        let rows = items.iter().zip(results).map(|(item, result)| {
            let row = [("item", item.value.clone())].into_iter().chain(fields(step, result));
            with_text(Value::from_pairs(row), result)
        });
        let output = results.iter().map(|result| result.output.clone()).collect::<Vec<_>>().into();
        let all = Performed {
            ending,
            output,
            text: results.iter().map(|result| result.text.clone()).collect::<Vec<_>>().into(),
            files: results.iter().flat_map(|result| result.files.clone()).collect(),
        };
        let value = Value::from_pairs(
            fields(step, &all).chain([("results", rows.collect::<Vec<_>>().into())]),
        );
        Self { value: with_text(value, &all), ending: all.ending, findings: Vec::new() }
    }
}

pub async fn run(frame: &Frame<'_>, index: NodeIndex, steps: Value, origin: &Origin) -> Finished {
    let step = &frame.plan.graph[index];
    let work = Work::new(frame, index, &steps, None, origin);
    // The list is not worked out for a step that is skipped, as it may not exist then.
    let admitted = async {
        work.isolate().await?;
        work.judge_condition()?;
        let items = step
            .each
            .as_ref()
            .map(|each| items(each, &work))
            .transpose()
            .map_err(|why| work.fail(why.into()))?;
        if items.as_ref().is_none_or(|items| !items.is_empty()) {
            work.seek_approval(items.as_ref().map(Vec::len)).await?;
        }
        frame.run.emit(origin, &Event::StepStarted { description: step.description.as_deref() });
        Ok(items)
    };
    let mut finished = match (admitted.await, &step.each) {
        (Ok(Some(items)), Some(each)) => run_items(&work, each, &items).await,
        (Ok(_), _) => Finished::of_one(step, work.perform().await),
        (Err(ending), _) => Finished::without_output(step, ending),
    };
    finished.findings.extend(work.into_findings());
    finished
}

fn items(each: &Each, work: &Work) -> Result<Vec<Item>, String> {
    let values = work.render(|context| match &each.list {
        ItemList::Written(list) => {
            template::items_of(&template::from_json(&list.render(context, Schema::ANY)?))
        }
        ItemList::Computed(list) => {
            let values =
                template::items_of(&list.value(context)?).map_err(|why| list.about_value(&why))?;
            match values.iter().position(Value::is_undefined) {
                Some(index) => {
                    Err(list.about_value(&format!("item {index} is undefined; check the names")))
                }
                None => Ok(values),
            }
        }
    })?;
    if values.len() > MAX_ITEMS {
        return Err(format!("`for_each` is past the limit of {MAX_ITEMS} items"));
    }
    Ok(values.into_iter().enumerate().map(|(index, value)| Item { index, value }).collect())
}

async fn run_items(step: &Work<'_>, each: &Each, items: &[Item]) -> Finished {
    let frame = step.frame;
    frame.run.emit(step.origin, &Event::ItemsFound { count: items.len() });
    let width =
        if each.sequential { 1 } else { each.concurrency.unwrap_or(frame.run.options.jobs) };
    let mut results: Vec<Option<Performed>> = vec![None; items.len()];
    let mut findings = Vec::new();
    let mut waiting = items.iter();
    let mut running = FuturesUnordered::new();
    let mut halted = None;
    loop {
        while running.len() < width
            && halted.is_none()
            && !frame.is_stopping()
            && let Some(item) = waiting.next()
        {
            running.push(run_item(step, item));
        }
        let Some((index, performed, found)) = running.next().await else { break };
        if each.sequential && performed.ending.status() == Status::Failed {
            halted = Some("an earlier item failed");
        } else if each.sequential
            && frame.run.options.check
            && matches!(performed.ending, Ending::Withheld(_))
        {
            // Later items would pay for answers about files that a real run will have changed.
            halted = Some("an earlier item was left out");
        }
        results[index] = Some(performed);
        findings.extend(found);
    }
    let unstarted = halted.map_or_else(|| frame.stopped(), |why| Ending::Skipped(why.into()));
    let results: Vec<_> =
        results.into_iter().map(|one| one.unwrap_or_else(|| unstarted.clone().into())).collect();
    Finished { findings, ..Finished::of_list(step.step, overall(items, &results), items, &results) }
}

async fn run_item(step: &Work<'_>, item: &Item) -> (usize, Performed, Vec<Finding>) {
    let origin = step.origin.item(item.index, &item.label());
    step.frame.run.emit(&origin, &Event::ItemStarted);
    let work = step.for_item(item, &origin);
    let admitted = async {
        work.isolate().await?;
        work.judge_condition()?;
        work.seek_approval(None).await
    };
    let performed = match admitted.await {
        Ok(()) => work.perform().await,
        Err(ending) => ending.into(),
    };
    let ending = &performed.ending;
    step.frame
        .run
        .emit(&origin, &Event::ItemFinished { status: ending.status(), error: ending.error() });
    step.frame.note(ending);
    (item.index, performed, work.into_findings())
}

/// The step ends as the worst of its items did.
fn overall(items: &[Item], results: &[Performed]) -> Ending {
    let endings = || results.iter().map(|result| &result.ending);
    let summary = |matches: fn(&Ending) -> bool, verb: &str| {
        let first = endings().position(matches)?;
        let (affected, all) =
            (endings().filter(|ending| matches(ending)).count(), count(items.len(), "item"));
        let detail = results[first].ending.detail().unwrap_or_default();
        Some(format!("{affected} of {all} {verb}; {}: {detail}", items[first].label()))
    };
    let stopped = endings().find(|ending| matches!(ending, Ending::Stopped(_)));
    let failed = summary(|ending| ending.status() == Status::Failed, "failed");
    if let Some(message) = failed.clone().filter(|_| endings().any(Ending::fails_the_run)) {
        Ending::Failed(Failure::new(gravest(endings()), message))
    } else if let Some(stopped) = stopped {
        stopped.clone()
    } else if let Some(reason) = summary(|ending| matches!(ending, Ending::Withheld(_)), "left out")
    {
        Ending::Withheld(reason)
    } else if !results.is_empty() && endings().all(|ending| matches!(ending, Ending::NoModel)) {
        Ending::NoModel
    } else {
        failed.map_or(Ending::Done, Ending::Tolerated)
    }
}

fn with_text(fields: Value, performed: &Performed) -> Value {
    Value::from_object(StepValue { fields, text: performed.text.clone() })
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
    Performed { ending, output, files, .. }: &Performed,
) -> impl Iterator<Item = (&'static str, Value)> + use<> {
    let files = step.generates.as_ref().map(|_| {
        ("files", files.iter().map(|path| Value::from(path.as_str())).collect::<Vec<_>>().into())
    });
    [
        ("status", ending.status().name().into()),
        ("output", output.clone()),
        ("error", ending.error().into()),
    ]
    .into_iter()
    .chain(files)
}
