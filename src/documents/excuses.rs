//! The new findings that should not stop a commit: those about a draft, or about someone else's work.

use std::collections::HashSet;

use crate::finding::rules::openspec::NO_DELTAS;
use crate::finding::{Finding, Level};
use crate::layout::holds_changes;
use crate::openspec::archive::BASE_FILE;
use crate::workspace::{View, path};

/// `changed` are the paths that the commit or the branch touches.
pub fn lower(view: &View, findings: &mut [Finding], changed: &[&str], excuses_untouched: bool) {
    // Archiving one change writes the base files of the others.
    let by_hand = changed.iter().filter(|file| path::split(file).1 != BASE_FILE);
    let touched: HashSet<&str> = by_hand.filter_map(|file| change_folder(file)).collect();
    for finding in findings {
        let Some(folder) = finding.path.as_deref().and_then(change_folder) else { continue };
        if finding.rule == NO_DELTAS.name && is_only_proposed(view, folder, changed) {
            finding.level = Level::Note;
        } else if excuses_untouched && finding.level == Level::Error && !touched.contains(folder) {
            finding.level = Level::Warning;
        }
    }
}

/// The folder of the active change that holds `file`.
fn change_folder(file: &str) -> Option<&str> {
    path::upwards(file).find(|folder| {
        let (changes, name) = path::split(folder);
        name != "archive" && holds_changes(changes)
    })
}

/// Whether the change has only a proposal and its design, and has not just lost the rest.
fn is_only_proposed(view: &View, folder: &str, changed: &[&str]) -> bool {
    let is_early = |file: &str| {
        path::below(folder, file).is_none_or(|name| {
            matches!(name, "proposal.md" | "design.md" | "README.md") || name.starts_with('.')
        })
    };
    let Ok(entries) = view.list(folder) else { return false };
    entries.iter().all(|(entry, _)| is_early(entry)) && changed.iter().all(|file| is_early(file))
}
