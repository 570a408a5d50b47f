//! How the active changes stand to each other: which needs which, and which claim the same text.

use std::collections::{BTreeMap, BTreeSet};
use std::rc::Rc;

use crate::finding::Finding;
use crate::finding::rules::audit;
use crate::openspec::archive::dry_run::Assumed;
use crate::openspec::archive::merge::merge;
use crate::openspec::archive::word_diff::{contains_edits, same_words};
use crate::openspec::parse::{Block, Delta, fold};
use crate::openspec::{Change, Operation, Tree};
use crate::text::format::quoted_list;

/// Changes are known here by their place in the list given.
pub struct Order<'a> {
    changes: &'a [Change],
    /// For each change, those without which it cannot be merged, each with the entry that says so.
    needs: Vec<BTreeMap<usize, Entry<'a>>>,
    /// For each change, those that are better archived before it.
    follows: Vec<BTreeSet<usize>>,
    /// Each with the changes that it is between.
    pub overlaps: Vec<(Vec<usize>, Finding)>,
    /// Every change, after those that it needs or follows, and otherwise by id.
    pub sequence: Vec<usize>,
}

/// One change's mention of one requirement.
#[derive(Clone, Copy)]
struct Entry<'a> {
    change: usize,
    delta: &'a Delta,
    name: &'a str,
    line: usize,
    operation: Operation,
    /// Whether it brings the name into the spec, as ADDED and a rename's TO do.
    provides: bool,
    block: Option<&'a Block>,
}

fn entries(change: usize, delta: &Delta) -> Vec<Entry<'_>> {
    let entry = |name, line, operation, provides, block| Entry {
        change,
        delta,
        name,
        line,
        operation,
        provides,
        block,
    };
    let mut entries = Vec::new();
    for rename in &delta.renamed {
        entries.push(entry(&rename.from.name, rename.from.line, Operation::Renamed, false, None));
        entries.push(entry(&rename.to.name, rename.to.line, Operation::Renamed, true, None));
    }
    entries.extend(
        delta
            .removed
            .iter()
            .map(|named| entry(&named.name, named.line, Operation::Removed, false, None)),
    );
    // A block under a name that the delta itself gives is covered by that rename.
    let blocks = delta.blocks().filter(|(_, block)| delta.former_name(&block.name) == block.name);
    entries.extend(blocks.map(|(operation, block)| {
        entry(&block.name, block.lines.start, operation, operation == Operation::Added, Some(block))
    }));
    entries
}

impl<'a> Order<'a> {
    pub fn of(tree: &Tree, changes: &'a [Change]) -> Self {
        let mut by_requirement: BTreeMap<(&str, String), Vec<Entry>> = BTreeMap::new();
        for (index, change) in changes.iter().enumerate() {
            for entry in change.deltas.iter().flat_map(|delta| entries(index, delta)) {
                by_requirement
                    .entry((&entry.delta.spec, fold(entry.name)))
                    .or_default()
                    .push(entry);
            }
        }
        let (needs, follows) =
            (vec![BTreeMap::new(); changes.len()], vec![BTreeSet::new(); changes.len()]);
        let mut order =
            Self { changes, needs, follows, overlaps: Vec::new(), sequence: Vec::new() };
        for ((spec, _), entries) in
            by_requirement.into_iter().filter(|(_, entries)| entries.len() > 1)
        {
            let spec = tree.spec(spec).ok().flatten();
            order.relate(
                &entries,
                spec.as_ref()
                    .and_then(|spec| entries.iter().find_map(|entry| spec.block(entry.name))),
            );
        }
        order.sequence = order.sorted();
        order
    }

