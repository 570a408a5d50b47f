//! Finds the links that no longer hold, and the scenarios whose tests did not pass.

use std::collections::HashMap;

use schemars::JsonSchema;
use serde::Serialize;

use super::junit::{self, Outcome};
use super::resolve::Resolved;
use super::tags::Tags;
use super::{Edits, Graph, Kind, Sources, Subject, Verdict, Warn, subjects};
use crate::finding::rules::trace as rules;
use crate::finding::{self, Finding};
use crate::openspec::{Error, Tree};
use crate::text::format::quoted_list;
use crate::workspace::View;

#[derive(Serialize, JsonSchema)]
pub struct Checked {
    /// How many links are accepted or written.
    links: usize,
    /// Each scenario's result. It is empty without `junit`.
    scenarios: Vec<ScenarioResult>,
    pub findings: Vec<Finding>,
}

#[derive(Serialize, JsonSchema)]
struct ScenarioResult {
    spec: String,
    requirement: String,
    scenario: String,
    /// Null for a scenario of a spec.
    change: Option<String>,
    status: Outcome,
    /// The names of its tests.
    tests: Vec<String>,
}

/// What the work under `--staged` or `--since` has touched.
struct Work {
    edits: Edits,
    /// For each subject, whether its words are new since the base.
    is_new: Vec<bool>,
    /// The subjects of the base.
    then: Vec<Subject>,
}

pub fn check(
    view: &View,
    trees: &[Tree],
    reports: &[String],
    warn: Warn,
) -> Result<Checked, Error> {
    let graph = Graph::stated(view, trees, Sources::read(view, warn)?)?;
    let mut work = None;
    if view.scope().is_narrow() {
        let edits = Edits::read(view, view.scope())?;
        let then = subjects::at_base(trees, &edits)?;
        work = Some(Work { is_new: subjects::are_new(&graph.subjects, &then), edits, then });
    }
    let accepted = graph.stored.iter().filter(|one| one.link.verdict == Verdict::Accepted);
    let mut findings: Vec<Finding> =
        accepted.clone().filter_map(|one| gone(one, work.as_ref())).collect();
    findings.extend(work.iter().flat_map(|work| lost_tags(&graph, work)));
    let mut stored: HashMap<(usize, usize), &Resolved> = HashMap::new();
    for one in accepted {
        stored.extend(one.pairs().map(|pair| (pair, one)));
    }
    let checker = Checker { graph: &graph, work: work.as_ref(), stored };
    findings.extend((0..graph.subjects.len()).flat_map(|subject| checker.one_sided(subject)));
    let mut scenarios = Vec::new();
    if !reports.is_empty() {
        let outcomes = junit::outcomes(view, reports, &graph.units, warn)?;
        for subject in
            (0..graph.subjects.len()).filter(|one| graph.subjects[*one].scenario.is_some())
        {
            scenarios.push(checker.result(subject, &outcomes, &mut findings));
        }
    }
    finding::sort(&mut findings);
    let in_specs =
        graph.edges.iter().zip(&graph.subjects).filter(|(_, subject)| subject.change.is_none());
    Ok(Checked { links: in_specs.map(|(edges, _)| edges.len()).sum(), scenarios, findings })
}

