//! Finds the files that differ between two states of the repository. It uses only git's plumbing
//! commands, which take no lock and ignore the user's settings.

use std::collections::BTreeMap;
use std::path::Path;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::history::HistoryError;
use super::stored_files::SUBMODULE;
use super::{commit_of, empty_tree, line, run, text};
use crate::text::date;

/// The fewest digits to which git shortens a hash by default.
const SHORT_HASH: usize = 7;

/// Which changes a run looks at, as chosen by `--staged` and `--since`.
#[derive(Debug, Clone, Default, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub struct Scope {
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub staged: bool,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub since: Option<String>,
}

#[derive(Debug, Clone, Copy, PartialEq, Serialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
pub enum Status {
    Added,
    Modified,
    Deleted,
    Renamed,
    Unchanged,
}

#[derive(Debug, Clone, PartialEq)]
pub struct Changed {
    pub path: String,
    pub status: Status,
    /// Where a renamed file was.
    pub from: Option<String>,
}

pub struct Comparison {
    /// The commit that holds the older state, or the empty tree.
    pub base: String,
    /// Sorted by path.
    pub files: Vec<Changed>,
}

/// One line of `--raw` output.
struct Raw {
    changed: Changed,
    /// The old blob's hash, if git has not hashed the new content and only its time may have
    /// changed.
    doubtful: Option<String>,
}

pub fn is_shallow(root: &Path) -> Result<bool, String> {
    Ok(line(root, &["rev-parse", "--is-shallow-repository"])? == "true")
}

impl Scope {
    pub fn is_narrow(&self) -> bool {
        self.staged || self.since.is_some()
    }

    /// When the period starts, in seconds since 1970, if `since` is a day or a duration and not the
    /// name of a branch or a tag.
    pub fn start(&self, root: &Path) -> Option<i64> {
        let since = self.since.as_ref()?;
        let is_ref = || run(root, &["show-ref", "--quiet", "--", since], "").is_ok();
        // A long hash may be digits and a final `d` too.
        let is_hash = || since.len() >= SHORT_HASH && commit_of(root, since).is_some();
        date::start_of_period(since).filter(|_| !is_ref() && !is_hash())
    }

    /// The commit to compare with: the merge base with `since`, the branch's last commit before that
    /// time, or else the last commit. Where there is none, it is the empty tree.
    pub fn base(&self, root: &Path) -> Result<String, String> {
        let head = commit_of(root, "HEAD");
        let Some(since) = &self.since else { return head.map_or_else(|| empty_tree(root), Ok) };
        let fetch = HistoryError::Shallow.fix();
        if let Some(start) = self.start(root) {
            if date::day_of(start) > date::today() {
                return Err(format!(
                    "`{since}` is in the future, so nothing can have changed since"
                ));
            }
            let before = format!("--min-age={}", (start - 1).max(0));
            let last = line(
                root,
                &["rev-list", "--ignore-missing", "--first-parent", "-1", &before, "HEAD", "--"],
            )?;
            return match &*last {
                "" if is_shallow(root)? => {
                    Err(format!("this shallow clone does not reach back to `{since}`; {fetch}"))
                }
                "" => empty_tree(root),
                _ => Ok(last),
            };
        }
        let other = commit_of(root, since);
        let base = head.as_ref().zip(other.as_ref());
        if let Some(Ok(base)) = base.map(|(head, other)| line(root, &["merge-base", head, other])) {
            return Ok(base);
        }
        let is_shallow = is_shallow(root)?;
        let remote = format!("origin/{since}");
        Err(match other {
            _ if head.is_none() => format!("there is no commit yet to compare with `{since}`"),
            None if commit_of(root, &remote).is_some() => {
                format!("there is no commit or branch `{since}`; did you mean `{remote}`?")
            }
            None if is_shallow => format!("`{since}` is not in this shallow clone; {fetch}"),
            None => format!(
                "there is no commit or branch `{since}`; check the name, or fetch it, or give a day \
                 as YYYY-MM-DD or a duration such as `7d`"
            ),
            Some(_) if is_shallow => {
                format!("this shallow clone has no merge base with `{since}`; {fetch}")
            }
            Some(_) => format!(
                "there is no merge base with `{since}`, whose history is unrelated; \
                 name the branch that this one started from"
            ),
        })
    }

