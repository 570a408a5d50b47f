//! Ranks the tests and the code for every subject, from words, calls, neighbours and history.

use std::collections::{HashMap, HashSet};
use std::sync::Arc;

use rayon::prelude::*;

use super::history::ChangeWork;
use super::terms::{ByTerm, Term, term};
use super::{Kind, Subject, Unit, tags};

/// BM25's usual constants.
const SATURATION: f32 = 1.2;
const LENGTH_NORMALIZATION: f32 = 0.75;
/// How many units are looked at closely for each subject and kind.
const SHORTLIST: usize = 40;
/// A unit whose words score under this share of the best one's is no candidate.
const WEAKEST: f32 = 0.25;
/// How many of a subject's best units speak for its neighbours, and for the other kind.
const LEADERS: usize = 3;
/// A call of a name that more definitions share could be a call of any.
const MOST_NAMESAKES: usize = 3;

/// What speaks for a link, each from 0 to 1.
#[derive(Clone, Copy, Default)]
pub struct Evidence {
    /// How well the unit's words match, beside the subject's best match.
    pub words: f32,
    /// How well they match, beside the subject that the unit matches best.
    pub rivalry: f32,
    /// How much of the unit's name is in the subject.
    pub name: f32,
    /// How much the subjects around it point to the same file.
    pub neighbours: f32,
    /// Whether a test calls the subject's best code, or its best tests call the code.
    pub calls: f32,
    /// Whether the file was edited for a change to the requirement, or the unit names that change.
    pub history: f32,
}

pub struct Ranked {
    pub unit: usize,
    pub score: f32,
    pub evidence: Evidence,
}

impl Evidence {
    fn score(self, kind: Kind) -> f32 {
        // Code shares fewer words with a spec than tests do, so what the tests call counts for more.
        let calls = if kind == Kind::Code { 0.5 } else { 0.1 };
        let weighted = [
            (self.words, 1.0),
            (self.rivalry, 0.6),
            (self.name, 0.4),
            (self.neighbours, 0.3),
            (self.calls, calls),
            (self.history, 0.4),
        ];
        let total: f32 = weighted.iter().map(|(_, weight)| weight).sum();
        weighted.iter().map(|(value, weight)| value * weight).sum::<f32>() / total
    }
}

/// For each subject, its tests and its code, best first.
pub fn rank(
    subjects: &[Subject],
    units: &[Arc<Unit>],
    changes: &[ChangeWork],
) -> Vec<[Vec<Ranked>; 2]> {
    let queries: Vec<Vec<(Term, f32)>> = subjects.par_iter().map(Subject::terms).collect();
    let index = |kind| Index::new(units, kind, &queries);
    let indexes: [Index; 2] = rayon::join(|| index(Kind::Test), || index(Kind::Code)).into();
    let [tests, code] =
        indexes.each_ref().map(|index| Matches::new(index, subjects, units, &queries));
    let (callees, past) = (callees(units), Past::new(units, changes));
    let ranked = subjects.par_iter().enumerate().map(|(position, subject)| {
        let leaders = |matches: &Matches| {
            Vec::from_iter(matches.hits[position].iter().take(LEADERS).map(|hit| hit.0))
        };
        let (best_tests, best_code) = (leaders(&tests), leaders(&code));
        let called: Vec<usize> =
            best_tests.iter().flat_map(|test| &callees[*test]).copied().collect();
        let rank_kind = |kind, matches: &Matches| {
            let mut ranked = matches.evidence(position, subject, units, &queries[position]);
            for Ranked { unit, score, evidence } in &mut ranked {
                evidence.calls = match kind {
                    Kind::Test => {
                        f32::from(callees[*unit].iter().any(|one| best_code.contains(one)))
                    }
                    Kind::Code => (called.iter().filter(|one| *one == unit).count() as f32
                        / LEADERS as f32)
                        .sqrt(),
                };
                evidence.history = past.support(subject, *unit, &units[*unit]);
                *score = evidence.score(kind);
            }
            ranked.sort_by(|a, b| b.score.total_cmp(&a.score).then(a.unit.cmp(&b.unit)));
            ranked
        };
        [rank_kind(Kind::Test, &tests), rank_kind(Kind::Code, &code)]
    });
    ranked.collect()
}

