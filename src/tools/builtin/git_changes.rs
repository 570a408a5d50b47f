use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::selecting::{check_glob, find, or_all, select};
use super::{Builtin, Literal, WithFindings};
use crate::context::text_of;
use crate::finding::Finding;
use crate::text::diff;
use crate::text::glob::Globs;
use crate::text::schema::OneOrMany;
use crate::tools::{Failure, ReadContext, ToolContext};
use crate::workspace::git::{self, Scope, Status};
use crate::workspace::{Error, View, path};

/// List the files changed under `--staged` or `--since`, deleted ones included. With neither flag, list every match.
#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Changed {
    /// One glob or a list, from the project's root. Leave it out for all files.
    glob: Option<OneOrMany>,
    /// Globs or folders to leave out.
    exclude: Option<OneOrMany>,
    /// Globs or folders in which any change makes every match count.
    all_if: Option<OneOrMany>,
}

#[derive(Serialize, JsonSchema)]
pub struct ChangedFile {
    path: String,
    /// Null with neither flag.
    status: Option<Status>,
    /// Where a renamed file was.
    from: Option<String>,
}

impl Builtin for Changed {
    const NAME: &'static str = "git.changed";
    type Output = WithFindings<Vec<ChangedFile>>;

    async fn run(self, call: ToolContext<'_>) -> Result<Self::Output, Failure> {
        call.read(move |call| {
            let mut findings = Vec::new();
            let result = self.list(call, &mut findings);
            WithFindings::attach(result, findings)
        })
        .await
    }

    fn findings(output: &mut Self::Output) -> Option<&mut Vec<Finding>> {
        Some(&mut output.findings)
    }

    fn check_literal(literal: Literal) -> Result<(), String> {
        check_glob(literal)
    }
}

impl Changed {
    fn list(
        self,
        call: ReadContext<'_>,
        findings: &mut Vec<Finding>,
    ) -> Result<Vec<ChangedFile>, Failure> {
        let (view, glob) = (call.view, or_all(self.glob.as_ref()));
        let selection = select(&glob, self.exclude.as_ref())?;
        let matches = find(call, &glob, &selection, findings)?;
        let unlisted = |path, status| ChangedFile { path, status, from: None };
        if !view.scope().is_narrow() {
            return Ok(matches.into_iter().map(|path| unlisted(path, None)).collect());
        }
        let folders = self.all_if.as_ref().map_or(&[][..], OneOrMany::as_slice);
        let all_if = Globs::trees(folders).map_err(Failure::refused)?;
        let of_interest = Globs::new(selection.include.patterns().iter().chain(all_if.patterns()))?;
        let changes = view.compare(view.scope(), &of_interest)?.files;
        // A folder's name may look like a glob, as `[id]` does.
        let is_shared = |path: &&String| {
            view.is_source(path)
                || all_if.matches(path)
                || folders.iter().any(|folder| path::within(folder, path))
        };
        let mut paths = changes.iter().flat_map(|one| one.from.iter().chain([&one.path]));
        let shared = paths.find(is_shared);
        let changed = view.visible(&changes, |path| selection.holds(path));
        let mut files: Vec<ChangedFile> = changed
            .into_iter()
            .map(|git::Changed { path, status, from }| ChangedFile {
                path,
                status: Some(status),
                from,
            })
            .collect();
        for path in matches {
            if files.binary_search_by(|file| file.path.cmp(&path)).is_ok() {
                continue;
            }
            // Git knows a file that is reached through a link by another name.
            let real = view.real_path(&path).filter(|real| *real != path);
            let status = match real.and_then(|real| changes.iter().find(|one| one.path == real)) {
                Some(_) => Status::Modified,
                None if shared.is_some() => Status::Unchanged,
                None => continue,
            };
            let place = files.partition_point(|file| file.path < path);
            files.insert(place, unlisted(path, Some(status)));
        }
        match shared {
            Some(path) => call.warn(format!("`{path}` changed, so every file counts")),
            None => call.note_narrowed(),
        }
        Ok(files)
    }
}

