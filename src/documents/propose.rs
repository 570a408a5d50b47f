//! Turns an OpenSpec `schema.yaml` into a workflow: a model step for each artifact, with `requires`
//! as the edges. The schema's instructions reach the model as data, through
//! `openspec.instructions`, and are never rendered as templates.

use serde_json::{Map, Value, json};

use crate::openspec::Schema;
use crate::text::Source;

/// The bundled workflow that is made from a project's schema.
pub const PROPOSE: &str = "propose";

/// The prompt template of the `propose` workflow.
pub const DRAFT: &str = "specloom/draft.md.j2";

/// The ids of the workflow's fixed steps, which an artifact's step must not reuse.
const OWN_STEPS: [&str; 8] =
    ["_root", "existing", "create", "idea", "briefs", "in_force", "related", "verdict"];

/// A filter that makes a path into the glob for it.
const AS_GLOB: &str = r"regex_replace('[*?{}\[\]]', '\\${0}')";

/// The token budget for passages that relate to the change's idea.
const RELATED_TOKENS: usize = 2000;

/// Generates the source of the `propose` workflow. `name` is the name by which changes select
/// `schema`. Only if the project `has_packages` can a change's id have a `/`.
pub fn workflow(name: &str, schema: &Schema, has_packages: bool) -> Source {
    let (ids, later) = (step_ids(schema), after_implementation(schema));
    let folder = "{{ steps._root.output[0].change }}";
    let literal = |text: &str| format!("{{{{ {} }}}}", json!(text));
    let mut steps = Map::from_iter([
        (
            "_root".into(),
            json!({"tool": "openspec.roots", "with": {"change": "{{ inputs.change }}"}}),
        ),
        ("existing".into(), json!({"tool": "fs.get_file_info", "with": {"path": folder}})),
        (
            "create".into(),
            json!({
                "if": "not steps.existing.output.exists and (inputs.idea is not none or fail('a new change needs `idea=...`'))",
                "tool": "openspec.new",
                "with": {"change": folder, "schema": literal(name)},
            }),
        ),
        (
            "idea".into(),
            json!({
                "needs": "create",
                "if": "inputs.idea is not none",
                "tool": "fs.write_file",
                "with": {"path": format!("{folder}/.specloom-idea.md"), "content": "{{ inputs.idea }}\n"},
            }),
        ),
        (
            "briefs".into(),
            json!({
                "needs": "idea",
                "for_each": schema.artifacts.iter().map(|artifact| literal(&artifact.id)).collect::<Value>(),
                "tool": "openspec.instructions",
                "with": {"change": "{{ inputs.change }}", "artifact": "{{ item }}", "schema": literal(name)},
            }),
        ),
    ]);
    steps.extend(related_steps());
    for (index, artifact) in schema.artifacts.iter().enumerate() {
        let brief = format!("steps.briefs.output[{index}]");
        let required = schema
            .artifacts
            .iter()
            .zip(&ids)
            .filter(|(earlier, _)| artifact.requires.contains(&earlier.id));
        let sources =
            required.map(|(_, id)| format!("steps.{id}.files")).collect::<Vec<_>>().join(", ");
        let files = format!("{{{{ {brief}.generates }}}}");
        // Only artifacts with no prerequisites get the related passages. The others build on those
        // artifacts.
        let related = match artifact.requires.is_empty() {
            true => "steps.related.output.pieces if steps.related.output else []",
            false => "[]",
        };
        let llm = json!({
            "prompt": format!("{{% set brief = {brief} %}}{{% set sources = [{sources}] | flatten %}}{{% set related = {related} %}}{{% include '{DRAFT}' %}}"),
            "tools": ["openspec.list", "openspec.requirements", "adr.list", "fs.discover", "fs.search", "fs.read_file", "fs.write_file", "fs.edit_file", "fs.delete_file"],
            "max_tool_calls": 40,
            "check": {"tool": "workflow.check-draft", "with": {"change": "{{ inputs.change }}", "files": files, "deltas": artifact.is_spec_delta()}},
        });
        let mut step = json!({"description": artifact.description, "generates": files, "llm": llm});
        if artifact.is_spec_delta() {
            step["if"] = format!("{brief}.status != 'skipped'").into();
        } else if later.contains(&artifact.id.as_str()) {
            step["if"] = "inputs.implemented".into();
        }
        steps.insert(ids[index].clone(), step);
    }
    // Check the whole change at the end: a hand-edited file is kept, and skips its step's check.
    let whole = json!({"change": "{{ inputs.change }}", "files": format!("{{{{ steps._root.output[0].change | {AS_GLOB} }}}}/**"), "deltas": schema.artifacts.iter().any(|artifact| artifact.is_spec_delta())});
    steps.insert(
        "verdict".into(),
        json!({"needs": ids, "tool": "workflow.check-draft", "with": whole}),
    );
    let pattern = if has_packages { "." } else { "^[^/]+$" };
    let workflow = json!({
        "description": format!("Draft each artifact of a change by the schema `{name}`. Run again, it redoes only what is stale."),
        "inputs": {
            "change": {"type": "string", "pattern": pattern, "description": "The change's id"},
            "idea": {"type": "string", "minLength": 1, "default": null, "description": "What the change is for. It is remembered"},
            "implemented": {"type": "boolean", "default": false, "description": "Also draft what the schema puts after the implementation"},
        },
        "steps": steps,
    });
    Source::new(format!("<schema {name}>"), format!("{workflow:#}\n"))
}

/// The steps that find passages related to the idea. They search only specs and decisions: drafts,
/// commits and code change as the work proceeds, so a prompt that held them would make its own
/// result stale.
fn related_steps() -> [(String, Value); 2] {
    let idea = "(steps._root.output[0].change ~ '/.specloom-idea.md')";
    let decisions = r"steps.in_force.output | map(attribute='path') | map('regex_replace', '[*?{}\[\]]', '\\${0}') | list";
    let related = json!({
        "needs": "idea",
        "if": format!("{idea} is file and {idea} | read | trim != ''"),
        "tool": "context.pack",
        "with": {
            "query": format!("{{{{ {idea} | read }}}}"),
            "tokens": RELATED_TOKENS,
            "glob": format!("{{{{ [steps._root.output[0].glob ~ '/specs/**/*.md'] + {decisions} }}}}"),
            "git": false,
            "embeddings": false,
        },
    });
    [
        ("in_force".into(), json!({"tool": "adr.list", "with": {"in_force": true}})),
        ("related".into(), related),
    ]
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
