//! An HTTP server on loopback, whose answers are the test's.

use std::collections::BTreeMap;
use std::io::{BufRead, BufReader, Read, Write};
use std::net::{Shutdown, TcpListener, TcpStream};
use std::sync::{Arc, Mutex};

#[derive(Clone)]
pub struct Request {
    pub method: String,
    /// With the query.
    pub path: String,
    pub headers: BTreeMap<String, String>,
    pub body: String,
}

pub struct Web {
    pub host: String,
    requests: Arc<Mutex<Vec<Request>>>,
}

/// `headers` are lines, each with its line end.
pub fn response(status: u16, headers: &str, body: impl ToString) -> String {
    format!("HTTP/1.1 {status} X\r\n{headers}connection: close\r\n\r\n{}", body.to_string())
}

impl Request {
    pub fn header(&self, name: &str) -> &str {
        self.headers.get(name).map_or("", String::as_str)
    }
}

impl Web {
    /// An empty answer closes the connection unanswered.
    pub fn new(answer: impl Fn(&Request) -> String + Send + Sync + 'static) -> Self {
        let listener = TcpListener::bind("127.0.0.1:0").unwrap();
        let web =
            Self { host: listener.local_addr().unwrap().to_string(), requests: Arc::default() };
        let shared = Arc::new((answer, web.requests.clone()));
        std::thread::spawn(move || {
            for (mut stream, shared) in listener.incoming().flatten().zip(std::iter::repeat(shared))
            {
                std::thread::spawn(move || {
                    let request = receive(&stream)?;
                    shared.1.lock().unwrap().push(request.clone());
                    stream.write_all(shared.0(&request).as_bytes()).ok()?;
                    // Closing is not enough: under Wine, a child that was started meanwhile holds the socket.
                    stream.shutdown(Shutdown::Write).ok()
                });
            }
        });
        web
    }

    pub fn url(&self, path: &str) -> String {
        format!("http://{}{path}", self.host)
    }

    /// Those whose path starts so.
    pub fn requests(&self, path: &str) -> Vec<Request> {
        self.requests
            .lock()
            .unwrap()
            .iter()
            .filter(|one| one.path.starts_with(path))
            .cloned()
            .collect()
    }
}

fn receive(stream: &TcpStream) -> Option<Request> {
    let mut reader = BufReader::new(stream);
    let head: Vec<String> =
        (&mut reader).lines().map_while(Result::ok).take_while(|line| !line.is_empty()).collect();
    let mut start = head.first()?.split(' ').map(str::to_owned);
    let headers: BTreeMap<String, String> = head
        .iter()
        .filter_map(|line| line.split_once(": "))
        .map(|(a, b)| (a.to_lowercase(), b.into()))
        .collect();
    let length = headers.get("content-length").map_or(0, |length| length.parse().unwrap());
    let mut body = String::new();
    reader.take(length).read_to_string(&mut body).ok()?;
    Some(Request { method: start.next()?, path: start.next()?, headers, body })
}
