//! `output: findings`. Models cannot count lines, so they quote, and the line is looked up.

use indexmap::IndexMap;
use serde::Deserialize;
use serde_json::{Value, json};

use crate::finding::{Finding, Level};
use crate::text::format::{shorten, single_spaced};
use crate::text::line_of;
use crate::workspace::{View, path};

/// A step's `rules`. If it has none, the model names the rule and the level of each finding.
pub type RuleLevels = IndexMap<String, Level>;

#[derive(Deserialize)]
struct ModelFindings {
    findings: Vec<ModelFinding>,
}

#[derive(Deserialize)]
struct ModelFinding {
    rule: Option<String>,
    level: Level,
    message: String,
    path: Option<String>,
    quote: Option<String>,
}

/// Written out, not generated, because every word of it is in the hash of recorded answers.
pub fn schema(levels: &RuleLevels) -> Value {
    let text = |description: &str| json!({"type": ["string", "null"], "description": description});
    let mut finding = json!({
        "type": "object",
        "properties": {
            "path": text("The file that the finding is in, from the project's root."),
            "quote": text("The words at fault, copied exactly from that file."),
            "rule": text("A short name for this kind of problem, such as `ambiguous`."),
            "message": {"type": "string", "minLength": 1, "description": "What is wrong, and why."},
            "level": {"type": "string", "enum": ["error", "warning", "note"]},
        },
        "required": ["message", "level"],
    });
    if let (false, Some(properties)) = (levels.is_empty(), finding["properties"].as_object_mut()) {
        properties.shift_remove("level");
        properties["rule"] = json!({"type": "string", "enum": Vec::from_iter(levels.keys())});
        finding["required"] = json!(["rule", "message"]);
    }
    let findings =
        json!({"type": "array", "items": finding, "description": "Empty if all is well."});
    json!({"type": "object", "properties": {"findings": findings}, "required": ["findings"]})
}

/// Gives each finding of an answer the level of its rule. Where there is one rule, every finding is
/// under it, whatever the model called it.
pub fn set_levels(answer: &mut Value, levels: &RuleLevels) {
    let findings = answer.get_mut("findings").and_then(Value::as_array_mut);
    for finding in findings.into_iter().flatten().filter_map(Value::as_object_mut) {
        let named = finding.get("rule").and_then(Value::as_str);
        let rule = match levels.len() {
            1 => levels.first(),
            _ => named.and_then(|name| levels.get_key_value(name)),
        };
        if let Some((rule, level)) = rule {
            finding.extend([("rule".into(), json!(rule)), ("level".into(), json!(level))]);
        }
    }
}

/// The findings, and a complaint for each whose quote does not stand once in its file.
/// `origin` is the step and item that asked.
pub fn complete(
    answer: Value,
    view: &View,
    origin: &str,
) -> Result<(Vec<Finding>, Vec<String>), String> {
    let ModelFindings { findings } =
        serde_json::from_value(answer).map_err(|error| error.to_string())?;
    let mut misquoted = Vec::new();
    let findings = findings.into_iter().map(|draft| {
        let quote = shorten(draft.quote.as_deref().unwrap_or_default(), 80).into_owned();
        let (finding, is_repeated) = draft.complete(view, origin);
        let file = finding.path.as_deref().unwrap_or("any file that you named");
        if finding.unverified {
            misquoted.push(format!("\"{quote}\" is not in `{file}`"));
        } else if is_repeated {
            misquoted.push(format!(
                "\"{quote}\" stands more than once in `{file}`, so add the words around it"
            ));
        }
        finding
    });
    Ok((findings.collect(), misquoted))
}

impl ModelFinding {
    /// One finding, and whether its quote is found on several lines.
    fn complete(self, view: &View, origin: &str) -> (Finding, bool) {
        let given = |field: Option<String>| field.filter(|text| !text.trim().is_empty());
        let rule = given(self.rule).unwrap_or_else(|| "model/finding".into());
        let mut finding = Finding::new(self.level, rule, self.message);
        let quote = given(self.quote).map(|quote| single_spaced(&quote));
        let mut lines = Vec::new();
        if let Some(written) = given(self.path) {
            let path = path::normalize(&written).unwrap_or(written);
            if let (Some(quote), Ok(text)) = (&quote, view.peek_text(&path)) {
                lines = lines_with(&text, quote);
            }
            finding = finding.at(&path, lines.first().copied());
        }
        finding.unverified = quote.is_some() && finding.line.is_none();
        // With no place or quote to tell it by, the baseline would hide any other finding as this one.
        if finding.path.is_none() {
            finding = finding.about(origin);
        }
        let subject = quote.unwrap_or_else(|| single_spaced(&finding.message));
        (finding.about(&subject), lines.first() != lines.last())
    }
}

/// Where the quote starts, however the file wraps it, stresses its words or curls its quote marks.
fn lines_with(text: &str, quote: &str) -> Vec<usize> {
    let pattern = quote.chars().map(|c| match c {
        ' ' => r"[*`]*\s+[*`]*".to_owned(),
        '\'' | '‘' | '’' => "['‘’]".to_owned(),
        '"' | '“' | '”' => "[\"“”]".to_owned(),
        _ => regex::escape(&c.to_string()),
    });
    let Ok(pattern) = regex::Regex::new(&pattern.collect::<String>()) else { return Vec::new() };
    pattern.find_iter(text).map(|found| line_of(text, found.start())).collect()
}
