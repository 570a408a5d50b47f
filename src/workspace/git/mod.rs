//! Runs the `git` program. Paths are relative to the project's root, which may lie below the
//! repository's.

mod changes;
mod config_file;
mod filters;
#[cfg(any(test, fuzzing))]
pub mod fuzz;
pub mod history;
mod ignore_file;
mod index;
mod revision;
pub mod scratch;
mod set_aside;
mod settings;
mod stored_files;
mod unmerged;
mod wildmatch;

use std::collections::BTreeSet;
use std::io::{ErrorKind, Write};
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};

pub use changes::{Changed, Comparison, Scope, Status, is_shallow};
pub use history::{Branch, Commit, blobs, branches, commit_of, commits_touching, is_file_in, log};
pub(super) use ignore_file::IgnoreFile;
pub use set_aside::SetAside;
pub(super) use settings::Settings;
pub(super) use stored_files::StoredFiles;
pub use unmerged::{Unmerged, unmerged};
use wildmatch::Wildmatch;

/// The folder at or above `root` that is the top of its work tree.
pub fn top(root: &Path) -> Option<&Path> {
    let holder = || root.ancestors().find(|folder| folder.join(".git").exists());
    declared_top(root).or_else(holder).filter(|top| top.is_absolute())
}

/// Like [`top`], for work that cannot be done outside a repository.
pub(super) fn require_top(root: &Path) -> Result<&Path, String> {
    top(root).ok_or_else(|| "this is not a git repository; `git init` makes it one".to_owned())
}

/// The path from the top of the work tree to `root`; empty at the top, or outside a repository.
pub fn prefix(root: &Path) -> String {
    let below = top(root).and_then(|top| root.strip_prefix(top).ok());
    below.map_or_else(String::new, super::path::from_system)
}

/// Where git keeps `name`, such as `hooks` or `HEAD`, for this work tree.
pub fn own_path(root: &Path, name: &str) -> Result<PathBuf, String> {
    Ok(root.join(line(root, &["rev-parse", "--git-path", name])?))
}

/// The folder that all work trees of the repository share.
pub fn common_folder(root: &Path) -> Result<PathBuf, String> {
    let folder = root.join(line(root, &["rev-parse", "--git-common-dir"])?);
    Ok(dunce::canonicalize(&folder).unwrap_or(folder))
}

/// Every branch and tag with its commit, and a mark on the current one.
pub(super) fn refs(root: &Path) -> Result<String, String> {
    text(root, &["for-each-ref", "--format=%(refname) %(objectname) %(HEAD)"])
}

pub fn is_ignored(root: &Path, path: &str) -> bool {
    run(root, &["--no-literal-pathspecs", "check-ignore", "--quiet", "--", path], "").is_ok()
}

/// Whether any tracked text file has `text` in it.
pub fn is_mentioned(root: &Path, text: &str) -> bool {
    run(root, &["grep", "--quiet", "-I", "--fixed-strings", "-e", text], "").is_ok()
}

/// Runs `git config` on the repository's own settings.
pub fn configure(root: &Path, arguments: &[&str]) -> Result<String, String> {
    line(root, &[&["config", "--local"], arguments].concat())
}

/// Those of `paths` that may have been edited since the last commit, each with what it held then.
pub fn before_edits(root: &Path, paths: &[String]) -> Result<Vec<(String, Vec<u8>)>, String> {
    if paths.is_empty() || commit_of(root, "HEAD").is_none() {
        return Ok(Vec::new());
    }
    let mut arguments =
        vec!["diff-index", "--name-only", "-z", "--relative", "--diff-filter=M", "HEAD", "--"];
    arguments.extend(paths.iter().map(String::as_str));
    let read = |path: &str| {
        Ok((path.to_owned(), run(root, &["cat-file", "--filters", &format!("HEAD:./{path}")], "")?))
    };
    text(root, &arguments)?.split_terminator('\0').map(read).collect()
}

pub fn tracked_files(root: &Path) -> Option<BTreeSet<String>> {
    list_tracked(root).ok()
}

/// The paths of the tracked files. The error is git's message.
pub fn list_tracked(root: &Path) -> Result<BTreeSet<String>, String> {
    let listed = match text(root, &["ls-files", "-z"]) {
        // A folder named `.git` need not be a repository, and then nothing is tracked.
        Err(said) if said.starts_with("git: not a git repository (or any") => String::new(),
        listed => listed?,
    };
    Ok(listed.split_terminator('\0').map(str::to_owned).collect())
}

