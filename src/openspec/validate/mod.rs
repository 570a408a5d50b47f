//! The OpenSpec CLI's verdicts, each with a rule, a file and a line.

mod change;
pub(super) mod delta;
mod spec;
mod tasks;

use std::collections::HashSet;
use std::rc::Rc;

use crate::finding::rules::openspec as rule;
use crate::finding::{Finding, Level};
use crate::workspace::Error;

use super::Tree;
use super::parse::{Block, Keywords, MarkdownFile, Spec};

pub use change::change;
pub(super) use change::{misplaced_deltas, structure, wrapped_changes};
pub use delta::NO_DELTA_SECTION;
pub(super) use spec::{
    PLACEHOLDER, purpose_fault, spec as parsed_spec, structure as spec_structure,
};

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
        Ok(Some(spec)) => {
            let mut findings = parsed_spec(&spec, tree.words);
            if let Some(page) = decoded(tree, &spec.page) {
                findings.extend(parsed_spec(&Spec::parse(page, tree.words), tree.words));
            }
            findings
        }
        Err(error) => vec![unreadable(&super::tree::spec_path(id), &error)],
    }
}

pub(super) fn is_valid_spec(tree: &Tree, id: &str) -> bool {
    let judge = || is_valid(&spec(tree, id), false);
    match tree.spec(id) {
        Ok(Some(spec)) => *spec.verdicts.is_valid.get_or_init(judge),
        _ => judge(),
    }
}

fn unreadable(path: &str, error: &Error) -> Finding {
    rule::UNREADABLE.finding(error.to_string()).at(path, None)
}

/// Reports a UTF-16 file. The OpenSpec CLI cannot read one, so its other findings there would
/// mislead.
fn utf16(page: &MarkdownFile) -> Option<Finding> {
    page.is_utf16().then(|| {
        let finding =
            page.finding(&rule::UNREADABLE, 0, "this file is UTF-16, which OpenSpec cannot read");
        finding.hint("save it as UTF-8")
    })
}

/// The real text of a UTF-16 file, so that baselining its encoding does not hide its other faults.
fn decoded(tree: &Tree, page: &MarkdownFile) -> Option<MarkdownFile> {
    if !page.is_utf16() {
        return None;
    }
    Some(MarkdownFile::new(&page.path, &tree.view.peek_text(&page.path).ok()?))
}

/// Checks the requirements of a file that lacks the section for them. They are not reported as
/// misplaced, since that would only repeat the finding about the section.
fn sectionless_requirements(page: &Rc<MarkdownFile>, words: Keywords) -> Vec<Finding> {
    let mut findings = Vec::new();
    let mut seen = HashSet::new();
    for block in Block::all_in(page, page.all(), words) {
        let name = &block.name;
        let line = block.lines.start;
        findings.extend(statement(page, &block, words));
        if !block.has_scenario() {
            findings.push(missing_scenario(page, line, name));
        }
        if !seen.insert(name.clone()) {
            let message = format!("\"{name}\" is also the name of an earlier requirement");
            let finding = page.finding(&rule::DUPLICATE_REQUIREMENT, line, message);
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
