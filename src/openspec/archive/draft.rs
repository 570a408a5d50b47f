//! A merged spec that is not written out yet. A trial needs only its faults, and finding those
//! should cost what the delta is long, and not what the spec is.

use std::collections::HashSet;
use std::rc::Rc;

use crate::openspec::parse::{Block, Keywords, MarkdownFile, Spec, trim, trim_end};

pub struct Draft {
    /// Gives all but the requirements.
    pub old: Rc<Spec>,
    pub blocks: Vec<Rc<Block>>,
}

impl Draft {
    pub fn whole(&self, words: Keywords) -> Spec {
        assemble(&self.old, &self.blocks, words)
    }

    /// A spec with the errors of the whole one, in their order, though on other lines.
    ///
    /// A plain block has no error. If the next is plain too, leaving it out changes nothing for its
    /// neighbours either: each still has a plain block on that side.
    pub fn abridged(&self, words: Keywords) -> Spec {
        let is_plain = |at: usize| self.blocks.get(at).is_some_and(|block| block.is_plain(words));
        let kept = (0..self.blocks.len()).filter(|&at| !(is_plain(at) && is_plain(at + 1)));
        let kept: Vec<_> = kept.map(|at| self.blocks[at].clone()).collect();
        let spec = assemble(&self.old, &kept, words);
        let reads_as_written =
            spec.blocks.iter().map(|block| &block.name).eq(kept.iter().map(|block| &block.name));
        let stands_for_whole =
            || reads_as_written && !self.repeats_a_name() && !self.leaves_a_fence_open();
        if kept.len() == self.blocks.len() || stands_for_whole() { spec } else { self.whole(words) }
    }

    fn repeats_a_name(&self) -> bool {
        let mut seen = HashSet::with_capacity(self.blocks.len());
        !self.blocks.iter().all(|block| seen.insert(&block.name))
    }

    /// Such a fence would take in the blocks that follow it.
    fn leaves_a_fence_open(&self) -> bool {
        self.old.page.unclosed_fence.is_some()
            || self.blocks.iter().any(|block| block.ends_in_fence())
    }
}

fn assemble(old: &Spec, blocks: &[Rc<Block>], words: Keywords) -> Spec {
    let (page, end) = (&old.page, old.page.all().end);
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
