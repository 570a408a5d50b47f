//! Files that an MCP client has sent, for a server that cannot see its disk.
//!
//! What has not been sent is noted and read as empty, so that one run finds all that it lacks. The
//! result of such a run means nothing, and is thrown away.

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

/// What a client may be asked for.
#[derive(Clone)]
pub struct Reachable {
    globs: Globs,
    /// The paths below which those lie.
    trees: BTreeSet<String>,
    pub templates: String,
}

#[derive(Default, Clone, PartialEq, Serialize)]
pub struct Needs {
    pub files: BTreeSet<String>,
    pub folders: BTreeSet<String>,
}

pub struct ClientFs {
    pub cache: Cache,
    pub reachable: Reachable,
    pub needs: Arc<Mutex<Needs>>,
    /// Called before anything untrue is returned.
    pub on_miss: Box<dyn Fn() + Send + Sync>,
}

impl Reachable {
    pub fn new(config: &Config) -> Result<Self, String> {
        let own = config.permissions.read.iter().chain([&config.paths.templates]);
        let globs = Globs::trees(DEFAULT_FOLDERS.into_iter().chain(own.map(String::as_str)))?;
        Ok(Self {
            trees: globs.bases().collect(),
            globs,
            templates: config.paths.templates.clone(),
        })
    }

    fn check(&self, path: &str) -> Result<(), Error> {
        let what = "outside the folders that a client may send";
        let refusal = || Error::Fenced { path: path.to_owned(), what, list: "read" };
        self.globs.matches(path).then_some(()).ok_or_else(refusal)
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
        let as_folder = || self.cache.below(path).next().map(|_| Kind::Folder);
        self.cache.files.get(path).map(|_| Kind::File).or_else(as_folder)
    }

    /// Whether a tree lies below `folder`, or may.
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
            // The listing that is on its way will say whether there is such a file.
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
            // One that the config names may be a file. The others are asked for when they are entered.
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