    /// Compares the base with the index if `staged`, and otherwise with the work tree and its
    /// untracked files.
    pub fn compare(&self, root: &Path) -> Result<Comparison, String> {
        let base = self.base(root)?;
        let command: &[&str] = match self.staged {
            true => &["diff-index", "--cached", "--ita-invisible-in-index", &base],
            false => &["diff-index", &base],
        };
        let mut files = without_touched(root, raw(root, command)?)?;
        if !self.staged {
            let untracked = text(root, &["ls-files", "-z", "--others", "--exclude-standard"])?;
            // A path that ends in a slash is a nested repository.
            for path in untracked.split_terminator('\0').filter(|path| !path.ends_with('/')) {
                let status =
                    if files.contains_key(path) { Status::Modified } else { Status::Added };
                files.insert(path.into(), Changed { path: path.into(), status, from: None });
            }
        }
        Ok(Comparison { base, files: files.into_values().collect() })
    }
}

impl Comparison {
    /// What a commit changed, against its first parent.
    pub fn of_commit(root: &Path, commit: &str) -> Result<Self, String> {
        let base = commit_of(root, &format!("{commit}^")).map_or_else(|| empty_tree(root), Ok)?;
        let files = raw(root, &["diff-tree", "-r", &base, commit])?;
        Ok(Self { base, files: without_touched(root, files)?.into_values().collect() })
    }
}

fn raw(root: &Path, command: &[&str]) -> Result<Vec<Raw>, String> {
    let flags = ["--raw", "-z", "--no-abbrev", "--find-renames", "--relative", "--"];
    let output = text(root, &[command, &flags].concat())?;
    let mut fields = output.split_terminator('\0');
    let mut files = Vec::new();
    while let (Some(head), Some(first)) = (fields.next(), fields.next()) {
        let head: Vec<&str> = head.trim_start_matches(':').split(' ').collect();
        let [old_mode, new_mode, old, new, letter] = head[..] else { continue };
        let (status, from, path) = match letter.as_bytes().first() {
            Some(b'A') => (Status::Added, None, first),
            Some(b'D') => (Status::Deleted, None, first),
            Some(b'R') => (Status::Renamed, Some(first.into()), fields.next().unwrap_or(first)),
            _ => (Status::Modified, None, first),
        };
        let is_unhashed = letter == "M" && new.bytes().all(|digit| digit == b'0');
        let is_plain = old_mode == new_mode && new_mode.starts_with("100") && !path.contains('\n');
        if old_mode != SUBMODULE && new_mode != SUBMODULE {
            let doubtful = (is_unhashed && is_plain).then(|| old.to_owned());
            files.push(Raw { changed: Changed { path: path.into(), status, from }, doubtful });
        }
    }
    Ok(files)
}

/// Leaves out the files whose time has changed but whose content has not.
fn without_touched(root: &Path, files: Vec<Raw>) -> Result<BTreeMap<String, Changed>, String> {
    let doubtful = files.iter().filter(|file| file.doubtful.is_some());
    let paths: String =
        doubtful.map(|file| format!("{}\n", root.join(&file.changed.path).display())).collect();
    let hashes = match paths.is_empty() {
        true => Vec::new(),
        // If a file has vanished meanwhile, all count as changed.
        false => run(root, &["hash-object", "--stdin-paths"], &paths).unwrap_or_default(),
    };
    let hashes = String::from_utf8_lossy(&hashes);
    let mut hashes = hashes.lines();
    let changed = files
        .into_iter()
        .filter(|file| file.doubtful.as_deref().is_none_or(|old| hashes.next() != Some(old)));
    Ok(changed.map(|file| (file.changed.path.clone(), file.changed)).collect())
}
