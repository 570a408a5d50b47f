//! A decision's scope: the files that it governs, and the rules by which it forbids things in them.

use std::collections::HashMap;

use serde_json::{Value, json};

use super::{Log, Record, fields};
use crate::config::{AdrConfig, AdrScope, FILE_NAME, Forbidden};
use crate::finding::Finding;
use crate::finding::rules::adr::{EMPTY_SCOPE, INVALID_SCOPE};
use crate::text::glob::Globs;
use crate::text::schema::{self, OneOrMany, Validator};
use crate::workspace::{Error, View, path};

const KEYS: [&str; 2] = ["applies_to", "forbid"];

/// The scopes of a project's records, and what is wrong with them.
#[derive(Default)]
pub struct Scopes {
    by_record: HashMap<String, Scope>,
    pub findings: Vec<Finding>,
}

pub struct Scope {
    /// None if the record may concern any file. A scope that matches nothing counts as none, so that a
    /// slip in it hides the record from no check.
    pub applies_to: Option<Globs>,
    pub forbid: Vec<Forbidden>,
    /// Where it is written.
    pub path: String,
    pub line: Option<usize>,
}

impl Scope {
    pub fn governs(&self, file: &str) -> bool {
        self.applies_to.as_ref().is_some_and(|globs| globs.matches(file))
    }
}

impl Scopes {
    pub fn read(view: &View, log: &Log, config: &AdrConfig) -> Result<Self, Error> {
        let mut scopes = Self::default();
        for record in log.records() {
            scopes.findings.extend(misspelt_key(record).filter(|_| record.is_in_force()));
            let in_config = config.scopes.iter().find(|(key, _)| names(key, record));
            let (written, path, line) = match (own_scope(record), in_config) {
                (Some((written, line)), _) => (written, &*record.path, Some(line)),
                (None, Some((_, scope))) => (Ok(scope.clone()), FILE_NAME, None),
                (None, None) => continue,
            };
            let mut faults = Vec::new();
            let AdrScope { applies_to, forbid } = written.unwrap_or_else(|why| {
                let message = format!(
                    "the scope of {} cannot be read, so its rules are not enforced: {why}",
                    record.label()
                );
                faults.push(INVALID_SCOPE.finding(message));
                AdrScope::default()
            });
            let applies_to = match applies_to {
                Some(globs) => matching(view, record, &globs, &mut faults)?,
                None => None,
            };
            if record.is_in_force() {
                scopes.findings.extend(
                    faults.into_iter().map(|fault| fault.at(path, line).about(&record.path)),
                );
            }
            scopes.by_record.insert(
                record.path.clone(),
                Scope { applies_to, forbid, path: path.to_owned(), line },
            );
        }
        Ok(scopes)
    }

    pub fn of(&self, record: &Record) -> Option<&Scope> {
        self.by_record.get(&record.path)
    }

    /// A finding for each key of `adr.scopes` that names none of all the project's records.
    pub fn strays(log: &Log, config: &AdrConfig) -> Vec<Finding> {
        let strays =
            config.scopes.keys().filter(|key| !log.records().any(|record| names(key, record)));
        let findings = strays.map(|key| {
            let message = format!("`{key}`, under `adr.scopes`, names no record");
            INVALID_SCOPE
                .finding(message)
                .at(FILE_NAME, None)
                .about(key)
                .hint("give its path, its file's name or its number")
        });
        findings.collect()
    }
}

fn names(key: &str, record: &Record) -> bool {
    let number = regex!(r"(?i)^(?:adr-?)?([0-9]+)$")
        .captures(key)
        .and_then(|found| found[1].parse::<u64>().ok());
    [&*record.path, path::split(&record.path).1, &record.name.stem].contains(&key)
        || number.is_some() && number == record.name.number
}

