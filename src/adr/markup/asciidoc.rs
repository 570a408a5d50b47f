//! AsciiDoc, as Asciidoctor and Antora read it.

use super::{Heading, Link, Markup, Scan, Table};
use super::{blanked, lines, repeated_mark, span_of, trimmed, width};
use crate::text::Span;

#[derive(Debug)]
pub struct AsciiDoc;

impl Markup for AsciiDoc {
    fn endings(&self) -> &'static [&'static str] {
        &["adoc", "asciidoc"]
    }

    fn scan(&self, text: &str) -> Scan {
        let mut scan = Scan::default();
        let mut hidden = Vec::new();
        let all: Vec<(usize, &str)> = lines(text, 0..text.len()).collect();
        let mut at = 0;
        // Whether a title that is underlined could start here.
        let mut starts_block = true;
        while let Some(&(start, line)) = all.get(at) {
            let (line, rest) = (line.trim_end(), &all[at..]);
            let through = |closing: &str| {
                let end = rest.iter().skip(1).position(|(_, one)| one.trim_end() == closing);
                &rest[..end.map_or(rest.len(), |end| end + 2)]
            };
            let mut taken = &rest[..1];
            let mut is_text = false;
            if let Some(closing) = verbatim_delimiter(line) {
                taken = through(closing);
                hidden.push(span_of(taken));
            } else if regex!(r"^\|={3,}$").is_match(line) {
                taken = through(line);
                let above = at.checked_sub(1).map(|above| all[above]);
                scan.tables.push(table(text, taken, above.filter(|one| one.1.starts_with('['))));
                let comments = taken.iter().filter(|(_, line)| line.starts_with("//"));
                hidden.extend(comments.map(|comment| span_of(&[*comment])));
            } else if is_directive(line, rest.get(1).map_or("", |next| next.1)) {
                hidden.push(span_of(taken));
            } else if let Some(heading) = marked_heading(start, line) {
                scan.headings.push(heading);
            } else if starts_block && let Some(heading) = underlined_heading(text, rest) {
                scan.headings.push(heading);
                taken = &rest[..2];
            } else {
                is_text = !line.is_empty();
                if line.ends_with(" +") {
                    hidden.push(start + line.len() - 1..start + line.len());
                }
            }
            starts_block = !is_text;
            at += taken.len();
        }
        scan.prose = blanked(text, hidden);
        scan.code = regex!(r"`[^`\n]+`").find_iter(&scan.prose).map(|code| code.range()).collect();
        scan.targets = self.links(&scan.prose);
        let is_code = |link: &Link| {
            let next = scan.code.partition_point(|code| code.end <= link.whole.start);
            scan.code.get(next).is_some_and(|code| code.start < link.whole.start)
        };
        scan.targets.retain(|link| !is_code(link));
        scan
    }

    fn links(&self, text: &str) -> Vec<Link> {
        let link = regex!(
            r"(?x) \\? (?: (?: (?<kind>link|xref): (?: \+\+(?<literal>[^\n]+?)\+\+ | (?<path>[^\s\[]+) )
                | (?<url> https?://[^\s\[]+ ) ) \[ (?<text>[^\]]*) \]
            | << (?<id>[^\s,<>][^,<>\n]*) (?: ,\s* (?<words>[^<>]*) )? >> )"
        );
        let links = link.captures_iter(text).filter(|parts| !parts[0].starts_with('\\'));
        let links = links.filter_map(|parts| {
            let part =
                |names: &[&str]| Some(names.iter().find_map(|one| parts.name(one))?.as_str());
            let target = part(&["literal", "path", "url", "id"])?;
            let words = part(&["text", "words"]).filter(|words| !words.is_empty());
            let is_xref = part(&["kind"]) == Some("xref") || part(&["id"]).is_some();
            let is_anchor = is_xref && !target.contains('#') && super::of(target).is_none();
            Some(Link {
                whole: parts.get(0)?.range(),
                text: words.unwrap_or(target).trim_end_matches('^').trim_matches('"').to_owned(),
                target: if is_anchor { format!("#{target}") } else { target.to_owned() },
                is_label: false,
            })
        });
        links.collect()
    }

    fn link(&self, words: &str, target: &str, from: &str, _: &str) -> String {
        // An `xref` is not decoded, so a name that needs escapes gets a `link`.
        if super::of(target).is_none_or(|markup| markup.endings() != self.endings())
            || target.contains('%')
        {
            return format!("link:{target}[{words}]");
        }
        // Antora starts a bare name at `pages`, and not at the file's folder.
        let is_below_pages = from.split_once("/pages/").is_some_and(|(_, rest)| rest.contains('/'));
        let start = if is_below_pages && !target.starts_with('.') { "./" } else { "" };
        format!("xref:{start}{target}[{words}]")
    }

    fn heading(&self, words: &str, level: usize, _: Option<&str>) -> String {
        format!("{} {words}", "=".repeat(level))
    }

    fn only_includes(&self, text: &str) -> bool {
        let mut filled = text.lines().filter(|line| !line.trim().is_empty());
        text.contains("include::")
            && filled.all(|line| line.starts_with("include::") || line.starts_with([':', '/']))
    }

    fn unstyled(&self, text: &str) -> String {
        let marks = regex!(
            r"icon:[a-z-]+\[[^\]]*\]|\[\.?line-through\]#+[^#]*#+|\[\.?[a-z. -]+\][#*]+|#+$|#\B|\*+|__|`"
        );
        marks.replace_all(text, "").into_owned()
    }
}

