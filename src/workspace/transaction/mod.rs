//! A step's writes, which are staged and then committed together or rolled back.

mod fixes;
mod staging;

use std::mem;
use std::ops::Deref;
use std::sync::{Arc, Mutex};

use super::journal::Epilogue;
use super::{Author, Error, ReadSet, StoreFile, View, Workspace, WriteTarget, Writes, lock};
use crate::text::glob::Globs;

pub use fixes::{FixBatch, Unapplied};

/// Lets the engine, which knows the order of steps, refuse a second writer of one path.
pub trait ConflictCheck: Send + Sync {
    /// The error names the rival and the fix.
    fn conflict_check(&self, path: &str) -> Result<(), String>;
}

/// The only way to write. It reads as its [`View`] does, which shows the staged writes.
pub struct Transaction {
    pub view: Arc<View>,
    /// That of the step that called this step's workflow. Writes are handed to it on success.
    pub(super) caller: Option<Arc<Transaction>>,
    conflict_check: Option<Box<dyn ConflictCheck>>,
    pub(super) state: Mutex<State>,
}

#[derive(Default)]
pub(super) struct State {
    /// What early commits replaced, to be put back if the step fails.
    pub replaced: Writes,
    /// If set, a model may write these and nothing else.
    owned: Option<Globs>,
    has_gone_outside: bool,
    has_turn: bool,
    locks: Vec<Box<dyn Send>>,
    /// To be written with the commit.
    records: Vec<StoreFile>,
}

impl Deref for Transaction {
    type Target = View;

    fn deref(&self) -> &View {
        &self.view
    }
}

impl Transaction {
    pub fn begin(
        workspace: &Arc<Workspace>,
        caller: Option<&Arc<Transaction>>,
        author: Author,
        conflict_check: Option<Box<dyn ConflictCheck>>,
    ) -> Arc<Self> {
        let view = Arc::new(View::unshared(workspace, caller.map(|caller| &caller.view), author));
        Arc::new(Self { view, caller: caller.cloned(), conflict_check, state: Mutex::default() })
    }

    /// One that belongs to no step.
    pub fn outermost(workspace: &Arc<Workspace>) -> Arc<Self> {
        Self::begin(workspace, None, Author::Workflow, None)
    }

    /// One whose writes pass to this one if it is committed, and are forgotten if it is dropped.
    pub fn nested(self: &Arc<Self>) -> Arc<Self> {
        Self::begin(&self.workspace, Some(self), self.author, None)
    }

    /// Has `preview`, which must be new and in memory, show the files as this transaction does.
    pub fn show_in(&self, preview: &Workspace) {
        let ledger = lock(&self.workspace.ledger);
        let mut writes = match self.workspace.target {
            WriteTarget::InMemory => ledger.committed.clone(),
            WriteTarget::OnDisk => Writes::new(),
        };
        writes.extend(lock(&self.view.state).pending.clone());
        let mut shown = lock(&preview.ledger);
        shown.prunable.clone_from(&ledger.prunable);
        shown.originals.clone_from(&writes);
        shown.committed = writes;
    }

    pub(super) fn and_callers(&self) -> impl Iterator<Item = &Self> {
        std::iter::successors(Some(self), |one| one.caller.as_deref())
    }

    /// Like [`View::inputs`], but a file that the step then changed itself counts as it is now.
    pub fn inputs_after_own_writes(&self) -> ReadSet {
        let mut inputs = self.inputs();
        for (path, seen) in &mut inputs.contents {
            if self.is_own_doing(path) {
                *seen = self.text_hash(path);
            }
        }
        for (path, seen) in &mut inputs.kinds {
            if self.is_own_doing(path) {
                *seen = self.kind_of(path);
            }
        }
        inputs
    }

    fn is_own_doing(&self, path: &str) -> bool {
        let Ok(real) = self.readable(path) else { return false };
        lock(&self.view.state).pending.contains_key(&real)
            || lock(&self.state).replaced.contains_key(&real)
            || self.workspace.was_changed_by_an_effect(&lock(&self.workspace.ledger), &real)
    }

    /// From now on a model may replace these files unread, and write no other.
    pub fn confine_to(&self, owned: Globs) {
        lock(&self.state).owned = Some(owned);
    }

