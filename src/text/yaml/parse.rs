//! Builds the YAML tree from parser events. It uses the parser inside `serde-saphyr` directly,
//! because going through serde would lose spellings and stop at the first duplicate key.

use std::borrow::Cow;
use std::collections::{HashMap, HashSet};

use serde_saphyr::granit_parser::{ErrorKind, Event, Parser, ScalarStyle, ScanError, Tag};

use super::{Entry, Kind, Node};
use crate::text::{Problem, Span};

const MAX_DEPTH: usize = 64;
/// How much aliases may add to a document, in bytes of text plus [`NODE_WEIGHT`] per value.
const MAX_ALIAS_WEIGHT: usize = 32 << 20;
const NODE_WEIGHT: usize = 64;
/// How many unquoted templates are reported. Each costs another pass over the text.
const MAX_REPAIRS: usize = 50;

/// The document and every problem in it. After a syntax error the document is [`Kind::Invalid`].
pub fn parse(text: &str) -> (Node, Vec<Problem>) {
    let mut text = Cow::Borrowed(text);
    let mut unquoted: Vec<Problem> = Vec::new();
    loop {
        let mut builder = Builder { repaired: &unquoted, ..Builder::default() };
        let outcome = builder.read(&text);
        let mut problems = builder.problems;
        let root = match outcome {
            Ok(root) => root,
            Err(Stop::Unquoted(span)) if unquoted.len() < MAX_REPAIRS => {
                unquoted.push(unquoted_problem(&text, span.clone()));
                // A placeholder of the same length lets the rest be checked, at the same positions.
                text.to_mut().replace_range(span.clone(), &"x".repeat(span.len()));
                continue;
            }
            Err(stop) => {
                problems.push(match stop {
                    Stop::Unquoted(span) => unquoted_problem(&text, span),
                    Stop::Fatal(problem) => problem,
                });
                Node { span: 0..0, kind: Kind::Invalid }
            }
        };
        unquoted.append(&mut problems);
        return (root, unquoted);
    }
}

/// Why a pass over the text stopped early.
enum Stop {
    Unquoted(Span),
    Fatal(Problem),
}

/// A list or mapping whose end has not come yet. A mapping's keys and values alternate.
struct Open {
    start: usize,
    anchor: usize,
    is_map: bool,
    children: Vec<Node>,
}

#[derive(Default)]
struct Builder<'a> {
    repaired: &'a [Problem],
    problems: Vec<Problem>,
    open: Vec<Open>,
    anchors: HashMap<usize, Node>,
    alias_weight: usize,
    root: Option<Node>,
}