/// For each unit, the definitions that it calls.
pub fn callees(units: &[Arc<Unit>]) -> Vec<Vec<usize>> {
    let mut by_name: HashMap<Term, Vec<usize>> = HashMap::new();
    for (index, unit) in units.iter().enumerate().filter(|(_, unit)| unit.kind == Kind::Code) {
        by_name.entry(term(&unit.own_name)).or_default().push(index);
    }
    by_name.retain(|_, namesakes| namesakes.len() <= MOST_NAMESAKES);
    let of_unit = |unit: &Arc<Unit>| {
        unit.words().calls.iter().filter_map(|name| by_name.get(name)).flatten().copied().collect()
    };
    units.iter().map(of_unit).collect()
}

/// BM25 over the units of one kind.
struct Index {
    /// For each term that a subject or a name has: its rarity, and its weight in each unit that has it.
    postings: ByTerm<(f32, Vec<(u32, f32)>)>,
    /// The index among all units of each of its own.
    units: Vec<usize>,
}

impl Index {
    fn new(all: &[Arc<Unit>], kind: Kind, queries: &[Vec<(Term, f32)>]) -> Self {
        let units: Vec<usize> = (0..all.len()).filter(|unit| all[*unit].kind == kind).collect();
        let words: Vec<_> = units.par_iter().map(|unit| all[*unit].words()).collect();
        let lengths: Vec<f32> =
            words.iter().map(|one| one.terms.iter().map(|(_, times)| times).sum()).collect();
        let count = units.len() as f32;
        let usual = lengths.iter().sum::<f32>() / count.max(1.0);
        let asked = queries
            .iter()
            .flatten()
            .map(|(term, _)| term)
            .chain(words.iter().flat_map(|one| &one.in_name));
        let mut postings: ByTerm<(f32, Vec<(u32, f32)>)> =
            asked.map(|term| (*term, Default::default())).collect();
        for (position, (one, length)) in words.iter().zip(lengths).enumerate() {
            let damping =
                SATURATION * (1.0 - LENGTH_NORMALIZATION + LENGTH_NORMALIZATION * length / usual);
            for (term, times) in &one.terms {
                if let Some((_, holders)) = postings.get_mut(term) {
                    holders.push((position as u32, times / (times + damping)));
                }
            }
        }
        postings.retain(|_, (_, holders)| !holders.is_empty());
        for (rarity, holders) in postings.values_mut() {
            *rarity =
                (1.0 + (count - holders.len() as f32 + 0.5) / (holders.len() as f32 + 0.5)).ln();
        }
        Self { postings, units }
    }

    fn rarity(&self, term: &Term) -> f32 {
        self.postings.get(term).map_or(0.0, |(rarity, _)| *rarity)
    }

    /// The best units. Scores are scaled by the query's length, so that two subjects' compare.
    fn search(&self, query: &[(Term, f32)]) -> Vec<(usize, f32)> {
        let (mut scores, mut length) = (vec![0.0f32; self.units.len()], 0.0);
        for (term, weight) in query {
            let Some((rarity, holders)) = self.postings.get(term) else { continue };
            length += weight * rarity;
            for (position, share) in holders {
                scores[*position as usize] += weight * rarity * share;
            }
        }
        let mut hits: Vec<(usize, f32)> = Vec::with_capacity(SHORTLIST + 1);
        let mut least = 0.0;
        for (position, score) in scores.into_iter().enumerate() {
            if score > least {
                hits.insert(
                    hits.partition_point(|(_, other)| *other >= score),
                    (self.units[position], score),
                );
                if hits.len() > SHORTLIST {
                    hits.pop();
                    least = hits[SHORTLIST - 1].1;
                }
            }
        }
        let weakest = hits.first().map_or(0.0, |(_, best)| best * WEAKEST);
        hits.into_iter()
            .filter(|(_, score)| *score > weakest)
            .map(|(unit, score)| (unit, score / length.sqrt()))
            .collect()
    }
}

/// Every subject's matches among the units of one kind.
struct Matches<'a> {
    index: &'a Index,
    hits: Vec<Vec<(usize, f32)>>,
    /// For each unit, its best score with any requirement, and with any scenario.
    best_of_unit: Vec<[f32; 2]>,
    /// The votes for each file, of a requirement with its scenarios, and of a whole spec.
    by_requirement: HashMap<usize, Votes<'a>>,
    by_spec: HashMap<&'a str, Votes<'a>>,
}

