//! The tool calls of one conversation: making them, and knowing when there have been enough.

use std::collections::HashMap;
use std::sync::{Arc, Mutex};

use serde_json::Value;

use super::action_input;
use crate::answers::Key;
use crate::event::{Called, Caller, Event, ToolSpec};
use crate::llm::{Message, Request, ToolCall};
use crate::text::format::suggest;
use crate::text::glob::name_matches;
use crate::text::schema::Schema;
use crate::text::tokens;
use crate::tools::{
    Failure, FailureKind, IdempotencyKey, MODEL_RESULT_TOKENS, ToolContext, ToolOutput, split_name,
};

const MAX_SAME_RESULTS: usize = 3;
const MAX_FAILING_TURNS: usize = 4;
const SPENT: &str = "You have used all the tool calls that this task allows.";

pub struct Calls {
    pub offered: Vec<Arc<ToolSpec>>,
    left: u32,
    /// How often each call has given each result.
    seen: HashMap<Key, usize>,
    failing_turns: usize,
    /// For each result whose text release 0.1.0 left out, what that showed in its place.
    shown_in_release: HashMap<String, String>,
}

impl Calls {
    /// `patterns` is none for an agent's step that leaves the choice to the agent's own limits.
    pub async fn offer(
        patterns: Option<&[String]>,
        most: u32,
        call: ToolContext<'_>,
    ) -> Result<Self, Failure> {
        let all = ["*".to_owned()];
        let (mut offered, failures) = call.toolbox.matching(patterns.unwrap_or(&all)).await;
        if !failures.is_empty() {
            return Err(failures.join("\n").into());
        }
        let config = &call.toolbox.config;
        // A server's tools are known only now, and a misspelt one must not just go missing.
        for pattern in patterns.unwrap_or_default() {
            if pattern.contains('*') {
                if !offered.iter().any(|tool| name_matches(pattern, &tool.name)) {
                    return Err(Failure::refused(format!(
                        "no tool that the project allows matches `{pattern}`"
                    )));
                }
            } else if let Err(refusal) = config.permit(pattern, call.agent) {
                call.emit(&Event::Warning {
                    message: &format!("not offered to the model: {refusal}"),
                });
            } else {
                call.toolbox.find(pattern).await?;
            }
        }
        // A bundled workflow is offered only by name, so that a new release adds none unasked.
        let is_asked_for = |name: &String| {
            !call.toolbox.bundled.contains(name) || patterns.unwrap_or_default().contains(name)
        };
        // Nor does `*` hand a model commands and the network.
        let is_named = |name: &String| match split_name(name) {
            Some((server @ ("shell" | "http"), _)) => {
                patterns.unwrap_or_default().iter().any(|pattern| pattern.starts_with(server))
            }
            _ => true,
        };
        offered = offered.into_iter().map(crate::tools::builtin::spec_for_models).collect();
        offered.retain(|tool| {
            config.permit(&tool.name, call.agent).is_ok()
                && is_asked_for(&tool.name)
                && is_named(&tool.name)
        });
        if offered.is_empty() && patterns.is_some_and(|patterns| !patterns.is_empty()) {
            return Err(Failure::refused("every one of this step's `tools` is denied"));
        }
        Ok(Self {
            offered,
            left: most,
            seen: HashMap::new(),
            failing_turns: 0,
            shown_in_release: HashMap::new(),
        })
    }

    /// Each result as the model is shown it. Calls run in the model's order, since a later one may
    /// read what an earlier one wrote.
    pub async fn make(
        &mut self,
        wanted: &[ToolCall],
        turn: IdempotencyKey,
        call: ToolContext<'_>,
    ) -> Result<Vec<Result<String, String>>, Failure> {
        let mut results = Vec::new();
        for (position, tool_call) in wanted.iter().enumerate() {
            let Some(left) = self.left.checked_sub(1) else {
                results.push(Err(SPENT.to_owned()));
                continue;
            };
            self.left = left;
            // What a model's own calls find is for the model; it reports nothing.
            let unreported = Mutex::default();
            let call = ToolContext {
                idempotency: Some(turn.then(&position.to_string())),
                findings: &unreported,
                ..call
            };
            let result = match self.make_one(tool_call, call).await {
                Err(Failure { kind: FailureKind::Error | FailureKind::Refused, message }) => {
                    Err(cut(message))
                }
                // An effect that may or may not have been done is for a person to settle.
                Err(stop) => return Err(stop),
                Ok(output) => Ok(self.show(&output)),
            };
            *self
                .seen
                .entry(Key::of(&format!("{} {} {result:?}", tool_call.name, tool_call.arguments)))
                .or_default() += 1;
            results.push(result);
        }
        self.failing_turns =
            if results.iter().all(Result::is_err) { self.failing_turns + 1 } else { 0 };
        Ok(results)
    }

