//! JSON Schema: reading one, making one from a type, and validating against one.

mod generate;
mod validate;

use serde::Deserialize;
use serde_json::Value;
use smallvec::{SmallVec, smallvec};

#[cfg(test)]
pub use generate::assert_published;
pub use generate::{for_input, for_output, published};
pub use validate::Validator;

/// Limits the work on schemas whose `$ref`s or alternatives form a cycle.
const MAX_HOPS: usize = 256;

/// A short list. Each value of a workflow asks for several, so they are kept off the heap.
type Few<T> = SmallVec<[T; 4]>;

/// A cursor into a JSON Schema. It reports only what is certain: a construct that it cannot follow
/// is treated as allowing any value.
#[derive(Clone, Copy)]
pub struct Schema<'a> {
    root: &'a Value,
    node: &'a Value,
}

impl<'a> Schema<'a> {
    pub const ANY: Schema<'static> = Schema { root: &Value::Null, node: &Value::Null };

    pub fn new(root: &'a Value) -> Self {
        Self { root, node: root }
    }

    fn at(self, node: Option<&'a Value>) -> Self {
        Self { root: self.root, node: node.unwrap_or(&Value::Null) }
    }

    /// The alternatives that this schema allows, with local `$ref`s followed.
    fn branches(self) -> Few<&'a Value> {
        let (mut branches, mut waiting, mut next) = (Few::new(), Few::new(), Some(self.node));
        for _ in 0..MAX_HOPS {
            let Some(node) = next.take().or_else(|| waiting.pop()) else { return branches };
            let target = field(node, "$ref").as_str().and_then(|to| to.strip_prefix('#'));
            let alternatives = find(node, "anyOf").or_else(|| find(node, "oneOf"));
            if let Some(pointer) = target {
                next = Some(self.root.pointer(pointer).unwrap_or(&Value::Null));
            } else if let Some(Value::Array(list)) = alternatives
                && find(node, "type").is_none()
            {
                waiting.extend(list.iter().rev());
            } else {
                branches.push(node);
            }
        }
        smallvec![&Value::Null]
    }

    /// The only alternative that a value of this type could match, if there is exactly one.
    fn only(self, type_name: &str) -> Option<&'a Value> {
        let mut fitting = self.branches().into_iter().filter(|branch| {
            let types = types_of(branch);
            types.is_empty() || types.contains(&type_name)
        });
        let first = fitting.next()?;
        if fitting.next().is_none() { Some(first) } else { None }
    }

    /// The types that the schema names. Empty if it accepts every type.
    pub fn types(self) -> Few<&'a str> {
        let mut all = Few::new();
        for types in self.branches().into_iter().map(types_of) {
            if types.is_empty() {
                return Few::new();
            }
            for name in types {
                if !all.contains(&name) {
                    all.push(name);
                }
            }
        }
        all
    }

    pub fn wants(self, type_name: &str) -> bool {
        self.types().contains(&type_name)
    }

    /// Whether `value` is of a type that the schema takes.
    pub fn admits(self, value: &Value) -> bool {
        let types = self.types();
        types.is_empty()
            || types.contains(&type_of(value))
            || (value.is_number() && types.contains(&"number"))
    }

    /// The types in words, for a message: "text or a list".
    pub fn describe(self) -> String {
        self.types().into_iter().map(type_in_words).collect::<Vec<_>>().join(" or ")
    }

    /// The scalars to choose from, if the schema lists them all.
    pub fn choices(self) -> Option<Vec<&'a Value>> {
        let mut scalars = self.branches();
        scalars
            .retain(|branch| !matches!(field(branch, "type").as_str(), Some("object" | "array")));
        let listed = scalars.into_iter().map(choices_of).collect::<Option<Vec<_>>>()?;
        Some(listed.concat()).filter(|choices| !choices.is_empty())
    }

    pub fn keyword(self, name: &str) -> Option<&'a Value> {
        find(self.node, name)
    }

    pub fn description(self) -> Option<&'a str> {
        field(self.node, "description").as_str()
    }

    pub fn items(self) -> Self {
        let list = self.only("array").filter(|list| find(list, "prefixItems").is_none());
        self.at(list.and_then(|list| find(list, "items")))
    }

    pub fn property(self, name: &str) -> Self {
        self.at(self.only("object").and_then(|object| {
            let has_patterns = find(object, "patternProperties").is_some();
            let others = if has_patterns { None } else { find(object, "additionalProperties") };
            find(field(object, "properties"), name).or(others)
        }))
    }

    pub fn property_names(self) -> Vec<&'a str> {
        let properties =
            self.only("object").and_then(|object| field(object, "properties").as_object());
        properties.into_iter().flat_map(|map| map.keys()).map(String::as_str).collect()
    }

    pub fn required(self) -> Vec<&'a str> {
        let required = self.only("object").and_then(|object| field(object, "required").as_array());
        required.into_iter().flatten().filter_map(Value::as_str).collect()
    }

    /// Whether keys other than the listed properties are refused.
    pub fn is_closed(self) -> bool {
        self.only("object").is_some_and(|object| {
            field(object, "additionalProperties") == false
                && find(object, "patternProperties").is_none()
        })
    }

    /// Whether the schema lists its properties and says nothing of others, or refuses them.
    pub fn lists_all_properties(self) -> bool {
        let widening = ["patternProperties", "allOf", "anyOf", "oneOf", "if", "dependentSchemas"];
        self.only("object").is_some_and(|object| {
            field(object, "properties").is_object()
                && find(object, "additionalProperties").is_none_or(|others| others == false)
                && widening.iter().all(|keyword| find(object, keyword).is_none())
        })
    }
}

