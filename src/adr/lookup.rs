//! Indexes of a log's records, so that resolving a reference or finding a cycle needs no full scan.

use std::collections::{BTreeSet, HashMap, HashSet};

use petgraph::algo::kosaraju_scc;
use petgraph::graph::DiGraph;

use super::folders::Found;
use super::name::Name;
use super::record::Record;
use super::sequence::Sequences;

/// Records are known by their index in `Found::records`.
#[derive(Default)]
pub struct Lookup {
    by_stem: HashMap<String, Vec<usize>>,
    /// The key starts with the record folder, since a number means a record of the same folder, its
    /// areas or its sequence.
    by_label: HashMap<(String, Label), Vec<usize>>,
}

/// A part of a file name by which a reference can name a record.
#[derive(PartialEq, Eq, Hash)]
enum Label {
    Stem(String),
    Number(u64),
    Id(String),
}

fn labels(stem: &str, name: &Name) -> Vec<Label> {
    let mut labels = vec![Label::Stem(stem.to_owned())];
    labels.extend(name.number.map(Label::Number));
    if name.has_id() {
        labels.push(Label::Id(name.id.clone()));
    }
    labels
}

impl Lookup {
    pub fn new(found: &Found, sequences: &Sequences) -> Self {
        let mut lookup = Self::default();
        for (index, Record { name, folder, .. }) in found.records.iter().enumerate() {
            lookup.by_stem.entry(name.stem.clone()).or_default().push(index);
            let root = sequences.name(found.folder_of(folder).unwrap_or(folder));
            for label in labels(&name.stem, name) {
                lookup.by_label.entry((root.to_owned(), label)).or_default().push(index);
            }
        }
        lookup
    }

    pub fn with_stem(&self, stem: &str) -> &[usize] {
        self.by_stem.get(stem).map_or(&[], Vec::as_slice)
    }

    /// The records below `root` that have this `stem`, or the number or id of `name`.
    pub fn sharing_a_label(&self, root: &str, stem: &str, name: &Name) -> BTreeSet<usize> {
        let mut found = BTreeSet::new();
        for label in labels(stem, name) {
            found.extend(self.by_label.get(&(root.to_owned(), label)).into_iter().flatten());
        }
        found
    }
}

/// The paths of the records whose successors lead back to them.
pub fn in_cycles(records: &[Record]) -> HashSet<&str> {
    let mut graph = DiGraph::<&Record, ()>::new();
    let nodes: HashMap<&str, _> =
        records.iter().map(|record| (record.path.as_str(), graph.add_node(record))).collect();
    for record in records {
        for successor in record.superseded_by.iter().filter_map(|path| nodes.get(path.as_str())) {
            graph.add_edge(nodes[record.path.as_str()], *successor, ());
        }
    }
    let mut paths = HashSet::new();
    for component in kosaraju_scc(&graph) {
        for record in component.iter().map(|&node| graph[node]) {
            if component.len() > 1 || record.superseded_by.contains(&record.path) {
                paths.insert(record.path.as_str());
            }
        }
    }
    paths
}
