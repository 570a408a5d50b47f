//! Where the project's OpenSpec files are in its repository.

use std::collections::{BTreeMap, BTreeSet};
use std::path::PathBuf;
use std::sync::Arc;

use crate::openspec::archive::base_file::BASE_FILE;
use crate::openspec::{Change, Tree};
use crate::text::date::without_date;
use crate::workspace::{git, path};

/// Where the `openspec` folder is in its repository, which may be a submodule of the project's.
#[derive(Clone, Hash)]
pub struct Location {
    pub top: PathBuf,
    pub folder: String,
    /// The same folder from the project's root.
    pub in_project: String,
    /// The real files of the specs that are reached through a link, by id.
    pub linked_specs: BTreeMap<String, String>,
    /// The delta files of the active changes.
    pub deltas: Vec<String>,
}

impl Location {
    /// None outside a repository.
    pub fn find(tree: &Tree, changes: &[Arc<Change>]) -> Option<Self> {
        let ids = changes.iter().flat_map(|change| &change.deltas).map(|delta| &delta.spec);
        let ids: BTreeSet<&String> = ids.collect();
        let real_paths = tree.traced("real paths", &ids, |tree| {
            let real = |named: &str| {
                let real = tree.view.real_path(named);
                tree.view.root().join(real.as_deref().unwrap_or(named))
            };
            (
                real(&tree.root.folder),
                ids.iter().map(|id| real(&tree.root.spec_path(id))).collect::<Vec<_>>(),
            )
        });
        let (root, specs) = &*real_paths;
        let top = git::top(root)?.to_owned();
        let from_top = |real: &PathBuf| real.strip_prefix(&top).ok().map(path::from_system);
        let folder = from_top(root)?;
        let mut linked_specs = BTreeMap::new();
        for (id, real) in ids.into_iter().zip(specs) {
            if let Some(file) = from_top(real)
                && file != spec_file(&folder, id)
            {
                linked_specs.insert(id.clone(), file);
            }
        }
        let in_project = tree.root.folder.clone();
        let mut location = Self { top, folder, in_project, linked_specs, deltas: Vec::new() };
        for delta in changes.iter().flat_map(|change| &change.deltas) {
            location.deltas.push(location.in_repository(&delta.page.path));
        }
        Some(location)
    }

    pub fn in_repository(&self, project_path: &str) -> String {
        path::join(
            &self.folder,
            path::below(&self.in_project, project_path).unwrap_or(project_path),
        )
    }
}

fn spec_file(folder: &str, id: &str) -> String {
    path::join(folder, &format!("specs/{id}/spec.md"))
}

/// A file that may hold entries, or may once have. A misnamed delta counts, since its entries keep
/// their age when the file is put right.
pub struct DeltaFile {
    /// From the top of the repository.
    pub path: String,
    /// The id of the spec that it changes. Empty for a misnamed delta.
    pub spec: String,
    pub spec_path: String,
    /// The id of its change, without the date that archiving puts first.
    pub change: String,
    pub base_file_path: String,
    /// The name of its folder in the archive, if it is there.
    pub archived_as: Option<String>,
}

impl DeltaFile {
    pub fn parse(file: &str, folder: &str, location: &Location) -> Option<Self> {
        let below = path::below(folder, file)?;
        let in_archive = below.strip_prefix("changes/archive/");
        let in_changes = in_archive.or(below.strip_prefix("changes/"));
        let (id, inner) = in_changes.unwrap_or(below).split_once('/')?;
        let is_main_spec = in_changes.is_none() && id == "specs";
        let is_prose = ["proposal.md", "design.md", "tasks.md"].contains(&inner);
        if is_main_spec || is_prose || !inner.to_lowercase().ends_with(".md") {
            return None;
        }
        let spec = inner.strip_prefix("specs/").and_then(|rest| rest.strip_suffix("/spec.md"));
        let spec = spec.unwrap_or_default();
        let linked = location.linked_specs.get(spec).cloned();
        Some(Self {
            path: file.to_owned(),
            spec: spec.to_owned(),
            spec_path: linked.unwrap_or_else(|| spec_file(folder, spec)),
            change: without_date(id).to_owned(),
            base_file_path: format!("{}{BASE_FILE}", file.strip_suffix(inner)?),
            archived_as: in_archive.map(|_| id.to_owned()),
        })
    }

    /// A file that was drafted outside the `openspec` folder. It counts as a misnamed delta.
    pub fn outside(file: &str, location: &Location) -> Self {
        let folder = file.rsplit_once("/specs/").map_or(path::split(file).0, |(above, _)| above);
        Self {
            path: file.to_owned(),
            spec: String::new(),
            spec_path: spec_file(&location.folder, ""),
            change: without_date(path::split(folder).1).to_owned(),
            base_file_path: path::join(folder, BASE_FILE),
            archived_as: None,
        }
    }
}
