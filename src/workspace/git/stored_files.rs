//! Reads files from git's object store, by a list of paths and blobs that `index.rs` or
//! `revision.rs` has made. Nothing is stashed or checked out.

use std::collections::{BTreeSet, HashMap};
use std::io::{self, BufRead, BufReader, Read, Write};
use std::path::{Path, PathBuf};
use std::process::{Child, ChildStdin, ChildStdout, Stdio};
use std::sync::{Mutex, OnceLock};

use super::{cannot_start, command, filters};
use crate::storage::lock;
use crate::workspace::files::{Files, Kind, MAX_FILE_SIZE};
use crate::workspace::{Error, path};

pub(super) const SUBMODULE: &str = "160000";
const MAX_LINKS: usize = 40;

/// The files of git's index or of a commit, as a source of [`Files`].
pub struct StoredFiles {
    root: PathBuf,
    listing: Listing,
    entries: HashMap<String, Entry>,
    /// The names in each folder.
    folders: HashMap<String, BTreeSet<String>>,
    /// The name of the clean and smudge filter of each file that has one.
    filters: OnceLock<Result<HashMap<String, String>, String>>,
    sizes: Mutex<Option<Batch>>,
    contents: Mutex<Option<Batch>>,
}

/// Where the list of files came from, for messages.
#[derive(Clone, Copy)]
pub(super) enum Listing {
    Index,
    Revision,
}

enum Entry {
    File(String),
    Link(String),
    Submodule,
}

/// A long-running `git cat-file` process that returns one object after another.
struct Batch {
    child: Child,
    questions: ChildStdin,
    answers: BufReader<ChildStdout>,
}

impl StoredFiles {
    pub(super) fn empty(root: &Path, listing: Listing) -> Self {
        Self {
            root: root.to_owned(),
            listing,
            entries: HashMap::new(),
            folders: HashMap::from([Default::default()]),
            filters: OnceLock::new(),
            sizes: Mutex::default(),
            contents: Mutex::default(),
        }
    }

    pub(super) fn add(&mut self, mut path: &str, mode: &str, blob: &str) {
        let entry = match mode {
            "120000" => Entry::Link(blob.to_owned()),
            SUBMODULE => Entry::Submodule,
            _ => Entry::File(blob.to_owned()),
        };
        self.entries.insert(path.to_owned(), entry);
        while !path.is_empty() {
            let (folder, name) = path::split(path);
            if !self.folders.entry(folder.to_owned()).or_default().insert(name.to_owned()) {
                break;
            }
            path = folder;
        }
    }

    fn unreadable(&self, path: &str) -> impl FnOnce(io::Error) -> Error {
        let action = match self.listing {
            Listing::Index => "read the staged",
            Listing::Revision => "read the committed",
        };
        Error::io(action, path)
    }

    fn size(&self, blob: &str, path: &str) -> Result<u64, Error> {
        self.ask(&self.sizes, "--batch-check", path, |batch| batch.size(blob))
    }

    fn content(&self, blob: &str, path: &str) -> Result<Vec<u8>, Error> {
        let content = self.ask(&self.contents, "--batch", path, |batch| batch.content(blob))?;
        content.ok_or_else(|| Error::TooLarge { path: path.to_owned(), limit: MAX_FILE_SIZE })
    }

    fn filter_of(&self, real: &str) -> Result<Option<&str>, Error> {
        match self.filters.get_or_init(|| filters::of_paths(&self.root, self.entries.keys())) {
            Ok(filters) => Ok(filters.get(real).map(String::as_str)),
            Err(cause) => Err(self.unreadable(real)(io::Error::other(cause.clone()))),
        }
    }

    /// A file's content as it would be checked out.
    fn checked_out(&self, blob: &str, real: &str) -> Result<Vec<u8>, Error> {
        if self.filter_of(real)?.is_none() {
            return self.content(blob, real);
        }
        let smudged = filters::smudged(&self.root, blob, real).map_err(self.unreadable(real))?;
        smudged.ok_or_else(|| Error::TooLarge { path: real.to_owned(), limit: MAX_FILE_SIZE })
    }

    fn checked_out_size(&self, blob: &str, real: &str) -> Result<u64, Error> {
        let Some(filter) = self.filter_of(real)? else { return self.size(blob, real) };
        // Smudging a pointer could download its file.
        if filter == "lfs"
            && let Some(size) = filters::size_in_lfs_pointer(&self.content(blob, real)?)
        {
            return Ok(size);
        }
        Ok(self.checked_out(blob, real)?.len() as u64)
    }

    fn ask<T>(
        &self,
        batch: &Mutex<Option<Batch>>,
        flag: &str,
        path: &str,
        question: impl FnOnce(&mut Batch) -> io::Result<T>,
    ) -> Result<T, Error> {
        let mut slot = lock(batch);
        let attempt = || -> io::Result<T> {
            let mut process = match slot.take() {
                Some(process) => process,
                None => Batch::start(&self.root, flag)?,
            };
            // A process that fails is not put back, as its answers may be out of step.
            let answer = question(&mut process)?;
            *slot = Some(process);
            Ok(answer)
        };
        attempt().map_err(self.unreadable(path))
    }

