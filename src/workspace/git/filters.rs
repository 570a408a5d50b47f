//! Files that git stores in another form than it checks out, as Git LFS and git-crypt make it do.

use std::collections::HashMap;
use std::io::{self, Read};
use std::path::Path;

use super::{Settings, cannot_start, command, run, top};
use crate::workspace::files::MAX_FILE_SIZE;

/// The name of the filter of each of `paths` that has one.
pub(super) fn of_paths<'a>(
    root: &Path,
    paths: impl Iterator<Item = &'a String>,
) -> Result<HashMap<String, String>, String> {
    if !top(root).is_some_and(|top| Settings::read(top).has_smudge_filters()) {
        return Ok(HashMap::new());
    }
    let input: String = paths.map(|path| format!("{path}\0")).collect();
    let output = run(root, &["check-attr", "--stdin", "-z", "filter"], &input)?;
    let output = String::from_utf8_lossy(&output);
    let fields: Vec<&str> = output.split_terminator('\0').collect();
    let rows = fields.as_chunks().0.iter();
    let filtered = rows.filter(|[_, _, filter]| is_filter_name(filter));
    Ok(filtered.map(|[path, _, filter]| ((*path).to_owned(), (*filter).to_owned())).collect())
}

/// Whether a value that `git check-attr filter` printed names a filter.
pub(super) fn is_filter_name(value: &str) -> bool {
    !matches!(value, "unspecified" | "unset" | "set")
}

/// A blob as it would be checked out at `path`, or none if that is too large. Each takes a process,
/// since `cat-file --batch --filters` announces the stored size and then sends the filtered content.
pub(super) fn smudged(root: &Path, blob: &str, path: &str) -> io::Result<Option<Vec<u8>>> {
    // This `--path` starts from the top of the work tree.
    let path = crate::workspace::path::join(&super::prefix(root), path);
    let arguments = ["cat-file", "--filters", &format!("--path={path}"), blob];
    let mut git = command(root, &arguments).map_err(io::Error::other)?;
    let spawned = git.stderr(std::process::Stdio::null()).spawn();
    let mut child = spawned.map_err(|cause| io::Error::other(cannot_start(cause)))?;
    let mut bytes = Vec::new();
    if let Some(stdout) = child.stdout.take() {
        stdout.take(MAX_FILE_SIZE + 1).read_to_end(&mut bytes)?;
    }
    let has_succeeded = child.wait()?.success();
    if bytes.len() as u64 > MAX_FILE_SIZE {
        Ok(None)
    } else if has_succeeded {
        Ok(Some(bytes))
    } else {
        Err(io::Error::other(format!(
            "its smudge filter failed; `git cat-file --filters :{path}` shows why"
        )))
    }
}

/// The size that a Git LFS pointer gives for its file.
pub(super) fn size_in_lfs_pointer(stored: &[u8]) -> Option<u64> {
    let pointer = str::from_utf8(stored).ok()?.strip_prefix("version https://git-lfs.")?;
    pointer.lines().find_map(|line| line.strip_prefix("size ")?.parse().ok())
}
