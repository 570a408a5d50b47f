//! The `openspec/` folder. Specs and schemas are read when first needed, and once.

use std::cell::{OnceCell, RefCell};
use std::collections::HashMap;
use std::rc::Rc;

use super::Change;
use super::archive::hazards::conflicts;
use super::parse::{Keywords, MarkdownFile, Spec};
use super::schema::Schema;
use super::settings::Settings;
use crate::config::OpenSpecWords;
use crate::text::format::suggest;
use crate::workspace::{Error, Kind, View, path};

pub const ROOT: &str = "openspec";
pub const SPECS: &str = "openspec/specs";
pub const CHANGES: &str = "openspec/changes";
pub const ARCHIVE: &str = "openspec/changes/archive";
pub const CLI_LOCK: &str = "openspec/changes/archive/.openspec-archive.lock";

/// A project's `openspec/` folder, with a cache of the specs and schemas read from it.
pub struct Tree<'a> {
    pub(super) view: &'a View,
    pub words: Keywords<'a>,
    pub(super) settings: Settings,
    specs: RefCell<HashMap<String, Option<Rc<Spec>>>>,
    schemas: RefCell<HashMap<String, Result<Rc<Schema>, String>>>,
    is_locked: OnceCell<bool>,
}

pub fn spec_path(id: &str) -> String {
    format!("{SPECS}/{id}/spec.md")
}

impl<'a> Tree<'a> {
    pub fn open(view: &'a View, words: &'a OpenSpecWords) -> Result<Self, Error> {
        let mut tree = Self {
            view,
            words: Keywords(words),
            settings: Settings::default(),
            specs: RefCell::default(),
            schemas: RefCell::default(),
            is_locked: OnceCell::new(),
        };
        for path in ["openspec/config.yaml", "openspec/config.yml"] {
            if let Some(page) = tree.page(path)? {
                tree.settings = Settings::parse(path, page.text(page.all()));
                tree.settings.conflicts = conflicts(&page);
                break;
            }
        }
        Ok(tree)
    }

    /// The folders below `openspec/specs` that hold a `spec.md`, sorted.
    pub fn spec_ids(&self) -> Result<Vec<String>, Error> {
        let files = self.files_below(SPECS)?;
        let mut ids: Vec<_> = files
            .iter()
            .filter_map(|file| file.strip_suffix("/spec.md"))
            .map(str::to_owned)
            .collect();
        ids.sort();
        Ok(ids)
    }

    pub fn spec(&self, id: &str) -> Result<Option<Rc<Spec>>, Error> {
        if let Some(known) = self.specs.borrow().get(id) {
            return Ok(known.clone());
        }
        let spec = self.page(&spec_path(id))?.map(|page| Rc::new(Spec::parse(page, self.words)));
        self.specs.borrow_mut().insert(id.to_owned(), spec.clone());
        Ok(spec)
    }

    pub fn change_ids(&self) -> Result<Vec<String>, Error> {
        let mut ids = self.folders_in(CHANGES)?;
        ids.retain(|id| id != "archive");
        Ok(ids)
    }

    pub fn changes(&self) -> Result<Vec<Change>, Error> {
        self.each_change()?.collect()
    }

    /// Reads the active changes one at a time, for a caller that need not hold them all.
    pub fn each_change(&self) -> Result<impl Iterator<Item = Result<Change, Error>>, Error> {
        Ok(self.change_ids()?.into_iter().map(|id| Change::load(self, &id)))
    }

    /// Whether the OpenSpec CLI is archiving.
    pub(super) fn is_locked(&self) -> bool {
        *self.is_locked.get_or_init(|| self.view.exists(CLI_LOCK))
    }

    /// The active change with this id or path. If there is none, the error suggests an id.
    pub fn change(&self, id: &str) -> Result<Change, String> {
        let id = id.trim_end_matches('/');
        let id = path::below(CHANGES, id).unwrap_or(id);
        known("change", id, &self.change_ids()?)?;
        Ok(Change::load(self, id)?)
    }

    /// The ids of all specs, or just `only` if there is such a spec.
    pub fn chosen_spec_ids(&self, only: Option<&str>) -> Result<Vec<String>, String> {
        let ids = self.spec_ids()?;
        only.map_or_else(
            || Ok(ids.clone()),
            |id| known("spec", id, &ids).map(|()| vec![id.to_owned()]),
        )
    }

    /// The name of a change's schema, or of the one that it would get if it were new.
    pub fn schema_name(&self, change: Option<&str>) -> String {
        let existing = change.and_then(|id| self.change(id).ok());
        existing
            .map_or_else(|| self.settings.default_schema().to_owned(), |change| change.schema_name)
    }

    pub fn schema(&self, name: &str) -> Result<Rc<Schema>, String> {
        let mut schemas = self.schemas.borrow_mut();
        schemas
            .entry(name.to_owned())
            .or_insert_with(|| Schema::load(self.view, name).map(Rc::new))
            .clone()
    }

    pub(super) fn page(&self, path: &str) -> Result<Option<MarkdownFile>, Error> {
        Ok(self.view.peek_bytes(path)?.map(|bytes| MarkdownFile::from_bytes(path, &bytes)))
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

    fn visible(&self, folder: &str) -> Result<Vec<(String, Kind)>, Error> {
        let entries = match self.view.list(folder) {
            Err(Error::NotFound(_) | Error::NotAFolder(_)) => Vec::new(),
            listed => listed?,
        };
        let named = entries.into_iter().map(|(path, kind)| (path::split(&path).1.to_owned(), kind));
        Ok(named.filter(|(name, _)| !name.starts_with('.')).collect())
    }
}

fn known(noun: &str, id: &str, ids: &[String]) -> Result<(), String> {
    if ids.iter().any(|known| known == id) {
        Ok(())
    } else {
        Err(format!("there is no {noun} `{id}`; {}", suggest(id, ids)))
    }
}
