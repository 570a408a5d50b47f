//! A step, or one of its items, up to the point where it is to run: its `if` and its approval.

use std::sync::Arc;

use petgraph::graph::NodeIndex;

use super::schedule::WorkflowRun;
use super::step_state::StepState;
use super::{Domain, preflight, question};
use crate::event::{Event, Origin};
use crate::finding::Finding;
use crate::template::{self, Context, RenderError, Template, Value};
use crate::text::format::{count, shorten};
use crate::text::schema::Schema;
use crate::tools::{Failure, FailureKind};
use crate::workflow::{Action, Each, OnError, Step};
use crate::workspace::View;

pub struct Item {
    pub index: usize,
    pub value: Value,
}

impl Item {
    /// What messages call the item: the names of its elements, in the order of the loops.
    pub fn label(&self, each: &Each, domain: &dyn Domain) -> String {
        let elements = each.elements(&self.value);
        let names: Vec<String> = elements.filter_map(|(_, one)| name_of(&one, domain)).collect();
        if names.is_empty() { format!("item {}", self.index) } else { names.join(", ") }
    }
}

fn name_of(element: &Value, domain: &dyn Domain) -> Option<String> {
    // An entry of a step's `results` is named after its item.
    let item = element.get_attr("item").ok().filter(|item| !item.is_undefined());
    own_name(element, domain).or_else(|| own_name(&item?, domain))
}

fn own_name(element: &Value, domain: &dyn Domain) -> Option<String> {
    let fields = [domain.label_field(element).unwrap_or("path"), "path", "id", "name", "key"]
        .map(|field| element.get_attr(field).unwrap_or_default());
    // A pair from the `product` filter is named after its first part.
    let firsts = std::iter::successors(Some(element.clone()), |value| {
        template::items_of(value).ok()?.into_iter().next()
    });
    let first = firsts.take(4).last().unwrap_or_default();
    let text = [&first].into_iter().chain(&fields).find_map(|value| value.as_str()?.lines().next());
    text.map(|text| shorten(text, 80).into_owned())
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
    pub index: NodeIndex,
    pub step: &'a Step,
    steps: &'a Value,
    pub item: Option<&'a Item>,
    /// The output of the last round.
    pub previous: Value,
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
            previous: ().into(),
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

    pub fn context(&self, view: Arc<View>) -> Context<'a> {
        let context = self.workflow.context(view, self.steps, Some(self.step), self.item);
        match self.previous.is_none() {
            true => context,
            false => context.with("previous", self.previous.clone()),
        }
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
        match self.workflow.stop_for(self.step).run_until_cancelled(isolating).await {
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
        run.emit(self.origin, &Event::ApprovalAsked);
        let answer = self
            .workflow
            .stop_for(self.step)
            .run_until_cancelled(answer)
            .await
            .and_then(Result::ok);
        if let Some(is_approved) = answer {
            run.emit(self.origin, &Event::ApprovalAnswered { is_approved });
        }
        match answer {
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
                question::about_call(name, &arguments, &self.workflow.view())
            }
            (Action::Model(_), Some(items)) => {
                format!("ask the model about {}", count(items, "item"))
            }
            (Action::Model(_), None) => "ask the model".to_owned(),
        };
        let description = self.step.description.iter().map(|text| format!("{}\n", text.trim()));
        Ok(description.chain([action, "?".into()]).collect())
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
