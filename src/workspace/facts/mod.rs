//! The cache of facts: values that are worked out from files, and shared by the tools of a run and
//! by the runs of a watcher or a server.
//!
//! A fact has a name, and the cache keeps the latest value under each name. There are three ways to
//! ask for one, by what the value depends on: [`View::parsed`], [`View::derived`] and
//! [`View::traced`].

mod stamp;
mod trace;
mod tracer;

use std::any::{Any, TypeId};
use std::collections::HashMap;
use std::hash::Hash;
use std::sync::atomic::{AtomicBool, AtomicU64, Ordering::Relaxed};
use std::sync::{Arc, Mutex};

use super::bytes::Peeked;
use super::{Error, View, lock};
use crate::text::ContentHash;
use stamp::Probes;
use trace::Trace;

pub use stamp::{COARSEST_TIME, Moment, Stamp};
pub(super) use tracer::Tracer;

/// A fact is dropped once this many runs have not asked for it, as when its file is gone.
const MAX_IDLE_RUNS: u64 = 256;

/// Identifies one value for as long as the process lives. The cache gives out the same value until
/// its files change, so a version can stand for the content in the inputs of another fact.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash)]
pub struct Version(u64);

impl Version {
    pub fn new() -> Self {
        static NEXT: AtomicU64 = AtomicU64::new(0);
        Self(NEXT.fetch_add(1, Relaxed))
    }
}

#[derive(Default)]
pub struct FactCache {
    slots: Mutex<Slots>,
    /// Whether later runs will use the cache, so that it is worth tracing what a fact read.
    is_long_lived: AtomicBool,
    pub(super) skips_history: AtomicBool,
    /// What git's ignore rules were read from, for the path policy with this hash.
    ignore_rules: Mutex<Option<(ContentHash, Arc<Trace>)>>,
    probes: Probes,
}

#[derive(Default)]
struct Slots {
    run: u64,
    /// By the hash of the type and the name, each with the run that last asked for it.
    by_name: HashMap<ContentHash, (u64, Slot)>,
}

/// Locked while its value is worked out, so that two tools never do the same work.
type Slot = Arc<Mutex<Option<Fact>>>;

struct Fact {
    value: Arc<dyn Any + Send + Sync>,
    inputs: ContentHash,
    /// None for a value that depends on its inputs alone.
    trace: Option<Trace>,
}

impl Fact {
    fn value_for<T: Any + Send + Sync>(&self, inputs: ContentHash) -> Option<Arc<T>> {
        if self.inputs == inputs { self.value.clone().downcast().ok() } else { None }
    }
}

impl FactCache {
    /// A cache that trusts a stamp after `settling_time`, so that a test need not wait for seconds.
    #[cfg(test)]
    pub fn trusting_after(settling_time: std::time::Duration) -> Self {
        let mut cache = Self::default();
        cache.probes.settling_time = settling_time;
        cache
    }

    /// For a watcher or a server.
    pub fn make_long_lived(&self) {
        self.is_long_lived.store(true, Relaxed);
    }

    /// For a caller that must answer at once. Reading git's history takes longer than all else in a check.
    pub fn skip_history(&self) {
        self.skips_history.store(true, Relaxed);
    }

    /// Counts a new run, and now and then drops the facts that runs no longer ask for.
    pub fn start_run(&self) {
        let mut slots = lock(&self.slots);
        slots.run += 1;
        let run = slots.run;
        if run.is_multiple_of(MAX_IDLE_RUNS) {
            slots.by_name.retain(|_, (last_run, _)| run - *last_run <= MAX_IDLE_RUNS);
            self.probes.drop_unused();
        }
    }

    fn slot<T: Any>(&self, name: impl Hash) -> Slot {
        let key = ContentHash::of_value((TypeId::of::<T>(), name));
        let slots = &mut *lock(&self.slots);
        let (last_run, slot) = slots.by_name.entry(key).or_default();
        *last_run = slots.run;
        slot.clone()
    }
}

