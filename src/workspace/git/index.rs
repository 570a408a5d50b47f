//! Lists the files of git's index, as the next commit would hold them.

use std::collections::HashSet;
use std::path::Path;

use super::stored_files::{Listing, SUBMODULE, StoredFiles};
use super::{empty_tree, text};

/// How the empty blob's hash starts in SHA-1, and in SHA-256.
const EMPTY_BLOBS: [&str; 2] = ["e69de29bb2d1d643", "473a0f4c3be8a936"];

impl StoredFiles {
    pub fn staged(root: &Path) -> Result<Self, String> {
        let listed = text(root, &["ls-files", "--stage", "-z"])?;
        let rows = listed.split_terminator('\0').filter_map(|row| {
            let (head, path) = row.split_once('\t')?;
            let mut head = head.split(' ');
            Some((head.next()?, head.next()?, head.next()?, path))
        });
        let is_empty = |blob: &str| EMPTY_BLOBS.iter().any(|start| blob.starts_with(start));
        let has_empty = rows.clone().any(|(_, blob, ..)| is_empty(blob));
        let committable = if has_empty { committable(root)? } else { HashSet::new() };
        let mut index = Self::empty(root, Listing::Index);
        for (mode, blob, stage, path) in rows {
            if stage != "0" {
                return Err(format!("`{path}` has a merge conflict; resolve it, and `git add` it"));
            }
            if !is_empty(blob) || committable.contains(path) {
                index.add(path, mode, blob);
            }
        }
        Ok(index)
    }

    /// Only the entries that a sparse checkout leaves off the disk.
    pub fn skipped(root: &Path) -> Result<Self, String> {
        let listed = text(root, &["ls-files", "--stage", "-t", "-z"])?;
        let mut index = Self::empty(root, Listing::Index);
        for (head, path) in listed.split_terminator('\0').filter_map(|row| row.split_once('\t')) {
            // A submodule that is not checked out has no files, sparse or not.
            if let ["S", mode, blob, _] = head.split(' ').collect::<Vec<_>>()[..]
                && mode != SUBMODULE
            {
                index.add(path, mode, blob);
            }
        }
        Ok(index)
    }
}

/// The paths that a commit would include: all but those of `git add --intent-to-add`, which the
/// index lists as empty files.
fn committable(root: &Path) -> Result<HashSet<String>, String> {
    let flags = ["diff-index", "--cached", "--ita-invisible-in-index", "--name-only", "-z"];
    let listed = text(root, &[&flags[..], &["--relative", &empty_tree(root)?]].concat())?;
    Ok(listed.split_terminator('\0').map(str::to_owned).collect())
}
