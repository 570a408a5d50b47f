//! Order and concurrency, as the provider sees them.

use std::collections::BTreeSet;
use std::sync::atomic::{AtomicBool, AtomicUsize, Ordering::SeqCst};
use std::sync::{Arc, Mutex};
use std::time::Duration;

use proptest::collection::vec;
use proptest::prelude::*;
use proptest::sample::{Index, select};
use serde_json::{Value, json};

use crate::support::{Project, Provider, Reply, slow_cases, wait_until};

/// A way for a step to depend on another.
#[derive(Debug, Clone, Copy)]
enum Edge {
    Needs,
    Attribute,
    Subscript,
    Include,
}

#[derive(Debug)]
struct StepShape {
    /// Each picks one of the earlier steps.
    edges: Vec<(Index, Edge)>,
    fails: bool,
    items: Option<usize>,
    calls_workflow: bool,
    /// Sorts the step among the others in the file.
    order: u8,
}

fn step_shape() -> impl Strategy<Value = StepShape> {
    let edge = select(vec![Edge::Needs, Edge::Attribute, Edge::Subscript, Edge::Include]);
    let edges = vec((any::<Index>(), edge), 0..4);
    let (fails, items) = (prop::bool::weighted(1.0 / 15.0), prop::option::of(1..6usize));
    (edges, fails, items, any::<bool>(), any::<u8>()).prop_map(
        |(edges, fails, items, calls_workflow, order)| StepShape {
            edges,
            fails,
            items,
            calls_workflow,
            order,
        },
    )
}

struct WrittenStep {
    waits_for: Vec<usize>,
    /// The prompts that it sends, one for each item.
    prompts: Vec<String>,
    fails: bool,
}

fn write_workflow(shapes: Vec<StepShape>, project: &Project) -> Vec<WrittenStep> {
    let (mut steps, mut written) = (Vec::new(), Vec::new());
    for (number, shape) in shapes.into_iter().enumerate() {
        let StepShape { edges, fails, items, calls_workflow, order } = shape;
        let (mut waits_for, mut needs, mut mentions) = (Vec::new(), BTreeSet::new(), String::new());
        for (pick, edge) in if number == 0 { Vec::new() } else { edges } {
            let earlier = pick.index(number);
            waits_for.push(earlier);
            match edge {
                Edge::Needs => drop(needs.insert(format!("s{earlier}"))),
                Edge::Attribute => mentions += &format!("{{% set _ = steps.s{earlier}.output %}}"),
                Edge::Subscript => {
                    mentions += &format!("{{% set _ = steps['s{earlier}'].status[:1] %}}");
                }
                Edge::Include => mentions += &format!("{{% include 'uses{earlier}' %}}"),
            }
        }
        project
            .write(&format!("templates/uses{number}"), format!("{{% set _ = steps.s{number} %}}"));
        let name = format!("s{number}{}", if fails { " fails" } else { "" });
        let prompt =
            format!("{mentions}{name} {}", if items.is_some() { "{{ item }}" } else { "0" });
        let mut step = match calls_workflow {
            false => json!({"needs": needs, "llm": {"prompt": prompt}}),
            true => json!({"needs": needs, "tool": "workflow.ask", "with": {"prompt": prompt}}),
        };
        if let Some(items) = items {
            step["for_each"] = (0..items).collect();
        }
        written.push((order, (format!("s{number}"), step)));
        let prompts = (0..items.unwrap_or(1)).map(|item| format!("{name} {item}")).collect();
        steps.push(WrittenStep { waits_for, prompts, fails });
    }
    written.sort_by_key(|(order, _)| *order);
    let written = written.into_iter().map(|(_, step)| step);
    project
        .write("workflows/w.yaml", format!("{:#}", json!({"steps": written.collect::<Value>()})));
    steps
}

