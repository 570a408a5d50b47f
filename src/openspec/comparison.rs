//! What a change or a branch does to each requirement and scenario, word by word.

use std::collections::{BTreeSet, HashMap, HashSet};
use std::sync::Arc;

use schemars::JsonSchema;
use serde::Serialize;

use super::parse::{Block, Delta, Keywords, Operation, Spec};
use super::parts::Parts;
use super::word_diff::{same_words, wording_key};
use super::{Change, Error, Tree};
use crate::text::word_edits::{self, Piece};

#[derive(Serialize, JsonSchema)]
pub struct SpecDiff {
    spec: String,
    /// Empty unless the Purpose changes.
    purpose: Vec<Words>,
    requirements: Vec<RequirementDiff>,
}

#[derive(Serialize, JsonSchema)]
struct RequirementDiff {
    name: String,
    /// Null unless it is renamed.
    former_name: Option<String>,
    /// `renamed` only if its text stays.
    operation: Operation,
    /// False if the change edits a requirement that the spec lacks, or adds one that it has.
    fits: bool,
    /// Empty unless the statement changes.
    statement: Vec<Words>,
    /// Those that change.
    scenarios: Vec<ScenarioDiff>,
}

#[derive(Serialize, JsonSchema)]
struct ScenarioDiff {
    name: String,
    former_name: Option<String>,
    operation: Operation,
    words: Vec<Words>,
}

/// A run of words on one line.
#[derive(Serialize, JsonSchema)]
pub struct Words {
    pub kind: Kind,
    /// The white space before it, with any line break.
    pub space: String,
    pub text: String,
}

#[derive(Clone, Copy, PartialEq, Serialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
pub enum Kind {
    Same,
    Removed,
    Added,
}

/// What archiving `change` now would do.
pub fn of_change(tree: &Tree, change: &Change) -> Result<Vec<SpecDiff>, Error> {
    change.refuse_gaps()?;
    let diffs = change.deltas.iter().map(|delta| {
        let spec = tree.spec(&delta.spec)?;
        spec.iter().try_for_each(|spec| spec.page.refuse_utf16())?;
        if delta.is_empty() {
            let path = &delta.page.path;
            return Err(format!(
                "`{path}` has no entry that can be read; `specloom check` says why"
            )
            .into());
        }
        let purpose = delta.purpose.clone().filter(|_| spec.is_none());
        Ok(SpecDiff {
            spec: tree.spec_id(&delta.spec),
            purpose: words("", purpose.map_or("", |lines| delta.page.text(lines))),
            requirements: of_delta(delta, all_blocks(spec.as_deref(), tree.words), tree.words),
        })
    });
    diffs.collect()
}

fn all_blocks<'a>(spec: Option<&'a Spec>, words: Keywords) -> &'a [Arc<Block>] {
    spec.map_or(&[], |spec| spec.all_blocks(words))
}

fn of_delta(delta: &Delta, spec: &[Arc<Block>], words: Keywords) -> Vec<RequirementDiff> {
    let known: HashMap<&str, &str> = spec.iter().map(|one| (&*one.name, one.content())).collect();
    let mut diffs = Vec::new();
    for (operation, block) in delta.blocks() {
        let former = delta.former_name(&block.name);
        let old = known.get(former).or(known.get(&*block.name)).copied();
        let mut diff = requirement(former, &block.name, old, Some(block.content()), words);
        diff.fits = match operation {
            Operation::Added => old.is_none_or(|old| same_words(old, block.content())),
            _ => old.is_some(),
        };
        if old.is_none() || operation == Operation::Added {
            diff.operation = operation;
        }
        diffs.push(diff);
    }
    let modified: HashSet<&str> = delta.modified.iter().map(|block| &*block.name).collect();
    for rename in delta.renamed.iter().filter(|rename| !modified.contains(&*rename.to.name)) {
        let diff = requirement(&rename.from.name, &rename.to.name, Some(""), Some(""), words);
        diffs.push(RequirementDiff { fits: known.contains_key(&*rename.from.name), ..diff });
    }
    for named in &delta.removed {
        let old = known.get(&*named.name).copied();
        let diff = requirement(&named.name, &named.name, old.or(Some("")), None, words);
        diffs.push(RequirementDiff { fits: old.is_some(), ..diff });
    }
    diffs
}

