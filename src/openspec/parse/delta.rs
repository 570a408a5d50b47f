//! Parses a delta, which says what a change does to one spec.

use std::collections::HashMap;
use std::ops::Range;
use std::sync::{Arc, OnceLock};

use schemars::JsonSchema;
use serde::Serialize;

use super::markdown_file::{MarkdownFile, is_space, trim};
use super::{Block, Keywords};
use crate::finding::Finding;
use crate::workspace::{Version, path};

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
pub enum Operation {
    Added,
    Modified,
    Removed,
    Renamed,
}

impl Operation {
    pub const ALL: [Self; 4] = [Self::Added, Self::Modified, Self::Removed, Self::Renamed];

    pub fn word(self) -> &'static str {
        match self {
            Self::Added => "ADDED",
            Self::Modified => "MODIFIED",
            Self::Removed => "REMOVED",
            Self::Renamed => "RENAMED",
        }
    }
}

/// A requirement name, and the line of the delta that gives it.
#[derive(Clone)]
pub struct Named {
    pub name: String,
    pub line: usize,
}

pub struct Rename {
    pub from: Named,
    pub to: Named,
}

/// A scenario that a MODIFIED entry leaves out on purpose.
pub struct Dropped {
    pub requirement: Named,
    pub scenario: String,
}

/// The title of the section that lists those. The OpenSpec CLI passes over it.
pub const DROPPED_TITLE: &str = "Dropped Scenarios";

/// A change's file for one spec: the requirements that it adds, modifies, removes and renames.
pub struct Delta {
    /// The id of the spec that this delta changes.
    pub spec: String,
    pub page: Arc<MarkdownFile>,
    pub version: Version,
    /// The cached findings of validating this file alone.
    pub validation: OnceLock<Vec<Finding>>,
    /// The lines under each delta heading.
    pub sections: Vec<(Operation, Range<usize>)>,
    pub added: Vec<Arc<Block>>,
    pub modified: Vec<Arc<Block>>,
    pub removed: Vec<Named>,
    pub renamed: Vec<Rename>,
    pub dropped: Vec<Dropped>,
    /// Each `FROM` or `TO` that has no partner.
    pub unpaired: Vec<(&'static str, Named)>,
    /// The lines under `## Purpose`.
    pub purpose: Option<Range<usize>>,
    /// For each name that a rename gives, the name before all of the renames.
    former_names: HashMap<String, String>,
}

impl Delta {
    /// The file of the spec that this delta changes, which is in the same root.
    pub fn spec_path(&self) -> String {
        let own = format!("/specs/{}/spec.md", self.spec);
        let change = self.page.path.strip_suffix(&own).unwrap_or_default();
        let root = path::split(path::split(change).0).0;
        format!("{root}{own}")
    }

    pub fn parse(spec: &str, page: impl Into<Arc<MarkdownFile>>, words: Keywords) -> Self {
        let page: Arc<MarkdownFile> = page.into();
        let titles_from =
            |line| page.sections(line..page.all().end).filter(|heading| heading.level == 2);
        let titles = || titles_from(0);
        let section_after = |line: usize| {
            line + 1..titles_from(line + 1).next().map_or(page.all().end, |next| next.line)
        };
        let sections =
            titles().filter_map(|one| Some((words.operation(one.title)?, section_after(one.line))));
        let sections: Vec<_> = sections.collect();
        let purpose =
            titles().find(|one| words.is_purpose(one.title)).map(|one| section_after(one.line));
        let mut added = Vec::new();
        let mut modified = Vec::new();
        let mut removed = Vec::new();
        let mut renamed = Vec::new();
        let mut unpaired = Vec::new();
        for (operation, lines) in sections.iter().cloned() {
            match operation {
                Operation::Added => added.extend(Block::all_in(&page, lines, words)),
                Operation::Modified => modified.extend(Block::all_in(&page, lines, words)),
                Operation::Removed => removed.extend(removals(&page, lines, words)),
                Operation::Renamed => renames(&page, lines, words, &mut renamed, &mut unpaired),
            }
        }
        let lists = titles().filter(|one| one.title.eq_ignore_ascii_case(DROPPED_TITLE));
        let dropped = lists.flat_map(|one| dropped(&page, section_after(one.line))).collect();
        let mut former_names: HashMap<String, String> = HashMap::new();
        for Rename { from, to } in &renamed {
            let first = former_names.get(&from.name).unwrap_or(&from.name).clone();
            former_names.insert(to.name.clone(), first);
        }
        Self {
            former_names,
            spec: spec.to_owned(),
            page,
            version: Version::new(),
            validation: OnceLock::new(),
            sections,
            added,
            modified,
            removed,
            renamed,
            dropped,
            unpaired,
            purpose,
        }
    }

