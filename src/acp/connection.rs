//! One process of a coding agent, and JSON-RPC over its standard input and output.

use std::collections::HashMap;
use std::sync::{Arc, Mutex};

use serde_json::{Value, json};
use tempfile::TempDir;
use tokio::io::{AsyncBufReadExt, AsyncReadExt, AsyncWriteExt, BufReader};
use tokio::process::{ChildStdin, ChildStdout};
use tokio::sync::mpsc::{self, UnboundedReceiver, UnboundedSender};
use tokio::sync::{OnceCell, oneshot};

use super::fault::{Fault, Kind};
use super::permission;
use crate::storage::lock;
use crate::tools::process::{Process, Program};

const MAX_MESSAGE_SIZE: u64 = 64 << 20;
const METHOD_NOT_FOUND: i64 = -32601;
const SHOWN_STDERR_LINES: usize = 10;

pub struct Connection {
    routes: Arc<Mutex<Routes>>,
    process: Process,
    handshake: OnceCell<Result<(), Fault>>,
    ended: OnceCell<()>,
    /// The process's working folder. It is dropped after the process.
    _folder: TempDir,
}

/// The response to a request. It fails if the agent ends first.
pub type Pending = oneshot::Receiver<Value>;

/// Where messages go.
#[derive(Default)]
struct Routes {
    /// None once either side has closed the connection.
    outgoing: Option<UnboundedSender<Value>>,
    last_id: u64,
    pending: HashMap<u64, oneshot::Sender<Value>>,
    /// Each session's updates and requests for permission.
    sessions: HashMap<String, UnboundedSender<Value>>,
}

impl Routes {
    fn send(&self, mut message: Value) {
        message["jsonrpc"] = "2.0".into();
        // A write that fails is noticed when the agent's output ends.
        let _ = self.outgoing.as_ref().map(|outgoing| outgoing.send(message));
    }

    fn deliver(&mut self, message: Value) {
        let Some(method) = message["method"].as_str() else {
            let waiting = message["id"].as_u64().and_then(|id| self.pending.remove(&id));
            let _ = waiting.map(|waiting| waiting.send(message));
            return;
        };
        let session = message["params"]["sessionId"].as_str().and_then(|id| self.sessions.get(id));
        match (method, session, message.get("id")) {
            ("session/update" | permission::METHOD, Some(session), _) => {
                drop(session.send(message))
            }
            (permission::METHOD, None, Some(id)) => {
                self.send(json!({"id": id, "result": permission::cancelled()}))
            }
            // No file or terminal is offered: the bridge is the agent's one way to the project.
            (_, _, Some(id)) => {
                let error = json!({"code": METHOD_NOT_FOUND, "message": "Method not found"});
                self.send(json!({"id": id, "error": error}));
            }
            _ => {}
        }
    }
}

impl Connection {
    pub fn spawn(program: &Program, folder: TempDir) -> Result<Self, Fault> {
        let (process, stdout, stdin) =
            Process::spawn(program).map_err(|why| Fault::new(Kind::Unstarted, why))?;
        let (outgoing, queue) = mpsc::unbounded_channel();
        let routes = Arc::new(Mutex::new(Routes { outgoing: Some(outgoing), ..Routes::default() }));
        tokio::spawn(write(queue, stdin));
        tokio::spawn(read(stdout, routes.clone()));
        Ok(Self {
            routes,
            process,
            handshake: OnceCell::new(),
            ended: OnceCell::new(),
            _folder: folder,
        })
    }

    /// Agrees on the protocol, the first time that it is called.
    pub async fn greet(&self) -> Result<(), Fault> {
        let greeting = async || {
            let client = json!({"name": "specloom", "version": env!("CARGO_PKG_VERSION")});
            // Without `notices`, some agents put their warnings into the answer.
            let capabilities = json!({"session": {"notices": {}}});
            let parameters = json!({"protocolVersion": 1, "clientInfo": client, "clientCapabilities": capabilities});
            match self.ask("initialize", parameters).await {
                Ok(reply) if reply["protocolVersion"] == 1 => Ok(()),
                Ok(reply) => {
                    let message = format!(
                        "it speaks version {} of ACP, and specloom version 1",
                        reply["protocolVersion"]
                    );
                    Err(Fault::new(Kind::Unstarted, message))
                }
                Err(fault @ Fault { kind: Kind::Login, .. }) => Err(fault),
                Err(fault) => Err(Fault { kind: Kind::Unstarted, ..fault }),
            }
        };
        self.handshake.get_or_init(greeting).await.clone()
    }

    pub fn request(&self, method: &str, parameters: Value) -> Pending {
        let (sender, pending) = oneshot::channel();
        let mut routes = lock(&self.routes);
        if routes.outgoing.is_some() {
            routes.last_id += 1;
            let id = routes.last_id;
            routes.pending.insert(id, sender);
            routes.send(json!({"id": id, "method": method, "params": parameters}));
        }
        pending
    }

    pub async fn ask(&self, method: &str, parameters: Value) -> Result<Value, Fault> {
        self.result_of(self.request(method, parameters).await.ok()).await
    }

    /// The result in a response, or else why there is none.
    pub async fn result_of(&self, response: Option<Value>) -> Result<Value, Fault> {
        let Some(mut response) = response else {
            let stderr = self.process.stderr_tail().await;
            let lines = Vec::from_iter(stderr.trim().lines());
            let said = lines[lines.len().saturating_sub(SHOWN_STDERR_LINES)..].join("\n");
            let said = if said.is_empty() { said } else { format!(", and said: {said}") };
            return Err(Fault::new(
                Kind::Down,
                format!("the agent ended before it had answered{said}"),
            ));
        };
        match response.get("error").filter(|error| !error.is_null()) {
            Some(error) => Err(Fault::reported(error)),
            None => Ok(response.get_mut("result").map(Value::take).unwrap_or_default()),
        }
    }

    /// Sends a notification, or the response to one of the agent's requests.
    pub fn send(&self, message: Value) {
        lock(&self.routes).send(message);
    }

    pub fn follow(&self, session: &str) -> UnboundedReceiver<Value> {
        let (sender, messages) = mpsc::unbounded_channel();
        lock(&self.routes).sessions.insert(session.to_owned(), sender);
        messages
    }

    pub fn unfollow(&self, session: &str) {
        lock(&self.routes).sessions.remove(session);
    }

    pub fn is_open(&self) -> bool {
        lock(&self.routes).outgoing.is_some()
    }

    /// Closes the agent's input after what is queued, and stops it if that does not end it.
    pub async fn end(&self) {
        lock(&self.routes).outgoing = None;
        self.ended.get_or_init(|| self.process.end()).await;
    }
}

async fn write(mut queue: UnboundedReceiver<Value>, mut stdin: ChildStdin) {
    while let Some(message) = queue.recv().await
        && stdin.write_all(format!("{message}\n").as_bytes()).await.is_ok()
    {}
}

async fn read(stdout: ChildStdout, routes: Arc<Mutex<Routes>>) {
    let (mut reader, mut line) = (BufReader::new(stdout), Vec::new());
    // A line that is too long ends the connection, as a part of the answer would be lost with it.
    while let Ok(1..) = (&mut reader).take(MAX_MESSAGE_SIZE).read_until(b'\n', &mut line).await
        && (line.len() as u64) < MAX_MESSAGE_SIZE
    {
        // Agents and their launchers print other lines too.
        if let Ok(message @ Value::Object(_)) =
            serde_json::from_str(&String::from_utf8_lossy(&line))
        {
            lock(&routes).deliver(message);
        }
        line.clear();
    }
    *lock(&routes) = Routes::default();
}
