//! Calls that change the outside world: never made in a preview, and never made twice by accident.
//!
//! A call is marked as sent before it goes, and the mark is removed only when its result is safely
//! stored. A mark that is left therefore means "perhaps done", which only a person can settle.

mod identity;
mod marks;

use std::sync::Arc;

use serde::{Deserialize, Serialize};
use serde_json::Value;
use tokio::sync::OwnedMutexGuard;

use super::{Approver, Failure, FailureKind, ToolContext, ToolOutput};
use crate::answers::{Answers, Key, Lookup, OnMiss};
use crate::event::Event;
use crate::storage::NamedLock;
use marks::{Mark, Marks};

pub use identity::{CallSource, IdempotencyKey, Identity, OnceScope};

/// Stored beside the answers.
#[derive(Serialize, Deserialize)]
struct EffectRecord {
    tool: String,
    result: EffectResult,
    /// An MCP result's text, where the output is its structured content.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    text: Option<String>,
}

#[derive(Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
enum EffectResult {
    Output(Value),
    Error(String),
}

pub struct Effects {
    pub(super) preview: bool,
    pub(super) marks: Marks,
    /// Is asked whether to send again what an earlier run left in doubt.
    approver: Option<Arc<dyn Approver>>,
}

/// One call with effects, from looking for its result to storing it.
pub(super) struct Effect<'a> {
    effects: &'a Effects,
    answers: &'a Answers,
    tool: &'a str,
    identity: Identity,
    call: ToolContext<'a>,
    /// What asked for the call, if its result is to be recorded.
    idempotency: Option<IdempotencyKey>,
    /// Where the result goes under `once`.
    once_key: Option<Key>,
    _in_this_run: Option<OwnedMutexGuard<()>>,
    _among_runs: Option<NamedLock>,
}

impl Effects {
    /// With `resend`, a call is sent again although it may have been done.
    pub fn new(preview: bool, resend: bool, approver: Option<Arc<dyn Approver>>) -> Self {
        Self { preview, marks: Marks::new(resend), approver }
    }

    pub(super) fn refuse_in_preview(&self, tool: &str) -> Result<(), Failure> {
        if self.preview {
            let message = format!("`{tool}` may have effects, which a preview leaves out");
            return Err(Failure::new(FailureKind::SkippedByMode, message));
        }
        Ok(())
    }
}

impl<'a> Effect<'a> {
    /// Waits for any call of this run whose result would be stored in the same place.
    pub async fn new(
        effects: &'a Effects,
        answers: &'a Answers,
        tool: &'a str,
        identity: Identity,
        call: ToolContext<'a>,
    ) -> Self {
        let idempotency =
            call.idempotency.filter(|idempotency| idempotency.source != CallSource::OnceStep);
        let mut effect = Self {
            effects,
            answers,
            tool,
            identity,
            call,
            idempotency,
            once_key: None,
            _in_this_run: None,
            _among_runs: None,
        };
        if let Some(idempotency) = idempotency {
            let owner = call.once.map_or(idempotency.key, |once| once.key);
            let reserving = answers.reserve(identity.within(owner));
            effect._in_this_run = Some(call.timer.stopped_during(reserving).await);
            effect.once_key = call.once.map(|once| once.key_for(identity, idempotency.key));
        }
        effect
    }

    /// The result of the call if it has been made already. None means that it may be sent.
    pub async fn recorded(&mut self) -> Result<Option<Result<ToolOutput, Failure>>, Failure> {
        let Self { effects, answers, call, .. } = *self;
        if let Some(idempotency) = self.idempotency {
            if let Some(result) = self.look_up(idempotency)? {
                return Ok(Some(result));
            }
            let unrecorded =
                |kind| Failure::new(kind, format!("no result is recorded for `{}`", self.tool));
            match answers.on_miss {
                _ if idempotency.source == CallSource::Once => {}
                OnMiss::Ask => {}
                OnMiss::Fail => return Err(unrecorded(FailureKind::Fatal)),
                OnMiss::Skip => return Err(unrecorded(FailureKind::SkippedByMode)),
            }
            // Under `once`, the step's own lock keeps other runs away.
            if call.once.is_none() && !effects.preview {
                let key = self.identity.within(idempotency.key);
                self._among_runs = Some(call.lock_record(key, "is making the same call").await?);
                if let Some(result) = self.look_up(idempotency)? {
                    return Ok(Some(result));
                }
            }
        }
        effects.refuse_in_preview(self.tool)?;
        let mark = self.mark();
        if let Some(approver) = &effects.approver
            && effects.marks.is_left_by_another_run(&mark, answers)?
        {
            let question = format!(
                "{}: `{}` was sent before and gave no answer, so it may have been done, or be under way in another run. Send it again?",
                call.origin.path, self.tool
            );
            call.emit(&Event::ApprovalAsked);
            let is_approved = call.timer.stopped_during(approver.approves(&question)).await;
            call.emit(&Event::ApprovalAnswered { is_approved });
            if !is_approved {
                return Err(Failure::new(
                    FailureKind::NeedsConfirmation,
                    format!("`{}` was not sent again", self.tool),
                ));
            }
            effects.marks.allow_again(&mark);
        }
        effects.marks.check(self.tool, &mark, answers)?;
        Ok(None)
    }

