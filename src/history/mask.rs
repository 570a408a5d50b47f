//! Keeps secrets out of the database.

use serde_json::Value;

use super::notes::CUT;
use super::records::{Happening, Sourced};
use crate::finding::Finding;

/// Masking anything shorter would shred the text, and hide little.
const SHORTEST: usize = 6;
const MASK: &str = "***";

pub struct Secrets(Vec<String>);

impl Secrets {
    pub fn new(values: Vec<String>) -> Self {
        let escaped = |text: &str| {
            let json = Value::from(text).to_string();
            json[1..json.len() - 1].to_owned()
        };
        let mut forms = Vec::new();
        for value in values {
            // A diff or an excerpt shows a value of several lines one line at a time.
            forms.extend(value.lines().map(|line| line.trim().to_owned()));
            forms.extend([escaped(&escaped(&value)), escaped(&value), value]);
        }
        forms.retain(|form| form.len() >= SHORTEST);
        // The longest first, or masking a part of one would leave the rest to be seen.
        forms.sort_by(|a, b| b.len().cmp(&a.len()).then_with(|| a.cmp(b)));
        forms.dedup();
        Self(forms)
    }

    pub fn are_in(&self, text: &str) -> bool {
        self.0.iter().any(|secret| text.contains(secret))
    }

    pub fn text(&self, text: &mut String) {
        for secret in &self.0 {
            if text.contains(secret) {
                *text = text.replace(secret, MASK);
            }
        }
        // History cuts texts, and so do messages and labels, and a cut may fall inside a secret.
        for mark in [CUT, "…"] {
            if text.contains(mark) {
                let pieces = text.split_inclusive(mark).map(|piece| self.before_cut(piece, mark));
                *text = pieces.collect();
            }
        }
    }

    fn before_cut(&self, piece: &str, mark: &str) -> String {
        let Some(kept) = piece.strip_suffix(mark) else { return piece.to_owned() };
        let starts = self
            .0
            .iter()
            .flat_map(|one| (SHORTEST..one.len()).rev().flat_map(|end| one.get(..end)));
        match starts.filter_map(|start| kept.strip_suffix(start)).min_by_key(|rest| rest.len()) {
            Some(rest) => format!("{rest}{MASK}{mark}"),
            None => piece.to_owned(),
        }
    }

    pub fn texts<'a>(&self, texts: impl IntoIterator<Item = &'a mut String>) {
        texts.into_iter().for_each(|text| self.text(text));
    }

    pub fn value(&self, value: &mut Value) {
        match value {
            Value::String(text) => self.text(text),
            Value::Number(number) if self.are_in(&number.to_string()) => *value = MASK.into(),
            Value::Array(items) => items.iter_mut().for_each(|item| self.value(item)),
            Value::Object(fields) => {
                for (mut key, mut field) in std::mem::take(fields) {
                    self.text(&mut key);
                    self.value(&mut field);
                    fields.insert(key, field);
                }
            }
            _ => {}
        }
    }

    pub fn finding(&self, mut finding: Finding) -> Sourced {
        let mut source = finding.excerpt.take().map(|excerpt| excerpt.line);
        let Finding { rule, message, path, key, hint, .. } = &mut finding;
        self.texts([rule, message, key].into_iter().chain(path).chain(hint).chain(&mut source));
        Sourced { finding, source }
    }

    pub fn happening(&self, what: &mut Happening) {
        match what {
            Happening::Request { model, messages, .. } => {
                self.texts(messages.iter_mut().map(|message| &mut message.text).chain([model]))
            }
            Happening::Reply { text, tools, .. } => self.texts(tools.iter_mut().chain([text])),
            Happening::Call { tool, arguments, result, .. } => {
                self.texts([tool, arguments, result])
            }
            Happening::Write { file, diff } => self.texts([file, diff]),
            Happening::Step { detail, .. } => self.texts(detail),
            Happening::Note { text } => self.text(text),
        }
    }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::super::notes::{cut, text_of};
    use super::*;

    fn masked(secret: &str, mut text: String) -> String {
        Secrets::new(vec![secret.into()]).text(&mut text);
        text
    }

    #[test]
    fn a_secret_is_found_in_json_in_a_diff_and_at_a_cut() {
        let secret = "pass\"word\nsecond line";
        assert_eq!(masked(secret, text_of(&json!([secret]), 100)), r#"["***"]"#);
        assert_eq!(masked(secret, "+pass\"word\n+second line".into()), "+***\n+***");
        assert_eq!(masked("0123456789", cut("é 0123456789", 11)), format!("é ***{CUT}"));
        assert_eq!(masked("0123456789", "a 01234567… b".into()), "a ***… b");
    }
}
