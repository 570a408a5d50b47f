use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::Builtin;
use crate::event::Event;
use crate::finding::{self, Finding, Level};
use crate::openspec::audit::{self, Audit};
use crate::openspec::{Change, Tree, validate};
use crate::tools::{Failure, ToolContext};

pub(super) fn tree<'a>(call: ToolContext<'a>) -> Result<Tree<'a>, Failure> {
    Ok(Tree::open(call.view, &call.config().openspec)?)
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
        let tree = tree(call)?;
        let judge = |change: Change| {
            let found = validate::change(&tree, &change);
            (change.id, ItemType::Change, found)
        };
        let changes = match (&self.change, &self.spec) {
            (Some(id), _) => vec![judge(tree.change(id)?)],
            (None, Some(_)) => Vec::new(),
            (None, None) => {
                tree.each_change()?.map(|one| one.map(judge)).collect::<Result<_, _>>()?
            }
        };
        let specs = match (&self.spec, &self.change) {
            (None, Some(_)) => Vec::new(),
            (only, _) => tree.chosen_spec_ids(only.as_deref())?,
        };
        let specs = specs.iter().map(|id| (id.clone(), ItemType::Spec, validate::spec(&tree, id)));
        let (mut items, mut findings) = (Vec::new(), Vec::new());
        for (id, r#type, found) in changes.into_iter().chain(specs) {
            items.push(Item { id, r#type, valid: validate::is_valid(&found, self.strict) });
            findings.extend(found);
        }
        if self.change.is_some() {
            keep_first_fault(&mut findings);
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

    fn findings(output: &mut Self::Output) -> Option<&mut Vec<Finding>> {
        Some(&mut output.findings)
    }
}

/// Keeps only the first fault of a file with no delta section. A report on one change is what a
/// model gets back for its draft, so adding to it would orphan recorded answers.
fn keep_first_fault(findings: &mut Vec<Finding>) {
    let is_first = |one: &Finding| one.message == validate::NO_DELTA_SECTION;
    let first_faults = findings.iter().filter(|one| is_first(one));
    let files: Vec<_> = first_faults.map(|one| one.path.clone()).collect();
    findings.retain(|one| is_first(one) || !files.contains(&one.path));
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
        let tree = tree(call)?;
        let only = self.change.map(|id| tree.change(&id)).transpose()?;
        let options = audit::Options {
            only: only.as_ref(),
            after_validate: self.after_validate,
            findings_only: self.findings_only,
        };
        let audit = audit::audit(&tree, options)?;
        if audit.has_unchecked_entries() {
            call.emit(&Event::Narrowed);
        }
        Ok(audit)
    }

    fn findings(output: &mut Self::Output) -> Option<&mut Vec<Finding>> {
        Some(&mut output.findings)
    }
}
