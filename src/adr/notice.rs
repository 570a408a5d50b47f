//! Notices by which a record takes itself out of force outside its status field.

use super::Status;
use super::document::Document;
use super::fields::{Field, Place};
use super::markup::lines;
use super::status;
use super::vocabulary::Role;

/// The status and the line of a sentence such as "This ADR has been withdrawn", in the head or under
/// the status. In a record with no status, a title such as "[Deprecated] Queues" counts too.
pub fn read(document: &Document, fields: &[Field]) -> Option<(Status, usize)> {
    let dialect = &document.dialect;
    let ending = |text: &str| {
        let word = dialect.leading_word(text)?;
        let ends =
            matches!(word.status, Status::Rejected | Status::Deprecated | Status::Superseded);
        ends.then_some(word)
    };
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
            && let Some(word) = ending(&dialect.plain(&parts[1]))
            && !status::is_partial(&parts[1])
            // "Superseded by" is read with its successor, and may name only a part.
            && word.status != Status::Superseded
        {
            return Some((word.status, document.line_of(start)));
        }
    }
    let title = document.title().filter(|_| statuses().next().is_none())?;
    let tagged = regex!(r"^([^:]+): |[\[(]([^\[\]()]+)[\])]\W*$|^\W*[\[(]([^\[\]()]+)[\])]");
    let (_, [tag]) = tagged.captures(document.label(title))?.extract();
    let word = ending(tag).filter(|word| word.is_name && word.span.len() == tag.trim().len())?;
    Some((word.status, document.line_of(title.text.start)))
}
