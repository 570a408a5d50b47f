//! The project's folder, opened as a capability: no path or link given to it can leave the root.

use std::io::{self, ErrorKind, Read};
use std::path::{Path, PathBuf};
use std::time::SystemTime;

use cap_std::fs::Dir;

use super::{Error, path};
use crate::config::STATE_FOLDER;
use crate::text::{Source, encoding};

pub const MAX_FILE_SIZE: u64 = 64 << 20;

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Kind {
    File,
    Folder,
    /// A link to a folder of the project. Walks enter it only when a glob names it.
    LinkedFolder,
    /// A link that cannot be followed, a socket or a device.
    Other,
}

pub struct Disk {
    root: PathBuf,
    pub(super) dir: Dir,
}

impl Disk {
    pub fn open(root: &Path) -> io::Result<Self> {
        let dir = Dir::open_ambient_dir(root, cap_std::ambient_authority())?;
        Ok(Self { root: root.to_owned(), dir })
    }

    pub fn root(&self) -> &Path {
        &self.root
    }

    /// One of the project's own files, such as a workflow. These are trusted, so no fence applies.
    pub fn source(&self, path: &str) -> Result<Option<Source>, Error> {
        let Some(bytes) = self.read(&self.resolve(path)?)? else { return Ok(None) };
        Ok(Some(Source::new(path, decode(path, &bytes)?)))
    }

    /// The files at any depth below one of the project's own folders, relative to it and sorted.
    pub fn files_below(&self, folder: &str) -> Result<Vec<String>, Error> {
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

    /// Makes the state folder on first need, so that a run with nothing to keep leaves no trace.
    pub fn make_state_folder(&self) -> Result<(), Error> {
        let marker = format!("{STATE_FOLDER}/.gitignore");
        if self.dir.metadata(&marker).is_ok_and(|marker| marker.len() > 0) {
            return Ok(());
        }
        self.dir.create_dir_all(STATE_FOLDER).map_err(Error::io("create", STATE_FOLDER))?;
        self.dir.write(&marker, "*\n").map_err(Error::io("write", &marker))
    }

    /// `path` with its links followed, so that the fence judges the file that is really touched.
    pub(super) fn resolve(&self, path: &str) -> Result<String, Error> {
        if path.is_empty() {
            return Ok(String::new());
        }
        let cause = match self.dir.canonicalize(path) {
            Ok(real) => return path::normalize(&real.to_string_lossy().replace(SEPARATOR, "/")),
            Err(cause) => cause,
        };
        if self.is_link(path) {
            return Err(Error::BadLink(path.to_owned()));
        }
        let (folder, name) = path::split(path);
        let folder = self.resolve(folder)?;
        if is_absent(&cause) {
            Ok(path::join(&folder, name))
        } else {
            Err(Error::io("open", path)(cause))
        }
    }

    pub(super) fn modified(&self, real: &str) -> Option<SystemTime> {
        Some(self.dir.metadata(real).ok()?.modified().ok()?.into_std())
    }

    pub(super) fn is_link(&self, path: &str) -> bool {
        self.dir.symlink_metadata(path).is_ok_and(|found| found.is_symlink())
    }

    pub(super) fn kind(&self, real: &str) -> Result<Option<(Kind, u64)>, Error> {
        match self.dir.metadata(path::or_dot(real)) {
            Ok(found) if found.is_file() => Ok(Some((Kind::File, found.len()))),
            Ok(found) if found.is_dir() => Ok(Some((Kind::Folder, 0))),
            Ok(_) => Ok(Some((Kind::Other, 0))),
            Err(cause) if is_absent(&cause) => Ok(None),
            Err(cause) => Err(Error::io("read", real)(cause)),
        }
    }

    pub(super) fn read(&self, real: &str) -> Result<Option<Vec<u8>>, Error> {
        // Looked at before it is opened, as opening a pipe would wait for ever.
        let size = match self.kind(real)? {
            None => return Ok(None),
            Some((Kind::File, size)) if size <= MAX_FILE_SIZE => size,
            Some((Kind::File, _)) => {
                return Err(Error::TooLarge { path: real.to_owned(), limit: MAX_FILE_SIZE });
            }
            Some(_) => return Err(Error::NotAFile(path::or_dot(real).to_owned())),
        };
        let mut bytes = Vec::with_capacity(size as usize);
        match self.dir.open(real).and_then(|mut file| file.read_to_end(&mut bytes)) {
            Ok(_) => Ok(Some(bytes)),
            Err(cause) if is_absent(&cause) => Ok(None),
            Err(cause) => Err(Error::io("read", real)(cause)),
        }
    }

    /// What a folder holds; nothing if it is absent. A name that is not Unicode comes out with
    /// replacement characters, so that it is listed, and reading it fails.
    pub(super) fn entries(&self, folder: &str) -> Result<Vec<(String, Kind)>, Error> {
        let list = || -> io::Result<Vec<(String, Kind)>> {
            let mut entries = Vec::new();
            for entry in self.dir.read_dir(path::or_dot(folder))? {
                let entry = entry?;
                let name = entry.file_name().to_string_lossy().into_owned();
                let kind = match entry.file_type()? {
                    plain if plain.is_file() => Kind::File,
                    plain if plain.is_dir() => Kind::Folder,
                    other => match self.kind(&path::join(folder, &name)) {
                        Ok(Some((Kind::Folder, _))) if other.is_symlink() => Kind::LinkedFolder,
                        Ok(Some((kind, _))) => kind,
                        _ => Kind::Other,
                    },
                };
                entries.push((name, kind));
            }
            Ok(entries)
        };
        match list() {
            Err(cause) if is_absent(&cause) => Ok(Vec::new()),
            listed => listed.map_err(Error::io("list", path::or_dot(folder))),
        }
    }
}

const SEPARATOR: char = std::path::MAIN_SEPARATOR;

pub(super) fn decode(path: &str, bytes: &[u8]) -> Result<String, Error> {
    encoding::decode(bytes).map_err(|cause| Error::NotText { path: path.to_owned(), cause })
}

pub(super) fn is_absent(cause: &io::Error) -> bool {
    matches!(cause.kind(), ErrorKind::NotFound | ErrorKind::NotADirectory)
}
