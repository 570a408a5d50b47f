//! Reads and writes the protocol's messages on stdio.

use std::io::{self, BufRead, Read};

use lsp_server::{ErrorCode, Message, Notification, Response, ResponseError};
use serde_json::{Value, json};
use tokio::sync::mpsc::{UnboundedReceiver, unbounded_channel};

const MAX_HEADER_BYTES: u64 = 8 << 10;

/// The client's messages. An error is the last of them, as no next message can be found after it.
pub fn incoming() -> UnboundedReceiver<io::Result<Message>> {
    let (sender, receiver) = unbounded_channel();
    std::thread::spawn(move || {
        let mut stdin = io::stdin().lock();
        while let Some(body) = read_body(&mut stdin).transpose() {
            match body.map(|body| parse(&body)) {
                Ok(Ok(message)) => drop(sender.send(Ok(message))),
                Ok(Err(refusal)) => send_refusal(&refusal),
                Err(cause) => return drop(sender.send(Err(cause))),
            }
        }
    });
    receiver
}

/// `Message::read` allocates whatever length a header claims, which could abort the process.
fn read_body(input: &mut impl BufRead) -> io::Result<Option<Vec<u8>>> {
    let mut length = None;
    loop {
        let mut line = String::new();
        if input.take(MAX_HEADER_BYTES).read_line(&mut line)? == 0 {
            return Ok(None);
        }
        match line.trim().split_once(':') {
            Some((name, value)) if name.eq_ignore_ascii_case("content-length") => {
                length = value.trim().parse().ok()
            }
            Some(_) => {}
            None => break,
        }
    }
    let length =
        length.ok_or_else(|| io::Error::other("a message has no valid `Content-Length`"))?;
    let mut body = Vec::new();
    input.take(length).read_to_end(&mut body)?;
    Ok(Some(body).filter(|body| body.len() as u64 == length))
}

/// The error is the response to a message that cannot be understood.
fn parse(body: &[u8]) -> Result<Message, Value> {
    let refusal = |id: Value, code: ErrorCode, message: String| json!({"jsonrpc": "2.0", "id": id, "error": {"code": code as i32, "message": message}});
    let value: Value = serde_json::from_slice(body)
        .map_err(|error| refusal(Value::Null, ErrorCode::ParseError, error.to_string()))?;
    let id = value["id"].clone();
    match serde_json::from_value(value) {
        Ok(Message::Notification(_)) if !id.is_null() => {
            Err(refusal(id, ErrorCode::InvalidRequest, "an id is text or a 32-bit integer".into()))
        }
        Ok(message) => Ok(message),
        Err(_) => Err(refusal(id, ErrorCode::InvalidRequest, "this is no JSON-RPC message".into())),
    }
}

/// Writes the response by hand, as `Response` cannot hold a missing or invalid id.
fn send_refusal(refusal: &Value) {
    use io::Write;
    let (text, mut stdout) = (refusal.to_string(), io::stdout().lock());
    let _ = write!(stdout, "Content-Length: {}\r\n\r\n{text}", text.len())
        .and_then(|()| stdout.flush());
}

/// A client that has gone closes stdin too, which ends the server.
fn send(message: Message) {
    let _ = message.write(&mut io::stdout().lock());
}

pub fn notify(method: &str, params: Value) {
    send(Notification { method: method.to_owned(), params }.into());
}

pub fn respond(id: lsp_server::RequestId, result: Result<Value, (ErrorCode, String)>) {
    let response_result =
        result.map_err(|(code, message)| ResponseError { code: code as i32, message, data: None });
    send(Response { id, response_result }.into());
}

pub fn show_warning(message: &str) {
    notify("window/showMessage", json!({"type": 2, "message": format!("specloom: {message}")}));
}
