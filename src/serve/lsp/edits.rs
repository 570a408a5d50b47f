//! Turns fixes and writes into the edits that a client applies, and renames a requirement. The server
//! itself writes no file.

use std::collections::BTreeMap;

use serde_json::{Value, json};

use super::navigation::Cursor;
use super::snapshot::Refusal;
use super::text::{Range, Text, TextEdit};
use crate::engine::Project;
use crate::finding::Fix;
use crate::openspec::{Roots, Tree, rename};
use crate::project_model::ProjectModel;
use crate::text::encoding::Decoded;
use crate::text::format::slug;
use crate::trace::{Graph, Sources};
use crate::workspace::{Edit, Transaction, Workspace, WriteTarget};

/// The protocol's `WorkspaceEdit`.
#[derive(Default)]
pub struct Edits {
    texts: BTreeMap<String, Vec<TextEdit>>,
    moves: Vec<(String, String)>,
    deleted: Vec<String>,
}

impl Edits {
    pub fn of_fix(cursor: &Cursor, fix: &Fix) -> Self {
        let mut edits = Self::default();
        for edit in &fix.edits {
            let text = cursor.snapshot.text(&edit.path);
            let new = TextEdit {
                range: text.range(edit.range),
                new_text: text.with_own_line_ends(&edit.text),
            };
            edits.texts.entry(edit.path.clone()).or_default().push(new);
        }
        Self {
            moves: fix.moves.iter().map(|one| (one.from.clone(), one.to.clone())).collect(),
            ..edits
        }
    }

    pub fn of_writes(cursor: &Cursor, mut writes: Vec<Edit>) -> Self {
        let mut edits = Self::default();
        for gone in Vec::from_iter(writes.extract_if(.., |write| write.after.is_none())) {
            match writes
                .iter()
                .position(|write| write.before.is_none() && write.after == gone.before)
            {
                Some(arrived) => edits.moves.push((gone.path, writes.remove(arrived).path)),
                None => edits.deleted.push(gone.path),
            }
        }
        for Edit { path, after, .. } in writes {
            let new = Text::new(&Decoded::new(after.as_deref().unwrap_or_default()).text);
            edits.texts.insert(path.clone(), cursor.snapshot.text(&path).edits_to(&new));
        }
        edits
    }

    pub fn to_json(&self, cursor: &Cursor) -> Result<Value, Refusal> {
        let snapshot = &cursor.snapshot;
        let support = &cursor.client["workspace"]["workspaceEdit"];
        let mut steps = Vec::new();
        for (path, edits) in &self.texts {
            let (uri, document) = (snapshot.uri(path), snapshot.documents.get(path));
            if !snapshot.served.engine.root.join(path).exists() && document.is_none() {
                steps.push(json!({"kind": "create", "uri": uri}));
            }
            // With the version, a client refuses edits for text that has been typed over since.
            steps.push(json!({"textDocument": {"uri": uri, "version": document.and_then(|one| one.version)}, "edits": edits}));
        }
        steps.extend(self.moves.iter().map(|(from, to)| json!({"kind": "rename", "oldUri": snapshot.uri(from), "newUri": snapshot.uri(to)})));
        steps.extend(
            self.deleted.iter().map(|path| json!({"kind": "delete", "uri": snapshot.uri(path)})),
        );
        let operations = support["resourceOperations"].as_array();
        if let Some(kind) = steps
            .iter()
            .filter_map(|step| step.get("kind"))
            .find(|kind| !operations.is_some_and(|all| all.contains(kind)))
        {
            return Err(Refusal(format!(
                "this editor cannot {} a file for a server; use the command line",
                kind.as_str().unwrap_or_default()
            )));
        }
        if support["documentChanges"] == true || operations.is_some() {
            return Ok(json!({"documentChanges": steps}));
        }
        Ok(
            json!({"changes": self.texts.iter().map(|(path, edits)| (snapshot.uri(path), json!(edits))).collect::<Value>()}),
        )
    }
}

