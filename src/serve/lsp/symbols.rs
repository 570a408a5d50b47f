//! The outline of a document, and the search for names in the whole workspace.

use std::sync::Arc;

use serde_json::{Value, json};

use super::navigation::Cursor;
use super::snapshot::{Refusal, Snapshot};
use super::text::Text;
use crate::project_model::{Kind, Node, ProjectModel};

const MAX_FOUND: usize = 200;

/// The protocol's `SymbolKind`, which picks the icon.
fn icon(kind: Kind) -> u8 {
    match kind {
        Kind::Spec | Kind::Delta | Kind::Change => 2,
        Kind::Requirement | Kind::Entry => 5,
        Kind::Scenario => 6,
        Kind::Decision => 11,
        Kind::Task => 17,
    }
}

/// Clients refuse a symbol with no name.
fn name(node: &Node) -> &str {
    if node.name.trim().is_empty() { "(no name)" } else { &node.name }
}

fn flat(snapshot: &Snapshot, node: &Node) -> Value {
    let location = snapshot.location(&node.path, node.name_range());
    json!({"name": name(node), "kind": icon(node.kind), "location": location, "containerName": node.parent.as_ref().unwrap_or(&node.path)})
}

fn nested(text: &Text, node: &Node, all: &[&Node]) -> Option<Value> {
    let children = all.iter().filter(|other| other.parent.as_ref() == Some(&node.id));
    let (mut range, selection) = (text.range(node.range()?), text.range(node.name_range()?));
    (range.start, range.end) = (range.start.min(selection.start), range.end.max(selection.end));
    Some(json!({
        "name": name(node),
        "detail": node.target.as_ref().map_or("", |(operation, _)| operation.word()),
        "kind": icon(node.kind),
        "range": range,
        "selectionRange": selection,
        "children": children.filter_map(|child| nested(text, child, all)).collect::<Value>(),
    }))
}

pub fn of_document(cursor: &Cursor) -> Result<Value, Refusal> {
    cursor.snapshot.read(|project, view| {
        let model = ProjectModel::read_partly(view, &project.config)?;
        let nodes = Vec::from_iter(model.nodes().filter(|node| {
            node.path == cursor.path && !matches!(node.kind, Kind::Spec | Kind::Delta)
        }));
        if cursor.client["textDocument"]["documentSymbol"]["hierarchicalDocumentSymbolSupport"]
            != true
        {
            return Ok(nodes.iter().map(|node| flat(&cursor.snapshot, node)).collect());
        }
        let outermost = nodes.iter().filter(|node| node.kind != Kind::Scenario);
        Ok(outermost.filter_map(|node| nested(&cursor.text(), node, &nodes)).collect())
    })
}

/// The names that have every word of `query`. Scenarios come last.
pub fn of_workspace(snapshots: &[Arc<Snapshot>], query: &str) -> Result<Value, Refusal> {
    let (query, mut found) = (query.to_lowercase(), Vec::new());
    for snapshot in snapshots {
        snapshot.read(|project, view| {
            let model = ProjectModel::read_partly(view, &project.config)?;
            let mut nodes = Vec::from_iter(model.nodes().filter(|node| {
                let name = node.name.to_lowercase();
                !matches!(node.kind, Kind::Task | Kind::Change)
                    && query.split_whitespace().all(|word| name.contains(word))
            }));
            nodes.sort_by_key(|node| (node.kind == Kind::Scenario, node.name.len()));
            found.extend(nodes.iter().take(MAX_FOUND).map(|node| flat(snapshot, node)));
            Ok(())
        })?;
    }
    Ok(found.into())
}
