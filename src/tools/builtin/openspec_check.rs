use rayon::prelude::*;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::Builtin;
use crate::finding::rules::openspec::EMPTY_DELTA;
use crate::finding::{self, Finding, Level};
use crate::openspec::audit::{self, Audit};
use crate::openspec::{self, Change, Tree, validate};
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

pub(super) fn tree(call: ReadContext<'_>) -> Result<Tree<'_>, Failure> {
    Ok(Tree::open(call.view, &call.config.openspec)?)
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

#[derive(Serialize, JsonSchema)]
pub struct Verdicts {
    items: Vec<Item>,
    findings: Vec<Finding>,
}

#[derive(Serialize, JsonSchema)]
struct Item {
    id: String,
    r#type: ItemType,
    valid: bool,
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
        call.read(move |call| self.validate(&tree(call)?)).await
    }

    fn findings(output: &mut Self::Output) -> Option<&mut Vec<Finding>> {
        Some(&mut output.findings)
    }
}

impl Validate {
    fn validate(&self, tree: &Tree) -> Result<Verdicts, Failure> {
        let changes = match (&self.change, &self.spec) {
            (Some(id), _) => vec![tree.change(id)?],
            (None, Some(_)) => Vec::new(),
            (None, None) => tree.changes()?,
        };
        let specs = match (&self.spec, &self.change) {
            (None, Some(_)) => Vec::new(),
            (only, _) => tree.chosen_spec_ids(only.as_deref())?,
        };
        let of_changes = changes
            .par_iter()
            .map(|change| (change.id.clone(), ItemType::Change, validate::change(tree, change)));
        let of_specs =
            specs.par_iter().map(|id| (id.clone(), ItemType::Spec, validate::spec(tree, id)));
        let (mut items, mut findings) = (Vec::new(), Vec::new());
        for (id, r#type, found) in of_changes.chain(of_specs).collect::<Vec<_>>() {
            items.push(Item { id, r#type, valid: validate::is_valid(&found, self.strict) });
            findings.extend(found);
        }
        if let (Some(_), [change]) = (&self.change, &changes[..]) {
            keep_first_fault(change, &mut findings);
        }
        // Or a strict run with invalid items would pass.
        for warning in
            findings.iter_mut().filter(|finding| self.strict && finding.level == Level::Warning)
        {
            warning.level = Level::Error;
        }
        finding::sort(&mut findings);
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
}

impl Builtin for AuditChanges {
    const NAME: &'static str = "openspec.audit";
    type Output = Audit;

    async fn run(self, call: ToolContext<'_>) -> Result<Audit, Failure> {
        call.read(move |call| {
            let tree = tree(call)?;
            let only = self.change.map(|id| tree.change(&id)).transpose()?;
            let options = audit::Options {
                only: only.as_deref(),
                after_validate: self.after_validate,
                findings_only: self.findings_only,
            };
            let audit = audit::audit(&tree, options)?;
            if audit.has_unchecked_entries() {
                call.note_narrowed();
            }
            Ok(audit)
        })
        .await
    }

    fn findings(output: &mut Self::Output) -> Option<&mut Vec<Finding>> {
        Some(&mut output.findings)
    }
}
