//! Code actions: a finding's fix, all safe fixes of a file, and copying a requirement into a change.

use std::cmp::Reverse;

use serde::{Deserialize, Serialize};
use serde_json::{Value, json};
use tokio::runtime::Handle;
use tokio_util::sync::CancellationToken;

use super::diagnostics::{diagnostic, range_of};
use super::edits::{self, Edits};
use super::navigation::{Cursor, family};
use super::snapshot::Refusal;
use super::text::Range;
use crate::engine::{Engine, Job, Options, Report, RunStatus};
use crate::finding::{Finding, Safety};
use crate::openspec::{Roots, artifacts, modify};
use crate::project_model::{Kind, ProjectModel};
use crate::storage::lock;
use crate::text::format::{shorten, slug};

const QUICK_FIX: &str = "quickfix";
const FIX_ALL: &str = "source.fixAll.specloom";
const MODIFY: &str = "refactor.rewrite";
pub const KINDS: [&str; 3] = [QUICK_FIX, FIX_ALL, MODIFY];
/// A menu of every active change would be too long in a large project.
const MAX_CHANGES: usize = 6;
const MAX_ID_CHARACTERS: usize = 50;

/// An action whose edits are worked out once it is chosen, if the client can wait for that.
#[derive(Serialize, Deserialize)]
enum Deferred {
    FixAll,
    Modify { requirement: String, change: String, is_new: bool },
}

pub fn list(cursor: &Cursor) -> Result<Value, Refusal> {
    let range = Range::deserialize(&cursor.params["range"])?;
    let only = cursor.params["context"]["only"].as_array();
    let is_asked_for = |kind: &str| {
        only.into_iter()
            .flatten()
            .filter_map(Value::as_str)
            .any(|asked| format!("{kind}.").starts_with(&format!("{asked}.")))
    };
    let is_wanted = |kind: &str| only.is_none() || is_asked_for(kind);
    let is_here = |finding: &&Finding| {
        let own = range_of(&cursor.snapshot, &cursor.path, finding);
        finding.path.as_ref() == Some(&cursor.path)
            && own.start.line <= range.end.line
            && range.start.line <= own.end.line
    };
    let published = lock(&cursor.snapshot.served.published).get(&cursor.path).cloned();
    // A client that saves asks at once, before the last edit has been checked.
    let may_have_fix =
        only.is_some() || published.is_none_or(|all| all.iter().any(|one| is_here(&one)));
    let (mut actions, mut deferred) = (Vec::new(), Vec::new());
    if may_have_fix && (is_wanted(QUICK_FIX) || is_wanted(FIX_ALL)) {
        let findings = findings_with_fixes(cursor)?;
        for finding in findings.iter().filter(|_| is_wanted(QUICK_FIX)).filter(is_here) {
            let Some(fix) = &finding.details.fix else { continue };
            let Ok(edit) = Edits::of_fix(cursor, fix).to_json(cursor) else { continue };
            let is_safe = fix.safety == Safety::Safe;
            let title = format!("Fix: {}{}", fix.message, if is_safe { "" } else { " (a guess)" });
            let diagnostics = [diagnostic(&cursor.snapshot, &cursor.path, finding)];
            if !actions.iter().any(|other: &Value| other["edit"] == edit) {
                actions.push(json!({"title": title, "kind": QUICK_FIX, "isPreferred": is_safe, "diagnostics": diagnostics, "edit": edit}));
            }
        }
        let mut fixes = findings
            .iter()
            .filter(|one| one.path.as_ref() == Some(&cursor.path))
            .flat_map(|one| &one.details.fix);
        if is_wanted(FIX_ALL) && fixes.any(|fix| fix.safety == Safety::Safe) {
            deferred.push((
                FIX_ALL,
                "Apply all safe fixes in this file".to_owned(),
                Deferred::FixAll,
            ));
        }
    }
    if is_wanted(MODIFY) && cursor.path.ends_with("/spec.md") {
        // A project that cannot be read whole has a finding that says so, and its fixes still matter.
        let offers = modifications(cursor, range.start.line).unwrap_or_default();
        deferred.extend(offers.into_iter().map(|(title, action)| (MODIFY, title, action)));
    }
    let resolved =
        cursor.client["textDocument"]["codeAction"]["resolveSupport"]["properties"].as_array();
    let can_wait = resolved.is_some_and(|properties| properties.contains(&json!("edit")));
    for (kind, title, action) in deferred {
        if can_wait && !is_asked_for(FIX_ALL) {
            actions.push(json!({"title": title, "kind": kind, "data": {"uri": cursor.snapshot.uri(&cursor.path), "action": action}}));
        } else if let Ok(edit) = edit_for(cursor, &action) {
            actions.push(json!({"title": title, "kind": kind, "edit": edit}));
        }
    }
    Ok(actions.into())
}