#[test]
fn each_step_of_a_random_dag_runs_once_after_its_dependencies_within_jobs() {
    let log: Arc<Mutex<Vec<(&str, String)>>> = Arc::default();
    let written = log.clone();
    let provider = Provider::new(move |asked| {
        written.lock().unwrap().push(("start", asked.prompt().into()));
        std::thread::sleep(Duration::from_micros(fastrand::u64(0..4000)));
        written.lock().unwrap().push(("end", asked.prompt().into()));
        if asked.prompt().contains("fails") { Reply::Status(400, "no") } else { Reply::text("ok") }
    });
    let ask = "inputs: { prompt: {} }\nsteps: { ask: { llm: { prompt: '{{ inputs.prompt }}' } } }";
    proptest!(slow_cases(60), |(shapes in vec(step_shape(), 1..25), jobs in 1..7usize)| {
        log.lock().unwrap().clear();
        let project = Project::new().config(&provider.config()).file("workflows/ask.yaml", ask);
        let steps = write_workflow(shapes, &project);
        let exit = if steps.iter().any(|step| step.fails) { 3 } else { 0 };
        let report = project.report(&format!("run w --jobs {jobs}"), exit);

        let log = std::mem::take(&mut *log.lock().unwrap());
        let times = |edge: &str, prompt: &str| -> Vec<usize> {
            (0..log.len()).filter(|&at| log[at].0 == edge && log[at].1 == prompt).collect()
        };
        let mut not_ok = BTreeSet::new();
        for (number, step) in steps.iter().enumerate() {
            let blocked = step.waits_for.iter().any(|earlier| not_ok.contains(earlier));
            let status = if blocked {
                "skipped"
            } else if step.fails {
                "failed"
            } else {
                "ok"
            };
            assert_eq!(report["steps"][format!("s{number}")]["status"], status, "s{number}");
            not_ok.extend((status != "ok").then_some(number));
            for prompt in &step.prompts {
                let starts = times("start", prompt);
                assert_eq!(starts.len(), usize::from(!blocked), "{prompt}");
                let awaited = step.waits_for.iter().flat_map(|&earlier| &steps[earlier].prompts);
                let last_end = awaited.flat_map(|prompt| times("end", prompt)).max();
                assert!(
                    starts.iter().all(|&start| Some(start) > last_end),
                    "{prompt} ran early"
                );
            }
        }
        let mut in_flight = 0;
        for (edge, _) in &log {
            in_flight = if *edge == "start" { in_flight + 1 } else { in_flight - 1 };
            assert!(in_flight <= jobs, "{in_flight} at once with --jobs {jobs}");
        }
    });
}

/// Holds the first requests until `width` are in flight, and returns the most there ever were.
fn most_at_once(width: usize, step_keys: &str, provider_keys: &str, flags: &str) -> usize {
    let (now, most) = (AtomicUsize::new(0), Arc::new(AtomicUsize::new(0)));
    let seen = most.clone();
    let provider = Provider::new(move |_| {
        seen.fetch_max(now.fetch_add(1, SeqCst) + 1, SeqCst);
        wait_until("the limit is reached", || seen.load(SeqCst) >= width);
        std::thread::sleep(Duration::from_millis(10));
        now.fetch_sub(1, SeqCst);
        Reply::text("ok")
    });
    let yaml = format!(
        "steps: {{ ask: {{ for_each: range(12), llm: {{ prompt: 'q{{{{ item }}}}' }}, {step_keys} }} }}"
    );
    let project = Project::with(&yaml).config(&provider.config_as("openai-chat", provider_keys));
    project.run(&format!("run w {flags}")).exits(0);
    most.load(SeqCst)
}

#[test]
fn every_limit_is_reached_and_none_is_passed() {
    assert_eq!(most_at_once(5, "", "", "--jobs 5"), 5);
    assert_eq!(most_at_once(3, "concurrency: 3", "", "--jobs 5"), 3);
    assert_eq!(most_at_once(4, "concurrency: 9", "", "--jobs 4"), 4);
    assert_eq!(most_at_once(2, "", "concurrency: 2", "--jobs 5"), 2);
    assert_eq!(most_at_once(1, "sequential: true", "", "--jobs 5"), 1);
}

#[test]
fn a_step_does_not_wait_for_an_unrelated_slow_one() {
    let second_asked = AtomicBool::new(false);
    let provider = Provider::new(move |asked| {
        second_asked.fetch_or(asked.prompt() == "second", SeqCst);
        wait_until("the second step starts", || {
            asked.prompt() != "slow" || second_asked.load(SeqCst)
        });
        Reply::text("ok")
    });
    let yaml = "
        steps:
          slow: { llm: { prompt: slow } }
          first: { llm: { prompt: first } }
          second: { needs: first, llm: { prompt: second } }
    ";
    Project::with(yaml).config(&provider.config()).run("run w").exits(0);
}

#[test]
fn fail_fast_stops_other_branches() {
    let provider = Provider::new(|_| Reply::Stall);
    let yaml = "
        steps:
          slow: { for_each: [1, 2], llm: { prompt: 'q{{ item }}' } }
          broken: { tool: core.fail, with: { message: no } }
    ";
    let report = Project::with(yaml).config(&provider.config()).report("run w --fail-fast", 3);
    assert_eq!(
        report["steps"]["slow"],
        json!({"status": "skipped", "error": null, "reason": "the run was stopped"})
    );
}

#[test]
fn a_timeout_is_per_attempt_and_does_not_count_the_queue() {
    let provider =
        Provider::new(
            |asked| if asked.prompt() == "stalls" { Reply::Stall } else { Reply::text("ok") },
        );
    let yaml = "
        steps:
          hog: { timeout: 400ms, retry: 1, llm: { prompt: stalls } }
          queued: { timeout: 100ms, tool: core.value, with: { value: 1 } }
    ";
    let report = Project::with(yaml).config(&provider.config()).report("run w --jobs 1", 3);
    assert!(report["steps"]["hog"]["error"].as_str().unwrap().starts_with("timed out after 400ms"));
    assert_eq!(report["steps"]["queued"]["status"], "ok");
    wait_until("both attempts have arrived", || provider.count() == 2);
}
