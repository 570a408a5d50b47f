//! What the engine needs to know of OpenSpec and of decision records.

pub mod propose;

use std::sync::Arc;

use serde_json::{Map, Value as Json};

use crate::adr;
use crate::engine::{Domain, FolderFinder, Project};
use crate::openspec::Tree;
use crate::template::Value;
use crate::text::Source;
use crate::workspace::{PathPolicy, ProjectFs};

/// The [`Domain`] of specs, changes and decision records.
pub struct Documents;

impl Domain for Documents {
    fn writable_folders(&self, disk: Arc<ProjectFs>, fence: PathPolicy) -> FolderFinder {
        Box::new(adr::finder(disk, fence))
    }

    fn generated_workflows(&self) -> &'static [&'static str] {
        &[propose::PROPOSE]
    }

    /// `propose` is made from the schema of the change that `inputs` name, or else the project's.
    fn generate(
        &self,
        _: &str,
        project: &Project,
        inputs: &Map<String, Json>,
    ) -> Result<Source, String> {
        let view = project.view();
        let tree = Tree::open(&view, &project.config.openspec)?;
        let name = tree.schema_name(inputs.get("change").and_then(Json::as_str));
        let schema = tree.schema(&name).map_err(|error| error.to_string())?;
        Ok(propose::workflow(&name, &schema))
    }

    /// A task's path does not identify it, as all the tasks of a change share one.
    fn label_field(&self, item: &Value) -> Option<&'static str> {
        let is_task = item.get_attr("done").is_ok_and(|done| !done.is_undefined());
        is_task.then_some("text")
    }
}
