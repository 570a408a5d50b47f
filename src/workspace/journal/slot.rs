//! One file's place in the journal, and swapping the two.

use std::io::{self, ErrorKind, Write};

use cap_std::fs::{Dir, OpenOptions};

use super::{Entry, FOLDER};
use crate::storage::faults;
use crate::text::ContentHash;
use crate::workspace::{ProjectFs, path};

/// Stands for the hash of a folder, a link, or a file that cannot be read. It equals no real one.
const NOT_A_FILE: &str = "not a file";

pub struct Slot<'a> {
    dir: &'a Dir,
    pub entry: &'a Entry,
    in_journal: String,
    /// Where the slot lies if its file is on another device than the journal.
    beside_target: String,
}

impl<'a> Slot<'a> {
    pub fn new(disk: &'a ProjectFs, index: usize, entry: &'a Entry) -> Self {
        let beside_target = format!("{}.specloom-new", entry.path);
        Self { dir: &disk.dir, entry, in_journal: format!("{FOLDER}/{index}"), beside_target }
    }

    /// Writes the new content through to the disk, with the mode of the file `mode_of`.
    pub fn stage(&self, bytes: &[u8], mode_of: &str) -> io::Result<()> {
        write_new(self.dir, &self.in_journal, bytes, mode_of)
    }

    /// The hash of what the slot holds.
    pub fn content(&self) -> Option<String> {
        self.hash(self.path())
    }

    /// The hash of what the project's file holds.
    pub fn target_content(&self) -> Option<String> {
        self.hash(&self.entry.path)
    }

    pub fn is_swapped(&self) -> bool {
        self.content() != self.entry.after
    }

    pub fn is_beside_target(&self) -> bool {
        self.path() == self.beside_target
    }

    /// Gives the file what the slot holds, and the slot what the file holds. Either may be absent.
    pub fn swap(&self) -> io::Result<()> {
        match self.swap_at(self.path()) {
            Err(cause) if cause.kind() == ErrorKind::CrossesDevices => {
                self.remove_from_tree();
                if self.holds(&self.in_journal) {
                    move_file(self.dir, &self.in_journal, &self.beside_target)?;
                }
                self.swap_at(&self.beside_target)
            }
            swapped => swapped,
        }
    }

    fn swap_at(&self, slot: &str) -> io::Result<()> {
        faults::point()?;
        let target = &self.entry.path;
        if !self.holds(slot) {
            return match self.dir.rename(target, self.dir, slot) {
                Err(_) if !self.holds(target) => Ok(()),
                moved => moved,
            };
        }
        create_folders_of(self.dir, target)?;
        match rename_to_free_name(self.dir, slot, target) {
            Err(cause) if cause.kind() == ErrorKind::AlreadyExists => {}
            placed => return placed,
        }
        match rename_atomically(self.dir, slot, target, Rename::Exchange) {
            Err(cause) if cause.kind() == ErrorKind::Unsupported => self.swap_in_steps(slot),
            exchanged => exchanged,
        }
    }

    /// For file systems that cannot exchange two names, such as NFS. The file is absent for a moment.
    fn swap_in_steps(&self, slot: &str) -> io::Result<()> {
        let (target, aside) = (&self.entry.path, format!("{slot}.old"));
        self.dir.rename(target, self.dir, &aside)?;
        let placed = faults::point().and_then(|()| rename_to_free_name(self.dir, slot, target));
        self.finish_swap()?;
        placed
    }

    /// Ends a swap in steps, which a crash may have cut short: forwards if the slot has been emptied
    /// into the file, and else backwards.
    pub fn finish_swap(&self) -> io::Result<()> {
        for slot in [&self.in_journal, &self.beside_target] {
            let aside = format!("{slot}.old");
            if !self.holds(&aside) {
                continue;
            }
            faults::point()?;
            if self.holds(slot) && !self.holds(&self.entry.path) {
                self.dir.rename(&aside, self.dir, &self.entry.path)?;
            } else {
                // If the slot is still full, an editor has saved the file anew in that moment.
                self.dir.rename(&aside, self.dir, slot)?;
            }
        }
        Ok(())
    }

