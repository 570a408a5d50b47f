//! What the engine needs to know of OpenSpec and of decision records.

mod excuses;
pub mod propose;
mod write_rules;

use std::sync::Arc;

use serde_json::{Map, Value as Json};

use crate::config::Config;
use crate::engine::{Domain, Project};
use crate::finding::Finding;
use crate::layout::ROOT;
use crate::openspec::archive::{BASE_FILE, BaseFile};
use crate::openspec::{self, Root, Roots, Schema, Tree, merge_by_section};
use crate::template::Value;
use crate::text::Source;
use crate::text::markdown::conflict::Markers;
use crate::text::merge::{Merged, Versions};
use crate::trace;
use crate::workspace::{PathPolicy, ProjectFs, WriteRules, path};
use write_rules::DocumentRules;

/// The [`Domain`] of specs, changes and decision records.
pub struct Documents;

impl Domain for Documents {
    fn write_rules(
        &self,
        disk: Arc<ProjectFs>,
        fence: PathPolicy,
        config: Arc<Config>,
    ) -> Box<dyn WriteRules> {
        Box::new(DocumentRules::new(disk, fence, config))
    }

    fn may_be_package(&self, folder: &str) -> bool {
        !folder.split('/').any(|name| name == ROOT)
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
        let change = inputs.get("change").and_then(Json::as_str).unwrap_or_default();
        let (name, schema, has_packages) =
            schema_of(project, change).map_err(|error| error.to_string())?;
        let template = propose::own_template(&project.disk, &project.config)?;
        propose::workflow(template, &name, &schema, has_packages)
    }

    fn excuse(
        &self,
        project: &Project,
        findings: &mut [Finding],
        changed: &[&str],
        excuses_untouched: bool,
    ) {
        excuses::lower(&project.view(), findings, changed, excuses_untouched);
    }

    fn merge(&self, file: &str, texts: Versions<&str>, markers: &Markers) -> Option<Merged> {
        match path::split(file).1 {
            _ if trace::is_link_file(file) => trace::merge_link_files(texts).map(Merged::clean),
            "spec.md" => Some(merge_by_section::merge(texts, markers)),
            BASE_FILE => {
                let files = texts.map(|text| match text {
                    "" => Some(BaseFile::empty()),
                    text => BaseFile::parse(file, text).ok(),
                });
                Some(Merged::clean(BaseFile::merged(files.transpose()?.each_ref())?.to_text()))
            }
            _ => None,
        }
    }

    /// A task's path does not identify it, as all the tasks of a change share one.
    fn label_field(&self, item: &Value) -> Option<&'static str> {
        let is_task = item.get_attr("done").is_ok_and(|done| !done.is_undefined());
        is_task.then_some("text")
    }
}

/// The change's schema with its name, and whether the project has packages.
fn schema_of(
    project: &Project,
    change: &str,
) -> Result<(String, Arc<Schema>, bool), openspec::Error> {
    let view = project.view();
    let roots = Roots::find(&view, &project.config)?;
    // A change that cannot be placed is refused by the workflow's first step.
    let placed = roots.place_of_change(change).ok();
    let (top, any) = (Root::of(""), roots.chosen()?.into_iter().next());
    let (tree, change) = match (placed, any) {
        (Some(placed), _) => placed,
        (None, Some(tree)) => (tree, String::new()),
        (None, None) => (Tree::open(&view, &top, &project.config.openspec)?, String::new()),
    };
    let name = tree.schema_name(&change);
    let schema = tree.schema(&name)?;
    Ok((name, schema, roots.has_packages()))
}
