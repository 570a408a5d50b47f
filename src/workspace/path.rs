//! Project paths: relative to the root, with `/` and no `.` or `..`. The root itself is empty.

use std::path::Path;

use super::Error;

pub fn normalize(written: &str) -> Result<String, Error> {
    let refuse = |why| Err(Error::BadPath { path: written.to_owned(), why });
    if written.starts_with('/') || written.get(1..3) == Some(":/") {
        return refuse("write it from the project's root");
    }
    if written.contains('\\') {
        return refuse("write `/` between folders");
    }
    if written.contains(char::is_control) {
        return refuse("it holds a line break or another control character");
    }
    let mut segments = Vec::new();
    for segment in written.split('/') {
        match segment {
            "" | "." => {}
            ".." if segments.pop().is_some() => {}
            ".." => return refuse("it climbs above the root"),
            _ if cfg!(windows) && is_ntfs_alias(segment) => {
                return refuse(
                    "Windows may take that name for another file's; write the file's full name",
                );
            }
            _ => segments.push(segment),
        }
    }
    Ok(segments.join("/"))
}

/// Whether NTFS may open a file of another name for this one, which would get round the path policy:
/// a stream (`.git::$DATA`), a short name (`GIT~1`), or a name whose end is dropped (`.git.`).
fn is_ntfs_alias(name: &str) -> bool {
    name.contains(':')
        || name.ends_with(['.', ' '])
        || (name.contains('~') && regex!(r"^[^.]{1,6}~[0-9]{1,6}(\.[^.]{1,3})?$").is_match(name))
}

/// Converts an operating system path to text, with `/` between its parts.
pub fn from_system(path: &Path) -> String {
    path.to_string_lossy().replace('\\', "/")
}

/// Splits a path into its folder and its name.
pub fn split(path: &str) -> (&str, &str) {
    // On paths this short, a plain loop is several times faster than `rsplit_once`.
    match path.bytes().rposition(|byte| byte == b'/') {
        Some(slash) => (&path[..slash], &path[slash + 1..]),
        None => ("", path),
    }
}

pub fn join(folder: &str, name: &str) -> String {
    if folder.is_empty() { name.to_owned() } else { format!("{folder}/{name}") }
}

/// The rest of `path` if it lies below `folder`.
pub fn below<'a>(folder: &str, path: &'a str) -> Option<&'a str> {
    if folder.is_empty() { Some(path) } else { path.strip_prefix(folder)?.strip_prefix('/') }
}

/// The path itself, and each folder above it up to the root.
pub fn upwards(path: &str) -> impl Iterator<Item = &str> {
    std::iter::successors(Some(path), |path| (!path.is_empty()).then(|| split(path).0))
}

/// The folders that lead to `path`, outermost first and without the root.
pub(super) fn folders_above(path: &str) -> impl Iterator<Item = &str> {
    path.match_indices('/').map(move |(end, _)| &path[..end])
}

/// Whether `path` is `tree` or lies below it.
pub fn within(tree: &str, path: &str) -> bool {
    path == tree || below(tree, path).is_some()
}

/// Spells the root as `.`, for system calls and for messages.
pub fn or_dot(path: &str) -> &str {
    if path.is_empty() { "." } else { path }
}

/// The relative path from the folder of the file `from` to `to`.
pub fn relative(from: &str, to: &str) -> String {
    let folders: Vec<&str> = split(from).0.split_terminator('/').collect();
    let shared = folders.iter().zip(split(to).0.split('/')).take_while(|(a, b)| *a == b).count();
    "../".repeat(folders.len() - shared) + &to.split('/').skip(shared).collect::<Vec<_>>().join("/")
}
