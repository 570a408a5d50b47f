//! Replaces the parts of MiniJinja that would print none or a misspelt name as text, and guards its
//! filters against oversized results.

use std::fmt::Write;

use minijinja::value::{Kwargs, Rest, ValueOrKwargs};
use minijinja::{Environment, Error, State, Value, filters};
use serde::Serialize;
use serde_json::ser::PrettyFormatter;

use super::size::{self, LimitedText, MAX_ITEMS};
use super::value::{NONE_PRINTED, invalid, to_json, to_text};

const MAX_INDENT: usize = 16;

pub fn install(environment: &mut Environment) {
    environment.set_formatter(|output, state, value| {
        // Only `{{ x if false }}` arrives here undefined. Any other undefined value has already
        // failed.
        if !value.is_undefined() {
            let text = text(value)?;
            // Output is copied as it grows and when it is captured, so it costs more than other text.
            state.consume_fuel(text.len() as u64 / 32)?;
            output.write_str(&text)?;
        }
        Ok(())
    });
    environment.add_filter("default", default);
    environment.add_filter("d", default);
    environment.add_filter("string", |value: &Value| text(value));
    environment.add_filter("join", join);
    environment.add_filter("tojson", tojson);
    environment.add_filter("pprint", pprint);
    let mut guard = |name, filter: Value, check: fn(&State, &[Value]) -> Result<(), Error>| {
        environment.add_filter(name, move |state: &mut State, arguments: Rest<ValueOrKwargs>| {
            let arguments = arguments.into_values();
            check(state, &arguments)?;
            filter.call(state, &arguments)
        });
    };
    guard("lower", Value::from_function(filters::lower), printable);
    guard("upper", Value::from_function(filters::upper), printable);
    guard("title", Value::from_function(filters::title), printable);
    guard("capitalize", Value::from_function(filters::capitalize), printable);
    guard("trim", Value::from_function(filters::trim), printable);
    guard("replace", Value::from_function(filters::replace), affordable_replace);
    guard("indent", Value::from_function(filters::indent), affordable_indent);
    guard("format", Value::from_function(filters::format), affordable_format);
    guard("safe", Value::from_function(filters::safe), printable);
    guard("escape", Value::from_function(filters::escape), affordable_escapes);
    guard("e", Value::from_function(filters::escape), affordable_escapes);
    guard("split", Value::from_function(filters::split), affordable_split);
    guard("lines", Value::from_function(filters::lines), affordable_lines);
    guard("sort", Value::from_function(filters::sort), affordable_sort);
    guard("urlencode", Value::from_function(filters::urlencode), affordable_encoding);
    guard("selectattr", Value::from_function(filters::selectattr), attribute_exists);
    guard("rejectattr", Value::from_function(filters::rejectattr), attribute_exists);
}

pub fn text(value: &Value) -> Result<String, Error> {
    to_text(value).map_err(invalid)
}

/// The `default` filter. Unlike Jinja's, it also replaces none, since none cannot be printed
/// either.
fn default(value: &Value, arguments: Rest<Value>) -> Result<Value, Error> {
    // Match on a slice: `Option` arguments would treat a fallback of none as a missing one.
    let (fallback, also_falsy) = match &arguments[..] {
        [] => ("".into(), false),
        [fallback] => (fallback.clone(), false),
        [fallback, also_falsy] => (fallback.clone(), also_falsy.is_true()),
        _ => return Err(invalid("`default` takes a value, and `true` to replace empty ones too")),
    };
    let absent = value.is_undefined() || value.is_none() || (also_falsy && !value.is_true());
    Ok(if absent { fallback } else { value.clone() })
}

fn join(
    state: &State,
    list: &Value,
    joiner: Option<&str>,
    options: Kwargs,
) -> Result<String, Error> {
    let attribute: Option<&str> = options.get("attribute")?;
    options.assert_all_used()?;
    if list.is_undefined() || list.is_none() {
        return text(list);
    }
    let mut joined = String::new();
    for (position, item) in list.try_iter()?.enumerate() {
        let before = joined.len();
        if position > 0 {
            joined += joiner.unwrap_or_default();
        }
        joined += &text(&attribute.map_or(item.clone(), |path| at_path(&item, path)))?;
        size::check_text_length(joined.len())?;
        state.consume_fuel(1 + (joined.len() - before) as u64 / 64)?;
    }
    Ok(joined)
}

/// Plain JSON. Jinja's own escapes `<`, `>`, `&` and `'` for HTML.
fn tojson(value: &Value, indent: Option<usize>, options: Kwargs) -> Result<String, Error> {
    let indent = indent.or(options.get("indent")?);
    options.assert_all_used()?;
    let json = to_json(value).map_err(invalid)?;
    let mut text = LimitedText::default();
    let written = match indent {
        None => serde_json::to_writer(&mut text, &json),
        Some(width) => {
            let indent = " ".repeat(width.min(MAX_INDENT));
            let formatter = PrettyFormatter::with_indent(indent.as_bytes());
            json.serialize(&mut serde_json::Serializer::with_formatter(&mut text, formatter))
        }
    };
    written.map_err(|error| invalid(error.to_string()))?;
    Ok(text.into_string())
}

fn pprint(state: &State, value: &Value) -> Result<String, Error> {
    check_data(state, std::slice::from_ref(value))?;
    let mut text = LimitedText::default();
    write!(text, "{value:#?}").map_err(|_| invalid(size::too_large()))?;
    Ok(text.into_string())
}

fn printable(state: &State, arguments: &[Value]) -> Result<(), Error> {
    if arguments.iter().any(Value::is_none) {
        return Err(invalid(NONE_PRINTED));
    }
    check_data(state, arguments)
}

