//! Ranks passages by meaning, paying for the embeddings that are missing as a model step would pay.

use std::collections::{HashMap, HashSet};

use tokio::sync::Semaphore;

use crate::answers::{Key, OnMiss};
use crate::config::ModelName;
use crate::context::index::{Catalog, ContentKey, Span};
use crate::context::passages;
use crate::context::rank::{self, Ranked};
use crate::context::vectors::Vectors;
use crate::event::{Event, Tokens};
use crate::text::format::count;
use crate::text::tokens;
use crate::tools::{Failure, FailureKind, ToolContext};

/// Within every provider's limit, and little to lose if a run is stopped.
const BATCH: usize = 32;
const MAX_QUERY_TOKENS: usize = 1000;
/// Every passage is somewhat like the query, so only the nearest count.
const NEAREST: usize = 200;

type Texts = Vec<(ContentKey, String)>;

/// None if the project has no embedding model.
pub async fn rank(
    query: &str,
    catalog: &Catalog,
    call: ToolContext<'_>,
) -> Result<Option<Vec<Ranked>>, Failure> {
    let config = call.config();
    let Some(written) = config.embeddings.as_ref().filter(|_| !catalog.documents.is_empty()) else {
        return Ok(None);
    };
    let model = config.model_name(written).map_err(|(message, _)| message)?;
    let freed = FreedSlot::new(call.models().slots);
    let likenesses = likenesses(tokens::head(query, MAX_QUERY_TOKENS), catalog, &model, call).await;
    freed.take_back(call).await;
    let likenesses = likenesses?;
    let spans = catalog.documents.iter().flat_map(|document| &document.spans);
    let scores = spans.map(|span| likenesses.get(&span.key).copied().map_or(0.0, f64::from));
    let ranked = rank::sorted(rank::scored(catalog, scores.enumerate()));
    Ok(Some(ranked.into_iter().take(NEAREST).collect()))
}

async fn likenesses(
    query: &str,
    catalog: &Catalog,
    model: &ModelName,
    call: ToolContext<'_>,
) -> Result<HashMap<ContentKey, f32>, Failure> {
    let models = call.models();
    let name = format!("{}/{}", models.clients.get(&model.provider)?.kind().name(), model.model);
    // One search at a time, so that several at once do not each pay for the same passages.
    let turn = call.timer.stopped_during(models.answers.reserve(Key::of("embeddings").then(&name)));
    let _turn = models.control.unless_superseded(turn).await?;
    let (vectors, key) = (Vectors::new(call.disk(), name), Span::key_of(query));
    let compare = || vectors.likenesses(&vectors.get(&key)?.unwrap_or_default());
    let look_up = || {
        let known = compare().or_else(|fault| {
            call.emit(&Event::Warning { message: &vectors.set_aside_if_damaged().ok_or(fault)? });
            compare()
        })?;
        let mut missing = missing(catalog, &known, call);
        if !known.contains_key(&key) && missing.iter().all(|(other, _)| *other != key) {
            missing.push((key, query.to_owned()));
        }
        Ok::<_, Failure>((known, missing))
    };
    let (known, missing) = look_up()?;
    if missing.is_empty() {
        return Ok(known);
    }
    refuse_unless_paying(&missing, model, call)?;
    let _lock = call.lock_project("embeddings", "is paying for embeddings").await?;
    // Another run may have paid in the meantime.
    let (_, missing) = look_up()?;
    vectors.put(&[])?;
    for (number, batch) in missing.chunks(BATCH).enumerate() {
        let (done, total) = ((number * BATCH) as f64, Some(missing.len() as f64));
        call.emit(&Event::Progress { done, total, message: Some("embedding") });
        let keys = batch.iter().map(|(key, _)| *key);
        vectors.put(&keys.zip(buy(batch, model, call).await?).collect::<Vec<_>>())?;
    }
    Ok(compare()?)
}

