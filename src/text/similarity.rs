//! How alike one name is to each of many. The results are `strsim`'s, without its cost for each pair.

mod index;

pub use index::NameIndex;

/// Rates other names by the share of letter pairs that they have in common with `name`, spaces aside.
pub fn likeness_to(name: &str) -> impl Fn(&str) -> f64 + use<> {
    let name = without_spaces(name);
    let mut own: Vec<u64> = pairs(&name).collect();
    own.sort_unstable();
    move |other| {
        let other = without_spaces(other);
        if name == other {
            return 1.0;
        }
        if name.len() < 2 || other.len() < 2 {
            return 0.0;
        }
        // Counted at the first of each run of equal pairs.
        let mut used = vec![0; own.len() + 1];
        let shared = pairs(&other).filter(|pair| {
            let first = own.partition_point(|one| one < pair);
            let is_left = own.get(first + used[first]) == Some(pair);
            used[first] += usize::from(is_left);
            is_left
        });
        (2 * shared.count()) as f64 / (name.len() + other.len() - 2) as f64
    }
}

/// No more than the number of edits between two texts, and far cheaper to find.
pub fn fewest_edits(a: &str, b: &str) -> usize {
    // An edit brings in at most one letter and takes out at most one. Letters that share a slot
    // only make the bound lower.
    let mut balance = [0_isize; 128];
    a.chars().for_each(|c| balance[c as usize % 128] += 1);
    b.chars().for_each(|c| balance[c as usize % 128] -= 1);
    let surplus = |sign: isize| balance.iter().map(|n| (n * sign).max(0).unsigned_abs()).sum();
    usize::max(surplus(1), surplus(-1))
}

fn without_spaces(text: &str) -> String {
    text.split_whitespace().collect()
}

fn pairs(text: &str) -> impl Iterator<Item = u64> {
    text.chars().zip(text.chars().skip(1)).map(|(a, b)| u64::from(a) << 32 | u64::from(b))
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;
    use crate::text::arbitrary::joined;

    #[test]
    fn both_agree_with_strsim() {
        let name = || joined(&["a", "b", "c", " ", "á", "設"], 0..9);
        proptest!(ProptestConfig::with_cases(5_000), |(a in name(), b in name())| {
            prop_assert_eq!(likeness_to(&a)(&b), strsim::sorensen_dice(&a, &b));
            prop_assert!(fewest_edits(&a, &b) <= strsim::osa_distance(&a, &b));
        });
    }
}
