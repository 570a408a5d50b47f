//! Turns Markdown into a tree of plain data, from which the page builds elements. HTML stays text.

use pulldown_cmark::{Event, LinkType, Options, Parser, Tag};
use serde::Serialize;

use crate::text::format::percent_decoded;
use crate::text::{LineIndex, markdown};
use crate::workspace::path;

/// What lies deeper loses its markup, so that no document can overflow a stack.
const MAX_DEPTH: usize = 32;

#[derive(Serialize)]
#[serde(untagged)]
pub enum Block {
    Text(String),
    Element(Element),
}

/// The names are short, as a large spec has tens of thousands of these.
#[derive(Default, Serialize)]
pub struct Element {
    /// The HTML tag.
    t: &'static str,
    /// The line on which it starts, if it is no part of a line.
    #[serde(skip_serializing_if = "Option::is_none")]
    l: Option<usize>,
    #[serde(skip_serializing_if = "Option::is_none")]
    a: Option<Box<Attribute>>,
    /// Its children.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    c: Vec<Block>,
}

#[derive(Serialize)]
#[serde(rename_all = "lowercase")]
enum Attribute {
    Url(String),
    /// A path from the project's root, and an anchor that may be empty.
    File(String, String),
    Start(u64),
    Checked(bool),
}

impl Block {
    /// Text whose markup is not read, with its lines kept.
    pub fn verbatim(tag: &'static str, line: usize, text: &str) -> Self {
        Self::Element(Element {
            t: tag,
            l: Some(line),
            a: None,
            c: vec![Self::Text(text.to_owned())],
        })
    }
}

impl Element {
    fn new(tag: &'static str, attribute: Option<Attribute>) -> Self {
        Self { t: tag, a: attribute.map(Box::new), ..Self::default() }
    }

    fn add_text(&mut self, text: &str) {
        match self.c.last_mut() {
            Some(Block::Text(last)) => last.push_str(text),
            _ => self.c.push(Block::Text(text.to_owned())),
        }
    }
}

/// The blocks of the file at `file`, without its front matter.
pub fn blocks(file: &str, text: &str) -> Vec<Block> {
    let (body, lines) = (markdown::front_matter(text).1, LineIndex::new(text));
    let options =
        Options::ENABLE_TABLES | Options::ENABLE_STRIKETHROUGH | Options::ENABLE_TASKLISTS;
    let (mut open, mut too_deep) = (vec![Element::default()], 0);
    for (event, span) in Parser::new_ext(body, options).into_offset_iter() {
        let depth = open.len();
        let Some(parent) = open.last_mut() else { break };
        match event {
            Event::Start(_) if depth > MAX_DEPTH => too_deep += 1,
            Event::End(_) if too_deep > 0 => too_deep -= 1,
            Event::Start(tag) => {
                let mut element = element_for(&tag, file, parent.t == "thead");
                if depth == 1 || matches!(tag, Tag::Item | Tag::TableRow) {
                    element.l = Some(lines.line_at(text.len() - body.len() + span.start) + 1);
                }
                open.push(element);
            }
            Event::End(_) => {
                let ended = open.pop().filter(|element| !is_comment(element));
                open.last_mut()
                    .into_iter()
                    .zip(ended)
                    .for_each(|(parent, ended)| parent.c.push(Block::Element(ended)));
            }
            Event::Code(code) => parent.c.push(Block::Element(Element {
                c: vec![Block::Text(code.to_string())],
                ..Element::new("code", None)
            })),
            Event::SoftBreak => parent.add_text("\n"),
            Event::HardBreak => parent.c.push(Block::Element(Element::new("br", None))),
            Event::Rule => parent.c.push(Block::Element(Element::new("hr", None))),
            Event::TaskListMarker(is_done) => parent
                .c
                .push(Block::Element(Element::new("task", Some(Attribute::Checked(is_done))))),
            Event::Text(text) | Event::Html(text) | Event::InlineHtml(text) => {
                parent.add_text(&text)
            }
            Event::InlineMath(_) | Event::DisplayMath(_) | Event::FootnoteReference(_) => {}
        }
    }
    open.pop().map(|root| root.c).unwrap_or_default()
}

