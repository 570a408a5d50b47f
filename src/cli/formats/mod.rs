//! Prints a run's report in formats for other programs. Whatever fails the run appears in each
//! format, so that none looks clean beside a failing exit status.

mod github;
pub mod junit;
mod markdown;
mod sarif;

use std::cmp::Reverse;
use std::path::Path;

use super::args::ReportFormat;
use super::progress::Detail;
use super::{console, results};
use crate::engine::{Options, Report, RunStatus};
use crate::event::Status;
use crate::finding::{Finding, Level};
use crate::workspace::{git, path};

/// A report with its findings separated from the errors of the run itself.
struct ReportView<'a> {
    report: &'a Report,
    /// The findings, with paths from the top of the repository. Under `--check`, pending writes are
    /// findings too.
    findings: Vec<Finding>,
    /// The errors that kept the run, or a step, from doing its work.
    faults: Vec<Finding>,
    fail_on: Level,
}

pub fn print(
    format: ReportFormat,
    report: &Report,
    options: &Options,
    root: &Path,
    detail: Detail,
) {
    let view = || ReportView::of(report, options, &git::prefix(root));
    let for_people = || {
        let (mut view, least) = (view(), results::least_shown(options, detail));
        view.findings.retain(|finding| finding.level >= least);
        view
    };
    match format {
        ReportFormat::Text | ReportFormat::Json => console::json(report),
        ReportFormat::Sarif => console::json(&sarif::log(&view())),
        ReportFormat::Github => github::print(&for_people()),
        ReportFormat::Markdown => console::verbatim(&markdown::document(&for_people())),
        ReportFormat::Junit => console::verbatim(&junit::document(&view())),
    }
}

impl<'a> ReportView<'a> {
    fn of(report: &'a Report, options: &Options, prefix: &str) -> Self {
        let mut findings = report.findings.clone();
        if options.mode.is_check() {
            findings.extend(report.writes.iter().map(|write| {
                Finding::error(
                    "run/pending-write",
                    "this file is not as the workflow would write it",
                )
                .at(&write.path, None)
                .hint(format!(
                    "run `{}` without `--check`, and commit the result\n{}",
                    report.workflow,
                    write.diff.trim_end()
                ))
            }));
        }
        let findings = findings.into_iter().map(|mut finding| {
            for path in finding.details.paths_mut() {
                *path = path::join(prefix, path);
            }
            // A bundled file, or a path that a model made up, may be outside the repository. Such a
            // location moves into the message.
            let inside = finding.path.as_deref().and_then(|path| path::normalize(path).ok());
            match inside.filter(|path| !path.is_empty() && !path.starts_with('<')) {
                Some(inside) => Finding { path: Some(path::join(prefix, &inside)), ..finding },
                None => {
                    let message = finding.place_prefix() + &finding.message;
                    Finding { message, path: None, line: None, ..finding }.within(None)
                }
            }
        });
        let mut findings: Vec<Finding> = findings.collect();
        let faults = match report.status {
            RunStatus::Invalid => std::mem::take(&mut findings),
            RunStatus::Failed => failures(report),
            RunStatus::Ok | RunStatus::Findings => Vec::new(),
        };
        Self { report, findings, faults, fail_on: options.fail_on }
    }

    /// The faults and the findings, the gravest first.
    fn by_level(&self) -> Vec<&Finding> {
        let mut all: Vec<&Finding> = self.faults.iter().chain(&self.findings).collect();
        all.sort_by_key(|finding| Reverse(finding.level));
        all
    }

    /// The id of each skipped step, with the reason.
    fn skipped(&self) -> impl Iterator<Item = (&String, &str)> {
        self.report.steps.iter().filter_map(|(id, step)| Some((id, step.reason.as_deref()?)))
    }
}

/// Why a run failed: an error for each failed step, or else one for the run.
fn failures(report: &Report) -> Vec<Finding> {
    let mut failures = Vec::new();
    for (id, step) in &report.steps {
        if step.status == Status::Failed {
            let message =
                format!("step `{id}` failed: {}", step.error.as_deref().unwrap_or_default());
            failures.push(Finding::error("run/failed-step", message).about(id));
        }
    }
    if failures.is_empty() {
        failures.push(Finding::error("run/unfinished", "the run did not get to its end"));
    }
    failures
}

/// The message, and the hint below it.
fn full_text(finding: &Finding) -> String {
    let hint = finding.hint.as_ref().map_or_else(String::new, |hint| format!("\nhelp: {hint}"));
    crate::text::format::printable(&(finding.headline() + &hint)).into_owned()
}
