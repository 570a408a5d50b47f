//! A real `specloom serve`, and just enough HTTP to talk to it.

use std::io::{BufRead, BufReader, Read, Write};
use std::net::TcpStream;
use std::time::Duration;

use serde_json::Value;

use crate::support::{Project, Watcher, wait_until};

pub struct Served {
    pub process: Watcher,
    pub host: String,
    pub token: String,
}

pub struct Response {
    pub status: u16,
    pub head: String,
    pub body: String,
}

pub struct Events(BufReader<TcpStream>);

impl Served {
    pub fn start(project: &Project, flags: &str) -> Self {
        let process = Watcher::start(project, format!("serve --port 0 {flags}").trim());
        wait_until("the address is printed", || process.stdout().contains('\n'));
        let printed = process.stdout();
        let url = printed.lines().next().unwrap().strip_prefix("http://").unwrap();
        let (host, rest) = url.split_once('/').unwrap();
        Self { process, host: host.into(), token: rest.trim_start_matches("#token=").into() }
    }

    pub fn headers(&self) -> String {
        format!("Host: {}\r\nAuthorization: Bearer {}\r\n", self.host, self.token)
    }

    /// HTTP/1.0, so that a body is all that follows the head.
    fn send(&self, line: &str, headers: &str, body: &str) -> TcpStream {
        let mut stream = TcpStream::connect(&self.host).unwrap();
        stream.set_read_timeout(Some(Duration::from_secs(60))).unwrap();
        let length = body.len();
        let request = format!("{line} HTTP/1.0\r\n{headers}Content-Length: {length}\r\n\r\n{body}");
        stream.write_all(request.as_bytes()).unwrap();
        stream
    }

    pub fn request(&self, line: &str, headers: &str, body: &str) -> Response {
        let mut text = String::new();
        self.send(line, headers, body).read_to_string(&mut text).unwrap();
        let (head, body) = text.split_once("\r\n\r\n").unwrap();
        Response { status: head[9..12].parse().unwrap(), head: head.into(), body: body.into() }
    }

    pub fn get(&self, path: &str) -> Response {
        self.request(&format!("GET /api/v1/{path}"), &self.headers(), "")
    }

    pub fn post(&self, path: &str, body: Value) -> Response {
        self.request(&format!("POST /api/v1/{path}"), &self.headers(), &body.to_string())
    }

    /// Waits for a run to be in `status`, and gives it.
    pub fn run_when(&self, id: u32, status: &str) -> Value {
        let run = || self.get(&format!("runs/{id}")).json(200);
        wait_until(status, || run()["status"] == status);
        run()
    }

    pub fn events(&self) -> Events {
        let mut events =
            Events(BufReader::new(self.send("GET /api/v1/events", &self.headers(), "")));
        events.until("sync", |_| true);
        events
    }
}

impl Response {
    #[track_caller]
    pub fn json(&self, status: u16) -> Value {
        assert_eq!(self.status, status, "{}", self.body);
        serde_json::from_str(&self.body).unwrap()
    }

    #[track_caller]
    pub fn refuses(&self, status: u16, words: &str) {
        let error = self.json(status);
        assert!(error["error"]["message"].as_str().unwrap().contains(words), "{error}");
    }
}

impl Events {
    pub fn until(&mut self, name: &str, holds: impl Fn(&Value) -> bool) -> Value {
        let deadline = std::time::Instant::now() + Duration::from_secs(60);
        let mut lines = (&mut self.0).lines().map(Result::unwrap);
        while std::time::Instant::now() < deadline {
            if lines.next().unwrap() == format!("event: {name}") {
                let data = serde_json::from_str(&lines.next().unwrap()["data: ".len()..]).unwrap();
                if holds(&data) {
                    return data;
                }
            }
        }
        panic!("gave up waiting for `{name}`");
    }
}
