//! The requirements and scenarios that links start from.

use std::collections::HashSet;

use rayon::prelude::*;

use super::fingerprint::DIGITS;
use super::terms::{Term, Terms};
use super::{Edits, Warn, links};
use crate::openspec::word_diff::wording_key;
use crate::openspec::{Error, Requirement, Tree};
use crate::text::ContentHash;

/// How much a word counts, by where it stands.
const IN_OWN_NAME: f32 = 2.0;
const IN_OWN_TEXT: f32 = 1.0;
const IN_CONTEXT: f32 = 0.3;

/// A requirement or one of its scenarios, in a spec or in an active change.
pub struct Subject {
    pub spec: String,
    pub requirement: String,
    pub scenario: Option<String>,
    pub change: Option<String>,
    pub path: String,
    /// From 1.
    pub line: usize,
    pub end_line: usize,
    /// The index of its requirement, which for a requirement is its own.
    pub parent: usize,
    /// Of its words without its own name. A scenario's covers its requirement's statement too.
    pub fingerprint: String,
    /// Its name and its own words.
    pub text: String,
    /// The file that keeps its spec's links.
    pub(super) link_file: String,
    /// What it is searched by, each text with its weight.
    context: Vec<(String, f32)>,
}

/// What a subject is called. A change's entry has the name of the requirement that it modifies.
pub type Name<'a> = (&'a str, &'a str, Option<&'a str>);

impl Subject {
    pub fn name(&self) -> Name<'_> {
        (&self.spec, &self.requirement, self.scenario.as_deref())
    }

    pub fn own_name(&self) -> &str {
        self.scenario.as_ref().unwrap_or(&self.requirement)
    }

    /// How messages call it.
    pub fn label(&self) -> String {
        match &self.scenario {
            Some(scenario) => format!("the scenario \"{scenario}\" of \"{}\"", self.requirement),
            None => format!("\"{}\"", self.requirement),
        }
    }

    pub(super) fn terms(&self) -> Vec<(Term, f32)> {
        let mut terms = Terms::default();
        terms.add_title(self.own_name(), IN_OWN_NAME);
        self.context.iter().for_each(|(text, weight)| terms.add(text, *weight));
        // A word that is said three times is not three times as telling.
        terms
            .into_list()
            .into_iter()
            .map(|(term, weight)| (term, weight.min(weight.sqrt())))
            .collect()
    }
}

/// Those of the specs, and then those of the active changes.
pub fn read(trees: &[Tree]) -> Result<Vec<Subject>, Error> {
    read_with(trees, Err)
}

/// Like [`read`], but a spec that cannot be read is left out with a warning.
pub fn read_partly(trees: &[Tree], warn: Warn) -> Result<Vec<Subject>, Error> {
    read_with(trees, |error| {
        warn(format!("a spec is left out of the links: {error}"));
        Ok(())
    })
}

fn read_with(
    trees: &[Tree],
    on_unreadable: impl Fn(Error) -> Result<(), Error>,
) -> Result<Vec<Subject>, Error> {
    let mut subjects = Vec::new();
    for tree in trees {
        let names = tree.spec_names()?;
        let read_spec = |name: &String| -> Result<_, Error> {
            let Some(spec) = tree.spec(name)? else { return Ok(None) };
            spec.page.refuse_utf16()?;
            Ok(Some(spec))
        };
        let specs: Vec<_> = names.par_iter().map(read_spec).collect();
        for (name, spec) in names.iter().zip(specs) {
            match spec {
                Ok(Some(spec)) => {
                    let place = Place { tree, spec: name, path: &spec.page.path, change: None };
                    spec.listed(tree.words).iter().for_each(|one| place.add(one, &mut subjects));
                }
                Ok(None) => {}
                Err(error) => on_unreadable(error)?,
            }
        }
    }
    for tree in trees {
        for change in tree.changes()? {
            for delta in &change.deltas {
                let place = Place {
                    tree,
                    spec: &delta.spec,
                    path: &delta.page.path,
                    change: Some(&change.id),
                };
                delta
                    .blocks()
                    .for_each(|(_, block)| place.add(&block.to_requirement(), &mut subjects));
            }
        }
    }
    Ok(subjects)
}

/// The subjects as the base has them.
pub fn at_base(trees: &[Tree], edits: &Edits) -> Result<Vec<Subject>, Error> {
    let Some(then) = &edits.then else { return Ok(Vec::new()) };
    read(&Vec::from_iter(trees.iter().map(|tree| tree.seen_in(then))))
}

/// For each of `now`, whether its words are new: to the specs for one of a spec, and altogether for one
/// of a change. A rename is no new wording.
pub fn are_new(now: &[Subject], then: &[Subject]) -> Vec<bool> {
    let known: HashSet<(&str, bool)> =
        then.iter().map(|one| (&*one.fingerprint, one.change.is_some())).collect();
    let was_in = |one: &Subject, change: bool| known.contains(&(&*one.fingerprint, change));
    now.iter()
        .map(|one| !(was_in(one, false) || one.change.is_some() && was_in(one, true)))
        .collect()
}

struct Place<'a> {
    tree: &'a Tree<'a>,
    spec: &'a str,
    path: &'a str,
    change: Option<&'a String>,
}

impl Place<'_> {
    fn add(&self, requirement: &Requirement, subjects: &mut Vec<Subject>) {
        let (parent, words, statement) = (subjects.len(), self.tree.words, &requirement.text);
        let subject =
            |scenario: Option<&str>, [line, end]: [usize; 2], own: &str, context| Subject {
                spec: self.tree.spec_id(self.spec),
                requirement: requirement.name.to_owned(),
                scenario: scenario.map(str::to_owned),
                change: self.change.cloned(),
                path: self.path.to_owned(),
                line: line + 1,
                end_line: end,
                parent,
                fingerprint: ContentHash::of(wording_key(&format!("{statement}\n{own}")))
                    .short(DIGITS),
                text: format!(
                    "{}\n{}",
                    scenario.unwrap_or(requirement.name),
                    scenario.map_or(&**statement, |_| own)
                ),
                link_file: links::file_of(self.tree.root, self.spec),
                context,
            };
        let scenarios = &requirement.scenarios;
        let steps = Vec::from_iter(scenarios.iter().map(|one| one.text)).join("\n");
        let titles = Vec::from_iter(scenarios.iter().map(|one| one.name(words))).join("\n");
        let context = vec![
            (statement.clone(), IN_OWN_TEXT),
            (format!("{} {titles}\n{steps}", self.spec), IN_CONTEXT),
        ];
        subjects.push(subject(None, [requirement.line, requirement.end], &steps, context));
        for scenario in scenarios {
            let context = vec![
                (scenario.text.to_owned(), IN_OWN_TEXT),
                (requirement.name.to_owned(), 2.0 * IN_CONTEXT),
                (self.spec.to_owned(), IN_CONTEXT),
            ];
            let name = Some(scenario.name(words));
            subjects.push(subject(name, [scenario.line, scenario.end], scenario.text, context));
        }
    }
}
