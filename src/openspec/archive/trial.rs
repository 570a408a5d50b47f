//! An archive worked out in memory. `audit` reports what it finds, and `archive` refuses on it, so
//! the two cannot disagree.

use std::cell::LazyCell;
use std::collections::HashMap;
use std::rc::Rc;

use super::base::{Bases, Record};
use super::draft::Draft;
use super::merge::{Counts, Merged, merge};
use super::retire::first_other_content;
use crate::finding::rules::{audit, openspec};
use crate::finding::{Finding, Level};
use crate::openspec::change::METADATA;
use crate::openspec::parse::{Delta, Page, Spec, Words};
use crate::openspec::tree::{ARCHIVE, CLI_LOCK, spec_path};
use crate::openspec::{Change, Tree, validate};
use crate::text::date;

/// Specs as other changes would leave them, by id.
pub type Assumed = HashMap<String, Rc<Spec>>;

pub struct Trial {
    pub specs: Vec<Outcome>,
    /// Any error stops the archive.
    pub findings: Vec<Finding>,
}

pub struct Outcome {
    pub id: String,
    pub before: Option<Rc<Spec>>,
    /// None for a spec that is retired, or never comes to be.
    pub after: Option<Draft>,
    pub counts: Counts,
}

/// Without `bases`, the change may replace text that is newer than itself.
pub fn trial(tree: &Tree, change: &Change, assumed: &Assumed, bases: Option<&Bases>) -> Trial {
    let mut findings = obstacles(tree, change);
    let record = LazyCell::new(|| Record::load(tree, change));
    let mut specs = Vec::new();
    for delta in &change.deltas {
        let before = match assumed
            .get(&delta.spec)
            .map_or_else(|| tree.spec(&delta.spec), |spec| Ok(Some(spec.clone())))
        {
            Ok(before) => before,
            Err(error) => {
                findings.push(
                    audit::INVALID_SPEC
                        .finding(error.to_string())
                        .at(&spec_path(&delta.spec), None),
                );
                continue;
            }
        };
        let mut merged = merge(&change.id, delta, before.clone(), tree.words);
        let mut found = std::mem::take(&mut merged.findings);
        found.extend(hazards(&delta.page, tree.words));
        if let Some(spec) = &before {
            let hazards = spec_hazards(spec, tree.words).iter();
            found.extend(
                hazards.filter(|one| one.rule != audit::COMMENTED_REQUIREMENT.name).cloned(),
            );
            found.extend(bases.iter().flat_map(|bases| bases.stale(change, &record, delta, spec)));
        }
        let is_retired = judge(change, delta, before.as_deref(), &merged, tree.words, &mut found);
        findings.extend(found);
        let after = (!is_retired).then_some(merged.draft);
        specs.push(Outcome { id: delta.spec.clone(), before, after, counts: merged.counts });
    }
    Trial { specs, findings }
}

pub fn destination(change: &Change) -> String {
    let id = &change.id;
    let is_dated = id.get(..10).is_some_and(date::is_shaped_like_one) && id[10..].starts_with('-');
    if is_dated { format!("{ARCHIVE}/{id}") } else { format!("{ARCHIVE}/{}-{id}", date::today()) }
}

/// What stands in the way whatever the specs say.
fn obstacles(tree: &Tree, change: &Change) -> Vec<Finding> {
    let errors = validate::structure(tree, change)
        .into_iter()
        .filter(|finding| finding.level == Level::Error);
    let restated = errors.map(|error| {
        let message =
            format!("`{}` cannot be archived: {} ({})", change.id, error.message, error.rule);
        let key = format!("{}:{}", audit::INVALID_CHANGE.name, error.key);
        Finding { rule: audit::INVALID_CHANGE.name.into(), message, key, ..error }
    });
    let mut findings: Vec<Finding> = restated.collect();
    let destination = destination(change);
    let in_the_way = [
        tree.view
            .exists(&destination)
            .then_some((&*destination, "rename this change, or that folder")),
        tree.is_locked()
            .then_some((CLI_LOCK, "the OpenSpec CLI is archiving; if it is not, delete that file")),
    ];
    for (path, hint) in in_the_way.into_iter().flatten() {
        let finding = audit::UNMOVABLE
            .finding(format!("`{}` cannot be archived, as `{path}` exists", change.id));
        findings.push(finding.at(&change.front_page(), Some(1)).hint(hint));
    }
    findings
}

pub fn spec_hazards<'a>(spec: &'a Spec, words: Words) -> &'a [Finding] {
    spec.verdicts.hazards.get_or_init(|| hazards(&spec.page, words))
}

