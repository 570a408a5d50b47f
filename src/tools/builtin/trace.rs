//! The tools that find, keep and use the links between requirements and code.

use std::collections::HashSet;

use rayon::prelude::*;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::Builtin;
use super::adr::read_log;
use super::openspec_roots::roots;
use crate::adr::Scopes;
use crate::event::Access;
use crate::finding::Finding;
use crate::openspec::Roots;
use crate::text::glob::Globs;
use crate::text::schema::OneOrMany;
use crate::text::tokens;
use crate::tools::{Failure, ReadContext, ToolContext};
use crate::trace::{self, Candidate, Checked, Graph, Kind, Request, Sources, Subject, Verdict};
use crate::workspace::git::Scope;
use crate::workspace::path;

const DEFAULT_LIMIT: usize = 5;
/// The most of one linked test or definition that `openspec.links` gives.
const MOST_LINK_TOKENS: usize = 600;
const MOST_LINKS: usize = 8;

pub(super) fn whole_graph(call: ReadContext, roots: &Roots) -> Result<Graph, Failure> {
    let warn = |message| call.warn(message);
    Ok(Graph::whole(call.view, &roots.every()?, Sources::read(call.view, &warn)?, &warn)?)
}

/// The ids of a spec and a change as subjects have them. An unknown one is an error.
fn ids(
    roots: &Roots,
    spec: Option<&str>,
    change: Option<&str>,
) -> Result<(Option<String>, Option<String>), Failure> {
    let Some(change) = change else {
        let spec = spec.map(|spec| roots.spec(spec)).transpose()?;
        return Ok((spec.map(|(tree, name)| tree.spec_id(&name)), None));
    };
    let (tree, change) = roots.change(change)?;
    change.refuse_gaps()?;
    let specs = change.deltas.iter().map(|delta| (tree.spec_id(&delta.spec), &delta.spec));
    let spec = spec.map(|wanted| {
        let found = specs.into_iter().find(|(id, name)| id == wanted || *name == wanted);
        found.map(|(id, _)| id).ok_or_else(|| {
            format!("the change `{}` has no delta for the spec `{wanted}`", change.id)
        })
    });
    Ok((spec.transpose()?, Some(change.id.clone())))
}

/// Suggest the tests and the code that meet each requirement and each scenario, best first. It needs no tags and no model.
#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Suggest {
    /// The most candidates of each kind. The default is 5.
    #[schemars(range(min = 1, max = 40))]
    limit: Option<usize>,
    /// Only this spec, by id.
    spec: Option<String>,
    /// The requirements of this change, by id, in the place of the specs' own.
    change: Option<String>,
}

#[derive(Serialize, JsonSchema)]
pub struct Suggestion {
    spec: String,
    requirement: String,
    /// Null for the requirement itself.
    scenario: Option<String>,
    candidates: Vec<Candidate>,
}

impl Builtin for Suggest {
    const NAME: &'static str = "trace.suggest";
    type Output = Vec<Suggestion>;

    async fn run(self, call: ToolContext<'_>) -> Result<Self::Output, Failure> {
        call.read(move |call| {
            let roots = roots(call)?;
            let (spec, change) = ids(&roots, self.spec.as_deref(), self.change.as_deref())?;
            let (graph, limit) = (whole_graph(call, &roots)?, self.limit.unwrap_or(DEFAULT_LIMIT));
            let is_wanted = |one: &Subject| {
                one.change == change && spec.as_ref().is_none_or(|spec| *spec == one.spec)
            };
            let subjects = graph.subjects.par_iter().enumerate().filter(|(_, one)| is_wanted(one));
            let suggestions = subjects.map(|(index, subject)| {
                let mut candidates: Vec<Candidate> = Vec::new();
                for kind in [Kind::Test, Kind::Code] {
                    let edges = graph.edges[index].iter();
                    let best = edges.filter(|edge| graph.units[edge.unit].kind == kind).take(limit);
                    candidates.extend(best.map(|edge| graph.candidate(index, edge)));
                }
                candidates.sort_by(|a, b| b.score.total_cmp(&a.score));
                Suggestion {
                    spec: subject.spec.clone(),
                    requirement: subject.requirement.clone(),
                    scenario: subject.scenario.clone(),
                    candidates,
                }
            });
            Ok(suggestions.collect())
        })
        .await
    }
}

