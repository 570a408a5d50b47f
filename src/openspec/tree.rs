//! One `openspec/` folder. Its parts are read when first needed, through the cache of facts.

use std::any::Any;
use std::collections::HashMap;
use std::convert::Infallible;
use std::hash::Hash;
use std::sync::{Arc, Mutex};

use rayon::prelude::*;

use super::archive::hazards::conflicts;
use super::parse::{Delta, Keywords, MarkdownFile, Spec};
use super::schema::Schema;
use super::settings::Settings;
use super::{Change, Root};
use crate::config::{OpenSpecConfig, Rules};
use crate::finding::Finding;
use crate::storage::lock;
use crate::text::ContentHash;
use crate::workspace::{Author, Error, Kind, View, path};

/// One `openspec/` folder. It gives the same spec or schema each time that it is asked.
pub struct Tree<'a> {
    pub(super) view: &'a View,
    pub root: &'a Root,
    pub words: Keywords<'a>,
    pub(super) settings: Arc<Settings>,
    /// The rules of a package that has a `specloom.yaml` of its own.
    pub(super) own_rules: Option<&'a Rules>,
    /// The folders of outer roots whose specs have ids that start with this package's path.
    pub(super) rival_specs: Vec<String>,
    /// The hash of the keywords and the settings, on which any fact may depend.
    setup: ContentHash,
    specs: Mutex<HashMap<String, Option<Arc<Spec>>>>,
    schemas: Mutex<HashMap<String, Result<Arc<Schema>, super::Error>>>,
}

impl<'a> Tree<'a> {
    pub fn open(view: &'a View, root: &'a Root, config: &'a OpenSpecConfig) -> Result<Self, Error> {
        let found =
            view.traced(("settings", &root.folder), (), |view| read_settings(view, root))?;
        let (settings, file_hash) = &*found;
        let words = Keywords(config);
        Ok(Self {
            view,
            root,
            words,
            settings: settings.clone(),
            own_rules: None,
            rival_specs: Vec::new(),
            setup: ContentHash::of_value((words, file_hash)),
            specs: Mutex::default(),
            schemas: Mutex::default(),
        })
    }

    /// The spec's id in the whole project. Where an outer root has a spec of that id, it is the
    /// path of the spec's folder.
    pub fn spec_id(&self, name: &str) -> String {
        let is_taken = |folder: &String| self.view.exists(&format!("{folder}/{name}/spec.md"));
        match self.rival_specs.iter().any(is_taken) {
            true => self.root.spec_folder(name),
            false => self.root.id(name),
        }
    }

    pub fn apply_own_rules(&self, findings: &mut Vec<Finding>) {
        if let Some(rules) = self.own_rules {
            rules.apply_below(&self.root.id(""), findings);
        }
    }

    /// Like [`View::traced`], for a fact that is worked out from a tree.
    pub(super) fn try_traced<T: Any + Send + Sync, E>(
        &self,
        name: impl Hash,
        inputs: impl Hash,
        compute: impl FnOnce(&Tree) -> Result<T, E>,
    ) -> Result<Arc<T>, E> {
        self.view.traced((&self.root.folder, name), (self.setup, inputs), |view| {
            if std::ptr::eq(view, self.view) {
                return compute(self);
            }
            // What this tree has read already would be missing from the trace.
            compute(&Tree { rival_specs: Vec::new(), ..self.seen_in(view) })
        })
    }

    pub(super) fn traced<T: Any + Send + Sync>(
        &self,
        name: impl Hash,
        inputs: impl Hash,
        compute: impl FnOnce(&Tree) -> T,
    ) -> Arc<T> {
        let Ok(value) = self.try_traced(name, inputs, |tree| Ok::<_, Infallible>(compute(tree)));
        value
    }

    /// Like [`View::derived`], for a fact that may depend on the keywords and the settings too.
    pub(super) fn derived<T: Any + Send + Sync>(
        &self,
        name: impl Hash,
        inputs: impl Hash,
        compute: impl FnOnce() -> T,
    ) -> Arc<T> {
        self.view.derived((&self.root.folder, name), (self.setup, inputs), compute)
    }

    /// The folders below `openspec/specs` that hold a `spec.md`, sorted.
    pub fn spec_names(&self) -> Result<Vec<String>, Error> {
        let files =
            self.try_traced("files of specs", (), |tree| tree.files_below(&tree.root.specs))?;
        let mut ids: Vec<_> = files
            .iter()
            .filter_map(|file| file.strip_suffix("/spec.md"))
            .map(str::to_owned)
            .collect();
        ids.sort();
        Ok(ids)
    }

    pub fn spec(&self, id: &str) -> Result<Option<Arc<Spec>>, Error> {
        if let Some(known) = lock(&self.specs).get(id) {
            return Ok(known.clone());
        }
        let spec = self.try_traced(("spec", id), (), |tree| -> Result<_, Error> {
            let Some(page) = tree.page(&tree.root.spec_path(id))? else { return Ok(None) };
            Ok(Some(tree.derived(id, page.version, || Spec::parse(page, tree.words))))
        })?;
        Ok(lock(&self.specs).entry(id.to_owned()).or_insert(Option::clone(&spec)).clone())
    }

    /// The specs with these ids, read on all cores. An id with no spec is left out.
    pub fn specs(&self, ids: Vec<String>) -> Result<Vec<(String, Arc<Spec>)>, Error> {
        let read = |id: String| Ok(self.spec(&id)?.map(|spec| (id, spec)));
        let specs: Vec<Result<_, Error>> = ids.into_par_iter().map(read).collect();
        specs.into_iter().filter_map(Result::transpose).collect()
    }

