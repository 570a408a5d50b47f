//! Fixes for files that are in the wrong place, and for a change that has no delta.

use std::sync::Arc;

use super::entries::spec_meant_by;
use crate::finding::rules::{audit, openspec};
use crate::finding::{Finding, Fix, Safety, TextEdit, share};
use crate::openspec::change::METADATA;
use crate::openspec::parse::Delta;
use crate::openspec::{Change, Tree, unread};
use crate::workspace::path;

pub(super) fn add(tree: &Tree, change: &Change, findings: &mut [Finding]) {
    for finding in findings {
        let Some(file) = &finding.path else { continue };
        if finding.rule == openspec::MISPLACED_DELTA.name {
            share(to_its_place(tree, change, file), [finding]);
        } else if finding.rule == openspec::NO_DELTAS.name {
            let unread = unread::in_change(tree, change).ok();
            let fix = match unread.as_deref().map(Vec::as_slice) {
                Some([]) => skipping_specs(tree, change),
                Some([only]) => {
                    only.path.as_ref().and_then(|file| to_its_place(tree, change, file))
                }
                _ => None,
            };
            share(fix, [finding]);
        }
    }
}

/// Adds fixes to the audit's findings about files that look like a spec or a delta.
pub fn for_unread_files(tree: &Tree, changes: &[Arc<Change>], findings: &mut [Finding]) {
    for finding in findings.iter_mut().filter(|one| one.rule == audit::UNREAD_FILE.name) {
        let Some(file) = &finding.path else { continue };
        let fix = match changes.iter().find(|change| path::within(&change.folder, file)) {
            Some(change) => to_its_place(tree, change, file),
            None => by_name(tree, &tree.root.specs, file, Safety::Unsafe),
        };
        share(fix, [finding]);
    }
}

fn to_its_place(tree: &Tree, change: &Change, file: &str) -> Option<Fix> {
    let specs = change.path("specs");
    let delta = Delta::parse("", tree.page(file).ok()??, tree.words);
    let safety = if delta.sections.is_empty() { Safety::Unsafe } else { Safety::Safe };
    if path::below(&specs, file).is_some_and(|rest| !rest.eq_ignore_ascii_case("spec.md")) {
        return by_name(tree, &specs, file, safety);
    }
    let is_named_like_one = path::split(file).1.eq_ignore_ascii_case("spec.md")
        && [&specs, &change.folder].contains(&&path::split(file).0.to_owned());
    let name = spec_meant_by(tree, &delta).or_else(|| {
        (is_named_like_one && delta.modified.is_empty()).then(|| change.name.clone())
    })?;
    let to = format!("{specs}/{name}/spec.md");
    (change.deltas.is_empty() && !tree.view.exists(&to))
        .then(|| Fix::moving(Safety::Unsafe, file, &to))
}

/// `specs/login.md` and `specs/login/delta.md` both belong at `specs/login/spec.md`.
fn by_name(tree: &Tree, specs: &str, file: &str, safety: Safety) -> Option<Fix> {
    let (folder, name) = path::split(path::below(specs, file)?);
    let stem = name.rsplit_once('.').filter(|(_, ending)| ending.eq_ignore_ascii_case("md"))?.0;
    let is_generic = ["spec", "specs", "delta", "spec-delta"].contains(&&*stem.to_lowercase())
        || stem == path::split(folder).1;
    let capability = match folder {
        "" if !is_generic => stem.trim_end_matches(".spec").trim_end_matches("-spec"),
        _ if is_generic && !folder.is_empty() => folder,
        _ => return None,
    };
    let to = format!("{specs}/{capability}/spec.md");
    let is_readable = !capability.split('/').any(|name| name.is_empty() || name.starts_with('.'));
    // A file system that ignores case would take the two names for one file.
    let is_free = !to.eq_ignore_ascii_case(file) && !tree.view.exists(&to);
    (is_readable && is_free && matches!(tree.page(file), Ok(Some(_))))
        .then(|| Fix::moving(safety, file, &to))
}

/// None for a change that plainly has specs to come.
fn skipping_specs(tree: &Tree, change: &Change) -> Option<Fix> {
    let names_a_capability = tree.page(&change.path("proposal.md")).ok()?.is_some_and(|proposal| {
        let mut lists =
            proposal.headings(proposal.all()).filter(|one| one.title.contains("Capabilities"));
        let item = regex!(r"(?m)^[-*+] +[*]*`[a-z0-9/-]+`");
        lists.any(|one| {
            item.is_match(proposal.text(proposal.under(one.line, 6, proposal.all().end)))
        })
    });
    if names_a_capability
        || change.schema.is_err()
        || change.files.iter().any(|file| file.starts_with("specs/"))
    {
        return None;
    }
    let source = tree.view.source_or_empty(&change.path(METADATA)).ok()?;
    let (old, setting) = (&source.text, "skip_specs: true");
    let is_false = regex!(r"(?m)^skip_specs: *false");
    let new = match old.trim() {
        "" => format!("schema: {}\n{setting}\n", change.schema_name),
        _ if is_false.is_match(old) => is_false.replace(old, setting).into_owned(),
        _ => format!("{}\n{setting}\n", old.trim_end_matches('\n')),
    };
    Fix::new(Safety::Unsafe, format!("set `{setting}`"), TextEdit::between(&source, &new))
}
