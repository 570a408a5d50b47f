//! Adds to an agent's JSON and TOML files, and takes out again, leaving all else as it was written.

use jsonc_parser::ParseOptions;
use jsonc_parser::cst::{CstInputValue, CstNode, CstObject, CstRootNode};
use serde_json::{Value, json};
use toml_edit::{Array, DocumentMut, Item, Table, value};

use super::known::{Addition, HOOK_COMMAND, MCP_ARGUMENTS, NAME, SKILL};

/// A file's text. An empty one stands for no file.
pub struct Edited {
    pub text: String,
    /// Whether an entry of our name was left alone, because it is not as specloom writes it.
    pub has_kept_own: bool,
}

impl Addition {
    pub fn add_to(&self, text: &str) -> Result<Edited, String> {
        self.edit(text, true)
    }

    pub fn take_from(&self, text: &str) -> Result<Edited, String> {
        self.edit(text, false)
    }

    fn edit(&self, text: &str, adds: bool) -> Result<Edited, String> {
        match self {
            Self::Skill if !text.is_empty() && text != SKILL => {
                Ok(Edited { text: text.to_owned(), has_kept_own: true })
            }
            Self::Skill => {
                Ok(Edited { text: if adds { SKILL } else { "" }.to_owned(), has_kept_own: false })
            }
            Self::TomlServer => edit_toml(text, adds),
            _ => {
                let source = if text.trim().is_empty() { "{}\n" } else { text };
                let root = CstRootNode::parse(source, &ParseOptions::default())
                    .map_err(|error| format!("it is not JSON: {error}"))?;
                let top = root.object_value_or_create().ok_or("it does not hold a JSON object")?;
                let has_kept_own = if adds { self.add_json(&top)? } else { self.take_json(&top) };
                let mut edited = root.to_string();
                if edited == source {
                    edited = text.to_owned();
                } else if String::from_iter(edited.split_whitespace()) == "{}" {
                    edited.clear();
                }
                Ok(Edited { text: edited, has_kept_own })
            }
        }
    }

    fn add_json(&self, top: &CstObject) -> Result<bool, String> {
        let object = |key: &str| {
            top.object_value_or_create(key).ok_or_else(|| format!("`{key}` is not an object"))
        };
        match self {
            Self::Server { key, entry } => match object(key)?.get(NAME) {
                Some(own) => return Ok(own.to_serde_value().as_ref() != Some(entry)),
                None => drop(object(key)?.append(NAME, input(entry))),
            },
            Self::Hook { event, item } => {
                let list = object("hooks")?
                    .array_value_or_create(event)
                    .ok_or_else(|| format!("`hooks.{event}` is not a list"))?;
                if !list.elements().iter().any(calls_our_hook) {
                    list.append(input(item));
                }
            }
            Self::HooksVersion if top.get("version").is_none() => {
                drop(top.insert(0, "version", 1.into()))
            }
            _ => {}
        }
        Ok(false)
    }

    fn take_json(&self, top: &CstObject) -> bool {
        match self {
            Self::Server { key, entry } => {
                let Some(own) = top.object_value(key).and_then(|servers| servers.get(NAME)) else {
                    return false;
                };
                if own.to_serde_value().as_ref() != Some(entry) {
                    return true;
                }
                own.remove();
                remove_if_empty(top, key);
            }
            Self::Hook { event, .. } => {
                let Some(hooks) = top.object_value("hooks") else { return false };
                let items =
                    hooks.array_value(event).map(|list| list.elements()).unwrap_or_default();
                for item in items.into_iter().filter(calls_our_hook) {
                    // A person may have added a hook of their own to our group.
                    let group = item
                        .as_object()
                        .and_then(|item| item.array_value("hooks"))
                        .map(|list| list.elements());
                    match group.filter(|group| !group.iter().all(calls_our_hook)) {
                        Some(group) => {
                            group.into_iter().filter(calls_our_hook).for_each(CstNode::remove)
                        }
                        None => item.remove(),
                    }
                    remove_if_empty(&hooks, event);
                    remove_if_empty(top, "hooks");
                }
            }
            Self::HooksVersion if top.to_serde_value() == Some(json!({"version": 1})) => {
                top.properties().into_iter().for_each(|only| only.remove())
            }
            _ => {}
        }
        false
    }
}

/// The command may have been given a path or a wrapper.
fn calls_our_hook(item: &CstNode) -> bool {
    item.to_serde_value().is_some_and(|item| item.to_string().contains(HOOK_COMMAND))
}

/// Removes `key` if its value is an empty object or list. One that holds a comment stays.
fn remove_if_empty(object: &CstObject, key: &str) {
    let Some(property) = object.get(key) else { return };
    let written =
        property.value().map(|value| String::from_iter(value.to_string().split_whitespace()));
    if matches!(written.as_deref(), Some("{}" | "[]")) {
        property.remove();
    }
}

fn input(value: &Value) -> CstInputValue {
    match value {
        Value::Array(items) => CstInputValue::Array(items.iter().map(input).collect()),
        Value::Object(entries) => CstInputValue::Object(
            entries.iter().map(|(key, value)| (key.clone(), input(value))).collect(),
        ),
        other => other.as_str().unwrap_or_default().into(),
    }
}

fn edit_toml(text: &str, adds: bool) -> Result<Edited, String> {
    const KEY: &str = "mcp_servers";
    let mut document: DocumentMut =
        text.parse().map_err(|error| format!("it is not TOML: {error}"))?;
    let own = document.get(KEY).and_then(|servers| servers.get(NAME)).and_then(Item::as_table_like);
    let is_ours = own.map(|own| {
        let arguments = own
            .get("args")
            .and_then(Item::as_array)
            .into_iter()
            .flatten()
            .map(|word| word.as_str());
        own.len() == 2
            && own.get("command").and_then(Item::as_str) == Some(NAME)
            && arguments.eq(MCP_ARGUMENTS.map(Some))
    });
    if is_ours == Some(false) || is_ours.is_some() == adds {
        return Ok(Edited { text: text.to_owned(), has_kept_own: is_ours == Some(false) });
    }
    let servers = document.entry(KEY).or_insert_with(|| {
        let mut table = Table::new();
        table.set_implicit(true);
        table.into()
    });
    let servers = servers.as_table_like_mut().ok_or_else(|| format!("`{KEY}` is not a table"))?;
    if adds {
        let mut entry = Table::new();
        entry["command"] = value(NAME);
        entry["args"] = value(Array::from_iter(MCP_ARGUMENTS));
        servers.insert(NAME, entry.into());
    } else if let Some(Item::Table(removed)) = servers.remove(NAME) {
        // The comments above a table count as part of it.
        let above = removed.decor().prefix().and_then(|prefix| prefix.as_str()).unwrap_or_default();
        if above.contains('#') {
            document.set_trailing(format!(
                "{above}{}",
                document.trailing().as_str().unwrap_or_default()
            ));
        }
    }
    Ok(Edited { text: document.to_string(), has_kept_own: false })
}
