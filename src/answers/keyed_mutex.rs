//! A mutex for each key, made when it is first asked for.

use std::collections::HashMap;
use std::sync::{Arc, Mutex, Weak};

use tokio::sync::{Mutex as AsyncMutex, OwnedMutexGuard};

use super::Key;
use crate::storage::lock;

/// Clones share their mutexes.
#[derive(Clone, Default)]
pub struct KeyedMutex(Arc<Mutex<HashMap<Key, Weak<AsyncMutex<()>>>>>);

impl KeyedMutex {
    pub async fn lock(&self, key: Key) -> OwnedMutexGuard<()> {
        let mutex = {
            let mut mutexes = lock(&self.0);
            // Dead entries go before the map would grow, as it may last as long as a watcher does.
            if mutexes.len() == mutexes.capacity() {
                mutexes.retain(|_, mutex| mutex.strong_count() > 0);
                let live = mutexes.len();
                mutexes.reserve(live);
            }
            let mutex = mutexes.get(&key).and_then(Weak::upgrade).unwrap_or_default();
            mutexes.insert(key, Arc::downgrade(&mutex));
            mutex
        };
        mutex.lock_owned().await
    }
}