    fn show(&mut self, output: &ToolOutput) -> String {
        let value = match &output.value {
            Value::String(text) => text.clone(),
            data => data.to_string(),
        };
        let Some(text) = output.extra_text() else { return cut(value) };
        // Each is cut by itself, so that a long one does not push the other out.
        let value = cut(value);
        let shown = format!("{}\n\n{value}", cut(text.to_owned()));
        self.shown_in_release.insert(shown.clone(), value);
        shown
    }

    /// The request as release 0.1.0 would have made it, if that differs. Its answer still counts,
    /// or the effects of later turns would be repeated.
    pub fn as_in_release(&self, request: &Request) -> Option<Request> {
        if self.shown_in_release.is_empty() {
            return None;
        }
        let mut request = request.clone();
        for message in &mut request.messages {
            let (prefix, text) = match message {
                Message::ToolResult { text, .. } => ("", text),
                Message::User(text) => (super::react::OBSERVATION, text),
                Message::Assistant(_) => continue,
            };
            let shown = text.strip_prefix(prefix);
            if let Some(earlier) = shown.and_then(|shown| self.shown_in_release.get(shown)) {
                *text = format!("{prefix}{earlier}");
            }
        }
        Some(request)
    }

    /// Why the model must now answer, if it must.
    pub fn why_stop(&self) -> Option<&'static str> {
        if self.left == 0 {
            Some(SPENT)
        } else if self.seen.values().any(|&times| times >= MAX_SAME_RESULTS) {
            Some("You keep making the same call and getting the same result.")
        } else {
            (self.failing_turns >= MAX_FAILING_TURNS).then_some("Your tool calls keep failing.")
        }
    }

    /// A repair may well repeat earlier calls. Returns whether any are left for it.
    pub fn start_repair(&mut self) -> bool {
        (self.seen, self.failing_turns) = Default::default();
        self.left > 0
    }

    async fn make_one(
        &self,
        tool_call: &ToolCall,
        call: ToolContext<'_>,
    ) -> Result<ToolOutput, Failure> {
        let name = &tool_call.name;
        let arguments = self.admit(tool_call, call).inspect_err(|refusal| {
            let details = &Called::refused(Caller::Model, call.agent, &tool_call.arguments);
            call.emit(&Event::ToolCalled { tool: name, error: Some(refusal), details });
        });
        let arguments = arguments.map_err(Failure::refused)?;
        let tool = call.toolbox.find(name).await?;
        call.toolbox.call(&*tool, arguments, call).await
    }

    fn admit(
        &self,
        ToolCall { name, arguments, .. }: &ToolCall,
        call: ToolContext,
    ) -> Result<Value, String> {
        let hint = || suggest(name, self.offered.iter().map(|tool| &tool.name));
        if split_name(name).is_none() || name.contains(char::is_whitespace) {
            return Err(format!("`{name}` is not a tool's name, which is SERVER.TOOL; {}", hint()));
        }
        call.toolbox.config.permit(name, call.agent)?;
        let Some(spec) = self.offered.iter().find(|tool| tool.name == *name) else {
            return Err(format!("`{name}` is not among this step's `tools`; {}", hint()));
        };
        let schema = Schema::new(&spec.input_schema);
        match arguments {
            Value::String(text) => action_input::parse(text, schema),
            data => Ok(action_input::coerced(data.clone(), schema)),
        }
    }
}

pub fn cut(text: String) -> String {
    let kept = tokens::head(&text, MODEL_RESULT_TOKENS);
    if kept.len() == text.len() {
        return text;
    }
    let (shown, all) = (kept.lines().count(), text.lines().count());
    format!(
        "{kept}\n[Cut off in line {shown} of {all}. To get the rest, ask for less at a time: \
         a range of lines, or a narrower pattern or glob.]"
    )
}
