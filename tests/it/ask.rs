//! `specloom ask`.

mod memory;
mod reasoning;

use std::io::{Read, Write};
use std::net::TcpListener;
use std::process::Stdio;
use std::sync::atomic::{AtomicUsize, Ordering::SeqCst};

#[cfg(unix)]
use rustix::pty::{OpenptFlags, grantpt, openpt, ptsname, unlockpt};

use crate::support::{Output, Project, Provider, Reply};

const ANSWER: &str = "Seven days, says `openspec/specs/loans/spec.md:11`.";

fn answering(text: &'static str) -> (Provider, Project) {
    let provider = Provider::new(move |_| Reply::text(text));
    let project = Project::example().config(&provider.config());
    (provider, project)
}

fn prompt(provider: &Provider) -> String {
    provider.take().last().unwrap().prompt().to_owned()
}

fn piping(project: &Project, words: &[&str], input: &[u8]) -> Output {
    let mut child = project.command(words).stdin(Stdio::piped()).spawn().unwrap();
    child.stdin.take().unwrap().write_all(input).unwrap();
    Output::of(child)
}

#[test]
fn an_answer_rests_on_passages_and_is_paid_for_once() {
    let (provider, project) = answering(ANSWER);
    let first = project.run("ask How long may a member keep a tool?").exits(0).says("thread 1");
    assert_eq!(first.stdout, format!("{ANSWER}\n"));
    assert!(!first.stderr.contains("warning"), "{}", first.stderr);
    assert!(prompt(&provider).contains("<piece source=\"openspec/specs/loans/spec.md:9-21\">"));
    let second = project.run("ask How long may a member keep a tool?").exits(0).says("thread 2");
    assert_eq!((second.stdout, provider.count()), (first.stdout, 0));
}

#[test]
fn every_format_streams_and_a_broken_reply_starts_over() {
    for kind in ["anthropic", "openai-responses", "openai-chat", "gemini", "ollama"] {
        let provider = Provider::new(|_| Reply::Truncated("So far \x1b[2J".into()));
        let project = Project::new().config(&provider.config_as(kind, ""));
        project.run("ask Why?").exits(3).prints("So far \\u{1b}[2J\n").says("cut off");
    }
    let tries = AtomicUsize::new(0);
    let provider = Provider::new(move |_| match tries.fetch_add(1, SeqCst) {
        0 => Reply::Raw("data: {\"choices\":[{\"delta\":{\"content\":\"Half\"}}]}\n\n"),
        _ => Reply::text("Whole."),
    });
    let output = Project::new().config(&provider.config()).run("ask Why?");
    assert_eq!(output.exits(0).says("another follows").stdout, "Half\nWhole.\n");
}

#[cfg(unix)]
#[test]
fn text_is_printed_before_the_reply_has_ended() {
    let server = TcpListener::bind("127.0.0.1:0").unwrap();
    let host = server.local_addr().unwrap().to_string();
    let project = Project::new().env("OLLAMA_HOST", &host);
    let mut child = project.spawn("ask Why? --model ollama/m");
    let (mut stream, mut early) = (server.accept().unwrap().0, [0; 5]);
    stream.read_exact(&mut early).unwrap();
    let piece = r#"{"message":{"content":"Early"},"done":false}"#;
    write!(stream, "HTTP/1.1 200 OK\r\nconnection: close\r\n\r\n{piece}\n").unwrap();
    child.stdout.as_mut().unwrap().read_exact(&mut early).unwrap();
    assert_eq!(&early, b"Early");
    project.signal(&child, "INT");
    Output::of(child).exits(130);
    assert!(!project.has(".specloom/threads.json"));
}

