//! Compares a watch set with the project as it is now. Only content counts: never a time, or an event.

use std::collections::{BTreeMap, BTreeSet};
use std::ops::Bound;
use std::path::PathBuf;
use std::sync::Arc;

use super::query::is_editor_litter;
use super::{QueryResult, Seen, State, WatchSet, content_of, kind_of, link_of};
use crate::storage::lock;
use crate::workspace::ignores::Ignores;
use crate::workspace::{ProjectFs, View, Workspace, path};

#[derive(Debug, Clone, Copy, PartialEq)]
pub enum Difference {
    Added,
    Changed,
    Deleted,
}

impl Difference {
    fn between<T: PartialEq>(before: &Seen<T>, now: &Seen<T>) -> Option<Self> {
        match (before, now) {
            _ if before == now => None,
            (Seen::Absent, _) => Some(Self::Added),
            (_, Seen::Absent) => Some(Self::Deleted),
            _ => Some(Self::Changed),
        }
    }
}

/// A fresh look at the project.
struct Look {
    disk: Arc<ProjectFs>,
    view: Option<Arc<View>>,
    /// Learns the folders that have appeared, which must be listened to as well.
    scratch: Arc<WatchSet>,
}

impl WatchSet {
    /// What differs at or below the `touched` paths, which are absolute.
    pub fn differences(&self, touched: &BTreeSet<PathBuf>) -> BTreeMap<String, Difference> {
        let mut state = self.whole_state();
        let Some(look) = self.look(&state) else { return BTreeMap::new() };
        self.compare(&mut state, &look, touched)
    }

    /// Whether there are no [differences](WatchSet::differences) in the working tree `disk`.
    pub(in crate::workspace) fn is_unchanged_on(
        &self,
        disk: &ProjectFs,
        ignores: Option<&Arc<Ignores>>,
        touched: &BTreeSet<PathBuf>,
    ) -> bool {
        let mut state = self.whole_state();
        let scratch = Self::exact(&self.root);
        let Ok(disk) = disk.recording_in(&scratch) else { return false };
        let look = Look::new(disk, ignores.cloned(), scratch, &state);
        self.compare(&mut state, &look, touched).is_empty() && !look.scratch.has_failed_read()
    }

    fn compare(
        &self,
        state: &mut State,
        look: &Look,
        touched: &BTreeSet<PathBuf>,
    ) -> BTreeMap<String, Difference> {
        let inner = touched.iter().filter_map(|path| path.strip_prefix(&self.root).ok());
        let mut inner: Vec<String> = inner.map(path::from_system).collect();
        let is_touched = |file: &PathBuf| {
            let real = dunce::canonicalize(file).unwrap_or_else(|_| file.clone());
            [file, &real].iter().any(|file| file.ancestors().any(|up| touched.contains(up)))
        };
        let is_in_git = |path: &PathBuf| state.git_folders.iter().any(|git| path.starts_with(git));
        let is_outer_touched =
            state.outer_files.iter().any(is_touched) || touched.iter().any(is_in_git);
        if is_outer_touched && state.is_sparse {
            inner.push(String::new());
        }
        let files = &look.disk.files;
        let mut found = BTreeMap::new();
        let mut compare = |path: &String, difference: Option<Difference>| {
            if let Some(difference) = difference {
                found.entry(path.clone()).or_insert(difference);
            }
        };
        let mut new_links = Vec::new();
        for (path, seen) in at_or_below(&state.reads.contents, &inner) {
            let real = files.resolve(path).ok().filter(|real| real != path);
            new_links.extend(real.map(|real| (path.clone(), real, seen.clone())));
            compare(path, Difference::between(seen, &content_of(&files.read(path))));
        }
        for (path, seen) in at_or_below(&state.reads.kinds, &inner) {
            let is_own = state.own.contains(path);
            compare(
                path,
                Difference::between(seen, &kind_of(&files.kind(path))).filter(|_| !is_own),
            );
        }
        for path in at_or_below(&state.unlinked, &inner).into_keys() {
            if !files.resolve(path).is_ok_and(|real| real == *path) {
                compare(path, Some(Difference::Changed));
            }
        }
        for (path, seen) in &state.links {
            compare(path, Difference::between(seen, &link_of(&files.resolve(path))));
        }
        let unsaved = &look.disk.unsaved.hashes;
        let is_folder = |path: &String| {
            state.folders.contains(path)
                || self.root.join(path).is_dir()
                || unsaved.keys().any(|file| file != path && path::below(path, file).is_some())
        };
        let inner: Vec<_> = inner.iter().map(|path| (path, is_folder(path))).collect();
        for (query, before) in state.queries.values() {
            // Through a link, what is touched has another name than the one that was asked for.
            let may_differ = (!query.is_listing() && is_outer_touched)
                || !state.links.is_empty()
                || inner.iter().any(|(path, is_folder)| query.is_about(path, *is_folder));
            let now = may_differ.then(|| query.ask(&self.root, look.view.as_deref()));
            for (path, difference) in now.iter().flat_map(|now| differing(before, now)) {
                if query.is_listing() && !self.is_exact && is_editor_litter(path) {
                    continue;
                }
                let difference = if query.is_listing() { difference } else { Difference::Changed };
                compare(path, Some(difference).filter(|_| !state.own.contains(path)));
            }
        }
        if is_outer_touched {
            let ignores = Ignores::new(look.disk.clone());
            for ((path, is_known_folder), before) in &state.ignored {
                match ignores.is_ignored(path, *is_known_folder).ok() {
                    now if now == *before => {}
                    Some(false) => compare(path, Some(Difference::Added)),
                    _ => compare(path, Some(Difference::Deleted)),
                }
            }
            if state.queries.values().any(|(query, _)| query.asks_git()) {
                state.follow_git(&self.root);
            }
        }
        let mut learnt = lock(&look.scratch.state);
        state.folders.append(&mut learnt.folders);
        state.outer_files.append(&mut learnt.outer_files);
        state.is_sparse |= learnt.is_sparse;
        // The content is as it was, but will now be edited somewhere else.
        for (path, real, seen) in
            new_links.into_iter().filter(|(path, ..)| !found.contains_key(path))
        {
            state.links.insert(path, Seen::Present(real.clone()));
            state.reads.contents.entry(real).or_insert(seen);
        }
        found
    }

