//! Folders as a step sees them: fenced, and with writes that are not on the disk yet.

use std::collections::BTreeMap;
use std::ops::Bound;

use super::watch_set::Query;
use super::{Error, Kind, View, WriteTarget, Writes, lock, path};
use crate::text::glob::Globs;

impl View {
    /// What is at `path` and its size in bytes.
    pub fn info(&self, path: &str) -> Result<Option<(Kind, u64)>, Error> {
        let real = self.readable(path)?;
        if let Some(content) = self.staged(&real) {
            return Ok(content.map(|bytes| (Kind::File, bytes.len() as u64)));
        }
        match self.workspace.disk.kind(&real)? {
            Some((Kind::Folder, _)) if self.is_pruned(&real) => Ok(None),
            None if !self.entries(&real, &real, |_, _| true)?.is_empty() => {
                Ok(Some((Kind::Folder, 0)))
            }
            // Noted as seen, so that a file made after this look is not overwritten.
            None => self.content(&real).map(|_| None),
            found => Ok(found),
        }
    }

    /// The size in bytes of a file that a listing gave; 0 if it cannot be read.
    pub fn size(&self, listed: &str) -> u64 {
        match self.staged(listed) {
            Some(content) => content.map_or(0, |bytes| bytes.len() as u64),
            None => {
                let disk = &self.workspace.disk;
                // A file that is found and not read may well be given to another program.
                if disk.watch_set.is_some() {
                    let _ = disk.resolve(listed).and_then(|real| disk.read(&real));
                }
                disk.files.size(listed)
            }
        }
    }

    /// Stands for the content of a file that a listing gave, so that it need not be read again. A
    /// watcher must hear of each read, so under one there is none.
    pub fn stamp(&self, listed: &str) -> Option<[u8; 32]> {
        let disk = &self.workspace.disk;
        if disk.watch_set.is_some() {
            return None;
        }
        disk.files.stamp(listed).filter(|_| self.staged(listed).is_none())
    }

    /// Reads a file for a search. Whether that happens depends on a cache, so it has no bearing on
    /// what the run may later overwrite.
    pub fn scan(&self, path: &str) -> Result<super::Content, Error> {
        let real = self.readable(path)?;
        self.staged(&real).map_or_else(|| Ok(self.workspace.disk.read(&real)?.map(Into::into)), Ok)
    }

    /// The paths directly in a folder, sorted.
    pub fn list(&self, folder: &str) -> Result<Vec<(String, Kind)>, Error> {
        self.list_where(folder, |_, _| true)
    }

    /// Whether a folder is empty but for what git ignores, so that no other clone has it.
    pub fn is_leftover(&self, folder: &str) -> bool {
        let holds_nothing =
            |(path, kind): &(String, Kind)| *kind == Kind::Folder && self.is_leftover(path);
        self.list(folder).is_ok_and(|entries| entries.iter().all(holds_nothing))
    }

    /// Like [`View::list`], but a watcher does not listen for the paths that are not `wanted`.
    pub fn list_where(
        &self,
        folder: &str,
        wanted: fn(&str, Kind) -> bool,
    ) -> Result<Vec<(String, Kind)>, Error> {
        let named = path::normalize(folder)?;
        let listed = self.list_unrecorded(named.clone(), wanted);
        self.note_query(|| Query::List(named, wanted), || Query::of_listing(&listed));
        listed
    }

    pub(super) fn list_unrecorded(
        &self,
        named: String,
        wanted: fn(&str, Kind) -> bool,
    ) -> Result<Vec<(String, Kind)>, Error> {
        let real = self.workspace.resolve(&named)?;
        for folder in [&named, &real].into_iter().filter(|folder| !self.may_enter(folder)) {
            self.check_read(folder)?;
            self.workspace.fence.check_read(folder, || true)?;
        }
        let entries = self.entries(&named, &real, wanted)?;
        if !entries.is_empty() {
            return Ok(entries);
        }
        match self.workspace.disk.kind(&real)? {
            None => Err(Error::NotFound(named)),
            Some((Kind::Folder, _)) => Ok(entries),
            Some(_) => Err(Error::NotAFolder(named)),
        }
    }

    /// The files that `include` matches and `exclude` does not, sorted.
    pub fn find(&self, include: &Globs, exclude: &Globs) -> Result<Vec<String>, Error> {
        let found = self.find_unrecorded(include, exclude);
        self.note_query(
            || Query::Find(include.clone(), exclude.clone()),
            || Query::of_files(&found),
        );
        found
    }

