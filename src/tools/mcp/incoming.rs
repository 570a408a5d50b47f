//! Classifies one line or event from a server. rmcp skips whatever it cannot parse, which would
//! leave a call waiting for an answer that has already come.

use rmcp::model::{
    ErrorData, Notification, ProgressNotificationParam, RequestId, ServerJsonRpcMessage,
    ServerNotification, ToolListChangedNotification,
};
use serde::Deserialize;
use serde_json::Value;

use super::envelope::Envelope;

/// The largest message that is accepted. It matches rmcp's limit over HTTP.
pub const MAX_MESSAGE_SIZE: usize = 16 << 20;
/// How many places in a line are tried as the start of a message. Each costs a parse of the line.
const MAX_BRACES: usize = 16;

pub enum Incoming {
    Message(Box<ServerJsonRpcMessage>),
    /// An answer that cannot be used, with the id of its request if that much can be read.
    Unreadable {
        id: Option<RequestId>,
        why: String,
    },
    /// A line of a log, or a notification that we have no use for.
    Noise,
}

pub fn read(line: &[u8]) -> Incoming {
    let line = line.strip_prefix("\u{feff}".as_bytes()).unwrap_or(line).trim_ascii();
    let error = match serde_json::from_slice(line) {
        Ok(value) => return read_json(&value, line),
        Err(error) => error,
    };
    let envelope = Envelope::of(line);
    if envelope.is_answer() && !envelope.has_text_before {
        return unparsable(envelope.id, &error);
    }
    // A server may have printed text without ending its line. Look only for an answer after such
    // text: a request there may be the server's log of one that it received.
    let braces = (1..line.len()).filter(|&at| line[at] == b'{').take(MAX_BRACES);
    for rest in braces.map(|at| &line[at..]) {
        let envelope = Envelope::of(rest);
        if !envelope.is_answer() || !envelope.is_closed || envelope.has_text_after {
            continue;
        }
        match serde_json::from_slice::<Value>(rest) {
            Ok(value) if value["jsonrpc"] == "2.0" => return read_json(&value, rest),
            Err(error) if is_whole_message(rest) => return unparsable(envelope.id, &error),
            _ => {}
        }
    }
    Incoming::Noise
}

/// A response that replaces an unusable answer. It is an internal error, which leaves open whether
/// the call took effect.
pub fn failed_answer(id: RequestId, why: &str) -> ServerJsonRpcMessage {
    ServerJsonRpcMessage::error(ErrorData::internal_error(why.to_owned(), None), Some(id))
}

pub fn too_large() -> String {
    format!("the server's answer is over the limit of {} MiB", MAX_MESSAGE_SIZE >> 20)
}

/// Compares ids as text, as rmcp does, because some servers answer the request `7` with `"7"`.
pub fn is_same_id(ours: &RequestId, answered: &RequestId) -> bool {
    ours.to_string() == answered.to_string()
}

fn read_json(value: &Value, line: &[u8]) -> Incoming {
    let has_outcome = value.get("result").is_some() || value.get("error").is_some();
    if value["method"].is_string() && value.get("id").is_none() && !has_outcome {
        return match used_notification(value) {
            Some(used) => Incoming::Message(Box::new(ServerJsonRpcMessage::notification(used))),
            None => Incoming::Noise,
        };
    }
    if value["jsonrpc"] == "2.0"
        && let Ok(message) = serde_json::from_slice(line)
    {
        return Incoming::Message(message);
    }
    let envelope = Envelope::of(line);
    let is_answer = envelope.is_answer() || (has_outcome && value["jsonrpc"] == "2.0");
    if !is_answer {
        return Incoming::Noise;
    }
    let why = match value["error"].as_str().or(value["error"]["message"].as_str()) {
        Some(said) => format!("the server's error is not in the form of JSON-RPC 2.0: {said}"),
        None => "the server's answer is not in the form of JSON-RPC 2.0".into(),
    };
    Incoming::Unreadable { id: envelope.id, why }
}

