//! The work of a step, or of one of its items: its `if`, its approval, and its attempts.

use std::pin::pin;
use std::sync::Arc;
use std::time::Duration;

use petgraph::graph::NodeIndex;

use super::action::{ActionOutput, ActionRunner};
use super::attempt::Attempt;
use super::schedule::WorkflowRun;
use super::step_state::StepState;
use super::write_conflicts::PathOwner;
use super::{Domain, preflight};
use crate::backoff::Backoff;
use crate::event::{Event, Origin};
use crate::finding::Finding;
use crate::template::{self, Context, RenderError, Template, Value};
use crate::text::format::{count, shorten};
use crate::text::schema::Schema;
use crate::tools::{Failure, FailureKind};
use crate::workflow::{Action, OnError, Step};
use crate::workspace::{Author, Transaction, View};

const BACKOFF: Backoff =
    Backoff { first: Duration::from_millis(200), max: Duration::from_secs(30) };

pub struct Item {
    pub index: usize,
    pub value: Value,
}

impl Item {
    /// What messages call the item.
    pub fn label(&self, domain: &dyn Domain) -> String {
        let fields =
            [domain.label_field(&self.value).unwrap_or("path"), "path", "id", "name", "key"]
                .map(|field| self.value.get_attr(field).unwrap_or_default());
        // A pair from the `product` filter is named after its first part.
        let firsts = std::iter::successors(Some(self.value.clone()), |value| {
            template::items_of(value).ok()?.into_iter().next()
        });
        let first = firsts.take(4).last().unwrap_or_default();
        let text =
            [&first].into_iter().chain(&fields).find_map(|value| value.as_str()?.lines().next());
        text.map_or_else(|| format!("item {}", self.index), |text| shorten(text, 80).into_owned())
    }
}

/// How a step or an item ended, and what it gave.
#[derive(Clone)]
pub struct ItemResult {
    pub state: StepState,
    /// None unless the work is done.
    pub output: Value,
    /// What the tool gave as text: an MCP result's own, or else an output that is text.
    pub text: Value,
    pub files: Vec<String>,
}

impl From<StepState> for ItemResult {
    fn from(state: StepState) -> Self {
        Self { state, output: ().into(), text: ().into(), files: Vec::new() }
    }
}

pub struct StepRun<'a> {
    pub workflow: &'a WorkflowRun<'a>,
    pub origin: &'a Origin,
    index: NodeIndex,
    pub step: &'a Step,
    steps: &'a Value,
    item: Option<&'a Item>,
    /// What its templates and its last attempt have found.
    pub findings: Vec<Finding>,
}

impl<'a> StepRun<'a> {
    pub fn new(
        workflow: &'a WorkflowRun<'a>,
        index: NodeIndex,
        steps: &'a Value,
        item: Option<&'a Item>,
        origin: &'a Origin,
    ) -> Self {
        Self {
            workflow,
            origin,
            index,
            step: &workflow.plan.graph[index],
            steps,
            item,
            findings: Vec::new(),
        }
    }

