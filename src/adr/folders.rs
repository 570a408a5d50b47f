//! Finds the folders that hold records, and the records in them. A subfolder of one is called an
//! area.

use std::collections::BTreeSet;

use super::name::{self, Name};
use super::pointers;
use super::record::Record;
use crate::layout;
use crate::workspace::{Kind, View, path};

const NAMES: [&str; 11] = [
    "adr",
    "adrs",
    "decisions",
    "decision-log",
    "decision-records",
    "design-decisions",
    "architecture-decisions",
    "architecture-decision-record",
    "architecture-decision-records",
    "architectural-decisions",
    "architectural-decision-records",
];
/// A folder name that holds records in some projects, and numbered chapters in others.
const SHARED_NAME: &str = "architecture";
/// How many levels below the root a folder is looked for.
const DEPTH: usize = 6;

/// The patterns that are searched, to show to someone whose records were not found.
pub fn searched() -> Vec<String> {
    let folders = NAMES.iter().chain(&[SHARED_NAME]).map(|name| format!("**/{name}"));
    folders.chain(["**/.adr"].into_iter().chain(pointers::FILES).map(str::to_owned)).collect()
}

/// The record folders, for the path policy.
pub fn writable_folders(view: &View, _config: &crate::config::Config) -> Vec<String> {
    let Found { mut folders, main, .. } = Found::search(view);
    folders.extend(main);
    // Records at the root must not open the whole project to writes.
    folders.remove("");
    Vec::from_iter(folders)
}

/// The record folders of a project, and the files in them by kind.
#[derive(Default)]
pub struct Found {
    pub folders: BTreeSet<String>,
    /// The folder that a pointer file at the root names first. It need not exist.
    pub main: Option<String>,
    pub records: Vec<Record>,
    pub templates: Vec<Record>,
    pub indexes: Vec<Record>,
    /// Pointer files and folders that could not be read, each with the cause.
    pub unreadable: Vec<(String, String)>,
}

impl Found {
    pub fn search(view: &View) -> Self {
        let mut found = Self::default();
        let mut named = BTreeSet::new();
        let mut pointed = BTreeSet::new();
        let mut linked = Vec::new();
        let mut shared = Vec::new();
        let mut waiting = vec![(String::new(), 1)];
        while let Some((folder, depth)) = waiting.pop() {
            // Ignore a folder that cannot be listed. If it is named for records, `add` reports it.
            for (entry, kind) in view.list_where(&folder, may_lead_to_records).unwrap_or_default() {
                let name = path::split(&entry).1;
                if kind == Kind::File {
                    if pointers::FILES.contains(&name) {
                        pointed.extend(found.follow(view, &entry));
                    }
                    continue;
                }
                let name = layout::plain_name(name);
                let is_named = NAMES.contains(&&*name);
                if kind == Kind::LinkedFolder && is_named {
                    linked.push(entry);
                } else if kind == Kind::Folder && !layout::is_foreign(&name) {
                    if is_named {
                        named.insert(entry.clone());
                    }
                    if name == SHARED_NAME {
                        shared.push(entry.clone());
                    }
                    if depth < DEPTH {
                        waiting.push((entry, depth + 1));
                    }
                }
            }
        }
        // Add folders in order of path, so that a folder comes before the areas in it.
        for folder in named.union(&pointed) {
            found.add(view, folder, pointed.contains(folder));
        }
        for folder in &shared {
            found.add_shared(view, folder);
        }
        // Follow a link only as a last resort, since it usually leads to a folder that was found
        // already.
        if found.folders.is_empty()
            && let Some(folder) = linked.first()
        {
            found.add(view, folder, false);
        }
        found
    }

    fn follow(&mut self, view: &View, pointer: &str) -> Vec<String> {
        let folders = pointers::read(view, pointer).unwrap_or_else(|cause| {
            self.unreadable.push((pointer.to_owned(), cause));
            Vec::new()
        });
        if self.main.is_none() && !pointer.contains('/') {
            self.main = folders.first().cloned();
        }
        folders
    }

