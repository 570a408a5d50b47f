//! Notices by which a record takes itself out of force outside its status field.

use super::Status;
use super::document::Document;
use super::fields::{Field, Place};
use super::markup::lines;
use super::status;
use super::vocabulary::Role;
use crate::workspace::path;

/// The status and the line of a sentence such as "This ADR has been withdrawn", in the head or under
/// the status. In a record with no status, a title such as "[Deprecated] Queues" counts too, and so
/// does a folder such as `rejected`.
pub fn read(document: &Document, folder: &str, fields: &[Field]) -> Option<(Status, usize)> {
    let dialect = &document.dialect;
    let ending = |text: &str| dialect.leading_word(text).filter(|word| word.status.is_final());
    let statuses = || fields.iter().filter(|field| field.role == Role::Status);
    let sections = document.sections().iter().filter(|heading| {
        statuses().any(|field| field.place == Place::Section && field.label == heading.text)
    });
    let blocks = [document.head()].into_iter().chain(sections.map(|one| document.under(one)));
    for (start, line) in blocks.flat_map(|block| lines(&document.prose, block)) {
        if !line.contains("his ") {
            continue;
        }
        let sentence = regex!(
            r"(?i)^[^a-z]*(?:(?:note|update|warning|important|caution)[^a-z]*)?(?:please note that )?this (?:adr|decision|record|proposal) (?:is|was|has been) (?:now |since )?([^.;]*)"
        );
        if let Some(parts) = sentence.captures(line)
            && let said = dialect.plain(&parts[1])
            && let Some(word) = ending(&said)
            && is_outright(&said[word.span.end..])
            && !status::is_partial(&parts[1])
            // "Superseded by" is read with its successor, and may name only a part.
            && word.status != Status::Superseded
        {
            return Some((word.status, document.line_of(start)));
        }
    }
    if statuses().next().is_some() {
        return None;
    }
    let named = |tag: &str| {
        let word = ending(tag).filter(|word| word.is_name && word.span.len() == tag.trim().len());
        word.map(|word| word.status)
    };
    if let Some(status) = named(path::split(folder).1) {
        return Some((status, 1));
    }
    let title = document.title()?;
    let tagged = regex!(r"^([^:]+): |[\[(]([^\[\]()]+)[\])]\W*$|^\W*[\[(]([^\[\]()]+)[\])]");
    let (_, [tag]) = tagged.captures(document.label(title))?.extract();
    Some((named(tag)?, document.line_of(title.text.start)))
}

/// Whether the `rest` of a notice adds no more than a date or a reason. A condition, or a later turn
/// of the story, leaves the record in force.
fn is_outright(rest: &str) -> bool {
    let adds_a_reason = regex!(
        r"(?x)^ (?: \x20(?:as\x20of|since|on|in) (?:\x20[A-Z][a-z]+|[\x20,/-]+[0-9]+)+ )? [\x20,]*
        (?: $ | [:(!—–-] | (?:because|due\x20to|as|since|in\x20favou?r\x20of|see|by|valid|applicable|relevant
            | in\x20(?:force|effect|use|the\x20meantime) | and\x20(?:is|should|must|will|no|kept|replaced))\b )"
    );
    adds_a_reason.is_match(rest) && !regex!(r"\b(?:but|if|only|unless)\b").is_match(rest)
}
