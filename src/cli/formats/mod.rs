//! A run's result for other programs. Whatever fails the run shows in each format, so that none can
//! look clean beside a failing exit status.

mod github;
mod junit;
mod sarif;

use std::path::Path;

use super::args::ReportFormat;
use super::console;
use crate::engine::{Options, Report, RunStatus};
use crate::event::Status;
use crate::finding::{Finding, Level};
use crate::workspace::{git, path};

/// A report, sorted into what the formats tell apart.
struct ReportView<'a> {
    report: &'a Report,
    /// With paths from the top of the repository, and with pending writes under `--check`.
    findings: Vec<Finding>,
    /// What kept the run, or a step, from doing its work.
    faults: Vec<Finding>,
    fail_on: Level,
}

pub fn print(format: ReportFormat, report: &Report, options: &Options, root: &Path) {
    let outcome = || ReportView::of(report, options, &git::prefix(root));
    match format {
        ReportFormat::Text | ReportFormat::Json => console::json(report),
        ReportFormat::Sarif => console::json(&sarif::log(&outcome())),
        ReportFormat::Github => github::print(&outcome()),
        ReportFormat::Junit => console::verbatim(&junit::document(&outcome())),
    }
}

impl<'a> ReportView<'a> {
    fn of(report: &'a Report, options: &Options, prefix: &str) -> Self {
        let pending = report.writes.iter().filter(|_| options.mode.is_check()).map(|write| {
            Finding::error("run/pending-write", "this file is not as the workflow would write it")
                .at(&write.path, None)
                .hint(format!(
                    "run `{}` without `--check`, and commit the result\n{}",
                    report.workflow,
                    write.diff.trim_end()
                ))
        });
        let findings = report.findings.iter().cloned().chain(pending).map(|finding| {
            // A bundled file, or a model's invention, is nowhere in the repository.
            let inside = finding.path.as_deref().and_then(|path| path::normalize(path).ok());
            match inside.filter(|path| !path.is_empty() && !path.starts_with('<')) {
                Some(inside) => Finding { path: Some(path::join(prefix, &inside)), ..finding },
                None => {
                    let message = finding.place_prefix() + &finding.message;
                    Finding { message, path: None, line: None, ..finding }
                }
            }
        });
        let failed = report.steps.iter().filter(|_| report.status == RunStatus::Failed);
        let failed = failed.filter(|(_, step)| step.status == Status::Failed).map(|(id, step)| {
            let error = step.error.as_deref().unwrap_or_default();
            Finding::error("run/failed-step", format!("step `{id}` failed: {error}")).about(id)
        });
        let (mut findings, mut faults): (Vec<_>, Vec<_>) = (findings.collect(), failed.collect());
        match report.status {
            RunStatus::Invalid => faults = std::mem::take(&mut findings),
            RunStatus::Failed if faults.is_empty() => {
                faults.push(Finding::error("run/unfinished", "the run did not get to its end"));
            }
            _ => {}
        }
        Self { report, findings, faults, fail_on: options.fail_on }
    }

    /// Each with the reason.
    fn skipped(&self) -> impl Iterator<Item = (&String, &str)> {
        self.report.steps.iter().filter_map(|(id, step)| Some((id, step.reason.as_deref()?)))
    }
}

/// The message, and the hint below it.
fn full_text(finding: &Finding) -> String {
    let hint = finding.hint.as_ref().map_or_else(String::new, |hint| format!("\nhelp: {hint}"));
    crate::text::format::printable(&(finding.headline() + &hint)).into_owned()
}
