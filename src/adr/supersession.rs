//! Reads which records a record replaces or is replaced by. A partial replacement does not count.

use std::collections::HashSet;

use super::document::{Document, lines};
use super::fields::Field;
use super::vocabulary::{self, Role};
use super::{links, status};
use crate::text::format::single_spaced;

/// Another record, as this one names it.
#[derive(Debug, Clone, PartialEq)]
pub struct Reference {
    /// `Supersedes` or `SupersededBy`.
    pub role: Role,
    pub text: String,
    pub target: Option<String>,
    pub line: usize,
}

pub fn read(document: &Document, fields: &[Field]) -> Vec<Reference> {
    let mut found = Vec::new();
    let mut seen = HashSet::new();
    let mut add = |role, text: &str, at| {
        for (text, target) in named_in(text, &document.prose) {
            let text = single_spaced(&text);
            if seen.insert((role, text.clone(), target.clone())) {
                found.push(Reference { role, text, target, line: document.line_of(at) });
            }
        }
    };
    for field in fields {
        match field.role {
            Role::Supersedes | Role::SupersededBy => {
                add(field.role, &field.value, field.span.start)
            }
            Role::Status if !status::lists_choices(&field.value) => {
                for (role, _, rest) in phrases(&field.value) {
                    add(role, rest, field.span.start);
                }
            }
            _ => {}
        }
    }
    let sections = document.sections().iter().map(|heading| {
        let block = document.under(heading);
        let is_about_record = fields.iter().any(|field| block.contains(&field.span.start))
            || vocabulary::key(document.label(heading)) == "links";
        (block, is_about_record)
    });
    for (block, is_about_record) in [(document.head(), true)].into_iter().chain(sections) {
        for (start, line) in lines(&document.prose, block.clone()) {
            let Some((role, before, rest)) = phrases(line).next() else { continue };
            let opens_statement = regex!(
                r"(?i)^[^\p{L}|]*(?:(?:note|update)[^\p{L}]*)?(?:this (?:adr|decision|record)(?: is| was| has been)? [*_]*)?$"
            );
            let is_wrapped_prose =
                line.trim_start().starts_with(char::is_lowercase) && !is_about_record;
            // Below the metadata, "Superseded by" refers to an option or a section, and not to the
            // record.
            if opens_statement.is_match(before)
                && !is_wrapped_prose
                && (is_about_record || role == Role::Supersedes)
            {
                let rest = &document.prose[start + line.len() - rest.len()..block.end];
                add(
                    role,
                    regex!(r"\n\s*\n[^-*]|\n[-*] +[A-Z*]").split(rest).next().unwrap_or(rest),
                    start,
                );
            }
        }
    }
    found
}

/// Each "supersedes" or "superseded by" that is not partial, with the text before and after it.
fn phrases(text: &str) -> impl Iterator<Item = (Role, &str, &str)> {
    let phrase = regex!(
        r"(?i)(?<forward>super[sc]e+des)|super[sc]e+ded(?:[*_]*[ (]+(?:on [-0-9/]+ )?by)?|replaced by"
    );
    phrase.captures_iter(text).filter_map(move |parts| {
        let found = parts.get(0)?;
        let before = &text[..found.start()];
        let clause = before.rsplit(['|', ',', ';', '.', '(']).next().unwrap_or(before);
        let role =
            if parts.name("forward").is_some() { Role::Supersedes } else { Role::SupersededBy };
        (!status::is_partial(clause)).then(|| (role, before, &text[found.end()..]))
    })
}

/// The records named at the start of `text`, each as its words and any link target.
fn named_in(text: &str, prose: &str) -> Vec<(String, Option<String>)> {
    let joiner = regex!(r#"^(?:[\s,:：&*_`"'(→–—\]-]|and\s|<br ?/?>)*"#);
    let mut named = Vec::new();
    let mut rest = text;
    loop {
        let next = &rest[joiner.find(rest).map_or(0, |joiner| joiner.end())..];
        match one_reference(next, prose) {
            Some((length, text, target)) => {
                named.push((text, target));
                rest = &next[length..];
            }
            // Skip the opening bracket of a YAML list.
            None if next.starts_with('[') && named.is_empty() => rest = &next[1..],
            None => break,
        }
    }
    let is_qualified = regex!(
        r"(?i)^[\s,(*_]*(?:partially|partly|partial\)|in part(?:$|[^a-z])|§|section )|^['’]s "
    );
    if is_qualified.is_match(rest) { Vec::new() } else { named }
}

fn one_reference(text: &str, prose: &str) -> Option<(usize, String, Option<String>)> {
    if text.starts_with('[') {
        let link = links::inline().captures(text).filter(|link| text.starts_with(&link[0]));
        if let Some(link) = link {
            return Some((link[0].len(), link["text"].to_owned(), Some(link["target"].to_owned())));
        }
        let link = regex!(r"^\[([^\[\]]+)\](?:\[([^\[\]]+)\])?").captures(text)?;
        let label = link.get(2).or(link.get(1))?.as_str();
        let mut definitions = links::definition().captures_iter(prose);
        let definition = definitions.find(|found| found["text"].eq_ignore_ascii_case(label))?;
        return Some((link[0].len(), link[1].to_owned(), Some(definition["target"].to_owned())));
    }
    if let Some(file) = regex!(r#"^[^\s,\[\]()"'`]+\.(?:mdx?|markdown)"#).find(text) {
        return Some((file.len(), file.as_str().to_owned(), Some(file.as_str().to_owned())));
    }
    // A bare number counts only where it cannot be a quantity or a date.
    let id = regex!(
        r#"(?x)^(?: ( (?:[A-Z]+-)*(?i:adr)(?:-[A-Za-z]+)*[-\x20\#]*[0-9]+(?:-[\p{L}0-9]+)* | [A-Z]+-0[0-9]+
                | (?:0[0-9]{2,}|[0-9]{8})(?:-[\p{L}0-9]+)* )
            | ([0-9]{1,4}) (?: \s*$ | [,\]"'] | \.(?:\s|$) | \x20and\x20 | \x20-\x20 ) )"#
    );
    let id = id.captures(text)?;
    let id = id.get(1).or(id.get(2))?;
    Some((id.len(), id.as_str().to_owned(), None))
}
