//! A coding agent inside the test, which speaks ACP through a shell relay as `McpServer` speaks MCP. It
//! starts the MCP server that each session is given, as a real agent does.

use std::collections::HashMap;
use std::io::{BufRead, BufReader, Write};
use std::net::{TcpListener, TcpStream};
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::process::{Child, Command, Stdio};
use std::sync::mpsc::{Receiver, channel};
use std::sync::{Arc, Mutex};

use serde_json::{Value, json};

use super::{Project, is_alive};

const RELAY: &str = r#"#!/bin/bash
exec 3<>"/dev/tcp/127.0.0.1/$1"
echo "this line is not JSON"
{ trap '' TERM; exec sleep 300; } >/dev/null 2>&1 3>&- &
echo "{\"pids\": [\"$$\", \"$!\"]}" >&3
{ cat; echo bye; } <&0 >&3 2>/dev/null &
exec cat <&3
"#;

/// Gives the answer's text, or else the whole response to the prompt.
type Script = dyn Fn(&mut Prompt) -> Result<String, Value> + Send + Sync;

pub struct CodingAgent {
    port: u16,
    log: Arc<Mutex<Vec<Value>>>,
}

/// One prompt, and what the agent can do about it.
pub struct Prompt<'a> {
    pub text: String,
    /// The parameters of `session/new`.
    pub session: &'a Value,
    id: &'a Value,
    stream: &'a TcpStream,
    inbox: &'a Receiver<Value>,
    server: &'a mut Option<Child>,
}

impl CodingAgent {
    /// It becomes the project's provider `mine`. `more` is added to that provider's settings.
    pub fn new(
        project: &Project,
        more: &str,
        script: impl Fn(&mut Prompt) -> Result<String, Value> + Send + Sync + 'static,
    ) -> Self {
        let listener = TcpListener::bind("127.0.0.1:0").unwrap();
        let agent = Self { port: listener.local_addr().unwrap().port(), log: Arc::default() };
        #[cfg(unix)]
        {
            project.write("agent.sh", RELAY);
            project.program("chmod").args(["+x", "agent.sh"]).status().unwrap();
        }
        #[cfg(windows)]
        project.write("agent.cmd", super::relay::script("agent"));
        let command = if cfg!(unix) { "./agent.sh" } else { "./agent" };
        let provider =
            format!("{{ kind: acp, command: {command}, args: [{}], {more} }}", agent.port);
        let config = project.read("specloom.yaml");
        project.write(
            "specloom.yaml",
            format!("{config}model: mine/default\nproviders:\n  mine: {provider}\n"),
        );
        let (script, log): (Arc<Script>, _) = (Arc::new(script), agent.log.clone());
        std::thread::spawn(move || {
            for stream in listener.incoming().flatten() {
                let (script, log) = (script.clone(), log.clone());
                std::thread::spawn(move || serve(&stream, &*script, &log));
            }
        });
        agent
    }

    /// The parameters of each message with this method.
    pub fn received(&self, method: &str) -> Vec<Value> {
        let log = self.log.lock().unwrap();
        log.iter().filter(|one| one["method"] == method).map(|one| one["params"].clone()).collect()
    }

    pub fn starts(&self) -> usize {
        self.received("initialize").len()
    }

    pub fn prompts(&self) -> usize {
        self.received("session/prompt").len()
    }

    pub fn has_processes(&self) -> bool {
        let log = self.log.lock().unwrap();
        let pids = Vec::from_iter(log.iter().filter_map(|one| one["pids"].as_array()).flatten());
        assert!(!pids.is_empty(), "the agent never started");
        pids.iter().any(|pid| is_alive(pid.as_str().unwrap()))
    }
}

fn send(mut stream: &TcpStream, message: Value) {
    let _ = stream.write_all(format!("{message}\n").as_bytes());
}

