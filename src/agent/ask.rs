//! One request: answered from the record if it can be, else paid for and recorded on arrival.

use std::time::{Instant, SystemTime};

use tokio::sync::OwnedMutexGuard;
use tokio_util::sync::CancellationToken;

use super::live::Live;
use super::recorded::{AnswerRecord, Question};
use super::{ModelBackend, transcript};
use crate::answers::{Answers, Existing, Key, Lookup, OnMiss};
use crate::config::ModelName;
use crate::event::{Event, Miss, Tokens};
use crate::llm::{self, Reply, Request, RequestPermit, Unanswered};
use crate::storage::NamedLock;
use crate::text::tokens;
use crate::tools::{Failure, FailureKind, Restart, RunControl, ToolContext};

/// What the budget sets aside for a reply whose length is not limited.
pub const ASSUMED_REPLY_TOKENS: u32 = 4096;
/// What an estimate of the price takes a reply to be.
const USUAL_REPLY_TOKENS: u32 = 500;
const ASKING: &str = "is asking the model the same question";

pub struct Answer {
    pub reply: Reply,
    pub key: Key,
    pub recorded: bool,
    pub tokens: Tokens,
}

/// What is done about a request that has no recorded answer.
#[derive(Clone, Copy, PartialEq)]
pub enum Asking<'a> {
    /// It is sent, unless the run's flags forbid that.
    Freely,
    /// It fails without a word, as another model's answer is looked for next.
    Silently,
    /// It is left out, for this reason.
    LeftOut(&'a str),
}

/// One request of a conversation.
pub struct Turn<'a> {
    pub request: &'a Request,
    /// An earlier wording of it, whose answer counts too.
    pub in_release: Option<&'a Request>,
    /// If so, another branch's answer counts too, as a new answer would repeat the effects.
    pub may_have_effects: bool,
    pub asking: Asking<'a>,
    /// If set, an answer from before this time does not count.
    pub stale_before: Option<SystemTime>,
}

/// What keeps other steps, runs and processes from paying for the same question, and the place in the
/// provider's `concurrency`.
pub struct Claim<'a> {
    _reserved: (OwnedMutexGuard<()>, Option<OwnedMutexGuard<()>>),
    _in_flight: Option<RequestPermit<'a>>,
    _locked: Option<NamedLock>,
}

