//! Reads which records a record replaces or is replaced by. A partial replacement does not count.

use std::collections::HashSet;

use super::document::Document;
use super::fields::Field;
use super::markup::{Link, lines};
use super::status;
use super::vocabulary::{self, Role};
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
        for (text, target) in named_in(text, document) {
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
            Role::Status if !document.dialect.lists_choices(&field.value) => {
                for (role, before, rest) in phrases(&field.value) {
                    if role == Role::Supersedes || !is_about_something_else(document, before) {
                        add(role, rest, field.span.start);
                    }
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
        let mut previous = "";
        for (start, line) in lines(&document.prose, block.clone()) {
            let above = std::mem::replace(&mut previous, line);
            let Some((role, before, rest)) = phrases(line).next() else { continue };
            let opens_statement = regex!(
                r"(?i)^[^\p{L}|]*(?:!?(?:note|update|warning|important|caution)[^\p{L}]*)?(?:this (?:adr|decision|record|document)(?: is| was| has been)?(?: now)? [*_]*)?$"
            );
            let is_wrapped_prose = continues(document, above, line)
                || line.trim_start().starts_with(char::is_lowercase) && !is_about_record;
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

/// Whether `line` goes on with a sentence that the line `above` began.
fn continues(document: &Document, above: &str, line: &str) -> bool {
    let unquoted = |line: &'_ str| line.trim_start_matches(['>', ' ', '\t']).to_owned();
    let (above, line) = (unquoted(above), unquoted(line));
    let starts_item = regex!(r"^(?:[-*+]\s|[0-9]+[.)]\s|[|:])").is_match(&line);
    let (label, value) = above.split_once([':', '：']).unwrap_or(("", &above));
    let is_field = document.dialect.role(label) != Role::Other;
    let ends_statement = above.trim().is_empty()
        || above.ends_with("  ")
        || above.starts_with(['#', '=', '|', ':'])
        || regex!(r"(?:[.!?。][*_)]*|\\|<br ?/?>|[-=~^*]{3})\s*$").is_match(&above)
        || document.dialect.is_bare_status(&document.dialect.plain(if is_field {
            value
        } else {
            &above
        }))
        || is_field && document.dialect.role(label) != Role::Status;
    let words = line.trim_start_matches(['*', '_']);
    // A capital starts a new statement, unless the sentence above plainly lacks its end.
    let is_unfinished =
        regex!(r"(?i)\b(?:is|are|was|were|been|being|be|later|now|and|since)\s*$").is_match(&above);
    !starts_item && !ends_statement && (!words.starts_with(char::is_uppercase) || is_unfinished)
}

/// Whether the words `before` a "superseded by" in a status give it a subject other than the record,
/// as in "Accepted; the limit was superseded by 4".
fn is_about_something_else(document: &Document, before: &str) -> bool {
    let clause = before.rsplit(['|', ',', ';', '.', '(', '—', '–', '→', '·', '（']).next();
    let clause = document.dialect.plain(clause.unwrap_or(before));
    let after_status = document.dialect.leading_word(&clause).map_or(0, |word| word.span.end);
    let is_filler = regex!(
        "^(?:[0-9]+|and|but|then|later|now|since|subsequently|fully|wholly|completely|entirely|\
        effectively|this|it|adr|decision|record|is|was|has|been|on|in|status|\
        und|et|puis|y|e)$"
    );
    !vocabulary::words_of(&clause[after_status..]).iter().all(|word| is_filler.is_match(word))
}

/// Each "supersedes" or "superseded by" that is not partial, with the text before and after it.
fn phrases(text: &str) -> impl Iterator<Item = (Role, &str, &str)> {
    let phrase = regex!(
        r"(?ix) (?<forward>super[sc]e+des) | super[sc]e+ded(?:[*_]*[\x20(]+(?:on\x20[-0-9/]+\x20)?by)?
        | (?:replaced|obsoleted)\x20by | (?:ersetzt|abgelöst)\x20durch | remplacée?\x20par
        | (?:substitu[ií]d|sustituid|reemplazad|superad)[oa]\x20p(?:or|el[oa]) | sostituit[oa]\x20da
        | vervangen\x20door | erstattet\x20a[vf] | ersatt\x20av | замен[её]н[оа]?(?:\x20на)?"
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
fn named_in(text: &str, document: &Document) -> Vec<(String, Option<String>)> {
    let joiner = regex!(r#"^(?:[\s,:：&*_`"'(→–—\]-]|(?:and|und|et|y|e|the)\s|l['’]|<br ?/?>)"#);
    let links = document.dialect.markup.links(text);
    let mut named = Vec::new();
    // `end` is where the latest reference ends, and `at` moves on from there past the joiners.
    let (mut end, mut at) = (0, 0);
    loop {
        let next = &text[at..];
        let link = links.binary_search_by_key(&at, |link| link.whole.start).map(|one| &links[one]);
        if let Some((length, words, target)) =
            link.ok().and_then(|link| by_link(link, document)).or_else(|| by_name(next))
        {
            named.push((words, target));
            at += length;
            end = at;
        } else if let Some(joiner) = joiner.find(next) {
            at += joiner.end();
        } else if next.starts_with('[') && named.is_empty() {
            // Skip the opening bracket of a YAML list.
            at += 1;
        } else {
            break;
        }
    }
    // A template leaves a link such as `[ADR-XXXX](xxxx.md)` to be filled in.
    named.retain(|(words, _)| !regex!(r"(?i)(?:^|[^a-z])(?:x{3,}|n{3,})\b").is_match(words));
    let rest = &text[end..];
    let is_qualified = regex!(
        r"(?i)^[\s,(*_]*(?:partially|partly|partial\)|in part(?:$|[^a-z])|§|section |only |for [^.;\n]* only)|^['’]s "
    );
    if is_qualified.is_match(rest) { Vec::new() } else { named }
}

/// A reference's length in the text, its words, and its target.
type Named = (usize, String, Option<String>);

fn by_link(link: &Link, document: &Document) -> Option<Named> {
    let target = document.target_of(link)?;
    // A link within a site names a record by its anchor, which usually holds its number.
    let anchor =
        target.strip_prefix('#').filter(|_| !link.text.contains(|c: char| c.is_ascii_digit()));
    Some((link.whole.len(), anchor.unwrap_or(&link.text).to_owned(), Some(target.to_owned())))
}

fn by_name(text: &str) -> Option<Named> {
    let file =
        regex!(r#"^[^\s,:\[\]()<"'`*_][^\s,\[\]()"'`]*\.(?:mdx?|markdown|adoc|asciidoc|rst)"#);
    if let Some(file) = file.find(text) {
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
