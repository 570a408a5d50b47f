//! On Windows, which has no `bash`, this test program stands in for the shell relays of `McpServer` and
//! `CodingAgent`. A `.cmd` file starts it, as one starts `npx`, so there is a process tree here too.

use std::fs::File;
use std::io::{Read, Write, stdin, stdout};
use std::net::TcpStream;
use std::path::PathBuf;

/// The text of a `.cmd` file that relays to the port in its first argument.
pub fn script(role: &str) -> String {
    let program = std::env::current_exe().unwrap();
    let words = "--exact support::relay::relay --ignored --nocapture";
    format!("@set TEST_RELAY={role} %1\r\n@\"{}\" {words}\r\n", program.display())
}

/// A relay holds a lock on this file for as long as it lives.
fn mark_of(pid: &str) -> PathBuf {
    std::env::temp_dir().join(format!("specloom-relay-{pid}"))
}

pub fn is_alive(pid: &str) -> bool {
    File::open(mark_of(pid)).unwrap().try_lock().is_err()
}

/// `io::copy` would leave a reply in the buffer of stdout.
fn pass_on(mut from: impl Read, mut to: impl Write) {
    let mut buffer = [0; 8192];
    while let Ok(read @ 1..) = from.read(&mut buffer) {
        if to.write_all(&buffer[..read]).and_then(|()| to.flush()).is_err() {
            break;
        }
    }
}

#[test]
#[ignore = "no test, but a program that tests start"]
fn relay() {
    let order = std::env::var("TEST_RELAY").unwrap();
    let (role, port) = order.split_once(' ').unwrap();
    let mut stream = TcpStream::connect(format!("127.0.0.1:{port}")).unwrap();
    let pid = std::process::id().to_string();
    let mark = File::create(mark_of(&pid)).unwrap();
    mark.lock().unwrap();
    writeln!(stdout(), "\nthis line is not JSON").unwrap();
    if role == "agent" {
        writeln!(stream, r#"{{"pids": ["{pid}"]}}"#).unwrap();
    } else {
        let token = std::env::var("TEST_TOKEN").unwrap_or_default();
        writeln!(std::io::stderr(), "relay starting with token {token}").unwrap();
        writeln!(stream, "pids {pid}").unwrap();
        std::env::vars().for_each(|(name, value)| writeln!(stream, "env {name}={value}").unwrap());
    }
    let sending = stream.try_clone().unwrap();
    std::thread::spawn(move || {
        pass_on(stdin(), &sending);
        let _ = writeln!(&sending, "bye");
    });
    pass_on(stream, stdout());
}
