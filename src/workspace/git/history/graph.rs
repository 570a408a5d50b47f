//! The commit graph, with each version of the files in one folder. It is read with a fixed number
//! of git processes, however long the history is.

use std::collections::{BTreeMap, HashMap};
use std::io::ErrorKind;
use std::ops::Range;
use std::path::Path;

use super::{HistoryError, ObjectReader};
use crate::workspace::git::{line, run, text};
use crate::workspace::path;

/// The files in which git names the other commit of an unfinished merge, cherry-pick or rebase.
const OPERATION_HEADS: [&str; 3] = ["MERGE_HEAD", "CHERRY_PICK_HEAD", "REBASE_HEAD"];

/// A commit's position in a [`Graph`]. Parents have lower ones than their children.
pub type CommitId = usize;

/// Paths are relative to the top of the work tree.
pub struct Graph {
    commits: Vec<Node>,
    /// The parents of the uncommitted files: `HEAD`, then the commits that are being merged in.
    pub heads: Vec<CommitId>,
    /// The folder that was asked for, then the earlier places from which it was moved.
    pub folders: Vec<String>,
    versions: BTreeMap<String, Vec<Version>>,
}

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
    first_parent_span: Range<usize>,
}

/// A file as one commit changed it.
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
            commits: commits.nodes,
            heads,
            folders: vec![folder.to_owned()],
            versions: BTreeMap::new(),
        };
        loop {
            graph.read_versions(top, other_files, &commits.ids)?;
            match graph.earlier_folder(top)? {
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

    /// Compares each commit with its first parent. `ids` also maps the commit that holds a stash's
    /// untracked files to that stash.
    fn read_versions(
        &mut self,
        top: &Path,
        other_files: &[String],
        ids: &HashMap<String, CommitId>,
    ) -> Result<(), HistoryError> {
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
        arguments.extend(self.folders.iter().chain(other_files).map(|one| path::or_dot(one)));
        let output = run(top, &arguments, &pairs).map_err(HistoryError::Git)?;
        let output = String::from_utf8_lossy(&output);
        self.versions.clear();
        self.commits.iter_mut().for_each(|commit| commit.changed.clear());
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
    fn earlier_folder(&self, top: &Path) -> Result<Option<String>, HistoryError> {
        let Some(folder) = self.folders.last() else { return Ok(None) };
        let touches_folder =
            |commit: &Node| commit.changed.iter().any(|file| path::within(folder, file));
        let Some(first) = self.commits.iter().position(touches_folder) else { return Ok(None) };
        let commit = &self.commits[first];
        let Some(&parent) = commit.parents.first() else { return Ok(None) };
        let compared = ["--diff-filter=D", &self.commits[parent].hash, &commit.hash];
        let arguments = [&["diff-tree"][..], &RAW_DIFF, &compared].concat();
        let output = text(top, &arguments).map_err(HistoryError::Git)?;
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

const RAW_DIFF: [&str; 5] = ["-r", "-z", "--raw", "--no-abbrev", "--no-renames"];

/// The old and the new blob in `:MODE MODE OLD NEW STATUS`. Git writes zeros for an absent one.
fn raw_blobs(raw: &str) -> (Option<&str>, Option<&str>) {
    let is_present = |hash: &&str| hash.bytes().any(|digit| digit != b'0');
    let mut hashes = raw.split(' ').skip(2);
    (hashes.next().filter(is_present), hashes.next().filter(is_present))
}

/// The hashes for [`Graph::heads`], and whether the clone is shallow.
fn read_heads(top: &Path) -> Result<Option<(Vec<String>, bool)>, HistoryError> {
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
struct Commits {
    nodes: Vec<Node>,
    ids: HashMap<String, CommitId>,
}

fn read_commits(top: &Path, heads: &[String]) -> Result<Commits, HistoryError> {
    let list = |other_tips: &[&str]| {
        let order = ["rev-list", "--date-order", "--reverse", "--encoding=UTF-8", "--stdin"];
        let arguments = [&order[..], &["--format=%at %ct %P%x00%s"], other_tips].concat();
        run(top, &arguments, &(heads.join("\n") + "\n"))
    };
    // Damage on another branch must not make this branch's own history unreadable.
    let output = list(&["--branches", "--remotes", "--reflog"]).or_else(|_| list(&[]));
    let output = output.map_err(HistoryError::Git)?;
    let output = String::from_utf8_lossy(&output);
    let mut commits = Commits::default();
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
fn mark_boundaries(top: &Path, commits: &mut [Node]) -> Result<(), HistoryError> {
    let mut objects = ObjectReader::new(top);
    for commit in commits.iter_mut().filter(|commit| commit.parents.is_empty()) {
        let object = objects.read(&commit.hash, &commit.hash)?;
        let second_line = object.split(|&byte| byte == b'\n').nth(1);
        commit.is_shallow_boundary = second_line.is_some_and(|line| line.starts_with(b"parent "));
    }
    Ok(())
}

/// Numbers the commits so that "is an ancestor along first parents" is a test of one range.
fn number_first_parents(commits: &mut [Node]) {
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
