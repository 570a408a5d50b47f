//! Sorts changes topologically, and still gives an order when they form a cycle.

use std::collections::{BTreeMap, BTreeSet};

/// Puts each change after those that it `needs` or `follows`, and otherwise keeps the given order.
/// To break a cycle, `follows` gives way before `needs`.
pub fn sort<T>(needs: &[BTreeMap<usize, T>], follows: &[BTreeSet<usize>]) -> Vec<usize> {
    let mut needed_by = vec![Vec::new(); needs.len()];
    let mut followed_by = vec![Vec::new(); needs.len()];
    for change in 0..needs.len() {
        for &earlier in needs[change].keys() {
            needed_by[earlier].push(change);
        }
        for &earlier in &follows[change] {
            followed_by[earlier].push(change);
        }
    }
    let mut open_needs: Vec<usize> = needs.iter().map(BTreeMap::len).collect();
    let mut open_follows: Vec<usize> = follows.iter().map(BTreeSet::len).collect();
    let rank = |open_needs: usize, open_follows: usize| match (open_needs, open_follows) {
        (0, 0) => 0,
        (0, _) => 1,
        _ => 2,
    };
    let mut waiting: BTreeSet<(u8, usize)> = (0..needs.len())
        .map(|change| (rank(open_needs[change], open_follows[change]), change))
        .collect();
    let mut sequence = Vec::new();
    while let Some((_, next)) = waiting.pop_first() {
        sequence.push(next);
        let by_need = needed_by[next].iter().map(|&later| (later, true));
        let by_preference = followed_by[next].iter().map(|&later| (later, false));
        for (later, is_need) in by_need.chain(by_preference) {
            if !waiting.remove(&(rank(open_needs[later], open_follows[later]), later)) {
                continue;
            }
            if is_need {
                open_needs[later] -= 1;
            } else {
                open_follows[later] -= 1;
            }
            waiting.insert((rank(open_needs[later], open_follows[later]), later));
        }
    }
    sequence
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_preference_gives_way_before_a_need_in_a_cycle() {
        let needs = [&[1][..], &[], &[], &[4], &[3]];
        let needs = needs.map(|list| list.iter().map(|&earlier| (earlier, ())).collect());
        let follows = [&[][..], &[0], &[], &[], &[]].map(|list| list.iter().copied().collect());
        assert_eq!(sort(&needs, &follows), [2, 1, 0, 3, 4]);
    }
}
