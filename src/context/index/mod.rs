//! The search index: a cache of each file's words, keyed by content hash. The list of files and all
//! text come from the run's `View`, so no result depends on what is cached.

mod catalog;
mod document;
mod reader;
mod tables;
mod update;

use std::fs;
use std::path::Path;
use std::sync::{Arc, Mutex};

use rusqlite::{Connection, ErrorCode, TransactionBehavior};

use super::rank::Query;
use crate::storage::lock;
use crate::text::glob::Globs;
use crate::workspace::{ProjectFs, View};
use reader::{Reader, SharedConnection};

pub use catalog::Catalog;
pub use document::{ContentKey, Document, Span};

/// The endings of generated files, which match many queries and explain nothing.
const GENERATED: [&str; 7] =
    [".lock", "-lock.json", "-lock.yaml", "go.sum", ".min.js", ".min.css", ".map"];

/// The files to search.
#[derive(Clone)]
pub struct Selection {
    pub include: Globs,
    pub exclude: Globs,
}

/// A word's positions among all the words of a catalog, sorted.
pub type Places = Arc<[u64]>;

/// The index's answer to one query.
#[derive(Default)]
pub struct Lookup {
    pub catalog: Arc<Catalog>,
    /// For each of the query's words.
    pub places: Vec<Places>,
    /// The files that were new or changed.
    pub indexed: Vec<String>,
}

impl Selection {
    pub fn holds(&self, path: &str) -> bool {
        self.include.matches(path) && !self.exclude.matches(path)
    }
}

/// Looks up the query's words in the selected files. The files are listed and indexed for the first
/// query, and again only when they may have changed.
pub fn look_up(
    disk: &ProjectFs,
    view: &View,
    selection: &Selection,
    query: &Query,
) -> Result<Lookup, String> {
    let Selection { include, exclude } = selection;
    let name = format!("search {:?} {:?}", include.patterns(), exclude.patterns());
    // Searches on two threads would each find the index locked by the other, and fall back on memory.
    static ONE_AT_A_TIME: Mutex<()> = Mutex::new(());
    let _turn = lock(&ONE_AT_A_TIME);
    let cached = view.cached_in_run::<Mutex<Option<Reader>>>(name);
    let mut cached = lock(&cached);
    // A reader that is outdated, or whose index has become busy or damaged, is dealt with below, as on a first query.
    if let Some(reader) = cached.as_mut()
        && let Ok(Some(lookup)) = reader.look_up(query)
    {
        return Ok(lookup);
    }
    *cached = None;
    let mut paths = view.find(include, exclude)?;
    paths.retain(|path| !GENERATED.iter().any(|ending| path.ends_with(ending)));
    tracing::debug!(files = paths.len(), "listed the files to search");
    let open =
        |connection, behavior| Reader::open(connection, behavior, view, selection, &paths, query);
    // With no files there is nothing to store, so the project is left without a state folder.
    let opened = if paths.is_empty() || !disk.keeps_caches {
        in_memory().and_then(|connection| open(connection, TransactionBehavior::Deferred))
    } else {
        on_disk_or_in_memory(disk, open)
    };
    let (reader, lookup) = opened.map_err(|cause| format!("cannot index the project: {cause}"))?;
    // After a cancellation every file seemed unreadable, which other steps must not be told.
    view.check_cancelled()?;
    *cached = Some(reader);
    Ok(lookup)
}

fn on_disk_or_in_memory<T>(
    disk: &ProjectFs,
    open: impl Fn(SharedConnection, TransactionBehavior) -> rusqlite::Result<T>,
) -> rusqlite::Result<T> {
    /// An in-memory index that replaces an unusable one for the rest of the process.
    static FALLBACK: Mutex<Option<SharedConnection>> = Mutex::new(None);

    // Once the index on disk has failed, skip it, or every search would wait for its lock again.
    let has_given_up = lock(&FALLBACK).is_some();
    if !has_given_up
        && disk.make_state_folder().is_ok()
        && let Some(opened) = on_disk(&super::state_folder(disk).join("index"), &open)
    {
        return Ok(opened);
    }
    let mut fallback = lock(&FALLBACK);
    let connection = fallback.take().map_or_else(in_memory, Ok)?;
    open(fallback.insert(connection).clone(), TransactionBehavior::Deferred)
}

fn in_memory() -> rusqlite::Result<SharedConnection> {
    Ok(Arc::new(Mutex::new(Connection::open_in_memory()?)))
}

/// Runs `open` on the index on disk, rebuilding a damaged one. `None` means that it is unusable.
fn on_disk<T>(
    folder: &Path,
    open: impl Fn(SharedConnection, TransactionBehavior) -> rusqlite::Result<T>,
) -> Option<T> {
    let attempt = |behavior| {
        let _ = fs::create_dir_all(folder);
        open(Arc::new(Mutex::new(tables::open(&folder.join("words.sqlite"))?)), behavior)
    };
    // Try a deferred transaction first, so that readers share the index. If it must write and the
    // index is busy, the retry below waits for the write lock.
    let fault = match attempt(TransactionBehavior::Deferred) {
        Ok(opened) => return Some(opened),
        Err(fault) => fault.sqlite_error_code(),
    };
    match fault {
        Some(ErrorCode::DatabaseBusy) => {}
        Some(ErrorCode::ReadOnly | ErrorCode::DiskFull) => return None,
        _ => fs::remove_dir_all(folder).ok()?,
    }
    attempt(TransactionBehavior::Immediate).ok()
}
