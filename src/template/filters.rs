//! The filters that specloom adds to Jinja's, apart from those of [`super::regex_filters`].

use std::collections::BTreeMap;

use minijinja::value::{Kwargs, Rest, ValueKind};
use minijinja::{Environment, Error, State, Value};

use super::context::{Host, MODEL_CONTEXT};
use super::size::{self, LimitedText, add_bounded_filter, pay_for};
use super::strict::text;
use super::value::{from_json, invalid, items_of, to_json};
use crate::storage::lock;
use crate::text::encoding::with_lf;
use crate::text::format::{is_unprintable, shorten, slug, suggest};
use crate::text::inert::{inert_link_text, inert_markdown};
use crate::text::schema::Schema;
use crate::text::{color, diff, glob, tokens, yaml};
use crate::workspace::{self, path};

#[rustfmt::skip]
pub const FILTERS: [&str; 71] = [
    "read", "diff", "flatten", "product", "from_json", "from_yaml", "to_yaml", "regex_match",
    "regex_find_all", "regex_replace", "regex_split", "relative_to", "slug", "md_cell", "chunks",
    "pack", "fit", "md_text", "positions", "color", "as_glob", "within_context",
    // MiniJinja's built-in filters, which it has no API to list.
    "abs", "attr", "batch", "bool", "capitalize", "chain", "count", "d", "default", "dictsort", "e",
    "escape", "first", "float", "format", "groupby", "indent", "int", "items", "join", "last",
    "length", "lines", "list", "lower", "map", "max", "min", "pprint", "reject", "rejectattr",
    "replace", "reverse", "round", "safe", "select", "selectattr", "slice", "sort", "split",
    "string", "sum", "title", "tojson", "trim", "unique", "upper", "urlencode", "zip",
];

#[rustfmt::skip]
pub const TESTS: [&str; 43] = [
    "defined", "undefined", "none", "boolean", "true", "false", "number", "integer", "int", "float",
    "string", "sequence", "iterable", "mapping", "startingwith", "endingwith", "lower", "upper",
    "odd", "even", "divisibleby", "sameas", "in", "eq", "equalto", "==", "ne", "!=", "lt",
    "lessthan", "<", "le", "<=", "gt", "greaterthan", ">", "ge", ">=", "safe", "escaped", "filter",
    "test", "file",
];

const MAX_FLATTEN_DEPTH: usize = 64;

pub fn install(environment: &mut Environment) {
    environment.add_filter("read", read);
    environment.add_filter("diff", unified_diff);
    environment.add_filter("flatten", flatten);
    add_bounded_filter(environment, "product", Value::from_function(product));
    environment.add_filter("positions", positions);
    environment.add_filter("from_json", parse_json);
    environment.add_filter("from_yaml", parse_yaml);
    environment.add_filter("to_yaml", to_yaml);
    environment.add_filter("relative_to", relative_to);
    environment.add_filter("as_glob", as_glob);
    environment.add_function("fail", |message: &str| Err::<Value, _>(invalid(message)));
    environment.add_filter("slug", to_slug);
    environment.add_filter("md_cell", md_cell);
    environment.add_filter("md_text", md_text);
    environment.add_filter("color", colored);
    environment.add_filter("chunks", chunks);
    add_bounded_filter(environment, "pack", Value::from_function(pack));
    environment.add_filter("fit", fit);
    environment.add_filter("within_context", within_context);
    environment.add_test("file", is_file);
}

fn read(state: &State, path: &Value) -> Result<String, Error> {
    let Some(path) = path.as_str() else {
        return Err(invalid(format!(
            "`read` takes a path, such as `item.path`, not {}",
            path.kind()
        )));
    };
    Host::of(state)?.view().read_text(path).map_err(file_error)
}

fn file_error(error: workspace::Error) -> Error {
    invalid(error.to_string()).with_source(error)
}

