//! What stands behind a place in the code, and where a requirement or a decision is met.

use std::collections::HashSet;

use schemars::JsonSchema;
use serde::Serialize;

use super::history::ChangeWork;
use super::terms::squashed;
use super::{Candidate, Graph, How, Kind, Sources, Subject, Unit, tags};
use crate::adr::{Log, Record, Scope, Scopes};
use crate::openspec::Error;
use crate::text::format::{nearest, quoted_list};
use crate::text::glob::Globs;
use crate::workspace::{View, path};

#[derive(Default, Serialize, JsonSchema)]
pub struct Answer {
    /// What the target was taken for.
    about: String,
    requirements: Vec<RequirementRow>,
    decisions: Vec<DecisionRow>,
    /// The latest first.
    changes: Vec<ChangeRow>,
    code: Vec<Candidate>,
    tests: Vec<Candidate>,
    /// For a decision, the files in its scope.
    files: Vec<String>,
}

#[derive(Serialize, JsonSchema)]
pub struct RequirementRow {
    pub spec: String,
    pub requirement: String,
    /// The scenario by which it is linked, if any.
    scenario: Option<String>,
    /// Null unless only a change has it.
    change: Option<String>,
    pub path: String,
    line: usize,
    /// The test or the definition that is linked to it.
    pub link: Candidate,
}

#[derive(Serialize, JsonSchema)]
pub struct DecisionRow {
    pub path: String,
    number: Option<u64>,
    pub title: String,
    pub in_force: bool,
    how: How,
    pub why: String,
}

#[derive(Serialize, JsonSchema)]
struct ChangeRow {
    change: String,
    path: String,
    /// The day of its archive; null for an active change.
    archived: Option<String>,
}

impl From<&ChangeWork> for ChangeRow {
    fn from(work: &ChangeWork) -> Self {
        Self { change: work.id.clone(), path: work.folder.clone(), archived: work.archived.clone() }
    }
}

/// `target` is a path with or without `:LINE`, a requirement, or a decision.
pub fn why(
    view: &View,
    graph: &Graph,
    log: &Log,
    scopes: &Scopes,
    target: &str,
) -> Result<Answer, Error> {
    let target = target.trim();
    let line = regex!(r"^(.+?):([0-9]{1,9})(?:[:-][0-9]+)?$").captures(target);
    let (written, line) = line
        .as_ref()
        .map_or((target, None), |found| (&target[..found[1].len()], found[2].parse().ok()));
    let file = path::normalize(written).ok().filter(|file| view.exists(file));
    let number = regex!(r"(?i)^(?:adr[-_ #]*)?([0-9]+)$")
        .captures(target)
        .and_then(|found| found[1].parse::<u64>().ok());
    let is_it = |record: &&Record| {
        Some(&record.path) == file.as_ref()
            || file.is_none() && number.is_some() && record.name.number == number
    };
    match &Vec::from_iter(log.records().filter(is_it))[..] {
        [] => {}
        [record] => return of_decision(view, graph, log, record, scopes.of(record)),
        several => {
            let paths = Vec::from_iter(several.iter().map(|record| &record.path));
            return Err(format!(
                "several records have that number; give one of {}",
                quoted_list(&paths)
            )
            .into());
        }
    }
    let requirements = match &file {
        Some(file) => {
            let is_there = |one: &Subject| {
                one.path == *file
                    && line.is_none_or(|line| (one.line..=one.end_line).contains(&line))
            };
            Vec::from_iter((0..graph.subjects.len()).filter(|one| {
                graph.subjects[*one].parent == *one && is_there(&graph.subjects[*one])
            }))
        }
        None => vec![named(graph, target)?],
    };
    match file {
        Some(file) if requirements.is_empty() => of_place(view, graph, log, scopes, &file, line),
        _ => Ok(of_requirements(graph, &requirements)),
    }
}

