//! Ranks passages: by BM25 over the words that they share with a query, and by embeddings.

use std::cmp::Ordering;
use std::collections::HashMap;
use std::ops::Range;

use indexmap::IndexMap;

use super::index::{Catalog, Lookup, Places};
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

/// A passage, by its indices in the catalog.
#[derive(Clone, Copy)]
pub struct Ranked {
    pub document: usize,
    pub span: usize,
    pub score: f64,
}

/// A word or a pair of adjacent words: its weight in the query, and its positions.
type Term = (f64, Places);

/// The scores of passages or of documents. Only those that match are visited, so that a query's
/// cost follows its matches and not the size of the project.
struct Scores<'a> {
    extents: &'a [Range<u64>],
    /// By the index of the extent.
    values: Vec<f64>,
    matched: Vec<usize>,
}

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
            let first = lookup.places.get(words[0])?;
            match words.get(1) {
                Some(second) => Some((weight, adjacent(first, lookup.places.get(*second)?))),
                None => Some((weight, first.clone())),
            }
        });
        terms.collect()
    }
}

impl<'a> Scores<'a> {
    fn new(extents: &'a [Range<u64>]) -> Self {
        Self { extents, values: vec![0.0; extents.len()], matched: Vec::new() }
    }

    /// Adds one term's share, from its [`frequencies`]. `mean` is the mean length of an extent.
    fn add(&mut self, counts: Vec<(usize, f64)>, weight: f64, mean: f64) {
        for (unit, count) in counts {
            if self.values[unit] == 0.0 {
                self.matched.push(unit);
            }
            let length = (self.extents[unit].end - self.extents[unit].start) as f64;
            self.values[unit] +=
                weight * count * (K1 + 1.0) / (count + K1 * (1.0 - B + B * length / mean));
        }
    }

    fn matches(&self) -> impl Iterator<Item = (usize, f64)> {
        self.matched.iter().map(|unit| (*unit, self.values[*unit]))
    }

    fn best(&self) -> f64 {
        self.matches().map(|(_, score)| score).fold(0.0, f64::max)
    }
}

/// Ranks by BM25. A passage's own score and its file's score count equally.
pub fn by_words(query: &Query, lookup: &Lookup) -> Vec<Ranked> {
    let (terms, catalog) = (query.terms(lookup), &lookup.catalog);
    let files = bm25(&catalog.document_extents, &terms);
    let passages = bm25(&catalog.passage_extents, &terms);
    let (best_file, best) = (files.best(), passages.best());
    let mut ranked = scored(catalog, passages.matches());
    for one in &mut ranked {
        one.score = (one.score / best + files.values[one.document] / best_file) / 2.0;
    }
    sorted(ranked)
}

/// A variant of BM25 that unrelated edits do not disturb, for results that enter cached prompts.
/// Passages that share no word with the query are ignored, and the counts of the others are rounded
/// to powers of two. The result is not sorted, as a caller wants few of what may be many.
pub fn steadily(query: &Query, lookup: &Lookup) -> Vec<Ranked> {
    let extents = &lookup.catalog.passage_extents;
    let mut terms = query.terms(lookup);
    // Drop pairs whose two words lie in different passages.
    let words = query.words.len().min(terms.len());
    for (_, places) in &mut terms[words..] {
        let is_inside =
            |place: &u64| extents.binary_search_by_key(&(place + 1), |one| one.end).is_err();
        *places = places.iter().copied().filter(is_inside).collect();
    }
    let counts: Vec<_> = terms.iter().map(|(_, places)| frequencies(extents, places)).collect();
    let commonest = counts.iter().map(Vec::len).max().unwrap_or(0).max(1);
    let mut scores = Scores::new(extents);
    for ((weight, _), counts) in terms.iter().zip(counts) {
        let rarity = f64::from(1 + commonest.ilog2() - counts.len().max(1).ilog2());
        scores.add(counts, weight * rarity, USUAL_PASSAGE_WORDS);
    }
    scored(&lookup.catalog, scores.matches())
}

