//! Relates the active changes: which must wait for which, and which touch the same requirement.

use std::collections::{BTreeMap, BTreeSet, HashMap};
use std::sync::Arc;

use super::sequence;
use crate::finding::Finding;
use crate::finding::rules::audit;
use crate::openspec::archive::dry_run::Assumed;
use crate::openspec::archive::merge::merge;
use crate::openspec::parse::{Block, Delta, Spec, fold};
use crate::openspec::word_diff::{pairs_containing_edits, same_words};
use crate::openspec::{Change, Operation, Tree};
use crate::text::ContentHash;
use crate::text::format::quoted_list;

/// The order in which to archive the active changes. A change is identified by its index in
/// `changes`.
pub struct Order<'a> {
    changes: &'a [Arc<Change>],
    /// For each change, the changes that must be archived before it, each with the entry that
    /// causes that.
    needs: Vec<BTreeMap<usize, Entry<'a>>>,
    /// For each change, the changes that are better archived before it.
    follows: Vec<BTreeSet<usize>>,
    /// Each `audit/overlap` finding, with the changes that it involves.
    pub overlaps: Vec<(Vec<usize>, Finding)>,
    /// Every change, placed after the changes that it needs or follows, and otherwise by id.
    pub sequence: Vec<usize>,
    /// Each change's index in `sequence`.
    position: Vec<usize>,
    /// For each change, the indexes of the `overlaps` that involve it.
    overlaps_of: Vec<Vec<usize>>,
}

/// One change's mention of one requirement.
#[derive(Clone, Copy)]
struct Entry<'a> {
    change: usize,
    delta: &'a Delta,
    name: &'a str,
    line: usize,
    operation: Operation,
    /// Whether the entry brings the name into the spec, as ADDED and a rename's TO do.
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
    // A block under a name that this delta renames to is covered by the rename's entries.
    let blocks = delta.blocks().filter(|(_, block)| delta.former_name(&block.name) == block.name);
    entries.extend(blocks.map(|(operation, block)| {
        entry(&block.name, block.lines.start, operation, operation == Operation::Added, Some(block))
    }));
    entries
}

impl<'a> Order<'a> {
    pub fn of(tree: &Tree, changes: &'a [Arc<Change>]) -> Self {
        let mut by_requirement: BTreeMap<(&str, String), Vec<Entry>> = BTreeMap::new();
        for (index, change) in changes.iter().enumerate() {
            for entry in change.deltas.iter().flat_map(|delta| entries(index, delta)) {
                by_requirement
                    .entry((&entry.delta.spec, fold(entry.name)))
                    .or_default()
                    .push(entry);
            }
        }
        let mut order = Self {
            changes,
            needs: vec![BTreeMap::new(); changes.len()],
            follows: vec![BTreeSet::new(); changes.len()],
            overlaps: Vec::new(),
            sequence: Vec::new(),
            position: vec![0; changes.len()],
            overlaps_of: vec![Vec::new(); changes.len()],
        };
        for ((spec, _), entries) in
            by_requirement.into_iter().filter(|(_, entries)| entries.len() > 1)
        {
            let spec = tree.spec(spec).ok().flatten();
            order.relate(
                tree,
                &entries,
                spec.as_ref()
                    .and_then(|spec| entries.iter().find_map(|entry| spec.block(entry.name))),
            );
        }
        order.sequence = sequence::sort(&order.needs, &order.follows);
        for (position, &change) in order.sequence.iter().enumerate() {
            order.position[change] = position;
        }
        for (index, (between, _)) in order.overlaps.iter().enumerate() {
            for &change in between {
                order.overlaps_of[change].push(index);
            }
        }
        order
    }

