//! `openspec/config.yaml`. It belongs to the OpenSpec CLI, so unknown keys are no mistake.

use serde_json::Value;

use super::schema;
use crate::finding::Finding;
use crate::finding::rules::audit;
use crate::text::schema::Schema;
use crate::text::{line_of, yaml};

const MAX_CONTEXT_BYTES: usize = 51_200;

/// The project's settings. A malformed one is left out, as in the OpenSpec CLI, and is listed in
/// `dropped`.
#[derive(Default)]
pub struct Settings {
    pub path: String,
    pub schema: Option<String>,
    pub context: Option<String>,
    /// The store that stands in for this root.
    pub store: Option<Store>,
    pub references: Vec<Store>,
    value: Value,
    pub dropped: Vec<Finding>,
    /// Git's conflict markers in the file.
    pub conflicts: Vec<Finding>,
}

/// A store, as the settings name it.
pub struct Store {
    pub id: String,
    pub line: usize,
}

impl Settings {
    pub fn parse(path: &str, text: &str) -> Self {
        let (root, problems) = yaml::parse(text);
        let ignored = |key: &str, offset: usize, message: String| {
            audit::IGNORED_SETTING.finding(message).at(path, Some(line_of(text, offset))).about(key)
        };
        if let Some(problem) = problems.first() {
            let message = format!("this whole file is ignored: {}", problem.message);
            let dropped =
                Finding { hint: problem.hint.clone(), ..ignored("", problem.span.start, message) };
            let (path, store) = (path.to_owned(), malformed_store(text));
            return Self { path, store, dropped: vec![dropped], ..Self::default() };
        }
        let value = root.to_json(Schema::ANY);
        let schema = value["schema"].as_str().filter(|name| !name.is_empty()).map(str::to_owned);
        let context = value["context"]
            .as_str()
            .filter(|text| text.len() <= MAX_CONTEXT_BYTES)
            .map(|text| text.trim().to_owned());
        let store = |key: &str, id: &Value| {
            let line = line_of(text, root.entry(key)?.key_span.start);
            Some(Store { id: id.as_str().filter(|id| !id.is_empty())?.to_owned(), line })
        };
        let listed = value["references"].as_array().map_or(&[][..], Vec::as_slice);
        let references = listed.iter().map(|one| store("references", one.get("id").unwrap_or(one)));
        let references: Vec<Store> = references.flatten().collect();
        let store = store("store", &value["store"]);
        let mut checks = vec![
            (vec!["store"], store.is_some(), "the id of one store".to_owned()),
            (
                vec!["references"],
                value["references"].is_array() && references.len() == listed.len(),
                "a list of stores' ids".to_owned(),
            ),
            (vec!["schema"], schema.is_some(), "a name".to_owned()),
            (
                vec!["context"],
                context.is_some(),
                format!("text of at most {MAX_CONTEXT_BYTES} bytes"),
            ),
            (
                vec!["rules"],
                value["rules"].is_object(),
                "a mapping of artifacts to lists".to_owned(),
            ),
        ];
        let lists = root
            .get("rules")
            .into_iter()
            .flat_map(|rules| rules.entries())
            .map(|one| vec!["rules", &one.key]);
        for keys in lists
            .chain(["apply", "archive"].map(|operation| vec!["operations", operation, "guidance"]))
        {
            let is_sound = texts(keys.iter().fold(&value, |value, key| &value[key])).is_some();
            checks.push((
                keys,
                is_sound,
                "a list of texts; quote an item that holds `: `".to_owned(),
            ));
        }
        let dropped = checks.into_iter().filter(|(_, is_sound, _)| !is_sound).filter_map(
            |(keys, _, wanted)| {
                let (last, above) = keys.split_last()?;
                let entry = above.iter().try_fold(&root, |node, key| node.get(key))?.entry(last)?;
                let key = keys.join(".");
                let finding = ignored(&key, entry.key_span.start, format!("`{key}` is ignored"));
                (!entry.value.is_null()).then(|| finding.hint(format!("make it {wanted}")))
            },
        );
        let dropped = dropped.collect();
        let store = store.or_else(|| malformed_store(text).filter(|_| !value["store"].is_null()));
        let (path, conflicts) = (path.to_owned(), Vec::new());
        Self { path, dropped, conflicts, schema, context, store, references, value }
    }

    pub fn default_schema(&self) -> &str {
        self.schema.as_deref().unwrap_or(schema::DEFAULT)
    }

    pub fn rules(&self, artifact: &str) -> Vec<String> {
        texts(&self.value["rules"][artifact]).unwrap_or_default()
    }

    pub fn guidance(&self, operation: &str) -> Vec<String> {
        texts(&self.value["operations"][operation]["guidance"]).unwrap_or_default()
    }
}

/// A `store` that is not one id, as it is written. The OpenSpec CLI refuses to work with it, so the
/// root must not count as one with no store.
fn malformed_store(text: &str) -> Option<Store> {
    let (index, line) = text.lines().enumerate().find(|(_, line)| line.starts_with("store:"))?;
    Some(Store { id: line["store:".len()..].trim().to_owned(), line: index + 1 })
}

fn texts(value: &Value) -> Option<Vec<String>> {
    let texts: Vec<&str> = value.as_array()?.iter().map(Value::as_str).collect::<Option<_>>()?;
    Some(texts.into_iter().filter(|text| !text.is_empty()).map(str::to_owned).collect())
}
