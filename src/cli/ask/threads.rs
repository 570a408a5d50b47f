//! The flags of `specloom ask` that manage threads and notes: listing, remembering, rating and
//! deleting.

use super::refusal;
use crate::cli::Invalid;
use crate::cli::args::ask::MemoryFlags;
use crate::cli::console::{self, BOLD, DIM, paint, plain};
use crate::cli::session::Session;
use crate::context::memory::{Memory, Note, Rating};
use crate::text::date;
use crate::text::format::{count, quoted_list, shorten, single_spaced};

/// Carries out the flag that is set, and returns whether there was one.
pub fn manage(
    session: &Session,
    flags: &MemoryFlags,
    memory: &Memory,
    thread: Option<&str>,
) -> Result<bool, Invalid> {
    let disk = session.disk()?;
    let done = match flags {
        MemoryFlags { list: true, .. } => {
            let listing = thread.map_or_else(|| Ok(list(memory)), |name| show(memory, name));
            console::out(&listing.map_err(refusal)?);
            return Ok(true);
        }
        MemoryFlags { remember: Some(text), .. } => {
            Memory::change(&disk, |all| remember(all, text))
        }
        MemoryFlags { good: true, .. } => {
            Memory::change(&disk, |all| rate(all, thread, Rating::Good))
        }
        MemoryFlags { bad: true, .. } => {
            Memory::change(&disk, |all| rate(all, thread, Rating::Bad))
        }
        MemoryFlags { delete_thread: Some(name), .. } => Memory::change(&disk, |all| {
            all.threads.remove(position(all, name)?);
            Ok(format!("deleted thread {name}"))
        }),
        MemoryFlags { delete_note: Some(id), .. } => Memory::change(&disk, |all| {
            let at = all.notes.iter().position(|note| note.id == *id);
            all.notes.remove(at.ok_or_else(|| unknown(&format!("note {id}")))?);
            Ok(format!("deleted note {id}"))
        }),
        _ => return Ok(false),
    };
    console::out(&format!("{}\n", plain(done.map_err(refusal)?)));
    Ok(true)
}

fn remember(memory: &mut Memory, text: &str) -> Result<String, String> {
    let text = text.trim().to_owned();
    if text.is_empty() {
        return Err("the note is empty; write its text after `--remember`".into());
    }
    if let Some(same) = memory.notes.iter().find(|note| note.text == text) {
        return Ok(format!("that is note {} already", same.id));
    }
    let id = memory.notes.iter().map(|note| note.id).max().unwrap_or(0).saturating_add(1);
    memory.notes.push(Note { id, date: date::today(), text });
    Ok(format!("kept as note {id}"))
}

fn rate(memory: &mut Memory, thread: Option<&str>, rating: Rating) -> Result<String, String> {
    let latest = memory.threads.len().saturating_sub(1);
    let at = thread.map_or(Ok(latest), |name| position(memory, name))?;
    let turn = memory.threads.get_mut(at).and_then(|thread| thread.turns.last_mut());
    let turn = turn.ok_or("there is no answer to rate; ask a question first")?;
    turn.rating = Some(rating);
    let moved = if rating == Rating::Good { "raised" } else { "lowered" };
    let question = shorten(&single_spaced(&turn.question), 70).into_owned();
    Ok(match &turn.sources[..] {
        [] => format!("the answer to \"{question}\" had no sources, so the rating changes nothing"),
        sources => format!("{moved} {} for questions like \"{question}\"", quoted_list(sources)),
    })
}

fn list(memory: &Memory) -> String {
    let row = |name: String, about: &str, text: &str| {
        format!("{}  {}  {}\n", paint(BOLD, name), paint(DIM, about), plain(text))
    };
    let threads = memory.threads.iter().rev().filter_map(|thread| {
        let about = format!("{}, {}", thread.turns.last()?.date, count(thread.turns.len(), "turn"));
        let first = single_spaced(&thread.turns.first()?.question);
        Some(row(format!("thread {}", thread.name), &about, &shorten(&first, 70)))
    });
    let notes = memory.notes.iter();
    let notes = notes.map(|note| row(format!("note {}", note.id), &note.date, &note.text));
    if memory.threads.is_empty() && memory.notes.is_empty() {
        console::say("there are no threads or notes");
    }
    threads.chain(notes).collect()
}

fn show(memory: &Memory, name: &str) -> Result<String, String> {
    let turns = memory.threads[position(memory, name)?].turns.iter().map(|turn| {
        format!("{}\n{}\n", paint(BOLD, format!("> {}", turn.question)), plain(turn.answer.trim()))
    });
    Ok(turns.collect::<Vec<_>>().join("\n"))
}

fn position(memory: &Memory, name: &str) -> Result<usize, String> {
    let at = memory.threads.iter().position(|thread| thread.name == name);
    at.ok_or_else(|| unknown(&format!("thread `{name}`")))
}

fn unknown(what: &str) -> String {
    format!("there is no {what}; `specloom ask --list` shows them")
}
