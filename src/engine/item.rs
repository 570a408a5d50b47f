//! The work of a step, or of one of its items: its `if`, its approval, and its attempts.

use std::pin::pin;
use std::sync::{Arc, Mutex};
use std::time::Duration;

use petgraph::graph::NodeIndex;

use super::action::{Acting, Done};
use super::attempt::Attempt;
use super::preflight;
use super::schedule::Frame;
use super::step_state::Ending;
use super::write_conflicts::Writer;
use crate::event::{Event, Origin};
use crate::finding::Finding;
use crate::template::{self, Context, Template, Value};
use crate::text::format::{count, shorten};
use crate::text::schema::Schema;
use crate::tools::{Failure, FailureKind};
use crate::workflow::{Action, OnError, Step};
use crate::workspace::{Author, View, lock};

const FIRST_WAIT: Duration = Duration::from_millis(200);
const LONGEST_WAIT: Duration = Duration::from_secs(30);

pub struct Item {
    pub index: usize,
    pub value: Value,
}

impl Item {
    /// What messages call the item.
    pub fn label(&self) -> String {
        // The tasks of a change share their path.
        let is_task = self.value.get_attr("done").is_ok_and(|done| !done.is_undefined());
        let fields = [if is_task { "text" } else { "path" }, "path", "id", "name", "key"]
            .map(|field| self.value.get_attr(field).unwrap_or_default());
        // A pair, as `product` makes them, goes by its first part.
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
pub struct Performed {
    pub ending: Ending,
    /// None unless the work is done.
    pub output: Value,
    /// What the tool gave as text: an MCP result's own, or else an output that is text.
    pub text: Value,
    pub files: Vec<String>,
}

impl From<Ending> for Performed {
    fn from(ending: Ending) -> Self {
        Self { ending, output: ().into(), text: ().into(), files: Vec::new() }
    }
}

pub struct Work<'a> {
    pub frame: &'a Frame<'a>,
    pub origin: &'a Origin,
    index: NodeIndex,
    pub step: &'a Step,
    steps: &'a Value,
    item: Option<&'a Item>,
    findings: Mutex<Vec<Finding>>,
}

impl<'a> Work<'a> {
    pub fn new(
        frame: &'a Frame<'a>,
        index: NodeIndex,
        steps: &'a Value,
        item: Option<&'a Item>,
        origin: &'a Origin,
    ) -> Self {
        Self {
            frame,
            origin,
            index,
            step: &frame.plan.graph[index],
            steps,
            item,
            findings: Mutex::default(),
        }
    }

