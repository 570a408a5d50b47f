//! The fuzz target for response bodies: no decoder panics, and chunk boundaries do not matter.

use serde_json::Value;

use super::anthropic::Anthropic;
use super::gemini::Gemini;
use super::ollama::Ollama;
use super::openai_chat::OpenaiChat;
use super::openai_responses::OpenaiResponses;
use super::sse::Events;
use super::{Error, Format, Message, Reply, Request, ToolNames};

pub fn stream(body: &[u8]) {
    // The chunk sizes come from the body's own bytes, so that the fuzzer varies them too.
    let mut rest = body;
    let chunks = body.iter().rev().map_while(|byte| {
        let size = rest.len().min(1 + usize::from(byte % 32));
        rest.split_off(..size).filter(|chunk| !chunk.is_empty())
    });
    let read = events_in([body]);
    assert_eq!(events_in(chunks), read);
    let formats: [&dyn Format; 5] = [
        &Anthropic::new("", None),
        &Gemini::new(""),
        &Ollama::default(),
        &OpenaiChat::new(""),
        &OpenaiResponses::new(None),
    ];
    for format in formats {
        if let Ok(reply) = decode(format, &read.0) {
            echo(format, &reply);
        }
    }
}

/// The events in `chunks`, and the error that ended them, if any.
fn events_in<'a>(chunks: impl IntoIterator<Item = &'a [u8]>) -> (Vec<Value>, Option<String>) {
    let mut reader = Events::default();
    let mut events: Vec<Value> = chunks.into_iter().flat_map(|chunk| reader.feed(chunk)).collect();
    let error = reader.finish(&["sk-key".into()]).map(|last| events.extend(last)).err();
    (events, error.map(|error| error.to_string()))
}

fn decode(format: &dyn Format, events: &[Value]) -> Result<Reply, Error> {
    let mut request = Request::default();
    request.settings.max_tokens = Some(100);
    let mut decoder = format.decoder(&request);
    for event in events {
        decoder.piece(event);
        decoder.take(event.clone())?;
    }
    let (has_ended, _) = (decoder.has_ended(), decoder.tokens());
    decoder.finish().inspect(|_| assert!(has_ended, "a reply that never ended is an answer"))
}

/// Checks that a reply can be recorded, read back, and sent again with the results of its calls.
fn echo(format: &dyn Format, reply: &Reply) {
    let recorded = serde_json::to_string(reply).expect("a reply is JSON");
    let read = serde_json::from_str(&recorded).expect("a recorded reply can be read");
    let mut request = Request { messages: vec![Message::Assistant(read)], ..Request::default() };
    for call in &reply.tool_calls {
        assert!(!call.id.is_empty());
        let (call_id, tool) = (call.id.clone(), call.name.clone());
        let result = Message::ToolResult { call_id, tool, text: "done".into(), is_error: false };
        request.messages.push(result);
    }
    assert!(format.body(&request, &ToolNames::new(&[]), None).is_object());
}
