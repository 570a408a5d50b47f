use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::Builtin;
use crate::event::Access;
use crate::finding::Finding;
use crate::openspec::Roots;
use crate::openspec::archive::{self, Allow, Archived};
use crate::openspec::artifacts::{self, Created};
use crate::tools::{Failure, ToolContext};

fn roots(call: ToolContext<'_>) -> Result<Roots<'_>, Failure> {
    Ok(Roots::find(call.view, call.config())?)
}

/// Start an OpenSpec change: its folder and `.openspec.yaml`.
#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct New {
    /// Its id: lower-case letters and digits, joined by hyphens.
    change: String,
    /// Its schema. The default is the project's, or `spec-driven`.
    schema: Option<String>,
}

impl Builtin for New {
    const NAME: &'static str = "openspec.new";
    const ACCESS: Access = Access::Writes;
    type Output = Created;

    async fn run(self, call: ToolContext<'_>) -> Result<Created, Failure> {
        let roots = roots(call)?;
        let (tree, name) = roots.place_of_new_change(&self.change)?;
        Ok(artifacts::create(&tree, call.transaction, &name, self.schema.as_deref())?)
    }
}

/// Merge a change into the specs and move it to the archive, or refuse and change nothing.
#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Archive {
    /// The change's id.
    change: String,
    /// Archive it although some tasks are not ticked.
    #[serde(default)]
    allow_open_tasks: bool,
    /// Overwrite text that came into a spec after the change was written.
    #[serde(default)]
    replace: bool,
}

impl Builtin for Archive {
    const NAME: &'static str = "openspec.archive";
    const ACCESS: Access = Access::Writes;
    type Output = Archived;

    async fn run(self, call: ToolContext<'_>) -> Result<Archived, Failure> {
        let roots = roots(call)?;
        let (tree, change) = roots.change(&self.change)?;
        let allow = Allow { open_tasks: self.allow_open_tasks, replace: self.replace };
        let mut archived = archive::archive(&tree, call.transaction, &change, &allow)?;
        tree.apply_own_rules(&mut archived.findings);
        Ok(archived)
    }

    fn findings(output: &mut Self::Output) -> Option<&mut Vec<Finding>> {
        Some(&mut output.findings)
    }
}

/// Record that a change is meant for the specs as they are now, so that it may replace their newer text.
#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Rebase {
    /// The change's id.
    change: String,
}

#[derive(Serialize, JsonSchema)]
pub struct Rebased {
    spec: String,
    name: String,
}

impl Builtin for Rebase {
    const NAME: &'static str = "openspec.rebase";
    const ACCESS: Access = Access::Writes;
    type Output = Vec<Rebased>;

    async fn run(self, call: ToolContext<'_>) -> Result<Self::Output, Failure> {
        let roots = roots(call)?;
        let (tree, change) = roots.change(&self.change)?;
        let rebased = archive::rebase(&tree, call.transaction, &change)?;
        Ok(rebased.into_iter().map(|(spec, name)| Rebased { spec, name }).collect())
    }
}
