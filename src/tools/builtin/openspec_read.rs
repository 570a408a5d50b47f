use std::sync::Arc;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::Builtin;
use super::openspec_check::tree;
use crate::openspec::artifacts::{self, Instructions, Status};
use crate::openspec::{Change, Operation, Requirement, Tree};
use crate::tools::{Failure, ToolContext};

/// Where a result would silently lack a file, the call fails.
fn whole(change: Arc<Change>) -> Result<Arc<Change>, Failure> {
    change.refuse_gaps()?;
    Ok(change)
}

/// List the OpenSpec specs and active changes.
#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct List {}

#[derive(Serialize, JsonSchema)]
pub struct Listing {
    specs: Vec<ListedSpec>,
    changes: Vec<ListedChange>,
}

#[derive(Serialize, JsonSchema)]
struct ListedSpec {
    id: String,
    path: String,
    purpose: Option<String>,
    /// How many it has.
    requirements: usize,
}

#[derive(Serialize, JsonSchema)]
struct ListedChange {
    id: String,
    /// Its folder.
    path: String,
    schema: String,
    status: Stage,
    tasks_done: usize,
    tasks_total: usize,
    /// The ids of the specs that it changes.
    specs: Vec<String>,
}

#[derive(Serialize, JsonSchema)]
#[serde(rename_all = "kebab-case")]
enum Stage {
    NoTasks,
    InProgress,
    Complete,
}

impl Builtin for List {
    const NAME: &'static str = "openspec.list";
    type Output = Listing;

    async fn run(self, call: ToolContext<'_>) -> Result<Listing, Failure> {
        call.read(move |call| {
            let tree = tree(call)?;
            let mut listing = Listing { specs: Vec::new(), changes: Vec::new() };
            for (id, spec) in tree.specs(tree.spec_ids()?)? {
                spec.page.refuse_utf16()?;
                let purpose = spec.purpose.as_ref().map(|purpose| purpose.text.clone());
                listing.specs.push(ListedSpec {
                    id,
                    path: spec.page.path.clone(),
                    purpose,
                    requirements: spec.listed(tree.words).len(),
                });
            }
            for change in tree.changes()? {
                let change = whole(change)?;
                let (tasks_done, tasks_total) = change.progress();
                let status = match tasks_total {
                    0 => Stage::NoTasks,
                    all if all == tasks_done => Stage::Complete,
                    _ => Stage::InProgress,
                };
                listing.changes.push(ListedChange {
                    id: change.id.clone(),
                    path: change.folder.clone(),
                    schema: change.schema_name.clone(),
                    status,
                    tasks_done,
                    tasks_total,
                    specs: change.deltas.iter().map(|delta| delta.spec.clone()).collect(),
                });
            }
            Ok(listing)
        })
        .await
    }
}

/// List the requirements of the specs, or those that a change adds or modifies, with their scenarios.
#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Requirements {
    /// Only those of this spec, by id.
    spec: Option<String>,
    /// Those of this change, by id, in the place of the specs' own.
    change: Option<String>,
}

#[derive(Serialize, JsonSchema)]
pub struct ListedRequirement {
    spec: String,
    change: Option<String>,
    /// Null outside a change.
    operation: Option<Operation>,
    name: String,
    text: String,
    path: String,
    line: usize,
    scenarios: Vec<ListedScenario>,
}

#[derive(Serialize, JsonSchema)]
struct ListedScenario {
    name: String,
    text: String,
    line: usize,
}

impl ListedRequirement {
    fn new(
        tree: &Tree,
        spec: &str,
        path: &str,
        requirement: &Requirement,
        from: Option<(&Change, Operation)>,
    ) -> Self {
        let scenarios = requirement.scenarios.iter();
        let scenarios = scenarios.map(|one| ListedScenario {
            name: one.name(tree.words).to_owned(),
            text: one.text.to_owned(),
            line: one.line + 1,
        });
        Self {
            spec: spec.to_owned(),
            change: from.map(|(change, _)| change.id.clone()),
            operation: from.map(|(_, operation)| operation),
            name: requirement.name.to_owned(),
            text: requirement.text.clone(),
            path: path.to_owned(),
            line: requirement.line + 1,
            scenarios: scenarios.collect(),
        }
    }
}

impl Builtin for Requirements {
    const NAME: &'static str = "openspec.requirements";
    type Output = Vec<ListedRequirement>;