/// `live` is the coding agent's conversation, from the first turn that has no answer.
pub async fn ask<'a>(
    Turn { request, in_release, may_have_effects, asking, stale_before }: Turn<'_>,
    model: &ModelName,
    backend: ModelBackend<'a>,
    live: &mut Option<Live<'a>>,
    call: ToolContext<'_>,
) -> Result<Answer, Failure> {
    let (answers, control) = (call.models().answers, call.models().control);
    let (identity, other_identity) = identities(request, backend.kind(), answers);
    let hash_of = |identity: &str| hash_of(identity, call);
    let question = Question { answers, config: call.config(), model, hash: hash_of(&identity) };
    let (budget, estimate) = (call.models().budget, || tokens::estimate(&identity) as u64);
    if let Some(live) = live {
        transcript::asked(request, model, backend, question.hash, Some(Miss::Absent), call);
        return live.take_turn(request, &question, estimate(), call).await;
    }
    let is_passed_over = |key| {
        answers.is_passed_over(key)
            || stale_before.is_some_and(|time| !answers.is_written_since(key, time))
    };
    let reserving = async {
        let in_this_run = answers.reserve(question.own_key()).await;
        // A client may never answer another run's question, so only this run's are waited for.
        if model.is_sampled() {
            return (in_this_run, None);
        }
        let among_runs = answers.reserve_among_runs(question.own_key());
        (in_this_run, Some(call.announcing(ASKING, among_runs).await))
    };
    let reserved = control.unless_superseded(call.timer.stopped_during(reserving)).await?;
    let (mut key, mut found) = question.look_up()?;
    if matches!(found, Lookup::Missing) {
        let earlier = in_release.map(|request| identities(request, backend.kind(), answers));
        let earlier = earlier.into_iter().flat_map(|(first, second)| [Some(first), second]);
        for identity in [other_identity].into_iter().chain(earlier).flatten() {
            let (other_key, other) = Question { hash: hash_of(&identity), ..question }.look_up()?;
            if matches!(other, Lookup::Found(_)) && !answers.is_passed_over(other_key) {
                (key, found) = (other_key, other);
                break;
            }
        }
    }
    if may_have_effects && matches!(found, Lookup::Missing) && !answers.is_passed_over(key) {
        answers.restore(key)?;
        (key, found) = question.look_up()?;
    }
    answers.note_use(key);
    let passed_over = is_passed_over(key);
    let announce = |tokens, reused| {
        call.emit(&Event::ModelAnswered { model: &model.to_string(), tokens, reused })
    };
    let asked = |miss| transcript::asked(request, model, backend, key, miss, call);
    let reuse = |key, record: AnswerRecord| {
        let (tokens, reply) = (question.cost(key, &record), record.reply);
        asked(None);
        if !budget.is_batched(question.own_key()) {
            announce(tokens, true);
        }
        transcript::replied(&reply, tokens, Instant::now(), call);
        Answer { reply, key, recorded: true, tokens }
    };
    let miss = match found {
        Lookup::Found(record) if !passed_over => return Ok(reuse(key, record)),
        _ if asking == Asking::Silently => {
            return Err(Failure {
                allows_fallback: true,
                ..Failure::refused("it is not recorded")
            });
        }
        Lookup::Damaged(message) => {
            call.emit(&Event::Warning { message: &message });
            Miss::Damaged
        }
        Lookup::Found(_) => Miss::Refreshed,
        Lookup::Missing => Miss::Absent,
    };
    if let Asking::LeftOut(why) = asking {
        return Err(Failure::new(FailureKind::SkippedByMode, why));
    }
    let is_agent = matches!(backend, ModelBackend::CodingAgent(_));
    if is_agent && request.replies() > 0 && answers.on_miss == OnMiss::Ask {
        let message = "the coding agent's recorded conversation does not fit the project any more";
        return Err(Failure { restart: Some(Restart::Stale), ..Failure::refused(message) });
    }
    asked(Some(miss));
    let usual_reply = request.settings.max_tokens.unwrap_or(u32::MAX).min(USUAL_REPLY_TOKENS);
    let foreseen = || Tokens { input: estimate(), output: usual_reply.into() };
    if let Some(failure) = unanswerable(answers.on_miss, request) {
        answers.note_missing(key);
        if budget.leave_unasked(question.own_key()) {
            call.emit(&Event::ModelUnanswered { model: &model.to_string(), estimate: foreseen() });
        }
        return Err(failure);
    }
    answers.prepare()?;
    let longest = request.settings.max_tokens.unwrap_or(ASSUMED_REPLY_TOKENS);
    let admitted = async {
        call.timer.stopped_during(control.before_model_call()).await;
        call.confirm_payment(model, foreseen).await?;
        // A coding agent's turns each hold their own part of the budget.
        let held = match is_agent {
            true => None,
            false => Some(call.timer.stopped_during(budget.hold(estimate, longest.into())).await?),
        };
        // The provider's slot is taken first, so that a queue for one provider holds no `--jobs`
        // slot.
        let in_flight = match backend {
            ModelBackend::Provider(client) => {
                Some(call.timer.stopped_during(client.in_flight.acquire()).await)
            }
            // A step that an agent has called must not wait for the place of that very agent.
            ModelBackend::CodingAgent(agent) if !call.is_for_coding_agent => {
                Some(call.timer.stopped_during(agent.in_flight.acquire()).await)
            }
            _ => None,
        };
        // A coding agent holds no `--jobs` slot, as its calls need one.
        let slot = if is_agent { None } else { call.timer.queue_for(call.models().slots).await };
        // The store's lock is taken last, so that its holder waits for nothing but the answer.
        let locked = match backend {
            ModelBackend::Sampling(_) => None,
            _ => Some(call.lock_record(question.own_key(), ASKING).await?),
        };
        Ok::<_, Failure>((
            held,
            slot,
            Claim { _reserved: reserved, _in_flight: in_flight, _locked: locked },
        ))
    };
    let (_held, _slot, claim) = control.unless_superseded(admitted).await??;
    // Another process may have paid in the meantime.
    let (key, found) = question.look_up()?;
    if let Lookup::Found(record) = found
        && !is_passed_over(key)
    {
        return Ok(reuse(key, record));
    }
    let retrying = |error: &str, wait| call.emit(&Event::Retrying { error, wait });
    let paid = |tokens: Tokens| {
        // Tokens are estimated when a server reports none, or the budget would never run out.
        let counted = tokens.input.saturating_add(tokens.output);
        budget.spend(if counted > 0 { counted } else { estimate() });
        announce(tokens, false);
    };
    let heard = |text: &str| call.emit(&Event::ModelText { text });
    // A superseded run waits for a request that it has sent, but sends none and retries none.
    let abandoned = &CancellationToken::new();
    let queue = |permits| async move {
        let Ok(permit) = control.unless_superseded(call.timer.queue_for(permits)).await else {
            abandoned.cancel();
            return std::future::pending().await;
        };
        permit
    };
    let started = Instant::now();
    let (reply, tokens) = match backend {
        ModelBackend::Provider(client) => {
            let sending = client.send(request, queue, retrying, paid, heard);
            abandoned.run_until_cancelled(sending).await.ok_or_else(RunControl::stopped)??
        }
        ModelBackend::CodingAgent(agent) => {
            let session = control
                .unless_superseded(agent.open(Some(&request.model), &request.tools))
                .await??;
            if let Some(message) = &agent.take_warning() {
                call.emit(&Event::Warning { message });
            }
            let begun =
                Live { session, turns: Vec::new(), estimate: Tokens::default(), _claim: claim };
            return live.insert(begun).take_turn(request, &question, estimate(), call).await;
        }
        ModelBackend::Sampling(sampler) => {
            llm::sample(sampler, request).await.inspect(|(_, tokens)| paid(*tokens))?
        }
    };
    if tokens.output == 0 {
        let calls = reply.tool_calls.iter().map(|one| tokens::estimate(&one.arguments.to_string()));
        budget.spend((tokens::estimate(&reply.text) + calls.sum::<usize>()) as u64);
    }
    let existing = if passed_over { Existing::Replace } else { Existing::Adopt };
    let (key, reply) = question.record(key, reply, tokens, existing)?;
    transcript::replied(&reply, tokens, started, call);
    Ok(Answer { reply, key, recorded: false, tokens })
}