/// Accept or reject the link between a requirement, or one of its scenarios, and a test or a definition. Accepting it again says that both ends still agree.
#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Link {
    /// The spec's id.
    spec: String,
    /// The requirement's name.
    requirement: String,
    /// The scenario's name. Leave it out for the requirement itself.
    scenario: Option<String>,
    /// The active change whose wording is meant.
    change: Option<String>,
    /// The file of the test or the definition.
    path: String,
    /// Its name, as `trace.suggest` gives it.
    name: Option<String>,
    /// A line within it, in the place of its name.
    line: Option<usize>,
    /// `reject` keeps it out of suggestions, and `forget` takes a verdict back. The default is `accept`.
    #[serde(default)]
    action: Action,
}

#[derive(Clone, Copy, Default, Deserialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
enum Action {
    #[default]
    Accept,
    Reject,
    Forget,
}

#[derive(Serialize, JsonSchema)]
pub struct Linked {
    /// The file that keeps the spec's links.
    path: String,
    /// The test or the definition.
    name: String,
}

impl Builtin for Link {
    const NAME: &'static str = "trace.link";
    const ACCESS: Access = Access::Writes;
    type Output = Linked;

    async fn run(self, call: ToolContext<'_>) -> Result<Linked, Failure> {
        let request = Request {
            spec: &self.spec,
            requirement: &self.requirement,
            scenario: self.scenario.as_deref(),
            change: self.change.as_deref(),
            path: &path::normalize(&self.path)?,
            name: self.name.as_deref(),
            line: self.line,
        };
        let verdict = match self.action {
            Action::Accept => Some(Verdict::Accepted),
            Action::Reject => Some(Verdict::Rejected),
            Action::Forget => None,
        };
        let roots = Roots::find(call.view, call.config())?;
        let (path, name) = trace::store(call.transaction, &roots.every()?, &request, verdict)?;
        Ok(Linked { path, name })
    }
}

/// Report links whose end is gone, and requirements and tests of which only one has changed. Under `--staged` or `--since`, only what that work touches is reported.
#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Check {
    /// JUnit XML reports, by path or glob, to tell which scenarios passed.
    junit: Option<OneOrMany>,
}

impl Builtin for Check {
    const NAME: &'static str = "trace.check";
    type Output = Checked;

    async fn run(self, call: ToolContext<'_>) -> Result<Checked, Failure> {
        call.read(move |call| {
            let mut reports = Vec::new();
            for written in self.junit.iter().flat_map(OneOrMany::as_slice) {
                let found = match call.view.is_file(written) {
                    Ok(true) => vec![path::normalize(written)?],
                    _ => call.view.find(&Globs::new([written])?, &Globs::default())?,
                };
                if found.is_empty() {
                    return Err(format!(
                        "there is no report `{written}`; one that git ignores must be under `permissions.read` in specloom.yaml"
                    )
                    .into());
                }
                reports.extend(found);
            }
            if call.view.scope().is_narrow() {
                call.note_narrowed();
            }
            Ok(trace::check(call.view, &roots(call)?.every()?, &reports, &|message| {
                call.warn(message)
            })?)
        })
        .await
    }

    fn findings(output: &mut Checked) -> Option<&mut Vec<Finding>> {
        Some(&mut output.findings)
    }
}

/// Give the requirements, decisions and changes behind a place in the code, or the code and tests of a requirement or a decision.
#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Why {
    /// `PATH`, `PATH:LINE`, a requirement's name or `SPEC#NAME`, or a decision as `ADR-7` or by its path.
    target: String,
}

impl Builtin for Why {
    const NAME: &'static str = "trace.why";
    type Output = trace::Answer;

    async fn run(self, call: ToolContext<'_>) -> Result<Self::Output, Failure> {
        call.read(move |call| {
            let (graph, log) = (whole_graph(call, &roots(call)?)?, read_log(call, None)?);
            let scopes = Scopes::read(call.view, &log, &call.config.adr)?;
            Ok(trace::why(call.view, &graph, &log, &scopes, &self.target)?)
        })
        .await
    }
}

