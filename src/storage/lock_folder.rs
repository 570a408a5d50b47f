//! Any number of named locks between processes, for the price of one open file.
//!
//! A name is held while its file exists and is locked. A process locks one file, its anchor, and
//! takes a name by hard-linking the anchor to it, which is atomic on network mounts too. If the
//! process dies, the anchor's lock goes and frees all its names at once.

use std::fs;
use std::io::{self, ErrorKind};
use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex, Weak};

use super::{FileLock, create_ignored_folder, lock};

/// How often to start over when other processes remove the file or the folder under us.
const MAX_RACES: usize = 100;

pub struct LockFolder {
    folder: PathBuf,
    anchor: Mutex<Weak<Anchor>>,
}

/// Releases its name when it is dropped.
pub struct NamedLock {
    path: PathBuf,
    /// Set where the name could not be linked, and so has a lock of its own.
    own: Option<FileLock>,
    _anchor: Arc<Anchor>,
}

/// Lives for as long as any name is held, and then tidies the folder.
struct Anchor {
    path: PathBuf,
    lock: Option<FileLock>,
}

enum Attempt {
    Held(FileLock),
    Busy,
    /// Another process got in between two steps.
    Raced,
}

impl LockFolder {
    /// The folder exists only while a lock is held, and git ignores it.
    pub fn new(folder: PathBuf) -> Self {
        Self { folder, anchor: Mutex::default() }
    }

    /// None if the name is held, by this process or another.
    pub fn try_lock(&self, name: &str) -> io::Result<Option<NamedLock>> {
        let (anchor, path) = (self.anchor()?, self.folder.join(name));
        for _ in 0..MAX_RACES {
            // Windows may keep a removed link for as long as the anchor is open, and allows many open files.
            if cfg!(unix) && fs::hard_link(&anchor.path, &path).is_ok() {
                return Ok(Some(NamedLock { path, own: None, _anchor: anchor }));
            }
            // The name is taken, or the file system has no room for a link.
            match lock_file(&path)? {
                Attempt::Held(own) => {
                    return Ok(Some(NamedLock { path, own: Some(own), _anchor: anchor }));
                }
                Attempt::Busy => break,
                Attempt::Raced => {}
            }
        }
        Ok(None)
    }

    fn anchor(&self) -> io::Result<Arc<Anchor>> {
        let mut current = lock(&self.anchor);
        if let Some(anchor) = current.upgrade() {
            return Ok(anchor);
        }
        for _ in 0..MAX_RACES {
            let path = self.folder.join(format!("process-{:016x}", fastrand::u64(..)));
            if let Attempt::Held(lock) = lock_file(&path)? {
                let anchor = Arc::new(Anchor { path, lock: Some(lock) });
                *current = Arc::downgrade(&anchor);
                return Ok(anchor);
            }
        }
        Err(io::Error::other("its folder keeps being removed"))
    }
}

fn lock_file(path: &Path) -> io::Result<Attempt> {
    let created = create_ignored_folder(path.parent().unwrap_or(path));
    match created.and_then(|()| FileLock::try_acquire(path)) {
        Ok(None) => Ok(Attempt::Busy),
        Ok(Some(lock)) if !lock.is_at(path) => Ok(Attempt::Raced),
        // A dead process's anchor. Holding it would make all its other names look taken.
        Ok(Some(lock)) if has_other_names(&lock) => fs::remove_file(path).map(|()| Attempt::Raced),
        Ok(Some(lock)) => Ok(Attempt::Held(lock)),
        Err(cause) if cause.kind() == ErrorKind::NotFound => Ok(Attempt::Raced),
        // Windows says so of a file that is removed but still open.
        Err(cause)
            if cfg!(windows)
                && cause.kind() == ErrorKind::PermissionDenied
                && path.parent().is_some_and(|folder| is_listed(folder, path)) =>
        {
            Ok(Attempt::Raced)
        }
        // `create_dir_all` says so if the folder goes while it looks.
        Err(cause) if cause.kind() == ErrorKind::AlreadyExists && !is_in_the_way(path) => {
            Ok(Attempt::Raced)
        }
        Err(cause) => {
            if cause.kind() == ErrorKind::Unsupported {
                let _ = fs::remove_file(path);
            }
            Err(cause)
        }
    }
}

