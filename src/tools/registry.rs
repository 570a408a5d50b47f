//! Finds tools by name: built-in ones, workflows, and those of MCP servers.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;

use futures_util::future::join_all;

use super::{Failure, Tool, builtin, mcp};
use crate::config::{Config, FILE_NAME};
use crate::event::ToolSpec;
use crate::text::format::{nearest, quoted_list, suggest};
use crate::text::glob::name_matches;

/// The tools that one run can call.
pub struct Registry {
    config: Arc<Config>,
    servers: Arc<mcp::Servers>,
    /// The workflows by their tool names, such as `workflow.review`.
    workflows: BTreeMap<String, Arc<dyn Tool>>,
    /// The names of the workflows that come with the program.
    bundled: BTreeSet<String>,
}

impl Registry {
    pub fn new(config: Arc<Config>, servers: Arc<mcp::Servers>) -> Self {
        Self { config, servers, workflows: BTreeMap::new(), bundled: BTreeSet::new() }
    }

    pub fn add_workflow(&mut self, workflow: Arc<dyn Tool>, is_bundled: bool) {
        let name = workflow.spec().name.clone();
        if is_bundled {
            self.bundled.insert(name.clone());
        }
        self.workflows.insert(name, workflow);
    }

    pub fn is_bundled_workflow(&self, name: &str) -> bool {
        self.bundled.contains(name)
    }

    /// Starts the tool's server if it is not running.
    pub async fn find(&self, name: &str) -> Result<Arc<dyn Tool>, Failure> {
        self.config.tools.check(name).map_err(Failure::refused)?;
        let local = builtin::find_in(name, &self.config).map(|tool| tool as Arc<dyn Tool>);
        if let Some(tool) = local.or_else(|| self.workflows.get(name).cloned()) {
            return Ok(tool);
        }
        let mut known = Vec::new();
        if let Some((server, own_name)) = split_name(name)
            && let Some(server) = self.servers.get(server)
        {
            server.settings().check_tool(own_name).map_err(Failure::refused)?;
            // Boxed, or every call of a built-in tool would copy the state of a connection attempt.
            let tools = Box::pin(server.tools()).await?;
            if let Some(tool) = tools.iter().find(|tool| tool.spec().name == name) {
                return Ok(tool.clone());
            }
            known.extend(tools.iter().map(|tool| tool.spec().name.clone()));
        }
        known.extend(builtin::names().map(str::to_owned).chain(self.workflows.keys().cloned()));
        let (message, hint) = unknown_tool(name, &known, &self.config);
        Err(Failure::refused(format!("{message}; {hint}")))
    }

    /// The tools that match a pattern and that the project allows, sorted by name, and an error for
    /// each server that could not be asked.
    pub async fn matching(&self, patterns: &[String]) -> (Vec<Arc<ToolSpec>>, Vec<String>) {
        let wanted = |name: &str| {
            patterns.iter().any(|pattern| name_matches(pattern, name))
                && self.config.tools.check(name).is_ok()
        };
        let mut tools: Vec<Arc<dyn Tool>> = self.workflows.values().cloned().collect();
        let built_in = builtin::names()
            .filter(|name| wanted(name))
            .filter_map(|name| builtin::find_in(name, &self.config));
        tools.extend(built_in.map(|tool| tool as Arc<dyn Tool>));
        let mut listings = Vec::new();
        for server in self.servers.iter() {
            if patterns.iter().any(|pattern| mcp::is_wanted(pattern, server.name(), &self.config)) {
                listings.push(server.tools());
            }
        }
        let mut failures = Vec::new();
        for listing in join_all(listings).await {
            match listing {
                Ok(listed) => tools.extend(listed.iter().cloned()),
                Err(message) => failures.push(message),
            }
        }
        let specs = tools.iter().map(|tool| tool.spec().clone()).filter(|spec| wanted(&spec.name));
        let specs: BTreeMap<String, Arc<ToolSpec>> =
            specs.map(|spec| (spec.name.clone(), spec)).collect();
        (specs.into_values().collect(), failures)
    }
}

/// A name splits at its first dot.
pub fn split_name(name: &str) -> Option<(&str, &str)> {
    name.split_once('.').filter(|(server, tool)| !server.is_empty() && !tool.is_empty())
}

/// A bare word is a server's name, and stands for all of its tools.
pub fn whole_server(word: &str) -> String {
    if word.contains(['.', '*']) { word.to_owned() } else { format!("{word}.*") }
}

/// A message and a hint for a name that is not among the `known` ones.
pub fn unknown_tool(name: &str, known: &[String], config: &Config) -> (String, String) {
    let message = format!("there is no tool `{name}`");
    let near = nearest(name, known.iter().map(String::as_str));
    let Some((server, tool)) = split_name(name) else {
        let unprefixed =
            known.iter().map(String::as_str).find(|one| one.ends_with(&format!(".{name}")));
        let hint = match unprefixed.or(near) {
            Some(near) => format!("did you mean `{near}`?"),
            None => "a tool is named SERVER.TOOL; `specloom tools list` shows them".to_owned(),
        };
        return (message, hint);
    };
    let prefix = format!("{server}.");
    let siblings: Vec<&str> = known.iter().filter_map(|one| one.strip_prefix(&prefix)).collect();
    let near_server = nearest(server, config.servers.keys().map(String::as_str));
    let hint = match (nearest(tool, siblings.iter().copied()), near_server, near) {
        (Some(near), ..) => format!("did you mean `{server}.{near}`?"),
        _ if !siblings.is_empty() => {
            suggest("", siblings.iter().map(|one| format!("{prefix}{one}")))
        }
        _ if server == "workflow" => format!("create `{}/{tool}.yaml`", config.paths.workflows),
        (_, Some(near), _) if near != server => format!("did you mean `{near}.{tool}`?"),
        _ if !config.absent_imports.is_empty() => {
            let absent = quoted_list(&config.absent_imports);
            format!("`import_servers` names {absent}, which is not in the project")
        }
        (.., Some(near)) => format!("did you mean `{near}`?"),
        _ => format!("an MCP server called `{server}` is added under `servers` in {FILE_NAME}"),
    };
    (message, hint)
}
