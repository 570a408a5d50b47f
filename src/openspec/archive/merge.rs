//! Merges one delta into one spec, giving the same text as the OpenSpec CLI.

use std::collections::{BTreeSet, HashSet};
use std::sync::Arc;

use schemars::JsonSchema;
use serde::Serialize;

use super::draft::Draft;
use crate::finding::rules::{Rule, audit};
use crate::finding::{Details, Finding, Fix, Safety};
use crate::openspec::parse::{Block, Delta, Keywords, MarkdownFile, Operation, Spec, fold, trim};
use crate::openspec::validate::{self, PLACEHOLDER};
use crate::text::format::{count, quoted_list};
use crate::text::similarity::likeness_to;

/// The share of letter pairs that two names must have in common for one to be worth suggesting.
const LEAST_LIKENESS: f64 = 0.45;

#[derive(Default, Clone, Copy, PartialEq, Serialize, JsonSchema)]
pub struct Counts {
    pub added: usize,
    pub modified: usize,
    pub removed: usize,
    pub renamed: usize,
}

/// The result of merging one delta into its spec.
#[derive(Clone)]
pub struct Merged {
    /// The spec with every entry applied that could be applied.
    pub draft: Draft,
    pub counts: Counts,
    /// Any error among these findings stops an archive.
    pub findings: Vec<Finding>,
}

struct Merge<'a> {
    delta: &'a Delta,
    words: Keywords<'a>,
    is_new: bool,
    draft: Draft,
    /// The names that the delta adds, modifies, removes or renames to.
    own_names: HashSet<&'a str>,
    renamed_slots: BTreeSet<usize>,
    counts: Counts,
    findings: Vec<Finding>,
}

/// `change` is the name of the delta's change, and `current` is none for a spec that it creates.
pub fn merge(change: &str, delta: &Delta, current: Option<Arc<Spec>>, words: Keywords) -> Merged {
    let is_new = current.is_none();
    let old = current.unwrap_or_else(|| Arc::new(skeleton(change, delta, words)));
    let mut own_names: HashSet<&str> = delta.blocks().map(|(_, block)| &*block.name).collect();
    own_names.extend(delta.removed.iter().map(|named| named.name.as_str()));
    own_names.extend(delta.renamed.iter().map(|rename| rename.to.name.as_str()));
    let mut merge = Merge {
        delta,
        words,
        is_new,
        draft: Draft::new(old),
        own_names,
        renamed_slots: BTreeSet::new(),
        counts: Counts::default(),
        findings: Vec::new(),
    };
    merge.rename();
    merge.remove();
    merge.modify();
    merge.add();
    let Merge { draft, counts, findings, .. } = merge;
    Merged { draft, counts, findings }
}