fn unified_diff(state: &State, old: &str, new: &str) -> Result<String, Error> {
    size::check_text_length(old.len() + new.len())?;
    // Diffing keeps several words of state for each line, so charge fuel by the line.
    pay_for(state, 4 * (old.lines().count() + new.lines().count()), 0)?;
    Ok(diff::unified(old, new, None))
}

fn to_slug(value: &Value) -> Result<String, Error> {
    let text = text(value)?;
    size::check_count(text.matches(|c: char| !c.is_alphanumeric()).count())?;
    Ok(slug(&text))
}

fn flatten(state: &State, list: &Value, levels: Option<usize>) -> Result<Vec<Value>, Error> {
    let mut flat = Vec::new();
    for item in items_of(list).map_err(invalid)? {
        state.consume_fuel(1)?;
        match levels.unwrap_or(MAX_FLATTEN_DEPTH).min(MAX_FLATTEN_DEPTH).checked_sub(1) {
            Some(deeper) if matches!(item.kind(), ValueKind::Seq | ValueKind::Iterable) => {
                flat.extend(flatten(state, &item, Some(deeper))?);
            }
            _ => flat.push(item),
        }
    }
    Ok(flat)
}

/// Maps each text of a list to its index, so that a loop can look items up without a search.
fn positions(state: &State, list: &Value) -> Result<Value, Error> {
    let items = items_of(list).map_err(invalid)?;
    pay_for(state, 2 * items.len(), 1)?;
    let mut indexes = BTreeMap::new();
    for (index, item) in items.into_iter().enumerate() {
        if item.kind() != ValueKind::String {
            return Err(invalid(format!("`positions` takes a list of texts, not {}", item.kind())));
        }
        indexes.entry(item).or_insert(index);
    }
    Ok(Value::from(indexes))
}

fn product(state: &State, lists: Rest<Value>) -> Result<Vec<Value>, Error> {
    let mut rows = vec![Vec::new()];
    for list in lists.iter() {
        let items = items_of(list).map_err(invalid)?;
        let count = rows.len().saturating_mul(items.len());
        pay_for(state, count.saturating_mul(lists.len()), count)?;
        let extend = |row: &Vec<Value>, item: &Value| [row, std::slice::from_ref(item)].concat();
        rows = rows.iter().flat_map(|row| items.iter().map(|item| extend(row, item))).collect();
    }
    Ok(rows.into_iter().map(Value::from).collect())
}

fn parse_json(state: &State, text: &str) -> Result<Value, Error> {
    pay_for_json(state, text)?;
    let json = serde_json::from_str(text).map_err(|error| invalid(format!("not JSON: {error}")))?;
    Ok(from_json(&json))
}

/// Charges fuel for JSON before it is parsed, as two bytes of JSON can take a hundred in memory.
fn pay_for_json(state: &State, text: &str) -> Result<(), Error> {
    let (mut values, mut containers) = (0, 0);
    let (mut is_in_string, mut is_escaped) = (false, false);
    for byte in text.bytes() {
        match byte {
            b'"' if !is_escaped => is_in_string = !is_in_string,
            b',' | b':' if !is_in_string => values += 1,
            b'[' | b'{' if !is_in_string => containers += 1,
            _ => {}
        }
        is_escaped = byte == b'\\' && !is_escaped;
    }
    size::check_parts(values, containers)?;
    pay_for(state, values, containers)
}

fn parse_yaml(state: &State, text: &str) -> Result<Value, Error> {
    let json =
        yaml::to_json(text, Schema::ANY).map_err(|problem| invalid(problem.on_line(text)))?;
    // Charge for the expanded data: aliases can make it far larger than its text, and MiniJinja
    // charges only for the outermost list or mapping.
    pay_for_json(state, &json.to_string())?;
    Ok(from_json(&json))
}

fn to_yaml(value: &Value) -> Result<String, Error> {
    let mut text = LimitedText::default();
    let written = serde_saphyr::to_io_writer(&mut text, &to_json(value).map_err(invalid)?);
    written.map_err(|error| invalid(error.to_string()))?;
    Ok(text.into_string())
}