/// The requirement with this name, or with a scenario of this name. Its spec's id may stand before it.
fn named(graph: &Graph, target: &str) -> Result<usize, String> {
    let wanted = squashed(target);
    let is_named = |one: &&Subject| {
        [one.own_name().to_owned(), format!("{}{}", one.spec, one.own_name())]
            .iter()
            .any(|name| squashed(name) == wanted)
    };
    let mut found: Vec<&Subject> = graph.subjects.iter().filter(is_named).collect();
    if found.iter().any(|one| one.scenario.is_none()) {
        found.retain(|one| one.scenario.is_none());
    }
    let mut seen = HashSet::new();
    found.retain(|one| seen.insert((&one.spec, &one.requirement)));
    match found[..] {
        [only] => Ok(only.parent),
        [] => {
            let near = nearest(target, graph.subjects.iter().map(|one| &*one.requirement));
            let hint = near.map_or_else(
                || "a path starts at the project's root".into(),
                |near| format!("did you mean \"{near}\"?"),
            );
            Err(format!("`{target}` is no file, requirement or decision; {hint}"))
        }
        _ => {
            let names =
                Vec::from_iter(found.iter().map(|one| format!("{}#{}", one.spec, one.requirement)));
            Err(format!("several requirements fit `{target}`; give one of {}", quoted_list(&names)))
        }
    }
}

fn of_requirements(graph: &Graph, requirements: &[usize]) -> Answer {
    let first = &graph.subjects[requirements[0]];
    let about = match requirements {
        [_] => format!("the requirement \"{}\" of the spec `{}`", first.requirement, first.spec),
        _ => format!("the requirements of `{}`", first.path),
    };
    let mut answer = Answer { about, ..Answer::default() };
    let mut seen = HashSet::new();
    for (subject, edge) in requirements.iter().flat_map(|one| graph.links_of(*one)) {
        if seen.insert(edge.unit) {
            answer.add_unit(graph.candidate(subject, edge));
        }
    }
    let is_own = |(spec, name): &(String, String)| {
        requirements.iter().any(|one| graph.subjects[*one].name() == (spec, name, None))
    };
    let changes =
        graph.changes.iter().rev().filter(|change| change.requirements.iter().any(is_own));
    Answer { changes: changes.map(ChangeRow::from).collect(), ..answer }
}

fn of_decision(
    view: &View,
    graph: &Graph,
    log: &Log,
    record: &Record,
    scope: Option<&Scope>,
) -> Result<Answer, Error> {
    let mut answer = Answer {
        about: format!("the decision \"{}\" in `{}`", record.title(), record.path),
        ..Answer::default()
    };
    for unit in graph.units.iter().filter(|unit| cites(log, &unit.path, &unit.text, record)) {
        let Unit { kind, path, line, end_line, name, .. } = &**unit;
        let (path, name, why) =
            (path.clone(), name.clone(), format!("it cites {}", record.label()));
        answer.add_unit(Candidate {
            kind: *kind,
            path,
            line: *line,
            end_line: *end_line,
            name,
            score: 1.0,
            how: How::Written,
            why,
        });
    }
    if let Some(globs) = scope.and_then(|scope| scope.applies_to.as_ref()) {
        answer.files = view.find(globs, &Globs::default())?;
    }
    Ok(answer)
}

fn of_place(
    view: &View,
    graph: &Graph,
    log: &Log,
    scopes: &Scopes,
    file: &str,
    line: Option<usize>,
) -> Result<Answer, Error> {
    let mut units: Vec<usize> =
        (0..graph.units.len()).filter(|one| path::within(file, &graph.units[*one].path)).collect();
    let mut about = format!("`{}`", path::or_dot(file));
    let mut text =
        if view.is_file(file)? { view.peek_text(file).unwrap_or_default() } else { String::new() };
    if let Some(line) = line {
        if line == 0 || line > text.lines().count() {
            return Err(format!("`{file}` has no line {line}").into());
        }
        // The innermost unit. A line outside every unit stands for its file.
        if let Some(unit) = units.iter().copied().rfind(|one| graph.units[*one].spans(line)) {
            about = format!("`{}` in `{file}`", graph.units[unit].name);
            (units, text) = (vec![unit], graph.units[unit].text.clone());
        }
    }
    if units.is_empty() && !Sources::is_source(file) && !text.is_empty() {
        about += ", which is in no language whose definitions are read";
    }
    let requirements = requirements_behind(graph, &units.iter().copied().collect());
    let is_behind = |change: &&ChangeWork| {
        let is_linked = |(spec, name): &(String, String)| {
            requirements.iter().any(|row| (&row.spec, &row.requirement) == (spec, name))
        };
        tags::change_ids_in(&text).any(|id| id == change.id)
            || change.files.iter().any(|edited| path::within(file, edited))
                && (line.is_none() || change.requirements.iter().any(is_linked))
    };
    let changes = graph.changes.iter().rev().filter(is_behind).map(ChangeRow::from).collect();
    let decisions = decisions_behind(log, scopes, &[file], &[(file, text.as_str())]);
    Ok(Answer { about, requirements, decisions, changes, ..Answer::default() })
}

