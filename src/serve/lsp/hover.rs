//! The Markdown that is shown for a place: a rule, a delta's edits, or what stands behind some code.

use serde_json::{Value, json};

use super::navigation::{Cursor, family, subject_of};
use super::snapshot::Refusal;
use super::{diagnostics, yaml};
use crate::adr::{Log, Scopes};
use crate::engine::Project;
use crate::finding::rules;
use crate::openspec::Operation;
use crate::openspec::comparison::{self, Words};
use crate::project_model::{Kind, Node, ProjectModel};
use crate::storage::lock;
use crate::text::format::{printable, single_spaced};
use crate::trace::{self, Sources};
use crate::workspace::View;

const MAX_REQUIREMENTS: usize = 5;

pub fn at(cursor: &Cursor) -> Result<Value, Refusal> {
    let mut parts = rules_at(cursor);
    let about_place = cursor.snapshot.read(|project, view| {
        if let Some(schema) = yaml::schema_of(project, &cursor.path) {
            return Ok(Vec::from_iter(yaml::describe(cursor, schema)));
        }
        let log = Log::whole(view, &project.config);
        let cited = cursor.cited(&log).into_iter().map(|record| {
            let status = record.status_text().unwrap_or_else(|| "no status".into());
            format!("{}: {}", link(cursor, &record.title(), &record.path, 1), literal(&status))
        });
        let mut parts: Vec<String> = cited.collect();
        if Sources::is_source(&cursor.path) {
            parts.extend(of_code(cursor, project, view, &log)?);
        } else if cursor.path.ends_with("/spec.md") {
            let model = ProjectModel::read_partly(view, &project.config)?;
            parts.extend(
                cursor.requirement(&model).and_then(|node| of_requirement(cursor, &model, node)),
            );
        }
        Ok(parts)
    });
    match about_place {
        Ok(more) => parts.extend(more),
        Err(refusal) if parts.is_empty() => return Err(refusal),
        // Still show the rules, as one may explain the very fault that stopped the reading.
        Err(_) => {}
    }
    if parts.is_empty() {
        return Ok(Value::Null);
    }
    Ok(json!({"contents": {"kind": "markdown", "value": parts.join("\n\n---\n\n")}}))
}

fn rules_at(cursor: &Cursor) -> Vec<String> {
    let published =
        lock(&cursor.snapshot.served.published).get(&cursor.path).cloned().unwrap_or_default();
    let here = published.iter().filter(|finding| {
        let range = diagnostics::range_of(&cursor.snapshot, &cursor.path, finding);
        (range.start..=range.end).contains(&cursor.position)
    });
    let explained = here.filter_map(|finding| rules::named(&finding.rule));
    let mut parts = Vec::from_iter(explained.map(|rule| {
        format!("`{}`\n\n{} {}\n\n{}", rule.name, rule.meaning, rule.reason, rule.fix)
    }));
    parts.dedup();
    parts
}

/// For an entry, what it does. For a requirement's header, what each change does to it.
fn of_requirement(cursor: &Cursor, model: &ProjectModel, node: &Node) -> Option<String> {
    let in_spec = model.nodes().find(|other| other.id == subject_of(node));
    if node.kind == Kind::Entry {
        return Some(format!("This change {}", effect(node, in_spec)));
    }
    let is_on_header = node.range()?.start.line - 1 == cursor.position.line;
    let entries = family(model, node)
        .filter(|other| is_on_header && other.kind == Kind::Entry)
        .map(|entry| {
            let change =
                entry.path.rsplit_once("/changes/").and_then(|(_, rest)| rest.split('/').next());
            format!(
                "{} {}",
                node_link(cursor, change.unwrap_or_default(), entry),
                effect(entry, in_spec)
            )
        });
    Some(Vec::from_iter(entries).join("\n\n")).filter(|text| !text.is_empty())
}

fn effect(entry: &Node, in_spec: Option<&Node>) -> String {
    let (name, operation) =
        (literal(&entry.name), entry.target.as_ref().map(|(operation, _)| *operation));
    match (operation, in_spec) {
        (Some(Operation::Added), None) => format!("adds \"{name}\"."),
        (_, None) => format!("names \"{name}\", which the spec does not have."),
        (Some(Operation::Removed), Some(old)) => {
            format!("removes:\n\n{}", marked(&comparison::words(old.text(), "")))
        }
        (Some(Operation::Renamed), _) => format!("renames \"{name}\"."),
        (_, Some(old)) => match &comparison::words(old.text(), entry.text())[..] {
            [] => format!("leaves \"{name}\" as the spec has it."),
            words => format!("modifies:\n\n{}", marked(words)),
        },
    }
}

/// The lines that differ, with removed words struck out and added ones in bold.
fn marked(words: &[Words]) -> String {
    let lines = words.chunk_by(|_, next| !next.space.contains('\n'));
    let changed = lines
        .filter(|line| line.iter().any(|run| run.kind != comparison::Kind::Same))
        .map(|line| {
            let runs = line.iter().map(|run| {
                let mark = match run.kind {
                    comparison::Kind::Same => "",
                    comparison::Kind::Removed => "~~",
                    comparison::Kind::Added => "**",
                };
                format!("{mark}{}{mark}", literal(&run.text.replace("**", "")))
            });
            Vec::from_iter(runs).join(" ")
        });
    Vec::from_iter(changed).join("  \n")
}

fn of_code(
    cursor: &Cursor,
    project: &Project,
    view: &View,
    log: &Log,
) -> Result<Option<String>, Refusal> {
    let Some(unit) = cursor.unit(view)? else { return Ok(None) };
    let model = ProjectModel::read_partly(view, &project.config)?;
    let mut lines = Vec::new();
    for (node, link) in cursor.requirements_of(&unit, &model)?.iter().take(MAX_REQUIREMENTS) {
        lines.push(format!(
            "- Requirement {}: {}",
            node_link(cursor, &node.name, node),
            literal(&link.why)
        ));
    }
    let scopes = Scopes::read(view, log, &project.config.adr)?;
    for row in trace::decisions_behind(log, &scopes, &[&cursor.path], &[(&*unit.path, &*unit.text)])
    {
        let standing = if row.in_force { "" } else { ", not in force" };
        lines.push(format!(
            "- Decision {}{standing}: {}",
            link(cursor, &row.title, &row.path, 1),
            literal(&row.why)
        ));
    }
    Ok(Some(lines.join("\n")).filter(|text| !text.is_empty()))
}

fn node_link(cursor: &Cursor, label: &str, node: &Node) -> String {
    link(cursor, label, &node.path, node.range().map_or(1, |range| range.start.line))
}

fn link(cursor: &Cursor, label: &str, path: &str, line: usize) -> String {
    format!("[{}](<{}#L{line}>)", literal(label), cursor.snapshot.uri(path))
}

/// Text in which nothing is markup. An editor would load an image that a spec names.
fn literal(text: &str) -> String {
    regex!(r"[\\`*_~\[\]<>&|#]").replace_all(&printable(&single_spaced(text)), r"\$0").into_owned()
}
