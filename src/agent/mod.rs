//! A model step: the conversation, its tool calls, and judging the answer.

mod action_input;
mod ask;
pub mod batch;
mod calls;
mod editions;
mod findings;
#[cfg(any(test, fuzzing))]
pub mod fuzz;
mod output;
mod react;
mod recorded;
mod transcript;

use futures_util::future::BoxFuture;
use schemars::JsonSchema;
use serde::Deserialize;
use serde_json::Value;

use crate::answers::{Key, OnMiss};
use crate::config::ModelName;
use crate::event::{Access, Tokens};
use crate::llm::reasoning::Stripped;
use crate::llm::{
    Message, ModelBackend, Reply, Request, Settings, ToolCall, reasoning, text_calls,
};
use crate::text::format::{count, shorten};
use crate::tools::{CallSource, Failure, IdempotencyKey, ToolContext, ToolOutput, Toolbox};
use ask::{Answer, Turn, ask};
use calls::Calls;
use output::Accepted;
use react::Move;

pub use ask::Asking;
pub use findings::RuleLevels;
pub use output::Output;

/// A model step with its templates rendered.
pub struct Task<'a> {
    pub model: &'a ModelName,
    pub system: Option<String>,
    pub prompt: String,
    pub rules: &'a ModelRules,
    /// That of `rules`, or of an earlier edition of the step.
    pub output: &'a Output,
    pub asking: Asking<'a>,
    pub judge: &'a dyn Judge,
}

/// The parts of a model step that are fixed before the run.
pub struct ModelRules {
    /// Names and patterns of the tools on offer; none for all that the step's agent may use.
    pub tools: Option<Vec<String>>,
    pub tool_mode: ToolMode,
    pub output: Output,
    pub attempts: u32,
    pub max_tool_calls: u32,
    pub settings: Settings,
}

