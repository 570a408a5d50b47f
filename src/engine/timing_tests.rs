//! Scheduling, time limits, retries and stopping, on tokio's paused clock.

use std::sync::Arc;
use std::time::Duration;

use tokio::time::sleep;
use tokio_util::sync::CancellationToken;

use super::testing::{TestProject, seconds};
use super::{Options, Report, RunStatus};
use crate::event::Status;
use crate::storage::lock;
use crate::tools::RunControl;

fn jobs(jobs: usize) -> Options {
    Options { jobs, ..Options::default() }
}

async fn run(project: &TestProject, options: Options) -> Report {
    project.job(options, None).execute(&CancellationToken::new()).await
}

fn error_of<'a>(report: &'a Report, step: &str) -> &'a str {
    report.steps[step].error.as_deref().unwrap_or_default()
}

#[tokio::test(start_paused = true)]
async fn a_step_starts_as_soon_as_those_that_it_needs_have_ended() {
    let project = TestProject::new(
        "steps:
           slow: { llm: { prompt: 9s slow } }
           quick: { llm: { prompt: 2s quick } }
           next: { needs: quick, llm: { prompt: 1s next } }
           last: { needs: [slow, next], llm: { prompt: 1s last } }",
    );
    assert_eq!(run(&project, jobs(4)).await.status, RunStatus::Ok);
    assert_eq!(project.model.request_times(), [0, 0, 2, 9].map(seconds));
}

#[tokio::test(start_paused = true)]
async fn concurrency_limits_the_items_that_run_at_once() {
    let project = TestProject::new(
        "steps:
           ask: { for_each: [a, b, c, d, e], concurrency: 2, llm: { prompt: '3s {{ item }}' } }",
    );
    assert_eq!(run(&project, jobs(8)).await.status, RunStatus::Ok);
    assert_eq!(project.model.request_times(), [0, 0, 3, 3, 6].map(seconds));
}

#[tokio::test(start_paused = true)]
async fn a_step_fails_at_its_timeout() {
    let project = TestProject::new("steps: { ask: { timeout: 5s, llm: { prompt: 1h slow } } }");
    let report = run(&project, jobs(1)).await;
    assert_eq!(error_of(&report, "ask"), "timed out after 5s; `timeout` on the step allows more");
    assert_eq!(project.elapsed(), seconds(5));
}

#[tokio::test(start_paused = true)]
async fn a_step_without_a_timeout_has_ten_minutes() {
    let project = TestProject::new("steps: { ask: { llm: { prompt: 1h slow } } }");
    assert_eq!(run(&project, jobs(1)).await.status, RunStatus::Failed);
    assert_eq!(project.elapsed(), seconds(600));
}

#[tokio::test(start_paused = true)]
async fn queueing_for_a_slot_does_not_count_towards_the_timeout() {
    let project = TestProject::new(
        "steps:
           ask: { for_each: [a, b, c], concurrency: 3, timeout: 5s, llm: { prompt: '4s {{ item }}' } }",
    );
    assert_eq!(run(&project, jobs(1)).await.status, RunStatus::Ok);
    assert_eq!(project.model.request_times(), [0, 4, 8].map(seconds));
}

#[tokio::test(start_paused = true)]
async fn a_called_workflow_writes_only_if_it_ends_within_the_timeout() {
    for (timeout, is_written) in [("5s", false), ("7s", true)] {
        let main = format!("steps: {{ call: {{ timeout: {timeout}, tool: workflow.inner }} }}");
        let project = TestProject::new(&main);
        project.write(
            "workflows/inner.yaml",
            "steps:
               write: { tool: fs.write_file, with: { path: docs/a.md, content: text } }
               ask: { needs: write, llm: { prompt: 6s slow } }",
        );
        run(&project, jobs(1)).await;
        assert_eq!(project.model.prompts(), ["6s slow"]);
        assert_eq!(project.root.join("docs/a.md").exists(), is_written, "{timeout}");
    }
}

