//! The search index. It is only a cache of each file's words, by the hash of its content: which files
//! there are, and all text, come from the run's own view. So no result depends on what it holds.

mod document;
mod tables;
mod update;

use std::fs;
use std::path::Path;
use std::sync::Mutex;

use rusqlite::{Connection, ErrorCode, TransactionBehavior};

use super::rank::Query;
use crate::config::STATE_FOLDER;
use crate::text::glob::Globs;
use crate::workspace::{ProjectFs, View, lock};

pub use document::{ContentKey, Document, Span};

/// Files that programs write, which match much and explain nothing.
const GENERATED: [&str; 7] =
    [".lock", "-lock.json", "-lock.yaml", "go.sum", ".min.js", ".min.css", ".map"];

/// The files to search.
pub struct Selection {
    pub include: Globs,
    pub exclude: Globs,
}

/// What the index says of one query.
#[derive(Default)]
pub struct Lookup {
    /// Sorted by path.
    pub documents: Vec<Document>,
    /// For each word of the query, where it stands among all the documents' words, in order.
    pub places: Vec<Vec<u64>>,
    /// The files that were new or changed.
    pub indexed: Vec<String>,
    pub too_large: Vec<String>,
    /// Each with the reason.
    pub unreadable: Vec<(String, String)>,
}

impl Selection {
    pub fn holds(&self, path: &str) -> bool {
        self.include.matches(path) && !self.exclude.matches(path)
    }
}

/// Brings the index up to date with the selected files first.
pub fn look_up(
    disk: &ProjectFs,
    view: &View,
    selection: &Selection,
    query: &Query,
) -> Result<Lookup, String> {
    /// Stands in for an index that cannot be used, for as long as the process lasts.
    static SPARE: Mutex<Option<Connection>> = Mutex::new(None);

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
    // Otherwise each of a run's searches would wait for a locked index anew.
    let has_given_up = lock(&SPARE).is_some();
    if !has_given_up
        && disk.make_state_folder().is_ok()
        && let Some(lookup) = on_disk(&folder, consult)
    {
        return Ok(lookup);
    }
    let mut spare = lock(&SPARE);
    let in_memory = spare
        .take()
        .map_or_else(Connection::open_in_memory, Ok)
        .and_then(|fresh| consult(spare.insert(fresh), TransactionBehavior::Deferred));
    in_memory.map_err(|cause| format!("cannot index the project: {cause}"))
}

fn on_disk(
    folder: &Path,
    consult: impl Fn(&mut Connection, TransactionBehavior) -> rusqlite::Result<Lookup>,
) -> Option<Lookup> {
    let attempt = |behavior| {
        let _ = fs::create_dir_all(folder);
        consult(&mut tables::open(&folder.join("words.sqlite"))?, behavior)
    };
    // Readers share the index. One that finds it must write, and cannot at once, queues for its turn.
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
