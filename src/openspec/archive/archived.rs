//! Guesses an entry's base from the archived changes. The archive survives a rebase, a squash, a
//! renamed folder and a shallow clone, all of which make an entry look newer in git than it is.

use std::cell::{OnceCell, RefCell};
use std::collections::HashMap;
use std::sync::Arc;

use super::base_file::{BASE_FILE, BaseFile};
use crate::openspec::parse::{Block, Delta, MarkdownFile, Spec};
use crate::openspec::word_diff::{has_none_of, same_words};
use crate::openspec::{Change, Tree};
use crate::text::date;
use crate::text::glob::{self, Globs};
use crate::workspace::{Version, View, git};

/// The archived changes, read on demand.
pub struct Archives<'a> {
    tree: &'a Tree<'a>,
    listing: OnceCell<Arc<Listing>>,
    /// By folder and spec. Every entry for a spec asks for the same ones.
    read: RefCell<HashMap<(String, String), Arc<ArchivedDelta>>>,
    consulted: RefCell<Consulted>,
}

struct Listing {
    version: Version,
    /// For each spec, the dated folders that hold a delta for it, newest first.
    folders: HashMap<String, Vec<String>>,
}

/// What one archived change has for one spec. A file that cannot be read is none.
struct ArchivedDelta {
    version: Version,
    delta: Option<Arc<Delta>>,
    base_file: Option<BaseFile>,
}

/// The parts of the archive on which some answers rest.
#[derive(Default)]
pub struct Consulted {
    listing: Option<Version>,
    has_failed: bool,
    deltas: HashMap<(String, String), Version>,
}

impl<'a> Archives<'a> {
    pub fn new(tree: &'a Tree<'a>) -> Self {
        let (read, consulted) = Default::default();
        Self { tree, listing: OnceCell::new(), read, consulted }
    }

    /// What has been consulted since the last call.
    pub fn take_consulted(&self) -> Consulted {
        self.consulted.take()
    }

    pub fn is_unchanged(&self, Consulted { listing, has_failed, deltas }: &Consulted) -> bool {
        !has_failed
            && listing.is_none_or(|version| version == self.listing().version)
            && deltas.iter().all(|(key, version)| self.read(key).version == *version)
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
        let created = change.created();
        let mut base = None;
        let mut name = name.to_owned();
        let folders = self.folders(&delta.spec);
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
        let created = change.created();
        let folders = self.folders(spec).iter();
        let mut replacements: Vec<(String, String)> = Vec::new();
        for folder in folders.rev().filter(|folder| created <= Some(&folder[..10])) {
            if let Some(old) = self.replaced(folder, spec, name)
                && let Some(archived) = self.delta(folder, spec)
                && let Some(new) = archived.modified.iter().find(|block| block.name == name)
            {
                replacements.push((old, new.content().to_owned()));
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
        let by_git = || {
            let path = &archived.page.path;
            let inputs = git.unwrap_or_else(Version::new);
            let read = |_: &View| text_before_commit(self.tree, path, spec, name).ok_or(());
            let Ok(text) = self.tree.view.traced_from_git((path, name), inputs, read) else {
                // Git may work next time, so a result that rests on this must not be reused.
                self.consulted.borrow_mut().has_failed = true;
                return None;
            };
            Option::clone(&text)
        };
        let by_archive = || {
            let mut deltas = earlier.iter().filter_map(|folder| self.delta(folder, spec));
            deltas.find_map(|delta| {
                Some(delta.blocks().find(|(_, block)| block.name == name)?.1.content().to_owned())
            })
        };
        self.replaced(folder, spec, name).or_else(by_git).or_else(by_archive)
    }

    /// Compares file times, outside git only. In a repository they show only when a branch was
    /// checked out.
    fn was_saved_before_the_spec(&self, delta: &Delta) -> bool {
        let view = self.tree.view;
        git::top(view.root()).is_none()
            && view.modified(&delta.page.path) < view.modified(&delta.spec_path())
    }

    fn delta(&self, folder: &str, spec: &str) -> Option<Arc<Delta>> {
        self.consult(folder, spec).delta.clone()
    }

    /// The text that an archived change recorded as the one which it replaced.
    fn replaced(&self, folder: &str, spec: &str, name: &str) -> Option<String> {
        self.consult(folder, spec).base_file.as_ref()?.get(spec, name).map(str::to_owned)
    }

    fn folders(&self, spec: &str) -> &[String] {
        let listing = self.listing();
        self.consulted.borrow_mut().listing = Some(listing.version);
        listing.folders.get(spec).map_or(&[], Vec::as_slice)
    }

    fn consult(&self, folder: &str, spec: &str) -> Arc<ArchivedDelta> {
        let key = (folder.to_owned(), spec.to_owned());
        let archived = self.read(&key);
        self.consulted.borrow_mut().deltas.insert(key, archived.version);
        archived
    }

    fn read(&self, key: &(String, String)) -> Arc<ArchivedDelta> {
        if let Some(known) = self.read.borrow().get(key) {
            return known.clone();
        }
        let (folder, spec) = key;
        let archived = self.tree.traced(key, (), |tree| {
            let folder = format!("{}/{folder}", tree.root.archive);
            let page = tree.page(&format!("{folder}/specs/{spec}/spec.md"));
            ArchivedDelta {
                version: Version::new(),
                delta: page.ok().flatten().map(|page| tree.delta(spec, page)),
                base_file: BaseFile::read(tree, &format!("{folder}/{BASE_FILE}")).ok(),
            }
        });
        self.read.borrow_mut().insert(key.clone(), archived.clone());
        archived
    }

    fn listing(&self) -> &Listing {
        self.listing.get_or_init(|| self.tree.traced("archive", (), list))
    }
}

fn list(tree: &Tree) -> Listing {
    let archive = &tree.root.archive;
    let deltas = Globs::new([glob::literal(archive) + "/*/specs/**/spec.md"]).unwrap_or_default();
    let mut folders: HashMap<String, Vec<String>> = HashMap::new();
    for path in tree.view.find(&deltas, &Globs::default()).unwrap_or_default().iter().rev() {
        let parts = path[archive.len() + 1..]
            .strip_suffix("/spec.md")
            .and_then(|rest| rest.split_once("/specs/"));
        if let Some((folder, spec)) =
            parts.filter(|(folder, _)| folder.get(..10).is_some_and(date::is_shaped_like_one))
        {
            folders.entry(spec.to_owned()).or_default().push(folder.to_owned());
        }
    }
    Listing { version: Version::new(), folders }
}

/// A requirement's text just before the commit that added the archived delta at `path`, if there is
/// such a commit and text. The outer `Option` is `None` if git failed.
fn text_before_commit(tree: &Tree, path: &str, spec: &str, name: &str) -> Option<Option<String>> {
    let root = tree.view.root();
    let commits = git::commits_touching(root, &[path])?.remove(path).unwrap_or_default();
    let Some(commit) = commits.first() else { return Some(None) };
    let bytes =
        git::blobs(root, &[format!("{commit}^:./{}", tree.root.spec_path(spec))])?.pop().flatten();
    let spec = bytes.map(|bytes| Spec::parse(MarkdownFile::from_bytes("", &bytes), tree.words));
    Some(spec.and_then(|spec| Some(spec.block(name)?.content().to_owned())))
}
