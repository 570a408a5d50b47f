//! A merged spec that is not written out yet. It is kept as edits to the old spec, so that a dry run
//! takes time in proportion to the delta and not to the spec.

use std::collections::{BTreeMap, BTreeSet, HashMap, HashSet};
use std::sync::Arc;

use crate::openspec::parse::{Block, Keywords, MarkdownFile, Spec, fold, trim, trim_end};

/// Each requirement has a slot: its index in the old spec, or a later number if it was added.
#[derive(Clone)]
pub struct Draft {
    pub old: Arc<Spec>,
    /// The slots that differ from the old spec. None stands for a removal.
    edits: BTreeMap<usize, Option<Arc<Block>>>,
    /// The slots that were given a block with each folded name.
    edits_by_name: HashMap<String, Vec<usize>>,
    slot_count: usize,
}

impl Draft {
    pub fn new(old: Arc<Spec>) -> Self {
        let slot_count = old.blocks.len();
        Self { old, edits: BTreeMap::new(), edits_by_name: HashMap::new(), slot_count }
    }

    pub fn get(&self, slot: usize) -> Option<&Arc<Block>> {
        match self.edits.get(&slot) {
            Some(edit) => edit.as_ref(),
            None => self.old.blocks.get(slot),
        }
    }

    pub fn set(&mut self, slot: usize, block: Arc<Block>) {
        self.edits_by_name.entry(block.folded_name().to_owned()).or_default().push(slot);
        self.edits.insert(slot, Some(block));
    }

    pub fn remove(&mut self, slot: usize) {
        self.edits.insert(slot, None);
    }

    pub fn push(&mut self, block: Arc<Block>) {
        self.set(self.slot_count, block);
        self.slot_count += 1;
    }

    /// The blocks whose name is `name` but for case and spacing, in order and with their slots.
    pub fn named_like(&self, name: &str) -> impl Iterator<Item = (usize, &Arc<Block>)> {
        let folded = fold(name);
        let edited = self.edits_by_name.get(&folded).into_iter().flatten();
        let slots: BTreeSet<usize> =
            self.old.indexes_named(&folded).iter().chain(edited).copied().collect();
        let blocks = slots.into_iter().filter_map(|slot| Some((slot, self.get(slot)?)));
        blocks.filter(move |(_, block)| block.folded_name() == folded)
    }

    /// The slot and block of the first requirement with exactly this name.
    pub fn find(&self, name: &str) -> Option<(usize, Arc<Block>)> {
        let (slot, block) = self.named_like(name).find(|(_, block)| block.name == name)?;
        Some((slot, block.clone()))
    }

    fn blocks(&self) -> impl Iterator<Item = &Arc<Block>> {
        (0..self.slot_count).filter_map(|slot| self.get(slot))
    }

    pub fn whole(&self, words: Keywords) -> Spec {
        assemble(&self.old, &self.blocks().collect::<Vec<_>>(), words)
    }

    /// A spec with the errors of the whole one, in their order, though on other lines.
    ///
    /// A plain block has no error. If the next is plain too, leaving it out changes nothing for its
    /// neighbours either: each still has a plain block on that side.
    pub fn abridged(&self, words: Keywords) -> Spec {
        let old = &self.old;
        let irregular_in_old = old.verdicts.irregular_blocks.get_or_init(|| {
            (0..old.blocks.len()).filter(|&index| !old.blocks[index].is_plain(words)).collect()
        });
        let previous = |slot: usize| (0..slot).rfind(|&earlier| self.get(earlier).is_some());
        let mut slots = BTreeSet::from_iter(previous(self.slot_count));
        for &slot in irregular_in_old.iter().chain(self.edits.keys()) {
            if self.get(slot).is_some_and(|block| !block.is_plain(words)) {
                slots.insert(slot);
                slots.extend(previous(slot));
            }
        }
        let kept: Vec<_> = slots.into_iter().filter_map(|slot| self.get(slot)).collect();
        let spec = assemble(old, &kept, words);
        let reads_as_written =
            spec.blocks.iter().map(|block| &block.name).eq(kept.iter().map(|block| &block.name));
        if reads_as_written && !self.may_repeat_a_name() && !self.leaves_a_fence_open() {
            spec
        } else {
            self.whole(words)
        }
    }

    /// Merging refuses a name that is taken, so only the old spec can bring a repeated one.
    fn may_repeat_a_name(&self) -> bool {
        *self.old.verdicts.repeats_a_name.get_or_init(|| {
            let mut seen = HashSet::new();
            !self.old.blocks.iter().all(|block| seen.insert(&block.name))
        })
    }

    /// An open code fence would swallow the blocks that follow it.
    fn leaves_a_fence_open(&self) -> bool {
        self.old.page.unclosed_fence.is_some()
            || self.edits.values().flatten().any(|block| block.ends_in_fence())
    }
}

fn assemble(old: &Spec, blocks: &[&Arc<Block>], words: Keywords) -> Spec {
    let page = &old.page;
    let end = old.page.all().end;
    let new_heading = format!("## {}", words.requirements());
    let [before, heading, preamble, after] = match old.section.clone() {
        Some(section) => {
            let first_block = old.blocks.first().map_or(section.end, |block| block.lines.start);
            let heading = section.start - 1;
            [
                page.text(0..heading),
                page.line(heading),
                page.text(section.start..first_block),
                page.text(section.end..end),
            ]
        }
        None => [page.text(0..end), &new_heading, "", ""],
    };
    let parts = [trim_end(before), heading, trim_end(preamble)].into_iter();
    let parts = parts.chain(blocks.iter().map(|block| block.text())).chain([trim(after)]);
    let joined = MarkdownFile::new(
        "",
        &parts.filter(|part| !part.is_empty()).collect::<Vec<_>>().join("\n\n"),
    );
    let is_gap = |line: usize| joined.line(line).is_empty() && !joined.is_fenced(line);
    let kept = joined.all().filter(|&line| line == 0 || !(is_gap(line) && is_gap(line - 1)));
    let text: String = kept.flat_map(|line| [joined.line(line), "\n"]).collect();
    Spec::parse(MarkdownFile::new(&page.path, &text), words)
}
