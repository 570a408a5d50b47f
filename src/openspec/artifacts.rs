//! A change's artifacts under its schema: creating a change, its progress, and what to write next.

use schemars::JsonSchema;
use serde::Serialize;

use super::change::METADATA;
use super::metadata::is_kebab_case;
use super::parse::TaskFile;
use super::schema::{self, Artifact, Schema};
use super::{Change, Error, Tree};
use crate::text::format::{slug, suggest};
use crate::text::{date, glob};
use crate::workspace::Transaction;

const MAX_ID_LENGTH: usize = 200;

#[derive(Clone, Copy, PartialEq, Serialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum State {
    /// An artifact has a file, or every task is ticked.
    Done,
    Skipped,
    Ready,
    Blocked,
}

#[derive(Serialize, JsonSchema)]
pub struct Status {
    change: String,
    schema: String,
    /// Whether every artifact is done or skipped.
    planned: bool,
    /// Each after those that it requires.
    artifacts: Vec<ArtifactStatus>,
    apply: ApplyStatus,
}

#[derive(Clone, Serialize, JsonSchema)]
pub struct ArtifactStatus {
    id: String,
    description: String,
    status: State,
    /// The path or glob of its files, from the project's root.
    generates: String,
    files: Vec<String>,
    requires: Vec<String>,
    /// Those that it requires and that are neither done nor skipped.
    missing: Vec<String>,
}

#[derive(Serialize, JsonSchema)]
struct ApplyStatus {
    status: State,
    requires: Vec<String>,
    missing: Vec<String>,
    tasks_done: usize,
    tasks_total: usize,
}

#[derive(Serialize, JsonSchema)]
pub struct Instructions {
    change: String,
    /// The change's folder. It is given only for a change in a package.
    #[serde(skip_serializing_if = "Option::is_none")]
    folder: Option<String>,
    schema: String,
    artifact: String,
    /// Null for `archive`.
    status: Option<State>,
    description: Option<String>,
    instruction: Option<String>,
    /// The project's `context`.
    context: Option<String>,
    /// The project's `rules` for the artifact, or its `guidance` for the operation.
    rules: Vec<String>,
    template: Option<String>,
    generates: Option<String>,
    /// What to read first.
    dependencies: Vec<ArtifactStatus>,
    unlocks: Vec<String>,
}

#[derive(Serialize, JsonSchema)]
pub struct Created {
    change: String,
    pub path: String,
    schema: String,
}

pub fn create(
    tree: &Tree,
    transaction: &Transaction,
    id: &str,
    schema_name: Option<&str>,
) -> Result<Created, Error> {
    if id == "archive" {
        return Err("`archive` cannot be a change's id, as it is the archive's folder"
            .to_owned()
            .into());
    }
    if !is_kebab_case(id) || id.len() > MAX_ID_LENGTH {
        let example = Some(slug(id))
            .filter(|slug| is_kebab_case(slug) && slug != id)
            .unwrap_or_else(|| "add-login".into());
        return Err(format!(
            "`{id}` cannot be a change's id; use up to {MAX_ID_LENGTH} lower-case letters, digits and hyphens, as in `{example}`"
        ).into());
    }
    let path = format!("{}/{id}", tree.root.changes);
    if tree.view.exists(&path) {
        return Err(format!("`{path}` exists already").into());
    }
    let name = schema_name.unwrap_or(tree.settings.default_schema());
    let has_specs = tree.schema(name)?.artifacts.iter().any(Artifact::is_spec_delta);
    let spelled = serde_saphyr::to_string(&name).map_err(|error| error.to_string())?;
    let skip = if has_specs { "" } else { "skip_specs: true\n" };
    let metadata = format!("schema: {}\ncreated: {}\n{skip}", spelled.trim_end(), date::today());
    transaction.write_text(&format!("{path}/{METADATA}"), &metadata)?;
    Ok(Created { change: tree.root.id(id), path, schema: name.to_owned() })
}

