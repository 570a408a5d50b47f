//! Compares a run with a case's `expect`.

use std::collections::BTreeSet;

use petgraph::algo::maximum_matching;
use petgraph::graph::UnGraph;
use serde::Serialize;
use serde_json::{Value, json};

use super::case::Case;
use super::definition::ExpectedFinding;
use crate::engine::{Harness, Report, RunStatus};
use crate::event::Status;
use crate::finding::Finding;
use crate::text::schema::Schema;
use crate::text::yaml::{Kind, Node, plain_value};
use crate::workspace::{View, WriteKind};

#[derive(Serialize)]
pub struct Mismatch {
    /// The place in `expect`, such as `outputs.text`.
    pub subject: String,
    pub expected: Value,
    pub actual: Value,
    /// What explains the actual value, such as a step's error.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub causes: Vec<String>,
}

impl Mismatch {
    fn new(subject: impl Into<String>, expected: impl Serialize, actual: impl Serialize) -> Self {
        let (expected, actual) = (json!(expected), json!(actual));
        Self { subject: subject.into(), expected, actual, causes: Vec::new() }
    }

    /// None if `actual` is the value that `expected` spells.
    fn of_value(subject: String, expected: &Node, actual: &Value) -> Option<Self> {
        (!spells(expected, actual))
            .then(|| Self::new(subject, expected.to_json(Schema::ANY), actual))
    }
}

/// `view` shows the files as the run has left them.
pub fn compare(case: &Case, report: &Report, harness: &Harness, view: &View) -> Vec<Mismatch> {
    let mut mismatches = Vec::from_iter(status(case, report));
    if !mismatches.is_empty() && matches!(report.status, RunStatus::Failed | RunStatus::Invalid) {
        // All else would differ for the same cause.
        return mismatches;
    }
    for entry in case.entries(&["expect", "outputs"]) {
        let actual = report.outputs.get(&entry.key).unwrap_or(&Value::Null);
        mismatches.extend(Mismatch::of_value(
            format!("outputs.{}", entry.key),
            &entry.value,
            actual,
        ));
    }
    mismatches.extend(steps(case, harness));
    mismatches
        .extend(case.expect.findings.as_ref().and_then(|all| findings(all, &report.findings)));
    if let Some(expected) = case.node.get("expect").and_then(|expect| expect.get("writes")) {
        mismatches.extend(writes(expected, report, view));
    }
    mismatches
}

fn status(case: &Case, report: &Report) -> Option<Mismatch> {
    // Only the steps that are expected to fail may fail the run.
    let is_expected = |id: &String| {
        let mut own =
            case.expected_steps.iter().filter(|(ids, _)| ids.split('/').next() == Some(id));
        own.any(|(_, step)| step.status == Some(Status::Failed) || step.error.is_some())
    };
    let failed =
        Vec::from_iter(report.steps.iter().filter(|(_, step)| step.status == Status::Failed));
    let expects_failure = !failed.is_empty()
        && failed.iter().all(|(id, _)| is_expected(id))
        && !report.findings.iter().any(|finding| finding.rule == "run/output");
    let expects_nothing = case.entries(&["expect"]).is_empty();
    let expected = match (case.expect.status, report.status) {
        (Some(expected), _) => expected,
        (None, RunStatus::Findings) if !expects_nothing => return None,
        (None, RunStatus::Failed) if expects_failure => return None,
        (None, _) => RunStatus::Ok,
    };
    let errors = report
        .steps
        .iter()
        .filter_map(|(id, step)| Some(format!("step `{id}` failed: {}", step.error.as_ref()?)));
    let causes = errors.chain(report.findings.iter().map(Finding::as_text)).collect();
    (expected != report.status)
        .then(|| Mismatch { causes, ..Mismatch::new("status", expected, report.status) })
}