    /// Whether another program has been called, in a run that is no preview.
    pub fn has_gone_outside(&self) -> bool {
        lock(&self.state).has_gone_outside
    }

    /// Whether committing would make any write final.
    pub fn has_writes(&self) -> bool {
        !lock(&self.view.state).pending.is_empty() || !lock(&self.state).replaced.is_empty()
    }

    /// Writes `record` as a part of the commit that makes the step's writes final, which in a
    /// preview is never.
    pub fn record_on_commit(&self, record: StoreFile) {
        lock(&self.state).records.push(record);
    }

    /// The step succeeded: its writes are committed together, or pass to its caller.
    pub fn commit(&self) -> Result<(), Error> {
        let mut state = lock(&self.state);
        let pending = mem::take(&mut lock(&self.view.state).pending);
        if let Some(caller) = &self.caller {
            lock(&caller.view.state).pending.extend(pending);
            let mut caller = lock(&caller.state);
            caller.records.append(&mut state.records);
            keep_oldest(&mut caller.replaced, mem::take(&mut state.replaced));
        } else {
            let finishes = self.workspace.finished_writes(&state.replaced);
            let epilogue = Epilogue { records: mem::take(&mut state.records), finishes };
            let committed = self.workspace.commit(&pending, &epilogue);
            if matches!(committed, Ok(_) | Err(Error::Unrecorded(_) | Error::HalfCommitted(_))) {
                state.replaced.clear();
            }
            committed?;
        }
        Ok(())
    }

    /// Puts pending writes on the disk, for another program that can see nothing else. Returns
    /// whether that changed a file.
    pub fn flush_for_subprocess(&self) -> Result<bool, Error> {
        if self.workspace.target == WriteTarget::InMemory {
            return Ok(false);
        }
        let by_caller =
            self.caller.as_ref().map_or(Ok(false), |caller| caller.flush_for_subprocess())?;
        let mut state = lock(&self.state);
        let pending = &mut lock(&self.view.state).pending;
        self.workspace.note_unfinished(pending)?;
        let replaced = self.workspace.commit(pending, &Epilogue::default())?;
        let has_changed = by_caller || !replaced.is_empty();
        pending.clear();
        state.has_gone_outside = true;
        keep_oldest(&mut state.replaced, replaced);
        Ok(has_changed)
    }

    /// Drops pending writes and puts back what was committed early. Returns what could not be put back.
    pub fn roll_back(&self) -> Vec<Error> {
        lock(&self.view.state).pending.clear();
        let State { replaced, has_gone_outside, .. } = mem::take(&mut *lock(&self.state));
        // A program that was stopped at a time limit may have changed files too.
        if has_gone_outside {
            self.workspace.forget_reads();
        }
        let mut errors = Vec::new();
        let put_back = |files: &Writes| self.workspace.commit(files, &Epilogue::default());
        if !replaced.is_empty() && put_back(&replaced).is_err() {
            // One file that was edited meanwhile must not hold back the others.
            let each = replaced.clone().into_iter().map(|one| put_back(&[one].into()));
            errors.extend(each.filter_map(Result::err));
        }
        // What the disk refused stays in the undo log, for the next run to try.
        if errors.iter().all(|error| matches!(error, Error::ChangedMeanwhile(_))) {
            let finished = self.workspace.finished_writes(&replaced);
            errors.extend(self.workspace.note_finished(finished.as_ref()).err());
        }
        errors
    }

    /// Keeps a lock until the step's writes are committed or dropped, and reads afresh under it.
    pub fn hold(&self, held: Box<dyn Send>) {
        self.workspace.forget_reads();
        lock(&self.state).locks.push(held);
    }

    /// Like [`Transaction::hold`], for the lock that gives the step its turn to write.
    pub fn hold_turn(&self, turn: Box<dyn Send>) {
        self.hold(turn);
        lock(&self.state).has_turn = true;
    }

    pub fn has_turn(&self) -> bool {
        lock(&self.state).has_turn
    }

    pub fn pending_paths(&self) -> Vec<String> {
        lock(&self.view.state).pending.keys().cloned().collect()
    }
}

fn keep_oldest(replaced: &mut Writes, later: Writes) {
    for (path, content) in later {
        replaced.entry(path).or_insert(content);
    }
}
