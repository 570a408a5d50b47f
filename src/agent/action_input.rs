//! Reads a tool's arguments from whatever a model wrote. The cascade is JSON, YAML, `key: value`,
//! `key=value`, and then plain text for a tool's only required parameter. Types come from the tool's
//! schema. What fits none of these is an error for the model, never a guess.

use serde_json::{Map, Value};

use crate::text::format::{quoted_list, shorten};
use crate::text::schema::Schema;
use crate::text::yaml::{self, Kind};

type Arguments = Map<String, Value>;

pub fn parse(written: &str, schema: Schema) -> Result<Value, String> {
    // Whole JSON first, since its strings may hold fences or the word "Observation".
    let is_json = matches!(serde_json::from_str(written), Ok(Value::Object(_)));
    let text = if is_json { written } else { unfenced(before_observation(written)) };
    let known = schema.property_names();
    let read = match text.trim() {
        "" => Ok(Arguments::new()),
        "none" | "None" | "null" if schema.required().is_empty() => Ok(Arguments::new()),
        trimmed if trimmed.starts_with('{') => braced(trimmed, schema),
        trimmed => (pairs_on_one_line(trimmed, &known, schema)
            .or_else(|| mapping(text.trim_start_matches(' '), &known, schema)))
        .or_else(|| pairs(trimmed, &known, schema))
        .or_else(|| among_prose(trimmed, &known, schema))
        .unwrap_or_else(|| plain(trimmed, &known, schema)),
    };
    read.map(Value::Object).map_err(|why| {
        format!(
            "cannot read the arguments `{}`: {why}; send one JSON object",
            shorten(text.trim(), 200)
        )
    })
}

/// A model that is not stopped goes on to make up the tool's result.
pub fn before_observation(text: &str) -> &str {
    let mut end = 0;
    for line in text.split_inclusive('\n') {
        if end > 0 && line.trim_start_matches('*').starts_with("Observation") && line.contains(':')
        {
            break;
        }
        end += line.len();
    }
    &text[..end]
}

/// The inside of a code fence that is all of the text, or follows only a line that introduces it.
fn unfenced(text: &str) -> &str {
    let Some((before, rest)) = text.split_once("```") else {
        let quoted = text.trim().strip_prefix('`').and_then(|rest| rest.strip_suffix('`'));
        return quoted.filter(|inside| !inside.contains('`')).unwrap_or(text);
    };
    // A lone fence at the end closes one that was opened before the action.
    if rest.trim().is_empty() {
        return before;
    }
    let is_introduction = before.trim().is_empty()
        || (before.trim().lines().count() == 1
            && before.trim().ends_with([':', '.'])
            && !before.contains('{'));
    let inside = rest.rsplit_once("```").map_or(rest, |(inside, _)| inside);
    let language = inside
        .split_once('\n')
        .filter(|(first, _)| first.trim().chars().all(char::is_alphanumeric));
    if is_introduction { language.map_or(inside, |(_, code)| code) } else { text }
}

/// JSON, or the YAML that forgives its usual slips: single quotes, bare keys and trailing commas.
fn braced(text: &str, schema: Schema) -> Result<Arguments, String> {
    let end = closing_brace(text).ok_or("a brace or a quote is not closed")?;
    let (object, after) = text.split_at(end);
    if after.contains(['{', '}']) {
        return Err("there is more than one object".into());
    }
    // YAML would fold a line break inside a string into a space, and so change the text.
    let object = with_escaped_line_breaks(object);
    let bare: String =
        with_quotes(&object).filter(|(.., quote)| quote.is_none()).map(|(_, c, _)| c).collect();
    if bare.split([':', ',', '[', ']', '}']).any(|word| word.trim() == "None") {
        return Err("`None` may be null or text".into());
    }
    let as_yaml = || yaml::to_json(&object, schema);
    let value = match serde_json::from_str(&object) {
        Ok(value) if bare.matches(':').count() > key_count(&value) => {
            return Err("a key is given twice".into());
        }
        // Only YAML keeps the spelling of a number that stands where text is wanted.
        Ok(value) if has_number_for_text(&value, schema) => as_yaml().unwrap_or(value),
        Ok(value) => value,
        Err(error) => as_yaml().map_err(|_| format!("it is not JSON ({error})"))?,
    };
    match value {
        // YAML takes the words after a comma in an unquoted value for a key.
        _ if bare.matches(':').count() < key_count(&value) => Err("a key has no value".into()),
        Value::Object(arguments) => Ok(typed(arguments, schema)),
        _ => Err("it is not an object".into()),
    }
}