pub fn status(tree: &Tree, change: &Change) -> Result<Status, Error> {
    let schema = schema_of(change)?;
    // A package's path may look like a glob, as `apps/[id]` does.
    let folder = change.folder.replacen(&tree.root.package, &glob::literal(&tree.root.package), 1);
    let mut artifacts: Vec<ArtifactStatus> = Vec::new();
    for artifact in &schema.artifacts {
        let files = schema::matching(&artifact.generates, &change.files);
        let missing = unmet(&artifact.requires, &artifacts);
        let status = if !files.is_empty() {
            State::Done
        } else if change.skips_specs() && artifact.is_spec_delta() {
            State::Skipped
        } else if missing.is_empty() {
            State::Ready
        } else {
            State::Blocked
        };
        artifacts.push(ArtifactStatus {
            id: artifact.id.clone(),
            description: artifact.description.clone(),
            status,
            generates: format!("{folder}/{}", artifact.generates.trim_start_matches("./")),
            files: files.into_iter().map(|file| change.path(file)).collect(),
            requires: artifact.requires.clone(),
            missing,
        });
    }
    let all: Vec<String> = artifacts.iter().map(|artifact| artifact.id.clone()).collect();
    let planned = unmet(&all, &artifacts).is_empty();
    let requires = schema.apply.as_ref().map_or(all, |apply| apply.requires.clone());
    let apply = apply_status(tree, change, schema, unmet(&requires, &artifacts), requires)?;
    Ok(Status {
        change: change.id.clone(),
        schema: change.schema_name.clone(),
        planned,
        artifacts,
        apply,
    })
}

fn apply_status(
    tree: &Tree,
    change: &Change,
    schema: &Schema,
    missing: Vec<String>,
    requires: Vec<String>,
) -> Result<ApplyStatus, Error> {
    let mut tasks = Vec::new();
    for file in
        schema.tracks().map(|tracks| schema::matching(tracks, &change.files)).unwrap_or_default()
    {
        tasks.extend(
            tree.page(&change.path(file))?.into_iter().flat_map(|page| TaskFile::parse(page).tasks),
        );
    }
    let tasks_done = tasks.iter().filter(|task| task.done).count();
    let tasks_total = tasks.len();
    let status = match schema.tracks() {
        _ if !missing.is_empty() => State::Blocked,
        Some(_) if tasks.iter().all(|task| task.text.is_empty()) => State::Blocked,
        Some(_) if tasks_done == tasks_total => State::Done,
        _ => State::Ready,
    };
    Ok(ApplyStatus { status, requires, missing, tasks_done, tasks_total })
}

/// The instructions for `id`, which is an artifact's id, `apply` or `archive`.
pub fn instructions(tree: &Tree, change: &Change, id: &str) -> Result<Instructions, Error> {
    let schema = schema_of(change)?;
    let status = status(tree, change)?;
    let common = Instructions {
        change: change.id.clone(),
        folder: (!tree.root.is_top()).then(|| change.folder.clone()),
        schema: change.schema_name.clone(),
        artifact: id.to_owned(),
        status: None,
        description: None,
        instruction: None,
        context: tree.settings.context.clone(),
        rules: tree.settings.guidance(id),
        template: None,
        generates: None,
        dependencies: Vec::new(),
        unlocks: Vec::new(),
    };
    let Some((artifact, own)) =
        schema.artifacts.iter().zip(&status.artifacts).find(|(artifact, _)| artifact.id == id)
    else {
        let instruction = schema.apply.as_ref().and_then(|apply| apply.instruction.clone());
        let known = schema
            .artifacts
            .iter()
            .map(|artifact| artifact.id.as_str())
            .chain(["apply", "archive"]);
        return match id {
            "apply" => Ok(Instructions {
                status: Some(status.apply.status),
                instruction,
                dependencies: status.artifacts,
                ..common
            }),
            "archive" => Ok(common),
            _ => Err(format!(
                "the schema `{}` has no artifact `{id}`; {}",
                change.schema_name,
                suggest(id, known)
            )
            .into()),
        };
    };
    let template = schema.template(tree.view, artifact)?;
    let missing = || {
        format!(
            "the schema `{}` lacks its template `templates/{}`",
            change.schema_name, artifact.template
        )
    };
    let unlocked = schema.artifacts.iter().filter(|later| later.requires.contains(&artifact.id));
    Ok(Instructions {
        status: Some(own.status),
        description: Some(artifact.description.clone()),
        instruction: artifact.instruction.clone(),
        rules: tree.settings.rules(id),
        template: Some(template.ok_or_else(missing)?),
        generates: Some(own.generates.clone()),
        dependencies: status
            .artifacts
            .iter()
            .filter(|earlier| artifact.requires.contains(&earlier.id))
            .cloned()
            .collect(),
        unlocks: unlocked.map(|later| later.id.clone()).collect(),
        ..common
    })
}

fn schema_of(change: &Change) -> Result<&Schema, String> {
    change.schema.as_deref().map_err(|why| format!("in the change `{}`, {why}", change.id))
}

fn unmet(required: &[String], artifacts: &[ArtifactStatus]) -> Vec<String> {
    let is_met = |id: &String| {
        artifacts
            .iter()
            .any(|one| one.id == *id && matches!(one.status, State::Done | State::Skipped))
    };
    required.iter().filter(|id| !is_met(id)).cloned().collect()
}
