//! What git remembers: commits, the files in them, and branches.

mod commits;
mod graph;
mod moves;
mod objects;
mod touches;

use std::collections::HashMap;
use std::path::Path;

use schemars::JsonSchema;
use serde::Serialize;

use super::{line, prefix, run, text};
use crate::workspace::path;

pub use graph::{CommitId, Graph};
pub use objects::ObjectReader;
pub use touches::{
    BranchWork, Touch, additions, arrivals, moved_by_merges, objects_named, touches, whole_commits,
    work_on_branches,
};

/// Why git cannot give a part of the history.
#[derive(Debug, Clone, PartialEq, Eq, PartialOrd, Ord, thiserror::Error)]
pub enum HistoryError {
    /// Git did not start, or failed. The text is its own message.
    #[error("{0}")]
    Git(String),
    #[error("git cannot read an earlier version of `{0}`")]
    UnreadableObject(String),
    #[error("this is a shallow clone")]
    Shallow,
    #[error("the git filter `{filter}` did not decode an earlier version of `{path}`")]
    UndecodedObject { path: String, filter: String },
    #[error("this branch has no commit yet, and the history is on other branches")]
    OrphanBranch,
    #[error("the reading was cancelled")]
    Cancelled,
}

impl HistoryError {
    pub fn fix(&self) -> &'static str {
        match self {
            Self::Git(_) => "make `git log` work in this folder",
            Self::UnreadableObject(_) => {
                "in a partial clone, make its remote reachable or clone without `--filter`; \
                 otherwise run `git fsck`, and check the file's smudge filter"
            }
            Self::Shallow => {
                "fetch the whole history: `fetch-depth: 0` for actions/checkout, `GIT_DEPTH: 0` \
                 in GitLab, or `git fetch --unshallow`"
            }
            Self::UndecodedObject { .. } => {
                "install the filter's program, and set its `smudge` command in git's config"
            }
            Self::OrphanBranch => "make the first commit, or switch to the branch with the history",
            Self::Cancelled => "run again",
        }
    }
}

#[derive(Serialize, JsonSchema)]
pub struct Commit {
    /// The full hash.
    pub commit: String,
    author: String,
    /// When it was written, in ISO 8601.
    date: String,
    pub subject: String,
    body: String,
    /// The files of the project that it changed.
    pub paths: Vec<String>,
}

#[derive(Serialize, JsonSchema)]
pub struct Branch {
    name: String,
    commit: String,
    current: bool,
    upstream: Option<String>,
}

/// The hash of the commit that `revision` names, if it names one.
pub fn commit_of(root: &Path, revision: &str) -> Option<String> {
    let commit = format!("{revision}^{{commit}}");
    line(root, &["rev-parse", "--verify", "--quiet", "--end-of-options", &commit]).ok()
}

pub fn is_file_in(root: &Path, commit: &str, path: &str) -> bool {
    line(root, &["cat-file", "-t", &format!("{commit}:./{path}")]).is_ok_and(|kind| kind == "blob")
}

/// Newest first. `revisions` is one or a range, and `path` keeps only the commits that changed it.
pub fn log(
    root: &Path,
    revisions: &str,
    path: Option<&str>,
    limit: usize,
) -> Result<Vec<Commit>, String> {
    // No path is empty, so two empty fields in a row can only start a commit.
    let format = "--format=%x00%x00%H%x00%an%x00%aI%x00%s%x00%b";
    let limit = format!("--max-count={}", limit.min(i32::MAX as usize));
    let mut words = vec!["log", "-z", "--root", "--no-renames", "--relative", "--name-only"];
    words.extend(["--full-diff", "--encoding=UTF-8", "--no-notes", format, &limit]);
    words.extend(["--end-of-options", revisions, "--"].into_iter().chain(path));
    let log = text(root, &words)?;
    let mut fields = log.split('\0').peekable();
    let mut commits = Vec::new();
    while let Some(hash) = fields.find(|field| !field.trim().is_empty()) {
        let [author, date, subject, body] =
            std::array::from_fn(|_| fields.next().unwrap_or_default().trim_end().to_owned());
        let paths = std::iter::from_fn(|| fields.next_if(|field| !field.is_empty()));
        let paths = paths.map(|path| path.trim_start_matches('\n').to_owned());
        let paths = paths.filter(|path| !path.is_empty()).collect();
        // Versions of git differ in how they write UTC.
        let date = date.replace("+00:00", "Z");
        commits.push(Commit { commit: hash.to_owned(), author, date, subject, body, paths });
    }
    Ok(commits)
}

