//! A model step: the conversation, its tool calls, and judging the answer.

mod action_input;
mod ask;
mod backend;
pub mod batch;
mod calls;
mod conversation;
mod editions;
mod findings;
#[cfg(any(test, fuzzing))]
pub mod fuzz;
mod live;
mod output;
mod react;
mod recorded;
mod transcript;

use std::time::SystemTime;

use futures_util::future::BoxFuture;
use serde_json::Value;

use crate::answers::{Key, OnMiss};
use crate::config::{ModelName, Settings, ToolMode};
use crate::event::{Access, Tokens};
use crate::llm::reasoning;
use crate::text::format::{count, shorten};
use crate::tools::{
    CallSource, Failure, IdempotencyKey, MODEL_RESULT_TOKENS, ToolContext, ToolOutput, Toolbox,
};
use ask::{Answer, Turn, ask};
use conversation::Conversation;
use output::Accepted;

pub use ask::Asking;
pub use backend::ModelBackend;
pub use findings::RuleLevels;
pub use output::Output;

/// One tool result may take this fraction of a model's `context`.
const RESULTS_IN_CONTEXT: usize = 10;

/// A model step with its templates rendered.
pub struct Task<'a> {
    pub model: &'a ModelName,
    pub system: Option<String>,
    pub prompt: String,
    pub rules: &'a ModelRules,
    /// That of `rules`, or of an earlier edition of the step.
    pub output: &'a Output,
    pub asking: Asking<'a>,
    /// Set after `Restart::Stale`, to the time at which the stale replay began.
    pub stale_before: Option<SystemTime>,
    pub judge: &'a dyn Judge,
}

/// The parts of a model step that are fixed before the run.
pub struct ModelRules {
    /// Names and patterns of the tools on offer; none for all that the step's agent may use.
    pub tools: Option<Vec<String>>,
    pub tool_mode: Option<ToolMode>,
    pub output: Output,
    pub attempts: u32,
    pub max_tool_calls: u32,
    pub settings: Settings,
}

/// Looks at an answer that has the right form, and at the step's writes.
pub trait Judge: Sync {
    /// What is wrong, for the model to mend; none if all is well.
    fn objection<'a>(&'a self, output: &'a Value)
    -> BoxFuture<'a, Result<Option<String>, Failure>>;
}

/// Why an answer was not accepted.
struct Rejection {
    why: String,
    /// Whether tools could help. They cannot mend an answer's form.
    needs_tools: bool,
}

pub async fn converse(
    task: Task<'_>,
    backend: ModelBackend<'_>,
    toolbox: &Toolbox,
    call: ToolContext<'_>,
) -> Result<ToolOutput, Failure> {
    let (accepted, _) = until_accepted(task, backend, toolbox, call).await?;
    Ok(accepted.into_output(&call.config().rules))
}

/// The answer, and the tokens of all its turns.
async fn until_accepted(
    task: Task<'_>,
    backend: ModelBackend<'_>,
    toolbox: &Toolbox,
    mut call: ToolContext<'_>,
) -> Result<(Accepted, Tokens), Failure> {
    let Task { model, rules, asking, judge, stale_before, .. } = task;
    let mut conversation = Conversation::start(task, backend, toolbox, call).await?;
    let mut live = None;
    call.shown_tokens = model
        .context
        .map_or(usize::MAX, |context| context / RESULTS_IN_CONTEXT)
        .min(MODEL_RESULT_TOKENS);
    let offered = &conversation.calls.offered;
    let may_have_effects =
        offered.iter().any(|one| matches!(one.access, Access::Effects | Access::Workflow));
    let mut attempts_left = rules.attempts;
    // The last answer that was sent back only for its quotes.
    let mut misquoted = None;
    let (mut has_called_tools, mut spent) = (false, Tokens::default());
    loop {
        let request = &conversation.request;
        let in_release = conversation.calls.earlier_edition.of(request);
        // Another model would start again, and might repeat an effect of this one.
        let is_committed = may_have_effects && has_called_tools;
        let asking =
            if is_committed && asking == Asking::Silently { Asking::Freely } else { asking };
        let stale_before = stale_before.filter(|_| request.replies() == 0);
        let turn = Turn {
            request,
            in_release: in_release.as_ref(),
            may_have_effects,
            asking,
            stale_before,
        };
        let Answer { reply, key, recorded, tokens } =
            match ask(turn, model, backend, &mut live, call).await {
                Ok(answer) => answer,
                Err(failure)
                    if conversation.falls_back_on_react(&failure, backend, model, call) =>
                {
                    continue;
                }
                Err(failure) => {
                    return Err(Failure {
                        allows_fallback: failure.allows_fallback && !is_committed,
                        ..failure
                    });
                }
            };
        spent.input = spent.input.saturating_add(tokens.input);
        spent.output = spent.output.saturating_add(tokens.output);
        call.is_for_coding_agent |= live.is_some();
        // A coding agent that starts again makes its earlier calls again, and their effects stand.
        let is_repeat = recorded || (live.is_some() && !call.models().answers.is_refreshing());
        let source = if is_repeat { CallSource::RecordedTurn } else { CallSource::NewTurn };
        let said = reasoning::strip(&reply.text);
        let turn = IdempotencyKey { key, source };
        let Some(text) = conversation.take_turn(&reply, &said, turn, call).await? else {
            has_called_tools = true;
            continue;
        };
        attempts_left = attempts_left.saturating_sub(1);
        let read = match text.and_then(|text| conversation.read_answer(text, &said, call)) {
            Err(rejection) if attempts_left == 0 => misquoted.take().ok_or(rejection),
            read => read,
        };
        let rejection = match read {
            Err(rejection) => rejection,
            Ok(accepted) => match accepted.complaint().filter(|_| attempts_left > 0) {
                Some(why) => {
                    misquoted = Some(accepted);
                    Rejection { why, needs_tools: true }
                }
                None => match judge.objection(&accepted.value).await? {
                    Some(why) => {
                        Rejection { why: calls::cut(why, call.shown_tokens), needs_tools: true }
                    }
                    None => return Ok((accepted, spent)),
                },
            },
        };
        if attempts_left == 0 {
            forget(key, call)?;
            let last = match said.text.trim() {
                "" => String::new(),
                text => format!("; the last was: {}", shorten(text, 200)),
            };
            let attempts = count(rules.attempts, "attempt");
            return Err(
                format!("no acceptable answer in {attempts}: {}{last}", rejection.why).into()
            );
        }
        conversation.send_back(reply, rejection);
    }
}

/// A failed conversation drops its last reply, so that the next run asks again.
fn forget(key: Key, call: ToolContext) -> Result<(), String> {
    let answers = call.models().answers;
    if answers.on_miss == OnMiss::Ask { answers.remove_answer(key) } else { Ok(()) }
}
