//! A model provider on loopback. It streams all five wire formats, refuses what the real servers
//! refuse, and counts what it is asked.

mod anthropic;
mod embeddings;
mod gemini;
mod ollama;
mod openai_chat;
mod openai_responses;
mod rules;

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
    /// Declined by the model or a filter. Ollama has no way to say so.
    Refusal,
    /// Embeddings, one for each text.
    Vectors(Vec<Vec<f32>>),
    Status(u16, &'static str),
    /// An error with this very body, and no wait hint in its headers.
    Error(u16, Value),
    /// A body sent as it is, with status 200.
    Raw(&'static str),
    /// No answer until the client goes away.
    Stall,
    /// A whole answer, on a connection that stays open until the client goes away.
    Held(&'static str),
}

impl Reply {
    pub fn text(text: impl ToString) -> Self {
        Self::Text(text.to_string())
    }

    pub fn call(tool: &'static str, arguments: Value) -> Self {
        Self::Calls(vec![(tool, arguments)])
    }
}

/// One wire format, from the server's side.
trait Format: Sync {
    fn transcript(&self, body: &Value) -> Vec<Said>;
    /// The schema of the answer, if one is to be enforced.
    fn schema<'a>(&self, body: &'a Value) -> Option<&'a Value>;
    /// Each tool's name and the schema of its parameters.
    fn tools<'a>(&self, body: &'a Value) -> Vec<(&'a str, &'a Value)>;
    /// The rules that the real server enforces.
    fn check(&self, asked: &Asked) -> rules::Verdict;
    /// Every reply counts 10 tokens in and 5 out, split over whatever counts the format has.
    fn stream(&self, body: &Value, turn: &Turn) -> String;
}

#[derive(Clone)]
enum Said {
    User(String),
    Assistant(String),
    /// One that is flagged as an error starts with `Error: `, in every format.
    Result(String),
}

struct Turn {
    text: String,
    calls: Vec<(&'static str, Value)>,
    end: End,
}

#[derive(PartialEq)]
enum End {
    Whole,
    Truncated,
    Refused,
}

#[derive(Clone)]
pub struct Asked {
    pub head: String,
    pub body: Value,
    said: Vec<Said>,
}

impl Asked {
    pub fn prompt(&self) -> &str {
        let Some(Said::User(text)) = self.said.first() else { panic!("no prompt") };
        text
    }

    pub fn last(&self) -> &str {
        let (Said::User(text) | Said::Assistant(text) | Said::Result(text)) =
            self.said.last().unwrap();
        text
    }

    pub fn results(&self) -> Vec<&str> {
        let results = self.said.iter().filter_map(|said| match said {
            Said::Result(text) => Some(text.as_str()),
            _ => None,
        });
        results.collect()
    }

    /// Counted from 1.
    pub fn turn(&self) -> usize {
        self.said.iter().filter(|said| matches!(said, Said::Assistant(_))).count() + 1
    }

    /// The schema that the answer is held to.
    pub fn schema(&self) -> Option<&Value> {
        format_of(&self.head)?.schema(&self.body)
    }

