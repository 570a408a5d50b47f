//! An entry's base: the text of its requirement that its author saw. OpenSpec records nothing of
//! the kind, so an old MODIFIED or REMOVED entry silently overwrites newer text.

mod committed;
mod entries;
mod findings;
mod first_base;
mod history;
mod last_commit;
mod location;
mod predecessors;
mod snapshots;
mod trace;

use std::cell::LazyCell;
use std::sync::Arc;
use std::{panic, thread};

use super::archived::Archives;
use super::base_file::BaseFile;
use crate::openspec::parse::{Block, Delta, Spec};
use crate::openspec::word_diff::{contains_edits, same_words};
use crate::openspec::{Change, Tree};
use crate::workspace::git::history::HistoryError;
use committed::Committed;
use entries::Entry;
use history::History;
use last_commit::LastCommit;
use snapshots::Snapshots;
use trace::{Revision, Trace};

pub use findings::{Unchecked, unchecked_finding};

/// The text of a requirement, without its header, that an entry was written against.
pub struct Base {
    /// Empty if the author saw none of the requirement.
    pub text: String,
    pub source: Source,
}

/// How a base is known.
#[derive(Clone, PartialEq)]
pub enum Source {
    /// From the change's base file.
    Recorded,
    /// From the commits in which the entry was written, or took newer text in.
    Git,
    /// From indirect evidence, which the text names.
    Guessed(&'static str),
}

impl Base {
    /// Whether this is a text that the author is known to have seen, so that a fix may rest on it.
    pub fn is_known(&self) -> bool {
        !matches!(self.source, Source::Guessed(_)) && !self.text.is_empty()
    }

    /// Keeps it in `file`, apart from the recorded texts if it is a guess.
    pub fn store(&self, file: &mut BaseFile, spec: &str, name: &str) {
        match self.source {
            Source::Recorded | Source::Git => file.set(spec, name, &self.text),
            Source::Guessed(_) => file.set_guess(spec, name, &self.text),
        }
    }

    /// Whether archiving the entry would undo an edit that its author has not seen.
    pub fn is_stale(&self, touched: &TouchedRequirement, current: &Block) -> bool {
        let text = current.content();
        !same_words(&self.text, text)
            && touched.wording().is_none_or(|wording| !contains_edits(&self.text, text, wording))
    }
}

/// An entry that takes the place of a requirement's text.
#[derive(Clone, Copy)]
pub struct TouchedRequirement<'a> {
    /// The requirement's name in the spec, before the delta's renames.
    pub name: &'a str,
    pub line: usize,
    /// None for a removal.
    pub block: Option<&'a Block>,
}

impl<'a> TouchedRequirement<'a> {
    /// The requirement's name before and after the delta's renames.
    pub fn names(&self) -> [&'a str; 2] {
        [self.name, self.block.map_or(self.name, |block| &block.name)]
    }

    pub fn wording(&self) -> Option<&'a str> {
        self.block.map(Block::content)
    }

    /// The requirement that it replaces, which has the new name if the rename was merged by hand.
    pub fn target<'s>(&self, spec: &'s Spec) -> Option<&'s Block> {
        self.names().into_iter().find_map(|name| spec.block(name))
    }

    pub fn changes_nothing(&self, current: &Block) -> bool {
        self.wording().is_some_and(|wording| same_words(wording, current.content()))
    }
}

pub fn touched_requirements(delta: &Delta) -> impl Iterator<Item = TouchedRequirement<'_>> {
    let modified =
        delta.modified.iter().map(|block| (&block.name, block.lines.start, Some(&**block)));
    let removed = delta.removed.iter().map(|named| (&named.name, named.line, None));
    modified.chain(removed).map(|(name, line, block)| TouchedRequirement {
        name: delta.former_name(name),
        line,
        block,
    })
}

/// Whether an entry of `delta` would replace a text of `spec` with another.
fn needs_base(delta: &Delta, spec: &Spec) -> bool {
    touched_requirements(delta)
        .any(|one| one.target(spec).is_some_and(|now| !one.changes_nothing(now)))
}

/// The history, or none where there is none: outside a repository, or before its first commit.
type Loaded<'a> = Result<Option<History<'a>>, HistoryError>;

/// Finds the bases of the active changes' entries.
pub struct Bases<'a, 'scope> {
    history: LazyCell<Loaded<'a>, Box<dyn FnOnce() -> Loaded<'a> + 'scope>>,
    /// Used instead of `history` in a run that skips git's history.
    last_commit: Option<Result<LastCommit, HistoryError>>,
    archives: Archives<'a>,
}

