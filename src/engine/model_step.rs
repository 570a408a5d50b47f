//! One attempt of a model step: renders its task, and judges the answers with its `check`.

use std::sync::atomic::Ordering::Relaxed;

use futures_util::future::BoxFuture;
use serde_json::Value as Json;

use super::action::ActionRunner;
use super::generates::Generated;
use crate::agent::{self, Asking, Judge, Output, RuleLevels, Task};
use crate::event::Event;
use crate::finding::{Finding, Level};
use crate::template;
use crate::text::schema::Schema;
use crate::tools::{
    Failure, FailureKind, IdempotencyKey, Tool, ToolOutput, builtin, take_findings,
};
use crate::workflow::{Check, ModelStep};

const EARLIER_EDITION: &str = "the recorded answers are to an earlier edition of this prompt; \
    to move on, run once without `--frozen`, and then `specloom answers prune`";

impl ActionRunner<'_> {
    pub async fn converse(
        &self,
        llm: &ModelStep,
        generated: Option<&Generated<'_>>,
    ) -> Result<ToolOutput, Failure> {
        let Self { run, context, call, candidate, .. } = *self;
        if let (Some(caller), Some(wanted)) = (call.agent, &llm.agent)
            && caller != wanted
        {
            return Err(Failure::refused(format!(
                "the agent `{caller}` cannot act as the agent `{wanted}`"
            )));
        }
        let harness = run.options.harness.as_ref();
        let (model, backend) =
            candidate.model(run, llm, context).map_err(|failure| match harness {
                Some(harness) => {
                    harness.fault(call.origin, &format!("it has no stub, and {}", failure.message))
                }
                None => failure,
            })?;
        let system = llm.system_text(context)?;
        // A `check` with wrong arguments is refused now, before the answer is paid for.
        if let Some(Check { tool, arguments }) = &llm.check
            && let Some(tool) = builtin::find_in(tool, &run.project.config)
            && let Ok(arguments) = arguments.render(context, Schema::new(&tool.spec().input_schema))
            && tool.check(&arguments).is_ok()
        {
            tool.admit(&arguments, &run.project.config.permissions)
                .map_err(|failure| failure.with_kind(FailureKind::Refused))?;
        }
        let judge = Checker { runner: self, check: llm.check.as_ref(), generated };
        let prompt = llm.prompt.text(context)?;
        let left_out = run.options.mode.shard().and_then(|shard| {
            let owner = shard.owner(system.as_deref(), &prompt);
            (owner != shard).then(|| format!("it falls to shard {owner}"))
        });
        let asking = match &left_out {
            _ if candidate.is_replay => Asking::Silently,
            Some(why) => Asking::LeftOut(why),
            None => Asking::Freely,
        };
        let earlier = llm.rules.output.levels().filter(|_| candidate.is_earlier_edition);
        let earlier = earlier.map(|_| Output::findings(RuleLevels::new())).transpose()?;
        let output = earlier.as_ref().unwrap_or(&llm.rules.output);
        let task = Task {
            model: &model,
            system,
            prompt,
            rules: &llm.rules,
            output,
            asking,
            stale_before: candidate.stale_before,
            judge: &judge,
        };
        if let (Some(observer), Some(agent)) = (call.observer, &llm.agent) {
            observer.on_use(&format!("agent.{agent}"));
        }
        if let Some(generated) = generated {
            call.transaction.confine_to(generated.globs.clone());
        }
        let mut call = call;
        call.agent = llm.agent.as_deref().or(call.agent);
        let answer = agent::converse(task, backend, &run.toolbox, call).await;
        let answer = answer.map_err(|failure| match harness {
            // A case that expects a failure must not pass because its model is down.
            Some(harness) if failure.allows_fallback && !candidate.is_replay => {
                harness.fault(call.origin, &failure.message)
            }
            _ => failure,
        })?;
        if !llm.fallback.is_empty() {
            call.emit(&Event::AnsweredBy { model: &model.to_string() });
        }
        if candidate.is_earlier_edition && !run.has_used_earlier_edition.swap(true, Relaxed) {
            call.emit(&Event::Warning { message: EARLIER_EDITION });
        }
        Ok(answer)
    }
}

struct Checker<'a> {
    runner: &'a ActionRunner<'a>,
    check: Option<&'a Check>,
    generated: Option<&'a Generated<'a>>,
}

impl Judge for Checker<'_> {
    fn objection<'a>(&'a self, output: &'a Json) -> BoxFuture<'a, Result<Option<String>, Failure>> {
        Box::pin(async move {
            let ActionRunner { run, context, mut call, .. } = *self.runner;
            let absence = match self.generated {
                Some(generated) => generated.absence(&generated.files(call.view)?),
                None => None,
            };
            let Some(Check { tool, arguments }) = self.check.filter(|_| absence.is_none()) else {
                return Ok(absence);
            };
            let tool = run.toolbox.registry.find(tool).await?;
            let context = context.with("output", template::from_json(output));
            let arguments = arguments.render(&context, Schema::new(&tool.spec().input_schema))?;
            call.idempotency = Some(IdempotencyKey::for_check());
            call.observer = None;
            let mut result = run.toolbox.call(&*tool, arguments, call).await;
            let mut objections: Vec<String> = take_findings(&mut result)
                .iter()
                .filter(|one| one.level == Level::Error)
                .map(Finding::as_text)
                .collect();
            match result {
                Err(Failure { kind: FailureKind::Error, message, .. }) => objections.push(message),
                // The check itself is at fault, which no model can mend.
                Err(failure) => return Err(failure),
                Ok(_) => {}
            }
            Ok((!objections.is_empty())
                .then(|| format!("the check found this:\n{}\n", objections.join("\n"))))
        })
    }
}