    /// Orders the `entries` that name one requirement. `current` is that requirement, if the spec
    /// has it.
    fn relate(&mut self, tree: &Tree, entries: &[Entry<'a>], current: Option<&Block>) {
        let (providers, users): (Vec<Entry>, Vec<Entry>) =
            entries.iter().partition(|entry| entry.provides);
        for provider in &providers {
            self.relate_to_provider(provider, &users, current);
        }
        let base = current.or(providers.first().and_then(|provider| provider.block));
        self.relate_users(tree, &users, base);
        self.overlaps.extend(self.overlap(&users));
        // If the spec has the name already, each provider is refused or does nothing by itself.
        if current.is_none() {
            self.overlaps.extend(self.overlap(&providers));
        }
    }

    /// Orders an entry that brings a name into the spec against the entries that use that name.
    fn relate_to_provider(
        &mut self,
        provider: &Entry<'a>,
        users: &[Entry<'a>],
        current: Option<&Block>,
    ) {
        let is_merged_by_hand = current.is_some_and(|current| {
            provider.operation == Operation::Renamed
                || provider.block.is_some_and(|block| same_words(current.text(), block.text()))
        });
        for user in users.iter().filter(|user| user.change != provider.change) {
            if current.is_none() {
                if provider.name == user.name {
                    self.needs[user.change].entry(provider.change).or_insert(*user);
                }
            } else if is_merged_by_hand {
                // The provider can be archived only while the spec still has its text.
                self.follows[user.change].insert(provider.change);
            } else if user.block.is_none() {
                self.needs[provider.change].entry(user.change).or_insert(*provider);
            }
        }
    }

    /// Puts a removal or rename after each edit, and an edit after each one that it contains.
    fn relate_users(&mut self, tree: &Tree, users: &[Entry], base: Option<&Block>) {
        let edits = users.iter().filter_map(|user| Some((user.change, user.block?.content())));
        let (editors, texts): (Vec<usize>, Vec<&str>) = edits.unzip();
        for remover in users.iter().filter(|user| user.block.is_none()) {
            let others = editors.iter().filter(|&&editor| editor != remover.change);
            self.follows[remover.change].extend(others);
        }
        let (Some(base), [one, _, ..]) = (base, users) else { return };
        let name = ("edits", &one.delta.spec, one.name);
        let compare = || pairs_containing_edits(base.content(), &texts);
        for &(first, second) in &*tree.derived(name, (base.content(), &texts), compare) {
            if editors[first] != editors[second] {
                self.follows[editors[second]].insert(editors[first]);
            }
        }
    }

    fn overlap(&self, rivals: &[Entry]) -> Option<(Vec<usize>, Finding)> {
        let first = rivals.first()?;
        let last = rivals.last()?;
        let text = |entry: &Entry<'_>| entry.block.map(|block| fold(block.content()));
        let agrees = |entry: &Entry| {
            entry.operation == first.operation
                && entry.operation != Operation::Renamed
                && text(entry) == text(first)
        };
        if first.change == last.change || rivals.iter().all(agrees) {
            return None;
        }
        let actions =
            rivals.iter().enumerate().map(|(at, entry)| match &self.changes[entry.change].id {
                id if at > 0 && rivals[at - 1].operation == entry.operation => format!("by `{id}`"),
                _ => self.done_by(entry),
            });
        let message = format!(
            "\"{}\" in the spec `{}` is {}",
            last.name,
            last.delta.spec,
            actions.collect::<Vec<_>>().join(" and ")
        );
        let mut order: Vec<usize> = rivals.iter().map(|entry| entry.change).collect();
        let mut entry_counts: HashMap<usize, usize> = HashMap::new();
        for rival in rivals {
            *entry_counts.entry(rival.change).or_default() += 1;
        }
        order.sort_by_cached_key(|change| {
            let followed = self.follows[*change].iter();
            followed.filter_map(|earlier| entry_counts.get(earlier)).sum::<usize>()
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
        let others = rivals[..rivals.len() - 1].iter();
        Some((
            order,
            last.delta
                .page
                .finding(&audit::OVERLAP, last.line, message)
                .about(last.name)
                .about(&ids)
                .related(others.filter_map(|one| one.delta.page.place(one.line, self.done_by(one))))
                .hint(hint),
        ))
    }

    fn done_by(&self, entry: &Entry) -> String {
        format!("{} by `{}`", entry.operation.word(), self.changes[entry.change].id)
    }

    pub fn must_wait(&self, change: usize) -> bool {
        !self.needs[change].is_empty()
    }

    /// The other changes that touch a requirement which this one touches.
    pub fn rivals(&self, change: usize) -> BTreeSet<usize> {
        let involved = self.overlaps_of[change].iter().flat_map(|&index| &self.overlaps[index].0);
        involved.copied().filter(|&other| other != change).collect()
    }

    /// Every change that must be archived before `change`, directly or indirectly, in order.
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
        let mut found = Vec::from_iter(found);
        found.sort_by_key(|&earlier| self.position[earlier]);
        found
    }

    /// A change's specs as it would find them once its prerequisites are archived.
    pub fn assumed(&self, tree: &Tree, change: usize) -> Assumed {
        let mut assumed = Assumed::new();
        let prerequisites = self.prerequisites(change);
        for spec in self.changes[change].deltas.iter().map(|delta| delta.spec.as_str()) {
            let mut latest: Option<Arc<Spec>> = None;
            // Changes often wait for the same changes, so each step is cached under the way to it.
            let mut way = ContentHash::of(spec);
            for earlier in prerequisites.iter().map(|&earlier| &self.changes[earlier]) {
                let Some(delta) = earlier.delta(spec) else { continue };
                let before = latest.or_else(|| tree.spec(spec).ok().flatten());
                let inputs = (delta.version, before.as_ref().map(|spec| spec.version));
                way = ContentHash::of_value((way, &earlier.id));
                latest = Some(tree.derived(("assumed", way), inputs, || {
                    merge(&earlier.name, delta, before, tree.words).draft.whole(tree.words)
                }));
            }
            assumed.extend(latest.map(|merged| (spec.to_owned(), merged)));
        }
        assumed
    }

    /// A finding for each change that `change` must wait for.
    pub fn findings(&self, change: usize) -> Vec<Finding> {
        let mut order = self.prerequisites(change);
        order.push(change);
        let order = self.ids(&order);
        let needs = self.needs[change].iter();
        needs.map(|(&earlier, entry)| self.finding(change, earlier, entry, &order)).collect()
    }

    fn finding(&self, index: usize, earlier: usize, entry: &Entry, order: &str) -> Finding {
        let change = &self.changes[index];
        let verb = if entry.provides { "takes away" } else { "brings in" };
        let message = format!(
            "`{}` must wait for `{}`, which {verb} \"{}\"",
            change.id, self.changes[earlier].id, entry.name
        );
        let hint = match self.prerequisites(earlier).contains(&index) {
            true => {
                "that one waits for this one too; move the entry so that one of them can go first"
                    .to_owned()
            }
            false => format!("archive them in this order: {order}"),
        };
        let finding = entry.delta.page.finding(&audit::ARCHIVE_ORDER, entry.line, message);
        finding.about(&self.changes[earlier].id).about(entry.name).hint(hint)
    }

    fn ids(&self, changes: &[usize]) -> String {
        quoted_list(&changes.iter().map(|change| &self.changes[*change].id).collect::<Vec<_>>())
    }
}
