//! Makes the nodes of one file, and gives them their ids.

use std::collections::HashMap;
use std::ops::Range;
use std::sync::Arc;

use super::{Kind, Node};
use crate::openspec::{Change, Delta, Keywords, MarkdownFile, Operation, Requirement, Root, Spec};
use crate::text::Source;

/// The nodes made so far.
#[derive(Default)]
struct Nodes {
    all: Vec<Node>,
    /// How often each id has been asked for.
    times: HashMap<String, usize>,
}

pub fn of_spec(root: &Root, id: &str, spec: &Spec, words: Keywords) -> Vec<Node> {
    let page = &spec.page;
    let mut nodes = Nodes::default();
    let spec_id = root.spec_folder(id);
    nodes.all.push(whole_file(spec_id.clone(), Kind::Spec, id, page.source.clone()));
    for requirement in spec.listed(words) {
        let lines = requirement.line..requirement.end;
        let id = nodes.add(&spec_id, Kind::Requirement, requirement.name, page, lines).id.clone();
        nodes.add_scenarios(&id, &requirement, page, words);
    }
    nodes.all
}

/// The change and its tasks.
pub fn of_change(change: &Change) -> Vec<Node> {
    let mut nodes = Nodes::default();
    nodes.all.push(Node {
        id: change.folder.clone(),
        kind: Kind::Change,
        name: change.name.clone(),
        parent: None,
        path: change.folder.clone(),
        target: None,
        place: None,
    });
    for (key, page, task) in change.keyed_tasks() {
        // The key, unlike the text, survives renumbering.
        let node = nodes.add(&change.folder, Kind::Task, &key, page, task.line..task.line + 1);
        node.name.clone_from(&task.text);
    }
    nodes.all
}

pub fn of_delta(root: &Root, change: &Change, delta: &Delta, words: Keywords) -> Vec<Node> {
    let page = &delta.page;
    let delta_id = format!("{}/specs/{}", change.folder, delta.spec);
    let node = whole_file(delta_id.clone(), Kind::Delta, &delta.spec, page.source.clone());
    let mut nodes = Nodes::default();
    nodes.all.push(Node { parent: Some(change.folder.clone()), ..node });
    let mut entries = Vec::new();
    for (operation, block) in delta.blocks() {
        entries.push((block.lines.clone(), operation, &block.name, Some(block)));
    }
    for removed in &delta.removed {
        entries.push((removed.line..removed.line + 1, Operation::Removed, &removed.name, None));
    }
    for rename in &delta.renamed {
        let lines = rename.from.line..rename.to.line + 1;
        entries.push((lines, Operation::Renamed, &rename.from.name, None));
    }
    entries.sort_by_key(|(lines, ..)| lines.start);
    for (lines, operation, name, block) in entries {
        let entry = nodes.add(&delta_id, Kind::Entry, name, page, lines);
        let target = child_id(&root.spec_folder(&delta.spec), delta.former_name(name));
        entry.target = Some((operation, target));
        let id = entry.id.clone();
        if let Some(block) = block {
            nodes.add_scenarios(&id, &block.to_requirement(), page, words);
        }
    }
    nodes.all
}

pub fn of_decision(title: String, source: Arc<Source>) -> Node {
    whole_file(source.path.clone(), Kind::Decision, &title, source)
}

fn whole_file(id: String, kind: Kind, name: &str, source: Arc<Source>) -> Node {
    let (path, span) = (source.path.clone(), 0..source.text.len());
    let place = Some((source, span));
    Node { id, kind, name: name.to_owned(), parent: None, path, target: None, place }
}

/// The characters that have a meaning in an id are percent-encoded in the name.
fn child_id(parent: &str, name: &str) -> String {
    format!("{parent}#{}", name.replace('%', "%25").replace('#', "%23").replace('~', "%7E"))
}

impl Nodes {
    /// A name that its parent already has gets `~2`, `~3` and so on after its id.
    fn add(
        &mut self,
        parent: &str,
        kind: Kind,
        name: &str,
        page: &MarkdownFile,
        lines: Range<usize>,
    ) -> &mut Node {
        let mut id = child_id(parent, name);
        let times = self.times.entry(id.clone()).or_default();
        *times += 1;
        if *times > 1 {
            id = format!("{id}~{times}");
        }
        self.all.push_mut(Node {
            id,
            kind,
            name: name.to_owned(),
            parent: Some(parent.to_owned()),
            path: page.path.clone(),
            target: None,
            place: Some((page.source.clone(), page.trimmed_span(lines))),
        })
    }

    fn add_scenarios(
        &mut self,
        parent: &str,
        requirement: &Requirement,
        page: &MarkdownFile,
        words: Keywords,
    ) {
        for scenario in &requirement.scenarios {
            let lines = scenario.line..scenario.end;
            self.add(parent, Kind::Scenario, scenario.name(words), page, lines);
        }
    }
}
