//! Takes the spec's newer text into the entries that were written against an older one.

use std::collections::HashMap;

use super::{line_of, three_way};
use crate::finding::rules::audit::STALE_BASE;
use crate::finding::{Finding, Fix, Safety, TextEdit, share};
use crate::openspec::archive::base::{Bases, touched_requirements};
use crate::openspec::archive::base_file::{BASE_FILE, BaseFile};
use crate::openspec::parts::{self, Parts};
use crate::openspec::{Change, Tree};
use crate::text::diff;
use crate::text::word_edits::Conflict;

/// The change's findings share one fix, since it also rewrites the change's one base file.
pub fn add(tree: &Tree, change: &Change, bases: &Bases, findings: &mut [Finding]) {
    let stale = findings.iter_mut().filter(|finding| finding.rule == STALE_BASE.name);
    let mut stale: HashMap<_, _> =
        stale.map(|one| ((one.path.clone().unwrap_or_default(), line_of(one)), one)).collect();
    if stale.is_empty() {
        return;
    }
    let Ok(before) = BaseFile::load(tree, change) else { return };
    let mut after = before.clone();
    let (mut edits, mut mended) = (Vec::new(), Vec::new());
    for delta in &change.deltas {
        let (Ok(Some(spec)), Some(source)) = (tree.spec(&delta.spec), delta.page.editable()) else {
            continue;
        };
        for touched in touched_requirements(delta) {
            let Some(finding) = stale.remove(&(source.path.clone(), touched.line)) else {
                continue;
            };
            let (Some(entry), Some(current)) = (touched.block, touched.target(&spec)) else {
                continue;
            };
            let Ok(Some(base)) = bases.find(change, &before, delta, &touched, current) else {
                continue;
            };
            // The finding may be about text that another change has yet to bring into the spec.
            if !base.is_known() || !base.is_stale(&touched, current) {
                continue;
            }
            let seen = Parts::of(&base.text, tree.words);
            // A dropped scenario that is newer than the base would be merged in as an addition.
            let theirs = parts::without(current.content(), tree.words, |one| {
                delta.drops(&entry.name, &one.key.0) && seen.find(&one.key).is_none()
            });
            match three_way::merge(&base.text, &theirs, entry.content(), tree.words) {
                Ok(merged) => {
                    let start = entry.content_span().start;
                    for (span, text) in diff::replacements(entry.content(), &merged) {
                        edits.push(TextEdit::new(
                            source,
                            start + span.start..start + span.end,
                            text,
                        ));
                    }
                    after.set(&delta.spec, &current.name, current.content());
                    mended.push(finding);
                }
                Err(conflict) => finding.details.postscript = Some(three_texts(&conflict)),
            }
        }
    }
    if let Ok(record) = tree.view.source_or_empty(&change.path(BASE_FILE)) {
        edits.extend(TextEdit::between(&record, &after.to_text()));
        share(Fix::new(Safety::Safe, "merge the spec's newer text into the entry", edits), mended);
    }
}

fn three_texts(Conflict { base, theirs, ours }: &Conflict) -> String {
    let shown = |text: &str| {
        if text.is_empty() { "(nothing)".to_owned() } else { text.replace('\n', "\n       ") }
    };
    format!(
        "`--fix` cannot merge them, as both have edited this:\nbase:  {}\nspec:  {}\nentry: {}",
        shown(base),
        shown(theirs),
        shown(ours)
    )
}
