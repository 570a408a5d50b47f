use indexmap::IndexMap;
use schemars::JsonSchema;
use serde::Deserialize;

/// Names that no MCP server may take. Some are held for built-in servers still to come, so that
/// adding one never breaks a project.
pub const BUILT_IN_SERVERS: [&str; 10] =
    ["fs", "core", "workflow", "openspec", "adr", "git", "shell", "http", "code", "context"];

#[derive(Debug, Clone, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Server {
    /// The program that starts the server, in the project's root and never through a shell.
    pub command: String,
    /// Its arguments. `${NAME}` and `${NAME:-default}` are taken from the environment.
    #[serde(default)]
    pub args: Vec<String>,
    /// Variables to set for it. Values may use `${NAME}` too.
    #[serde(default)]
    pub env: IndexMap<String, String>,
    /// Variables that it needs from the environment. They are masked in its messages.
    #[serde(default)]
    pub env_keys: Vec<String>,
    /// Its tools that change nothing although it does not say so, with `*` as a wildcard.
    #[serde(default)]
    pub read_only: Vec<String>,
}
