//! Completion and hover in workflows and the config, from their JSON Schemas.

use serde_json::{Value, json};

use super::navigation::Cursor;
use super::snapshot::Snapshot;
use crate::config;
use crate::engine::{Project, Target};
use crate::finding::rules;
use crate::text::schema::Schema;
use crate::text::yaml::{self, Kind, Node};
use crate::tools::builtin;
use crate::workflow;
use crate::workspace::path;

/// Stands in for the word at the cursor, to be found again in the parsed text.
const MARK: &str = "specloom_cursor";
/// The protocol's `CompletionItemKind`s.
const PROPERTY: u8 = 10;
const VALUE: u8 = 12;

/// Where the cursor is in a document.
#[derive(Default)]
struct Place {
    /// The keys that lead there. None is an item of a list.
    trail: Vec<Option<String>>,
    is_key: bool,
    /// The keys that the cursor's mapping has above it.
    siblings: Vec<String>,
    /// The tool whose arguments it is in, and the length of the trail to them.
    arguments_of: Option<(String, usize)>,
}

pub fn workflow_of(project: &Project, file: &str) -> Option<Target> {
    let name = path::below(&project.config.paths.workflows, file)?;
    let name = name.strip_suffix(".yaml").or(name.strip_suffix(".yml"))?;
    (!name.contains('/') && !name.starts_with('.')).then(|| Target::Named(name.to_owned()))
}

/// The workflows to compile: only the open ones, as the workflows folder may be another program's.
/// An open template may belong to any workflow, so then all are compiled.
pub fn open_workflows(snapshot: &Snapshot, project: &Project) -> Vec<Target> {
    let mut files = snapshot.documents.keys();
    if files
        .any(|file| file.ends_with(".j2") && path::within(&project.config.paths.templates, file))
    {
        return project.own_workflows().unwrap_or_default();
    }
    snapshot.documents.keys().filter_map(|file| workflow_of(project, file)).collect()
}

pub fn schema_of(project: &Project, file: &str) -> Option<&'static Value> {
    if file == config::FILE_NAME {
        Some(&config::SCHEMA)
    } else {
        workflow_of(project, file).map(|_| &*workflow::SCHEMA)
    }
}

fn is_in_word(c: char) -> bool {
    c.is_alphanumeric() || "_-./".contains(c)
}

/// The bytes of the word at the cursor on its line, and its place.
fn locate(cursor: &Cursor) -> Option<(std::ops::Range<usize>, Place)> {
    let text = cursor.text();
    let (line, before) = (text.line(cursor.position.line), text.before(cursor.position));
    let lead = before.trim_end_matches(is_in_word);
    let word = lead.len()..line.len() - line[before.len()..].trim_start_matches(is_in_word).len();
    // Only the text up to the cursor is parsed, with its brackets closed, as the rest may not fit yet.
    let above = &text.raw[..text.offset(cursor.position) - (before.len() - lead.len())];
    let mut closers = Vec::new();
    for c in lead.chars() {
        match c {
            '{' => closers.push('}'),
            '[' => closers.push(']'),
            '}' | ']' => drop(closers.pop()),
            _ => {}
        }
    }
    let ending =
        if closers.last() == Some(&']') || lead.trim_end().ends_with(':') { "" } else { ": 0" };
    let completed = format!(
        "{}{MARK}{ending}{}",
        above.trim_start_matches('\u{feff}'),
        String::from_iter(closers.iter().rev())
    );
    let mut place = Place::default();
    find(&yaml::parse(&completed).0, &mut place).then_some((word, place))
}

/// Follows the last entry or item of each node, which is where the mark is if it is anywhere.
fn find(node: &Node, place: &mut Place) -> bool {
    match &node.kind {
        Kind::Plain(text) => text == MARK,
        Kind::List(items) => {
            place.trail.push(None);
            items.last().is_some_and(|item| find(item, place))
        }
        Kind::Map(entries) => {
            let Some((last, earlier)) = entries.split_last() else { return false };
            if last.key == MARK {
                (place.is_key, place.siblings) =
                    (true, earlier.iter().map(|entry| entry.key.clone()).collect());
                return true;
            }
            place.trail.push(Some(last.key.clone()));
            if let Some(tool) = node.get("tool").and_then(Node::text).filter(|_| last.key == "with")
            {
                place.arguments_of = Some((tool.to_owned(), place.trail.len()));
            }
            find(&last.value, place)
        }
        Kind::Quoted(_) | Kind::Invalid => false,
    }
}

impl Place {
    fn with_schema<T>(&self, root: &Value, then: impl FnOnce(Schema) -> T) -> T {
        let tool = self
            .arguments_of
            .as_ref()
            .and_then(|(name, depth)| Some((builtin::find(name)?, *depth)));
        let (root, depth) = tool.as_ref().map_or((root, 0), |(tool, depth)| {
            (&crate::tools::Tool::spec(&**tool).input_schema, *depth)
        });
        then(self.trail[depth..].iter().fold(Schema::new(root), |schema, key| {
            key.as_ref().map_or(schema.items(), |key| schema.property(key))
        }))
    }
}

pub fn complete(cursor: &Cursor, root: &Value) -> Vec<Value> {
    let Some((word, place)) = locate(cursor) else { return Vec::new() };
    let text = cursor.text();
    let has_colon = text.line(cursor.position.line)[word.end..].starts_with(':');
    let range = text.range_on(cursor.position.line, word);
    let item = |label: &str, is_key: bool, documentation: Option<&str>| {
        let new_text = if is_key && !has_colon { format!("{label}: ") } else { label.to_owned() };
        json!({"label": label, "kind": if is_key { PROPERTY } else { VALUE }, "documentation": documentation.unwrap_or_default(), "textEdit": {"range": range, "newText": new_text}})
    };
    let keys = Vec::from_iter(place.trail.iter().flatten().map(String::as_str));
    let is_item = place.trail.last() == Some(&None);
    match keys[..] {
        ["rules"] if place.is_key => {
            rules::all().map(|rule| item(rule.name, true, Some(rule.summary()))).collect()
        }
        [.., "tool" | "tools"] if place.arguments_of.is_none() && (is_item || !place.is_key) => {
            builtin::names().map(|name| item(name, false, None)).collect()
        }
        _ => place.with_schema(root, |schema| {
            let names = schema
                .property_names()
                .into_iter()
                .filter(|name| place.is_key && !place.siblings.iter().any(|taken| taken == name));
            let mut items = Vec::from_iter(
                names.map(|name| item(name, true, schema.property(name).description())),
            );
            if is_item || !place.is_key {
                let choices = schema.choices().into_iter().flatten().filter_map(Value::as_str);
                let booleans = ["true", "false"].into_iter().filter(|_| schema.wants("boolean"));
                items.extend(choices.chain(booleans).map(|choice| item(choice, false, None)));
            }
            items
        }),
    }
}

/// The description of the key at the cursor.
pub fn describe(cursor: &Cursor, root: &Value) -> Option<String> {
    let (word, place) = locate(cursor).filter(|(_, place)| place.is_key)?;
    let text = cursor.text();
    place.with_schema(root, |schema| {
        schema.property(&text.line(cursor.position.line)[word]).description().map(str::to_owned)
    })
}
