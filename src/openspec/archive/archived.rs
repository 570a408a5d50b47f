//! Guesses an entry's base from the archived changes. The archive survives a rebase, a squash, a
//! renamed folder and a shallow clone, all of which make an entry look newer in git than it is.

use std::cell::{OnceCell, RefCell};
use std::collections::HashMap;
use std::sync::Arc;

use super::base_file::{BaseFile, RECORD};
use crate::openspec::parse::{Block, Delta, MarkdownFile, Spec};
use crate::openspec::tree::{ARCHIVE, spec_path};
use crate::openspec::word_diff::{has_none_of, same_words};
use crate::openspec::{Change, Tree};
use crate::text::date;
use crate::text::glob::Globs;
use crate::workspace::{Version, git};

/// The archived changes, read on demand.
pub struct Archives<'a> {
    tree: &'a Tree<'a>,
    /// For each spec, the dated folders that hold a delta for it, newest first.
    folders: OnceCell<Arc<HashMap<String, Vec<String>>>>,
    /// By path. Every entry for a spec asks for the same archived deltas.
    deltas: RefCell<HashMap<String, Option<Arc<Delta>>>>,
    /// By folder.
    base_files: RefCell<HashMap<String, Option<Arc<BaseFile>>>>,
}

impl<'a> Archives<'a> {
    pub fn new(tree: &'a Tree<'a>) -> Self {
        Self {
            tree,
            folders: OnceCell::new(),
            deltas: RefCell::default(),
            base_files: RefCell::default(),
        }
    }

    /// The requirement's text from before an archived edit that the author of `block` seems not to
    /// have seen. The result is empty if that text is lost, so that all of the present text counts
    /// as new. `git` is the version of git's history, if that could be read.
    pub fn base(
        &self,
        change: &Change,
        delta: &Delta,
        name: &str,
        block: Option<&Block>,
        git: Option<Version>,
    ) -> Option<String> {
        let created = change.metadata.as_ref().and_then(|metadata| metadata.created.as_deref());
        let mut base = None;
        let mut name = name.to_owned();
        let folders = self.folders().get(&delta.spec)?;
        for (at, folder) in
            folders.iter().enumerate().take_while(|(_, folder)| created <= Some(&folder[..10]))
        {
            let Some(archived) = self.delta(folder, &delta.spec) else { continue };
            let edited = archived.modified.iter().find(|edited| edited.name == name);
            name = archived.former_name(&name).to_owned();
            let Some(edited) = edited else { continue };
            let before = self.before(folder, &folders[at + 1..], &archived, &name, git);
            let is_older = created.is_some_and(|created| created < &folder[..10])
                || match (&before, block) {
                    (Some(before), Some(block)) => {
                        has_none_of(before, edited.content(), block.content())
                    }
                    _ => self.was_saved_before_the_spec(delta),
                };
            if !is_older {
                break;
            }
            base = Some(before.unwrap_or_default());
        }
        base
    }

    /// The texts that archives have given a requirement since it read `start`, oldest first. Each
    /// archive's own base file says which text it replaced.
    pub fn successors(&self, change: &Change, spec: &str, name: &str, start: &str) -> Vec<String> {
        let created = change.metadata.as_ref().and_then(|metadata| metadata.created.as_deref());
        let folders = self.folders().get(spec).into_iter().flatten();
        let mut replacements: Vec<(String, String)> = Vec::new();
        for folder in folders.rev().filter(|folder| created <= Some(&folder[..10])) {
            if let Some(base_file) = self.base_file(folder)
                && let Some(old) = base_file.get(spec, name)
                && let Some(archived) = self.delta(folder, spec)
                && let Some(new) = archived.modified.iter().find(|block| block.name == name)
            {
                replacements.push((old.to_owned(), new.content().to_owned()));
            }
        }
        // Folders of one day are not in the order of archiving, so the chain is followed by text.
        let mut texts: Vec<String> = Vec::new();
        loop {
            let latest = texts.last().map_or(start, String::as_str);
            match replacements.iter().position(|(old, _)| same_words(old, latest)) {
                Some(next) => texts.push(replacements.remove(next).1),
                None => return texts,
            }
        }
    }

