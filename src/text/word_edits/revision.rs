//! Follows one set of edits into a later text, to see which of them it lacks.

use std::collections::BTreeSet;

use super::{Edit, Text, edits};

/// The edits that turned one text into another.
pub struct Revision<'a> {
    old: Text<'a>,
    new: Text<'a>,
    edits: Vec<Edit>,
}

/// One word that a revision has added or removed, by its index in the text that has it.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Mark {
    Added(usize),
    Removed(usize),
}

impl<'a> Revision<'a> {
    pub fn new(old: &'a str, new: &'a str) -> Self {
        let (old, new) = (Text::new(old), Text::new(new));
        Self { edits: edits(&old, &new), old, new }
    }

    /// The added words that `later` lacks, and the removed ones that it still has.
    pub fn missing_in(&self, later: &str) -> BTreeSet<Mark> {
        let later = Text::new(later);
        let (gone_from_old, gone_from_new) = (gone(&self.old, &later), gone(&self.new, &later));
        // What the revision has only moved is gone from neither text.
        let removed = gone(&self.old, &self.new);
        let mut marks = BTreeSet::new();
        for edit in &self.edits {
            marks.extend(edit.new.clone().filter(|at| gone_from_new.contains(at)).map(Mark::Added));
            let is_still_there = |at: &usize| removed.contains(at) && !gone_from_old.contains(at);
            if edit.new.is_empty() {
                marks.extend(edit.old.clone().filter(is_still_there).map(Mark::Removed));
            }
        }
        marks
    }

    /// The sentence that a mark is in.
    pub fn sentence(&self, mark: Mark) -> String {
        match mark {
            Mark::Added(at) => self.new.sentence_at(at),
            Mark::Removed(at) => self.old.sentence_at(at),
        }
    }
}

/// The tokens of `text` that `later` lacks, but for markup and for sentences that have only moved.
fn gone(text: &Text, later: &Text) -> BTreeSet<usize> {
    let replaced = edits(text, later).into_iter().flat_map(|edit| edit.old);
    let mut gone: BTreeSet<usize> =
        replaced.filter(|at| !"*-+_`\\#".contains(text.words[*at])).collect();
    let (own, others) = (text.sentence_words(), later.sentence_words());
    for (range, words) in text.sentences.iter().zip(&own) {
        let times = |all: &[&[&str]]| all.iter().filter(|other| *other == words).count();
        if gone.range(range.clone()).next().is_some() && times(&others) >= times(&own) {
            gone.retain(|at| !range.contains(at));
        }
    }
    gone
}
