//! The parts of git's state that a question about history hangs on, and where changes to them show.

use std::path::{Path, PathBuf};

use crate::text::ContentHash;
use crate::workspace::git::{self, Settings};
use crate::workspace::read_outer_file;

/// Files of one work tree: a merge, a cherry-pick or a rebase that is under way, and the reflog.
const OWN_FILES: [&str; 4] = ["MERGE_HEAD", "CHERRY_PICK_HEAD", "REBASE_HEAD", "logs/HEAD"];
/// Files of the whole repository: how much history it has, and how its files are filtered.
const COMMON_FILES: [&str; 4] = ["shallow", "info/grafts", "info/attributes", "logs/refs/stash"];

pub struct GitState {
    pub files: Vec<PathBuf>,
    /// Where `HEAD`, the index and the refs are.
    pub folders: Vec<PathBuf>,
}

impl GitState {
    pub fn of(root: &Path) -> Self {
        let Some(top) = git::top(root) else {
            return Self { files: vec![root.join(".git")], folders: Vec::new() };
        };
        let settings = Settings::read(top);
        let (own, common) = (&settings.own_folder, &settings.common_folder);
        let mut files = settings.files.clone();
        files.extend(OWN_FILES.map(|name| own.join(name)));
        files.extend(COMMON_FILES.map(|name| common.join(name)));
        files.push(top.join(".gitattributes"));
        let mut folders =
            vec![own.clone(), common.clone(), common.join("reftable"), own.join("reftable")];
        // A branch such as `feature/x` is a file in a folder of its own.
        let mut unlisted = vec![common.join("refs")];
        while let Some(folder) = unlisted.pop() {
            let entries = std::fs::read_dir(&folder).into_iter().flatten().flatten();
            let below = entries.filter(|entry| entry.file_type().is_ok_and(|kind| kind.is_dir()));
            unlisted.extend(below.map(|entry| entry.path()));
            folders.push(folder);
        }
        Self { files, folders }
    }

    /// Differs whenever history, or git's willingness to give it, may.
    pub fn fingerprint(&self, root: &Path) -> String {
        let content = |file: &PathBuf| read_outer_file(file).ok();
        let files: Vec<_> = self.files.iter().map(content).collect();
        ContentHash::of_value((git::commit_of(root, "HEAD"), git::refs(root), files)).to_string()
    }
}
