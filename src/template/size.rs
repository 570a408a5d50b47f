//! Limits the size of the values that a template makes.
//!
//! MiniJinja charges fuel for each string and each slot of a list. But lists share their items, so
//! a cheap list can expand to gigabytes when it is printed, tested as text or compared. Each list
//! and mapping is therefore measured where it is made, as if nothing in it were shared.

use std::collections::{HashMap, VecDeque};
use std::{fmt, io};

use minijinja::value::{Kwargs, Rest, ValueKind, ValueOrKwargs};
use minijinja::{Environment, Error, ErrorKind, State, Value, filters, functions, tests};

use super::value::invalid;

const MAX_DEPTH: usize = 128;
const MAX_BYTES: usize = 256 << 20;
/// Text counts double, as it is copied more often on its way out of a template.
pub const MAX_TEXT_BYTES: usize = MAX_BYTES / 2;
pub const MAX_ITEMS: usize = 10_000_000;
/// About what one value allocates as JSON, and what a list or a mapping adds to that.
const VALUE_BYTES: usize = size_of::<serde_json::Value>();
const CONTAINER_BYTES: usize = 320;
/// How many measured sizes are cached. Without the cache, appending in a loop would be quadratic.
const MAX_CACHED_SIZES: usize = 32;
const MIN_CACHED_BYTES: usize = 8 << 10;
/// A slice refers to the list that it was cut from. A namespace field's list is copied after this
/// many assignments, so that such references never nest deeply enough to overflow the stack.
const COPY_INTERVAL: usize = 32;

#[derive(Clone, Copy, Default)]
struct Size {
    bytes: usize,
    depth: usize,
}

/// Measures values during one rendering.
#[derive(Default)]
struct Measurer {
    /// The cache of measured sizes, most recently used first.
    recent: VecDeque<(Value, Size)>,
    /// For each field of a namespace, its greatest size in bytes and how often it has been set.
    fields: HashMap<String, (usize, usize)>,
    visits: u64,
}

pub fn install(environment: &mut Environment) {
    environment.add_filter("_bounded", bounded);
    environment.add_filter("_plus", plus);
    environment.add_filter("_field", field);
    environment.add_global("dict", with_bounded_result(Value::from_function(functions::dict)));
    environment
        .add_global("namespace", with_bounded_result(Value::from_function(functions::namespace)));
    environment.add_filter("items", |value: Value| filters::items(&frozen(defined(value)?)));
    add_bounded_filter(environment, "batch", Value::from_function(filters::batch));
    add_bounded_filter(environment, "chain", Value::from_function(filters::chain));
    let groupby = |list: Value, attribute: Option<&str>, options: Kwargs| {
        filters::groupby(defined(list)?, attribute, options)
    };
    add_bounded_filter(environment, "groupby", Value::from_function(groupby));
    add_bounded_filter(environment, "map", Value::from_function(filters::map));
    add_bounded_filter(environment, "slice", Value::from_function(filters::slice));
    add_bounded_filter(environment, "sum", Value::from_function(filters::sum));
    add_bounded_filter(environment, "zip", Value::from_function(filters::zip));
}

/// Adds a filter whose result can hold its arguments more than once, or more deeply.
pub fn add_bounded_filter(environment: &mut Environment, name: &'static str, filter: Value) {
    environment.add_filter(name, move |state: &mut State, arguments: Rest<ValueOrKwargs>| {
        let arguments: Vec<Value> = arguments.into_values().into_iter().map(frozen).collect();
        // These filters can turn one text or list into very many lists, which MiniJinja does not
        // charge for.
        if matches!(name, "batch" | "slice" | "groupby") {
            let count = arguments.get(1).and_then(Value::as_usize).unwrap_or(1).max(1);
            let items = arguments.first().and_then(Value::len).unwrap_or(0);
            let lists = if name == "slice" { count } else { items / count };
            check_count(items)?;
            pay_for(state, 0, lists)?;
        }
        let mut result = filter.call(state, &arguments)?;
        // Chained mappings refer to each other, and a long chain would overflow the stack.
        if name == "chain" && result.kind() == ValueKind::Map {
            result = copy_of_map(&result);
        }
        bounded(state, result)
    });
}

fn with_bounded_result(function: Value) -> Value {
    Value::from_function(move |state: &mut State, arguments: Rest<ValueOrKwargs>| {
        let result = function.call(state, &arguments.into_values())?;
        bounded(state, result)
    })
}

