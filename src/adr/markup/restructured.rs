//! reStructuredText, as Docutils and Sphinx read it.

use super::{Heading, Link, Markup, Scan, Table};
use super::{blanked, cells, lines, repeated_mark, span_of, trimmed, width};
use crate::text::Span;
use crate::text::format::{percent_decoded, single_spaced};

/// The directives whose content is shown as prose.
#[rustfmt::skip]
const ADMONITIONS: [&str; 14] = [
    "admonition", "attention", "caution", "container", "danger", "deprecated", "error", "hint",
    "important", "note", "seealso", "tip", "topic", "warning",
];

type Lines<'a> = &'a [(usize, &'a str)];

#[derive(Debug)]
pub struct ReStructuredText;

impl Markup for ReStructuredText {
    fn endings(&self) -> &'static [&'static str] {
        &["rst"]
    }

    fn scan(&self, text: &str) -> Scan {
        let all: Vec<(usize, &str)> = lines(text, 0..text.len()).collect();
        let mut reader =
            Reader { text, scan: Scan::default(), hidden: Vec::new(), styles: Vec::new() };
        let mut at = 0;
        let mut starts_block = true;
        while at < all.len() {
            let taken = reader.block(&all[at..], starts_block);
            starts_block = taken.is_some() || all[at].1.trim().is_empty();
            at += taken.unwrap_or(1);
        }
        let Reader { mut scan, hidden, .. } = reader;
        scan.prose = blanked(text, hidden);
        let code = regex!(r"``[^\n]+?(?:\n[^\n]+?)?``").find_iter(&scan.prose);
        scan.code = code.map(|code| code.range()).collect();
        let links = self.links(&scan.prose).into_iter();
        scan.targets.extend(links.filter(|link| !link.is_label));
        scan.targets.sort_by_key(|link| link.whole.start);
        scan
    }

    fn links(&self, text: &str) -> Vec<Link> {
        let quoted = regex!(r"``(?s:.+?)``|(?::(?<role>[a-z:-]+):)?`(?<inner>[^`]+)`(?<mark>__?)?");
        let links = quoted.captures_iter(text).filter_map(|parts| {
            let inner = parts.name("inner")?.as_str();
            let split = inner.strip_suffix('>').and_then(|inner| inner.rsplit_once('<'));
            let (words, written) = split.unwrap_or((inner, inner));
            let (target, is_label) = match parts.name("role").map(|role| role.as_str()) {
                Some("doc" | "download") => (written.to_owned(), false),
                // Such a label may be in any file of the site.
                Some("ref") => (format!("#{written}"), false),
                None if parts.name("mark").is_some() => match written.strip_suffix('_') {
                    Some(label) => (single_spaced(label), true),
                    None if split.is_none() => (single_spaced(written), true),
                    None => (written.split_whitespace().collect(), false),
                },
                _ => return None,
            };
            let text = single_spaced(if words.trim().is_empty() { written } else { words });
            Some(Link { whole: parts.get(0)?.range(), text, target, is_label })
        });
        links.collect()
    }

    /// Only Sphinx knows `:doc:`, and there a link to the source file leads nowhere.
    fn link(&self, words: &str, target: &str, _: &str, sample: &str) -> String {
        match target.rsplit_once('.') {
            Some((page, _)) if sample.contains(":doc:`") || sample.contains(":ref:`") => {
                format!(":doc:`{words} <{}>`", percent_decoded(page))
            }
            _ => format!("`{words} <{target}>`__"),
        }
    }

    fn heading(&self, words: &str, level: usize, model: Option<&str>) -> String {
        let usual = if level == 1 { '=' } else { '-' };
        let mark = model.and_then(repeated_mark).unwrap_or(usual);
        format!("{words}\n{}", mark.to_string().repeat(width(words).max(4)))
    }

    fn only_includes(&self, text: &str) -> bool {
        text.contains(".. include::") && self.scan(text).prose.trim().is_empty()
    }

    fn unstyled(&self, text: &str) -> String {
        regex!(r":strike:`[^`]*`|:[a-z-]+:`|\*+|`").replace_all(text, "").into_owned()
    }
}

struct Reader<'a> {
    text: &'a str,
    scan: Scan,
    hidden: Vec<Span>,
    /// A heading's level is the order in which its mark, with or without an overline, first occurs.
    styles: Vec<(char, bool)>,
}