/// A link with an end that is gone. Under `work`, only if that work took it away or wrote the link.
fn gone(
    Resolved { file, line, link, subjects, unit }: &Resolved,
    work: Option<&Work>,
) -> Option<Finding> {
    let subject = link.scenario.as_ref().unwrap_or(&link.requirement);
    let touches = |path: &String| {
        work.is_none_or(|work| {
            work.edits.files.iter().any(|one| one.path == *path || one.from.as_ref() == Some(path))
        })
    };
    let (message, is_own_doing) = if subjects.is_empty() {
        let had_it = |one: &Subject| one.own_name() == subject || one.fingerprint == link.text;
        (
            format!("`{}` is linked to \"{subject}\", which is gone", link.name),
            work.is_none_or(|work| work.then.iter().any(had_it)),
        )
    } else if unit.is_none() {
        let had_it = |work: &Work| {
            work.edits
                .removed
                .iter()
                .any(|one| one.name == link.name || one.fingerprint() == link.code)
        };
        (
            format!("\"{subject}\" is linked to `{}` of `{}`, which is gone", link.name, link.path),
            work.is_none_or(had_it),
        )
    } else {
        return None;
    };
    let hint = "link what has replaced it with `trace.link`, and delete this line";
    let finding = rules::GONE
        .finding(message)
        .at(file, Some(*line))
        .about(&format!("{subject} {}", link.name));
    (is_own_doing || touches(file)).then(|| finding.hint(hint))
}

/// The tagged links of the base that the work has broken, with none of their kind left in their place.
fn lost_tags(graph: &Graph, work: &Work) -> Vec<Finding> {
    let tags = Tags::new(&work.then);
    let mut findings = Vec::new();
    let units = graph
        .units
        .iter()
        .map(|unit| (unit, true))
        .chain(work.edits.former.iter().map(|unit| (unit, false)));
    for (unit, is_there) in units {
        for (former, _) in tags.in_unit(unit) {
            let former = &work.then[former];
            let by_name = graph.subjects.iter().position(|one| one.name() == former.name());
            let now = by_name.or_else(|| {
                graph.subjects.iter().position(|one| one.fingerprint == former.fingerprint)
            });
            let is_linked = |now: usize| {
                graph.edges[now].iter().any(|edge| graph.units[edge.unit].kind == unit.kind)
            };
            let finding = match now {
                _ if is_there && by_name.is_none() && !now.is_some_and(is_linked) => {
                    let message = format!(
                        "`{}` is tagged for {}, which is gone or renamed",
                        unit.name,
                        former.label()
                    );
                    rules::GONE.finding(message).at(&unit.path, Some(unit.line))
                }
                Some(now) if !is_there && by_name.is_some() && !is_linked(now) => {
                    let now = &graph.subjects[now];
                    let message = format!(
                        "{} has lost `{}`, which was tagged for it",
                        now.label(),
                        unit.name
                    );
                    rules::GONE.finding(message).at(&now.path, Some(now.line))
                }
                _ => continue,
            };
            findings.push(finding.about(&format!("{} {}", former.label(), unit.name)));
        }
    }
    findings
}

struct Checker<'a> {
    graph: &'a Graph,
    work: Option<&'a Work>,
    /// By subject and unit.
    stored: HashMap<(usize, usize), &'a Resolved>,
}

