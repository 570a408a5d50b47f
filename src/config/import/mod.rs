//! MCP servers from the files of other programs: Claude Code, VS Code, Cursor, and a list form.

mod entry;
mod restrictions;

use std::path::Path;

use indexmap::IndexMap;
use serde_json::Value;

use super::server::NOT_IN_NAMES;
use super::{BUILT_IN_SERVERS, Config, Server};
use crate::finding::Finding;
use crate::text::Source;

/// The servers in one file, by their names in specloom. An unusable server is included, with the
/// reason in its `obstacle`. `root` is the value of `${workspaceFolder}`.
fn read(source: &Source, root: &Path) -> Result<IndexMap<String, Server>, Finding> {
    let wrong = |why: String, line| Finding::error("config/import", why).at(&source.path, line);
    let file: Value = jsonc_parser::parse_to_serde_value(&source.text, &Default::default())
        .map_err(|error| {
            wrong(format!("this is not JSON: {}", error.kind()), Some(error.line_display()))
        })?;
    // VS Code's settings.json lists servers under `/mcp/servers`.
    let listed = ["/mcpServers", "/servers", "/mcp/servers"].iter().find_map(|at| file.pointer(at));
    let entries: Vec<(&str, &Value)> = match listed {
        Some(Value::Object(map)) => map.iter().map(|(name, one)| (name.as_str(), one)).collect(),
        Some(Value::Array(list)) => {
            let named = list.iter().enumerate().map(|(index, one)| {
                let name = one["id"].as_str().or(one["name"].as_str());
                name.map(|name| (name, one))
                    .ok_or_else(|| wrong(format!("server {} has no `id`", index + 1), None))
            });
            named.collect::<Result<_, _>>()?
        }
        None if file.is_null() || file.as_object().is_some_and(|map| map.is_empty()) => Vec::new(),
        _ => {
            let finding = wrong("this file lists no MCP servers".into(), None);
            return Err(finding.hint("they go under `mcpServers` or `servers`"));
        }
    };
    // What `agent install` adds is specloom itself, which has those tools already.
    let is_self = |name: &str, entry: &Value| {
        name == "specloom"
            && entry["args"].as_array().is_some_and(|all| all.contains(&"--plain-names".into()))
    };
    let servers = entries
        .into_iter()
        .filter(|(name, entry)| !name.is_empty() && entry.is_object() && !is_self(name, entry));
    let server = |name, entry| entry::read(name, entry, &file, &source.path, root);
    Ok(servers.map(|(name, entry)| (own_name(name), server(name, entry))).collect())
}

/// Makes an imported server's name valid, and distinct from the built-in servers' names.
fn own_name(written: &str) -> String {
    let name = written.replace(NOT_IN_NAMES, "-");
    if BUILT_IN_SERVERS.contains(&name.as_str()) { format!("{name}-mcp") } else { name }
}

impl Config {
    /// Adds the servers from the `import_servers` files. If two share a name, the earlier one wins.
    pub fn import(
        &mut self,
        root: &Path,
        open: impl Fn(&str) -> Result<Option<Source>, String>,
    ) -> Result<(), Finding> {
        for path in &self.import_servers {
            let outside = || Err(format!("`{path}` is outside the project; copy it in"));
            let source = if path.starts_with('~') { outside() } else { open(path) };
            let source = source.map_err(|why| {
                Finding::error("config/import", why).hint("it is listed under `import_servers`")
            })?;
            // A missing file is no error: such files are often personal, and absent from other
            // clones.
            let Some(source) = source else {
                self.absent_imports.push(path.clone());
                continue;
            };
            for (name, server) in read(&source, root)? {
                self.servers.entry(name).or_insert(server);
            }
        }
        Ok(())
    }
}
