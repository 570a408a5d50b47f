//! YAML 1.2 as a tree that keeps each value's position and spelling.

mod conform;
mod parse;

use serde_json::{Number, Value};

use super::schema::Schema;
use super::{Problem, Source, Span};

pub use conform::{Conform, is_template};
pub use parse::parse;

/// A YAML value and its position in the source.
#[derive(Debug, Clone)]
pub struct Node {
    pub span: Span,
    pub kind: Kind,
}

#[derive(Debug, Clone)]
pub enum Kind {
    /// An unquoted scalar, whose type depends on the schema that it is read with.
    Plain(String),
    Quoted(String),
    List(Vec<Node>),
    Map(Vec<Entry>),
    /// Replaces a value whose error is already reported, so that it causes no second error.
    Invalid,
}

#[derive(Debug, Clone)]
pub struct Entry {
    pub key: String,
    pub key_span: Span,
    pub value: Node,
}

impl Node {
    pub fn entries(&self) -> &[Entry] {
        match &self.kind {
            Kind::Map(entries) => entries,
            _ => &[],
        }
    }

    /// A list's items. Anything else counts as a list of itself.
    pub fn one_or_many(&self) -> &[Node] {
        match &self.kind {
            Kind::List(items) => items,
            _ => std::slice::from_ref(self),
        }
    }

    pub fn entry(&self, key: &str) -> Option<&Entry> {
        self.entries().iter().find(|entry| entry.key == key)
    }

    pub fn get(&self, key: &str) -> Option<&Node> {
        self.entry(key).map(|entry| &entry.value)
    }

    /// The span of the value at the path `keys`, or of the deepest value on that path that exists.
    pub fn span_at(&self, keys: &[&str]) -> Span {
        keys.iter().fold(self, |node, key| node.get(key).unwrap_or(node)).span.clone()
    }

    pub fn text(&self) -> Option<&str> {
        match &self.kind {
            Kind::Plain(text) | Kind::Quoted(text) => Some(text),
            _ => None,
        }
    }

    pub fn is_null(&self) -> bool {
        matches!(&self.kind, Kind::Plain(text) if resolve(text).is_null())
    }

    /// The value, with plain scalars typed as `schema` wants them.
    pub fn to_json(&self, schema: Schema) -> Value {
        match &self.kind {
            Kind::Plain(text) => plain_value(text, schema),
            Kind::Quoted(text) => text.as_str().into(),
            Kind::List(items) => items.iter().map(|item| item.to_json(schema.items())).collect(),
            Kind::Map(entries) => entries
                .iter()
                .map(|entry| (&entry.key, entry.value.to_json(schema.property(&entry.key))))
                .collect(),
            Kind::Invalid => Value::Null,
        }
    }

    /// Maps a span of this scalar's text to a span of the source. Indentation, folding and escapes
    /// shift offsets, so the part is found again by its text and its occurrence number.
    pub fn locate(&self, part: Span, source: &Source) -> Span {
        let found = || {
            let text = self.text()?;
            let needle = text.get(part.clone())?.lines().next().filter(|line| !line.is_empty())?;
            let occurrence = text[..part.start].matches(needle).count();
            let written = source.text.get(self.span.clone())?;
            let start = self.span.start + written.match_indices(needle).nth(occurrence)?.0;
            Some(start..start + needle.len())
        };
        found().unwrap_or_else(|| self.span.clone())
    }
}

/// Parses YAML or JSON data to a value. Unlike [`parse()`], it fails on the first problem.
pub fn to_json(text: &str, schema: Schema) -> Result<Value, Problem> {
    let (node, problems) = parse(text);
    match problems.into_iter().next() {
        Some(problem) => Err(problem),
        None => Ok(node.to_json(schema)),
    }
}

/// A plain scalar keeps its spelling where a string is wanted: `1.10` does not become `1.1`.
pub fn plain_value(text: &str, schema: Schema) -> Value {
    let value = resolve(text);
    let keeps_spelling = !value.is_null() && !schema.admits(&value) && schema.wants("string");
    if keeps_spelling { text.into() } else { value }
}

/// Types a plain scalar by YAML 1.2's core schema. Numbers that JSON cannot hold stay text.
fn resolve(text: &str) -> Value {
    match text {
        "" | "~" | "null" | "Null" | "NULL" => Value::Null,
        "true" | "True" | "TRUE" => true.into(),
        "false" | "False" | "FALSE" => false.into(),
        _ => number(text).map_or_else(|| text.into(), Value::Number),
    }
}

fn number(text: &str) -> Option<Number> {
    for (prefix, radix) in [("0x", 16), ("0o", 8)] {
        if let Some(digits) = text.strip_prefix(prefix) {
            // `from_str_radix` takes a leading `+`, which YAML does not.
            let value = u64::from_str_radix(digits, radix).ok();
            return value.filter(|_| !digits.starts_with('+')).map(Number::from);
        }
    }
    if !text.bytes().all(|byte| byte.is_ascii_digit() || b"+-.eE".contains(&byte)) {
        return None;
    }
    if text.contains(['.', 'e', 'E']) {
        return text.parse().ok().and_then(Number::from_f64);
    }
    text.parse().ok().and_then(Number::from_i128)
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn a_sign_after_a_radix_prefix_makes_text() {
        let value = to_json("[0x+1, 0o+7, 0o-7, 0o7]", Schema::ANY);
        assert_eq!(value.unwrap(), json!(["0x+1", "0o+7", "0o-7", 7]));
    }

    #[test]
    fn scalars_follow_yaml_1_2() {
        let value =
            to_json("[no, on, y, true, 0012, 1.10, 0x1f, ~, '1', .inf, 1.2.3]", Schema::ANY);
        let expected = json!(["no", "on", "y", true, 12, 1.1, 31, null, "1", ".inf", "1.2.3"]);
        assert_eq!(value.unwrap(), expected);
    }

    #[test]
    fn a_wanted_string_keeps_its_spelling() {
        let schema = json!({"type": "array", "items": {"type": "string"}});
        let value = to_json("[1.10, 0012, True, 1e3]", Schema::new(&schema));
        assert_eq!(value.unwrap(), json!(["1.10", "0012", "True", "1e3"]));
    }

    #[test]
    fn a_part_of_a_block_scalar_is_found_on_its_own_line() {
        let source = Source::new("x", "key: |\n  a name\n  other\n  a name\n");
        let (root, _) = parse(&source.text);
        let span = root.get("key").unwrap().locate(15..19, &source);
        assert_eq!((source.line_of(span.start), &source.text[span]), (4, "name"));
    }
}