/// A key that is nearly one of a scope's would turn its rules off without a word.
fn misspelt_key(record: &Record) -> Option<Finding> {
    let front = record.document.front.as_ref()?.span.clone();
    let found = regex!(r"(?m)^(?:(applies-to|appliesTo|apply_to)|forbids|forbidden) *:")
        .captures(&record.document.text[front.clone()])?;
    let (written, meant) =
        (found.get_match(), if found.get(1).is_some() { KEYS[0] } else { KEYS[1] });
    let message = format!(
        "`{}` is not read; did you mean `{meant}`?",
        written.as_str().trim_end_matches([':', ' '])
    );
    let line = record.document.line_of(front.start + written.start());
    Some(EMPTY_SCOPE.finding(message).at(&record.path, Some(line)).about(meant))
}

/// The scope in the record's front matter, with its line.
fn own_scope(record: &Record) -> Option<(Result<AdrScope, String>, usize)> {
    let front = record.document.front.as_ref()?.span.clone();
    let text = &record.document.text[front.clone()];
    let key = regex!(r#"(?m)^["']?(?:applies_to|forbid)["']? *:"#).find(text)?;
    let read = || {
        let mut written =
            fields::front_matter(&record.document).map_err(|problem| problem.message)?;
        written.retain(|key, value| KEYS.contains(&key.as_str()) && !value.is_null());
        // Some teams have long used this key for prose or for their own data.
        if serde_json::from_value::<OneOrMany>(
            written.get("applies_to").cloned().unwrap_or_default(),
        )
        .is_err()
        {
            written.remove("applies_to");
        }
        let written = Value::Object(written);
        Validator::new(schema::for_input::<AdrScope>())?.validate(&written)?;
        serde_json::from_value(written).map_err(|why| why.to_string())
    };
    // Front matter that is not YAML has its own warning, which is enough unless a rule is lost by it.
    let scope = read()
        .or_else(|why| if text.contains("forbid") { Err(why) } else { Ok(AdrScope::default()) });
    Some((scope, record.document.line_of(front.start + key.start())))
}

/// The globs, if any matches a file. Each one that matches none is a fault.
fn matching(
    view: &View,
    record: &Record,
    written: &OneOrMany,
    faults: &mut Vec<Finding>,
) -> Result<Option<Globs>, Error> {
    let mut valid = Vec::new();
    let mut matches_any = false;
    for glob in written.as_slice() {
        let why = match Globs::trees([glob]) {
            Ok(globs) => {
                valid.push(glob);
                if !view.find(&globs, &Globs::default())?.is_empty() {
                    matches_any = true;
                    continue;
                }
                "matches no file".to_owned()
            }
            Err(why) => format!("is no glob: {why}"),
        };
        let finding =
            EMPTY_SCOPE.finding(format!("`{glob}`, in the scope of {}, {why}", record.label()));
        faults.push(finding.hint("globs start at the project's root"));
    }
    Ok(Globs::trees(valid).ok().filter(|_| matches_any))
}

/// The record's text with `scope` added to its front matter.
pub fn with_scope(record: &Record, scope: &AdrScope) -> Result<String, String> {
    if own_scope(record).is_some() {
        return Err(format!("`{}` has a scope already; edit it by hand", record.path));
    }
    let (text, front) = (&record.document.text, &record.document.front);
    if !regex!(r"(?i)\.(?:md|mdx|markdown)$").is_match(&record.path)
        || front.as_ref().is_some_and(|front| !front.is_opened)
    {
        return Err(format!(
            "`{}` cannot have front matter; give its scope under `adr.scopes` in {FILE_NAME}",
            record.path
        ));
    }
    let yaml = serde_saphyr::to_string(&json!(scope)).map_err(|why| why.to_string())?;
    let Some(front) = front else { return Ok(format!("---\n{yaml}---\n\n{text}")) };
    let end = front.span.start + text[front.span.clone()].trim_end().len();
    let (before, after) = if end == front.span.start { ("", "\n") } else { ("\n", "") };
    Ok(format!("{}{before}{}{after}{}", &text[..end], yaml.trim_end(), &text[end..]))
}
