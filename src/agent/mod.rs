//! A model step: the conversation, its tool calls, and judging the answer.

mod ask;
mod findings;
mod output;

use std::sync::{Arc, Mutex};

use serde_json::Value;

use crate::answers::{Key, OnMiss};
use crate::config::ModelName;
use crate::event::{Event, ToolSpec};
use crate::llm::{Client, Message, Request, Settings, ToolCall};
use crate::text::glob::name_matches;
use crate::text::tokens;
use crate::text::words::{count, shorten, suggest};
use crate::tools::{Call, Failure, FailureKind, MODEL_RESULT_TOKENS, Replay};
use ask::{Answer, ask};

pub use output::Output;

/// A model step with its templates rendered.
pub struct Task<'a> {
    pub model: &'a ModelName,
    pub system: Option<String>,
    pub prompt: String,
    pub rules: &'a Rules,
}

/// The parts of a model step that are fixed before the run.
pub struct Rules {
    /// Names and patterns of the tools on offer.
    pub tools: Vec<String>,
    pub output: Output,
    pub attempts: u32,
    pub max_tool_calls: u32,
    pub settings: Settings,
}

pub async fn converse(task: Task<'_>, client: &Client, call: Call<'_>) -> Result<Value, Failure> {
    let Task { model, system, prompt, rules } = task;
    if prompt.trim().is_empty() {
        return Err(Failure::refused("the prompt is empty"));
    }
    let system = [system, rules.output.instruction()].into_iter().flatten();
    let mut request = Request {
        model: model.model.clone(),
        settings: rules.settings,
        system: system.reduce(|own, added| format!("{}\n\n{added}", own.trim_end())),
        messages: vec![Message::User(prompt)],
        tools: offered_tools(&rules.tools, call).await?,
        may_call_tools: true,
        output: rules.output.schema().cloned(),
    };
    let (mut calls_left, mut attempts_left) = (rules.max_tool_calls, rules.attempts);
    loop {
        let answer = ask(&request, model, client, call).await?;
        if request.offers_tools() && !answer.reply.tool_calls.is_empty() {
            run_tool_calls(answer, &mut request, &mut calls_left, call).await?;
            continue;
        }
        let Answer { reply, key, .. } = answer;
        let verdict = match reply.tool_calls.is_empty() {
            true => rules.output.read(&reply.text, call),
            false => Err("no tool can be called now".to_owned()),
        };
        let why = match verdict {
            Ok(output) => return Ok(output),
            Err(why) => why,
        };
        attempts_left = attempts_left.saturating_sub(1);
        if attempts_left == 0 {
            forget(key, call)?;
            let (attempts, last) =
                (count(rules.attempts, "attempt"), shorten(reply.text.trim(), 200));
            return Err(
                format!("no acceptable answer in {attempts}: {why}; the last was: {last}").into()
            );
        }
        // Providers refuse a conversation in which a call has no result.
        let results: Vec<_> =
            reply.tool_calls.iter().map(|one| result_of(one, Err(why.clone()))).collect();
        request.messages.push(Message::Assistant(reply));
        request.messages.extend(results);
        request
            .messages
            .push(Message::User(format!("That answer was not accepted: {why}. Answer again.")));
        request.may_call_tools = false;
    }
}

/// A failed conversation drops its last reply, so that the next run asks again.
fn forget(key: Key, call: Call) -> Result<(), String> {
    let answers = &call.toolbox.answers;
    if answers.on_miss == OnMiss::Ask { answers.remove(key) } else { Ok(()) }
}

async fn offered_tools(patterns: &[String], call: Call<'_>) -> Result<Vec<Arc<ToolSpec>>, Failure> {
    if patterns.is_empty() {
        return Ok(Vec::new());
    }
    let (tools, failures) = call.toolbox.matching(patterns).await;
    if !failures.is_empty() {
        return Err(failures.join("\n").into());
    }
    // A server's tools are known only now, and a misspelt one must not just go missing.
    for pattern in patterns {
        if !pattern.contains('*') {
            call.toolbox.find(pattern).await?;
        } else if !tools.iter().any(|tool| name_matches(pattern, &tool.name)) {
            return Err(Failure::refused(format!(
                "no tool that the project allows matches `{pattern}`"
            )));
        }
    }
    Ok(tools)
}

/// Calls run in the model's order, since a later one may read what an earlier one wrote.
async fn run_tool_calls(
    Answer { reply, key, recorded }: Answer,
    request: &mut Request,
    calls_left: &mut u32,
    call: Call<'_>,
) -> Result<(), Failure> {
    const SPENT: &str = "You have used all the tool calls that this task allows.";
    let mut results = Vec::new();
    for (position, tool_call) in reply.tool_calls.iter().enumerate() {
        if *calls_left == 0 {
            results.push(result_of(tool_call, Err(SPENT.into())));
            continue;
        }
        *calls_left -= 1;
        let replay = Some(Replay { key, recorded }.then(&position.to_string()));
        // What a model's own calls find is for the model; it reports nothing.
        let unreported = Mutex::default();
        let call = Call { replay, findings: &unreported, ..call };
        results.push(match run_tool_call(tool_call, &request.tools, call).await {
            Err(stop @ Failure { kind: FailureKind::Fatal | FailureKind::Withheld, .. }) => {
                return Err(stop);
            }
            result => result_of(tool_call, result.map_err(|failure| failure.message)),
        });
    }
    request.messages.push(Message::Assistant(reply));
    request.messages.extend(results);
    if *calls_left == 0 {
        request.messages.push(Message::User(format!("{SPENT} Give your final answer now.")));
        request.may_call_tools = false;
    }
    Ok(())
}

async fn run_tool_call(
    tool_call: &ToolCall,
    offered: &[Arc<ToolSpec>],
    call: Call<'_>,
) -> Result<Value, Failure> {
    let ToolCall { name, arguments, .. } = tool_call;
    let refusal = match arguments {
        _ if !offered.iter().any(|tool| tool.name == *name) => {
            let hint = suggest(name, offered.iter().map(|tool| &tool.name));
            format!("`{name}` is not among this step's `tools`; {hint}")
        }
        Value::String(text) => {
            format!("the arguments are not a JSON object: {}", shorten(text, 200))
        }
        _ => {
            let tool = call.toolbox.find(name).await?;
            return call.toolbox.call(&*tool, arguments.clone(), call).await;
        }
    };
    call.emit(&Event::ToolCalled { tool: name, error: Some(&refusal) });
    Err(Failure::refused(refusal))
}

fn result_of(tool_call: &ToolCall, result: Result<Value, String>) -> Message {
    let is_error = result.is_err();
    let mut text = match result {
        Ok(Value::String(text)) | Err(text) => text,
        Ok(data) => data.to_string(),
    };
    let kept = tokens::head(&text, MODEL_RESULT_TOKENS);
    if kept.len() < text.len() {
        let (shown, all) = (kept.lines().count(), text.lines().count());
        text = format!(
            "{kept}\n[Cut off in line {shown} of {all}. Ask for less at a time: \
             a range of lines, or a narrower pattern or glob.]"
        );
    }
    Message::ToolResult {
        call_id: tool_call.id.clone(),
        tool: tool_call.name.clone(),
        text,
        is_error,
    }
}
