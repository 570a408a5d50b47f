//! Joins stored links, tags and rankings into one graph.

use std::collections::{BTreeSet, HashSet};
use std::sync::Arc;

use rayon::prelude::*;
use schemars::JsonSchema;
use serde::Serialize;

use super::history::{self, ChangeWork};
use super::rank::{self, Evidence};
use super::resolve::{self, Resolved};
use super::tags::Tags;
use super::{Kind, Sources, Subject, Unit, Verdict, Warn, subjects, terms};
use crate::openspec::{Error, Tree};
use crate::workspace::View;

/// An inferred edge counts as a link if it is among so many of its subject's best of its kind, and
/// scores at least this.
const LINKED_PLACES: usize = 3;
const LEAST_LINKED_SCORE: f32 = 0.5;
const MOST_WORDS_SHOWN: usize = 6;

/// How a link is known, the surest first.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Serialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
pub enum How {
    Accepted,
    Written,
    Judged,
    History,
    Words,
}

pub struct Edge {
    pub unit: usize,
    pub how: How,
    pub score: f32,
    /// Whether it is good enough to act on, and not merely worth suggesting.
    pub is_link: bool,
    reason: Reason,
}

impl Edge {
    /// The words of the tag that states it, if one does.
    pub fn tag(&self) -> Option<&str> {
        if let Reason::Tag(words) = &self.reason { Some(words) } else { None }
    }
}

enum Reason {
    Stored,
    Tag(String),
    Ranking(Evidence),
}

#[derive(Clone, Serialize, JsonSchema)]
pub struct Candidate {
    pub kind: Kind,
    pub path: String,
    pub line: usize,
    pub end_line: usize,
    pub name: String,
    /// From 0 to 1. It orders the candidates, and is no probability.
    pub score: f64,
    pub how: How,
    pub why: String,
}

pub struct Graph {
    pub subjects: Vec<Subject>,
    pub units: Vec<Arc<Unit>>,
    /// For each subject: the stated edges, then its tests and then its code, each best first.
    pub edges: Vec<Vec<Edge>>,
    pub(super) stored: Vec<Resolved>,
    pub(super) changes: Vec<ChangeWork>,
}

impl Graph {
    /// Only the links that are stored or written as tags.
    pub fn stated(view: &View, trees: &[Tree], sources: Sources) -> Result<Self, Error> {
        Self::stated_for(view, trees, subjects::read(trees)?, sources)
    }

    /// Like [`Self::stated`], for subjects that the caller has read.
    pub fn stated_for(
        view: &View,
        trees: &[Tree],
        subjects: Vec<Subject>,
        Sources(units): Sources,
    ) -> Result<Self, Error> {
        let stored = resolve::all(view, trees, &subjects, &units)?;
        let mut edges: Vec<Vec<Edge>> = subjects.iter().map(|_| Vec::new()).collect();
        let mut add = |subject: usize, unit, how, reason| {
            if !edges[subject].iter().any(|edge| edge.unit == unit) {
                edges[subject].push(Edge { unit, how, score: 1.0, is_link: true, reason });
            }
        };
        for one in stored.iter().filter(|one| one.link.verdict == Verdict::Accepted) {
            let how = if one.link.by_model { How::Judged } else { How::Accepted };
            for (subject, unit) in one.pairs() {
                add(subject, unit, how, Reason::Stored);
            }
        }
        let (tags, rejected) = (Tags::new(&subjects), rejected(&stored));
        let tagged: Vec<_> = units.par_iter().map(|unit| tags.in_unit(unit)).collect();
        // A subtest comes after its parent, whose text holds its tag too.
        for (unit, named) in tagged.iter().enumerate() {
            let is_inner = |subject: usize| {
                let later = (unit + 1..units.len())
                    .take_while(|inner| units[unit].overlaps(&units[*inner]));
                later.flat_map(|inner| &tagged[inner]).any(|(other, _)| *other == subject)
            };
            for (subject, words) in named {
                if !rejected.contains(&(*subject, unit)) && !is_inner(*subject) {
                    add(*subject, unit, How::Written, Reason::Tag((*words).to_owned()));
                }
            }
        }
        Ok(Self { subjects, units, edges, stored, changes: Vec::new() })
    }

    /// The stated links, and those that words and history suggest.
    pub fn whole(view: &View, trees: &[Tree], sources: Sources, warn: Warn) -> Result<Self, Error> {
        Self::stated(view, trees, sources)?.with_suggestions(view, trees, warn)
    }

