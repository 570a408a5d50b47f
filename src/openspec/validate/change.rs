//! The rules for a change as a whole.

use std::sync::Arc;

use super::{delta, tasks, unreadable, utf16};
use crate::finding::Finding;
use crate::finding::rules::{Rule, openspec as rule};
use crate::openspec::change::METADATA;
use crate::openspec::parse::Delta;
use crate::openspec::{Change, Tree, schema};
use crate::text::format::quoted_list;
use crate::workspace::Kind;

/// How far down a folder is searched for changes that it only wraps.
const WRAPPING_DEPTH: usize = 3;

pub fn change(tree: &Tree, change: &Change) -> Vec<Finding> {
    let mut findings = structure(tree, change).to_vec();
    for one in change.deltas.iter().filter(|delta| !delta.modified.is_empty()) {
        match tree.spec(&one.spec) {
            Ok(None) => {}
            Ok(Some(spec)) => findings.extend_from_slice(&tree.derived(
                ("dropped scenarios", &one.page.path),
                (one.version, spec.version),
                || delta::dropped_scenarios(one, &spec, tree.words),
            )),
            Err(error) => findings.push(unreadable(&tree.root.spec_path(&one.spec), &error)),
        }
    }
    for one in &change.deltas {
        if let Some(page) = one.page.decoded_from_utf16() {
            findings.extend(delta::delta(&Delta::parse(&one.spec, page, tree.words), tree.words));
        }
    }
    let tasks = tree.derived(("tasks", &change.id), change.version, || tasks::tasks(change));
    findings.extend_from_slice(&tasks);
    findings
}

/// The checks that need no main spec. Archiving runs these first.
pub fn structure(tree: &Tree, change: &Change) -> Arc<Vec<Finding>> {
    tree.traced(("structure", &change.id), change.version, |tree| check_structure(tree, change))
}

fn check_structure(tree: &Tree, change: &Change) -> Vec<Finding> {
    let whole =
        |rule: &Rule, message: String| rule.finding(message).at(&change.front_page(), Some(1));
    let wrapped = wrapped_changes(tree, change);
    if !wrapped.is_empty() {
        let message = format!(
            "`{}` only wraps other changes, which OpenSpec does not see: {}",
            change.id,
            quoted_list(&wrapped)
        );
        return vec![
            whole(&rule::NESTED_CHANGES, message)
                .about(&wrapped.join(","))
                .hint(format!("move each directly into {}/", tree.root.changes)),
        ];
    }
    let mut findings: Vec<Finding> =
        change.unreadable.iter().map(|(path, error)| unreadable(path, error)).collect();
    // A task file in UTF-16 would seem to have no open task.
    findings.extend(change.task_files.iter().filter_map(|file| utf16(&file.page)));
    findings.extend(misplaced_deltas(tree, change));
    for one in &change.deltas {
        findings.extend_from_slice(one.validation.get_or_init(|| delta::delta(one, tree.words)));
    }
    let metadata =
        |message: String| rule::SKIP_SPECS.finding(message).at(&change.path(METADATA), Some(1));
    let asks_to_skip = change.metadata.as_ref().is_some_and(|metadata| metadata.asks_to_skip_specs);
    let specs = change.path("specs/");
    let is_explained =
        findings.iter().flat_map(|one| &one.path).any(|path| path.starts_with(&specs));
    match (&change.schema, change.files.iter().find(|file| file.starts_with("specs/"))) {
        (Err(why), _) if asks_to_skip => {
            findings.push(metadata(format!("`skip_specs` has no effect, as {why}")))
        }
        (_, Some(file)) if asks_to_skip => {
            findings.push(
                metadata(format!("`skip_specs` is set, but `{file}` exists"))
                    .hint("remove one or the other"),
            );
        }
        // An error under `specs/` already says why the change has no deltas.
        _ if !asks_to_skip && change.deltas.is_empty() && !is_explained => {
            let hint = format!(
                "add specs/CAPABILITY/spec.md to it, or set `skip_specs: true` in its {METADATA}"
            );
            findings.push(
                whole(&rule::NO_DELTAS, format!("`{}` changes no spec", change.id)).hint(hint),
            );
        }
        _ => {}
    }
    findings
}

pub fn misplaced_deltas(tree: &Tree, change: &Change) -> Vec<Finding> {
    let candidates = change.files.iter().filter(|file| {
        file.starts_with("specs/")
            && file.to_lowercase().ends_with(".md")
            && (!file.ends_with("/spec.md") || *file == "specs/spec.md")
    });
    let findings = candidates.filter_map(|file| {
        let path = change.path(file);
        let delta = match tree.page(&path) {
            Ok(page) => Delta::parse("", page?, tree.words),
            Err(error) => return Some(unreadable(&path, &error)),
        };
        let line = delta.first_heading().or((file == "specs/spec.md").then_some(0))?;
        let finding = delta.page.finding(
            &rule::MISPLACED_DELTA,
            line,
            "a delta in this place is never merged",
        );
        Some(finding.hint("move it to specs/CAPABILITY/spec.md"))
    });
    findings.collect()
}

/// The changes nested inside a change's folder, if that folder has no files of its own.
pub fn wrapped_changes(tree: &Tree, change: &Change) -> Vec<String> {
    let is_own = |file: &String| !file.contains('/') || file.starts_with("specs/");
    let mut artifacts = change.schema.iter().flat_map(|schema| &schema.artifacts);
    if change.metadata.is_some()
        || change.files.iter().any(is_own)
        || artifacts
            .any(|artifact| !schema::matching(&artifact.generates, &change.files).is_empty())
    {
        return Vec::new();
    }
    let mut wrapped = Vec::new();
    let mut level = vec![String::new()];
    for _ in 0..WRAPPING_DEPTH {
        let below = level.iter().flat_map(|above| {
            let names = tree.folders_in(&change.path(above)).unwrap_or_default();
            names.into_iter().map(move |name| format!("{above}{name}/"))
        });
        let (found, deeper): (Vec<String>, Vec<String>) = below.partition(|folder| {
            let marks = [METADATA, "proposal.md", "design.md", "tasks.md"]
                .map(|name| change.path(&format!("{folder}{name}")));
            marks.iter().any(|mark| matches!(tree.view.info(mark), Ok(Some((Kind::File, _)))))
                || change.files.iter().any(|file| file.starts_with(&format!("{folder}specs/")))
        });
        wrapped.extend(found.iter().map(|folder| folder.trim_end_matches('/').to_owned()));
        level = deeper;
    }
    wrapped
}
