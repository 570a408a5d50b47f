//! Tool names with only letters, digits and `_`, for the clients that refuse any other.

use std::collections::{BTreeMap, HashSet};

use regex::Captures;
use serde_json::Value;

use super::{Shared, catalog};
use crate::finding::Finding;
use crate::text::ContentHash;

/// Clients put the server's name in front, and some models take no more than 64 characters.
const MAX_LENGTH: usize = 48;
const HASH_DIGITS: usize = 6;

fn spelled(name: &str) -> String {
    name.replace(|c: char| !c.is_ascii_alphanumeric(), "_")
}

/// The plain name of each name. One that would be long or ambiguous ends in a hash of the real name,
/// so that no plain name ever passes from one tool to another.
pub fn of<'a>(names: impl IntoIterator<Item = &'a str>) -> BTreeMap<String, String> {
    let names = Vec::from_iter(names);
    let mut seen = HashSet::new();
    let shared: HashSet<String> = names
        .iter()
        .map(|name| spelled(name))
        .filter(|plain| !seen.insert(plain.clone()))
        .collect();
    let pairs = names.into_iter().map(|name| {
        let mut plain = spelled(name);
        if plain.len() > MAX_LENGTH || shared.contains(&plain) {
            plain.truncate(MAX_LENGTH - HASH_DIGITS - 1);
            plain += &format!("_{}", ContentHash::of(name).short(HASH_DIGITS));
        }
        (name.to_owned(), plain)
    });
    pairs.collect()
}

fn of_tools(tools: &[Value]) -> BTreeMap<String, String> {
    of(tools.iter().filter_map(|tool| tool["name"].as_str()))
}

/// Renames the tools that `text` names in backticks.
pub fn in_text(text: &str, names: &BTreeMap<String, String>) -> String {
    let renamed =
        |found: &Captures| format!("`{}`", names.get(&found[1]).map_or(&found[1], |plain| plain));
    regex!(r"`([\w.-]+)`").replace_all(text, renamed).into_owned()
}

pub fn rename(tools: &mut [Value]) {
    let names = of_tools(tools);
    for tool in tools {
        tool["description"] =
            in_text(tool["description"].as_str().unwrap_or_default(), &names).into();
        tool["name"] = names.get(tool["name"].as_str().unwrap_or_default()).cloned().into();
    }
}

pub async fn real_name(shared: &Shared, called: &str) -> Result<String, Vec<Finding>> {
    if !shared.settings.plain_names || called.contains('.') {
        return Ok(called.to_owned());
    }
    let mut names = of_tools(&catalog::tools(shared).await?).into_iter();
    Ok(names.find(|(_, plain)| plain == called).map_or_else(|| called.to_owned(), |(real, _)| real))
}