fn key_count(value: &Value) -> usize {
    match value {
        Value::Object(map) => map.len() + map.values().map(key_count).sum::<usize>(),
        Value::Array(items) => items.iter().map(key_count).sum(),
        _ => 0,
    }
}

fn has_number_for_text(arguments: &Value, schema: Schema) -> bool {
    let mut given = arguments.as_object().into_iter().flatten();
    given.any(|(name, value)| value.is_number() && !schema.property(name).admits(value))
}

/// Each character, with the quote that it is inside of.
fn with_quotes(text: &str) -> impl Iterator<Item = (usize, char, Option<char>)> {
    let (mut open, mut escaped, mut last) = (None, false, ' ');
    text.char_indices().map(move |(at, c)| {
        let inside = open;
        match open {
            Some('"') if c == '\\' && !escaped => escaped = true,
            Some(quote) if c == quote && !escaped => open = None,
            None if matches!(c, '"' | '\'') && "{[,:=".contains(last) => open = Some(c),
            _ => escaped = false,
        }
        last = if c.is_whitespace() { last } else { c };
        (at, c, inside)
    })
}

fn closing_brace(text: &str) -> Option<usize> {
    let mut depth = 0;
    let mut outside = with_quotes(text).filter(|(.., quote)| quote.is_none());
    let (end, ..) = outside.find(|(_, c, _)| {
        depth += i32::from(*c == '{') - i32::from(*c == '}');
        depth == 0
    })?;
    Some(end + 1)
}

fn with_escaped_line_breaks(text: &str) -> String {
    let pieces = with_quotes(text).map(|(_, c, quote)| match (c, quote) {
        ('\n' | '\r' | '\t', Some('"')) => c.escape_default().to_string(),
        _ => c.to_string(),
    });
    pieces.collect()
}

/// `a: 1, b: 2` on one line, which YAML reads as one value or not at all.
fn pairs_on_one_line(
    text: &str,
    known: &[&str],
    schema: Schema,
) -> Option<Result<Arguments, String>> {
    pairs(text, known, schema).filter(|_| !text.contains('\n'))
}

/// A YAML mapping, if one of its keys is a parameter. Otherwise it is text that holds a colon.
fn mapping(text: &str, known: &[&str], schema: Schema) -> Option<Result<Arguments, String>> {
    let (node, problems) = yaml::parse(text);
    let Kind::Map(entries) = &node.kind else { return None };
    // YAML would take ` #12` for a comment, and drop the rest of the value.
    let loses_text = entries.iter().any(|entry| {
        let rest = text.get(entry.value.span.end..).unwrap_or_default();
        matches!(entry.value.kind, Kind::Plain(_)) && rest.trim_start_matches(' ').starts_with('#')
    });
    let is_sound = problems.is_empty()
        && !loses_text
        && entries.iter().any(|entry| known.contains(&entry.key.as_str()));
    is_sound.then(|| {
        Ok(typed(serde_json::from_value(node.to_json(schema)).unwrap_or_default(), schema))
    })
}

/// Only a parameter's name starts a pair, so commas, colons and `=` may stand in values.
fn pairs(text: &str, known: &[&str], schema: Schema) -> Option<Result<Arguments, String>> {
    let key_at = |at: usize| {
        known.iter().find_map(|name| {
            let after = text[at..].strip_prefix(name)?.trim_start_matches(' ');
            let value = after
                .strip_prefix('=')
                .or_else(|| after.strip_prefix(':').filter(|value| !value.starts_with("//")))?;
            Some((*name, text.len() - value.len()))
        })
    };
    let (first, start) = key_at(0)?;
    let with_equals = text[..start].ends_with('=');
    let mut found = vec![(first, 0, start)];
    for (at, ..) in with_quotes(text).skip(1).filter(|(.., quote)| quote.is_none()) {
        let before = text[..at].trim_end_matches(' ');
        if before.ends_with([',', '\n']) || (with_equals && before.len() < at) {
            found.extend(key_at(at).map(|(name, start)| (name, at, start)));
        }
    }
    let ends = found.iter().skip(1).map(|(_, at, _)| *at).chain([text.len()]);
    let mut arguments = Arguments::new();
    for (&(name, _, start), end) in found.iter().zip(ends) {
        let value = text.get(start..end).unwrap_or_default().trim().trim_end_matches(',');
        if let Some(doubt) = doubt(value, known) {
            return Some(Err(doubt));
        }
        if arguments.insert(name.to_owned(), scalar(value, schema.property(name))).is_some() {
            return Some(Err(format!("`{name}` is given twice")));
        }
    }
    Some(Ok(arguments))
}

