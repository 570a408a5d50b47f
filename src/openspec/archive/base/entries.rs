//! The entries of deltas in any revision, and lists of them that are searched by name.

use std::collections::{BTreeSet, HashMap};
use std::sync::Arc;

use super::location::DeltaFile;
use super::trace::Revision;
use crate::openspec::parse::fold;
use crate::openspec::word_diff::same_words;

/// An entry of a delta, as one revision has it.
#[derive(Clone)]
pub struct Entry {
    pub revision: Revision,
    pub file: Arc<DeltaFile>,
    /// The requirement's name before and after the delta's own renames.
    pub names: [String; 2],
    /// None for a removal.
    pub wording: Option<Arc<str>>,
    pub is_addition: bool,
}

impl Entry {
    pub fn has_same_wording(&self, other: &Self) -> bool {
        match (&self.wording, &other.wording) {
            (Some(ours), Some(theirs)) => same_words(ours, theirs),
            (ours, theirs) => ours == theirs,
        }
    }

    pub fn has_same_name(&self, other: &Self) -> bool {
        let is_shared = |ours: &String| other.names.iter().any(|theirs| fold(ours) == fold(theirs));
        self.names.iter().any(is_shared)
    }
}

/// Entries in order, with indexes by folded name and by change.
#[derive(Default)]
pub struct EntryList {
    pub all: Vec<Entry>,
    by_name: HashMap<String, Vec<usize>>,
    by_change: HashMap<String, Vec<usize>>,
}

impl EntryList {
    pub fn push(&mut self, entry: Entry) {
        for name in &entry.names {
            self.by_name.entry(fold(name)).or_default().push(self.all.len());
        }
        self.by_change.entry(entry.file.change.clone()).or_default().push(self.all.len());
        self.all.push(entry);
    }

    /// The entries that share a name with `entry`.
    pub fn namesakes(&self, entry: &Entry) -> impl Iterator<Item = &Entry> {
        self.indexes_named(entry).into_iter().map(|index| &self.all[index])
    }

    /// The entries that share a name or a change with `entry`.
    pub fn related_to(&self, entry: &Entry) -> impl Iterator<Item = &Entry> {
        let mut indexes = self.indexes_named(entry);
        indexes.extend(self.by_change.get(&entry.file.change).into_iter().flatten());
        indexes.into_iter().map(|index| &self.all[index])
    }

    fn indexes_named(&self, entry: &Entry) -> BTreeSet<usize> {
        let lists = entry.names.iter().filter_map(|name| self.by_name.get(&fold(name)));
        lists.flatten().copied().collect()
    }
}
