//! The request of a model step as it grows, turn by turn, with native tool calls or with ReAct.
//!
//! Every sentence that is added to the request here is in the hash of recorded answers.

use super::calls::Calls;
use super::output::Accepted;
use super::react::{self, Move};
use super::{ModelBackend, Output, Rejection, Task, ask};
use crate::config::{ModelName, ToolMode};
use crate::event::Event;
use crate::llm::reasoning::{self, Stripped};
use crate::llm::{Message, Reply, Request, ToolCall, text_calls};
use crate::tools::{Failure, IdempotencyKey, Restart, ToolContext, Toolbox};

pub(super) struct Conversation<'a> {
    pub request: Request,
    /// The system prompts of the agent and of the step.
    own_system: [Option<String>; 2],
    pub calls: Calls<'a>,
    output: &'a Output,
    is_react: bool,
    /// The mode that was asked for, which a model with no tools falls back from.
    wanted_mode: ToolMode,
}

impl<'a> Conversation<'a> {
    pub async fn start(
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
    pub fn falls_back_on_react(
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
    pub async fn take_turn<'r>(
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
                let results = self.calls.make(&[wanted], turn, call).await?;
                let observations = results.into_iter().map(|result| {
                    let result = result.unwrap_or_else(|error| format!("Error: {error}"));
                    Message::User(format!("{}{result}", react::OBSERVATION))
                });
                // The reasoning stays in the conversation, as recorded answers are found by it.
                let text = reply.text[..said.length_in_reply(up_to_input.len())].to_owned();
                let shown = Reply::of_text(text);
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
    pub fn read_answer(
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

    pub fn send_back(&mut self, reply: Reply, Rejection { why, needs_tools }: Rejection) {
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