    /// `current` is the requirement as the spec has it, if it does.
    fn relate(&mut self, entries: &[Entry<'a>], current: Option<&Block>) {
        let (providers, users): (Vec<Entry>, Vec<Entry>) =
            entries.iter().partition(|entry| entry.provides);
        let is_merged = |entry: &Entry| {
            current
                .zip(entry.block)
                .is_some_and(|(current, block)| same_words(current.text(), block.text()))
        };
        let is_renamed_already =
            |entry: &Entry| current.is_some() && entry.operation == Operation::Renamed;
        for (provider, user) in
            providers.iter().flat_map(|one| users.iter().map(move |other| (one, other)))
        {
            match current {
                _ if provider.change == user.change => {}
                None if provider.name == user.name => {
                    self.needs[user.change].entry(provider.change).or_insert(*user);
                }
                // Merged by hand already, it archives only while the spec still has its text.
                Some(_) if is_merged(provider) || is_renamed_already(provider) => {
                    self.follows[user.change].insert(provider.change);
                }
                Some(_) if user.block.is_none() => {
                    self.needs[provider.change].entry(user.change).or_insert(*provider);
                }
                _ => {}
            }
        }
        let base = current.or(providers.first().and_then(|provider| provider.block));
        for (first, second) in
            users.iter().flat_map(|one| users.iter().map(move |other| (one, other)))
        {
            if first.change == second.change {
                continue;
            }
            let builds_on = match (base, first.block, second.block) {
                (_, Some(_), None) => true,
                (Some(base), Some(first), Some(second)) => {
                    let [base, first, second] = [base, first, second].map(Block::content);
                    !same_words(first, second) && contains_edits(base, first, second)
                }
                _ => false,
            };
            if builds_on {
                self.follows[second.change].insert(first.change);
            }
        }
        self.overlaps.extend(self.overlap(&users));
        // Where the spec has the name already, each of these is refused or idle by itself.
        self.overlaps.extend(self.overlap(&providers).filter(|_| current.is_none()));
    }

    fn overlap(&self, rivals: &[Entry]) -> Option<(Vec<usize>, Finding)> {
        let (first, last) = (rivals.first()?, rivals.last()?);
        let text = |entry: &Entry<'_>| entry.block.map(|block| fold(block.content()));
        let agrees = |entry: &Entry| {
            entry.operation == first.operation
                && entry.operation != Operation::Renamed
                && text(entry) == text(first)
        };
        if first.change == last.change || rivals.iter().all(agrees) {
            return None;
        }
        let touched_requirements =
            rivals.iter().enumerate().map(|(at, entry)| match &self.changes[entry.change].id {
                id if at > 0 && rivals[at - 1].operation == entry.operation => format!("by `{id}`"),
                id => format!("{} by `{id}`", entry.operation.word()),
            });
        let message = format!(
            "\"{}\" in the spec `{}` is {}",
            last.name,
            last.delta.spec,
            touched_requirements.collect::<Vec<_>>().join(" and ")
        );
        let mut order: Vec<usize> = rivals.iter().map(|entry| entry.change).collect();
        order.sort_by_key(|change| {
            rivals.iter().filter(|rival| self.follows[*change].contains(&rival.change)).count()
        });
        let hint = match order.windows(2).all(|pair| self.follows[pair[1]].contains(&pair[0])) {
            true => format!("archive them in this order: {}", self.ids(&order)),
            false if last.provides => {
                "only one can add it; put the others under MODIFIED, or rename them".to_owned()
            }
            false => "whichever is archived later must first take in the other's text".to_owned(),
        };
        let ids: BTreeSet<&str> = order.iter().map(|change| &*self.changes[*change].id).collect();
        let ids = Vec::from_iter(ids).join(",");
        Some((
            order,
            last.delta
                .page
                .finding(&audit::OVERLAP, last.line, message)
                .about(last.name)
                .about(&ids)
                .hint(hint),
        ))
    }

    fn sorted(&self) -> Vec<usize> {
        let mut waiting: BTreeSet<usize> = (0..self.changes.len()).collect();
        let mut sequence = Vec::new();
        while let Some(&first) = waiting.first() {
            let has_needs_met = |change: &usize| {
                !self.needs[*change].keys().any(|earlier| waiting.contains(earlier))
            };
            let is_free = |change: &usize| {
                has_needs_met(change) && self.follows[*change].is_disjoint(&waiting)
            };
            // In a circle something must go first, and a mere preference gives way before a need.
            let next = waiting
                .iter()
                .copied()
                .find(is_free)
                .or_else(|| waiting.iter().copied().find(has_needs_met));
            sequence.extend(waiting.take(&next.unwrap_or(first)));
        }
        sequence
    }

    /// All that must be archived before a change, in order.
    pub fn prerequisites(&self, change: usize) -> Vec<usize> {
        let mut found = BTreeSet::new();
        let mut waiting = vec![change];
        while let Some(next) = waiting.pop() {
            waiting.extend(
                self.needs[next]
                    .keys()
                    .filter(|&&earlier| earlier != change && found.insert(earlier)),
            );
        }
        self.sequence.iter().copied().filter(|one| found.contains(one)).collect()
    }

    /// A change's specs as it would find them once its prerequisites are archived.
    pub fn assumed(&self, tree: &Tree, change: usize) -> Assumed {
        let mut assumed = Assumed::new();
        let is_shared = |delta: &&Delta| self.changes[change].delta(&delta.spec).is_some();
        for earlier in self.prerequisites(change).into_iter().map(|earlier| &self.changes[earlier])
        {
            for delta in earlier.deltas.iter().filter(is_shared) {
                let before = assumed
                    .get(&delta.spec)
                    .cloned()
                    .or_else(|| tree.spec(&delta.spec).ok().flatten());
                assumed.insert(
                    delta.spec.clone(),
                    Rc::new(merge(&earlier.id, delta, before, tree.words).draft.whole(tree.words)),
                );
            }
        }
        assumed
    }

    /// One for each change that `change` must wait for.
    pub fn findings(&self, change: &Change) -> Vec<Finding> {
        let Some(index) = self.changes.iter().position(|one| one.id == change.id) else {
            return Vec::new();
        };
        let needs = self.needs[index].iter();
        needs.map(|(&earlier, entry)| self.finding(index, earlier, entry)).collect()
    }

    fn finding(&self, index: usize, earlier: usize, entry: &Entry) -> Finding {
        let change = &self.changes[index];
        let verb = if entry.provides { "takes away" } else { "brings in" };
        let message = format!(
            "`{}` must wait for `{}`, which {verb} \"{}\"",
            change.id, self.changes[earlier].id, entry.name
        );
        let order = [self.prerequisites(index), vec![index]].concat();
        let hint = match self.prerequisites(earlier).contains(&index) {
            true => {
                "that one waits for this one too; move the entry so that one of them can go first"
                    .to_owned()
            }
            false => format!("archive them in this order: {}", self.ids(&order)),
        };
        let finding = entry.delta.page.finding(&audit::ARCHIVE_ORDER, entry.line, message);
        finding.about(&self.changes[earlier].id).about(entry.name).hint(hint)
    }

    fn ids(&self, changes: &[usize]) -> String {
        quoted_list(&changes.iter().map(|change| &self.changes[*change].id).collect::<Vec<_>>())
    }
}
