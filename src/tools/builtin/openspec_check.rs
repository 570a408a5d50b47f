use std::sync::Arc;

use rayon::prelude::*;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::Builtin;
use super::openspec_roots::{chosen, keep_released_findings, keep_top_root, roots};
use crate::finding::rules::openspec::EMPTY_DELTA;
use crate::finding::{self, Finding, Level};
use crate::openspec::audit::{self, Audit};
use crate::openspec::{self, Change, Tree, fix, validate};
use crate::tools::{Denial, Failure, ReadContext, ToolContext};

impl From<openspec::Error> for Failure {
    fn from(error: openspec::Error) -> Self {
        let denial = match &error {
            openspec::Error::Workspace(cause) => Denial::of(cause),
            openspec::Error::Refused(_) => None,
        };
        Self::from(error.to_string()).with_denial(denial)
    }
}

/// Validate OpenSpec specs and active changes, with the OpenSpec CLI's verdicts.
#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Validate {
    /// Count warnings as errors.
    #[serde(default)]
    strict: bool,
    /// Only this spec, by id.
    spec: Option<String>,
    /// Only this change, by id.
    change: Option<String>,
}

#[derive(Default, Serialize, JsonSchema)]
pub struct Verdicts {
    items: Vec<Item>,
    findings: Vec<Finding>,
}

impl Verdicts {
    fn add(&mut self, Self { items, findings }: Self) {
        self.items.extend(items);
        self.findings.extend(findings);
    }
}

#[derive(Serialize, JsonSchema)]
struct Item {
    id: String,
    r#type: ItemType,
    valid: bool,
    #[serde(skip)]
    root: String,
}

#[derive(Serialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
enum ItemType {
    Change,
    Spec,
}

impl Builtin for Validate {
    const NAME: &'static str = "openspec.validate";
    type Output = Verdicts;

    async fn run(self, call: ToolContext<'_>) -> Result<Verdicts, Failure> {
        call.read(move |call| self.validate(call)).await
    }

    fn findings(output: &mut Self::Output) -> Option<&mut Vec<Finding>> {
        Some(&mut output.findings)
    }

    fn reduce_to_released(Verdicts { items, findings }: &mut Verdicts) -> bool {
        keep_top_root(items, |item| &item.root) | keep_released_findings(findings)
    }
}

impl Validate {
    fn validate(&self, call: ReadContext) -> Result<Verdicts, Failure> {
        let roots = roots(call)?;
        let (mut verdicts, with_fixes) = (Verdicts::default(), call.with_fixes);
        if let Some(id) = &self.change {
            let (tree, change) = roots.change(id)?;
            verdicts.add(self.judge(&tree, std::slice::from_ref(&change), &[], with_fixes)?);
            keep_first_fault(&change, &mut verdicts.findings);
        }
        if let Some(id) = &self.spec {
            let (tree, name) = roots.spec(id)?;
            verdicts.add(self.judge(&tree, &[], &[name], with_fixes)?);
        }
        if self.change.is_none() && self.spec.is_none() {
            let trees = chosen(&roots, call)?;
            let of_roots = trees.par_iter().map(|tree| -> Result<_, Failure> {
                self.judge(tree, &tree.changes()?, &tree.spec_names()?, with_fixes)
            });
            for of_root in of_roots.collect::<Vec<_>>() {
                verdicts.add(of_root?);
            }
            verdicts.findings.extend(roots.unread(&trees));
        }
        finding::sort(&mut verdicts.findings);
        Ok(verdicts)
    }

