//! The new findings that should not stop a commit: those about a draft, or about someone else's work.

use std::collections::HashSet;

use crate::finding::rules::openspec::NO_DELTAS;
use crate::finding::{Finding, Level};
use crate::layout::ROOT;
use crate::workspace::{View, path};

/// `changed` are the paths that the commit or the branch touches.
pub fn lower(view: &View, findings: &mut [Finding], changed: &[&str]) {
    let touched: HashSet<&str> = changed.iter().filter_map(|file| change_folder(file)).collect();
    for finding in findings {
        let Some(folder) = finding.path.as_deref().and_then(change_folder) else { continue };
        if finding.rule == NO_DELTAS.name && is_only_proposed(view, folder) {
            finding.level = Level::Note;
        } else if finding.level == Level::Error && !touched.contains(folder) {
            finding.level = Level::Warning;
        }
    }
}

/// The folder of the active change that holds `file`.
fn change_folder(file: &str) -> Option<&str> {
    path::upwards(file).find(|folder| {
        let (changes, name) = path::split(folder);
        let (root, parent) = path::split(changes);
        name != "archive" && parent == "changes" && path::split(root).1 == ROOT
    })
}

/// Whether the change has not got as far as its specs or its tasks.
fn is_only_proposed(view: &View, folder: &str) -> bool {
    ["specs", "tasks.md"].iter().all(|name| !view.exists(&path::join(folder, name)))
}