impl Builder<'_> {
    fn read(&mut self, text: &str) -> Result<Node, Stop> {
        let mut read_to = 0;
        for next in Parser::new_from_str(text) {
            let (event, position) = next.map_err(|error| syntax_error(text, read_to, &error))?;
            let span = position.byte_range().unwrap_or(read_to..read_to);
            match event {
                Event::Scalar { value, style, anchor_id, tag, .. } => {
                    let kind = self.scalar(value.into_owned(), style, tag.as_deref(), &span);
                    self.add(Node { span: span.clone(), kind }, anchor_id);
                }
                Event::MappingStart { anchor_id, .. } | Event::SequenceStart { anchor_id, .. } => {
                    if text.get(span.start..).is_some_and(|rest| rest.starts_with("{{")) {
                        return Err(Stop::Unquoted(template_extent(text, span.start)));
                    }
                    if self.open.len() == MAX_DEPTH {
                        return Err(too_deep(span));
                    }
                    let is_map = matches!(event, Event::MappingStart { .. });
                    let children = Vec::new();
                    self.open.push(Open { start: span.start, anchor: anchor_id, is_map, children });
                }
                Event::MappingEnd { .. } | Event::SequenceEnd { .. } => self.close(span.end),
                Event::Alias { anchor_id, .. } => self.alias(anchor_id, span.clone())?,
                Event::DocumentStart { .. } if self.root.is_some() => {
                    let problem = Problem::new("yaml", span, "a second YAML document starts here");
                    return Err(Stop::Fatal(problem.hint("keep one document in a file")));
                }
                _ => continue,
            }
            read_to = read_to.max(span.end);
        }
        Ok(self.root.take().unwrap_or(Node { span: 0..0, kind: Kind::Plain(String::new()) }))
    }

    fn scalar(&mut self, text: String, style: ScalarStyle, tag: Option<&Tag>, span: &Span) -> Kind {
        if self.repaired.iter().any(|problem| span.contains(&problem.span.start)) {
            return Kind::Invalid;
        }
        match tag {
            Some(tag) if tag.is_yaml_core_schema_tag("str") => Kind::Quoted(text),
            Some(tag) if !tag.is_yaml_core_schema() => {
                let message = format!("YAML reads `{}` as a tag", tag.original());
                let hint = "quote the value; in an expression, write `not` for `!`";
                self.problems.push(Problem::new("yaml", span.clone(), message).hint(hint));
                Kind::Invalid
            }
            _ if matches!(style, ScalarStyle::Plain { .. }) => Kind::Plain(text),
            _ => Kind::Quoted(text),
        }
    }

    fn alias(&mut self, anchor: usize, span: Span) -> Result<(), Stop> {
        let Some(node) = self.anchors.get(&anchor) else {
            let problem = Problem::new("yaml", span, "this alias is inside its own anchor");
            return Err(Stop::Fatal(problem));
        };
        let (weight, depth) = measure(node);
        self.alias_weight += weight;
        if self.alias_weight > MAX_ALIAS_WEIGHT {
            let message = format!("aliases expand to more than {} MiB", MAX_ALIAS_WEIGHT >> 20);
            return Err(Stop::Fatal(Problem::new("limit", span, message)));
        }
        if self.open.len() + depth > MAX_DEPTH {
            return Err(too_deep(span));
        }
        self.add(node.clone(), 0);
        Ok(())
    }

    fn add(&mut self, node: Node, anchor: usize) {
        if anchor != 0 {
            self.anchors.insert(anchor, node.clone());
        }
        match self.open.last_mut() {
            Some(parent) => parent.children.push(node),
            None => self.root = Some(node),
        }
    }

    fn close(&mut self, end: usize) {
        let Some(Open { start, anchor, is_map, children }) = self.open.pop() else { return };
        let kind = if is_map { Kind::Map(self.entries(children)) } else { Kind::List(children) };
        self.add(Node { span: start..end.max(start), kind }, anchor);
    }

    fn entries(&mut self, children: Vec<Node>) -> Vec<Entry> {
        let mut entries = Vec::new();
        let mut merged = Vec::new();
        let mut keys = HashSet::new();
        let mut children = children.into_iter();
        while let (Some(key_node), Some(mut value)) = (children.next(), children.next()) {
            let key_span = key_node.span;
            if value.span.is_empty() {
                value.span = key_span.clone();
            }
            match key_node.kind {
                Kind::Plain(key) if key == "<<" => merged.push(value),
                Kind::Plain(key) | Kind::Quoted(key) if keys.contains(&key) => {
                    let message = format!("`{key}` is given twice");
                    let problem = Problem::new("duplicate-key", key_span, message);
                    self.problems.push(problem.hint("remove or rename one of them"));
                }
                Kind::Plain(key) | Kind::Quoted(key) => {
                    keys.insert(key.clone());
                    entries.push(Entry { key, key_span, value });
                }
                Kind::Invalid => {}
                _ => self.problems.push(Problem::new("yaml", key_span, "a key must be text")),
            }
        }
        for source in merged.iter().flat_map(Node::one_or_many) {
            if !matches!(source.kind, Kind::Map(_)) {
                let message = "`<<` merges a mapping, or a list of them";
                self.problems.push(Problem::new("yaml", source.span.clone(), message));
            }
            entries.extend(source.entries().iter().filter(|e| keys.insert(e.key.clone())).cloned());
        }
        entries
    }
}

/// A node's weight and depth.
fn measure(node: &Node) -> (usize, usize) {
    let add = |(weight, depth): (usize, usize), (more, below): (usize, usize)| {
        (weight + more, depth.max(below + 1))
    };
    match &node.kind {
        Kind::List(items) => items.iter().map(measure).fold((NODE_WEIGHT, 1), add),
        Kind::Map(entries) => {
            let keys = entries.iter().map(|entry| entry.key.len()).sum::<usize>();
            entries.iter().map(|entry| measure(&entry.value)).fold((NODE_WEIGHT + keys, 1), add)
        }
        _ => (NODE_WEIGHT + node.text().map_or(0, str::len), 0),
    }
}

fn too_deep(span: Span) -> Stop {
    Stop::Fatal(Problem::new("limit", span, format!("YAML nests more than {MAX_DEPTH} levels")))
}

/// Diagnoses a parser error. The parser looks ahead, so an unquoted template that caused it lies
/// between the last event and the error.
fn syntax_error(text: &str, read_to: usize, error: &ScanError) -> Stop {
    let at = text.floor_char_boundary(error.marker().byte_offset().unwrap_or(read_to));
    let span = at..text.ceil_char_boundary(at + 1);
    if matches!(error.kind(), ErrorKind::RecursionLimitExceeded) {
        return too_deep(span);
    }
    if text.contains('\0') {
        let message = "it has NUL characters, as UTF-16 does when it is read as UTF-8";
        return Stop::Fatal(Problem::new("yaml", span, message).hint("save it as UTF-8"));
    }
    let line_start = text[..at].rfind('\n').map_or(0, |end| end + 1);
    let line_end = text[at..].find('\n').map_or(text.len(), |end| at + end);
    let from = text.floor_char_boundary(read_to.min(at).saturating_sub(1));
    if let Some(start) = unquoted_template(&text[from..line_end]) {
        return Stop::Unquoted(template_extent(text, from + start));
    }
    let line = &text[line_start..line_end];
    let hint = if line.trim_start_matches(' ').starts_with('\t') {
        "indent with spaces; YAML does not allow tabs there"
    } else if line.starts_with("```") {
        "remove the code fence"
    } else if text[..line_end]
        .lines()
        .rev()
        .take(2)
        .any(|line| line.contains(['\u{a0}', '\u{3000}', '：']))
    {
        "a no-break or full-width space or colon stands here or on the line before; type a plain one"
    } else if line.matches(": ").count() > 1 {
        "quote a value that holds `: `"
    } else {
        "check the indentation, quotes and brackets here and on the line before"
    };
    Stop::Fatal(Problem::new("yaml", span, format!("invalid YAML: {}", error.info())).hint(hint))
}

