//! Specs, deltas and base files as any revision holds them. Each blob is read and parsed once.

use std::cell::{Cell, RefCell};
use std::collections::{HashMap, HashSet};
use std::convert::Infallible;
use std::hash::Hash;
use std::sync::{Arc, Mutex};

use super::committed::Committed;
use super::entries::{Entry, EntryList};
use super::location::DeltaFile;
use super::predecessors::Sources;
use super::touched_requirements;
use super::trace::Revision;
use crate::openspec::archive::base_file::BaseFile;
use crate::openspec::parse::{Delta, MarkdownFile, Spec};
use crate::openspec::{Change, Tree};
use crate::storage::lock;
use crate::text::ContentHash;
use crate::text::date::without_date;
use crate::workspace::git::history::{CommitId, HistoryError, ObjectReader};

/// What the archive holds at one revision.
pub struct Archive {
    pub folders: HashSet<String>,
    /// The ids of the changes in those folders.
    pub changes: HashSet<String>,
}

pub type Cache<K, V> = Mutex<HashMap<K, V>>;

/// What has been worked out about single revisions.
#[derive(Default)]
pub struct RevisionCaches {
    /// By revision and path.
    entry_lists: Cache<(Revision, String), Arc<EntryList>>,
    ancestors: Cache<Revision, Arc<Vec<bool>>>,
    archives: Cache<Revision, Arc<Archive>>,
    /// By parent and child: the entries that the parent has in a file and the child does not.
    pub departures: Cache<(CommitId, Revision), Arc<EntryList>>,
}

/// Reads and caches the OpenSpec files of any commit, and of the uncommitted state.
pub struct Snapshots<'a> {
    pub tree: &'a Tree<'a>,
    pub git: Arc<Committed>,
    /// For each spec, the names that the active changes modify or remove.
    touched_names: HashMap<&'a str, HashSet<&'a str>>,
    active: HashMap<String, &'a Delta>,
    uncommitted: RevisionCaches,
    /// By spec.
    pub sources: Cache<String, Arc<Sources>>,
    objects: RefCell<ObjectReader>,
    /// The hash of all that a committed entry's trace can learn of the uncommitted files: which
    /// changes are in the archive, and which requirements the active ones name.
    pub layout: ContentHash,
    /// Counts the uncommitted entries that were new or edited. The search for their past looks at
    /// other files than their own.
    pub edited_entries: Cell<usize>,
}

impl<'a> Snapshots<'a> {
    pub fn new(tree: &'a Tree<'a>, changes: &'a [Arc<Change>], git: Arc<Committed>) -> Self {
        let mut active = HashMap::new();
        let mut touched_names: HashMap<&str, HashSet<&str>> = HashMap::new();
        let mut named = Vec::new();
        for delta in changes.iter().flat_map(|change| &change.deltas) {
            active.insert(git.location.in_repository(&delta.page.path), &**delta);
            let touched = || touched_requirements(delta).flat_map(|touched| touched.names());
            touched_names.entry(&delta.spec).or_default().extend(touched());
            let added = delta.added.iter().map(|block| block.name.as_str());
            named.push(touched().chain(added).collect::<Vec<_>>());
        }
        Self {
            tree,
            touched_names,
            active,
            uncommitted: RevisionCaches::default(),
            sources: Cache::default(),
            edited_entries: Cell::new(0),
            objects: RefCell::new(ObjectReader::new(&git.location.top)),
            layout: ContentHash::of_value((git.version, archived_folders(tree), named)),
            git,
        }
    }

    /// The caches for `revision`. Those of a commit outlast the run.
    pub fn caches(&self, revision: Revision) -> &RevisionCaches {
        match revision {
            Revision::Commit(_) => &self.git.caches,
            Revision::Uncommitted => &self.uncommitted,
        }
    }

    pub fn file_of(&self, delta: &Delta) -> Option<&Arc<DeltaFile>> {
        self.git.files.get(&self.git.location.in_repository(&delta.page.path))
    }

    pub fn files_for_spec(&self, spec: &str) -> &[Arc<DeltaFile>] {
        self.git.files_by_spec.get(spec).map_or(&[], Vec::as_slice)
    }

    pub fn files_of_change(&self, change: &str) -> &[Arc<DeltaFile>] {
        self.git.files_by_change.get(change).map_or(&[], Vec::as_slice)
    }

    pub fn is_active(&self, file: &DeltaFile) -> bool {
        self.active.contains_key(&file.path)
    }

    pub fn parents(&self, revision: Revision) -> &[CommitId] {
        match revision {
            Revision::Commit(commit) => &self.git.graph.commit(commit).parents,
            Revision::Uncommitted => &self.git.graph.heads,
        }
    }

    /// For each commit, whether it is `revision` or one of its ancestors.
    pub fn ancestors(&self, revision: Revision) -> Arc<Vec<bool>> {
        let graph = &self.git.graph;
        let Ok(found) =
            cached::<_, _, Infallible>(&self.caches(revision).ancestors, revision, || {
                Ok(match revision {
                    Revision::Commit(commit) => graph.reachable_from(&[commit]),
                    Revision::Uncommitted => graph.reachable_from(&graph.heads),
                })
            });
        found
    }

