//! OpenSpec's stores: other repositories that hold a project's specs. They are not read, so a check
//! must say so, and a write must not hide one from the OpenSpec CLI.

use super::{Root, Tree, user_folder};
use crate::config::OpenSpecConfig;
use crate::finding::Finding;
use crate::finding::rules::openspec as rule;
use crate::layout::ROOT;
use crate::text::format::shell_quoted;
use crate::text::schema::Schema;
use crate::text::yaml;
use crate::workspace::{ProjectFs, View, path};

const REGISTRY: &str = "stores/registry.yaml";

/// The store that the OpenSpec CLI uses for this root. It does so only while the root has no
/// `specs` or `changes` of its own.
pub fn in_place_of<'t>(tree: &'t Tree) -> Option<&'t str> {
    let store = tree.settings.store.as_ref()?;
    (!has_own_parts(tree.view, tree.root)).then_some(&store.id)
}

fn has_own_parts(view: &View, root: &Root) -> bool {
    view.exists(&root.specs) || view.exists(&root.changes)
}

pub fn unread(tree: &Tree) -> Vec<Finding> {
    let settings = &tree.settings;
    let role = match in_place_of(tree) {
        Some(_) => "holds this root's specs and changes",
        None => "OpenSpec ignores as this root has its own `specs` or `changes`",
    };
    let own = settings.store.iter().map(|store| (store, role));
    let referenced = settings.references.iter().map(|store| (store, "this root refers to"));
    let findings = own.chain(referenced).map(|(store, role)| {
        let id = &store.id;
        let command = match registered_folder(tree.view, id) {
            Some(folder) => format!("`specloom -C {} run`", shell_quoted(&folder)),
            None => "`specloom -C FOLDER run`, where FOLDER is its clone".to_owned(),
        };
        let message = format!("the store `{id}`, which {role}, was not read");
        let finding = rule::UNREAD_STORE.finding(message).at(&settings.path, Some(store.line));
        finding.about(id).hint(format!("check it with {command}"))
    });
    findings.collect()
}

/// Where the user has told the OpenSpec CLI that the store is. It only serves the advice, so a
/// registry that cannot be read is no error.
fn registered_folder(view: &View, id: &str) -> Option<String> {
    let folder = user_folder()?;
    view.note_outer_file(&folder.join(REGISTRY));
    let source = ProjectFs::open(&folder).ok()?.source(REGISTRY).ok()??;
    let registry = yaml::to_json(&source.text, Schema::ANY).ok()?;
    registry["stores"][id]["backend"]["local_path"].as_str().map(str::to_owned)
}

/// The store that writing `file` would hide, by giving a root `specs` or `changes` of its own.
pub fn shadowed_by(view: &View, file: &str) -> Option<String> {
    path::upwards(path::split(file).0).find_map(|folder| {
        let (above, part) = path::split(folder);
        let (package, name) = path::split(above);
        if name != ROOT || !matches!(part, "specs" | "changes") {
            return None;
        }
        let (root, words) = (Root::of(package), OpenSpecConfig::default());
        let tree = Tree::open(view, &root, &words).ok()?;
        in_place_of(&tree).map(str::to_owned)
    })
}
