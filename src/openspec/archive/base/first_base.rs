//! The base of an entry in the revision that first holds it.

use std::sync::Arc;

use super::Source;
use super::entries::Entry;
use super::snapshots::Snapshots;
use super::trace::{Revision, Trace};
use crate::openspec::word_diff::{has_none_of, same_words};
use crate::workspace::git::history::HistoryError;

impl Snapshots<'_> {
    /// The requirement's text at `entry.revision`, unless there are signs that the entry is older.
    pub fn first_base(&self, entry: &Entry) -> Result<Trace, HistoryError> {
        let text = self.requirement(entry.revision, entry)?;
        let guess = |text, evidence| Trace::new(text, Source::Guessed(evidence), entry.revision);
        if let Revision::Commit(commit) = entry.revision
            && self.git.graph.commit(commit).is_shallow_boundary
        {
            let mut trace = guess(text.unwrap_or_default(), "the oldest commit of a shallow clone");
            trace.is_cut_short = true;
            return Ok(trace);
        }
        let Some(text) = text else {
            if entry.is_addition {
                return Ok(Trace::new(Arc::default(), Source::Git, entry.revision));
            }
            return Ok(match self.proposed_text(entry)? {
                Some(proposed) => guess(proposed, "the change that brought the requirement in"),
                None => guess(Arc::default(), "the spec's lack of the requirement at the time"),
            });
        };
        if let Some(older) = self.text_when_written(entry)?
            && !same_words(&older, &text)
        {
            return Ok(guess(older, "the time at which the entry was written"));
        }
        // An edit of the spec in the same revision may have come before the entry, or after it.
        let before = match self.parents(entry.revision).first() {
            Some(&parent) => self.requirement(Revision::Commit(parent), entry)?,
            None => None,
        };
        let Some(before) = before.filter(|before| !same_words(before, &text)) else {
            return Ok(Trace::new(text, Source::Git, entry.revision));
        };
        let is_uncommitted = entry.revision == Revision::Uncommitted;
        let seems_older = match &entry.wording {
            Some(wording) => has_none_of(&before, &text, wording),
            None => is_uncommitted,
        };
        Ok(if seems_older {
            guess(before, "an edit of the spec that came with the entry, and is not in it")
        } else if is_uncommitted {
            guess(text, "the spec's uncommitted text")
        } else {
            Trace::new(text, Source::Git, entry.revision)
        })
    }

    /// The text from before the edits that were made after the entry was written. A rebased commit
    /// keeps that time as its author's time, and an uncommitted file as its own.
    fn text_when_written(&self, entry: &Entry) -> Result<Option<Arc<str>>, HistoryError> {
        let written = match entry.revision {
            Revision::Uncommitted => self.saved_time(&entry.file),
            Revision::Commit(commit) => {
                let commit = self.git.graph.commit(commit);
                (commit.author_time < commit.commit_time).then_some(commit.author_time)
            }
        };
        let Some(written) = written else { return Ok(None) };
        // An edit that was made earlier may still have been pulled in later.
        if entry.revision == Revision::Uncommitted
            && let Some(head) = self.git.graph.head_at(written)?
            && self.git.graph.heads.first() != Some(&head)
        {
            return self.requirement(Revision::Commit(head), entry);
        }
        let mut older = None;
        let mut next = self.parents(entry.revision).first().copied();
        while let Some(version) =
            next.and_then(|at| self.git.graph.version_at(at, &entry.file.spec_path))
        {
            let edit = self.git.graph.commit(version.commit);
            if edit.author_time <= written {
                break;
            }
            let Some(&parent) = edit.parents.first() else {
                break;
            };
            let Some(text) = self.requirement(Revision::Commit(parent), entry)? else { break };
            older = Some(text);
            next = Some(parent);
        }
        Ok(older)
    }

    /// For a requirement that the spec lacks, its text in the change that adds or renames it.
    fn proposed_text(&self, entry: &Entry) -> Result<Option<Arc<str>>, HistoryError> {
        let name = &entry.names[0];
        let files = self.files_for_spec(&entry.file.spec).iter();
        // Active changes come first, and then the archive from its newest folder back.
        let (archived, active): (Vec<_>, Vec<_>) =
            files.partition(|file| file.archived_as.is_some());
        for file in active.into_iter().chain(archived.into_iter().rev()) {
            if file.path == entry.file.path {
                continue;
            }
            let found = self.with_delta(entry.revision, file, |delta| {
                let former_name = delta.former_name(name).to_owned();
                let is_renamed = former_name != *name;
                let modified = if is_renamed { &delta.modified[..] } else { &[] };
                let block = delta.added.iter().chain(modified).find(|block| block.name == *name);
                (block.map(|block| Arc::from(block.content())), former_name)
            })?;
            match found {
                Some((Some(text), _)) => return Ok(Some(text)),
                Some((None, former_name)) if former_name != *name => {
                    return self.requirement_named(entry.revision, file, &former_name);
                }
                _ => {}
            }
        }
        Ok(None)
    }
}
