//! Prompts and live progress, on a pseudo-terminal.

use std::fs::File;
use std::io::{Read, Write};
use std::process::{Child, Command};
use std::sync::atomic::{AtomicBool, Ordering::SeqCst};
use std::sync::{Arc, Mutex};

use rustix::pty::{OpenptFlags, grantpt, openpt, ptsname, unlockpt};

use crate::support::{McpServer, Output, Project, Provider, Reply, wait_until};

struct Terminal {
    keyboard: File,
    screen: Arc<Mutex<Vec<u8>>>,
    child: Child,
}

impl Terminal {
    fn run(project: &Project) -> Self {
        Self::start(project.command(&["run", "w"]), false)
    }

    fn start(mut command: Command, shows_stdout: bool) -> Self {
        let master = openpt(OpenptFlags::RDWR | OpenptFlags::NOCTTY).unwrap();
        grantpt(&master).and_then(|()| unlockpt(&master)).unwrap();
        let name = ptsname(&master, Vec::new()).unwrap().into_string().unwrap();
        let side = || File::options().read(true).write(true).open(&name).unwrap();
        if shows_stdout {
            command.stdout(side());
        }
        let child = command.env("TERM", "xterm").stdin(side()).stderr(side()).spawn().unwrap();
        let terminal = Self { keyboard: master.into(), screen: Arc::default(), child };
        let (mut master, screen) =
            (terminal.keyboard.try_clone().unwrap(), terminal.screen.clone());
        std::thread::spawn(move || {
            let mut buffer = [0; 4096];
            while let Ok(read @ 1..) = master.read(&mut buffer) {
                screen.lock().unwrap().extend(&buffer[..read]);
            }
        });
        terminal
    }

    #[track_caller]
    fn wait_for(&self, text: &str) {
        wait_until(text, || String::from_utf8_lossy(&self.screen.lock().unwrap()).contains(text));
    }

    fn answer(&mut self, question: &str, answer: &str) {
        self.wait_for(question);
        writeln!(self.keyboard, "{answer}").unwrap();
    }
}

#[test]
fn only_what_is_approved_is_done() {
    let yaml = r#"
        steps:
          once: { approve: true, tool: fs.write_file, with: { path: docs/once, content: x } }
          each:
            needs: once
            for_each: [a, b]
            approve: "Write {{ item }}?"
            tool: fs.write_file
            with: { path: "docs/{{ item }}", content: x }
          after: { needs: each, tool: fs.write_file, with: { path: docs/after, content: x } }
    "#;
    let project = Project::with(yaml);
    let mut terminal = Terminal::run(&project);
    terminal.answer("call fs.write_file on docs/once", "y");
    terminal.answer("Write a?", "");
    terminal.answer("Write b?", "Yes");
    terminal.wait_for("it was not approved");
    Output::of(terminal.child).exits(3);
    assert_eq!(
        ["once", "a", "b", "after"].map(|name| project.has(&format!("docs/{name}"))),
        [true, false, true, false]
    );
}

#[test]
fn ctrl_c_ends_a_question() {
    let project =
        Project::with("steps: { a: { approve: true, tool: core.value, with: { value: 1 } } }");
    let terminal = Terminal::run(&project);
    terminal.wait_for("[y/N]");
    project.signal(&terminal.child, "INT");
    Output::of(terminal.child).exits(130);
}

#[test]
fn a_running_step_shows_its_items_and_tokens() {
    let released = Arc::new(AtomicBool::new(false));
    let is_released = released.clone();
    let provider = Provider::new(move |asked| {
        wait_until("the progress has been seen", || {
            asked.prompt() != "c" || is_released.load(SeqCst)
        });
        Reply::text("ok")
    });
    let project =
        Project::with("steps: { ask: { for_each: [a, b, c], llm: { prompt: '{{ item }}' } } }")
            .config(&provider.config());
    let terminal = Terminal::run(&project);
    terminal.wait_for("2/3 items, 2 model calls (30 tokens)");
    released.store(true, SeqCst);
    Output::of(terminal.child).exits(0);
}

#[test]
fn a_running_call_shows_what_its_server_says_of_it() {
    let project = Project::with("steps: { a: { tool: t.hang } }");
    let config = McpServer::new(&project).config("t", "");
    let project = project.config(&config);
    let terminal = Terminal::run(&project);
    terminal.wait_for("25% digging");
    project.signal(&terminal.child, "INT");
    Output::of(terminal.child).exits(130);
}

#[test]
fn a_run_asks_before_it_pays_more_than_the_set_amount() {
    let yaml = "steps: { a: { for_each: range(4), llm: { prompt: 'Question {{ item }}' } } }";
    for amount in ["1000", "0.5"] {
        let provider = Provider::echo();
        let project = Project::with(yaml).config(&provider.config());
        let project = project.config(&format!("budget: {{ confirm: {amount} }}"));
        for (answer, code, paid) in [("n", 2, 0), ("y", 0, 4)] {
            let mut terminal = Terminal::run(&project);
            terminal.answer("about to pay for at least 4 model calls", answer);
            Output::of(terminal.child).exits(code);
            assert_eq!(provider.count(), paid);
        }
        Output::of(Terminal::run(&project).child).exits(0);
    }
}

#[test]
fn a_run_asks_when_its_answers_lead_past_the_set_amount() {
    let yaml = r#"
        steps:
          a: { llm: { prompt: first } }
          b: { llm: { prompt: "then {{ steps.a.output }}" } }
    "#;
    let provider = Provider::echo();
    let project = Project::with(yaml).config(&provider.config()).config("budget: { confirm: 800 }");
    let mut terminal = Terminal::run(&project);
    terminal.answer("the next request takes this run to 2 model calls", "n");
    Output::of(terminal.child).exits(3);
    assert_eq!(provider.count(), 1);
}

#[test]
fn the_prompt_of_ask_has_line_editing_and_the_history_of_earlier_threads() {
    let provider = Provider::new(|_| Reply::text("Seven days."));
    let project = Project::new().config(&provider.config());
    project.run("ask loans?").exits(0);
    let mut terminal = Terminal::start(project.command(&["ask"]), true);
    // The up arrow, and then Ctrl-A.
    terminal.answer("> ", "\x1b[A\x01long ");
    terminal.wait_for("thread 2");
    let asked = provider.take().remove(1);
    assert!(asked.prompt().contains("Question: long loans?"), "{}", asked.prompt());
    terminal.child.kill().unwrap();
}
