use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::openspec::Operation;
use crate::project_model::{Kind, Node, ProjectModel, Status};
use crate::text::FileRange;
use crate::tools::builtin::Builtin;
use crate::tools::{Failure, ReadContext, ToolContext};
use crate::workspace::path;

/// List the specs, requirements, scenarios, active changes, deltas, entries, tasks and decisions, each with an id and its place.
#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Outline {
    /// Only those of this kind.
    kind: Option<Kind>,
    /// Only those in this file or folder, from the project's root.
    path: Option<String>,
    /// Say what has happened to each since this commit or branch, and list the removed ones too.
    against: Option<String>,
}

#[derive(Serialize, JsonSchema)]
pub struct Listed {
    /// Stays the same while the thing keeps its name.
    id: String,
    kind: Kind,
    name: String,
    /// The id of what it is a part of.
    parent: Option<String>,
    /// Its file, or a change's folder.
    path: String,
    /// Null for a change.
    range: Option<FileRange>,
    /// What an entry of a delta does.
    operation: Option<Operation>,
    /// The id of the requirement that an entry is about.
    target: Option<String>,
    /// Null without `against`.
    status: Option<Status>,
}

impl Builtin for Outline {
    const NAME: &'static str = "context.outline";
    type Output = Vec<Listed>;

    async fn run(self, call: ToolContext<'_>) -> Result<Self::Output, Failure> {
        call.read(move |call| self.list(call)).await
    }
}

impl Outline {
    fn list(&self, call: ReadContext) -> Result<Vec<Listed>, Failure> {
        let tree = path::normalize(self.path.as_deref().unwrap_or_default())?;
        let model = ProjectModel::read(call.view, call.config)?;
        let old = match &self.against {
            Some(revision) => {
                Some(ProjectModel::read(&call.view.at_revision(revision)?, call.config)?)
            }
            None => None,
        };
        let mut nodes: Vec<(&Node, Option<Status>)> = match &old {
            Some(old) => model.diff(old).into_iter().map(|(one, how)| (one, Some(how))).collect(),
            None => model.nodes().map(|node| (node, None)).collect(),
        };
        for (_, cause) in model.gaps.iter().chain(old.iter().flat_map(|old| &old.gaps)) {
            call.warn(cause);
        }
        nodes.retain(|(node, _)| path::within(&tree, &node.path));
        if nodes.is_empty() && !call.view.exists(&tree) {
            return Err(format!("`{tree}` does not exist; write `path` from the root").into());
        }
        nodes.retain(|(node, _)| self.kind.is_none_or(|kind| kind == node.kind));
        Ok(nodes.into_iter().map(|(node, status)| Listed::new(node, status)).collect())
    }
}

impl Listed {
    fn new(node: &Node, status: Option<Status>) -> Self {
        let (operation, target) = node.target.clone().unzip();
        Self {
            id: node.id.clone(),
            kind: node.kind,
            name: node.name.clone(),
            parent: node.parent.clone(),
            path: node.path.clone(),
            range: node.range(),
            operation,
            target,
            status,
        }
    }
}