    pub fn move_to(&self, destination: &str) -> io::Result<()> {
        create_folders_of(self.dir, destination)?;
        move_file(self.dir, self.path(), destination)
    }

    pub fn remove_from_tree(&self) {
        let _ = self.dir.remove_file(&self.beside_target);
    }

    fn path(&self) -> &str {
        let is_beside = !self.holds(&self.in_journal) && self.holds(&self.beside_target);
        if is_beside { &self.beside_target } else { &self.in_journal }
    }

    fn holds(&self, path: &str) -> bool {
        self.dir.symlink_metadata(path).is_ok()
    }

    fn hash(&self, path: &str) -> Option<String> {
        let is_file = self.dir.symlink_metadata(path).ok()?.is_file();
        let bytes = if is_file { self.dir.read(path).ok() } else { None };
        Some(
            bytes.map_or_else(|| NOT_A_FILE.to_owned(), |bytes| ContentHash::of(bytes).to_string()),
        )
    }
}

fn write_new(dir: &Dir, path: &str, bytes: &[u8], mode_of: &str) -> io::Result<()> {
    let mut file = dir.open_with(path, OpenOptions::new().create_new(true).write(true))?;
    if let Ok(old) = dir.metadata(mode_of) {
        file.set_permissions(old.permissions())?;
    }
    faults::point()?;
    file.write_all(bytes)?;
    file.sync_data()
}

fn move_file(dir: &Dir, from: &str, to: &str) -> io::Result<()> {
    match dir.rename(from, dir, to) {
        Err(cause) if cause.kind() == ErrorKind::CrossesDevices => {
            write_new(dir, to, &dir.read(from)?, from)?;
            dir.remove_file(from)
        }
        renamed => renamed,
    }
}

fn create_folders_of(dir: &Dir, file: &str) -> io::Result<()> {
    for folder in path::folders_above(file) {
        if !dir.is_dir(folder) {
            if dir.exists(folder) {
                return Err(io::Error::other(format!("`{folder}` is a file, not a folder")));
            }
            dir.create_dir(folder)?;
        }
    }
    Ok(())
}

fn rename_to_free_name(dir: &Dir, from: &str, to: &str) -> io::Result<()> {
    match rename_atomically(dir, from, to, Rename::NoReplace) {
        Err(cause) if cause.kind() == ErrorKind::Unsupported => match dir.symlink_metadata(to) {
            Ok(_) => Err(ErrorKind::AlreadyExists.into()),
            Err(_) => dir.rename(from, dir, to),
        },
        renamed => renamed,
    }
}

enum Rename {
    NoReplace,
    Exchange,
}

#[cfg(any(target_os = "linux", target_os = "macos"))]
fn rename_atomically(dir: &Dir, from: &str, to: &str, how: Rename) -> io::Result<()> {
    use rustix::fs::{RenameFlags, renameat_with};
    use rustix::io::Errno;
    #[cfg(test)]
    if faults::HAS_PLAIN_RENAMES_ONLY.get() {
        return Err(ErrorKind::Unsupported.into());
    }
    // The folders are opened through `dir`, so that no link can lead out of the project.
    let ((from_folder, from), (to_folder, to)) = (path::split(from), path::split(to));
    let from_folder = dir.open_dir(path::or_dot(from_folder))?;
    let to_folder = dir.open_dir(path::or_dot(to_folder))?;
    let flags = match how {
        Rename::NoReplace => RenameFlags::NOREPLACE,
        Rename::Exchange => RenameFlags::EXCHANGE,
    };
    match renameat_with(&from_folder, from, &to_folder, to, flags) {
        Err(Errno::INVAL | Errno::NOSYS | Errno::NOTSUP) => Err(ErrorKind::Unsupported.into()),
        renamed => Ok(renamed?),
    }
}

#[cfg(not(any(target_os = "linux", target_os = "macos")))]
fn rename_atomically(_: &Dir, _: &str, _: &str, _: Rename) -> io::Result<()> {
    Err(ErrorKind::Unsupported.into())
}
