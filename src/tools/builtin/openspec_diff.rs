use std::collections::BTreeSet;

use schemars::JsonSchema;
use serde::Deserialize;

use super::Builtin;
use super::openspec_roots::roots;
use crate::openspec::comparison::{self, SpecDiff};
use crate::openspec::{Roots, Tree};
use crate::tools::{Failure, ReadContext, ToolContext};

/// Show what a change does to each requirement and scenario, word by word. With no change, show how the specs differ from the last commit, or from the merge base of `--since`.
#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Diff {
    /// The change's id.
    change: Option<String>,
}

impl Builtin for Diff {
    const NAME: &'static str = "openspec.diff";
    type Output = Vec<SpecDiff>;

    async fn run(self, call: ToolContext<'_>) -> Result<Self::Output, Failure> {
        call.read(move |call| match &self.change {
            Some(id) => {
                let roots = roots(call)?;
                let (tree, change) = roots.change(id)?;
                Ok(comparison::of_change(&tree, &change)?)
            }
            None => since_base(call),
        })
        .await
    }
}

fn since_base(call: ReadContext) -> Result<Vec<SpecDiff>, Failure> {
    let then =
        call.view.at_base().map_err(|cause| format!("{cause}; `change=ID` shows one change"))?;
    let (old, new) = (Roots::find(&then, call.config)?, roots(call)?);
    let (old, new) = (old.chosen()?, new.chosen()?);
    let folders: BTreeSet<&String> = old.iter().chain(&new).map(|tree| &tree.root.folder).collect();
    let mut diffs = Vec::new();
    for folder in folders {
        let is_it = |tree: &&Tree| tree.root.folder == *folder;
        diffs.extend(comparison::of_roots(old.iter().find(is_it), new.iter().find(is_it))?);
    }
    Ok(diffs)
}
