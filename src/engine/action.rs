//! One attempt's action: the tool call or the conversation, unless it has been done already.

use futures_util::future::BoxFuture;
use petgraph::graph::NodeIndex;
use serde_json::{Value as Json, json};

use super::generates::{Generated, InputLog, Verdict};
use super::once::{CachedResult, Once};
use super::{Run, preflight};
use crate::agent::{self, Judge, Task};
use crate::answers::Key;
use crate::event::{Access, Event};
use crate::finding::{Finding, Level};
use crate::template::{self, Context};
use crate::text::schema::{OneOrMany, Schema};
use crate::tools::{
    CallSource, Failure, FailureKind, IdempotencyKey, Observer, OnceScope, Tool, ToolContext,
    ToolOutput, builtin, take_findings,
};
use crate::workflow::{Action, Check, ModelStep, Plan, Step};

#[derive(Clone, Copy)]
pub struct ActionRunner<'a> {
    pub run: &'a Run,
    pub plan: &'a Plan,
    pub index: NodeIndex,
    pub step: &'a Step,
    pub context: &'a Context<'a>,
    pub call: ToolContext<'a>,
}

#[derive(Default)]
pub struct ActionOutput {
    pub output: ToolOutput,
    /// The files that the step generates, as they are now.
    pub files: Vec<String>,
}

impl<'a> ActionRunner<'a> {
    /// Moves what the action finds to `findings`, where it outlasts a later failure of the attempt.
    pub async fn act(&self, findings: &mut Vec<Finding>) -> Result<ActionOutput, Failure> {
        let Self { plan, step, context, call, .. } = *self;
        if self.run.options.files_only && !step.depends_only_on_files() {
            let reason = "its result depends on more than the files";
            return Err(Failure::new(FailureKind::SkippedByMode, reason));
        }
        call.isolate().await?;
        let once = match &step.once {
            Some(key) => Some(Once::new(&plan.name, step, &key.text(context)?)?),
            None => None,
        };
        let generated = self.generated()?;
        if once.is_none() && generated.is_none() {
            let mut result = self.perform(None, None).await;
            *findings = take_findings(&mut result);
            return Ok(ActionOutput { output: result?, files: Vec::new() });
        }
        let output =
            Box::pin(self.unless_done(once.as_ref(), generated.as_ref(), findings)).await?;
        let files = generated.map(|one| one.files(call.view)).transpose()?.unwrap_or_default();
        Ok(ActionOutput { output, files })
    }

    /// Performs the action and records that, unless `once` or `generates` has a result for it.
    async fn unless_done(
        &self,
        once: Option<&Once>,
        generated: Option<&Generated<'_>>,
        findings: &mut Vec<Finding>,
    ) -> Result<ToolOutput, Failure> {
        let Self { run, call, .. } = *self;
        if let Some(once) = once
            && let Some(result) = once.result_or_lock(run, call).await?
        {
            return Ok(self.reuse(result, "done in an earlier run", findings));
        }
        let log = generated.map(|generated| InputLog::new(run, generated, call.observer));
        if let (Some(generated), Some(log)) = (generated, &log) {
            if let Verdict::Keep(result, why) =
                generated.judge(log, self.definition()?, call).await?
            {
                return Ok(self.reuse(result, why, findings));
            }
            // The store is checked first, so that a full disk stops the step before it pays for
            // anything.
            if !run.options.mode.is_preview() {
                run.toolbox.answers.prepare()?;
            }
        }
        let scope = once.map(|once| OnceScope::new(once.key));
        let mut call = call;
        call.once = scope.as_ref().or(call.once);
        call.observer = log.as_ref().map(|log| log as &dyn Observer).or(call.observer);
        let mut result = ActionRunner { call, ..*self }.perform(once, generated).await;
        *findings = take_findings(&mut result);
        let result = CachedResult::new(result?, findings.clone(), &run.toolbox.placeholders);
        if let (Some(generated), Some(log)) = (generated, &log) {
            // The definition is rendered again, as the step's templates may read what it has just
            // written.
            generated.record(log, call.transaction, self.definition()?, &result)?;
        }
        if let Some(once) = once {
            once.remember(run, call, &result)?;
        }
        Ok(ToolOutput { text: result.text, ..result.output.into() })
    }

