//! What reaches the caller from a step: its findings, and the type of its failure.

use serde_json::json;
use tokio_util::sync::CancellationToken;

use super::testing::TestProject;
use super::{Options, Report, RunStatus};
use crate::storage::lock;
use crate::tools::{Denial, Failure};

/// Reports one error, and then asks the model.
const REPORT_THEN_ASK: &str = "steps:
  report: { tool: core.report, with: { findings: [{ message: found }] } }
  ask: { needs: report, llm: { prompt: 1s hello } }";

async fn run(project: &TestProject) -> Report {
    project.job(Options::default(), None).execute(&CancellationToken::new()).await
}

fn messages(report: &Report) -> Vec<&str> {
    report.findings.iter().map(|finding| finding.message.as_str()).collect()
}

/// The failure of `main` when it is called as a tool.
async fn failure_of(project: &TestProject) -> Failure {
    let job = project.job(Options::default(), None);
    job.run.call_named("workflow.main", json!({})).await.unwrap_err()
}

#[tokio::test(start_paused = true)]
async fn a_called_workflow_that_fails_still_reports_its_findings() {
    for (report, expected) in [(true, &["found"][..]), (false, &[])] {
        let main = format!("steps: {{ call: {{ tool: workflow.inner, report: {report} }} }}");
        let project = TestProject::new(&main);
        project.write("workflows/inner.yaml", REPORT_THEN_ASK);
        *lock(&project.model.failures) = 1;
        let report = run(&project).await;
        assert_eq!((report.status, &messages(&report)[..]), (RunStatus::Failed, expected));
    }
}

#[tokio::test(start_paused = true)]
async fn a_step_that_fails_after_its_tool_has_succeeded_reports_the_tools_findings() {
    let project = TestProject::new(
        "steps:
           make: { generates: docs/a.md, tool: core.report, with: { findings: [{ message: found }] } }",
    );
    let report = run(&project).await;
    assert_eq!((report.status, messages(&report)), (RunStatus::Failed, vec!["found"]));
}

#[tokio::test(start_paused = true)]
async fn a_built_in_tool_that_fails_reports_what_it_had_found() {
    let project = TestProject::new(
        "steps: { find: { tool: context.pack, with: { query: x, tokens: 9, glob: none, captures: true } } }",
    );
    project.write(".specloom/history.db", "not a database, but long enough to be read as one");
    let report = run(&project).await;
    assert_eq!(report.status, RunStatus::Failed);
    assert_eq!(messages(&report), ["no file matches `none`"]);
}

#[tokio::test(start_paused = true)]
async fn the_findings_of_a_check_are_never_reported() {
    let project = TestProject::new(
        "steps: { ask: { llm: { prompt: 1s first, check: { tool: workflow.inner } } } }",
    );
    // Running out of budget is fatal, so the check's failure becomes the step's own.
    project.write("specloom.yaml", "paths: { workflows: workflows }\nbudget: { tokens: 500 }");
    project.write("workflows/inner.yaml", &REPORT_THEN_ASK.replace("hello", &"long ".repeat(900)));
    let report = run(&project).await;
    let error = report.steps["ask"].error.as_deref().unwrap_or_default();
    assert!(error.starts_with("step `ask` of `inner` failed: the run's budget"), "{error}");
    assert_eq!(report.findings, []);
}

#[tokio::test(start_paused = true)]
async fn a_called_workflows_failure_keeps_its_denial() {
    for (step, denial) in [
        ("tool: fs.read_file, with: { path: .env }", Some(Denial::Other)),
        (r#"tool: core.value, with: { value: "{{ '.env' | read }}" }"#, Some(Denial::Other)),
        (
            "for_each: [src/a], tool: fs.write_file, with: { path: '{{ item }}', content: x }",
            Some(Denial::Write),
        ),
        ("tool: core.fail, with: { message: 'add it to `permissions.write`' }", None),
    ] {
        let project = TestProject::new(&format!("steps: {{ only: {{ {step} }} }}"));
        project.write(".env", "KEY=value");
        let failure = failure_of(&project).await;
        assert_eq!((failure.denial, failure.is_refusal()), (denial, denial.is_some()), "{step}");
    }
}

#[tokio::test(start_paused = true)]
async fn a_recursive_workflow_names_its_failed_step_once() {
    let project = TestProject::new("steps: { again: { tool: workflow.main } }");
    assert_eq!(
        failure_of(&project).await.message,
        "step `again` of `main` failed: workflows nest more than 8 deep"
    );
}
