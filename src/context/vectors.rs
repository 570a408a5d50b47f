//! Stores embeddings by model and content hash. They cost money, so they are kept apart from the
//! search index, which may be deleted at any time.

use std::collections::HashMap;
use std::path::PathBuf;
use std::time::Duration;

use rusqlite::{Connection, params};

use super::index::ContentKey;
use crate::config::STATE_FOLDER;
use crate::storage::sqlite::{self, Mode};
use crate::workspace::ProjectFs;

const FILE: &str = "embeddings.sqlite";
const VERSION: i32 = 1;
const BUSY_TIMEOUT: Duration = Duration::from_secs(30);
const TABLE: &str = "
    CREATE TABLE IF NOT EXISTS vectors (
        model TEXT NOT NULL, hash BLOB NOT NULL, vector BLOB NOT NULL, UNIQUE (model, hash)
    );
";

/// The stored embeddings of one model.
pub struct Vectors<'a> {
    disk: &'a ProjectFs,
    model: String,
}

impl<'a> Vectors<'a> {
    pub fn new(disk: &'a ProjectFs, model: String) -> Self {
        Self { disk, model }
    }

    /// Renames a damaged store out of the way, and returns a warning for the user.
    pub fn set_aside_if_damaged(&self) -> Option<String> {
        if !self.file().exists() {
            return None;
        }
        let Err(error) = self.each(|_, _| {}) else { return None };
        if !sqlite::is_damage(&error) {
            return None;
        }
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

    /// The cosine similarity of `query` with every stored vector.
    pub fn likenesses(&self, query: &[f32]) -> Result<HashMap<ContentKey, f32>, String> {
        let (mut found, mut lengths_match) = (HashMap::new(), true);
        if self.existing()?.is_some() {
            self.each(|key, vector| {
                lengths_match &= query.is_empty() || vector.len() == size_of_val(query);
                found.insert(key, numbers(vector).zip(query).map(|(a, b)| a * b).sum());
            })
            .map_err(unusable)?;
        }
        if !lengths_match {
            return Err(format!(
                "`{}` has given vectors of different lengths, so it is no longer the same model; \
                 delete `{STATE_FOLDER}/{FILE}`",
                self.model
            ));
        }
        Ok(found)
    }

    /// Stores vectors at unit length. A key that is already stored keeps its vector. With no
    /// vectors, this only checks that the store is writable.
    pub fn put(&self, vectors: &[(ContentKey, Vec<f32>)]) -> Result<(), String> {
        self.disk.make_state_folder()?;
        self.existing()?;
        let write = || {
            let mut connection = self.open()?;
            let transaction =
                connection.transaction_with_behavior(rusqlite::TransactionBehavior::Immediate)?;
            transaction.execute_batch(TABLE)?;
            sqlite::set_version(&transaction, VERSION)?;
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

    /// Opens the store, or returns `None` if nothing has been stored yet.
    fn existing(&self) -> Result<Option<Connection>, String> {
        if !self.file().exists() {
            return Ok(None);
        }
        let connection = self.open().map_err(unusable)?;
        match sqlite::version(&connection).map_err(unusable)? {
            0 => Ok(None),
            VERSION => Ok(Some(connection)),
            _ => Err(format!("`{STATE_FOLDER}/{FILE}` is from a newer specloom; upgrade")),
        }
    }

    fn open(&self) -> rusqlite::Result<Connection> {
        sqlite::open(&self.file(), Mode::Create, BUSY_TIMEOUT)
    }

    fn file(&self) -> PathBuf {
        super::state_folder(self.disk).join(FILE)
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
