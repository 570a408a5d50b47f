//! Which files were edited for each change, going by the commits that touch that change alone.

use std::collections::{BTreeSet, HashMap};

use super::Warn;
use crate::openspec::{Change, Error, Tree};
use crate::text::date;
use crate::workspace::git::{self, history::whole_commits};
use crate::workspace::{View, path};

/// A larger commit is an import or a sweep, and says nothing of any one file.
const MOST_FILES: usize = 80;

pub struct ChangeWork {
    pub id: String,
    pub folder: String,
    /// The day of its archive. None for an active change.
    pub archived: Option<String>,
    /// The spec and the name of each requirement that it adds or modifies.
    pub requirements: Vec<(String, String)>,
    pub files: BTreeSet<String>,
}

/// The archived changes, oldest first, and then the active ones.
pub fn read(view: &View, trees: &[Tree], warn: Warn) -> Result<Vec<ChangeWork>, Error> {
    let mut files = files_by_change(view, trees, warn);
    let mut all = Vec::new();
    for tree in trees {
        for change in [tree.archived(|_| true)?, tree.changes()?].concat() {
            let id = tree.root.id(change.undated_name());
            all.push(ChangeWork {
                files: files.remove(&id).unwrap_or_default(),
                id,
                folder: change.folder.clone(),
                archived: change.archived_on().map(str::to_owned),
                requirements: requirements(tree, &change),
            });
        }
    }
    Ok(all)
}

fn requirements(tree: &Tree, change: &Change) -> Vec<(String, String)> {
    let entries = change.deltas.iter().flat_map(|delta| {
        delta.blocks().map(|(_, block)| (tree.spec_id(&delta.spec), block.name.clone()))
    });
    entries.collect()
}

fn files_by_change(view: &View, trees: &[Tree], warn: Warn) -> HashMap<String, BTreeSet<String>> {
    let mut files: HashMap<String, BTreeSet<String>> = HashMap::new();
    if trees.is_empty() || git::top(view.repository()).is_none() {
        return files;
    }
    let folders = Vec::from_iter(trees.iter().map(|tree| &*tree.root.changes));
    let commits = whole_commits(view.repository(), &folders).unwrap_or_else(|cause| {
        warn(format!("no link is taken from history: {cause}"));
        Vec::new()
    });
    let change_of = |file: &String| {
        trees.iter().find_map(|Tree { root, .. }| {
            let below =
                path::below(&root.archive, file).or_else(|| path::below(&root.changes, file))?;
            // Archiving one change writes the hidden base files of others.
            let (name, _) = below.split_once('/').filter(|(_, rest)| !rest.starts_with('.'))?;
            Some(root.id(date::without_date(name)))
        })
    };
    // The first commit of a shallow clone seems to add every file.
    for commit in commits.iter().filter(|commit| !commit.parents.is_empty()) {
        let changes: BTreeSet<String> = commit.paths.iter().filter_map(change_of).collect();
        let is_outside =
            |file: &&String| !trees.iter().any(|tree| path::within(&tree.root.folder, file));
        let others: Vec<&String> = commit.paths.iter().filter(is_outside).collect();
        if let (Some(change), 1, ..=MOST_FILES) = (changes.first(), changes.len(), others.len()) {
            files.entry(change.clone()).or_default().extend(others.into_iter().cloned());
        }
    }
    files
}