    pub(super) fn find_unrecorded(
        &self,
        include: &Globs,
        exclude: &Globs,
    ) -> Result<Vec<String>, Error> {
        let wanted = |path: &str, kind: Kind| {
            let reached = match kind {
                Kind::File => include.matches(path),
                Kind::Folder => include.may_match_below(path),
                Kind::LinkedFolder => include.names_folder(path),
                // Listed so that reading it fails, where leaving it out would pass silently.
                Kind::Other => include.matches(path) || include.names_folder(path),
            };
            reached && !exclude.matches(path)
        };
        let mut files = Vec::new();
        let mut folders = vec![(String::new(), String::new())];
        while let Some((named, real)) = folders.pop() {
            for (path, kind) in self.entries(&named, &real, wanted)? {
                let real = path::join(&real, path::split(&path).1);
                match kind {
                    Kind::Folder => folders.push((path, real)),
                    Kind::LinkedFolder => folders.push((path, self.workspace.disk.resolve(&real)?)),
                    Kind::Other if !include.matches(&path) => return Err(Error::BadLink(path)),
                    Kind::File | Kind::Other => files.push(path),
                }
            }
        }
        files.sort();
        Ok(files)
    }

    /// `wanted` is asked before the fence, so that no ignore rule is read for a path of no interest.
    fn entries(
        &self,
        named: &str,
        real: &str,
        wanted: impl Fn(&str, Kind) -> bool,
    ) -> Result<Vec<(String, Kind)>, Error> {
        let names = self.unfenced_entries(real)?;
        let visible = |path: &str, kind: Kind| match kind {
            Kind::Folder | Kind::LinkedFolder => self.may_enter(path),
            Kind::File | Kind::Other => self.check_read(path).is_ok(),
        };
        let entries = names.into_iter().filter_map(|(name, kind)| {
            let path = path::join(named, &name);
            let shown = wanted(&path, kind)
                && visible(&path, kind)
                && (named == real || visible(&path::join(real, &name), kind));
            shown.then_some((path, kind))
        });
        Ok(entries.collect())
    }

    pub(super) fn unfenced_entries(&self, real: &str) -> Result<BTreeMap<String, Kind>, Error> {
        self.check_cancelled()?;
        let mut names: BTreeMap<_, _> = self.workspace.entries(real)?.iter().cloned().collect();
        self.each_layer(&mut |writes| overlay(&mut names, writes, real));
        // No run sees a published site, and its `index.html` lies beside its folder.
        if names.contains_key(super::SITE_FOLDER) {
            names.remove("index.html");
        }
        names
            .retain(|name, kind| *kind != Kind::Folder || !self.is_pruned(&path::join(real, name)));
        Ok(names)
    }

    /// Whether a folder will be gone when the writes are committed.
    fn is_pruned(&self, real: &str) -> bool {
        let is_prunable =
            self.is_hidden(real) || lock(&self.workspace.ledger).prunable.contains(real);
        is_prunable && self.unfenced_entries(real).is_ok_and(|names| names.is_empty())
    }

    fn may_enter(&self, folder: &str) -> bool {
        self.workspace.fence.may_enter(folder, || self.workspace.ignores.is_left_out(folder, true))
    }

    fn staged(&self, real: &str) -> Option<super::Content> {
        let mut topmost = None;
        self.each_layer(&mut |writes| topmost = writes.get(real).cloned().or(topmost.take()));
        topmost
    }

    /// Whether the view shows anything other than the disk does.
    pub(super) fn has_staged_writes(&self) -> bool {
        let mut has_writes = !lock(&self.workspace.ledger).prunable.is_empty();
        self.each_layer(&mut |writes| has_writes |= !writes.is_empty());
        has_writes
    }

    /// Visits the writes that the disk does not hold, from the lowest layer up.
    fn each_layer(&self, visit: &mut dyn FnMut(&Writes)) {
        match &self.caller {
            Some(caller) => caller.each_layer(visit),
            None if self.workspace.target == WriteTarget::InMemory => {
                visit(&lock(&self.workspace.ledger).committed);
            }
            None => {}
        }
        visit(&lock(&self.state).pending);
    }
}

pub(super) fn overlay(names: &mut BTreeMap<String, Kind>, writes: &Writes, folder: &str) {
    let prefix = path::join(folder, "");
    let from = (Bound::Included(prefix.as_str()), Bound::Unbounded);
    for (path, content) in writes.range::<str, _>(from) {
        let Some(rest) = path.strip_prefix(&prefix) else { break };
        match (rest.split_once('/'), content) {
            (None, Some(_)) => drop(names.insert(rest.to_owned(), Kind::File)),
            (None, None) => drop(names.remove(rest)),
            (Some((name, _)), Some(_)) => drop(names.insert(name.to_owned(), Kind::Folder)),
            (Some(_), None) => {}
        }
    }
}
