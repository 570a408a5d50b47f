//! Finds the records that a branch switch or a stash has taken out of a committed store. Without them
//! an effect would be sent again.

use serde::de::DeserializeOwned;
use serde_json::Value;

use super::{Answers, Key, Lookup, OnMiss};
use crate::workspace::git::{self, SetAside};
use crate::workspace::path;

impl Answers {
    /// Like [`Answers::get`], and then from git. The store is left as it is, or git would refuse to
    /// switch back to the branch that has the file.
    pub fn recall<T: DeserializeOwned>(&self, key: Key) -> Result<Lookup<T>, String> {
        let found = self.get(key)?;
        if !matches!(found, Lookup::Missing) {
            return Ok(found);
        }
        match self.set_aside(key)? {
            Some(bytes) => self.parse(key, &self.path(key), &bytes),
            None => Ok(Lookup::Missing),
        }
    }

    /// Copies a record from git into the store, for one that a clone needs to replay this branch.
    pub fn restore(&self, key: Key) -> Result<(), String> {
        if self.on_miss == OnMiss::Ask
            && !self.path(key).exists()
            && let Lookup::Found(record) = self.recall::<Value>(key)?
        {
            self.prepare()?;
            self.create(key, record, true)?;
        }
        Ok(())
    }

    fn set_aside(&self, key: Key) -> Result<Option<Vec<u8>>, String> {
        let root = self.disk.repository();
        let folder = self.folder.strip_prefix(root).ok().filter(|_| git::top(root).is_some());
        let Some(folder) = folder.map(path::from_system) else { return Ok(None) };
        let listed = self.set_aside.get_or_init(|| SetAside::list(root, path::or_dot(&folder)));
        let file = path::join(&folder, &key.file_name());
        let read = listed.as_ref().map_err(Clone::clone).and_then(|all| all.read(root, &file));
        read.map_err(|cause| format!("cannot tell what was done on other branches: {cause}"))
    }
}