fn absolute(variable: &str) -> Option<PathBuf> {
    dunce::canonicalize(std::env::var_os(variable)?).ok()
}

/// The top of the work tree by `GIT_DIR` and `GIT_WORK_TREE`, for a repository that is kept apart
/// from its files.
fn declared_top(root: &Path) -> Option<&Path> {
    let declared = absolute("GIT_DIR").and(absolute("GIT_WORK_TREE"))?;
    root.ancestors().find(|folder| *folder == declared)
}

/// Builds a git command that runs in `root`. A hook inherits variables that assume the top of the
/// work tree as the current folder, so `GIT_DIR` alone, which would make `root` the top, is
/// removed. `GIT_INDEX_FILE` is kept, since `commit -a` stages into the file that it names.
fn command(root: &Path, arguments: &[&str]) -> Result<Command, String> {
    if root.as_os_str().is_empty() {
        return Err("there is no git for the files that a client sends".into());
    }
    let top = require_top(root)?;
    tracing::debug!(?arguments, "starting git");
    let mut git = Command::new("git");
    git.args(["--literal-pathspecs", "-c", "log.showSignature=false", "-c", "log.follow=false"]);
    git.args(arguments).current_dir(root).env("GIT_OPTIONAL_LOCKS", "0").env("LC_ALL", "C");
    match declared_top(root).and(absolute("GIT_DIR")) {
        Some(folder) => git.env("GIT_DIR", folder).env("GIT_WORK_TREE", top),
        None if index_is_foreign(top) => {
            git.env_remove("GIT_DIR").env_remove("GIT_WORK_TREE").env_remove("GIT_INDEX_FILE")
        }
        None => git.env_remove("GIT_DIR").env_remove("GIT_WORK_TREE"),
    };
    git.stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::piped());
    Ok(git)
}

/// Whether we run in a hook of another repository, such as the one that holds ours as a submodule.
fn index_is_foreign(top: &Path) -> bool {
    let Some(index) = std::env::var_os("GIT_INDEX_FILE").map(|file| top.join(file)) else {
        return false;
    };
    let link = std::fs::read_to_string(top.join(".git")).unwrap_or_default();
    let own = top.join(link.trim_end().strip_prefix("gitdir: ").unwrap_or(".git"));
    match index.parent().map(dunce::canonicalize) {
        Some(Ok(folder)) => {
            folder.join("HEAD").exists() && dunce::canonicalize(own).ok() != Some(folder)
        }
        _ => true,
    }
}

fn cannot_start(cause: std::io::Error) -> String {
    match cause.kind() {
        ErrorKind::NotFound => "`git` is not installed, or not on PATH".into(),
        _ => format!("cannot run `git`: {cause}"),
    }
}

/// Runs git with `input` on stdin, and returns its stdout. The error is git's message.
fn run(root: &Path, arguments: &[&str], input: &str) -> Result<Vec<u8>, String> {
    let mut child = command(root, arguments)?.spawn().map_err(cannot_start)?;
    // With no input, the pipe is closed here and no thread is started for it.
    let stdin = child.stdin.take().filter(|_| !input.is_empty());
    // Write stdin on another thread while reading stdout, or both pipes could fill and deadlock.
    let output = std::thread::scope(|scope| {
        if let Some(mut stdin) = stdin {
            scope.spawn(move || stdin.write_all(input.as_bytes()));
        }
        child.wait_with_output()
    });
    let output = output.map_err(cannot_start)?;
    if output.status.success() {
        return Ok(output.stdout);
    }
    let said = String::from_utf8_lossy(&output.stderr);
    Err(format!("git: {}", said.trim().trim_start_matches("fatal: ")))
}

fn text(root: &Path, arguments: &[&str]) -> Result<String, String> {
    Ok(String::from_utf8_lossy(&run(root, arguments, "")?).into_owned())
}

fn line(root: &Path, arguments: &[&str]) -> Result<String, String> {
    Ok(text(root, arguments)?.trim_end_matches('\n').to_owned())
}

/// The hash of the empty tree, which a first commit is compared with. It depends on the
/// repository's hash algorithm.
fn empty_tree(root: &Path) -> Result<String, String> {
    line(root, &["hash-object", "-t", "tree", "--stdin"])
}