/// What `write` would do, given the root of the cursor's file.
pub fn preview(
    cursor: &Cursor,
    project: &Project,
    write: impl FnOnce(&Tree, &Transaction, &str) -> Result<(), Refusal>,
) -> Result<Edits, Refusal> {
    let workspace =
        Workspace::new(project.disk.clone(), project.fence.clone(), WriteTarget::InMemory);
    let transaction = Transaction::outermost(&workspace);
    let roots = Roots::find(&transaction.view, &project.config)?;
    let trees = roots.every()?;
    let found = trees.iter().find_map(|tree| {
        Some((
            tree,
            tree.root.spec_at(&cursor.path).or_else(|| tree.root.change_at(&cursor.path)?.1)?,
        ))
    });
    let (tree, spec) = found.ok_or_else(|| Refusal("this file is no spec and no delta".into()))?;
    write(tree, &transaction, spec)?;
    transaction.commit()?;
    Ok(Edits::of_writes(cursor, workspace.edits()))
}

/// The name of the requirement at the cursor, and where it stands if that is on the cursor's line.
fn name_at(cursor: &Cursor) -> Result<Option<(String, Range)>, Refusal> {
    if !cursor.path.ends_with("/spec.md") {
        return Ok(None);
    }
    cursor.snapshot.read(|project, view| {
        let model = ProjectModel::read_partly(view, &project.config)?;
        let Some(node) = cursor.requirement(&model) else { return Ok(None) };
        Ok(node
            .name_range()
            .map(|range| (node.name.clone(), cursor.text().range(range)))
            .filter(|(_, range)| range.start.line == cursor.position.line))
    })
}

pub fn prepare_rename(cursor: &Cursor) -> Result<Value, Refusal> {
    Ok(name_at(cursor)?
        .map_or(Value::Null, |(name, range)| json!({"range": range, "placeholder": name})))
}

pub fn rename(cursor: &Cursor) -> Result<Value, Refusal> {
    let Some((from, _)) = name_at(cursor)? else {
        return Err(Refusal(
            "only a requirement can be renamed; put the cursor on its name".into(),
        ));
    };
    let to = cursor.params["newName"].as_str().unwrap_or_default().trim();
    let mut spec_id = String::new();
    let mut edits = preview(cursor, &*cursor.snapshot.project()?, |tree, transaction, spec| {
        spec_id = tree.spec_id(spec);
        Ok(rename::requirement(tree, transaction, spec, &from, to).map(drop)?)
    })?;
    rename_in_tags(cursor, (&spec_id, &from), to, &mut edits)?;
    edits.to_json(cursor)
}

/// Edits the tags in code that name the requirement, by its words or by their slug.
fn rename_in_tags(
    cursor: &Cursor,
    (spec, from): (&str, &str),
    to: &str,
    edits: &mut Edits,
) -> Result<(), Refusal> {
    // A tag stands in a comment or a string, which such a character could end.
    let spelled =
        if to.contains(['"', '\'', '`', '\\', '*', '$', '{']) { slug(to) } else { to.to_owned() };
    cursor.snapshot.read(|project, view| {
        let roots = Roots::find(view, &project.config)?;
        let graph = Graph::stated(view, &roots.every()?, Sources::read(view, &drop)?)?;
        let own = graph
            .subjects
            .iter()
            .zip(&graph.edges)
            .filter(|(one, _)| one.spec == spec && one.requirement == from);
        for edge in own.flat_map(|(_, edges)| edges) {
            let unit = &graph.units[edge.unit];
            let Some(tag) = edge.tag().filter(|tag| *tag != unit.own_name) else { continue };
            let spellings = [(from.to_owned(), spelled.clone()), (slug(from), slug(to))];
            let exactly = spellings.iter().find_map(|(old, new)| Some((tag.rfind(old)?, old, new)));
            let in_any_case = || {
                spellings.iter().find_map(|(old, new)| {
                    Some((tag.to_ascii_lowercase().rfind(&old.to_ascii_lowercase())?, old, new))
                })
            };
            let Some((at, old, new)) = exactly.or_else(in_any_case) else {
                continue;
            };
            let text = cursor.snapshot.text(&unit.path);
            let first = unit.end_line.saturating_sub(unit.text.lines().count()).min(unit.line - 1);
            for line in first..unit.end_line {
                let Some(start) = text.line(line).find(tag) else { continue };
                let edit = TextEdit {
                    range: text.range_on(line, start + at..start + at + old.len()),
                    new_text: new.clone(),
                };
                let in_file = edits.texts.entry(unit.path.clone()).or_default();
                if !in_file.contains(&edit) {
                    in_file.push(edit);
                }
            }
        }
        Ok(())
    })
}
