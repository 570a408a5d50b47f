//! Works out what one side of a merge has done with the base's sections: kept, renamed, moved or removed.

use std::collections::{BTreeSet, HashMap};

use super::Section;
use crate::openspec::word_diff::{is_mostly_same, wording_key};

/// A place is after the base's section with this index, or before them all.
type Place = Option<usize>;

pub struct Side<'s, 'a> {
    /// For each section of the base, what it has become.
    pub successors: Vec<Option<&'s Section<'a>>>,
    /// The indexes of the base's sections that are left, in this side's order.
    kept: Vec<usize>,
    runs: HashMap<Place, Vec<&'s Section<'a>>>,
    added: HashMap<&'s (String, usize), &'s Section<'a>>,
}

impl<'s, 'a> Side<'s, 'a> {
    pub fn of(base: &[Section], sections: &'s [Section<'a>]) -> Self {
        let mut side = Self {
            successors: vec![None; base.len()],
            kept: Vec::new(),
            runs: HashMap::new(),
            added: HashMap::new(),
        };
        for (section, origin) in sections.iter().zip(origins(base, sections)) {
            if let Some(index) = origin {
                side.successors[index] = Some(section);
                side.kept.push(index);
            } else {
                side.runs.entry(side.kept.last().copied()).or_default().push(section);
                side.added.insert(&section.key, section);
            }
        }
        side
    }

    pub fn added_after(&self, place: Place) -> &[&'s Section<'a>] {
        self.runs.get(&place).map_or(&[], Vec::as_slice)
    }

    /// Whether it has added a section with this heading, or given the heading to one other than the
    /// base's at `index`.
    pub fn has_brought(&self, key: &(String, usize), base: &[Section], index: usize) -> bool {
        let mut others = self.successors.iter().enumerate().filter(|(at, _)| *at != index);
        self.added(key).is_some()
            || others
                .any(|(at, one)| one.is_some_and(|one| one.key == *key && base[at].key != *key))
    }

    pub fn added(&self, key: &(String, usize)) -> Option<&'s Section<'a>> {
        self.added.get(key).copied()
    }
}

/// The indexes of all the base's sections, in the order of the side that has moved some.
pub fn order(ours: &Side, theirs: &Side) -> Vec<usize> {
    let reordered = [&ours.kept, &theirs.kept].into_iter().filter(|kept| !kept.is_sorted());
    let all = 0..ours.successors.len();
    let Some(mut order) = reordered.min().cloned() else { return all.collect() };
    // A removed section keeps a place, as the other side may have edited it or added after it.
    for index in all {
        if !order.contains(&index) {
            let previous = order.iter().position(|earlier| earlier + 1 == index);
            order.insert(previous.map_or(0, |at| at + 1), index);
        }
    }
    order
}

fn body<'a>(section: &Section<'a>) -> &'a str {
    section.text.split_once('\n').map_or("", |(_, body)| body)
}

/// For each section, the index of the base's that it comes from. One with a new heading is a
/// renamed one if it has that one's text, or stands in its place and has most of it.
fn origins(base: &[Section], sections: &[Section]) -> Vec<Option<usize>> {
    let by_key: HashMap<_, usize> = base.iter().map(|one| &one.key).zip(0..).collect();
    let mut origins: Vec<_> = sections.iter().map(|one| by_key.get(&one.key).copied()).collect();
    let mut gone: BTreeSet<usize> = (0..base.len()).collect();
    for index in origins.iter().flatten() {
        gone.remove(index);
    }
    let mut by_text: HashMap<String, usize> =
        gone.iter().map(|&index| (wording_key(body(&base[index])), index)).collect();
    by_text.remove("");
    for (section, origin) in sections.iter().zip(&mut origins).filter(|(_, one)| one.is_none()) {
        *origin = by_text.remove(&wording_key(body(section))).filter(|index| gone.remove(index));
    }
    let mut next = 0;
    for (section, origin) in sections.iter().zip(&mut origins) {
        if origin.is_none()
            && gone.contains(&next)
            && !body(section).is_empty()
            && is_mostly_same(body(&base[next]), body(section))
        {
            gone.remove(&next);
            *origin = Some(next);
        }
        next = origin.map_or(next, |index| index + 1);
    }
    origins
}
