//! Parses a main spec into its Purpose and its requirements.

use std::collections::HashMap;
use std::ops::Range;
use std::sync::{Arc, OnceLock};

use super::markdown_file::{MarkdownFile, fold, trim};
use super::{Block, Keywords, Requirement};
use crate::finding::Finding;
use crate::text::similarity::NameIndex;
use crate::workspace::Version;

/// A main spec. The OpenSpec CLI reads it both as a tree of headings and as blocks, and both
/// readings feed its verdict.
pub struct Spec {
    pub page: Arc<MarkdownFile>,
    pub version: Version,
    pub purpose: Option<Purpose>,
    /// The first heading titled Requirements, at any level.
    pub requirements: Option<usize>,
    /// The lines under the first such heading of level 2, which is where merging happens.
    pub section: Option<Range<usize>>,
    pub blocks: Vec<Arc<Block>>,
    pub verdicts: Verdicts,
    /// The indexes of `blocks`, by folded name.
    by_name: OnceLock<HashMap<String, Vec<usize>>>,
    name_index: OnceLock<NameIndex>,
    all_blocks: OnceLock<Vec<Arc<Block>>>,
}

/// Cached checks of a spec, which every delta for that spec needs.
#[derive(Default)]
pub struct Verdicts {
    pub hazards: OnceLock<Vec<Finding>>,
    pub structural_fault: OnceLock<Option<Finding>>,
    pub validation: OnceLock<Vec<Finding>>,
    /// The indexes of the blocks that are not [plain](Block::is_plain).
    pub irregular_blocks: OnceLock<Vec<usize>>,
    pub repeats_a_name: OnceLock<bool>,
}

pub struct Purpose {
    pub lines: Range<usize>,
    pub text: String,
}

impl Spec {
    pub fn parse(page: impl Into<Arc<MarkdownFile>>, words: Keywords) -> Self {
        let page = page.into();
        let end = page.all().end;
        let purpose = page
            .headings(page.all())
            .find(|heading| words.is_purpose(heading.title))
            .map(|heading| {
                let lines = page.under(heading.line, heading.level, end);
                Purpose { text: trim(page.text(lines.clone())).to_owned(), lines }
            });
        let titled =
            || page.headings(page.all()).filter(|heading| words.is_requirements(heading.title));
        let requirements = titled().next().map(|heading| heading.line);
        let section = titled()
            .find(|heading| heading.level == 2)
            .map(|heading| section_after(&page, heading.line));
        let blocks =
            section.clone().map(|section| Block::all_in(&page, section, words)).unwrap_or_default();
        Self {
            page,
            version: Version::new(),
            purpose,
            requirements,
            section,
            blocks,
            verdicts: Verdicts::default(),
            by_name: OnceLock::new(),
            name_index: OnceLock::new(),
            all_blocks: OnceLock::new(),
        }
    }

    /// The requirements directly below the Requirements heading.
    pub fn listed(&self, words: Keywords) -> Vec<Requirement<'_>> {
        let heading = self.requirements.and_then(|line| self.page.headings(line..line + 1).next());
        heading
            .map(|heading| Requirement::all_under(&self.page, heading, words))
            .unwrap_or_default()
    }

    /// Every requirement that a reader sees, also outside the Requirements section.
    pub fn all_blocks(&self, words: Keywords) -> &[Arc<Block>] {
        self.all_blocks.get_or_init(|| Block::all_in(&self.page, self.page.all(), words))
    }

    /// The block with this name. If two have it, merging keeps the later one.
    pub fn block(&self, name: &str) -> Option<&Block> {
        let alike = self.indexes_named(&fold(name)).iter().map(|&index| &*self.blocks[index]);
        alike.rev().find(|block| block.name == name)
    }

    /// The indexes of the blocks with this folded name, in order.
    pub fn indexes_named(&self, folded_name: &str) -> &[usize] {
        let by_name = self.by_name.get_or_init(|| {
            let mut by_name: HashMap<String, Vec<usize>> = HashMap::new();
            for (index, block) in self.blocks.iter().enumerate() {
                by_name.entry(block.folded_name().to_owned()).or_default().push(index);
            }
            by_name
        });
        by_name.get(folded_name).map_or(&[], Vec::as_slice)
    }

    /// The names of `blocks`, for suggesting one in place of a name that the spec lacks.
    pub fn name_index(&self) -> &NameIndex {
        let names = || self.blocks.iter().map(|block| block.name.clone()).collect();
        self.name_index.get_or_init(|| NameIndex::new(names()))
    }
}

/// A section ends at the next heading of level 2, and not at one of level 1.
fn section_after(page: &MarkdownFile, heading: usize) -> Range<usize> {
    let next = page.headings(heading + 1..page.all().end).find(|heading| heading.level == 2);
    heading + 1..next.map_or(page.all().end, |heading| heading.line)
}
