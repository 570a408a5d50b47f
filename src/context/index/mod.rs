//! The search index: a cache of each file's words, keyed by content hash. The list of files and all
//! text come from the run's `View`, so no result depends on what is cached.

mod document;
mod tables;
mod update;

use std::fs;
use std::path::Path;
use std::sync::Mutex;

use rusqlite::{Connection, ErrorCode, TransactionBehavior};

use super::rank::Query;
use crate::config::STATE_FOLDER;
use crate::storage::lock;
use crate::text::glob::Globs;
use crate::workspace::{ProjectFs, View};

pub use document::{ContentKey, Document, Span};

/// The endings of generated files, which match many queries and explain nothing.
const GENERATED: [&str; 7] =
    [".lock", "-lock.json", "-lock.yaml", "go.sum", ".min.js", ".min.css", ".map"];

/// The files to search.
pub struct Selection {
    pub include: Globs,
    pub exclude: Globs,
}

/// The index's answer to one query.
#[derive(Default)]
pub struct Lookup {
    /// Sorted by path.
    pub documents: Vec<Document>,
    /// For each query word, its sorted positions in the words of all the documents laid end to end.
    pub places: Vec<Vec<u64>>,
    /// The files that were new or changed.
    pub indexed: Vec<String>,
    pub too_large: Vec<String>,
    /// The files that could not be read, each with the reason.
    pub unreadable: Vec<(String, String)>,
}

impl Selection {
    pub fn holds(&self, path: &str) -> bool {
        self.include.matches(path) && !self.exclude.matches(path)
    }
}

/// Updates the index for the selected files, then looks up the query's words.
pub fn look_up(
    disk: &ProjectFs,
    view: &View,
    selection: &Selection,
    query: &Query,
) -> Result<Lookup, String> {
    /// An in-memory index that replaces an unusable one for the rest of the process.
    static FALLBACK: Mutex<Option<Connection>> = Mutex::new(None);

    let mut paths = view.find(&selection.include, &selection.exclude)?;
    paths.retain(|path| !GENERATED.iter().any(|ending| path.ends_with(ending)));
    if paths.is_empty() {
        return Ok(Lookup::default());
    }
    let consult = |connection: &mut Connection, behavior| {
        let transaction = connection.transaction_with_behavior(behavior)?;
        tables::prepare(&transaction)?;
        let mut lookup = update::update(&transaction, view, selection, &paths)?;
        lookup.places = tables::places(&transaction, &lookup.documents, &query.words)?;
        transaction.commit().map(|()| lookup)
    };
    let folder = disk.root().join(STATE_FOLDER).join("index");
    // Once the index on disk has failed, skip it, or every search would wait for its lock again.
    let has_given_up = lock(&FALLBACK).is_some();
    if !has_given_up
        && disk.make_state_folder().is_ok()
        && let Some(lookup) = on_disk(&folder, consult)
    {
        return Ok(lookup);
    }
    let mut fallback = lock(&FALLBACK);
    let in_memory = fallback
        .take()
        .map_or_else(Connection::open_in_memory, Ok)
        .and_then(|fresh| consult(fallback.insert(fresh), TransactionBehavior::Deferred));
    in_memory.map_err(|cause| format!("cannot index the project: {cause}"))
}

/// Runs `consult` on the index on disk, rebuilding a damaged one. `None` means that it is unusable.
fn on_disk(
    folder: &Path,
    consult: impl Fn(&mut Connection, TransactionBehavior) -> rusqlite::Result<Lookup>,
) -> Option<Lookup> {
    let attempt = |behavior| {
        let _ = fs::create_dir_all(folder);
        consult(&mut tables::open(&folder.join("words.sqlite"))?, behavior)
    };
    // Try a deferred transaction first, so that readers share the index. If it must write and the
    // index is busy, the retry below waits for the write lock.
    let fault = match attempt(TransactionBehavior::Deferred) {
        Ok(lookup) => return Some(lookup),
        Err(fault) => fault.sqlite_error_code(),
    };
    match fault {
        Some(ErrorCode::DatabaseBusy) => {}
        Some(ErrorCode::ReadOnly | ErrorCode::DiskFull) => return None,
        _ => fs::remove_dir_all(folder).ok()?,
    }
    attempt(TransactionBehavior::Immediate).ok()
}
