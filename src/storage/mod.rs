//! File primitives that every store shares: atomic writes, locks, versioned JSON and SQLite.

mod draft;
pub mod faults;
mod lock;
mod lock_folder;
mod mounts;
pub mod sqlite;
pub mod versioned;

use std::fs;
use std::io::{self, ErrorKind};
use std::path::Path;
use std::sync::{Mutex, MutexGuard, PoisonError};

pub use draft::Draft;
pub use lock::FileLock;
pub use lock_folder::{LockFolder, NamedLock};
pub use mounts::is_on_network;

/// Locks a mutex. No state is left half-changed under ours, so a poisoned one is still good.
pub fn lock<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}

/// Creates a folder that git ignores, even inside one that is committed.
pub fn create_ignored_folder(folder: &Path) -> io::Result<()> {
    let rules = folder.join(".gitignore");
    if rules.symlink_metadata().is_ok_and(|found| found.len() > 0) {
        return Ok(());
    }
    fs::create_dir_all(folder)?;
    fs::write(rules, "*\n")
}

/// Removes a file, which need not exist.
pub fn remove_file(path: &Path) -> io::Result<()> {
    faults::point()?;
    match fs::remove_file(path) {
        Err(cause) if cause.kind() == ErrorKind::NotFound => Ok(()),
        removed => removed,
    }
}
