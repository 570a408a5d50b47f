//! SARIF 2.1.0, for code scanning.

use std::collections::{BTreeSet, HashMap};

use serde_json::{Value, json};

use super::{ReportView, full_text};
use crate::answers::Key;
use crate::finding::Finding;
use crate::text::format::percent_encoded;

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
        result["partialFingerprints"] =
            json!({"specloomKey/v1": format!("{}:{occurrence}", Key::of(&finding.key))});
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
                "rules": rules.iter().map(|id| json!({"id": id})).collect::<Value>(),
            }},
            // Keeps one workflow's upload from closing another's alerts.
            "automationDetails": {"id": format!("specloom/{}/", outcome.report.workflow)},
            "invocations": [{
                "executionSuccessful": outcome.faults.is_empty(),
                "toolExecutionNotifications": notifications,
            }],
            "results": results.collect::<Value>(),
        }],
    })
}

fn located(finding: &Finding) -> Value {
    // GitHub refuses a whole log in which one result has no place, so the root stands in for it.
    let uri = finding.path.as_deref().map_or_else(|| ".".into(), |path| percent_encoded(path, "/"));
    let mut place = json!({"artifactLocation": {"uri": uri, "uriBaseId": "%SRCROOT%"}});
    if let Some(line) = finding.line.filter(|line| *line > 0) {
        place["region"] = json!({"startLine": line});
    }
    json!({
        "level": finding.level,
        "message": message(&full_text(finding)),
        "locations": [{"physicalLocation": place}],
    })
}

/// Braces would be read as placeholders, and brackets before a parenthesis as a link.
fn message(text: &str) -> Value {
    let text = text.replace('{', "{{").replace('}', "}}");
    let text = match text.contains("](") {
        true => text.replace('\\', "\\\\").replace('[', "\\[").replace(']', "\\]"),
        false => text,
    };
    json!({"text": text})
}
