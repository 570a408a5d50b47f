//! One step's sight of the workspace: the project, with the step's own pending writes on top.

use std::collections::{BTreeSet, HashSet};
use std::mem;
use std::sync::{Arc, Mutex};

use super::files::MAX_FILE_SIZE;
use super::journal::Epilogue;
use super::project_fs::decode;
use super::{Content, Error, ReadSet, Seen, StoreFile, Workspace, WriteTarget, Writes, lock, path};
use crate::text::encoding;
use crate::text::glob::Globs;

/// Lets the engine, which knows the order of steps, refuse a second writer of one path.
pub trait ConflictCheck: Send + Sync {
    /// The error names the rival and the fix.
    fn conflict_check(&self, path: &str) -> Result<(), String>;
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Author {
    Workflow,
    /// May replace only what it has read.
    Model,
}

pub struct View {
    pub(super) workspace: Arc<Workspace>,
    /// The view of the step that called this step's workflow. Writes are handed to it on success.
    pub(super) caller: Option<Arc<View>>,
    pub author: Author,
    conflict_check: Option<Box<dyn ConflictCheck>>,
    pub(super) state: Mutex<State>,
}

#[derive(Default)]
pub(super) struct State {
    pub pending: Writes,
    /// What early landings replaced, to be put back if the step fails.
    pub replaced: Writes,
    /// Files that a model has seen whole, or has written.
    known: HashSet<String>,
    /// What the step, or a step of a workflow that it called, has used, by the paths as named.
    pub inputs: ReadSet,
    /// Set in a view that leaves some files out: those, and the folders above them.
    pub hidden: Option<BTreeSet<String>>,
    /// If set, a model may write these and nothing else.
    owned: Option<Globs>,
    has_gone_outside: bool,
    has_turn: bool,
    locks: Vec<Box<dyn Send>>,
    /// To be written with the commit.
    records: Vec<StoreFile>,
}

impl View {
    pub fn new(
        workspace: &Arc<Workspace>,
        caller: Option<&Arc<View>>,
        author: Author,
        conflict_check: Option<Box<dyn ConflictCheck>>,
    ) -> Arc<Self> {
        let (workspace, caller) = (workspace.clone(), caller.cloned());
        Arc::new(Self { workspace, caller, author, conflict_check, state: Mutex::default() })
    }

    /// Reads a file for whoever wrote the step, which entitles a model to replace it.
    pub fn read_text(&self, path: &str) -> Result<String, Error> {
        self.read_text_if(path, |_| true)
    }

    /// Reads a file for a tool's own use, such as a search.
    pub fn peek_text(&self, path: &str) -> Result<String, Error> {
        self.text(&self.readable(path)?)
    }

    /// Reads a file, which counts as read only if a model will be `shown_whole` of it.
    pub fn read_text_if(
        &self,
        path: &str,
        shown_whole: impl FnOnce(&str) -> bool,
    ) -> Result<String, Error> {
        let named = path::normalize(path)?;
        let read = self.readable(path).and_then(|real| Ok((self.text(&real)?, real)));
        let seen = match &read {
            Ok((text, _)) => Seen::Present(blake3::hash(text.as_bytes())),
            Err(_) => self.text_hash(path),
        };
        self.note_input(|inputs| inputs.note_content(&named, seen.clone()));
        let (text, real) = read?;
        if self.author == Author::Workflow {
            lock(&self.workspace.ledger).used.insert(real);
        } else if shown_whole(&text) {
            lock(&self.state).known.insert(real);
        }
        Ok(text)
    }

    fn text(&self, real: &str) -> Result<String, Error> {
        decode(real, &self.content(real)?.ok_or_else(|| Error::NotFound(real.to_owned()))?)
    }

    /// From now on a model may replace these files unread, and write no other.
    pub fn confine_to(&self, owned: Globs) {
        lock(&self.state).owned = Some(owned);
    }

    pub fn workspace(&self) -> &Workspace {
        &self.workspace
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

    /// The step succeeded: its writes land together, or pass to its caller.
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

    /// Drops pending writes and puts back what landed early. Returns what could not be put back.
    pub fn roll_back(&self) -> Vec<Error> {
        let State { replaced, .. } = mem::take(&mut *lock(&self.state));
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

    /// Keeps a lock until the step's writes have landed or been dropped, and reads afresh under it.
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

    /// The real path of a file that the fence lets this step read.
    pub(super) fn readable(&self, path: &str) -> Result<String, Error> {
        self.fenced(path, |path| self.check_read(path))
    }

    pub fn check_read(&self, path: &str) -> Result<(), Error> {
        // What the run wrote itself is no secret to it, even in an ignored folder.
        let ignores = &self.workspace.ignores;
        let mut verdict = Ok(false);
        let fenced = self.workspace.fence.check_read(path, || {
            verdict = ignores.is_ignored(path, false);
            !matches!(verdict, Ok(false)) && !self.created(path)
        });
        fenced.map_err(|refusal| verdict.map_or_else(|doubt| ignores.note(doubt), |_| refusal))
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

    /// Both the name and what it links to must pass.
    fn fenced(
        &self,
        path: &str,
        check: impl Fn(&str) -> Result<(), Error>,
    ) -> Result<String, Error> {
        let named = path::normalize(path)?;
        check(&named)?;
        let real = self.workspace.resolve(&named)?;
        if real != named {
            check(&real)?;
        }
        Ok(real)
    }

    /// Whether this run supplied the whole of the file.
    fn created(&self, real: &str) -> bool {
        self.pending(real).is_some() || lock(&self.workspace.ledger).committed.contains_key(real)
    }

    pub(super) fn pending(&self, real: &str) -> Option<Content> {
        let own = lock(&self.state).pending.get(real).cloned();
        own.or_else(|| self.caller.as_ref()?.pending(real))
    }

    pub(super) fn content(&self, real: &str) -> Result<Content, Error> {
        self.pending(real).map_or_else(|| self.workspace.content(real), Ok)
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
