//! `once`: a step that has succeeded for a key is never run for it again.

use serde::{Deserialize, Serialize};
use serde_json::Value;

use super::Run;
use crate::answers::{Key, Lookup};
use crate::event::Event;
use crate::finding::Finding;
use crate::redact::Placeholders;
use crate::tools::{Failure, FailureKind, ToolContext, ToolOutput};
use crate::workflow::Step;

#[derive(Serialize, Deserialize)]
struct OnceRecord {
    /// The step and its key, for a person who opens the record, whose file name is only a hash.
    once: String,
    #[serde(flatten)]
    result: CachedResult,
    /// Whether a model or a workflow called another program. Without that, a branch that lacks the
    /// record should run the step too, as it lacks its files.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    had_effect: bool,
}

/// What a step gave, for the runs that leave it out. Without its findings they would pass falsely.
#[derive(Clone, Default, Serialize, Deserialize)]
pub struct CachedResult {
    pub output: Value,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub text: Option<String>,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub findings: Vec<Finding>,
}

impl CachedResult {
    /// The store may be committed, so secrets are taken out.
    pub fn new(
        output: ToolOutput,
        mut findings: Vec<Finding>,
        placeholders: &Placeholders,
    ) -> Self {
        let ToolOutput { value: mut output, text, .. } = output;
        placeholders.escape_unissued(&mut output);
        placeholders.conceal_remaining(&mut output);
        for finding in &mut findings {
            placeholders.redactor.redact_finding(finding);
        }
        Self { output, text, findings }
    }
}

pub struct Once {
    name: String,
    pub key: Key,
    /// Whether the step itself is a call to another program.
    is_external: bool,
}

impl Once {
    pub fn new(workflow: &str, step: &Step, key: &str) -> Result<Self, Failure> {
        if key.trim().is_empty() {
            return Err(Failure::refused("`once` gave an empty key"));
        }
        let name = format!("{workflow}/{}/{key}", step.id);
        Ok(Self { key: Key::of("once").then(&name), name, is_external: step.calls_other_program() })
    }

    pub fn is_done(&self, run: &Run) -> bool {
        matches!(self.record(run), Ok(Lookup::Found(_)))
    }

    fn record(&self, run: &Run) -> Result<Lookup<OnceRecord>, String> {
        let answers = &run.toolbox.answers;
        match answers.recall::<OnceRecord>(self.key)? {
            Lookup::Found(record) if !record.had_effect && !self.is_external => {
                answers.get(self.key)
            }
            found => Ok(found),
        }
    }

    /// The step's result if it has been done. If not, no other step or run can do it until this
    /// attempt has ended.
    pub async fn result_or_lock(
        &self,
        run: &Run,
        call: ToolContext<'_>,
    ) -> Result<Option<CachedResult>, Failure> {
        let reserved = call.timer.stopped_during(run.toolbox.answers.reserve(self.key)).await;
        let earlier = self.earlier_result(run)?;
        if earlier.is_some() || run.options.mode.is_preview() {
            return Ok(earlier);
        }
        let locked = call.lock_record(self.key, "is doing this `once` step").await?;
        call.transaction.hold(Box::new((locked, reserved)));
        // This completes the commit of a holder that was killed, and with it that run's record.
        call.isolate().await?;
        self.earlier_result(run)
    }

    fn earlier_result(&self, run: &Run) -> Result<Option<CachedResult>, Failure> {
        match self.record(run)? {
            Lookup::Found(record) => Ok(Some(record.result)),
            Lookup::Damaged(message) if !run.options.yes => Err(Failure::new(
                FailureKind::Fatal,
                format!("{message}, but this was done once; `--yes` does it again"),
            )),
            _ => Ok(None),
        }
    }

    /// The step is done when its writes are committed. If it reached outside and has no writes, it
    /// is done at once, as that cannot be undone whatever becomes of its caller.
    pub fn remember(
        &self,
        run: &Run,
        call: ToolContext,
        result: &CachedResult,
    ) -> Result<(), Failure> {
        let answers = &run.toolbox.answers;
        let record = OnceRecord {
            once: call.redactor().redacted(&self.name).into_owned(),
            result: result.clone(),
            had_effect: !self.is_external && call.transaction.has_gone_outside(),
        };
        if !call.transaction.has_gone_outside() || call.transaction.has_writes() {
            call.transaction.record_on_commit(answers.file(self.key, record));
            return Ok(());
        }
        answers.put_durably(self.key, record).map_err(|why| {
            Failure::new(FailureKind::NeedsConfirmation, format!("the step was done, but {why}"))
        })?;
        if let Err(message) = run.toolbox.settle_once(self.key) {
            call.emit(&Event::Warning { message: &message });
        }
        Ok(())
    }
}
