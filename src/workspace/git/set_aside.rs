//! The files that a branch switch or a stash has taken off the disk.

use std::collections::HashMap;
use std::path::Path;

use super::{line, run, text};

/// The files in one folder that commits outside `HEAD`'s history have added: those of local
/// branches, of stashes, and of `HEAD`'s reflog. Other people's branches do not count.
#[derive(Default)]
pub struct SetAside {
    /// The newest blob of each path.
    blobs: HashMap<String, String>,
}

impl SetAside {
    pub fn list(root: &Path, folder: &str) -> Result<Self, String> {
        let reflogs =
            ["rev-list", "--walk-reflogs", "--ignore-missing", "HEAD", "refs/stash", "--"];
        // Where git does not work, it has switched no branch either.
        let Ok(tips) = text(root, &reflogs) else { return Ok(Self::default()) };
        let mut words = vec!["log", "--ignore-missing", "--stdin", "--branches", "^HEAD", "--root"];
        words.extend([
            "--full-history",
            "--raw",
            "-z",
            "--no-abbrev",
            "--no-renames",
            "--relative",
        ]);
        words.extend(["--diff-filter=AM", "--format=", "--", folder]);
        let log = run(root, &words, &tips)?;
        let log = String::from_utf8_lossy(&log);
        let mut fields = log.split_terminator('\0');
        let mut blobs = HashMap::new();
        while let (Some(head), Some(path)) = (fields.next(), fields.next()) {
            if let Some(blob) = head.split(' ').nth(3) {
                blobs.entry(path.to_owned()).or_insert_with(|| blob.to_owned());
            }
        }
        Ok(Self { blobs })
    }

    /// None too for a file that this branch has had, as somebody has then deleted it on purpose.
    pub fn read(&self, root: &Path, path: &str) -> Result<Option<Vec<u8>>, String> {
        let Some(blob) = self.blobs.get(path) else { return Ok(None) };
        if !line(root, &["rev-list", "--ignore-missing", "-1", "HEAD", "--", path])?.is_empty() {
            return Ok(None);
        }
        run(root, &["cat-file", "blob", blob], "").map(Some)
    }
}
