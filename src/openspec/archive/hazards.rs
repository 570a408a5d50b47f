//! Finds text that makes a spec or a delta parse differently from how it looks, such as conflict
//! markers and unclosed code fences.

use std::collections::BTreeSet;
use std::sync::Arc;

use crate::finding::Finding;
use crate::finding::rules::audit;
use crate::openspec::change::METADATA;
use crate::openspec::parse::{Keywords, MarkdownFile, Spec};
use crate::openspec::{Change, Tree, schema};
use crate::text::markdown::conflict;

pub fn spec_hazards<'a>(spec: &'a Spec, words: Keywords) -> &'a [Finding] {
    spec.verdicts.hazards.get_or_init(|| hazards(&spec.page, words))
}

pub fn conflicts(page: &MarkdownFile) -> Vec<Finding> {
    let found = conflict::find(page.text(page.all()));
    let mut findings: Vec<Finding> = found
        .iter()
        .map(|conflict| audit::CONFLICT_MARKER.conflict(&page.path, conflict))
        .collect();
    if let Some(first) = findings.first_mut().filter(|_| page.path.ends_with("/spec.md")) {
        let offer = "until the file is added to git, `--fix` merges all but true conflicts";
        first.details.postscript = Some(offer.to_owned());
    }
    findings
}

/// The conflict markers in a change's documents other than its deltas, and in `config.yaml`.
pub fn change_conflicts(tree: &Tree, change: &Change) -> Arc<Vec<Finding>> {
    tree.traced(("conflicts", &change.id), change.version, |tree| find_conflicts(tree, change))
}

fn find_conflicts(tree: &Tree, change: &Change) -> Vec<Finding> {
    let artifacts = change.schema.iter().flat_map(|schema| &schema.artifacts);
    let mut files: BTreeSet<&str> = BTreeSet::from([METADATA]);
    for artifact in artifacts {
        files.extend(
            schema::matching(&artifact.generates, &change.files).into_iter().map(|file| &**file),
        );
    }
    files.extend(change.files.iter().map(String::as_str).filter(|file| file.ends_with(".md")));
    let mut findings = tree.settings.conflicts.clone();
    for path in files.into_iter().map(|file| change.path(file)) {
        if change.deltas.iter().all(|delta| delta.page.path != path)
            && let Ok(Some(page)) = tree.page(&path)
        {
            findings.extend(conflicts(&page));
        }
    }
    findings
}

pub fn hazards(page: &MarkdownFile, words: Keywords) -> Vec<Finding> {
    let mut findings = conflicts(page);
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