pub fn resolve(cursor: &Cursor) -> Result<Value, Refusal> {
    let mut action = cursor.params.clone();
    action["edit"] = edit_for(cursor, &Deferred::deserialize(&cursor.params["data"]["action"])?)?;
    Ok(action)
}

async fn check(cursor: &Cursor, options: Options) -> Result<(Job, Report), Refusal> {
    let job =
        Engine::quiet_check(cursor.snapshot.project()?, Options { with_fixes: true, ..options })
            .map_err(Refusal::of)?;
    let report = job.execute(&CancellationToken::new()).await;
    Ok((job, report))
}

fn findings_with_fixes(cursor: &Cursor) -> Result<&Vec<Finding>, Refusal> {
    let find = || async { Ok(check(cursor, Options::default()).await?.1.findings) };
    Handle::current().block_on(cursor.snapshot.findings_with_fixes.get_or_try_init(find))
}

fn edit_for(cursor: &Cursor, action: &Deferred) -> Result<Value, Refusal> {
    let edits = match action {
        Deferred::FixAll => {
            let options = Options {
                fix: Some(Safety::Safe),
                fix_only: Some(cursor.path.clone()),
                ..Options::default()
            };
            let (job, report) = Handle::current().block_on(check(cursor, options))?;
            if matches!(report.status, RunStatus::Failed | RunStatus::Invalid) {
                let cause = report
                    .step_errors()
                    .chain(report.findings.iter().map(|one| &*one.message))
                    .next();
                return Err(Refusal(cause.unwrap_or("the check failed").to_owned()));
            }
            Edits::of_writes(cursor, job.run.view().workspace().edits())
        }
        Deferred::Modify { requirement, change, is_new } => {
            edits::preview(cursor, &*cursor.snapshot.project()?, |tree, transaction, spec| {
                let folder = if *is_new {
                    artifacts::create(tree, transaction, change, None)?.path
                } else {
                    tree.change(change)?.folder.clone()
                };
                Ok(modify::copy_in(
                    tree,
                    transaction,
                    &folder,
                    spec,
                    std::slice::from_ref(requirement),
                )?)
            })?
        }
    };
    edits.to_json(cursor)
}

/// A new change, and then the active ones that do not touch the requirement yet. Those that have a file
/// open come first, and then the latest.
fn modifications(cursor: &Cursor, line: usize) -> Result<Vec<(String, Deferred)>, Refusal> {
    cursor.snapshot.read(|project, view| {
        let (model, roots) = (
            ProjectModel::read_partly(view, &project.config)?,
            Roots::find(view, &project.config)?,
        );
        let trees = roots.every()?;
        let tree = trees.iter().find(|tree| tree.root.spec_at(&cursor.path).is_some());
        let (Some(node), Some(tree)) = (cursor.node_on(line, &model, &[Kind::Requirement]), tree)
        else {
            return Ok(Vec::new());
        };
        let mut changes = tree.changes()?;
        let words =
            slug(&shorten(&node.name, MAX_ID_CHARACTERS).replace(|c: char| !c.is_ascii(), " "));
        let stem = format!("modify-{}", if words.is_empty() { "requirement" } else { &words });
        let mut ids =
            [stem.clone()].into_iter().chain((2..).map(|number| format!("{stem}-{number}")));
        let new =
            ids.find(|id| changes.iter().all(|change| change.name != *id)).unwrap_or_default();

        let holds =
            |name: &str, file: &str| tree.root.change_at(file).is_some_and(|(own, _)| own == name);
        let entries = Vec::from_iter(family(&model, node));
        changes.retain(|change| !entries.iter().any(|entry| holds(&change.name, &entry.path)));
        changes.sort_by_cached_key(|change| {
            let is_open = cursor.snapshot.documents.keys().any(|file| holds(&change.name, file));
            Reverse((is_open, view.modified(&change.folder)))
        });
        let existing = changes.iter().take(MAX_CHANGES).map(|change| (change.name.clone(), false));
        let offers = [(new, true)].into_iter().chain(existing).map(|(change, is_new)| {
            let title = format!(
                "Modify this requirement in {} change `{change}`",
                if is_new { "a new" } else { "the" }
            );
            (title, Deferred::Modify { requirement: node.name.clone(), change, is_new })
        });
        Ok(offers.collect())
    })
}
