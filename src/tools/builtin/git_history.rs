use std::num::NonZeroUsize;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::Builtin;
use super::git_changes::{FileDiff, diffs, texts_in};
use crate::tools::{Failure, ToolContext};
use crate::workspace::git::{self, Branch, Commit, Comparison};
use crate::workspace::{View, path};

const DEFAULT_LIMIT: usize = 20;

/// Normalizes a `path` argument and checks that it may be read. The root gives none, as it narrows
/// nothing.
fn readable(view: &View, written: Option<&str>) -> Result<Option<String>, Failure> {
    let path = written.map(path::normalize).transpose()?.filter(|path| !path.is_empty());
    path.iter().try_for_each(|path| view.check_read(path))?;
    Ok(path)
}

fn commits(
    view: &View,
    rev: &str,
    path: Option<&str>,
    limit: usize,
) -> Result<Vec<Commit>, Failure> {
    let mut commits = git::log(view.repository(), rev, path, limit)?;
    for commit in &mut commits {
        commit.paths.retain(|path| view.check_read(path).is_ok());
    }
    Ok(commits)
}

/// List commits, newest first.
#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Log {
    /// A branch, a commit, or a range such as `main..HEAD`. The default is `HEAD`.
    rev: Option<String>,
    /// Only the commits that changed this file or folder.
    path: Option<String>,
    /// The most to list. The default is 20.
    limit: Option<NonZeroUsize>,
}

impl Builtin for Log {
    const NAME: &'static str = "git.log";
    type Output = Vec<Commit>;

    async fn run(self, call: ToolContext<'_>) -> Result<Vec<Commit>, Failure> {
        call.read(move |call| {
            let (path, root) = (readable(call.view, self.path.as_deref())?, call.view.repository());
            if self.rev.is_none() && git::commit_of(root, "HEAD").is_none() {
                // Either nothing is committed yet, or git will say what is wrong.
                return Ok(git::branches(root, false).map(|_| Vec::new())?);
            }
            let limit = self.limit.map_or(DEFAULT_LIMIT, NonZeroUsize::get);
            commits(call.view, self.rev.as_deref().unwrap_or("HEAD"), path.as_deref(), limit)
        })
        .await
    }
}

/// Show one commit with its diffs, and a file's text in it.
#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Show {
    /// A branch or a commit. The default is `HEAD`.
    rev: Option<String>,
    /// Only this file, with its whole `text`.
    path: Option<String>,
}

#[derive(Serialize, JsonSchema)]
pub struct Shown {
    #[serde(flatten)]
    commit: Commit,
    /// Against the first parent.
    files: Vec<FileDiff>,
    /// Null without `path`.
    text: Option<String>,
}

impl Builtin for Show {
    const NAME: &'static str = "git.show";
    type Output = Shown;

    async fn run(self, call: ToolContext<'_>) -> Result<Shown, Failure> {
        call.read(move |call| {
            let (view, rev) = (call.view, self.rev.as_deref().unwrap_or("HEAD"));
            let (only, root) = (readable(view, self.path.as_deref())?, view.repository());
            let unknown = || match git::branches(root, false) {
                Ok(_) => format!("there is no commit or branch `{rev}`"),
                Err(message) => message,
            };
            let hash = git::commit_of(root, rev).ok_or_else(unknown)?;
            let commit = commits(view, &hash, None, 1)?.pop().ok_or_else(unknown)?;
            let Comparison { base, files } = Comparison::of_commit(root, &hash)?;
            let mut changed = view.visible(&files, |_| true);
            changed.retain(|one| only.as_ref().is_none_or(|only| one.path == *only));
            let new_texts = texts_in(view, &hash, changed.iter().map(|one| &one.path))?;
            let text = only.map(|path| {
                if !git::is_file_in(root, &hash, &path) {
                    return Err(format!("there is no file `{path}` in `{rev}`").into());
                }
                let text = texts_in(view, &hash, [&path].into_iter())?.pop().flatten();
                text.ok_or_else(|| Failure::from(format!("`{path}` is not text in `{rev}`")))
            });
            Ok(Shown {
                commit,
                files: diffs(view, &base, changed, new_texts)?,
                text: text.transpose()?,
            })
        })
        .await
    }
}

/// List branches, sorted by name.
#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Branches {
    /// Also those of remotes, after the local ones.
    #[serde(default)]
    remote: bool,
}

impl Builtin for Branches {
    const NAME: &'static str = "git.branches";
    type Output = Vec<Branch>;

    async fn run(self, call: ToolContext<'_>) -> Result<Vec<Branch>, Failure> {
        call.read(move |call| Ok(git::branches(call.view.repository(), self.remote)?)).await
    }
}
