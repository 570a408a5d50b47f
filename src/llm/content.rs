//! Reads a message's `content`, which servers send as a string, as one part or as a list of parts.

use serde_json::{Map, Value, json};

use super::Error;

/// The fields in which servers put a text part's text. OpenAI's Assistants nest `value` in `text`.
const TEXT_FIELDS: [&str; 3] = ["text", "value", "content"];
/// The other fields of a text part, which may also come in a part that has no text.
const METADATA_FIELDS: [&str; 6] = ["type", "id", "index", "annotations", "citations", "logprobs"];
/// A part whose type holds one of these words has text that is not the answer's.
const REASONING_TYPES: [&str; 4] = ["think", "thought", "reason", "summary"];

/// The text of the parts, in order. Thinking, images and the like are not text. Text in a shape that
/// is not known is an error, because the answer would be incomplete without it.
pub fn text(content: &Value) -> Result<String, Error> {
    match content {
        Value::Null => Ok(String::new()),
        Value::String(text) => Ok(text.clone()),
        Value::Array(parts) => parts.iter().map(text).collect(),
        Value::Object(fields) if is_text(content) => text_of_part(fields),
        Value::Object(_) if content["text"].is_null() || is_reasoning(content) => Ok(String::new()),
        _ => Err(unknown_shape()),
    }
}

fn text_of_part(fields: &Map<String, Value>) -> Result<String, Error> {
    let mut given = fields.iter().filter(|(_, value)| !value.is_null());
    let mut texts = TEXT_FIELDS.iter().filter_map(|field| fields.get(*field));
    match texts.find(|value| !value.is_null()) {
        Some(value) => text(value),
        None if given.all(|(field, _)| METADATA_FIELDS.contains(&field.as_str())) => {
            Ok(String::new())
        }
        None => Err(unknown_shape()),
    }
}

fn unknown_shape() -> Error {
    Error::Malformed("a part of its content has text in an unknown shape".into())
}

/// Why the model refused, if a part says that it did.
pub fn refusal(content: &Value) -> Option<String> {
    let part = super::items(content).find(|part| part["type"] == "refusal")?;
    Some(text(&part["refusal"]).unwrap_or_else(|_| part["refusal"].to_string()))
}

/// Adds a streamed piece to `content`. Strings are concatenated until a part arrives; from then on,
/// `content` is a list of parts.
pub fn append(content: &mut Value, more: &Value) {
    match (&mut *content, more) {
        (_, Value::Null) => {}
        (_, Value::Array(pieces)) => {
            for piece in pieces {
                append(content, piece);
            }
        }
        (Value::Null, Value::String(_)) => *content = more.clone(),
        (Value::String(text), Value::String(more)) => text.push_str(more),
        (Value::Array(parts), Value::String(more)) => {
            let last = parts.last_mut().filter(|last| is_text(last));
            match last.and_then(|last| last.get_mut("text")) {
                Some(Value::String(text)) => text.push_str(more),
                _ => parts.push(json!({"type": "text", "text": more})),
            }
        }
        (Value::Array(parts), part) => parts.push(part.clone()),
        (Value::Null, part) => *content = json!([part]),
        (text, part) => *text = json!([{"type": "text", "text": text.take()}, part]),
    }
}

fn is_text(part: &Value) -> bool {
    matches!(part["type"].as_str(), None | Some("text" | "output_text")) && part["thought"] != true
}

fn is_reasoning(part: &Value) -> bool {
    let kind = super::text_of(&part["type"]);
    part["thought"] == true || REASONING_TYPES.iter().any(|word| kind.contains(word))
}

#[cfg(test)]
mod tests {
    use proptest::collection::vec;
    use proptest::prelude::*;
    use proptest::sample::select;

    use super::*;

    #[test]
    fn pieces_of_any_form_join_in_any_order() {
        let pieces = [
            (json!("a"), "a"),
            (json!([{"type": "text", "text": "b"}, "c"]), "bc"),
            (json!({"type": "text", "text": "d"}), "d"),
            (json!([{"type": "thinking", "thinking": [{"type": "text", "text": "hm"}]}]), ""),
            (json!([{"type": "reasoning", "text": "hm"}, {"text": "e"}]), "e"),
            (json!([{"type": "text", "text": {"value": "f", "annotations": []}}]), "f"),
            (json!([{"type": "text", "content": "g"}, {"type": "text", "text": null}]), "g"),
            (json!([{"type": "image_url", "image_url": {"url": "a.png"}}]), ""),
            (json!([]), ""),
            (json!(null), ""),
        ];
        proptest!(|(chosen in vec(select(pieces.to_vec()), 0..6))| {
            let (mut content, mut expected) = (Value::Null, String::new());
            for (piece, its_text) in &chosen {
                append(&mut content, piece);
                expected += its_text;
            }
            prop_assert_eq!(text(&content).unwrap(), expected);
        });
    }

    #[test]
    fn text_in_an_unknown_shape_is_an_error() {
        for part in [
            json!({"type": "text", "text": {"body": "b"}}),
            json!({"type": "text", "text": 4}),
            json!({"type": "text", "data": "b"}),
            json!({"type": "markdown", "text": "b"}),
            json!(4),
        ] {
            assert!(text(&json!(["a", part])).is_err(), "{part}");
        }
    }
}