    /// Each tool's name on the wire, and the schema of its parameters.
    pub fn tools(&self) -> Vec<(&str, &Value)> {
        format_of(&self.head).unwrap().tools(&self.body)
    }
}

fn format_of(head: &str) -> Option<&'static dyn Format> {
    let path = head.strip_prefix("POST ")?.split(' ').next()?;
    match path {
        "/v1/messages" => Some(&anthropic::Anthropic),
        "/v1/responses" => Some(&openai_responses::OpenaiResponses),
        "/v1/chat/completions" => Some(&openai_chat::OpenaiChat),
        "/api/chat" => Some(&ollama::Ollama),
        _ => {
            path.strip_prefix("/v1beta/models/")?.strip_suffix(":streamGenerateContent?alt=sse")?;
            Some(&gemini::Gemini)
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
                    let format = format_of(&asked.head).ok_or("no such route");
                    let reply = match format.and_then(|format| format.check(&asked)) {
                        Ok(()) => answer(&asked),
                        Err(_) if asked.head.starts_with("GET ") || asked.texts().is_some() => {
                            answer(&asked)
                        }
                        Err(fault) => Reply::Status(400, fault),
                    };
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
        let url = self.url(kind);
        format!(
            "model: lab/small\nproviders:\n  lab: {{ kind: {kind}, base_url: '{url}', {more} }}"
        )
    }

    /// The base URL, as the vendor of `kind` writes it.
    pub fn url(&self, kind: &str) -> String {
        format!("http://{}{}", self.address, if kind.starts_with("openai") { "/v1" } else { "" })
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
    if head.starts_with("GET ") {
        return Some(Asked { head, body: Value::Null, said: Vec::new() });
    }
    let length = head.lines().find_map(|line| line.strip_prefix("content-length: "))?;
    let mut body = vec![0; length.parse().ok()?];
    reader.read_exact(&mut body).ok()?;
    let body = serde_json::from_slice(&body).unwrap();
    let said = format_of(&head).map(|format| format.transcript(&body)).unwrap_or_default();
    Some(Asked { head, body, said })
}

fn send(stream: &mut TcpStream, asked: &Asked, reply: Reply) -> std::io::Result<()> {
    let events = |text, calls, end| {
        format_of(&asked.head).unwrap().stream(&asked.body, &Turn { text, calls, end })
    };
    let hint = if matches!(reply, Reply::Error(..)) { "" } else { "retry-after-ms: 1\r\n" };
    let is_held = matches!(reply, Reply::Held(_));
    let (status, body) = match reply {
        Reply::Held(text) => (200, events(text.into(), vec![], End::Whole)),
        Reply::Stall => return stream.read(&mut [0]).map(drop),
        Reply::Status(status, message) => {
            (status, json!({"error": {"message": message}}).to_string())
        }
        Reply::Error(status, body) => (status, body.to_string()),
        Reply::Vectors(vectors) => (200, embeddings::reply(asked, vectors).to_string()),
        Reply::Raw(body) => (200, body.to_owned()),
        Reply::Text(text) => (200, events(text, vec![], End::Whole)),
        Reply::Truncated(text) => (200, events(text, vec![], End::Truncated)),
        Reply::Refusal => (200, events("I cannot".into(), vec![], End::Refused)),
        Reply::Calls(calls) => (200, events(String::new(), calls, End::Whole)),
    };
    write!(stream, "HTTP/1.1 {status} X\r\n{hint}connection: close\r\n\r\n{body}")?;
    if is_held { stream.read(&mut [0]).map(drop) } else { Ok(()) }
}

fn items(list: &Value) -> impl Iterator<Item = &Value> {
    list.as_array().into_iter().flatten()
}

fn text_of(text: &Value) -> &str {
    text.as_str().unwrap_or_default()
}

fn halves(text: &str) -> [&str; 2] {
    text.split_at(text.floor_char_boundary(text.len() / 2)).into()
}

/// Arguments as the model wrote them. Text stands for itself, so that it can be broken JSON.
fn written(arguments: &Value) -> String {
    arguments.as_str().map_or_else(|| arguments.to_string(), str::to_owned)
}

/// Random, as real ids are, so that no hash can rest on them by luck.
fn new_id(prefix: &str) -> String {
    format!("{prefix}_{:x}", fastrand::u64(..))
}

/// Reasoning state, which a later request can be checked against with nothing remembered.
fn sign(what: &Value) -> String {
    blake3::hash(what.to_string().as_bytes()).to_hex()[..16].to_owned()
}

/// Server-sent events, each named by its `type` if it has one.
fn server_sent(events: impl IntoIterator<Item = Value>) -> String {
    let framed = events.into_iter().map(|event| match event["type"].as_str() {
        Some(name) => format!("event: {name}\ndata: {event}\n\n"),
        None => format!("data: {event}\n\n"),
    });
    framed.collect()
}
