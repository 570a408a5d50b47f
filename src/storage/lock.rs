//! A lock on a file. The system releases it when its process ends, however that happens.

use std::fs::{File, TryLockError};
use std::io;
use std::path::Path;

pub struct FileLock(File);

impl FileLock {
    /// Waits for an exclusive lock, creating the file if need be.
    pub fn acquire(path: &Path) -> io::Result<Self> {
        let file = open(path, true)?;
        file.lock().map_err(without_locks)?;
        Ok(Self(file))
    }

    /// Takes an exclusive lock, creating the file if need be. None if it is held.
    pub fn try_acquire(path: &Path) -> io::Result<Option<Self>> {
        Self::try_on(open(path, true)?)
    }

    /// Like [`FileLock::try_acquire`], but the file must exist.
    pub fn try_existing(path: &Path) -> io::Result<Option<Self>> {
        Self::try_on(open(path, false)?)
    }

    /// Takes an exclusive lock on a file that is open for writing.
    pub fn try_on(file: File) -> io::Result<Option<Self>> {
        Self::from_attempt(file.try_lock(), file)
    }

    /// Takes a lock that other sharers can take too. None if it is held exclusively.
    pub fn try_share(path: &Path) -> io::Result<Option<Self>> {
        let file = open(path, true)?;
        Self::from_attempt(file.try_lock_shared(), file)
    }

    fn from_attempt(attempt: Result<(), TryLockError>, file: File) -> io::Result<Option<Self>> {
        match attempt {
            Ok(()) => Ok(Some(Self(file))),
            Err(TryLockError::WouldBlock) => Ok(None),
            Err(TryLockError::Error(cause)) => Err(without_locks(cause)),
        }
    }

    pub fn file(&self) -> &File {
        &self.0
    }

    /// Whether `path` still names the locked file. Its last holder may have removed or replaced it
    /// between our opening and our locking it.
    #[cfg(unix)]
    pub fn is_at(&self, path: &Path) -> bool {
        use std::os::unix::fs::MetadataExt;
        match (self.0.metadata(), path.symlink_metadata()) {
            (Ok(held), Ok(named)) => (held.dev(), held.ino()) == (named.dev(), named.ino()),
            _ => false,
        }
    }

    #[cfg(windows)]
    pub fn is_at(&self, path: &Path) -> bool {
        let id_of = |file: &File| {
            let found = winapi_util::file::information(file).ok()?;
            Some((found.volume_serial_number(), found.file_index()))
        };
        File::open(path)
            .is_ok_and(|named| id_of(&named).is_some_and(|id| id_of(&self.0) == Some(id)))
    }
}

impl Drop for FileLock {
    /// Closing is not enough: a child that is being started holds a copy of the file for a moment.
    fn drop(&mut self) {
        let _ = self.0.unlock();
    }
}

/// NFS locks only a file that is open for writing, and Windows none that is open only to append.
fn open(path: &Path, create: bool) -> io::Result<File> {
    let mut options = File::options();
    options.read(true).write(true).create(create).truncate(false);
    // A link that came with a clone must not make us create a file elsewhere.
    #[cfg(unix)]
    std::os::unix::fs::OpenOptionsExt::custom_flags(
        &mut options,
        rustix::fs::OFlags::NOFOLLOW.bits() as i32,
    );
    options.open(path)
}

fn without_locks(cause: io::Error) -> io::Error {
    let message = format!(
        "its file system gives no file locks ({cause}); mount it with locks (on NFS, `lock` or \
         `local_lock=all`), or use a folder on a local disk"
    );
    io::Error::new(io::ErrorKind::Unsupported, message)
}