pub fn branches(root: &Path, with_remote: bool) -> Result<Vec<Branch>, String> {
    let format =
        "--format=%(symref)%00%(refname:lstrip=2)%00%(objectname)%00%(HEAD)%00%(upstream:lstrip=2)";
    let mut words = vec!["for-each-ref", "--sort=refname", format, "refs/heads"];
    words.extend(with_remote.then_some("refs/remotes"));
    let listed = text(root, &words)?;
    let branches = listed.lines().filter_map(|row| match row.split('\0').collect::<Vec<_>>()[..] {
        ["", name, commit, mark, upstream] => Some(Branch {
            name: name.to_owned(),
            commit: commit.to_owned(),
            current: mark == "*",
            upstream: (!upstream.is_empty()).then(|| upstream.to_owned()),
        }),
        _ => None,
    });
    Ok(branches.collect())
}

/// For each of `paths`, the commits that changed it, oldest first.
pub fn commits_touching(root: &Path, paths: &[&str]) -> Option<HashMap<String, Vec<String>>> {
    if paths.is_empty() {
        return None;
    }
    let flags = [
        "log",
        "--stdin",
        "--reverse",
        "--topo-order",
        "--root",
        "--no-renames",
        "--relative",
        "--name-only",
        "-z",
        "--format=%x01%H",
    ];
    let log = run(root, &flags, &format!("HEAD\n--\n{}\n", paths.join("\n"))).ok()?;
    let mut commits: HashMap<String, Vec<String>> = HashMap::new();
    for entry in String::from_utf8_lossy(&log).split('\u{1}').skip(1) {
        let mut fields = entry.split_terminator('\0').map(|field| field.trim_start_matches('\n'));
        let commit = fields.next()?;
        fields.for_each(|path| commits.entry(path.to_owned()).or_default().push(commit.to_owned()));
    }
    Some(commits)
}

/// The content of each `COMMIT:./PATH` as a checkout would give it, or none for a file that the
/// commit lacks. The whole result is none if git cannot read one of them.
pub fn blobs(root: &Path, names: &[String]) -> Option<Vec<Option<Vec<u8>>>> {
    let prefix = prefix(root);
    let mut objects = ObjectReader::new(root);
    let mut trees = HashMap::new();
    let mut contents = Vec::new();
    for name in names {
        let (commit, file) = name.split_once(":./")?;
        if !trees.contains_key(commit) {
            trees.insert(commit, blob_hashes(root, commit).ok()?);
        }
        contents.push(match trees[commit].get(file) {
            Some(hash) => Some(objects.read(hash, &path::join(&prefix, file)).ok()?),
            None => None,
        });
    }
    Some(contents)
}

/// The hash of each file below `root` in a commit. Asking `cat-file` by name would not tell an
/// absent file from a lost object.
fn blob_hashes(root: &Path, commit: &str) -> Result<HashMap<String, String>, String> {
    let listed = text(root, &["ls-tree", "-r", "-z", commit])?;
    let files = listed.split_terminator('\0').filter_map(|row| {
        let (head, file) = row.split_once('\t')?;
        let (_, hash) = head.split_once(" blob ")?;
        Some((file.to_owned(), hash.to_owned()))
    });
    Ok(files.collect())
}
