use std::cell::OnceCell;
use std::ops::Range;
use std::rc::Rc;

use super::markdown_file::{MarkdownFile, trim};
use super::{Block, Keywords, Requirement};
use crate::finding::Finding;

/// A main spec. The OpenSpec CLI reads it both as a tree of headings and as blocks, and both
/// readings feed its verdict.
pub struct Spec {
    pub page: Rc<MarkdownFile>,
    pub purpose: Option<Purpose>,
    /// The first heading titled Requirements, at any level.
    pub requirements: Option<usize>,
    /// The lines under the first such heading of level 2, which is where merging happens.
    pub section: Option<Range<usize>>,
    pub blocks: Vec<Rc<Block>>,
    pub verdicts: Verdicts,
}

/// What each delta for a spec asks about it, kept from the first time.
#[derive(Default)]
pub struct Verdicts {
    pub hazards: OnceCell<Vec<Finding>>,
    pub structural_fault: OnceCell<Option<Finding>>,
    pub is_valid: OnceCell<bool>,
}

pub struct Purpose {
    pub lines: Range<usize>,
    pub text: String,
}

impl Spec {
    pub fn parse(page: MarkdownFile, words: Keywords) -> Self {
        let page = Rc::new(page);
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
        Self { page, purpose, requirements, section, blocks, verdicts: Verdicts::default() }
    }

    /// What is directly below the Requirements heading.
    pub fn listed(&self, words: Keywords) -> Vec<Requirement<'_>> {
        let heading = self.requirements.and_then(|line| self.page.headings(line..line + 1).next());
        heading
            .map(|heading| Requirement::all_under(&self.page, heading, words))
            .unwrap_or_default()
    }

    /// Of two with one name, the later is the one that merging keeps.
    pub fn block(&self, name: &str) -> Option<&Block> {
        self.blocks.iter().rfind(|block| block.name == name).map(Rc::as_ref)
    }
}

/// A section ends at the next heading of level 2, and not at one of level 1.
fn section_after(page: &MarkdownFile, heading: usize) -> Range<usize> {
    let next = page.headings(heading + 1..page.all().end).find(|heading| heading.level == 2);
    heading + 1..next.map_or(page.all().end, |heading| heading.line)
}
