//! A cache of values that tools derive from many files, such as the catalog of a search. It is
//! emptied whenever the run commits a write or has called another program.

use std::any::Any;
use std::collections::BTreeSet;
use std::sync::Arc;

use super::{View, Writes, lock};

/// A value may be large or hold a file open, so only the newest few are kept.
const MAX_ENTRIES: usize = 8;

pub(super) struct Entry {
    key: Key,
    value: Arc<dyn Any + Send + Sync>,
}

/// A value's name, and all that can make two views of one workspace show different files.
#[derive(PartialEq)]
struct Key {
    name: String,
    pending: Writes,
    hidden: Option<BTreeSet<String>>,
}

impl View {
    /// The value called `name`, shared by the views that show the same files as this one. It starts
    /// as the type's default, for the caller to fill in, and is replaced when the files may differ.
    pub fn cached_in_run<T: Default + Send + Sync + 'static>(&self, name: String) -> Arc<T> {
        let key =
            Key { name, pending: self.all_pending(), hidden: lock(&self.state).hidden.clone() };
        let mut entries = lock(&self.workspace.run_cache);
        for entry in entries.iter().filter(|entry| entry.key == key) {
            if let Ok(value) = entry.value.clone().downcast() {
                return value;
            }
        }
        if entries.len() == MAX_ENTRIES {
            entries.remove(0);
        }
        let value = Arc::new(T::default());
        entries.push(Entry { key, value: value.clone() });
        value
    }

    /// The uncommitted writes of this step, on top of those of the steps that called it.
    fn all_pending(&self) -> Writes {
        let mut pending = self.caller.as_deref().map(Self::all_pending).unwrap_or_default();
        pending.extend(lock(&self.state).pending.clone());
        pending
    }
}
