//! One entry's base, followed forward in time as the spec and the entry change.

use std::sync::Arc;

use super::{Base, Source};
use crate::openspec::archive::base_file::StoredBase;
use crate::openspec::word_diff::{contains_edits, keeps_withdrawn_edit, same_words};
use crate::workspace::git::history::CommitId;

/// A state of the project. The uncommitted files sort after every commit.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum Revision {
    Commit(CommitId),
    /// The files that this run reads: the work tree, or the index under `--staged`.
    Uncommitted,
}

/// An entry's base at one point in history, with the later edits that the entry lacks.
#[derive(Clone)]
pub struct Trace {
    /// The requirement's text as the author last saw it. Empty if the spec lacked the requirement.
    pub text: Arc<str>,
    pub source: Source,
    /// Where that text was read.
    pub since: Revision,
    /// Whether it started from a base file, which outranks any guess.
    pub is_recorded: bool,
    /// Whether it started at the boundary of a shallow clone, so that the real base may be older.
    pub is_cut_short: bool,
    /// The requirement's later texts that the entry has not taken in, oldest first.
    unseen: Vec<(Revision, Arc<str>)>,
    /// What the entry has said since the base last advanced. The spec may come to hold one of these
    /// through a merge by hand, and that is no news to the author.
    wordings: Vec<Arc<str>>,
}

impl Trace {
    pub fn new(text: Arc<str>, source: Source, since: Revision) -> Self {
        Self {
            text,
            is_recorded: source == Source::Recorded,
            source,
            since,
            is_cut_short: false,
            unseen: Vec::new(),
            wordings: Vec::new(),
        }
    }

    pub fn from_stored(stored: &StoredBase, since: Revision) -> Self {
        let source = match stored.is_guess {
            true => Source::Guessed("what an earlier archive could tell"),
            false => Source::Recorded,
        };
        Self::new(stored.text.as_str().into(), source, since)
    }

    pub fn base(&self) -> Base {
        Base { text: self.text.to_string(), source: self.source.clone() }
    }

    /// Whether the requirement has had `text` since the base, without the entry taking it in.
    pub fn has_missed(&self, text: &str) -> bool {
        self.unseen.iter().any(|(_, unseen)| same_words(unseen, text))
    }

    /// Notes that the requirement had `text` at `revision`.
    pub fn spec_changed(&mut self, revision: Revision, text: Arc<str>) {
        let latest = self.unseen.last().map_or(&self.text, |(_, text)| text);
        if !same_words(latest, &text) {
            self.unseen.push((revision, text));
        }
    }

    /// Advances the base to the latest text that an entry with this `wording` has taken in. A
    /// removal has no wording, and takes nothing in.
    pub fn advance(&mut self, wording: Option<&Arc<str>>) {
        let mut next = 0;
        while let Some((_, text)) = self.unseen.get(next) {
            let is_own = self.wordings.iter().chain(wording).any(|own| same_words(own, text));
            if is_own {
                self.advance_to(next);
                next = 0;
                continue;
            }
            let is_taken_in = match wording {
                Some(wording) => contains_edits(&self.text, text, wording),
                None => same_words(&self.text, text),
            };
            if !is_taken_in {
                next += 1;
                continue;
            }
            // An entry that copied a part of a skipped text has seen that text. If the part was
            // withdrawn afterwards, the entry would bring it back.
            let copied_from = self.unseen[..next].iter().rposition(|(_, skipped)| {
                wording.is_some_and(|ours| keeps_withdrawn_edit(&self.text, skipped, text, ours))
            });
            self.advance_to(copied_from.unwrap_or(next));
            next = 0;
        }
        // A wording that only repeats the base cannot be told from the spec going back to it.
        if let Some(wording) = wording
            && !same_words(wording, &self.text)
            && self.wordings.last() != Some(wording)
        {
            self.wordings.push(wording.clone());
        }
    }

    fn advance_to(&mut self, index: usize) {
        let Some((revision, text)) = self.unseen.drain(..=index).next_back() else { return };
        self.text = text;
        self.since = revision;
        self.wordings.clear();
        if self.source == Source::Recorded && revision != Revision::Uncommitted {
            self.source = Source::Git;
        }
    }
}
