//! Archived changes as data, for release notes and other reports.

use schemars::JsonSchema;
use serde::Serialize;

use crate::openspec::parse::{MarkdownFile, Operation};
use crate::openspec::{Change, Error, Tree};
use crate::text::format::single_spaced;
use crate::text::{date, markdown};
use crate::workspace::{Period, path};

#[derive(Serialize, JsonSchema)]
pub struct ArchivedChange {
    /// Its id, without the date.
    change: String,
    /// Its folder.
    path: String,
    /// The day in the folder's name, as YYYY-MM-DD.
    pub date: Option<String>,
    /// The first paragraph of its proposal's Why, or else of the proposal.
    reason: Option<String>,
    requirements: Vec<Entry>,
}

#[derive(Serialize, JsonSchema)]
struct Entry {
    spec: String,
    name: String,
    operation: Operation,
    /// Null unless it is renamed.
    former_name: Option<String>,
}

/// Whether the folder with this name came into the archive during the period.
pub(super) fn is_archived_in(period: &Period, tree: &Tree, name: &str) -> bool {
    let day = name.get(..10).filter(|day| date::is_shaped_like_one(day));
    period.brought(day, |then| then.exists(&path::join(&tree.root.archive, name)))
}

/// The changes that were archived during `period`, or else all.
pub fn list(tree: &Tree, period: Option<&Period>) -> Result<Vec<ArchivedChange>, Error> {
    let changes =
        tree.archived(|name| period.is_none_or(|period| is_archived_in(period, tree, name)))?;
    let describe = |change: &Change| {
        change.refuse_gaps()?;
        Ok(ArchivedChange {
            change: tree.root.id(change.undated_name()),
            path: change.folder.clone(),
            date: change.archived_on().map(str::to_owned),
            reason: reason(tree, change)?,
            requirements: entries(tree, change),
        })
    };
    changes.iter().map(|change| describe(change)).collect()
}

fn entries(tree: &Tree, change: &Change) -> Vec<Entry> {
    let mut entries = Vec::new();
    for delta in &change.deltas {
        let is_modified = |name: &str| delta.modified.iter().any(|block| block.name == name);
        let renamed = delta.renamed.iter().filter(|rename| !is_modified(&rename.to.name));
        let named = (delta.blocks().map(|(operation, block)| (operation, &block.name)))
            .chain(renamed.map(|rename| (Operation::Renamed, &rename.to.name)))
            .chain(delta.removed.iter().map(|named| (Operation::Removed, &named.name)));
        entries.extend(named.map(|(operation, name)| Entry {
            spec: tree.spec_id(&delta.spec),
            name: name.clone(),
            operation,
            former_name:
                Some(delta.former_name(name)).filter(|former| former != name).map(str::to_owned),
        }));
    }
    entries
}

fn reason(tree: &Tree, change: &Change) -> Result<Option<String>, Error> {
    let Some(text) = tree.view.peek_optional(&change.path("proposal.md"))? else { return Ok(None) };
    let text = regex!("(?s)<!--.*?-->").replace_all(markdown::front_matter(&text).1, "");
    let page = MarkdownFile::new("", &text);
    let is_why = regex!(r"(?i)^\W*(?:why|motivation|problem|intent)\b");
    let why = page.headings(page.all()).find(|heading| is_why.is_match(heading.title));
    let lines = why.map_or(page.all(), |why| page.under(why.line, why.level, page.all().end));
    let is_prose =
        |(_, line): &(usize, &str)| !line.trim().is_empty() && markdown::heading(line).is_none();
    let mut paragraph = String::new();
    for line in page.unfenced(lines).skip_while(|line| !is_prose(line)) {
        // A sentence that ends in a colon needs what follows it.
        if !is_prose(&line) && !paragraph.trim_end().ends_with(':') {
            break;
        }
        if is_prose(&line) {
            let item = regex!(r"^\s*(?:[-*+]|[0-9]+[.)])\s+");
            let is_next_item =
                item.is_match(line.1) && paragraph.ends_with(|c: char| !".:;,".contains(c));
            paragraph.extend([
                if is_next_item { "; " } else { " " },
                item.replace(line.1, "").trim_end(),
            ]);
        }
    }
    Ok(Some(single_spaced(&paragraph)).filter(|text| !text.is_empty()))
}
