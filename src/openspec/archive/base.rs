//! What a change's MODIFIED and REMOVED entries were written against. OpenSpec records nothing of
//! the kind, so an old block silently overwrites newer text.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};
use serde_json::Value;

use super::history::History;
use super::taken_in::{has_taken_in, same_words};
use crate::finding::Finding;
use crate::finding::rules::audit;
use crate::openspec::parse::{Block, Delta, Spec};
use crate::openspec::tree::ARCHIVE;
use crate::openspec::{Change, Tree};
use crate::text::{date, diff};

/// Hidden, so that the OpenSpec CLI passes over it.
pub const RECORD: &str = ".specloom-base.json";
const VERSION: u64 = 1;
const MOST_DIFF_LINES: usize = 30;

/// The text of requirements, by spec and by the name that they have there.
#[derive(Serialize, Deserialize)]
pub struct Record {
    version: u64,
    specs: BTreeMap<String, BTreeMap<String, String>>,
}

impl Record {
    pub fn empty() -> Self {
        Self { version: VERSION, specs: BTreeMap::new() }
    }

    pub fn load(tree: &Tree, change: &Change) -> Result<Self, String> {
        let path = change.path(RECORD);
        let Some(text) = tree.view.peek_optional(&path)? else { return Ok(Self::empty()) };
        let value: Value = serde_json::from_str(&text).unwrap_or_default();
        if value["version"].as_u64().is_some_and(|version| version > VERSION) {
            return Err(format!("`{path}` is from a newer specloom; upgrade"));
        }
        serde_json::from_value(value).map_err(|_| format!("`{path}` is damaged; restore it, or compare the change with the specs and delete it"))
    }

    pub fn get(&self, spec: &str, name: &str) -> Option<&str> {
        self.specs.get(spec)?.get(name).map(String::as_str)
    }

    pub fn set(&mut self, spec: &str, name: &str, text: &str) {
        self.specs.entry(spec.to_owned()).or_default().insert(name.to_owned(), text.to_owned());
    }

    pub fn save(&self, tree: &Tree, change: &Change) -> Result<(), String> {
        let text = serde_json::to_string_pretty(self).map_err(|error| error.to_string())?;
        Ok(tree.view.put_bytes(&change.path(RECORD), Some(format!("{text}\n").as_bytes()))?)
    }
}

/// An entry that takes the place of a requirement's text.
pub struct Claim<'a> {
    /// The requirement's name in the spec, before the delta's renames.
    pub name: &'a str,
    pub line: usize,
    /// None for a removal.
    pub block: Option<&'a Block>,
}

pub fn claims(delta: &Delta) -> impl Iterator<Item = Claim<'_>> {
    let modified = delta.modified.iter().map(|block| (&block.name, block.lines.start, Some(block)));
    let removed = delta.removed.iter().map(|named| (&named.name, named.line, None));
    modified.chain(removed).map(|(name, line, block)| Claim {
        name: delta.former_name(name),
        line,
        block,
    })
}

pub struct Bases<'a> {
    tree: &'a Tree<'a>,
    history: History,
}

impl<'a> Bases<'a> {
    /// Git is asked only about deltas that would take words out of a spec.
    pub fn load<'c>(tree: &'a Tree<'a>, changes: impl IntoIterator<Item = &'c Change>) -> Self {
        let mut deltas: Vec<&Delta> =
            changes.into_iter().flat_map(|change| &change.deltas).collect();
        deltas.retain(|delta| {
            let Ok(Some(spec)) = tree.spec(&delta.spec) else { return false };
            claims(delta).any(|claim| {
                spec.block(claim.name).is_some_and(|current| !is_same(&claim, current))
            })
        });
        Self { tree, history: History::load(tree, &deltas) }
    }

    /// The surest first: our own record, then git, then the dates of archived changes.
    pub fn find(
        &self,
        change: &Change,
        record: &Record,
        delta: &Delta,
        name: &str,
    ) -> Option<String> {
        match record.get(&delta.spec, name) {
            Some(text) => Some(text.to_owned()),
            None if self.history.knows(delta) => self.history.base(delta, name).map(str::to_owned),
            None => self.by_dates(change, &delta.spec, name),
        }
    }

    /// If a change archived after this one was created has modified the requirement, the text from
    /// before that. Where no archive has that text, all of the present text counts as new.
    fn by_dates(&self, change: &Change, spec: &str, name: &str) -> Option<String> {
        let created = change.metadata.as_ref()?.created.as_deref()?;
        let folders = self.tree.folders_in(ARCHIVE).ok()?;
        let dated =
            folders.iter().filter(|folder| folder.get(..10).is_some_and(date::is_shaped_like_one));
        let (later, earlier): (Vec<&String>, Vec<&String>) =
            dated.partition(|folder| &folder[..10] > created);
        let archived = |folder: &String| {
            let page =
                self.tree.page(&format!("{ARCHIVE}/{folder}/specs/{spec}/spec.md")).ok()??;
            Some(Delta::parse(spec, page, self.tree.words))
        };
        later
            .into_iter()
            .filter_map(archived)
            .find(|delta| delta.modified.iter().any(|block| block.name == name))?;
        let before = earlier.into_iter().rev().filter_map(archived).find_map(|delta| {
            delta
                .blocks()
                .find(|(_, block)| block.name == name)
                .map(|(_, block)| block.content().to_owned())
        });
        Some(before.unwrap_or_default())
    }

    /// A finding for each entry that would undo what has come into the spec since it was written.
    pub fn stale(&self, change: &Change, delta: &Delta, spec: &Spec) -> Vec<Finding> {
        let record = match Record::load(self.tree, change) {
            Ok(record) => record,
            Err(message) => {
                return vec![audit::STALE_BASE.finding(message).at(&change.path(RECORD), Some(1))];
            }
        };
        let findings = claims(delta).filter_map(|claim| {
            let current =
                spec.block(claim.name).filter(|current| !is_same(&claim, current))?.content();
            let base = self.find(change, &record, delta, claim.name)?;
            let is_safe = same_words(&base, current)
                || claim.block.is_some_and(|block| has_taken_in(&base, current, block.content()));
            (!is_safe).then(|| stale_finding(change, delta, &claim, &base, current))
        });
        findings.collect()
    }
}

fn is_same(claim: &Claim, current: &Block) -> bool {
    claim.block.is_some_and(|block| same_words(block.content(), current.content()))
}

fn stale_finding(
    change: &Change,
    delta: &Delta,
    claim: &Claim,
    base: &str,
    current: &str,
) -> Finding {
    let (name, id) = (claim.name, &change.id);
    let diff = diff::unified(&format!("{current}\n"), &format!("{base}\n"), None);
    let changed: Vec<&str> =
        diff.lines().filter(|line| line.starts_with(['-', '+']) && line.trim().len() > 1).collect();
    let more = if changed.len() > MOST_DIFF_LINES { "\n..." } else { "" };
    let lost = changed[..changed.len().min(MOST_DIFF_LINES)].join("\n");
    let fix = if claim.block.is_some() {
        "take the newer text into this block"
    } else {
        "check that it should still go"
    };
    let hint = format!(
        "archiving would undo that edit:\n{lost}{more}\n{fix}; to keep this entry as it is, run\n`specloom tools call openspec.rebase change={id}`"
    );
    let message =
        format!("\"{name}\" has changed in the spec `{}` since `{id}` was written", delta.spec);
    delta.page.finding(&audit::STALE_BASE, claim.line, message).about(name).hint(hint)
}
