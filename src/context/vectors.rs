//! The embeddings that have been paid for, by model and content hash. They are kept apart from the
//! index, so that deleting that costs nothing.

use std::collections::HashMap;
use std::path::PathBuf;
use std::time::Duration;

use rusqlite::{Connection, ErrorCode, params};

use super::index::ContentKey;
use crate::config::STATE_FOLDER;
use crate::workspace::ProjectFs;

const FILE: &str = "embeddings.sqlite";
const VERSION: i32 = 1;
const BUSY_TIMEOUT: Duration = Duration::from_secs(30);
const TABLE: &str = "
    CREATE TABLE IF NOT EXISTS vectors (
        model TEXT NOT NULL, hash BLOB NOT NULL, vector BLOB NOT NULL, UNIQUE (model, hash)
    );
";

pub struct Vectors<'a> {
    disk: &'a ProjectFs,
    model: String,
}

impl<'a> Vectors<'a> {
    pub fn new(disk: &'a ProjectFs, model: String) -> Self {
        Self { disk, model }
    }

    /// Moves a damaged store out of the way, and returns what the user should be told of that.
    pub fn set_aside_if_damaged(&self) -> Option<String> {
        let fault = self.file().exists().then(|| self.each(|_, _| {}).err())??.sqlite_error_code();
        matches!(fault, Some(ErrorCode::NotADatabase | ErrorCode::DatabaseCorrupt)).then_some(())?;
        std::fs::rename(self.file(), self.file().with_extension("damaged")).ok()?;
        Some(format!("`{STATE_FOLDER}/{FILE}` was damaged, so its embeddings count as missing"))
    }

    pub fn get(&self, key: &ContentKey) -> Result<Option<Vec<f32>>, String> {
        let Some(connection) = self.existing()? else { return Ok(None) };
        let select = "SELECT vector FROM vectors WHERE model = ? AND hash = ?";
        let found = connection.query_row(select, params![self.model, key], |row| {
            Ok(numbers(row.get_ref(0)?.as_blob()?).collect())
        });
        rusqlite::OptionalExtension::optional(found).map_err(unusable)
    }

    /// The cosine of `query` with every stored vector.
    pub fn likenesses(&self, query: &[f32]) -> Result<HashMap<ContentKey, f32>, String> {
        let (mut found, mut are_alike) = (HashMap::new(), true);
        if self.existing()?.is_some() {
            self.each(|key, vector| {
                are_alike &= query.is_empty() || vector.len() == size_of_val(query);
                found.insert(key, numbers(vector).zip(query).map(|(a, b)| a * b).sum());
            })
            .map_err(unusable)?;
        }
        are_alike.then_some(found).ok_or_else(|| {
            format!(
                "`{}` has given vectors of different lengths, so it is no longer the same model; \
                 delete `{STATE_FOLDER}/{FILE}`",
                self.model
            )
        })
    }

    /// The first vector for a hash stands. With none, it finds out whether any could be kept.
    pub fn put(&self, vectors: &[(ContentKey, Vec<f32>)]) -> Result<(), String> {
        self.disk.make_state_folder()?;
        self.existing()?;
        let write = || {
            let mut connection = self.open()?;
            let transaction =
                connection.transaction_with_behavior(rusqlite::TransactionBehavior::Immediate)?;
            transaction.execute_batch(TABLE)?;
            transaction.pragma_update(None, "user_version", VERSION)?;
            for (key, vector) in vectors {
                let length =
                    vector.iter().map(|x| x * x).sum::<f32>().sqrt().max(f32::MIN_POSITIVE);
                let bytes: Vec<u8> =
                    vector.iter().flat_map(|x| (x / length).to_le_bytes()).collect();
                let insert = "INSERT OR IGNORE INTO vectors VALUES (?, ?, ?)";
                transaction.execute(insert, params![self.model, key, bytes])?;
            }
            transaction.commit()
        };
        write().map_err(unusable)
    }

    fn each(&self, mut visit: impl FnMut(ContentKey, &[u8])) -> rusqlite::Result<()> {
        let connection = self.open()?;
        let mut select = connection.prepare("SELECT hash, vector FROM vectors WHERE +model = ?")?;
        let mut rows = select.query([&self.model])?;
        while let Some(row) = rows.next()? {
            visit(row.get(0)?, row.get_ref(1)?.as_blob()?);
        }
        Ok(())
    }

    /// None while nothing has been stored.
    fn existing(&self) -> Result<Option<Connection>, String> {
        if !self.file().exists() {
            return Ok(None);
        }
        let connection = self.open().map_err(unusable)?;
        let version = connection.pragma_query_value(None, "user_version", |row| row.get(0));
        match version.map_err(unusable)? {
            0 => Ok(None),
            VERSION => Ok(Some(connection)),
            _ => Err(format!("`{STATE_FOLDER}/{FILE}` is from a newer specloom; upgrade")),
        }
    }

    fn open(&self) -> rusqlite::Result<Connection> {
        let connection = Connection::open(self.file())?;
        connection.busy_timeout(BUSY_TIMEOUT).map(|()| connection)
    }

    fn file(&self) -> PathBuf {
        self.disk.root().join(STATE_FOLDER).join(FILE)
    }
}

fn numbers(bytes: &[u8]) -> impl Iterator<Item = f32> {
    bytes.as_chunks().0.iter().map(|number| f32::from_le_bytes(*number))
}

fn unusable(cause: rusqlite::Error) -> String {
    format!(
        "cannot keep embeddings in `{STATE_FOLDER}/{FILE}`: {cause}; make it writable, or delete it"
    )
}
