//! One attempt's action: the tool call or the conversation, unless it has been done already.

use petgraph::graph::NodeIndex;
use serde_json::json;

use super::candidate::Candidate;
use super::generates::{Generated, InputLog, Verdict};
use super::once::{CachedResult, Once};
use super::{Harness, Run};
use crate::answers::Key;
use crate::event::{Access, Event};
use crate::finding::Finding;
use crate::template::Context;
use crate::text::schema::{OneOrMany, Schema};
use crate::tools::{
    CallSource, Failure, FailureKind, IdempotencyKey, Observer, OnceScope, Tool, ToolContext,
    ToolOutput, builtin, take_findings,
};
use crate::workflow::{Action, Plan, Step};

#[derive(Clone, Copy)]
pub struct ActionRunner<'a> {
    pub run: &'a Run,
    pub plan: &'a Plan,
    pub index: NodeIndex,
    pub step: &'a Step,
    pub context: &'a Context<'a>,
    pub call: ToolContext<'a>,
    pub candidate: Candidate,
    /// The item's index, from 0, and the round, from 1.
    pub item: Option<usize>,
    pub round: u32,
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
        let harness = self.run.options.harness.as_deref();
        let output = if harness.is_none() && (once.is_some() || generated.is_some()) {
            Box::pin(self.unless_done(once.as_ref(), generated.as_ref(), findings)).await?
        } else {
            // A test must not depend on what this machine has done before.
            let mut result =
                match harness.map(|harness| self.stubbed(harness)).transpose()?.flatten() {
                    Some(stubbed) => Ok(stubbed),
                    None => self.perform(None, generated.as_ref()).await,
                };
            *findings = take_findings(&mut result);
            result?
        };
        let files = generated.map(|one| one.files(call.view)).transpose()?.unwrap_or_default();
        Ok(ActionOutput { output, files })
    }

    /// The step's result in a test, if it has a stub. Its templates are rendered all the same, so that
    /// their faults show.
    fn stubbed(&self, harness: &Harness) -> Result<Option<ToolOutput>, Failure> {
        let Self { step, call, .. } = *self;
        let round = step.repeat.as_ref().map(|_| self.round as usize - 1);
        let mut positions: Vec<usize> = self.item.into_iter().chain(round).collect();
        if positions.is_empty() {
            positions.extend(call.origin.item);
        }
        let Some(stub) = harness.stub(call.origin, &positions)? else {
            if step.calls_other_program() {
                return Err(
                    harness.fault(call.origin, "it calls another program, so it needs a stub")
                );
            }
            return Ok(None);
        };
        self.definition()?;
        if let Action::Tool { name, arguments } = &step.action
            && let Some(tool) = builtin::find_in(name, &self.run.project.config)
        {
            let schema = Schema::new(&tool.spec().input_schema);
            self.run.toolbox.admit(&*tool, &mut arguments.render(self.context, schema)?)?;
        }
        let value = stub.output.clone()?;
        for (path, text) in &stub.writes {
            match text {
                Some(text) => drop(call.transaction.write_text(path, text)?),
                None => call.transaction.delete(path)?,
            }
        }
        let Action::Model(llm) = &step.action else {
            return Ok(Some(ToolOutput { text: stub.text.clone(), ..value.into() }));
        };
        llm.rules.output.read_stub(&value, call).map(Some).map_err(|Failure { message, .. }| {
            harness.fault(call.origin, &format!("its stub is no answer that it accepts: {message}"))
        })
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
                let system = llm.system_text(self.context)?;
                let parts = [
                    json!(system),
                    json!(llm.prompt.text(self.context)?),
                    json!(llm.agent),
                    json!(llm.rules.tools),
                    llm.rules.output.result_schema(),
                ];
                parts
                    .into_iter()
                    .chain(llm.rules.output.levels().map(|levels| json!(levels)))
                    .collect()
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
}
