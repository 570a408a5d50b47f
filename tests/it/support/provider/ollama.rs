//! Ollama's `/api/chat`. What the real one loses without a word is refused here.

use serde_json::{Value, json};

use super::openai_chat::OpenaiChat;
use super::rules::{self, Verdict, demand};
use super::{Asked, End, Format, Said, Turn, halves, items};

const THINKING: &str = "Let me see.";

pub struct Ollama;

impl Format for Ollama {
    fn transcript(&self, body: &Value) -> Vec<Said> {
        OpenaiChat.transcript(body)
    }

    fn schema<'a>(&self, body: &'a Value) -> Option<&'a Value> {
        body.get("format")
    }

    fn tools<'a>(&self, body: &'a Value) -> Vec<(&'a str, &'a Value)> {
        OpenaiChat.tools(body)
    }

    fn check(&self, asked: &Asked) -> Verdict {
        let (body, tools) = (&asked.body, asked.tools());
        rules::only_fields(
            body,
            "model messages keep_alive tools format think options truncate shift stream",
        )?;
        demand(body["truncate"] == false && body["shift"] == false, "the prompt may be cut")?;
        demand(tools.is_empty() || asked.schema().is_none(), "`format` rules out every call")?;
        for node in tools.iter().flat_map(|(_, schema)| rules::nodes(schema)) {
            demand(node.is_object(), "a parameter is a boolean")?;
            let lost = ["$ref", "oneOf", "const"].map(|keyword| node.get(keyword));
            demand(lost.iter().all(Option::is_none), "a keyword would be lost")?;
        }
        for turn in items(&body["messages"]).filter(|message| message["role"] == "assistant") {
            demand(!thinks(body) || turn["thinking"] == THINKING, "thinking was altered")?;
            let is_whole = |call: &Value| call["function"]["arguments"].is_object();
            demand(items(&turn["tool_calls"]).all(is_whole), "arguments are not an object")?;
        }
        rules::results_follow(&body["messages"], |_, result| result["tool_name"].is_string())
    }

    fn stream(&self, body: &Value, turn: &Turn) -> String {
        let calls = turn.calls.iter();
        let calls = calls
            .map(|(name, arguments)| json!({"function": {"name": name, "arguments": arguments}}));
        let [start, end] = halves(&turn.text);
        let thinking = halves(if thinks(body) { THINKING } else { "" });
        let reason = if turn.end == End::Truncated { "length" } else { "stop" };
        let lines = [
            json!({"message": {"thinking": thinking[0]}, "done": false}),
            json!({"message": {"thinking": thinking[1], "content": start}, "done": false}),
            json!({"message": {"content": end, "tool_calls": calls.collect::<Value>()}, "done": false}),
            json!({"done": true, "done_reason": reason, "prompt_eval_count": 10, "eval_count": 5}),
        ];
        lines.map(|line| format!("{line}\n")).concat()
    }
}

fn thinks(body: &Value) -> bool {
    body.get("think").is_some_and(|think| think != false)
}
