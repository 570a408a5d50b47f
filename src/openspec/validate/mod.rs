//! The OpenSpec CLI's verdicts, each with a rule, a file and a line.

mod change;
pub(super) mod delta;
mod spec;
mod tasks;

use std::collections::HashMap;
use std::sync::Arc;

use crate::finding::rules::openspec as rule;
use crate::finding::{Finding, Level};
use crate::workspace::Error;

use super::Tree;
use super::parse::{Block, Keywords, MarkdownFile, Spec};

pub use change::change;
pub(super) use change::{misplaced_deltas, structure, wrapped_changes};
pub(super) use spec::{
    PLACEHOLDER, purpose_fault, spec as parsed_spec, structure as spec_structure,
};
pub(super) use tasks::task_groups;

/// The OpenSpec CLI's verdict. Pass the findings from before the project's `rules` change any
/// level.
pub fn is_valid(findings: &[Finding], strict: bool) -> bool {
    findings
        .iter()
        .all(|finding| finding.level < if strict { Level::Warning } else { Level::Error })
}

pub fn spec(tree: &Tree, id: &str) -> Vec<Finding> {
    match tree.spec(id) {
        Ok(None) => Vec::new(),
        Ok(Some(spec)) => saved_spec(&spec, tree.words).to_vec(),
        Err(error) => vec![unreadable(&tree.root.spec_path(id), &error)],
    }
}

pub(super) fn is_valid_spec(tree: &Tree, id: &str) -> bool {
    let spec = tree.spec(id);
    spec.is_ok_and(|spec| spec.is_none_or(|spec| is_valid(saved_spec(&spec, tree.words), false)))
}

fn saved_spec<'a>(spec: &'a Spec, words: Keywords) -> &'a [Finding] {
    spec.verdicts.validation.get_or_init(|| {
        let mut findings = parsed_spec(spec, words);
        if let Some(page) = spec.page.decoded_from_utf16() {
            findings.extend(parsed_spec(&Spec::parse(page, words), words));
        }
        findings
    })
}

fn unreadable(path: &str, error: &Error) -> Finding {
    rule::UNREADABLE.finding(error.to_string()).at(path, None)
}

/// Reports a UTF-16 file. The OpenSpec CLI cannot read one, so its other findings there would
/// mislead.
fn utf16(page: &MarkdownFile) -> Option<Finding> {
    page.is_utf16.then(|| {
        let finding =
            page.finding(&rule::UNREADABLE, 0, "this file is UTF-16, which OpenSpec cannot read");
        finding.hint("save it as UTF-8")
    })
}

/// Checks the requirements of a file that lacks the section for them. They are not reported as
/// misplaced, since that would only repeat the finding about the section.
fn sectionless_requirements(page: &Arc<MarkdownFile>, words: Keywords) -> Vec<Finding> {
    let mut findings = Vec::new();
    let mut seen = HashMap::new();
    for block in Block::all_in(page, page.all(), words) {
        let name = &block.name;
        let line = block.lines.start;
        findings.extend(statement(page, &block, words));
        if !block.has_scenario() {
            findings.push(missing_scenario(page, line, name));
        }
        if let Some(earlier) = seen.insert(name.clone(), line) {
            let message = format!("\"{name}\" is also the name of an earlier requirement");
            let finding = page.finding(&rule::DUPLICATE_REQUIREMENT, line, message);
            let finding = finding.related(page.place(earlier, "the earlier requirement"));
            findings.push(finding.about(name).hint("merge them, or rename one"));
        }
    }
    findings
}

/// Checks a requirement's statement, by the rules that specs and deltas share.
fn statement(page: &MarkdownFile, block: &Block, words: Keywords) -> Option<Finding> {
    let name = &block.name;
    let line = block.lines.start;
    let body = block.body();
    let finding = if body.is_empty() {
        page.finding(&rule::EMPTY_REQUIREMENT, line, format!("\"{name}\" has no statement"))
            .hint("under the header, say what the system SHALL do")
    } else if !words.has_keyword(&body) {
        page.finding(&rule::MISSING_KEYWORD, line, format!("\"{name}\" says neither SHALL nor MUST"))
            .hint("put one, in capitals, in the text under the header; `openspec.keywords` in specloom.yaml adds others")
    } else {
        return None;
    };
    Some(finding.about(name))
}

fn missing_scenario(page: &MarkdownFile, line: usize, name: &str) -> Finding {
    page.finding(&rule::MISSING_SCENARIO, line, format!("\"{name}\" has no scenario"))
        .about(name)
        .hint("add `#### Scenario: NAME`, with WHEN and THEN lines under it")
}
