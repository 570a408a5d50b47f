//! Reads one folder of `openspec/changes`: its metadata, deltas and tasks.

use std::collections::HashMap;
use std::sync::Arc;

use super::Tree;
use super::metadata::Metadata;
use super::parse::{Delta, MarkdownFile, Task, TaskFile};
use super::schema::{self, Schema};
use crate::text::{ContentHash, date};
use crate::workspace::{Error, Version};

pub const METADATA: &str = ".openspec.yaml";

pub(super) fn invalid_metadata(why: &str) -> String {
    format!("`{METADATA}` is invalid: {why}")
}

/// One folder of `openspec/changes`, or of its archive.
pub struct Change {
    /// Its id in the whole project: its name, after the path of its package.
    pub id: String,
    /// The name of its folder.
    pub name: String,
    pub version: Version,
    pub folder: String,
    /// The change's files, relative to its folder and without hidden ones.
    pub files: Vec<String>,
    pub(super) metadata: Option<Metadata>,
    pub schema_name: String,
    /// An error if the schema cannot be loaded, or if the metadata that names it is broken.
    pub(super) schema: Result<Arc<Schema>, String>,
    /// Sorted by spec.
    pub deltas: Vec<Arc<Delta>>,
    pub task_files: Vec<TaskFile>,
    /// False if the schema names no existing task file, so that `tasks.md` was read by default.
    pub(super) tasks_follow_schema: bool,
    /// Each file that could not be read, and why. The rest of the change is read without it.
    pub unreadable: Vec<(String, Arc<Error>)>,
}

impl Change {
    /// `parent` is the folder of the active changes, or the archive.
    pub(super) fn load(tree: &Tree, parent: &str, name: &str) -> Result<Self, Error> {
        let folder = format!("{parent}/{name}");
        let files = tree.files_below(&folder)?;
        let mut unreadable = Vec::new();
        let mut page = |file: &str| -> Option<Arc<MarkdownFile>> {
            let path = format!("{folder}/{file}");
            tree.page(&path).map_err(|error| unreadable.push((path, error.into()))).ok()?
        };
        let metadata = page(METADATA).map(|page| Metadata::parse(page.text(page.all())));
        let named = metadata.as_ref().and_then(|metadata| metadata.schema.as_deref());
        let schema_name = named.unwrap_or(tree.settings.default_schema()).to_owned();
        let schema = match metadata.as_ref().and_then(|metadata| metadata.errors.first()) {
            Some(why) => Err(invalid_metadata(why)),
            None => tree.schema(&schema_name).map_err(|error| error.to_string()),
        };
        let deltas = files.iter().filter_map(|file| {
            let spec = file.strip_prefix("specs/")?.strip_suffix("/spec.md")?;
            Some(tree.delta(spec, page(file)?))
        });
        let mut deltas: Vec<Arc<Delta>> = deltas.collect();
        deltas.sort_by(|a, b| a.spec.cmp(&b.spec));
        let tracked = schema.as_ref().ok().and_then(|schema| schema.task_artifact());
        let mut task_paths = tracked
            .map(|artifact| schema::matching(&artifact.generates, &files))
            .unwrap_or_default();
        let tasks_follow_schema = !task_paths.is_empty();
        if !tasks_follow_schema {
            task_paths = schema::matching("tasks.md", &files);
        }
        let task_files =
            task_paths.into_iter().filter_map(|file| page(file)).map(TaskFile::parse).collect();
        Ok(Self {
            id: tree.root.id(name),
            name: name.to_owned(),
            version: Version::new(),
            folder,
            files,
            metadata,
            schema_name,
            schema,
            deltas,
            task_files,
            tasks_follow_schema,
            unreadable,
        })
    }

    /// The day in an archived folder's name.
    pub fn archived_on(&self) -> Option<&str> {
        self.name.get(..10).filter(|_| self.undated_name() != self.name)
    }

    pub fn undated_name(&self) -> &str {
        date::without_date(&self.name)
    }

    pub fn created(&self) -> Option<&str> {
        self.metadata.as_ref()?.created.as_deref()
    }

    pub fn tasks(&self) -> impl Iterator<Item = &Task> {
        self.task_files.iter().flat_map(|file| &file.tasks)
    }

    /// Each task with its file, and with a key that stays the same when the task is renumbered, moved
    /// or ticked.
    pub fn keyed_tasks(&self) -> Vec<(String, &MarkdownFile, &Task)> {
        let mut times: HashMap<String, usize> = HashMap::new();
        let mut keyed = Vec::new();
        for file in &self.task_files {
            for task in &file.tasks {
                let hash = ContentHash::of(task.gist()).short(12);
                let time = *times.entry(hash.clone()).and_modify(|time| *time += 1).or_insert(1);
                let key = if time > 1 { format!("{hash}-{time}") } else { hash };
                keyed.push((key, &*file.page, task));
            }
        }
        keyed
    }

    /// Fails if a file was not read, for a caller whose result would silently lack it.
    pub fn refuse_gaps(&self) -> Result<(), super::Error> {
        if let Some((_, error)) = self.unreadable.first() {
            return Err(super::Error::Workspace(error.clone()));
        }
        self.deltas.iter().try_for_each(|delta| delta.page.refuse_utf16())?;
        Ok(self.task_files.iter().try_for_each(|file| file.page.refuse_utf16())?)
    }

    /// How many tasks are done, and how many there are.
    pub fn progress(&self) -> (usize, usize) {
        (self.tasks().filter(|task| task.done).count(), self.tasks().count())
    }

    /// Whether it has tasks, and all are ticked.
    pub(super) fn is_finished(&self) -> bool {
        let (done, all) = self.progress();
        all > 0 && done == all
    }

    pub(super) fn path(&self, file: &str) -> String {
        format!("{}/{file}", self.folder)
    }

    /// The file on which to report a finding about the whole change.
    pub(super) fn front_page(&self) -> String {
        let proposal = self.files.iter().find(|file| *file == "proposal.md");
        let file = proposal.or(self.files.first()).map(String::as_str);
        let file = file.or(self.metadata.as_ref().map(|_| METADATA));
        file.map_or_else(|| self.folder.clone(), |file| self.path(file))
    }

    pub fn delta(&self, spec: &str) -> Option<&Delta> {
        let found = self.deltas.binary_search_by(|delta| delta.spec.as_str().cmp(spec));
        self.deltas.get(found.ok()?).map(Arc::as_ref)
    }

    pub(super) fn skips_specs(&self) -> bool {
        self.schema.is_ok()
            && self.metadata.as_ref().is_some_and(|metadata| metadata.asks_to_skip_specs)
    }

    pub(super) fn may_retire(&self) -> bool {
        self.schema.is_ok()
            && self.metadata.as_ref().is_some_and(|metadata| metadata.asks_to_retire)
    }
}