/// Refuses a value that is too large to leave a template.
pub fn check(value: &Value) -> Result<(), String> {
    Measurer::default().measure(value, 0, 0).map(drop)
}

/// Charges fuel in advance for the values, and the lists or mappings among them, that a filter will
/// make.
pub fn pay_for(state: &State, values: usize, containers: usize) -> Result<(), Error> {
    check_count(values)?;
    state.consume_fuel((values / 2).saturating_add(containers.saturating_mul(4)) as u64)
}

/// Checks in advance that this many values and containers would fit in the size limit.
pub fn check_parts(values: usize, containers: usize) -> Result<(), Error> {
    let bytes = values * VALUE_BYTES + containers * CONTAINER_BYTES;
    if bytes > MAX_BYTES { Err(invalid(too_large())) } else { Ok(()) }
}

pub fn check_count(items: usize) -> Result<(), Error> {
    if items > MAX_ITEMS {
        return Err(invalid(format!("the list is past the limit of {MAX_ITEMS} items")));
    }
    Ok(())
}

pub fn check_text_length(bytes: usize) -> Result<(), Error> {
    if bytes > MAX_TEXT_BYTES { Err(invalid(too_large())) } else { Ok(()) }
}

pub fn too_large() -> String {
    let (all, text) = (MAX_BYTES >> 20, MAX_TEXT_BYTES >> 20);
    format!(
        "a value is past the limit of {MAX_DEPTH} levels, {all} MiB of data or {text} MiB of text"
    )
}

fn bounded(state: &mut State, value: Value) -> Result<Value, Error> {
    if value.as_object().is_some() {
        with_measurer(state, |measurer| measurer.measure(&value, 0, 0))?;
    }
    Ok(value)
}

/// Evaluates `left + right`. The result's size is the sum of the operands', so it is not walked.
fn plus(state: &mut State, left: Value, right: Value) -> Result<Value, Error> {
    let size = with_measurer(state, |measurer| {
        let first = measurer.measure(&left, 0, 0)?;
        let second = measurer.measure(&right, 0, first.bytes)?;
        let bytes = (first.bytes + second.bytes).saturating_sub(VALUE_BYTES + CONTAINER_BYTES);
        Ok(Size { bytes, depth: first.depth.max(second.depth) })
    })?;
    let impossible = || {
        let (left, right) = (left.kind(), right.kind());
        invalid(format!("tried to use + operator on unsupported types {left} and {right}"))
    };
    // `sum` is the only public way to call MiniJinja's `+`, but it would skip an undefined operand.
    if right.is_undefined() {
        return Err(impossible());
    }
    let operands = Value::from(vec![right.clone()]);
    let sum = filters::sum(
        state,
        operands,
        None,
        Some(left.clone()),
        Kwargs::from_iter::<[(&str, Value); 0]>([]),
    );
    let sum =
        sum.map_err(|error| if left.kind() == right.kind() { error } else { impossible() })?;
    state.get_or_insert_extension_with(Measurer::default).remember(&sum, size);
    Ok(sum)
}

/// Checks the size of a value that is being assigned to the namespace field `name`.
fn field(state: &mut State, value: Value, name: &str) -> Result<Value, Error> {
    let (size, times_set) = with_measurer(state, |measurer| {
        let size = measurer.measure(&value, 1, 0)?;
        let (greatest, times_set) = measurer.fields.entry(name.to_owned()).or_default();
        *greatest = size.bytes.max(*greatest);
        *times_set += 1;
        let times_set = *times_set;
        // A namespace can be printed whole, so its fields share one limit.
        let all: usize = measurer.fields.values().map(|(bytes, _)| bytes).sum();
        if all > MAX_BYTES { Err(too_large()) } else { Ok((size, times_set)) }
    })?;
    if value.kind() != ValueKind::Iterable || !times_set.is_multiple_of(COPY_INTERVAL) {
        return Ok(value);
    }
    let items: Vec<Value> = value.try_iter()?.collect();
    state.consume_fuel(items.len() as u64 / 64)?;
    let copy = Value::make_object_iterable(items, |items| Box::new(items.iter().cloned()));
    state.get_or_insert_extension_with(Measurer::default).remember(&copy, size);
    Ok(copy)
}

