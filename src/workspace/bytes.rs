//! Reading for tools that must match another program byte for byte, and so cannot go through text.

use std::path::Path;
use std::sync::Arc;
use std::time::SystemTime;

use super::{Content, Error, View, hashed};
use crate::text::ContentHash;

/// The result of [`View::peek_unless_known`].
pub(super) enum Peeked<T> {
    Absent,
    Known(T),
    New(Arc<[u8]>, ContentHash),
}

impl View {
    pub fn peek_bytes(&self, path: &str) -> Result<Content, Error> {
        self.peekable(path)?.map_or(Ok(None), |real| self.content(&real))
    }

    /// Reads a file for a caller that keeps what it makes of it, and that can tell by `known` whether
    /// it has done so for a content. The run then remembers only the file's hash.
    pub(super) fn peek_unless_known<T>(
        &self,
        path: &str,
        known: impl Fn(ContentHash) -> Option<T>,
    ) -> Result<Peeked<T>, Error> {
        let Some(real) = self.peekable(path)? else { return Ok(Peeked::Absent) };
        let content = match self.pending(&real) {
            Some(content) => hashed(content),
            None => {
                if let Some(value) = self.workspace.cached_hash(&real).and_then(&known) {
                    return Ok(Peeked::Known(value));
                }
                self.workspace.content_once(&real)?
            }
        };
        let Some((bytes, hash)) = content else { return Ok(Peeked::Absent) };
        Ok(known(hash).map_or(Peeked::New(bytes, hash), Peeked::Known))
    }

    /// Like [`View::readable`], but none for a hidden file that is not there, which keeps no secret.
    fn peekable(&self, path: &str) -> Result<Option<String>, Error> {
        match self.readable(path) {
            Err(Error::Fenced { .. }) if !self.exists(path) => Ok(None),
            real => real.map(Some),
        }
    }

    /// Tells a watcher and the cache of facts about a file outside the project that has been read.
    pub fn note_outer_file(&self, file: &Path) {
        self.workspace.disk.note_outer_file(file);
    }

    /// Like [`View::peek_text`], for a file that need not exist.
    pub fn peek_optional(&self, path: &str) -> Result<Option<String>, Error> {
        self.peek_bytes(path)?.map(|bytes| super::project_fs::decode(path, &bytes)).transpose()
    }

    /// Whether anything is at `path`, even something that the fence hides.
    pub fn exists(&self, path: &str) -> bool {
        match self.info(path) {
            Ok(found) => found.is_some(),
            Err(_) => self.workspace.disk.holds(path),
        }
    }

    /// When a file on the disk was last saved.
    pub fn modified(&self, path: &str) -> Option<SystemTime> {
        self.workspace.disk.modified(&self.readable(path).ok()?)
    }
}
