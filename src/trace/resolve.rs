//! Finds the two ends of each stored link as they are now, and stores new verdicts.

use std::collections::{BTreeSet, HashMap};
use std::sync::Arc;

use rayon::prelude::*;

use super::links::{self, Link, Verdict};
use super::{Subject, Unit};
use crate::openspec::{Error, Tree};
use crate::text::format::{quoted_list, suggest};
use crate::text::glob::{self, Globs};
use crate::workspace::{Author, Transaction, View, path};

/// A stored link, with the ends that are still there.
pub struct Resolved {
    pub file: String,
    pub line: usize,
    pub link: Link,
    /// The subject in its spec, and in each change that modifies it. Empty if it is gone.
    pub subjects: Vec<usize>,
    pub unit: Option<usize>,
}

impl Resolved {
    /// The pairs of a subject and a unit that it joins. There are none if either end is gone.
    pub fn pairs(&self) -> impl Iterator<Item = (usize, usize)> {
        self.subjects.iter().filter_map(|subject| Some((*subject, self.unit?)))
    }
}

pub fn all(
    view: &View,
    trees: &[Tree],
    subjects: &[Subject],
    units: &[Arc<Unit>],
) -> Result<Vec<Resolved>, Error> {
    let mut resolved = Vec::new();
    let mut finder = None;
    for tree in trees {
        let pattern = format!("{}/**/*.jsonl", glob::literal(&links::folder_of(tree.root)));
        let files = view.find(&Globs::new([pattern])?, &Globs::default())?;
        let renames = if files.is_empty() { Vec::new() } else { renames(tree)? };
        for file in files {
            let finder = finder.get_or_insert_with(|| Finder::new(subjects, units));
            for (line, link) in links::read(view, &file)? {
                let (subjects, unit) =
                    (finder.subjects(&file, &link, &renames), finder.unit(&link));
                resolved.push(Resolved { file: file.clone(), line, link, subjects, unit });
            }
        }
    }
    Ok(resolved)
}

/// The link file, the old name and the new name of each rename, oldest first.
fn renames(tree: &Tree) -> Result<Vec<[String; 3]>, Error> {
    let mut renames = Vec::new();
    for change in tree.archived(|_| true)? {
        for delta in &change.deltas {
            let file = links::file_of(tree.root, &delta.spec);
            renames.extend(
                delta
                    .renamed
                    .iter()
                    .map(|one| [&file, &one.from.name, &one.to.name].map(String::clone)),
            );
        }
    }
    Ok(renames)
}

struct Finder<'a> {
    subjects: &'a [Subject],
    units: &'a [Arc<Unit>],
    /// By requirement, and by fingerprint.
    subjects_by: HashMap<&'a str, Vec<usize>>,
    /// By name, and by fingerprint.
    units_by: HashMap<&'a str, Vec<usize>>,
}

impl<'a> Finder<'a> {
    fn new(subjects: &'a [Subject], units: &'a [Arc<Unit>]) -> Self {
        let (mut subjects_by, mut units_by) =
            (HashMap::<_, Vec<_>>::new(), HashMap::<_, Vec<_>>::new());
        for (index, one) in subjects.iter().enumerate() {
            for key in [&*one.requirement, &*one.fingerprint] {
                subjects_by.entry(key).or_default().push(index);
            }
        }
        let fingerprints: Vec<&str> = units.par_iter().map(|unit| unit.fingerprint()).collect();
        for (index, one) in units.iter().enumerate() {
            for key in [&*one.name, fingerprints[index]] {
                units_by.entry(key).or_default().push(index);
            }
        }
        Self { subjects, units, subjects_by, units_by }
    }

