//! The project as one run finds it: its folder, the files that the run reads, and the record of that.

use std::collections::BTreeSet;
use std::io;
use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex};
use std::time::SystemTime;

use cap_std::fs::Dir;

use super::files::{Files, Folder, Kind};
use super::git::{self, Scope, Settings, StoredFiles};
use super::journal::Journal;
use super::overlay::Unsaved;
use super::sparse::SparseCheckout;
use super::{ClientFs, Error, FactCache, FileChange, WatchSet, lock, path};
use crate::config::STATE_FOLDER;
use crate::text::Source;
use crate::text::encoding::{self, Decoded};

pub struct ProjectFs {
    root: PathBuf,
    /// Where writes are committed.
    pub(super) dir: Dir,
    /// Where reads go: to the same folder, or to what stands in for it.
    pub(super) files: Box<dyn Files>,
    /// What `files` has on top of its source.
    pub(super) unsaved: Unsaved,
    /// The folder itself, whatever stands in for it. Recovery from a crash must see the disk.
    pub(super) folder: Folder,
    /// Git's index, if this is a sparse checkout and so is partly read from that.
    sparse_index: Option<PathBuf>,
    scope: Scope,
    /// Whether the files are those of a commit.
    pub(super) is_revision: bool,
    /// Whether caches that are worked out from these files may be stored in the project.
    pub keeps_caches: bool,
    /// Kept only for a watcher.
    pub(super) watch_set: Option<Arc<WatchSet>>,
    pub(super) facts: Arc<FactCache>,
    sources: Mutex<BTreeSet<String>>,
    /// Set when the files are a client's: the folder itself, and where in it the templates are.
    home: Option<(Box<ProjectFs>, String)>,
}

impl ProjectFs {
    pub fn open(root: &Path) -> io::Result<Self> {
        let dir = Dir::open_ambient_dir(root, cap_std::ambient_authority())?;
        let folder = Folder(dir.try_clone()?);
        let sparse = git::top(root).map(Settings::read).filter(Settings::is_sparse);
        let files: Box<dyn Files> = match sparse {
            Some(_) => Box::new(SparseCheckout::new(root.to_owned(), folder)),
            None => Box::new(folder),
        };
        Ok(Self {
            root: root.to_owned(),
            files,
            unsaved: Unsaved::default(),
            folder: Folder(dir.try_clone()?),
            dir,
            sparse_index: sparse.map(|settings| settings.index_file()),
            scope: Scope::default(),
            is_revision: false,
            keeps_caches: true,
            watch_set: None,
            facts: Arc::default(),
            sources: Mutex::default(),
            home: None,
        })
    }

    /// Under `--staged`, all reads go to the index from here on.
    pub fn within(mut self, scope: &Scope) -> Result<Self, String> {
        if scope.staged {
            self.files = Box::new(StoredFiles::staged(&self.root)?);
        }
        if scope.since.is_some() {
            scope.base(&self.root)?;
        }
        Ok(Self { scope: scope.clone(), ..self })
    }

    /// All reads go to a client's files from here on, but for those that say what may be run.
    pub fn with_client_files(self, client_files: ClientFs) -> io::Result<Self> {
        let home =
            Some((Box::new(Self::open(&self.root)?), client_files.reachable.templates.clone()));
        Ok(Self { files: Box::new(client_files), home, ..self })
    }

    pub fn watched_by(self, watch_set: Option<Arc<WatchSet>>) -> Self {
        if let (Some(watch_set), Some(index)) = (&watch_set, &self.sparse_index) {
            watch_set.note_sparse_checkout(index.clone());
        }
        Self { watch_set, ..self }
    }

    pub fn with_facts(self, facts: Arc<FactCache>) -> Self {
        Self { facts, ..self }
    }

    /// The same working tree, whose reads are noted in another watch set.
    pub(super) fn recording_in(&self, watch_set: &Arc<WatchSet>) -> io::Result<Self> {
        Ok(Self {
            root: self.root.clone(),
            dir: self.dir.try_clone()?,
            folder: Folder(self.dir.try_clone()?),
            files: self.unsaved.over(Box::new(Folder(self.dir.try_clone()?))),
            unsaved: self.unsaved.clone(),
            sparse_index: None,
            scope: Scope::default(),
            is_revision: false,
            keeps_caches: self.keeps_caches,
            watch_set: Some(watch_set.clone()),
            facts: self.facts.clone(),
            sources: Mutex::default(),
            home: None,
        })
    }

    pub fn root(&self) -> &Path {
        &self.root
    }

    pub fn is_remote(&self) -> bool {
        self.home.is_some()
    }

    /// Where git is asked. Empty for a client's files, of which no repository here knows.
    pub fn repository(&self) -> &Path {
        if self.is_remote() { Path::new("") } else { &self.root }
    }

    pub fn scope(&self) -> &Scope {
        &self.scope
    }

    /// One of the project's own files, such as a workflow. These are trusted, so no fence applies.
    pub fn source(&self, path: &str) -> Result<Option<Source>, Error> {
        if let Some((home, templates)) = &self.home
            && (path::below(templates, path).is_none() || !matches!(self.read(path), Ok(Some(_))))
        {
            return home.source(path);
        }
        let real = self.resolve(path)?;
        lock(&self.sources).extend([path.to_owned(), real.clone()]);
        let Some(bytes) = self.read(&real)? else { return Ok(None) };
        Ok(Some(Source::decoded(path, decode_strictly(path, &bytes)?)))
    }

