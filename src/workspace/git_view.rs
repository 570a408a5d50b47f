//! Git as a step sees it: fenced, and noted for a watcher.

use std::path::Path;
use std::sync::Arc;

use super::git::{self, Changed, Comparison, Scope, Status};
use super::watch_set::Query;
use super::{ProjectFs, View, Workspace, WriteTarget};
use crate::text::glob::Globs;

impl View {
    pub fn scope(&self) -> &Scope {
        self.workspace.disk.scope()
    }

    /// Whether `path` is the config, or a workflow or template of this run.
    pub fn is_source(&self, path: &str) -> bool {
        self.workspace.disk.is_source(path)
    }

    /// `path` with its links followed.
    pub fn real_path(&self, path: &str) -> Option<String> {
        self.readable(path).ok()
    }

    /// Every changed file, whatever the fence says. A watcher listens for those that are `of_interest`.
    pub fn compare(&self, scope: &Scope, of_interest: &Globs) -> Result<Comparison, String> {
        self.refuse_revision()?;
        let compared = scope.compare(self.root());
        if self.workspace.disk.watch_set.is_some() {
            // So that their folders are listened to. What fails here fails when it is read.
            let _ = self.find(of_interest, &Globs::default());
        }
        let query = || Query::Changes(scope.clone(), of_interest.clone());
        self.note_query(query, || Query::of_changes(&compared, of_interest, self));
        compared
    }

    /// Where git is asked. It is empty for a client's files, so it is no way to reach a file.
    pub fn root(&self) -> &Path {
        self.workspace.disk.repository()
    }

    /// The root, for a question to git whose answer rests on history.
    pub fn repository(&self) -> &Path {
        self.note_query(|| Query::History, || Query::History.ask(self.root(), None));
        self.root()
    }

    pub fn skips_history(&self) -> bool {
        self.workspace.disk.facts.skips_history.load(std::sync::atomic::Ordering::Relaxed)
    }

    pub fn is_revision(&self) -> bool {
        self.workspace.disk.is_revision
    }

    /// The project as the commit that `revision` names has it, under the same path policy.
    pub fn at_revision(&self, revision: &str) -> Result<Self, String> {
        let root = self.repository();
        git::require_top(root)?;
        let disk =
            ProjectFs::open(root).map_err(|cause| cause.to_string())?.at_revision(revision)?;
        let fence = self.workspace.fence.clone();
        Ok(self.cancelled_alike(&Workspace::new(Arc::new(disk), fence, WriteTarget::InMemory)))
    }

    /// The project as the last commit has it, or the merge base under `--since`.
    pub fn at_base(&self) -> Result<Self, String> {
        self.refuse_revision()?;
        let root = self.repository();
        git::commit_of(root, "HEAD").ok_or("there is no commit here to compare with")?;
        self.at_revision(&self.scope().base(root)?)
    }

    fn refuse_revision(&self) -> Result<(), String> {
        if self.is_revision() {
            return Err("these files are a commit's, so there are no changes to look at".into());
        }
        Ok(())
    }

    /// The changes to the files that are `wanted` and may be read. A file that was moved in from
    /// anywhere else is added, and one that was moved out is deleted.
    pub fn visible(&self, changes: &[Changed], wanted: impl Fn(&str) -> bool) -> Vec<Changed> {
        let is_visible =
            |path: &str| wanted(path) && !self.is_hidden(path) && self.check_read(path).is_ok();
        let plain = |path: &str, status| Changed { path: path.to_owned(), status, from: None };
        let visible = changes.iter().filter_map(|changed| {
            let is_shown = is_visible(&changed.path);
            let source = changed.from.as_deref().map(|from| (from, is_visible(from)));
            match (is_shown, source) {
                (true, Some((_, false))) => Some(plain(&changed.path, Status::Added)),
                (true, _) => Some(changed.clone()),
                (false, Some((from, true))) => Some(plain(from, Status::Deleted)),
                (false, _) => None,
            }
        });
        let mut visible: Vec<Changed> = visible.collect();
        visible.sort_by(|a, b| a.path.cmp(&b.path));
        visible
    }
}
