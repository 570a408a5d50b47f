//! Reversible redaction, for what commands, HTTP and MCP servers return.
//!
//! Such a result may hold a user's own text, which a later step writes back. So a secret in it becomes
//! a placeholder such as `redacted***GITHUB_TOKEN***`, and becomes the secret again in the arguments
//! of a tool that writes or sends. Only placeholders that came from a result in this process are restored.
//! A model or a server therefore cannot obtain a secret by spelling its placeholder.

use std::borrow::Cow;
use std::collections::BTreeMap;
use std::sync::{Arc, LazyLock, Mutex, MutexGuard};

use regex::{Captures, Regex};
use serde_json::Value;

use super::{MASK, Redactor, edit_texts};
use crate::storage::lock;
use crate::text::format::percent_encoded;

/// It starts with a letter, so that output in YAML still parses.
const PREFIX: &str = "redacted***";
/// The name of the placeholder for `PREFIX` itself, where a result happens to hold that.
const LITERAL: &str = "0";

/// A placeholder, also after a template has changed its case or percent-encoded it.
static PLACEHOLDER: LazyLock<Regex> = LazyLock::new(|| {
    let pattern = r"(?:redacted|REDACTED)(?:\*\*\*|%2A%2A%2A)([A-Za-z0-9_.]+)(?:\*\*\*|%2A%2A%2A)";
    Regex::new(pattern).expect("the pattern is valid")
});

/// The start of a placeholder that a template has cut or rewritten. Markdown's `**redacted**` is not one.
static REMNANT: LazyLock<Regex> =
    LazyLock::new(|| Regex::new(r"(?i)redacted\*\*\*[a-z]").expect("the pattern is valid"));

/// What each placeholder stands for. None if it is from a stored result, and its secret is not known.
type Issued = BTreeMap<String, Option<String>>;

pub struct Placeholders {
    pub redactor: Arc<Redactor>,
    issued: Arc<Mutex<Issued>>,
}

impl Placeholders {
    /// All runs of a process share their placeholders, since a server's client reads in one run and
    /// writes in the next.
    pub fn new(redactor: Arc<Redactor>) -> Self {
        static ISSUED: LazyLock<Arc<Mutex<Issued>>> = LazyLock::new(Arc::default);
        Self { redactor, issued: ISSUED.clone() }
    }

    #[cfg(test)]
    pub(super) fn of_another_process(redactor: Arc<Redactor>) -> Self {
        Self { redactor, issued: Arc::default() }
    }

    /// Replaces the secrets in a result that has just arrived.
    pub fn conceal_value(&self, result: &mut Value) {
        edit_texts(result, &mut |text| self.conceal(text));
    }

    pub fn conceal(&self, text: &mut String) {
        let escaped_prefix = text.contains(PREFIX).then(|| self.issue(LITERAL, Some(PREFIX)));
        self.replace_secrets(text, escaped_prefix.as_deref().unwrap_or(PREFIX));
    }

    /// Replaces the secrets in a value that is being stored, and leaves its placeholders as they are.
    pub fn conceal_remaining(&self, value: &mut Value) {
        edit_texts(value, &mut |text| self.replace_secrets(text, PREFIX));
    }

    /// Each `PREFIX` that the text already holds becomes `escaped_prefix`.
    fn replace_secrets(&self, text: &mut String, escaped_prefix: &str) {
        let found = self.redactor.find(text);
        if found.is_empty() && escaped_prefix == PREFIX {
            return;
        }
        let mut concealed = String::new();
        let mut copied = 0;
        for (range, spelling) in found {
            concealed += &text[copied..range.start].replace(PREFIX, escaped_prefix);
            let secret = &text[range.clone()];
            concealed += &match spelling.text.find(secret) {
                Some(start) if secret != spelling.text => {
                    let name = format!("{}.part_{start}_{}", spelling.name, start + secret.len());
                    self.issue(&name, Some(secret))
                }
                _ => self.issue(&spelling.name, Some(secret)),
            };
            copied = range.end;
        }
        *text = concealed + &text[copied..].replace(PREFIX, escaped_prefix);
    }

    /// Makes the placeholders in a stored result restorable, as if it had just arrived.
    pub fn adopt(&self, stored: &Value) {
        for name in names_in(stored) {
            self.issue(&name, self.secret_named(&name));
        }
    }

    /// Escapes the placeholders that no result gave, in a step's output that is about to be stored.
    /// A model may have made them up, and a later run would adopt them.
    pub fn escape_unissued(&self, output: &mut Value) {
        edit_texts(output, &mut |text| {
            if !text.contains(PREFIX) {
                return;
            }
            let escaped_prefix = self.issue(LITERAL, Some(PREFIX));
            let issued = self.issued();
            let escaped = PLACEHOLDER.replace_all(text, |found: &Captures| {
                if issued.contains_key(&found[0]) {
                    found[0].to_owned()
                } else {
                    found[0].replace(PREFIX, &escaped_prefix)
                }
            });
            *text = escaped.into_owned();
        });
    }

