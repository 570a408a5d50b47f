//! Bases for a run that has no time for git's history. It sees what uncommitted edits of a spec have
//! made stale, and nothing older.

use std::collections::{BTreeSet, HashMap};
use std::sync::Arc;

use super::Source;
use super::trace::{Revision, Trace};
use crate::openspec::parse::{Delta, MarkdownFile, Spec};
use crate::openspec::{Change, Tree};
use crate::workspace::git;
use crate::workspace::git::history::HistoryError;

/// The edited specs that have a delta, as `HEAD` has them, by path.
pub struct LastCommit(HashMap<String, Spec>);

impl LastCommit {
    pub fn read(tree: &Tree, changes: &[Arc<Change>]) -> Result<Self, HistoryError> {
        let root = tree.view.repository();
        if tree.view.is_revision() || git::top(root).is_none() {
            return Ok(Self(HashMap::new()));
        }
        let deltas = changes.iter().flat_map(|change| &change.deltas);
        let paths = BTreeSet::from_iter(deltas.map(|delta| delta.spec_path()));
        let edited = git::before_edits(root, &Vec::from_iter(paths)).map_err(HistoryError::Git)?;
        let parse = |bytes: &[u8]| Spec::parse(MarkdownFile::from_bytes("", bytes), tree.words);
        Ok(Self(edited.into_iter().map(|(path, bytes)| (path, parse(&bytes))).collect()))
    }

    pub fn trace(&self, delta: &Delta, name: &str) -> Option<Trace> {
        let block = self.0.get(&delta.spec_path())?.block(name)?;
        Some(Trace::new(
            block.content().into(),
            Source::Guessed("the last commit"),
            Revision::Uncommitted,
        ))
    }
}