    async fn run(self, call: ToolContext<'_>) -> Result<Self::Output, Failure> {
        call.read(move |call| {
            let tree = tree(call)?;
            let mut listed = Vec::new();
            let Some(id) = &self.change else {
                for (id, spec) in tree.specs(tree.chosen_spec_ids(self.spec.as_deref())?)? {
                    spec.page.refuse_utf16()?;
                    listed.extend(
                        spec.listed(tree.words).iter().map(|one| {
                            ListedRequirement::new(&tree, &id, &spec.page.path, one, None)
                        }),
                    );
                }
                return Ok(listed);
            };
            let change = whole(tree.change(id)?)?;
            let deltas: Vec<_> = change
                .deltas
                .iter()
                .filter(|delta| self.spec.as_ref().is_none_or(|only| *only == delta.spec))
                .collect();
            if let (Some(spec), []) = (&self.spec, &deltas[..]) {
                return Err(format!("the change `{id}` has no delta for the spec `{spec}`").into());
            }
            for delta in deltas {
                let blocks = delta.blocks().map(|(operation, block)| {
                    (Some((&*change, operation)), block.to_requirement())
                });
                listed.extend(blocks.map(|(from, one)| {
                    ListedRequirement::new(&tree, &delta.spec, &delta.page.path, &one, from)
                }));
            }
            listed.sort_by(|a, b| (&a.spec, a.line).cmp(&(&b.spec, b.line)));
            Ok(listed)
        })
        .await
    }
}

/// List the tasks of the active changes. A task's `key` survives renumbering.
#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Tasks {
    /// Only those of this change, by id.
    change: Option<String>,
}

#[derive(Serialize, JsonSchema)]
pub struct ListedTask {
    change: String,
    /// Stays the same when the task is renumbered, moved or ticked.
    key: String,
    text: String,
    done: bool,
    path: String,
    line: usize,
}

impl Builtin for Tasks {
    const NAME: &'static str = "openspec.tasks";
    type Output = Vec<ListedTask>;

    async fn run(self, call: ToolContext<'_>) -> Result<Self::Output, Failure> {
        call.read(move |call| {
            let tree = tree(call)?;
            let changes = match &self.change {
                Some(id) => vec![tree.change(id)?],
                None => tree.changes()?,
            };
            let mut listed = Vec::new();
            for change in changes {
                let change = whole(change)?;
                listed.extend(change.keyed_tasks().into_iter().map(|(key, page, task)| {
                    ListedTask {
                        change: change.id.clone(),
                        key: format!("{}/{key}", change.id),
                        text: task.text.clone(),
                        done: task.done,
                        path: page.path.clone(),
                        line: task.line + 1,
                    }
                }));
            }
            Ok(listed)
        })
        .await
    }
}

/// Say which artifacts of a change are done, ready or blocked, and whether its tasks can be started.
#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct ChangeStatus {
    /// The change's id.
    change: String,
}

impl Builtin for ChangeStatus {
    const NAME: &'static str = "openspec.status";
    type Output = Status;

    async fn run(self, call: ToolContext<'_>) -> Result<Status, Failure> {
        call.read(move |call| {
            let tree = tree(call)?;
            Ok(artifacts::status(&tree, &*whole(tree.change(&self.change)?)?)?)
        })
        .await
    }
}

/// Give the instruction, template, project rules and files to read for one artifact of a change.
#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct ArtifactInstructions {
    /// The change's id.
    change: String,
    /// An artifact of the change's schema, such as `proposal`; or `apply` or `archive`.
    artifact: String,
    /// Fail unless the change has this schema.
    schema: Option<String>,
}

impl Builtin for ArtifactInstructions {
    const NAME: &'static str = "openspec.instructions";
    type Output = Instructions;

    async fn run(self, call: ToolContext<'_>) -> Result<Instructions, Failure> {
        call.read(move |call| {
            let tree = tree(call)?;
            let change = whole(tree.change(&self.change)?)?;
            if let Some(wanted) = self.schema.filter(|wanted| *wanted != change.schema_name) {
                return Err(format!(
                    "the change `{}` has the schema `{}`, not `{wanted}`",
                    change.id, change.schema_name
                )
                .into());
            }
            Ok(artifacts::instructions(&tree, &change, &self.artifact)?)
        })
        .await
    }
}
