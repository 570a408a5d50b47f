//! Runs a workflow again on other files, to see what it finds there. Nothing is paid for, written or
//! recorded.

use std::pin::pin;
use std::sync::Arc;

use tokio_util::sync::CancellationToken;

use super::schedule::{WorkflowResult, WorkflowRun};
use super::{Mode, Options, Project, Run};
use crate::answers::OnMiss;
use crate::event::NullListener;
use crate::finding;
use crate::template::Value;
use crate::workflow::Plan;
use crate::workspace::Transaction;

/// A workflow that has been run, with all that it takes to run it again.
#[derive(Clone, Copy)]
pub(super) struct Recheck<'a> {
    pub run: &'a Run,
    pub plan: &'a Arc<Plan>,
    pub inputs: &'a Value,
    pub interrupt: &'a CancellationToken,
}

impl Recheck<'_> {
    /// On the files as `transaction` shows them. The findings have their fixes.
    pub async fn after(&self, transaction: &Transaction) -> WorkflowResult {
        let preview = self.preview(self.run.project.clone(), true);
        transaction.show_in(&preview.workspace);
        self.execute(&preview).await
    }

    pub async fn at_revision(&self, revision: &str) -> Result<WorkflowResult, String> {
        let mut project = Project::clone(&self.run.project);
        project.disk = Arc::new(project.disk.beside_at(revision)?);
        Ok(self.execute(&self.preview(Arc::new(project), false)).await)
    }

    fn preview(&self, project: Arc<Project>, with_fixes: bool) -> Arc<Run> {
        let options = Options {
            mode: Mode::DryRun,
            frozen: Some(OnMiss::Skip),
            files_only: true,
            with_fixes,
            trigger: None,
            jobs: self.run.options.jobs,
            ..Options::default()
        };
        Run::new(project, self.run.program.clone(), options, Arc::new(NullListener), None)
    }

    /// Runs the workflow as part of `preview`, in the place of its own run.
    pub async fn execute(&self, preview: &Run) -> WorkflowResult {
        let interrupt = self.interrupt.clone();
        let workflow = WorkflowRun::new(preview, self.plan, self.inputs.clone(), None, interrupt);
        let mut result = Box::pin(preview.drive(pin!(workflow.run(&|_| {})))).await;
        finding::sort(&mut result.findings);
        result
    }
}
