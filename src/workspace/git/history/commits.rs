//! Lists the commits that make up a graph.

use std::collections::HashMap;
use std::io::ErrorKind;
use std::path::Path;

use super::graph::Node;
use super::{CommitId, HistoryError, ObjectReader};
use crate::workspace::git::{line, run, text};

/// The files in which git names the other commit of an unfinished merge, cherry-pick or rebase.
const OPERATION_HEADS: [&str; 3] = ["MERGE_HEAD", "CHERRY_PICK_HEAD", "REBASE_HEAD"];

/// The hashes of `HEAD` and of the commits being merged in, and whether the clone is shallow.
/// The result is none in a repository that has no commit at all.
pub fn read_heads(top: &Path) -> Result<Option<(Vec<String>, bool)>, HistoryError> {
    let mut arguments = vec!["rev-parse", "--is-shallow-repository"];
    arguments.extend(OPERATION_HEADS.iter().flat_map(|name| ["--git-path", name]));
    arguments.extend(["--revs-only", "HEAD"]);
    let output = text(top, &arguments).map_err(HistoryError::Git)?;
    let mut lines = output.lines();
    let is_shallow = lines.next() == Some("true");
    let files: Vec<&str> = lines.by_ref().take(OPERATION_HEADS.len()).collect();
    let Some(head) = lines.next() else {
        // This succeeds for a branch with no commit yet, and fails for a damaged one.
        line(top, &["symbolic-ref", "HEAD"]).map_err(HistoryError::Git)?;
        let any_commit = ["rev-list", "--max-count=1", "--branches", "--remotes", "--tags"];
        if !line(top, &any_commit).map_err(HistoryError::Git)?.is_empty() {
            return Err(HistoryError::OrphanBranch);
        }
        return Ok(None);
    };
    let mut heads = vec![head.to_owned()];
    for file in files {
        // The file is read because `MERGE_HEAD` may name several commits, and git gives only one.
        match std::fs::read_to_string(top.join(file)) {
            Ok(hashes) => heads.extend(hashes.split_whitespace().map(str::to_owned)),
            Err(cause) if cause.kind() == ErrorKind::NotFound => {}
            Err(cause) => return Err(HistoryError::Git(format!("cannot read `{file}`: {cause}"))),
        }
    }
    Ok(Some((heads, is_shallow)))
}

#[derive(Default)]
pub struct Commits {
    pub nodes: Vec<Node>,
    pub ids: HashMap<String, CommitId>,
    pub is_partial: bool,
}

pub fn read_commits(top: &Path, heads: &[String]) -> Result<Commits, HistoryError> {
    let list = |other_tips: &[&str]| {
        let order = ["rev-list", "--date-order", "--reverse", "--encoding=UTF-8", "--stdin"];
        let arguments = [&order[..], &["--format=%at %ct %P%x00%s"], other_tips].concat();
        run(top, &arguments, &(heads.join("\n") + "\n"))
    };
    // Damage on another branch must not make this branch's own history unreadable.
    let output = list(&["--branches", "--remotes", "--reflog"]);
    let is_partial = output.is_err();
    let output = output.or_else(|_| list(&[])).map_err(HistoryError::Git)?;
    let output = String::from_utf8_lossy(&output);
    let mut commits = Commits { is_partial, ..Commits::default() };
    let mut untracked_of_stashes = Vec::new();
    let mut lines = output.split_terminator('\n');
    while let (Some(header), Some(details)) = (lines.next(), lines.next()) {
        let hash = header.trim_start_matches("commit ");
        let (fields, subject) = details.split_once('\0').unwrap_or((details, ""));
        let mut fields = fields.split(' ');
        let mut time = || fields.next().and_then(|time| time.parse().ok()).unwrap_or_default();
        let (author_time, commit_time) = (time(), time());
        let parent_hashes: Vec<&str> = fields.filter(|hash| !hash.is_empty()).collect();
        // `git stash -u` keeps new files in a commit without parents. They belong to the stash.
        if parent_hashes.is_empty() && subject.starts_with("untracked files on ") {
            untracked_of_stashes.push(hash);
            continue;
        }
        let id = commits.nodes.len();
        let mut parents = Vec::new();
        for parent in parent_hashes {
            if untracked_of_stashes.contains(&parent) {
                commits.ids.insert(parent.to_owned(), id);
            } else {
                parents.extend(commits.ids.get(parent));
            }
        }
        commits.ids.insert(hash.to_owned(), id);
        commits.nodes.push(Node {
            hash: hash.to_owned(),
            parents,
            author_time,
            commit_time,
            is_shallow_boundary: false,
            changed: Vec::new(),
            first_parent_span: 0..0,
        });
    }
    Ok(commits)
}

/// Git lists a boundary as a first commit, but the stored object still names its parents.
pub fn mark_boundaries(top: &Path, commits: &mut [Node]) -> Result<(), HistoryError> {
    let mut objects = ObjectReader::new(top);
    for commit in commits.iter_mut().filter(|commit| commit.parents.is_empty()) {
        let object = objects.read(&commit.hash, &commit.hash)?;
        let second_line = object.split(|&byte| byte == b'\n').nth(1);
        commit.is_shallow_boundary = second_line.is_some_and(|line| line.starts_with(b"parent "));
    }
    Ok(())
}

/// Numbers the commits so that "is an ancestor along first parents" is a test of one range.
pub fn number_first_parents(commits: &mut [Node]) {
    let mut sizes = vec![1; commits.len()];
    for id in (0..commits.len()).rev() {
        if let Some(&parent) = commits[id].parents.first() {
            sizes[parent] += sizes[id];
        }
    }
    let mut next_for_child = vec![0; commits.len()];
    let mut next_for_root = 0;
    for (id, commit) in commits.iter_mut().enumerate() {
        let next = match commit.parents.first() {
            Some(&parent) => &mut next_for_child[parent],
            None => &mut next_for_root,
        };
        let start = *next;
        *next += sizes[id];
        commit.first_parent_span = start..start + sizes[id];
        next_for_child[id] = start + 1;
    }
}
