//! A model step: the conversation, its tool calls, and judging the answer.

mod action_input;
mod ask;
mod backend;
pub mod batch;
mod calls;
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
use crate::event::{Access, Event, Tokens};
use crate::llm::reasoning::Stripped;
use crate::llm::{Message, Reply, Request, ToolCall, reasoning, text_calls};
use crate::text::format::{count, shorten};
use crate::tools::{
    CallSource, Failure, IdempotencyKey, MODEL_RESULT_TOKENS, Restart, ToolContext, ToolOutput,
    Toolbox,
};
use ask::{Answer, Turn, ask};
use calls::Calls;
use output::Accepted;
use react::Move;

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
    /// Set after [`Restart::Stale`], to the time at which the stale replay began.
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

struct Conversation<'a> {
    request: Request,
    /// The system prompts of the agent and of the step.
    own_system: [Option<String>; 2],
    calls: Calls<'a>,
    output: &'a Output,
    is_react: bool,
    /// The mode that was asked for, which a model with no tools falls back from.
    wanted_mode: ToolMode,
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

impl<'a> Conversation<'a> {
    async fn start(
        task: Task<'a>,
        backend: ModelBackend<'_>,
        toolbox: &'a Toolbox,
        call: ToolContext<'_>,
    ) -> Result<Self, Failure> {
        let Task { model, system, prompt, rules, output, .. } = task;
        if prompt.trim().is_empty() {
            return Err(Failure::refused("the prompt is empty"));
        }
        let calls =
            Calls::offer(toolbox, rules.tools.as_deref(), rules.max_tool_calls, call).await?;
        let role = call.agent.and_then(|agent| call.config().agents.get(agent)?.system.clone());
        let request = Request {
            model: model.model.clone(),
            settings: rules.settings.over(&model.settings),
            context: model.context,
            messages: vec![Message::User(prompt)],
            ..Request::default()
        };
        let mode = match backend {
            ModelBackend::Provider(_) => rules.tool_mode.or(model.tool_mode).unwrap_or_default(),
            ModelBackend::CodingAgent(_) => ToolMode::Native,
            ModelBackend::Sampling(_) => ToolMode::React,
        };
        let mut conversation = Self {
            request,
            own_system: [role, system],
            calls,
            output,
            is_react: false,
            wanted_mode: mode,
        };
        conversation.set_tool_mode(mode);
        if let ModelBackend::Provider(client) = backend
            && conversation.request.offers_tools()
            && ask::unanswered(&conversation.request, model, backend, call)?.is_some()
        {
            // An earlier run may have fallen back on ReAct, and its answers must be found with no server.
            conversation.set_tool_mode(ToolMode::React);
            if !client.lacks_tools(&model.model)
                && ask::unanswered(&conversation.request, model, backend, call)?.is_some()
            {
                conversation.set_tool_mode(ToolMode::Native);
            }
        }
        Ok(conversation)
    }

    /// Words the first request for this way of calling tools.
    fn set_tool_mode(&mut self, mode: ToolMode) {
        let offered = &self.calls.offered;
        self.is_react = mode == ToolMode::React && !offered.is_empty();
        let added = [self.is_react.then(|| react::instruction(offered)), self.output.instruction()];
        let parts = self.own_system.clone().into_iter().chain(added).flatten();
        self.request.system = parts.reduce(|own, added| format!("{}\n\n{added}", own.trim_end()));
        self.request.tools = if self.is_react { Vec::new() } else { offered.clone() };
        self.allow_tools(true);
    }

    /// Goes over to ReAct, if `failure` says that the model has no tools and it has not answered yet.
    fn falls_back_on_react(
        &mut self,
        failure: &Failure,
        backend: ModelBackend,
        model: &ModelName,
        call: ToolContext,
    ) -> bool {
        let ModelBackend::Provider(client) = backend else { return false };
        if failure.restart != Some(Restart::WithoutNativeTools)
            || !self.request.offers_tools()
            || self.request.replies() > 0
        {
            return false;
        }
        if client.note_lack_of_tools(&model.model) {
            let message = format!(
                "{model} cannot call tools, so it is asked to write its calls as text, as with `tool_mode: react`"
            );
            call.emit(&Event::Warning { message: &message });
        }
        self.set_tool_mode(ToolMode::React);
        true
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
            // Small models seldom learn the form by being told again. With no tools, the server holds them to the schema.
            Some(Move::Malformed(why))
                if may_call
                    && self.wanted_mode != ToolMode::React
                    && self.output.schema().is_some() =>
            {
                return rejected(
                    format!("{why}; no tool can be called now, so give only the JSON"),
                    false,
                );
            }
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