impl<'a> Bases<'a, '_> {
    /// Runs `work`. If an entry of the changes that `is_chosen` picks will need the commit graph,
    /// git is asked for it meanwhile. `changes` are all the active ones.
    pub fn with<T>(
        tree: &'a Tree<'a>,
        changes: &'a [Arc<Change>],
        is_chosen: impl Fn(&Change) -> bool,
        work: impl FnOnce(&Bases) -> T,
    ) -> T {
        let needs_history = |delta: &Delta| matches!(tree.spec(&delta.spec), Ok(Some(spec)) if needs_base(delta, &spec));
        let mut chosen = changes.iter().filter(|one| is_chosen(one)).flat_map(|one| &one.deltas);
        let is_needed = chosen.any(|delta| needs_history(delta));
        let last_commit = tree.view.skips_history().then(|| LastCommit::read(tree, changes));
        let read = move || {
            if tree.view.skips_history() { Ok(None) } else { Committed::load(tree, changes) }
        };
        thread::scope(|scope| {
            let reading = is_needed.then(|| thread::Builder::new().spawn_scoped(scope, read));
            let load = move || {
                let committed = match reading {
                    Some(Ok(thread)) => {
                        thread.join().unwrap_or_else(|cause| panic::resume_unwind(cause))
                    }
                    _ => read(),
                };
                Ok(committed?.map(|git| History::new(Snapshots::new(tree, changes, git))))
            };
            work(&Bases {
                history: LazyCell::new(Box::new(load)),
                last_commit,
                archives: Archives::new(tree),
            })
        })
    }

    /// The base of an entry that would replace `current`. It is none where no history exists and
    /// nothing else suggests one, and an error where history exists and git cannot give it.
    pub fn find(
        &self,
        change: &Change,
        base_file: &BaseFile,
        delta: &Delta,
        touched: &TouchedRequirement,
        current: &Block,
    ) -> Result<Option<Base>, HistoryError> {
        let stored = base_file.stored(&delta.spec, touched.names());
        let from_record =
            || stored.as_ref().map(|one| Trace::from_stored(one, Revision::Uncommitted));
        let (mut trace, mut error) = match self.trace_in_git(base_file, delta, touched) {
            Ok(trace) => (trace.or_else(from_record), None),
            Err(error) => (from_record(), Some(error)),
        };
        if let (None, Some(last_commit)) = (&trace, &self.last_commit) {
            trace = last_commit.as_ref().map_err(Clone::clone)?.trace(delta, touched.name);
        }
        if let Some(trace) = &mut trace {
            // Archives that were never committed, or that a shallow clone lacks, changed it too.
            if stored.as_ref().is_some_and(|stored| stored.confirmations == 0) {
                for text in
                    self.archives.successors(change, &delta.spec, &current.name, &trace.text)
                {
                    trace.spec_changed(Revision::Uncommitted, text.into());
                }
            }
            trace.spec_changed(Revision::Uncommitted, current.content().into());
            trace.advance(touched.wording().map(Arc::from).as_ref());
            if trace.is_recorded {
                return Ok(Some(trace.base()));
            }
            if trace.is_cut_short {
                error = Some(HistoryError::Shallow);
            }
        }
        let base = trace.map(|trace| trace.base());
        let is_stale = |base: &Base| base.is_stale(touched, current);
        if base.as_ref().is_some_and(is_stale) || self.last_commit.is_some() {
            return Ok(base);
        }
        // A rebase, a squash or a late commit makes git show an entry as newer than it is.
        let git = self.history.iter().flatten().next().map(|history| history.snapshots.git.version);
        let by_archive = self.archives.base(change, delta, touched.name, touched.block, git);
        let source = Source::Guessed("the archived changes");
        match (by_archive.map(|text| Base { text, source }).filter(is_stale), error) {
            (Some(guess), _) => Ok(Some(guess)),
            (None, Some(error)) => Err(error),
            (None, None) => Ok(base),
        }
    }

    fn trace_in_git(
        &self,
        base_file: &BaseFile,
        delta: &Delta,
        touched: &TouchedRequirement,
    ) -> Result<Option<Trace>, HistoryError> {
        let Some(history) = self.history.as_ref().map_err(Clone::clone)? else { return Ok(None) };
        let Some(file) = history.snapshots.file_of(delta) else { return Ok(None) };
        let entry = Entry {
            revision: Revision::Uncommitted,
            file: file.clone(),
            names: touched.names().map(str::to_owned),
            wording: touched.wording().map(Arc::from),
            is_addition: false,
        };
        history.trace(&entry, base_file).map(Some)
    }
}
