//! Renders a list of findings for the terminal. The most severe come last, nearest the prompt.

use anstyle::Style;

use super::{Finding, Level, render};
use crate::text::format::{count, printable, shorten};

/// A list of up to this many findings shows each in full. A longer list is grouped by rule.
const MAX_IN_FULL: usize = 10;
const MAX_LINES_OF_ERRORS: usize = 20;
const MAX_LINES_OF_OTHERS: usize = 5;

/// Renders the findings of level `least` and above. With `whole`, no group is shortened.
pub fn listing(findings: &[Finding], least: Level, whole: bool) -> String {
    let mut shown: Vec<&Finding> =
        findings.iter().filter(|finding| finding.level >= least).collect();
    if shown.len() <= MAX_IN_FULL {
        shown.sort_by_key(|finding| finding.level);
        return shown
            .into_iter()
            .map(|finding| render(finding) + "\n")
            .collect::<Vec<_>>()
            .join("\n");
    }
    shown.sort_by_key(|finding| (finding.level, &finding.rule));
    let groups = shown.chunk_by(|a, b| (a.level, &a.rule) == (b.level, &b.rule));
    groups.map(|findings| group(findings, whole)).collect::<Vec<_>>().join("\n")
}

/// Renders the findings of one rule: the first in full, and the rest on a line each.
fn group(findings: &[&Finding], whole: bool) -> String {
    let [first, rest @ ..] = findings else { return String::new() };
    let (bold, dim) = (Style::new().bold(), Style::new().dimmed());
    let mut text = render(first) + "\n";
    if !rest.is_empty() {
        text += &format!("{bold}and {} more of {}:{bold:#}\n", rest.len(), printable(&first.rule));
    }
    let most = if first.level == Level::Error { MAX_LINES_OF_ERRORS } else { MAX_LINES_OF_OTHERS };
    let listed = if whole || rest.len() <= most + 1 { rest.len() } else { most };
    for finding in &rest[..listed] {
        let place = printable(&finding.place_prefix()).into_owned();
        text += &format!("  {place}{}\n", finding.headline().replace('\n', " "));
        // A hint that differs from the first one's is about this finding, such as the name it meant.
        if let Some(hint) = finding.hint.as_ref().filter(|hint| Some(*hint) != first.hint.as_ref())
        {
            let hint = if whole {
                hint.replace('\n', "\n      ")
            } else {
                shorten(&hint.replace('\n', " "), 160).into_owned()
            };
            text += &format!("      {dim}{}{dim:#}\n", printable(&hint));
        }
    }
    if listed < rest.len() {
        text += &format!(
            "  {dim}{} not shown; --verbose lists all{dim:#}\n",
            count(rest.len() - listed, "other")
        );
    }
    text
}