/// The line that closes the listing, literal, comment or passthrough block that `line` opens.
fn verbatim_delimiter(line: &str) -> Option<&str> {
    if line.starts_with("```") {
        return Some("```");
    }
    (line.len() >= 4 && matches!(repeated_mark(line), Some('-' | '.' | '/' | '+'))).then_some(line)
}

/// Whether a reader is shown nothing of the line: a comment, a block's attributes or its
/// delimiter, or a macro such as `include::`.
fn is_directive(line: &str, next: &str) -> bool {
    // Words in brackets with no block under them are a template's prompt.
    let is_attributes = line.starts_with('[')
        && line.ends_with(']')
        && (line.starts_with("[[") || line.starts_with("[#") || !next.trim().is_empty());
    is_attributes
        || line.starts_with("//")
        || line == "--"
        || line.len() >= 4 && matches!(repeated_mark(line), Some('=' | '*' | '_'))
        || line.ends_with(']') && regex!(r"^[a-z]+::(?:[^\s\[][^\[]*)?\[").is_match(line)
}

fn marked_heading(start: usize, line: &str) -> Option<Heading> {
    if !line.starts_with(['=', '#']) {
        return None;
    }
    let marked = regex!(r"^(={1,6}|#{1,6})\s+(?:\[\[.*?\]\]\s*)?(.*?)(?:\s+[=#]+|\s*\[\[.*\]\])?$");
    let parts = marked.captures(line)?;
    let text = parts.get(2)?;
    let text = start + text.start()..start + text.end();
    Some(Heading { level: parts[1].len(), text, whole: start..start + line.len() })
}

/// The older form, whose underline is told from a block's delimiter by its length.
fn underlined_heading(text: &str, lines: &[(usize, &str)]) -> Option<Heading> {
    let [title, underline, ..] = *lines else { return None };
    let level = "=-~^+".find(repeated_mark(underline.1)?)? + 1;
    let fits = title.1.chars().count().abs_diff(width(underline.1)) <= 1;
    (fits && title.1.starts_with(char::is_alphanumeric)).then(|| Heading {
        level,
        text: trimmed(text, span_of(&[title])),
        whole: span_of(&[title, underline]),
    })
}

/// A row may be spread over lines, so the cells are dealt out by the number of columns.
fn table(text: &str, lines: &[(usize, &str)], attributes: Option<(usize, &str)>) -> Table {
    let mut by_line: Vec<Vec<Span>> = Vec::new();
    let inner =
        lines.iter().filter(|(_, line)| !line.starts_with("|==") && !line.starts_with("//"));
    for &(start, line) in inner {
        // A cell's style, such as the `h` of `h|`, comes before its bar.
        let bars = regex!(r"(?:(?:^|\s)[0-9.+*<>^]*[adehlms]?)?\|").find_iter(line);
        let bars: Vec<Span> =
            bars.map(|bar| bar.range()).filter(|bar| !line[..bar.end].ends_with("\\|")).collect();
        let ends = bars.iter().skip(1).map(|bar| bar.start).chain([line.len()]);
        let cells =
            bars.iter().zip(ends).map(|(bar, end)| trimmed(text, start + bar.end..start + end));
        if !bars.is_empty() {
            by_line.push(cells.collect());
        } else if let Some(last) = by_line.last_mut().and_then(|cells| cells.last_mut())
            && last.start == last.end
            && !line.trim().is_empty()
        {
            *last = trimmed(text, start..start + line.len());
        }
    }
    let declared = attributes.and_then(|(_, line)| {
        let (_, [list]) = regex!(r#"cols=["']([^"']*)"#).captures(line)?.extract();
        let times = |column: &str| column.split_once('*')?.0.trim().parse::<u8>().ok();
        Some(list.split([',', ';']).map(|one| usize::from(times(one).unwrap_or(1))).sum())
    });
    let columns: usize = declared.or(by_line.first().map(Vec::len)).unwrap_or(0);
    let rows = by_line.concat().chunks(columns.max(2)).map(<[Span]>::to_vec).collect();
    let whole = span_of(lines);
    Table { whole: attributes.map_or(whole.start, |(start, _)| start)..whole.end, rows }
}
