//! The agents' processes, which sessions share and which outlast a watcher's runs for a while.

use std::sync::{Arc, Mutex};
use std::time::Duration;

use futures_util::future::join_all;

use super::connection::Connection;
use super::fault::Fault;
use crate::storage::lock;

/// How long an unused process is kept for the next step or run.
const IDLE_TIME: Duration = Duration::from_secs(60);
/// Some agents never free a session's memory, so a process is replaced after this many.
const MOST_SESSIONS: usize = 16;

#[derive(Default)]
pub struct Pool(Mutex<Vec<Entry>>);

struct Entry {
    connection: Arc<Connection>,
    /// What the process was started with.
    launch: String,
    open_sessions: usize,
    all_sessions: usize,
    /// Set when it is to get no new session.
    is_retired: bool,
}

/// One session's use of a process.
pub struct Lease {
    pool: Arc<Pool>,
    pub connection: Arc<Connection>,
    /// Whether the process may serve another session afterwards.
    pub is_sound: bool,
}

impl Pool {
    /// A process that was started as `launch` says, or else a new one. Unless `is_shared`, it has no
    /// other session meanwhile.
    pub(super) fn lease(
        self: &Arc<Self>,
        launch: String,
        is_shared: bool,
        spawn: impl FnOnce() -> Result<Connection, Fault>,
    ) -> Result<Lease, Fault> {
        let mut entries = lock(&self.0);
        let is_free = |one: &Entry| {
            one.launch == launch
                && !one.is_retired
                && one.connection.is_open()
                && (is_shared || one.open_sessions == 0)
        };
        let index = match entries.iter().position(is_free) {
            Some(index) => index,
            None => {
                let connection = Arc::new(spawn()?);
                entries.push(Entry {
                    connection,
                    launch,
                    open_sessions: 0,
                    all_sessions: 0,
                    is_retired: false,
                });
                entries.len() - 1
            }
        };
        let entry = &mut entries[index];
        entry.open_sessions += 1;
        entry.all_sessions += 1;
        entry.is_retired = entry.all_sessions == MOST_SESSIONS;
        Ok(Lease { pool: self.clone(), connection: entry.connection.clone(), is_sound: false })
    }

    pub async fn shut_down(&self) {
        let entries = std::mem::take(&mut *lock(&self.0));
        join_all(entries.iter().map(|entry| entry.connection.end())).await;
    }

    /// Ends the process, unless it has had more than `sessions` by now.
    async fn end_if_unused(&self, connection: Arc<Connection>, sessions: usize) {
        let is_it = |one: &Entry| Arc::ptr_eq(&one.connection, &connection);
        match lock(&self.0).iter_mut().find(|one| is_it(one) && one.all_sessions == sessions) {
            Some(entry) => entry.is_retired = true,
            None => return,
        }
        connection.end().await;
        lock(&self.0).retain(|one| !is_it(one));
    }
}

impl Drop for Lease {
    fn drop(&mut self) {
        let mut entries = lock(&self.pool.0);
        let own = entries.iter_mut().find(|one| Arc::ptr_eq(&one.connection, &self.connection));
        let Some(entry) = own else { return };
        entry.open_sessions -= 1;
        entry.is_retired |= !self.is_sound;
        if entry.open_sessions == 0
            && let Ok(runtime) = tokio::runtime::Handle::try_current()
        {
            let wait = if entry.is_retired { Duration::ZERO } else { IDLE_TIME };
            let (pool, connection, sessions) =
                (self.pool.clone(), Arc::downgrade(&self.connection), entry.all_sessions);
            runtime.spawn(async move {
                tokio::time::sleep(wait).await;
                if let Some(connection) = connection.upgrade() {
                    pool.end_if_unused(connection, sessions).await;
                }
            });
        }
    }
}