    pub fn for_item<'b>(&'b self, item: &'b Item, origin: &'b Origin) -> StepRun<'b> {
        StepRun::new(self.workflow, self.index, self.steps, Some(item), origin)
    }

    /// Renders a template that belongs to no attempt, such as a condition.
    pub fn render<T>(&mut self, render: impl FnOnce(&Context) -> T) -> T {
        let context = self.context(self.workflow.view());
        let rendered = render(&context);
        self.findings.extend(context.take_findings());
        rendered
    }

    fn context(&self, view: Arc<View>) -> Context<'a> {
        let item = self.step.each.as_ref().zip(self.item);
        self.workflow.context(
            view,
            self.steps,
            item.map(|(each, item)| (each.name.as_str(), &item.value, item.index)),
        )
    }

    /// A template that mentions the item is judged for each; any other, once for the step.
    fn is_judged_here(&self, template: Option<&Template>) -> bool {
        template.is_some_and(|template| template.uses.item) == self.item.is_some()
    }

    pub fn fail(&self, failure: Failure) -> StepState {
        match (StepState::from(failure), self.step.on_error) {
            (StepState::Failed(failure), OnError::Continue)
                if failure.kind != FailureKind::Fatal =>
            {
                StepState::FailureIgnored(failure.message)
            }
            (state, _) => state,
        }
    }

    /// Waits out another run's unfinished writes, which the condition and the list might read.
    pub async fn isolate(&self) -> Result<(), StepState> {
        let run = self.workflow.run;
        let isolating = run.toolbox.isolate(self.origin, &run.workspace);
        match self.workflow.stop.run_until_cancelled(isolating).await {
            Some(isolated) => isolated.map_err(|failure| self.fail(failure)),
            None => Err(self.workflow.stopped()),
        }
    }

    pub fn judge_condition(&mut self) -> Result<(), StepState> {
        let Some(condition) =
            self.step.condition.as_ref().filter(|one| self.is_judged_here(Some(one)))
        else {
            return Ok(());
        };
        match self.render(|context| condition.truth(context)) {
            Ok(true) => Ok(()),
            Ok(false) if condition.uses.model && self.workflow.run.project.model.is_none() => {
                Err(StepState::NoModel)
            }
            Ok(false) => {
                Err(StepState::Skipped(format!("`{}` is false", shorten(condition.written(), 80))))
            }
            Err(error) => Err(self.fail(error.into())),
        }
    }

    /// Asks for the step's approval. `items` is how many items the answer will cover.
    pub async fn seek_approval(&mut self, items: Option<usize>) -> Result<(), StepState> {
        let run = self.workflow.run;
        let approval =
            self.step.approval.as_ref().filter(|_| needs_approval(self.step, self.workflow));
        let Some(approval) = approval.filter(|one| self.is_judged_here(one.question.as_ref()))
        else {
            return Ok(());
        };
        let approver = run
            .approver
            .as_ref()
            .ok_or_else(|| self.fail(preflight::NOBODY_TO_ASK.to_owned().into()))?;
        let question = match &approval.question {
            Some(question) => self.render(|context| question.text(context)),
            None => self.default_question(items),
        };
        let question = format!(
            "{}: {}",
            self.origin.path,
            question.map_err(|why| self.fail(why.into()))?.trim()
        );
        let question = run.toolbox.placeholders.redactor.redacted(&question);
        let answer = run.options.control.unless_superseded(approver.approves(&question));
        match self.workflow.stop.run_until_cancelled(answer).await.and_then(Result::ok) {
            Some(true) => Ok(()),
            // A refused step is not merely skipped, or its dependants would run as if it had been
            // done.
            Some(false) => Err(self.fail("it was not approved".to_owned().into())),
            None => Err(self.workflow.stopped()),
        }
    }

    fn default_question(&mut self, items: Option<usize>) -> Result<String, RenderError> {
        let action = match (&self.step.action, items) {
            (Action::Tool { name, .. }, Some(items)) => {
                format!("call {name} for {}", count(items, "item"))
            }
            (Action::Tool { name, arguments }, None) => {
                let arguments = self.render(|context| arguments.render(context, Schema::ANY))?;
                format!("call {name} with {}", shorten(&arguments.to_string(), 600))
            }
            (Action::Model(_), Some(items)) => {
                format!("ask the model about {}", count(items, "item"))
            }
            (Action::Model(_), None) => "ask the model".to_owned(),
        };
        let description = self.step.description.iter().map(|text| format!("{}\n", text.trim()));
        Ok(description.chain([action, "?".into()]).collect())
    }

    pub async fn perform(&mut self) -> ItemResult {
        // Boxed, so that a step which only waits for its items does not carry a conversation's size.
        match self.workflow.stop.run_until_cancelled(Box::pin(self.with_retries())).await {
            Some(Ok(ActionOutput { output, files })) => {
                let value = template::from_json(&output.value);
                let text = match output.text {
                    Some(text) => text.into(),
                    None if output.value.is_string() => value.clone(),
                    None => ().into(),
                };
                ItemResult { state: StepState::Done, output: value, text, files }
            }
            Some(Err(failure)) => self.fail(failure).into(),
            None => self.workflow.stopped().into(),
        }
    }

    async fn with_retries(&mut self) -> Result<ActionOutput, Failure> {
        let mut retries = 0;
        loop {
            let (result, findings) = self.attempt().await;
            match result {
                Err(Failure {
                    kind: FailureKind::Error | FailureKind::OutcomeUnknown,
                    message,
                    ..
                }) if retries < self.step.retry => {
                    let wait = BACKOFF.wait_with_jitter(retries);
                    self.workflow.run.emit(self.origin, &Event::Retrying { error: &message, wait });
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

    async fn attempt(&self) -> (Result<ActionOutput, Failure>, Vec<Finding>) {
        let author = if matches!(self.step.action, Action::Model(_)) {
            Author::Model
        } else {
            Author::Workflow
        };
        let writer = PathOwner { step: self.index, item: self.item.map(|item| item.index) };
        let caller = self.workflow.caller.map(|caller| caller.transaction);
        let check = Some(self.workflow.write_owners.check_for(writer));
        let transaction = Transaction::begin(&self.workflow.run.workspace, caller, author, check);
        let attempt = Attempt::new(self.workflow.run, self.origin, transaction);
        let context = self.context(attempt.transaction.view.clone());
        let idempotency = self.workflow.caller.and_then(|caller| caller.idempotency);
        let idempotency = idempotency
            .map(|idempotency| idempotency.then(&format!("{} {:?}", self.step.id, writer.item)));
        let call = attempt.call(self.workflow.caller, idempotency);
        let runner = ActionRunner {
            run: self.workflow.run,
            plan: self.workflow.plan,
            index: self.index,
            step: self.step,
            context: &context,
            call,
        };
        let mut found = Vec::new();
        let result = attempt.settle(self.step.timeout, pin!(runner.act(&mut found))).await;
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

/// Whether a person must approve the step. A preview changes nothing, so it asks only before a
/// model call.
pub fn needs_approval(step: &Step, workflow: &WorkflowRun) -> bool {
    let options = &workflow.run.options;
    step.approval.is_some()
        && !options.yes
        && !options.mode.is_dry_run()
        && (step.may_ask() || !options.mode.is_preview())
}
