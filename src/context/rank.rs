//! Ranks passages: by BM25 over the words that they share with a query, and by embeddings.

use std::collections::HashMap;
use std::ops::Range;

use indexmap::IndexMap;

use super::index::{Document, Lookup};
use super::words;

/// BM25's usual constants.
const K1: f64 = 1.2;
const B: f64 = 0.75;
/// The weight of two adjacent words relative to a single word, as in the sequential dependence
/// model.
const PAIR_WEIGHT: f64 = 0.15 / 0.85;
/// Reciprocal rank fusion's usual constant.
const FUSION_K: f64 = 60.0;
const MAX_WORDS: usize = 256;
/// Stands in for the mean length of a passage, which any edit would change.
const USUAL_PASSAGE_WORDS: f64 = 100.0;

pub struct Query {
    /// The query's distinct words.
    pub words: Vec<String>,
    /// The query as indices into `words`.
    sequence: Vec<usize>,
}

/// A passage, by its indices in the lookup.
#[derive(Clone, Copy)]
pub struct Ranked {
    pub document: usize,
    pub span: usize,
    pub score: f64,
}

/// A word or a pair of adjacent words: its weight in the query, and its positions.
type Term = (f64, Vec<u64>);

impl Query {
    pub fn new(text: &str) -> Self {
        let mut known: IndexMap<String, ()> = IndexMap::new();
        let sequence = words::of_query(text).into_iter().map(|word| known.insert_full(word, ()).0);
        let sequence = sequence.filter(|index| *index < MAX_WORDS).collect();
        Self { words: known.into_keys().take(MAX_WORDS).collect(), sequence }
    }

    fn terms(&self, lookup: &Lookup) -> Vec<Term> {
        let mut weights: IndexMap<&[usize], f64> = IndexMap::new();
        for (length, weight) in [(1, 1.0), (2, PAIR_WEIGHT)] {
            for words in self.sequence.windows(length) {
                *weights.entry(words).or_default() += weight;
            }
        }
        let terms = weights.into_iter().filter_map(|(words, weight)| {
            let mut places = lookup.places.get(words[0])?.clone();
            if let Some(second) = words.get(1) {
                let mut next = lookup.places.get(*second)?.iter().peekable();
                places.retain(|place| {
                    while next.next_if(|other| *other <= place).is_some() {}
                    next.peek() == Some(&&(place + 1))
                });
            }
            Some((weight, places))
        });
        terms.collect()
    }
}

/// Ranks by BM25. A passage's own score and its file's score count equally.
pub fn by_words(query: &Query, lookup: &Lookup) -> Vec<Ranked> {
    let terms = query.terms(lookup);
    let lengths = |document: &Document| document.spans.iter().map(|span| span.words).sum();
    let files = bm25(&extents(lookup.documents.iter().map(lengths)), &terms);
    let passages = bm25(&passage_extents(lookup), &terms);
    let [best_file, best] = [&files, &passages].map(|all| all.iter().copied().fold(0.0, f64::max));
    let mut ranked = scored(lookup, passages);
    for one in &mut ranked {
        one.score = (one.score / best + files[one.document] / best_file) / 2.0;
    }
    sorted(ranked)
}

/// A variant of BM25 that unrelated edits do not disturb, for results that enter cached prompts.
/// Passages that share no word with the query are ignored, and the counts of the others are rounded
/// to powers of two.
pub fn steadily(query: &Query, lookup: &Lookup) -> Vec<Ranked> {
    let extents = passage_extents(lookup);
    let mut terms = query.terms(lookup);
    // Drop pairs whose two words lie in different passages.
    let words = query.words.len().min(terms.len());
    for (_, places) in &mut terms[words..] {
        places.retain(|place| extents.binary_search_by_key(&(place + 1), |one| one.end).is_err());
    }
    let counts: Vec<_> = terms.iter().map(|(_, places)| frequencies(&extents, places)).collect();
    let commonest = counts.iter().map(Vec::len).max().unwrap_or(0).max(1);
    let mut scores = vec![0.0; extents.len()];
    for ((weight, _), counts) in terms.iter().zip(counts) {
        let rarity = f64::from(1 + commonest.ilog2() - counts.len().max(1).ilog2());
        add(&mut scores, &extents, counts, weight * rarity, USUAL_PASSAGE_WORDS);
    }
    sorted(scored(lookup, scores))
}

