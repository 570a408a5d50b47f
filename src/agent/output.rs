//! What a model step must answer with, and reading that from a reply.

use serde_json::{Value, json};

use super::{Rejection, RuleLevels, findings};
use crate::config::Rules;
use crate::finding::{Finding, Findings};
use crate::llm::reasoning;
use crate::text::schema::{self, Validator};
use crate::tools::{Failure, ToolContext, ToolOutput};

pub enum Output {
    Text,
    Findings(Validator, RuleLevels),
    Json(Validator),
}

impl Output {
    pub fn findings(levels: RuleLevels) -> Result<Self, String> {
        Ok(Self::Findings(Validator::new(findings::schema(&levels))?, levels))
    }

    /// The step's `rules`, if it has any.
    pub fn levels(&self) -> Option<&RuleLevels> {
        match self {
            Self::Findings(_, levels) if !levels.is_empty() => Some(levels),
            _ => None,
        }
    }

    /// The step's output, had the model answered with `stub`.
    pub fn read_stub(&self, stub: &Value, call: ToolContext) -> Result<ToolOutput, Failure> {
        let text = match (self, stub) {
            (Self::Text, Value::String(text)) => text.clone(),
            (Self::Text, Value::Array(_) | Value::Object(_)) => {
                return Err(Failure::refused("the step has no `output`, so it gives text"));
            }
            _ => stub.to_string(),
        };
        let accepted =
            self.read(&text, call).map_err(|rejection| Failure::refused(rejection.why))?;
        Ok(accepted.into_output(&call.config().rules))
    }

    /// What the model is asked for.
    pub(super) fn schema(&self) -> Option<&Value> {
        match self {
            Self::Text => None,
            Self::Findings(validator, _) | Self::Json(validator) => Some(validator.schema()),
        }
    }

    /// What later steps get.
    pub fn result_schema(&self) -> Value {
        match self {
            Self::Text => json!({"type": "string"}),
            Self::Findings(..) => schema::for_output::<Findings>(),
            Self::Json(validator) => validator.schema().clone(),
        }
    }

    /// The sentences that tell the model the answer's form. Servers that enforce a schema do not
    /// show it to the model, and some do not enforce it.
    pub(super) fn instruction(&self) -> Option<String> {
        let schema = self.schema()?;
        Some(format!(
            "Your final answer must be only JSON that matches this JSON Schema:\n{schema}"
        ))
    }

    /// The answer in `text`, less any reasoning. A rejection goes back to the model.
    pub(super) fn read(&self, text: &str, call: ToolContext) -> Result<Accepted, Rejection> {
        let answer = reasoning::strip(text).text;
        let malformed = |why: String| Rejection { why, needs_tools: false };
        let data = |value| Accepted {
            value,
            as_given: Value::Null,
            findings: None,
            misquoted: Vec::new(),
        };
        let (Self::Findings(validator, _) | Self::Json(validator)) = self else {
            return match (text.trim(), answer.trim()) {
                ("", _) => Err(malformed("it is empty".into())),
                (_, "") => Err(malformed("it has only reasoning, and no answer after it".into())),
                _ => Ok(data(answer.into())),
            };
        };
        let mut value = json_in(text, &answer).map_err(malformed)?;
        if let Some(levels) = self.levels() {
            findings::set_levels(&mut value, levels);
        }
        validator.validate(&value).map_err(malformed)?;
        if let Self::Json(_) = self {
            return Ok(data(value));
        }
        let (findings, misquoted) =
            findings::complete(value.clone(), call.view, &call.origin.path_without_rounds())
                .map_err(malformed)?;
        // The words may say that nothing could be checked, which must not pass for all being well.
        if findings.is_empty() && has_prose(&answer) {
            return Err(malformed("it has words beside an empty list; send the JSON alone, and only if you have checked and found nothing".into()));
        }
        Ok(Accepted {
            value: json!({"findings": findings}),
            as_given: value,
            findings: Some(findings),
            misquoted,
        })
    }
}

/// An answer of the right form. Its findings are reported only once it has passed `check` too.
pub(super) struct Accepted {
    pub value: Value,
    /// For findings, the answer in the form in which the model gives it.
    pub as_given: Value,
    findings: Option<Vec<Finding>>,
    misquoted: Vec<String>,
}

impl Accepted {
    /// A flaw that is worth another attempt. The answer stands if no attempt is left.
    pub fn complaint(&self) -> Option<String> {
        let remedy = "copy each quote exactly from its file, or drop a finding that the file does not bear out";
        (!self.misquoted.is_empty()).then(|| format!("{}; {remedy}", self.misquoted.join("; ")))
    }

    /// The step's output, with any findings at the project's rule levels.
    pub fn into_output(self, rules: &Rules) -> ToolOutput {
        let Some(mut findings) = self.findings else { return self.value.into() };
        rules.apply(&mut findings);
        let value = json!({"findings": findings});
        ToolOutput { findings, ..value.into() }
    }
}

fn has_prose(answer: &str) -> bool {
    let bare = answer.trim().trim_matches('`').trim_start_matches("json").trim();
    !(bare.starts_with('{') && bare.ends_with('}'))
}

/// The one JSON value in `answer`, which may have a code fence or a few words around it. The error
/// is about the whole `text`, reasoning included, because recorded conversations hold those words.
fn json_in(text: &str, answer: &str) -> Result<Value, String> {
    let whole = serde_json::from_str(text);
    let between = |opener, closer| answer.get(answer.find(opener)?..=answer.rfind(closer)?);
    let fenced = || answer.split("```").nth(1).filter(|_| answer.matches("```").count() == 2);
    let fenced = fenced().map(|block| block.trim_start_matches("json"));
    // The outermost brackets only: a part of a broken value must not pass for the answer.
    let bracketed = match answer.chars().find(|c| matches!(c, '{' | '[')) {
        Some('[') => between('[', ']'),
        _ => between('{', '}'),
    };
    whole.or_else(|error| {
        let mut candidates = [Some(answer), fenced, bracketed].into_iter().flatten();
        let found = candidates.find_map(|candidate| serde_json::from_str(candidate).ok());
        found.ok_or_else(|| format!("it is not JSON ({error})"))
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn json_is_found_in_a_fence_or_prose() {
        for text in [
            " {\"a\": [1]}\n",
            "See [1]:\n```json\n{\"a\": [1]}\n```\nDone.",
            "Here: {\"a\": [1]}. Done.",
            "<think>{ maybe }</think>{\"a\": [1]}",
        ] {
            assert_eq!(
                json_in(text, &reasoning::strip(text).text),
                Ok(json!({"a": [1]})),
                "{text}"
            );
        }
    }

    #[test]
    fn a_part_of_broken_json_is_not_taken() {
        for text in ["{\"findings\": [], \"more\": ", "{\"a\": 1} or {\"a\": 2}", "fine", ""] {
            assert!(json_in(text, text).is_err(), "{text}");
        }
    }
}
