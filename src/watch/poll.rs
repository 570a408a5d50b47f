//! Polls modification times and sizes, for file systems that send no events.

use std::collections::HashMap;
use std::path::{Path, PathBuf};
use std::time::{Duration, SystemTime};

/// Some file systems round times to two seconds, so a second save may leave the time unchanged. A
/// path therefore counts as touched for this long after its stamp changes.
const COARSEST_TIME: Duration = Duration::from_secs(3);

/// Each path's latest stamp, and when that stamp was first seen.
#[derive(Default)]
pub struct Poller(HashMap<PathBuf, (Stamp, SystemTime)>);

#[derive(Default, PartialEq)]
struct Stamp {
    modified: Option<SystemTime>,
    size: u64,
    /// The inode number and its change time, which no program can set back.
    #[cfg(unix)]
    node: (u64, i64, i64),
}

impl Stamp {
    fn of(path: &Path) -> Self {
        #[cfg(unix)]
        use std::os::unix::fs::MetadataExt;
        path.metadata().map_or_else(
            |_| Self::default(),
            |found| Self {
                modified: found.modified().ok(),
                size: found.len(),
                #[cfg(unix)]
                node: (found.ino(), found.ctime(), found.ctime_nsec()),
            },
        )
    }
}

impl Poller {
    /// Returns the `paths` that may have changed since the last call.
    pub fn look(&mut self, paths: impl IntoIterator<Item = PathBuf>) -> Vec<PathBuf> {
        let (mut earlier, now) = (std::mem::take(&mut self.0), SystemTime::now());
        let mut touched = Vec::new();
        for path in paths {
            let stamp = Stamp::of(&path);
            // Use the local clock, as a network mount's clock may differ from it.
            let since = earlier
                .remove(&path)
                .filter(|(old, _)| *old == stamp)
                .map_or(now, |(_, since)| since);
            if now.duration_since(since).unwrap_or_default() < COARSEST_TIME {
                touched.push(path.clone());
            }
            self.0.insert(path, (stamp, since));
        }
        touched
    }
}
