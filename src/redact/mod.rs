//! Keeps credentials out of all that is stored, printed or sent to a model.
//!
//! A [`Redactor`] knows the secrets of one project and hides them in messages and history, as `***`.
//! [`Placeholders`] hides them in what other programs return, in a way that can be reversed when
//! that text is written to a file or handed to another program.

pub mod credentials;
mod echoes;
#[cfg(any(test, fuzzing))]
pub mod fuzz;
mod listener;
mod names;
mod ordinary;
mod placeholders;
mod search;

use std::borrow::Cow;
use std::cmp::Reverse;
use std::collections::{BTreeMap, HashSet};
use std::ops::Range;
use std::sync::LazyLock;

use serde_json::Value;

use crate::config::Config;
use crate::finding::{Excerpt, Finding};
use crate::text::diff::spliced;
use credentials::Suspicion;

pub use listener::RedactingListener;
pub use names::is_secret_name;
pub use placeholders::Placeholders;

const MASK: &str = "***";

#[derive(Clone, Default)]
pub struct Redactor {
    spellings: Vec<Spelling>,
    /// The texts of `spellings`, so that each is searched for once.
    known: HashSet<String>,
}

/// One way in which a secret may be written.
#[derive(Clone)]
struct Spelling {
    /// Says where the secret comes from and how it is encoded, as in `GITHUB_TOKEN.base64`. It does
    /// not depend on the secret's value, so it is the same on every machine.
    name: String,
    text: String,
}

impl Redactor {
    /// Knows the credentials in the environment. It serves where no project is open.
    pub fn of_environment() -> &'static Self {
        static REDACTOR: LazyLock<Redactor> = LazyLock::new(|| Redactor::new(&Config::default()));
        &REDACTOR
    }

    /// Knows the credentials in the environment, with what `config` says about its variables.
    pub fn new(config: &Config) -> Self {
        let for_servers = config.servers.values().flat_map(|server| &server.env_keys);
        let in_config: Vec<&String> = for_servers.chain(&config.permissions.env).collect();
        let mut redactor = Self::default();
        for (name, value) in variables() {
            let suspicion = if config.key_variables().any(|key| key == name) {
                Suspicion::Named
            } else {
                Suspicion::of_variable(&name, in_config.contains(&&name))
            };
            redactor.learn(&name, credentials::in_value(&value, suspicion));
        }
        redactor
    }

    /// Adds values that are known to be credentials, unless they are ordinary words. `source` names
    /// them in placeholders.
    pub fn add(&mut self, source: &str, values: impl IntoIterator<Item = impl AsRef<str>>) {
        let mut secrets = Vec::new();
        for value in values {
            secrets.extend(credentials::in_value(value.as_ref(), Suspicion::Named));
        }
        // Skipped here, so that the numbers of the rest do not depend on the environment.
        secrets.retain(|secret| !self.known.contains(secret));
        self.learn(source, secrets);
    }

    fn learn(&mut self, source: &str, secrets: Vec<String>) {
        let source = source.replace(|c: char| !c.is_ascii_alphanumeric(), "_");
        for (position, secret) in secrets.iter().enumerate() {
            let number = if position == 0 { String::new() } else { format!(".{}", position + 1) };
            for (encoding, text) in echoes::spellings(secret) {
                if self.known.insert(text.clone()) {
                    self.spellings
                        .push(Spelling { name: format!("{source}{number}{encoding}"), text });
                }
            }
        }
    }

    pub fn finds_secret_in(&self, text: &str) -> bool {
        !self.find(text).is_empty()
    }

    /// `text` with each secret, and each placeholder for one, replaced by `***`.
    pub fn redacted<'a>(&self, text: &'a str) -> Cow<'a, str> {
        match self.without_secrets(text) {
            Cow::Borrowed(text) => placeholders::masked(text),
            Cow::Owned(text) => placeholders::masked(&text).into_owned().into(),
        }
    }

    fn without_secrets<'a>(&self, text: &'a str) -> Cow<'a, str> {
        let found = self.find(text);
        if found.is_empty() {
            return text.into();
        }
        spliced(text, found.into_iter().map(|(range, _)| (range, MASK)).collect()).into()
    }

    pub fn redact(&self, text: &mut String) {
        if let Cow::Owned(redacted) = self.redacted(text) {
            *text = redacted;
        }
    }

    pub fn redact_all<'a>(&self, texts: impl IntoIterator<Item = &'a mut String>) {
        texts.into_iter().for_each(|text| self.redact(text));
    }

    pub fn redact_value(&self, value: &mut Value) {
        edit_texts(value, &mut |text| self.redact(text));
    }

    /// Replaces each secret with the name of its source, which stays the same when it is rotated.
    pub fn name_secrets(&self, value: &mut Value) {
        edit_texts(value, &mut |text| {
            for (range, spelling) in self.find(text).into_iter().rev() {
                text.replace_range(range, &placeholders::placeholder(&spelling.name));
            }
        });
    }

    pub fn redact_finding(&self, finding: &mut Finding) {
        let Finding { rule, message, path, key, hint, excerpt, details, .. } = finding;
        self.redact_all([rule, message, key].into_iter().chain(path).chain(hint));
        self.redact_all(details.related.iter_mut().map(|related| &mut related.message));
        // A fix with a secret hidden in it would write the wrong text.
        details.fix.take_if(|fix| {
            let texts = fix.edits.iter().map(|edit| &edit.text).chain([&fix.message]);
            let mut texts = texts.chain(fix.paths());
            texts.any(|text| self.finds_secret_in(text))
        });
        self.redact_all(details.related.iter_mut().map(|related| &mut related.path));
        if let Some(excerpt) = excerpt
            && let Cow::Owned(line) = self.redacted(&excerpt.line)
        {
            *excerpt = Excerpt::whole(&line);
        }
    }

    /// The parts of `text` to hide, in order and without overlaps, each with the secret it is from.
    fn find(&self, text: &str) -> Vec<(Range<usize>, &Spelling)> {
        if self.spellings.is_empty() {
            return Vec::new();
        }
        let cuts = search::cut_marks(text);
        let mut found = Vec::new();
        for spelling in &self.spellings {
            let ranges = search::occurrences(text, &spelling.text, &cuts);
            found.extend(ranges.into_iter().map(|range| (range, spelling)));
        }
        found.sort_by_key(|(range, spelling)| {
            (range.start, Reverse(range.end), spelling.text.len())
        });
        let mut covered = 0;
        found.retain_mut(|(range, _)| {
            range.start = range.start.max(covered);
            covered = range.end.max(covered);
            range.start < range.end
        });
        found
    }
}

