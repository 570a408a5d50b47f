use std::sync::Arc;

use serde_json::{Map, Value};
use tokio_util::sync::CancellationToken;

use super::{Report, Run};
use crate::finding::Finding;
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

    pub fn findings_so_far(&self) -> Vec<Finding> {
        self.run.findings_so_far(&self.plan, &self.inputs)
    }
}
