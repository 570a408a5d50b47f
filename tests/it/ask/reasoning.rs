//! A model's reasoning is neither printed nor kept in a thread.

use std::io::{Read, Write};
use std::net::TcpListener;

use serde_json::json;

use super::answering;
use crate::support::{Output, Project};

#[test]
fn reasoning_is_left_out_of_what_is_printed_and_kept() {
    let (_provider, project) =
        answering("<think>\nA long and private thought.\n</think>\n\nSee [a]");
    for _streamed_and_then_recorded in 0..2 {
        let output = project.run("ask Why?").exits(0);
        assert_eq!(output.stdout, "See [a]\n");
        assert!(!output.stderr.contains("warning"), "{}", output.stderr);
    }
    assert!(!project.read(".specloom/threads.json").contains("private"));
}

#[test]
fn printed_text_that_turns_out_to_be_reasoning_is_said_to_be() {
    let server = TcpListener::bind("127.0.0.1:0").unwrap();
    let project = Project::new().env("OLLAMA_HOST", &server.local_addr().unwrap().to_string());
    let mut child = project.spawn("ask Why? --model ollama/m");
    let (mut stream, mut early) = (server.accept().unwrap().0, [0; 7]);
    stream.read_exact(&mut early).unwrap();
    let piece = |text, done| json!({"message": {"content": text}, "done": done});
    writeln!(stream, "HTTP/1.1 200 OK\r\nconnection: close\r\n\r\n{}", piece("private", false))
        .unwrap();
    child.stdout.as_mut().unwrap().read_exact(&mut early).unwrap();
    writeln!(stream, "{}", piece("\n</think>\nYes.", true)).unwrap();
    let output = Output::of(child).exits(0).says("that was the model's reasoning");
    assert_eq!(output.stdout, "\nYes.\n");
    assert!(!project.read(".specloom/threads.json").contains("private"));
}
