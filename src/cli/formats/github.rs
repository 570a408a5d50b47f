//! GitHub Actions: an annotation for each finding, and a summary on the job's page.

use std::cmp::Reverse;
use std::fs::File;
use std::io::Write;

use super::{ReportView, full_text};
use crate::cli::{console, progress, results};
use crate::config;
use crate::engine::RunStatus;
use crate::finding::{Finding, Level};
use crate::text::format::{count, printable, shorten, single_spaced};

/// GitHub drops a summary that is larger than 1 MiB.
const MAX_ROWS: usize = 200;
const MAX_CELL_LENGTH: usize = 300;

pub(super) fn print(outcome: &ReportView) {
    let mut all: Vec<&Finding> = outcome.faults.iter().chain(&outcome.findings).collect();
    // GitHub shows only the first few annotations.
    all.sort_by_key(|finding| Reverse(finding.level));
    console::verbatim(&all.iter().map(|finding| annotation(finding)).collect::<String>());
    if let Some(path) = config::variable("GITHUB_STEP_SUMMARY") {
        let file = File::options().create(true).append(true).open(&path);
        if let Err(cause) =
            file.and_then(|mut file| file.write_all(summary(outcome, &all).as_bytes()))
        {
            console::warn(&format!("cannot write the job summary to `{path}`: {cause}"));
        }
    }
}

fn annotation(finding: &Finding) -> String {
    let data = |text: &str| printable(text).replace('%', "%25").replace('\n', "%0A");
    let property = |text: &str| data(text).replace(':', "%3A").replace(',', "%2C");
    let command = if finding.level == Level::Note { "notice" } else { finding.level.name() };
    let mut place = String::new();
    if let Some(path) = &finding.path {
        place += &format!(",file={}", property(path));
        if let Some(line) = finding.line {
            place += &format!(",line={line}");
        }
    }
    // The job's log shows only the message, so the message repeats the location.
    format!(
        "::{command} title={}{place}::{}\n",
        property(&finding.rule),
        data(&(finding.place_prefix() + &full_text(finding)))
    )
}

fn summary(outcome: &ReportView, findings: &[&Finding]) -> String {
    let report = outcome.report;
    let verdict = match report.status {
        RunStatus::Ok => "passed",
        RunStatus::Findings => "did not pass",
        RunStatus::Invalid | RunStatus::Failed => "failed",
    };
    let mut text = format!("### specloom {} {verdict}\n\n", code(&report.workflow));
    let skipped = outcome.skipped().take(MAX_ROWS);
    let skipped =
        skipped.map(|(id, reason)| format!("step {} was skipped: {}", code(id), code(reason)));
    let facts = [count(findings.len(), "finding")].into_iter();
    let facts = facts
        .chain(report.summary.as_deref().map(code))
        .chain(report.baseline.as_ref().map(results::baseline))
        .chain(progress::spending(&report.usage));
    for fact in facts.chain(skipped) {
        text += &format!("- {fact}\n");
    }
    if !findings.is_empty() {
        text += "\n| Level | Rule | Where | Message |\n|---|---|---|---|\n";
    }
    for finding in findings.iter().take(MAX_ROWS) {
        let cells = [&finding.rule, &finding.place().unwrap_or_default(), &finding.headline()]
            .map(|cell| code(cell));
        text += &format!("| {} | {} |\n", finding.level.name(), cells.join(" | "));
    }
    if findings.len() > MAX_ROWS {
        text += &format!("\n{} more are in the log.\n", findings.len() - MAX_ROWS);
    }
    text + "\n"
}

/// Escapes `text` and puts it in a `<code>` element, so that nothing in it becomes a link, a
/// mention or Markdown.
fn code(text: &str) -> String {
    let text = printable(&shorten(&single_spaced(text), MAX_CELL_LENGTH)).into_owned();
    let escaped = text.chars().map(|c| match c {
        '&' | '<' | '>' | '|' | '`' | '*' | '_' | '~' | '[' | ']' | '\\' | '$' => {
            format!("&#{};", c as u32)
        }
        _ => c.to_string(),
    });
    if text.is_empty() { text } else { format!("<code>{}</code>", escaped.collect::<String>()) }
}
