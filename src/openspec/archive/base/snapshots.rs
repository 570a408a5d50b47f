//! Specs, deltas and base files as any revision holds them. Each blob is read and parsed once.

use std::cell::RefCell;
use std::collections::{BTreeMap, HashMap, HashSet};
use std::hash::Hash;
use std::path::PathBuf;
use std::rc::Rc;

use super::entries::{Entry, EntryList};
use super::predecessors::Caches;
use super::touched_requirements;
use super::trace::Revision;
use crate::openspec::archive::base_file::{BaseFile, RECORD};
use crate::openspec::parse::{Delta, MarkdownFile, Spec};
use crate::openspec::tree::{ARCHIVE, ROOT, spec_path};
use crate::openspec::{Change, Tree};
use crate::text::date;
use crate::workspace::git::history::{CommitId, Graph, HistoryError, ObjectReader};
use crate::workspace::{git, path};

/// Where the `openspec` folder is in its repository, which may be a submodule of the project's.
#[derive(Clone)]
pub struct Location {
    pub top: PathBuf,
    folder: String,
    /// The real files of the specs that are reached through a link, by id.
    linked_specs: BTreeMap<String, String>,
    /// The delta files of the active changes.
    deltas: Vec<String>,
}

impl Location {
    /// None outside a repository.
    pub fn find(tree: &Tree, changes: &[Change]) -> Option<Self> {
        let real = |named: &str| {
            let real = tree.view.real_path(named);
            tree.view.root().join(real.as_deref().unwrap_or(named))
        };
        let top = git::top(&real(ROOT))?.to_owned();
        let from_top = |named: &str| real(named).strip_prefix(&top).ok().map(path::from_system);
        let folder = from_top(ROOT)?;
        let ids = changes.iter().flat_map(|change| &change.deltas).map(|delta| &delta.spec);
        let mut linked_specs = BTreeMap::new();
        for id in ids.collect::<HashSet<_>>() {
            if let Some(file) = from_top(&spec_path(id))
                && file != spec_file(&folder, id)
            {
                linked_specs.insert(id.clone(), file);
            }
        }
        let mut location = Self { top, folder, linked_specs, deltas: Vec::new() };
        for delta in changes.iter().flat_map(|change| &change.deltas) {
            location.deltas.push(location.in_repository(&delta.page.path));
        }
        Some(location)
    }

    /// None in a repository with no commit yet.
    pub fn read_graph(&self) -> Result<Option<Graph>, HistoryError> {
        let linked: Vec<String> = self.linked_specs.values().cloned().collect();
        let Some(mut graph) = Graph::read(&self.top, &self.folder, &linked)? else {
            return Ok(None);
        };
        graph.track_sources_of(&self.deltas)?;
        Ok(Some(graph))
    }

    fn in_repository(&self, project_path: &str) -> String {
        path::join(&self.folder, path::below(ROOT, project_path).unwrap_or(project_path))
    }
}

fn spec_file(folder: &str, id: &str) -> String {
    path::join(folder, &format!("specs/{id}/spec.md"))
}

/// A file that may hold entries, or may once have. A misnamed delta counts, since its entries keep
/// their age when the file is put right.
pub struct DeltaFile {
    /// From the top of the repository.
    pub path: String,
    /// The id of the spec that it changes. Empty for a misnamed delta.
    pub spec: String,
    pub spec_path: String,
    /// The id of its change, without the date that archiving puts first.
    pub change: String,
    pub record_path: String,
    /// The name of its folder in the archive, if it is there.
    pub archived_as: Option<String>,
}

impl DeltaFile {
    fn parse(file: &str, folder: &str, location: &Location) -> Option<Self> {
        let below = path::below(folder, file)?;
        let in_archive = below.strip_prefix("changes/archive/");
        let in_changes = in_archive.or(below.strip_prefix("changes/"));
        let (id, inner) = in_changes.unwrap_or(below).split_once('/')?;
        let is_main_spec = in_changes.is_none() && id == "specs";
        let is_prose = ["proposal.md", "design.md", "tasks.md"].contains(&inner);
        if is_main_spec || is_prose || !inner.to_lowercase().ends_with(".md") {
            return None;
        }
        let spec = inner.strip_prefix("specs/").and_then(|rest| rest.strip_suffix("/spec.md"));
        let spec = spec.unwrap_or_default();
        let linked = location.linked_specs.get(spec).cloned();
        Some(Self {
            path: file.to_owned(),
            spec: spec.to_owned(),
            spec_path: linked.unwrap_or_else(|| spec_file(folder, spec)),
            change: without_date(id).to_owned(),
            record_path: format!("{}{RECORD}", file.strip_suffix(inner)?),
            archived_as: in_archive.map(|_| id.to_owned()),
        })
    }

