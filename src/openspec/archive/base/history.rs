//! Follows an entry's base along the commit graph, from the entry's first version to the present.

use std::sync::Arc;

use super::Source;
use super::entries::Entry;
use super::snapshots::{Cache, Snapshots};
use super::trace::{Revision, Trace};
use crate::openspec::archive::base_file::{BaseFile, StoredBase};
use crate::openspec::word_diff::{contains_edits, same_words};
use crate::storage::lock;
use crate::workspace::git::history::HistoryError;

/// Works out entries' bases from git, and caches the result for each committed version.
pub struct History<'a> {
    pub snapshots: Snapshots<'a>,
    /// The trace of each committed version of an entry that has been worked out.
    traces: Arc<Cache<Key, Trace>>,
}

type Key = (Revision, String, String, Scope);

/// Where to look for an entry's earlier versions.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
enum Scope {
    AllCommits,
    /// For an original on another branch, which would otherwise find its own copy.
    Ancestors,
}

fn key(entry: &Entry, scope: Scope) -> Key {
    (entry.revision, entry.file.path.clone(), entry.names[0].clone(), scope)
}

/// An earlier version of an entry.
struct Predecessor {
    entry: Entry,
    trace: Trace,
    stored: Option<StoredBase>,
}

impl<'a> History<'a> {
    pub fn new(snapshots: Snapshots<'a>) -> Self {
        let traces = snapshots.tree.derived("traces", snapshots.layout, Cache::default);
        Self { snapshots, traces }
    }

    /// The trace of an uncommitted `entry`, whose change has `base_file`. The caller must still give
    /// the trace the requirement's present text.
    pub fn trace(&self, entry: &Entry, base_file: &BaseFile) -> Result<Trace, HistoryError> {
        let earlier = self.snapshots.predecessors(entry)?;
        self.step(entry, stored_base(base_file, entry), &earlier, Scope::AllCommits)
    }

    /// An entry may have thousands of versions, so this keeps its own stack and does not recurse.
    fn committed_trace(&self, entry: &Entry, scope: Scope) -> Result<Trace, HistoryError> {
        let is_known = |entry: &Entry| lock(&self.traces).contains_key(&key(entry, scope));
        let mut stack = vec![(entry.clone(), None)];
        while let Some((version, earlier)) = stack.pop() {
            if is_known(&version) {
                continue;
            }
            let Some(earlier): Option<Vec<Entry>> = earlier else {
                let earlier = self.snapshots.predecessors(&version)?;
                stack.push((version, Some(earlier.clone())));
                stack.extend(earlier.into_iter().map(|one| (one, None)));
                continue;
            };
            let mut trace = self.step(&version, self.committed_base(&version)?, &earlier, scope)?;
            if let Some(text) = self.snapshots.requirement(version.revision, &version)? {
                trace.spec_changed(version.revision, text);
            }
            trace.advance(version.wording.as_ref());
            // After a cancellation the archive seems empty, which later runs must not be told.
            self.snapshots.tree.view.check_cancelled().map_err(|_| HistoryError::Cancelled)?;
            lock(&self.traces).insert(key(&version, scope), trace);
        }
        Ok(lock(&self.traces)[&key(entry, scope)].clone())
    }

    fn committed_base(&self, entry: &Entry) -> Result<Option<StoredBase>, HistoryError> {
        let Revision::Commit(commit) = entry.revision else { return Ok(None) };
        Ok(stored_base(&*self.snapshots.base_file(commit, &entry.file)?, entry))
    }

    fn predecessor(&self, entry: &Entry, scope: Scope) -> Result<Predecessor, HistoryError> {
        let trace = self.committed_trace(entry, scope)?;
        Ok(Predecessor { entry: entry.clone(), trace, stored: self.committed_base(entry)? })
    }

