//! Chat Completions, with the rules of OpenAI, of llama.cpp and of Gemini's compatible endpoint.

use serde_json::{Value, json};

use super::rules::{self, Verdict, demand};
use super::{
    Asked, End, Format, Said, Turn, halves, items, new_id, server_sent, sign, text_of, written,
};

pub struct OpenaiChat;

impl Format for OpenaiChat {
    fn transcript(&self, body: &Value) -> Vec<Said> {
        let said = items(&body["messages"]).filter_map(|message| {
            let text = text_of(&message["content"]).to_owned();
            match text_of(&message["role"]) {
                "user" => Some(Said::User(text)),
                "assistant" => Some(Said::Assistant(text)),
                "tool" => Some(Said::Result(text)),
                _ => None,
            }
        });
        said.collect()
    }

    fn schema<'a>(&self, body: &'a Value) -> Option<&'a Value> {
        body.pointer("/response_format/json_schema/schema")
    }

    fn tools<'a>(&self, body: &'a Value) -> Vec<(&'a str, &'a Value)> {
        let functions = items(&body["tools"]).map(|tool| &tool["function"]);
        functions.map(|function| (text_of(&function["name"]), &function["parameters"])).collect()
    }

    fn check(&self, asked: &Asked) -> Verdict {
        let (body, tools) = (&asked.body, asked.tools());
        rules::only_fields(
            body,
            "model messages top_p seed stop user tools tool_choice response_format max_tokens max_completion_tokens \
             temperature reasoning_effort stream stream_options",
        )?;
        rules::tool_names(&tools, "", 64)?;
        for schema in tools.iter().map(|(_, schema)| *schema).chain(asked.schema()) {
            rules::openai_schema(schema)?;
            rules::grammar(schema)?;
        }
        demand(!tools.is_empty() || body["tool_choice"].is_null(), "`tool_choice` needs tools")?;
        let reasons = rules::is_model(body, "gpt-5.6") && body["reasoning_effort"] != "none";
        demand(
            tools.is_empty() || !reasons,
            "Function tools with reasoning_effort are not supported in /v1/chat/completions.",
        )?;
        for call in items(&body["messages"]).flat_map(|message| items(&message["tool_calls"])) {
            demand(call["function"]["arguments"].is_string(), "arguments are not text")?;
            demand(call["extra_content"]["signature"] == sign(&call["id"]), "a call is unsigned")?;
        }
        rules::results_follow(&body["messages"], |call, result| {
            call["id"] == result["tool_call_id"]
        })
    }

    fn stream(&self, _body: &Value, turn: &Turn) -> String {
        let field = if turn.end == End::Refused { "refusal" } else { "content" };
        let mut deltas = halves(&turn.text).map(|half| json!({field: half})).to_vec();
        for (index, (name, arguments)) in turn.calls.iter().enumerate() {
            let (id, arguments) = (json!(new_id("call")), written(arguments));
            let [start, end] = halves(&arguments);
            deltas.push(json!({"tool_calls": [{
                "index": index,
                "id": id,
                "type": "function",
                "function": {"name": name, "arguments": start},
                "extra_content": {"signature": sign(&id)},
            }]}));
            deltas.push(json!({"tool_calls": [{"index": index, "function": {"arguments": end}}]}));
        }
        let reason = if turn.end == End::Truncated { "length" } else { "stop" };
        let events =
            deltas.into_iter().map(|delta| json!({"choices": [{"delta": delta}]})).chain([
                json!({"choices": [{"delta": {}, "finish_reason": reason}]}),
                json!({"choices": [], "usage": {"prompt_tokens": 10, "completion_tokens": 5}}),
            ]);
        server_sent(events) + "data: [DONE]\n\n"
    }
}
