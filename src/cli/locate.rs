//! Finds the project that a command is about, from the folder in which it was started.

use std::fs;
use std::path::{Path, PathBuf};

use crate::config::{BASELINE_FILE, FILE_NAME, Paths, STATE_FOLDER};
use crate::documents::Documents;
use crate::engine::{Engine, Overrides, real_path};
use crate::layout::{Packages, ROOT};
use crate::workspace::path;

/// Returns the project's root, and the path from there of the package that `start` is in, if any.
/// `named` are the workflow files and folders of answers on the command line.
pub fn project<'a>(start: &'a Path, named: &[PathBuf]) -> (&'a Path, String) {
    let nearest = start.ancestors().find(|folder| is_marked(folder)).unwrap_or(start);
    let holds = |named: &PathBuf| real_path(&start.join(named)).starts_with(nearest);
    if !nearest.join(ROOT).is_dir() || has_own_files(nearest) || named.iter().any(holds) {
        return (nearest, String::new());
    }
    let is_outer =
        |folder: &&Path| is_project(folder) || folder.join(ROOT).is_dir() && has_own_files(folder);
    let outer = nearest.ancestors().skip(1).find(is_outer).filter(|outer| !is_dotfiles(outer));
    if let Some(outer) = outer
        && let Ok(package) = nearest.strip_prefix(outer).map(path::from_system)
        && let Some(package) = as_read_from(outer, package)
    {
        return (outer, package);
    }
    (nearest, String::new())
}

/// Like [`project`], but none for a folder that is in no project, which could be a whole home folder.
pub fn marked_project(start: &Path) -> Option<&Path> {
    Some(project(start, &[]).0).filter(|root| is_marked(root) && !is_dotfiles(root))
}

fn is_marked(folder: &Path) -> bool {
    is_project(folder) || folder.join(ROOT).is_dir()
}

fn is_project(folder: &Path) -> bool {
    folder.join(FILE_NAME).exists() || folder.join(".git").exists()
}

/// Whether a folder has anything that a run from further up would not use.
fn has_own_files(folder: &Path) -> bool {
    let Paths { workflows, templates } = Paths::default();
    let is_workflow = |entry: fs::DirEntry| {
        entry.path().extension().is_some_and(|ending| ending == "yaml" || ending == "yml")
    };
    let own = [STATE_FOLDER, BASELINE_FILE, &format!("{templates}/specloom"), "docs/spec-index.md"];
    is_project(folder)
        || own.iter().any(|name| folder.join(name).exists())
        || fs::read_dir(folder.join(workflows)).is_ok_and(|files| files.flatten().any(is_workflow))
}

/// A repository in the home folder holds settings, and the folders below are not its packages.
fn is_dotfiles(folder: &Path) -> bool {
    std::env::home_dir().is_some_and(|home| real_path(&home) == folder)
        && !folder.join(FILE_NAME).exists()
}

/// The package under which a run in `root` would read this one's root, which may be a link. A project
/// that cannot be opened counts, so that the command shows what is wrong with it.
fn as_read_from(root: &Path, package: String) -> Option<String> {
    let Ok(project) = Engine::new(root, &Documents).open(Overrides::default()) else {
        return Some(package);
    };
    let view = project.view();
    let real = |package: &str| view.real_path(&path::join(package, ROOT));
    let own = real(&package)?;
    let packages = Packages::find(&view, &project.config);
    packages.found.iter().find(|found| real(found).as_ref() == Some(&own)).cloned()
}
