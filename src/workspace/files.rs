//! The [`Files`] trait, which is a run's source of files, and its implementation for the project's
//! folder. The folder is opened as a capability, so no path or link can leave the root.

use std::io::{self, ErrorKind, Read};
use std::path::Path;
use std::time::SystemTime;

use cap_std::fs::{Dir, OpenOptions};

use super::{Error, path};

pub const MAX_FILE_SIZE: u64 = 64 << 20;
const SEPARATOR: char = std::path::MAIN_SEPARATOR;

/// Reads a file that the user has named, which may be outside the project or be a pipe.
pub fn read_outer_file(path: &Path) -> io::Result<Vec<u8>> {
    let mut bytes = Vec::new();
    std::fs::File::open(path)?.take(MAX_FILE_SIZE + 1).read_to_end(&mut bytes)?;
    if bytes.len() as u64 > MAX_FILE_SIZE {
        let limit = MAX_FILE_SIZE >> 20;
        return Err(io::Error::other(format!("it is larger than the limit of {limit} MiB")));
    }
    Ok(bytes)
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Kind {
    File,
    Folder,
    /// A link to a folder of the project. Walks enter it only when a glob names it.
    LinkedFolder,
    /// A link that cannot be followed, a socket or a device.
    Other,
}

/// A read-only source of files: the project's folder, git's index, a commit, what an MCP client has
/// sent, or one of those under an overlay.
///
/// A parameter called `real` is a path that [`Files::resolve`] has returned.
pub trait Files: Send + Sync {
    /// `path` with its links followed, so that the path policy judges the file that is really
    /// touched.
    fn resolve(&self, path: &str) -> Result<String, Error>;
    /// Whether anything exists at `path`, even a broken link.
    fn holds(&self, path: &str) -> bool;
    fn is_link(&self, path: &str) -> bool;
    /// The kind of entry at `real` and a file's size in bytes, or `None` if nothing is there.
    fn kind(&self, real: &str) -> Result<Option<(Kind, u64)>, Error>;
    fn read(&self, real: &str) -> Result<Option<Vec<u8>>, Error>;
    /// What a folder holds; nothing if it is absent.
    fn entries(&self, folder: &str) -> Result<Vec<(String, Kind)>, Error>;
    fn size(&self, real: &str) -> u64 {
        self.kind(real).ok().flatten().map_or(0, |(_, size)| size)
    }
    fn modified(&self, _real: &str) -> Option<SystemTime> {
        None
    }
    /// A fingerprint of a file's metadata, which changes whenever its content may have. `None` if
    /// only reading the file can tell.
    fn stamp(&self, _path: &str) -> Option<[u8; 32]> {
        None
    }
    /// Refuses a file that can be read from here, but must not be replaced or removed.
    fn check_changeable(&self, _real: &str) -> Result<(), Error> {
        Ok(())
    }
    /// Whether every read goes to the project's folder or to unsaved text, so that the disk's stamps vouch for it.
    fn is_working_tree(&self) -> bool {
        false
    }
}

pub(super) struct Folder(pub Dir);

impl Folder {
    /// A fast path for `resolve`: one system call, where following links takes several for each
    /// segment.
    #[cfg(target_os = "linux")]
    fn is_free_of_links(&self, path: &str) -> bool {
        use rustix::fs::{Mode, OFlags, ResolveFlags, openat2};
        let (flags, rules) =
            (OFlags::PATH | OFlags::CLOEXEC, ResolveFlags::NO_SYMLINKS | ResolveFlags::BENEATH);
        let is_normal = path.split('/').all(|segment| !matches!(segment, "" | "." | ".."));
        is_normal
            && matches!(
                openat2(&self.0, path, flags, Mode::empty(), rules),
                Ok(_) | Err(rustix::io::Errno::NOENT)
            )
    }

    #[cfg(not(target_os = "linux"))]
    fn is_free_of_links(&self, _path: &str) -> bool {
        false
    }
}

impl Files for Folder {
    fn is_working_tree(&self) -> bool {
        true
    }

    fn resolve(&self, path: &str) -> Result<String, Error> {
        if path.is_empty() || self.is_free_of_links(path) {
            return Ok(path.to_owned());
        }
        let cause = match self.0.canonicalize(path) {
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

    fn modified(&self, real: &str) -> Option<SystemTime> {
        Some(self.0.metadata(real).ok()?.modified().ok()?.into_std())
    }

    #[cfg(unix)]
    fn stamp(&self, path: &str) -> Option<[u8; 32]> {
        use rustix::fs::{AtFlags, FileType, statat};
        /// A newer file gets no stamp: a second edit within one tick of the file system's clock
        /// would leave its times unchanged.
        const SETTLED_SECONDS: i128 = 2;
        let found = statat(&self.0, path, AtFlags::SYMLINK_NOFOLLOW).ok()?;
        let now = i128::from(SystemTime::UNIX_EPOCH.elapsed().ok()?.as_secs());
        let is_settled = now - i128::from(found.st_mtime.max(found.st_ctime)) > SETTLED_SECONDS;
        let time = |seconds: i128, nanos: i128| seconds * 1_000_000_000 + nanos;
        let parts = [
            found.st_size.into(),
            found.st_ino.into(),
            time(found.st_mtime.into(), found.st_mtime_nsec.into()),
            time(found.st_ctime.into(), found.st_ctime_nsec.into()),
        ];
        let stamp = parts.map(|part: i128| (part as u64).to_le_bytes());
        let is_plain = FileType::from_raw_mode(found.st_mode).is_file();
        if !is_plain || !is_settled {
            return None;
        }
        stamp.as_flattened().try_into().ok()
    }

    /// Windows has no time that programs cannot set, so this trusts the size and the other times, as git does.
    #[cfg(windows)]
    fn stamp(&self, path: &str) -> Option<[u8; 32]> {
        let found = self.0.symlink_metadata(path).ok().filter(|found| found.is_file())?;
        let (created, modified) =
            (found.created().ok()?.into_std(), found.modified().ok()?.into_std());
        if created.max(modified).elapsed().ok()? < super::COARSEST_TIME {
            return None;
        }
        let nanos = |time: SystemTime| {
            Some(time.duration_since(SystemTime::UNIX_EPOCH).ok()?.as_nanos() as u64)
        };
        [found.len(), nanos(created)?, nanos(modified)?, 0]
            .map(u64::to_le_bytes)
            .as_flattened()
            .try_into()
            .ok()
    }

    /// One system call for a plain file that a walk has found, where `kind` takes three.
    #[cfg(unix)]
    fn size(&self, real: &str) -> u64 {
        use rustix::fs::{AtFlags, FileType, statat};
        match statat(&self.0, real, AtFlags::SYMLINK_NOFOLLOW) {
            Ok(found) if FileType::from_raw_mode(found.st_mode).is_file() => found.st_size as u64,
            _ => self.kind(real).ok().flatten().map_or(0, |(_, size)| size),
        }
    }

    fn holds(&self, path: &str) -> bool {
        self.0.symlink_metadata(path).is_ok()
    }

    fn is_link(&self, path: &str) -> bool {
        self.0.symlink_metadata(path).is_ok_and(|found| found.is_symlink())
    }

    fn kind(&self, real: &str) -> Result<Option<(Kind, u64)>, Error> {
        match self.0.metadata(path::or_dot(real)) {
            Ok(found) if found.is_file() => Ok(Some((Kind::File, found.len()))),
            Ok(found) if found.is_dir() => Ok(Some((Kind::Folder, 0))),
            Ok(_) => Ok(Some((Kind::Other, 0))),
            Err(cause) if is_absent(&cause) => Ok(None),
            Err(cause) => Err(Error::io("read", real)(cause)),
        }
    }

    fn read(&self, real: &str) -> Result<Option<Vec<u8>>, Error> {
        let not_a_file = || Error::NotAFile(path::or_dot(real).to_owned());
        let mut options = OpenOptions::new();
        // Opening a pipe would otherwise wait for ever.
        #[cfg(unix)]
        cap_std::fs::OpenOptionsExt::custom_flags(
            &mut options,
            rustix::fs::OFlags::NONBLOCK.bits() as i32,
        );
        let file = match self.0.open_with(path::or_dot(real), options.read(true)) {
            Ok(file) => file,
            Err(cause) if is_absent(&cause) => return Ok(None),
            Err(_) if self.kind(real)?.is_some_and(|(kind, _)| kind != Kind::File) => {
                return Err(not_a_file());
            }
            Err(cause) => return Err(Error::io("read", real)(cause)),
        };
        let found = file.metadata().map_err(Error::io("read", real))?;
        if !found.is_file() {
            return Err(not_a_file());
        }
        if found.len() > MAX_FILE_SIZE {
            return Err(Error::TooLarge { path: real.to_owned(), limit: MAX_FILE_SIZE });
        }
        let mut bytes = Vec::with_capacity(found.len() as usize + 1);
        file.take(u64::MAX).read_to_end(&mut bytes).map_err(Error::io("read", real))?;
        Ok(Some(bytes))
    }

    /// A name that is not Unicode is listed with replacement characters, so that reading it fails
    /// visibly.
    fn entries(&self, folder: &str) -> Result<Vec<(String, Kind)>, Error> {
        let list = || -> io::Result<Vec<(String, Kind)>> {
            let mut entries = Vec::new();
            for entry in self.0.read_dir(path::or_dot(folder))? {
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

pub(super) fn is_absent(cause: &io::Error) -> bool {
    matches!(cause.kind(), ErrorKind::NotFound | ErrorKind::NotADirectory)
}
