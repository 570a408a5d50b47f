//! What a branch touches: requirements, decisions and tests, and code that changed with no spec.

use std::collections::{BTreeMap, BTreeSet, HashSet};

use schemars::JsonSchema;
use serde::Serialize;

use super::why::{DecisionRow, decisions_behind};
use super::{Candidate, Edits, Graph, Kind, Sources, Subject, Unit, Warn, rank, subjects};
use crate::adr::{Log, Scopes};
use crate::openspec::{Error, Tree};
use crate::workspace::git::Scope;
use crate::workspace::{View, path};

/// How many of a requirement's best definitions its edit in the spec accounts for.
const ACCOUNTED_PLACES: usize = 10;

#[derive(Serialize, JsonSchema)]
pub struct Impact {
    /// Those that the branch has edited come first, and then the surest.
    pub requirements: Vec<Touched>,
    decisions: Vec<DecisionRow>,
    /// The tests to run.
    tests: Vec<Place>,
    /// The definitions that changed, with no edit of a requirement to account for that.
    unspecified: Vec<Place>,
    /// The other files that changed, in which no definition or test did.
    other_files: Vec<String>,
}

#[derive(Serialize, JsonSchema)]
pub struct Touched {
    pub spec: String,
    pub requirement: String,
    /// Null unless only a change has it, or a change edits it.
    change: Option<String>,
    path: String,
    line: usize,
    /// What the branch does to its text: `added`, `modified` or `removed`. Null if nothing.
    edit: Option<&'static str>,
    /// Its links that the branch has changed or removed.
    via: Vec<Candidate>,
}

#[derive(Serialize, JsonSchema)]
struct Place {
    path: String,
    line: usize,
    name: String,
    why: String,
}

pub fn impact(
    view: &View,
    scope: &Scope,
    trees: &[Tree],
    log: &Log,
    scopes: &Scopes,
    warn: Warn,
) -> Result<Impact, Error> {
    let edits = Edits::read(view, scope)?;
    let mut sources = Sources::read(view, warn)?;
    // The removed units are ranked too, after those that are present, or deleting code would touch nothing.
    let present = sources.0.len();
    sources.0.extend(edits.removed.iter().cloned());
    let graph = Graph::whole(view, trees, sources, warn)?;
    let changed: BTreeSet<usize> =
        (0..graph.units.len()).filter(|one| edits.has_changed(&graph.units[*one])).collect();
    let touched = touched(&graph, &subjects::at_base(trees, &edits)?, &changed);
    let files = Vec::from_iter(edits.files.iter().map(|file| &*file.path));
    let units = changed.iter().map(|one| &graph.units[*one]);
    let code = Vec::from_iter(units.map(|unit| (&*unit.path, &*unit.text)));
    let is_other = |file: &&&str| {
        !changed.iter().any(|one| graph.units[*one].path == **file)
            && !trees.iter().any(|tree| path::within(&tree.root.folder, file))
            && !log.records().any(|record| record.path == **file)
    };
    Ok(Impact {
        decisions: decisions_behind(log, scopes, &files, &code),
        tests: tests(&graph, &touched, &changed, present),
        unspecified: unspecified(&graph, &touched, &changed, present),
        other_files: files.iter().filter(is_other).map(ToString::to_string).collect(),
        requirements: touched.into_iter().map(|(_, row)| row).collect(),
    })
}

