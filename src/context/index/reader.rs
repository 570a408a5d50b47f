//! Answers queries from a catalog and the index that it was made from, without looking at any file.

use std::collections::HashMap;
use std::sync::{Arc, Mutex};

use rusqlite::{Connection, Result, TransactionBehavior};

use super::{Catalog, Lookup, Places, Selection, tables, update};
use crate::context::rank::Query;
use crate::storage::lock;
use crate::workspace::View;

pub type SharedConnection = Arc<Mutex<Connection>>;

pub struct Reader {
    connection: SharedConnection,
    /// The writes to the index so far, by other connections and by this one. A further write may
    /// delete the row of a document in the catalog.
    data_version: i64,
    own_changes: u64,
    catalog: Arc<Catalog>,
    /// The words that were asked for so far. The common ones are in most queries.
    places: HashMap<String, Places>,
}

impl Reader {
    /// Updates the index for `paths`, which are the selected files, and answers a first query.
    pub fn open(
        connection: SharedConnection,
        behavior: TransactionBehavior,
        view: &View,
        selection: &Selection,
        paths: &[String],
        query: &Query,
    ) -> Result<(Self, Lookup)> {
        let mut locked = lock(&connection);
        let transaction = locked.transaction_with_behavior(behavior)?;
        tables::prepare(&transaction)?;
        let (catalog, indexed) = update::update(&transaction, view, selection, paths)?;
        let mut reader = Self {
            connection: connection.clone(),
            data_version: tables::data_version(&transaction)?,
            own_changes: 0,
            catalog: Arc::new(catalog),
            places: HashMap::new(),
        };
        let lookup = reader.answer(&transaction, query)?;
        transaction.commit()?;
        // FTS5 makes some of its changes only during the commit.
        reader.own_changes = locked.total_changes();
        Ok((reader, Lookup { indexed, ..lookup }))
    }

    /// Answers a further query. `None` means that the catalog must be made again, as a file or the
    /// index has changed.
    pub fn look_up(&mut self, query: &Query) -> Result<Option<Lookup>> {
        let connection = self.connection.clone();
        let mut locked = lock(&connection);
        let transaction = locked.transaction()?;
        if self.catalog.is_outdated()
            || tables::data_version(&transaction)? != self.data_version
            || transaction.total_changes() != self.own_changes
        {
            return Ok(None);
        }
        self.answer(&transaction, query).map(Some)
    }

    fn answer(&mut self, connection: &Connection, query: &Query) -> Result<Lookup> {
        let mut places = Vec::new();
        for word in &query.words {
            if !self.places.contains_key(word) {
                let found = tables::places(connection, &self.catalog, word)?;
                self.places.insert(word.clone(), found.into());
            }
            places.push(self.places[word].clone());
        }
        Ok(Lookup { catalog: self.catalog.clone(), places, indexed: Vec::new() })
    }
}