/// Runs `work`, and charges fuel for the values that it visits.
fn with_measurer<T>(
    state: &mut State,
    work: impl FnOnce(&mut Measurer) -> Result<T, String>,
) -> Result<T, Error> {
    let measurer = state.get_or_insert_extension_with(Measurer::default);
    let result = work(measurer).map_err(invalid)?;
    let visits = std::mem::take(&mut measurer.visits);
    state.consume_fuel(visits / 16)?;
    Ok(result)
}

impl Measurer {
    /// Measures `value`, which lies `depth` levels down in an outer value of which `bytes_so_far`
    /// have been counted.
    fn measure(
        &mut self,
        value: &Value,
        depth: usize,
        bytes_so_far: usize,
    ) -> Result<Size, String> {
        self.visits += 1;
        let size = if value.as_object().is_none() {
            Size { bytes: VALUE_BYTES + 2 * value.as_str().map_or(0, str::len), depth: 0 }
        } else if depth > MAX_DEPTH {
            return Err(too_large());
        } else if depth > 0 && is_mutable(value) {
            // A mutable value could grow after it was measured, or come to contain itself.
            return Err("a namespace or `loop` cannot be put inside another value; copy it with `dict(...)`".into());
        } else if depth > 1 || is_mutable(value) {
            self.measure_parts(value, depth, bytes_so_far)?
        } else {
            let position = self.recent.iter().position(|(known, _)| tests::is_sameas(known, value));
            let size = match position.and_then(|position| self.recent.remove(position)) {
                Some((_, size)) => size,
                None => self.measure_parts(value, depth, bytes_so_far)?,
            };
            self.remember(value, size);
            size
        };
        if depth + size.depth > MAX_DEPTH || bytes_so_far + size.bytes > MAX_BYTES {
            return Err(too_large());
        }
        Ok(size)
    }

    fn measure_parts(
        &mut self,
        value: &Value,
        depth: usize,
        bytes_so_far: usize,
    ) -> Result<Size, String> {
        let mut size = Size { bytes: VALUE_BYTES + CONTAINER_BYTES, depth: 0 };
        let is_map = value.kind() == ValueKind::Map;
        // A function or a macro has no parts.
        for part in value.try_iter().into_iter().flatten() {
            let entry = if is_map { value.get_item(&part).ok() } else { None };
            for part in std::iter::once(&part).chain(&entry) {
                let inner = self.measure(part, depth + 1, bytes_so_far + size.bytes)?;
                size.bytes += inner.bytes;
                size.depth = size.depth.max(inner.depth + 1);
            }
        }
        Ok(size)
    }

    fn remember(&mut self, value: &Value, size: Size) {
        if size.bytes >= MIN_CACHED_BYTES && value.as_object().is_some() {
            self.recent.push_front((value.clone(), size));
            self.recent.truncate(MAX_CACHED_SIZES);
        }
    }
}

/// Rejects an undefined value, which some of MiniJinja's public filter functions treat as empty.
fn defined(value: Value) -> Result<Value, Error> {
    if value.is_undefined() { Err(ErrorKind::UndefinedError.into()) } else { Ok(value) }
}

/// Copies a namespace or `loop`, so that a filter's result does not follow its later changes.
fn frozen(value: Value) -> Value {
    if is_mutable(&value) { copy_of_map(&value) } else { value }
}

fn copy_of_map(map: &Value) -> Value {
    let keys = map.try_iter().into_iter().flatten();
    Value::from_pairs(keys.map(|key| (key.clone(), map.get_item(&key).unwrap_or_default())))
}

/// Whether `value` is a namespace or `loop`. MiniJinja exports neither type, so compare type names.
fn is_mutable(value: &Value) -> bool {
    let name = value.as_object().map_or("", |object| object.type_name());
    name.ends_with("::Namespace") || name.ends_with("::Loop")
}

/// A buffer that refuses to grow past the limit on text, for output that escapes or indents its input.
#[derive(Default)]
pub struct LimitedText(Vec<u8>);

impl LimitedText {
    pub fn into_string(self) -> String {
        String::from_utf8_lossy(&self.0).into_owned()
    }
}

impl io::Write for LimitedText {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        if self.0.len() + bytes.len() > MAX_TEXT_BYTES {
            return Err(io::Error::other(too_large()));
        }
        self.0.extend_from_slice(bytes);
        Ok(bytes.len())
    }

    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }
}

impl fmt::Write for LimitedText {
    fn write_str(&mut self, text: &str) -> fmt::Result {
        io::Write::write_all(self, text.as_bytes()).map_err(|_| fmt::Error)
    }
}
