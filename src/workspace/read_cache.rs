//! What has been read since the run last had nothing to do but wait. Steps that follow each other at
//! once mostly read the same files, and no edit can be said to have come between them.

use std::collections::HashMap;
use std::sync::Arc;

use super::facts::Moment;
use super::{Error, Hashed, Kind, Workspace, lock};
use crate::text::ContentHash;

const MAX_BYTES: usize = 32 << 20;

#[derive(Default)]
pub(super) struct ReadCache {
    /// How many [`ReadHold`]s there are. Without one, nothing is cached.
    holds: usize,
    /// How often the cache has been emptied.
    generation: u64,
    reads: Reads,
}

#[derive(Default)]
struct Reads {
    began: Moment,
    real_paths: HashMap<String, String>,
    listings: HashMap<String, Arc<[(String, Kind)]>>,
    contents: HashMap<String, Hashed>,
    /// Of the files whose bytes were not kept.
    hashes: HashMap<String, ContentHash>,
    bytes: usize,
}

impl ReadCache {
    /// The tables, if a read that began in `generation` may be added to them.
    fn reads_of(&mut self, generation: u64) -> Option<&mut Reads> {
        let is_open = self.holds > 0 && self.generation == generation;
        (is_open && self.reads.bytes < MAX_BYTES).then_some(&mut self.reads)
    }

    fn clear(&mut self) {
        self.generation += 1;
        self.reads = Reads::default();
    }
}

/// While there is one, nothing is read twice unless writes are committed or another program has run.
/// The run's isolation from other runs ends with the last one.
pub struct ReadHold {
    workspace: Arc<Workspace>,
    pub(super) moment: Moment,
}

impl Drop for ReadHold {
    fn drop(&mut self) {
        let mut cache = lock(&self.workspace.read_cache);
        cache.holds -= 1;
        if cache.holds == 0 {
            cache.clear();
            drop(cache);
            self.workspace.end_isolation();
        }
    }
}

impl Workspace {
    pub fn hold_reads(self: &Arc<Self>) -> ReadHold {
        let mut cache = lock(&self.read_cache);
        if cache.holds == 0 {
            cache.reads.began = Moment::default();
        }
        cache.holds += 1;
        ReadHold { workspace: self.clone(), moment: cache.reads.began }
    }

    /// Runs `work`, which must not wait, under a [`ReadHold`].
    pub fn with_read_cache<T>(self: &Arc<Self>, work: impl FnOnce() -> T) -> T {
        let _hold = self.hold_reads();
        work()
    }

    pub(super) fn forget_reads(&self) {
        lock(&self.run_cache).clear();
        lock(&self.read_cache).clear();
    }

    pub(super) fn resolve(&self, named: &str) -> Result<String, Error> {
        self.recall(|reads| &mut reads.real_paths, named, String::len, || self.disk.resolve(named))
    }

    pub(super) fn entries(&self, real: &str) -> Result<Arc<[(String, Kind)]>, Error> {
        self.recall(
            |reads| &mut reads.listings,
            real,
            |names| names.iter().map(|(name, _)| name.len() + 32).sum(),
            || self.disk.entries(real).map(Arc::from),
        )
    }

    /// Reads a file. What is read first is what a later write may replace.
    pub(super) fn content(&self, real: &str) -> Result<Hashed, Error> {
        let size = |content: &Hashed| content.as_ref().map_or(0, |(bytes, _)| bytes.len());
        self.recall(|reads| &mut reads.contents, real, size, || self.read_and_note(real))
    }

    /// Like [`Workspace::content`], but only the hash is cached. Keeping the bytes of a file beside
    /// its parsed text would double the memory.
    pub(super) fn content_once(&self, real: &str) -> Result<Hashed, Error> {
        let cache = lock(&self.read_cache);
        if let Some(known) = cache.reads.contents.get(real) {
            return Ok(known.clone());
        }
        let generation = cache.generation;
        drop(cache);
        let content = self.read_and_note(real)?;
        if let Some(reads) = lock(&self.read_cache).reads_of(generation) {
            match &content {
                Some((_, hash)) => drop(reads.hashes.insert(real.to_owned(), *hash)),
                None => drop(reads.contents.insert(real.to_owned(), None)),
            }
        }
        Ok(content)
    }

    pub(super) fn cached_hash(&self, real: &str) -> Option<ContentHash> {
        lock(&self.read_cache).reads.hashes.get(real).copied()
    }

    fn recall<T: Clone>(
        &self,
        table: fn(&mut Reads) -> &mut HashMap<String, T>,
        key: &str,
        size: impl FnOnce(&T) -> usize,
        read: impl FnOnce() -> Result<T, Error>,
    ) -> Result<T, Error> {
        let mut cache = lock(&self.read_cache);
        if let Some(known) = table(&mut cache.reads).get(key) {
            return Ok(known.clone());
        }
        let generation = cache.generation;
        drop(cache);
        let found = read()?;
        if let Some(reads) = lock(&self.read_cache).reads_of(generation) {
            reads.bytes += key.len() + size(&found);
            table(reads).insert(key.to_owned(), found.clone());
        }
        Ok(found)
    }
}
