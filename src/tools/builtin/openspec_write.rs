use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::Builtin;
use crate::event::Access;
use crate::finding::Finding;
use crate::openspec::archive::{self, Allow, Archived, ArchivedAll};
use crate::openspec::artifacts::{self, Created};
use crate::openspec::drop_scenario::{self, DroppedScenario};
use crate::openspec::past::{self, Unarchived};
use crate::openspec::{Roots, modify, rename};
use crate::text::schema::OneOrMany;
use crate::tools::{Failure, ToolContext};
use crate::workspace::path;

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
    /// The spec that has the requirements to `modify`, by id.
    spec: Option<String>,
    /// The name of a requirement to copy in under MODIFIED, or several.
    modify: Option<OneOrMany>,
}

impl Builtin for New {
    const NAME: &'static str = "openspec.new";
    const ACCESS: Access = Access::Writes;
    type Output = Created;

    async fn run(self, call: ToolContext<'_>) -> Result<Created, Failure> {
        let roots = roots(call)?;
        let copied = match (&self.spec, &self.modify) {
            (Some(spec), Some(names)) => {
                // The package of the change's id says which of several specs is meant.
                let beside = path::join(path::split(&self.change).0, spec);
                Some((roots.spec(&beside).or_else(|_| roots.spec(spec))?, names.as_slice()))
            }
            (None, None) => None,
            _ => {
                return Err(Failure::refused(
                    "`spec` and `modify` go together: a spec, and a requirement of it to copy",
                ));
            }
        };
        let (tree, name) = match &copied {
            Some(((home, _), _)) if !self.change.contains('/') => {
                roots.place_of_new_change(&format!("{}/{}", home.root.changes, self.change))?
            }
            _ => roots.place_of_new_change(&self.change)?,
        };
        let created = artifacts::create(&tree, call.transaction, &name, self.schema.as_deref())?;
        if let Some(((home, spec), names)) = copied {
            if home.root.folder != tree.root.folder {
                let (spec, root) = (home.spec_id(&spec), &home.root.folder);
                return Err(Failure::refused(format!(
                    "only a change in `{root}` can modify the spec `{spec}`"
                )));
            }
            modify::copy_in(&tree, call.transaction, &created.path, &spec, names)?;
        }
        Ok(created)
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
        let found = roots.change(&self.change);
        // A model gets the release's words, on which its recorded answers depend.
        if found.is_err()
            && !call.view.serves_a_model()
            && let Some(folder) = roots.archived_folder(&self.change)
        {
            return Err(format!("`{}` is already archived, in `{folder}`", self.change).into());
        }
        let (tree, change) = found?;
        let allow = Allow { open_tasks: self.allow_open_tasks, replace: self.replace };
        let mut archived = archive::archive(&tree, call.transaction, &change, &allow)?;
        tree.apply_own_rules(&mut archived.findings);
        Ok(archived)
    }

    fn reduce_to_released(archived: &mut Archived) -> bool {
        archived.stale.take().is_some()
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

/// Archive every change whose tasks are all ticked, in a safe order, and say why each other one is left. Newer text of a spec is merged into an entry first.
#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct ArchiveAll {}

impl Builtin for ArchiveAll {
    const NAME: &'static str = "openspec.archive_all";
    const ACCESS: Access = Access::Writes;
    type Output = ArchivedAll;

    async fn run(self, call: ToolContext<'_>) -> Result<ArchivedAll, Failure> {
        Ok(archive::archive_all(call.transaction, call.config())?)
    }

    fn findings(output: &mut Self::Output) -> Option<&mut Vec<Finding>> {
        Some(&mut output.findings)
    }
}

/// Move an archived change back and take its edits out of the specs, or refuse and change nothing if a later edit would be lost.
#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Unarchive {
    /// The change's id, or the name or path of its folder in the archive.
    change: String,
}

impl Builtin for Unarchive {
    const NAME: &'static str = "openspec.unarchive";
    const ACCESS: Access = Access::Writes;
    type Output = Unarchived;

    async fn run(self, call: ToolContext<'_>) -> Result<Unarchived, Failure> {
        let roots = roots(call)?;
        let trees = if self.change.contains('/') { roots.every()? } else { roots.chosen()? };
        let (tree, change) = past::find(&trees, &self.change)?;
        Ok(past::unarchive(tree, call.transaction, &change)?)
    }
}

/// Record in a change that a scenario of a requirement that it modifies goes on purpose, and take it out of the entry.
#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct DropScenario {
    /// The change's id.
    change: String,
    /// The scenario's name in the spec.
    scenario: String,
    /// Its requirement, if several have a scenario of that name.
    requirement: Option<String>,
    /// That requirement's spec, by id.
    spec: Option<String>,
}

impl Builtin for DropScenario {
    const NAME: &'static str = "openspec.drop_scenario";
    const ACCESS: Access = Access::Writes;
    type Output = DroppedScenario;

    async fn run(self, call: ToolContext<'_>) -> Result<DroppedScenario, Failure> {
        let roots = roots(call)?;
        let (tree, change) = roots.change(&self.change)?;
        let request = drop_scenario::Request {
            scenario: &self.scenario,
            requirement: self.requirement.as_deref(),
            spec: self.spec.as_deref(),
        };
        Ok(drop_scenario::record(&tree, call.transaction, &change, &request)?)
    }
}

/// Rename a requirement or a spec, in the specs, in every active change and in their recorded bases.
#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Rename {
    /// The spec's id.
    spec: String,
    /// The requirement's name. Leave it out to rename the spec.
    from: Option<String>,
    /// The new name.
    to: String,
}

#[derive(Serialize, JsonSchema)]
pub struct Renamed {
    from: String,
    to: String,
}

impl Builtin for Rename {
    const NAME: &'static str = "openspec.rename";
    const ACCESS: Access = Access::Writes;
    type Output = Renamed;

    async fn run(self, call: ToolContext<'_>) -> Result<Renamed, Failure> {
        let roots = roots(call)?;
        let (tree, spec) = roots.spec(&self.spec)?;
        if let Some(from) = &self.from {
            let from = rename::requirement(&tree, call.transaction, &spec, from, &self.to)?;
            return Ok(Renamed { from, to: self.to });
        }
        let to = tree.root.name_in(&tree.root.specs, &self.to).unwrap_or(&self.to);
        if roots
            .every()?
            .iter()
            .any(|other| !other.root.is_top() && path::within(&other.root.package, to))
        {
            return Err(Failure::refused(format!(
                "`{to}` is in another package, and a spec keeps its root; move it with git"
            )));
        }
        rename::spec(&tree, call.transaction, &spec, to)?;
        Ok(Renamed { from: tree.spec_id(&spec), to: tree.spec_id(to) })
    }
}