impl Checker<'_> {
    fn tests(&self, subject: usize) -> Vec<usize> {
        let linked = self.graph.edges[subject].iter().map(|edge| edge.unit);
        linked.filter(|unit| self.graph.units[*unit].kind == Kind::Test).collect()
    }

    /// Whether the subject, and whether the test, has changed since the base or since the link was
    /// accepted. Accepting it again settles both.
    fn changes(&self, subject: usize, test: usize) -> (bool, bool) {
        let Graph { subjects, units, .. } = self.graph;
        let since_accepted = self.stored.get(&(subject, test)).map(
            |Resolved { link, subjects: versions, .. }| {
                // A link may have been accepted for the wording that a change will bring.
                let is_known =
                    versions.iter().any(|version| subjects[*version].fingerprint == link.text);
                let is_current = subjects[subject].fingerprint == link.text;
                (
                    !(is_current || is_known && subjects[subject].change.is_none()),
                    units[test].fingerprint() != link.code,
                )
            },
        );
        let Some(work) = self.work else { return since_accepted.unwrap_or_default() };
        let is_settled = since_accepted == Some((false, false));
        (work.is_new[subject] && !is_settled, work.edits.has_changed(&units[test]) && !is_settled)
    }

    /// A subject that changed while none of its tests did, or a test that changed alone.
    fn one_sided(&self, index: usize) -> Vec<Finding> {
        let Graph { subjects, units, .. } = self.graph;
        let (subject, tests) = (&subjects[index], self.tests(index));
        // A change that is only proposed has no tests yet.
        if subject.change.is_some() || tests.is_empty() {
            return Vec::new();
        }
        let changes: Vec<(bool, bool)> =
            tests.iter().map(|test| self.changes(index, *test)).collect();
        let again = "if they still agree, accept the link again with `trace.link`";
        if changes.iter().all(|(text, code)| *text && !code) {
            let names = quoted_list(&Vec::from_iter(tests.iter().map(|test| &units[*test].name)));
            let message =
                format!("{} has changed, and its tests have not: {names}", subject.label());
            let finding =
                rules::REQUIREMENT_CHANGED.finding(message).at(&subject.path, Some(subject.line));
            return vec![
                finding.about(&subject.label()).hint(format!("bring a test into line; {again}")),
            ];
        }
        let is_being_changed = subjects.iter().any(|other| {
            other.change.is_some()
                && other.name() == subject.name()
                && other.fingerprint != subject.fingerprint
        });
        let alone = tests
            .iter()
            .zip(changes)
            .filter(|(_, (text, code))| *code && !text && !is_being_changed);
        let is_old = |test: usize| {
            self.stored.contains_key(&(index, test))
                || self.work.is_some_and(|work| work.edits.had(&units[test]))
        };
        let findings = alone.filter(|(test, _)| is_old(**test)).map(|(test, _)| {
            let test = &units[*test];
            let message =
                format!("the test `{}` has changed, and {} has not", test.name, subject.label());
            let finding = rules::TEST_CHANGED.finding(message).at(&test.path, Some(test.line));
            finding
                .about(&format!("{} {}", test.name, subject.label()))
                .hint(format!("change the spec too; {again}"))
        });
        findings.collect()
    }

    fn result(
        &self,
        index: usize,
        outcomes: &HashMap<usize, Outcome>,
        findings: &mut Vec<Finding>,
    ) -> ScenarioResult {
        let Graph { subjects, units, .. } = self.graph;
        let (subject, tests) = (&subjects[index], self.tests(index));
        let outcome = |test: &usize| outcomes.get(test).copied().unwrap_or(Outcome::NeverRan);
        let status = tests.iter().map(outcome).max().unwrap_or(Outcome::Unlinked);
        let is_at_hand = self.work.is_none_or(|work| {
            let mut linked =
                self.graph.family(subject.parent).flat_map(|one| &self.graph.edges[one]);
            work.is_new[index] || linked.any(|edge| work.edits.has_changed(&units[edge.unit]))
        });
        let is_copy = subject.change.is_some()
            && subjects.iter().any(|one| one.change.is_none() && one.name() == subject.name());
        let rule = match status {
            Outcome::Failed => Some((rules::FAILED, "failed")),
            Outcome::NeverRan => Some((rules::NEVER_RAN, "did not run")),
            Outcome::Passed | Outcome::Unlinked => None,
        };
        if let Some((rule, what)) = rule.filter(|_| is_at_hand && !is_copy) {
            let names = Vec::from_iter(
                tests.iter().filter(|test| outcome(test) == status).map(|test| &units[*test].name),
            );
            let message = format!("a test of {} {what}: {}", subject.label(), quoted_list(&names));
            findings.push(
                rule.finding(message).at(&subject.path, Some(subject.line)).about(&subject.label()),
            );
        }
        ScenarioResult {
            spec: subject.spec.clone(),
            requirement: subject.requirement.clone(),
            scenario: subject.own_name().to_owned(),
            change: subject.change.clone(),
            status,
            tests: tests.iter().map(|test| units[*test].name.clone()).collect(),
        }
    }
}