#[derive(Default)]
struct Votes<'a> {
    files: HashMap<&'a str, f32>,
    most: f32,
}

impl<'a> Matches<'a> {
    fn new(
        index: &'a Index,
        subjects: &'a [Subject],
        units: &'a [Arc<Unit>],
        queries: &[Vec<(Term, f32)>],
    ) -> Self {
        let hits: Vec<_> = queries.par_iter().map(|query| index.search(query)).collect();
        let mut best_of_unit = vec![[0.0f32; 2]; units.len()];
        let (mut by_requirement, mut by_spec) =
            (HashMap::<_, Votes>::new(), HashMap::<_, Votes>::new());
        for (subject, hits) in subjects.iter().zip(&hits) {
            for (unit, score) in hits {
                let best = &mut best_of_unit[*unit][usize::from(subject.scenario.is_some())];
                *best = best.max(*score);
            }
            for votes in [
                by_requirement.entry(subject.parent).or_default(),
                by_spec.entry(&*subject.spec).or_default(),
            ] {
                for (place, (unit, _)) in hits.iter().take(LEADERS).enumerate() {
                    let total = votes.files.entry(&units[*unit].path).or_default();
                    *total += 1.0 / (place + 1) as f32;
                    votes.most = votes.most.max(*total);
                }
            }
        }
        Self { index, hits, best_of_unit, by_requirement, by_spec }
    }

    /// The subject's shortlist, with all the evidence that words give.
    fn evidence(
        &self,
        position: usize,
        subject: &Subject,
        units: &[Arc<Unit>],
        query: &[(Term, f32)],
    ) -> Vec<Ranked> {
        let hits = &self.hits[position];
        let is_asked =
            |term: &&Term| query.binary_search_by_key(*term, |(known, _)| *known).is_ok();
        let ranked = hits.iter().map(|&(unit, score)| {
            let (path, name_terms) = (&units[unit].path, &units[unit].words().in_name);
            let whole_name: f32 = name_terms.iter().map(|term| self.index.rarity(term)).sum();
            let named: f32 =
                name_terms.iter().filter(is_asked).map(|term| self.index.rarity(term)).sum();
            let share =
                |votes: &Votes| votes.files.get(path.as_str()).map_or(0.0, |own| own / votes.most);
            let evidence = Evidence {
                words: score / hits[0].1,
                rivalry: score / self.best_of_unit[unit][usize::from(subject.scenario.is_some())],
                // A name of one common word is matched whole by chance.
                name: named / (whole_name + 3.0),
                neighbours: (share(&self.by_requirement[&subject.parent])
                    + share(&self.by_spec[&*subject.spec]))
                    / 2.0,
                ..Evidence::default()
            };
            Ranked { unit, score, evidence }
        });
        ranked.collect()
    }
}

/// What the changes say of files and units.
struct Past<'a> {
    by_requirement: HashMap<(&'a str, &'a str), Vec<&'a ChangeWork>>,
    /// Each unit that names a change, with that change's id.
    mentions: HashSet<(usize, &'a str)>,
}

impl<'a> Past<'a> {
    fn new(units: &'a [Arc<Unit>], changes: &'a [ChangeWork]) -> Self {
        let mut by_requirement: HashMap<_, Vec<_>> = HashMap::new();
        for change in changes {
            for (spec, name) in &change.requirements {
                by_requirement.entry((&**spec, &**name)).or_default().push(change);
            }
        }
        let ids: HashSet<&str> = changes.iter().map(|change| &*change.id).collect();
        let mentions = units.par_iter().enumerate().flat_map_iter(|(index, unit)| {
            tags::change_ids_in(&unit.text).filter(|id| ids.contains(id)).map(move |id| (index, id))
        });
        Self { by_requirement, mentions: mentions.collect() }
    }

    fn support(&self, subject: &Subject, index: usize, unit: &Unit) -> f32 {
        let changes = self.by_requirement.get(&(&*subject.spec, &*subject.requirement));
        let speaks = |change: &&ChangeWork| {
            change.files.contains(&unit.path) || self.mentions.contains(&(index, &*change.id))
        };
        f32::from(changes.is_some_and(|changes| changes.iter().any(speaks)))
    }
}