    /// The record folder that holds `path`. If records lie at the project's root, its subfolders do
    /// not count.
    pub fn folder_of(&self, path: &str) -> Option<&String> {
        let mut above = path::upwards(path).filter(|folder| !folder.is_empty() || path.is_empty());
        above.find_map(|folder| self.folders.get(folder))
    }

    /// Reads a folder and its areas. Unless `is_declared`, the folder counts only if it holds
    /// records, a template or just an index.
    pub fn add(&mut self, view: &View, folder: &str, is_declared: bool) {
        if self.folder_of(folder).is_some() || matches!(view.info(folder), Ok(None)) {
            return;
        }
        let counts = |found: &Self| found.records.len() + found.templates.len();
        let before = counts(self);
        let indexes = self.indexes.len();
        let files = self.files_in(view, folder, !folder.is_empty());
        for file in &files {
            self.sort_in(view, file);
        }
        let holds_only_an_index = files.len() == 1 && self.indexes.len() > indexes;
        if is_declared || holds_only_an_index || counts(self) > before {
            self.folders.insert(folder.to_owned());
        }
    }

    fn add_shared(&mut self, view: &View, folder: &str) {
        if self.folder_of(folder).is_some() {
            return;
        }
        let mut own = Self::default();
        for file in own.files_in(view, folder, false) {
            own.sort_in(view, &file);
        }
        own.records.retain(|record| {
            let Record { name, .. } = record;
            name.series().contains("adr") || name.has_id() && record.reads_like_one()
        });
        if !own.records.is_empty() {
            self.folders.insert(folder.to_owned());
            self.records.append(&mut own.records);
            self.templates.append(&mut own.templates);
            self.indexes.append(&mut own.indexes);
        }
    }

    fn files_in(&mut self, view: &View, folder: &str, with_areas: bool) -> Vec<String> {
        let mut files = Vec::new();
        let mut waiting = vec![folder.to_owned()];
        while let Some(folder) = waiting.pop() {
            let entries = view.list(&folder).unwrap_or_else(|error| {
                self.unreadable.push((folder, error.to_string()));
                Vec::new()
            });
            for (entry, kind) in entries {
                match kind {
                    Kind::Folder if with_areas && !entry.ends_with("/node_modules") => {
                        waiting.push(entry)
                    }
                    Kind::File | Kind::Other => files.push(entry),
                    Kind::Folder | Kind::LinkedFolder => {}
                }
            }
        }
        files
    }

    fn sort_in(&mut self, view: &View, file: &str) {
        let (folder, file_name) = path::split(file);
        let Some((stem, _)) = name::split_ending(file_name) else { return };
        let name = Name::parse(stem);
        let is_template =
            name.is_template() || path::split(folder).1 == "templates" && !name.has_id();
        let text = match name::is_markdown(file) {
            true => text_of(view, file),
            false if name.has_id() && !is_template => Err(format!("`{file}` is not Markdown")),
            false => return,
        };
        let record = Record::parse(file, text.as_deref().unwrap_or_default());
        let record = Record { unreadable: text.err(), ..record };
        // `._0001-x.md` is what macOS leaves beside a file.
        let is_record = !stem.starts_with('.')
            && (name.has_id() || record.unreadable.is_some() || record.reads_like_one());
        if is_template {
            self.templates.push(record);
        } else if name.is_index() && !(is_record && record.name.has_id()) {
            self.indexes.push(record);
        } else if is_record {
            self.records.push(record);
        }
    }
}

fn may_lead_to_records(entry: &str, kind: Kind) -> bool {
    kind != Kind::File || pointers::FILES.contains(&path::split(entry).1)
}

fn text_of(view: &View, file: &str) -> Result<String, String> {
    let text = view.peek_text(file).map_err(|error| error.to_string())?;
    if text.contains('\r') && !text.trim_end().contains('\n') {
        return Err(format!("`{file}` ends its lines with CR alone; save it with LF or CRLF"));
    }
    Ok(text)
}