/// Why a value with no quotes around it may hold more than was meant.
fn doubt(value: &str, known: &[&str]) -> Option<String> {
    if is_quoted(value) || value.starts_with(['[', '{']) {
        return None;
    }
    if let Some(name) = value.split(", ").skip(1).chain(value.lines().skip(1)).find_map(key_of) {
        return Some(no_parameter(name, known));
    }
    let is_query = !value.contains('?')
        && value.split('&').skip(1).filter_map(key_of).any(|name| known.contains(&name));
    (is_query || value.contains('\n') || value.contains("Observation:"))
        .then(|| "nothing shows where a value ends".to_owned())
}

/// The `name` of `name: ...` or `name=...`.
fn key_of(text: &str) -> Option<&str> {
    let (name, rest) = text.split_at(text.find([':', '='])?);
    let is_name = !name.is_empty() && name.chars().all(|c| c.is_alphanumeric() || c == '_');
    (is_name && (rest.starts_with('=') || rest.starts_with(": "))).then_some(name)
}

fn no_parameter(name: &str, known: &[&str]) -> String {
    format!("`{name}` is no parameter; they are {}", quoted_list(known))
}

fn is_quoted(text: &str) -> bool {
    text.len() > 1
        && ['"', '\''].iter().any(|quote| text.starts_with(*quote) && text.ends_with(*quote))
}

fn among_prose(text: &str, known: &[&str], schema: Schema) -> Option<Result<Arguments, String>> {
    let from = &text[text.find('{')?..];
    let names_a_parameter = known
        .iter()
        .any(|name| from[1..].trim_start().trim_start_matches(['"', '\'']).starts_with(name));
    names_a_parameter.then(|| braced(from, schema))
}

fn plain(text: &str, known: &[&str], schema: Schema) -> Result<Arguments, String> {
    let undressed = text.replace(['*', '"', '\'', '`'], "");
    let undressed = undressed.trim_start_matches(|c: char| !c.is_alphanumeric());
    match schema.required()[..] {
        [_] if key_of(undressed).is_some_and(|name| known.contains(&name)) => {
            Err("there are marks around a parameter's name".into())
        }
        [only] => match key_of(text)
            .map(|name| no_parameter(name, known))
            .or_else(|| doubt(text, known))
        {
            Some(why) => Err(why),
            None => {
                Ok(Arguments::from_iter([(only.to_owned(), scalar(text, schema.property(only)))]))
            }
        },
        _ if known.is_empty() => Err("this tool takes no parameters".into()),
        _ => Err(format!("they name none of {}", quoted_list(known))),
    }
}

/// Text with no quotes stays as it is where text is wanted, so `007` and `none` do.
fn scalar(text: &str, schema: Schema) -> Value {
    let is_quoted = is_quoted(text);
    let is_list = text.starts_with('[') && schema.wants("array");
    let read = (is_quoted || is_list || !schema.wants("string"))
        .then(|| yaml::to_json(text, schema).ok())
        .flatten();
    let is_exact = |value: &Value| {
        if value.is_string() { is_quoted } else { !value.is_object() || text.starts_with('{') }
    };
    coerced(read.filter(is_exact).unwrap_or_else(|| text.into()), schema)
}

fn typed(arguments: Arguments, schema: Schema) -> Arguments {
    arguments
        .into_iter()
        .map(|(name, value)| (name.clone(), coerced(value, schema.property(&name))))
        .collect()
}

