//! The selected files as the index knows them. It is made once, and serves each query of a run
//! until the files change.

use std::collections::HashMap;
use std::ops::Range;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};

use super::Document;
use crate::context::text_of;
use crate::text::ContentHash;
use crate::workspace::{View, path};

/// A word's position, or an extent of them, counts the words of all the documents laid end to end.
#[derive(Default)]
pub struct Catalog {
    /// Sorted by path.
    pub documents: Vec<Document>,
    pub document_extents: Vec<Range<u64>>,
    /// Each passage, as the indices of its document and of its span there.
    pub passages: Vec<(usize, usize)>,
    pub passage_extents: Vec<Range<u64>>,
    pub too_large: Vec<String>,
    /// The files that could not be read, each with the reason.
    pub unreadable: Vec<(String, String)>,
    /// Indices into `documents`, by the file's row in the index and by its name.
    by_id: HashMap<i64, usize>,
    by_name: HashMap<String, Vec<usize>>,
    is_outdated: AtomicBool,
}

impl Catalog {
    /// Adds a document, whose path must sort after those of the others.
    pub(super) fn push(&mut self, document: Document) {
        let index = self.documents.len();
        let start = self.document_extents.last().map_or(0, |last| last.end);
        let mut end = start;
        for (number, span) in document.spans.iter().enumerate() {
            self.passages.push((index, number));
            self.passage_extents.push(end..end + span.words as u64);
            end += span.words as u64;
        }
        self.document_extents.push(start..end);
        self.by_id.insert(document.id, index);
        self.by_name.entry(path::split(&document.path).1.to_owned()).or_default().push(index);
        self.documents.push(document);
    }

    /// The extent of the document in the index's row `id`, if it is selected.
    pub(super) fn extent_of(&self, id: i64) -> Option<&Range<u64>> {
        self.by_id.get(&id).map(|index| &self.document_extents[*index])
    }

    /// The document whose path ends with `/` and `ending`, if there is exactly one.
    pub fn only_one_ending_with(&self, ending: &str) -> Option<usize> {
        let namesakes = self.by_name.get(path::split(ending).1)?;
        let ending = format!("/{ending}");
        let mut all = namesakes.iter().filter(|at| self.documents[**at].path.ends_with(&ending));
        match (all.next(), all.next()) {
            (Some(only), None) => Some(*only),
            _ => None,
        }
    }

    /// Reads a document's text. If the file has changed, this gives `None` and outdates the catalog.
    pub fn text(&self, document: &Document, view: &View) -> Option<String> {
        match view.scan(&document.path) {
            Ok(Some(bytes)) if *ContentHash::of(&bytes).as_bytes() == document.hash => {
                text_of(&bytes)
            }
            _ => {
                self.is_outdated.store(true, Relaxed);
                None
            }
        }
    }

    /// Whether someone is known to have edited a file since the catalog was made.
    pub fn is_outdated(&self) -> bool {
        self.is_outdated.load(Relaxed)
    }
}
