//! The project model: an immutable snapshot of the specs, changes and decisions, and of their parts.
//!
//! It is put together from the cached facts of each file, so after an edit only that file's nodes
//! are made again.

mod diff;
mod nodes;
#[cfg(test)]
#[cfg(unix)]
mod tests;

use std::sync::Arc;

use rayon::prelude::*;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::adr::Log;
use crate::config::Config;
use crate::openspec::{Error, Operation, Roots, Tree};
use crate::text::{FileRange, Source, Span};
use crate::workspace::View;

pub use diff::Status;

pub struct ProjectModel {
    /// The nodes of each file or change. A parent comes before its children.
    groups: Vec<Arc<Vec<Node>>>,
    /// The decision records and their folders that could not be read, each with the cause.
    pub gaps: Vec<(String, String)>,
}

/// One thing in the project.
pub struct Node {
    /// It starts with the path of the `openspec` folder or of the record, and stays the same while
    /// the thing keeps its name.
    pub id: String,
    pub kind: Kind,
    pub name: String,
    pub parent: Option<String>,
    /// Its file, or a change's folder.
    pub path: String,
    /// For an entry: what it does, and the id of the requirement to which it does that.
    pub target: Option<(Operation, String)>,
    /// None for a change, which is a folder.
    place: Option<(Arc<Source>, Span)>,
}

#[derive(Debug, Clone, Copy, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
pub enum Kind {
    Spec,
    Requirement,
    Scenario,
    Change,
    Delta,
    Entry,
    Task,
    Decision,
}

impl ProjectModel {
    /// Fails if a spec or a change cannot be read whole.
    pub fn read(view: &View, config: &Config) -> Result<Self, Error> {
        let mut faults = Vec::new();
        let model = Self::read_noting(view, config, &mut faults)?;
        faults.into_iter().next().map_or(Ok(model), Err)
    }

    /// All that can be read, for a caller that shows the findings about the rest.
    pub fn read_partly(view: &View, config: &Config) -> Result<Self, Error> {
        Self::read_noting(view, config, &mut Vec::new())
    }

    fn read_noting(view: &View, config: &Config, faults: &mut Vec<Error>) -> Result<Self, Error> {
        let mut groups = Vec::new();
        for tree in Roots::find(view, config)?.every()? {
            groups.extend(groups_of(view, &tree, faults)?);
        }
        let log = Log::whole(view, config);
        let mut gaps: Vec<_> = log.obstacles().cloned().collect();
        let mut decisions = Vec::new();
        for record in log.records() {
            if let Some(cause) = &record.unreadable {
                gaps.push((record.path.clone(), cause.clone()));
            } else {
                decisions.push(nodes::of_decision(record.title(), view.source(&record.path)?));
            }
        }
        groups.push(Arc::new(decisions));
        Ok(Self { groups, gaps })
    }

    pub fn nodes(&self) -> impl Iterator<Item = &Node> {
        self.groups.iter().flat_map(|group| group.iter())
    }
}

fn groups_of(
    view: &View,
    tree: &Tree,
    faults: &mut Vec<Error>,
) -> Result<Vec<Arc<Vec<Node>>>, Error> {
    let Tree { root, words, .. } = *tree;
    let of_spec = |name: &String| -> Result<_, Error> {
        let Some(spec) = tree.spec(name)? else { return Ok(Arc::default()) };
        spec.page.refuse_utf16()?;
        Ok(view.derived(&spec.page.path, spec.version, || nodes::of_spec(root, name, &spec, words)))
    };
    let mut groups = Vec::new();
    for nodes in tree.spec_names()?.par_iter().map(of_spec).collect::<Vec<_>>() {
        match nodes {
            Ok(nodes) => groups.push(nodes),
            Err(fault) => faults.push(fault),
        }
    }
    for change in tree.changes()? {
        faults.extend(change.refuse_gaps().err());
        groups.push(view.derived(&change.folder, change.version, || nodes::of_change(&change)));
        for delta in &change.deltas {
            let make = || nodes::of_delta(root, &change, delta, words);
            groups.push(view.derived(&delta.page.path, delta.version, make));
        }
    }
    Ok(groups)
}

impl Node {
    /// Where it is in its file as that is saved.
    pub fn range(&self) -> Option<FileRange> {
        self.place.as_ref().map(|(source, span)| source.range(span.clone()))
    }

    /// Where its name stands on its first line, or else that whole line.
    pub fn name_range(&self) -> Option<FileRange> {
        let (source, span) = self.place.as_ref()?;
        let line = source.line_around(span.start);
        let start = source.text[line.clone()].rfind(&self.name).map(|at| line.start + at);
        Some(source.range(start.map_or(line, |start| start..start + self.name.len())))
    }

    pub fn text(&self) -> &str {
        self.place.as_ref().map_or("", |(source, span)| &source.text[span.clone()])
    }
}