    pub fn for_item<'b>(&'b self, item: &'b Item, origin: &'b Origin) -> Work<'b> {
        Work::new(self.frame, self.index, self.steps, Some(item), origin)
    }

    pub fn into_findings(self) -> Vec<Finding> {
        self.findings.into_inner().unwrap_or_default()
    }

    /// Renders outside any attempt.
    pub fn render<T>(&self, render: impl FnOnce(&Context) -> T) -> T {
        let context = self.context(self.frame.view(Author::Workflow, None));
        let rendered = render(&context);
        lock(&self.findings).extend(context.take_findings());
        rendered
    }

    fn context(&self, view: Arc<View>) -> Context<'a> {
        let item = self.step.each.as_ref().zip(self.item);
        self.frame.context(
            view,
            self.steps,
            item.map(|(each, item)| (each.name.as_str(), &item.value, item.index)),
        )
    }

    /// A template that mentions the item is judged for each; any other, once for the step.
    fn is_judged_here(&self, template: Option<&Template>) -> bool {
        template.is_some_and(|template| template.uses.item) == self.item.is_some()
    }

    pub fn fail(&self, failure: Failure) -> Ending {
        match (Ending::from(failure), self.step.on_error) {
            (Ending::Failed(failure), OnError::Continue) if failure.kind != FailureKind::Fatal => {
                Ending::Tolerated(failure.message)
            }
            (ending, _) => ending,
        }
    }

    /// Waits out another run's unfinished writes, which the condition and the list might read.
    pub async fn isolate(&self) -> Result<(), Ending> {
        let run = self.frame.run;
        let isolating = run.toolbox.isolate(self.origin, &run.workspace);
        match self.frame.stop.run_until_cancelled(isolating).await {
            Some(isolated) => isolated.map_err(|failure| self.fail(failure)),
            None => Err(self.frame.stopped()),
        }
    }

    pub fn judge_condition(&self) -> Result<(), Ending> {
        let Some(condition) =
            self.step.condition.as_ref().filter(|one| self.is_judged_here(Some(one)))
        else {
            return Ok(());
        };
        match self.render(|context| condition.truth(context)) {
            Ok(true) => Ok(()),
            Ok(false) if condition.uses.model && self.frame.run.project.model.is_none() => {
                Err(Ending::NoModel)
            }
            Ok(false) => {
                Err(Ending::Skipped(format!("`{}` is false", shorten(condition.written(), 80))))
            }
            Err(message) => Err(self.fail(message.into())),
        }
    }

    /// `items` is how many the answer will cover.
    pub async fn seek_approval(&self, items: Option<usize>) -> Result<(), Ending> {
        let run = self.frame.run;
        let approval =
            self.step.approval.as_ref().filter(|_| needs_approval(self.step, self.frame));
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
        let answer = run.toolbox.pace.unless_superseded(approver.approves(&question));
        match self.frame.stop.run_until_cancelled(answer).await.and_then(Result::ok) {
            Some(true) => Ok(()),
            // Not skipped: its dependants would then run as if it had been done.
            Some(false) => Err(self.fail("it was not approved".to_owned().into())),
            None => Err(self.frame.stopped()),
        }
    }

    fn default_question(&self, items: Option<usize>) -> Result<String, String> {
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

    pub async fn perform(&self) -> Performed {
        // Boxed, so that a step which only waits for its items does not carry a conversation's size.
        match self.frame.stop.run_until_cancelled(Box::pin(self.with_retries())).await {
            Some(Ok(Done { output, files })) => {
                let value = template::from_json(&output.value);
                let text = match output.text {
                    Some(text) => text.into(),
                    None if output.value.is_string() => value.clone(),
                    None => ().into(),
                };
                Performed { ending: Ending::Done, output: value, text, files }
            }
            Some(Err(failure)) => self.fail(failure).into(),
            None => self.frame.stopped().into(),
        }
    }

    async fn with_retries(&self) -> Result<Done, Failure> {
        let mut retries = 0;
        loop {
            let (result, findings) = self.attempt().await;
            match result {
                Err(Failure { kind: FailureKind::Error | FailureKind::Lost, message })
                    if retries < self.step.retry =>
                {
                    let wait = FIRST_WAIT.saturating_mul(1 << retries.min(16)).min(LONGEST_WAIT);
                    let wait = wait.mul_f64(0.5 + fastrand::f64() / 2.0);
                    self.frame.run.emit(self.origin, &Event::Retrying { error: &message, wait });
                    tokio::time::sleep(wait).await;
                    retries += 1;
                }
                result => {
                    lock(&self.findings).extend(findings);
                    return result;
                }
            }
        }
    }

    async fn attempt(&self) -> (Result<Done, Failure>, Vec<Finding>) {
        let author = if matches!(self.step.action, Action::Model(_)) {
            Author::Model
        } else {
            Author::Workflow
        };
        let writer = Writer { step: self.index, item: self.item.map(|item| item.index) };
        let view = self.frame.view(author, Some(self.frame.claims.claimant(writer)));
        let attempt = Attempt::new(self.frame.run, self.origin, view);
        let context = self.context(attempt.view.clone());
        let replay = self.frame.caller.and_then(|caller| caller.replay);
        let replay =
            replay.map(|replay| replay.then(&format!("{} {:?}", self.step.id, writer.item)));
        let call = attempt.call(self.frame.caller, replay);
        let acting = Acting {
            run: self.frame.run,
            plan: self.frame.plan,
            index: self.index,
            step: self.step,
            context: &context,
            call,
        };
        let result = attempt.settle(self.step.timeout, pin!(acting.act())).await;
        // A text that was cut is shown even where the step's own findings are only data.
        let mut findings = context.take_findings();
        let is_withheld =
            result.as_ref().is_err_and(|failure| failure.kind == FailureKind::Withheld);
        if is_withheld && self.frame.run.options.check {
            let message = format!(
                "step `{}` would write this, but cannot be previewed to its end",
                self.step.id
            );
            let pending = attempt.view.pending_paths().into_iter();
            findings.extend(
                pending.map(|path| Finding::error("run/pending-write", &message).at(&path, None)),
            );
        }
        if self.step.report {
            findings.extend(attempt.take_findings());
        }
        (result, findings)
    }
}

/// A preview changes nothing, so it asks only before it spends.
pub fn needs_approval(step: &Step, frame: &Frame) -> bool {
    let options = &frame.run.options;
    step.approval.is_some()
        && !options.yes
        && !options.dry_run
        && (step.may_ask() || !options.is_preview())
}
