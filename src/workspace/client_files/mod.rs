//! Files that an MCP client has sent, for a server that cannot see the client's disk.
//!
//! A file that has not been sent is noted as needed and read as empty, so that one run finds
//! everything that is missing. The result of such a run is discarded.

mod cache;

use std::collections::{BTreeMap, BTreeSet};
use std::sync::{Arc, Mutex};

use serde::Serialize;

use super::files::{Files, Kind};
use super::{Error, lock, path};
use crate::config::Config;
use crate::text::glob::Globs;

pub use cache::{Batch, Cache};

const DEFAULT_FOLDERS: [&str; 3] = ["openspec", ".adr", "specs"];

/// The paths that a client may be asked to send.
#[derive(Clone)]
pub struct Reachable {
    globs: Globs,
    /// The base paths of `globs`: every match lies at or below one of them.
    trees: BTreeSet<String>,
    pub templates: String,
}

/// The files and folder listings that a run needed and the client has not sent.
#[derive(Default, Clone, PartialEq, Serialize)]
pub struct Needs {
    pub files: BTreeSet<String>,
    pub folders: BTreeSet<String>,
}

/// A source of files that reads a client's cache, and records what is missing from it.
pub struct ClientFs {
    pub cache: Cache,
    pub reachable: Reachable,
    pub needs: Arc<Mutex<Needs>>,
    /// Called on a cache miss, before a placeholder is returned.
    pub on_miss: Box<dyn Fn() + Send + Sync>,
}

impl Reachable {
    pub fn new(config: &Config) -> Result<Self, String> {
        let roots = config.openspec.chosen_roots.iter().flat_map(Globs::patterns);
        let own = config.permissions.read.iter().chain([&config.paths.templates]).chain(roots);
        let globs = Globs::trees(DEFAULT_FOLDERS.into_iter().chain(own.map(String::as_str)))?;
        Ok(Self {
            trees: globs.bases().collect(),
            globs,
            templates: config.paths.templates.clone(),
        })
    }

    fn check(&self, path: &str) -> Result<(), Error> {
        if self.globs.matches(path) {
            return Ok(());
        }
        let what = "outside the folders that a client may send";
        Err(Error::Fenced { path: path.to_owned(), what, list: "read" })
    }

    /// The outermost tree that holds `path`.
    fn tree_of(&self, path: &str) -> Option<&String> {
        self.trees.iter().find(|tree| path::within(tree, path))
    }
}

impl Needs {
    pub fn is_empty(&self) -> bool {
        self.files.is_empty() && self.folders.is_empty()
    }
}

impl ClientFs {
    fn need_listing(&self, folder: &str) {
        if self.cache.knows_all_in(folder) {
            return;
        }
        (self.on_miss)();
        let folders = &mut lock(&self.needs).folders;
        if !folders.iter().any(|asked| asked == "." || path::within(asked, folder)) {
            folders.retain(|asked| !path::within(folder, asked));
            folders.insert(path::or_dot(folder).to_owned());
        }
    }

    fn known_kind(&self, path: &str) -> Option<Kind> {
        if self.cache.files.contains_key(path) {
            Some(Kind::File)
        } else if self.cache.below(path).next().is_some() {
            Some(Kind::Folder)
        } else {
            None
        }
    }

    /// Whether a reachable tree lies below `folder`.
    fn leads_to_a_tree(&self, folder: &str) -> bool {
        self.reachable.trees.iter().any(|tree| path::below(folder, tree).is_some())
    }
}

impl Files for ClientFs {
    fn resolve(&self, path: &str) -> Result<String, Error> {
        Ok(path.to_owned())
    }

    fn holds(&self, path: &str) -> bool {
        self.known_kind(path).is_some()
    }

    fn is_link(&self, _: &str) -> bool {
        false
    }

    fn kind(&self, real: &str) -> Result<Option<(Kind, u64)>, Error> {
        let content = self.cache.files.get(real).and_then(|entry| entry.content.as_ref());
        match (self.known_kind(real), self.reachable.tree_of(real)) {
            (Some(kind), _) => {
                return Ok(Some((kind, content.map_or(0, |bytes| bytes.len() as u64))));
            }
            (None, Some(tree))
                if !self.cache.knows_all_in(real) && !self.cache.absent.contains(real) =>
            {
                self.need_listing(tree);
            }
            (None, None) if real.is_empty() || self.leads_to_a_tree(real) => {
                return Ok(Some((Kind::Folder, 0)));
            }
            (None, None) => self.reachable.check(real)?,
            (None, Some(_)) => {}
        }
        Ok(None)
    }

    fn size(&self, real: &str) -> u64 {
        self.read(real).ok().flatten().map_or(0, |bytes| bytes.len() as u64)
    }

    fn read(&self, real: &str) -> Result<Option<Vec<u8>>, Error> {
        self.reachable.check(real)?;
        let entry = self.cache.files.get(real);
        match entry.map(|entry| &entry.content) {
            Some(Some(bytes)) => return Ok(Some(bytes.to_vec())),
            None if self.holds(real) => return Err(Error::NotAFile(real.to_owned())),
            None if self.cache.knows_all_in(real) || self.cache.absent.contains(real) => {
                return Ok(None);
            }
            // A listing that is already requested will say whether the file exists.
            None if lock(&self.needs).folders.iter().any(|asked| path::within(asked, real)) => {
                return Ok(None);
            }
            _ => {}
        }
        (self.on_miss)();
        lock(&self.needs).files.insert(real.to_owned());
        Ok(entry.map(|_| Vec::new()))
    }

    fn entries(&self, folder: &str) -> Result<Vec<(String, Kind)>, Error> {
        let first = |rest: &str| match rest.split_once('/') {
            Some((name, _)) => (name.to_owned(), Kind::Folder),
            None => (rest.to_owned(), Kind::File),
        };
        let mut entries: BTreeMap<String, Kind> = self.cache.below(folder).map(first).collect();
        if let Some(tree) = self.reachable.tree_of(folder) {
            if !self.cache.knows_all_in(folder) {
                self.need_listing(tree);
            }
            return Ok(entries.into_iter().collect());
        }
        if !self.leads_to_a_tree(folder) {
            self.reachable.check(folder)?;
        }
        for tree in self.reachable.trees.iter().filter(|tree| !self.cache.knows_all_in(tree)) {
            let Some((name, kind)) = path::below(folder, tree).map(first) else { continue };
            // A tree from `permissions.read` may be a file, so ask now. The other trees are
            // folders, and are requested when they are entered.
            if kind == Kind::File
                && !DEFAULT_FOLDERS.contains(&tree.as_str())
                && *tree != self.reachable.templates
            {
                self.need_listing(tree);
            }
            entries.entry(name).or_insert(Kind::Folder);
        }
        Ok(entries.into_iter().collect())
    }
}