/// How the specs of one root differ between two states. A root that a state lacks is none.
pub fn of_roots(old: Option<&Tree>, new: Option<&Tree>) -> Result<Vec<SpecDiff>, Error> {
    let Some(tree) = new.or(old) else { return Ok(Vec::new()) };
    let mut names = BTreeSet::new();
    for tree in old.iter().chain(&new) {
        names.extend(tree.spec_names()?);
    }
    let mut diffs = Vec::new();
    for name in names {
        let read = |tree: Option<&Tree>| tree.map_or(Ok(None), |tree| tree.spec(&name));
        let specs = [read(old)?, read(new)?];
        let [old, new] = specs.each_ref().map(Option::as_deref);
        if old.zip(new).is_some_and(|(old, new)| old.page.source.text == new.page.source.text) {
            continue;
        }
        new.iter().try_for_each(|spec| spec.page.refuse_utf16())?;
        let [old_purpose, new_purpose] = [old, new]
            .map(|spec| spec.and_then(|spec| spec.purpose.as_ref()).map_or("", |one| &one.text));
        let [old, new] = [old, new].map(|spec| all_blocks(spec, tree.words));
        let (purpose, requirements) =
            (words(old_purpose, new_purpose), of_spec(old, new, tree.words));
        if !purpose.is_empty() || !requirements.is_empty() {
            diffs.push(SpecDiff { spec: tree.spec_id(&name), purpose, requirements });
        }
    }
    Ok(diffs)
}

fn of_spec(old: &[Arc<Block>], new: &[Arc<Block>], words: Keywords) -> Vec<RequirementDiff> {
    let by_name: HashMap<&str, &Block> = old.iter().map(|block| (&*block.name, &**block)).collect();
    let mut kept: HashSet<&str> = new.iter().map(|block| &*block.name).collect();
    let gone = old.iter().filter(|block| !kept.contains(&*block.name));
    let mut gone_by_text: HashMap<String, &Block> =
        gone.map(|block| (wording_key(block.content()), &**block)).collect();
    let mut diffs = Vec::new();
    for block in new {
        let earlier = by_name
            .get(&*block.name)
            .copied()
            .or_else(|| gone_by_text.remove(&wording_key(block.content())));
        let former = earlier.map_or(&block.name, |earlier| &earlier.name);
        kept.insert(former);
        if earlier.is_none_or(|earlier| !same_words(earlier.text(), block.text())) {
            diffs.push(requirement(
                former,
                &block.name,
                earlier.map(Block::content),
                Some(block.content()),
                words,
            ));
        }
    }
    let removed = old.iter().filter(|block| !kept.contains(&*block.name));
    diffs.extend(
        removed.map(|one| requirement(&one.name, &one.name, Some(one.content()), None, words)),
    );
    diffs
}

fn operation(old: bool, new: bool, is_only_renamed: bool) -> Operation {
    match (old, new) {
        (false, _) => Operation::Added,
        (_, false) => Operation::Removed,
        _ if is_only_renamed => Operation::Renamed,
        _ => Operation::Modified,
    }
}

fn requirement(
    former: &str,
    name: &str,
    old: Option<&str>,
    new: Option<&str>,
    keywords: Keywords,
) -> RequirementDiff {
    let [before, after] = [old, new].map(|text| Parts::of(text.unwrap_or_default(), keywords));
    let mut pairs: Vec<_> =
        before.scenarios.iter().map(|one| (Some(one), after.successor(one, &before))).collect();
    let matched: HashSet<usize> =
        pairs.iter().filter_map(|(_, new)| Some(new.as_ref()?.line)).collect();
    pairs.extend(
        after
            .scenarios
            .iter()
            .filter(|one| !matched.contains(&one.line))
            .map(|one| (None, Some(one))),
    );
    let scenarios = pairs.into_iter().filter_map(|(old, new)| {
        let words = words(old.map_or("", |one| one.body()), new.map_or("", |one| one.body()));
        let name = &new.or(old)?.key.0;
        let former_name = old.map(|old| old.key.0.clone()).filter(|former| former != name);
        let operation = operation(old.is_some(), new.is_some(), words.is_empty());
        let is_changed = operation != Operation::Renamed || former_name.is_some();
        is_changed.then(|| ScenarioDiff { name: name.clone(), former_name, operation, words })
    });
    let scenarios: Vec<ScenarioDiff> = scenarios.collect();
    let [old_prose, new_prose] = [&before, &after].map(|parts| {
        let tail = if parts.tail.contains(char::is_alphanumeric) { parts.tail } else { "" };
        format!("{}{tail}", parts.statement)
    });
    let statement = words(&old_prose, &new_prose);
    let is_only_renamed = former != name && statement.is_empty() && scenarios.is_empty();
    RequirementDiff {
        name: name.to_owned(),
        former_name: (former != name).then(|| former.to_owned()),
        operation: operation(old.is_some(), new.is_some(), is_only_renamed),
        fits: true,
        statement,
        scenarios,
    }
}

/// The runs of words that stay, go and come, as [`word_edits::compare`] aligns them.
/// Empty if the texts have the same words.
pub fn words(old: &str, new: &str) -> Vec<Words> {
    if same_words(old, new) {
        return Vec::new();
    }
    let mut runs: Vec<Words> = Vec::new();
    for piece in word_edits::compare(old, new) {
        let (kind, text) = match &piece {
            Piece::Same(text) => (Kind::Same, text),
            Piece::Removed(text) => (Kind::Removed, text),
            Piece::Added(text) => (Kind::Added, text),
        };
        for line in regex!(r"(\s*)(\S.*)").captures_iter(text) {
            runs.push(Words { kind, space: line[1].to_owned(), text: line[2].to_owned() });
        }
    }
    runs
}