/// Give each changed file's diff: what is staged under `--staged`, the branch's work under `--since`, or else what is not committed.
#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Diff {
    /// One glob or a list, from the project's root. Leave it out for all files.
    glob: Option<OneOrMany>,
    /// Globs or folders to leave out.
    exclude: Option<OneOrMany>,
    /// Compare with the merge base of this branch or commit.
    since: Option<String>,
}

#[derive(Serialize, JsonSchema)]
pub struct FileDiff {
    pub path: String,
    status: Status,
    /// Where a renamed file was.
    from: Option<String>,
    /// In unified form; null for a file that is not text.
    pub diff: Option<String>,
}

impl Builtin for Diff {
    const NAME: &'static str = "git.diff";
    type Output = Vec<FileDiff>;

    async fn run(self, call: ToolContext<'_>) -> Result<Self::Output, Failure> {
        call.read(move |call| {
            let view = call.view;
            let selection = select(&or_all(self.glob.as_ref()), self.exclude.as_ref())?;
            let since = self.since.or_else(|| view.scope().since.clone());
            let compared =
                view.compare(&Scope { since, ..view.scope().clone() }, &selection.include)?;
            let changed = view.visible(&compared.files, |path| selection.holds(path));
            let now = changed.iter().map(|one| match view.peek_bytes(&one.path) {
                _ if one.status == Status::Deleted => Ok(Some(String::new())),
                Ok(bytes) => Ok(text_of(&bytes.unwrap_or_default())),
                Err(error @ Error::Io { .. }) => Err(error),
                Err(_) => Ok(None),
            });
            let now = now.collect::<Result<_, _>>()?;
            call.note_narrowed();
            diffs(view, &compared.base, changed, now)
        })
        .await
    }

    fn check_literal(literal: Literal) -> Result<(), String> {
        check_glob(literal)
    }
}

/// The diff of each file against `base`. They are not made by git, whose settings would reach
/// prompts and their hashes.
pub(super) fn diffs(
    view: &View,
    base: &str,
    changed: Vec<git::Changed>,
    new_texts: Vec<Option<String>>,
) -> Result<Vec<FileDiff>, Failure> {
    let old_paths = changed.iter().map(|one| one.from.as_ref().unwrap_or(&one.path));
    let old_texts = texts_in(view, base, old_paths)?;
    let diffs = changed.into_iter().zip(old_texts.into_iter().zip(new_texts));
    let diffs = diffs.map(|(git::Changed { path, status, from }, (old, new))| {
        let name = |side: &str, path: &str, lacking| match status == lacking {
            true => "/dev/null".to_owned(),
            false => format!("{side}/{path}"),
        };
        let old_name = name("a", from.as_ref().unwrap_or(&path), Status::Added);
        let new_name = name("b", &path, Status::Deleted);
        let old = if status == Status::Added { Some(String::new()) } else { old };
        let diff = old.zip(new).map(|(old, new)| match old == new {
            true => format!("--- {old_name}\n+++ {new_name}\n"),
            false => diff::unified(&old, &new, Some((&old_name, &new_name))),
        });
        FileDiff { path, status, from, diff }
    });
    Ok(diffs.collect())
}

/// Each file's text in `commit`: empty where it is absent, and none where it is not text.
pub(super) fn texts_in<'a>(
    view: &View,
    commit: &str,
    paths: impl Iterator<Item = &'a String>,
) -> Result<Vec<Option<String>>, Failure> {
    let names = paths.map(|path| Ok(format!("{commit}:./{}", path::normalize(path)?)));
    let names = names.collect::<Result<Vec<_>, Error>>()?;
    let blobs = git::blobs(view.root(), &names);
    let blobs = blobs.ok_or_else(|| format!("git cannot read the files of {commit}"))?;
    Ok(blobs.iter().map(|blob| text_of(blob.as_deref().unwrap_or_default())).collect())
}
