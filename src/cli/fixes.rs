//! What a run says about fixes: those that it applied, and those that it could apply.

use std::collections::BTreeMap;

use super::console::{GREEN, paint, plain};
use crate::engine::{Fixed, Report, RunStatus};
use crate::finding::{Level, Safety};
use crate::text::format::count;

/// A line for each fix of each file, with how many findings it was for.
pub fn listing(fixed: &[Fixed], is_preview: bool) -> String {
    let mut times: BTreeMap<_, usize> = BTreeMap::new();
    for Fixed { path, fix, safety, .. } in fixed {
        *times.entry((path, fix, safety)).or_default() += 1;
    }
    let verb = paint(GREEN.bold(), if is_preview { "would fix" } else { "fixed" });
    let lines = times.into_iter().map(|((path, fix, safety), times)| {
        let place = path.as_ref().map_or_else(String::new, |path| format!("{path}: "));
        let mut remarks = Vec::from_iter((times > 1).then(|| count(times, "finding")));
        remarks.extend((*safety == Safety::Unsafe).then(|| "unsafe".to_owned()));
        let remarks =
            if remarks.is_empty() { String::new() } else { format!(" ({})", remarks.join(", ")) };
        format!("{verb} {}\n", plain(format!("{place}{fix}{remarks}")))
    });
    lines.collect()
}

/// How many of the findings from the level `least` up could be fixed, and how.
pub fn offer(report: &Report, least: Level) -> Option<String> {
    if report.status == RunStatus::Failed {
        return None;
    }
    let shown = report.findings.iter().filter(|finding| finding.level >= least);
    let fixes: Vec<Safety> =
        shown.filter_map(|one| Some(one.details.fix.as_ref()?.safety)).collect();
    let safe = fixes.iter().filter(|safety| **safety == Safety::Safe).count();
    let offer = match (safe, fixes.len() - safe) {
        (0, 0) => return None,
        (safe, 0) => format!("{} can be fixed with `--fix`", count(safe, "finding")),
        (0, more) => format!("{} can be fixed with `--fix --unsafe-fixes`", count(more, "finding")),
        (safe, more) => format!(
            "{} can be fixed with `--fix`, and {more} more with `--fix --unsafe-fixes`",
            count(safe, "finding")
        ),
    };
    Some(format!("{offer}; add `--dry-run` to see the diff"))
}
