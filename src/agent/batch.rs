//! Asks about several items in one request, and records the findings of each as the answer to its own
//! question. The items then run as always, so an edit to one is paid for alone.

use futures_util::future::BoxFuture;
use serde_json::{Value, json};

use super::recorded::Question;
use super::{Conversation, Judge, ModelBackend, Task, ask, until_accepted};
use crate::answers::{Existing, Key, OnMiss};
use crate::event::Tokens;
use crate::llm::Reply;
use crate::text::format::quoted_list;
use crate::tools::{Failure, FailureKind, ToolContext, Toolbox};

const INSTRUCTION: &str = "This time you are given several files at once. Judge each one on its own, as carefully as if it \
    were the only one, and give every finding the path of its file.";

/// One item's question.
pub struct Part {
    pub path: String,
    pub prompt: String,
    pub hash: Key,
}

/// The hash of the task's question, unless that has an answer already.
pub async fn unanswered(
    task: Task<'_>,
    backend: ModelBackend<'_>,
    toolbox: &Toolbox,
    call: ToolContext<'_>,
) -> Result<Option<Key>, Failure> {
    let model = task.model;
    let conversation = Conversation::start(task, backend, toolbox, call).await?;
    Ok(ask::unanswered(&conversation.request, model, backend, call)?)
}

/// `task` is what the parts share, and its own prompt and judge are not used.
pub async fn answer(
    task: Task<'_>,
    parts: &[Part],
    backend: ModelBackend<'_>,
    toolbox: &Toolbox,
    call: ToolContext<'_>,
) -> Result<(), Failure> {
    let (model, services) = (task.model, call.models());
    let question = |part: &Part| Question {
        answers: services.answers,
        config: call.config(),
        model,
        hash: part.hash,
    };
    let system = Some(format!("{}\n\n{INSTRUCTION}", task.system.unwrap_or_default().trim_end()));
    let prompt = Vec::from_iter(parts.iter().map(|part| part.prompt.trim_end())).join("\n\n");
    let task = Task { system, prompt, judge: &ByPath(parts), ..task };
    let (accepted, spent) = match until_accepted(task, backend, toolbox, call).await {
        Ok(answered) if services.answers.on_miss == OnMiss::Ask => answered,
        Err(failure) if failure.kind != FailureKind::SkippedByMode => return Err(failure),
        // A dry run has counted the batch, and must not count its parts too.
        _ => {
            for part in parts {
                services.budget.leave_unasked(question(part).own_key());
            }
            return Ok(());
        }
    };
    let share = Tokens {
        input: spent.input / parts.len() as u64,
        output: spent.output / parts.len() as u64,
    };
    for part in parts {
        let findings = findings(&accepted.as_given).zip(findings(&accepted.value));
        let own =
            findings.filter(|(_, finding)| finding["path"] == part.path).map(|(given, _)| given);
        let text = json!({"findings": Vec::from_iter(own)}).to_string();
        let (question, reply) = (question(part), Reply::of_text(text));
        let (key, _) = question.look_up()?;
        let existing =
            if services.answers.is_passed_over(key) { Existing::Replace } else { Existing::Adopt };
        question.record(key, reply, share, existing)?;
        services.budget.note_batched(question.own_key());
    }
    Ok(())
}

fn findings(answer: &Value) -> impl Iterator<Item = &Value> {
    answer["findings"].as_array().into_iter().flatten()
}

/// Sends back an answer with a finding that belongs to no part, as that finding would be lost.
pub struct ByPath<'a>(pub &'a [Part]);

impl Judge for ByPath<'_> {
    fn objection<'a>(
        &'a self,
        output: &'a Value,
    ) -> BoxFuture<'a, Result<Option<String>, Failure>> {
        let is_stray =
            findings(output).any(|one| !self.0.iter().any(|part| one["path"] == part.path));
        let paths = Vec::from_iter(self.0.iter().map(|part| &part.path));
        let objection = is_stray
            .then(|| format!("each finding's `path` must be one of {}", quoted_list(&paths)));
        Box::pin(std::future::ready(Ok(objection)))
    }
}
