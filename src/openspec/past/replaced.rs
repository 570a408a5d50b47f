//! Finds the text that an archived change replaced: in its base file, or else in git.

use std::cell::{OnceCell, RefCell};
use std::collections::HashMap;
use std::sync::Arc;

use crate::openspec::archive::BaseFile;
use crate::openspec::parse::{Delta, MarkdownFile, Spec};
use crate::openspec::{Change, Tree};
use crate::workspace::git::history::{ObjectReader, additions, objects_named};
use crate::workspace::{git, path};

pub struct Replaced<'a> {
    tree: &'a Tree<'a>,
    /// The commit that added each archived file. None if git cannot say.
    commits: OnceCell<Option<HashMap<String, String>>>,
    objects: RefCell<ObjectReader>,
    /// By the path of the archived delta.
    specs: RefCell<HashMap<String, Option<Arc<Spec>>>>,
}

impl<'a> Replaced<'a> {
    pub fn new(tree: &'a Tree<'a>) -> Self {
        let objects = RefCell::new(ObjectReader::new(tree.view.root()));
        Self { tree, commits: OnceCell::new(), objects, specs: RefCell::default() }
    }

    /// `name` is the requirement's name before the delta's renames.
    pub fn text(&self, change: &Change, delta: &Delta, name: &str) -> Option<String> {
        self.recorded(change, delta, name)
            .or_else(|| Some(self.spec(delta)?.block(name)?.content().to_owned()))
    }

    pub fn recorded(&self, change: &Change, delta: &Delta, name: &str) -> Option<String> {
        let file = BaseFile::load(self.tree, change).ok()?;
        file.get(&delta.spec, name).map(str::to_owned)
    }

    /// The commit that archived the delta. None if there is none yet, or git cannot say.
    pub fn commit(&self, delta: &Delta) -> Option<&str> {
        self.commits()?.get(&delta.page.path).map(String::as_str)
    }

    /// The spec just before that commit, or in the last commit if the archive is not committed.
    pub fn spec(&self, delta: &Delta) -> Option<Arc<Spec>> {
        let mut specs = self.specs.borrow_mut();
        specs.entry(delta.page.path.clone()).or_insert_with(|| self.read_spec(delta)).clone()
    }

    fn read_spec(&self, delta: &Delta) -> Option<Arc<Spec>> {
        let (root, file) = (self.tree.view.root(), self.tree.root.spec_path(&delta.spec));
        let revision = match self.commits()?.get(&delta.page.path) {
            Some(commit) => format!("{commit}^"),
            // A merge commit has added it, and so has no one earlier state.
            None if git::is_file_in(root, "HEAD", &delta.page.path) => return None,
            None => "HEAD".to_owned(),
        };
        Some(Arc::new(Spec::parse(self.page_at(&revision, &file)?, self.tree.words)))
    }

    /// The delta as it was when it was archived. Git may have carried an edit into it since.
    pub fn as_archived(&self, delta: &Delta) -> Option<Delta> {
        let page = self.page_at(self.commit(delta)?, &delta.page.path)?;
        Some(Delta::parse(&delta.spec, page, self.tree.words))
    }

    fn page_at(&self, revision: &str, file: &str) -> Option<MarkdownFile> {
        let root = self.tree.view.root();
        let blob = objects_named(root, &[(revision, file)]).ok()?.pop()??;
        let bytes = self.objects.borrow_mut().read(&blob, &path::join(&git::prefix(root), file));
        Some(MarkdownFile::from_bytes(file, &bytes.ok()?))
    }

    fn commits(&self) -> Option<&HashMap<String, String>> {
        let read = || {
            let mut commits = HashMap::new();
            // A path is added again when its change is archived a second time on one day.
            for touch in additions(self.tree.view.repository(), &[&self.tree.root.archive]).ok()? {
                commits.extend(touch.paths.into_iter().map(|path| (path, touch.commit.clone())));
            }
            Some(commits)
        };
        self.commits.get_or_init(read).as_ref()
    }
}
