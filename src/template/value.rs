//! Converts between template values and JSON. An undefined value is an error.

use minijinja::value::{Serde, ValueKind};
use minijinja::{Error, ErrorKind, Value};
use serde_json::{Map, Number, Value as Json};

use super::size::{self, LimitedText, MAX_ITEMS};

pub fn from_json(json: &Json) -> Value {
    Value::from(Serde(json))
}

pub fn to_json(value: &Value) -> Result<Json, String> {
    size::check(value)?;
    convert(value)
}

fn convert(value: &Value) -> Result<Json, String> {
    let parts = || value.try_iter().map_err(|error| error.to_string());
    match value.kind() {
        ValueKind::Undefined => Err("a value in it is undefined; check the names".into()),
        ValueKind::None => Ok(Json::Null),
        ValueKind::Bool => Ok(value.is_true().into()),
        ValueKind::Number => {
            let number = match value.is_integer() {
                true => i128::try_from(value.clone()).ok().and_then(Number::from_i128),
                false => f64::try_from(value.clone()).ok().and_then(Number::from_f64),
            };
            number.map(Json::Number).ok_or_else(|| format!("JSON cannot hold the number {value}"))
        }
        ValueKind::String => Ok(value.as_str().unwrap_or_default().into()),
        ValueKind::Seq | ValueKind::Iterable => parts()?.map(|item| convert(&item)).collect(),
        ValueKind::Map => {
            let entries = parts()?.map(|key| {
                let item = value.get_item(&key).unwrap_or_default();
                let key = to_text(&key)?;
                Ok((key, convert(&item)?))
            });
            entries.collect::<Result<Map<_, _>, String>>().map(Json::Object)
        }
        _ => Err(format!("{value} is not data")),
    }
}

/// How a value prints: text as it is, and anything else as JSON.
pub fn to_text(value: &Value) -> Result<String, String> {
    match value.as_str() {
        Some(text) => size::check(value).map(|()| text.to_owned()),
        None if value.is_none() => Err(NONE_PRINTED.into()),
        None => {
            let mut text = LimitedText::default();
            serde_json::to_writer(&mut text, &to_json(value)?)
                .map_err(|error| error.to_string())?;
            Ok(text.into_string())
        }
    }
}

pub const NONE_PRINTED: &str = "none cannot be printed; add `| default(...)`, or test `is none`";

/// The items of a list. Text and mappings are iterable too, but are rejected here as likely
/// mistakes.
pub fn items_of(value: &Value) -> Result<Vec<Value>, String> {
    let found = match value.kind() {
        ValueKind::Seq | ValueKind::Iterable => {
            // A lazy list can be of any length, so stop collecting at the limit.
            let items = value.try_iter().map_err(|error| error.to_string())?;
            let items: Vec<Value> = items.take(MAX_ITEMS + 1).collect();
            return match items.len() {
                0..=MAX_ITEMS => Ok(items),
                _ => Err(format!("the list is past the limit of {MAX_ITEMS} items")),
            };
        }
        ValueKind::None => "none; `| default([])` makes it an empty list",
        ValueKind::String => "text; `| lines`, `| split` or `| from_json` makes a list of it",
        ValueKind::Map => "a mapping; `| items` makes a list of its pairs",
        ValueKind::Undefined => "undefined",
        _ => "a single value",
    };
    Err(format!("a list is needed, but this is {found}"))
}

pub fn invalid(message: impl Into<String>) -> Error {
    Error::new(ErrorKind::InvalidOperation, message.into())
}
