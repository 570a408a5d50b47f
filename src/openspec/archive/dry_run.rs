//! A dry run of an archive, in memory. `audit` reports its findings and `archive` refuses because
//! of them, so the two cannot disagree.

use std::collections::HashMap;
use std::sync::Arc;

use super::base::{Bases, Unchecked};
use super::base_file::{BASE_FILE, BaseFile};
use super::draft::Draft;
use super::hazards::{change_conflicts, hazards, spec_hazards};
use super::merge::{Counts, merge};
use super::verdict::{Attempt, examine, judge};
use crate::finding::rules::audit;
use crate::finding::{Finding, Level};
use crate::openspec::parse::{Delta, Keywords, Spec};
use crate::openspec::{Change, Error, Tree, validate};
use crate::text::date;

/// Specs as other changes would leave them, by id.
pub type Assumed = HashMap<String, Arc<Spec>>;

/// The result of a dry run: the merged specs, and what would stop the archive.
pub struct Trial {
    pub specs: Vec<MergeOutcome>,
    /// Any error stops the archive.
    pub findings: Vec<Finding>,
    /// The entries whose base git could not give. These stop the archive too.
    pub unchecked: Vec<Unchecked>,
}

/// One spec before and after the archive.
pub struct MergeOutcome {
    pub id: String,
    pub before: Option<Arc<Spec>>,
    /// None for a spec that is deleted, or is not created after all.
    pub after: Option<Draft>,
    pub counts: Counts,
}

/// The part of a dry run that needs no history, and so can be done while git is still being read.
pub struct MergePlan<'a> {
    change: &'a Change,
    base_file: Result<Arc<BaseFile>, Error>,
    attempts: Vec<Attempt<'a>>,
    findings: Vec<Finding>,
}

pub fn rehearse<'a>(tree: &Tree, change: &'a Change, assumed: &Assumed) -> MergePlan<'a> {
    let mut findings = obstacles(tree, change);
    findings.extend_from_slice(&change_conflicts(tree, change));
    let mut attempts = Vec::new();
    for delta in &change.deltas {
        let before = match assumed.get(&delta.spec) {
            Some(spec) => Ok(Some(spec.clone())),
            None => tree.spec(&delta.spec),
        };
        match before {
            Ok(before) => attempts.push(attempt(tree, change, delta, before)),
            Err(error) => {
                let finding = audit::INVALID_SPEC.finding(error.to_string());
                findings.push(finding.at(&delta.spec_path(), None));
                findings.extend(hazards(&delta.page, tree.words));
            }
        }
    }
    let base_file = match attempts.iter().any(|attempt| attempt.before.is_some()) {
        true => tree.try_traced(&change.id, (), |tree| BaseFile::load(tree, change)),
        false => Ok(Arc::new(BaseFile::empty())),
    };
    MergePlan { change, base_file, attempts, findings }
}

/// Merges one delta into `before`, which is none for a spec that the delta creates.
fn attempt<'a>(
    tree: &Tree,
    change: &Change,
    delta: &'a Delta,
    before: Option<Arc<Spec>>,
) -> Attempt<'a> {
    let inputs = (delta.version, before.as_ref().map(|spec| spec.version));
    let result = tree.derived(("merge", &delta.page.path), inputs, || {
        let mut merged = merge(&change.name, delta, before.clone(), tree.words);
        merged.findings.extend(hazards(&delta.page, tree.words));
        if let Some(spec) = &before {
            let hazards = spec_hazards(spec, tree.words).iter();
            merged.findings.extend(
                hazards.filter(|one| one.rule != audit::COMMENTED_REQUIREMENT.name).cloned(),
            );
        }
        let errors =
            examine(delta, before.as_deref(), &merged.draft, tree.words, &mut merged.findings);
        (merged, errors)
    });
    let (merged, errors) = Arc::unwrap_or_clone(result);
    Attempt { delta, before, merged, errors }
}

impl MergePlan<'_> {
    /// Finishes the dry run. Without `bases`, stale entries are not looked for.
    pub fn conclude(self, bases: Option<&Bases>, words: Keywords) -> Trial {
        let Self { change, base_file, attempts, mut findings } = self;
        let base_file = base_file.unwrap_or_else(|error| {
            if bases.is_some() {
                let finding = audit::STALE_BASE.finding(error.to_string());
                findings.push(finding.at(&change.path(BASE_FILE), Some(1)));
            }
            Arc::new(BaseFile::empty())
        });
        let mut specs = Vec::new();
        let mut unchecked = Vec::new();
        for mut attempt in attempts {
            let mut found = std::mem::take(&mut attempt.merged.findings);
            if let Some((bases, spec)) = bases.zip(attempt.before.as_ref()) {
                let (stale, unknown) = bases.check(change, &base_file, attempt.delta, spec);
                found.extend(stale);
                unchecked.extend(unknown);
            }
            let is_retired = judge(change, &attempt, words, &mut found);
            findings.extend(found);
            let Attempt { delta, before, merged, .. } = attempt;
            let after = (!is_retired).then_some(merged.draft);
            specs.push(MergeOutcome {
                id: delta.spec.clone(),
                before,
                after,
                counts: merged.counts,
            });
        }
        Trial { specs, findings, unchecked }
    }
}

pub fn destination(tree: &Tree, change: &Change) -> String {
    let (id, archive) = (&change.name, &tree.root.archive);
    let is_dated = date::without_date(id) != id;
    if is_dated { format!("{archive}/{id}") } else { format!("{archive}/{}-{id}", date::today()) }
}

/// The errors that stop an archive whatever the specs hold: an invalid change, a taken folder or a
/// lock.
fn obstacles(tree: &Tree, change: &Change) -> Vec<Finding> {
    let structure = validate::structure(tree, change);
    let errors = structure.iter().filter(|finding| finding.level == Level::Error).cloned();
    let restated = errors.map(|error| {
        let message =
            format!("`{}` cannot be archived: {} ({})", change.id, error.message, error.rule);
        let key = format!("{}:{}", audit::INVALID_CHANGE.name, error.key);
        Finding { rule: audit::INVALID_CHANGE.name.into(), message, key, ..error }
    });
    let mut findings: Vec<Finding> = restated.collect();
    let destination = destination(tree, change);
    let cli_lock = format!("{}/.openspec-archive.lock", tree.root.archive);
    let exists = |path: &str| *tree.traced(("exists", path), (), |tree| tree.view.exists(path));
    let places = [
        (&*destination, "rename this change, or that folder"),
        (&*cli_lock, "the OpenSpec CLI is archiving; if it is not, delete that file"),
    ];
    for (path, hint) in places.into_iter().filter(|(path, _)| exists(path)) {
        let finding = audit::UNMOVABLE
            .finding(format!("`{}` cannot be archived, as `{path}` exists", change.id));
        findings.push(finding.at(&change.front_page(), Some(1)).hint(hint));
    }
    findings
}