#[tokio::test(start_paused = true)]
async fn waits_between_retries_double_up_to_thirty_seconds() {
    let project = TestProject::new("steps: { ask: { retry: 10, llm: { prompt: 0s hello } } }");
    *lock(&project.model.failures) = usize::MAX;
    assert_eq!(error_of(&run(&project, jobs(1)).await, "ask"), "the model is overloaded");
    let (waits, times) = (project.retry_waits(), project.model.request_times());
    assert_eq!((waits.len(), times.len()), (10, 11));
    let longest = [200, 400, 800, 1600, 3200, 6400, 12_800, 25_600, 30_000, 30_000];
    for (retry, longest) in longest.map(Duration::from_millis).into_iter().enumerate() {
        let (announced, waited) = (waits[retry], times[retry + 1] - times[retry]);
        assert!((longest / 2..=longest).contains(&announced), "{retry}: {announced:?}");
        // Tokio's timers round up to a millisecond.
        assert!(waited.abs_diff(announced) <= Duration::from_millis(1), "{retry}: {waited:?}");
    }
}

#[tokio::test(start_paused = true)]
async fn each_attempt_has_the_whole_timeout_and_a_success_ends_the_retries() {
    let project =
        TestProject::new("steps: { ask: { retry: 5, timeout: 5s, llm: { prompt: 4s hello } } }");
    *lock(&project.model.failures) = 2;
    assert_eq!(run(&project, jobs(1)).await.status, RunStatus::Ok);
    assert_eq!(project.model.prompts().len(), 3);
}

#[tokio::test(start_paused = true)]
async fn a_refused_step_is_not_retried() {
    let project = TestProject::new(r#"steps: { ask: { retry: 3, llm: { prompt: "{{ '' }}" } } }"#);
    assert_eq!(error_of(&run(&project, jobs(1)).await, "ask"), "the prompt is empty");
    assert_eq!(project.retry_waits(), []);
}

#[tokio::test(start_paused = true)]
async fn an_interrupt_stops_a_request_and_a_wait_for_a_retry_at_once() {
    let project = TestProject::new(
        "steps:
           ask: { llm: { prompt: 1h slow } }
           flaky: { retry: 10, tool: core.fail, with: { message: broken } }
           after: { needs: ask, llm: { prompt: 1s after } }",
    );
    let (job, interrupt) = (project.job(jobs(2), None), CancellationToken::new());
    let (report, ()) = tokio::join!(job.execute(&interrupt), async {
        sleep(seconds(7)).await;
        interrupt.cancel();
    });
    assert_eq!((report.status, project.elapsed()), (RunStatus::Failed, seconds(7)));
    for (id, step) in &report.steps {
        assert_eq!(step.reason.as_deref(), Some("the run was stopped"), "{id}");
    }
    assert_eq!(project.model.prompts(), ["1h slow"]);
}

#[tokio::test(start_paused = true)]
async fn a_failure_stops_the_other_steps_only_under_fail_fast() {
    for (fail_fast, other, end) in [(false, Status::Ok, 60), (true, Status::Skipped, 2)] {
        let project = TestProject::new(
            "steps:
               failing: { timeout: 2s, llm: { prompt: 1h slow } }
               other: { llm: { prompt: 60s other } }",
        );
        let report = run(&project, Options { fail_fast, ..jobs(2) }).await;
        assert_eq!((report.steps["other"].status, project.elapsed()), (other, seconds(end)));
    }
}

#[tokio::test(start_paused = true)]
async fn a_superseded_run_records_the_answer_on_its_way_and_asks_no_more() {
    let project = TestProject::new(
        "steps:
           first: { llm: { prompt: 10s first } }
           second: { needs: first, llm: { prompt: 1s second } }",
    );
    let control = Arc::new(RunControl::default());
    tokio::join!(run(&project, Options { control: control.clone(), ..jobs(1) }), async {
        sleep(seconds(3)).await;
        control.supersede();
    });
    assert_eq!(project.elapsed(), seconds(10));
    assert_eq!(project.model.prompts(), ["10s first"]);

    assert_eq!(run(&project, jobs(1)).await.status, RunStatus::Ok);
    assert_eq!(project.model.prompts(), ["10s first", "1s second"]);
}
