//! What a change's MODIFIED and REMOVED entries were written against. OpenSpec records nothing of
//! the kind, so an old block silently overwrites newer text.

use std::cell::LazyCell;
use std::{panic, thread};

use super::archived::Archives;
use super::history::{History, Question};
use super::record::{RECORD, Record};
use super::taken_in::{has_taken_in, same_words};
use crate::finding::Finding;
use crate::finding::rules::audit;
use crate::openspec::parse::{Block, Delta, Spec};
use crate::openspec::{Change, Tree};
use crate::text::diff;
use crate::workspace::git;

const MOST_DIFF_LINES: usize = 30;

/// An entry that takes the place of a requirement's text.
pub struct Claim<'a> {
    /// The requirement's name in the spec, before the delta's renames.
    pub name: &'a str,
    pub line: usize,
    /// None for a removal.
    pub block: Option<&'a Block>,
}

pub fn claims(delta: &Delta) -> impl Iterator<Item = Claim<'_>> {
    let modified =
        delta.modified.iter().map(|block| (&block.name, block.lines.start, Some(&**block)));
    let removed = delta.removed.iter().map(|named| (&named.name, named.line, None));
    modified.chain(removed).map(|(name, line, block)| Claim {
        name: delta.former_name(name),
        line,
        block,
    })
}

pub struct Bases<'a> {
    history: LazyCell<History, Box<dyn FnOnce() -> History + 'a>>,
    archives: Archives<'a>,
}

impl Bases<'_> {
    /// Git is asked while `work` runs, and only about deltas that would take words out of a spec.
    pub fn with<'c, T>(
        tree: &Tree,
        changes: impl IntoIterator<Item = &'c Change>,
        work: impl FnOnce(&Bases) -> T,
    ) -> T {
        let mut deltas: Vec<&Delta> =
            changes.into_iter().flat_map(|change| &change.deltas).collect();
        deltas.retain(|delta| {
            let Ok(Some(spec)) = tree.spec(&delta.spec) else { return false };
            claims(delta).any(|claim| {
                spec.block(claim.name).is_some_and(|current| !is_same(&claim, current))
            })
        });
        let questions: Vec<Question> = deltas.into_iter().map(Question::about).collect();
        let (root, words) = (tree.view.root(), tree.words);
        let ask = || History::load(root, &questions, words).unwrap_or_default();
        thread::scope(|scope| {
            let is_worth_a_thread = !questions.is_empty() && git::top(root).is_some();
            let asking = is_worth_a_thread.then(|| thread::Builder::new().spawn_scoped(scope, ask));
            let answer = move || match asking {
                Some(Ok(asking)) => {
                    asking.join().unwrap_or_else(|cause| panic::resume_unwind(cause))
                }
                _ => ask(),
            };
            work(&Bases { history: LazyCell::new(Box::new(answer)), archives: Archives::new(tree) })
        })
    }

    /// The text that an entry was written against, if archiving it would undo what has come since.
    /// A record settles the matter. Without one, either git or the archive may show it.
    pub fn outdated(
        &self,
        change: &Change,
        record: &Record,
        delta: &Delta,
        claim: &Claim,
        current: &Block,
    ) -> Option<String> {
        let text = current.content();
        let undoes = |base: &String| {
            !same_words(base, text)
                && claim.block.is_none_or(|block| !has_taken_in(base, text, block.content()))
        };
        if is_same(claim, current) {
            return None;
        }
        if let Some(recorded) = record.get(&delta.spec, claim.name) {
            return Some(recorded.to_owned()).filter(undoes);
        }
        let by_git = self.history.base(delta, claim, text).map(str::to_owned).filter(undoes);
        by_git.or_else(|| self.archives.base(change, delta, claim.name, claim.block).filter(undoes))
    }

    /// A finding for each entry that would undo what has come into the spec since it was written.
    pub fn stale(
        &self,
        change: &Change,
        record: &Result<Record, String>,
        delta: &Delta,
        spec: &Spec,
    ) -> Vec<Finding> {
        let record = match record {
            Ok(record) => record,
            Err(message) => {
                return vec![audit::STALE_BASE.finding(message).at(&change.path(RECORD), Some(1))];
            }
        };
        let findings = claims(delta).filter_map(|claim| {
            let current = spec.block(claim.name)?;
            let base = self.outdated(change, record, delta, &claim, current)?;
            Some(stale_finding(change, delta, &claim, &base, current.content()))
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
    let (heading, old, new, fix) = match claim.block {
        Some(block) => (
            "archiving would do this",
            current,
            block.content(),
            "take the newer text into this block",
        ),
        None => ("this is what changed", base, current, "check that it should still go"),
    };
    let diff = diff::unified(&format!("{old}\n"), &format!("{new}\n"), None);
    let changed: Vec<&str> =
        diff.lines().filter(|line| line.starts_with(['-', '+']) && line.trim().len() > 1).collect();
    let more = if changed.len() > MOST_DIFF_LINES { "\n..." } else { "" };
    let lost = changed[..changed.len().min(MOST_DIFF_LINES)].join("\n");
    let hint = format!(
        "{heading}:\n{lost}{more}\n{fix}; to keep this entry as it is, run\n`specloom tools call openspec.rebase change={id}`"
    );
    let message =
        format!("\"{name}\" has changed in the spec `{}` since `{id}` was written", delta.spec);
    delta.page.finding(&audit::STALE_BASE, claim.line, message).about(name).hint(hint)
}