    fn judge(
        &self,
        tree: &Tree,
        changes: &[Arc<Change>],
        specs: &[String],
        with_fixes: bool,
    ) -> Result<Verdicts, Failure> {
        let of_changes = changes.par_iter().map(|change| {
            let mut found = validate::change(tree, change);
            if with_fixes {
                fix::for_change(tree, change, &mut found);
            }
            (change.id.clone(), ItemType::Change, found)
        });
        let of_specs = specs.par_iter().map(|name| {
            let mut found = validate::spec(tree, name);
            if with_fixes {
                fix::for_spec(tree, name, &mut found);
            }
            (tree.spec_id(name), ItemType::Spec, found)
        });
        let (mut items, mut findings) = (Vec::new(), Vec::new());
        for (id, r#type, found) in of_changes.chain(of_specs).collect::<Vec<_>>() {
            let valid = validate::is_valid(&found, self.strict);
            items.push(Item { id, r#type, valid, root: tree.root.folder.clone() });
            findings.extend(found);
        }
        if with_fixes {
            fix::for_dropped_scenarios(tree, changes, &mut findings)?;
        }
        // Under `strict`, warnings become errors, so that a run with an invalid item fails.
        for warning in
            findings.iter_mut().filter(|finding| self.strict && finding.level == Level::Warning)
        {
            warning.level = Level::Error;
        }
        tree.apply_own_rules(&mut findings);
        Ok(Verdicts { items, findings })
    }
}

/// Keeps only the first fault of a file with no delta section. A report on one change is what a
/// model gets back for its draft, so adding to it would orphan recorded answers.
fn keep_first_fault(change: &Change, findings: &mut Vec<Finding>) {
    let sectionless =
        change.deltas.iter().filter(|one| one.sections.is_empty() && !one.page.is_utf16);
    let files: Vec<&String> = sectionless.map(|delta| &delta.page.path).collect();
    findings.retain(|one| {
        one.rule == EMPTY_DELTA.name || !one.path.as_ref().is_some_and(|path| files.contains(&path))
    });
}

/// Find what validation misses: changes that cannot be archived, that overlap, or that would erase newer text. Changes come in archive order.
#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct AuditChanges {
    /// Only what concerns this change, by id.
    change: Option<String>,
    /// Leave out what `openspec.validate` reports too.
    #[serde(default)]
    after_validate: bool,
    /// Leave `changes` empty. Its lists can grow with the square of the number of changes.
    #[serde(default)]
    findings_only: bool,
    /// Only the findings in this spec's file, by id.
    spec: Option<String>,
}

impl Builtin for AuditChanges {
    const NAME: &'static str = "openspec.audit";
    type Output = Audit;

    async fn run(self, call: ToolContext<'_>) -> Result<Audit, Failure> {
        call.read(move |call| {
            let roots = roots(call)?;
            let Self { after_validate, findings_only, .. } = self;
            let (trees, only) = match &self.change {
                Some(id) => roots.change(id).map(|(tree, change)| (vec![tree], Some(change)))?,
                None => (chosen(&roots, call)?, None),
            };
            let options = audit::Options {
                only: only.as_deref(),
                after_validate,
                findings_only,
                with_fixes: call.with_fixes,
            };
            let of_roots: Vec<_> = trees.par_iter().map(|one| audit::audit(one, options)).collect();
            let mut all = Audit::default();
            for (tree, audit) in trees.iter().zip(of_roots) {
                let mut audit = audit?;
                if audit.has_unchecked_entries() {
                    call.note_narrowed();
                }
                tree.apply_own_rules(&mut audit.findings);
                all.changes.append(&mut audit.changes);
                all.findings.append(&mut audit.findings);
            }
            if only.is_none() && !after_validate {
                all.findings.extend(roots.unread(&trees));
            }
            if let Some(id) = self.spec.as_ref().filter(|_| only.is_none()) {
                let file = roots.spec(id).map(|(tree, name)| tree.root.spec_path(&name))?;
                all.findings.retain(|finding| finding.path.as_ref() == Some(&file));
            }
            finding::sort(&mut all.findings);
            Ok(all)
        })
        .await
    }

    fn findings(output: &mut Self::Output) -> Option<&mut Vec<Finding>> {
        Some(&mut output.findings)
    }

    fn reduce_to_released(audit: &mut Audit) -> bool {
        keep_top_root(&mut audit.changes, |standing| &standing.folder)
            | keep_released_findings(&mut audit.findings)
    }
}