    /// Puts the secrets back in a tool's arguments. Returns whether there were any.
    pub fn restore(&self, arguments: &mut Value) -> Result<bool, String> {
        let issued = self.issued();
        let mut has_restored = false;
        let mut unknown = None;
        let mut is_cut = false;
        edit_texts(arguments, &mut |text| {
            // The first letter is left out, so that `Redacted` is caught as a remnant too.
            if !text.contains("edacted") && !text.contains("EDACTED") {
                return;
            }
            is_cut |= !issued.is_empty() && REMNANT.is_match(&PLACEHOLDER.replace_all(text, ""));
            let restored = PLACEHOLDER.replace_all(text, |found: &Captures| {
                match issued.get(&found[0]) {
                    Some(Some(secret)) => {
                        has_restored = true;
                        return secret.clone();
                    }
                    Some(None) => unknown = Some(found[1].to_owned()),
                    // Copied from another process's output, or made up. It must not reach a file.
                    None if &found[1] != LITERAL && self.secret_named(&found[1]).is_some() => {
                        unknown = Some(found[1].to_owned());
                    }
                    None => {}
                }
                found[0].to_owned()
            });
            *text = restored.into_owned();
        });
        if is_cut {
            return Err(
                "the arguments hold a part of a secret's placeholder, `redacted***NAME***`, which \
                 cannot be put back, so nothing was written or sent; pass that text on unchanged"
                    .into(),
            );
        }
        let Some(name) = unknown else { return Ok(has_restored) };
        let source = name.split('.').next().unwrap_or_default();
        Err(format!(
            "the arguments hold a placeholder for the secret in `{source}`, which cannot be put back, \
             so nothing was written or sent; set `{source}` if the text is from a recorded result, or \
             else read the text again"
        ))
    }

    /// Hides again the secrets that results have held, in a diff that is about to be shown.
    pub fn conceal_again(&self, text: &mut String) {
        let issued = self.issued();
        if issued.is_empty() {
            return;
        }
        // A diff shows a secret of several lines one line at a time.
        let was_in_result =
            |part: &str| issued.values().flatten().any(|secret| secret.contains(part));
        for (range, spelling) in self.redactor.find(text).into_iter().rev() {
            if was_in_result(&text[range.clone()]) {
                text.replace_range(range, &placeholder(&spelling.name));
            }
        }
    }

    fn secret_named(&self, name: &str) -> Option<&str> {
        if name == LITERAL {
            return Some(PREFIX);
        }
        let (name, part) = name.split_once(".part_").unwrap_or((name, ""));
        let secret = &self.redactor.spellings.iter().find(|spelling| spelling.name == name)?.text;
        match part.split_once('_') {
            Some((start, end)) => secret.get(start.parse().ok()?..end.parse().ok()?),
            None => Some(secret),
        }
    }

    /// Records what the placeholder for `name` stands for, and returns that placeholder.
    fn issue(&self, name: &str, secret: Option<&str>) -> String {
        let placeholder = placeholder(name);
        let mut issued = self.issued();
        if issued
            .get(&placeholder)
            .is_none_or(|known| secret.is_some() && known.as_deref() != secret)
        {
            // What the filters `lower`, `upper` and `urlencode` make of both.
            let filters: [fn(&str) -> String; 4] = [
                str::to_lowercase,
                str::to_uppercase,
                |text| percent_encoded(text, "/"),
                str::to_owned,
            ];
            for filter in filters {
                issued.insert(filter(&placeholder), secret.map(filter));
            }
        }
        placeholder
    }

    fn issued(&self) -> MutexGuard<'_, Issued> {
        lock(&self.issued)
    }
}

/// `text` with its placeholders shortened to `***`, for a message that nothing will restore.
pub(super) fn masked(text: &str) -> Cow<'_, str> {
    if !text.contains(PREFIX) {
        return text.into();
    }
    PLACEHOLDER
        .replace_all(text, |found: &Captures| if &found[1] == LITERAL { PREFIX } else { MASK })
}

pub(super) fn placeholder(name: &str) -> String {
    format!("{PREFIX}{name}***")
}

fn names_in(value: &Value) -> Vec<String> {
    match value {
        Value::String(text) => names_in_text(text),
        Value::Array(items) => items.iter().flat_map(names_in).collect(),
        Value::Object(fields) => fields
            .iter()
            .flat_map(|(key, field)| [names_in_text(key), names_in(field)].concat())
            .collect(),
        _ => Vec::new(),
    }
}

/// Only the exact form counts, since that is the one which `conceal` escapes in a result.
fn names_in_text(text: &str) -> Vec<String> {
    if !text.contains(PREFIX) {
        return Vec::new();
    }
    let found = PLACEHOLDER.captures_iter(text).filter(|found| found[0] == placeholder(&found[1]));
    found.map(|found| found[1].to_owned()).collect()
}
