//! A report as Markdown, for a pull request's comment or a job's summary.

use super::ReportView;
use crate::cli::{explain, progress, results};
use crate::engine::RunStatus;
use crate::finding::{Finding, Level};
use crate::text::color;
use crate::text::format::{count, printable, shorten, single_spaced};

/// GitHub drops a summary that is larger than 1 MiB.
const MAX_ROWS: usize = 200;
const MAX_CELL_LENGTH: usize = 300;

/// What the workflow prints as Markdown, with the summary if it has nothing or found something.
pub(super) fn document(view: &ReportView) -> String {
    let findings = view.by_level();
    let Some(own) = &view.report.printed.markdown else { return summary(view, &findings) };
    let own: String =
        color::runs(own.trim_end()).into_iter().map(|(_, run)| printable(run)).collect();
    if findings.is_empty() { own + "\n" } else { format!("{own}\n\n{}", summary(view, &findings)) }
}

pub(super) fn summary(view: &ReportView, findings: &[&Finding]) -> String {
    let report = view.report;
    let verdict = match report.status {
        RunStatus::Ok => "passed",
        RunStatus::Findings => "did not pass",
        RunStatus::Invalid | RunStatus::Failed => "failed",
    };
    let mut text = format!("### specloom {} {verdict}\n\n", code(&report.workflow));
    let skipped = view.skipped().take(MAX_ROWS);
    let skipped =
        skipped.map(|(id, reason)| format!("step {} was skipped: {}", code(id), code(reason)));
    let facts = [count(findings.len(), "finding")].into_iter();
    let facts = facts
        .chain(report.summary.as_deref().map(code))
        .chain(report.baseline.as_ref().map(results::baseline))
        .chain(report.old_findings.map(|old| format!("{old} not new")))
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
    if let Some(pointer) = explain::pointer(findings.iter().copied(), Level::Note) {
        text += &format!("\n{pointer}.\n");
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
