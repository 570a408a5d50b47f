use std::sync::Arc;

use serde_json::{Map, Value};
use tokio_util::sync::CancellationToken;

use super::baseline::Baseline;
use super::schedule::OnFindings;
use super::{Report, Run};
use crate::finding::{self, Finding};
use crate::workflow::Plan;

/// A run with its workflow and inputs, ready to start.
pub struct Job {
    pub run: Arc<Run>,
    pub plan: Arc<Plan>,
    pub inputs: Map<String, Value>,
}

impl Job {
    pub async fn execute(&self, interrupt: &CancellationToken) -> Report {
        self.run.execute(&self.plan, &self.inputs, interrupt).await
    }

    /// As [`Self::execute`], and passes the findings of each outermost step to `on_findings`.
    pub async fn execute_with(
        &self,
        interrupt: &CancellationToken,
        on_findings: OnFindings<'_>,
    ) -> Report {
        self.run.execute_with(&self.plan, &self.inputs, interrupt, on_findings).await
    }

    /// The findings of a run that has not ended, as its report would show them.
    pub fn as_reported(&self, mut findings: Vec<Finding>) -> Vec<Finding> {
        let Self { run, plan, inputs } = self;
        run.project.config.rules.apply(&mut findings);
        finding::sort(&mut findings);
        let chosen = plan.inputs.chosen(&plan.inputs.resolve(inputs).unwrap_or_default());
        if let Ok(Some(mut baseline)) = Baseline::open(run, plan, &chosen) {
            // The report itself names a baseline that cannot be read.
            let _ = baseline.add_packages(&run.project, &findings);
            baseline.apply(&mut findings, false);
        }
        for finding in &mut findings {
            run.toolbox.placeholders.redactor.redact_finding(finding);
        }
        findings
    }
}
