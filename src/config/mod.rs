//! The types of `specloom.yaml`. Their doc comments become the descriptions in its JSON Schema.

mod adr;
mod environment;
mod import;
mod load;
mod model;
mod openspec;
mod permissions;
mod policy;
mod provider;
mod rules;
mod server;
mod spending;

use std::sync::Arc;

use indexmap::IndexMap;
use schemars::JsonSchema;
use serde::Deserialize;

pub use adr::{AdrConfig, AdrScope, AdrStatus, Forbidden};
pub use environment::{expand, substitute, unset, variable};
pub use load::SCHEMA;
pub use model::{CLIENT_MODEL, Effort, ModelName, Settings, ToolMode};
pub use openspec::OpenSpecConfig;
pub use permissions::Permissions;
pub use provider::{Provider, ProviderKind};
pub use rules::Rules;
pub use server::{BUILT_IN_SERVERS, CallbackHost, OAuth, Server, parse_duration};
pub use spending::Amount;

pub const FILE_NAME: &str = "specloom.yaml";
/// The findings that a project has accepted for now. It is meant to be committed.
pub const BASELINE_FILE: &str = ".specloom-baseline.json";
/// The environment variable that holds the token of `specloom serve`.
pub const TOKEN_VARIABLE: &str = "SPECLOOM_TOKEN";
/// The folder for local state, which ignores itself in git.
pub const STATE_FOLDER: &str = ".specloom";

/// The settings of a specloom project. Every key is optional.
#[derive(Debug, Default, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
pub struct Config {
    /// The model for model steps, as PROVIDER/MODEL or a name of `models`. `--model` and SPECLOOM_MODEL win over it.
    pub model: Option<String>,
    /// The embedding model, as PROVIDER/MODEL. With one, `context` tools also search by meaning.
    pub embeddings: Option<String>,
    /// Names for models with their settings, such as `fast` and `careful`.
    pub models: IndexMap<String, model::NamedModel>,
    /// Model providers by name. The well-known vendors, services and coding agents exist already.
    pub providers: IndexMap<String, Provider>,
    /// MCP servers by name. Their tools are called as SERVER.TOOL.
    pub servers: IndexMap<String, Server>,
    /// Other programs' files of MCP servers, such as `.mcp.json`. `servers` wins over them.
    pub import_servers: Vec<String>,
    /// Those of them that do not exist.
    #[serde(skip)]
    pub absent_imports: Vec<String>,
    /// Which tools the project offers at all.
    pub tools: policy::ToolPolicy,
    /// Groups of agents, by name.
    pub teams: IndexMap<String, policy::Team>,
    /// Roles that a model step can take, by name.
    pub agents: IndexMap<String, policy::Agent>,
    /// A hard stop for each run.
    pub budget: spending::Budget,
    /// What models cost, by PROVIDER/MODEL or a pattern with `*`. The summary then shows the cost.
    pub prices: IndexMap<String, spending::Price>,
    /// What tools and templates may touch. Each list adds to its default.
    pub permissions: Permissions,
    /// A level for a rule, by its name or a pattern with `*`: off, note, warning or error.
    pub rules: Rules,
    /// Where the OpenSpec roots are, and the words of specs that are not in English.
    pub openspec: OpenSpecConfig,
    /// More folders of decision records, and the project's own words in them.
    pub adr: Arc<AdrConfig>,
    /// The folder of recorded answers. Name a tracked one to share them with the team and CI.
    pub answers: Option<String>,
    /// Where workflows and templates are kept.
    pub paths: Paths,
    /// The package that the command was started in, or empty if it is about the whole project.
    #[serde(skip)]
    pub package: String,
}

#[derive(Debug, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
pub struct Paths {
    /// The folder of workflows.
    pub workflows: String,
    /// The folder of templates.
    pub templates: String,
}

impl Default for Paths {
    fn default() -> Self {
        Self { workflows: "workflows".into(), templates: "templates".into() }
    }
}