fn is_listed(folder: &Path, path: &Path) -> bool {
    fs::read_dir(folder).is_ok_and(|entries| entries.flatten().any(|entry| entry.path() == path))
}

/// Whether something other than a folder stands where the folder of `path` should.
fn is_in_the_way(path: &Path) -> bool {
    path.parent().is_some_and(|folder| folder.symlink_metadata().is_ok() && !folder.is_dir())
}

#[cfg(unix)]
fn has_other_names(lock: &FileLock) -> bool {
    lock.file().metadata().is_ok_and(|found| std::os::unix::fs::MetadataExt::nlink(&found) > 1)
}

#[cfg(windows)]
fn has_other_names(_: &FileLock) -> bool {
    false
}

impl Drop for NamedLock {
    /// The name goes while it is still locked, so that nobody else can hold it at that moment.
    fn drop(&mut self) {
        let _ = fs::remove_file(&self.path);
        drop(self.own.take());
    }
}

impl Drop for Anchor {
    fn drop(&mut self) {
        let _ = fs::remove_file(&self.path);
        // Windows may keep a removed file in its folder until it is closed.
        drop(self.lock.take());
        if let Some(folder) = self.path.parent() {
            let _ = tidy(folder);
        }
    }
}

/// Removes what dead processes left, and the folder itself if nobody is using it.
fn tidy(folder: &Path) -> io::Result<()> {
    let rules = folder.join(".gitignore");
    for entry in fs::read_dir(folder)? {
        let path = entry?.path();
        if path == rules {
            continue;
        }
        match FileLock::try_existing(&path)? {
            Some(lock) if lock.is_at(&path) => fs::remove_file(&path)?,
            _ => return Ok(()),
        }
    }
    fs::remove_file(&rules)?;
    // A lock that was taken meanwhile keeps the folder, which git must go on ignoring.
    fs::remove_dir(folder).or_else(|_| fs::write(rules, "*\n"))
}

#[cfg(test)]
mod tests {
    use std::sync::atomic::{AtomicBool, Ordering::SeqCst};

    use super::*;

    #[test]
    fn a_name_has_one_holder_and_leaves_nothing_behind() {
        let root = tempfile::tempdir().unwrap();
        let [first, second] = [(); 2].map(|()| LockFolder::new(root.path().join("locks")));
        let held: Vec<_> = (0..3000).map(|n| first.try_lock(&n.to_string()).unwrap()).collect();
        assert!(held.iter().all(|lock| lock.as_ref().is_some_and(|lock| lock.own.is_none())));
        assert!(first.try_lock("7").unwrap().is_none());
        assert!(second.try_lock("7").unwrap().is_none());
        drop(held);
        assert!(second.try_lock("7").unwrap().is_some());
        assert!(!root.path().join("locks").exists());
    }

    #[test]
    fn the_names_of_a_dead_process_are_free() {
        let root = tempfile::tempdir().unwrap();
        let folder = root.path().join("locks");
        fs::create_dir(&folder).unwrap();
        fs::write(folder.join("process-1"), "").unwrap();
        for name in ["a", "b", "c"] {
            fs::hard_link(folder.join("process-1"), folder.join(name)).unwrap();
        }
        let locks = LockFolder::new(folder.clone());
        let held = ["a", "b"].map(|name| locks.try_lock(name).unwrap().unwrap());
        drop(held);
        assert!(!folder.exists());
    }

    #[test]
    fn rivals_never_hold_one_name_together() {
        let (root, is_held) = (tempfile::tempdir().unwrap(), AtomicBool::new(false));
        let compete = || {
            let locks = LockFolder::new(root.path().join("locks"));
            let mut wins = 0;
            while wins < 200 {
                if let Some(_lock) = locks.try_lock("name").unwrap() {
                    assert!(!is_held.swap(true, SeqCst));
                    std::thread::yield_now();
                    is_held.store(false, SeqCst);
                    wins += 1;
                }
            }
        };
        std::thread::scope(|scope| drop([(); 4].map(|()| scope.spawn(compete))));
    }
}