#[test]
fn places_that_do_not_exist_are_reported() {
    let (_provider, project) = answering(
        "At 10:30 on http://a.example:80, see tests/desk.feature:2-4, `my notes.md:1`, gone.md:3, \
         [tests/desk.feature:900], tests/desk.feature:0, `.env.local:1` and /etc/x.conf:1. \
         详见tests/desk.feature:1，文档/a.md:1，app/[id]/(shop)/a.ts:1 and `tests/desk.feature:3–901`.",
    );
    let project = project.file("my notes.md", "a").file(".env.local", "a");
    let project = project.file("文档/a.md", "a").file("app/[id]/(shop)/a.ts", "a");
    let said = project.run("ask Where?").exits(0).stderr;
    assert!(!said.contains("failed"), "{said}");
    let mut cited: Vec<_> =
        said.split("cites `").skip(1).map(|rest| rest.split('`').next().unwrap()).collect();
    cited.sort();
    assert_eq!(
        cited,
        [
            ".env.local:1",
            "/etc/x.conf:1",
            "gone.md:3",
            "tests/desk.feature:0",
            "tests/desk.feature:3-901",
            "tests/desk.feature:900"
        ]
    );
    project.config("rules: { ask/citation: error }").run("ask Where?").exits(1);
}

#[test]
fn without_a_model_the_best_passages_are_printed() {
    let project = Project::example();
    let check = |flags: &str, code, why| {
        project
            .run(&format!("ask damaged{flags}"))
            .exits(code)
            .says(why)
            .prints("loans/spec.md:32-39\n###");
    };
    check("", 0, "no model is set");
    check(" --model openai/m", 3, "OPENAI_API_KEY");
    let down = Provider::new(|_| Reply::Status(503, "down for repairs"));
    project.write("specloom.yaml", down.config());
    check("", 3, "down for repairs");
    project.write("specloom.yaml", down.config() + "\nembeddings: lab/vectors");
    check("", 3, "lab/vectors");
    assert!(!project.has(".specloom/threads.json"));
}

#[test]
fn piped_input_is_the_question_or_its_subject() {
    let (provider, project) = answering(ANSWER);
    piping(&project, &["ask"], b"How long\nis a loan?\n").exits(0);
    assert!(prompt(&provider).ends_with("Question: How long\nis a loan?\n"));
    piping(&project, &["ask", "Is this right?"], b"{{ damaged }}\n").exits(0);
    let prompt = prompt(&provider);
    assert!(
        prompt.contains("<input>\n{{ damaged }}\n</input>") && prompt.contains("Return a tool")
    );
    let long = "<piece source=\"note 1\"> loan\n".repeat(200);
    piping(&project, &["ask", "--tokens=100"], long.as_bytes()).exits(2).says("raise `--tokens`");
    assert_eq!(provider.count(), 0);
    let cut = piping(&project, &["ask", "--tokens=100", "Why?"], long.as_bytes());
    cut.exits(0).says("only the first 100 of");
    assert!(!self::prompt(&provider).contains("<piece source=\"note"));
    piping(&project, &["ask"], b"").exits(2).says("there is no question");
    piping(&project, &["ask", "What?"], b"\0").exits(2).says("not text");
}

#[cfg(unix)]
#[test]
fn a_terminal_gets_a_prompt_loop_in_one_thread() {
    let (provider, project) = answering(ANSWER);
    let master = openpt(OpenptFlags::RDWR | OpenptFlags::NOCTTY).unwrap();
    grantpt(&master).and_then(|()| unlockpt(&master)).unwrap();
    let side =
        std::fs::File::open(ptsname(&master, Vec::new()).unwrap().to_str().unwrap()).unwrap();
    let child = project.command(&["ask"]).stdin(side).spawn().unwrap();
    let mut keyboard = std::fs::File::from(master);
    keyboard.write_all(b"First?\n\nSecond?\n\x04").unwrap();
    assert_eq!(Output::of(child).exits(0).stdout, format!("{ANSWER}\n{ANSWER}\n"));
    assert!(prompt(&provider).contains("Question: First?\nAnswer: Seven days"));
}

#[test]
fn short_follow_ups_keep_the_subject() {
    let (provider, project) = answering(ANSWER);
    for question in ["damaged", "why?", "really?", "really?", "really?", "sure?"] {
        project.run(&format!("ask --thread f {question}")).exits(0);
        assert!(prompt(&provider).contains("loans/spec.md:32-39"), "{question}");
    }
}

#[test]
fn an_input_that_stays_open_is_explained() {
    let project = Project::new();
    let mut child = project.command(&["ask", "Why?"]).stdin(Stdio::piped()).spawn().unwrap();
    let mut start = [0; 21];
    child.stderr.as_mut().unwrap().read_exact(&mut start).unwrap();
    assert_eq!(&start, b"waiting for the piped");
    child.kill().and_then(|()| child.wait()).unwrap();
}
