//! Turns an OpenSpec `schema.yaml` into a workflow: a model step for each artifact, with `requires`
//! as the edges. The workflow's text is a bundled template.

use serde_json::json;

use crate::config::Config;
use crate::openspec::Schema;
use crate::template;
use crate::text::Source;
use crate::workspace::{ProjectFs, bundled_source, path};

/// The bundled workflow that is made from a project's schema.
pub const PROPOSE: &str = "propose";

/// The templates of the workflow's steps and of its prompt.
pub const TEMPLATES: [&str; 2] = [STEPS, "specloom/draft.md.j2"];
const STEPS: &str = "specloom/propose.yaml.j2";

/// The ids of the workflow's fixed steps, which an artifact's step must not reuse.
const OWN_STEPS: [&str; 8] =
    ["_root", "existing", "create", "idea", "briefs", "in_force", "related", "verdict"];

/// The project's own template of the steps, if it has one.
pub fn own_template(disk: &ProjectFs, config: &Config) -> Result<Option<Source>, String> {
    Ok(disk.source(&path::join(&config.paths.templates, STEPS))?)
}

/// Generates the source of the `propose` workflow. `name` is the name by which changes select
/// `schema`. Only if the project `has_packages` can a change's id have a `/`.
pub fn workflow(
    own_template: Option<Source>,
    name: &str,
    schema: &Schema,
    has_packages: bool,
) -> Result<Source, String> {
    let (ids, later) = (step_ids(schema), after_implementation(schema));
    let steps = || schema.artifacts.iter().zip(&ids);
    let artifacts = steps().map(|(artifact, step)| {
        let required = steps().filter(|(earlier, _)| artifact.requires.contains(&earlier.id));
        json!({
            "id": artifact.id,
            "step": step,
            "description": artifact.description,
            "sources": Vec::from_iter(required.map(|(_, step)| format!("steps.{step}.files"))),
            "is_delta": artifact.is_spec_delta(),
            "follows_implementation": later.contains(&artifact.id.as_str()),
        })
    });
    let values = json!({"schema": name, "artifacts": Vec::from_iter(artifacts), "has_packages": has_packages});
    let origin = own_template.as_ref().map(|own| format!(" by {}", own.path)).unwrap_or_default();
    let steps = own_template.or_else(|| bundled_source(&format!("templates/{STEPS}")));
    let text = template::fill_workflow(&steps.ok_or("its template is not bundled")?, &values)?;
    Ok(Source::new(format!("<schema {name}{origin}>"), text))
}

/// The artifacts that are written after implementation, such as a retrospective. They depend on
/// artifacts that `apply` requires, but `apply` does not need them.
fn after_implementation(schema: &Schema) -> Vec<&str> {
    let applied: Vec<&str> =
        schema.apply.iter().flat_map(|apply| &apply.requires).map(String::as_str).collect();
    let mut needed = applied.clone();
    for artifact in schema.artifacts.iter().rev() {
        if needed.contains(&artifact.id.as_str()) {
            needed.extend(artifact.requires.iter().map(String::as_str));
        }
    }
    let mut later = Vec::new();
    for artifact in schema.artifacts.iter().filter(|one| !needed.contains(&one.id.as_str())) {
        if artifact
            .requires
            .iter()
            .any(|id| applied.contains(&id.as_str()) || later.contains(&id.as_str()))
        {
            later.push(artifact.id.as_str());
        }
    }
    later
}

/// A valid, unique step id for each artifact, whose own id may be any text.
fn step_ids(schema: &Schema) -> Vec<String> {
    let mut ids: Vec<String> = Vec::new();
    for artifact in &schema.artifacts {
        let mut id = artifact.id.replace(|c: char| !c.is_ascii_alphanumeric(), "_");
        if id.starts_with(|c: char| c.is_ascii_digit()) {
            id.insert(0, '_');
        }
        while OWN_STEPS.contains(&id.as_str()) || ids.contains(&id) {
            id.push('_');
        }
        ids.push(id);
    }
    ids
}