/// Hides some known credentials in a text that is about to be cut or stored, for code below a run.
pub fn mask(text: &str, credentials: impl IntoIterator<Item = impl AsRef<str>>) -> String {
    let mut redactor = Redactor::default();
    redactor.add("credential", credentials);
    redactor.without_secrets(text).into_owned()
}

/// Like [`mask`], for each text in a value.
pub fn mask_value(value: &mut Value, credentials: &[String]) {
    if !credentials.is_empty() {
        edit_texts(value, &mut |text| *text = mask(text, credentials));
    }
}

/// The environment, sorted by name. A value that is not Unicode is read as a program's output is.
fn variables() -> BTreeMap<String, String> {
    let text = |text: std::ffi::OsString| text.to_string_lossy().into_owned();
    std::env::vars_os().map(|(name, value)| (text(name), text(value))).collect()
}

/// Applies `edit` to each string, key and number. A number that it changes becomes a string.
fn edit_texts(value: &mut Value, edit: &mut impl FnMut(&mut String)) {
    match value {
        Value::String(text) => edit(text),
        Value::Number(number) => {
            let digits = number.to_string();
            let mut edited = digits.clone();
            edit(&mut edited);
            if edited != digits {
                *value = edited.into();
            }
        }
        Value::Array(items) => items.iter_mut().for_each(|item| edit_texts(item, edit)),
        Value::Object(fields) => {
            for (mut key, mut field) in std::mem::take(fields) {
                edit(&mut key);
                edit_texts(&mut field, edit);
                fields.insert(key, field);
            }
        }
        Value::Null | Value::Bool(_) => {}
    }
}

#[cfg(test)]
mod tests;
