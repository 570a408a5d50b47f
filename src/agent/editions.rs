//! A request as release 0.1.0 would have worded it.
//!
//! Recorded answers are found by all that the model was shown. Where a model is now shown more, an
//! answer to the earlier wording still counts, or it would be paid for again and the effects of its
//! later turns repeated.

use std::borrow::Cow;
use std::collections::HashMap;
use std::sync::LazyLock;

use regex::Regex;

use super::react::OBSERVATION;
use crate::llm::{Message, Request};
use crate::tools::mcp::ERROR_DATA;

/// The tool results of one conversation that the release showed otherwise.
#[derive(Default)]
pub struct EarlierEdition(HashMap<String, String>);

impl EarlierEdition {
    pub fn note(&mut self, shown_now: String, shown_then: String) {
        if shown_now != shown_then {
            self.0.insert(shown_now, shown_then);
        }
    }

    /// None if the release would have made the same request.
    pub fn of(&self, request: &Request) -> Option<Request> {
        let mut earlier: Option<Request> = None;
        for (index, message) in request.messages.iter().enumerate() {
            let (Message::User(text) | Message::ToolResult { text, .. }) = message else {
                continue;
            };
            let Cow::Owned(then) = self.reworded(text) else { continue };
            let messages = &mut earlier.get_or_insert_with(|| request.clone()).messages;
            if let Message::User(text) | Message::ToolResult { text, .. } = &mut messages[index] {
                *text = then;
            }
        }
        earlier
    }

    fn reworded<'a>(&self, text: &'a str) -> Cow<'a, str> {
        if let Some(then) = self.0.get(text) {
            return then.clone().into();
        }
        match text.strip_prefix(OBSERVATION).and_then(|result| self.0.get(result)) {
            Some(then) => format!("{OBSERVATION}{then}").into(),
            None => without_additions(text),
        }
    }
}

/// Takes out what has been added to messages since the release: the source of a stale base, the
/// data of an MCP error, and the last outputs of `check`. It must go by their words, as a message
/// may be replayed from a stored result, which holds only its text.
fn without_additions(text: &str) -> Cow<'_, str> {
    static ADDITIONS: LazyLock<Regex> = LazyLock::new(|| {
        let base = r"its base is (?:recorded in|from|guessed from) [^;\n]*; ";
        let outputs =
            r#"(?<kept>"changes":[0-9]+,"decisions":[0-9]+),"roots":\[.*\],"folders":\[.*\]"#;
        Regex::new(&format!("{base}|{outputs}|{}.*", regex::escape(ERROR_DATA)))
            .expect("the pattern is valid")
    });
    ADDITIONS.replace_all(text, "$kept")
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn what_was_added_to_a_message_is_taken_out() {
        let mut edition = EarlierEdition::default();
        edition.note("text and value".into(), "value".into());
        for (now, then) in [
            ("Observation: text and value", "Observation: value"),
            ("  its base is from git; archiving would do this:", "  archiving would do this:"),
            ("denied\nThe error's data: {\"why\":1}", "denied"),
            ("its base is wide; it stands", "its base is wide; it stands"),
        ] {
            assert_eq!(edition.reworded(now), then);
        }
    }
}
