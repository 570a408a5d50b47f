//! An MCP server inside the test. specloom starts a small shell relay that connects to it, so
//! each start is one connection here, and there is a real process tree to shut down.

use std::io::{BufRead, BufReader, Write};
use std::net::{TcpListener, TcpStream};
use std::sync::{Arc, Mutex};

use serde_json::Value;

use super::{McpTools, Project, is_alive};

const RELAY: &str = r#"
exec 3<>"/dev/tcp/127.0.0.1/$1"
echo "relay starting with token $TEST_TOKEN" >&2
echo "this line is not JSON"
printf "and this one has no end"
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
}

pub struct McpServer {
    pub port: u16,
    log: Arc<Mutex<Log>>,
    pub tools: Arc<McpTools>,
}

impl McpServer {
    pub fn new(project: &Project) -> Self {
        Self::with(project, McpTools::new(project.path(""), false))
    }

    pub fn with(project: &Project, tools: McpTools) -> Self {
        let listener = TcpListener::bind("127.0.0.1:0").unwrap();
        let server = Self {
            port: listener.local_addr().unwrap().port(),
            log: Arc::default(),
            tools: Arc::new(tools),
        };
        #[cfg(unix)]
        project.write("relay.sh", RELAY);
        #[cfg(windows)]
        project.write("relay.cmd", super::relay::script("server"));
        let (tools, log) = (server.tools.clone(), server.log.clone());
        std::thread::spawn(move || {
            for stream in listener.incoming().flatten() {
                let (tools, log) = (tools.clone(), log.clone());
                std::thread::spawn(move || serve(&stream, &tools, &log));
            }
        });
        server
    }

    /// `more` is added to the server's settings.
    pub fn config(&self, name: &str, more: &str) -> String {
        let (command, script) = if cfg!(unix) { ("bash", "relay.sh, ") } else { ("./relay", "") };
        let server = format!("{{ command: {command}, args: [{script}{}], {more} }}", self.port);
        format!("permissions: {{ launchers: [{command}] }}\nservers:\n  {name}: {server}")
    }

    pub fn starts(&self) -> usize {
        self.log.lock().unwrap().pids.len()
    }

    pub fn calls(&self, tool: &str) -> Vec<Value> {
        self.tools.calls(tool)
    }

    pub fn has_variable(&self, start: &str) -> bool {
        self.log.lock().unwrap().variables.iter().any(|variable| variable.starts_with(start))
    }

    /// Whether the relay, or its child that ignores SIGTERM, is alive.
    pub fn has_processes(&self) -> bool {
        let pids = self.log.lock().unwrap().pids.concat();
        assert!(!pids.is_empty(), "the server never started");
        pids.iter().any(|pid| is_alive(pid))
    }
}

fn serve(mut stream: &TcpStream, tools: &McpTools, log: &Mutex<Log>) -> Option<()> {
    for line in
        BufReader::new(stream).lines().map_while(Result::ok).take_while(|line| line != "bye")
    {
        let mut log = log.lock().unwrap();
        match line.split_once(' ') {
            Some(("pids", pids)) => log.pids.push(pids.split(' ').map(str::to_owned).collect()),
            Some(("env", variable)) => log.variables.push(variable.to_owned()),
            _ => {}
        }
        for message in tools.answer(&serde_json::from_str(&line).unwrap_or_default())? {
            writeln!(stream, "{message}").ok()?;
        }
    }
    None
}
