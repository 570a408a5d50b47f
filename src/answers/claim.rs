//! Lets one process at a time make a record, so that a watcher and a hook do not both pay for it.

use std::fs::{self, File, TryLockError};
use std::path::{Path, PathBuf};
use std::time::{Duration, Instant};

use tokio::sync::{Semaphore, SemaphorePermit};

const PAUSE: Duration = Duration::from_millis(20);
/// The holder may have been suspended.
const PATIENCE: Duration = Duration::from_secs(600);
/// Each claim is an open file, and requests need those too.
static ROOM: Semaphore = Semaphore::const_new(128);

/// The system releases it if its process is killed.
pub struct Claim {
    path: PathBuf,
    _file: File,
    _room: SemaphorePermit<'static>,
}

impl Claim {
    /// None if it cannot be had. The work is then done without it.
    pub(super) async fn take(folder: &Path, name: &str) -> Option<Self> {
        let (room, path, began) = (ROOM.try_acquire().ok()?, folder.join(name), Instant::now());
        let _ = fs::create_dir(folder);
        while began.elapsed() < PATIENCE {
            // Opened anew each time, as a holder deletes it.
            let file = File::options().create(true).append(true).open(&path).ok()?;
            match file.try_lock() {
                Ok(()) if is_deleted(&file) => {}
                Ok(()) => return Some(Self { path, _file: file, _room: room }),
                Err(TryLockError::WouldBlock) => tokio::time::sleep(PAUSE).await,
                Err(TryLockError::Error(_)) => break,
            }
        }
        None
    }
}

/// By a holder that let go between our opening and our locking it.
#[cfg(unix)]
fn is_deleted(file: &File) -> bool {
    file.metadata().is_ok_and(|found| std::os::unix::fs::MetadataExt::nlink(&found) == 0)
}

#[cfg(not(unix))]
fn is_deleted(_: &File) -> bool {
    false
}

impl Drop for Claim {
    fn drop(&mut self) {
        let _ = fs::remove_file(&self.path);
    }
}
