//! Finds what archived changes say and the specs lack, as after a merge that took one side.

use std::collections::{BTreeSet, HashMap, HashSet};
use std::sync::Arc;

use super::direct_edits;
use super::replaced::Replaced;
use crate::finding::Finding;
use crate::finding::rules::audit::UNMERGED_ARCHIVE;
use crate::openspec::archive::base::touched_requirements;
use crate::openspec::parse::{Block, Delta, Operation, Spec};
use crate::openspec::word_diff::{contains_edits, has_none_of, same_words};
use crate::openspec::{Change, Error, Tree};
use crate::text::format::{shorten, single_spaced};
use crate::text::word_edits::{Mark, Revision};
use crate::workspace::git::{Changed, Status};
use crate::workspace::{View, path};

const MAX_SENTENCES_SHOWN: usize = 5;
const MAX_SENTENCE_LENGTH: usize = 200;

/// What a commit or a branch has done.
pub struct Work<'a> {
    /// The project at its base.
    pub then: &'a View,
    pub changed: &'a [Changed],
    /// The archived files that one side of a merge within it had, and the other had not.
    pub merged: &'a HashSet<String>,
}

/// One delta in the archive.
pub(super) struct Archived<'a> {
    pub change: &'a Change,
    pub delta: &'a Delta,
    /// Whether the work has added or edited it.
    pub is_recent: bool,
    /// Whether a merge within the work has brought it, although the base has it too.
    is_merged_in: bool,
    /// An edited one, as the base had it.
    former: Option<Arc<Delta>>,
}

/// One spec, with all that has been archived into it.
struct SpecHistory<'a> {
    tree: &'a Tree<'a>,
    replaced: &'a Replaced<'a>,
    archives: &'a [Archived<'a>],
    now: Option<Arc<Spec>>,
    at_base: Option<Arc<Spec>>,
}

/// Judges the archived deltas that `work` has added or edited, or else `all` of them.
pub fn audit(tree: &Tree, work: Option<&Work>, all: bool) -> Result<Vec<Finding>, Error> {
    let changed =
        work.iter().flat_map(|work| work.changed).filter(|one| one.status != Status::Deleted);
    let is_archived =
        |file: &str| path::within(&tree.root.archive, file) && file.ends_with("/spec.md");
    let recent: HashMap<&str, &Changed> =
        changed.filter(|one| is_archived(&one.path)).map(|one| (&*one.path, one)).collect();
    let is_merged_in = |file: &str| work.is_some_and(|work| work.merged.contains(file));
    let is_needed = all || !recent.is_empty() || work.is_some_and(|work| !work.merged.is_empty());
    let changes = if is_needed { tree.archived(|_| true)? } else { Vec::new() };
    let then = work.map(|work| tree.seen_in(work.then));
    let (mut by_spec, mut findings) = (HashMap::<&str, Vec<Archived>>::new(), Vec::new());
    for change in &changes {
        for (file, cause) in change.unreadable.iter().filter(|(file, _)| is_archived(file)) {
            if all || recent.contains_key(&**file) {
                findings.push(unread(file, cause));
            }
        }
        for delta in &change.deltas {
            let changed = recent.get(&*delta.page.path);
            if (all || changed.is_some())
                && let Err(cause) = delta.page.refuse_utf16()
            {
                findings.push(unread(&delta.page.path, cause));
            }
            let mut former = None;
            if let Some((changed, then)) = changed.zip(then.as_ref()) {
                // Git may take a new file for a renamed one of another change.
                let is_same_change =
                    |from: &&String| is_archived(from) && from.contains(change.undated_name());
                let file = changed.from.as_ref().filter(is_same_change).unwrap_or(&changed.path);
                former = then
                    .page(file)?
                    .map(|page| Arc::new(Delta::parse(&delta.spec, page, tree.words)));
            }
            let (is_recent, is_merged_in) = (changed.is_some(), is_merged_in(&delta.page.path));
            let archived = Archived { change, delta, is_recent, is_merged_in, former };
            by_spec.entry(&delta.spec).or_default().push(archived);
        }
    }
    let replaced = Replaced::new(tree);
    for (spec, archives) in by_spec
        .iter()
        .filter(|(_, one)| all || one.iter().any(|one| one.is_recent || one.is_merged_in))
    {
        tree.view.check_cancelled()?;
        let at_base = then.as_ref().map(|then| then.spec(spec)).transpose()?.flatten();
        let history =
            SpecHistory { tree, replaced: &replaced, archives, now: tree.spec(spec)?, at_base };
        let has_recent = archives.iter().any(|one| one.is_recent);
        for archived in archives.iter().filter(|one| all || has_recent || one.is_merged_in) {
            findings.extend(history.judge(archived, all)?);
        }
    }
    if let Some((work, then)) = work.zip(then.as_ref()) {
        for file in direct_edits::vanished(tree, work.changed)?.filter(|file| is_merged_in(file)) {
            let message = "a merge has dropped this archived change, which the base has";
            let hint = "if that was not meant, restore its folder from the base, and check again";
            findings.push(UNMERGED_ARCHIVE.finding(message).at(file, None).hint(hint));
        }
        findings.extend(direct_edits::find(tree, then, work.changed, &by_spec, &replaced)?);
    }
    Ok(findings)
}

