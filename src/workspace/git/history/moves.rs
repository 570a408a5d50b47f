//! Follows files back to the places outside the tracked folders from which they were moved.

use std::collections::{BTreeMap, BTreeSet, HashMap, HashSet};

use super::graph::{RAW_DIFF, raw_blobs};
use super::{CommitId, Graph, HistoryError};
use crate::workspace::git::{run, text};

impl Graph {
    /// Tracks every file that may have been moved to one of the Markdown `files`, directly or in
    /// several steps. `deleted` is from [`Graph::uncommitted_sources_of`]. The newly tracked files are
    /// listed in `outside_files`.
    pub fn track_sources_of(
        &mut self,
        files: &[String],
        deleted: &[String],
    ) -> Result<(), HistoryError> {
        let mut targets: BTreeSet<String> = files.iter().chain(deleted).cloned().collect();
        let active: HashSet<&String> = files.iter().collect();
        let mut seen = targets.clone();
        while !targets.is_empty() {
            let is_untracked =
                |file: &&String| !active.contains(file) && self.versions(file).is_empty();
            let untracked: Vec<String> = targets.iter().filter(is_untracked).cloned().collect();
            if !untracked.is_empty() {
                self.read_versions(&untracked)?;
                self.outside_files.extend(untracked);
            }
            targets = self.committed_sources(&targets)?;
            targets.retain(|file| seen.insert(file.clone()));
        }
        Ok(())
    }

    /// The Markdown files of `HEAD` that the index or the work tree lacks, if one of `files` is new
    /// and so may have been moved from there.
    pub fn uncommitted_sources_of(&self, files: &[String]) -> Result<Vec<String>, HistoryError> {
        let Some(&head) = self.heads.first() else { return Ok(Vec::new()) };
        if files.iter().all(|file| self.blob_at(head, file).is_some()) {
            return Ok(Vec::new());
        }
        let arguments = ["diff-index", "-z", "--name-only", "--diff-filter=D", "HEAD", "--"];
        let output = text(&self.top, &arguments).map_err(HistoryError::Git)?;
        let deleted = output.split_terminator('\0');
        Ok(deleted.filter(|file| file.ends_with(".md")).map(str::to_owned).collect())
    }

    /// The files that a commit deleted while it added one of `targets` with the same content, or
    /// with the same name and folder name.
    fn committed_sources(
        &self,
        targets: &BTreeSet<String>,
    ) -> Result<BTreeSet<String>, HistoryError> {
        // For each commit, the blobs and short names of the targets that it added.
        let mut added: BTreeMap<CommitId, HashSet<&str>> = BTreeMap::new();
        for file in targets {
            for version in self.versions(file) {
                if let Some(blob) = &version.blob
                    && let Some(&parent) = self.commit(version.commit).parents.first()
                    && self.blob_at(parent, file).is_none()
                {
                    added.entry(version.commit).or_default().extend([blob, short_name(file)]);
                }
            }
        }
        let mut sources = BTreeSet::new();
        if added.is_empty() {
            return Ok(sources);
        }
        let mut pairs = String::new();
        let mut added_by_hash = HashMap::new();
        for (id, marks) in &added {
            let commit = self.commit(*id);
            pairs += &format!("{} {}\n", commit.hash, self.commit(commit.parents[0]).hash);
            added_by_hash.insert(commit.hash.as_str(), marks);
        }
        let arguments = [&["diff-tree", "--stdin", "--diff-filter=D"][..], &RAW_DIFF].concat();
        let output = run(&self.top, &arguments, &pairs).map_err(HistoryError::Git)?;
        let output = String::from_utf8_lossy(&output);
        let mut fields = output.split_terminator('\0');
        let mut marks = None;
        while let Some(field) = fields.next() {
            if !field.starts_with(':') {
                marks = added_by_hash.get(field);
            } else if let (Some(deleted), Some(marks)) = (fields.next(), marks) {
                let has_same_content = raw_blobs(field).0.is_some_and(|blob| marks.contains(blob));
                if has_same_content || marks.contains(short_name(deleted)) {
                    sources.insert(deleted.to_owned());
                }
            }
        }
        Ok(sources)
    }
}

/// The last two parts of a path, such as `kettle/spec.md`.
fn short_name(path: &str) -> &str {
    path.rmatch_indices('/').nth(1).map_or(path, |(slash, _)| &path[slash + 1..])
}
