//! What a fact has read, and the test of whether all of that is still the same.
//!
//! Stamps are only a shortcut. A path whose stamp differs, or is too recent to trust, is read again
//! and compared by content.

use std::collections::{BTreeSet, HashSet};
use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex};
use std::time::Instant;

use rayon::prelude::*;

use super::Version;
use super::stamp::{Moment, Probe, Probes, Stamp};
use crate::storage::lock;
use crate::workspace::ignores::Ignores;
use crate::workspace::overlay::Hashes;
use crate::workspace::watch_set::Dependency;
use crate::workspace::{ProjectFs, WatchSet};

pub(super) struct Trace {
    pub version: Version,
    pub reads: Arc<WatchSet>,
    state: Mutex<State>,
}

#[derive(Default)]
struct State {
    checks: Vec<Check>,
    /// The dependencies that `checks` covers.
    covered: HashSet<Dependency>,
    /// The size of `reads` when it was last gone through.
    size: usize,
    verified: Option<Instant>,
    /// The unsaved text for which the reads are known to hold.
    unsaved: Arc<Hashes>,
}

enum Check {
    /// The stamp is none if it was too recent to trust.
    Unchanged(Arc<Probe>, Option<Stamp>),
    /// The stamp of the path's folder vouches for its absence, which saves a system call.
    Absent { path: PathBuf, folder: Arc<Probe>, stamp: Option<Stamp> },
    /// A folder on the way to other paths, and whether it was a link.
    Route(Arc<Probe>, bool),
}

impl Trace {
    pub fn new(reads: Arc<WatchSet>, disk: &ProjectFs) -> Self {
        let state = State { unsaved: disk.unsaved.hashes.clone(), ..State::default() };
        Self { version: Version::new(), reads, state: Mutex::new(state) }
    }

    /// Takes the stamps of the paths that have been read since the last call. Those reads must have
    /// begun after `moment`.
    pub fn stamp_new_reads(&self, probes: &Probes, moment: Moment) {
        lock(&self.state).cover(&self.reads, probes, moment);
    }

    /// Takes all stamps on all cores, so that [`Trace::is_current`] need not.
    pub fn prefetch(&self, moment: Moment) {
        let state = lock(&self.state);
        if state.verified.is_none_or(|verified| verified < moment.instant) {
            state.checks.par_iter().with_min_len(256).for_each(|check| {
                let (Check::Unchanged(probe, _)
                | Check::Absent { folder: probe, .. }
                | Check::Route(probe, _)) = check;
                probe.stamp(moment);
            });
        }
    }

    /// Whether reading the same paths after `moment` gives the same results. Once this is false, the
    /// trace must be dropped. `ignores` are the ignore rules as they are now, if they are at hand.
    pub fn is_current(
        &self,
        disk: &ProjectFs,
        ignores: Option<&Arc<Ignores>>,
        moment: Moment,
    ) -> bool {
        let mut state = lock(&self.state);
        let has_same_texts = state.unsaved == disk.unsaved.hashes;
        if has_same_texts && state.verified.is_some_and(|verified| verified >= moment.instant) {
            return true;
        }
        let probes = &disk.facts.probes;
        let mut touched = BTreeSet::new();
        // A run that was cancelled, or is still under way, has not stamped what it added.
        for dependency in state.uncovered(&self.reads) {
            if !matches!(dependency, Dependency::Route(_)) {
                touched.insert(dependency.path().to_owned());
            }
            state.checks.push(Check::new(dependency, probes, moment));
        }
        if !has_same_texts {
            touched.extend(state.take_up_unsaved(disk));
        }
        for check in &mut state.checks {
            match check {
                Check::Unchanged(probe, stamp) if *stamp != Some(probe.stamp(moment)) => {
                    touched.insert(probe.path.clone());
                    *stamp = probes.trusted_stamp(probe, moment);
                }
                Check::Absent { path, folder, stamp } if *stamp != Some(folder.stamp(moment)) => {
                    *stamp = probes.trusted_stamp(folder, moment);
                    if Stamp::of(path).exists() {
                        touched.insert(path.clone());
                        *stamp = None;
                    }
                }
                Check::Route(probe, was_link) if *was_link != probe.stamp(moment).is_link => {
                    return false;
                }
                _ => {}
            }
        }
        if !touched.is_empty() && !self.reads.is_unchanged_on(disk, ignores, &touched) {
            return false;
        }
        // The comparison has listed any new folders, which may get files later.
        state.cover(&self.reads, probes, moment);
        state.verified = Some(moment.instant);
        true
    }
}