/// Checks that the arguments are valid JSON data, as MiniJinja would print an undefined value
/// inside a list.
fn check_data(_: &State, arguments: &[Value]) -> Result<(), Error> {
    for argument in arguments {
        size::check(argument).map_err(invalid)?;
    }
    for argument in arguments {
        if argument.as_object().is_some() {
            to_json(argument).map_err(invalid)?;
        }
    }
    Ok(())
}

fn affordable_indent(state: &State, arguments: &[Value]) -> Result<(), Error> {
    printable(state, arguments)?;
    let [value, options @ ..] = arguments else { return Ok(()) };
    let width = |one: &Value| one.as_usize().or_else(|| one.get_attr("width").ok()?.as_usize());
    let (width, lines) = (options.iter().find_map(width), text(value)?.lines().count() + 1);
    let added = width.unwrap_or(4).saturating_mul(lines);
    size::check_text_length(added)?;
    state.consume_fuel(added as u64 / 64)
}

fn affordable_replace(state: &State, arguments: &[Value]) -> Result<(), Error> {
    printable(state, arguments)?;
    let [value, old, new] = arguments else { return Ok(()) };
    let matches = text(value)?.matches(&text(old)?).count();
    size::check_text_length(matches.saturating_mul(text(new)?.len()))
}

/// Checks the size of `format`'s result. A mapping's value may be used by every `%(name)s`, and any
/// other argument only once.
fn affordable_format(state: &State, arguments: &[Value]) -> Result<(), Error> {
    printable(state, arguments)?;
    let [pattern, values @ ..] = arguments else { return Ok(()) };
    let pattern = pattern.as_str().unwrap_or_default();
    let named_uses = pattern.matches("%(").count();
    let mut bytes = pattern.split('%').skip(1).map(padding).fold(0, usize::saturating_add);
    size::check_text_length(bytes)?;
    for value in values {
        bytes += text(value).map_or(0, |text| text.len()).saturating_mul(named_uses.max(1));
        size::check_text_length(bytes)?;
    }
    Ok(())
}

/// The width and precision of the conversion that `after_percent` starts with, added up.
fn padding(after_percent: &str) -> usize {
    let named = after_percent.strip_prefix('(').and_then(|rest| rest.split_once(')'));
    let conversion = named.map_or(after_percent, |(_, rest)| rest);
    let options = conversion.split(char::is_alphabetic).next().unwrap_or_default();
    let numbers =
        options.split(|c: char| !c.is_ascii_digit()).filter_map(|digits| digits.parse().ok());
    numbers.fold(0, usize::saturating_add)
}

fn affordable_escapes(state: &State, arguments: &[Value]) -> Result<(), Error> {
    printable(state, arguments)?;
    affordable_encoding(state, arguments)
}

/// Checks the size of escaped text. Each byte that is not a letter, digit or space may grow by
/// five.
fn affordable_encoding(state: &State, arguments: &[Value]) -> Result<(), Error> {
    check_data(state, arguments)?;
    let Some(Ok(text)) = arguments.first().map(text) else { return Ok(()) };
    let escaped =
        text.bytes().filter(|byte| !byte.is_ascii_alphanumeric() && *byte != b' ').count();
    size::check_text_length(text.len() + 5 * escaped)
}

fn affordable_split(_: &State, arguments: &[Value]) -> Result<(), Error> {
    let [text, separator] = [0, 1].map(|position| arguments.get(position).and_then(Value::as_str));
    let most = arguments.get(2).and_then(Value::as_usize).unwrap_or(MAX_ITEMS).min(MAX_ITEMS) + 1;
    let pieces = match (text.unwrap_or_default(), separator) {
        (text, Some(separator)) => text.split(separator).take(most).count(),
        (text, None) => text.split_whitespace().take(most).count(),
    };
    size::check_count(pieces)
}

fn affordable_lines(_: &State, arguments: &[Value]) -> Result<(), Error> {
    let text = arguments.first().and_then(Value::as_str).unwrap_or_default();
    size::check_count(text.lines().take(MAX_ITEMS + 1).count())
}

/// Checks the size of the sort keys. Sorting by several attributes copies each, and one may be
/// named many times.
fn affordable_sort(_: &State, arguments: &[Value]) -> Result<(), Error> {
    let [list, options] = arguments else { return Ok(()) };
    let attributes = options.get_attr("attribute").unwrap_or_default();
    let Some(paths) = attributes.as_str().filter(|paths| paths.contains(',')) else {
        return Ok(());
    };
    let mut bytes = 0;
    for item in list.try_iter()? {
        for path in paths.split(',') {
            bytes += size_of::<Value>() + at_path(&item, path.trim()).as_str().map_or(0, str::len);
            size::check_text_length(bytes)?;
        }
    }
    Ok(())
}

/// Rejects an attribute that no item has. A misspelt one would select nothing, and a check of
/// nothing would pass.
fn attribute_exists(_: &State, arguments: &[Value]) -> Result<(), Error> {
    let [list, attribute, rest @ ..] = arguments else { return Ok(()) };
    let asks_presence =
        rest.first().and_then(Value::as_str).is_some_and(|t| t.ends_with("defined"));
    if asks_presence {
        return Ok(());
    }
    let Some(path) = attribute.as_str() else { return Ok(()) };
    let mut items = list.try_iter()?.filter(|item| !item.is_none()).peekable();
    if items.peek().is_some() && items.all(|item| at_path(&item, path).is_undefined()) {
        return Err(invalid(format!("no item has the field `{path}`")));
    }
    Ok(())
}

fn at_path(value: &Value, path: &str) -> Value {
    path.split('.').fold(value.clone(), |value, name| match name.parse() {
        Ok(index) => value.get_item_by_index(index).unwrap_or_default(),
        Err(_) => value.get_attr(name).unwrap_or_default(),
    })
}