/// Pairs each passage with its entry in `scores`, and keeps those that score above 0.
pub fn scored(lookup: &Lookup, scores: Vec<f64>) -> Vec<Ranked> {
    let documents = lookup.documents.iter().enumerate();
    let all = documents.flat_map(|(at, one)| (0..one.spans.len()).map(move |span| (at, span)));
    let ranked = all.zip(scores).map(|((document, span), score)| Ranked { document, span, score });
    ranked.filter(|one| one.score > 0.0).collect()
}

/// Sorts best first, and ties by path and line.
pub fn sorted(mut ranked: Vec<Ranked>) -> Vec<Ranked> {
    ranked.sort_unstable_by(|a, b| {
        b.score.total_cmp(&a.score).then((a.document, a.span).cmp(&(b.document, b.span)))
    });
    ranked
}

/// Merges two rankings by reciprocal rank, as their scores have no common scale. A passage that is
/// first in both scores 1.
pub fn fused(lists: [Vec<Ranked>; 2]) -> Vec<Ranked> {
    let mut scores: HashMap<(usize, usize), f64> = HashMap::new();
    for (rank, one) in lists.iter().flat_map(|list| list.iter().enumerate()) {
        *scores.entry((one.document, one.span)).or_default() +=
            FUSION_K / (FUSION_K + rank as f64) / 2.0;
    }
    let ranked =
        scores.into_iter().map(|((document, span), score)| Ranked { document, span, score });
    sorted(ranked.collect())
}

/// Discounts each further passage of a file, so that one long file cannot fill the list.
pub fn varied(mut ranked: Vec<Ranked>) -> Vec<Ranked> {
    let mut seen: HashMap<usize, f64> = HashMap::new();
    for one in &mut ranked {
        one.score /= seen.entry(one.document).and_modify(|n| *n += 1.0).or_insert(1.0).sqrt();
    }
    sorted(ranked)
}

fn bm25(extents: &[Range<u64>], terms: &[Term]) -> Vec<f64> {
    let all = extents.iter().filter(|extent| !extent.is_empty()).count() as f64;
    let mean = extents.last().map_or(0, |last| last.end) as f64 / all;
    let mut scores = vec![0.0; extents.len()];
    for (weight, places) in terms {
        let counts = frequencies(extents, places);
        let rarity = ((all + 1.0) / (counts.len() as f64 + 0.5)).ln();
        add(&mut scores, extents, counts, weight * rarity, mean);
    }
    scores
}

fn add(
    scores: &mut [f64],
    extents: &[Range<u64>],
    counts: Vec<(usize, f64)>,
    weight: f64,
    mean: f64,
) {
    for (unit, count) in counts {
        let length = (extents[unit].end - extents[unit].start) as f64;
        scores[unit] += weight * count * (K1 + 1.0) / (count + K1 * (1.0 - B + B * length / mean));
    }
}

/// Counts the positions in each extent, as `(extent index, count)`. Extents with none are left out.
fn frequencies(extents: &[Range<u64>], mut places: &[u64]) -> Vec<(usize, f64)> {
    let (mut counts, mut unit) = (Vec::new(), 0);
    while let Some(first) = places.first() {
        while extents[unit].end <= *first {
            unit += 1;
        }
        let inside = places.iter().take_while(|place| **place < extents[unit].end).count();
        counts.push((unit, inside as f64));
        places = &places[inside..];
    }
    counts
}

fn passage_extents(lookup: &Lookup) -> Vec<Range<u64>> {
    extents(lookup.documents.iter().flat_map(|one| &one.spans).map(|span| span.words))
}

fn extents(lengths: impl Iterator<Item = usize>) -> Vec<Range<u64>> {
    let laid = lengths.scan(0, |end, length| {
        let start = *end;
        *end += length as u64;
        Some(start..*end)
    });
    laid.collect()
}