    /// A file that was drafted outside the `openspec` folder. It counts as a misnamed delta.
    fn outside(file: &str, location: &Location) -> Self {
        let folder = file.rsplit_once("/specs/").map_or(path::split(file).0, |(above, _)| above);
        Self {
            path: file.to_owned(),
            spec: String::new(),
            spec_path: spec_file(&location.folder, ""),
            change: without_date(path::split(folder).1).to_owned(),
            record_path: path::join(folder, RECORD),
            archived_as: None,
        }
    }
}

fn without_date(id: &str) -> &str {
    match id.split_at_checked(10) {
        Some((day, rest)) if date::is_shaped_like_one(day) => rest.strip_prefix('-').unwrap_or(id),
        _ => id,
    }
}

/// What the archive holds at one revision.
pub struct Archive {
    pub folders: HashSet<String>,
    /// The ids of the changes in those folders.
    pub changes: HashSet<String>,
}

pub type Cache<K, V> = RefCell<HashMap<K, V>>;

/// Reads and caches the OpenSpec files of any commit, and of the uncommitted state.
pub struct Snapshots<'a> {
    pub tree: &'a Tree<'a>,
    pub graph: Graph,
    /// The delta files of every commit and of the active changes, by path.
    pub files: BTreeMap<String, Rc<DeltaFile>>,
    /// The same files by the id of their spec, and by the id of their change.
    files_by_spec: HashMap<String, Vec<Rc<DeltaFile>>>,
    files_by_change: HashMap<String, Vec<Rc<DeltaFile>>>,
    /// For each spec, the names that the active changes modify or remove.
    touched_names: HashMap<&'a str, HashSet<&'a str>>,
    pub predecessor_caches: Caches,
    /// By revision and path.
    entry_lists: Cache<(Revision, String), Rc<EntryList>>,
    location: Location,
    active: HashMap<String, &'a Delta>,
    objects: RefCell<ObjectReader>,
    deltas: Cache<String, Rc<Delta>>,
    records: Cache<String, Rc<BaseFile>>,
    /// By blob and name. Whole specs are too large to keep in every version.
    requirements: Cache<(String, String), Option<Rc<str>>>,
    ancestors: Cache<Revision, Rc<Vec<bool>>>,
    archives: Cache<Revision, Rc<Archive>>,
}

impl<'a> Snapshots<'a> {
    pub fn new(
        tree: &'a Tree<'a>,
        changes: &'a [Change],
        location: Location,
        graph: Graph,
    ) -> Self {
        let mut active = HashMap::new();
        let mut touched_names: HashMap<&str, HashSet<&str>> = HashMap::new();
        for change in changes {
            for delta in &change.deltas {
                active.insert(location.in_repository(&delta.page.path), delta);
                let names = touched_requirements(delta).flat_map(|touched| touched.names());
                touched_names.entry(&delta.spec).or_default().extend(names);
            }
        }
        let mut files = BTreeMap::new();
        for file in graph.paths().chain(active.keys().map(String::as_str)) {
            let mut folders = graph.folders.iter();
            if let Some(parsed) = folders.find_map(|one| DeltaFile::parse(file, one, &location)) {
                files.insert(file.to_owned(), Rc::new(parsed));
            }
        }
        for file in &graph.outside_files {
            files.insert(file.clone(), Rc::new(DeltaFile::outside(file, &location)));
        }
        let mut files_by_spec: HashMap<String, Vec<_>> = HashMap::new();
        let mut files_by_change: HashMap<String, Vec<_>> = HashMap::new();
        for file in files.values() {
            files_by_spec.entry(file.spec.clone()).or_default().push(file.clone());
            files_by_change.entry(file.change.clone()).or_default().push(file.clone());
        }
        Self {
            files_by_spec,
            files_by_change,
            touched_names,
            predecessor_caches: Caches::default(),
            entry_lists: Cache::default(),
            tree,
            graph,
            files,
            active,
            objects: RefCell::new(ObjectReader::new(&location.top)),
            location,
            deltas: Cache::default(),
            records: Cache::default(),
            requirements: Cache::default(),
            ancestors: Cache::default(),
            archives: Cache::default(),
        }
    }