    fn reuse(
        &self,
        result: CachedResult,
        why: &'static str,
        findings: &mut Vec<Finding>,
    ) -> ToolOutput {
        self.call.emit(&Event::NotRun { why });
        if self.step.may_ask() {
            self.call.emit(&Event::Unexplored);
        }
        let mut output = ToolOutput { text: result.text, ..result.output.into() };
        output.adopt_placeholders(&self.run.toolbox.placeholders);
        *findings = result.findings;
        output
    }

    fn generated(&self) -> Result<Option<Generated<'a>>, Failure> {
        let Some(patterns) = &self.step.generates else { return Ok(None) };
        let texts = json!({"type": ["string", "array"], "items": {"type": "string"}});
        let patterns = serde_json::from_value::<OneOrMany>(
            patterns.render(self.context, Schema::new(&texts))?,
        );
        let patterns = patterns
            .map_err(|_| Failure::refused("`generates` must give a glob, or a list of globs"))?;
        Generated::new(self.run, self.plan, self.index, patterns.as_slice().to_vec()).map(Some)
    }

    /// What the step asks for. The model is left out, so that changing it makes no file stale.
    fn definition(&self) -> Result<Key, Failure> {
        let definition = match &self.step.action {
            Action::Tool { name, arguments } => {
                json!([name, arguments.render(self.context, Schema::ANY)?])
            }
            Action::Model(llm) => {
                let system =
                    llm.system.as_ref().map(|system| system.text(self.context)).transpose()?;
                json!([
                    system,
                    llm.prompt.text(self.context)?,
                    llm.agent,
                    llm.rules.tools,
                    llm.rules.output.result_schema()
                ])
            }
        };
        Ok(Key::of_json(&definition))
    }

    async fn perform(
        &self,
        once: Option<&Once>,
        generated: Option<&Generated<'_>>,
    ) -> Result<ToolOutput, Failure> {
        let Self { run, context, mut call, .. } = *self;
        match &self.step.action {
            Action::Tool { name, arguments } => {
                let tool = run.toolbox.registry.find(name).await?;
                // The write lock comes before the arguments are rendered, as they may read the file
                // that the step updates.
                if tool.spec().access == Access::Writes {
                    call.take_turn_to_write().await?;
                }
                let arguments =
                    arguments.render(context, Schema::new(&tool.spec().input_schema))?;
                // A workflow may be cut short between its effects.
                let source = if tool.spec().access == Access::Workflow {
                    CallSource::Once
                } else {
                    CallSource::OnceStep
                };
                if let Some(once) = once {
                    call.idempotency = Some(IdempotencyKey { key: once.key, source });
                }
                run.toolbox.call(&*tool, arguments, call).await
            }
            Action::Model(llm) => Box::pin(self.converse(llm, generated)).await,
        }
    }

    async fn converse(
        &self,
        llm: &ModelStep,
        generated: Option<&Generated<'_>>,
    ) -> Result<ToolOutput, Failure> {
        let Self { run, context, call, .. } = *self;
        if let (Some(caller), Some(wanted)) = (call.agent, &llm.agent)
            && caller != wanted
        {
            return Err(Failure::refused(format!(
                "the agent `{caller}` cannot act as the agent `{wanted}`"
            )));
        }
        let written = llm.model.as_ref().map(|model| model.text(context)).transpose()?;
        let (model, backend) =
            preflight::choose_model(run, written.as_deref()).map_err(Failure::refused)?;
        let system = llm.system.as_ref().map(|system| system.text(context)).transpose()?;
        // A `check` with wrong arguments is refused now, before the answer is paid for.
        if let Some(Check { tool, arguments }) = &llm.check
            && let Some(tool) = builtin::find(tool)
            && let Ok(arguments) = arguments.render(context, Schema::new(&tool.spec().input_schema))
            && tool.check(&arguments).is_ok()
        {
            tool.admit(&arguments, &run.project.config.permissions)
                .map_err(|failure| failure.with_kind(FailureKind::Refused))?;
        }
        let judge = Checker { runner: self, check: llm.check.as_ref(), generated };
        let task = Task {
            model: &model,
            system,
            prompt: llm.prompt.text(context)?,
            rules: &llm.rules,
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
        agent::converse(task, backend, &run.toolbox, call).await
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