    pub fn is_empty(&self) -> bool {
        self.added.is_empty()
            && self.modified.is_empty()
            && self.removed.is_empty()
            && self.renamed.is_empty()
    }

    /// The line of the first delta heading.
    pub fn first_heading(&self) -> Option<usize> {
        self.sections.first().map(|(_, lines)| lines.start - 1)
    }

    pub fn blocks(&self) -> impl Iterator<Item = (Operation, &Block)> {
        let added = self.added.iter().map(|block| (Operation::Added, &**block));
        added.chain(self.modified.iter().map(|block| (Operation::Modified, &**block)))
    }

    /// Every requirement name in an entry, with its operation and its line.
    pub fn names(&self) -> impl Iterator<Item = (Operation, &str, usize)> {
        let removed = self.removed.iter().map(|one| (Operation::Removed, one));
        let renames = self.renamed.iter().flat_map(|rename| [&rename.from, &rename.to]);
        let named = removed.chain(renames.map(|one| (Operation::Renamed, one)));
        let blocks = self.blocks().map(|(operation, one)| (operation, &*one.name, one.lines.start));
        blocks.chain(named.map(|(operation, one)| (operation, &*one.name, one.line)))
    }

    /// Whether the entry called `requirement` leaves this scenario out on purpose.
    pub fn drops(&self, requirement: &str, scenario: &str) -> bool {
        let names = [requirement, self.former_name(requirement)];
        self.dropped
            .iter()
            .any(|one| one.scenario == scenario && names.contains(&&*one.requirement.name))
    }

    /// The scenarios of `current` that `entry` would delete, and does not mean to.
    pub fn lost_scenarios<'a>(
        &self,
        current: &'a Block,
        entry: &Block,
        words: Keywords,
    ) -> Vec<&'a str> {
        let mut lost = current.scenarios_missing_from(entry, words);
        lost.retain(|scenario| !self.drops(&entry.name, scenario));
        lost
    }

    /// The name that a requirement has before this delta's renames.
    pub fn former_name<'a>(&'a self, name: &'a str) -> &'a str {
        self.former_names.get(name).map_or(name, String::as_str)
    }
}

fn dropped(page: &MarkdownFile, lines: Range<usize>) -> Vec<Dropped> {
    let items = page.unfenced(lines).filter_map(|(line, text)| {
        let item = regex!(r#"^[-*+]\s+["“](.+?)["”] of ["“](.+)["”]$"#).captures(trim(text))?;
        Some(Dropped {
            requirement: Named { name: item[2].to_owned(), line },
            scenario: item[1].to_owned(),
        })
    });
    items.collect()
}

fn removals(page: &MarkdownFile, lines: Range<usize>, words: Keywords) -> Vec<Named> {
    let names = page.unfenced(lines).filter_map(|(line, text)| {
        let in_bullet = || {
            quoted_header(text.trim_start_matches(is_space).strip_prefix(['-', '*', '+'])?, words)
        };
        Some(Named { name: words.header_name(text).or_else(in_bullet)?.to_owned(), line })
    });
    names.collect()
}

fn renames(
    page: &MarkdownFile,
    lines: Range<usize>,
    words: Keywords,
    renamed: &mut Vec<Rename>,
    unpaired: &mut Vec<(&'static str, Named)>,
) {
    let mut pending = None;
    for (line, text) in page.unfenced(lines) {
        let text = text.trim_start_matches(is_space);
        let text = text.strip_prefix(['-', '*', '+']).unwrap_or(text).trim_start_matches(is_space);
        let named = |label| {
            Some(Named { name: quoted_header(text.strip_prefix(label)?, words)?.to_owned(), line })
        };
        if let Some(from) = named("FROM:") {
            unpaired.extend(pending.replace(from).map(|stranded| ("FROM", stranded)));
        } else if let Some(to) = named("TO:") {
            match pending.take() {
                Some(from) => renamed.push(Rename { from, to }),
                None => unpaired.push(("TO", to)),
            }
        }
    }
    unpaired.extend(pending.map(|stranded| ("FROM", stranded)));
}

/// The name in a header that a line quotes, with or without backticks. Here the English keyword
/// must be capitalized.
fn quoted_header<'a>(text: &'a str, words: Keywords) -> Option<&'a str> {
    let text = trim(text);
    let header = text.strip_prefix('`').unwrap_or(text);
    let header = header.strip_suffix('`').unwrap_or(header);
    let label = header.trim_start_matches('#').trim_start_matches(is_space).split(':').next()?;
    if label != "Requirement" && label.eq_ignore_ascii_case("Requirement") {
        return None;
    }
    words.header_name(header)
}
