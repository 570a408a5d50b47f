//! JUnit XML: a case for each step and each finding. A finding below the failing level passes.

use std::collections::HashMap;

use super::{ReportView, full_text};
use crate::event::Status;
use crate::finding::Finding;
use crate::text::format::printable;

pub(super) fn document(view: &ReportView) -> String {
    let workflow = escaped(&view.report.workflow);
    let step = |id: &str, inner: String| {
        format!(
            "    <testcase classname=\"{workflow}\" name=\"step {}\">{inner}</testcase>\n",
            escaped(id)
        )
    };
    let done = view.report.steps.iter().filter(|(_, step)| step.status == Status::Ok);
    let mut cases: Vec<String> = done.map(|(id, _)| step(id, String::new())).collect();
    let skipped = view
        .skipped()
        .map(|(id, why)| step(id, format!("<skipped message=\"{}\"/>", escaped(why))));
    cases.extend(skipped);
    let is_failure = |finding: &&Finding| finding.level >= view.fail_on;
    let faults = view.faults.iter().map(|fault| (fault, Some("error")));
    let findings =
        view.findings.iter().map(|finding| (finding, is_failure(&finding).then_some("failure")));
    let mut occurrences: HashMap<&str, usize> = HashMap::new();
    for (finding, element) in faults.chain(findings) {
        let occurrence = occurrences.entry(&finding.key).or_default();
        *occurrence += 1;
        cases.push(case(finding, *occurrence, element));
    }
    let totals = format!(
        "tests=\"{}\" failures=\"{}\" errors=\"{}\"",
        cases.len(),
        view.findings.iter().filter(is_failure).count(),
        view.faults.len(),
    );
    format!(
        "<?xml version=\"1.0\" encoding=\"UTF-8\"?>\n<testsuites name=\"specloom\" {totals}>\n  \
         <testsuite name=\"{workflow}\" {totals} skipped=\"{}\">\n{}  </testsuite>\n</testsuites>\n",
        view.skipped().count(),
        cases.concat(),
    )
}

/// The test case for a finding. It is named by the finding's key, which is stable between runs.
/// Repeats are numbered, because GitLab drops a repeated name.
fn case(finding: &Finding, occurrence: usize, element: Option<&str>) -> String {
    let number = if occurrence > 1 { format!(" ({occurrence})") } else { String::new() };
    let file = finding.path.as_deref().map(|path| format!(" file=\"{}\"", escaped(path)));
    let line = finding.line.map(|line| format!(" line=\"{line}\""));
    let place: String = file.into_iter().chain(line).collect();
    let level = finding.level.name();
    let text = escaped(&(finding.place_prefix() + &full_text(finding)));
    let inner = match element {
        Some(name) => format!(
            "<{name} type=\"{level}\" message=\"{}\">{text}</{name}>",
            escaped(&finding.headline())
        ),
        None => format!("<system-out>{level}: {text}</system-out>"),
    };
    let (class, name) = (escaped(&finding.rule), escaped(&finding.key));
    format!(
        "    <testcase classname=\"{class}\" name=\"{name}{number}\"{place}>{inner}</testcase>\n"
    )
}

/// Escapes text for XML. XML cannot hold most control characters in any form, so they are spelled
/// out.
pub fn escaped(text: &str) -> String {
    let text = printable(text);
    let escaped = text.chars().map(|c| match c {
        '&' | '<' | '>' | '"' | '\n' | '\t' | '[' => format!("&#{};", c as u32),
        '\u{fffe}' | '\u{ffff}' => c.escape_default().to_string(),
        _ => c.to_string(),
    });
    escaped.collect()
}
