//! One version of one file, as the index knows it.

use std::ops::Range;

use crate::context::{passages, text_of, words};
use crate::workspace::{View, path};

pub type ContentKey = [u8; 16];

const SPAN_SIZE: usize = 32;

pub struct Document {
    pub(super) id: i64,
    pub path: String,
    pub(super) hash: [u8; 32],
    pub spans: Vec<Span>,
}

/// A passage without its text.
pub struct Span {
    pub line: usize,
    pub bytes: Range<usize>,
    /// How many words it has in the index.
    pub words: usize,
    /// The hash of what its embedding is made of.
    pub key: ContentKey,
}

impl Document {
    /// None if the file has changed since the lookup.
    pub fn text(&self, view: &View) -> Option<String> {
        let bytes = view.scan(&self.path).ok()??;
        text_of(&bytes).filter(|_| blake3::hash(&bytes) == self.hash)
    }
}

impl Span {
    pub fn key_of(meaning: &str) -> ContentKey {
        let mut key = ContentKey::default();
        blake3::Hasher::new().update(meaning.as_bytes()).finalize_xof().fill(&mut key);
        key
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

/// A file's passages, and the words of them all with a space after each.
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
        // Being so short, a bare heading would outrank what stands under it.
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
