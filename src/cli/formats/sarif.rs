//! SARIF 2.1.0, for code scanning.

use std::collections::{BTreeSet, HashMap};

use serde_json::{Value, json};

use super::{ReportView, full_text};
use crate::answers::Key;
use crate::finding::Finding;
use crate::finding::rules::{self, Rule};
use crate::text::format::{percent_encoded, printable};

const SCHEMA: &str =
    "https://docs.oasis-open.org/sarif/sarif/v2.1.0/errata01/os/schemas/sarif-schema-2.1.0.json";

pub(super) fn log(outcome: &ReportView) -> Value {
    let rules: BTreeSet<&str> = outcome.findings.iter().map(|finding| &*finding.rule).collect();
    let mut occurrences: HashMap<&str, usize> = HashMap::new();
    let results = outcome.findings.iter().map(|finding| {
        let occurrence = occurrences.entry(&finding.key).or_default();
        *occurrence += 1;
        let mut result = located(finding);
        result["ruleId"] = json!(finding.rule);
        result["ruleIndex"] = json!(rules.range(..&*finding.rule).count());
        let fingerprint = format!("{}:{occurrence}", Key::of(&finding.key));
        // GitHub reads only `primaryLocationLineHash`, to tell which alerts it has seen before.
        result["partialFingerprints"] =
            json!({"specloomKey/v1": fingerprint, "primaryLocationLineHash": fingerprint});
        result
    });
    let skipped = outcome.skipped().map(|(id, reason)| {
        json!({"level": "note", "message": message(&format!("step `{id}` was skipped: {reason}"))})
    });
    let notifications: Value = outcome.faults.iter().map(located).chain(skipped).collect();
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
            "automationDetails": {"id": format!("specloom/{}/", outcome.report.workflow)},
            "invocations": [{
                "executionSuccessful": outcome.faults.is_empty(),
                "toolExecutionNotifications": notifications,
            }],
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
    let uri = finding.path.as_deref().map_or_else(|| ".".into(), |path| percent_encoded(path, "/"));
    // GitHub requires a region too, so a finding about a whole file is put on its first line.
    let place = json!({
        "artifactLocation": {"uri": uri, "uriBaseId": "%SRCROOT%"},
        "region": {"startLine": finding.line.unwrap_or(1).max(1)},
    });
    json!({
        "level": finding.level,
        "message": message(&full_text(finding)),
        "locations": [{"physicalLocation": place}],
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