    pub fn change_names(&self) -> Result<Vec<String>, Error> {
        let folders =
            self.try_traced("folders of changes", (), |tree| tree.folders_in(&tree.root.changes))?;
        // A model must be told the same in every clone, and a branch switch may leave such a folder.
        let is_hidden = |id: &str| {
            self.view.author == Author::Model
                && self.view.is_leftover(&path::join(&self.root.changes, id))
        };
        Ok(folders.iter().filter(|id| *id != "archive" && !is_hidden(id)).cloned().collect())
    }

    /// The active changes, read on all cores.
    pub fn changes(&self) -> Result<Vec<Arc<Change>>, Error> {
        let changes: Vec<_> = self.change_names()?.par_iter().map(|id| self.change(id)).collect();
        // Collecting in two steps makes the error the first one, whichever thread met it.
        changes.into_iter().collect()
    }

    /// The active change with this name, which must be one of [`Tree::change_names`].
    pub fn change(&self, name: &str) -> Result<Arc<Change>, Error> {
        self.try_traced(name, (), |tree| Change::load(tree, &tree.root.changes, name))
    }

    /// The archived changes whose folder's name is `wanted`, sorted by that name.
    pub fn archived(&self, wanted: impl Fn(&str) -> bool) -> Result<Vec<Arc<Change>>, Error> {
        let mut names = self.folders_in(&self.root.archive)?;
        names.retain(|name| wanted(name));
        let load = |name: &String| {
            self.try_traced(("archived", name), (), |tree| {
                Change::load(tree, &tree.root.archive, name)
            })
        };
        names.par_iter().map(load).collect::<Vec<_>>().into_iter().collect()
    }

    /// The same root in another view, or in this one after a write.
    pub fn seen_in<'v>(&'v self, view: &'v View) -> Tree<'v> {
        Tree {
            view,
            settings: self.settings.clone(),
            rival_specs: self.rival_specs.clone(),
            specs: Mutex::default(),
            schemas: Mutex::default(),
            ..*self
        }
    }

    /// The name of a change's schema, or of the one that it would get if it were new.
    pub fn schema_name(&self, change: &str) -> String {
        let exists = self.change_names().is_ok_and(|names| names.iter().any(|one| one == change));
        let existing = exists.then(|| self.change(change).ok()).flatten();
        existing.as_ref().map_or(self.settings.default_schema(), |one| &one.schema_name).to_owned()
    }

    pub fn schema(&self, name: &str) -> Result<Arc<Schema>, super::Error> {
        let mut schemas = lock(&self.schemas);
        schemas
            .entry(name.to_owned())
            .or_insert_with(|| Schema::load(self.view, &self.root.schemas, name))
            .clone()
    }

    pub fn page(&self, path: &str) -> Result<Option<Arc<MarkdownFile>>, Error> {
        read_page(self.view, path)
    }

    /// The delta that `page` holds for the spec with this id.
    pub(super) fn delta(&self, spec: &str, page: Arc<MarkdownFile>) -> Arc<Delta> {
        self.derived((spec, &page.path), page.version, || {
            Delta::parse(spec, page.clone(), self.words)
        })
    }

    /// The names of the folders in `folder`, without links and hidden folders.
    pub(super) fn folders_in(&self, folder: &str) -> Result<Vec<String>, Error> {
        let folders = self.visible(folder)?.into_iter().filter(|(_, kind)| *kind == Kind::Folder);
        Ok(folders.map(|(name, _)| name).collect())
    }

    /// The files below `folder`, relative to it and sorted. Hidden entries and linked folders are
    /// skipped.
    pub(super) fn files_below(&self, folder: &str) -> Result<Vec<String>, Error> {
        let mut files = Vec::new();
        for (name, kind) in self.visible(folder)? {
            match kind {
                Kind::Folder => {
                    let nested = self.files_below(&path::join(folder, &name))?;
                    files.extend(nested.iter().map(|file| path::join(&name, file)));
                }
                Kind::File | Kind::Other => files.push(name),
                Kind::LinkedFolder => {}
            }
        }
        files.sort();
        Ok(files)
    }

    fn is_absent(&self, folder: &str) -> bool {
        let siblings = self.view.list_unfenced(path::split(folder).0);
        siblings.is_ok_and(|siblings| siblings.iter().all(|(path, _)| path != folder))
    }

    fn visible(&self, folder: &str) -> Result<Vec<(String, Kind)>, Error> {
        let entries = match self.view.list(folder) {
            Err(Error::NotFound(_) | Error::NotAFolder(_)) => Vec::new(),
            // Git's rules may ignore a folder that is not there.
            Err(Error::Fenced { .. }) if self.is_absent(folder) => Vec::new(),
            listed => listed?,
        };
        let named = entries.into_iter().map(|(path, kind)| (path::split(&path).1.to_owned(), kind));
        Ok(named.filter(|(name, _)| !name.starts_with('.')).collect())
    }
}

fn read_page(view: &View, path: &str) -> Result<Option<Arc<MarkdownFile>>, Error> {
    view.parsed(path, (), |bytes| MarkdownFile::from_bytes(path, bytes))
}

/// The settings, with the hash of the file that they are from.
fn read_settings(view: &View, root: &Root) -> Result<(Arc<Settings>, Option<ContentHash>), Error> {
    for name in ["config.yaml", "config.yml"] {
        let path = &path::join(&root.folder, name);
        if let Some(page) = read_page(view, path)? {
            let mut settings = Settings::parse(path, &page.text);
            settings.conflicts = conflicts(&page);
            return Ok((Arc::new(settings), Some(ContentHash::of_value((path, &page.text)))));
        }
    }
    Ok(Default::default())
}
