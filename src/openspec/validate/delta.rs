//! The rules for one delta file.

use std::collections::{HashMap, HashSet};
use std::sync::Arc;

use super::{missing_scenario, sectionless_requirements, statement, utf16};
use crate::finding::Finding;
use crate::finding::rules::openspec as rule;
use crate::openspec::parse::{Block, Delta, Keywords, Rename, Spec, fold};
use crate::text::format::{count, quoted_list};

pub fn delta(delta: &Delta, words: Keywords) -> Vec<Finding> {
    let page = &delta.page;
    if let Some(finding) = utf16(page) {
        return vec![finding];
    }
    let mut findings = Vec::new();
    if let Some(line) = delta.first_heading()
        && delta.is_empty()
        && delta.unpaired.is_empty()
    {
        let finding =
            page.finding(&rule::EMPTY_DELTA, line, "no section of this delta names a requirement");
        findings.push(finding.hint("start each with `### Requirement: NAME`"));
    }
    if delta.sections.is_empty() {
        let message = "this file has no delta section, so nothing in it is merged";
        let finding = page.finding(&rule::EMPTY_DELTA, 0, message);
        findings.push(finding.hint(
            "put its requirements under `## ADDED Requirements`, or MODIFIED, REMOVED or RENAMED",
        ));
        findings.extend(sectionless_requirements(page, words));
        return findings;
    }
    for (label, named) in &delta.unpaired {
        let partner = if *label == "FROM" { "TO" } else { "FROM" };
        let finding = page.finding(
            &rule::UNPAIRED_RENAME,
            named.line,
            format!("this {label} has no {partner}"),
        );
        findings.push(
            finding.about(&named.name).hint("write a FROM line and then a TO line for each rename"),
        );
    }
    let is_outside = |line: &usize| {
        let next = delta.sections.partition_point(|(_, lines)| lines.end <= *line);
        delta.sections.get(next).is_none_or(|(_, lines)| !lines.contains(line))
    };
    for (line, text) in page.unfenced(page.all()) {
        if let Some(name) = words.header_name(text)
            && is_outside(&line)
        {
            let message = format!("\"{name}\" is outside every delta section, so it is not merged");
            findings.push(
                page.finding(&rule::UNMERGED_REQUIREMENT, line, message)
                    .about(name)
                    .hint("move it into one"),
            );
        }
    }
    for (_, block) in delta.blocks() {
        findings.extend(statement(page, block, words));
        if !block.has_scenario() {
            findings.push(missing_scenario(page, block.lines.start, &block.name));
        }
    }
    findings.extend(clashes(delta));
    findings
}

/// Reports each name that is given twice, within a section or across two.
fn clashes(delta: &Delta) -> Vec<Finding> {
    let of_blocks = |blocks: &'_ [Arc<Block>]| {
        blocks.iter().map(|block| (block.name.clone(), block.lines.start)).collect()
    };
    let of_renames =
        |pick: fn(&Rename) -> (String, usize)| delta.renamed.iter().map(pick).collect();
    let lists: [(&str, Vec<(String, usize)>); 5] = [
        ("ADDED", of_blocks(&delta.added)),
        ("MODIFIED", of_blocks(&delta.modified)),
        ("REMOVED", delta.removed.iter().map(|named| (named.name.clone(), named.line)).collect()),
        ("RENAMED FROM", of_renames(|rename| (rename.from.name.clone(), rename.from.line))),
        ("RENAMED TO", of_renames(|rename| (rename.to.name.clone(), rename.to.line))),
    ];
    let mut findings = Vec::new();
    for (label, names) in &lists {
        let mut seen = HashMap::new();
        for (name, line) in names {
            let Some(earlier) = seen.insert(name, *line) else { continue };
            let finding = delta.page.finding(
                &rule::DUPLICATE_REQUIREMENT,
                *line,
                format!("\"{name}\" is {label} twice"),
            );
            let finding = finding.related(delta.page.place(earlier, "the earlier entry"));
            findings.push(finding.about(name).hint("keep one"));
        }
    }
    let [added, modified, removed, from, to] = &lists;
    let keep_one = "keep one; to change a requirement, MODIFIED alone is enough";
    let pairs = [
        (modified, added, keep_one),
        (removed, added, keep_one),
        (removed, modified, keep_one),
        (modified, from, "use the new name under MODIFIED"),
        (added, to, "put it under MODIFIED, with the new name"),
        (removed, from, "keep one"),
    ];
    for ((label, names), (other_label, others), hint) in pairs {
        let is_loose = (*label, *other_label) == (removed.0, from.0);
        let key = |name: &str| if is_loose { fold(name) } else { name.to_owned() };
        let others: HashMap<_, _> = others.iter().map(|(name, line)| (key(name), *line)).collect();
        for (name, line) in names {
            let Some(&other) = others.get(&key(name)) else { continue };
            let message = format!("\"{name}\" is both {label} and {other_label}");
            findings.push(
                delta
                    .page
                    .finding(&rule::CONFLICTING_DELTAS, *line, message)
                    .about(name)
                    .related(delta.page.place(other, format!("{other_label} here")))
                    .hint(hint),
            );
        }
    }
    findings
}

pub fn dropped_scenarios(delta: &Delta, spec: &Spec, words: Keywords) -> Vec<Finding> {
    let renamed_away: HashSet<&String> = delta.renamed.iter().map(|one| &one.from.name).collect();
    let findings = delta
        .modified
        .iter()
        .filter(|block| !renamed_away.contains(&block.name))
        .filter_map(|block| {
            let current =
                spec.block(&block.name).or_else(|| spec.block(delta.former_name(&block.name)))?;
            let missing = delta.lost_scenarios(current, block, words);
            if missing.is_empty() {
                return None;
            }
            let message = format!(
                "\"{}\" lacks {} of the spec: {}",
                block.name,
                count(missing.len(), "scenario"),
                quoted_list(&missing)
            );
            let hint = "MODIFIED replaces the whole requirement; copy in what is missing";
            let finding = delta.page.finding(&rule::DROPPED_SCENARIO, block.lines.start, message);
            let mut finding = finding.related(current.scenario_places(&missing, words));
            let on_purpose = "if one goes on purpose, `specloom drop-scenario` records that";
            finding.details.postscript = Some(on_purpose.to_owned());
            Some(finding.about(&block.name).about(&missing.join(",")).hint(hint))
        });
    findings.collect()
}