/// The passages that score above 0. Each score comes with its passage's index in the catalog.
pub fn scored(catalog: &Catalog, scores: impl Iterator<Item = (usize, f64)>) -> Vec<Ranked> {
    let ranked = scores.filter(|(_, score)| *score > 0.0).map(|(passage, score)| {
        let (document, span) = catalog.passages[passage];
        Ranked { document, span, score }
    });
    ranked.collect()
}

/// The first `count` of what [`sorted`] gives, without sorting the rest.
pub fn best(mut ranked: Vec<Ranked>, count: usize) -> Vec<Ranked> {
    if count < ranked.len() {
        ranked.select_nth_unstable_by(count, best_first);
        ranked.truncate(count);
    }
    sorted(ranked)
}

/// Sorts best first, and ties by path and line.
pub fn sorted(mut ranked: Vec<Ranked>) -> Vec<Ranked> {
    ranked.sort_unstable_by(best_first);
    ranked
}

fn best_first(a: &Ranked, b: &Ranked) -> Ordering {
    b.score.total_cmp(&a.score).then((a.document, a.span).cmp(&(b.document, b.span)))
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

fn bm25<'a>(extents: &'a [Range<u64>], terms: &[Term]) -> Scores<'a> {
    let all = extents.iter().filter(|extent| !extent.is_empty()).count() as f64;
    let mean = extents.last().map_or(0, |last| last.end) as f64 / all;
    let mut scores = Scores::new(extents);
    for (weight, places) in terms {
        let counts = frequencies(extents, places);
        let rarity = ((all + 1.0) / (counts.len() as f64 + 0.5)).ln();
        scores.add(counts, weight * rarity, mean);
    }
    scores
}

/// The positions in `first` that are directly followed by one in `second`.
fn adjacent(mut first: &[u64], mut second: &[u64]) -> Places {
    let mut pairs = Vec::new();
    while let (Some(&left), Some(&right)) = (first.first(), second.first()) {
        if right <= left {
            second = &second[count_leading(second, |place| *place <= left)..];
        } else if right > left + 1 {
            first = &first[count_leading(first, |place| place + 1 < right)..];
        } else {
            pairs.push(left);
            first = &first[1..];
        }
    }
    pairs.into()
}

/// Counts the positions in each extent, as `(extent index, count)`. Extents with none are left out.
fn frequencies(extents: &[Range<u64>], mut places: &[u64]) -> Vec<(usize, f64)> {
    let (mut counts, mut unit) = (Vec::new(), 0);
    while let Some(first) = places.first() {
        unit += count_leading(&extents[unit..], |extent| extent.end <= *first);
        let inside = places.iter().take_while(|place| **place < extents[unit].end).count();
        counts.push((unit, inside as f64));
        places = &places[inside..];
    }
    counts
}

/// How many of the sorted `items` come before the first that fails `is_before`. It is an exponential
/// search, which is fast both for a common word's short skips and for a rare word's long ones.
fn count_leading<T>(items: &[T], is_before: impl Fn(&T) -> bool) -> usize {
    let mut end = 1;
    while end <= items.len() && is_before(&items[end - 1]) {
        end *= 2;
    }
    end / 2 + items[end / 2..(end - 1).min(items.len())].partition_point(is_before)
}

#[cfg(test)]
mod tests {
    use proptest::collection::btree_set;
    use proptest::prelude::*;

    use super::*;

    proptest! {
        #[test]
        fn skipping_finds_every_adjacent_pair(
            first in btree_set(0..200u64, 0..100),
            second in btree_set(0..200u64, 0..100),
        ) {
            let expected: Vec<u64> =
                first.iter().copied().filter(|place| second.contains(&(place + 1))).collect();
            let found = adjacent(&Vec::from_iter(first), &Vec::from_iter(second));
            prop_assert_eq!(&*found, expected);
        }

        #[test]
        fn an_exponential_search_agrees_with_a_count(length in 0..70usize, bound in 0..80usize) {
            let items = Vec::from_iter(0..length);
            prop_assert_eq!(count_leading(&items, |item| *item < bound), length.min(bound));
        }
    }
}