fn hash_of(identity: &str, call: ToolContext) -> Key {
    match call.round {
        Some(round) => Key::of(identity).then(&format!("round {round}")),
        None => Key::of(identity),
    }
}

/// The request's hash, unless it has an answer that this run would use.
pub fn unanswered(
    request: &Request,
    model: &ModelName,
    backend: ModelBackend,
    call: ToolContext,
) -> Result<Option<Key>, String> {
    let answers = call.models().answers;
    let (identity, other) = identities(request, backend.kind(), answers);
    for identity in [&identity].into_iter().chain(&other) {
        let question =
            Question { answers, config: call.config(), model, hash: hash_of(identity, call) };
        if let (key, Lookup::Found(_)) = question.look_up()?
            && !answers.is_passed_over(key)
        {
            return Ok(None);
        }
    }
    Ok(Some(hash_of(&identity, call)))
}

/// The text whose hash names a request's answer, and another under which a clone may have recorded
/// it. The root's path is left out, unless it comes from the project's files and so is in every clone.
fn identities(request: &Request, kind: &str, answers: &Answers) -> (String, Option<String>) {
    let without_root = request.identity(kind, Some(&answers.project_root()));
    if !without_root.contains(llm::ROOT_PLACEHOLDER) {
        return (without_root, None);
    }
    let literal = request.identity(kind, None);
    if literal != without_root && answers.is_root_mentioned() {
        (literal, Some(without_root))
    } else {
        (without_root, Some(literal))
    }
}

impl From<Unanswered> for Failure {
    fn from(Unanswered { message, is_final, is_unavailable, lacks_tools }: Unanswered) -> Self {
        let kind = if is_final { FailureKind::Refused } else { FailureKind::Error };
        let restart = lacks_tools.then_some(Restart::WithoutNativeTools);
        Self { allows_fallback: is_unavailable, restart, ..Self::new(kind, message) }
    }
}

fn unanswerable(on_miss: OnMiss, request: &Request) -> Option<Failure> {
    let missing = format!("no answer is recorded for turn {}", request.replies() + 1);
    match on_miss {
        OnMiss::Ask => None,
        OnMiss::Skip => Some(Failure::new(FailureKind::SkippedByMode, missing)),
        OnMiss::Fail => {
            let message = format!("{missing}; run once without `--frozen` to record it");
            Some(Failure::new(FailureKind::Fatal, message))
        }
    }
}