/// What makes the lines of a spec or a delta mean other than they seem to.
fn hazards(page: &Page, words: Words) -> Vec<Finding> {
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

/// Checks the merged spec as the CLI does before it writes one. Returns whether it is to be deleted.
fn judge(
    change: &Change,
    delta: &Delta,
    before: Option<&Spec>,
    merged: &Merged,
    words: Words,
    found: &mut Vec<Finding>,
) -> bool {
    let is_error = |finding: &Finding| finding.level == Level::Error;
    let (spec, heading) =
        (&delta.spec, delta.sections.first().map_or(0, |(_, lines)| lines.start - 1));
    let invalid = |error: &Finding| {
        let message = format!(
            "the spec `{spec}` would be invalid with this merged: {} ({})",
            error.message, error.rule
        );
        delta
            .page
            .finding(&audit::INVALID_SPEC, heading, message)
            .hint(format!("mend {}", spec_path(spec)))
    };
    let fault = before.and_then(|before| {
        let first = || validate::spec_structure(before, words).into_iter().next();
        before.verdicts.structural_fault.get_or_init(first).as_ref()
    });
    if let Some(error) = fault {
        // Its requirements are not where merging looks, so to say that they are missing would mislead.
        found.retain(|finding| {
            ![audit::MISSING_REQUIREMENT.name, audit::ALREADY_REMOVED.name]
                .contains(&&*finding.rule)
        });
        found.push(invalid(error));
        return false;
    }
    // A new spec's Purpose is judged too, and may run on into its requirements.
    let after = match before {
        Some(_) => merged.draft.abridged(words),
        None => merged.draft.whole(words),
    };
    let errors: Vec<Finding> =
        validate::parsed_spec(&after, words).into_iter().filter(is_error).collect();
    let Some(first) = errors.first() else {
        if before.is_none() && validate::purpose_fault(&after).is_some() {
            let message =
                format!("the new spec `{spec}` would get a Purpose that strict validation rejects");
            let hint = "add `## Purpose` to this file, with 50 characters or more of plain text";
            found.push(
                delta
                    .page
                    .finding(
                        &audit::PLACEHOLDER_PURPOSE,
                        delta.purpose.as_ref().map_or(0, |lines| lines.start - 1),
                        message,
                    )
                    .hint(hint),
            );
        }
        return false;
    };
    let strays = stray_headings(delta, &after, &errors, words);
    if !strays.is_empty() {
        found.extend(strays);
        return false;
    }
    // With an entry refused or malformed, what is left of the spec says nothing new.
    if found.iter().any(is_error) || delta.is_empty() {
        return false;
    }
    if errors.len() > 1 || first.rule != openspec::MISSING_REQUIREMENTS.name {
        found.push(invalid(first));
        return false;
    }
    let last = |hint: String| {
        delta
            .page
            .finding(
                &audit::LAST_REQUIREMENT,
                heading,
                format!("this leaves the spec `{spec}` with no requirement"),
            )
            .hint(hint)
    };
    found.push(match before.map(|spec| first_other_content(spec, words)) {
        _ if !change.may_retire() => last(format!(
            "to delete the spec, set `retire_capabilities: true` in the change's {METADATA}"
        )),
        Some(_) if merged.counts.removed == 0 => invalid(first),
        Some(Some(line)) => last(format!(
            "it is not deleted, as {}:{} holds more than requirements; move that first",
            spec_path(spec),
            line + 1
        )),
        Some(None) | None => return true,
    });
    false
}

/// Headings of the delta that come along with a block, and count in the spec as requirements.
fn stray_headings(delta: &Delta, merged: &Spec, errors: &[Finding], words: Words) -> Vec<Finding> {
    let page = &delta.page;
    let lines = errors.iter().filter_map(|error| error.line);
    let faulted: Vec<&str> = lines.map(|line| merged.page.line(line - 1)).collect();
    let headings =
        delta.blocks().flat_map(|(_, block)| page.headings(block.lines.start + 1..block.lines.end));
    let strays = headings.filter(|heading| {
        let text = page.line(heading.line);
        heading.level <= 3 && words.header_name(text).is_none() && faulted.contains(&text)
    });
    let findings = strays.map(|heading| {
        let message = format!(
            "in the spec, \"{}\" would count as a requirement with no scenario",
            heading.title
        );
        page.finding(&audit::STRAY_HEADING, heading.line, message)
            .about(heading.title)
            .hint("delete this heading, or make it bold text")
    });
    findings.collect()
}