fn steps(case: &Case, harness: &Harness) -> Vec<Mismatch> {
    let mut mismatches = Vec::new();
    for (entry, expected) in
        case.entries(&["expect", "steps"]).iter().zip(case.expected_steps.values())
    {
        let subject = |field: &str| format!("steps.{}.{field}", entry.key);
        let ended = harness.ended(&entry.key);
        let status = ended.as_ref().map_or(Status::Skipped, |ended| ended.status);
        let (detail, output) = ended.map(|ended| (ended.detail, ended.output)).unwrap_or_default();
        if let Some(expected) = expected.status.filter(|expected| *expected != status) {
            let causes = Vec::from_iter(detail.clone());
            mismatches
                .push(Mismatch { causes, ..Mismatch::new(subject("status"), expected, status) });
        }
        let error = detail.filter(|_| status == Status::Failed);
        if let Some(part) = &expected.error
            && !error.as_ref().is_some_and(|error| error.contains(part))
        {
            mismatches.push(Mismatch::new(subject("error"), part, error));
        }
        if let Some(expected) = entry.value.get("output") {
            mismatches.extend(Mismatch::of_value(subject("output"), expected, &output));
        }
    }
    mismatches
}

/// Each finding must answer to one that is expected, and each of those to one finding.
fn findings(expected: &[ExpectedFinding], actual: &[Finding]) -> Option<Mismatch> {
    let mut pairs = Vec::new();
    for (row, wanted) in expected.iter().enumerate() {
        let fitting = actual.iter().enumerate().filter(|(_, finding)| fits(finding, wanted));
        pairs.extend(fitting.map(|(column, _)| (row as u32, (expected.len() + column) as u32)));
    }
    let paired = maximum_matching(&UnGraph::<(), ()>::from_edges(pairs)).len();
    let shown = actual.iter().map(|finding| ExpectedFinding {
        level: Some(finding.level),
        rule: Some(finding.rule.clone()),
        path: finding.path.clone(),
        line: finding.line,
        message: Some(finding.message.clone()),
    });
    (paired != expected.len() || paired != actual.len())
        .then(|| Mismatch::new("findings", expected, Vec::from_iter(shown)))
}

fn fits(finding: &Finding, expected: &ExpectedFinding) -> bool {
    let ExpectedFinding { level, rule, path, line, message } = expected;
    level.is_none_or(|level| level == finding.level)
        && rule.as_ref().is_none_or(|rule| *rule == finding.rule)
        && (path.is_none() || *path == finding.path)
        && (line.is_none() || *line == finding.line)
        && message.as_ref().is_none_or(|part| finding.message.contains(part))
}

fn writes(expected: &Node, report: &Report, view: &View) -> Vec<Mismatch> {
    let written: BTreeSet<&str> = report.writes.iter().map(|write| write.path.as_str()).collect();
    let paths: BTreeSet<&str> = match &expected.kind {
        Kind::List(paths) => paths.iter().filter_map(Node::text).collect(),
        _ => expected.entries().iter().map(|entry| entry.key.as_str()).collect(),
    };
    if paths != written {
        return vec![Mismatch::new("writes", paths, written)];
    }
    let differing = report.writes.iter().filter_map(|write| {
        let text = match view.read_text(&write.path) {
            Ok(text) => json!(text),
            Err(_) if write.kind != WriteKind::Written => Value::Null,
            Err(error) => json!({"unreadable": error.to_string()}),
        };
        Mismatch::of_value(format!("writes.{}", write.path), expected.get(&write.path)?, &text)
    });
    differing.collect()
}

/// An unquoted scalar is compared with a text by its spelling, so that `1.10` is not taken for `1.1`.
fn spells(expected: &Node, actual: &Value) -> bool {
    match (&expected.kind, actual) {
        (Kind::Plain(text) | Kind::Quoted(text), Value::String(actual)) => {
            text == actual && !expected.is_null()
        }
        (Kind::Plain(text), _) => {
            let value = plain_value(text, Schema::ANY);
            value == *actual
                || (value.is_f64() || actual.is_f64()) && value.as_f64() == actual.as_f64()
        }
        (Kind::List(items), Value::Array(actual)) => {
            items.len() == actual.len() && items.iter().zip(actual).all(|(a, b)| spells(a, b))
        }
        (Kind::Map(entries), Value::Object(actual)) => {
            entries.len() == actual.len()
                && entries
                    .iter()
                    .all(|one| actual.get(&one.key).is_some_and(|b| spells(&one.value, b)))
        }
        _ => false,
    }
}
