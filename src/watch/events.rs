//! The operating system's file events. Only folders are watched: an editor that saves by renaming
//! would leave a file's watch on the old file.

use std::collections::BTreeSet;
use std::io::ErrorKind;
use std::path::{Path, PathBuf};

use notify::event::{EventKindMask, ModifyKind};
use notify::{Config, Event, EventKind, PathOp, RecommendedWatcher, RecursiveMode, Watcher};
use tokio::sync::mpsc::{UnboundedReceiver, unbounded_channel};

/// A `notify` watcher, and the folders that it watches.
pub struct Events {
    watcher: RecommendedWatcher,
    receiver: UnboundedReceiver<notify::Result<Event>>,
    followed: BTreeSet<PathBuf>,
    /// A folder that is watched with all below it. The followed folders in it have no watch of their own.
    recursive_root: Option<PathBuf>,
}

impl Events {
    /// Only Linux watches the project folder by folder. Windows cannot move a folder above a watched
    /// one, and macOS allows few watches.
    pub fn new(root: &Path) -> Result<Self, String> {
        Self::with_recursive_root((!cfg!(target_os = "linux")).then_some(root))
    }

    fn with_recursive_root(root: Option<&Path>) -> Result<Self, String> {
        let (sender, receiver) = unbounded_channel();
        // Without the mask, reading a file is an event too.
        let config = Config::default().with_event_kinds(EventKindMask::CORE);
        let watcher = RecommendedWatcher::new(move |event| drop(sender.send(event)), config);
        let mut watcher = watcher.map_err(|error| error.to_string())?;
        if let Some(root) = root {
            watcher.watch(root, RecursiveMode::Recursive).map_err(|error| error.to_string())?;
        }
        Ok(Self {
            watcher,
            receiver,
            followed: BTreeSet::new(),
            recursive_root: root.map(Path::to_owned),
        })
    }

    /// Takes its events from `receiver`, and not from the operating system.
    #[cfg(test)]
    pub fn fed_by(receiver: UnboundedReceiver<notify::Result<Event>>) -> Self {
        Self { receiver, ..Self::with_recursive_root(None).unwrap() }
    }

    pub fn is_following(&self, folder: &PathBuf) -> bool {
        self.followed.contains(folder)
    }

    /// Starts watching `folders`. Returns the newly watched ones, where changes may have been
    /// missed.
    pub fn follow(&mut self, folders: &BTreeSet<PathBuf>) -> Result<Vec<PathBuf>, String> {
        // Skip paths through a symlink: the target is watched under its real path.
        let is_real = |folder: &&PathBuf| {
            folder.is_dir() && dunce::canonicalize(folder).is_ok_and(|real| real == **folder)
        };
        let new: Vec<PathBuf> =
            folders.difference(&self.followed).filter(is_real).cloned().collect();
        self.followed.extend(new.iter().cloned());
        let apart = new.iter().filter(|folder| !self.is_in_recursive_root(folder));
        self.update(apart.map(PathOp::watch_non_recursive).collect())?;
        Ok(new)
    }

    pub fn keep_only(&mut self, is_kept: impl Fn(&PathBuf) -> bool) {
        let dropped = Vec::from_iter(self.followed.extract_if(.., |folder| !is_kept(folder)));
        let operations = dropped
            .iter()
            .filter(|folder| !self.is_in_recursive_root(folder))
            .map(PathOp::unwatch)
            .collect();
        // Unwatching fails only for a folder that is gone.
        let _ = self.update(operations);
    }

    /// The paths of the next event. Cancel-safe: dropping the future loses nothing.
    pub async fn next(&mut self) -> Vec<PathBuf> {
        match self.next_in_followed().await {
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

    /// The recursive watch reports on every folder, such as one that a compiler is filling.
    async fn next_in_followed(&mut self) -> Option<notify::Result<Event>> {
        loop {
            let received = self.receiver.recv().await?;
            let is_wanted = |path: &PathBuf| {
                !self.is_in_recursive_root(path)
                    || path.ancestors().take(2).any(|folder| self.followed.contains(folder))
            };
            match received {
                Ok(event) if !event.need_rescan() && !event.paths.iter().any(is_wanted) => {}
                wanted => return Some(wanted),
            }
        }
    }

    fn is_in_recursive_root(&self, path: &Path) -> bool {
        self.recursive_root.as_ref().is_some_and(|root| path.starts_with(root))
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

#[cfg(test)]
mod tests {
    use super::*;

    #[tokio::test]
    async fn a_recursive_watch_reports_only_on_its_followed_folders() {
        let folder = tempfile::tempdir().unwrap();
        let root = dunce::canonicalize(folder.path()).unwrap();
        let [built, specs] = ["built", "specs"].map(|name| root.join(name));
        [&built, &specs].iter().for_each(|one| std::fs::create_dir(one).unwrap());
        let mut events = Events::with_recursive_root(Some(&root)).unwrap();
        events.follow(&[specs.clone()].into()).unwrap();
        [&built, &specs].iter().for_each(|one| std::fs::write(one.join("a"), "").unwrap());
        assert!(events.next().await[0].starts_with(&specs));
    }
}
