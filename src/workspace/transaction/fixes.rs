//! Stages fixes in a [`Transaction`]. Each is taken whole or not at all.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;

use super::Transaction;
use crate::finding::{FileMove, Fix};
use crate::text::encoding::with_lf;
use crate::text::{Source, Span, diff};
use crate::workspace::Error;

/// Fixes that were all made for the files as they are now.
pub struct FixBatch<'a> {
    transaction: &'a Transaction,
    /// By real path.
    files: BTreeMap<String, FileEdits>,
    moves: Vec<FileMove>,
    moved: BTreeSet<String>,
}

struct FileEdits {
    source: Arc<Source>,
    /// By start and end. Several insertions may share one place.
    replacements: BTreeMap<(usize, usize), String>,
}

/// Why a fix was not taken.
#[derive(Debug, thiserror::Error)]
pub enum Unapplied {
    /// It may fit once it has been made again for the result of this batch.
    #[error("it touches the same text as another fix")]
    Overlaps,
    #[error("it was made for another text of `{0}`")]
    Outdated(String),
    #[error("`{0}` exists")]
    Taken(String),
    #[error(transparent)]
    Refused(#[from] Error),
}

impl<'a> FixBatch<'a> {
    pub fn new(transaction: &'a Transaction) -> Self {
        Self { transaction, files: BTreeMap::new(), moves: Vec::new(), moved: BTreeSet::new() }
    }

    pub fn add(&mut self, fix: &Fix) -> Result<(), Unapplied> {
        // A new file that git ignores could not be read by the next run.
        fix.paths().try_for_each(|path| self.transaction.check_read(path))?;
        let mut located: Vec<(String, Span, &str)> = Vec::new();
        for edit in &fix.edits {
            let real = self.transaction.writable(&edit.path)?;
            if !self.files.contains_key(&real) {
                let source = self.transaction.source_or_empty(&edit.path)?;
                self.files
                    .insert(real.clone(), FileEdits { source, replacements: BTreeMap::new() });
            }
            let file = &self.files[&real];
            let span = file.source.span(&edit.range);
            let span = span.filter(|_| edit.made_for == Some(file.source.hash()));
            let span = span.ok_or_else(|| Unapplied::Outdated(edit.path.clone()))?;
            if self.moved.contains(&real) || file.overlaps(&span) {
                return Err(Unapplied::Overlaps);
            }
            located.push((real, span, &edit.text));
        }
        located.sort_by(|a, b| (&a.0, a.1.start, a.1.end).cmp(&(&b.0, b.1.start, b.1.end)));
        if located.windows(2).any(|pair| pair[0].0 == pair[1].0 && pair[0].1.end > pair[1].1.start)
        {
            return Err(Unapplied::Overlaps);
        }
        for one in &fix.moves {
            self.check_move(one)?;
        }
        for (real, span, text) in located {
            if let Some(file) = self.files.get_mut(&real) {
                *file.replacements.entry((span.start, span.end)).or_default() += &with_lf(text);
            }
        }
        self.moved.extend(fix.moves.iter().flat_map(|one| [one.from.clone(), one.to.clone()]));
        self.moves.extend(fix.moves.iter().cloned());
        Ok(())
    }

    fn check_move(&self, FileMove { from, to }: &FileMove) -> Result<(), Unapplied> {
        for path in [from, to] {
            if self.transaction.writable(path)? != *path {
                return Err(Error::NotAFile(path.clone()).into());
            }
            let is_edited = self.files.get(path).is_some_and(|file| !file.replacements.is_empty());
            if is_edited || self.moved.contains(path) {
                return Err(Unapplied::Overlaps);
            }
        }
        self.transaction.content(from)?.ok_or_else(|| Error::NotFound(from.clone()))?;
        if self.transaction.exists(to) { Err(Unapplied::Taken(to.clone())) } else { Ok(()) }
    }

    pub fn stage(self) -> Result<(), Error> {
        for (path, FileEdits { source, replacements }) in self.files {
            if !replacements.is_empty() {
                let spans = replacements.into_iter().map(|((start, end), text)| (start..end, text));
                self.transaction
                    .write_text(&path, &diff::spliced(&source.text, spans.collect()))?;
            }
        }
        self.moves.iter().try_for_each(|one| self.transaction.move_file(&one.from, &one.to))
    }
}

impl FileEdits {
    fn overlaps(&self, span: &Span) -> bool {
        let earlier = self.replacements.range(..(span.end, 0)).next_back();
        earlier.is_some_and(|((_, end), _)| *end > span.start)
    }
}