    /// The paths that have been looked for as the project's own files.
    pub fn sources(&self) -> BTreeSet<String> {
        lock(&self.sources).clone()
    }

    /// Whether `path` has been looked for as one of the project's own files.
    pub fn is_source(&self, path: &str) -> bool {
        lock(&self.sources).contains(path)
    }

    /// Replaces one of the project's own files with what `update` gives, keeping its line ends.
    /// No other run commits meanwhile, so `update` may read the file. Returns whether it changed.
    pub fn update_source<E>(
        &self,
        path: &str,
        update: impl FnOnce() -> Result<String, E>,
    ) -> Result<Result<bool, E>, Error> {
        let (journal, real) = (Journal::open(self)?, self.resolve(path)?);
        let before = self.read(&real)?.map(Arc::from);
        let after = match update() {
            Ok(text) => Some(encoding::encode_like(&text, before.as_deref()).into()),
            Err(refusal) => return Ok(Err(refusal)),
        };
        if before == after {
            return Ok(Ok(false));
        }
        self.files.check_changeable(&real)?;
        let change = FileChange { path: real.clone(), before, after, mode_of: real };
        journal.commit_files(&[change])?;
        Ok(Ok(true))
    }

    /// The files at any depth below one of the project's own folders, relative to it and sorted.
    pub fn files_below(&self, folder: &str) -> Result<Vec<String>, Error> {
        if let Some((home, _)) = &self.home {
            return home.files_below(folder);
        }
        let mut files = Vec::new();
        for (name, kind) in self.entries(&self.resolve(folder)?)? {
            if kind == Kind::Folder {
                let nested = self.files_below(&path::join(folder, &name))?;
                files.extend(nested.iter().map(|file| path::join(&name, file)));
            } else {
                files.push(name);
            }
        }
        files.sort();
        Ok(files)
    }

    /// Tells a watcher that the run's result hangs on a file which is not read through the disk.
    pub fn note_outer_file(&self, file: &Path) {
        if let Some(watch_set) = &self.watch_set {
            watch_set.note_outer_file(file, &super::read_outer_file(file));
        }
    }

    /// Makes the state folder on first need, so that a run with nothing to keep leaves no trace.
    pub fn make_state_folder(&self) -> Result<(), Error> {
        let marker = format!("{STATE_FOLDER}/.gitignore");
        if self.dir.metadata(&marker).is_ok_and(|marker| marker.len() > 0) {
            return Ok(());
        }
        self.dir.create_dir_all(STATE_FOLDER).map_err(Error::io("create", STATE_FOLDER))?;
        self.dir.write(&marker, "*\n").map_err(Error::io("write", &marker))
    }

    pub(super) fn resolve(&self, path: &str) -> Result<String, Error> {
        self.noted(self.files.resolve(path), |watch_set, real| watch_set.note_link(path, real))
    }

    pub(super) fn kind(&self, real: &str) -> Result<Option<(Kind, u64)>, Error> {
        self.noted(self.files.kind(real), |watch_set, kind| watch_set.note_kind(real, kind))
    }

    pub(super) fn read(&self, real: &str) -> Result<Option<Vec<u8>>, Error> {
        self.noted(self.files.read(real), |watch_set, bytes| watch_set.note_content(real, bytes))
    }

    pub(super) fn entries(&self, folder: &str) -> Result<Vec<(String, Kind)>, Error> {
        self.noted(self.files.entries(folder), |watch_set, entries| {
            watch_set.note_folder(folder);
            // What a link leads to can appear or go with no change to the link's folder.
            for (name, kind) in entries.iter().flatten().filter(|_| watch_set.is_exact()) {
                if matches!(kind, Kind::LinkedFolder | Kind::Other) {
                    let _ = self.kind(&path::join(folder, name));
                }
            }
        })
    }

    pub(super) fn holds(&self, path: &str) -> bool {
        let holds = self.files.holds(path);
        if let Some(watch_set) = self.watch_set.as_ref().filter(|one| one.is_exact()) {
            watch_set.note_kind(path, &if holds { self.files.kind(path) } else { Ok(None) });
        }
        holds
    }

    fn noted<T>(
        &self,
        result: Result<T, Error>,
        note: impl FnOnce(&WatchSet, &Result<T, Error>),
    ) -> Result<T, Error> {
        if let Some(watch_set) = &self.watch_set {
            note(watch_set, &result);
            if let Err(error) = &result {
                watch_set.note_failure(error);
            }
        }
        result
    }

    pub(super) fn modified(&self, real: &str) -> Option<SystemTime> {
        self.files.modified(real)
    }

    pub(super) fn is_link(&self, path: &str) -> bool {
        self.files.is_link(path)
    }
}

pub(super) fn decode(path: &str, bytes: &[u8]) -> Result<String, Error> {
    decode_strictly(path, bytes).map(|decoded| decoded.text)
}

fn decode_strictly(path: &str, bytes: &[u8]) -> Result<Decoded, Error> {
    let decoded = encoding::decode_strictly(bytes);
    decoded.map_err(|cause| Error::NotText { path: path.to_owned(), cause })
}
