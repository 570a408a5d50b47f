//! The ways to stage a write in a [`Transaction`], each with its checks.

use std::sync::Arc;

use super::Transaction;
use crate::text::encoding;
use crate::workspace::files::MAX_FILE_SIZE;
use crate::workspace::project_fs::decode;
use crate::workspace::{Author, Content, Error, Kind, lock, path, path_policy};

impl Transaction {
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

    /// Writes a file exactly, or deletes it. This is for a tool that must match another program byte
    /// for byte, and that answers itself for what it replaces.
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

    /// Moves one file to a path where there is none.
    pub fn move_file(&self, from: &str, to: &str) -> Result<(), Error> {
        let (old, new) = (self.writable(from)?, self.writable(to)?);
        let content = self.content(&old)?.ok_or_else(|| Error::NotFound(old.clone()))?;
        if self.content(&new)?.is_some() {
            return Err(Error::ChangedMeanwhile(new));
        }
        self.prune([path::split(&old).0]);
        lock(&self.workspace.ledger).moved_from.insert(new.clone(), old.clone());
        self.stage(new, Some(content))?;
        self.stage(old, None)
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
                    Kind::Folder if !path_policy::is_git_data(&name) => folders.push(path),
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

    pub(in crate::workspace) fn writable(&self, path: &str) -> Result<String, Error> {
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
            let is_confined = lock(&self.state).owned.is_some();
            let mut state = lock(&self.view.state);
            // Writing the same text loses nothing, and is what a replayed conversation does.
            let is_same =
                |old: &[u8]| text.is_some_and(|text| encoding::encode_like(text, Some(old)) == old);
            let is_its_own = state.known.contains(real) || is_confined;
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

    pub(in crate::workspace) fn stage(&self, real: String, content: Content) -> Result<(), Error> {
        for conflict_check in self.and_callers().filter_map(|one| one.conflict_check.as_ref()) {
            conflict_check
                .conflict_check(&real)
                .map_err(|rival| Error::Contested { path: real.clone(), rival })?;
        }
        if let Some(watch_set) = &self.workspace.disk.watch_set {
            watch_set.note_own(&real);
        }
        lock(&self.view.state).pending.insert(real, content);
        Ok(())
    }
}
