//! `ask`: takes questions, and hands each to the `ask` workflow with its thread.

mod stream;
mod threads;
mod turn;

use std::io::{IsTerminal, Read, Write};
use std::pin::pin;
use std::time::Duration;

use rustyline::DefaultEditor;
use rustyline::error::ReadlineError;

use super::args::ask::AskArgs;
use super::console::{self, DIM, paint};
use super::session::Session;
use super::{Exit, Invalid};
use crate::context::memory::Memory;
use crate::context::text_of;
use crate::finding::Finding;

const MAX_PIPED: u64 = 16 << 20;
const PIPE_TIMEOUT: Duration = Duration::from_secs(2);

pub async fn ask(session: &Session, arguments: &AskArgs) -> Result<Exit, Invalid> {
    let memory = Memory::read(&*session.disk()?).map_err(refusal)?;
    let latest = || memory.threads.last().map(|thread| thread.name.clone());
    let mut thread = match arguments.resume {
        true => Some(
            latest().ok_or_else(|| refusal("there is no thread yet; ask without `--continue`"))?,
        ),
        false => arguments.thread.clone(),
    };
    if threads::manage(session, &arguments.memory, &memory, thread.as_deref())? {
        return Ok(Exit::Clean);
    }
    let (words, is_typed) = (arguments.question.join(" "), std::io::stdin().is_terminal());
    if is_typed && words.trim().is_empty() {
        return converse(session, arguments, &memory, thread).await;
    }
    let piped = if is_typed { Some(Ok(String::new())) } else { piped_in(session).await };
    let Some(piped) = piped.transpose().map_err(refusal)? else { return Ok(Exit::Interrupted) };
    let (question, input) = match (words.trim(), piped.trim()) {
        ("", "") => {
            return Err(refusal("there is no question; write it after `ask`, or pipe it in"));
        }
        ("", piped) => (piped, ""),
        both => both,
    };
    turn::take(session, arguments, &mut thread, question, input).await
}

/// The prompt loop. A turn that fails does not end it.
async fn converse(
    session: &Session,
    arguments: &AskArgs,
    memory: &Memory,
    mut thread: Option<String>,
) -> Result<Exit, Invalid> {
    console::say(&paint(DIM, "Ask about this project. Ctrl-D ends."));
    let mut editor = DefaultEditor::new()
        .map_err(|cause| refusal(format!("cannot read the terminal: {cause}")))?;
    // The threads hold the earlier questions, so history needs no file of its own.
    let mut turns = Vec::from_iter(memory.threads.iter().flat_map(|thread| &thread.turns));
    turns.sort_by_key(|turn| &turn.date);
    for turn in turns {
        let _ = editor.add_history_entry(&turn.question);
    }
    let mut exit = Exit::Clean;
    while !session.interrupt.is_cancelled() && !console::has_no_reader() {
        let Some((line, returned)) =
            waiting(session, move || (read_question(&mut editor), editor)).await
        else {
            break;
        };
        editor = returned;
        match line {
            Ok(line) if line.trim().is_empty() => {}
            Ok(line) if matches!(line.trim(), "exit" | "quit") => break,
            Ok(line) => {
                let _ = editor.add_history_entry(line.trim());
                let taken = turn::take(session, arguments, &mut thread, line.trim(), "").await;
                exit = taken.unwrap_or_else(|Invalid(findings)| {
                    super::results::print_errors(&findings);
                    Exit::Invalid
                });
            }
            Err(ReadlineError::Eof) => break,
            Err(ReadlineError::Interrupted) => return Ok(Exit::Interrupted),
            Err(cause) => return Err(refusal(format!("cannot read the question: {cause}"))),
        }
    }
    Ok(exit)
}

/// The editor draws on stdout, so it is not used where that is kept for the answers.
fn read_question(editor: &mut DefaultEditor) -> rustyline::Result<String> {
    if std::io::stdout().is_terminal() {
        return editor.readline("> ");
    }
    std::io::stderr().write_all(b"> ")?;
    Ok(std::io::stdin().lines().next().ok_or(ReadlineError::Eof)??)
}

/// Runs a blocking `read` on another thread. Returns `None` after Ctrl-C.
async fn waiting<T: Send + 'static>(
    session: &Session,
    read: impl FnOnce() -> T + Send + 'static,
) -> Option<T> {
    session.interrupt.run_until_cancelled(tokio::task::spawn_blocking(read)).await?.ok()
}

/// A script may hand on an input that never ends, and silence would look like a hang.
async fn piped_in(session: &Session) -> Option<Result<String, String>> {
    let mut reading = pin!(waiting(session, piped));
    if let Ok(read) = tokio::time::timeout(PIPE_TIMEOUT, &mut reading).await {
        return read;
    }
    console::say(&paint(
        DIM,
        "waiting for the piped input to end; if there is none, add `</dev/null`",
    ));
    reading.await
}

fn piped() -> Result<String, String> {
    let mut bytes = Vec::new();
    let read = std::io::stdin().take(MAX_PIPED + 1).read_to_end(&mut bytes);
    if read.map_err(|cause| format!("cannot read the piped input: {cause}"))? as u64 > MAX_PIPED {
        return Err(format!("the piped input is over {} MiB; pipe in less", MAX_PIPED >> 20));
    }
    text_of(&bytes).ok_or_else(|| "the piped input is not text; pipe in UTF-8".into())
}

fn refusal(message: impl Into<String>) -> Invalid {
    Finding::error("usage/ask", message.into()).into()
}
