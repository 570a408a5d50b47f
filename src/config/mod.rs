//! `specloom.yaml`. The comments on these types become the descriptions in its JSON Schema.

mod agents;
pub mod import;
mod load;
mod openspec;
mod permissions;
mod provider;
mod rules;
mod server;
mod spending;

use indexmap::IndexMap;
use schemars::JsonSchema;
use serde::Deserialize;

use crate::text::glob::name_matches;

pub use openspec::OpenSpecWords;
pub use permissions::Permissions;
pub use provider::{CLIENT_MODEL, ModelName, Provider, ProviderKind};
pub use server::{BUILT_IN_SERVERS, OAuth, Server, parse_duration};

pub const FILE_NAME: &str = "specloom.yaml";
/// The findings that a project has accepted for now. It is meant to be committed.
pub const BASELINE_FILE: &str = ".specloom-baseline.json";
/// Holds the token of `specloom serve`.
pub const TOKEN_VARIABLE: &str = "SPECLOOM_TOKEN";
/// The folder for local state, which ignores itself in git.
pub const STATE_FOLDER: &str = ".specloom";

/// The settings of a specloom project. Every key is optional.
#[derive(Debug, Default, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
pub struct Config {
    /// The model for model steps, as PROVIDER/MODEL. `--model` and SPECLOOM_MODEL win over it.
    pub model: Option<String>,
    /// The embedding model, as PROVIDER/MODEL. With one, `context` tools also search by meaning.
    pub embeddings: Option<String>,
    /// Model providers by name. `anthropic`, `openai`, `gemini` and `ollama` exist already.
    pub providers: IndexMap<String, Provider>,
    /// MCP servers by name. Their tools are called as SERVER.TOOL.
    pub servers: IndexMap<String, Server>,
    /// Other programs' files of MCP servers, such as `.mcp.json`. `servers` wins over them.
    pub import_servers: Vec<String>,
    /// Those of them that do not exist.
    #[serde(skip)]
    pub absent_imports: Vec<String>,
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

/// An environment variable. An empty one counts as unset, as CI systems leave absent secrets so.
pub fn variable(name: &str) -> Option<String> {
    std::env::var(name).ok().filter(|value| !value.is_empty())
}

/// `text` with each `${INSIDE}` replaced by what `fill` makes of `INSIDE`.
pub fn substitute(
    mut text: &str,
    mut fill: impl FnMut(&str) -> Result<String, String>,
) -> Result<String, String> {
    let mut filled = String::new();
    while let Some((before, rest)) = text.split_once("${")
        && let Some((inside, after)) = rest.split_once('}')
    {
        filled += before;
        filled += &fill(inside)?;
        text = after;
    }
    Ok(filled + text)
}
