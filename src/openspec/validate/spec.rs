//! The rules for one main spec.

use std::collections::HashMap;

use super::{missing_scenario, sectionless_requirements, statement, utf16};
use crate::finding::Finding;
use crate::finding::rules::openspec as rule;
use crate::openspec::parse::{Keywords, Spec, length, trim};

const MIN_PURPOSE_LENGTH: usize = 50;
const MAX_REQUIREMENT_LENGTH: usize = 500;

/// The two halves of the Purpose that archiving gives a new spec, with the change's id between.
pub const PLACEHOLDER: [&str; 2] =
    ["TBD - created by archiving change ", ". Update Purpose after archive."];

pub fn spec(spec: &Spec, words: Keywords) -> Vec<Finding> {
    let page = &spec.page;
    let other_words = "`openspec.headings` in specloom.yaml allows another word";
    if let Some(finding) = utf16(page) {
        return vec![finding];
    }
    // The OpenSpec CLI stops at a missing section. Continuing changes no verdict, and keeps a
    // baselined finding from hiding the rest of the file.
    let mut findings = Vec::new();
    let has_purpose = spec.purpose.as_ref().is_some_and(|purpose| !purpose.text.is_empty());
    let is_delta = || page.headings(page.all()).any(|heading| words.is_operation(heading.title));
    if !has_purpose {
        let (line, message) = match &spec.purpose {
            Some(purpose) => (purpose.lines.start - 1, "the Purpose section is empty"),
            None => (0, "this spec has no Purpose section"),
        };
        let hint = match is_delta() {
            true => "it is written as a delta; a main spec has `## Purpose` and `## Requirements`"
                .to_owned(),
            false => format!("say what this capability is for under `## Purpose`; {other_words}"),
        };
        findings.push(page.finding(&rule::MISSING_PURPOSE, line, message).hint(hint));
    }
    if spec.requirements.is_none() {
        // For a spec that is written as a delta, the Purpose finding has already named both
        // sections.
        if has_purpose || !is_delta() {
            let message = "this spec has no Requirements section";
            let hint = format!("put its requirements under `## Requirements`; {other_words}");
            findings.push(page.finding(&rule::MISSING_REQUIREMENTS, 0, message).hint(hint));
        }
        if has_purpose {
            findings.extend(purpose_fault(spec));
        }
        findings.extend(sectionless_requirements(page, words));
        return findings;
    }
    findings.extend(structure(spec, words));
    let requirements = spec.listed(words);
    if let Some(heading) = spec.requirements
        && requirements.is_empty()
    {
        let finding =
            page.finding(&rule::MISSING_REQUIREMENTS, heading, "this section has no requirement");
        findings.push(finding.hint("add `### Requirement: NAME`, or delete the spec"));
    }
    if has_purpose {
        findings.extend(purpose_fault(spec));
    }
    for requirement in requirements {
        let name = requirement.name;
        let line = requirement.line;
        if requirement.scenarios.is_empty() {
            let mut finding = missing_scenario(page, line, name);
            if words.header_name(page.line(line)).is_none() {
                finding = finding.hint("every heading here counts as a requirement; if this is none, make it bold text");
            }
            findings.push(finding);
        }
        if length(&requirement.text) > MAX_REQUIREMENT_LENGTH {
            let message = format!("\"{name}\" is over {MAX_REQUIREMENT_LENGTH} characters long");
            findings.push(
                page.finding(&rule::LONG_REQUIREMENT, line, message).about(name).hint("split it"),
            );
        }
    }
    findings.extend(spec.blocks.iter().filter_map(|block| statement(page, block, words)));
    findings
}

/// Reports the structural faults that make a spec unsafe to merge into.
pub fn structure(spec: &Spec, words: Keywords) -> Vec<Finding> {
    let page = &spec.page;
    // The CLI leaves a byte order mark in for these rules, so it sees no heading on the first line.
    let first = usize::from(page.has_bom);
    let section = spec.section.clone().filter(|section| section.start > first).unwrap_or_default();
    let mut findings = Vec::new();
    let mut seen = HashMap::new();
    for heading in page.headings(first..page.all().end) {
        let line = heading.line;
        if heading.level == 2 && words.is_operation(heading.title) {
            let finding = page.finding(
                &rule::DELTA_IN_SPEC,
                line,
                format!("`{}` belongs in a change", heading.title),
            );
            findings.push(
                finding.about(heading.title).hint("move what is under it to `## Requirements`"),
            );
        }
        let Some(name) = words.header_name(page.line(line)) else { continue };
        if !section.contains(&line) {
            let hint = match spec.section.as_ref().is_some_and(|section| section.contains(&line)) {
                true => {
                    "a byte order mark hides the first line's heading from OpenSpec; put a title above it"
                }
                false => {
                    "move it under `## Requirements`, or remove the `##` heading that ends that section"
                }
            };
            let message =
                format!("\"{name}\" is outside the Requirements section, so it does not count");
            findings.push(
                page.finding(&rule::MISPLACED_REQUIREMENT, line, message).about(name).hint(hint),
            );
        } else if let Some(earlier) = seen.insert(name, line) {
            let message =
                format!("\"{name}\" is also the name of the requirement on line {}", earlier + 1);
            findings.push(
                page.finding(&rule::DUPLICATE_REQUIREMENT, line, message)
                    .about(name)
                    .related(page.place(earlier, "the earlier requirement"))
                    .hint("merge them, or rename one"),
            );
        }
    }
    findings
}

/// Reports a Purpose that strict validation rejects as a placeholder or as too short.
pub fn purpose_fault(spec: &Spec) -> Option<Finding> {
    let page = &spec.page;
    let purpose = spec.purpose.as_ref()?;
    let prose: Vec<_> = page.unfenced(purpose.lines.clone()).collect();
    let line = prose
        .iter()
        .find(|(_, text)| !trim(text).is_empty())
        .map_or(purpose.lines.start - 1, |(line, _)| *line);
    let finding = if is_placeholder(trim(
        &prose.iter().map(|(_, text)| *text).collect::<Vec<_>>().join("\n"),
    )) {
        page.finding(&rule::PLACEHOLDER_PURPOSE, line, "the Purpose is still a placeholder")
    } else if length(&purpose.text) < MIN_PURPOSE_LENGTH {
        page.finding(
            &rule::SHORT_PURPOSE,
            line,
            format!("the Purpose is under {MIN_PURPOSE_LENGTH} characters long"),
        )
    } else {
        return None;
    };
    Some(finding.hint("say in a sentence or two what this capability is for"))
}

/// "TODO: later" is a placeholder, and the Spanish "Todo el sistema" is not.
fn is_placeholder(text: &str) -> bool {
    let starts_so = ["TBD", "TODO"].iter().any(|word| {
        let Some((start, rest)) = text.split_at_checked(word.len()) else { return false };
        let continues_word = rest.starts_with(|c: char| {
            c.is_alphanumeric() || c == '_' || ('\u{300}'..='\u{36f}').contains(&c)
        });
        let next = rest.trim_start_matches([' ', '\t']).chars().next();
        let stands_alone = next.is_none_or(|c| "\n:-–—.,;()[]{}".contains(c));
        (start == *word && !continues_word) || (start.eq_ignore_ascii_case(word) && stands_alone)
    });
    starts_so
        || text.split_once(PLACEHOLDER[0]).is_some_and(|(_, rest)| rest.contains(PLACEHOLDER[1]))
}
