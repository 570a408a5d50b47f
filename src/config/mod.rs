//! `specloom.yaml`. The comments on these types become the descriptions in its JSON Schema.

mod agents;
mod load;
mod openspec;
mod provider;
mod rules;
mod server;
mod spending;

use indexmap::IndexMap;
use schemars::JsonSchema;
use serde::Deserialize;

use crate::text::glob::name_matches;

pub use openspec::OpenSpecWords;
pub use provider::{ModelName, Provider, ProviderKind};
pub use server::{BUILT_IN_SERVERS, Server};

pub const FILE_NAME: &str = "specloom.yaml";
/// The findings that a project has accepted for now. It is meant to be committed.
pub const BASELINE_FILE: &str = ".specloom-baseline.json";
/// The folder for local state, which ignores itself in git.
pub const STATE_FOLDER: &str = ".specloom";
const DEFAULT_LAUNCHERS: [&str; 5] = ["npx", "node", "python", "python3", "uvx"];

/// The settings of a specloom project. Every key is optional.
#[derive(Debug, Default, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
pub struct Config {
    /// The model for model steps, as PROVIDER/MODEL. `--model` and SPECLOOM_MODEL win over it.
    pub model: Option<String>,
    /// Model providers by name. `anthropic`, `openai`, `gemini` and `ollama` exist already.
    pub providers: IndexMap<String, Provider>,
    /// MCP servers by name. Their tools are called as SERVER.TOOL.
    pub servers: IndexMap<String, Server>,
    /// Which tools the project offers at all.
    pub tools: ToolPolicy,
    /// Groups of agents, by name.
    pub teams: IndexMap<String, agents::Team>,
    /// Roles that a model step can take, by name.
    pub agents: IndexMap<String, agents::Agent>,
    /// A hard stop for each run.
    pub budget: spending::Budget,
    /// What models cost, by PROVIDER/MODEL or a pattern with `*`. The summary then shows the cost.
    pub prices: IndexMap<String, spending::Price>,
    /// What tools and templates may touch. Each list adds to its default.
    pub permissions: Permissions,
    /// A level for a rule, by its name or a pattern with `*`: off, note, warning or error.
    pub rules: rules::Rules,
    /// For specs that are not written in English.
    pub openspec: OpenSpecWords,
    /// The folder of recorded answers. Name a tracked one to share them with the team and CI.
    pub answers: Option<String>,
    /// Where workflows and templates are kept.
    pub paths: Paths,
}

#[derive(Debug, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
pub struct ToolPolicy {
    /// Tool names, with `*` for any run of characters.
    pub allow: Vec<String>,
    /// Tool names to refuse even though `allow` matches them.
    pub deny: Vec<String>,
}

#[derive(Debug, Default, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
pub struct Permissions {
    /// Folders and globs that may be read although git ignores them or they look like secrets.
    pub read: Vec<String>,
    /// Folders and globs that may be written, beyond openspec/, specs/, .adr/, doc/ and docs/.
    pub write: Vec<String>,
    /// Programs that may start an MCP server, beyond npx, node, python, python3 and uvx.
    pub launchers: Vec<String>,
    /// Environment variables that templates may use as `env.NAME`.
    pub env: Vec<String>,
}

#[derive(Debug, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
pub struct Paths {
    /// The folder of workflows.
    pub workflows: String,
    /// The folder of templates.
    pub templates: String,
}

impl Default for ToolPolicy {
    fn default() -> Self {
        Self { allow: vec!["*".into()], deny: Vec::new() }
    }
}

impl Default for Paths {
    fn default() -> Self {
        Self { workflows: "workflows".into(), templates: "templates".into() }
    }
}

impl ToolPolicy {
    /// A refusal names the setting that would allow the tool.
    pub fn check(&self, tool: &str) -> Result<(), String> {
        if let Some(pattern) = self.deny.iter().find(|pattern| name_matches(pattern, tool)) {
            return Err(format!(
                "`{tool}` is refused by `{pattern}` under `tools.deny` in {FILE_NAME}"
            ));
        }
        if !self.allow.iter().any(|pattern| name_matches(pattern, tool)) {
            return Err(format!("`{tool}` is not under `tools.allow` in {FILE_NAME}"));
        }
        Ok(())
    }
}

impl Permissions {
    pub fn may_launch(&self, command: &str) -> bool {
        DEFAULT_LAUNCHERS.contains(&command)
            || self.launchers.iter().any(|pattern| name_matches(pattern, command))
    }
}

/// An environment variable. An empty one counts as unset, as CI systems leave absent secrets so.
pub fn variable(name: &str) -> Option<String> {
    std::env::var(name).ok().filter(|value| !value.is_empty())
}
