//! Checks schemas, settings and artifacts, which `validate` does not look at.

use std::sync::Arc;

use crate::finding::Finding;
use crate::finding::rules::audit;
use crate::openspec::archive::hazards::conflicts;
use crate::openspec::change::{METADATA, invalid_metadata};
use crate::openspec::parse::{fold, trim};
use crate::openspec::schema;
use crate::openspec::{Change, Error, Tree};

pub fn project(tree: &Tree) -> Result<Arc<Vec<Finding>>, Error> {
    tree.try_traced("setup", (), check_project)
}

pub fn change(tree: &Tree, change: &Change) -> Arc<Vec<Finding>> {
    tree.traced(("setup", &change.id), change.version, |tree| check_change(tree, change))
}

fn check_project(tree: &Tree) -> Result<Vec<Finding>, Error> {
    let mut findings = tree.settings.dropped.clone();
    findings.extend(conflicts_in_project(tree)?);
    let folder = &tree.root.schemas;
    let own = tree.folders_in(folder)?;
    for name in &own {
        let path = format!("{folder}/{name}/schema.yaml");
        let broken = |message: String| audit::BROKEN_SCHEMA.finding(message).at(&path, Some(1));
        let schema = match tree.schema(name) {
            _ if !tree.view.exists(&path) => continue,
            Ok(schema) => schema,
            Err(error) => {
                findings.push(broken(error.to_string()));
                continue;
            }
        };
        for artifact in &schema.artifacts {
            if schema.template(tree.view, artifact)?.is_none() {
                let finding = broken(format!("the template of `{}` is missing", artifact.id))
                    .about(&artifact.id);
                findings.push(
                    finding.hint(format!("create {folder}/{name}/templates/{}", artifact.template)),
                );
            }
        }
        if let Some(tracks) = schema.tracks()
            && schema.task_artifact().is_none()
        {
            let message = format!(
                "no artifact generates `{tracks}`, so progress is counted in tasks.md and not there"
            );
            let finding = audit::IGNORED_SETTING.finding(message).at(&path, Some(1));
            findings.push(finding.hint("make `apply.tracks` equal to one artifact's `generates`"));
        }
    }
    if let Some(name) = tree.settings.schema.as_ref().filter(|name| !own.contains(name))
        && let Err(error) = tree.schema(name)
    {
        findings.push(
            audit::IGNORED_SETTING
                .finding(error.to_string())
                .at(&tree.settings.path, Some(1))
                .about("schema"),
        );
    }
    Ok(findings)
}

fn check_change(tree: &Tree, change: &Change) -> Vec<Finding> {
    let mut findings = example_tasks(change);
    findings.extend(ignored_metadata(tree, change));
    // If the metadata is broken, check the artifacts against the schema that it seems to name.
    let Ok(schema) = tree.schema(&change.schema_name) else { return findings };
    for artifact in &schema.artifacts {
        let template = schema.template(tree.view, artifact).ok().flatten().unwrap_or_default();
        // A delta with nothing in it is a validation error already.
        let files = schema::matching(&artifact.generates, &change.files).into_iter();
        for file in files.filter(|file| !(file.starts_with("specs/") && file.ends_with("/spec.md")))
        {
            let Ok(Some(page)) = tree.page(&change.path(file)) else { continue };
            let text = page.text(page.all());
            let state = match trim(text) {
                "" => "is empty",
                text if text.len() <= 2 * template.len() && fold(text) == fold(&template) => {
                    "is still the template"
                }
                _ if is_only_outline(text) => "has only headings and comments",
                _ => continue,
            };
            let message =
                format!("this file {state}, yet the artifact `{}` counts as done", artifact.id);
            findings.push(
                page.finding(&audit::EMPTY_ARTIFACT, 0, message).hint("write it, or delete it"),
            );
        }
    }
    findings
}

fn ignored_metadata(tree: &Tree, change: &Change) -> Vec<Finding> {
    let Some(metadata) = &change.metadata else { return Vec::new() };
    let mut faults: Vec<String> = metadata.errors.iter().map(|why| invalid_metadata(why)).collect();
    // A schema that exists has its faults reported in its own file.
    if let Err(why) = tree.schema(&change.schema_name)
        && !tree.view.exists(&format!("{}/{}", tree.root.schemas, change.schema_name))
    {
        faults.push(why.to_string());
    }
    // With `skip_specs`, validation already reports the first fault.
    let faults = faults.into_iter().skip(usize::from(metadata.asks_to_skip_specs));
    let findings = faults.map(|why| {
        let finding = audit::IGNORED_SETTING.finding(why).at(&change.path(METADATA), Some(1));
        finding.hint("until it is mended, the change has no status")
    });
    findings.collect()
}

/// Conflict markers in the settings, in the project's schemas, and in the notes beside its specs.
fn conflicts_in_project(tree: &Tree) -> Result<Vec<Finding>, Error> {
    let mut findings = tree.settings.conflicts.clone();
    for folder in [&tree.root.schemas, &tree.root.specs] {
        for file in tree.files_below(folder)? {
            let is_spec = *folder == tree.root.specs && file.ends_with("/spec.md");
            if !is_spec
                && (file.ends_with(".md") || file.ends_with("/schema.yaml"))
                && let Ok(Some(page)) = tree.page(&format!("{folder}/{file}"))
            {
                findings.extend(conflicts(&page));
            }
        }
    }
    Ok(findings)
}

/// Whether a text has only headings, labels, comments and placeholders. This also recognises an
/// untouched template of the OpenSpec CLI, whose text specloom does not have.
fn is_only_outline(text: &str) -> bool {
    let mut pieces = text.split("<!--");
    let first = pieces.next().unwrap_or_default();
    let outside = pieces.map(|piece| piece.split_once("-->").map_or(piece, |(_, after)| after));
    let uncommented: String = [first].into_iter().chain(outside).collect();
    uncommented.lines().map(trim).all(|line| {
        let is_label = line.starts_with("**") && line.ends_with("**");
        let is_placeholder = line.contains("`<") && line.ends_with('>');
        line.starts_with('#') || is_label || is_placeholder || !line.contains(char::is_alphabetic)
    })
}

fn example_tasks(change: &Change) -> Vec<Finding> {
    let findings = change.task_files.iter().filter_map(|file| {
        let commented = file.page.commented();
        let task = file
            .tasks
            .iter()
            .find(|task| file.page.is_fenced(task.line) || commented[task.line])?;
        let message = "this checkbox is in a code fence or a comment, yet it counts as a task";
        Some(
            file.page
                .finding(&audit::EXAMPLE_TASK, task.line, message)
                .hint("put `> ` before an example"),
        )
    });
    findings.collect()
}