    /// The text that an archived delta replaced, taken from its base file, from git, or from an
    /// earlier archive.
    fn before(
        &self,
        folder: &str,
        earlier: &[String],
        archived: &Delta,
        name: &str,
        git: Option<Version>,
    ) -> Option<String> {
        let spec = &archived.spec;
        let base_file = self.base_file(folder);
        let by_git = || {
            let path = &archived.page.path;
            let inputs = git.unwrap_or_else(Version::new);
            let read = |tree: &Tree| text_before_commit(tree, path, spec, name).ok_or(());
            Option::clone(&*self.tree.try_traced((path, name), inputs, read).ok()?)
        };
        let by_archive = || {
            let mut deltas = earlier.iter().filter_map(|folder| self.delta(folder, spec));
            deltas.find_map(|delta| {
                Some(delta.blocks().find(|(_, block)| block.name == name)?.1.content().to_owned())
            })
        };
        base_file
            .and_then(|base_file| base_file.get(spec, name).map(str::to_owned))
            .or_else(by_git)
            .or_else(by_archive)
    }

    /// Compares file times, outside git only. In a repository they show only when a branch was
    /// checked out.
    fn was_saved_before_the_spec(&self, delta: &Delta) -> bool {
        let view = self.tree.view;
        git::top(view.root()).is_none()
            && view.modified(&delta.page.path) < view.modified(&spec_path(&delta.spec))
    }

    fn delta(&self, folder: &str, spec: &str) -> Option<Arc<Delta>> {
        let path = format!("{ARCHIVE}/{folder}/specs/{spec}/spec.md");
        let read = |path: &String| {
            let read = |tree: &Tree| tree.page(path).map(|page| Some(tree.delta(spec, page?)));
            Option::clone(&*self.tree.try_traced(path, (), read).ok()?)
        };
        self.deltas.borrow_mut().entry(path).or_insert_with_key(read).clone()
    }

    fn base_file(&self, folder: &str) -> Option<Arc<BaseFile>> {
        let path = format!("{ARCHIVE}/{folder}/{RECORD}");
        let read = || self.tree.try_traced(&path, (), |tree| BaseFile::read(tree, &path)).ok();
        self.base_files.borrow_mut().entry(folder.to_owned()).or_insert_with(read).clone()
    }

    fn folders(&self) -> &HashMap<String, Vec<String>> {
        self.folders.get_or_init(|| self.tree.traced("archived deltas", (), list))
    }
}

fn list(tree: &Tree) -> HashMap<String, Vec<String>> {
    let deltas = Globs::new([format!("{ARCHIVE}/*/specs/**/spec.md")]).unwrap_or_default();
    let mut folders: HashMap<String, Vec<String>> = HashMap::new();
    for path in tree.view.find(&deltas, &Globs::default()).unwrap_or_default().iter().rev() {
        let parts = path[ARCHIVE.len() + 1..]
            .strip_suffix("/spec.md")
            .and_then(|rest| rest.split_once("/specs/"));
        if let Some((folder, spec)) =
            parts.filter(|(folder, _)| folder.get(..10).is_some_and(date::is_shaped_like_one))
        {
            folders.entry(spec.to_owned()).or_default().push(folder.to_owned());
        }
    }
    folders
}

/// A requirement's text just before the commit that added the archived delta at `path`, if there is
/// such a commit and text. The outer none says that git failed.
fn text_before_commit(tree: &Tree, path: &str, spec: &str, name: &str) -> Option<Option<String>> {
    let root = tree.view.root();
    let commits = git::commits_touching(root, &[path])?.remove(path).unwrap_or_default();
    let Some(commit) = commits.first() else { return Some(None) };
    let bytes = git::blobs(root, &[format!("{commit}^:./{}", spec_path(spec))])?.pop().flatten();
    let spec = bytes.map(|bytes| Spec::parse(MarkdownFile::from_bytes("", &bytes), tree.words));
    Some(spec.and_then(|spec| Some(spec.block(name)?.content().to_owned())))
}
