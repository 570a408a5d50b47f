//! What a run says about fixes: those that it applied, and those that it could apply.

use std::collections::BTreeMap;

use super::console::{GREEN, paint, plain};
use crate::config::Config;
use crate::engine::{Fixed, Job, Report, RunStatus};
use crate::finding::rules::audit::STALE_BASE;
use crate::finding::{Finding, Level, Safety};
use crate::openspec::{Error, Roots, audit, fix, validate};
use crate::text::format::{count, shell_quoted};
use crate::workspace::{ReadTask, View};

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

/// How many of the findings could be fixed, and how. Notes count too, as `--fix` fixes them.
pub fn offer(report: &Report) -> Option<String> {
    if report.status == RunStatus::Failed {
        return None;
    }
    offer_for(&report.findings, Level::Note, "--fix")
}

/// After a failed `archive`, how many of the change's errors `check` could fix. The refusal itself
/// cannot say so, as models read it and their recorded answers depend on its words.
pub fn offer_after_archive(job: &Job, report: &Report) -> Option<String> {
    if report.status != RunStatus::Failed || report.workflow != "archive" || !job.plan.is_bundled()
    {
        return None;
    }
    let (project, id) = (&job.run.project, job.inputs.get("change")?.as_str()?);
    let task = ReadTask::new(&project.view(), false);
    // The run has already reported whatever cannot be read.
    let findings = task.job(|view| findings_with_fixes(view, &project.config, id))().ok()?;
    let command = format!("specloom check change={} --fix", shell_quoted(id));
    offer_for(&findings, Level::Error, &command)
}

/// What the `openspec.rebase` that a refused archive suggests would cost. The refusal cannot say
/// this either.
pub fn rebase_warning(report: &Report) -> Option<&'static str> {
    let mut errors = report.steps.values().filter_map(|step| step.error.as_deref());
    errors
        .any(|error| error.contains(STALE_BASE.name) && error.contains("openspec.rebase"))
        .then_some(
            "`openspec.rebase` merges nothing: it lets the archive overwrite the spec's newer text",
        )
}

fn findings_with_fixes(view: &View, config: &Config, id: &str) -> Result<Vec<Finding>, Error> {
    let roots = Roots::find(view, config)?;
    let (tree, change) = roots.change(id)?;
    let mut findings = validate::change(&tree, &change);
    fix::for_change(&tree, &change, &mut findings);
    let options = audit::Options {
        only: Some(&*change),
        after_validate: true,
        findings_only: true,
        with_fixes: true,
    };
    findings.extend(audit::audit(&tree, options)?.findings);
    Ok(findings)
}

/// `command` is what applies the safe fixes.
fn offer_for(findings: &[Finding], least: Level, command: &str) -> Option<String> {
    let shown = findings.iter().filter(|finding| finding.level >= least);
    let fixes: Vec<Safety> =
        shown.filter_map(|one| Some(one.details.fix.as_ref()?.safety)).collect();
    let safe = fixes.iter().filter(|safety| **safety == Safety::Safe).count();
    let offer = match (safe, fixes.len() - safe) {
        (0, 0) => return None,
        (safe, 0) => format!("{} can be fixed with `{command}`", count(safe, "finding")),
        (0, more) => {
            format!("{} can be fixed with `{command} --unsafe-fixes`", count(more, "finding"))
        }
        (safe, more) => format!(
            "{} can be fixed with `{command}`, and {more} more with `{command} --unsafe-fixes`",
            count(safe, "finding")
        ),
    };
    Some(format!("{offer}; add `--dry-run` to see the diff"))
}
