//! The filters that take a regular expression.

use std::collections::HashMap;
use std::sync::{LazyLock, Mutex};

use minijinja::{Environment, Error, State, Value};
use regex::{Captures, Regex};

use super::size;
use super::value::invalid;
use crate::storage::lock;
use crate::text::pattern;

const MAX_CACHED_PATTERNS: usize = 256;

pub fn install(environment: &mut Environment) {
    environment.add_filter("regex_match", regex_match);
    environment.add_filter("regex_find_all", regex_find_all);
    environment.add_filter("regex_replace", regex_replace);
    environment.add_filter("regex_split", regex_split);
}

/// Compiles a pattern and caches it, as a pattern is usually applied to every item of a list.
pub fn regex(pattern: &str) -> Result<Regex, String> {
    static COMPILED: LazyLock<Mutex<HashMap<String, Regex>>> = LazyLock::new(Mutex::default);
    let mut compiled = lock(&COMPILED);
    if let Some(known) = compiled.get(pattern) {
        return Ok(known.clone());
    }
    check_escapes(pattern)?;
    let regex = pattern::compile(pattern)?;
    if compiled.len() < MAX_CACHED_PATTERNS {
        compiled.insert(pattern.to_owned(), regex.clone());
    }
    Ok(regex)
}

/// Rejects control characters. In a template's string literal, `\b` and `\1` become control
/// characters, which would silently match nothing.
fn check_escapes(text: &str) -> Result<(), String> {
    match text.chars().find(|c| c.is_control() && !matches!(c, '\n' | '\t' | '\r')) {
        Some('\u{8}') => Err("in a template's string `\\b` is a backspace; write `\\\\b`".into()),
        Some(c) => Err(format!(
            "this holds the control character {c:?}; double a backslash, and write a group as `${{1}}`"
        )),
        None => Ok(()),
    }
}

fn regex_match(text: &str, pattern: &str) -> Result<bool, Error> {
    Ok(regex(pattern).map_err(invalid)?.is_match(text))
}

/// All matches. Each is the matched text, the pattern's only group, or a list of its groups.
fn regex_find_all(state: &State, text: &str, pattern: &str) -> Result<Vec<Value>, Error> {
    let regex = regex(pattern).map_err(invalid)?;
    let matches = regex.captures_iter(text).map(|found| {
        pay_for_groups(state, &found)?;
        let group = |index| Value::from(found.get(index).map(|group| group.as_str()));
        Ok(match found.len() {
            count @ (1 | 2) => group(count - 1),
            count => (1..count).map(group).collect::<Vec<_>>().into(),
        })
    });
    matches.collect()
}

/// Charges fuel for a match's groups, which may nest and so be many times as long as the match.
fn pay_for_groups(state: &State, found: &Captures) -> Result<(), Error> {
    let bytes: usize = found.iter().flatten().map(|group| group.len()).sum();
    state.consume_fuel((2 * found.len() + bytes / 32) as u64)
}

fn regex_replace(
    state: &State,
    text: &str,
    pattern: &str,
    replacement: &str,
) -> Result<String, Error> {
    let compiled = regex(pattern).map_err(invalid)?;
    check_escapes(replacement).map_err(invalid)?;
    // Check group references, because `regex` silently replaces an unknown group with nothing.
    let references = regex(r"\$\$|\$\{([^}]*)\}|\$([A-Za-z0-9_]+)|\\[0-9]").map_err(invalid)?;
    for reference in references.captures_iter(replacement).filter(|found| &found[0] != "$$") {
        let group = reference.get(1).or(reference.get(2)).map(|group| group.as_str());
        let exists = group.is_some_and(|group| match group.parse::<usize>() {
            Ok(index) => index < compiled.captures_len(),
            Err(_) => compiled.capture_names().flatten().any(|name| name == group),
        });
        if !exists {
            let written = &reference[0];
            return Err(invalid(format!(
                "`{written}` names no group; write `${{1}}`, or `$$` for `$`"
            )));
        }
    }
    let growth = compiled.find_iter(text).count().saturating_mul(replacement.len());
    // Each reference to a group can repeat the whole of what was matched.
    let matched: usize = compiled.find_iter(text).map(|found| found.len()).sum();
    let growth = growth.saturating_add(matched.saturating_mul(replacement.matches('$').count()));
    size::check_text_length(growth)?;
    state.consume_fuel(growth as u64 / 64)?;
    Ok(compiled.replace_all(text, replacement).into_owned())
}

/// The pieces between matches, with the text of any groups between them.
fn regex_split(state: &State, text: &str, pattern: &str) -> Result<Vec<Value>, Error> {
    let (mut pieces, mut start) = (Vec::new(), 0);
    for found in regex(pattern).map_err(invalid)?.captures_iter(text) {
        pay_for_groups(state, &found)?;
        pieces.push(text[start..found.get_match().start()].into());
        pieces.extend(
            found.iter().skip(1).map(|group| Value::from(group.map(|group| group.as_str()))),
        );
        start = found.get_match().end();
    }
    pieces.push(text[start..].into());
    Ok(pieces)
}
