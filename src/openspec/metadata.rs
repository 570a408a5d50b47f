//! A change's `.openspec.yaml`. It belongs to the OpenSpec CLI, so unknown keys are no mistake.

use serde_json::Value;

use crate::text::schema::Schema;
use crate::text::{date, yaml};

/// The settings in a change's `.openspec.yaml`.
#[derive(Default)]
pub struct Metadata {
    pub schema: Option<String>,
    pub created: Option<String>,
    /// Whether `skip_specs` is present and not false. It takes effect only if the file has no
    /// errors.
    pub asks_to_skip_specs: bool,
    pub asks_to_retire: bool,
    /// What is wrong with the file. The OpenSpec CLI ignores the whole file if it has any error.
    pub errors: Vec<String>,
}

impl Metadata {
    pub fn parse(text: &str) -> Self {
        let value = match yaml::to_json(text, Schema::ANY) {
            Ok(value) => value,
            Err(problem) => {
                let key = |line: &str| {
                    line.trim_start().trim_start_matches(['"', '\'']).starts_with("skip_specs")
                };
                let asks_to_skip_specs = text.lines().any(key);
                return Self {
                    asks_to_skip_specs,
                    errors: vec![problem.on_line(text)],
                    ..Self::default()
                };
            }
        };
        let is_text = |value: &Value| value.as_str().is_some_and(|text| !text.is_empty());
        let is_id = |value: &Value| value.as_str().is_some_and(is_kebab_case);
        type Check<'a> = (&'a str, &'a dyn Fn(&Value) -> bool, &'a str);
        let checks: [Check; 7] = [
            ("schema", &is_text, "a schema's name"),
            (
                "created",
                &|value| value.as_str().is_some_and(date::is_shaped_like_one),
                "a date, as YYYY-MM-DD",
            ),
            ("goal", &is_text, "text"),
            (
                "affected_areas",
                &|value| value.as_array().is_some_and(|all| all.iter().all(is_text)),
                "a list of texts",
            ),
            (
                "initiative",
                &|value| {
                    value.as_object().is_some_and(|map| map.len() == 2)
                        && is_id(&value["store"])
                        && is_id(&value["id"])
                },
                "a `store` and an `id` in kebab case",
            ),
            ("skip_specs", &Value::is_boolean, "true or false"),
            ("retire_capabilities", &Value::is_boolean, "true or false"),
        ];
        let broken = checks
            .into_iter()
            .filter(|(key, holds, _)| value.get(key).map_or(*key == "schema", |one| !holds(one)));
        Self {
            schema: value["schema"].as_str().map(str::to_owned),
            created: value["created"]
                .as_str()
                .filter(|text| date::is_shaped_like_one(text))
                .map(str::to_owned),
            asks_to_skip_specs: value.get("skip_specs").is_some_and(|skip| skip != false),
            asks_to_retire: value["retire_capabilities"] == true,
            errors: broken.map(|(key, _, wanted)| format!("`{key}` must be {wanted}")).collect(),
        }
    }
}

pub fn is_kebab_case(name: &str) -> bool {
    name.split('-').all(|word| {
        !word.is_empty() && word.bytes().all(|byte| matches!(byte, b'a'..=b'z' | b'0'..=b'9'))
    })
}
