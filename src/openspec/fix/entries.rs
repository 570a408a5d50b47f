//! Fixes for entries that do not fit the spec: MODIFIED with a name that it lacks, and ADDED with one
//! that it has.

use std::collections::{HashMap, HashSet};
use std::sync::Arc;

use super::delta_sections::moved;
use super::{Rewrite, line_of, of_rule};
use crate::finding::rules::audit::{EXISTING_REQUIREMENT, MISSING_REQUIREMENT};
use crate::finding::{Finding, Fix, Safety, TextEdit, share};
use crate::openspec::parse::{Block, Delta, Keywords, Operation, Spec, fold};
use crate::openspec::word_diff::{is_mostly_same, same_words};
use crate::openspec::{Change, Tree};
use crate::text::diff;
use crate::text::word_edits::has_all_sentences;

/// Past this many pairs of an entry and a requirement, no entry is looked for by its text.
const MAX_COMPARISONS: usize = 20_000;

/// `spec` is none if the delta would create it.
pub fn add(
    tree: &Tree,
    change: &Change,
    delta: &Delta,
    spec: Option<&Spec>,
    findings: &mut [Finding],
) {
    let missing: Vec<&mut Finding> =
        of_rule(findings, &MISSING_REQUIREMENT, &delta.page.path).collect();
    if !missing.is_empty() {
        match spec.is_none().then(|| other_spec(tree, change, delta)).flatten() {
            Some(fix) => share(Some(fix), missing),
            None => for_missing(delta, spec, tree.words, missing),
        }
    }
    let existing: Vec<&mut Finding> =
        of_rule(findings, &EXISTING_REQUIREMENT, &delta.page.path).collect();
    if let Some(spec) = spec.filter(|_| !existing.is_empty()) {
        for_existing(delta, spec, tree.words, existing);
    }
}

fn by_line(blocks: &[Arc<Block>]) -> HashMap<usize, &Block> {
    blocks.iter().map(|block| (block.lines.start, &**block)).collect()
}

/// The only spec that has every requirement which the delta modifies.
pub fn spec_meant_by(tree: &Tree, delta: &Delta) -> Option<String> {
    let specs = tree.specs(tree.spec_names().ok()?).ok()?;
    let has_all = |spec: &Spec| {
        delta.modified.iter().all(|one| spec.block(delta.former_name(&one.name)).is_some())
    };
    let mut fitting =
        specs.into_iter().filter(|(_, spec)| !delta.modified.is_empty() && has_all(spec));
    fitting.next().filter(|_| fitting.next().is_none()).map(|(name, _)| name)
}

/// Moves a delta whose folder has the wrong name.
fn other_spec(tree: &Tree, change: &Change, delta: &Delta) -> Option<Fix> {
    let name = spec_meant_by(tree, delta).filter(|name| change.delta(name).is_none())?;
    Some(Fix::moving(
        Safety::Unsafe,
        &delta.page.path,
        &change.path(&format!("specs/{name}/spec.md")),
    ))
}