#[derive(Debug, Clone, Copy, Default, PartialEq, Deserialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
pub enum ToolMode {
    #[default]
    Native,
    React,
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

struct Conversation<'a> {
    request: Request,
    calls: Calls<'a>,
    output: &'a Output,
    is_react: bool,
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
    call: ToolContext<'_>,
) -> Result<(Accepted, Tokens), Failure> {
    let Task { model, rules, asking, judge, .. } = task;
    let mut conversation = Conversation::start(task, toolbox, call).await?;
    let mut offered = conversation.calls.offered.iter();
    let may_have_effects =
        offered.any(|one| matches!(one.access, Access::Effects | Access::Workflow));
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
        let turn = Turn { request, in_release: in_release.as_ref(), may_have_effects, asking };
        let Answer { reply, key, recorded, tokens } =
            ask(turn, model, backend, call).await.map_err(|failure| Failure {
                allows_fallback: failure.allows_fallback && !is_committed,
                ..failure
            })?;
        spent.input = spent.input.saturating_add(tokens.input);
        spent.output = spent.output.saturating_add(tokens.output);
        let source = if recorded { CallSource::RecordedTurn } else { CallSource::NewTurn };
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
                    Some(why) => Rejection { why: calls::cut(why), needs_tools: true },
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

impl<'a> Conversation<'a> {
    async fn start(
        task: Task<'a>,
        toolbox: &'a Toolbox,
        call: ToolContext<'_>,
    ) -> Result<Self, Failure> {
        let Task { model, system, prompt, rules, output, .. } = task;
        if prompt.trim().is_empty() {
            return Err(Failure::refused("the prompt is empty"));
        }
        let calls =
            Calls::offer(toolbox, rules.tools.as_deref(), rules.max_tool_calls, call).await?;
        let is_react =
            (rules.tool_mode == ToolMode::React || model.is_sampled()) && !calls.offered.is_empty();
        let role = call.agent.and_then(|agent| call.config().agents.get(agent)?.system.clone());
        let system = [
            role,
            system,
            is_react.then(|| react::instruction(&calls.offered)),
            output.instruction(),
        ];
        let request = Request {
            model: model.model.clone(),
            settings: rules.settings,
            system: system
                .into_iter()
                .flatten()
                .reduce(|own, added| format!("{}\n\n{added}", own.trim_end())),
            messages: vec![Message::User(prompt)],
            tools: if is_react { Vec::new() } else { calls.offered.clone() },
            may_call_tools: true,
            output: None,
        };
        let mut conversation = Self { request, calls, output, is_react };
        conversation.allow_tools(true);
        Ok(conversation)
    }

    fn allow_tools(&mut self, allowed: bool) {
        self.request.may_call_tools = allowed;
        // A schema that the server enforces would leave no room to write an action.
        self.request.output = self.output.schema().filter(|_| !(self.is_react && allowed)).cloned();
    }

    /// Makes the reply's tool calls and returns none, or returns the reply as an answer to be
    /// judged. `said` is its text without the reasoning, which is never acted on.
    async fn take_turn<'r>(
        &mut self,
        reply: &'r Reply,
        said: &'r Stripped,
        turn: IdempotencyKey,
        call: ToolContext<'_>,
    ) -> Result<Option<Result<&'r str, Rejection>>, Failure> {
        let rejected = |why: String, needs_tools| Ok(Some(Err(Rejection { why, needs_tools })));
        let may_call = self.may_call_tools();
        match self.is_react.then(|| react::read(&said.text)) {
            Some(Move::Action { tool, input, said: up_to_input }) if may_call => {
                let wanted =
                    ToolCall { id: String::new(), name: tool.to_owned(), arguments: input.into() };
                let observations =
                    self.calls.make(&[wanted], turn, call).await?.into_iter().map(|result| {
                        Message::User(format!(
                            "{}{}",
                            react::OBSERVATION,
                            result.unwrap_or_else(|error| format!("Error: {error}"))
                        ))
                    });
                // The reasoning stays in the conversation, as recorded answers are found by it.
                let text = reply.text[..said.length_in_reply(up_to_input.len())].to_owned();
                let shown = Reply { text, tool_calls: Vec::new(), raw: None };
                self.request
                    .messages
                    .extend([Message::Assistant(shown)].into_iter().chain(observations));
            }
            None if may_call && !reply.tool_calls.is_empty() => {
                let results = self.calls.make(&reply.tool_calls, turn, call).await?;
                self.add_turn(reply.clone(), results);
            }
            Some(Move::Answer(text)) => return Ok(Some(Ok(text))),
            Some(Move::Malformed(why)) if may_call => {
                return rejected(format!("{why}.\n\n{}\n", react::FORMAT), true);
            }
            // As text, the whole reply would be the answer, with the thought in it.
            Some(Move::Malformed(_))
                if matches!(self.output, Output::Text) && react::has_thought(&said.text) =>
            {
                return rejected("it has a `Thought:` but no `Final Answer:`".into(), false);
            }
            Some(Move::Malformed(_)) | None if reply.tool_calls.is_empty() => {
                return Ok(Some(Ok(&reply.text)));
            }
            _ => return rejected("no tool can be called now".into(), false),
        }
        if let Some(why) = self.calls.why_stop() {
            self.request.messages.push(Message::User(format!("{why} Give your final answer now.")));
            self.allow_tools(false);
        }
        Ok(None)
    }

    fn may_call_tools(&self) -> bool {
        self.request.may_call_tools && !self.calls.offered.is_empty()
    }

    /// Parses `text` as the answer, unless the reply `said` holds a tool call written as text.
    fn read_answer(
        &self,
        text: &str,
        said: &Stripped,
        call: ToolContext,
    ) -> Result<Accepted, Rejection> {
        // The form is judged first, because recorded conversations go on from that rejection.
        let accepted = self.output.read(text, call)?;
        let called = |text| text_calls::find(text, &self.calls.offered, self.output.schema());
        let answer = reasoning::strip(text).text;
        let Some(tool) = called(&answer).or_else(|| called(&said.text)) else {
            return Ok(accepted);
        };
        let needs_tools = self.may_call_tools();
        let remedy = match (needs_tools, self.is_react) {
            (false, _) => "no tool can be called now",
            (true, true) => "write `Action:` and `Action Input:` lines, with no `Final Answer:`",
            (true, false) => "make it as a real tool call",
        };
        let why =
            format!("it has a call to `{tool}` written as text, which was not made; {remedy}");
        Err(Rejection { why, needs_tools })
    }

    fn send_back(&mut self, reply: Reply, Rejection { why, needs_tools }: Rejection) {
        // Providers refuse a conversation in which a call has no result.
        let results = vec![Err(why.clone()); reply.tool_calls.len()];
        self.add_turn(reply, results);
        self.request
            .messages
            .push(Message::User(format!("That answer was not accepted: {why}. Answer again.")));
        let allowed = needs_tools && self.calls.start_repair();
        self.allow_tools(allowed);
    }

    fn add_turn(&mut self, reply: Reply, results: Vec<Result<String, String>>) {
        let results =
            reply.tool_calls.iter().zip(results).map(|(tool_call, result)| Message::ToolResult {
                call_id: tool_call.id.clone(),
                tool: tool_call.name.clone(),
                is_error: result.is_err(),
                text: result.unwrap_or_else(|error| error),
            });
        let results: Vec<Message> = results.collect();
        self.request.messages.extend([Message::Assistant(reply)].into_iter().chain(results));
    }
}