    /// Carries the base from the `earlier` versions of an entry to this one.
    fn step(
        &self,
        entry: &Entry,
        stored: Option<StoredBase>,
        earlier: &[Entry],
        scope: Scope,
    ) -> Result<Trace, HistoryError> {
        let earlier = earlier.iter().map(|one| self.predecessor(one, scope));
        let mut earlier = earlier.collect::<Result<Vec<_>, _>>()?;
        if earlier.is_empty() && scope == Scope::AllCommits {
            earlier = self.originals(entry)?;
        }
        // Of the sides of a merge, the one whose wording was kept says what its author saw.
        earlier.sort_by_key(|one| (!one.entry.has_same_wording(entry), one.trace.since));
        let Some((main, others)) = earlier.split_first() else {
            let first = self.snapshots.first_base(entry)?;
            return Ok(with_stored_base(first, stored.as_ref(), entry));
        };
        let trace = self.carry(main, entry)?;
        if stored == main.stored {
            return Ok(trace);
        }
        if let Some(side) = others.iter().find(|side| side.stored == stored)
            && let Some(stored) = &stored
            && !applies_after_merge(stored, &side.entry, &trace)
        {
            return Ok(trace);
        }
        Ok(with_stored_base(trace, stored.as_ref(), entry))
    }

    /// The originals of an entry that was copied from another branch.
    fn originals(&self, entry: &Entry) -> Result<Vec<Predecessor>, HistoryError> {
        let mut originals = Vec::new();
        for original in self.snapshots.originals(entry)? {
            let original = self.predecessor(&original, Scope::Ancestors)?;
            if !self.may_be_later_copy(&original, entry)? {
                originals.push(original);
            }
        }
        // Of copies from one second, as two quick rebases leave, the first has the least history.
        let age = |one: &Predecessor| match one.entry.revision {
            Revision::Commit(commit) => {
                let history = self.snapshots.ancestors(one.entry.revision);
                let length = history.iter().filter(|is_ancestor| **is_ancestor).count();
                (self.snapshots.git.graph.commit(commit).commit_time, length)
            }
            Revision::Uncommitted => Default::default(),
        };
        if let Some(first) = originals.iter().map(age).min() {
            originals.retain(|one| age(one) == first || age(one).0 > first.0);
        }
        Ok(originals)
    }

    /// Of two commits from the same second, either may be the copy. The other one is taken for it
    /// if its author had seen all that this entry's spec holds.
    fn may_be_later_copy(&self, other: &Predecessor, entry: &Entry) -> Result<bool, HistoryError> {
        let graph = &self.snapshots.git.graph;
        let (Revision::Commit(theirs), Revision::Commit(ours)) =
            (other.entry.revision, entry.revision)
        else {
            return Ok(false);
        };
        if graph.commit(theirs).commit_time < graph.commit(ours).commit_time {
            return Ok(false);
        }
        let Some(&parent) = graph.commit(ours).parents.first() else {
            // The first commit of an orphan branch copies entries that have a history elsewhere.
            return Ok(self.snapshots.parents(other.trace.since).is_empty());
        };
        let version = graph.version_at(parent, &entry.file.spec_path);
        let was_seen = self.snapshots.ancestors(other.trace.since);
        Ok(version.is_none_or(|version| was_seen[version.commit])
            && self.edit_in(entry.revision, entry)?.is_none())
    }

