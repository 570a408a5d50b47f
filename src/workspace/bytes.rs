//! For tools that must match another program byte for byte, and so cannot go through text. They
//! answer for what they replace themselves; the fence and the check for edits apply as ever.

use std::path::Path;
use std::sync::Arc;
use std::time::SystemTime;

use super::{Content, Error, Kind, View, hashed, lock, path};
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

    /// Writes a file exactly, or deletes it.
    pub fn put_bytes(&self, path: &str, bytes: Option<&[u8]>) -> Result<(), Error> {
        let real = self.writable(path)?;
        self.content(&real)?;
        self.stage(real, bytes.map(Into::into))
    }

    /// Lets these folders go once nothing is left in them.
    pub fn prune<'a>(&self, folders: impl IntoIterator<Item = &'a str>) {
        let real =
            folders.into_iter().filter_map(|folder| self.workspace.disk.resolve(folder).ok());
        lock(&self.workspace.ledger).prunable.extend(real);
    }

    /// Moves all that is in a folder, also what the fence hides, since none of it is shown.
    pub fn move_folder(&self, from: &str, to: &str) -> Result<(), Error> {
        let (from, to) = (self.writable(from)?, self.writable(to)?);
        let (mut files, mut folders, mut next) = (Vec::new(), vec![from.clone()], 0);
        while let Some(folder) = folders.get(next).cloned() {
            next += 1;
            for (name, kind) in self.unfenced_entries(&folder)? {
                let path = path::join(&folder, &name);
                match kind {
                    Kind::Folder if !super::path_policy::is_git_data(&name) => folders.push(path),
                    Kind::File if !self.workspace.disk.is_link(&path) => {
                        files.push((self.content(&path)?, path))
                    }
                    _ => return Err(Error::NotAFile(path)),
                }
            }
        }
        for (content, old) in files {
            let new = format!("{to}{}", &old[from.len()..]);
            if self.content(&new)?.is_some() {
                return Err(Error::ChangedMeanwhile(new));
            }
            lock(&self.workspace.ledger).moved_from.insert(new.clone(), old.clone());
            self.stage(new, content)?;
            self.stage(old, None)?;
        }
        self.prune(folders.iter().map(String::as_str));
        Ok(())
    }
}
