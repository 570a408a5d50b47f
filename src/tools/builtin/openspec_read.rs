use std::sync::Arc;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::Builtin;
use super::openspec_roots::{chosen, keep_top_root, roots, warn_of_unread};
use crate::openspec::artifacts::{self, Instructions, Status};
use crate::openspec::{Change, Operation, Requirement, Roots, Tree};
use crate::tools::{Failure, ToolContext};

/// Finds a change, and fails if one of its files cannot be read, as a result would silently lack it.
fn whole_change<'a>(roots: &'a Roots, id: &str) -> Result<(Tree<'a>, Arc<Change>), Failure> {
    let (tree, change) = roots.change(id)?;
    change.refuse_gaps()?;
    Ok((tree, change))
}

/// List the OpenSpec specs and active changes.
#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct List {
    /// Cover every root, even in a command that was started inside one package.
    #[serde(default)]
    every_root: bool,
}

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
            let roots = roots(call)?;
            let trees = if self.every_root { roots.every()? } else { chosen(&roots, call)? };
            warn_of_unread(&roots, &trees, call);
            let mut listing = Listing { specs: Vec::new(), changes: Vec::new() };
            for tree in &trees {
                listing.add(tree)?;
            }
            Ok(listing)
        })
        .await
    }

    fn reduce_to_released(Listing { specs, changes }: &mut Listing) -> bool {
        keep_top_root(specs, |spec| &spec.path) | keep_top_root(changes, |change| &change.path)
    }
}

impl Listing {
    fn add(&mut self, tree: &Tree) -> Result<(), Failure> {
        for (name, spec) in tree.specs(tree.spec_names()?)? {
            spec.page.refuse_utf16()?;
            self.specs.push(ListedSpec {
                id: tree.spec_id(&name),
                path: spec.page.path.clone(),
                purpose: spec.purpose.as_ref().map(|purpose| purpose.text.clone()),
                requirements: spec.listed(tree.words).len(),
            });
        }
        for change in tree.changes()? {
            change.refuse_gaps()?;
            let (tasks_done, tasks_total) = change.progress();
            let status = match tasks_total {
                0 => Stage::NoTasks,
                all if all == tasks_done => Stage::Complete,
                _ => Stage::InProgress,
            };
            self.changes.push(ListedChange {
                id: change.id.clone(),
                path: change.folder.clone(),
                schema: change.schema_name.clone(),
                status,
                tasks_done,
                tasks_total,
                specs: change.deltas.iter().map(|delta| tree.spec_id(&delta.spec)).collect(),
            });
        }
        Ok(())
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
            let roots = roots(call)?;
            match (&self.change, &self.spec) {
                (Some(change), spec) => of_change(&roots, change, spec.as_deref()),
                (None, Some(spec)) => {
                    let (tree, name) = roots.spec(spec)?;
                    of_specs(&tree, vec![name])
                }
                (None, None) => {
                    let trees = chosen(&roots, call)?;
                    warn_of_unread(&roots, &trees, call);
                    let mut listed = Vec::new();
                    for tree in &trees {
                        listed.extend(of_specs(tree, tree.spec_names()?)?);
                    }
                    Ok(listed)
                }
            }
        })
        .await
    }

    fn reduce_to_released(listed: &mut Self::Output) -> bool {
        keep_top_root(listed, |requirement| &requirement.path)
    }
}

fn of_specs(tree: &Tree, names: Vec<String>) -> Result<Vec<ListedRequirement>, Failure> {
    let mut listed = Vec::new();
    for (name, spec) in tree.specs(names)? {
        spec.page.refuse_utf16()?;
        let id = tree.spec_id(&name);
        for requirement in spec.listed(tree.words) {
            listed.push(ListedRequirement::new(tree, &id, &spec.page.path, &requirement, None));
        }
    }
    Ok(listed)
}

fn of_change(
    roots: &Roots,
    id: &str,
    only: Option<&str>,
) -> Result<Vec<ListedRequirement>, Failure> {
    let (tree, change) = whole_change(roots, id)?;
    let mut deltas: Vec<_> =
        change.deltas.iter().map(|one| (tree.spec_id(&one.spec), one)).collect();
    if let Some(only) = only {
        deltas.retain(|(spec, delta)| only == spec || only == delta.spec);
        if deltas.is_empty() {
            return Err(format!("the change `{id}` has no delta for the spec `{only}`").into());
        }
    }
    let mut listed = Vec::new();
    for (spec, delta) in deltas {
        for (operation, block) in delta.blocks() {
            let (requirement, from) = (block.to_requirement(), Some((&*change, operation)));
            listed.push(ListedRequirement::new(&tree, &spec, &delta.page.path, &requirement, from));
        }
    }
    listed.sort_by(|a, b| (&a.spec, a.line).cmp(&(&b.spec, b.line)));
    Ok(listed)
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
            let roots = roots(call)?;
            let mut changes = Vec::new();
            if let Some(id) = &self.change {
                changes.push(roots.change(id)?.1);
            } else {
                let trees = chosen(&roots, call)?;
                warn_of_unread(&roots, &trees, call);
                for tree in trees {
                    changes.extend(tree.changes()?);
                }
            }
            let mut listed = Vec::new();
            for change in changes {
                change.refuse_gaps()?;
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

    fn reduce_to_released(listed: &mut Self::Output) -> bool {
        keep_top_root(listed, |task| &task.path)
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
            let roots = roots(call)?;
            let (tree, change) = whole_change(&roots, &self.change)?;
            Ok(artifacts::status(&tree, &change)?)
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
            let roots = roots(call)?;
            let (tree, change) = whole_change(&roots, &self.change)?;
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