    /// Adds the links that words and history suggest.
    pub fn with_suggestions(
        mut self,
        view: &View,
        trees: &[Tree],
        warn: Warn,
    ) -> Result<Self, Error> {
        self.changes = history::read(view, trees, warn)?;
        let (rejected, units) = (rejected(&self.stored), &self.units);
        let rankings = rank::rank(&self.subjects, units, &self.changes);
        for (subject, (edges, kinds)) in self.edges.iter_mut().zip(rankings).enumerate() {
            for ranked in kinds {
                let mut place = 0;
                for one in ranked.into_iter().filter(|one| !rejected.contains(&(subject, one.unit)))
                {
                    let unit = &units[one.unit];
                    let repeats = |edge: &Edge| {
                        edge.unit == one.unit
                            || unit.kind == Kind::Test && units[edge.unit].overlaps(unit)
                    };
                    if edges.iter().any(repeats) {
                        continue;
                    }
                    place += 1;
                    edges.push(Edge {
                        unit: one.unit,
                        how: if one.evidence.history > 0.0 { How::History } else { How::Words },
                        score: one.score,
                        is_link: place <= LINKED_PLACES && one.score >= LEAST_LINKED_SCORE,
                        reason: Reason::Ranking(one.evidence),
                    });
                }
            }
        }
        view.check_cancelled()?;
        Ok(self)
    }

    /// The indexes of a requirement and of its scenarios.
    pub fn family(&self, requirement: usize) -> impl Iterator<Item = usize> {
        (requirement..self.subjects.len())
            .take_while(move |one| self.subjects[*one].parent == requirement)
    }

    /// The links of a requirement and of its scenarios, each unit once with its subject, surest first.
    pub fn links_of(&self, requirement: usize) -> Vec<(usize, &Edge)> {
        let edges = self
            .family(requirement)
            .flat_map(|one| self.edges[one].iter().map(move |edge| (one, edge)));
        let mut links: Vec<(usize, &Edge)> = edges.filter(|(_, edge)| edge.is_link).collect();
        links.sort_by(|(_, a), (_, b)| b.score.total_cmp(&a.score).then(a.how.cmp(&b.how)));
        let mut seen = HashSet::new();
        links.retain(|(_, edge)| seen.insert(edge.unit));
        links
    }

    pub fn candidate(&self, subject: usize, edge: &Edge) -> Candidate {
        let unit = &self.units[edge.unit];
        Candidate {
            kind: unit.kind,
            path: unit.path.clone(),
            line: unit.line,
            end_line: unit.end_line,
            name: unit.name.clone(),
            score: (f64::from(edge.score) * 100.0).round() / 100.0,
            how: edge.how,
            why: match &edge.reason {
                Reason::Stored if edge.how == How::Judged => "a model has accepted it".into(),
                Reason::Stored => "it has been accepted".into(),
                Reason::Tag(words) => format!("it says `{words}`"),
                Reason::Ranking(evidence) => explain(&self.subjects[subject], unit, evidence),
            },
        }
    }
}

fn rejected(stored: &[Resolved]) -> HashSet<(usize, usize)> {
    let rejections = stored.iter().filter(|one| one.link.verdict == Verdict::Rejected);
    rejections.flat_map(Resolved::pairs).collect()
}

fn explain(subject: &Subject, unit: &Unit, evidence: &Evidence) -> String {
    let mut seen = BTreeSet::new();
    let mut shared = |has: &dyn Fn(u64) -> bool| {
        let spelled = subject.text.split(|c: char| !c.is_alphanumeric());
        let is_shared = |word: &&str| {
            let stem = terms::of_words(word).first().copied();
            stem.is_some_and(|stem| has(stem) && seen.insert(stem))
        };
        Vec::from_iter(spelled.filter(is_shared).take(MOST_WORDS_SHOWN).map(str::to_lowercase))
            .join(", ")
    };
    let in_name = shared(&|term| unit.words().in_name.contains(&term));
    let in_text =
        shared(&|term| unit.words().terms.binary_search_by_key(&term, |(known, _)| *known).is_ok());
    let mut reasons = vec![match (in_name.is_empty(), in_text.is_empty()) {
        (false, _) => format!("its name has {in_name}"),
        (true, false) => format!("its text has {in_text}"),
        (true, true) => "it only shares words with the rest of the spec".to_owned(),
    }];
    let calls = if unit.kind == Kind::Test {
        "it calls the matching code"
    } else {
        "the matching tests call it"
    };
    for (holds, reason) in [
        (evidence.calls > 0.0, calls),
        (evidence.history > 0.0, "it was edited for a change to this requirement"),
        (evidence.neighbours > 0.5, "the spec's other links lead to its file"),
    ] {
        reasons.extend(holds.then(|| reason.to_owned()));
    }
    reasons.join("; ")
}