/// Looks up a key. A schema has few keywords, so a linear scan is cheaper than hashing.
fn find<'a>(node: &'a Value, key: &str) -> Option<&'a Value> {
    match node.as_object()? {
        few if few.len() <= 24 => few.iter().find(|(name, _)| *name == key).map(|(_, value)| value),
        many => many.get(key),
    }
}

fn field<'a>(node: &'a Value, key: &str) -> &'a Value {
    find(node, key).unwrap_or(&Value::Null)
}

fn choices_of(branch: &Value) -> Option<Vec<&Value>> {
    let listed = field(branch, "enum").as_array().map(|values| values.iter().collect());
    listed.or_else(|| find(branch, "const").map(|value| vec![value]))
}

fn types_of(branch: &Value) -> Few<&str> {
    match field(branch, "type") {
        Value::String(name) => smallvec![name.as_str()],
        Value::Array(names) => names.iter().filter_map(Value::as_str).collect(),
        _ => {
            let mut types = Few::new();
            for choice in choices_of(branch).unwrap_or_default() {
                types.push(type_of(choice));
            }
            types
        }
    }
}

fn type_of(value: &Value) -> &'static str {
    match value {
        Value::Null => "null",
        Value::Bool(_) => "boolean",
        Value::Number(number) if number.is_f64() => "number",
        Value::Number(_) => "integer",
        Value::String(_) => "string",
        Value::Array(_) => "array",
        Value::Object(_) => "object",
    }
}

fn type_in_words(type_name: &str) -> &str {
    match type_name {
        "null" => "empty",
        "boolean" => "true or false",
        "number" => "a number",
        "integer" => "a whole number",
        "string" => "text",
        "array" => "a list",
        "object" => "a mapping",
        other => other,
    }
}

/// The type of `value` in words, for a message.
pub fn kind_of(value: &Value) -> &'static str {
    if value.is_boolean() { "a boolean" } else { type_in_words(type_of(value)) }
}

/// One text, or a list of them.
#[derive(Debug, Clone, PartialEq, Hash, serde::Serialize, Deserialize, schemars::JsonSchema)]
#[serde(untagged)]
pub enum OneOrMany {
    One(String),
    Many(Vec<String>),
}

impl OneOrMany {
    pub fn as_slice(&self) -> &[String] {
        match self {
            Self::One(one) => std::slice::from_ref(one),
            Self::Many(many) => many,
        }
    }
}

impl Default for OneOrMany {
    fn default() -> Self {
        Self::Many(Vec::new())
    }
}
