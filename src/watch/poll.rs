//! Polls modification times and sizes, for file systems that send no events.

use std::collections::HashMap;
use std::path::PathBuf;
use std::time::SystemTime;

use crate::workspace::{COARSEST_TIME, Stamp};

/// Each path's latest stamp, and when that stamp was first seen.
#[derive(Default)]
pub struct Poller(HashMap<PathBuf, (Stamp, SystemTime)>);

impl Poller {
    /// Returns the `paths` that may have changed since the last call. A path counts as changed for
    /// [`COARSEST_TIME`] after its stamp does, since a second save may leave the stamp as it is.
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
