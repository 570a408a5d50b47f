//! Stamps, which tell from a path's metadata that it has not changed.

use std::collections::HashMap;
use std::fs::Metadata;
use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex};
use std::time::{Duration, Instant, SystemTime};

use crate::storage::lock;

/// Some file systems round times to two seconds, so a second save that soon may leave a stamp as it
/// was.
pub const COARSEST_TIME: Duration = Duration::from_secs(3);

/// When a stretch of reading began. Whatever is seen of the files after it counts as their present
/// state.
#[derive(Debug, Clone, Copy)]
pub struct Moment {
    pub(super) instant: Instant,
    time: SystemTime,
}

impl Default for Moment {
    fn default() -> Self {
        Self { instant: Instant::now(), time: SystemTime::now() }
    }
}

/// The metadata of a file or a folder. A folder's changes when an entry is added, removed or renamed.
#[derive(Debug, Clone, Copy, Default, PartialEq)]
pub struct Stamp {
    pub(super) is_link: bool,
    /// Of what a link leads to. None if there is nothing.
    target: Option<Target>,
}

#[derive(Debug, Clone, Copy, PartialEq)]
struct Target {
    modified: Option<SystemTime>,
    size: u64,
    inode: u64,
    /// On Unix, the inode's change time, which no program can set back.
    changed: Option<SystemTime>,
}

impl Stamp {
    pub fn of(path: &Path) -> Self {
        let Ok(own) = path.symlink_metadata() else { return Self::default() };
        let is_link = own.is_symlink();
        let target = if is_link { path.metadata().ok() } else { Some(own) };
        Self { is_link, target: target.as_ref().map(Target::of) }
    }

    pub(super) fn exists(&self) -> bool {
        self.is_link || self.target.is_some()
    }

    pub(super) fn has_changed_since(&self, moment: Moment) -> bool {
        self.target.is_some() && !self.is_older_than(Duration::ZERO, moment)
    }

    fn is_older_than(&self, least_age: Duration, moment: Moment) -> bool {
        let changed = self.target.and_then(|target| target.changed);
        let age = changed.and_then(|changed| moment.time.duration_since(changed).ok());
        age.is_some_and(|age| age > least_age)
    }
}

impl Target {
    #[cfg(unix)]
    fn of(found: &Metadata) -> Self {
        use std::os::unix::fs::MetadataExt;
        let since_1970 = Duration::new(found.ctime().max(0) as u64, found.ctime_nsec() as u32);
        let changed = SystemTime::UNIX_EPOCH.checked_add(since_1970);
        Self { modified: found.modified().ok(), size: found.len(), inode: found.ino(), changed }
    }

    #[cfg(not(unix))]
    fn of(found: &Metadata) -> Self {
        let modified = found.modified().ok();
        Self { modified, size: found.len(), inode: 0, changed: modified }
    }
}

/// A path's latest stamp. Traces share it, so that a run asks the disk about each path once.
pub(super) struct Probe {
    pub path: PathBuf,
    latest: Mutex<Option<(Instant, Stamp)>>,
}

impl Probe {
    pub fn stamp(&self, moment: Moment) -> Stamp {
        let mut latest = lock(&self.latest);
        if let Some((taken, stamp)) = *latest
            && taken > moment.instant
        {
            return stamp;
        }
        latest.insert((Instant::now(), Stamp::of(&self.path))).1
    }
}

pub(super) struct Probes {
    by_path: Mutex<HashMap<PathBuf, Arc<Probe>>>,
    /// How long after a change a stamp can be trusted to show the next one.
    pub settling_time: Duration,
}

impl Default for Probes {
    fn default() -> Self {
        Self { by_path: Mutex::default(), settling_time: COARSEST_TIME }
    }
}

impl Probes {
    /// The path's stamp, if the path has been as it is since well before `moment`. What is absent has
    /// left the time of its removal on the nearest folder that exists.
    pub fn trusted_stamp(&self, probe: &Probe, moment: Moment) -> Option<Stamp> {
        let stamp = probe.stamp(moment);
        let above = |folder: &Path| self.of(folder).stamp(moment);
        let mut upwards = [stamp].into_iter().chain(probe.path.ancestors().skip(1).map(above));
        upwards.find(Stamp::exists)?.is_older_than(self.settling_time, moment).then_some(stamp)
    }

    pub fn of(&self, path: &Path) -> Arc<Probe> {
        let mut probes = lock(&self.by_path);
        if let Some(probe) = probes.get(path) {
            return probe.clone();
        }
        let probe = Arc::new(Probe { path: path.to_owned(), latest: Mutex::default() });
        probes.insert(path.to_owned(), probe.clone());
        probe
    }

    pub fn drop_unused(&self) {
        lock(&self.by_path).retain(|_, probe| Arc::strong_count(probe) > 1);
    }
}
