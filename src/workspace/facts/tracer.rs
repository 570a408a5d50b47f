//! Records what each fact reads, and reuses the facts of earlier runs.

use std::sync::Arc;
use std::sync::atomic::Ordering::Relaxed;

use super::trace::Trace;
use super::{Moment, Version};
use crate::storage::lock;
use crate::workspace::ignores::Ignores;
use crate::workspace::{View, WatchSet, Workspace};

/// Serves one call of a tool that only reads.
pub struct Tracer {
    workspace: Arc<Workspace>,
    moment: Moment,
    /// Nearly every fact depends on the same ignore rules, so they have a trace of their own.
    ignore_rules: Arc<Trace>,
    ignores: Arc<Ignores>,
}

impl Tracer {
    /// None where nothing could be reused: in a process with one run, or for files other than those of
    /// the working tree.
    pub fn new(workspace: &Arc<Workspace>, moment: Moment) -> Option<Self> {
        let disk = &workspace.disk;
        if !disk.facts.is_long_lived.load(Relaxed) || !disk.files.is_working_tree() {
            return None;
        }
        let policy = workspace.fence.hash_of_read_rules();
        let mut kept = lock(&disk.facts.ignore_rules);
        kept.take_if(|(kept_policy, trace)| {
            trace.prefetch(moment);
            *kept_policy != policy || !trace.is_current(disk, None, moment)
        });
        let fresh = || (policy, Arc::new(Trace::new(WatchSet::exact(disk.root()), disk)));
        let ignore_rules = kept.get_or_insert_with(fresh).1.clone();
        let ignores =
            Arc::new(Ignores::new(Arc::new(disk.recording_in(&ignore_rules.reads).ok()?)));
        Some(Self { workspace: workspace.clone(), moment, ignore_rules, ignores })
    }

    /// Changes when the ignore rules or the path policy do, which outdates every traced fact.
    pub(super) fn rules_version(&self) -> Version {
        self.ignore_rules.version
    }

    /// Whether the trace is current. If so, its reads count as this run's.
    pub(super) fn reuses(&self, trace: &Trace) -> bool {
        let is_current = trace.is_current(&self.workspace.disk, Some(&self.ignores), self.moment);
        if is_current {
            self.tell_watcher(&trace.reads);
        }
        is_current
    }

    /// Runs `compute`. There is no trace if its result must not be kept.
    pub(super) fn record<T>(
        &self,
        view: &View,
        compute: impl FnOnce(&View) -> T,
    ) -> (T, Option<Trace>) {
        let Workspace { disk, fence, .. } = &*self.workspace;
        let reads = WatchSet::exact(disk.root());
        let Ok(recording) = disk.recording_in(&reads) else { return (compute(view), None) };
        let workspace =
            Workspace::for_reading(Arc::new(recording), fence.clone(), self.ignores.clone());
        let result = compute(&view.cancelled_alike(&workspace));
        self.tell_watcher(&reads);
        // A read that was cancelled or failed by chance may look like an absent file in the result.
        let has_failed = reads.has_failed_read() || self.ignore_rules.reads.has_failed_read();
        if has_failed || view.check_cancelled().is_err() || self.ignores.doubt().is_some() {
            return (result, None);
        }
        let trace = Trace::new(reads, disk);
        trace.stamp_new_reads(&disk.facts.probes, self.moment);
        (result, Some(trace))
    }

    /// For the end of the call.
    pub fn finish(&self) {
        let facts = &self.workspace.disk.facts;
        self.ignore_rules.stamp_new_reads(&facts.probes, self.moment);
        self.tell_watcher(&self.ignore_rules.reads);
        self.workspace.ignores.take_doubt_of(&self.ignores);
        if self.ignore_rules.reads.has_failed_read() {
            *lock(&facts.ignore_rules) = None;
        }
    }

    fn tell_watcher(&self, reads: &Arc<WatchSet>) {
        if let Some(watch_set) = &self.workspace.disk.watch_set {
            watch_set.include(reads.clone());
        }
    }
}