    /// For the end of a run: what it wrote joins the answers that it was given before that.
    pub fn take_in_own_writes(&self) {
        let mut state = self.whole_state();
        let own = std::mem::take(&mut state.own);
        if !own.is_empty() {
            self.take_in(&mut state, |path| own.contains(path));
        }
    }

    /// From now on only what differs from the present state counts.
    pub fn take_in_all(&self) {
        self.take_in(&mut self.whole_state(), |_| true);
        let Ok(disk) = ProjectFs::open(&self.root) else { return };
        let disk = Arc::new(disk);
        let State { reads, links, ignored, .. } = &mut *lock(&self.state);
        let ignores = Ignores::new(disk.clone());
        for ((path, is_known_folder), verdict) in ignored {
            *verdict = ignores.is_ignored(path, *is_known_folder).ok();
        }
        for (path, seen) in &mut reads.contents {
            *seen = content_of(&disk.files.read(path));
        }
        for (path, seen) in links {
            *seen = link_of(&disk.files.resolve(path));
        }
    }

    fn take_in(&self, state: &mut State, is_taken: impl Fn(&String) -> bool) {
        let Some(look) = self.look(state) else { return };
        for (path, seen) in state.reads.kinds.iter_mut().filter(|(path, _)| is_taken(path)) {
            *seen = kind_of(&look.disk.files.kind(path));
        }
        for (query, answer) in state.queries.values_mut() {
            answer.retain(|path, _| !is_taken(path));
            let now = query.ask(&self.root, look.view.as_deref());
            answer.extend(now.into_iter().filter(|(path, _)| is_taken(path)));
        }
        state.folders.append(&mut lock(&look.scratch.state).folders);
    }

    /// None while the project's folder is gone.
    fn look(&self, state: &State) -> Option<Look> {
        let scratch = Self::new(&self.root);
        let disk = ProjectFs::open(&self.root).ok()?.watched_by(Some(scratch.clone()));
        Some(Look::new(disk, None, scratch, state))
    }
}

impl Look {
    fn new(
        disk: ProjectFs,
        ignores: Option<Arc<Ignores>>,
        scratch: Arc<WatchSet>,
        state: &State,
    ) -> Self {
        let disk = Arc::new(disk);
        let view = state.fence.clone().map(|fence| {
            let ignores = ignores.unwrap_or_else(|| Arc::new(Ignores::new(disk.clone())));
            let workspace = Workspace::for_reading(disk.clone(), fence, ignores);
            View::new(&workspace, None)
        });
        Self { disk, view, scratch }
    }
}

fn at_or_below<'a, T>(
    map: &'a BTreeMap<String, T>,
    trees: &[String],
) -> BTreeMap<&'a String, &'a T> {
    let mut found = BTreeMap::new();
    for tree in trees {
        let inside = path::join(tree, "");
        let from = map.range::<str, _>((Bound::Included(inside.as_str()), Bound::Unbounded));
        found.extend(from.take_while(|(path, _)| path.starts_with(&inside)));
        found.extend(map.get_key_value(tree));
    }
    found
}

fn differing<'a>(
    before: &'a QueryResult,
    now: &'a QueryResult,
) -> impl Iterator<Item = (&'a String, Difference)> {
    let seen = |answer: &'a QueryResult, path| answer.get(path).map_or(Seen::Absent, Seen::Present);
    let paths = before.keys().chain(now.keys().filter(|path| !before.contains_key(*path)));
    paths.filter_map(move |path| {
        Some((path, Difference::between(&seen(before, path), &seen(now, path))?))
    })
}
