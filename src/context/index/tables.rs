//! The search index's SQL. FTS5 stores the position of each word. Its `bm25()` is not used, because
//! that counts every row, including those of files that the run does not see.

use std::path::Path;
use std::time::Duration;

use rusqlite::{Connection, Error, Result, params};

use super::{Catalog, Document, Span};
use crate::storage::sqlite::{self, Mode};

/// Raise this with any change to the tables, or to how text becomes passages and words.
const FORMAT: u32 = 3;
/// How long to wait for another process, before doing without the index.
const BUSY_TIMEOUT: Duration = Duration::from_secs(1);

const TABLES: &str = "
    CREATE TABLE files (
        id INTEGER PRIMARY KEY AUTOINCREMENT,
        path TEXT NOT NULL, hash BLOB NOT NULL, stamp BLOB, spans BLOB NOT NULL
    );
    CREATE VIRTUAL TABLE words USING fts5(text, content='', contentless_delete=1, tokenize=ascii);
    CREATE VIRTUAL TABLE places USING fts5vocab(words, instance);
";

type Stamp = [u8; 32];

pub struct Row {
    pub document: Document,
    /// The file's stamp when it last had this content.
    pub stamp: Option<Stamp>,
}

pub fn open(file: &Path) -> Result<Connection> {
    sqlite::open(file, Mode::Create, BUSY_TIMEOUT)
}

/// Creates the tables if needed. An index from another build, whose grammars may differ, is an
/// error, which makes the caller rebuild it.
pub fn prepare(connection: &Connection) -> Result<()> {
    let build = format!("{FORMAT} {} {}", env!("CARGO_PKG_VERSION"), cfg!(feature = "symbols"));
    let mark = i32::from_le_bytes(Span::key_of(&build).as_chunks().0[0]) | 1;
    match sqlite::version(connection)? {
        0 => {
            connection.execute_batch(TABLES)?;
            sqlite::set_version(connection, mark)
        }
        found if found == mark => Ok(()),
        _ => Err(Error::InvalidQuery),
    }
}

/// A number that changes whenever another connection has written to the index.
pub fn data_version(connection: &Connection) -> Result<i64> {
    connection.pragma_query_value(None, "data_version", |row| row.get(0))
}

/// All indexed files, sorted by path and then newest first.
pub fn rows(connection: &Connection) -> Result<Vec<Row>> {
    let mut select = connection.prepare("SELECT id, path, hash, stamp, spans FROM files")?;
    let rows = select.query_map([], |row| {
        let spans = Span::unpack(row.get_ref(4)?.as_blob()?);
        let document = Document { id: row.get(0)?, path: row.get(1)?, hash: row.get(2)?, spans };
        Ok(Row { document, stamp: row.get(3)? })
    });
    let mut rows = rows?.collect::<Result<Vec<Row>>>()?;
    rows.sort_by(|Row { document: a, .. }, Row { document: b, .. }| {
        a.path.cmp(&b.path).then(b.id.cmp(&a.id))
    });
    Ok(rows)
}

/// Adds a file and its words, and returns the new row's id.
pub fn insert(connection: &Connection, Row { document, stamp }: &Row, words: &str) -> Result<i64> {
    connection.execute(
        "INSERT INTO files (path, hash, stamp, spans) VALUES (?, ?, ?, ?)",
        params![document.path, document.hash, stamp, Span::pack(&document.spans)],
    )?;
    let id = connection.last_insert_rowid();
    connection.execute("INSERT INTO words (rowid, text) VALUES (?, ?)", params![id, words])?;
    Ok(id)
}

pub fn restamp(connection: &Connection, id: i64, stamp: Stamp) -> Result<()> {
    connection.execute("UPDATE files SET stamp = ? WHERE id = ?", params![stamp, id]).map(drop)
}

pub fn delete(connection: &Connection, id: i64) -> Result<()> {
    connection.execute("DELETE FROM files WHERE id = ?", [id])?;
    connection.execute("DELETE FROM words WHERE rowid = ?", [id]).map(drop)
}

/// The sorted positions of `word` in the catalog's documents.
pub fn places(connection: &Connection, catalog: &Catalog, word: &str) -> Result<Vec<u64>> {
    let mut select = connection.prepare_cached("SELECT doc, offset FROM places WHERE term = ?")?;
    let mut rows = select.query([word])?;
    let mut places = Vec::new();
    // A document's rows come together, so its extent is looked up once.
    let mut current = (0, None);
    while let Some(row) = rows.next()? {
        let id: i64 = row.get(0)?;
        if id != current.0 {
            current = (id, catalog.extent_of(id));
        }
        let Some(extent) = current.1 else { continue };
        match extent.start + u64::from(row.get::<_, u32>(1)?) {
            place if extent.contains(&place) => places.push(place),
            // The two tables disagree, so one of them is damaged.
            _ => return Err(Error::InvalidQuery),
        }
    }
    places.sort();
    Ok(places)
}
