//! Takes every tool call through the same checks in the same order, and reports how it ended.

use std::time::{Instant, SystemTime};

use serde_json::Value;

use super::{ToolContext, Toolbox};
use crate::event::{Access, CallDetails, Caller, Event, ToolSpec};
use crate::text::schema::{Schema, kind_of};
use crate::tools::effects::{Effect, Identity};
use crate::tools::{CallSource, Denial, Failure, FailureKind, Tool, ToolOutput, redaction};
use crate::workspace::Author;

impl Toolbox {
    pub async fn call(
        &self,
        tool: &dyn Tool,
        arguments: Value,
        call: ToolContext<'_>,
    ) -> Result<ToolOutput, Failure> {
        let mut report = CallReport::new(&tool.spec().name, &arguments, call);
        let mut result = self.checked_call(tool, arguments, call).await;
        redaction::adopt(tool, &mut result, &self.placeholders);
        let is_skipped =
            result.as_ref().is_err_and(|failure| failure.kind == FailureKind::SkippedByMode);
        if is_skipped && call.view.author == Author::Model {
            call.emit(&Event::Unexplored);
        }
        report.end(&result);
        // Only a person can lift this denial, and the model may not pass it on.
        if let Err(Failure { denial: Some(Denial::Write), message, .. }) = &result
            && call.view.author == Author::Model
        {
            call.emit(&Event::Warning { message });
        }
        result
    }

    /// Checks arguments against the tool's schema and the permissions, and says what the call can touch.
    pub fn admit(&self, tool: &dyn Tool, arguments: &mut Value) -> Result<Access, Failure> {
        let ToolSpec { name, input_schema, .. } = &**tool.spec();
        let wrong = |why: String| Failure::refused(format!("wrong arguments for `{name}`: {why}"));
        let Value::Object(given) = arguments else {
            return Err(wrong(format!(
                "they must be a JSON object, but are {}",
                kind_of(arguments)
            )));
        };
        // Templates and models both pass null to mean "leave this argument out".
        let schema = Schema::new(input_schema);
        given.retain(|key, value| {
            !value.is_null()
                || schema.property(key).admits(value)
                || schema.required().contains(&key.as_str())
        });
        redaction::judge(tool, arguments, &self.placeholders, |arguments| {
            tool.check(arguments).map_err(wrong)?;
            let admitted = tool.admit(arguments, &self.shared.config.permissions);
            admitted.map_err(|failure| failure.with_kind(FailureKind::Refused))
        })
    }

    async fn checked_call(
        &self,
        tool: &dyn Tool,
        mut arguments: Value,
        call: ToolContext<'_>,
    ) -> Result<ToolOutput, Failure> {
        let name = &tool.spec().name;
        self.shared.config.permit(name, call.agent).map_err(Failure::refused)?;
        let access = self.admit(tool, &mut arguments)?;
        if access == Access::Workflow {
            if let Some(observer) = call.observer {
                observer.on_use(name);
            }
            return tool.call(arguments, call).await;
        }
        if access.is_external() {
            return Box::pin(self.external_call(tool, arguments, access, call)).await;
        }
        self.shared.control.check()?;
        if access == Access::Writes && call.view.author == Author::Workflow {
            if !call.transaction.has_turn() {
                call.take_turn_to_write().await?;
            }
            return redaction::call(tool, arguments, call, &self.placeholders).await;
        }
        let _slot = call.timer.queue_for(&self.slots).await;
        call.isolate().await?;
        if let Some(observer) = call.observer.filter(|_| access == Access::Reads) {
            observer.before_read(tool, &arguments, call).await?;
        }
        redaction::call(tool, arguments, call, &self.placeholders).await
    }

    /// Calls a command, a web server or an MCP server, which sees only what is on the disk.
    async fn external_call(
        &self,
        tool: &dyn Tool,
        arguments: Value,
        access: Access,
        call: ToolContext<'_>,
    ) -> Result<ToolOutput, Failure> {
        let name = &tool.spec().name;
        let has_effects = access == Access::Effects;
        let is_check =
            call.idempotency.is_some_and(|idempotency| idempotency.source == CallSource::Check);
        // Isolation comes before the effect's lock, as the run that is waited for may need that
        // lock.
        call.isolate().await?;
        let mut effect = None;
        if has_effects && !is_check {
            let identity = Identity::of(tool, &arguments, &self.placeholders.redactor);
            let mut new = Effect::new(&self.effects, &self.answers, name, identity, call).await;
            if let Some(result) = new.recorded().await? {
                return result;
            }
            effect = Some(new);
        } else if has_effects {
            self.effects.refuse_in_preview(name)?;
        } else if self.shared.is_offline {
            let message = format!("`{name}` reaches outside the project");
            return Err(Failure::new(FailureKind::SkippedByMode, message));
        }
        let _slot =
            self.shared.control.unless_superseded(call.timer.queue_for(&self.slots)).await?;
        call.isolate_for_early_writes().await?;
        if call.transaction.flush_for_subprocess()? {
            self.shared.control.note_early_writes();
        }
        let _under_way = has_effects.then(|| self.shared.control.start_effect());
        let (start, sending) =
            (SystemTime::now(), redaction::call(tool, arguments, call, &self.placeholders));
        let result = match effect {
            Some(effect) => effect.send(sending).await,
            None if has_effects => sending.await.map_err(repeatable),
            None => self.shared.control.unless_superseded(sending).await?.map_err(repeatable),
        };
        if has_effects {
            call.view.note_effect(start);
        }
        call.view.note_call(start);
        result
    }
}

/// Emits the event for a call when the call ends, even if a time-out or an interrupt drops it.
struct CallReport<'a> {
    tool: &'a str,
    /// None once the event has been emitted.
    arguments: Option<Value>,
    call: ToolContext<'a>,
    started: Instant,
}

impl<'a> CallReport<'a> {
    fn new(tool: &'a str, arguments: &Value, call: ToolContext<'a>) -> Self {
        Self { tool, arguments: Some(arguments.clone()), call, started: Instant::now() }
    }

    fn end(&mut self, result: &Result<ToolOutput, Failure>) {
        let (call, Some(arguments)) = (self.call, self.arguments.take()) else { return };
        let details = &CallDetails {
            caller: match call.idempotency.map(|idempotency| idempotency.source) {
                Some(CallSource::Check) => Caller::Check,
                _ if call.view.author == Author::Model => Caller::Model,
                _ => Caller::Step,
            },
            agent: call.agent,
            arguments: &arguments,
            output: result.as_ref().ok().map(|output| &output.value),
            is_refused: result.as_ref().is_err_and(Failure::is_refusal),
            elapsed: self.started.elapsed(),
        };
        let error = result.as_ref().err().map(|failure| failure.message.as_str());
        call.emit(&Event::ToolCalled { tool: self.tool, error, details });
    }
}

impl Drop for CallReport<'_> {
    fn drop(&mut self) {
        if self.arguments.is_some() {
            self.end(&Err("it was stopped before it ended".to_owned().into()));
        }
    }
}

/// A call that is safe to repeat leaves nothing in doubt when it is lost.
fn repeatable(failure: Failure) -> Failure {
    match failure.kind {
        FailureKind::OutcomeUnknown => failure.with_kind(FailureKind::Error),
        _ => failure,
    }
}
