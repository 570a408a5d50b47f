//! What has been read since the run last waited for anything. Steps that follow each other at once
//! mostly read the same files, and no edit can be said to have come between them.

use std::collections::HashMap;

use super::{Content, Error, Kind, Workspace, lock};

const MOST_BYTES: usize = 32 << 20;

#[derive(Default)]
pub(super) struct Memo {
    real_paths: HashMap<String, String>,
    listings: HashMap<String, Vec<(String, Kind)>>,
    contents: HashMap<String, Content>,
    bytes: usize,
}

impl Workspace {
    /// Within `work`, which must not wait, nothing is read twice unless writes have landed. The
    /// isolation from other runs that `work` takes ends with it.
    pub fn reading_once<T>(&self, work: impl FnOnce() -> T) -> T {
        *lock(&self.memo) = Some(Memo::default());
        let result = work();
        *lock(&self.memo) = None;
        self.end_isolation();
        result
    }

    pub(super) fn forget_reads(&self) {
        lock(&self.memo).iter_mut().for_each(|memo| *memo = Memo::default());
    }

    pub(super) fn resolve(&self, named: &str) -> Result<String, Error> {
        self.recall(|memo| &mut memo.real_paths, named, String::len, || self.disk.resolve(named))
    }

    pub(super) fn entries(&self, real: &str) -> Result<Vec<(String, Kind)>, Error> {
        let size =
            |names: &Vec<(String, Kind)>| names.iter().map(|(name, _)| name.len() + 32).sum();
        self.recall(|memo| &mut memo.listings, real, size, || self.disk.entries(real))
    }

    /// Reads a file. What is read first is what a later write may replace.
    pub(super) fn content(&self, real: &str) -> Result<Content, Error> {
        let size = |content: &Content| content.as_ref().map_or(0, |bytes| bytes.len());
        self.recall(|memo| &mut memo.contents, real, size, || self.content_in_sight(real))
    }

    fn recall<T: Clone>(
        &self,
        table: fn(&mut Memo) -> &mut HashMap<String, T>,
        key: &str,
        size: impl FnOnce(&T) -> usize,
        read: impl FnOnce() -> Result<T, Error>,
    ) -> Result<T, Error> {
        if let Some(known) =
            lock(&self.memo).as_mut().and_then(|memo| table(memo).get(key).cloned())
        {
            return Ok(known);
        }
        let found = read()?;
        if let Some(memo) = lock(&self.memo).as_mut().filter(|memo| memo.bytes < MOST_BYTES) {
            memo.bytes += key.len() + size(&found);
            table(memo).insert(key.to_owned(), found.clone());
        }
        Ok(found)
    }
}
