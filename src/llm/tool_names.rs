//! MCP allows dots and long names; providers do not. This maps between the two, both ways.

use std::sync::Arc;

use crate::event::ToolSpec;

/// The shortest limit of any provider.
const MAX_LENGTH: usize = 64;
const SUFFIX_LENGTH: usize = 8;

/// Pairs of our name and the name on the wire.
pub struct ToolNames(Vec<(String, String)>);

impl ToolNames {
    pub fn new(tools: &[Arc<ToolSpec>]) -> Self {
        Self::from_names(tools.iter().map(|tool| tool.name.as_str()))
    }

    fn from_names<'a>(names: impl Iterator<Item = &'a str>) -> Self {
        let mut pairs: Vec<(String, String)> = Vec::new();
        for name in names {
            let legal = |c: char| if c.is_ascii_alphanumeric() || c == '-' { c } else { '_' };
            let mut wire: String = name.replacen('.', "__", 1).chars().map(legal).collect();
            if !wire.starts_with(|c: char| c.is_ascii_alphabetic() || c == '_') {
                wire.insert(0, '_');
            }
            if wire.len() > MAX_LENGTH || pairs.iter().any(|(_, taken)| *taken == wire) {
                wire.truncate(MAX_LENGTH - SUFFIX_LENGTH - 1);
                wire =
                    format!("{wire}_{}", &blake3::hash(name.as_bytes()).to_hex()[..SUFFIX_LENGTH]);
            }
            pairs.push((name.to_owned(), wire));
        }
        Self(pairs)
    }

    pub fn to_wire<'a>(&'a self, name: &'a str) -> &'a str {
        self.0.iter().find(|(ours, _)| ours == name).map_or(name, |(_, wire)| wire)
    }

    /// A name that was not offered is read by the same pattern, so that its refusal can name it.
    pub fn to_ours(&self, wire: &str) -> String {
        match self.0.iter().find(|(_, offered)| offered == wire) {
            Some((ours, _)) => ours.clone(),
            None if wire.contains('.') => wire.to_owned(),
            None => wire.replacen("__", ".", 1),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_name_is_legal_and_maps_back() {
        let long = format!("server.{}", "x".repeat(100));
        let longer = format!("{long}y");
        let ours = ["fs.read_file", "a.b.c", "a.b_c", "9lives.検索", &long, &longer];
        let names = ToolNames::from_names(ours.into_iter());
        let legal = regex::Regex::new("^[A-Za-z_][A-Za-z0-9_-]{0,63}$").unwrap();
        for name in ours {
            assert!(legal.is_match(names.to_wire(name)), "{}", names.to_wire(name));
            assert_eq!(names.to_ours(names.to_wire(name)), name);
        }
        assert_eq!(names.to_wire("fs.read_file"), "fs__read_file");
    }
}