fn for_missing(delta: &Delta, spec: Option<&Spec>, words: Keywords, findings: Vec<&mut Finding>) {
    let modified = by_line(&delta.modified);
    let mut claimed: HashSet<&str> =
        delta.blocks().map(|(_, block)| delta.former_name(&block.name)).collect();
    claimed.extend(delta.removed.iter().map(|named| named.name.as_str()));
    claimed.extend(delta.renamed.iter().map(|rename| rename.from.name.as_str()));
    let known = spec.map_or(&[][..], |spec| &spec.blocks);
    let may_compare = findings.len() * known.len() <= MAX_COMPARISONS;
    let (mut new_blocks, mut of_new_blocks) = (Vec::new(), Vec::new());
    let mut renames = Vec::new();
    for finding in findings {
        let Some(&block) = modified.get(&line_of(finding)) else { continue };
        // The rename is what is at fault.
        if delta.former_name(&block.name) != block.name {
            continue;
        }
        let is_alike = |old: &Block| is_mostly_same(old.content(), block.content());
        let offered = finding.details.fix.as_mut().map(Arc::make_mut);
        // The fix that the merge offers, with the requirement whose name it would write.
        let near = offered.and_then(|fix| Some((spec?.block(&fix.edits.first()?.text)?, fix)));
        let is_sibling = near
            .as_ref()
            .is_some_and(|(old, fix)| fix.safety == Safety::Unsafe && is_deliberate(block, old));
        if !is_sibling && let Some((old, fix)) = near {
            // A name that is nearly right, over a text that is, can mean no other requirement.
            if is_alike(old) && old.scenarios_missing_from(block, words).is_empty() {
                fix.safety = Safety::Safe;
            }
            if fix.safety == Safety::Safe
                || is_alike(old)
                || strsim::osa_distance(&old.name, &block.name) <= 2
            {
                continue;
            }
        }
        let is_same = |old: &&Arc<Block>| {
            !claimed.contains(old.name.as_str())
                && old.scenarios_missing_from(block, words).is_empty()
                && is_alike(old)
        };
        match known.iter().filter(|_| may_compare && !is_sibling).find(is_same) {
            Some(old) => {
                claimed.insert(&old.name);
                renames.push((
                    format!(
                        "- FROM: `{}`\n- TO: `{}`\n",
                        words.header(&old.name),
                        words.header(&block.name)
                    ),
                    finding,
                ));
            }
            None => {
                new_blocks.push(block);
                of_new_blocks.push(finding);
            }
        }
    }
    if let Some(heading) = delta.first_heading().filter(|_| !renames.is_empty()) {
        let (lines, findings): (String, Vec<_>) = renames.into_iter().unzip();
        let section = format!("{}\n\n{lines}\n", words.section_header(Operation::Renamed));
        let edit = delta.page.editable().map(|source| {
            TextEdit::new(source, delta.page.whole_lines(heading..heading), &section)
        });
        share(
            Fix::new(
                Safety::Unsafe,
                "rename the spec's requirement that has this text",
                Vec::from_iter(edit),
            ),
            findings,
        );
    }
    if !new_blocks.is_empty() {
        let text = moved(delta, &new_blocks, Some(Operation::Added), words);
        share(
            Rewrite::new(text, Safety::Unsafe, "move it to ADDED").fix(&delta.page),
            of_new_blocks,
        );
    }
}

/// Whether the entry's name is meant to differ from `old`'s. `Tier 2` is no misspelling of `Tier 1`,
/// and `Export TSV` is none of `Export CSV` if the entry's text speaks of TSV.
fn is_deliberate(entry: &Block, old: &Block) -> bool {
    let (old_text, text) = (fold(old.text()), fold(entry.content()));
    let mut words = entry.folded_name().split(' ');
    entry.name.matches(char::is_numeric).ne(old.name.matches(char::is_numeric))
        || words.any(|word| text.contains(word) && !old_text.contains(word))
}

fn for_existing(delta: &Delta, spec: &Spec, words: Keywords, findings: Vec<&mut Finding>) {
    let (page, added) = (&delta.page, by_line(&delta.added));
    let (mut present, mut other) = (Vec::new(), Vec::new());
    for finding in findings {
        let Some(&block) = added.get(&line_of(finding)) else { continue };
        let Some(&index) = spec.indexes_named(block.folded_name()).last() else { continue };
        let old = &*spec.blocks[index];
        if has_all_sentences(old.content(), block.content()) {
            present.push(((block, old), finding));
        } else if old.name != block.name {
            let edit = page.replacement(block.lines.start, &block.name, &old.name);
            share(
                Fix::new(Safety::Unsafe, format!("write \"{}\"", old.name), Vec::from_iter(edit)),
                [finding],
            );
        } else if !delta.modified.iter().any(|one| fold(&one.name) == block.folded_name()) {
            other.push((block, finding));
        }
    }
    let entries = delta.blocks().count() + delta.removed.len() + delta.renamed.len();
    let (pairs, findings): (Vec<_>, Vec<_>) = present.into_iter().unzip();
    // An entry that says less than the spec may be meant to take the rest out.
    let is_same = pairs.iter().all(|(block, old)| same_words(block.content(), old.content()));
    let safety = if is_same { Safety::Safe } else { Safety::Unsafe };
    if pairs.len() == entries {
        // A delta with no entry is an error, and one that repeats the spec is none.
        let copies = pairs.iter().map(|(block, old)| (block.span(), old.text()));
        let text = diff::spliced(&page.source.text, copies.collect());
        share(
            Rewrite::new(text, safety, "write it as the spec has it already").fix(page),
            findings,
        );
    } else if !pairs.is_empty() {
        let text =
            moved(delta, &pairs.iter().map(|(block, _)| *block).collect::<Vec<_>>(), None, words);
        share(
            Rewrite::new(text, safety, "remove it, as the spec has its text").fix(page),
            findings,
        );
    }
    let (blocks, findings): (Vec<_>, Vec<_>) = other.into_iter().unzip();
    if !blocks.is_empty() {
        let text = moved(delta, &blocks, Some(Operation::Modified), words);
        share(Rewrite::new(text, Safety::Unsafe, "move it to MODIFIED").fix(page), findings);
    }
}
