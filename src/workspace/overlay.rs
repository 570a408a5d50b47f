//! Unsaved text, such as an editor's buffers, on top of another source of files. The files look as
//! they would if the text were saved.

use std::collections::BTreeMap;
use std::ops::Bound;
use std::sync::Arc;
use std::time::SystemTime;

use super::files::{Files, Kind, MAX_FILE_SIZE};
use super::{Error, ProjectFs, Writes, listing, path};
use crate::text::ContentHash;

pub(super) type Hashes = BTreeMap<String, Option<ContentHash>>;

/// The texts of an overlay. Both maps go by real path, so no key is a link or a folder of the base.
#[derive(Clone, Default)]
pub(super) struct Unsaved {
    texts: Arc<Writes>,
    /// What a cached fact compares, to tell which of the texts have changed.
    pub hashes: Arc<Hashes>,
}

impl Unsaved {
    /// These texts on top of the files for which they were checked.
    pub fn over(&self, base: Box<dyn Files>) -> Box<dyn Files> {
        if self.texts.is_empty() {
            base
        } else {
            Box::new(Overlay { base, unsaved: self.texts.clone() })
        }
    }
}

struct Overlay {
    base: Box<dyn Files>,
    unsaved: Arc<Writes>,
}

impl ProjectFs {
    /// Lays each text over the file at its path, which need not exist. `None` deletes the file.
    /// Nothing is written, and no commit replaces a file that differs from its unsaved text.
    pub fn with_overlay(
        mut self,
        texts: impl IntoIterator<Item = (String, Option<String>)>,
    ) -> Result<Self, Error> {
        let overlay = Overlay::new(self.files, texts)?;
        let mut all = Writes::clone(&self.unsaved.texts);
        all.extend(Writes::clone(&overlay.unsaved));
        let hashes =
            all.iter().map(|(path, text)| (path.clone(), text.as_deref().map(ContentHash::of)));
        self.unsaved = Unsaved { hashes: Arc::new(hashes.collect()), texts: Arc::new(all) };
        self.files = Box::new(overlay);
        Ok(self)
    }
}

impl Overlay {
    /// Refuses what could not be saved, such as text in the place of a folder.
    fn new(
        base: Box<dyn Files>,
        texts: impl IntoIterator<Item = (String, Option<String>)>,
    ) -> Result<Self, Error> {
        let mut unsaved = Writes::new();
        for (written, text) in texts {
            let named = path::normalize(&written)?;
            let real = base.resolve(&named)?;
            let is_file_or_absent = matches!(base.kind(&real)?, None | Some((Kind::File, _)));
            // Like a step, an overlay writes through a link and does not delete one.
            if !is_file_or_absent || (text.is_none() && base.is_link(&named)) {
                return Err(Error::NotAFile(written));
            }
            if text.as_ref().is_some_and(|text| text.len() as u64 > MAX_FILE_SIZE) {
                return Err(Error::TooLarge { path: written, limit: MAX_FILE_SIZE });
            }
            unsaved.insert(real, text.map(|text| text.as_bytes().into()));
        }
        let overlay = Self { base, unsaved: Arc::new(unsaved) };
        for (real, _) in overlay.unsaved.iter().filter(|(_, content)| content.is_some()) {
            overlay.check_folders_above(real)?;
        }
        Ok(overlay)
    }

    fn check_folders_above(&self, real: &str) -> Result<(), Error> {
        for folder in path::upwards(real).skip(1) {
            let is_in_the_way = match self.unsaved.get(folder) {
                Some(content) => content.is_some(),
                None => !matches!(self.base.kind(folder)?, None | Some((Kind::Folder, _))),
            };
            if is_in_the_way {
                return Err(Error::NotAFolder(folder.to_owned()));
            }
        }
        Ok(())
    }

    fn has_text_below(&self, folder: &str) -> bool {
        let prefix = path::join(folder, "");
        let from = self.unsaved.range::<str, _>((Bound::Included(&*prefix), Bound::Unbounded));
        from.take_while(|(path, _)| path.starts_with(&prefix)).any(|(_, content)| content.is_some())
    }

    /// Whether `path`, which may lead through links, is one of the unsaved files.
    fn covers(&self, path: &str) -> bool {
        self.base.resolve(path).is_ok_and(|real| self.unsaved.contains_key(&real))
    }

    /// What a link to a file of `base` leads to now, as that file may be deleted.
    fn kind_of_link(&self, link: &str) -> Kind {
        match self.resolve(link).and_then(|real| self.kind(&real)) {
            Ok(Some((Kind::File, _))) => Kind::File,
            Ok(Some((Kind::Folder, _))) => Kind::LinkedFolder,
            _ => Kind::Other,
        }
    }
}

impl Files for Overlay {
    fn is_working_tree(&self) -> bool {
        self.base.is_working_tree()
    }

    fn resolve(&self, path: &str) -> Result<String, Error> {
        let real = self.base.resolve(path)?;
        if real != path && !self.holds(&real) && self.base.is_link(path) {
            return Err(Error::BadLink(path.to_owned()));
        }
        Ok(real)
    }

    fn holds(&self, path: &str) -> bool {
        match self.unsaved.get(path) {
            _ if self.has_text_below(path) => true,
            Some(content) => content.is_some(),
            None => self.base.holds(path),
        }
    }

    fn is_link(&self, path: &str) -> bool {
        self.base.is_link(path)
    }

    fn kind(&self, real: &str) -> Result<Option<(Kind, u64)>, Error> {
        match self.unsaved.get(real) {
            _ if self.has_text_below(real) => Ok(Some((Kind::Folder, 0))),
            Some(content) => Ok(content.as_ref().map(|bytes| (Kind::File, bytes.len() as u64))),
            None => self.base.kind(real),
        }
    }

    fn read(&self, real: &str) -> Result<Option<Vec<u8>>, Error> {
        match self.unsaved.get(real) {
            _ if self.has_text_below(real) => Err(Error::NotAFile(path::or_dot(real).to_owned())),
            Some(content) => Ok(content.as_deref().map(<[u8]>::to_vec)),
            None => self.base.read(real),
        }
    }

    fn entries(&self, folder: &str) -> Result<Vec<(String, Kind)>, Error> {
        let mut names: BTreeMap<String, Kind> = self.base.entries(folder)?.into_iter().collect();
        // Looking for links costs a system call for each file, and only a deletion can break one.
        if self.unsaved.values().any(Option::is_none) {
            for (name, kind) in &mut names {
                let path = path::join(folder, name);
                if *kind == Kind::File && self.base.is_link(&path) {
                    *kind = self.kind_of_link(&path);
                }
            }
        }
        listing::overlay(&mut names, &self.unsaved, folder);
        Ok(names.into_iter().collect())
    }

    /// A listing may give a path that leads through a link.
    fn size(&self, listed: &str) -> u64 {
        match self.base.resolve(listed).ok().and_then(|real| self.unsaved.get(&real)) {
            Some(content) => content.as_ref().map_or(0, |bytes| bytes.len() as u64),
            None => self.base.size(listed),
        }
    }

    fn modified(&self, real: &str) -> Option<SystemTime> {
        if self.covers(real) { None } else { self.base.modified(real) }
    }

    fn stamp(&self, path: &str) -> Option<[u8; 32]> {
        if self.covers(path) { None } else { self.base.stamp(path) }
    }

    fn check_changeable(&self, real: &str) -> Result<(), Error> {
        self.base.check_changeable(real)
    }
}

#[cfg(test)]
#[cfg(unix)]
mod tests;
