//! A message's `content`, which servers send as a string, as one part or as a list of parts.

use serde_json::{Value, json};

/// The text of the parts, in order. Thinking, images and the like are not text.
pub fn text(content: &Value) -> String {
    match content {
        Value::String(text) => text.clone(),
        Value::Array(parts) => parts.iter().map(text).collect(),
        Value::Object(_) if is_text(content) => text(&content["text"]),
        _ => String::new(),
    }
}

/// Why the model refused, if a part says that it did.
pub fn refusal(content: &Value) -> Option<String> {
    let part = super::items(content).find(|part| part["type"] == "refusal")?;
    Some(text(&part["refusal"]))
}

/// Adds a streamed piece. Strings stay a string. Once a part has come, all become a list of parts.
pub fn append(content: &mut Value, more: &Value) {
    match (&mut *content, more) {
        (_, Value::Null) => {}
        (_, Value::Array(pieces)) => pieces.iter().for_each(|piece| append(content, piece)),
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

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn pieces_of_any_form_join_in_any_order() {
        let pieces = [
            (json!("a"), "a"),
            (json!([{"type": "text", "text": "b"}, "c"]), "bc"),
            (json!({"type": "text", "text": "d"}), "d"),
            (json!([{"type": "thinking", "thinking": [{"type": "text", "text": "hm"}]}]), ""),
            (json!([{"type": "reasoning", "text": "hm"}, {"text": "e"}]), "e"),
            (json!([]), ""),
            (json!(null), ""),
        ];
        let mut random = fastrand::Rng::with_seed(1);
        for _ in 0..500 {
            let (mut content, mut expected) = (Value::Null, String::new());
            for _ in 0..random.usize(..6) {
                let (piece, its_text) = random.choice(&pieces).unwrap();
                append(&mut content, piece);
                expected += its_text;
            }
            assert_eq!(text(&content), expected, "{content}");
        }
    }
}
