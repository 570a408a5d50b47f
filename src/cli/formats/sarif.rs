//! SARIF 2.1.0, for code scanning.

use std::collections::{BTreeMap, BTreeSet, HashMap};

use serde_json::{Value, json};

use super::{ReportView, full_text};
use crate::answers::Key;
use crate::finding::rules::{self, Rule};
use crate::finding::{Finding, Fix, Related};
use crate::text::FileRange;
use crate::text::format::{percent_encoded, printable};

const SCHEMA: &str =
    "https://docs.oasis-open.org/sarif/sarif/v2.1.0/errata01/os/schemas/sarif-schema-2.1.0.json";

pub(super) fn log(view: &ReportView) -> Value {
    let rules: BTreeSet<&str> = view.findings.iter().map(|finding| &*finding.rule).collect();
    let mut occurrences: HashMap<&str, usize> = HashMap::new();
    let results = view.findings.iter().map(|finding| {
        let occurrence = occurrences.entry(&finding.key).or_default();
        *occurrence += 1;
        let mut result = located(finding);
        result["ruleId"] = json!(finding.rule);
        result["ruleIndex"] = json!(rules.range(..&*finding.rule).count());
        let details = &finding.details;
        if !details.related.is_empty() {
            result["relatedLocations"] = details.related.iter().enumerate().map(related).collect();
        }
        // SARIF has no way to say that a file moves.
        if let Some(suggested) = details.fix.as_ref().filter(|fix| fix.moves.is_empty()) {
            result["fixes"] = json!([fix(suggested)]);
        }
        let fingerprint = format!("{}:{occurrence}", Key::of(&finding.key));
        // GitHub reads only `primaryLocationLineHash`, to tell which alerts it has seen before.
        result["partialFingerprints"] =
            json!({"specloomKey/v1": fingerprint, "primaryLocationLineHash": fingerprint});
        result
    });
    let skipped = view.skipped().map(|(id, reason)| {
        json!({"level": "note", "message": message(&format!("step `{id}` was skipped: {reason}"))})
    });
    let notifications: Value = view.faults.iter().map(located).chain(skipped).collect();
    json!({
        "$schema": SCHEMA,
        "version": "2.1.0",
        "runs": [{
            "tool": {"driver": {
                "name": "specloom",
                "version": env!("CARGO_PKG_VERSION"),
                "rules": rules.iter().map(|id| descriptor(id)).collect::<Value>(),
            }},
            // With an id for each workflow, uploading one's results does not close another's
            // alerts.
            "automationDetails": {"id": format!("specloom/{}/", view.report.workflow)},
            "invocations": [{
                "executionSuccessful": view.faults.is_empty(),
                "toolExecutionNotifications": notifications,
            }],
            "columnKind": "unicodeCodePoints",
            "results": results.collect::<Value>(),
        }],
    })
}

/// Describes a rule. GitHub requires all three texts, so a rule that is not built in gets them too.
fn descriptor(id: &str) -> Value {
    let Some(rule) = rules::named(id) else {
        let description = message(&format!("A finding of the rule {}.", printable(id)));
        return json!({
            "id": id,
            "shortDescription": message(&printable(id)),
            "fullDescription": description,
            "help": message("The finding's message says what is wrong."),
        });
    };
    let Rule { meaning, reason, fix, .. } = rule;
    let mut help = message(&format!("{meaning} {reason}\nFix: {fix}"));
    help["markdown"] = json!(escape_braces(&rule.help()));
    json!({
        "id": id,
        "shortDescription": message(rule.summary()),
        "fullDescription": message(&format!("{meaning} {reason}")),
        "help": help,
        "defaultConfiguration": match rule.default {
            Some(level) => json!({"level": level}),
            None => json!({"enabled": false}),
        },
    })
}

/// The level, message and location, which a result and a notification have in common.
fn located(finding: &Finding) -> Value {
    // GitHub refuses a whole log in which one result has no place, so the root stands in for it.
    let artifact = artifact(finding.path.as_deref().unwrap_or("."));
    // GitHub requires a region too, so a finding about a whole file is put on its first line.
    let region = match &finding.details.range {
        Some(range) => region(range),
        None => json!({"startLine": finding.line.unwrap_or(1).max(1)}),
    };
    let place = json!({"artifactLocation": artifact, "region": region});
    json!({
        "level": finding.level,
        "message": message(&full_text(finding)),
        "locations": [{"physicalLocation": place}],
    })
}

fn artifact(path: &str) -> Value {
    json!({"uri": percent_encoded(path, "/"), "uriBaseId": "%SRCROOT%"})
}

fn region(FileRange { start, end }: &FileRange) -> Value {
    json!({
        "startLine": start.line,
        "startColumn": start.column,
        "endLine": end.line,
        "endColumn": end.column,
    })
}

fn related((id, place): (usize, &Related)) -> Value {
    let location =
        json!({"artifactLocation": artifact(&place.path), "region": region(&place.range)});
    json!({"id": id, "message": message(&printable(&place.message)), "physicalLocation": location})
}

fn fix(fix: &Fix) -> Value {
    // SARIF wants each file named once.
    let mut by_path: BTreeMap<&str, Vec<Value>> = BTreeMap::new();
    for edit in &fix.edits {
        let replacement =
            json!({"deletedRegion": region(&edit.range), "insertedContent": {"text": edit.text}});
        by_path.entry(&edit.path).or_default().push(replacement);
    }
    let changes = by_path.into_iter().map(|(path, replacements)| {
        json!({"artifactLocation": artifact(path), "replacements": replacements})
    });
    json!({
        "description": message(&printable(&fix.message)),
        "artifactChanges": changes.collect::<Value>(),
        "properties": {"safety": fix.safety},
    })
}

/// A plain-text message. SARIF would read brackets before a parenthesis as a link.
fn message(text: &str) -> Value {
    let mut text = escape_braces(text);
    if text.contains("](") {
        text = text.replace('\\', "\\\\").replace('[', "\\[").replace(']', "\\]");
    }
    json!({"text": text})
}

/// SARIF would read single braces as placeholders.
fn escape_braces(text: &str) -> String {
    text.replace('{', "{{").replace('}', "}}")
}
