//! What has been read since the run last waited for anything. Steps that follow each other at once
//! mostly read the same files, and no edit can be said to have come between them.

use std::collections::HashMap;

use super::{Content, Error, Kind, Workspace, lock};

const MAX_BYTES: usize = 32 << 20;

#[derive(Default)]
pub(super) struct ReadCache {
    real_paths: HashMap<String, String>,
    listings: HashMap<String, Vec<(String, Kind)>>,
    contents: HashMap<String, Content>,
    bytes: usize,
}

impl Workspace {
    /// Within `work`, which must not wait, nothing is read twice unless writes are committed. The
    /// isolation from other runs that `work` takes ends with it.
    pub fn with_read_cache<T>(&self, work: impl FnOnce() -> T) -> T {
        *lock(&self.read_cache) = Some(ReadCache::default());
        let result = work();
        *lock(&self.read_cache) = None;
        self.end_isolation();
        result
    }

    pub(super) fn forget_reads(&self) {
        self.forget_derived();
        lock(&self.read_cache).iter_mut().for_each(|read_cache| *read_cache = ReadCache::default());
    }

    pub(super) fn resolve(&self, named: &str) -> Result<String, Error> {
        self.recall(
            |read_cache| &mut read_cache.real_paths,
            named,
            String::len,
            || self.disk.resolve(named),
        )
    }

    pub(super) fn entries(&self, real: &str) -> Result<Vec<(String, Kind)>, Error> {
        let size =
            |names: &Vec<(String, Kind)>| names.iter().map(|(name, _)| name.len() + 32).sum();
        self.recall(|read_cache| &mut read_cache.listings, real, size, || self.disk.entries(real))
    }

    /// Reads a file. What is read first is what a later write may replace.
    pub(super) fn content(&self, real: &str) -> Result<Content, Error> {
        let size = |content: &Content| content.as_ref().map_or(0, |bytes| bytes.len());
        self.recall(|read_cache| &mut read_cache.contents, real, size, || self.read_and_note(real))
    }

    fn recall<T: Clone>(
        &self,
        table: fn(&mut ReadCache) -> &mut HashMap<String, T>,
        key: &str,
        size: impl FnOnce(&T) -> usize,
        read: impl FnOnce() -> Result<T, Error>,
    ) -> Result<T, Error> {
        if let Some(known) = lock(&self.read_cache)
            .as_mut()
            .and_then(|read_cache| table(read_cache).get(key).cloned())
        {
            return Ok(known);
        }
        let found = read()?;
        if let Some(read_cache) =
            lock(&self.read_cache).as_mut().filter(|read_cache| read_cache.bytes < MAX_BYTES)
        {
            read_cache.bytes += key.len() + size(&found);
            table(read_cache).insert(key.to_owned(), found.clone());
        }
        Ok(found)
    }
}