    /// By name, then by the name that an archive gave it, then by its words, and last in another spec.
    fn subjects(&self, file: &str, link: &Link, renames: &[[String; 3]]) -> Vec<usize> {
        let among = |key: &str, fits: &dyn Fn(&Subject) -> bool| -> Vec<usize> {
            let known = self.subjects_by.get(key).into_iter().flatten().copied();
            known.filter(|index| fits(&self.subjects[*index])).collect()
        };
        let mut renamed = &link.requirement;
        for [_, from, to] in renames.iter().filter(|[of_file, ..]| of_file == file) {
            if from == renamed {
                renamed = to;
            }
        }
        let is_here = |one: &Subject| one.link_file == file && one.scenario == link.scenario;
        let has_left = || !self.subjects.iter().any(|one| one.link_file == file);
        let tries = [
            among(&link.requirement, &is_here),
            among(renamed, &is_here),
            among(&link.text, &|one| one.scenario.is_some() == link.scenario.is_some()),
            among(renamed, &|one| {
                one.link_file != file && one.scenario == link.scenario && has_left()
            }),
        ];
        let is_one = |found: &Vec<usize>| {
            let name = |index: &usize| self.subjects[*index].name();
            found.first().is_some_and(|first| found.iter().all(|other| name(other) == name(first)))
        };
        tries.into_iter().find(is_one).unwrap_or_default()
    }

    /// By name in its file, then by its code, which finds a rename, and last by name elsewhere.
    fn unit(&self, link: &Link) -> Option<usize> {
        let among = |key: &str, fits: &dyn Fn(&Unit) -> bool| -> Vec<usize> {
            let known = self.units_by.get(key).into_iter().flatten().copied();
            known
                .filter(|index| self.units[*index].kind == link.kind && fits(&self.units[*index]))
                .collect()
        };
        let in_place = among(&link.name, &|unit| unit.path == link.path);
        let unchanged =
            in_place.iter().find(|index| self.units[**index].fingerprint() == link.code);
        if let Some(index) = unchanged.or(in_place.first()) {
            return Some(*index);
        }
        let file_name = path::split(&link.path).1;
        let tries = [
            among(&link.code, &|unit| unit.name == link.name),
            among(&link.code, &|unit| unit.path == link.path),
            among(&link.code, &|_| true),
            among(&link.name, &|unit| path::split(&unit.path).1 == file_name),
            among(&link.name, &|_| true),
        ];
        tries.into_iter().find(|found| found.len() == 1)?.pop()
    }
}

/// The two ends of a link, as a person names them.
pub struct Request<'a> {
    pub spec: &'a str,
    pub requirement: &'a str,
    pub scenario: Option<&'a str>,
    /// The change whose wording the link is for.
    pub change: Option<&'a str>,
    pub path: &'a str,
    pub name: Option<&'a str>,
    pub line: Option<usize>,
}

/// Stores a verdict in the place of any earlier one, or with none, forgets the link. Returns the
/// link's file and the unit's name.
pub fn store(
    transaction: &Transaction,
    trees: &[Tree],
    request: &Request,
    verdict: Option<Verdict>,
) -> Result<(String, String), Error> {
    let view = &transaction.view;
    let subjects = super::subjects::read(trees)?;
    let units = super::Sources::read(view, &drop)?.0;
    let stored = all(view, trees, &subjects, &units)?;
    let (subject, unit) = (request.subject(&subjects), request.unit(&units));
    let is_replaced = |one: &&Resolved| {
        let is_its_subject = subject.as_ref().is_ok_and(|subject| one.subjects.contains(subject))
            || one.subjects.is_empty()
                && (&*one.link.requirement, one.link.scenario.as_deref())
                    == (request.requirement, request.scenario);
        let is_its_unit = one.unit.is_some() && one.unit == unit.as_ref().ok().copied()
            || one.link.path == request.path && Some(&*one.link.name) == request.name;
        is_its_subject && is_its_unit
    };
    let replaced: Vec<&Resolved> = stored.iter().filter(is_replaced).collect();
    let new = match verdict {
        Some(verdict) => {
            let (subject, unit) = (&subjects[subject?], &units[unit?]);
            let link = Link {
                requirement: subject.requirement.clone(),
                scenario: subject.scenario.clone(),
                kind: unit.kind,
                path: unit.path.clone(),
                name: unit.name.clone(),
                verdict,
                by_model: view.author == Author::Model,
                text: subject.fingerprint.clone(),
                code: unit.fingerprint().to_owned(),
            };
            Some((&subject.link_file, link))
        }
        None => None,
    };
    let ends = new
        .iter()
        .map(|(file, link)| (*file, link))
        .chain(replaced.iter().map(|one| (&one.file, &one.link)));
    let ends: Vec<(&String, &Link)> = ends.collect();
    for file in BTreeSet::from_iter(ends.iter().map(|(file, _)| *file)) {
        let kept = stored.iter().filter(|one| {
            one.file == *file && !replaced.iter().any(|gone| std::ptr::eq(*gone, *one))
        });
        let added = new.iter().filter(|(own, _)| *own == file).map(|(_, link)| link);
        let links: BTreeSet<Link> = kept.map(|one| &one.link).chain(added).cloned().collect();
        // A file with no link left is deleted.
        let text = (!links.is_empty()).then(|| links::to_text(links));
        transaction.put_bytes(file, text.as_deref().map(str::as_bytes))?;
    }
    let (file, link) = ends.first().ok_or_else(|| "no such link is stored".to_owned())?;
    Ok(((*file).clone(), link.name.clone()))
}

