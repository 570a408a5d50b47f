//! What a tool gives.

use serde_json::Value;

use crate::redact::Placeholders;

#[derive(Default, Clone)]
pub struct ToolOutput {
    pub value: Value,
    /// An MCP result's text, where `value` is its structured content.
    pub text: Option<String>,
}

impl From<Value> for ToolOutput {
    fn from(value: Value) -> Self {
        Self { value, text: None }
    }
}

impl ToolOutput {
    /// The text, unless it only repeats the value. Most servers send one result in both forms, and
    /// some wrap the structured one as `{"result": ...}`.
    pub fn extra_text(&self) -> Option<&str> {
        let text = self.text.as_deref().filter(|text| !text.trim().is_empty())?;
        let parsed = serde_json::from_str::<Value>(text).ok();
        let repeats =
            |value: &Value| value.as_str() == Some(text) || parsed.as_ref() == Some(value);
        let mut fields = self.value.as_object().into_iter().flat_map(|fields| fields.values());
        (!repeats(&self.value) && !fields.any(repeats)).then_some(text)
    }

    /// Makes the placeholders of secrets in a stored output restorable.
    pub fn adopt_placeholders(&self, placeholders: &Placeholders) {
        placeholders.adopt(&self.value);
        if let Some(text) = &self.text {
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
            (json!({}), "Buy flour.", true),
        ] {
            let output = ToolOutput { value, text: Some(text.into()) };
            assert_eq!(output.extra_text().is_some(), is_extra, "{text}");
        }
    }
}
