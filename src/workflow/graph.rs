//! Joins steps into a graph, and reports what only the whole graph shows.

use std::collections::{BTreeMap, HashMap};

use petgraph::algo::{astar, has_path_connecting, kosaraju_scc};
use petgraph::graph::{DiGraph, NodeIndex};

use super::compiler::Unit;
use super::{Action, Edge, Step};
use crate::event::Access;
use crate::text::Problem;
use crate::text::format::suggest;
use crate::text::yaml::{Entry, Node};
use crate::tools::{Tool, builtin};
use crate::workspace::path;

type Graph = DiGraph<Step, Edge>;

/// Builds the dependency graph. `entries` are the YAML entries of `steps`, in the same order.
pub fn build(unit: &mut Unit, entries: &[Entry], steps: Vec<Step>) -> Graph {
    let mut graph = Graph::new();
    let indices: HashMap<&str, NodeIndex> = entries
        .iter()
        .zip(steps)
        .map(|(entry, step)| (entry.key.as_str(), graph.add_node(step)))
        .collect();
    for (index, entry) in graph.node_indices().zip(entries) {
        let mut edges = BTreeMap::new();
        let needs = entry.value.get("needs").into_iter().flat_map(Node::one_or_many);
        for (node, id) in
            needs.filter(|one| !one.is_null()).filter_map(|one| Some((one, one.text()?)))
        {
            if let Some(&earlier) = indices.get(id) {
                edges.insert(earlier, Edge::Order);
            } else {
                let hint =
                    suggest(id.trim_start_matches("steps."), entries.iter().map(|one| &one.key));
                let message = format!("there is no step `{id}`");
                unit.report(Problem::new("unknown-step", node.span.clone(), message).hint(hint));
            }
        }
        let used = graph[index].uses().steps;
        edges.extend(used.iter().filter_map(|id| Some((*indices.get(id.as_str())?, Edge::Data))));
        for (earlier, edge) in edges {
            graph.add_edge(earlier, index, edge);
        }
    }
    report_cycles(unit, &graph, entries);
    report_write_conflicts(unit, &graph, entries);
    graph
}

fn report_cycles(unit: &mut Unit, graph: &Graph, entries: &[Entry]) {
    for component in kosaraju_scc(graph) {
        let Some(&first) = component.iter().min() else { continue };
        if component.len() == 1 && !graph.contains_edge(first, first) {
            continue;
        }
        let closes = |step| graph.contains_edge(step, first);
        let (_, way) = astar(graph, first, closes, |_| 1, |_| 0).unwrap_or_default();
        // Reverse the path, so that each step is followed by the one that it waits for.
        let cycle: Vec<NodeIndex> = [first].into_iter().chain(way.into_iter().rev()).collect();
        let reasons = cycle.windows(2).map(|pair| {
            let (step, awaited) = (&graph[pair[0]], &graph[pair[1]].id);
            match graph.find_edge(pair[1], pair[0]).map(|edge| graph[edge]) {
                Some(Edge::Order) => {
                    format!("`{}` (line {}) needs `{awaited}`", step.id, step.line)
                }
                _ => format!("`{}` (line {}) uses `steps.{awaited}`", step.id, step.line),
            }
        });
        let ids: Vec<&str> = cycle.iter().map(|&step| graph[step].id.as_str()).collect();
        let message = format!("these steps wait for each other: {}", ids.join(" -> "));
        let problem = Problem::new("cycle", entries[first.index()].key_span.clone(), message);
        unit.report(problem.hint(reasons.collect::<Vec<_>>().join("\n")));
    }
}

/// Reports unordered steps that are certain to write the same file. Conflicts that involve a
/// computed path or a step with an `if` are caught at run time.
fn report_write_conflicts(unit: &mut Unit, graph: &Graph, entries: &[Entry]) {
    let mut writers: HashMap<String, Vec<NodeIndex>> = HashMap::new();
    for index in graph.node_indices() {
        let Some(path) = certain_write_path(&graph[index]) else { continue };
        let earlier = writers.entry(path.clone()).or_default();
        let ordered =
            |a, b| has_path_connecting(graph, a, b, None) || has_path_connecting(graph, b, a, None);
        if let Some(&rival) = earlier.iter().find(|&&rival| !ordered(rival, index)) {
            let rival = &graph[rival].id;
            let message =
                format!("`{rival}` also writes `{path}`, and nothing says which comes first");
            let span = entries[index.index()].value.span_at(&["with", "path"]);
            unit.report(
                Problem::new("write-conflict", span, message).hint(format!("add `needs: {rival}`")),
            );
        }
        earlier.push(index);
    }
}

/// The literal path that a step always writes, if there is one.
fn certain_write_path(step: &Step) -> Option<String> {
    let Action::Tool { name, arguments } = &step.action else { return None };
    let writes = builtin::find(name)?.spec().access == Access::Writes;
    let always_runs = step.condition.is_none() && step.each.is_none();
    if !writes || !always_runs {
        return None;
    }
    path::normalize(arguments.literal("path")?).ok()
}
