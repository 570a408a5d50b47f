//! Takes an archived change back: its edits out of the specs, and its folder out of the archive.

use std::sync::Arc;

use schemars::JsonSchema;
use serde::Serialize;

use super::replaced::Replaced;
use crate::openspec::archive::base::touched_requirements;
use crate::openspec::archive::retire::first_other_content;
use crate::openspec::archive::{BaseFile, merge};
use crate::openspec::fix::three_way;
use crate::openspec::parse::{Block, Delta, MarkdownFile, Spec, trim_end};
use crate::openspec::word_diff::same_words;
use crate::openspec::{Change, Error, Tree};
use crate::text::format::{quoted_list, single_spaced, suggest};
use crate::text::word_edits::Revision;
use crate::text::{Span, date, diff};
use crate::workspace::{Transaction, path};

#[derive(Serialize, JsonSchema)]
pub struct Unarchived {
    change: String,
    /// Where the change's folder went.
    path: String,
    /// The spec files that were edited, deleted or restored.
    specs: Vec<String>,
}

/// The archived change that `written` names: by its id, its folder's name or its path.
pub fn find<'t>(
    trees: &'t [Tree<'t>],
    written: &str,
) -> Result<(&'t Tree<'t>, Arc<Change>), Error> {
    let written = written.trim_end_matches('/');
    let (mut found, mut known) = (Vec::new(), Vec::new());
    for tree in trees {
        let wanted = tree.root.name_in(&tree.root.archive, written).unwrap_or(written);
        let changes = tree.archived(|name| name == wanted || date::without_date(name) == wanted)?;
        found.extend(changes.into_iter().map(|change| (tree, change)));
        known.extend(
            tree.folders_in(&tree.root.archive)?
                .iter()
                .map(|name| date::without_date(name).to_owned()),
        );
    }
    if found.len() > 1 {
        let folders = quoted_list(&Vec::from_iter(found.iter().map(|(_, change)| &change.folder)));
        return Err(format!(
            "several archived changes are called `{written}`; give one of {folders}"
        )
        .into());
    }
    found.pop().ok_or_else(|| {
        format!("there is no archived change `{written}`; {}", suggest(written, known)).into()
    })
}

pub fn unarchive(
    tree: &Tree,
    transaction: &Transaction,
    change: &Change,
) -> Result<Unarchived, Error> {
    change.refuse_gaps()?;
    let id = tree.root.id(change.undated_name());
    let folder = path::join(&tree.root.changes, change.undated_name());
    if tree.view.exists(&folder) {
        return Err(format!("`{folder}` exists already; rename that change first").into());
    }
    let (replaced, archive) = (Replaced::new(tree), tree.archived(|name| name != change.name)?);
    let mut base_file = BaseFile::load(tree, change)?;
    let (recorded, mut specs, mut refusals) = (base_file.to_text(), Vec::new(), Vec::new());
    for delta in &change.deltas {
        let mut undoing =
            Undoing { tree, replaced: &replaced, change, delta, refusals: &mut refusals };
        undoing.refuse_later_moves(&archive);
        let now = tree.spec(&delta.spec)?;
        let old_text =
            now.as_ref().map(|spec| spec.page.text_to_edit()).transpose()?.map(|one| &one.text);
        let new_text = undoing.spec_text(now.as_deref(), &mut base_file);
        let file = tree.root.spec_path(&delta.spec);
        match &new_text {
            text if text.as_ref() == old_text => continue,
            Some(text) => {
                transaction.write_text(&file, text)?;
            }
            None => {
                transaction.put_bytes(&file, None)?;
                transaction.prune(
                    path::upwards(&file).skip(1).take_while(|above| *above != tree.root.specs),
                );
            }
        }
        specs.push(file);
    }
    if !refusals.is_empty() {
        return Err(format!("`{id}` was not unarchived\n{}", refusals.join("\n")).into());
    }
    if base_file.to_text() != recorded {
        base_file.save(transaction, change)?;
    }
    transaction.move_folder(&change.folder, &folder)?;
    Ok(Unarchived { change: id, path: folder, specs })
}

/// Undoes one delta. An entry that never reached the spec needs nothing.
struct Undoing<'a> {
    tree: &'a Tree<'a>,
    replaced: &'a Replaced<'a>,
    change: &'a Change,
    delta: &'a Delta,
    refusals: &'a mut Vec<String>,
}

