//! What makes the lines of a spec or a delta mean other than they seem to.

use crate::finding::Finding;
use crate::finding::rules::audit;
use crate::openspec::parse::{Page, Spec, Words};

pub fn spec_hazards<'a>(spec: &'a Spec, words: Words) -> &'a [Finding] {
    spec.verdicts.hazards.get_or_init(|| hazards(&spec.page, words))
}

pub fn hazards(page: &Page, words: Words) -> Vec<Finding> {
    let mut findings = Vec::new();
    if let Some(line) = page.unclosed_fence {
        let finding = page.finding(
            &audit::UNCLOSED_FENCE,
            line,
            "this code fence is never closed, so all that follows counts as code",
        );
        findings.push(finding.hint("close it with a line of as many backticks or tildes"));
    }
    if page.text(page.all()).contains("<!--") {
        let commented = page.commented();
        for (line, text) in page.unfenced(page.all()).filter(|(line, _)| commented[*line]) {
            if let Some(name) = words.header_name(text) {
                let message = format!(
                    "\"{name}\" is inside a comment, but OpenSpec counts it as a requirement"
                );
                findings.push(
                    page.finding(&audit::COMMENTED_REQUIREMENT, line, message)
                        .about(name)
                        .hint("delete it, or put it in a code fence"),
                );
            }
        }
    }
    if let Some(line) =
        page.all().find(|&line| page.is_damaged && page.line(line).contains('\u{fffd}'))
    {
        let finding = page.finding(
            &audit::ENCODING,
            line,
            "this line is not UTF-8, so a merge would garble it",
        );
        findings.push(finding.hint("save the file as UTF-8"));
    }
    findings
}