/// `"3"` where a number is wanted, and the like. A number is never made text: its spelling is gone.
pub fn coerced(value: Value, schema: Schema) -> Value {
    match value {
        Value::Object(map) => typed(map, schema).into(),
        Value::String(ref text) if !schema.admits(&value) => {
            let read =
                serde_json::from_str(text).unwrap_or_else(|_| yaml::plain_value(text, schema));
            if schema.admits(&read) { read } else { value }
        }
        other => other,
    }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use proptest::prelude::*;

    use super::*;
    use crate::text::arbitrary::joined;

    fn schema() -> Value {
        let (text, list) =
            (json!({"type": "string"}), json!({"type": "array", "items": {"type": "string"}}));
        let properties = json!({"url": text, "note": text, "n": {"type": "integer"}, "all": {"type": "boolean"}, "tags": list});
        json!({"type": "object", "properties": properties, "required": ["url"]})
    }

    #[test]
    fn every_form_is_read_by_the_schemas_types() {
        for (written, expected) in [
            (" \n", json!({})),
            (r#"{"url": "a", "n": "3", "all": "true"}"#, json!({"url": "a", "n": 3, "all": true})),
            ("{\"url\": \"```\\nObservation: x\"}", json!({"url": "```\nObservation: x"})),
            ("```json\n{\"url\": \"a\",}\n```", json!({"url": "a"})),
            ("Here it is:\n```yaml\nurl: a\n```\nDone.", json!({"url": "a"})),
            ("I will use {\"url\": \"a}\"} now.", json!({"url": "a}"})),
            (
                "{'url': 'a', n: 007, note: 007, tags: [1.10,],}",
                json!({"url": "a", "n": 7, "note": "007", "tags": ["1.10"]}),
            ),
            ("{\"url\": \"two\nlines\"}", json!({"url": "two\nlines"})),
            ("{\"url\": \"a\"}\nObservation: {\"made\": \"up\"}", json!({"url": "a"})),
            (
                "url: a\ntags:\n  - x\nnote: |\n  one\n    two\n",
                json!({"url": "a", "tags": ["x"], "note": "one\n  two\n"}),
            ),
            ("url: http://x/?a=1,b, n: 2", json!({"url": "http://x/?a=1,b", "n": 2})),
            ("url: a\nnote: fixes bug #12", json!({"url": "a", "note": "fixes bug #12"})),
            (
                "url: a\nnote: ADR-7: use it, or not",
                json!({"url": "a", "note": "ADR-7: use it, or not"}),
            ),
            (
                "url=http://x/?n=1, note=none all=true",
                json!({"url": "http://x/?n=1", "note": "none", "all": true}),
            ),
            ("url=\"a, n=1\" tags=[b, c]", json!({"url": "a, n=1", "tags": ["b", "c"]})),
            ("https://example.com/a,b", json!({"url": "https://example.com/a,b"})),
            ("007", json!({"url": "007"})),
            (r#"{"url": 1.10, "n": 1}"#, json!({"url": "1.10", "n": 1})),
            (r#"{"url": "a\\", "note": "None: b"}"#, json!({"url": "a\\", "note": "None: b"})),
            (" url: a\n```", json!({"url": "a"})),
            (" url: a\nlimt: 3", json!({"url": "a", "limt": 3})),
            ("`docs/a.md`", json!({"url": "docs/a.md"})),
            ("\"docs/a.md\"", json!({"url": "docs/a.md"})),
            ("*.{md,txt}", json!({"url": "*.{md,txt}"})),
        ] {
            assert_eq!(parse(written, Schema::new(&schema())), Ok(expected), "{written}");
        }
    }

    #[test]
    fn what_cannot_be_read_is_not_guessed() {
        for (written, reason) in [
            ("{\"url\": \"a\"", "not closed"),
            ("Use {\"url\": \"a", "not closed"),
            ("{\"url\": \"a\"} {\"url\": \"b\"}", "more than one"),
            ("{\"url\" \"a\"}", "not JSON"),
            ("url=a, url=b", "given twice"),
            ("link: a", "`link` is no parameter"),
            ("note: b\nurl: a, force: true", "`force` is no parameter"),
            ("url=a\nlimt=3", "`limt` is no parameter"),
            ("url: a\n\nLet me wait.", "where a value ends"),
            ("a Observation: found", "where a value ends"),
            ("a\nObservation", "where a value ends"),
            ("url=a&n=3", "where a value ends"),
            ("{url: one, two}", "has no value"),
            ("{'url': None}", "null or text"),
            (r#"{"url": "a", "url": "b"}"#, "given twice"),
            ("- url: a", "marks around"),
            ("**url**: a", "marks around"),
            ("(url=\"a\")", "marks around"),
        ] {
            let error = parse(written, Schema::new(&schema())).unwrap_err();
            assert!(error.contains(reason), "{written}: {error}");
        }
        let two = json!({"properties": {"a": {}, "b": {}}, "required": ["a", "b"]});
        assert!(parse("just words", Schema::new(&two)).unwrap_err().contains("none of `a`, `b`"));
    }

    #[test]
    fn no_text_panics() {
        let pieces = [
            "url",
            "n",
            ":",
            "=",
            " ",
            ",",
            "\n",
            "{",
            "}",
            "[",
            "\"",
            "'",
            "\\",
            "`",
            "```",
            "é",
            "#",
            "Observation:",
        ];
        let schema = schema();
        proptest!(ProptestConfig::with_cases(10_000), |(text in joined(&pieces, 0..12))| {
            if let Ok(value) = parse(&text, Schema::new(&schema)) {
                prop_assert!(value.is_object());
            }
        });
    }
}