/// The requirements that are linked to any of `units`, each once, the surest first.
pub fn requirements_behind(graph: &Graph, units: &HashSet<usize>) -> Vec<RequirementRow> {
    let edges = graph
        .edges
        .iter()
        .enumerate()
        .flat_map(|(subject, edges)| edges.iter().map(move |edge| (subject, edge)));
    let mut links: Vec<_> =
        edges.filter(|(_, edge)| edge.is_link && units.contains(&edge.unit)).collect();
    links.sort_by(|(_, a), (_, b)| b.score.total_cmp(&a.score));
    let mut seen = HashSet::new();
    links.retain(|(one, _)| {
        seen.insert((&graph.subjects[*one].spec, &graph.subjects[*one].requirement))
    });
    let rows = links.into_iter().map(|(index, edge)| {
        let subject = &graph.subjects[index];
        let in_spec =
            graph.subjects.iter().find(|one| one.name() == subject.name()).unwrap_or(subject);
        RequirementRow {
            spec: subject.spec.clone(),
            requirement: subject.requirement.clone(),
            scenario: subject.scenario.clone(),
            change: in_spec.change.clone(),
            path: in_spec.path.clone(),
            line: in_spec.line,
            link: graph.candidate(index, edge),
        }
    });
    rows.collect()
}

/// The decisions that `code` cites, and those in force whose scope has one of `files`. Each piece of
/// code is its file's path and its text.
pub fn decisions_behind(
    log: &Log,
    scopes: &Scopes,
    files: &[&str],
    code: &[(&str, &str)],
) -> Vec<DecisionRow> {
    let rows = log.records().filter_map(|record| {
        let scope = scopes.of(record).filter(|_| record.is_in_force());
        let why = if files.contains(&&*record.path) {
            "the record itself is edited".to_owned()
        } else if code.iter().any(|(file, text)| cites(log, file, text, record)) {
            "the code cites it".to_owned()
        } else {
            format!(
                "`{}` is in its scope",
                files.iter().find(|file| scope.is_some_and(|scope| scope.governs(file)))?
            )
        };
        let (path, number, title) = (record.path.clone(), record.name.number, record.title());
        Some(DecisionRow {
            path,
            number,
            title,
            in_force: record.is_in_force(),
            how: How::Written,
            why,
        })
    });
    rows.collect()
}

/// Whether `text`, which is in `file`, has the record's path or its number.
fn cites(log: &Log, file: &str, text: &str, record: &Record) -> bool {
    let has_number = tags::decisions_in(text).any(|number| Some(number) == record.name.number);
    (has_number && is_nearest(log, file, record)) || text.contains(&record.path)
}

/// Of several records with one number, a file means that of the innermost package that holds the
/// file. Where that does not decide, it may mean any of them.
fn is_nearest(log: &Log, file: &str, record: &Record) -> bool {
    let depth = |one: &Record| {
        let package = package_of(&one.folder);
        path::within(package, file).then_some(package.len())
    };
    let mut namesakes = log.records().filter(|other| other.name.number == record.name.number);
    namesakes.all(|other| depth(other) <= depth(record))
}

/// The folder that the records in `folder` are about: `a` for both `a/docs/adr` and `a/decisions`.
fn package_of(folder: &str) -> &str {
    let is_documents = |above: &&str| matches!(path::split(above).1, "doc" | "docs" | "openspec");
    path::split(path::upwards(folder).filter(is_documents).last().unwrap_or(folder)).0
}

impl Answer {
    fn add_unit(&mut self, unit: Candidate) {
        if unit.kind == Kind::Test { self.tests.push(unit) } else { self.code.push(unit) }
    }
}
