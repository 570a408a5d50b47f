//! Finds the changes on other branches that touch the same requirements as ours.

use std::collections::{BTreeMap, HashMap, HashSet};
use std::sync::Arc;

use schemars::JsonSchema;
use serde::Serialize;

use super::parse::{Delta, MarkdownFile, Operation, fold};
use super::word_diff::same_words;
use super::{Change, Error, Tree};
use crate::text::date;
use crate::workspace::git::history::{BranchWork, ObjectReader, objects_named};
use crate::workspace::{git, path};

#[derive(Serialize, JsonSchema)]
pub struct Collision {
    spec: String,
    requirement: String,
    ours: Entry,
    theirs: Entry,
    /// The branches that have their change.
    branches: Vec<String>,
}

#[derive(Clone, Serialize, JsonSchema)]
struct Entry {
    change: String,
    operation: Operation,
    archived: bool,
}

/// A delta on another branch, of a change that we do not have.
struct Foreign<'a> {
    branch: &'a BranchWork,
    file: &'a str,
    change: &'a str,
    spec: &'a str,
}

pub fn find(tree: &Tree, branches: &[BranchWork]) -> Result<Vec<Collision>, Error> {
    let root = tree.view.repository();
    let is_archived = |file: &str| path::within(&tree.root.archive, file);
    let active = tree.changes()?;
    active.iter().try_for_each(|change| change.refuse_gaps())?;
    let ours = [active, tree.archived(|_| true)?].concat();
    let our_entries = by_requirement(&ours);
    let foreign = foreign_deltas(tree, &ours, branches);
    let names = Vec::from_iter(foreign.iter().map(|one| (&*one.branch.commit, one.file)));
    let (mut objects, mut parsed) = (ObjectReader::new(root), HashMap::new());
    let mut found = Vec::new();
    for (one, blob) in foreign.iter().zip(objects_named(root, &names)?) {
        let Some(blob) = blob else { continue };
        if !parsed.contains_key(&blob) {
            let bytes = objects.read(&blob, &path::join(&git::prefix(root), one.file));
            let page = MarkdownFile::from_bytes(
                one.file,
                &bytes.map_err(|cause| format!("{cause}; {}", cause.fix()))?,
            );
            parsed.insert(
                blob.clone(),
                Delta::parse(one.spec, page.decoded_from_utf16().unwrap_or(page), tree.words),
            );
        }
        let delta = &parsed[&blob];
        for (operation, name, _) in delta.names() {
            for &(change, own, own_operation) in
                our_entries.get(&(one.spec, fold(name))).into_iter().flatten()
            {
                if operation != own_operation || !agree(delta, own, name) {
                    found.push((one, operation, name.to_owned(), change, own_operation));
                }
            }
        }
    }
    // A branch that has one of our archived changes has been written against it.
    let shared = Vec::from_iter(
        found.iter().map(|(one, _, _, change, _)| (&*one.branch.commit, &*change.folder)),
    );
    let mut rows: BTreeMap<_, Collision> = BTreeMap::new();
    for ((one, operation, name, change, own_operation), there) in
        found.iter().zip(objects_named(root, &shared)?)
    {
        let archived = is_archived(&change.folder);
        if archived && there.is_some() {
            continue;
        }
        let id = if archived { tree.root.id(change.undated_name()) } else { change.id.clone() };
        // Of our archived changes to one requirement, the last stands for all.
        let key = (archived, if archived { "" } else { &change.id }, one.change, one.spec, name);
        let ours = Entry { change: id, operation: *own_operation, archived };
        let row = rows.entry(key).or_insert_with(|| Collision {
            spec: tree.spec_id(one.spec),
            requirement: name.clone(),
            ours: ours.clone(),
            theirs: Entry {
                change: tree.root.id(one.change),
                operation: *operation,
                archived: is_archived(one.file),
            },
            branches: Vec::new(),
        });
        row.ours = ours;
        if !row.branches.contains(&one.branch.names[0]) {
            row.branches.extend_from_slice(&one.branch.names);
        }
    }
    Ok(rows.into_values().collect())
}

type Entries<'a> = HashMap<(&'a str, String), Vec<(&'a Change, &'a Delta, Operation)>>;

/// By spec and folded name.
fn by_requirement(changes: &[Arc<Change>]) -> Entries<'_> {
    let mut entries = Entries::new();
    for change in changes {
        for delta in &change.deltas {
            for (operation, name, _) in delta.names() {
                entries
                    .entry((&delta.spec, fold(name)))
                    .or_default()
                    .push((change, delta, operation));
            }
        }
    }
    entries
}

/// A change with the name of one of ours is the same change, as after a squash merge.
fn foreign_deltas<'a>(
    tree: &Tree,
    ours: &[Arc<Change>],
    branches: &'a [BranchWork],
) -> Vec<Foreign<'a>> {
    let own_names: HashSet<&str> = ours.iter().map(|change| change.undated_name()).collect();
    let files =
        branches.iter().flat_map(|branch| branch.paths.iter().map(move |file| (branch, file)));
    let foreign = files.filter_map(|(branch, file)| {
        let below = tree.root.in_any_change(file)?;
        let (folder, spec) = below.strip_suffix("/spec.md")?.split_once("/specs/")?;
        Some(Foreign { branch, file, change: date::without_date(folder), spec })
    });
    foreign
        .filter(|one| !own_names.contains(one.change) && tree.view.check_read(one.file).is_ok())
        .collect()
}

/// Whether two deltas give a requirement the same text, or both remove it.
fn agree(a: &Delta, b: &Delta, name: &str) -> bool {
    let [first, second] = [a, b].map(|delta| delta.blocks().find(|(_, block)| block.name == name));
    match first.zip(second) {
        Some(((_, first), (_, second))) => same_words(first.content(), second.content()),
        None => [a, b].iter().all(|delta| delta.removed.iter().any(|one| one.name == name)),
    }
}