fn missing(catalog: &Catalog, known: &HashMap<ContentKey, f32>, call: ToolContext) -> Texts {
    let (mut missing, mut listed) = (Texts::new(), HashSet::new());
    for document in &catalog.documents {
        let is_whole = document.spans.iter().all(|span| known.contains_key(&span.key));
        if is_whole {
            continue;
        }
        let Some(text) = catalog.text(document, call.view) else { continue };
        for passage in passages::of(&document.path, &text) {
            let meaning = passage.meaning(&text);
            let key = Span::key_of(&meaning);
            if !known.contains_key(&key) && listed.insert(key) {
                missing.push((key, meaning));
            }
        }
    }
    missing
}

/// Fails if the run may not pay for the missing embeddings. Ranking by words alone instead would
/// give other results, and so other prompts, than a run that pays.
fn refuse_unless_paying(
    missing: &Texts,
    model: &ModelName,
    call: ToolContext,
) -> Result<(), Failure> {
    let (kind, fix) = match call.models().answers.on_miss {
        OnMiss::Ask => return Ok(()),
        OnMiss::Skip => (FailureKind::SkippedByMode, ""),
        OnMiss::Fail => (
            FailureKind::Fatal,
            "; run once without `--frozen`, or give the call `embeddings: false`",
        ),
    };
    for batch in missing.chunks(BATCH) {
        if call.models().budget.leave_unasked(Key::of(&batch[0].1)) {
            call.emit(&Event::ModelUnanswered { model: &model.to_string(), estimate: size(batch) });
        }
    }
    let message = format!("no embedding is recorded for {}{fix}", count(missing.len(), "text"));
    Err(Failure::new(kind, message))
}

fn size(batch: &[(ContentKey, String)]) -> Tokens {
    Tokens { input: batch.iter().map(|(_, text)| tokens::estimate(text) as u64).sum(), output: 0 }
}

async fn buy(
    batch: &[(ContentKey, String)],
    model: &ModelName,
    call: ToolContext<'_>,
) -> Result<Vec<Vec<f32>>, Failure> {
    let (models, timer) = (call.models(), call.timer);
    let client = models.clients.get(&model.provider)?;
    let texts: Vec<&str> = batch.iter().map(|(_, text)| text.as_str()).collect();
    let estimate = size(batch).input;
    let admitted = async {
        timer.stopped_during(models.control.before_model_call()).await;
        call.confirm_payment(model, || size(batch)).await?;
        let held = timer.stopped_during(models.budget.hold(|| estimate, 0)).await?;
        let request = timer.stopped_during(client.in_flight.acquire()).await;
        Ok::<_, Failure>((held, request, timer.queue_for(models.slots).await))
    };
    let _permits = models.control.unless_superseded(admitted).await??;
    let retrying = |error: &str, wait| call.emit(&Event::Retrying { error, wait });
    let queue = |permits| timer.queue_for(permits);
    let (vectors, counted) = client.embed(&model.model, &texts, queue, retrying).await?;
    let tokens = Tokens { input: counted.unwrap_or(estimate), output: 0 };
    models.budget.spend(tokens.input);
    call.emit(&Event::ModelAnswered { model: &model.to_string(), tokens, reused: false });
    Ok(vectors)
}

/// The call's `--jobs` slot, given up while it queues: a model step may hold the provider or the
/// budget that this waits for, and itself be waiting for a slot.
struct FreedSlot<'a>(Option<&'a Semaphore>);

impl<'a> FreedSlot<'a> {
    fn new(slots: &'a Semaphore) -> Self {
        slots.add_permits(1);
        Self(Some(slots))
    }

    async fn take_back(mut self, call: ToolContext<'_>) {
        if let Some(slot) = call.timer.queue_for(call.models().slots).await {
            slot.forget();
            self.0 = None;
        }
    }
}

impl Drop for FreedSlot<'_> {
    fn drop(&mut self) {
        if let Some(slots) = self.0 {
            slots.forget_permits(1);
        }
    }
}
