//! A model provider on loopback that streams both wire formats and counts what it is asked.

use std::io::{BufRead, BufReader, Read, Write};
use std::net::{TcpListener, TcpStream};
use std::sync::{Arc, Mutex};

use serde_json::{Value, json};

pub enum Reply {
    Text(String),
    /// Each is a tool's name on the wire, and its arguments.
    Calls(Vec<(&'static str, Value)>),
    /// Stopped by the token limit.
    Truncated(String),
    Status(u16, &'static str),
    /// A body sent as it is, with status 200.
    Raw(&'static str),
    /// No answer until the client goes away.
    Stall,
}

impl Reply {
    pub fn text(text: impl ToString) -> Self {
        Self::Text(text.to_string())
    }

    pub fn call(tool: &'static str, arguments: Value) -> Self {
        Self::Calls(vec![(tool, arguments)])
    }
}

#[derive(Clone)]
pub struct Asked {
    pub head: String,
    pub body: Value,
}

impl Asked {
    fn by(&self, role: &'static str) -> impl Iterator<Item = &Value> {
        self.body["messages"]
            .as_array()
            .unwrap()
            .iter()
            .filter(move |message| message["role"] == role)
    }

    pub fn prompt(&self) -> &str {
        self.by("user").next().unwrap()["content"].as_str().unwrap()
    }

    pub fn last(&self) -> &str {
        self.body["messages"].as_array().unwrap().last().unwrap()["content"].as_str().unwrap()
    }

    pub fn results(&self) -> Vec<&str> {
        self.by("tool").map(|message| message["content"].as_str().unwrap()).collect()
    }

    /// Counted from 1.
    pub fn turn(&self) -> usize {
        self.by("assistant").count() + 1
    }

    fn is_ollama(&self) -> bool {
        self.head.starts_with("POST /api/chat ")
    }

    /// The rules that real servers enforce.
    fn fault(&self) -> Option<&'static str> {
        let tools = self.body["tools"].as_array().into_iter().flatten();
        let calls = self
            .by("assistant")
            .flat_map(|message| message["tool_calls"].as_array().into_iter().flatten());
        let calls: Vec<&Value> = calls.collect();
        if !self.is_ollama() && !self.head.starts_with("POST /v1/chat/completions ") {
            Some("no such route")
        } else if tools
            .into_iter()
            .any(|tool| tool["function"]["name"].as_str().unwrap().contains('.'))
        {
            Some("a tool's name has a dot")
        } else if calls.len() != self.results().len() {
            Some("a call has no result")
        } else if calls
            .iter()
            .any(|call| call["function"]["arguments"].is_string() == self.is_ollama())
        {
            Some("arguments are in the other format")
        } else if !self.is_ollama()
            && calls
                .iter()
                .zip(self.by("tool"))
                .any(|(call, result)| call["id"] != result["tool_call_id"])
        {
            Some("a result names no call")
        } else {
            None
        }
    }
}

pub struct Provider {
    pub address: String,
    asked: Arc<Mutex<Vec<Asked>>>,
}

impl Provider {
    pub fn new(answer: impl Fn(&Asked) -> Reply + Send + Sync + 'static) -> Self {
        let listener = TcpListener::bind("127.0.0.1:0").unwrap();
        let provider =
            Self { address: listener.local_addr().unwrap().to_string(), asked: Arc::default() };
        let (answer, log) = (Arc::new(answer), provider.asked.clone());
        std::thread::spawn(move || {
            for mut stream in listener.incoming().flatten() {
                let (answer, log) = (answer.clone(), log.clone());
                std::thread::spawn(move || {
                    let asked = receive(&stream)?;
                    log.lock().unwrap().push(asked.clone());
                    let reply = asked
                        .fault()
                        .map_or_else(|| answer(&asked), |fault| Reply::Status(400, fault));
                    send(&mut stream, &asked, reply).ok()
                });
            }
        });
        provider
    }

    /// Answers every prompt with itself.
    pub fn echo() -> Self {
        Self::new(|asked| Reply::text(asked.prompt()))
    }

    /// The config that makes this the project's model, speaking `openai-chat`.
    pub fn config(&self) -> String {
        self.config_as("openai-chat", "")
    }

    /// `more` is added to the provider's settings.
    pub fn config_as(&self, kind: &str, more: &str) -> String {
        let url = format!("http://{}{}", self.address, if kind == "ollama" { "" } else { "/v1" });
        format!(
            "model: lab/small\nproviders:\n  lab: {{ kind: {kind}, base_url: '{url}', {more} }}"
        )
    }

    pub fn count(&self) -> usize {
        self.asked.lock().unwrap().len()
    }

    /// The requests since the last call.
    pub fn take(&self) -> Vec<Asked> {
        std::mem::take(&mut self.asked.lock().unwrap())
    }
}

fn receive(stream: &TcpStream) -> Option<Asked> {
    let mut reader = BufReader::new(stream);
    let mut head = String::new();
    while reader.read_line(&mut head).ok()? > 2 {}
    let length = head.lines().find_map(|line| line.strip_prefix("content-length: "))?;
    let mut body = vec![0; length.parse().ok()?];
    reader.read_exact(&mut body).ok()?;
    Some(Asked { head, body: serde_json::from_slice(&body).unwrap() })
}

fn send(stream: &mut TcpStream, asked: &Asked, reply: Reply) -> std::io::Result<()> {
    let events = if asked.is_ollama() { ollama_lines } else { chat_events };
    let (status, body) = match reply {
        Reply::Stall => return stream.read(&mut [0]).map(drop),
        Reply::Status(status, message) => {
            (status, json!({"error": {"message": message}}).to_string())
        }
        Reply::Raw(body) => (200, body.to_owned()),
        Reply::Text(text) => (200, events(&text, &[], "stop")),
        Reply::Truncated(text) => (200, events(&text, &[], "length")),
        Reply::Calls(calls) => (200, events("", &calls, "stop")),
    };
    write!(stream, "HTTP/1.1 {status} X\r\nretry-after-ms: 1\r\nconnection: close\r\n\r\n{body}")
}

fn halves(text: &str) -> [&str; 2] {
    text.split_at(text.floor_char_boundary(text.len() / 2)).into()
}

fn chat_events(text: &str, calls: &[(&str, Value)], finish_reason: &str) -> String {
    let mut deltas = halves(text).map(|half| json!({"content": half})).to_vec();
    for (index, (name, arguments)) in calls.iter().enumerate() {
        let arguments = arguments.as_str().map_or_else(|| arguments.to_string(), str::to_owned);
        let [start, end] = halves(&arguments);
        // Random, as real ids are, so that no hash can rest on them by luck.
        let id = format!("call_{:x}", fastrand::u64(..));
        let function = json!({"name": name, "arguments": start});
        deltas.push(json!({"tool_calls": [{"index": index, "id": id, "type": "function", "function": function}]}));
        deltas.push(json!({"tool_calls": [{"index": index, "function": {"arguments": end}}]}));
    }
    let events = deltas.into_iter().map(|delta| json!({"choices": [{"delta": delta}]})).chain([
        json!({"choices": [{"delta": {}, "finish_reason": finish_reason}]}),
        json!({"choices": [], "usage": {"prompt_tokens": 10, "completion_tokens": 5}}),
    ]);
    events.map(|event| format!("data: {event}\n\n")).chain(["data: [DONE]\n\n".into()]).collect()
}

fn ollama_lines(text: &str, calls: &[(&str, Value)], done_reason: &str) -> String {
    let calls = calls
        .iter()
        .map(|(name, arguments)| json!({"function": {"name": name, "arguments": arguments}}));
    let [start, end] = halves(text);
    let lines = [
        json!({"message": {"content": start}, "done": false}),
        json!({"message": {"content": end, "tool_calls": calls.collect::<Value>()}, "done": false}),
        json!({"done": true, "done_reason": done_reason, "prompt_eval_count": 10, "eval_count": 5}),
    ];
    lines.map(|line| format!("{line}\n")).concat()
}
