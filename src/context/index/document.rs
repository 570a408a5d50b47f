//! The search index's record of one version of one file.

use std::ops::Range;

use crate::context::{passages, text_of, words};
use crate::text::ContentHash;
use crate::workspace::path;

/// The hash of the text that a passage's embedding is made from.
pub type ContentKey = [u8; 16];

const SPAN_SIZE: usize = 32;

pub struct Document {
    pub(super) id: i64,
    pub path: String,
    pub(super) hash: [u8; 32],
    pub spans: Vec<Span>,
}

/// A passage's position and size, without its text.
pub struct Span {
    pub line: usize,
    pub bytes: Range<usize>,
    /// How many indexed words the passage has.
    pub words: usize,
    /// The key of the passage's embedding.
    pub key: ContentKey,
}

impl Span {
    pub fn key_of(meaning: &str) -> ContentKey {
        ContentHash::of(meaning).key()
    }

    pub(super) fn pack(spans: &[Self]) -> Vec<u8> {
        let packed = spans.iter().flat_map(|Self { line, bytes, words, key }| {
            let numbers = [*line, bytes.start, bytes.end, *words].into_iter();
            numbers.flat_map(|number| (number as u32).to_le_bytes()).chain(*key)
        });
        packed.collect()
    }

    pub(super) fn unpack(packed: &[u8]) -> Vec<Self> {
        let spans = packed.as_chunks::<SPAN_SIZE>().0.iter().map(|span| {
            let number = |at: usize| u32::from_le_bytes(span.as_chunks().0[at]) as usize;
            let key = span.as_chunks().0[1];
            Self { line: number(0), bytes: number(1)..number(2), words: number(3), key }
        });
        spans.collect()
    }
}

/// Splits a file into passages. Also returns the words of all the passages, each followed by a
/// space.
pub(super) fn analyse(path: &str, bytes: &[u8]) -> (Vec<Span>, String) {
    let text = text_of(bytes).unwrap_or_default();
    let (folder, name) = path::split(path);
    let stem = name.rsplit_once('.').map_or(name, |(stem, _)| stem);
    // A file's name and its folder's say what each of its passages is about.
    let subject = words::of_document(&format!("{} {stem}", path::split(folder).1));
    let mut all = String::new();
    let passages = passages::of(path, &text);
    let spans = passages.iter().enumerate().map(|(at, passage)| {
        let (meaning, mut words) = (passage.meaning(&text), 0);
        // Do not index a bare heading: it is so short that it would outrank the text under it.
        if !passages.get(at + 1).is_some_and(|next| passage.only_leads_to(next, &text)) {
            let own = words::of_document(&meaning);
            all.extend(subject.iter().chain(&own).flat_map(|word| [word, " "]));
            words = subject.len() + own.len();
        }
        Span {
            line: passage.line,
            bytes: passage.bytes.clone(),
            words,
            key: Span::key_of(&meaning),
        }
    });
    (spans.collect(), all)
}