    pub fn archive(&self, revision: Revision) -> Arc<Archive> {
        let Ok(found) =
            cached::<_, _, Infallible>(&self.caches(revision).archives, revision, || {
                let folders: HashSet<String> = match revision {
                    Revision::Uncommitted => archived_folders(self.tree).iter().cloned().collect(),
                    Revision::Commit(commit) => {
                        let archived =
                            self.git.files.values().filter(|file| file.archived_as.is_some());
                        let held = archived
                            .filter(|file| self.git.graph.blob_at(commit, &file.path).is_some());
                        held.filter_map(|file| file.archived_as.clone()).collect()
                    }
                };
                let changes =
                    folders.iter().map(|folder| without_date(folder).to_owned()).collect();
                Ok(Archive { folders, changes })
            });
        found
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
        let Some(blob) = self.git.graph.blob_at(commit, &file.path) else { return Ok(None) };
        let delta = cached(&self.git.deltas, blob.to_owned(), || {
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
        file: &Arc<DeltaFile>,
    ) -> Result<Arc<EntryList>, HistoryError> {
        let entry = |names: [&str; 2], wording: Option<&str>, is_addition| Entry {
            revision,
            file: file.clone(),
            names: names.map(str::to_owned),
            wording: wording.map(Arc::from),
            is_addition,
        };
        cached(&self.caches(revision).entry_lists, (revision, file.path.clone()), || {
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
    ) -> Result<Arc<BaseFile>, HistoryError> {
        let Some(blob) = self.git.graph.blob_at(commit, &file.base_file_path) else {
            return Ok(Arc::new(BaseFile::empty()));
        };
        cached(&self.git.base_files, blob.to_owned(), || {
            let bytes = self.objects.borrow_mut().read(blob, &file.base_file_path)?;
            if let Ok(parsed) = BaseFile::parse("", &String::from_utf8_lossy(&bytes)) {
                return Ok(parsed);
            }
            self.check_decoded(commit, blob, &file.base_file_path, &bytes)?;
            Ok(BaseFile::empty())
        })
    }

    /// The text that `revision` has for the requirement that `entry` names.
    pub fn requirement(
        &self,
        revision: Revision,
        entry: &Entry,
    ) -> Result<Option<Arc<str>>, HistoryError> {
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
    ) -> Result<Option<Arc<str>>, HistoryError> {
        // An author sees a requirement even where the spec's sections hide it from OpenSpec.
        let text_in = |spec: &Spec, name: &str| {
            let hidden = || spec.all_blocks(self.tree.words).iter().rfind(|one| one.name == name);
            spec.block(name).or_else(|| hidden().map(Arc::as_ref)).map(|one| one.content().into())
        };
        let Revision::Commit(commit) = revision else {
            // A spec that cannot be read has a finding of its own, and no archive gets this far.
            let spec = self.tree.spec(&file.spec).ok().flatten();
            return Ok(spec.and_then(|spec| text_in(&spec, name)));
        };
        let Some(blob) = self.git.graph.blob_at(commit, &file.spec_path) else { return Ok(None) };
        let key = |name: &str| (blob.to_owned(), name.to_owned());
        if let Some(known) = lock(&self.git.requirements).get(&key(name)) {
            return Ok(known.clone());
        }
        let bytes = self.objects.borrow_mut().read(blob, &file.spec_path)?;
        let spec = Spec::parse(MarkdownFile::from_bytes("", &bytes), self.tree.words);
        if spec.purpose.is_none() && spec.requirements.is_none() {
            self.check_decoded(commit, blob, &file.spec_path, &bytes)?;
        }
        // The other entries for this spec are likely to ask about the same version.
        let touched = self.touched_names.get(file.spec.as_str()).into_iter().flatten().copied();
        let mut cache = lock(&self.git.requirements);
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
        let commit = &self.git.graph.commit(commit).hash;
        self.objects.borrow_mut().check_decoded(commit, blob, path, content)
    }
}

/// If the listing fails, archived entries count as moved, which errs towards older bases.
fn archived_folders(tree: &Tree) -> Arc<Vec<String>> {
    tree.try_traced("archived folders", (), |tree| tree.folders_in(&tree.root.archive))
        .unwrap_or_default()
}

/// The value for `key`, which is loaded on first use. An error is not kept.
pub fn cached<K: Eq + Hash, T, E>(
    cache: &Cache<K, Arc<T>>,
    key: K,
    load: impl FnOnce() -> Result<T, E>,
) -> Result<Arc<T>, E> {
    if let Some(known) = lock(cache).get(&key) {
        return Ok(known.clone());
    }
    let value = Arc::new(load()?);
    lock(cache).insert(key, value.clone());
    Ok(value)
}
