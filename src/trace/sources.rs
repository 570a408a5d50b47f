//! The units of a project's source files, and which of them a branch has edited.

use std::collections::HashMap;
use std::sync::Arc;

use rayon::prelude::*;

use super::units::{self, SOURCES, Unit};
use super::{Subject, Warn, links, tags};
use crate::context::text_of;
use crate::openspec::{Error, Tree};
use crate::text::glob::Globs;
use crate::workspace::git::{Changed, Scope, Status, commit_of};
use crate::workspace::{self, View};

/// Real files of tests pass the limit for searching, which is 1 MiB.
const LARGEST_FILE: u64 = 8 << 20;

/// Other people's code, and what a program has written.
const NOT_OWN: [&str; 4] = [
    "**/{node_modules,vendor,third_party,dist,.*}/**",
    "**/*.{min.js,d.ts,pb.go,g.cs,Designer.cs}",
    "**/*{_pb2,_pb2_grpc}.py",
    "**/openspec/{specs,changes}/**",
];

/// In the order of their paths.
pub struct Sources(pub Vec<Arc<Unit>>);

/// What differs from the base of `--since`, or else from the last commit.
pub struct Edits {
    /// The project at the base. None if there is no commit yet.
    pub then: Option<View>,
    pub files: Vec<Changed>,
    /// The units that are new, or whose code differs in more than its formatting.
    pub changed: Vec<Arc<Unit>>,
    /// The units that are gone, as the base had them.
    pub removed: Vec<Arc<Unit>>,
    /// The base's units in the files that differ.
    pub former: Vec<Arc<Unit>>,
}

impl Sources {
    pub fn read(view: &View, warn: Warn) -> Result<Self, Error> {
        Self::read_where(view, warn, |_| true)
    }

    /// Where no link is stored, only the files with what looks like a tag are parsed, which is much quicker.
    pub fn that_may_be_linked(
        view: &View,
        trees: &[Tree],
        subjects: &[Subject],
        warn: Warn,
    ) -> Result<Self, Error> {
        let needs_all = trees.iter().any(|tree| view.exists(&links::folder_of(tree.root)))
            || subjects.iter().any(|one| one.own_name().contains('['));
        Self::read_where(view, warn, |path| {
            needs_all
                || view.scan(path).map_or(true, |bytes| {
                    bytes
                        .and_then(|bytes| text_of(&bytes))
                        .is_some_and(|text| tags::may_be_in(&text))
                })
        })
    }

    fn read_where(
        view: &View,
        warn: Warn,
        is_wanted: impl Fn(&str) -> bool + Sync,
    ) -> Result<Self, Error> {
        let paths = view.find(&Globs::new([SOURCES])?, &Globs::new(NOT_OWN)?)?;
        let files: Vec<_> = paths
            .par_iter()
            .map(|path| if is_wanted(path) { units_of(view, path) } else { Ok(Vec::new()) })
            .collect();
        view.check_cancelled()?;
        let mut units = Vec::new();
        for (path, file) in paths.iter().zip(files) {
            match file {
                Ok(found) => units.extend(found),
                Err(why) => warn(format!("`{path}` is left out of the links: {why}")),
            }
        }
        Ok(Self(units))
    }

    pub fn is_source(path: &str) -> bool {
        let matches = |globs: &[&str]| Globs::new(globs).is_ok_and(|globs| globs.matches(path));
        matches(&[SOURCES]) && !matches(&NOT_OWN)
    }
}

pub fn units_of(view: &View, path: &str) -> Result<Vec<Arc<Unit>>, String> {
    if view.size(path) > LARGEST_FILE {
        return Err(format!("it is larger than {} MiB", LARGEST_FILE >> 20));
    }
    let parse = |bytes: &[u8]| -> Vec<Arc<Unit>> {
        let units = text_of(bytes).map(|text| units::of(path, &text));
        units.into_iter().flatten().map(Arc::new).collect()
    };
    let units =
        view.parsed(path, (), parse).map_err(|error: workspace::Error| error.to_string())?;
    Ok(units.map(|units| units.to_vec()).unwrap_or_default())
}

impl Edits {
    pub fn read(view: &View, scope: &Scope) -> Result<Self, Error> {
        let compared = view.compare(scope, &Globs::new(["**"])?)?;
        let files = view.visible(&compared.files, |_| true);
        let base = commit_of(view.repository(), &compared.base);
        let then = base.map(|commit| view.at_revision(&commit)).transpose()?;
        let (sources, not_own) = (Globs::new([SOURCES])?, Globs::new(NOT_OWN)?);
        let read = |view: &View, path: &str| match sources.matches(path) && !not_own.matches(path) {
            // `Sources::read` warns of a file that cannot be read.
            true => units_of(view, path).unwrap_or_default(),
            false => Vec::new(),
        };
        let (mut old, mut new) = (Vec::new(), Vec::new());
        for file in &files {
            if let Some(then) = then.as_ref().filter(|_| file.status != Status::Added) {
                old.extend(read(then, file.from.as_ref().unwrap_or(&file.path)));
            }
            if file.status != Status::Deleted {
                new.extend(read(view, &file.path));
            }
        }
        // A unit that has only moved to another file has not changed.
        let mut unpaired: HashMap<(&str, &str), usize> = HashMap::new();
        old.iter()
            .for_each(|unit| *unpaired.entry((&unit.name, unit.fingerprint())).or_default() += 1);
        let mut changed = Vec::new();
        for unit in &new {
            match unpaired.get_mut(&(&*unit.name, unit.fingerprint())) {
                Some(times @ 1..) => *times -= 1,
                _ => changed.push(unit.clone()),
            }
        }
        let is_gone = |unit: &&Arc<Unit>| {
            unpaired[&(&*unit.name, unit.fingerprint())] > 0
                && !changed.iter().any(|now| now.name == unit.name)
        };
        let removed = old.iter().filter(is_gone).cloned().collect();
        Ok(Self { then, files, changed, removed, former: old })
    }

    /// Whether a changed unit was there at the base.
    pub fn had(&self, unit: &Unit) -> bool {
        self.former.iter().any(|one| one.name == unit.name)
    }

    pub fn has_changed(&self, unit: &Unit) -> bool {
        let mut all = self.changed.iter().chain(&self.removed);
        all.any(|one| (one.line, &one.path, &one.name) == (unit.line, &unit.path, &unit.name))
    }
}