fn unread(file: &str, cause: impl ToString) -> Finding {
    let message = format!("cannot tell whether this is in the specs: {}", cause.to_string());
    UNMERGED_ARCHIVE.finding(message).at(file, None)
}

impl Archived<'_> {
    fn is_new(&self) -> bool {
        self.is_recent && self.former.is_none()
    }

    /// Whether the work has brought this entry.
    fn brings(&self, operation: Operation, name: &str, text: &str) -> bool {
        let had_it = |former: &Arc<Delta>| {
            let mut namesakes = former.blocks().filter(|(_, block)| block.name == name);
            former.names().any(|(other, known, _)| (other, known) == (operation, name))
                && namesakes.all(|(_, block)| same_words(block.content(), text))
        };
        self.is_recent && !self.former.as_ref().is_some_and(had_it)
    }

    /// Folders of one day are in no order, so each may have come after the other.
    fn may_follow(&self, other: &Self) -> bool {
        let days = self.change.archived_on().zip(other.change.archived_on());
        match (self.is_new(), other.is_new()) {
            _ if std::ptr::eq(self, other) => false,
            (true, false) => true,
            (false, true) => false,
            _ => days.is_none_or(|(own, other)| own >= other),
        }
    }
}

impl SpecHistory<'_> {
    fn judge(&self, archived: &Archived, all: bool) -> Result<Vec<Finding>, Error> {
        let Archived { change, delta, .. } = archived;
        let later: Vec<&Archived> =
            self.archives.iter().filter(|one| one.may_follow(archived)).collect();
        let has = |name: &str| self.now.as_ref().is_some_and(|spec| spec.block(name).is_some());
        let comes_back = |name: &str| {
            let adds = |delta: &Delta| delta.added.iter().any(|block| block.name == name);
            let renames = |delta: &Delta| delta.renamed.iter().any(|rename| rename.to.name == name);
            later.iter().map(|one| one.delta).chain([*delta]).any(|one| adds(one) || renames(one))
        };
        let mut faults = Vec::new();
        for (operation, block) in delta.blocks() {
            let is_asked = all || archived.brings(operation, &block.name, block.content());
            if let Some(lack) = self.lack(archived, operation, block, &later, is_asked)? {
                faults.push((operation, &block.name, block.lines.start, lack));
            }
        }
        let renamed_away = delta.renamed.iter().map(|rename| (Operation::Renamed, &rename.from));
        for (operation, named) in
            delta.removed.iter().map(|one| (Operation::Removed, one)).chain(renamed_away)
        {
            let name = &named.name;
            let had_gone = || self.at_base.as_ref().is_some_and(|spec| spec.block(name).is_none());
            if (all || archived.brings(operation, name, "") || had_gone())
                && has(name)
                && !comes_back(name)
            {
                faults.push((
                    operation,
                    name,
                    named.line,
                    Lack { what: "still has it", sentences: Vec::new() },
                ));
            }
        }
        let (id, spec) = (self.tree.root.id(change.undated_name()), self.tree.spec_id(&delta.spec));
        let findings =
            faults.into_iter().map(|(operation, name, line, Lack { what, mut sentences })| {
                let message = format!(
                    "\"{name}\" is {} by the archived `{id}`, but the spec `{spec}` {what}",
                    operation.word()
                );
                sentences.push(format!(
                    "`specloom unarchive change={id}` takes the change back, to be archived again; \
                 if the spec is right, bring this entry into line"
                ));
                let place = self
                    .now
                    .as_ref()
                    .and_then(|spec| spec.block(name)?.place("the text in the spec"));
                delta
                    .page
                    .finding(&UNMERGED_ARCHIVE, line, message)
                    .about(name)
                    .related(place)
                    .hint(sentences.join("\n"))
            });
        Ok(findings.collect())
    }

    /// What the spec lacks of an entry. One that `is_asked` about is judged whole, and any other only
    /// for what the base still had and the work may have displaced.
    fn lack(
        &self,
        archived: &Archived,
        operation: Operation,
        entry: &Block,
        later: &[&Archived],
        is_asked: bool,
    ) -> Result<Option<Lack>, Error> {
        let names = later_names(&entry.name, later);
        let (now, at_base) = (block_named(&self.now, &names), block_named(&self.at_base, &names));
        if now.is_some_and(|now| same_words(now.content(), entry.content()))
            || !is_asked && !at_base.is_some_and(|then| has_changed(then, now))
        {
            return Ok(None);
        }
        let before = match operation {
            Operation::Added => None,
            _ => self.replaced.text(
                archived.change,
                archived.delta,
                archived.delta.former_name(&entry.name),
            ),
        };
        // A spec that was synced before the archive shows no edit.
        let before = before.filter(|text| !same_words(text, entry.content())).unwrap_or_default();
        let is_reverted = now.is_some_and(|now| same_words(now.content(), &before));
        let is_suspect = archived.is_merged_in || is_reverted;
        if !is_asked && !is_suspect && !at_base.is_some_and(|then| self.may_be_displaced(then, now))
        {
            return Ok(None);
        }
        let revision = Revision::new(&before, entry.content());
        let missing_in = |text: &str| match contains_edits(&before, entry.content(), text) {
            true => BTreeSet::new(),
            false => revision.missing_in(text),
        };
        let mut missing = missing_in(now.map_or("", Block::content));
        if let Some(then) = at_base.filter(|_| !is_asked) {
            missing = &missing - &missing_in(then.content());
        }
        for other in later {
            let is_same_day = other.change.archived_on() == archived.change.archived_on();
            for touched in touched_requirements(other.delta).filter(|one| names.contains(&one.name))
            {
                let seen = self.seen_by(other, archived, touched.name);
                let unseen = seen.as_deref().map(missing_in).unwrap_or_default();
                let Some(wording) = touched.wording() else {
                    // A removal explains the absence, unless its author had seen none of the entry.
                    let has_seen = unseen.is_empty() || unseen != missing_in(&before);
                    if has_seen && (now.is_none() || !is_same_day) {
                        return Ok(None);
                    }
                    continue;
                };
                // With no base file, git shows what an entry was archived over, and not what it was
                // written against. One that edits the earlier text has not seen this one.
                let edits_earlier_text = other.is_new()
                    && self.replaced.recorded(other.change, other.delta, touched.name).is_none()
                    && !same_words(&before, wording);
                let is_unaware = (seen.is_none() && is_same_day || edits_earlier_text)
                    && !before.is_empty()
                    && has_none_of(&before, entry.content(), wording);
                if !is_unaware {
                    missing = &missing - &(&missing_in(wording) - &unseen);
                }
            }
        }
        if now.is_none() {
            return Ok(
                (!self.has_moved(entry)?).then(|| Lack { what: "lacks it", sentences: Vec::new() })
            );
        }
        Ok((!missing.is_empty()).then(|| Lack::of_words(&revision, &missing)))
    }

    /// Whether a newer archive may have caused a requirement's change since the base.
    fn may_be_displaced(&self, then: &Block, now: Option<&Block>) -> bool {
        let Some(now) = now else { return true };
        let mut recent =
            self.archives.iter().filter(|one| one.is_recent).flat_map(|one| one.delta.names());
        recent.any(|(_, name, _)| name == then.name)
            || !then.scenarios_missing_from(now, self.tree.words).is_empty()
    }

    /// The text that `later` was archived over. Git does not show it if one commit has both archives.
    fn seen_by(&self, later: &Archived, earlier: &Archived, name: &str) -> Option<String> {
        let replaced = self.replaced;
        match replaced.recorded(later.change, later.delta, name) {
            None if replaced.commit(later.delta) != replaced.commit(earlier.delta) => {
                replaced.text(later.change, later.delta, name)
            }
            recorded => recorded,
        }
    }

    /// Whether the specs have the entry's text under another name, or in another spec.
    fn has_moved(&self, entry: &Block) -> Result<bool, Error> {
        let specs = self.tree.specs(self.tree.spec_names()?)?;
        let is_own = |spec: &Arc<Spec>| self.now.as_ref().is_some_and(|own| Arc::ptr_eq(own, spec));
        Ok(specs.iter().any(|(_, spec)| {
            let is_it = |block: &&Arc<Block>| is_own(spec) != (block.name == entry.name);
            spec.blocks
                .iter()
                .filter(is_it)
                .any(|block| same_words(block.content(), entry.content()))
        }))
    }
}

