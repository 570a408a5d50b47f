//! Atomic writes: a reader sees the old file or the new one, and a full disk damages neither.

use std::fs::{self, File};
use std::io::{self, Write};
use std::path::{Path, PathBuf};

use tempfile::NamedTempFile;

use super::faults;

/// A file's new content, written beside it. Dropping the draft leaves the file as it was.
pub struct Draft {
    file: NamedTempFile,
    target: PathBuf,
}

impl Draft {
    /// The draft gets the mode of any new file.
    pub fn new(target: &Path, bytes: &[u8]) -> io::Result<Self> {
        Self::with_mode(target, bytes, 0o666)
    }

    /// `mode` applies on Unix, less the umask.
    #[cfg_attr(not(unix), expect(unused_variables))]
    pub fn with_mode(target: &Path, bytes: &[u8], mode: u32) -> io::Result<Self> {
        faults::point()?;
        let mut builder = tempfile::Builder::new();
        builder.prefix(".").suffix(".tmp");
        #[cfg(unix)]
        builder.permissions(std::os::unix::fs::PermissionsExt::from_mode(mode));
        let mut file = builder.tempfile_in(target.parent().unwrap_or(Path::new(".")))?;
        file.as_file_mut().write_all(bytes)?;
        Ok(Self { file, target: target.to_owned() })
    }

    /// Waits until the content is on the disk, for a file that must outlast a power cut.
    pub fn synced(self) -> io::Result<Self> {
        self.file().sync_data()?;
        Ok(self)
    }

    pub fn file(&self) -> &File {
        self.file.as_file()
    }

    /// Puts the draft in the target's place, and returns it still open.
    pub fn replace(self) -> io::Result<File> {
        faults::point()?;
        // On Windows, `persist` cannot replace a file that is open, and `rename` can.
        let (file, path) = self.file.keep()?;
        fs::rename(&path, &self.target).inspect_err(|_| drop(fs::remove_file(&path)))?;
        Ok(file)
    }

    /// Puts the draft in place unless the target exists. Returns whether it did.
    pub fn create(self) -> io::Result<bool> {
        faults::point()?;
        match self.file.persist_noclobber(&self.target) {
            Ok(_) => Ok(true),
            Err(_) if self.target.exists() => Ok(false),
            // Some file systems have neither hard links nor a rename that refuses to replace.
            Err(refusal) => Ok(refusal.file.persist(&self.target).map(|_| true)?),
        }
    }
}