impl View {
    /// What `parse` makes of a file, or none if the file is absent. The file is read, and parsed again
    /// only if its content or the `settings` that `parse` uses have changed.
    pub fn parsed<T: Any + Send + Sync>(
        &self,
        path: &str,
        settings: impl Hash,
        parse: impl FnOnce(&[u8]) -> T,
    ) -> Result<Option<Arc<T>>, Error> {
        let slot = self.workspace.disk.facts.slot::<T>(("file", path));
        let mut slot = lock(&slot);
        let kept = |hash| slot.as_ref()?.value_for(ContentHash::of_value((hash, &settings)));
        let (bytes, hash) = match self.peek_unless_known(path, kept)? {
            Peeked::Absent => return Ok(None),
            Peeked::Known(value) => return Ok(Some(value)),
            Peeked::New(bytes, hash) => (bytes, hash),
        };
        let value = Arc::new(parse(&bytes));
        let inputs = ContentHash::of_value((hash, &settings));
        *slot = Some(Fact { value: value.clone(), inputs, trace: None });
        Ok(Some(value))
    }

    /// What `compute` gives. It must read no file, and depend on nothing but `name` and `inputs`.
    pub fn derived<T: Any + Send + Sync>(
        &self,
        name: impl Hash,
        inputs: impl Hash,
        compute: impl FnOnce() -> T,
    ) -> Arc<T> {
        let inputs = ContentHash::of_value(inputs);
        let slot = self.workspace.disk.facts.slot::<T>(name);
        let mut slot = lock(&slot);
        if let Some(value) = slot.as_ref().and_then(|fact| fact.value_for(inputs)) {
            return value;
        }
        let value = Arc::new(compute());
        *slot = Some(Fact { value: value.clone(), inputs, trace: None });
        value
    }

    /// What `compute` gives. It may read files and list folders through the view that it is given,
    /// and later runs get the same value while all of those are unchanged. Whatever else it depends
    /// on must be in `name` or `inputs`; that includes a file's size and time. An error is not kept.
    pub fn traced<T: Any + Send + Sync, E>(
        &self,
        name: impl Hash,
        inputs: impl Hash,
        compute: impl FnOnce(&View) -> Result<T, E>,
    ) -> Result<Arc<T>, E> {
        let Some(tracer) = self.tracer() else { return compute(self).map(Arc::new) };
        let slot = self.workspace.disk.facts.slot::<T>(("traced", name));
        self.reuse_or_trace(tracer, &mut lock(&slot), inputs, compute)
    }

    /// Like [`View::traced`], for a fact that comes from git. It does not wait for another run that
    /// is working the fact out, whose git may hang.
    pub fn traced_from_git<T: Any + Send + Sync, E>(
        &self,
        name: impl Hash,
        inputs: impl Hash,
        compute: impl FnOnce(&View) -> Result<T, E>,
    ) -> Result<Arc<T>, E> {
        let Some(tracer) = self.tracer() else { return compute(self).map(Arc::new) };
        let slot = self.workspace.disk.facts.slot::<T>(("traced", name));
        let Ok(mut slot) = slot.try_lock() else { return compute(self).map(Arc::new) };
        self.reuse_or_trace(tracer, &mut slot, inputs, compute)
    }

    fn reuse_or_trace<T: Any + Send + Sync, E>(
        &self,
        tracer: &Tracer,
        slot: &mut Option<Fact>,
        inputs: impl Hash,
        compute: impl FnOnce(&View) -> Result<T, E>,
    ) -> Result<Arc<T>, E> {
        let inputs = ContentHash::of_value((tracer.rules_version(), inputs));
        if let Some(fact @ Fact { trace: Some(trace), .. }) = &*slot
            && let Some(value) = fact.value_for(inputs)
            && tracer.reuses(trace)
        {
            return Ok(value);
        }
        *slot = None;
        let (result, trace) = tracer.record(self, compute);
        let value = Arc::new(result?);
        if trace.is_some() {
            *slot = Some(Fact { value: value.clone(), inputs, trace });
        }
        Ok(value)
    }
}
