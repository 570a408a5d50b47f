//! What one step reads: the project, with the step's own pending writes on top. Only a
//! `Transaction` can write.

use std::collections::{BTreeSet, HashSet};
use std::sync::{Arc, Mutex};

use super::project_fs::decode;
use super::read_task::TaskState;
use super::{Content, Error, ReadSet, Seen, Workspace, Writes, lock, path};
use crate::text::{ContentHash, Source, encoding};

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Author {
    Workflow,
    /// May replace only what it has read.
    Model,
}

pub struct View {
    pub(super) workspace: Arc<Workspace>,
    /// The view of the step that called this step's workflow. Its pending writes show too.
    pub(super) caller: Option<Arc<View>>,
    pub author: Author,
    pub(super) state: Mutex<State>,
    pub(super) task: Option<TaskState>,
}

#[derive(Default)]
pub(super) struct State {
    pub pending: Writes,
    /// Files that a model has seen whole, or has written.
    pub known: HashSet<String>,
    /// What the step, or a step of a workflow that it called, has used, by the paths as named.
    pub inputs: ReadSet,
    /// Set in a view that leaves some files out: those, and the folders above them.
    pub hidden: Option<BTreeSet<String>>,
}

impl View {
    /// A view for a workflow's own reading, such as a template's.
    pub fn new(workspace: &Arc<Workspace>, caller: Option<&Arc<View>>) -> Arc<Self> {
        Arc::new(Self::unshared(workspace, caller, Author::Workflow))
    }

    pub(super) fn unshared(
        workspace: &Arc<Workspace>,
        caller: Option<&Arc<View>>,
        author: Author,
    ) -> Self {
        let (workspace, caller) = (workspace.clone(), caller.cloned());
        Self { workspace, caller, author, state: Mutex::default(), task: None }
    }

    /// Whether a model made the call, or called the workflow that makes it.
    pub fn serves_a_model(&self) -> bool {
        self.author == Author::Model || self.caller.as_deref().is_some_and(Self::serves_a_model)
    }

    /// Reads a file for whoever wrote the step, which entitles a model to replace it.
    pub fn read_text(&self, path: &str) -> Result<String, Error> {
        self.read_text_if(path, |_| true)
    }

    /// Reads a file for a tool's own use, such as a search.
    pub fn peek_text(&self, path: &str) -> Result<String, Error> {
        self.text(&self.readable(path)?)
    }

    /// Like [`View::peek_text`], with the means to say where a part of the text is in the file.
    pub fn source(&self, path: &str) -> Result<Arc<Source>, Error> {
        let parse = |bytes: &[u8]| {
            encoding::decode_strictly(bytes).map(|text| Arc::new(Source::decoded(path, text)))
        };
        let source = self.parsed(path, (), parse)?.ok_or_else(|| Error::NotFound(path.into()))?;
        Result::clone(&source).map_err(|cause| Error::NotText { path: path.into(), cause })
    }

    /// Like [`View::source`], with an empty text for a file that does not exist.
    pub fn source_or_empty(&self, path: &str) -> Result<Arc<Source>, Error> {
        match self.source(path) {
            Err(Error::NotFound(_)) => Ok(Arc::new(Source::new(path, ""))),
            read => read,
        }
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
            Ok((text, _)) => Seen::Present(ContentHash::of(text)),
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

    pub fn workspace(&self) -> &Workspace {
        &self.workspace
    }

    /// The real path of a file that the fence lets this step read.
    pub(super) fn readable(&self, path: &str) -> Result<String, Error> {
        self.check_cancelled()?;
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
        match (fenced, verdict) {
            // It was refused only because git could not be asked, so report that.
            (Err(_), Err(doubt)) => Err(ignores.note(doubt)),
            (fenced, _) => fenced,
        }
    }

    pub fn may_write(&self, path: &str) -> bool {
        self.fenced(path, |path| self.workspace.fence.check_write(path)).is_ok()
    }

    /// Both the name and what it links to must pass.
    pub(super) fn fenced(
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
        match self.pending(real) {
            Some(content) => Ok(content),
            None => Ok(self.workspace.content(real)?.map(|(bytes, _)| bytes)),
        }
    }
}