    /// Gives a trace the edits of the requirement between two versions of its entry.
    fn carry(&self, old: &Predecessor, new: &Entry) -> Result<Trace, HistoryError> {
        let snapshots = &self.snapshots;
        let mut trace = old.trace.clone();
        let is_renamed = old.entry.file.spec != new.file.spec || old.entry.names != new.names;
        if is_renamed && trace.text.is_empty() && !old.entry.is_addition {
            // The entry named the wrong spec or requirement at first, and meant this one.
            let meant = snapshots.first_base(&Entry { revision: trace.since, ..new.clone() })?;
            trace.text = meant.text;
            trace.source = meant.source;
        }
        if self.undoes_archive(old, new)? {
            let text = snapshots.requirement(new.revision, new)?.unwrap_or_default();
            return Ok(Trace::new(text, Source::Git, new.revision));
        }
        let was_known = snapshots.ancestors(old.entry.revision);
        let is_known = snapshots.ancestors(new.revision);
        for version in snapshots.git.graph.versions(&old.entry.file.spec_path) {
            let revision = Revision::Commit(version.commit);
            if is_known[version.commit]
                && !was_known[version.commit]
                && let Some(text) = self.edit_in(revision, &old.entry)?
            {
                // An edit that was made beside the archive has not undone the archived text, though a
                // merge may have lost that, so no fix may take it for an edit of that text.
                if let Revision::Commit(archived) = old.entry.revision
                    && old.entry.file.archived_as.is_some()
                    && !snapshots.ancestors(revision)[archived]
                {
                    trace.source = Source::Guessed("a merge while the change was archived");
                }
                trace.spec_changed(revision, text);
            }
        }
        trace.advance(old.entry.wording.as_ref());
        Ok(trace)
    }

    /// The requirement's text at `revision`, if no parent has that text.
    fn edit_in(&self, revision: Revision, entry: &Entry) -> Result<Option<Arc<str>>, HistoryError> {
        let parents = self.snapshots.parents(revision);
        let text = self.snapshots.requirement(revision, entry)?;
        for &parent in parents {
            if self.snapshots.requirement(Revision::Commit(parent), entry)? == text {
                return Ok(None);
            }
        }
        Ok(if parents.is_empty() { None } else { text })
    }

    /// Whether one revision takes a change out of the archive and puts its requirement back as it
    /// was before, as `git revert` does. The entry is then where it stood before the archive.
    fn undoes_archive(&self, old: &Predecessor, new: &Entry) -> Result<bool, HistoryError> {
        let snapshots = &self.snapshots;
        if old.entry.file.archived_as.is_none() || new.file.archived_as.is_some() {
            return Ok(false);
        }
        let Some(&before_archive) = snapshots.parents(old.entry.revision).first() else {
            return Ok(false);
        };
        let before = snapshots.requirement(Revision::Commit(before_archive), new)?;
        let now = self.edit_in(new.revision, new)?;
        Ok(before.zip(now).is_some_and(|(before, now)| same_words(&before, &now)))
    }
}

fn stored_base(base_file: &BaseFile, entry: &Entry) -> Option<StoredBase> {
    base_file.stored(&entry.file.spec, entry.names.each_ref().map(String::as_str))
}

/// A base file that was merged in from another branch speaks of that `side`'s wording. It applies
/// to the merged wording only if it adds to `trace`: by overruling an edit that both have missed,
/// as `openspec.rebase` does, or by vouching for a base that a shallow clone cannot give.
fn applies_after_merge(stored: &StoredBase, side: &Entry, trace: &Trace) -> bool {
    let side_has_missed =
        side.wording.as_ref().is_none_or(|ours| !contains_edits(&trace.text, &stored.text, ours));
    trace.is_cut_short || (trace.has_missed(&stored.text) && side_has_missed)
}

/// Restarts a trace from a base that has just been stored.
fn with_stored_base(mut trace: Trace, stored: Option<&StoredBase>, entry: &Entry) -> Trace {
    let Some(stored) = stored else { return trace };
    // An archived change's base file says what the archive replaced, not what the author saw.
    if entry.file.archived_as.is_some() {
        return trace;
    }
    let mut restarted = Trace::from_stored(stored, entry.revision);
    if stored.is_guess {
        restarted.is_cut_short = trace.is_cut_short;
    } else if stored.confirmations == 0 && same_words(&trace.text, &stored.text) {
        // The base file agrees with git, so the edits that the entry has missed still stand.
        trace.source = Source::Recorded;
        trace.is_recorded = true;
        trace.is_cut_short = false;
        return trace;
    }
    restarted
}
