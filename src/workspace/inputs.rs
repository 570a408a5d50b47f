//! The files that a step's result was made from, for its receipt.

use std::sync::Arc;

use super::{Error, Kind, ReadSet, Seen, View, lock, path};
use crate::text::{ContentHash, encoding};

impl View {
    /// The files that the step, or a workflow that it called, has read or tested for, as they were
    /// at that time.
    pub fn inputs(&self) -> ReadSet {
        lock(&self.state).inputs.clone()
    }

    /// Hashes the text where there is one, so that a checkout with other line ends is no edit.
    pub fn text_hash(&self, path: &str) -> Seen<ContentHash> {
        Seen::of(&self.peek_bytes(path), |bytes| match encoding::decode(bytes) {
            Ok(text) => ContentHash::of(text),
            Err(_) => ContentHash::of(bytes),
        })
    }

    pub fn kind_of(&self, path: &str) -> Seen<Kind> {
        Seen::of(&self.info(path), |(kind, _)| *kind)
    }

    /// Tests for a file on behalf of whoever wrote the step.
    pub fn is_file(&self, path: &str) -> Result<bool, Error> {
        let found = self.info(path);
        let named = path::normalize(path)?;
        self.note_input(|inputs| inputs.note_kind(&named, Seen::of(&found, |(kind, _)| *kind)));
        Ok(matches!(found?, Some((Kind::File, _))))
    }

    /// Notes an input of this step and of those that called it. It stays noted if this step fails.
    pub fn note_input(&self, note: impl Fn(&mut ReadSet)) {
        let mut state = lock(&self.state);
        note(&mut state.inputs);
        if let Some(caller) = self.caller.as_ref().filter(|_| state.hidden.is_none()) {
            caller.note_input(note);
        }
    }

    /// A view in which `files` do not exist. What it reads is nobody's input.
    pub fn without(self: &Arc<Self>, files: &[String]) -> Arc<Self> {
        let view = Self::new(&self.workspace, Some(self));
        let mut state = lock(&view.state);
        state.pending.extend(files.iter().map(|file| (file.clone(), None)));
        let trees = files.iter().flat_map(|file| path::upwards(file));
        state.hidden = Some(trees.filter(|tree| !tree.is_empty()).map(str::to_owned).collect());
        drop(state);
        view
    }

    /// Whether `path` is one of the files that the view is without, or a folder above one.
    pub(super) fn is_hidden(&self, path: &str) -> bool {
        match &self.caller {
            Some(step) if self.task.is_some() => step.is_hidden(path),
            _ => lock(&self.state).hidden.as_ref().is_some_and(|hidden| hidden.contains(path)),
        }
    }
}
