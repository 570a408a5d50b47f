//! What a workflow's test puts in the place of steps, and what it sees of the run.

use std::collections::HashMap;
use std::sync::{Arc, Mutex};

use indexmap::IndexMap;
use serde_json::Value;

use crate::event::{Origin, Status};
use crate::storage::lock;
use crate::text::format::count;
use crate::tools::{Confirmation, Failure, FailureKind};

/// Steps are named by their ids, and those of a called workflow as `OUTER/INNER`.
#[derive(Default)]
pub struct Harness {
    stubs: HashMap<String, Stub>,
    /// Whether every model step is to use the run's model, whichever it names.
    pub(super) forces_model: bool,
    /// Whether a model step has a stub. `model` then has a value even if no model is set.
    pub(super) stubs_a_model: bool,
    /// `budget.confirm`, which holds for all the cases together.
    pub confirmation: Option<Arc<Confirmation>>,
    faults: Mutex<Vec<String>>,
    steps: Mutex<HashMap<String, EndedStep>>,
}

#[derive(Clone)]
pub enum Stub {
    One(StubbedResult),
    /// By item, or else by round.
    List(Vec<Stub>),
}

#[derive(Clone)]
pub struct StubbedResult {
    /// The step's output, or its error.
    pub output: Result<Value, String>,
    pub text: Option<String>,
    /// `None` deletes the file.
    pub writes: IndexMap<String, Option<String>>,
}

#[derive(Clone)]
pub struct EndedStep {
    pub status: Status,
    /// The error, or the reason for skipping.
    pub detail: Option<String>,
    pub output: Value,
    /// Whether it is a model step that was skipped because no model is set.
    pub lacks_model: bool,
}

impl Harness {
    pub fn new(stubs: HashMap<String, Stub>, forces_model: bool, stubs_a_model: bool) -> Self {
        Self { stubs, forces_model, stubs_a_model, ..Self::default() }
    }

    /// Why the run proves nothing, whatever the case expects.
    pub fn faults(&self) -> Vec<String> {
        lock(&self.faults).clone()
    }

    /// How the step ended the last time, or none if it was never reached.
    pub fn ended(&self, step: &str) -> Option<EndedStep> {
        lock(&self.steps).get(step).cloned()
    }

    /// The model steps that were skipped because no model is set, sorted.
    pub fn steps_without_model(&self) -> Vec<String> {
        let steps = lock(&self.steps);
        let mut ids = Vec::from_iter(
            steps.iter().filter(|(_, step)| step.lacks_model).map(|(id, _)| id.clone()),
        );
        ids.sort();
        ids
    }

    pub(super) fn has_stub(&self, origin: &Origin) -> bool {
        self.stubs.contains_key(&origin.ids)
    }

    /// A list of stubs with more entries than items would hide that a loop has lost one.
    pub(super) fn check_item_count(&self, origin: &Origin, items: usize) {
        if let Some(Stub::List(list)) = self.stubs.get(&origin.ids)
            && list.len() > items
        {
            self.fault(
                origin,
                &format!("it has {} stubs for {}", list.len(), count(items, "item")),
            );
        }
    }

    /// The stub for a step, if it has one. `positions` choose within lists, outermost first.
    pub(super) fn stub(
        &self,
        origin: &Origin,
        positions: &[usize],
    ) -> Result<Option<&StubbedResult>, Failure> {
        let Some(mut stub) = self.stubs.get(&origin.ids) else { return Ok(None) };
        let mut positions = positions.iter();
        loop {
            let list = match stub {
                Stub::One(result) => return Ok(Some(result)),
                Stub::List(list) => list,
            };
            let Some(position) = positions.next() else {
                return Err(self.fault(origin, "its stub is a list, but it has no items or rounds"));
            };
            let too_short = || format!("its list of stubs ends after {}", list.len());
            stub = list.get(*position).ok_or_else(|| self.fault(origin, &too_short()))?;
        }
    }

    /// Notes a fault of the case, and returns the failure for its step.
    pub(super) fn fault(&self, origin: &Origin, why: &str) -> Failure {
        lock(&self.faults).push(format!("`{}`: {why}", origin.path));
        Failure::new(FailureKind::Fatal, why)
    }

    pub(super) fn note_end(&self, origin: &Origin, ended: EndedStep) {
        lock(&self.steps).insert(origin.ids.clone(), ended);
    }
}
