//! Maps the names of tools and parameters to names that providers accept, and back. MCP allows
//! dots, long names and any parameter name, and providers do not.

use std::sync::Arc;

use serde_json::Value;

use super::{ToolCall, tool_schema};
use crate::event::ToolSpec;
use crate::text::ContentHash;

/// The shortest limit of any provider.
const MAX_LENGTH: usize = 64;
const SUFFIX_LENGTH: usize = 8;

/// The name mapping for the tools of one request.
pub struct ToolNames {
    tools: Pairs,
    /// For each tool, by our name for it, the mapping of its parameters.
    keys: Vec<(String, Pairs)>,
}

/// Pairs of our name and the name that is sent to the provider.
struct Pairs(Vec<(String, String)>);

impl ToolNames {
    pub fn new(tools: &[Arc<ToolSpec>]) -> Self {
        let keys = tools.iter().map(|tool| {
            let root = tool_schema::parameters(&tool.input_schema);
            let properties = root.get("properties").and_then(Value::as_object);
            let keys = properties.into_iter().flatten().map(|(key, _)| key.as_str());
            (tool.name.clone(), Pairs::new(keys.collect(), legal_key))
        });
        let names = tools.iter().map(|tool| tool.name.as_str());
        Self { tools: Pairs::new(names.collect(), legal_name), keys: keys.collect() }
    }

    pub fn to_wire<'a>(&'a self, name: &'a str) -> &'a str {
        self.tools.to_wire(name)
    }

    pub fn key_to_wire<'a>(&'a self, tool: &str, key: &'a str) -> &'a str {
        self.keys_of(tool).map_or(key, |keys| keys.to_wire(key))
    }

    /// Maps the names of a call's tool and arguments back to ours.
    pub fn restore(&self, call: &mut ToolCall) {
        call.name = match self.tools.to_ours(&call.name) {
            Some(ours) => ours.to_owned(),
            None if call.name.contains('.') => call.name.clone(),
            // The tool was not offered. Map its name anyway, so that the error can name the tool.
            None => call.name.replacen("__", ".", 1),
        };
        if let (Some(keys), Value::Object(sent)) = (self.keys_of(&call.name), &mut call.arguments) {
            let ours = |key: String| keys.to_ours(&key).map_or(key, str::to_owned);
            *sent = std::mem::take(sent).into_iter().map(|(key, one)| (ours(key), one)).collect();
        }
    }

    fn keys_of(&self, tool: &str) -> Option<&Pairs> {
        self.keys.iter().find(|(name, _)| name == tool).map(|(_, keys)| keys)
    }
}

impl Pairs {
    /// `legal` makes a name acceptable. In a collision, a name that was already legal stays
    /// unchanged, and the other gets a hash as a suffix.
    fn new(names: Vec<&str>, legal: fn(&str) -> String) -> Self {
        let mut pairs: Vec<(String, String)> = Vec::new();
        for name in &names {
            let mut wire = legal(name);
            let is_taken = pairs.iter().any(|(_, taken)| *taken == wire)
                || (wire != *name && names.contains(&wire.as_str()));
            if wire.is_empty() || wire.len() > MAX_LENGTH || is_taken {
                wire.truncate(MAX_LENGTH - SUFFIX_LENGTH - 1);
                wire = format!("{wire}_{}", ContentHash::of(name).short(SUFFIX_LENGTH));
            }
            pairs.push(((*name).to_owned(), wire));
        }
        Self(pairs)
    }

    fn to_wire<'a>(&'a self, name: &'a str) -> &'a str {
        self.0.iter().find(|(ours, _)| ours == name).map_or(name, |(_, wire)| wire)
    }

    fn to_ours(&self, wire: &str) -> Option<&str> {
        self.0.iter().find(|(_, offered)| offered == wire).map(|(ours, _)| ours.as_str())
    }
}

fn legal_name(name: &str) -> String {
    let mut wire = legal_key(&name.replacen('.', "__", 1)).replace('.', "_");
    if !wire.starts_with(|c: char| c.is_ascii_alphabetic() || c == '_') {
        wire.insert(0, '_');
    }
    wire
}

fn legal_key(key: &str) -> String {
    key.replace(|c: char| !c.is_ascii_alphanumeric() && !matches!(c, '-' | '.'), "_")
}

#[cfg(test)]
mod tests {
    use super::*;

    fn assert_maps_back(ours: &[&str], legal: fn(&str) -> String, pattern: &str) -> Pairs {
        let (pairs, pattern) =
            (Pairs::new(ours.into(), legal), regex::Regex::new(pattern).unwrap());
        for name in ours {
            assert!(pattern.is_match(pairs.to_wire(name)), "{}", pairs.to_wire(name));
            assert_eq!(pairs.to_ours(pairs.to_wire(name)), Some(*name));
        }
        pairs
    }

    #[test]
    fn every_name_is_legal_and_maps_back() {
        let long = format!("server.{}", "x".repeat(100));
        let longer = format!("{long}y");
        let ours = ["fs.read_file", "a.b.c", "a.b_c", "9lives.検索", &long, &longer];
        let names = assert_maps_back(&ours, legal_name, "^[A-Za-z_][A-Za-z0-9_-]{0,63}$");
        assert_eq!(names.to_wire("fs.read_file"), "fs__read_file");
    }

    #[test]
    fn every_key_is_legal_and_maps_back() {
        let ours = ["$top", "@top", "_top", "", "a.b", "ids[]", &"x".repeat(70)];
        let keys = assert_maps_back(&ours, legal_key, "^[a-zA-Z0-9_.-]{1,64}$");
        assert_eq!([keys.to_wire("_top"), keys.to_wire("a.b")], ["_top", "a.b"]);
    }
}
