//! The parts of git's state that a question about history hangs on, and where changes to them show.

use std::path::{Path, PathBuf};

use crate::workspace::git::{self, Settings};
use crate::workspace::read_outer_file;

/// Files of one work tree: a merge, a cherry-pick or a rebase that is under way.
const OWN_FILES: [&str; 3] = ["MERGE_HEAD", "CHERRY_PICK_HEAD", "REBASE_HEAD"];
/// Files of the whole repository: how much history it has, and how its files are filtered.
const COMMON_FILES: [&str; 3] = ["shallow", "info/grafts", "info/attributes"];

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
        let mut hasher = blake3::Hasher::new();
        hasher
            .update(format!("{:?} {:?}", git::commit_of(root, "HEAD"), git::refs(root)).as_bytes());
        for file in &self.files {
            let content = read_outer_file(file).ok().map(|bytes| blake3::hash(&bytes));
            hasher.update(format!("{content:?}").as_bytes());
        }
        hasher.finalize().to_string()
    }
}
