//! The tool calls of one conversation: making them, and knowing when there have been enough.

use std::collections::HashMap;
use std::sync::Arc;

use serde_json::Value;

use super::action_input;
use super::editions::EarlierEdition;
use crate::answers::Key;
use crate::event::{CallDetails, Caller, Event, ToolSpec};
use crate::llm::ToolCall;
use crate::text::format::{suggest, unquoted};
use crate::text::glob::name_matches;
use crate::text::schema::Schema;
use crate::text::tokens;
use crate::tools::builtin;
use crate::tools::{
    Failure, FailureKind, IdempotencyKey, ToolContext, ToolOutput, Toolbox, split_name,
    take_findings,
};

const MAX_SAME_RESULTS: usize = 3;
const MAX_FAILING_TURNS: usize = 4;
const SPENT: &str = "You have used all the tool calls that this task allows.";

pub struct Calls<'a> {
    toolbox: &'a Toolbox,
    pub offered: Vec<Arc<ToolSpec>>,
    left: u32,
    /// How often each call has given each result.
    seen: HashMap<Key, usize>,
    failing_turns: usize,
    pub earlier_edition: EarlierEdition,
}

impl<'a> Calls<'a> {
    /// `patterns` is none for an agent's step that leaves the choice to the agent's own limits.
    pub async fn offer(
        toolbox: &'a Toolbox,
        patterns: Option<&[String]>,
        most: u32,
        call: ToolContext<'_>,
    ) -> Result<Self, Failure> {
        let all = ["*".to_owned()];
        let (mut offered, failures) = toolbox.registry.matching(patterns.unwrap_or(&all)).await;
        if !failures.is_empty() {
            return Err(failures.join("\n").into());
        }
        let config = call.config();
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
                toolbox.registry.find(pattern).await?;
            }
        }
        // Bundled workflows and newer built-in tools are offered only by name, so that a new release
        // adds none unasked.
        let is_asked_for = |name: &String| {
            let needs_name = toolbox.registry.is_bundled_workflow(name)
                || builtin::is_offered_only_by_name(name);
            !needs_name || patterns.unwrap_or_default().contains(name)
        };
        // `*` does not offer commands or the network either.
        let is_named = |name: &String| match split_name(name) {
            Some((server @ ("shell" | "http"), _)) => {
                patterns.unwrap_or_default().iter().any(|pattern| pattern.starts_with(server))
            }
            _ => true,
        };
        for tool in &mut offered {
            if !tool.name.starts_with("workflow.")
                || toolbox.registry.is_bundled_workflow(&tool.name)
            {
                *tool = builtin::spec_for_models(tool.clone());
            }
        }
        offered.retain(|tool| {
            config.permit(&tool.name, call.agent).is_ok()
                && is_asked_for(&tool.name)
                && is_named(&tool.name)
        });
        if offered.is_empty() && patterns.is_some_and(|patterns| !patterns.is_empty()) {
            return Err(Failure::refused("every one of this step's `tools` is denied"));
        }
        Ok(Self {
            toolbox,
            offered,
            left: most,
            seen: HashMap::new(),
            failing_turns: 0,
            earlier_edition: EarlierEdition::default(),
        })
    }

    /// Each result as the model is shown it. Calls run in the model's order, since a later one may
    /// read what an earlier one wrote.
    pub async fn make(
        &mut self,
        wanted: &[ToolCall],
        turn: IdempotencyKey,
        mut call: ToolContext<'_>,
    ) -> Result<Vec<Result<String, String>>, Failure> {
        let mut results = Vec::new();
        for (position, tool_call) in wanted.iter().enumerate() {
            let Some(left) = self.left.checked_sub(1) else {
                results.push(Err(SPENT.to_owned()));
                continue;
            };
            self.left = left;
            call.idempotency = Some(turn.then(&position.to_string()));
            let result = match self.make_one(tool_call, call).await {
                Err(Failure {
                    kind: FailureKind::Error | FailureKind::Refused, message, ..
                }) => Err(cut(message, call.shown_tokens)),
                // An effect that may or may not have been done is for a person to settle.
                Err(stop) => return Err(stop),
                Ok(output) => Ok(self.show(output, call.shown_tokens)),
            };
            let outcome = format!("{} {} {result:?}", tool_call.name, tool_call.arguments);
            *self.seen.entry(Key::of(&outcome)).or_default() += 1;
            results.push(result);
        }
        self.failing_turns =
            if results.iter().all(Result::is_err) { self.failing_turns + 1 } else { 0 };
        Ok(results)
    }

    /// A result as the model is shown it.
    fn show(&mut self, output: ToolOutput, limit: usize) -> String {
        let cut = |text| cut(text, limit);
        // The text and the value are cut by themselves, so that a long one does not push the other out.
        let shown = match output.extra_text() {
            None => cut(unquoted(&output.value)),
            // The text is the same, with more said of its links.
            Some(text) if output.value.is_string() => cut(text.to_owned()),
            Some(text) => format!("{}\n\n{}", cut(text.to_owned()), cut(unquoted(&output.value))),
        };
        // The release showed the value alone, with its secrets. That is only hashed, and never sent.
        let differs = output.text.is_some() || output.released.is_some();
        let mut value = output.released.unwrap_or(output.value);
        if self.toolbox.placeholders.restore(&mut value) == Ok(true) || differs {
            self.earlier_edition.note(shown.clone(), cut(unquoted(&value)));
        }
        shown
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

    /// Lets the model repeat earlier calls while it repairs an answer. Returns whether any calls
    /// are left.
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
            let details = &CallDetails::refused(Caller::Model, call.agent, &tool_call.arguments);
            call.emit(&Event::ToolCalled { tool: name, error: Some(refusal), details });
        });
        let arguments = arguments.map_err(Failure::refused)?;
        let tool = self.toolbox.registry.find(name).await?;
        let mut result = self.toolbox.call(&*tool, arguments, call).await;
        // A model sees its own calls' findings in their values, and the step never reports them.
        take_findings(&mut result);
        result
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
        call.config().permit(name, call.agent)?;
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

pub fn cut(text: String, limit: usize) -> String {
    let kept = tokens::head(&text, limit);
    if kept.len() == text.len() {
        return text;
    }
    let (shown, all) = (kept.lines().count(), text.lines().count());
    format!(
        "{kept}\n[Cut off in line {shown} of {all}. To get the rest, ask for less at a time: \
         a range of lines, or a narrower pattern or glob.]"
    )
}
