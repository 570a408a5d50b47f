//! Finds the closest of many names without comparing each of them, for when there are many to look up.

use std::collections::{HashMap, HashSet};

use super::{likeness_to, pairs, without_spaces};
use crate::text::format::{MIN_SHORTENED_LENGTH, max_typos, nearest};

/// The table of edit distances grows with the square of a name's length, so longer names go without.
const MAX_TABLE_LENGTH: usize = 500;

/// Names are known by their index in the list given.
pub struct NameIndex {
    names: Vec<String>,
    /// Each name in lower case with its index, sorted, so that names with one prefix are neighbours.
    sorted: Vec<(Vec<char>, usize)>,
    /// The names that hold each pair of adjacent letters, in lower case and without spaces.
    by_pair: HashMap<u64, Vec<usize>>,
    /// The least length in bytes of a name in that form.
    min_length: usize,
    /// The greatest length in letters of a name in `sorted`.
    max_length: usize,
}

impl NameIndex {
    pub fn new(names: Vec<String>) -> Self {
        let mut sorted = Vec::new();
        let mut by_pair: HashMap<u64, Vec<usize>> = HashMap::new();
        let mut min_length = usize::MAX;
        for (index, name) in names.iter().enumerate() {
            let lower = name.to_lowercase();
            let letters = without_spaces(&lower);
            min_length = min_length.min(letters.len());
            for pair in pairs(&letters) {
                by_pair.entry(pair).or_default().push(index);
            }
            sorted.push((lower.chars().collect(), index));
        }
        sorted.sort();
        let max_length = sorted.iter().map(|(name, _): &(Vec<char>, _)| name.len()).max();
        Self { names, sorted, by_pair, min_length, max_length: max_length.unwrap_or(0) }
    }

    /// What [`nearest`] gives for the names that `accepts` picks.
    pub fn nearest(&self, name: &str, accepts: impl Fn(usize) -> bool) -> Option<&str> {
        let wanted: Vec<char> = name.to_lowercase().chars().collect();
        if wanted.len() > MAX_TABLE_LENGTH {
            let accepted = (0..self.names.len()).filter(|&index| accepts(index));
            return nearest(name, accepted.map(|index| self.names[index].as_str()));
        }
        // A low limit rules out most prefixes early, so the limit is raised only as needed.
        let max_limit = max_typos(wanted.len());
        let mut limit = 1;
        let mut found = self.within(&wanted, limit, &accepts);
        while found.is_none() && limit < max_limit {
            limit = max_limit.min(2 * limit);
            found = self.within(&wanted, limit, &accepts);
        }
        if found.is_none() && wanted.len() >= MIN_SHORTENED_LENGTH {
            let first = self.sorted.partition_point(|(other, _)| *other < wanted);
            let longer = self.sorted[first..].iter();
            let longer = longer.take_while(|(other, _)| other.starts_with(&wanted));
            let accepted = longer.filter(|(_, index)| accepts(*index));
            found = accepted.min_by_key(|(other, index)| (other.len(), *index)).map(|one| one.1);
        }
        found.map(|index| self.names[index].as_str())
    }

    /// The first of the names with the fewest edits from `wanted`, if that is at most `limit`.
    fn within(
        &self,
        wanted: &[char],
        mut limit: usize,
        accepts: impl Fn(usize) -> bool,
    ) -> Option<usize> {
        // Row N holds the distances from the first N letters of `prefix` to each prefix of `wanted`.
        let mut rows = vec![Vec::from_iter(0..=wanted.len())];
        let mut prefix: &[char] = &[];
        let mut best: Option<(usize, usize)> = None;
        let mut rest = &self.sorted[..];
        while let Some((name, index)) = rest.first() {
            let mut depth = prefix.iter().zip(name).take_while(|(a, b)| a == b).count();
            rows.truncate(depth + 1);
            while depth < name.len() && self.least_distance(&rows) <= limit {
                depth += 1;
                rows.push(next_row(&rows, &name[..depth], wanted));
            }
            prefix = &name[..depth];
            if self.least_distance(&rows) > limit {
                rest = &rest[rest.partition_point(|(other, _)| other.starts_with(prefix))..];
                continue;
            }
            let distance = rows[depth][wanted.len()];
            let is_better = best.is_none_or(|best| (distance, *index) < best);
            if distance <= limit && is_better && accepts(*index) {
                best = Some((distance, *index));
                limit = distance;
            }
            rest = &rest[1..];
        }
        best.map(|(_, index)| index)
    }

