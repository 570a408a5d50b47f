//! Replaces the parts of MiniJinja that would let none or a typo pass as text.

use minijinja::value::{Kwargs, Rest, ValueOrKwargs};
use minijinja::{Environment, Error, State, Value, filters};
use serde::Serialize;
use serde_json::ser::PrettyFormatter;

use super::value::{NONE_PRINTED, invalid, to_json, to_text};

const MAX_INDENT: usize = 16;

pub fn install(environment: &mut Environment) {
    environment.set_formatter(|output, _, value| {
        // Only `{{ x if false }}` arrives here undefined; the others have failed already.
        if !value.is_undefined() {
            output.write_str(&text(value)?)?;
        }
        Ok(())
    });
    environment.add_filter("default", default);
    environment.add_filter("d", default);
    environment.add_filter("string", |value: &Value| text(value));
    environment.add_filter("join", join);
    environment.add_filter("tojson", tojson);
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
    guard("replace", Value::from_function(filters::replace), printable);
    guard("indent", Value::from_function(filters::indent), affordable_indent);
    guard("format", Value::from_function(filters::format), printable);
    guard("safe", Value::from_function(filters::safe), printable);
    guard("escape", Value::from_function(filters::escape), printable);
    guard("e", Value::from_function(filters::escape), printable);
    guard("pprint", Value::from_function(filters::pprint), bounded);
    guard("urlencode", Value::from_function(filters::urlencode), bounded);
    guard("selectattr", Value::from_function(filters::selectattr), attribute_exists);
    guard("rejectattr", Value::from_function(filters::rejectattr), attribute_exists);
}

pub fn text(value: &Value) -> Result<String, Error> {
    to_text(value).map_err(invalid)
}

/// Unlike Jinja's, it replaces none as well, since none cannot be printed either.
fn default(value: &Value, arguments: Rest<Value>) -> Result<Value, Error> {
    // Not `Option`s, which would take a fallback of none for a missing one.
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
        joined += joiner.filter(|_| position > 0).unwrap_or_default();
        joined += &text(&attribute.map_or(item.clone(), |path| at_path(&item, path)))?;
        state.consume_fuel(1 + (joined.len() - before) as u64 / 64)?;
    }
    Ok(joined)
}

/// Plain JSON. Jinja's own escapes `<`, `>`, `&` and `'` for HTML.
fn tojson(value: &Value, indent: Option<usize>, options: Kwargs) -> Result<String, Error> {
    let indent = indent.or(options.get("indent")?);
    options.assert_all_used()?;
    let json = to_json(value).map_err(invalid)?;
    let Some(indent) = indent else { return Ok(json.to_string()) };
    let (mut bytes, indent) = (Vec::new(), " ".repeat(indent.min(MAX_INDENT)));
    let formatter = PrettyFormatter::with_indent(indent.as_bytes());
    json.serialize(&mut serde_json::Serializer::with_formatter(&mut bytes, formatter))
        .map_err(|error| invalid(error.to_string()))?;
    Ok(String::from_utf8_lossy(&bytes).into_owned())
}

fn printable(state: &State, arguments: &[Value]) -> Result<(), Error> {
    if arguments.iter().any(Value::is_none) {
        return Err(invalid(NONE_PRINTED));
    }
    bounded(state, arguments)
}

/// MiniJinja makes text of a list before it counts the cost, and a list can stand for gigabytes.
fn bounded(_: &State, arguments: &[Value]) -> Result<(), Error> {
    let mut collections = arguments.iter().filter(|argument| argument.as_object().is_some());
    collections.try_for_each(|collection| to_json(collection).map(drop).map_err(invalid))
}

fn affordable_indent(state: &State, arguments: &[Value]) -> Result<(), Error> {
    printable(state, arguments)?;
    let [value, options @ ..] = arguments else { return Ok(()) };
    let width = |one: &Value| one.as_usize().or_else(|| one.get_attr("width").ok()?.as_usize());
    let (width, lines) = (options.iter().find_map(width), text(value)?.lines().count() + 1);
    state.consume_fuel((width.unwrap_or(4).saturating_mul(lines) / 64) as u64)
}

/// A misspelt attribute would select nothing, and a check of nothing would pass.
fn attribute_exists(_: &State, arguments: &[Value]) -> Result<(), Error> {
    let [list, attribute, rest @ ..] = arguments else { return Ok(()) };
    let asks_presence =
        rest.first().and_then(Value::as_str).is_some_and(|t| t.ends_with("defined"));
    let (Some(path), false) = (attribute.as_str(), asks_presence) else { return Ok(()) };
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