    fn follow(&self, named: &str, links_left: &mut usize) -> Result<String, Error> {
        if named.is_empty() {
            return Ok(String::new());
        }
        let (folder, name) = path::split(named);
        let folder = self.follow(folder, links_left)?;
        let real = path::join(&folder, name);
        match self.entries.get(&real) {
            Some(Entry::Link(blob)) => {
                let bad = || Error::BadLink(named.to_owned());
                let target = String::from_utf8(self.content(blob, &real)?).map_err(|_| bad())?;
                *links_left = links_left.checked_sub(1).ok_or_else(bad)?;
                let joined = path::normalize(&path::join(&folder, &target)).map_err(|_| bad())?;
                let real = self.follow(&joined, links_left)?;
                if target.starts_with('/') || !self.holds(&real) {
                    return Err(bad());
                }
                Ok(real)
            }
            Some(Entry::Submodule) => Err(match self.listing {
                Listing::Index => Error::Submodule(real),
                Listing::Revision => Error::SubmoduleInRevision(real),
            }),
            _ => Ok(real),
        }
    }
}

impl Files for StoredFiles {
    fn resolve(&self, path: &str) -> Result<String, Error> {
        self.follow(path, &mut { MAX_LINKS })
    }

    fn holds(&self, path: &str) -> bool {
        self.entries.contains_key(path) || self.folders.contains_key(path)
    }

    fn is_link(&self, path: &str) -> bool {
        matches!(self.entries.get(path), Some(Entry::Link(_)))
    }

    fn kind(&self, path: &str) -> Result<Option<(Kind, u64)>, Error> {
        let real = self.resolve(path)?;
        match self.entries.get(&real) {
            Some(Entry::File(blob)) => Ok(Some((Kind::File, self.checked_out_size(blob, &real)?))),
            _ => Ok(self.holds(&real).then_some((Kind::Folder, 0))),
        }
    }

    fn read(&self, path: &str) -> Result<Option<Vec<u8>>, Error> {
        let real = self.resolve(path)?;
        match self.entries.get(&real) {
            Some(Entry::File(blob)) => self.checked_out(blob, &real).map(Some),
            _ if self.holds(&real) => Err(Error::NotAFile(path::or_dot(path).to_owned())),
            _ => Ok(None),
        }
    }

    fn entries(&self, folder: &str) -> Result<Vec<(String, Kind)>, Error> {
        let kind = |path: String| match self.entries.get(&path) {
            None => Kind::Folder,
            Some(Entry::File(_)) => Kind::File,
            // A walk then skips the submodule, unless a glob names it, which is an error.
            Some(Entry::Submodule) => Kind::LinkedFolder,
            Some(Entry::Link(_)) => match self.kind(&path) {
                Ok(Some((Kind::File, _))) => Kind::File,
                Ok(Some(_)) => Kind::LinkedFolder,
                _ => Kind::Other,
            },
        };
        let names = self.folders.get(folder).into_iter().flatten();
        Ok(names.map(|name| (name.clone(), kind(path::join(folder, name)))).collect())
    }
}

impl Batch {
    fn start(root: &Path, flag: &str) -> io::Result<Self> {
        let flag = format!("{flag}=%(objectsize)");
        let mut git = command(root, &["cat-file", &flag]).map_err(io::Error::other)?;
        let spawned = git.stderr(Stdio::null()).spawn();
        let mut child = spawned.map_err(|cause| io::Error::other(cannot_start(cause)))?;
        let pipes = child.stdin.take().zip(child.stdout.take());
        let (questions, answers) = pipes.ok_or(io::ErrorKind::BrokenPipe)?;
        Ok(Self { child, questions, answers: BufReader::new(answers) })
    }

    fn size(&mut self, blob: &str) -> io::Result<u64> {
        self.questions.write_all(format!("{blob}\n").as_bytes())?;
        let mut header = String::new();
        self.answers.read_line(&mut header)?;
        header.trim().parse().map_err(|_| io::Error::other("git does not have its content"))
    }

    /// The blob's content, or `None` if it is too large.
    fn content(&mut self, blob: &str) -> io::Result<Option<Vec<u8>>> {
        let size = self.size(blob)?;
        // A line end follows the content.
        if size > MAX_FILE_SIZE {
            return io::copy(&mut self.answers.by_ref().take(size + 1), &mut io::sink())
                .map(|_| None);
        }
        let mut bytes = vec![0; size as usize + 1];
        self.answers.read_exact(&mut bytes)?;
        bytes.pop();
        Ok(Some(bytes))
    }
}

impl Drop for Batch {
    fn drop(&mut self) {
        let _ = self.child.kill().and_then(|()| self.child.wait());
    }
}
