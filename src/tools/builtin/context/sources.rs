//! What `context.pack` draws on beside search hits and git. Each list comes best first.

use std::collections::{BTreeSet, HashMap};
use std::path::{MAIN_SEPARATOR, Path};

use super::Found;
use crate::adr;
use crate::context::bundle::{Kind, Piece};
use crate::context::memory::Memory;
use crate::context::rank::Ranked;
use crate::context::{text_of, words};
use crate::history;
use crate::text::tokens;
use crate::tools::{Failure, ToolContext};

/// Only the start of a query may name files, as a whole log would name more than fit.
const MAX_NAMING_TOKENS: usize = 4000;
const MAX_TURNS: usize = 20;
const MAX_CAPTURES: u32 = 20;

/// Every passage of the files that the query names: by a path, or by an end of one that only one
/// file has. That at a named line comes first, and then those that match.
pub fn named(query: &str, root: &Path, found: &Found, ranked: &[Ranked]) -> Vec<Ranked> {
    let catalog = &found.lookup.catalog;
    let documents = &catalog.documents;
    let mut lines: Vec<(usize, Option<usize>)> = Vec::new();
    // Only on Windows does a backslash separate folders. Elsewhere it ends a name, as in `a.rs\n`.
    let with_slashes = |text: &str| text.replace(MAIN_SEPARATOR, "/");
    let query = with_slashes(query).replace(&with_slashes(&format!("{}/", root.display())), "");
    for word in mentions(tokens::head(&query, MAX_NAMING_TOKENS)) {
        let (name, place) = word.split_once(':').unwrap_or((word, ""));
        let line = place.split(|c: char| !c.is_ascii_digit()).next().and_then(|n| n.parse().ok());
        let name = name.trim_start_matches("./").trim_end_matches('.');
        let document = match documents.binary_search_by(|one| one.path.as_str().cmp(name)) {
            Ok(exact) => Some(exact),
            Err(_) if name.contains(['.', '/']) => catalog.only_one_ending_with(name),
            Err(_) => None,
        };
        lines.extend(document.map(|document| (document, line)));
    }
    let ranks: HashMap<_, _> =
        ranked.iter().enumerate().map(|(rank, hit)| ((hit.document, hit.span), rank)).collect();
    let mut passages = Vec::new();
    for document in lines.iter().map(|(document, _)| *document).collect::<BTreeSet<_>>() {
        let spans = &documents[document].spans;
        let wanted = lines.iter().filter(|(one, _)| *one == document).filter_map(|(_, line)| *line);
        let wanted: Vec<usize> =
            wanted.map(|at| spans.partition_point(|one| one.line <= at)).collect();
        passages.extend((0..spans.len()).map(|span| {
            let rank = ranks.get(&(document, span)).copied().unwrap_or(usize::MAX);
            (!wanted.contains(&(span + 1)), rank, span, document)
        }));
    }
    passages.sort_unstable();
    passages.into_iter().map(|(.., span, document)| Ranked { document, span, score: 1.0 }).collect()
}

/// What might be a path: whatever is in backticks or quotes, and each word.
fn mentions(query: &str) -> BTreeSet<&str> {
    let is_in_path = |c: char| c.is_alphanumeric() || "/._-:@+".contains(c);
    let quoted = ['`', '"'].into_iter().flat_map(|mark| query.split(mark).skip(1).step_by(2));
    // Chinese and Japanese put no space around a name.
    let in_ascii = query.split(|c: char| !c.is_ascii() || !is_in_path(c));
    // Web frameworks put brackets in paths.
    let spaced = query.split_whitespace().map(|word| word.trim_end_matches([',', ';', '?', '!']));
    quoted.chain(query.split(|c| !is_in_path(c))).chain(in_ascii).chain(spaced).collect()
}

/// Labels the pieces of records that are not in force, as their text alone does not show that.
pub fn mark_decisions(pieces: &mut [Piece], call: ToolContext) {
    let mut known = HashMap::new();
    for piece in pieces {
        let Some(path) = &piece.path else { continue };
        let text = || text_of(&call.view.scan(path).ok()??);
        piece.status = *known
            .entry(path.clone())
            .or_insert_with(|| adr::status_unless_in_force(path, &call.config().adr, text));
    }
}

/// Every note, as one such as "answer in French" shares no word with any question.
pub fn notes(query: &str, memory: &Memory) -> Vec<Piece> {
    let notes = memory.notes.iter().rev().map(|note| {
        let piece = Piece::new(Kind::Note, format!("note {}", note.id), &note.text);
        (words::likeness(query, &note.text), piece)
    });
    likest_first(notes.collect())
}

/// The matching turns of earlier threads. An answer may quote its sources, so a turn is left out if
/// one of them may not be read.
pub fn turns(query: &str, memory: &Memory, call: ToolContext) -> Vec<Piece> {
    let mut turns = Vec::new();
    for thread in memory.threads.iter().rev() {
        for (number, turn) in (1..).zip(&thread.turns) {
            let text = turn.transcript();
            let likeness = words::likeness(query, &text);
            if likeness > 0.0 && turn.sources.iter().all(|path| call.view.check_read(path).is_ok())
            {
                let source = format!("thread {}, turn {number}", thread.name);
                turns.push((likeness, Piece::new(Kind::Thread, source, &text)));
            }
        }
    }
    likest_first(turns).into_iter().take(MAX_TURNS).collect()
}

/// The matching captures, less those of tools that the caller may not call itself.
pub fn captures(query: &str, call: ToolContext) -> Result<Vec<Piece>, Failure> {
    let found = history::search_captures(call.disk().root(), query, MAX_CAPTURES);
    let mut found = found.map_err(|error| format!("cannot read the captures: {error}"))?;
    found.retain(|one| call.config().permit(&one.tool, call.agent).is_ok());
    let pieces = found.into_iter().map(|one| {
        Piece::new(Kind::Capture, format!("capture {} of {}", one.id, one.tool), &one.text)
    });
    Ok(pieces.collect())
}

fn likest_first(mut pieces: Vec<(f64, Piece)>) -> Vec<Piece> {
    pieces.sort_by(|a, b| b.0.total_cmp(&a.0));
    pieces.into_iter().map(|(_, piece)| piece).collect()
}
