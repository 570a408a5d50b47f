//! A step's writes, which are staged in its [`View`] and then committed together or rolled back.

use std::mem;
use std::sync::Arc;

use super::files::MAX_FILE_SIZE;
use super::journal::Epilogue;
use super::project_fs::decode;
use super::view::State;
use super::{Author, Content, Error, StoreFile, View, WriteTarget, Writes, lock, path};
use crate::text::encoding;
use crate::text::glob::Globs;

impl View {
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
        let state = lock(&self.state);
        !state.pending.is_empty() || !state.replaced.is_empty()
    }

    /// Writes `record` as a part of the commit that makes the step's writes final, which in a
    /// preview is never.
    pub fn record_on_commit(&self, record: StoreFile) {
        lock(&self.state).records.push(record);
    }

    /// Returns whether the file changes.
    pub fn write_text(&self, path: &str, text: &str) -> Result<bool, Error> {
        let real = self.writable(path)?;
        let old = self.replaceable(&real, Some(text))?;
        self.stage_text(real, text, &old)
    }

    /// Changes a file through `edit`, which sees all of it, so that nothing is lost unseen.
    pub fn edit_text<E: From<Error>>(
        &self,
        path: &str,
        edit: impl FnOnce(&str) -> Result<String, E>,
    ) -> Result<bool, E> {
        self.readable(path)?;
        let real = self.writable(path)?;
        let old = self.content(&real)?;
        let text = decode(&real, old.as_ref().ok_or_else(|| Error::NotFound(real.clone()))?)?;
        Ok(self.stage_text(real, &edit(&text)?, &old)?)
    }

    pub fn delete(&self, path: &str) -> Result<(), Error> {
        let named = path::normalize(path)?;
        if self.workspace.disk.is_link(&named) {
            return Err(Error::NotAFile(named));
        }
        let real = self.writable(path)?;
        self.replaceable(&real, None)?.ok_or(Error::NotFound(named))?;
        self.stage(real, None)
    }

    /// The step succeeded: its writes are committed together, or pass to its caller.
    pub fn commit(&self) -> Result<(), Error> {
        let mut state = lock(&self.state);
        let pending = mem::take(&mut state.pending);
        if let Some(caller) = &self.caller {
            let mut caller = lock(&caller.state);
            caller.pending.extend(pending);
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
        self.workspace.note_unfinished(&state.pending)?;
        let replaced = self.workspace.commit(&state.pending, &Epilogue::default())?;
        let has_changed = by_caller || !replaced.is_empty();
        state.pending.clear();
        state.has_gone_outside = true;
        keep_oldest(&mut state.replaced, replaced);
        Ok(has_changed)
    }

    /// Drops pending writes and puts back what was committed early. Returns what could not be put back.
    pub fn roll_back(&self) -> Vec<Error> {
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

    /// Like [`View::hold`], for the lock that gives the step its turn to write.
    pub fn hold_turn(&self, turn: Box<dyn Send>) {
        self.hold(turn);
        lock(&self.state).has_turn = true;
    }

    pub fn has_turn(&self) -> bool {
        lock(&self.state).has_turn
    }

    pub fn pending_paths(&self) -> Vec<String> {
        lock(&self.state).pending.keys().cloned().collect()
    }

    pub(super) fn writable(&self, path: &str) -> Result<String, Error> {
        if path.ends_with('/') {
            return Err(Error::NotAFile(path.to_owned()));
        }
        let named = path::normalize(path)?;
        if lock(&self.state).owned.as_ref().is_some_and(|owned| !owned.matches(&named)) {
            return Err(Error::NotOwned(named));
        }
        self.fenced(path, |path| self.workspace.fence.check_write(path))
    }

    /// What writing `text`, or deleting, would replace.
    fn replaceable(&self, real: &str, text: Option<&str>) -> Result<Content, Error> {
        let old = self.pending(real).map_or_else(|| self.workspace.content_to_replace(real), Ok)?;
        if self.author == Author::Model {
            let mut state = lock(&self.state);
            // Writing the same text loses nothing, and is what a replayed conversation does.
            let is_same =
                |old: &[u8]| text.is_some_and(|text| encoding::encode_like(text, Some(old)) == old);
            let is_its_own = state.known.contains(real) || state.owned.is_some();
            if old.as_deref().is_some_and(|old| !is_its_own && !is_same(old)) {
                return Err(Error::Unread(real.to_owned()));
            }
            state.known.insert(real.to_owned());
        }
        Ok(old)
    }

    fn stage_text(&self, real: String, text: &str, old: &Content) -> Result<bool, Error> {
        let new: Arc<[u8]> = encoding::encode_like(text, old.as_deref()).into();
        if new.len() as u64 > MAX_FILE_SIZE {
            return Err(Error::TooLarge { path: real, limit: MAX_FILE_SIZE });
        }
        let changes = old.as_ref() != Some(&new);
        self.stage(real, Some(new))?;
        Ok(changes)
    }

    pub(super) fn stage(&self, real: String, content: Content) -> Result<(), Error> {
        let views = std::iter::successors(Some(self), |view| view.caller.as_deref());
        for conflict_check in views.filter_map(|view| view.conflict_check.as_ref()) {
            conflict_check
                .conflict_check(&real)
                .map_err(|rival| Error::Contested { path: real.clone(), rival })?;
        }
        self.workspace.disk.watch_set.iter().for_each(|record| record.note_own(&real));
        lock(&self.state).pending.insert(real, content);
        Ok(())
    }
}

fn keep_oldest(replaced: &mut Writes, later: Writes) {
    for (path, content) in later {
        replaced.entry(path).or_insert(content);
    }
}
