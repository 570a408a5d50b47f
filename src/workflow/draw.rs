//! A plan's graph as text, Mermaid or DOT.

use std::fmt::Write;

use petgraph::algo::toposort;
use petgraph::graph::NodeIndex;

use super::{Action, Edge, Plan, Step};
use crate::text::format::single_spaced;

/// Lists the steps by stage. A step waits only for steps of earlier stages.
pub fn text(plan: &Plan) -> String {
    let graph = &plan.graph;
    let mut stages = vec![1; graph.node_count()];
    for step in toposort(graph, None).unwrap_or_default() {
        let earlier = plan.dependencies(step).into_iter().map(|(one, _)| stages[one.index()]);
        stages[step.index()] = earlier.max().unwrap_or(0) + 1;
    }
    let mut steps: Vec<NodeIndex> = graph.node_indices().collect();
    steps.sort_by_key(|step| stages[step.index()]);
    let width = |cell: fn(&Step) -> String| {
        graph.node_weights().map(|one| cell(one).len()).max().unwrap_or(0)
    };
    let (id_width, action_width) = (width(|step| step.id.clone()), width(action));
    let stage_width = stages.iter().max().map_or(0, |last: &usize| last.to_string().len());
    let mut drawing = String::new();
    for index in steps {
        let step = &graph[index];
        let awaited: Vec<&str> =
            plan.dependencies(index).iter().map(|(one, _)| &*graph[*one].id).collect();
        let mut line = format!(
            "{:stage_width$}  {:id_width$}  {:action_width$}",
            stages[index.index()],
            step.id,
            action(step)
        );
        if !awaited.is_empty() {
            let _ = write!(line, "  <- {}", awaited.join(", "));
        }
        if let Some(description) = description(step) {
            let _ = write!(line, "  # {description}");
        }
        let _ = writeln!(drawing, "{}", line.trim_end());
    }
    drawing
}

/// A model step is rounded, and an edge from `needs` is dotted.
pub fn mermaid(plan: &Plan) -> String {
    let escape = |text: &str| {
        ['#', '"', '<', '>', '&', '`']
            .iter()
            .fold(text.to_owned(), |text, c| text.replace(*c, &format!("#{};", *c as u32)))
    };
    let mut drawing = "flowchart TD\n".to_owned();
    // Nodes are numbered, because Mermaid reads ids such as `end` as keywords.
    for (number, step) in plan.graph.node_weights().enumerate() {
        let label = label(step).iter().map(|line| escape(line)).collect::<Vec<_>>().join("<br>");
        let (open, close) =
            if matches!(step.action, Action::Model(_)) { ("([", "])") } else { ("[", "]") };
        let _ = writeln!(drawing, "  s{number}{open}\"{label}\"{close}");
    }
    for (from, to, edge) in edges(plan) {
        let arrow = if edge == Edge::Data { "-->" } else { "-.->" };
        let _ = writeln!(drawing, "  s{} {arrow} s{}", from.index(), to.index());
    }
    drawing
}

pub fn dot(plan: &Plan) -> String {
    let escape = |text: &str| text.replace('\\', "\\\\").replace('"', "\\\"");
    let mut drawing = format!("digraph \"{}\" {{\n", escape(&plan.name));
    for step in plan.graph.node_weights() {
        let label = label(step).iter().map(|line| escape(line)).collect::<Vec<_>>().join("\\n");
        let shape = if matches!(step.action, Action::Model(_)) { "ellipse" } else { "box" };
        let _ = writeln!(drawing, "  \"{}\" [label=\"{label}\", shape={shape}];", step.id);
    }
    for (from, to, edge) in edges(plan) {
        let style = if edge == Edge::Data { "" } else { " [style=dashed]" };
        let _ =
            writeln!(drawing, "  \"{}\" -> \"{}\"{style};", plan.graph[from].id, plan.graph[to].id);
    }
    drawing + "}\n"
}

fn edges(plan: &Plan) -> impl Iterator<Item = (NodeIndex, NodeIndex, Edge)> {
    plan.graph.raw_edges().iter().map(|edge| (edge.source(), edge.target(), edge.weight))
}

fn label(step: &Step) -> Vec<String> {
    [step.id.clone(), action(step)].into_iter().chain(description(step)).collect()
}

fn description(step: &Step) -> Option<String> {
    step.description.as_deref().map(single_spaced)
}

fn action(step: &Step) -> String {
    let name = match &step.action {
        Action::Tool { name, .. } => name,
        Action::Model(_) => "llm",
    };
    let marks = step.marks();
    if marks.is_empty() { name.to_owned() } else { format!("{name} ({})", marks.join(", ")) }
}
