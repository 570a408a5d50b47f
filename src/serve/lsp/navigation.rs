//! What is under the cursor, where that is defined, and what refers to it.

use std::sync::Arc;

use serde_json::{Value, json};

use super::snapshot::{Refusal, Snapshot};
use super::text::{Position, Text};
use crate::adr::{Log, Record};
use crate::project_model::{Kind, Node, ProjectModel};
use crate::trace::Unit;

/// A request about one file.
pub struct Cursor {
    pub snapshot: Arc<Snapshot>,
    pub path: String,
    pub position: Position,
    pub params: Value,
    /// The client's capabilities.
    pub client: Arc<Value>,
}

impl Cursor {
    pub fn text(&self) -> Text {
        self.snapshot.text(&self.path)
    }

    /// The innermost node of one of these kinds on `line`, which counts from 0.
    pub fn node_on<'m>(
        &self,
        line: usize,
        model: &'m ProjectModel,
        kinds: &[Kind],
    ) -> Option<&'m Node> {
        let nodes =
            model.nodes().filter(|node| node.path == self.path && kinds.contains(&node.kind));
        nodes
            .filter(|node| {
                node.range()
                    .is_some_and(|range| (range.start.line - 1..range.end.line).contains(&line))
            })
            .last()
    }

    /// The requirement or the delta's entry that holds the cursor.
    pub fn requirement<'m>(&self, model: &'m ProjectModel) -> Option<&'m Node> {
        self.node_on(self.position.line, model, &[Kind::Requirement, Kind::Entry])
    }

    /// The other records that the words at the cursor cite.
    pub fn cited<'l>(&self, log: &'l Log) -> Vec<&'l Record> {
        let text = self.text();
        let (line, at) = (text.line(self.position.line), text.before(self.position).len());
        // Anywhere on a link counts as on its target.
        let link = regex!(r"\[[^\]]*\]\([^)]*\)")
            .find_iter(line)
            .map(|link| link.range())
            .find(|link| link.contains(&at));
        let reach = link.unwrap_or(at..at);
        let is_cited = |record: &&Record| {
            record
                .mentions_in(line)
                .iter()
                .any(|found| found.start <= reach.end && reach.start <= found.end)
        };
        // Making a record's pattern is slow, and most lines have neither its number nor its name.
        let may_be_cited = |record: &&Record| {
            line.contains(record.own_folder().unwrap_or(&record.name.stem))
                || record.name.number.is_some_and(|number| line.contains(&number.to_string()))
        };
        log.records()
            .filter(|record| record.path != self.path)
            .filter(may_be_cited)
            .filter(is_cited)
            .collect()
    }

    /// Whether the cursor is on the line that names `unit`, or on a decorator above that.
    pub fn is_on_head_of(&self, unit: &Unit) -> bool {
        let (text, first) = (self.text(), unit.line - 1);
        let named = (first..unit.end_line).find(|line| text.line(*line).contains(&unit.own_name));
        self.position.line <= named.unwrap_or(first)
    }

    fn location(&self, node: &Node) -> Value {
        self.snapshot.location(&node.path, node.name_range())
    }
}

/// The id of the requirement that a node is, or that it edits.
pub fn subject_of(node: &Node) -> &str {
    node.target.as_ref().map_or(&node.id, |(_, id)| id)
}

/// The requirement that a node is about, and each entry that edits it.
pub fn family<'m>(model: &'m ProjectModel, node: &'m Node) -> impl Iterator<Item = &'m Node> {
    model.nodes().filter(move |other| subject_of(other) == subject_of(node))
}

pub fn definition(cursor: &Cursor) -> Result<Value, Refusal> {
    cursor.snapshot.read(|project, view| {
        let log = Log::whole(view, &project.config);
        let cited = cursor.cited(&log);
        if !cited.is_empty() {
            return Ok(cited
                .iter()
                .map(|record| cursor.snapshot.location(&record.path, None))
                .collect());
        }
        let model = ProjectModel::read_partly(view, &project.config)?;
        if let Some(unit) = cursor.unit(view)? {
            return linked_requirements(cursor, &unit, &model);
        }
        let Some(node) = cursor.requirement(&model) else { return Ok(json!([])) };
        let in_spec = model
            .nodes()
            .find(|other| other.id == subject_of(node))
            .filter(|_| node.kind == Kind::Entry);
        let Some(in_spec) = in_spec else { return Ok(cursor.units_of(view, node)?.into()) };
        let scenario =
            cursor.node_on(cursor.position.line, &model, &[Kind::Scenario]).and_then(|own| {
                model.nodes().find(|other| {
                    other.parent.as_ref() == Some(&in_spec.id) && other.name == own.name
                })
            });
        Ok(json!([cursor.location(scenario.unwrap_or(in_spec))]))
    })
}

pub fn references(cursor: &Cursor) -> Result<Value, Refusal> {
    cursor.snapshot.read(|project, view| {
        let log = Log::whole(view, &project.config);
        let own = log.records().find(|record| record.path == cursor.path);
        if let Some(record) = cursor.cited(&log).first().copied().or(own) {
            let mut places = record.mentions(view)?;
            places.dedup_by(|a, b| a.0 == b.0 && a.1.start.line == b.1.start.line);
            return Ok(places
                .iter()
                .map(|(path, range)| cursor.snapshot.location(path, Some(*range)))
                .collect());
        }
        let model = ProjectModel::read_partly(view, &project.config)?;
        if let Some(unit) = cursor.unit(view)? {
            return linked_requirements(cursor, &unit, &model);
        }
        let Some(node) = cursor.requirement(&model) else { return Ok(json!([])) };
        let with_declaration = cursor.params["context"]["includeDeclaration"] != false;
        let nodes =
            family(&model, node).filter(|other| with_declaration || other.kind == Kind::Entry);
        Ok(nodes.map(|other| cursor.location(other)).chain(cursor.units_of(view, node)?).collect())
    })
}

/// Only a definition's first line leads to requirements. Its other lines belong to the language's own
/// server, whose jumps a second answer would turn into lists.
fn linked_requirements(
    cursor: &Cursor,
    unit: &Unit,
    model: &ProjectModel,
) -> Result<Value, Refusal> {
    if !cursor.is_on_head_of(unit) {
        return Ok(json!([]));
    }
    Ok(cursor.requirements_of(unit, model)?.iter().map(|(node, _)| cursor.location(node)).collect())
}
