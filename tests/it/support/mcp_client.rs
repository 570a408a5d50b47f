//! A client of `specloom mcp`, in raw JSON-RPC, of either generation of the protocol.

use std::io::{BufRead, BufReader, Lines, Write};
use std::process::{Child, ChildStdout, Stdio};

use serde_json::{Value, json};

use super::{Output, Project};

#[derive(Clone, Copy, PartialEq)]
pub enum Generation {
    Handshake,
    Stateless,
}

pub struct McpClient {
    child: Child,
    lines: Lines<BufReader<ChildStdout>>,
    meta: Value,
    sent: u64,
    /// Gives the result for a question's parameters.
    answer: Box<dyn FnMut(&Value) -> Value>,
    pub questions: Vec<Value>,
    pub progress: Vec<Value>,
}

impl Generation {
    pub const BOTH: [Self; 2] = [Self::Handshake, Self::Stateless];
}

impl McpClient {
    pub fn plain(project: &Project, flags: &str) -> Self {
        Self::new(project, flags, Generation::Handshake, json!({}))
    }

    pub fn new(
        project: &Project,
        flags: &str,
        generation: Generation,
        capabilities: Value,
    ) -> Self {
        let words: Vec<&str> = ["mcp"].into_iter().chain(flags.split_whitespace()).collect();
        let mut child = project.command(&words).stdin(Stdio::piped()).spawn().unwrap();
        let lines = BufReader::new(child.stdout.take().unwrap()).lines();
        let (answer, identity) = (
            Box::new(|_: &Value| panic!("no question was expected")),
            json!({"name": "test", "version": "1"}),
        );
        let mut client = Self {
            child,
            lines,
            meta: json!({}),
            sent: 0,
            answer,
            questions: Vec::new(),
            progress: Vec::new(),
        };
        if generation == Generation::Stateless {
            client.meta = json!({
                "io.modelcontextprotocol/protocolVersion": "2026-07-28",
                "io.modelcontextprotocol/clientCapabilities": capabilities,
                "io.modelcontextprotocol/clientInfo": identity,
            });
        } else {
            client.request(
                "initialize",
                json!({
                    "protocolVersion": "2025-11-25",
                    "capabilities": capabilities,
                    "clientInfo": identity,
                }),
            );
            client.send(json!({"method": "notifications/initialized"}));
        }
        client
    }

    pub fn answering(self, answer: impl FnMut(&Value) -> Value + 'static) -> Self {
        Self { answer: Box::new(answer), ..self }
    }

    pub fn send(&mut self, mut message: Value) {
        message["jsonrpc"] = json!("2.0");
        writeln!(self.child.stdin.as_mut().unwrap(), "{message}").unwrap();
    }

    /// Returns the request's id, and does not wait.
    pub fn start(&mut self, method: &str, mut params: Value) -> u64 {
        self.sent += 1;
        params["_meta"] = self.meta.clone();
        params["_meta"]["progressToken"] = json!(self.sent);
        self.send(json!({"id": self.sent, "method": method, "params": params}));
        self.sent
    }

    /// The whole response.
    pub fn request(&mut self, method: &str, params: Value) -> Value {
        let id = self.start(method, params);
        loop {
            let message: Value =
                serde_json::from_str(&self.lines.next().expect("it has ended").unwrap()).unwrap();
            match message["method"].as_str() {
                Some("notifications/progress") => self.progress.push(message["params"].clone()),
                Some(_) if message["id"].is_null() => {}
                Some(_) => {
                    let result = self.ask(&message);
                    self.send(json!({"id": message["id"], "result": result}));
                }
                None if message["id"] == id => return message,
                None => {}
            }
        }
    }

    fn ask(&mut self, question: &Value) -> Value {
        self.questions.push(question["params"].clone());
        (self.answer)(&question["params"])
    }

    /// The final result.
    #[track_caller]
    pub fn call(&mut self, name: &str, arguments: Value) -> Value {
        let mut params = json!({"name": name, "arguments": arguments});
        loop {
            let response = self.request("tools/call", params.clone());
            let result = response.get("result").unwrap_or_else(|| panic!("{response}"));
            let Some(questions) = result["inputRequests"].as_object() else {
                return result.clone();
            };
            params["inputResponses"] =
                questions.iter().map(|(key, one)| (key, self.ask(one))).collect();
            params["requestState"] = result["requestState"].clone();
        }
    }

    #[track_caller]
    pub fn data(&mut self, name: &str, arguments: Value) -> Value {
        let result = self.call(name, arguments);
        result.get("structuredContent").unwrap_or_else(|| panic!("{result}")).clone()
    }

    /// The text of a result that must be an error.
    #[track_caller]
    pub fn error(&mut self, name: &str, arguments: Value) -> String {
        let result = self.call(name, arguments);
        assert_eq!(result["isError"], true, "{result}");
        result["content"][0]["text"].as_str().unwrap().to_owned()
    }

    pub fn tool_names(&mut self) -> Vec<String> {
        let listed = self.request("tools/list", json!({}));
        let tools = listed["result"]["tools"].as_array().unwrap_or_else(|| panic!("{listed}"));
        tools.iter().map(|tool| tool["name"].as_str().unwrap().to_owned()).collect()
    }

    pub fn close(mut self) -> Output {
        self.child.stdin.take();
        Output::of(self.child)
    }
}
