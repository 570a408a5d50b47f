//! The page of one spec, change, decision or other document.

use std::collections::BTreeMap;

use serde::Serialize;
use serde_json::{Value, json};

use super::Library;
use super::markdown::{self, Block};
use crate::adr::Record;
use crate::finding::Finding;
use crate::openspec::comparison;
use crate::openspec::{Change, Operation, Tree};
use crate::project_model::Node;
use crate::serve::link_cache::Links;
use crate::workspace::path;

/// A change's documents come in this order, and then its others.
const FIRST_DOCUMENTS: [&str; 3] = ["proposal.md", "design.md", "tasks.md"];

#[derive(Serialize)]
pub struct Page {
    /// What is particular to its `kind`.
    #[serde(flatten)]
    details: Value,
    documents: Vec<Document>,
    findings: Vec<Value>,
}

#[derive(Serialize)]
struct Document {
    path: String,
    blocks: Vec<Block>,
    /// Why it cannot be read.
    error: Option<String>,
}

pub fn is_markdown(file: &str) -> bool {
    [".md", ".markdown", ".mdx"].iter().any(|ending| file.to_lowercase().ends_with(ending))
}

/// The code and tests of each requirement of a spec, by its name.
pub fn links_of(links: &Links, file: &str) -> Value {
    let graph = &links.graph;
    let requirements = graph
        .subjects
        .iter()
        .enumerate()
        .filter(|(_, one)| one.path == file && one.scenario.is_none());
    let rows = requirements.map(|(index, one)| {
        let units =
            graph.links_of(index).into_iter().map(|(subject, edge)| graph.candidate(subject, edge));
        json!({"requirement": one.requirement, "units": Vec::from_iter(units)})
    });
    json!({"requirements": rows.collect::<Value>(), "warnings": links.warnings})
}

