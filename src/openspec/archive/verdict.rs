//! Decides whether a merged spec may be written, must be deleted, or stops the archive.

use std::cell::LazyCell;
use std::sync::Arc;

use super::draft::Draft;
use super::merge::Merged;
use super::retire::first_other_content;
use crate::finding::rules::{audit, openspec};
use crate::finding::{Finding, Level};
use crate::openspec::change::METADATA;
use crate::openspec::parse::{Delta, Heading, Keywords, Spec};
use crate::openspec::{Change, validate};

/// One delta merged into its spec, before the result is judged.
pub struct Attempt<'a> {
    pub delta: &'a Delta,
    pub before: Option<Arc<Spec>>,
    pub merged: Merged,
    /// The merged spec's validation errors that no finding explains yet.
    pub errors: Vec<Finding>,
}

/// The first fault that makes `spec` unsafe to merge into.
pub fn structural_fault<'a>(spec: &'a Spec, words: Keywords) -> Option<&'a Finding> {
    let first = || validate::spec_structure(spec, words).into_iter().next();
    spec.verdicts.structural_fault.get_or_init(first).as_ref()
}

/// Validates the merged spec as the OpenSpec CLI does before it writes one. Returns the errors that
/// are left for [`judge`].
pub fn examine(
    delta: &Delta,
    before: Option<&Spec>,
    draft: &Draft,
    words: Keywords,
    found: &mut Vec<Finding>,
) -> Vec<Finding> {
    let fault = before.and_then(|before| structural_fault(before, words));
    if let Some((before, error)) = before.zip(fault) {
        // Merging does not see a misplaced requirement, but calling it missing would mislead.
        let page = &before.page;
        let names = LazyCell::new(|| {
            let headers = page.unfenced(page.all()).filter_map(|(_, line)| words.header_name(line));
            headers.map(|name| format!(":{name}")).collect::<Vec<_>>()
        });
        found.retain(|finding| {
            let rules = [audit::MISSING_REQUIREMENT.name, audit::ALREADY_REMOVED.name];
            let is_misplaced = |name: &String| finding.key.ends_with(name);
            !(rules.contains(&&*finding.rule) && names.iter().any(is_misplaced))
        });
        found.push(invalid(delta, error));
        // All that the whole merged spec could still show is a stray heading.
        if inner_headings(delta, words).next().is_none() {
            return Vec::new();
        }
    }
    // A new spec is validated whole, because its Purpose is checked too and may run into its
    // requirements. So is a spec with a structural fault, which cannot be abridged.
    let after = match (before, fault) {
        (Some(_), None) => draft.abridged(words),
        _ => draft.whole(words),
    };
    let errors: Vec<Finding> =
        validate::parsed_spec(&after, words).into_iter().filter(is_error).collect();
    if before.is_none() && !after.blocks.is_empty() && validate::purpose_fault(&after).is_some() {
        let spec = &delta.spec;
        let message =
            format!("the new spec `{spec}` would get a Purpose that strict validation rejects");
        let hint = "add `## Purpose` to this file, with 50 characters or more of plain text";
        let line = delta.purpose.as_ref().map_or(0, |lines| lines.start - 1);
        found.push(delta.page.finding(&audit::PLACEHOLDER_PURPOSE, line, message).hint(hint));
    }
    let strays = stray_headings(delta, &after, &errors, words);
    if strays.is_empty() && fault.is_none() {
        return errors;
    }
    found.extend(strays);
    Vec::new()
}

/// Turns the remaining errors of `attempt` into findings. Returns whether the spec is to be
/// deleted.
pub fn judge(
    change: &Change,
    attempt: &Attempt,
    words: Keywords,
    found: &mut Vec<Finding>,
) -> bool {
    let Attempt { delta, before, merged, errors } = attempt;
    let (spec, Some(first)) = (&delta.spec, errors.first()) else { return false };
    // If an entry was refused or is malformed, the merged spec's errors only follow from that.
    let is_refused =
        |finding: &Finding| is_error(finding) && finding.rule != audit::STALE_BASE.name;
    let is_explained = found.iter().any(is_refused) || delta.is_empty();
    let is_empty = |error: &Finding| error.rule == openspec::MISSING_REQUIREMENTS.name;
    let is_only_empty = errors.len() == 1 && is_empty(first);
    if !is_explained && !is_only_empty {
        found.push(invalid(delta, first));
    }
    // Removing the last requirement is a fault of its own, whatever else is wrong.
    let removes_last =
        merged.counts.removed > 0 && delta.added.is_empty() && errors.iter().any(is_empty);
    if !removes_last && (is_explained || !is_only_empty) {
        return false;
    }
    let last = |hint: String| {
        delta
            .page
            .finding(
                &audit::LAST_REQUIREMENT,
                delta.first_heading().unwrap_or(0),
                format!("this leaves the spec `{spec}` with no requirement"),
            )
            .hint(hint)
    };
    found.push(match before.as_ref().map(|spec| first_other_content(spec, words)) {
        _ if !change.may_retire() => last(format!(
            "to delete the spec, set `retire_capabilities: true` in the change's {METADATA}"
        )),
        Some(_) if merged.counts.removed == 0 => invalid(delta, first),
        Some(Some(line)) => last(format!(
            "it is not deleted, as {}:{} holds more than requirements; move that first",
            delta.spec_path(),
            line + 1
        )),
        Some(None) | None => return true,
    });
    false
}

fn is_error(finding: &Finding) -> bool {
    finding.level == Level::Error
}

fn invalid(delta: &Delta, error: &Finding) -> Finding {
    let message = format!(
        "the spec `{}` would be invalid with this merged: {} ({})",
        delta.spec, error.message, error.rule
    );
    let finding =
        delta.page.finding(&audit::INVALID_SPEC, delta.first_heading().unwrap_or(0), message);
    finding.hint(format!("mend {}", delta.spec_path()))
}

/// The headings inside the delta's blocks that are at a requirement's level or above.
fn inner_headings<'a>(delta: &'a Delta, words: Keywords<'a>) -> impl Iterator<Item = Heading<'a>> {
    let page = &delta.page;
    let headings =
        delta.blocks().flat_map(|(_, block)| page.headings(block.lines.start + 1..block.lines.end));
    headings.filter(move |one| one.level <= 3 && words.header_name(page.line(one.line)).is_none())
}

/// Reports headings inside the delta's blocks that would count as requirements in the merged spec.
fn stray_headings(
    delta: &Delta,
    merged: &Spec,
    errors: &[Finding],
    words: Keywords,
) -> Vec<Finding> {
    let page = &delta.page;
    let lines = errors.iter().filter_map(|error| error.line);
    let faulted: Vec<&str> = lines.map(|line| merged.page.line(line - 1)).collect();
    let strays =
        inner_headings(delta, words).filter(|heading| faulted.contains(&page.line(heading.line)));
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
