//! Emits an event with what each turn of a conversation sent and received.

use std::time::Instant;

use serde_json::{Value, json};

use super::ModelBackend;
use crate::answers::{Key, OnMiss};
use crate::config::{ModelName, Settings};
use crate::event::{Event, Miss, RequestDetails, Role, Tokens};
use crate::llm::{Message, Reply, Request};
use crate::tools::ToolContext;

pub fn asked(
    request: &Request,
    model: &ModelName,
    backend: ModelBackend,
    key: Key,
    miss: Option<Miss>,
    call: ToolContext,
) {
    let (mut turn, mut messages) = (1, Vec::new());
    messages.extend(request.system.as_deref().map(|text| (Role::System, text)));
    for message in &request.messages {
        match message {
            Message::User(text) => messages.push((Role::User, text)),
            Message::ToolResult { text, .. } => messages.push((Role::Tool, text)),
            Message::Assistant(_) => (turn, messages) = (turn + 1, Vec::new()),
        }
    }
    let tools = request.tools.iter();
    let tools = tools.map(|tool| json!([tool.name, tool.description, tool.input_schema]));
    call.emit(&Event::ModelAsked(&RequestDetails {
        model: &model.to_string(),
        turn,
        messages: &messages,
        miss,
        may_send: call.models().answers.on_miss == OnMiss::Ask,
        key: &key.to_string(),
        settings: &format!("{} {}", backend.kind(), settings(request)),
        tools: &json!([request.offers_tools(), tools.collect::<Value>()]).to_string(),
        output: &json!(request.output).to_string(),
    }));
}

/// History compares this text from run to run, so it keeps its form for the settings of release 0.1.0.
fn settings(request: &Request) -> String {
    let Settings { max_tokens, temperature, effort, .. } = request.settings;
    let first = Settings { max_tokens, temperature, effort, ..Settings::default() };
    if request.settings != first {
        return request.given_settings().to_string();
    }
    format!(
        "Settings {{ max_tokens: {max_tokens:?}, temperature: {temperature:?}, effort: {effort:?} }}"
    )
}

pub fn replied(reply: &Reply, tokens: Tokens, asked_at: Instant, call: ToolContext) {
    let tools: Vec<&str> = reply.tool_calls.iter().map(|one| one.name.as_str()).collect();
    let elapsed = asked_at.elapsed();
    call.emit(&Event::ModelReplied { text: &reply.text, tools: &tools, tokens, elapsed });
}