/// Each with the index of its subject, which a removed one lacks.
fn touched(
    graph: &Graph,
    then: &[Subject],
    changed: &BTreeSet<usize>,
) -> Vec<(Option<usize>, Touched)> {
    let row = |subject: &Subject, edit, via| Touched {
        spec: subject.spec.clone(),
        requirement: subject.requirement.clone(),
        change: subject.change.clone(),
        path: subject.path.clone(),
        line: subject.line,
        edit,
        via,
    };
    let is_new = subjects::are_new(&graph.subjects, then);
    let former = || then.iter().filter(|one| one.change.is_none() && one.scenario.is_none());
    let former_names: HashSet<_> = former().map(Subject::name).collect();
    let mut rows = Vec::new();
    for (index, subject) in
        graph.subjects.iter().enumerate().filter(|(_, one)| one.scenario.is_none())
    {
        let edit = is_new[index]
            .then(|| if former_names.contains(&subject.name()) { "modified" } else { "added" });
        let links =
            graph.links_of(index).into_iter().filter(|(_, edge)| changed.contains(&edge.unit));
        let via: Vec<Candidate> =
            links.map(|(subject, edge)| graph.candidate(subject, edge)).collect();
        if edit.is_some() || !via.is_empty() {
            rows.push((Some(index), row(subject, edit, via)));
        }
    }
    let kept: HashSet<&str> =
        graph.subjects.iter().flat_map(|one| [&*one.fingerprint, &one.requirement]).collect();
    let removed = former()
        .filter(|one| !kept.contains(&*one.fingerprint) && !kept.contains(&*one.requirement));
    rows.extend(removed.map(|subject| (None, row(subject, Some("removed"), Vec::new()))));
    let strength = |row: &Touched| row.via.first().map_or(0.0, |link| link.score);
    rows.sort_by(|(_, a), (_, b)| {
        b.edit.is_some().cmp(&a.edit.is_some()).then(strength(b).total_cmp(&strength(a)))
    });
    let mut seen = HashSet::new();
    rows.retain(|(_, row)| seen.insert((row.spec.clone(), row.requirement.clone())));
    rows
}

fn place(unit: &Unit, why: String) -> Place {
    Place { path: unit.path.clone(), line: unit.line, name: unit.name.clone(), why }
}

fn tests(
    graph: &Graph,
    touched: &[(Option<usize>, Touched)],
    changed: &BTreeSet<usize>,
    present: usize,
) -> Vec<Place> {
    let mut reasons: BTreeMap<usize, String> =
        changed.iter().map(|one| (*one, "it has changed".into())).collect();
    for (test, callees) in rank::callees(&graph.units).iter().enumerate() {
        if let Some(callee) = callees.iter().find(|callee| changed.contains(callee)) {
            reasons
                .entry(test)
                .or_insert_with(|| format!("it calls `{}`", graph.units[*callee].name));
        }
    }
    for (index, row) in touched {
        for (_, edge) in index.iter().flat_map(|index| graph.links_of(*index)) {
            reasons.entry(edge.unit).or_insert_with(|| format!("it tests \"{}\"", row.requirement));
        }
    }
    let tests = reasons
        .into_iter()
        .filter(|(one, _)| *one < present && graph.units[*one].kind == Kind::Test);
    tests.map(|(one, why)| place(&graph.units[one], why)).collect()
}

fn unspecified(
    graph: &Graph,
    touched: &[(Option<usize>, Touched)],
    changed: &BTreeSet<usize>,
    present: usize,
) -> Vec<Place> {
    let edited =
        touched.iter().filter(|(_, row)| row.edit.is_some()).filter_map(|(index, _)| *index);
    let mut accounted: HashSet<usize> = HashSet::new();
    for subject in edited.flat_map(|requirement| graph.family(requirement)) {
        let code = graph.edges[subject]
            .iter()
            .map(|edge| edge.unit)
            .filter(|unit| graph.units[*unit].kind == Kind::Code);
        accounted.extend(code.take(ACCOUNTED_PLACES));
    }
    let left = changed
        .iter()
        .filter(|one| graph.units[**one].kind == Kind::Code && !accounted.contains(one));
    let places = left.map(|one| {
        let unit = &graph.units[*one];
        let is_it = |link: &Candidate| (&link.path, &link.name) == (&unit.path, &unit.name);
        let what = if *one < present { "changed" } else { "removed" };
        let why = match touched.iter().find(|(_, row)| row.via.iter().any(is_it)) {
            Some((_, row)) => format!("{what}, while \"{}\" stays as it was", row.requirement),
            None => format!("{what}, and linked to no requirement"),
        };
        place(unit, why)
    });
    places.collect()
}
