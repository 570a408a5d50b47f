//! One request: answered from the record if it can be, else paid for and recorded on arrival.

use std::time::Instant;

use serde::{Deserialize, Serialize};
use tokio_util::sync::CancellationToken;

use super::transcript;
use crate::answers::{Existing, Invocation, Key, Lookup, OnMiss};
use crate::config::ModelName;
use crate::event::{Event, Miss, Tokens};
use crate::llm::{self, Answerer, Message, Reply, Request, Unanswered};
use crate::text::tokens;
use crate::tools::{Call, Failure, FailureKind, Pace};

/// What the budget sets aside for a reply whose length is not limited.
const ASSUMED_REPLY_TOKENS: u32 = 4096;

pub struct Answer {
    pub reply: Reply,
    pub key: Key,
    pub recorded: bool,
}

/// A recorded answer's file. It never holds the prompt.
#[derive(Serialize, Deserialize)]
struct Record {
    model: String,
    reply: Reply,
    tokens: Tokens,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    run: Option<Invocation>,
}

pub async fn ask(
    request: &Request,
    model: &ModelName,
    answerer: Answerer<'_>,
    call: Call<'_>,
) -> Result<Answer, Failure> {
    let (answers, pace) = (&call.toolbox.answers, &call.toolbox.pace);
    let identity = request.identity(answerer.kind(), &answers.project_root());
    let key = Key::of(&identity);
    // A client may never answer another run's question, so only those of this run are waited for.
    let turn = if model.is_lent() { key.then(&format!("{:p}", call.toolbox)) } else { key };
    let _reserved =
        pace.unless_superseded(call.clock.stopped_during(answers.reserve(turn))).await?;
    answers.note_use(key);
    let passed_over = answers.is_passed_over(key);
    let announce = |tokens, reused| {
        call.emit(&Event::ModelAnswered { model: &model.to_string(), tokens, reused })
    };
    let asked = |miss| transcript::asked(request, model, answerer, key, miss, call);
    let reuse = |Record { reply, tokens, .. }| {
        asked(None);
        announce(tokens, true);
        transcript::replied(&reply, tokens, Instant::now(), call);
        Answer { reply, key, recorded: true }
    };
    let miss = match answers.get(key)? {
        Lookup::Found(record) if !passed_over => return Ok(reuse(record)),
        Lookup::Damaged(message) => {
            call.emit(&Event::Warning { message: &message });
            Miss::Damaged
        }
        Lookup::Found(_) => Miss::Refreshed,
        Lookup::Missing => Miss::Absent,
    };
    asked(Some(miss));
    if let Some(failure) = unanswerable(answers.on_miss, request) {
        if call.toolbox.allowance.leave_unasked(key) {
            call.emit(&Event::ModelUnanswered);
        }
        return Err(failure);
    }
    answers.prepare()?;
    let (allowance, estimate) = (&call.toolbox.allowance, || tokens::estimate(&identity) as u64);
    let longest = request.settings.max_tokens.unwrap_or(ASSUMED_REPLY_TOKENS);
    let admitted = async {
        call.clock.stopped_during(pace.wait_for_quiet()).await;
        let held = call.clock.stopped_during(allowance.hold(estimate, longest.into())).await?;
        // The provider's limit first, so that a queue for one provider holds no `--jobs` slot.
        let request = match answerer {
            Answerer::Provider(client) => {
                Some(call.clock.stopped_during(client.in_flight.acquire()).await)
            }
            Answerer::Lent(_) => None,
        };
        let slot = call.clock.queue_for(&call.toolbox.slots).await;
        // Last, so that whoever holds a claim waits for nothing but the answer.
        Ok::<_, Failure>((
            held,
            request,
            slot,
            call.clock.stopped_during(answers.claim(turn)).await,
        ))
    };
    let _permits = pace.unless_superseded(admitted).await??;
    // Another process may have paid in the meantime.
    if let Lookup::Found(record) = answers.get(key)?
        && !answers.is_passed_over(key)
    {
        return Ok(reuse(record));
    }
    let retrying = |error: &str, wait| call.emit(&Event::Retrying { error, wait });
    let paid = |tokens: Tokens| {
        // A server that counts nothing must not make the budget endless.
        allowance.spend(
            Some(tokens.input.saturating_add(tokens.output))
                .filter(|&counted| counted > 0)
                .unwrap_or_else(estimate),
        );
        announce(tokens, false);
    };
    let heard = |text: &str| call.emit(&Event::ModelText { text });
    // A superseded run waits for a request that it has sent, but sends none and retries none.
    let abandoned = &CancellationToken::new();
    let queue = |permits| async move {
        let Ok(permit) = pace.unless_superseded(call.clock.queue_for(permits)).await else {
            abandoned.cancel();
            return std::future::pending().await;
        };
        permit
    };
    let started = Instant::now();
    let (reply, tokens) = match answerer {
        Answerer::Provider(client) => {
            let sending = client.send(request, queue, retrying, paid, heard);
            abandoned.run_until_cancelled(sending).await.ok_or_else(Pace::stopped)??
        }
        Answerer::Lent(lender) => {
            llm::borrow(lender, request).await.inspect(|(_, tokens)| paid(*tokens))?
        }
    };
    if tokens.output == 0 {
        let calls = reply.tool_calls.iter().map(|one| tokens::estimate(&one.arguments.to_string()));
        allowance.spend((tokens::estimate(&reply.text) + calls.sum::<usize>()) as u64);
    }
    let run = answers.invocation.get().cloned();
    let record = Record { model: request.model.clone(), reply, tokens, run };
    let existing = if passed_over { Existing::Replace } else { Existing::Adopt };
    let reply = answers.put(key, record, existing)?.reply;
    transcript::replied(&reply, tokens, started, call);
    Ok(Answer { reply, key, recorded: false })
}

impl From<Unanswered> for Failure {
    fn from(Unanswered { message, is_final }: Unanswered) -> Self {
        Self::new(if is_final { FailureKind::Refused } else { FailureKind::Error }, message)
    }
}

fn unanswerable(on_miss: OnMiss, request: &Request) -> Option<Failure> {
    let replies = request.messages.iter().filter(|one| matches!(one, Message::Assistant(_)));
    let missing = format!("no answer is recorded for turn {}", replies.count() + 1);
    match on_miss {
        OnMiss::Ask => None,
        OnMiss::Skip => Some(Failure::new(FailureKind::Withheld, missing)),
        OnMiss::Fail => {
            let message = format!("{missing}; run once without `--frozen` to record it");
            Some(Failure::new(FailureKind::Fatal, message))
        }
    }
}
