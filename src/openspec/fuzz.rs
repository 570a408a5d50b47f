//! The fuzzers' targets: properties that must hold for any spec and any delta.

use std::sync::Arc;
use std::sync::LazyLock;

use super::archive::hazards::spec_hazards;
use super::archive::merge::merge;
use super::archive::retire::first_other_content;
use super::archive::verdict::examine;
use super::parse::{Delta, Keywords, MarkdownFile, Spec, TaskFile};
use super::validate;
use crate::config::OpenSpecConfig;
use crate::finding::{Finding, Level};

/// The English keywords stay valid beside these, so one setting tests both kinds.
static WORDS: LazyLock<OpenSpecConfig> = LazyLock::new(|| {
    let headings =
        serde_json::json!({"requirement": ["Requirement", "要件"], "scenario": "Szenario"});
    let words = serde_json::json!({"headings": headings, "keywords": ["必須"]});
    serde_json::from_value(words).expect("the words are valid")
});

pub fn spec(input: &[u8]) {
    let words = Keywords(&WORDS);
    let spec = Spec::parse(MarkdownFile::from_bytes("spec.md", input), words);
    let page = &spec.page;
    assert_on(page, &validate::parsed_spec(&spec, words));
    assert_on(page, spec_hazards(&spec, words));
    assert!(spec.blocks.is_sorted_by(|a, b| a.lines.end <= b.lines.start));
    for block in &spec.blocks {
        assert!(spec.section.as_ref().is_some_and(|lines| lines.contains(&block.lines.start)));
        assert!(block.scenarios_missing_from(block, words).is_empty());
    }
    let file = TaskFile::parse(MarkdownFile::from_bytes("tasks.md", input));
    for task in &file.tasks {
        assert!(task.text.starts_with(task.number().unwrap_or_default()));
        assert!(!task.gist().starts_with(' '));
    }
    let lines = [first_other_content(&spec, words), file.first_list_item()];
    assert!(lines.iter().flatten().all(|line| page.all().contains(line)));
}

/// The input is a delta, a form feed, and the spec that it changes. Without a form feed the spec is
/// new.
pub fn delta(input: &[u8]) {
    let words = Keywords(&WORDS);
    let mut pages =
        input.splitn(2, |byte| *byte == b'\x0c').map(|part| MarkdownFile::from_bytes("", part));
    let delta = Delta::parse("x", pages.next().expect("a split has a first part"), words);
    let before = pages.next().map(|page| Arc::new(Spec::parse(page, words)));
    let mut merged = merge("c", &delta, before.clone(), words);
    let findings = &mut merged.findings;
    examine(&delta, before.as_deref(), &merged.draft, words, findings);
    findings.extend(validate::delta::delta(&delta, words));
    if let Some(spec) = &before {
        findings.extend(validate::delta::dropped_scenarios(&delta, spec, words));
    }
    assert_on(&delta.page, findings);
    let whole = merged.draft.whole(words);
    // A dry run relies on the abridged spec only if the old spec has no structural fault.
    if before.is_some_and(|spec| validate::spec_structure(&spec, words).is_empty()) {
        assert_eq!(errors(&merged.draft.abridged(words), words), errors(&whole, words));
    }
}

fn assert_on(page: &MarkdownFile, findings: &[Finding]) {
    for finding in findings {
        assert!(finding.line.is_some_and(|line| page.all().contains(&(line - 1))), "{finding:?}");
    }
}

/// Each error's message, and the text of its line.
pub(super) fn errors(spec: &Spec, words: Keywords) -> Vec<(String, Option<String>)> {
    let findings = validate::parsed_spec(spec, words).into_iter();
    let errors = findings.filter(|finding| finding.level == Level::Error);
    let text = |line: usize| spec.page.line(line - 1).to_owned();
    errors.map(|error| (error.message, error.line.map(text))).collect()
}
