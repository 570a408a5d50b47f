//! Compares two snapshots of a project, node by node.

use std::collections::{HashMap, HashSet};

use schemars::JsonSchema;
use serde::Serialize;

use super::{Node, ProjectModel};
use crate::openspec::word_diff::same_words;
use crate::workspace::path;

#[derive(Debug, Clone, Copy, PartialEq, Serialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
pub enum Status {
    Added,
    Changed,
    Removed,
    Unchanged,
}

impl ProjectModel {
    /// Each node with what has happened to it since `old`, and then the nodes that only `old` has.
    /// Texts are compared by their words, so wrapping a paragraph again changes nothing.
    pub fn diff<'a>(&'a self, old: &'a Self) -> Vec<(&'a Node, Status)> {
        let mut unmatched: HashMap<&str, &Node> = old.nodes().map(|one| (&*one.id, one)).collect();
        let mut compared = Vec::new();
        for node in self.nodes() {
            let operation = |node: &Node| node.target.as_ref().map(|(operation, _)| *operation);
            let status = match unmatched.remove(&*node.id) {
                None if old.lacks(node) => Status::Changed,
                None => Status::Added,
                Some(old) if operation(old) != operation(node) => Status::Changed,
                Some(old) if same_words(old.text(), node.text()) => Status::Unchanged,
                Some(_) => Status::Changed,
            };
            compared.push((node, status));
        }
        let removed = old.nodes().filter(|node| unmatched.contains_key(&*node.id));
        let removed = removed.filter(|node| !self.lacks(node));
        compared.extend(removed.map(|node| (node, Status::Removed)));
        // A change has no text of its own, so it has changed if one of its parts has.
        let altered = compared.iter().filter(|(_, status)| *status != Status::Unchanged);
        let parents: HashSet<&String> = altered.flat_map(|(node, _)| &node.parent).collect();
        for (node, status) in &mut compared {
            if *status == Status::Unchanged && parents.contains(&node.id) {
                *status = Status::Changed;
            }
        }
        compared
    }

    /// Whether the place of another snapshot's `node` could not be read for this one.
    fn lacks(&self, node: &Node) -> bool {
        self.gaps.iter().any(|(gap, _)| path::within(gap, &node.path))
    }
}