impl Library<'_> {
    /// `place` is a file, or a change's folder.
    pub fn page(&self, place: &str) -> Page {
        let mut files = vec![place.to_owned()];
        let details = if let Some(record) = self.log.records().find(|record| record.path == place) {
            json!({"kind": "decision", "decision": self.decision_row(record)})
        } else if let Some((tree, change)) =
            self.changes.iter().find(|(_, change)| change.folder == place)
        {
            files = self.documents_of(change);
            self.of_change(&self.trees[*tree], change)
        } else if let Some((tree, name)) =
            self.trees.iter().find_map(|tree| Some((tree, tree.root.spec_at(place)?)))
        {
            let beside =
                self.view.list(path::split(place).0).into_iter().flatten().map(|(file, _)| file);
            let beside = Vec::from_iter(beside.filter(|file| is_markdown(file) && file != place));
            json!({"kind": "spec", "id": tree.spec_id(name), "beside": beside, "requirements": self.requirements_in(place).map(|node| self.of_requirement(node)).collect::<Value>()})
        } else {
            json!({"kind": "document"})
        };
        let findings = self.findings_in(place).into_iter().map(|finding| self.with_source(finding));
        Page {
            details,
            documents: files.into_iter().map(|file| self.document(file)).collect(),
            findings: findings.collect(),
        }
    }

    pub(super) fn documents_of(&self, change: &Change) -> Vec<String> {
        let mut files = Vec::from_iter(change.files.iter().filter(|file| is_markdown(file)));
        files.sort_by_key(|file| {
            FIRST_DOCUMENTS.iter().position(|first| first == file).unwrap_or(FIRST_DOCUMENTS.len())
        });
        files.into_iter().map(|file| path::join(&change.folder, file)).collect()
    }

    fn document(&self, file: String) -> Document {
        let blocks = self.view.source(&file).map(|source| {
            match self.log.records().find(|record| record.path == file) {
                _ if is_markdown(&file) => markdown::blocks(&file, &source.text),
                Some(record) => sections_of(record),
                None => vec![Block::verbatim("pre", 1, &source.text)],
            }
        });
        Document {
            path: file,
            error: blocks.as_ref().err().map(ToString::to_string),
            blocks: blocks.unwrap_or_default(),
        }
    }

    fn with_source(&self, finding: &Finding) -> Value {
        let source = finding.path.as_ref().and_then(|file| self.view.source(file).ok());
        let mut shown = json!(finding);
        shown["source"] = source
            .as_ref()
            .zip(finding.line)
            .and_then(|(source, line)| source.line_text(line))
            .into();
        shown
    }

    fn of_requirement(&self, node: &Node) -> Value {
        let range = node.range().map(|range| [range.start.line, range.end.line]);
        let entries = self.entries.get(&*node.id).into_iter().flatten();
        let changes = entries.filter_map(|entry| {
            let (_, change) = self.change_holding(&entry.path)?;
            Some(json!({"change": change.id, "path": change.folder, "operation": entry.target.as_ref()?.0}))
        });
        json!({"name": node.name, "lines": range, "changes": changes.collect::<Value>(), "history": self.history_of(node)})
    }

    /// What the archived changes did to a requirement, the latest first, back through its earlier names.
    fn history_of(&self, node: &Node) -> Vec<Value> {
        let (mut name, mut history) = (&*node.name, Vec::new());
        let Some((own, spec)) = self
            .trees
            .iter()
            .enumerate()
            .find_map(|(index, tree)| Some((index, tree.root.spec_at(&node.path)?)))
        else {
            return history;
        };
        for (_, change) in
            self.changes.iter().filter(|(tree, change)| *tree == own && !self.is_active(change))
        {
            let Some(delta) = change.delta(spec) else { continue };
            let Some((operation, _, line)) = delta.names().find(|(_, listed, _)| *listed == name)
            else {
                continue;
            };
            let former = Some(delta.former_name(name)).filter(|former| *former != name);
            history.push(json!({"change": change.undated_name(), "path": delta.page.path, "line": line + 1, "date": change.archived_on(), "operation": operation, "former_name": former}));
            name = former.unwrap_or(name);
        }
        history
    }

    fn of_change(&self, tree: &Tree, change: &Change) -> Value {
        let mut details = json!({"kind": "change", "change": self.change_row(change), "diff": [], "collisions": []});
        if !self.is_active(change) {
            return details;
        }
        match comparison::of_change(tree, change) {
            Ok(diff) => details["diff"] = json!(diff),
            Err(error) => details["diff_error"] = error.to_string().into(),
        }
        let rivals = &self.standings[&change.folder].overlaps;
        let mut collisions = Vec::new();
        for (id, entries) in BTreeMap::from_iter(&self.entries) {
            let Some(ours) = entries.iter().find(|entry| path::within(&change.folder, &entry.path))
            else {
                continue;
            };
            for theirs in entries {
                let Some((_, other)) = self
                    .change_holding(&theirs.path)
                    .filter(|(_, other)| rivals.contains(&other.id))
                else {
                    continue;
                };
                let in_spec = self.model.nodes().find(|node| node.id == *id);
                collisions.push(json!({"requirement": ours.name, "sides": [side(change, ours, in_spec), side(other, theirs, in_spec)]}));
            }
        }
        details["collisions"] = collisions.into();
        details
    }
}

/// What one change's entry does to a requirement as the spec has it.
fn side(change: &Change, entry: &Node, in_spec: Option<&Node>) -> Value {
    let operation = entry.target.as_ref().map(|(operation, _)| *operation);
    let body =
        |node: &Node| node.text().split_once('\n').map_or("", |(_, body)| body.trim()).to_owned();
    let old = in_spec.map(body).unwrap_or_default();
    let words = match operation {
        Some(Operation::Removed) => comparison::words(&old, ""),
        Some(Operation::Renamed) => comparison::words("", entry.text()),
        _ => comparison::words(&old, &body(entry)),
    };
    json!({"change": change.id, "path": change.folder, "operation": operation, "words": words})
}

/// Of AsciiDoc and reStructuredText, only the headings are read.
fn sections_of(record: &Record) -> Vec<Block> {
    let (document, mut blocks) = (&record.document, Vec::new());
    let mut at = document.body;
    let add_text = |blocks: &mut Vec<Block>, start: usize, end: usize| {
        let text = document.text.get(start..end).unwrap_or_default().trim_matches('\n');
        blocks.extend(
            (!text.is_empty()).then(|| Block::verbatim("html", document.line_of(start), text)),
        );
    };
    for heading in &document.headings {
        add_text(&mut blocks, at, heading.whole.start);
        let tag = ["h1", "h2", "h3", "h4"][heading.level.clamp(1, 4) - 1];
        blocks.push(Block::verbatim(
            tag,
            document.line_of(heading.whole.start),
            document.label(heading),
        ));
        at = heading.whole.end;
    }
    add_text(&mut blocks, at, document.text.len());
    blocks
}
