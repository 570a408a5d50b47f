//! Splits a section such as `## Status` into statements, and picks the one that gives its value.

use super::date;
use super::document::Document;
use super::markup::{lines, trimmed};
use crate::text::Span;

/// How many lines of a section are looked at for its value.
const MAX_STATEMENTS: usize = 12;

/// The lines of a section that have text, each without its list marker.
pub fn statements(document: &Document, section: Span) -> impl Iterator<Item = Span> {
    let prose = &document.prose;
    let filled = lines(prose, section).filter(|(_, line)| !line.trim().is_empty());
    filled.map(move |(start, line)| {
        let marker = regex!(r"^\s*[-*+>]\s+(?:\[[ xX*]\]\s+)?").find(line);
        let from = start + marker.map_or(0, |marker| marker.end());
        trimmed(prose, from..wrapped_end(prose, start, start + line.len()))
    })
}

/// The line of a section that gives its value. That is the first, but for a status under a hint, in
/// a checklist, or in a list of the record's dated stages.
pub fn statement(document: &Document, section: Span) -> Span {
    let (prose, dialect) = (&document.prose, &document.dialect);
    let all: Vec<Span> = statements(document, section.clone()).take(MAX_STATEMENTS).collect();
    let line = |span: &Span| prose[document.lines_around(&(span.start..span.start))].trim();
    let plain = |span: &Span| dialect.plain(&prose[span.clone()]);
    let is_status = |span: &Span| dialect.leading_word(&plain(span)).is_some();
    let ends = |span: &Span| dialect.status(&prose[span.clone()]).is_final();
    let is_hint = |span: &Span| {
        let (line, plain) = (line(span), plain(span));
        let is_quote = line.starts_with('>') && !is_status(span);
        let is_italic = line.starts_with(['_', '*'])
            && line.ends_with(['_', '*'])
            && line.split_whitespace().count() > 3;
        let is_aside = line.ends_with([':', '?']) || is_italic || line.starts_with("NOTE:");
        is_quote || plain.is_empty() || is_aside && !is_status(span)
    };
    let [first, _, ..] = &all[..] else {
        return all.first().cloned().unwrap_or(section.start..section.start);
    };
    let is_ticked = |span: &&Span| regex!(r"^[-*+]\s+\[[xX*]\]").is_match(line(span));
    if regex!(r"^[-*+]\s+\[[ xX*]\]").is_match(line(first)) && is_status(first) {
        let boxes = all.iter().take_while(|span| is_status(span));
        return boxes.filter(is_ticked).last().unwrap_or(first).clone();
    }
    let stages = all.iter().filter(|span| *span == first || dialect.stage(&plain(span)).is_some());
    let dated = stages.filter_map(|span| Some((date::read(&plain(span), None)?, span)));
    if let Some((_, latest)) = dated.max_by(|a, b| a.0.cmp(&b.0))
        && is_status(first)
        // Beside a status with no date, a dated line may tell of how it came about.
        && (date::read(&plain(first), None).is_some() || ends(latest) && !ends(first))
    {
        return latest.clone();
    }
    let after_hints = all.iter().find(|span| !is_hint(span));
    let is_slot = |span: &Span| prose[span.clone()].starts_with(['{', '[', '<', '\\']);
    after_hints.filter(|span| is_status(span) || is_slot(span)).unwrap_or(first).clone()
}

/// The end of a line, or of the next line if this one is wrapped inside a link or just before one.
pub fn wrapped_end(prose: &str, start: usize, end: usize) -> usize {
    let breaks_off = regex!(r"\[[^\]]*$|\]\([^)]*$|(?i)ded by *(?:(?::[a-z]+:)?`[^`]*)?$")
        .is_match(&prose[start..end]);
    let next = prose[end..].strip_prefix('\n').and_then(|rest| rest.split('\n').next());
    match next {
        Some(next) if breaks_off && regex!(r"^\s*[^\s#|*-]").is_match(next) => end + 1 + next.len(),
        _ => end,
    }
}