impl State {
    /// Moves on to the unsaved text of `disk`, and returns the paths that this may have changed.
    fn take_up_unsaved(&mut self, disk: &ProjectFs) -> Vec<PathBuf> {
        let earlier = std::mem::replace(&mut self.unsaved, disk.unsaved.hashes.clone());
        let (before, now) = (&earlier, &disk.unsaved.hashes);
        let is_read = |path: &Path| self.covered.contains(&Dependency::Read(path.to_owned()));
        let is_absent = |path: &Path| self.covered.contains(&Dependency::Absent(path.to_owned()));
        let mut touched = Vec::new();
        for name in
            before.keys().chain(now.keys()).filter(|name| before.get(*name) != now.get(*name))
        {
            let file = disk.root().join(name);
            let may_come_or_go =
                !matches!((before.get(name), now.get(name)), (Some(Some(_)), Some(Some(_))));
            if may_come_or_go {
                let is_unsaved_only =
                    |path: &&Path| is_absent(path) || is_read(path) && !path.exists();
                touched.extend(file.ancestors().filter(is_unsaved_only).map(Path::to_owned));
            }
            if is_read(&file) || may_come_or_go && file.ancestors().any(is_read) {
                // An unsaved file brings its folders with it.
                touched.extend(
                    file.ancestors()
                        .skip(1)
                        .take_while(|folder| !folder.exists())
                        .map(Path::to_owned),
                );
                touched.push(file);
            }
        }
        touched
    }

    fn cover(&mut self, reads: &WatchSet, probes: &Probes, moment: Moment) {
        let first_new = self.checks.len();
        for dependency in self.uncovered(reads) {
            self.checks.push(Check::new(dependency, probes, moment));
        }
        // If a folder was swapped after the reads, the stamps below it are those of other files.
        let has_changed = |check: &Check| match check {
            Check::Route(probe, _) => Stamp::of(&probe.path).has_changed_since(moment),
            _ => false,
        };
        if first_new < self.checks.len() && self.checks.iter().any(has_changed) {
            for check in &mut self.checks[first_new..] {
                if let Check::Unchanged(_, stamp) | Check::Absent { stamp, .. } = check {
                    *stamp = None;
                }
            }
        }
    }

    /// The dependencies that have no check yet. The caller must add one for each.
    fn uncovered(&mut self, reads: &WatchSet) -> Vec<Dependency> {
        let size = reads.size();
        if std::mem::replace(&mut self.size, size) == size {
            return Vec::new();
        }
        let mut dependencies = reads.dependencies();
        dependencies.retain(|dependency| self.covered.insert(dependency.clone()));
        dependencies
    }
}

impl Check {
    fn new(dependency: Dependency, probes: &Probes, moment: Moment) -> Self {
        match dependency {
            Dependency::Read(path) => {
                let probe = probes.of(&path);
                let stamp = probes.trusted_stamp(&probe, moment);
                Self::Unchanged(probe, stamp)
            }
            Dependency::Absent(path) => {
                let folder = probes.of(path.parent().unwrap_or(&path));
                let stamp = probes.trusted_stamp(&folder, moment);
                Self::Absent { path, folder, stamp }
            }
            Dependency::Route(path) => {
                let probe = probes.of(&path);
                let is_link = probe.stamp(moment).is_link;
                Self::Route(probe, is_link)
            }
        }
    }
}