/// Give the requirements and decisions that the branch touches, the tests to run, and the code that changed with no spec change. Without `--since`, it is about what is not committed.
#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Impact {
    /// Compare with the merge base of this branch or commit, in the place of `--since`.
    since: Option<String>,
}

fn impact(
    call: ReadContext,
    roots: &Roots,
    since: Option<String>,
) -> Result<trace::Impact, Failure> {
    let log = read_log(call, None)?;
    let scopes = Scopes::read(call.view, &log, &call.config.adr)?;
    call.note_narrowed();
    let scope = Scope {
        since: since.or_else(|| call.view.scope().since.clone()),
        ..call.view.scope().clone()
    };
    Ok(trace::impact(call.view, &scope, &roots.every()?, &log, &scopes, &|message| {
        call.warn(message)
    })?)
}

impl Builtin for Impact {
    const NAME: &'static str = "trace.impact";
    type Output = trace::Impact;

    async fn run(self, call: ToolContext<'_>) -> Result<Self::Output, Failure> {
        call.read(|call| impact(call, &roots(call)?, self.since)).await
    }
}

/// For each given requirement, give the text of the code and tests that are accepted or tagged for it, and whether the work under `--staged` or `--since` touches it.
#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Links {
    /// As `openspec.requirements` gives them.
    requirements: Vec<serde_json::Map<String, serde_json::Value>>,
}

#[derive(Serialize, JsonSchema)]
pub struct RequirementLinks {
    /// The requirement as it was given.
    requirement: serde_json::Value,
    /// Always true without either flag.
    is_touched: bool,
    links: Vec<LinkText>,
}

#[derive(Serialize, JsonSchema)]
struct LinkText {
    kind: Kind,
    path: String,
    name: String,
    /// Its start, if it is long.
    text: String,
}

impl Builtin for Links {
    // Not under `trace`, which a project's own server may be called, as `drift` must run there too.
    const NAME: &'static str = "openspec.links";
    type Output = Vec<RequirementLinks>;

    async fn run(self, call: ToolContext<'_>) -> Result<Self::Output, Failure> {
        call.read(move |call| {
            let roots = roots(call)?;
            let touched =
                call.view.scope().is_narrow().then(|| impact(call, &roots, None)).transpose()?;
            let touched: Option<HashSet<_>> = touched.map(|impact| {
                impact.requirements.into_iter().map(|one| (one.spec, one.requirement)).collect()
            });
            let sources = Sources::read(call.view, &|message| call.warn(message))?;
            let graph = Graph::stated(call.view, &roots.every()?, sources)?;
            let rows = self.requirements.into_iter().map(|given| {
                let [spec, name] = ["spec", "name"].map(|field| {
                    given.get(field).and_then(|text| text.as_str()).map(str::to_owned)
                });
                let name = spec.zip(name).ok_or_else(|| {
                    Failure::refused("each of `requirements` needs a `spec` and a `name`")
                })?;
                let index =
                    graph.subjects.iter().position(|one| one.name() == (&name.0, &name.1, None));
                let links = index.map(|index| link_texts(&graph, index)).unwrap_or_default();
                let is_touched = touched.as_ref().is_none_or(|touched| touched.contains(&name));
                Ok(RequirementLinks { is_touched, links, requirement: given.into() })
            });
            rows.collect()
        })
        .await
    }
}

/// The first links of the requirement at `index` among the graph's subjects.
fn link_texts(graph: &Graph, index: usize) -> Vec<LinkText> {
    let mut texts = Vec::new();
    for (_, edge) in graph.links_of(index).into_iter().take(MOST_LINKS) {
        let unit = &graph.units[edge.unit];
        texts.push(LinkText {
            kind: unit.kind,
            path: unit.path.clone(),
            name: unit.name.clone(),
            text: tokens::head(&unit.text, MOST_LINK_TOKENS).to_owned(),
        });
    }
    texts
}
