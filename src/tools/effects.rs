//! Calls that change the outside world: never made in a preview, and never made twice by accident.

use std::collections::HashMap;
use std::sync::Mutex;

use serde::{Deserialize, Serialize};
use serde_json::Value;

use super::{Call, Failure, FailureKind};
use crate::answers::{Answers, Existing, Key, Lookup, OnMiss};
use crate::event::Event;
use crate::workspace::lock;

/// Ties a call to what asked for it, so that asking again does not repeat its effect.
#[derive(Debug, Clone, Copy)]
pub struct Replay {
    pub key: Key,
    pub asker: Asker,
}

#[derive(Debug, Clone, Copy, PartialEq)]
pub enum Asker {
    NewTurn,
    /// A model's turn whose effects have happened already.
    RecordedTurn,
    /// A workflow under `once`, of which an earlier run may have done a part.
    Once,
    /// A step under `once`, whose call is the same one whatever its arguments have become.
    OnceItself,
    /// A model step's `check`. It is made anew for every answer, so repeating it is safe.
    Check,
}

impl Replay {
    pub fn for_check() -> Self {
        Self { key: Key::of("check"), asker: Asker::Check }
    }

    pub fn then(self, part: &str) -> Self {
        Self { key: self.key.then(part), ..self }
    }
}

/// Stored beside the answers.
#[derive(Serialize, Deserialize)]
struct Record {
    tool: String,
    result: Outcome,
}

#[derive(Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
enum Outcome {
    Output(Value),
    Error(String),
}

pub struct Effects {
    pub(super) preview: bool,
    /// `--yes`: send a call again although it may have been done.
    resend: bool,
    /// This run's calls by their journal key.
    sent: Mutex<HashMap<Key, Sent>>,
}

/// The same call may be under way more than once, for several items.
#[derive(Default)]
struct Sent {
    in_flight: usize,
    is_lost: bool,
}

/// Written beside the answers before a call is sent, and removed when it is answered.
#[derive(Serialize, Deserialize)]
struct Journalled {
    sent: String,
}

/// Counts its call as lost when it is dropped, as it is on a time-out, unless it was answered.
struct InFlight<'a> {
    effects: &'a Effects,
    key: Key,
    is_answered: bool,
}

impl Drop for InFlight<'_> {
    fn drop(&mut self) {
        let mut sent = lock(&self.effects.sent);
        let sent = sent.entry(self.key).or_default();
        sent.in_flight -= 1;
        sent.is_lost |= !self.is_answered;
    }
}

impl Effects {
    pub fn new(preview: bool, resend: bool) -> Self {
        Self { preview, resend, sent: Mutex::default() }
    }

    /// Gives the stored result of a call that is asked for again, or else does `send` and stores that.
    pub(super) async fn once_per_asker(
        &self,
        tool: &str,
        identity: Key,
        call: Call<'_>,
        send: impl Future<Output = Result<Value, Failure>>,
    ) -> Result<Value, Failure> {
        let replay = call.replay.filter(|replay| replay.asker != Asker::OnceItself);
        let Some(Replay { key, asker }) = replay else { return send.await };
        let (key, answers) = (key.then(&identity.to_string()), &call.toolbox.answers);
        let _reserved = call.clock.stopped_during(answers.reserve(key)).await;
        let stored = if asker != Asker::NewTurn || answers.is_fresh(key) {
            answers.get(key)?
        } else {
            Lookup::Missing
        };
        match stored {
            Lookup::Found(Record { result: Outcome::Output(output), .. }) => return Ok(output),
            Lookup::Found(Record { result: Outcome::Error(message), .. }) => {
                return Err(message.into());
            }
            Lookup::Damaged(message) if !self.resend => {
                let message = format!("{message}, but `{tool}` was called; `--yes` calls it again");
                return Err(Failure::new(FailureKind::Fatal, message));
            }
            Lookup::Damaged(message) => call.emit(&Event::Warning { message: &message }),
            Lookup::Missing => {}
        }
        let unrecorded = |kind| Failure::new(kind, format!("no result is recorded for `{tool}`"));
        match answers.on_miss {
            _ if asker == Asker::Once => {}
            OnMiss::Ask => answers.prepare()?,
            OnMiss::Fail => return Err(unrecorded(FailureKind::Fatal)),
            OnMiss::Skip => return Err(unrecorded(FailureKind::Withheld)),
        }
        let result = send.await;
        let outcome = match &result {
            Ok(output) => Outcome::Output(output.clone()),
            // A model's next turn rests on the error. Anything else should try again.
            Err(Failure { kind: FailureKind::Error, message }) if asker != Asker::Once => {
                Outcome::Error(message.clone())
            }
            Err(_) => return result,
        };
        answers.put(key, Record { tool: tool.to_owned(), result: outcome }, Existing::Replace)?;
        result
    }

    pub(super) fn refuse_in_preview(&self, tool: &str) -> Result<(), Failure> {
        if self.preview {
            let message = format!("`{tool}` may have effects, which a preview leaves out");
            return Err(Failure::new(FailureKind::Withheld, message));
        }
        Ok(())
    }

    pub(super) fn may_send(
        &self,
        tool: &str,
        identity: Key,
        answers: &Answers,
    ) -> Result<(), Failure> {
        let key = identity.then("sent");
        let is_unsettled = match lock(&self.sent).get(&key) {
            Some(sent) => sent.is_lost,
            None => !matches!(answers.get::<Journalled>(key)?, Lookup::Missing),
        };
        if is_unsettled && !self.resend {
            return Err(Failure::new(
                FailureKind::Unsettled,
                format!(
                    "`{tool}` was sent and has given no answer, so it may have been done, or be under way \
                     in another run; it is sent again only with `--yes`"
                ),
            ));
        }
        Ok(())
    }

    pub(super) async fn track(
        &self,
        tool: &str,
        identity: Key,
        answers: &Answers,
        sending: impl Future<Output = Result<Value, Failure>>,
    ) -> Result<Value, Failure> {
        let key = identity.then("sent");
        answers.prepare()?;
        answers.put(key, Journalled { sent: tool.to_owned() }, Existing::Replace)?;
        lock(&self.sent).entry(key).or_default().in_flight += 1;
        let mut in_flight = InFlight { effects: self, key, is_answered: false };
        let result = sending.await;
        let is_answered = !result.as_ref().is_err_and(|failure| failure.kind == FailureKind::Lost);
        in_flight.is_answered = is_answered;
        drop(in_flight);
        let mut sent = lock(&self.sent);
        if is_answered
            && sent.get(&key).is_some_and(|one| one.in_flight == 0 && (self.resend || !one.is_lost))
        {
            sent.remove(&key);
            answers.remove(key)?;
        }
        result
    }
}