/// Its author meant readers not to see it.
fn is_comment(element: &Element) -> bool {
    element.t == "html"
        && matches!(&element.c[..], [Block::Text(text)] if text.trim().starts_with("<!--") && text.trim().find("-->") == text.trim().len().checked_sub(3))
}

fn element_for(tag: &Tag, file: &str, is_in_head: bool) -> Element {
    let (name, attribute) = match tag {
        Tag::Paragraph => ("p", None),
        Tag::Heading { level, .. } => {
            (["h1", "h2", "h3", "h4", "h5", "h6"][*level as usize - 1], None)
        }
        Tag::BlockQuote(_) => ("blockquote", None),
        Tag::CodeBlock(_) => ("pre", None),
        Tag::HtmlBlock => ("html", None),
        Tag::List(Some(start)) => ("ol", Some(Attribute::Start(*start))),
        Tag::List(None) => ("ul", None),
        Tag::Item => ("li", None),
        Tag::Table(_) => ("table", None),
        Tag::TableHead => ("thead", None),
        Tag::TableRow => ("tr", None),
        Tag::TableCell => (if is_in_head { "th" } else { "td" }, None),
        Tag::Emphasis => ("em", None),
        Tag::Strong => ("strong", None),
        Tag::Strikethrough => ("s", None),
        Tag::Link { link_type: LinkType::Email, dest_url, .. } => {
            ("a", Some(Attribute::Url(format!("mailto:{dest_url}"))))
        }
        // An image becomes a link, so that reading a page asks no other host.
        Tag::Link { dest_url, .. } | Tag::Image { dest_url, .. } => ("a", target(file, dest_url)),
        _ => ("span", None),
    };
    Element::new(name, attribute)
}

/// None for a scheme that could run code, and for a path that leaves the project.
fn target(file: &str, written: &str) -> Option<Attribute> {
    if regex!(r"(?i)^(?:https?://|mailto:)").is_match(written) {
        return Some(Attribute::Url(written.to_owned()));
    }
    if regex!(r"^(?:[^/#]*:|//)").is_match(written) {
        return None;
    }
    let (named, anchor) = written.split_once('#').unwrap_or((written, ""));
    let named = percent_decoded(named.split('?').next().unwrap_or_default());
    let linked = match named.strip_prefix('/') {
        _ if named.is_empty() => file.to_owned(),
        Some(from_root) => path::normalize(from_root).ok()?,
        None => path::normalize(&path::join(path::split(file).0, &named)).ok()?,
    };
    Some(Attribute::File(linked, percent_decoded(anchor)))
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn links_lead_to_files_or_the_web_and_nowhere_else() {
        for (written, expected) in [
            ("../b%20c.md#x", json!({"file": ["docs/b c.md", "x"]})),
            ("#x", json!({"file": ["docs/adr/a.md", "x"]})),
            ("/README.md", json!({"file": ["README.md", ""]})),
            ("https://example.com", json!({"url": "https://example.com"})),
            ("javascript:alert(1)", json!(null)),
            ("//example.com", json!(null)),
            ("../../../out.md", json!(null)),
        ] {
            assert_eq!(json!(target("docs/adr/a.md", written)), expected, "{written}");
        }
    }

    #[test]
    fn html_stays_text_lines_count_the_front_matter_and_depth_is_bounded() {
        let shown = json!(blocks("a.md", "---\na: b\n---\n<!-- hidden -->\n\nx <b>y</b>"));
        assert_eq!(shown, json!([{"t": "p", "l": 6, "c": ["x <b>y</b>"]}]));
        assert!(
            json!(blocks("a.md", &format!("{} deep", ">".repeat(50_000))))
                .to_string()
                .contains("deep")
        );
    }
}