impl Request<'_> {
    fn subject(&self, subjects: &[Subject]) -> Result<usize, String> {
        let Self { spec, requirement, scenario, change, .. } = *self;
        let is_it = |one: &Subject| {
            one.name() == (spec, requirement, scenario)
                && (change.is_none() || one.change.as_deref() == change)
        };
        subjects.iter().position(is_it).ok_or_else(|| {
            let in_spec = || subjects.iter().filter(|one| one.spec == spec);
            let siblings = || in_spec().filter(|one| one.requirement == requirement);
            let names =
                |found: Vec<&'_ str>| BTreeSet::from_iter(found.into_iter().map(str::to_owned));
            if in_spec().next().is_none() {
                format!(
                    "there is no spec `{spec}`; {}",
                    suggest(spec, names(subjects.iter().map(|one| &*one.spec).collect()))
                )
            } else if siblings().next().is_none() {
                let known = names(in_spec().map(|one| &*one.requirement).collect());
                format!(
                    "the spec `{spec}` has no requirement \"{requirement}\"; {}",
                    suggest(requirement, known)
                )
            } else if let Some(scenario) =
                scenario.filter(|name| !siblings().any(|one| one.own_name() == *name))
            {
                let known = names(siblings().filter_map(|one| one.scenario.as_deref()).collect());
                format!(
                    "\"{requirement}\" has no scenario \"{scenario}\"; {}",
                    suggest(scenario, known)
                )
            } else {
                format!("no active change `{}` has that in its deltas", change.unwrap_or_default())
            }
        })
    }

    fn unit(&self, units: &[Arc<Unit>]) -> Result<usize, String> {
        let Self { path, name, line, .. } = *self;
        let in_file: Vec<usize> =
            (0..units.len()).filter(|index| units[*index].path == path).collect();
        let names =
            |indexes: &[usize]| Vec::from_iter(indexes.iter().map(|index| &units[*index].name));
        if in_file.is_empty() {
            return Err(format!("no test or definition was found in `{path}`"));
        }
        let mut fitting = in_file.clone();
        fitting.retain(|index| {
            let unit = &units[*index];
            name.is_none_or(|name| name == unit.name || name == unit.own_name)
                && line.is_none_or(|line| unit.spans(line))
        });
        match (&fitting[..], name, line) {
            ([only], ..) => Ok(*only),
            // The innermost, as a method is inside its class.
            ([.., last], _, Some(_)) => Ok(*last),
            ([], Some(name), None) => {
                Err(format!("`{path}` has no `{name}`; {}", suggest(name, names(&in_file))))
            }
            ([], ..) => Err(format!("`{path}` has no such test or definition on that line")),
            _ => Err(format!(
                "give a `line`, or one whole `name` of {}",
                quoted_list(&names(&fitting))
            )),
        }
    }
}