/// Parses the notifications that specloom uses. rmcp's parser tries every kind of message in turn,
/// which is too slow for a flood.
fn used_notification(value: &Value) -> Option<ServerNotification> {
    match value["method"].as_str()? {
        "notifications/progress" => {
            let progress = ProgressNotificationParam::deserialize(&value["params"]).ok()?;
            Some(ServerNotification::ProgressNotification(Notification::new(progress)))
        }
        "notifications/tools/list_changed" => Some(
            ServerNotification::ToolListChangedNotification(ToolListChangedNotification::default()),
        ),
        _ => None,
    }
}

fn unparsable(id: Option<RequestId>, error: &serde_json::Error) -> Incoming {
    Incoming::Unreadable { id, why: format!("the server's answer is not valid JSON: {error}") }
}

/// Whether `text` looks like a real message, and not a log's abbreviated copy of one.
fn is_whole_message(text: &[u8]) -> bool {
    let text = String::from_utf8_lossy(text);
    text.contains("\"jsonrpc\"") && !text.contains("...") && !text.contains('…')
}

#[cfg(test)]
mod tests {
    use super::*;

    fn verdict(line: &[u8]) -> String {
        match read(line) {
            Incoming::Message(_) => "message".into(),
            Incoming::Unreadable { id: Some(id), .. } => format!("fails {id}"),
            Incoming::Unreadable { id: None, .. } => "fails".into(),
            Incoming::Noise => "noise".into(),
        }
    }

    #[test]
    fn an_answer_is_found_behind_stray_text() {
        for before in ["", "\u{feff}", "working... ", "{1/2}", "{\"a\":1} é"] {
            let line = format!("{before}{{\"jsonrpc\":\"2.0\",\"id\":1,\"result\":{{}}}}\r\n");
            assert_eq!(verdict(line.as_bytes()), "message", "{line}");
        }
    }

    #[test]
    fn a_broken_answer_fails_its_own_request() {
        for line in [
            &br#"{"jsonrpc":"2.0","id":7,"result":{"mean":NaN}}"#[..],
            br#"{"result":{"id":1,"a":"\ud83d \"}"},"jsonrpc":"2.0","id":"7"}"#,
            b"{\"jsonrpc\":\"2.0\",\"id\":7,\"result\":{\"a\":\"caf\xe9\"}}",
            br#"{"jsonrpc":"2.0","id":7,"result":{"a":"a line"#,
            br#"{"jsonrpc":"2.0","id":7,"result":{}} done"#,
            br#"working {"jsonrpc":"2.0","id":7,"result":{"mean":NaN}}"#,
            br#"{"jsonrpc":"2.0","id":7}"#,
            br#"{"jsonrpc":"1.0","id":7,"result":{}}"#,
            br#"{"id":7,"result":{}}"#,
            br#"{"jsonrpc":"2.0","id":7,"error":"no"}"#,
            br#"{"jsonrpc":"2.0","id":7,"result":{},"error":{"code":1,"message":"no"}}"#,
            br#"{"jsonrpc":"2.0","id":7,"method":"tools/call","result":{}}"#,
            br#"[{"jsonrpc":"2.0","id":7,"result":{}}]"#,
        ] {
            assert_eq!(verdict(line), "fails 7", "{}", String::from_utf8_lossy(line));
        }
        assert_eq!(verdict(br#"{"result":{"a":"a line"#), "fails");
    }

    #[test]
    fn a_log_is_noise() {
        for line in [
            &b"loading caf\xe9"[..],
            b"",
            b"{",
            b"[1, 2]",
            br#"{"level":"error","id":7,"error":"no"}"#,
            br#"{"level":"info","id":7,"result":NaN}"#,
            br#"{"error":"no cache"}"#,
            br#"got {"jsonrpc":"2.0","id":7,"method":"ping"}"#,
            br#"sending {"jsonrpc":"2.0","id":7,"result":{"content":[{"ty"#,
            br#"sending {"jsonrpc":"2.0","id":7,"result":...}"#,
            br#"{"jsonrpc":"2.0","method":"notifications/message","params":{"data":1}}"#,
            br#"{"jsonrpc":"2.0","method":"notifications/progress","params":{"progress":NaN}}"#,
        ] {
            assert_eq!(verdict(line), "noise", "{}", String::from_utf8_lossy(line));
        }
    }
}