    /// A lower bound on the distance of any name that starts with the prefix of these `rows`. Each
    /// wanted letter that even the longest name has no room for takes one more edit.
    fn least_distance(&self, rows: &[Vec<usize>]) -> usize {
        let depth = rows.len() - 1;
        let room = self.max_length - depth;
        let by_letters_left = rows[depth].iter().rev().enumerate();
        let bounds = by_letters_left.map(|(left, distance)| distance + left.saturating_sub(room));
        bounds.min().unwrap_or(0)
    }

    /// The greatest likeness to `name`, in lower case, of the names that `accepts` picks, and the
    /// index of the last name that has it. None if that likeness is below `least`, which is above 0.
    pub fn most_alike(
        &self,
        name: &str,
        least: f64,
        accepts: impl Fn(usize) -> bool,
    ) -> Option<(f64, usize)> {
        let letters = without_spaces(&name.to_lowercase());
        let likeness = likeness_to(&letters);
        let holders_of = |pair| self.by_pair.get(&pair).map_or(&[][..], Vec::as_slice);
        let mut lists: Vec<&[usize]> = pairs(&letters).map(holders_of).collect();
        lists.sort_by_key(|list| list.len());
        // A name of one letter has no pair to be found by.
        let all: Vec<usize>;
        if lists.is_empty() {
            all = (0..self.names.len()).collect();
            lists.push(&all);
        }
        let mut seen = HashSet::new();
        let mut best: Option<(f64, usize)> = None;
        for (done, list) in lists.iter().enumerate() {
            for &index in list.iter().filter(|&&index| seen.insert(index) && accepts(index)) {
                let rated = (likeness(&self.names[index].to_lowercase()), index);
                if rated.0 >= least && best.is_none_or(|best| rated > best) {
                    best = Some(rated);
                }
            }
            // A name that has not been seen can share only the pairs that are left.
            let left = lists.len() - done - 1;
            let lengths = letters.len().saturating_add(self.min_length.max(left + 1));
            let bound = (2 * left) as f64 / lengths.saturating_sub(2).max(1) as f64;
            if bound < best.map_or(least, |(likeness, _)| likeness) {
                break;
            }
        }
        best
    }
}

/// The optimal string alignment distances from `prefix` to each prefix of `wanted`.
fn next_row(rows: &[Vec<usize>], prefix: &[char], wanted: &[char]) -> Vec<usize> {
    let depth = prefix.len();
    let (letter, above) = (prefix[depth - 1], &rows[depth - 1]);
    let mut row = vec![depth; wanted.len() + 1];
    for (at, &other) in wanted.iter().enumerate() {
        let replaced = above[at] + usize::from(letter != other);
        let mut distance = replaced.min(above[at + 1] + 1).min(row[at] + 1);
        if depth > 1 && at > 0 && letter == wanted[at - 1] && prefix[depth - 2] == other {
            distance = distance.min(rows[depth - 2][at - 1] + 1);
        }
        row[at + 1] = distance;
    }
    row
}

#[cfg(test)]
mod tests {
    use proptest::collection::vec;
    use proptest::prelude::*;

    use super::*;
    use crate::text::arbitrary::joined;

    #[test]
    fn the_index_agrees_with_comparing_every_name() {
        let name = || joined(&["a", "a", "b", "B", " ", "á"], 0..13);
        let accepts = |index: usize| index % 5 != 1;
        proptest!(|(names in vec(name(), 0..20), wanted in vec(name(), 1..20))| {
            let index = NameIndex::new(names.clone());
            let accepted = || names.iter().enumerate().filter(|(at, _)| accepts(*at));
            for wanted in wanted {
                let expected = nearest(&wanted, accepted().map(|(_, other)| other.as_str()));
                prop_assert_eq!(index.nearest(&wanted, accepts), expected);
                let likeness = likeness_to(&wanted.to_lowercase());
                let rated = accepted().map(|(at, other)| (likeness(&other.to_lowercase()), at));
                let expected = rated.filter(|one| one.0 >= 0.45).max_by(|a, b| a.0.total_cmp(&b.0));
                prop_assert_eq!(index.most_alike(&wanted, 0.45, accepts), expected);
            }
        });
    }
}
