//! Reads a test file into its cases, and reports every fault of its form.

use std::collections::HashMap;
use std::sync::Arc;

use indexmap::IndexMap;
use schemars::JsonSchema;
use serde::de::DeserializeOwned;

use super::definition::{ExpectFile, ExpectedStep, Files, StubFile, TestFile};
use crate::engine::{Stub, StubbedResult};
use crate::finding::Finding;
use crate::text::schema::{self, Schema};
use crate::text::yaml::{self, Conform, Entry, Kind, Node};
use crate::text::{Problem, Source};
use crate::workspace::path;

pub struct Case {
    /// `FILE: CASE`, with the file's name less its ending.
    pub name: String,
    pub description: Option<String>,
    pub source: Arc<Source>,
    pub line: usize,
    /// The case as it is written.
    pub node: Node,
    pub workflow: String,
    pub project: Option<String>,
    pub model: Option<String>,
    pub committed: Option<Files>,
    pub files: Files,
    pub stubs: HashMap<String, Stub>,
    pub expect: ExpectFile,
    pub expected_steps: IndexMap<String, ExpectedStep>,
}

impl Case {
    /// The entries of the mapping at the path `keys`.
    pub fn entries(&self, keys: &[&str]) -> &[Entry] {
        let node = keys.iter().try_fold(&self.node, |node, key| node.get(key));
        node.map_or(&[], Node::entries)
    }
}

pub fn read(source: Source) -> Result<Vec<Case>, Vec<Finding>> {
    let source = Arc::new(source);
    let (root, mut problems) = yaml::parse(&source.text);
    let file = typed::<TestFile>(&root, "a test file", &mut problems);
    if file.as_ref().is_some_and(|file| file.cases.is_empty()) {
        problems.push(Problem::new("missing-key", root.span_at(&["cases"]), "there are no cases"));
    }
    let cases = file.map(|file| cases(file, &root, &source, &mut problems));
    if !problems.is_empty() {
        let findings = problems.into_iter().map(|one| Finding::from_problem("test", &source, one));
        return Err(findings.collect());
    }
    Ok(cases.unwrap_or_default())
}

fn cases(
    file: TestFile,
    root: &Node,
    source: &Arc<Source>,
    problems: &mut Vec<Problem>,
) -> Vec<Case> {
    let file_name = path::split(&source.path).1;
    let stem = file_name.rsplit_once('.').map_or(file_name, |(stem, _)| stem);
    let entries = root.get("cases").map_or(&[][..], Node::entries);
    let over = |shared: &Files, own: Files| shared.clone().into_iter().chain(own).collect();
    let mut cases = Vec::new();
    for ((name, own), entry) in file.cases.into_iter().zip(entries) {
        let committed = match (&file.committed, own.committed) {
            (Some(shared), own) => Some(over(shared, own.unwrap_or_default())),
            (None, own) => own,
        };
        let mut case = Case {
            name: format!("{stem}: {name}"),
            description: own.description,
            source: source.clone(),
            line: source.line_of(entry.key_span.start),
            node: entry.value.clone(),
            workflow: file.workflow.clone(),
            project: own.project.or_else(|| file.project.clone()),
            model: own.model.or_else(|| file.model.clone()),
            committed,
            files: over(&file.files, own.files),
            stubs: HashMap::new(),
            expect: own.expect,
            expected_steps: IndexMap::new(),
        };
        if case.project.is_some() && case.committed.is_some() {
            let message = "`committed` makes a project of its own, so `project` has no meaning";
            let problem = Problem::new("wrong-value", entry.key_span.clone(), message);
            problems.push(problem.hint("remove one of them"));
        }
        let stubs = case.entries(&["stubs"]).iter();
        case.stubs =
            stubs.filter_map(|one| Some((one.key.clone(), stub(&one.value, problems)?))).collect();
        let steps = case.entries(&["expect", "steps"]).iter();
        case.expected_steps = steps
            .filter_map(|one| Some((one.key.clone(), expected_step(one, problems)?)))
            .collect();
        cases.push(case);
    }
    cases
}

fn stub(node: &Node, problems: &mut Vec<Problem>) -> Option<Stub> {
    if let Kind::List(items) = &node.kind {
        return Some(Stub::List(items.iter().filter_map(|one| stub(one, problems)).collect()));
    }
    let StubFile { output, error, text, writes } = typed(node, "a stub", problems)?;
    if node.get("output").is_some() == error.is_some() {
        let message = "a stub has either `output` or `error`";
        problems.push(Problem::new("wrong-value", node.span.clone(), message));
    }
    Some(Stub::One(StubbedResult { output: error.map_or(Ok(output), Err), text, writes }))
}

/// A bare word is short for `{ status: WORD }`.
fn expected_step(entry: &Entry, problems: &mut Vec<Problem>) -> Option<ExpectedStep> {
    let mut node = entry.value.clone();
    if node.entries().is_empty() {
        node.kind = Kind::Map(vec![Entry { key: "status".into(), ..entry.clone() }]);
    }
    let expected = typed::<ExpectedStep>(&node, "a step's result", problems)?;
    if expected.status.is_none() && entry.value.entries().is_empty() {
        let message = format!("nothing is expected of `{}`", entry.key);
        let problem = Problem::new("wrong-value", entry.key_span.clone(), message);
        problems.push(problem.hint("write `ok`, `failed` or `skipped`"));
    }
    Some(expected)
}

/// The node's value as a `T`, or none if it has a problem.
fn typed<T: JsonSchema + DeserializeOwned>(
    node: &Node,
    name: &str,
    problems: &mut Vec<Problem>,
) -> Option<T> {
    let (schema, before) = (schema::for_input::<T>(), problems.len());
    let start = node.span.start..node.span.start;
    let value = Conform::file(problems).check(node, Schema::new(&schema), name, &start)?;
    if problems.len() > before {
        return None;
    }
    let wrong = |error: serde_json::Error| Problem::new("wrong-value", start, error.to_string());
    serde_json::from_value(value).map_err(|error| problems.push(wrong(error))).ok()
}
