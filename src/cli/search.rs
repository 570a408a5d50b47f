//! `search`: prints the best passages for some words, with those words marked.

use std::collections::HashSet;
use std::sync::Arc;

use serde_json::json;

use super::args::Format;
use super::args::ask::SearchArgs;
use super::console::{self, CYAN, DIM, YELLOW, paint, plain};
use super::session::Session;
use super::{Exit, Invalid, results};
use crate::context::kinds::Question;
use crate::context::words;
use crate::engine::{Engine, Options};
use crate::event::NullListener;
use crate::finding::Level;
use crate::text::format::shorten;

const MAX_LINES: usize = 4;
const MAX_LINE_CHARACTERS: usize = 240;
/// How much of a long line is kept before its first match.
const LEAD_CHARACTERS: usize = 80;

/// Like grep, it exits 1 if nothing matches.
pub async fn search(session: &Session, arguments: &SearchArgs) -> Result<Exit, Invalid> {
    let (project, query) = (session.open(None, &[])?, arguments.words.join(" "));
    let run = Engine::start_quietly(
        project.clone(),
        project.compile(&[]).program,
        Options::default(),
        Arc::new(NullListener),
    );
    let mut call =
        json!({"query": query, "limit": arguments.limit, "by_kind": true, "embeddings": false});
    if !arguments.glob.is_empty() {
        call["glob"] = json!(arguments.glob);
    }
    let calling = async { run.call(&*run.registry().find("context.search").await?, call).await };
    let output = match session.interrupt.run_until_cancelled(calling).await {
        Some(Ok(output)) => output,
        Some(Err(failure)) => {
            return Ok(Exit::failed_with(&failure.message));
        }
        None => return Ok(Exit::Interrupted),
    };
    let hits = output.value.as_array().map_or(&[][..], Vec::as_slice);
    // A note may tell why nothing was found, such as a glob that matches no file.
    let least = if hits.is_empty() { Level::Note } else { Level::Warning };
    results::say_findings(&output.findings, least, true);
    if arguments.format == Format::Json {
        console::json(&hits);
    } else if hits.is_empty() {
        console::say("no passage matches");
    } else {
        let wanted = HashSet::from_iter(words::of_query(&Question::new(&query).subject));
        let passages = hits.iter().filter_map(|hit| {
            Some(passage(
                hit["path"].as_str()?,
                hit["line"].as_u64()?,
                hit["text"].as_str()?,
                &wanted,
            ))
        });
        console::out(&Vec::from_iter(passages).join("\n"));
    }
    Ok(if hits.is_empty() { Exit::Findings } else { Exit::Clean })
}

/// Formats a passage: its first line, and the lines that have the most of the wanted words.
fn passage(path: &str, first: u64, text: &str, wanted: &HashSet<String>) -> String {
    let matches = |line: &str| {
        HashSet::<String>::from_iter(words::of_document(line)).intersection(wanted).count()
    };
    let mut lines = Vec::from_iter(
        (first..).zip(text.lines()).filter(|(number, line)| *number == first || matches(line) > 0),
    );
    lines.sort_by_cached_key(|(number, line)| (*number != first, std::cmp::Reverse(matches(line))));
    lines.truncate(MAX_LINES);
    lines.sort();
    let shown = lines.iter().map(|(number, line)| {
        format!("{} {}\n", paint(DIM, format!("{number:>6}")), marked(line.trim(), wanted))
    });
    format!("{}\n{}", paint(CYAN.bold(), format!("{path}:{first}")), String::from_iter(shown))
}

fn marked(line: &str, wanted: &HashSet<String>) -> String {
    let is_wanted = |word: &str| words::of_document(word).iter().any(|stem| wanted.contains(stem));
    let first_match = regex!(r"[^\W_]+")
        .find_iter(line)
        .find(|word| is_wanted(word.as_str()))
        .map_or(0, |word| word.start());
    let is_long = line.chars().count() > MAX_LINE_CHARACTERS;
    let start = line[..first_match]
        .char_indices()
        .nth_back(LEAD_CHARACTERS)
        .filter(|_| is_long)
        .map_or(0, |(at, _)| at);
    let kept = shorten(&line[start..], MAX_LINE_CHARACTERS);
    let runs = regex!(r"[^\W_]+|[\W_]+").find_iter(&kept).map(|run| run.as_str());
    let painted =
        runs.map(|run| if is_wanted(run) { paint(YELLOW.bold(), run) } else { plain(run) });
    format!("{}{}", if start > 0 { "…" } else { "" }, String::from_iter(painted))
}