impl Reader<'_> {
    /// Reads what starts at the first of `lines`, and says how many lines it has. None for a line of
    /// a paragraph.
    fn block(&mut self, lines: Lines, starts_block: bool) -> Option<usize> {
        let line = lines[0].1.trim();
        if line == ".." || line.starts_with(".. ") {
            return Some(self.explicit(&lines[..indented(lines)]));
        }
        if starts_block && let Some(taken) = self.heading(lines).or_else(|| self.table(lines)) {
            return Some(taken);
        }
        let is_set_apart = lines.get(1).is_some_and(|(_, next)| next.trim().is_empty());
        if line.ends_with("::") && is_set_apart {
            let taken = indented(lines);
            self.hidden.push(span_of(&lines[1..taken]));
            return Some(taken);
        }
        None
    }

    /// A directive, a link's target or a comment, with all that is indented under it.
    fn explicit(&mut self, block: Lines) -> usize {
        let (start, line) = block[0];
        let whole = span_of(block);
        let directive = regex!(r"^\s*\.\. ([a-z:-]+?)::(?:\s|$)").captures(line);
        match directive.as_ref().map(|parts| (&parts[1], parts[0].len())) {
            Some((name, length)) if ADMONITIONS.contains(&name) => {
                self.hidden.push(start..start + length);
                return 1;
            }
            Some(("list-table", _)) => {
                self.scan.tables.push(list_table(self.text, block));
                return block.len();
            }
            Some(("toctree", _)) => {
                let entries = block[1..].iter().map(|one| (span_of(&[*one]), one.1.trim()));
                for (span, entry) in entries.filter(|(_, one)| !one.is_empty()) {
                    let page = entry.rsplit('<').next().unwrap_or(entry).trim_end_matches('>');
                    if !entry.starts_with(':') && !page.contains('*') && page != "self" {
                        self.scan.targets.push(Link::without_words(span, page));
                    }
                }
            }
            _ => {
                let defined = regex!(r"^\s*\.\. _`?([^`\n]+?)`?:\s+(\S+)\s*$");
                if let Some(parts) = defined.captures(&self.text[whole.clone()])
                    && !parts[2].ends_with('_')
                {
                    self.scan.definitions.push((parts[1].to_owned(), parts[2].to_owned()));
                    self.scan.targets.push(Link::without_words(whole.clone(), &parts[2]));
                }
            }
        }
        self.hidden.push(whole);
        block.len()
    }

    fn heading(&mut self, lines: Lines) -> Option<usize> {
        let overline = repeated_mark(lines[0].1);
        let taken = lines.get(..2 + usize::from(overline.is_some()))?;
        let [.., title, underline] = *taken else { return None };
        let mark =
            repeated_mark(underline.1).filter(|mark| overline.is_none_or(|one| one == *mark))?;
        if title.1.trim().is_empty() || width(underline.1) < width(title.1).min(3) {
            return None;
        }
        let style = (mark, overline.is_some());
        if !self.styles.contains(&style) {
            self.styles.push(style);
        }
        let level = self.styles.iter().position(|one| *one == style)? + 1;
        let text = trimmed(self.text, span_of(&[title]));
        self.scan.headings.push(Heading { level, text, whole: span_of(taken) });
        Some(taken.len())
    }

    fn table(&mut self, lines: Lines) -> Option<usize> {
        let frame = lines[0].1.trim_end();
        if !frame.trim_start().starts_with(['+', '=']) {
            return None;
        }
        let length = lines.iter().position(|(_, line)| line.trim().is_empty());
        let run = &lines[..length.unwrap_or(lines.len())];
        let content = run.iter().filter(|(_, line)| !regex!(r"^[\s+=-]*$").is_match(line));
        let rows = if regex!(r"^\s*\+[-+]+\+$").is_match(frame) {
            // Docutils refuses a grid whose lines differ in length, so an edit that does that must
            // not be read back.
            let is_whole = run.iter().all(|(_, line)| width(line) == width(frame));
            content
                .filter(|_| is_whole)
                .map(|&(start, line)| cells(self.text, start, line))
                .collect()
        } else if regex!(r"^\s*=+(?: +=+)+$").is_match(frame) {
            let starts: Vec<usize> = regex!("=+").find_iter(frame).map(|one| one.start()).collect();
            content.map(|&(start, line)| columns(self.text, start, line, &starts)).collect()
        } else {
            return None;
        };
        self.scan.tables.push(Table { whole: span_of(run), rows });
        Some(run.len())
    }
}

/// How many of `lines` the first one and those indented under it are, without blank ones at the end.
fn indented(lines: Lines) -> usize {
    let indent = |line: &str| line.len() - line.trim_start().len();
    let filled = lines.iter().enumerate().skip(1).filter(|(_, (_, line))| !line.trim().is_empty());
    let inside = filled.take_while(|(_, (_, line))| indent(line) > indent(lines[0].1));
    inside.last().map_or(1, |(last, _)| last + 1)
}

/// The cells of a simple table's line, whose columns begin at `starts`.
fn columns(text: &str, start: usize, line: &str, starts: &[usize]) -> Vec<Span> {
    let offset = |column: &usize| {
        let mut so_far = 0;
        let before = line.char_indices().find(|(_, c)| {
            let is_there = so_far >= *column;
            so_far += console::measure_text_width(c.encode_utf8(&mut [0; 4]));
            is_there
        });
        start + before.map_or(line.len(), |(at, _)| at)
    };
    let edges: Vec<usize> = starts.iter().map(offset).chain([start + line.len()]).collect();
    edges.windows(2).map(|pair| trimmed(text, pair[0]..pair[1])).collect()
}

fn list_table(text: &str, block: Lines) -> Table {
    let mut rows: Vec<Vec<Span>> = Vec::new();
    for &(start, line) in block {
        let Some(marks) = regex!(r"^\s+(\* +)?-(?: |$)").captures(line) else { continue };
        if marks.get(1).is_some() {
            rows.push(Vec::new());
        }
        if let Some(row) = rows.last_mut() {
            row.push(trimmed(text, start + marks[0].len()..start + line.len()));
        }
    }
    Table { whole: span_of(block), rows }
}