fn serve(stream: &TcpStream, script: &Script, log: &Mutex<Vec<Value>>) {
    let (sender, inbox) = channel::<Value>();
    std::thread::scope(|scope| {
        scope.spawn(move || {
            let lines = BufReader::new(stream).lines().map_while(Result::ok);
            for line in lines.take_while(|line| line != "bye") {
                let message: Value = serde_json::from_str(&line).unwrap();
                log.lock().unwrap().push(message.clone());
                let _ = sender.send(message);
            }
        });
        let mut sessions = HashMap::new();
        while let Ok(message) = inbox.recv() {
            let parameters = &message["params"];
            let mut response = match message["method"].as_str().unwrap_or_default() {
                "initialize" => json!({"result": {"protocolVersion": 1}}),
                "session/new" => {
                    let id = sessions.len().to_string();
                    sessions.insert(json!(id), (parameters.clone(), None));
                    let models = json!([{"value": "small"}, {"options": [{"value": "lab/large"}]}]);
                    json!({"result": {"sessionId": id, "configOptions": [{"id": "model", "options": models}]}})
                }
                "session/set_config_option" if parameters["value"] == "lab/large" => {
                    json!({"result": {}})
                }
                "session/prompt" => {
                    let (session, server) = sessions.get_mut(&parameters["sessionId"]).unwrap();
                    let text = parameters["prompt"][0]["text"].as_str().unwrap().to_owned();
                    let mut prompt = Prompt {
                        text,
                        session,
                        id: &parameters["sessionId"],
                        stream,
                        inbox: &inbox,
                        server,
                    };
                    let usage = json!({"inputTokens": 100, "outputTokens": 10});
                    // A script that fails must end the agent, or the step would wait for it.
                    let answer = catch_unwind(AssertUnwindSafe(|| script(&mut prompt)));
                    match answer.unwrap_or(Err(Value::Null)).map(|text| prompt.say(&text)) {
                        Ok(()) => json!({"result": {"stopReason": "end_turn", "usage": usage}}),
                        Err(Value::Null) => break,
                        Err(response) => response,
                    }
                }
                _ if message["id"].is_null() => continue,
                _ => json!({"error": {"code": -32602, "message": "Invalid params"}}),
            };
            response["id"] = message["id"].clone();
            send(stream, response);
        }
        let _ = stream.shutdown(std::net::Shutdown::Write);
    });
}

impl Prompt<'_> {
    pub fn say(&self, text: &str) {
        let update = json!({"sessionUpdate": "agent_message_chunk", "content": {"type": "text", "text": text}});
        send(
            self.stream,
            json!({"method": "session/update", "params": {"sessionId": self.id, "update": update}}),
        );
    }

    /// Makes a request of the client, and gives its response.
    pub fn ask(&self, method: &str, mut parameters: Value) -> Value {
        parameters["sessionId"] = self.id.clone();
        send(self.stream, json!({"id": "asked", "method": method, "params": parameters}));
        self.inbox.iter().find(|one| one["id"] == "asked").unwrap()
    }

    pub fn wait_for_cancel(&self) -> Result<String, Value> {
        self.inbox.iter().find(|one| one["method"] == "session/cancel");
        Err(json!({"result": {"stopReason": "cancelled"}}))
    }

    /// The text of the call's result, after `Error: ` if it is flagged as one.
    pub fn call(&mut self, tool: &str, arguments: Value) -> String {
        let update = json!({"sessionUpdate": "tool_call", "toolCallId": tool, "title": tool});
        send(
            self.stream,
            json!({"method": "session/update", "params": {"sessionId": self.id, "update": update}}),
        );
        let result = self.over_mcp("tools/call", json!({"name": tool, "arguments": arguments}));
        let flag = if result["isError"] == true { "Error: " } else { "" };
        format!("{flag}{}", result["content"][0]["text"].as_str().unwrap_or_default())
    }

    pub fn over_mcp(&mut self, method: &str, parameters: Value) -> Value {
        if self.server.is_none() {
            let entry = &self.session["mcpServers"][0];
            let mut command = Command::new(entry["command"].as_str().unwrap());
            command
                .args(entry["args"].as_array().unwrap().iter().map(|word| word.as_str().unwrap()));
            *self.server =
                Some(command.stdin(Stdio::piped()).stdout(Stdio::piped()).spawn().unwrap());
            let client = json!({"name": "test", "version": "1"});
            self.over_mcp(
                "initialize",
                json!({"protocolVersion": "2025-06-18", "capabilities": {}, "clientInfo": client}),
            );
            self.write(json!({"jsonrpc": "2.0", "method": "notifications/initialized"}));
        }
        self.write(json!({"jsonrpc": "2.0", "id": 1, "method": method, "params": parameters}));
        let stdout = self.server.as_mut().unwrap().stdout.as_mut().unwrap();
        let line = BufReader::new(stdout).lines().next().and_then(Result::ok).unwrap_or_default();
        serde_json::from_str::<Value>(&line).unwrap_or_default()["result"].clone()
    }

    fn write(&mut self, message: Value) {
        let _ = writeln!(self.server.as_mut().unwrap().stdin.as_mut().unwrap(), "{message}");
    }
}
