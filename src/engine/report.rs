//! The result of a run. Serialized, it is what `--format json` prints.

use std::collections::BTreeMap;

use indexmap::IndexMap;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::{Map, Value};

use super::step_state::StepState;
use super::{Baselined, Fixed, Shard, StepEstimate};
use crate::event::{Status, Usage};
use crate::finding::{self, Finding};
use crate::redact::Redactor;
use crate::workspace::Write;

#[derive(Serialize)]
pub struct Report {
    pub workflow: String,
    pub status: RunStatus,
    pub outputs: Map<String, Value>,
    /// The workflow's own words on what it covered.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub summary: Option<String>,
    #[serde(serialize_with = "finding::with_details")]
    pub findings: Vec<Finding>,
    pub writes: Vec<Write>,
    pub steps: IndexMap<String, StepReport>,
    pub usage: Usage,
    /// How many steps and items with a `fallback` each model answered.
    #[serde(skip_serializing_if = "BTreeMap::is_empty")]
    pub answered_by: BTreeMap<String, u64>,
    /// Under `--dry-run`, what the steps would pay.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub estimates: Vec<StepEstimate>,
    /// Set if the run is one shard, and its result therefore partial.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub shard: Option<Shard>,
    /// What the baseline hid; none where no baseline applies.
    pub baseline: Option<Baselined>,
    /// Under `--new`, how many findings the base has too.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub old_findings: Option<usize>,
    /// Under `--fix`, what was fixed.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub fixed: Option<Vec<Fixed>>,
    #[serde(skip)]
    pub printed: Printed,
}

/// What the workflow's `print` gave.
#[derive(Default)]
pub struct Printed {
    pub text: Option<String>,
    pub markdown: Option<String>,
}

#[derive(Debug, Clone, Copy, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
pub enum RunStatus {
    Ok,
    // Findings at the failing level, or writes under `--check`.
    Findings,
    // Nothing ran.
    Invalid,
    Failed,
}

#[derive(Serialize)]
pub struct StepReport {
    pub status: Status,
    pub error: Option<String>,
    /// Why it was skipped.
    pub reason: Option<String>,
}

impl Report {
    pub fn invalid(workflow: &str, findings: Vec<Finding>) -> Self {
        Self {
            workflow: workflow.to_owned(),
            status: RunStatus::Invalid,
            outputs: Map::new(),
            summary: None,
            findings,
            writes: Vec::new(),
            steps: IndexMap::new(),
            usage: Usage::default(),
            answered_by: BTreeMap::new(),
            estimates: Vec::new(),
            shard: None,
            baseline: None,
            old_findings: None,
            fixed: None,
            printed: Printed::default(),
        }
    }

    /// The errors of the steps that failed.
    pub fn step_errors(&self) -> impl Iterator<Item = &str> {
        self.steps.values().filter_map(|step| step.error.as_deref())
    }

    /// Hides secrets in the messages. Outputs are the workflow's own data, and stay as they are.
    pub(super) fn redact(&mut self, redactor: &Redactor) {
        for finding in &mut self.findings {
            redactor.redact_finding(finding);
        }
        redactor.redact_all(self.summary.iter_mut());
        for Fixed { rule, path, message, fix, .. } in self.fixed.iter_mut().flatten() {
            redactor.redact_all([rule, message, fix].into_iter().chain(path));
        }
        for step in self.steps.values_mut() {
            redactor.redact_all(step.error.iter_mut().chain(&mut step.reason));
        }
    }
}

impl StepReport {
    pub(super) fn of(state: &StepState) -> Self {
        let error = state.error().map(str::to_owned);
        let reason = state.detail().filter(|_| error.is_none()).map(str::to_owned);
        Self { status: state.status(), error, reason }
    }
}
