//! `llm.batch`: before a step's items run, those that have no answer are asked about together.

use std::pin::pin;

use futures_util::{StreamExt, stream};
use indexmap::IndexMap;

use super::attempt::Attempt;
use super::candidate;
use super::item::{Item, StepRun};
use crate::agent::batch::{self, ByPath, Part};
use crate::agent::{Asking, ModelBackend, Task};
use crate::config::ModelName;
use crate::event::Event;
use crate::text::schema::Schema;
use crate::text::tokens;
use crate::tools::Failure;
use crate::workflow::{Action, Batch, ModelStep};
use crate::workspace::{Author, Transaction, path};

/// With more files in one request, models start to overlook some.
const MOST_PARTS: usize = 32;

/// The unanswered items that have one model and one system prompt.
struct Group<'a> {
    model: ModelName,
    backend: ModelBackend<'a>,
    batches: Vec<Vec<Part>>,
    /// The size of the last batch.
    tokens: usize,
}

/// It never fails the step: an item that gets no answer here asks alone, and meets any fault itself.
pub async fn prepare(step: &StepRun<'_>, items: &[Item], width: usize) {
    let Action::Model(llm) = &step.step.action else { return };
    let run = step.workflow.run;
    let is_stubbed =
        run.options.harness.as_ref().is_some_and(|harness| harness.has_stub(step.origin));
    let Some(batch) = llm.batch.as_ref().filter(|_| run.options.frozen.is_none() && !is_stubbed)
    else {
        return;
    };
    let mut groups = IndexMap::new();
    for item in items {
        let mut work = step.for_item(item, step.origin);
        if work.judge_condition().is_ok() {
            let _ = Box::pin(add(step, &work, llm, batch, &mut groups)).await;
        }
    }
    let mut requests = Vec::new();
    for ((_, system), group) in &groups {
        let shared = group.batches.iter().filter(|parts| parts.len() > 1);
        requests.extend(shared.map(|parts| ask(step, llm, group, system, parts)));
    }
    stream::iter(requests).buffer_unordered(width).collect::<()>().await;
}

fn attempt<'a>(step: &StepRun<'a>) -> Attempt<'a> {
    let (run, caller) = (step.workflow.run, step.workflow.caller.map(|caller| caller.transaction));
    Attempt::new(run, step.origin, Transaction::begin(&run.workspace, caller, Author::Model, None))
}

fn task<'a>(
    llm: &'a ModelStep,
    model: &'a ModelName,
    system: Option<String>,
    prompt: String,
) -> Task<'a> {
    let (rules, judge) = (&llm.rules, &ByPath(&[]));
    Task {
        model,
        system,
        prompt,
        rules,
        output: &rules.output,
        asking: Asking::Freely,
        stale_before: None,
        judge,
    }
}

/// Puts an item in its group, unless any of the step's models has answered it or it is another shard's.
async fn add<'a>(
    step: &StepRun<'a>,
    work: &StepRun<'_>,
    llm: &ModelStep,
    batch: &Batch,
    groups: &mut IndexMap<(String, Option<String>), Group<'a>>,
) -> Result<(), Failure> {
    let (run, attempt) = (step.workflow.run, attempt(step));
    let context = work.context(attempt.transaction.view.clone());
    let call = attempt.call(step.workflow.caller, None);
    let system = llm.system_text(&context)?;
    let prompt = llm.prompt.text(&context)?;
    if let Some(shard) = run.options.mode.shard()
        && shard.owner(system.as_deref(), &prompt) != shard
    {
        return Ok(());
    }
    let mut own = None;
    let candidates = candidate::all(step.workflow.plan, step.step, &run.options);
    for candidate in candidates.into_iter().filter(|one| !one.is_replay) {
        let (model, backend) = candidate.model(run, llm, &context)?;
        let task = task(llm, &model, system.clone(), prompt.clone());
        let Some(hash) = batch::unanswered(task, backend, &run.toolbox, call).await? else {
            return Ok(());
        };
        own.get_or_insert((model, backend, hash));
    }
    let Some((model, backend, hash)) = own else { return Ok(()) };
    let limit = batch.tokens.render(&context, Schema::ANY)?.as_u64().unwrap_or_default() as usize;
    let size = tokens::estimate(&prompt);
    let part = Part { path: path::normalize(&batch.path.text(&context)?)?, prompt, hash };
    let group = groups.entry((model.written.clone(), system)).or_insert(Group {
        model,
        backend,
        batches: Vec::new(),
        tokens: 0,
    });
    group.tokens += size;
    match group.batches.last_mut() {
        // Two pieces of one file could not be told apart by their findings' paths.
        Some(parts)
            if group.tokens <= limit
                && parts.len() < MOST_PARTS
                && parts.iter().all(|other| other.path != part.path) =>
        {
            parts.push(part);
        }
        _ => {
            group.batches.push(vec![part]);
            group.tokens = size;
        }
    }
    Ok(())
}

async fn ask(
    step: &StepRun<'_>,
    llm: &ModelStep,
    group: &Group<'_>,
    system: &Option<String>,
    parts: &[Part],
) {
    let (run, attempt) = (step.workflow.run, attempt(step));
    let call = attempt.call(step.workflow.caller, None);
    let task = task(llm, &group.model, system.clone(), String::new());
    let asking = pin!(batch::answer(task, parts, group.backend, &run.toolbox, call));
    if let Err(failure) = attempt.settle(step.step.timeout, asking).await {
        let message = format!(
            "a batch of {} items failed, so each is asked about alone: {}",
            parts.len(),
            failure.message
        );
        call.emit(&Event::Warning { message: &message });
    }
}