/// The first `{{` or `{%` outside quotes and comments.
fn unquoted_template(text: &str) -> Option<usize> {
    let mut closer = None;
    let mut previous = 'x';
    for (at, c) in text.char_indices() {
        match (closer, c) {
            (Some(end), _) if c == end && previous != '\\' => closer = None,
            (None, '"' | '\'') if " [{,".contains(previous) => closer = Some(c),
            (None, '#') if previous.is_whitespace() => closer = Some('\n'),
            (None, '{') if text[at + 1..].starts_with(['{', '%']) => return Some(at),
            _ => {}
        }
        previous = c;
    }
    None
}

/// The span of an unquoted template: from `start` to the end of the line, or of its item in a flow
/// collection.
fn template_extent(text: &str, start: usize) -> Span {
    let line = text[start..].lines().next().unwrap_or_default();
    let before = &text[text[..start].rfind('\n').map_or(0, |end| end + 1)..start];
    let in_brackets = before.contains(['{', '[']);
    let mut depth = 0;
    let end = line.char_indices().find(|&(at, c)| {
        match c {
            '{' | '[' => depth += 1,
            '}' | ']' => depth -= 1,
            _ => {}
        }
        depth < 0 || (depth == 0 && ((c == ',' && in_brackets) || line[at..].starts_with(" #")))
    });
    start..start + line[..end.map_or(line.len(), |(at, _)| at)].trim_end().len()
}

fn unquoted_problem(text: &str, span: Span) -> Problem {
    let written = &text[span.clone()];
    let quoted = if written.contains(['"', '\\']) {
        format!("'{}'", written.replace('\'', "''"))
    } else {
        format!("\"{written}\"")
    };
    Problem::new("unquoted-template", span, "YAML reads an unquoted `{` as a mapping")
        .hint(format!("put the whole value in quotes, as in {quoted}"))
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use proptest::prelude::*;

    use super::*;
    use crate::text::arbitrary::joined;
    use crate::text::schema::Schema;

    fn problems(text: &str) -> Vec<(&'static str, &str)> {
        parse(text).1.into_iter().map(|problem| (problem.code, &text[problem.span])).collect()
    }

    #[test]
    fn every_unquoted_template_is_reported_and_the_rest_is_read() {
        let text = "a: {{ x }}\nb: {{ y }}/z.md\nc: { d: {{ z }}, e: 1 }\nf: {% include 'g' %}\nh: 1\nh: 2\n";
        let unquoted = ["{{ x }}", "{{ y }}/z.md", "{{ z }}", "{% include 'g' %}"];
        let mut expected = unquoted.map(|written| ("unquoted-template", written)).to_vec();
        expected.push(("duplicate-key", "h"));
        assert_eq!(problems(text), expected);
    }

    #[test]
    fn a_quoted_template_is_not_blamed_for_another_error() {
        assert_eq!(problems("a: \"{{ x }}\" junk\n")[0].0, "yaml");
    }

    #[test]
    fn anchors_and_merges_expand() {
        let (node, problems) = parse("a: &x {p: 1, q: 2}\nb: {<<: *x, q: 3}\n");
        assert_eq!(problems, []);
        assert_eq!(node.to_json(Schema::ANY)["b"], json!({"q": 3, "p": 1}));
    }

    #[test]
    fn alias_bombs_and_deep_nesting_are_refused() {
        let mut bomb = "a0: &a0 [x, x, x, x, x, x, x, x, x]\n".to_owned();
        for level in 1..12 {
            let aliases = vec![format!("*a{}", level - 1); 9].join(", ");
            bomb += &format!("a{level}: &a{level} [{aliases}]\n");
        }
        assert_eq!(problems(&bomb)[0].0, "limit");
        assert_eq!(problems(&("[".repeat(100) + &"]".repeat(100)))[0].0, "limit");
    }

    #[test]
    fn no_text_panics() {
        let pieces =
            ["{{", "}}", "{%", "a", ": ", "\n", "  ", "- ", "é", "\"", "'", "&x ", "*x", "[", "]"];
        let more = ["{", "}", "|", "#", "\t", "\r", "<<", "!t ", "? ", ",", "---\n", "\\"];
        let texts = joined(&[&pieces[..], &more].concat(), 0..14);
        proptest!(ProptestConfig::with_cases(5_000), |(text in texts)| {
            let (_, problems) = parse(&text);
            prop_assert!(problems.iter().all(|problem| problem.span.start <= text.len()));
        });
    }
}
