//! The operating system's file events. Only folders are watched: an editor that saves by renaming
//! would leave a file's watch on the old file.

use std::collections::BTreeSet;
use std::io::ErrorKind;
use std::path::PathBuf;

use notify::event::{EventKindMask, ModifyKind};
use notify::{Config, Event, EventKind, PathOp, RecommendedWatcher, Watcher};
use tokio::sync::mpsc::{UnboundedReceiver, unbounded_channel};

/// A `notify` watcher, and the folders that it watches.
pub struct Events {
    watcher: RecommendedWatcher,
    receiver: UnboundedReceiver<notify::Result<Event>>,
    followed: BTreeSet<PathBuf>,
}

impl Events {
    pub fn new() -> Result<Self, String> {
        let (sender, receiver) = unbounded_channel();
        // Without the mask, reading a file is an event too.
        let config = Config::default().with_event_kinds(EventKindMask::CORE);
        let watcher = RecommendedWatcher::new(move |event| drop(sender.send(event)), config);
        let watcher = watcher.map_err(|error| error.to_string())?;
        Ok(Self { watcher, receiver, followed: BTreeSet::new() })
    }

    /// Takes its events from `receiver`, and not from the operating system.
    #[cfg(test)]
    pub fn fed_by(receiver: UnboundedReceiver<notify::Result<Event>>) -> Self {
        Self { receiver, ..Self::new().unwrap() }
    }

    pub fn is_following(&self, folder: &PathBuf) -> bool {
        self.followed.contains(folder)
    }

    /// Starts watching `folders`. Returns the newly watched ones, where changes may have been
    /// missed.
    pub fn follow(&mut self, folders: &BTreeSet<PathBuf>) -> Result<Vec<PathBuf>, String> {
        // Skip paths through a symlink: the target is watched under its real path.
        let is_real = |folder: &&PathBuf| {
            folder.is_dir() && folder.canonicalize().is_ok_and(|real| real == **folder)
        };
        let new: Vec<PathBuf> =
            folders.difference(&self.followed).filter(is_real).cloned().collect();
        self.followed.extend(new.iter().cloned());
        self.update(new.iter().map(PathOp::watch_non_recursive).collect())?;
        Ok(new)
    }

    pub fn keep_only(&mut self, is_kept: impl Fn(&PathBuf) -> bool) {
        let dropped = self.followed.extract_if(.., |folder| !is_kept(folder));
        let operations = dropped.map(PathOp::unwatch).collect();
        // Unwatching fails only for a folder that is gone.
        let _ = self.update(operations);
    }

    /// The paths of the next event. Cancel-safe: dropping the future loses nothing.
    pub async fn next(&mut self) -> Vec<PathBuf> {
        match self.receiver.recv().await {
            Some(Ok(event)) if !event.need_rescan() => {
                let keeps_its_inode = matches!(
                    event.kind,
                    EventKind::Modify(ModifyKind::Data(_) | ModifyKind::Metadata(_))
                        | EventKind::Access(_)
                );
                if !keeps_its_inode && event.paths.iter().any(|path| self.followed.contains(path)) {
                    // A watched folder was removed or replaced. Forget it, so that it is watched
                    // afresh.
                    self.keep_only(|folder| {
                        !event.paths.iter().any(|path| folder.starts_with(path))
                    });
                }
                event.paths
            }
            // Events were lost, so any folder may have been replaced.
            Some(_) => {
                let all = self.followed.iter().cloned().collect();
                self.keep_only(|_| false);
                all
            }
            None => std::future::pending().await,
        }
    }

    fn update(&mut self, mut operations: Vec<PathOp>) -> Result<(), String> {
        while !operations.is_empty() {
            let Err(error) = self.watcher.update_paths(operations) else { break };
            let is_out_of_reach = match &error.source.kind {
                notify::ErrorKind::Io(cause) => matches!(
                    cause.kind(),
                    ErrorKind::NotFound | ErrorKind::NotADirectory | ErrorKind::PermissionDenied
                ),
                kind => matches!(kind, notify::ErrorKind::PathNotFound),
            };
            match &error.origin {
                Some(PathOp::Watch(folder, _)) if is_out_of_reach => {
                    self.followed.remove(folder);
                }
                Some(PathOp::Unwatch(_)) => {}
                _ => return Err(error.source.to_string()),
            }
            operations = error.remaining;
        }
        Ok(())
    }
}
