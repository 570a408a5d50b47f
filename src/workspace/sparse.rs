//! A sparse checkout, read as if it were a full one: what the disk lacks comes from git's index.

use std::collections::BTreeMap;
use std::path::PathBuf;
use std::sync::OnceLock;
use std::time::SystemTime;

use super::Error;
use super::files::{Files, Folder, Kind};
use super::git::StoredFiles;

pub(super) struct SparseCheckout {
    root: PathBuf,
    disk: Folder,
    left_out: OnceLock<Result<StoredFiles, String>>,
}

impl SparseCheckout {
    pub fn new(root: PathBuf, disk: Folder) -> Self {
        Self { root, disk, left_out: OnceLock::new() }
    }

    /// The files that git has been told not to put on the disk.
    fn left_out(&self) -> Result<&StoredFiles, Error> {
        let index = self.left_out.get_or_init(|| StoredFiles::skipped(&self.root));
        index.as_ref().map_err(|cause| Error::SparseUnknown(cause.clone()))
    }

    /// Where `path` is read from. A file on the disk wins, as it does for git.
    fn source_of(&self, path: &str) -> Result<&dyn Files, Error> {
        let is_left_out =
            !path.is_empty() && !self.disk.holds(path) && self.left_out()?.holds(path);
        Ok(if is_left_out { self.left_out()? } else { &self.disk })
    }
}

impl Files for SparseCheckout {
    fn resolve(&self, path: &str) -> Result<String, Error> {
        let real = self.disk.resolve(path)?;
        if real.is_empty() || self.disk.holds(&real) {
            Ok(real)
        } else {
            self.left_out()?.resolve(&real)
        }
    }

    fn holds(&self, path: &str) -> bool {
        self.source_of(path).is_ok_and(|source| source.holds(path))
    }

    fn is_link(&self, path: &str) -> bool {
        self.source_of(path).is_ok_and(|source| source.is_link(path))
    }

    fn kind(&self, real: &str) -> Result<Option<(Kind, u64)>, Error> {
        self.source_of(real)?.kind(real)
    }

    fn read(&self, real: &str) -> Result<Option<Vec<u8>>, Error> {
        self.source_of(real)?.read(real)
    }

    fn entries(&self, folder: &str) -> Result<Vec<(String, Kind)>, Error> {
        let mut entries: BTreeMap<_, _> = self.left_out()?.entries(folder)?.into_iter().collect();
        entries.extend(self.disk.entries(folder)?);
        Ok(entries.into_iter().collect())
    }

    fn modified(&self, real: &str) -> Option<SystemTime> {
        self.disk.modified(real)
    }

    fn stamp(&self, path: &str) -> Option<[u8; 32]> {
        self.disk.stamp(path)
    }

    /// Git would not notice the change, and `git commit -a` would leave it out.
    fn check_changeable(&self, real: &str) -> Result<(), Error> {
        if !self.disk.holds(real) && self.left_out()?.holds(real) {
            return Err(Error::OutsideSparseCheckout(real.to_owned()));
        }
        Ok(())
    }
}
