//! Markdown. Its code, comments and links are as CommonMark has them.

use pulldown_cmark::{BrokenLink, CodeBlockKind, Event, LinkType, Options, Parser, Tag};

use super::{Heading, Link, Markup, Scan, Table};
use super::{blanked, cells, lines, repeated_mark, span_of, trimmed};
use crate::text::Span;

const OPTIONS: Options = Options::ENABLE_TABLES.union(Options::ENABLE_FOOTNOTES);

#[derive(Debug)]
pub struct Markdown;

impl Markup for Markdown {
    fn endings(&self) -> &'static [&'static str] {
        &["md", "mdx", "markdown"]
    }

    fn scan(&self, text: &str) -> Scan {
        let mut scan = Scan::default();
        let mut hidden: Vec<Span> = Vec::new();
        let events = Parser::new_ext(text, OPTIONS).into_offset_iter();
        for (label, definition) in events.reference_definitions().iter() {
            scan.definitions.push((label.to_owned(), definition.dest.to_string()));
            scan.targets.push(Link::without_words(definition.span.clone(), &definition.dest));
        }
        let last_closing = text.rfind("-->").unwrap_or(0);
        for (event, span) in events {
            let hidden_to = hidden.last().map_or(0, |last| last.end);
            match event {
                _ if span.end <= hidden_to => {}
                Event::Start(Tag::CodeBlock(CodeBlockKind::Fenced(_))) => hidden.push(span),
                Event::Code(_) => scan.code.push(span),
                Event::Html(_) | Event::InlineHtml(_) => {
                    let mut from = span.start.max(hidden_to);
                    while let Some(at) = text.get(from..span.end).and_then(|rest| rest.find("<!--"))
                        && from + at < last_closing
                    {
                        let start = from + at;
                        from = text[start..].find("-->").map_or(text.len(), |end| start + end + 3);
                        hidden.push(start..from);
                    }
                }
                Event::Start(
                    Tag::Link { link_type: LinkType::Inline, dest_url, .. }
                    | Tag::Image { link_type: LinkType::Inline, dest_url, .. },
                ) => scan.targets.push(Link::without_words(span, &dest_url)),
                _ => {}
            }
        }
        scan.targets.sort_by_key(|link| link.whole.start);
        scan.prose = blanked(text, hidden);
        scan.headings = headings(&scan.prose);
        scan.tables = tables(&scan.prose);
        scan
    }

    fn links(&self, text: &str) -> Vec<Link> {
        let mut links: Vec<Link> = Vec::new();
        if !text.contains('[') {
            return links;
        }
        let any_label = |_: BrokenLink| Some(("".into(), "".into()));
        let parser = Parser::new_with_broken_link_callback(text, OPTIONS, Some(any_label));
        // The words of the latest link, which are what the events inside it cover.
        let mut words: Option<Span> = None;
        for (event, span) in parser.into_offset_iter() {
            if let Some(link) = links.last_mut().filter(|link| span.start < link.whole.end) {
                if span.start > link.whole.start && span.end < link.whole.end {
                    let words = words.get_or_insert(span.clone());
                    words.end = words.end.max(span.end);
                    text[words.clone()].clone_into(&mut link.text);
                }
            } else if let Event::Start(
                Tag::Link { link_type, dest_url, id, .. }
                | Tag::Image { link_type, dest_url, id, .. },
            ) = event
                && !matches!(link_type, LinkType::Autolink | LinkType::Email)
            {
                let is_label = link_type != LinkType::Inline;
                let target = if is_label { id } else { dest_url }.to_string();
                links.push(Link { whole: span, text: String::new(), target, is_label });
                words = None;
            }
        }
        links
    }

    fn link(&self, words: &str, target: &str, _: &str, _: &str) -> String {
        format!("[{words}]({target})")
    }

    fn heading(&self, words: &str, level: usize, _: Option<&str>) -> String {
        format!("{} {words}", "#".repeat(level))
    }
}

/// Not CommonMark's, which would make a heading of a field that has a rule under it.
fn headings(prose: &str) -> Vec<Heading> {
    let mut found = Vec::new();
    // `opener` is a line that starts a paragraph, which an underline would make a heading.
    let mut opener: Option<Span> = None;
    let mut after_blank = true;
    for (start, line) in lines(prose, 0..prose.len()) {
        let end = start + line.len();
        let marked = if line.trim_start().starts_with('#') {
            regex!(r"^ {0,3}(#{1,6})\s+(.*?)(?:\s+#+)?\s*$").captures(line)
        } else {
            None
        };
        if let Some((marks, text)) = marked.and_then(|parts| parts.get(1).zip(parts.get(2))) {
            let text = start + text.start()..start + text.end();
            found.push(Heading { level: marks.len(), text, whole: start..end });
            opener = None;
            after_blank = true;
            continue;
        }
        if let Some(above) = opener.take()
            && line.trim_end().len() >= 3
            && matches!(repeated_mark(line), Some('=' | '-'))
        {
            let level = if line.starts_with('=') { 1 } else { 2 };
            if level == 1 || !prose[above.clone()].contains([':', '|']) {
                found.push(Heading { level, whole: above.start..end, text: trimmed(prose, above) });
            }
            after_blank = true;
            continue;
        }
        let is_blank = line.trim().is_empty();
        opener = (after_blank && !is_blank).then_some(start..end);
        after_blank = is_blank;
    }
    found
}

/// Any run of lines that start with `|`, as people leave out the header that a renderer needs.
fn tables(prose: &str) -> Vec<Table> {
    let is_row = |line: &str| line.trim_start().starts_with('|');
    let all: Vec<(usize, &str)> = lines(prose, 0..prose.len()).collect();
    let runs = all.chunk_by(|a, b| is_row(a.1) && is_row(b.1)).filter(|run| is_row(run[0].1));
    let tables = runs.map(|run| {
        let rows = run.iter().filter(|(_, line)| !regex!(r"^[\s|:]*-[\s|:-]*$").is_match(line));
        let rows = rows.map(|&(start, line)| cells(prose, start, line)).collect();
        Table { whole: span_of(run), rows }
    });
    tables.collect()
}