    pub fn file_of(&self, delta: &Delta) -> Option<&Rc<DeltaFile>> {
        self.files.get(&self.location.in_repository(&delta.page.path))
    }

    pub fn files_for_spec(&self, spec: &str) -> &[Rc<DeltaFile>] {
        self.files_by_spec.get(spec).map_or(&[], Vec::as_slice)
    }

    pub fn files_of_change(&self, change: &str) -> &[Rc<DeltaFile>] {
        self.files_by_change.get(change).map_or(&[], Vec::as_slice)
    }

    pub fn is_active(&self, file: &DeltaFile) -> bool {
        self.active.contains_key(&file.path)
    }

    pub fn parents(&self, revision: Revision) -> &[CommitId] {
        match revision {
            Revision::Commit(commit) => &self.graph.commit(commit).parents,
            Revision::Uncommitted => &self.graph.heads,
        }
    }

    /// For each commit, whether it is `revision` or one of its ancestors.
    pub fn ancestors(&self, revision: Revision) -> Rc<Vec<bool>> {
        let mut cache = self.ancestors.borrow_mut();
        let found = cache.entry(revision).or_insert_with(|| match revision {
            Revision::Commit(commit) => self.graph.reachable_from(&[commit]).into(),
            Revision::Uncommitted => self.graph.reachable_from(&self.graph.heads).into(),
        });
        found.clone()
    }

    pub fn archive(&self, revision: Revision) -> Rc<Archive> {
        let list = || {
            let folders: HashSet<String> = match revision {
                // If the listing fails, archived entries count as moved, which errs towards older bases.
                Revision::Uncommitted => {
                    self.tree.folders_in(ARCHIVE).into_iter().flatten().collect()
                }
                Revision::Commit(commit) => {
                    let archived = self.files.values().filter(|file| file.archived_as.is_some());
                    let held =
                        archived.filter(|file| self.graph.blob_at(commit, &file.path).is_some());
                    held.filter_map(|file| file.archived_as.clone()).collect()
                }
            };
            let changes = folders.iter().map(|folder| without_date(folder).to_owned()).collect();
            Rc::new(Archive { folders, changes })
        };
        self.archives.borrow_mut().entry(revision).or_insert_with(list).clone()
    }

    /// When an uncommitted delta was last saved, in seconds since 1970.
    pub fn saved_time(&self, file: &DeltaFile) -> Option<i64> {
        let delta = self.active.get(&file.path)?;
        let time = self.tree.view.modified(&delta.page.path)?;
        time.duration_since(std::time::UNIX_EPOCH).ok()?.as_secs().try_into().ok()
    }

    /// Applies `read` to a delta, if `revision` has the file. Of the uncommitted files, only those
    /// of active changes are seen.
    pub fn with_delta<T>(
        &self,
        revision: Revision,
        file: &DeltaFile,
        read: impl FnOnce(&Delta) -> T,
    ) -> Result<Option<T>, HistoryError> {
        let Revision::Commit(commit) = revision else {
            return Ok(self.active.get(&file.path).map(|delta| read(delta)));
        };
        let Some(blob) = self.graph.blob_at(commit, &file.path) else { return Ok(None) };
        let delta = cached(&self.deltas, blob.to_owned(), || {
            let bytes = self.objects.borrow_mut().read(blob, &file.path)?;
            let delta = Delta::parse("", MarkdownFile::from_bytes("", &bytes), self.tree.words);
            // A file that is not named like a delta is usually prose, and rightly has no section.
            if !file.spec.is_empty() && delta.first_heading().is_none() {
                self.check_decoded(commit, blob, &file.path, &bytes)?;
            }
            Ok(delta)
        })?;
        Ok(Some(read(&delta)))
    }

