//! The work of a step or an item that is to run. From the outside in: its rounds, its retries, the
//! models that it may fall back on, and one attempt.

use std::pin::pin;
use std::time::{Duration, SystemTime};

use super::action::{ActionOutput, ActionRunner};
use super::attempt::Attempt;
use super::candidate::{self, Candidate};
use super::item::{ItemResult, StepRun};
use super::step_state::StepState;
use super::write_conflicts::PathOwner;
use crate::answers::Key;
use crate::backoff::Backoff;
use crate::event::{Event, Origin};
use crate::finding::Finding;
use crate::template;
use crate::text::format::{count, shorten};
use crate::tools::{Failure, FailureKind, Restart};
use crate::workflow::{Action, Repeat};
use crate::workspace::{Author, Transaction};

const BACKOFF: Backoff =
    Backoff { first: Duration::from_millis(200), max: Duration::from_secs(30) };

/// A round of `repeat`. A step without that has one round.
#[derive(Clone, Copy)]
struct Round<'a> {
    /// From 1.
    number: u32,
    origin: &'a Origin,
}

type Outcome = (Result<ActionOutput, Failure>, Vec<Finding>);

impl StepRun<'_> {
    pub async fn perform(&mut self) -> ItemResult {
        let (workflow, stops_itself) = (self.workflow, self.callee_stops_itself());
        let stop = if stops_itself { &workflow.interrupt } else { workflow.stop_for(self.step) };
        // Boxed, so that a step which only waits for its items does not carry a conversation's size.
        match stop.run_until_cancelled(Box::pin(self.in_rounds())).await {
            Some(Ok(ActionOutput { output, files })) => {
                let value = template::from_json(&output.value);
                let text = match output.text {
                    Some(text) => text.into(),
                    None if output.value.is_string() => value.clone(),
                    None => ().into(),
                };
                ItemResult { state: StepState::Done, output: value, text, files }
            }
            Some(Err(Failure { failed_step: None, .. }))
                if stops_itself && workflow.is_stopping(self.step) =>
            {
                workflow.stopped().into()
            }
            Some(Err(mut failure)) => {
                if let Some(harness) = &workflow.run.options.harness
                    && failure.kind == FailureKind::SkippedByMode
                {
                    let why = format!("{}; give the step a stub", failure.message);
                    failure = harness.fault(self.origin, &why);
                }
                self.fail(failure).into()
            }
            None => workflow.stopped().into(),
        }
    }

    /// Whether the step calls a workflow that `--fail-fast` must not drop, as its `always` steps are
    /// still to run.
    fn callee_stops_itself(&self) -> bool {
        let run = self.workflow.run;
        run.options.fail_fast
            && !self.step.always
            && self.step.callee().is_some_and(|name| run.program.has_always_steps(name))
    }

    async fn in_rounds(&mut self) -> Result<ActionOutput, Failure> {
        let Some(Repeat { until, max }) = &self.step.repeat else {
            return self.with_retries(Round { number: 1, origin: self.origin }).await;
        };
        let findings_before = self.findings.len();
        for number in 1..=*max {
            // What an earlier round found is about a result that has been replaced.
            self.findings.truncate(findings_before);
            let origin = if number == 1 { self.origin.clone() } else { self.origin.round(number) };
            let done = self.with_retries(Round { number, origin: &origin }).await?;
            let output = template::from_json(&done.output.value);
            let is_met =
                self.render(|context| until.truth(&context.with("output", output.clone())))?;
            self.workflow.run.emit(self.origin, &Event::RoundFinished { number, is_met });
            if is_met {
                return Ok(done);
            }
            self.previous = output;
        }
        let (until, rounds) = (shorten(until.written(), 80), count(*max, "round"));
        let last = template::to_json(&self.previous).unwrap_or_default().to_string();
        let last = shorten(&last, 200);
        let again = if self.step.may_ask() { "; `--refresh` asks again" } else { "" };
        Err(format!("`{until}` is still false after {rounds}, the `max` of `repeat`; the last output was {last}{again}").into())
    }

    async fn with_retries(&mut self, round: Round<'_>) -> Result<ActionOutput, Failure> {
        let mut retries = 0;
        loop {
            let (result, findings) = self.with_fallback(round).await;
            match result {
                Err(Failure {
                    kind: FailureKind::Error | FailureKind::OutcomeUnknown,
                    message,
                    ..
                }) if retries < self.step.retry => {
                    let wait = BACKOFF.wait_with_jitter(retries);
                    self.workflow
                        .run
                        .emit(round.origin, &Event::Retrying { error: &message, wait });
                    tokio::time::sleep(wait).await;
                    retries += 1;
                }
                result => {
                    self.findings.extend(findings);
                    return result;
                }
            }
        }
    }

    /// Each candidate has an attempt of its own, so that none sees the writes of another.
    async fn with_fallback(&self, round: Round<'_>) -> Outcome {
        let run = self.workflow.run;
        let mut candidates =
            candidate::all(self.workflow.plan, self.step, &run.options).into_iter();
        let mut earlier_errors = String::new();
        let mut restarted = None;
        loop {
            let candidate = restarted.take().or_else(|| candidates.next()).unwrap_or_default();
            let began = SystemTime::now();
            let (mut result, findings) = self.attempt(round, candidate).await;
            let Err(failure) = &mut result else { return (result, findings) };
            if failure.restart.take() == Some(Restart::Stale) {
                restarted = Some(Candidate { stale_before: Some(began), ..candidate });
                continue;
            }
            if !failure.allows_fallback || candidates.len() == 0 {
                failure.message.insert_str(0, &earlier_errors);
                failure.allows_fallback = false;
                return (result, findings);
            }
            if !candidate.is_replay {
                run.emit(round.origin, &Event::FallingBack { error: &failure.message });
                earlier_errors += &format!("{}\n", failure.message);
            }
        }
    }

    async fn attempt(&self, round: Round<'_>, candidate: Candidate) -> Outcome {
        let Self { workflow, step, .. } = *self;
        let author =
            if matches!(step.action, Action::Model(_)) { Author::Model } else { Author::Workflow };
        let writer = PathOwner { step: self.index, item: self.item.map(|item| item.index) };
        let caller = workflow.caller.map(|caller| caller.transaction);
        let check = Some(workflow.write_owners.check_for(writer));
        let transaction = Transaction::begin(&workflow.run.workspace, caller, author, check);
        let attempt = Attempt::new(workflow.run, round.origin, transaction);
        let context = self.context(attempt.transaction.view.clone());
        if candidate.is_earlier_edition {
            context.pin(candidate::ADDED_VALUE, Vec::<template::Value>::new().into());
            context.pin(candidate::EARLIER_FLAG, true.into());
        }
        let idempotency = workflow.caller.and_then(|caller| caller.idempotency);
        let idempotency = idempotency
            .map(|idempotency| idempotency.then(&format!("{} {:?}", step.id, writer.item)));
        let mut call = attempt.call(workflow.caller, idempotency);
        call.halt = self.callee_stops_itself().then_some(&workflow.stop);
        if round.number > 1 {
            let name = format!("round {} at depth {}", round.number, round.origin.depth);
            call.round = Some(call.round.map_or_else(|| Key::of(&name), |outer| outer.then(&name)));
            call.idempotency = idempotency.map(|idempotency| idempotency.then(&name));
        }
        let runner = ActionRunner {
            run: workflow.run,
            plan: workflow.plan,
            index: self.index,
            step,
            context: &context,
            call,
            candidate,
            item: writer.item,
            round: round.number,
        };
        let mut found = Vec::new();
        let result = attempt.settle(step.timeout, pin!(runner.act(&mut found))).await;
        // A text that was cut is shown even where the step's own findings are only data.
        let mut findings = context.take_findings();
        let is_skipped =
            result.as_ref().is_err_and(|failure| failure.kind == FailureKind::SkippedByMode);
        if is_skipped && self.workflow.run.options.mode.is_check() {
            let message = format!(
                "step `{}` would write this, but cannot be previewed to its end",
                self.step.id
            );
            let pending = attempt.transaction.pending_paths().into_iter();
            findings.extend(
                pending.map(|path| Finding::error("run/pending-write", &message).at(&path, None)),
            );
        }
        if self.step.report {
            findings.extend(found);
        }
        (result, findings)
    }
}