    /// Marks the call as sent, awaits `sending`, and stores the result.
    pub async fn send(
        self,
        sending: impl Future<Output = Result<ToolOutput, Failure>>,
    ) -> Result<ToolOutput, Failure> {
        let Self { effects, answers, call, .. } = self;
        let mark = self.mark();
        let in_flight = effects.marks.set(self.tool, &mark, answers)?;
        let result = sending.await;
        match &result {
            Err(Failure { kind: FailureKind::OutcomeUnknown, .. }) => return result,
            // The step stores this result as its `once` record, and then removes the mark.
            Ok(_) if self.own_once_key().is_some() => return result,
            _ => {}
        }
        if let Err(why) = self.store(&result) {
            let message = format!("`{}` was sent and has answered, but {why}", self.tool);
            return Err(Failure::new(FailureKind::NeedsConfirmation, message));
        }
        if let Err(message) = in_flight.settle(answers) {
            call.emit(&Event::Warning { message: &message });
        }
        result
    }

    fn look_up(
        &self,
        idempotency: IdempotencyKey,
    ) -> Result<Option<Result<ToolOutput, Failure>>, Failure> {
        let answers = self.answers;
        let mut found = None;
        for key in
            [self.identity.within(idempotency.key), self.identity.in_release(idempotency.key)]
        {
            // A turn that was just paid for has had no effects, unless a rival run got to them first.
            if found.is_none() && (idempotency.source != CallSource::NewTurn || answers.is_new(key))
            {
                found = self.read(key)?;
            }
        }
        match (found, self.once_key) {
            (Some(Err(message)), _) => Ok(Some(Err(message.into()))),
            (Some(Ok(output)), None) => Ok(Some(Ok(output))),
            // Recorded by its place, which the next run may not find again.
            (Some(Ok(output)), Some(key)) => {
                let may_record = answers.on_miss == OnMiss::Ask && !self.effects.preview;
                if may_record && self.read(key)?.is_none() {
                    self.write(key, Ok(&output))?;
                }
                self.count_as_done();
                Ok(Some(Ok(output)))
            }
            (None, Some(key)) => match self.read(key)? {
                Some(Ok(output)) => {
                    self.count_as_done();
                    Ok(Some(Ok(output)))
                }
                _ => Ok(None),
            },
            (None, None) => Ok(None),
        }
    }

    fn read(&self, key: Key) -> Result<Option<Result<ToolOutput, String>>, Failure> {
        // A conversation replays in a clone only with the results of its calls.
        if self.once_key.is_none() && !self.effects.preview {
            self.answers.restore(key)?;
        }
        match self.answers.recall::<EffectRecord>(key)? {
            Lookup::Found(EffectRecord { result, text, .. }) => Ok(Some(match result {
                EffectResult::Output(value) => Ok(ToolOutput { text, ..value.into() }),
                EffectResult::Error(message) => Err(message),
            })),
            Lookup::Missing => Ok(None),
            Lookup::Damaged(_) if self.effects.marks.resend => Ok(None),
            Lookup::Damaged(message) => Err(Failure::new(
                FailureKind::Fatal,
                format!("{message}, but `{}` was called; `--yes` calls it again", self.tool),
            )),
        }
    }

    fn store(&self, result: &Result<ToolOutput, Failure>) -> Result<(), String> {
        let Some(idempotency) = self.idempotency else { return Ok(()) };
        let by_place = self.identity.within(idempotency.key);
        match result {
            Ok(output) => {
                self.write(self.once_key.unwrap_or(by_place), Ok(output))?;
                self.count_as_done();
                // An error that an earlier answer to this turn met must not stand for this call.
                if self.once_key.is_some() { self.answers.remove(by_place) } else { Ok(()) }
            }
            // A model's next turn rests on the error. Anything else should try again.
            Err(Failure { kind: FailureKind::Error, message, .. })
                if idempotency.source != CallSource::Once =>
            {
                self.write(by_place, Err(message))
            }
            Err(_) => Ok(()),
        }
    }

    fn write(&self, key: Key, result: Result<&ToolOutput, &str>) -> Result<(), String> {
        let (result, text) = match result {
            Ok(output) => (EffectResult::Output(output.value.clone()), output.text.clone()),
            Err(message) => (EffectResult::Error(message.to_owned()), None),
        };
        let record = EffectRecord { tool: self.tool.to_owned(), result, text };
        self.answers.put_durably(key, record)
    }

    fn count_as_done(&self) {
        if let (Some(once), Some(idempotency)) = (self.call.once, self.idempotency) {
            once.count(self.identity, idempotency.key);
        }
    }

    /// The key of the `once` step, if this call is all that the step does.
    fn own_once_key(&self) -> Option<Key> {
        self.call
            .idempotency
            .filter(|idempotency| idempotency.source == CallSource::OnceStep)
            .map(|idempotency| idempotency.key)
    }

    fn mark(&self) -> Mark {
        let Identity { canonical, as_written } = self.identity;
        match (self.own_once_key(), self.once_key) {
            (Some(key), _) => Mark::under_once(key, &[]),
            (None, Some(key)) => Mark::under_once(key, &[canonical, as_written]),
            (None, None) => Mark::new(canonical, &[as_written]),
        }
    }
}