    pub fn entries(
        &self,
        revision: Revision,
        file: &Rc<DeltaFile>,
    ) -> Result<Rc<EntryList>, HistoryError> {
        let entry = |names: [&str; 2], wording: Option<&str>, is_addition| Entry {
            revision,
            file: file.clone(),
            names: names.map(str::to_owned),
            wording: wording.map(Rc::from),
            is_addition,
        };
        cached(&self.entry_lists, (revision, file.path.clone()), || {
            let mut list = EntryList::default();
            self.with_delta(revision, file, |delta| {
                for touched in touched_requirements(delta) {
                    list.push(entry(touched.names(), touched.wording(), false));
                }
                for block in &delta.added {
                    list.push(entry([&block.name; 2], Some(block.content()), true));
                }
            })?;
            Ok(list)
        })
    }

    /// The base file beside a delta in a commit. A damaged one counts as empty.
    pub fn base_file(
        &self,
        commit: CommitId,
        file: &DeltaFile,
    ) -> Result<Rc<BaseFile>, HistoryError> {
        let Some(blob) = self.graph.blob_at(commit, &file.record_path) else {
            return Ok(Rc::new(BaseFile::empty()));
        };
        cached(&self.records, blob.to_owned(), || {
            let bytes = self.objects.borrow_mut().read(blob, &file.record_path)?;
            if let Ok(parsed) = BaseFile::parse("", &String::from_utf8_lossy(&bytes)) {
                return Ok(parsed);
            }
            self.check_decoded(commit, blob, &file.record_path, &bytes)?;
            Ok(BaseFile::empty())
        })
    }

    /// The text that `revision` has for the requirement that `entry` names.
    pub fn requirement(
        &self,
        revision: Revision,
        entry: &Entry,
    ) -> Result<Option<Rc<str>>, HistoryError> {
        for name in &entry.names {
            if let Some(text) = self.requirement_named(revision, &entry.file, name)? {
                return Ok(Some(text));
            }
        }
        Ok(None)
    }

    pub fn requirement_named(
        &self,
        revision: Revision,
        file: &DeltaFile,
        name: &str,
    ) -> Result<Option<Rc<str>>, HistoryError> {
        let text_in = |spec: &Spec, name: &str| spec.block(name).map(|one| one.content().into());
        let Revision::Commit(commit) = revision else {
            // A spec that cannot be read has a finding of its own, and no archive gets this far.
            let spec = self.tree.spec(&file.spec).ok().flatten();
            return Ok(spec.and_then(|spec| text_in(&spec, name)));
        };
        let Some(blob) = self.graph.blob_at(commit, &file.spec_path) else { return Ok(None) };
        let key = |name: &str| (blob.to_owned(), name.to_owned());
        if let Some(known) = self.requirements.borrow().get(&key(name)) {
            return Ok(known.clone());
        }
        let bytes = self.objects.borrow_mut().read(blob, &file.spec_path)?;
        let spec = Spec::parse(MarkdownFile::from_bytes("", &bytes), self.tree.words);
        if spec.purpose.is_none() && spec.requirements.is_none() {
            self.check_decoded(commit, blob, &file.spec_path, &bytes)?;
        }
        // The other entries for this spec are likely to ask about the same version.
        let touched = self.touched_names.get(file.spec.as_str()).into_iter().flatten().copied();
        let mut cache = self.requirements.borrow_mut();
        for name in touched.chain([name]) {
            cache.entry(key(name)).or_insert_with(|| text_in(&spec, name));
        }
        Ok(text_in(&spec, name))
    }

    /// Tells a file that really has no OpenSpec content from one that a git filter left encoded.
    fn check_decoded(
        &self,
        commit: CommitId,
        blob: &str,
        path: &str,
        content: &[u8],
    ) -> Result<(), HistoryError> {
        let commit = &self.graph.commit(commit).hash;
        self.objects.borrow_mut().check_decoded(commit, blob, path, content)
    }
}

/// The value for `key`, which is loaded on first use. An error is not kept.
pub fn cached<K: Eq + Hash, T>(
    cache: &Cache<K, Rc<T>>,
    key: K,
    load: impl FnOnce() -> Result<T, HistoryError>,
) -> Result<Rc<T>, HistoryError> {
    if let Some(known) = cache.borrow().get(&key) {
        return Ok(known.clone());
    }
    let value = Rc::new(load()?);
    cache.borrow_mut().insert(key, value.clone());
    Ok(value)
}