impl Merge<'_> {
    fn rename(&mut self) {
        for rename in &self.delta.renamed {
            let from = &rename.from.name;
            let to = &rename.to.name;
            match (self.draft.find(from), self.lookalike(to, from)) {
                // The rename has been applied already, by hand or by an agent.
                (None, _)
                    if self.draft.find(to).is_some() && self.lookalike(from, to).is_none() => {}
                (None, _) => self.missing(Operation::Renamed, from, rename.from.line),
                (Some(_), _) if from == to => self.taken(to, to, rename.to.line),
                (Some(_), Some(other)) => self.taken(to, &other, rename.to.line),
                (Some((slot, old)), None) => {
                    self.draft.set(slot, Arc::new(old.renamed(to, self.words)));
                    self.renamed_slots.insert(slot);
                    self.counts.renamed += 1;
                }
            }
        }
    }

    fn remove(&mut self) {
        for named in &self.delta.removed {
            if let Some((slot, old)) = self.draft.find(&named.name) {
                self.draft.remove(slot);
                self.check_sections(&old, "", named.line);
                self.counts.removed += 1;
            } else if self.lookalike(&named.name, "").is_some()
                || self.nearest(&named.name).is_some()
            {
                self.missing(Operation::Removed, &named.name, named.line);
            } else {
                let message = format!(
                    "there is no \"{}\" in the spec `{}` to remove",
                    named.name, self.delta.spec
                );
                self.report(
                    &audit::ALREADY_REMOVED,
                    &named.name,
                    named.line,
                    message,
                    "if it is gone already, delete this entry",
                );
            }
        }
    }

    fn modify(&mut self) {
        for block in &self.delta.modified {
            let name = &block.name;
            let line = block.lines.start;
            let Some((slot, old)) = self.draft.find(name) else {
                self.missing(Operation::Modified, name, line);
                continue;
            };
            self.draft.set(slot, block.clone());
            let lost = self.delta.lost_scenarios(&old, block, self.words);
            if !lost.is_empty() {
                let message = format!(
                    "\"{name}\" would lose {}: {}",
                    count(lost.len(), "scenario"),
                    quoted_list(&lost)
                );
                self.report(
                    &audit::LOST_SCENARIO,
                    &format!("{name}:{}", lost.join(",")),
                    line,
                    message,
                    "MODIFIED replaces the whole requirement; copy in what is missing",
                )
                .related = old.scenario_places(&lost, self.words);
            }
            self.check_sections(&old, block.text(), line);
            self.counts.modified += usize::from(trim(old.text()) != trim(block.text()));
        }
    }

    fn add(&mut self) {
        for block in &self.delta.added {
            let same = self.draft.find(&block.name);
            match self.lookalike(&block.name, "") {
                _ if same.is_some_and(|(_, same)| trim(same.text()) == trim(block.text())) => {}
                Some(other) => self.taken(&block.name, &other, block.lines.start),
                None => {
                    self.draft.push(block.clone());
                    self.counts.added += 1;
                }
            }
        }
    }

    /// Reports another section inside `old` that would be deleted with it. A block runs to the next
    /// requirement, so it can hold such a section.
    fn check_sections(&mut self, old: &Block, new_text: &str, line: usize) {
        let page = MarkdownFile::new("", old.text());
        let mut headings = page.headings(1..page.all().end).filter(|heading| heading.level <= 3);
        let Some(first) = headings.next() else { return };
        if !new_text.contains(trim(page.text(first.line..page.all().end))) {
            let message = format!(
                "the section \"{}\" follows \"{}\" in the spec, and would be deleted with it",
                first.title, old.name
            );
            self.report(
                &audit::LOST_SECTION,
                &old.name,
                line,
                message,
                "in the spec, make that heading `##` and move it below the requirements",
            );
        }
    }

    /// A name other than `except` that is `name` but for case and spacing. An exact one comes first.
    fn lookalike(&self, name: &str, except: &str) -> Option<String> {
        let alike = self.draft.named_like(name).map(|(_, block)| &block.name);
        alike.filter(|other| *other != except).min_by_key(|other| *other != name).cloned()
    }

    /// The name that `name` may be a misspelling of. A name that another entry of the delta uses is
    /// not suggested.
    fn nearest(&self, name: &str) -> Option<&str> {
        let is_free = |slot| {
            self.draft.get(slot).is_some_and(|block| !self.own_names.contains(block.name.as_str()))
        };
        self.draft.old.name_index().nearest(name, is_free)
    }

    fn most_alike(&self, name: &str) -> Option<&str> {
        let has_old_name =
            |slot| self.draft.get(slot).is_some() && !self.renamed_slots.contains(&slot);
        let mut best = self.draft.old.name_index().most_alike(name, LEAST_LIKENESS, has_old_name);
        // The index holds the old names only.
        let likeness = likeness_to(&fold(name));
        for &slot in &self.renamed_slots {
            let Some(block) = self.draft.get(slot) else { continue };
            let rated = (likeness(block.folded_name()), slot);
            if rated.0 >= LEAST_LIKENESS && best.is_none_or(|best| rated > best) {
                best = Some(rated);
            }
        }
        let (_, slot) = best?;
        Some(&self.draft.get(slot)?.name)
    }

    fn missing(&mut self, operation: Operation, name: &str, line: usize) {
        let spec = &self.delta.spec;
        let message = match self.is_new {
            true => format!("\"{name}\" is {}, but there is no spec `{spec}`", operation.word()),
            false => format!(
                "\"{name}\" is {}, but the spec `{spec}` has no such requirement",
                operation.word()
            ),
        };
        let lookalike = self.lookalike(name, "");
        let near = lookalike.as_deref().or_else(|| self.nearest(name));
        let closest = if near.is_none() { self.most_alike(name) } else { None };
        let hint = match (near, closest) {
            (Some(near), _) => format!("did you mean \"{near}\"?"),
            (None, Some(closest)) => {
                format!("the nearest name is \"{closest}\"; a new requirement goes under ADDED")
            }
            (None, None) if self.is_new => {
                "check the folder's name; a new requirement goes under ADDED".to_owned()
            }
            (None, None) => {
                "if it was renamed or removed since, follow that; a new requirement goes under ADDED".to_owned()
            }
        };
        let fix = near.and_then(|near| {
            // A name that differs only in case or spacing can mean no other requirement.
            let safety = if lookalike.is_some() { Safety::Safe } else { Safety::Unsafe };
            let edit = self.delta.page.replacement(line, name, near)?;
            Fix::new(safety, format!("write \"{near}\""), vec![edit]).map(Arc::new)
        });
        self.report(&audit::MISSING_REQUIREMENT, name, line, message, &hint).fix = fix;
    }

    fn taken(&mut self, name: &str, other: &str, line: usize) {
        let spec = &self.delta.spec;
        let (message, hint) = match name == other {
            true => (
                format!("the spec `{spec}` already has \"{name}\", with other text"),
                "put it under MODIFIED, starting from the spec's text; or drop it if the spec is newer",
            ),
            false => (
                format!(
                    "\"{name}\" differs only in case or spacing from \"{other}\" in the spec `{spec}`"
                ),
                "use that name under MODIFIED, or choose another",
            ),
        };
        let existing = self.draft.find(other);
        let place = existing.and_then(|(_, block)| block.place("the requirement with that name"));
        self.report(&audit::EXISTING_REQUIREMENT, name, line, message, hint).related.extend(place);
    }

    /// Returns the new finding's details, for the caller to add to.
    fn report(
        &mut self,
        rule: &Rule,
        name: &str,
        line: usize,
        message: String,
        hint: &str,
    ) -> &mut Details {
        let finding = self.delta.page.finding(rule, line, message).about(name).hint(hint);
        &mut self.findings.push_mut(finding).details
    }
}

/// The empty spec that a delta for a new capability is merged into. It takes the delta's Purpose if
/// that is plain text and leaves the spec valid.
fn skeleton(change: &str, delta: &Delta, words: Keywords) -> Spec {
    let with_purpose = |purpose: &str| {
        let text = format!(
            "# {} Specification\n\n## {}\n{purpose}\n\n## {}\n",
            delta.spec,
            words.purpose(),
            words.requirements()
        );
        Spec::parse(MarkdownFile::new(&delta.spec_path(), &text), words)
    };
    let page = &delta.page;
    if let Some(lines) = &delta.purpose
        && page.unfenced(lines.clone()).any(|(_, line)| !trim(line).is_empty())
        && !page.text(lines.clone()).contains("<!--")
    {
        let text = trim(page.text(lines.clone()));
        let spec = with_purpose(text);
        let is_whole = spec.purpose.as_ref().is_some_and(|purpose| purpose.text == text);
        let first_requirements = spec.requirements.map(|line| line + 1);
        if is_whole
            && first_requirements == spec.section.as_ref().map(|section| section.start)
            && validate::spec_structure(&spec, words).is_empty()
        {
            return spec;
        }
    }
    with_purpose(&PLACEHOLDER.join(change))
}
