//! The commit graph, with each version of the files in one folder. It is read with a fixed number
//! of git processes, however long the history is.

use std::collections::{BTreeMap, HashMap};
use std::ops::Range;
use std::path::{Path, PathBuf};
use std::sync::OnceLock;

use super::HistoryError;
use super::commits::{mark_boundaries, number_first_parents, read_commits, read_heads};
use crate::workspace::git::{run, text};
use crate::workspace::path;

/// A commit's position in a [`Graph`]. Parents have lower ones than their children.
pub type CommitId = usize;

/// Paths are relative to the top of the work tree.
#[derive(Clone)]
pub struct Graph {
    pub(super) top: PathBuf,
    commits: Vec<Node>,
    /// By hash. The commit that holds a stash's untracked files has the id of that stash.
    ids: HashMap<String, CommitId>,
    /// When `HEAD` moved, and to where, newest first. It is read on first use.
    reflog: OnceLock<Vec<(i64, CommitId)>>,
    /// The parents of the uncommitted files: `HEAD`, then the commits that are being merged in.
    pub heads: Vec<CommitId>,
    /// The folder that was asked for, then the earlier places from which it was moved.
    pub folders: Vec<String>,
    /// Files outside those folders that may have been moved into them.
    pub outside_files: Vec<String>,
    versions: BTreeMap<String, Vec<Version>>,
    /// Whether git failed to list the other branches, so that the graph has only `heads`' history.
    pub is_partial: bool,
}

#[derive(Clone)]
pub struct Node {
    pub hash: String,
    pub parents: Vec<CommitId>,
    /// Seconds since 1970. A rebase, cherry-pick or amendment keeps the author's time.
    pub author_time: i64,
    pub commit_time: i64,
    /// Whether it has parents that a shallow clone left out.
    pub is_shallow_boundary: bool,
    /// The tracked paths that differ from its first parent.
    pub changed: Vec<String>,
    /// Its place in a depth-first numbering along first parents, up to the end of its descendants.
    pub(super) first_parent_span: Range<usize>,
}

/// A file as one commit changed it.
#[derive(Clone)]
pub struct Version {
    pub commit: CommitId,
    /// None if the commit deleted the file.
    pub blob: Option<String>,
}

impl Graph {
    /// Tracks the files below `folder`, and `other_files`. Other branches, stashes and the reflog
    /// are included, since they hold the originals of rebased and squashed commits. The result is
    /// none while `HEAD` has no commit.
    pub fn read(
        top: &Path,
        folder: &str,
        other_files: &[String],
    ) -> Result<Option<Self>, HistoryError> {
        let Some((heads, is_shallow)) = read_heads(top)? else { return Ok(None) };
        let mut commits = read_commits(top, &heads)?;
        if is_shallow {
            mark_boundaries(top, &mut commits.nodes)?;
        }
        number_first_parents(&mut commits.nodes);
        let heads = heads.iter().filter_map(|hash| commits.ids.get(hash).copied()).collect();
        let mut graph = Self {
            top: top.to_owned(),
            commits: commits.nodes,
            ids: commits.ids,
            reflog: OnceLock::new(),
            heads,
            folders: vec![folder.to_owned()],
            outside_files: Vec::new(),
            versions: BTreeMap::new(),
            is_partial: commits.is_partial,
        };
        loop {
            graph.versions.clear();
            for commit in &mut graph.commits {
                commit.changed.clear();
            }
            graph.read_versions(&[&graph.folders, other_files].concat())?;
            match graph.earlier_folder()? {
                Some(earlier) if !graph.folders.contains(&earlier) => graph.folders.push(earlier),
                _ => return Ok(Some(graph)),
            }
        }
    }

    pub fn commit(&self, id: CommitId) -> &Node {
        &self.commits[id]
    }

    /// Every tracked path that any commit has held.
    pub fn paths(&self) -> impl Iterator<Item = &str> {
        self.versions.keys().map(String::as_str)
    }

    /// The versions of a file on all branches, oldest first.
    pub fn versions(&self, path: &str) -> &[Version] {
        self.versions.get(path).map_or(&[], Vec::as_slice)
    }

    /// The version of a file that `commit` holds: its latest change along first parents.
    pub fn version_at(&self, commit: CommitId, path: &str) -> Option<&Version> {
        let place = self.commits[commit].first_parent_span.start;
        let mut newest_first = self.versions(path).iter().rev();
        newest_first.find(|version| self.commits[version.commit].first_parent_span.contains(&place))
    }

    pub fn blob_at(&self, commit: CommitId, path: &str) -> Option<&str> {
        self.version_at(commit, path)?.blob.as_deref()
    }