impl Undoing<'_> {
    fn refuse(&mut self, name: &str, why: &str) {
        let spec = self.tree.spec_id(&self.delta.spec);
        self.refusals.push(format!("\"{name}\" in the spec `{spec}` {why}"));
    }

    /// A requirement that a later change has renamed would be left behind with this change's text.
    fn refuse_later_moves(&mut self, archive: &[Arc<Change>]) {
        let Self { tree, change, delta, .. } = *self;
        let Ok(Some(spec)) = tree.spec(&delta.spec) else { return };
        let names = delta
            .blocks()
            .map(|(_, block)| &block.name)
            .chain(delta.renamed.iter().map(|one| &one.to.name));
        for name in names.filter(|name| spec.block(name).is_none()) {
            let takes_it_away = |other: &&Arc<Change>| {
                let mut names = other.delta(&delta.spec).into_iter().flat_map(|other| {
                    other.renamed.iter().map(|one| &one.from).chain(&other.removed)
                });
                other.archived_on() >= change.archived_on() && names.any(|one| one.name == *name)
            };
            if let Some(other) = archive.iter().find(takes_it_away) {
                let other = other.undated_name();
                self.refuse(
                    name,
                    &format!("was renamed or removed by `{other}` since; unarchive that first"),
                );
            }
        }
    }

    /// The spec without the delta's edits. None if there was no spec before them.
    fn spec_text(&mut self, now: Option<&Spec>, base_file: &mut BaseFile) -> Option<String> {
        let Self { replaced, change, delta, .. } = *self;
        let Some(now) = now else {
            let first = delta.removed.first()?;
            let retired = replaced.spec(delta).map(|spec| spec.page.source.text.clone());
            if retired.is_none() {
                self.refuse(
                    &first.name,
                    "cannot come back, as the spec is gone and git has no copy; restore it first",
                );
            }
            return retired;
        };
        let mut edits: Vec<(Span, String)> = Vec::new();
        for entry in &delta.added {
            edits.extend(self.without_added(now, entry));
        }
        let taken_out = edits.len();
        for touched in touched_requirements(delta) {
            let Some(before) = replaced.text(change, delta, touched.name) else {
                self.refuse(
                    touched.name,
                    "had a text that neither the change nor git has kept; restore it by hand",
                );
                continue;
            };
            // In git's history the spec has had the entry's own text, which is not its base any more.
            let is_unapplied =
                touched.target(now).is_some_and(|current| self.is_as_before_archive(current));
            if !is_unapplied || base_file.get(&delta.spec, touched.name).is_some() {
                let times = base_file
                    .stored(&delta.spec, touched.names())
                    .map_or(0, |one| one.confirmations);
                base_file.set(&delta.spec, touched.name, &before);
                base_file.set_confirmations(&delta.spec, touched.name, times.saturating_add(1));
            }
            edits.extend(match (touched.block, touched.target(now)) {
                (Some(entry), Some(current)) => self.without_modified(entry, current, &before),
                (None, None) => Some(self.with_removed(now, touched.name, &before)),
                (None, Some(current))
                    if !same_words(current.content(), &before) && !self.adds(&current.name) =>
                {
                    self.refuse(
                        touched.name,
                        "is there with other text, which would be lost; take that out first",
                    );
                    None
                }
                _ => None,
            });
        }
        for rename in &delta.renamed {
            let (from, to) = (delta.former_name(&rename.to.name), &rename.to.name);
            let Some(current) = now.block(to) else { continue };
            if now.block(from).is_some() && !self.adds(from) {
                self.refuse(
                    from,
                    &format!("is another requirement now, so \"{to}\" cannot get its name back"),
                );
            }
            edits.extend(
                now.page.find_on(current.lines.start, to).map(|span| (span, from.to_owned())),
            );
        }
        if taken_out > 0
            && taken_out == edits.len()
            && taken_out == now.blocks.len()
            && self.has_made(now)
        {
            return None;
        }
        edits.sort_by_key(|(span, _)| (span.start, span.end));
        if edits.windows(2).any(|pair| pair[0].0.end > pair[1].0.start) {
            self.refusals.push(format!(
                "`{}` has two entries for one requirement; delete one",
                delta.page.path
            ));
            return None;
        }
        Some(diff::spliced(&now.page.source.text, edits))
    }

    fn is_as_before_archive(&self, current: &Block) -> bool {
        let then = self.replaced.spec(self.delta);
        then.is_some_and(|spec| {
            spec.block(&current.name).is_some_and(|old| old.text() == current.text())
        })
    }

    /// Whether `current` has no words but the entry's, as it is now or as it was archived.
    fn is_from(&self, entry: &Block, current: &Block) -> bool {
        let is_it = |block: &Block| {
            block.name == entry.name && same_words(block.content(), current.content())
        };
        let first = || self.replaced.as_archived(self.delta);
        is_it(entry) || first().is_some_and(|delta| delta.blocks().any(|(_, block)| is_it(block)))
    }

    fn adds(&self, name: &str) -> bool {
        self.delta.added.iter().any(|block| block.name == name)
    }

    fn without_added(&mut self, now: &Spec, entry: &Block) -> Option<(Span, String)> {
        let current = now.block(&entry.name)?;
        if !self.is_from(entry, current) {
            let why = "has been edited since it was added, which would be lost; unarchive the later change \
                       first, or copy the edit into the archived entry";
            self.refuse(&entry.name, why);
        }
        let Span { start, end } = current.span();
        Some((trim_end(&now.page.source.text[..start]).len()..end, String::new()))
    }

    fn without_modified(
        &mut self,
        entry: &Block,
        current: &Block,
        before: &str,
    ) -> Option<(Span, String)> {
        if self.is_from(entry, current) {
            return Some((current.content_span(), before.to_owned()));
        }
        match three_way::merge(entry.content(), before, current.content(), self.tree.words) {
            Ok(text) => Some((current.content_span(), text)),
            // A merge has taken another change's text, in which there is nothing of this one to take out.
            Err(_) if self.is_untouched(entry, current, before) => None,
            Err(conflict) => {
                let why = format!(
                    "has a later edit that would be lost; unarchive the later change first, or undo that \
                     edit\n  it now reads: {}",
                    if conflict.ours.is_empty() {
                        "(nothing)".to_owned()
                    } else {
                        single_spaced(&conflict.ours)
                    }
                );
                self.refuse(&entry.name, &why);
                None
            }
        }
    }

    /// Whether `current` has none of the entry's edits, as it was never merged or is another change's.
    fn is_untouched(&self, entry: &Block, current: &Block, before: &str) -> bool {
        let revision = Revision::new(before, entry.content());
        let others = self.tree.archived(|name| name != self.change.name).unwrap_or_default();
        let is_rival = |other: &Arc<Change>| {
            other.delta(&self.delta.spec).is_some_and(|delta| {
                delta.modified.iter().any(|block| same_words(block.text(), current.text()))
                    && self
                        .replaced
                        .text(other, delta, &current.name)
                        .is_some_and(|seen| same_words(&seen, before))
            })
        };
        !revision.missing_in(current.content()).is_empty()
            && (self.is_as_before_archive(current) || others.iter().any(is_rival))
    }

    /// Puts a removed requirement back: after the one that it followed, if git shows that.
    fn with_removed(&self, now: &Spec, name: &str, content: &str) -> (Span, String) {
        let then = self.replaced.spec(self.delta).filter(|spec| spec.block(name).is_some());
        let above = then.as_ref().map(|spec| {
            let earlier = spec.blocks.iter().take_while(|block| block.name != name);
            let is_it = |block: &&Arc<Block>, old: &str| self.delta.former_name(&block.name) == old;
            earlier.filter_map(|old| now.blocks.iter().find(|block| is_it(block, &old.name))).last()
        });
        let text = &now.page.source.text;
        let end = match (above.unwrap_or(now.blocks.last()), now.blocks.first()) {
            (Some(block), _) => block.span().end,
            (None, Some(first)) => trim_end(&text[..first.span().start]).len(),
            (None, None) => trim_end(text).len(),
        };
        (end..end, format!("\n\n{}\n{content}", self.tree.words.header(name)))
    }

    /// Whether the archive created this spec. It then goes, unless somebody has written in it since.
    fn has_made(&mut self, now: &Spec) -> bool {
        let words = self.tree.words;
        let made =
            merge::merge(self.change.undated_name(), self.delta, None, words).draft.whole(words);
        let purpose =
            |spec: &Spec| spec.purpose.as_ref().map_or(String::new(), |one| one.text.clone());
        let outside_requirements =
            now.blocks.first().map_or("", |first| &now.page.source.text[..first.span().start]);
        let head = Spec::parse(MarkdownFile::new("", outside_requirements), words);
        let has_more = first_other_content(&head, words).is_some()
            || now.section.as_ref().is_some_and(|section| section.end < now.page.all().end);
        let is_as_made = same_words(&purpose(now), &purpose(&made)) && !has_more;
        if !is_as_made && self.replaced.spec(self.delta).is_none() {
            self.refusals.push(format!(
                "`{}` would go, with text that is not in the change; copy its Purpose into `{}` under \
                 `## Purpose`, and move anything else",
                now.page.path, self.delta.page.path
            ));
        }
        is_as_made
    }
}
