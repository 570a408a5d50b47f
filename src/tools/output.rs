//! The result of a tool call.

use std::mem;

use serde_json::Value;

use super::Failure;
use crate::finding::Finding;
use crate::redact::Placeholders;

#[derive(Default, Clone)]
pub struct ToolOutput {
    pub value: Value,
    /// An MCP result's whole text, where `value` is something else, such as its structured content.
    pub text: Option<String>,
    /// What the call found, at the project's rule levels. The caller decides whether to report it.
    pub findings: Vec<Finding>,
    /// The value that release 0.1.0 would have shown a model, where that is another.
    pub released: Option<Value>,
}

/// Takes the findings out of a call's result, whether the call succeeded or failed.
pub fn take_findings(result: &mut Result<ToolOutput, Failure>) -> Vec<Finding> {
    match result {
        Ok(output) => mem::take(&mut output.findings),
        Err(failure) => mem::take(&mut failure.findings),
    }
}

impl From<Value> for ToolOutput {
    fn from(value: Value) -> Self {
        Self { value, ..Self::default() }
    }
}

impl ToolOutput {
    /// The text, unless it only repeats the value. Most servers send one result in both forms, and
    /// some wrap the structured one as `{"result": ...}`.
    pub fn extra_text(&self) -> Option<&str> {
        let text = self.text.as_deref().filter(|text| !text.trim().is_empty())?;
        // Parsing rounds a number of more than 64 bits, whose digits only the text then has.
        let mut numbers = text.split(|c: char| !c.is_ascii_digit());
        let is_exact =
            numbers.all(|digits| digits.len() < 20 || self.value.to_string().contains(digits));
        let parsed = serde_json::from_str::<Value>(text).ok().filter(|_| is_exact);
        let repeats =
            |value: &Value| value.as_str() == Some(text) || parsed.as_ref() == Some(value);
        let mut fields = self.value.as_object().into_iter().flat_map(|fields| fields.values());
        (!repeats(&self.value) && !fields.any(repeats)).then_some(text)
    }

    /// Readies an output that may be a stored one. Its placeholders become restorable, and any secret
    /// that it holds in clear, as those of release 0.1.0 may, becomes a placeholder.
    pub fn adopt_placeholders(&mut self, placeholders: &Placeholders) {
        placeholders.adopt(&self.value);
        placeholders.conceal_remaining(&mut self.value);
        if let Some(text) = &mut self.text {
            placeholders.adopt(&text.as_str().into());
        }
    }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn text_is_extra_unless_the_value_holds_it() {
        for (value, text, is_extra) in [
            (json!({"a": 1, "b": 2}), "{\n  \"b\": 2, \"a\": 1}", false),
            (json!({"result": "Buy flour."}), "Buy flour.", false),
            (json!({"result": [1]}), "[1]", false),
            (json!({"lines": 1}), " ", false),
            (json!({"lines": 1}), "Buy flour.", true),
            (json!({"a": 1}), "{\"a\": 1}\nMore pages follow.", true),
            (json!({"id": 1.2345678901234568e22}), "{\"id\": 12345678901234567890123}", true),
            (json!({}), "Buy flour.", true),
        ] {
            let output = ToolOutput { text: Some(text.into()), ..value.into() };
            assert_eq!(output.extra_text().is_some(), is_extra, "{text}");
        }
    }
}