/// The relative link to `path` from the file `from`.
fn relative_to(path: &str, from: &str) -> Result<String, Error> {
    let [path, from] =
        [path, from].map(|one| path::normalize(one).map_err(|error| invalid(error.to_string())));
    let (path, from) = (path?, from?);
    Ok(path::relative(&from, &path))
}

/// The glob that matches just this path.
fn as_glob(path: &str) -> Result<String, Error> {
    size::check_text_length(3 * path.len())?;
    Ok(glob::literal(path))
}

/// Escapes text so that it cannot break out of a Markdown table cell.
fn md_cell(value: &Value) -> Result<String, Error> {
    let text = text(value)?;
    size::check_text_length(text.len() + 3 * text.matches(['|', '\n', '\r']).count())?;
    let escaped = text.replace("\\|", "\\\\|").replace('|', "\\|");
    Ok(escaped.trim().replace("\r\n", "\n").replace(['\n', '\r'], "<br>"))
}

/// Escapes HTML and control characters in Markdown. `link=true` escapes brackets too.
fn md_text(value: &Value, options: Kwargs) -> Result<String, Error> {
    let is_link = options.get::<Option<bool>>("link")?.unwrap_or(false);
    options.assert_all_used()?;
    let text = with_lf(&text(value)?).into_owned();
    size::check_text_length(
        text.len() + 5 * text.matches(|c| c == '<' || is_unprintable(c)).count(),
    )?;
    Ok(if is_link { inert_link_text(&text) } else { inert_markdown(&text) })
}

fn colored(value: &Value, name: &str) -> Result<String, Error> {
    let unknown =
        || invalid(format!("there is no colour `{name}`; {}", suggest(name, color::names())));
    color::marked(&text(value)?, name).ok_or_else(unknown)
}

fn chunks(state: &State, text: &str, limit: usize) -> Result<Vec<Value>, Error> {
    pay_for(state, tokens::estimate(text) / positive(limit)?, 0)?;
    Ok(tokens::chunks(text, positive(limit)?).into_iter().map(Value::from).collect())
}

fn pack(list: &Value, limit: usize) -> Result<Vec<Value>, Error> {
    let mut sized = Vec::new();
    for item in items_of(list).map_err(invalid)? {
        let size = tokens::estimate(&text(&item)?);
        sized.push((item, size));
    }
    Ok(tokens::pack(sized, limit).into_iter().map(Value::from).collect())
}

fn is_file(state: &State, path: &str) -> Result<bool, Error> {
    Host::of(state)?.view().is_file(path).map_err(file_error)
}

/// Lowers a number of tokens to `share` of the model's context, if the config gives that.
fn within_context(state: &State, tokens: usize, share: f64) -> Result<usize, Error> {
    if !(share > 0.0 && share <= 1.0) {
        return Err(invalid("`within_context` takes a share above 0 and up to 1, such as 0.25"));
    }
    let context = state.lookup(MODEL_CONTEXT).and_then(|context| context.as_usize());
    Ok(context.map_or(tokens, |context| tokens.min((context as f64 * share) as usize)))
}

fn fit(state: &State, text: &str, limit: usize) -> Result<String, Error> {
    let kept = tokens::head(text, positive(limit)?);
    if kept.len() < text.len() {
        let start = text.lines().find(|line| !line.trim().is_empty()).unwrap_or_default();
        let (start, whole) = (shorten(start, 50), tokens::estimate(text));
        let message = format!("`fit` kept {limit} of about {whole} tokens of the text \"{start}\"");
        lock(&Host::of(state)?.cuts).push(message);
    }
    Ok(kept.to_owned())
}

fn positive(limit: usize) -> Result<usize, Error> {
    if limit == 0 { Err(invalid("the number of tokens must be at least 1")) } else { Ok(limit) }
}
