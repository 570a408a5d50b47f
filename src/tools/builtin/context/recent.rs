//! Recent changes in git, as pieces for `context.pack`.

use crate::context::bundle::{Kind, Piece};
use crate::context::index::Selection;
use crate::context::{LARGEST_FILE, alongside, text_of};
use crate::event::Event;
use crate::tools::builtin::git_changes::{FileDiff, diffs};
use crate::tools::{Failure, ToolContext};
use crate::workspace::View;
use crate::workspace::git::{self, Comparison};

const MAX_DIFFS: usize = 20;
const COMMITS: usize = 5;
const MAX_PATHS_OF_A_COMMIT: usize = 10;

pub struct Recent {
    /// Only the files that are selected and may be read.
    changes: Result<Comparison, String>,
    commits: Vec<Piece>,
}

impl Recent {
    /// None outside a repository.
    pub fn read(view: &View, selection: &Selection) -> Option<Self> {
        git::top(view.root())?;
        let changes = || {
            let Comparison { base, files } = view.compare(view.scope(), &selection.include)?;
            Ok(Comparison { base, files: view.visible(&files, |path| selection.holds(path)) })
        };
        let (commits, changes) = alongside(|| commits(view, selection), changes);
        Some(Self { changes, commits })
    }

    /// What is not committed, with the files of `hits` first, and then the last commits.
    pub fn pieces(self, hits: &[Piece], call: ToolContext) -> Vec<Piece> {
        let changes = self.changes.map_err(Failure::from);
        let diffs = changes.and_then(|changes| differences(changes, hits, call.view));
        let diffs = diffs.unwrap_or_else(|Failure { message, .. }| {
            call.emit(&Event::Warning { message: &format!("changes are left out: {message}") });
            Vec::new()
        });
        diffs.into_iter().chain(self.commits).collect()
    }
}

fn commits(view: &View, selection: &Selection) -> Vec<Piece> {
    let is_shown = |path: &&str| selection.holds(path) && view.check_read(path).is_ok();
    // It fails where nothing is committed yet.
    let commits = git::log(view.repository(), "HEAD", None, COMMITS).unwrap_or_default();
    let pieces = commits.into_iter().filter_map(|commit| {
        let shown = commit.paths.iter().map(String::as_str).filter(is_shown);
        let mut paths: Vec<&str> = shown.take(MAX_PATHS_OF_A_COMMIT + 1).collect();
        if let Some(more) = paths.get_mut(MAX_PATHS_OF_A_COMMIT) {
            *more = "and more";
        }
        let text = format!("{}\n{}", commit.subject, paths.join("\n"));
        let source = format!("commit {:.8}", commit.commit);
        (!paths.is_empty()).then(|| Piece::new(Kind::Git, source, &text))
    });
    pieces.collect()
}

fn differences(
    Comparison { base, mut files }: Comparison,
    hits: &[Piece],
    view: &View,
) -> Result<Vec<Piece>, Failure> {
    files.sort_by_cached_key(|one| {
        hits.iter().position(|hit| hit.path.as_ref() == Some(&one.path)).unwrap_or(usize::MAX)
    });
    files.truncate(MAX_DIFFS);
    let now = files.iter().map(|one| {
        let bytes = (view.size(&one.path) <= LARGEST_FILE).then(|| view.scan(&one.path))?;
        text_of(&bytes.ok()?.unwrap_or_default())
    });
    let now = now.collect();
    let pieces = diffs(view, &base, files, now)?.into_iter().filter_map(
        |FileDiff { path, diff, .. }| Some(Piece::new(Kind::Git, format!("diff {path}"), &diff?)),
    );
    Ok(pieces.collect())
}
