//! An MCP server inside the test. specloom starts a small shell relay that connects to it, so
//! each start is one connection here, and there is a real process tree to shut down.

use std::io::{BufRead, BufReader, Write};
use std::net::{TcpListener, TcpStream};
use std::path::PathBuf;
use std::sync::{Arc, Mutex};

use serde_json::{Value, json};

use super::Project;

const RELAY: &str = r#"
exec 3<>"/dev/tcp/127.0.0.1/$1"
echo "relay starting with token $TEST_TOKEN" >&2
echo "this line is not JSON"
{ trap '' TERM; exec sleep 300; } >/dev/null 2>&1 3>&- &
echo "pids $$ $!" >&3
env | sed 's/^/env /' >&3
{ cat; echo bye; } <&0 >&3 2>/dev/null &
exec cat <&3
"#;

#[derive(Default)]
struct Log {
    pids: Vec<Vec<String>>,
    variables: Vec<String>,
    calls: Vec<Value>,
}

pub struct McpServer {
    port: u16,
    log: Arc<Mutex<Log>>,
}

impl McpServer {
    /// `read_text_file` reads below the project's root.
    pub fn new(project: &Project) -> Self {
        let listener = TcpListener::bind("127.0.0.1:0").unwrap();
        let server = Self { port: listener.local_addr().unwrap().port(), log: Arc::default() };
        project.write("relay.sh", RELAY);
        let (root, log) = (project.path(""), server.log.clone());
        std::thread::spawn(move || {
            for stream in listener.incoming().flatten() {
                let (root, log) = (root.clone(), log.clone());
                std::thread::spawn(move || serve(&stream, root, &log));
            }
        });
        server
    }

    /// `more` is added to the server's settings.
    pub fn config(&self, name: &str, more: &str) -> String {
        let server = format!("{{ command: bash, args: [relay.sh, {}], {more} }}", self.port);
        format!("permissions: {{ launchers: [bash] }}\nservers:\n  {name}: {server}")
    }

    pub fn starts(&self) -> usize {
        self.log.lock().unwrap().pids.len()
    }

    /// The arguments of each call to `tool`.
    pub fn calls(&self, tool: &str) -> Vec<Value> {
        let log = self.log.lock().unwrap();
        log.calls
            .iter()
            .filter(|call| call["name"] == tool)
            .map(|call| call["arguments"].clone())
            .collect()
    }

    pub fn has_variable(&self, start: &str) -> bool {
        self.log.lock().unwrap().variables.iter().any(|variable| variable.starts_with(start))
    }

    /// For a test that kills specloom outright, which then cannot end the child that ignores SIGTERM.
    pub fn end_processes(&self) {
        for pids in &self.log.lock().unwrap().pids {
            let child = rustix::process::Pid::from_raw(pids[1].parse().unwrap()).unwrap();
            rustix::process::kill_process(child, rustix::process::Signal::KILL).unwrap();
        }
    }

    /// Whether the relay, or its child that ignores SIGTERM, is alive. A zombie is not.
    pub fn has_processes(&self) -> bool {
        let pids = self.log.lock().unwrap().pids.concat();
        assert!(!pids.is_empty(), "the server never started");
        pids.iter().any(|pid| match std::fs::read_to_string(format!("/proc/{pid}/stat")) {
            Ok(stat) => !stat.contains(") Z "),
            Err(_) => {
                let pid = rustix::process::Pid::from_raw(pid.parse().unwrap()).unwrap();
                rustix::process::test_kill_process(pid).is_ok()
            }
        })
    }
}

fn tools() -> Value {
    let tool = |name: &str, read_only: bool, properties: Value| {
        let schema =
            json!({"type": "object", "properties": properties, "additionalProperties": false});
        json!({"name": name, "description": name, "inputSchema": schema, "annotations": {"readOnlyHint": read_only}})
    };
    json!([
        tool("echo", true, json!({"text": {"type": "string"}})),
        tool(
            "read_text_file",
            true,
            json!({"path": {"type": "string"}, "head": {"type": "number"}})
        ),
        tool("refuse", true, json!({})),
        tool("create", false, json!({"title": {"type": "string"}})),
        tool("hang", false, json!({})),
        tool("crash", false, json!({})),
    ])
}

fn serve(mut stream: &TcpStream, root: PathBuf, log: &Mutex<Log>) -> Option<()> {
    for line in
        BufReader::new(stream).lines().map_while(Result::ok).take_while(|line| line != "bye")
    {
        let mut log = log.lock().unwrap();
        match line.split_once(' ') {
            Some(("pids", pids)) => log.pids.push(pids.split(' ').map(str::to_owned).collect()),
            Some(("env", variable)) => log.variables.push(variable.to_owned()),
            _ => {}
        }
        let request: Value = serde_json::from_str(&line).unwrap_or_default();
        let (params, arguments) = (&request["params"], &request["params"]["arguments"]);
        let text = |text: &str| json!([{"type": "text", "text": text}]);
        if request["method"] == "tools/call" {
            log.calls.push(params.clone());
        }
        let result = match (request["method"].as_str(), params["name"].as_str()) {
            (Some("initialize"), _) => json!({
                "protocolVersion": "2025-11-25",
                "capabilities": {"tools": {}},
                "serverInfo": {"name": "test", "version": "1"},
            }),
            (Some("tools/list"), _) => json!({"tools": tools()}),
            (_, Some("echo")) => {
                json!({"content": text(arguments["text"].as_str().unwrap_or("nothing"))})
            }
            (_, Some("read_text_file")) => {
                match std::fs::read_to_string(root.join(arguments["path"].as_str()?)) {
                    Ok(content) => {
                        json!({"content": text(&content), "structuredContent": {"content": content}})
                    }
                    Err(cause) => json!({"content": text(&cause.to_string()), "isError": true}),
                }
            }
            (_, Some("refuse")) => json!({"content": text("not today"), "isError": true}),
            (_, Some("create")) => {
                arguments["title"]
                    .as_str()
                    .iter()
                    .for_each(|path| std::fs::write(root.join(path), "created").unwrap());
                json!({"content": [], "structuredContent": {"number": log.calls.len()}})
            }
            (_, Some("crash")) => return None,
            _ => continue,
        };
        writeln!(stream, "{}", json!({"jsonrpc": "2.0", "id": request["id"], "result": result}))
            .ok()?;
    }
    None
}
