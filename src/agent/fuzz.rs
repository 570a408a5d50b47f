//! What must hold for any text that a model writes.

use std::sync::LazyLock;

use serde_json::{Value, json};

use super::action_input::parse;
use super::react::{Move, read};
use crate::llm::reasoning;
use crate::text::schema::Schema;

/// Tools with one required parameter, with two, and with no parameter.
static SCHEMAS: LazyLock<[Value; 3]> = LazyLock::new(|| {
    let properties = json!({
        "url": {"type": "string"},
        "n": {"type": "integer"},
        "note": {"type": ["string", "null"]},
        "all": {"type": "boolean"},
        "tags": {"type": "array", "items": {"type": "string"}},
        "où": {"type": "object", "properties": {"x": {"type": "number"}}},
    });
    [
        json!({"type": "object", "properties": properties, "required": ["url"]}),
        json!({"type": "object", "properties": properties, "required": ["url", "n"]}),
        json!({"type": "object"}),
    ]
});

pub fn react(input: &[u8]) {
    let reply = String::from_utf8_lossy(input);
    reasoning::strip_partial(&reply);
    let stripped = reasoning::strip(&reply);
    let text = &stripped.text;
    match read(text) {
        Move::Action { tool, input, said } => {
            // The conversation keeps the reply up to the same place.
            let kept = &reply[..stripped.length_in_reply(said.len())];
            assert_eq!(kept.chars().next_back(), said.chars().next_back());
            assert!(!tool.is_empty() && text.starts_with(said));
            // `said` is the turn that the model is shown, and the result follows it.
            let turn = format!("{said}\nObservation: x");
            let Move::Action { tool: its_tool, input: its_input, .. } = read(&turn) else {
                panic!("the turn holds no action");
            };
            assert_eq!((its_tool, its_input.trim()), (tool, input.trim()));
        }
        Move::Answer(answer) => assert!(text.trim_end().ends_with(answer)),
        Move::Malformed(_) => {}
    }
}

pub fn action_input(input: &[u8]) {
    let text = String::from_utf8_lossy(input);
    for schema in SCHEMAS.iter().map(Schema::new) {
        if let Ok(arguments) = parse(&text, schema) {
            assert!(arguments.is_object());
            assert_eq!(parse(&arguments.to_string(), schema).err(), None);
        }
    }
    // Sound JSON is read as it is, whatever its strings hold.
    let sound = json!({"url": text, "tags": [text], format!("_{text}"): 1});
    assert_eq!(parse(&sound.to_string(), Schema::new(&SCHEMAS[0])), Ok(sound));
}