/// How a spec differs from an archived entry.
struct Lack {
    what: &'static str,
    sentences: Vec<String>,
}

impl Lack {
    fn of_words(revision: &Revision, missing: &BTreeSet<Mark>) -> Self {
        let mut seen = HashSet::new();
        let lines = missing.iter().map(|mark| {
            let verb = if matches!(mark, Mark::Added(_)) { "lacks" } else { "still has" };
            let sentence = single_spaced(&revision.sentence(*mark));
            format!("it {verb}: {}", shorten(&sentence, MAX_SENTENCE_LENGTH))
        });
        let mut sentences: Vec<String> = lines.filter(|line| seen.insert(line.clone())).collect();
        if sentences.len() > MAX_SENTENCES_SHOWN + 1 {
            let more = sentences.drain(MAX_SENTENCES_SHOWN..).count();
            sentences.push(format!("and {more} more"));
        }
        Self { what: "does not have all of that", sentences }
    }
}

fn has_changed(then: &Block, now: Option<&Block>) -> bool {
    now.is_none_or(|now| !same_words(then.content(), now.content()))
}

/// `name`, and then the names that `later` archives give the requirement.
fn later_names<'a>(name: &'a str, later: &[&'a Archived]) -> Vec<&'a str> {
    let mut names = vec![name];
    let renames = || later.iter().flat_map(|one| &one.delta.renamed);
    while let Some(rename) =
        renames().find(|one| names.contains(&&*one.from.name) && !names.contains(&&*one.to.name))
    {
        names.push(&rename.to.name);
    }
    names
}

fn block_named<'s>(spec: &'s Option<Arc<Spec>>, names: &[&str]) -> Option<&'s Block> {
    names.iter().rev().find_map(|name| spec.as_ref()?.block(name))
}