    /// For each commit, whether it is one of `tips` or an ancestor of one.
    pub fn reachable_from(&self, tips: &[CommitId]) -> Vec<bool> {
        let mut is_reached = vec![false; self.commits.len()];
        let mut waiting = tips.to_vec();
        while let Some(id) = waiting.pop() {
            if !std::mem::replace(&mut is_reached[id], true) {
                waiting.extend_from_slice(&self.commits[id].parents);
            }
        }
        is_reached
    }

    /// The commit that was checked out at `time`, if the reflog goes back that far.
    pub fn head_at(&self, time: i64) -> Result<Option<CommitId>, HistoryError> {
        if self.reflog.get().is_none() {
            let arguments =
                ["log", "--walk-reflogs", "--date=unix", "--format=%H %gd", "HEAD", "--"];
            let output = text(&self.top, &arguments).map_err(HistoryError::Git)?;
            let moves = output.lines().filter_map(|row| {
                let (hash, time) = row.strip_suffix('}')?.split_once(" HEAD@{")?;
                Some((time.parse().ok()?, *self.ids.get(hash)?))
            });
            self.reflog.get_or_init(|| moves.collect());
        }
        let mut moves = self.reflog.get().into_iter().flatten();
        Ok(moves.find(|(moved, _)| *moved <= time).map(|(_, commit)| *commit))
    }

    /// Starts to track `paths`, by comparing each commit with its first parent.
    pub(super) fn read_versions(&mut self, paths: &[String]) -> Result<(), HistoryError> {
        let ids = &self.ids;
        let mut pairs = String::new();
        for (untracked, _) in ids.iter().filter(|(hash, id)| self.commits[**id].hash != **hash) {
            pairs += &format!("{untracked}\n");
        }
        for commit in &self.commits {
            pairs += &match commit.parents.first() {
                Some(&parent) => format!("{} {}\n", commit.hash, self.commits[parent].hash),
                None => format!("{}\n", commit.hash),
            };
        }
        let mut arguments = vec!["diff-tree", "--stdin", "--root"];
        arguments.extend(RAW_DIFF);
        arguments.push("--");
        arguments.extend(paths.iter().map(|one| path::or_dot(one)));
        let output = run(&self.top, &arguments, &pairs).map_err(HistoryError::Git)?;
        let output = String::from_utf8_lossy(&output);
        let mut fields = output.split_terminator('\0');
        let mut current = None;
        while let Some(field) = fields.next() {
            if !field.starts_with(':') {
                current = ids.get(field).copied();
            } else if let (Some(path), Some(commit)) = (fields.next(), current) {
                let blob = raw_blobs(field).1.map(str::to_owned);
                self.versions.entry(path.to_owned()).or_default().push(Version { commit, blob });
                self.commits[commit].changed.push(path.to_owned());
            }
        }
        for versions in self.versions.values_mut() {
            versions.sort_by_key(|version| version.commit);
        }
        Ok(())
    }

    /// Where the oldest known folder was before the commit that made it, if that commit moved it.
    fn earlier_folder(&self) -> Result<Option<String>, HistoryError> {
        let Some(folder) = self.folders.last() else { return Ok(None) };
        let touches_folder =
            |commit: &Node| commit.changed.iter().any(|file| path::within(folder, file));
        let Some(first) = self.commits.iter().position(touches_folder) else { return Ok(None) };
        let commit = &self.commits[first];
        let Some(&parent) = commit.parents.first() else { return Ok(None) };
        let compared = ["--diff-filter=D", &self.commits[parent].hash, &commit.hash];
        let arguments = [&["diff-tree"][..], &RAW_DIFF, &compared].concat();
        let output = text(&self.top, &arguments).map_err(HistoryError::Git)?;
        let mut fields = output.split_terminator('\0');
        while let (Some(raw), Some(deleted)) = (fields.next(), fields.next()) {
            for (slash, _) in deleted.match_indices('/') {
                let added = self.blob_at(first, &path::join(folder, &deleted[slash + 1..]));
                if added.is_some() && added == raw_blobs(raw).0 {
                    return Ok(Some(deleted[..slash].to_owned()));
                }
            }
        }
        Ok(None)
    }
}

pub(super) const RAW_DIFF: [&str; 5] = ["-r", "-z", "--raw", "--no-abbrev", "--no-renames"];

/// The old and the new blob in `:MODE MODE OLD NEW STATUS`. Git writes zeros for an absent one.
pub(super) fn raw_blobs(raw: &str) -> (Option<&str>, Option<&str>) {
    let is_present = |hash: &&str| hash.bytes().any(|digit| digit != b'0');
    let mut hashes = raw.split(' ').skip(2);
    (hashes.next().filter(is_present), hashes.next().filter(is_present))
}
