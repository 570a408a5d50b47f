//! The settings of an MCP server, and their validation.

use std::time::Duration;

use indexmap::IndexMap;
use schemars::JsonSchema;
use serde::Deserialize;

use super::Config;
use super::environment::is_variable_name;
use crate::text::Problem;
use crate::text::glob::name_matches;
use crate::text::yaml::Node;

/// Names that no MCP server may take.
pub const BUILT_IN_SERVERS: [&str; 10] =
    ["fs", "core", "workflow", "openspec", "adr", "git", "shell", "http", "code", "context"];
/// Characters that a server's name cannot hold. A dot separates it from a tool's name, and `*` is a
/// wildcard in patterns.
pub(super) const NOT_IN_NAMES: [char; 3] = ['.', '*', ' '];
/// Long enough for `npx` to fetch the server first.
const DEFAULT_START_TIMEOUT: Duration = Duration::from_secs(120);

#[derive(Debug, Clone, Default, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
pub struct Server {
    /// The program that starts the server, never through a shell. A server has this or `url`.
    pub command: Option<String>,
    /// Its arguments. `${NAME}` and `${NAME:-default}` are taken from the environment.
    pub args: Vec<String>,
    /// The folder that it starts in. The default is the project's root.
    pub cwd: Option<String>,
    /// Variables to set for it. Values may use `${NAME}` too.
    pub env: IndexMap<String, String>,
    /// Variables that it needs from the environment. They are masked in its messages.
    pub env_keys: Vec<String>,
    /// The address of a server that speaks streamable HTTP.
    pub url: Option<String>,
    /// Headers to send to `url`. Values may use `${NAME}`.
    pub headers: IndexMap<String, String>,
    /// How to log in at `url`, where the server cannot work that out itself.
    pub oauth: Option<OAuth>,
    /// How long it may take to start and list its tools, such as `30s`. The default is `2m`.
    pub start_timeout: Option<String>,
    /// Its tools that change nothing although it does not say so, with `*` as a wildcard.
    pub read_only: Vec<String>,
    #[serde(skip)]
    pub imported: Option<Imported>,
}

#[derive(Debug, Clone, Default, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
pub struct OAuth {
    /// The id of a client that is registered already. Without it, specloom registers itself.
    pub client_id: Option<String>,
    /// That client's secret, as `${NAME}`.
    pub client_secret: Option<String>,
    /// The HTTPS address of a client ID metadata document, for servers that take one.
    pub client_metadata_url: Option<String>,
    /// The scopes to ask for. The default is those that the server names.
    pub scopes: Vec<String>,
    /// The port of the redirect address, `http://HOST:PORT/callback`. The default is any free one.
    pub port: Option<u16>,
    /// The host of the redirect address, for a client that is registered with `localhost`. The default is `127.0.0.1`.
    pub host: CallbackHost,
}

#[derive(Debug, Clone, Copy, Default, PartialEq, Deserialize, JsonSchema)]
pub enum CallbackHost {
    #[default]
    #[serde(rename = "127.0.0.1")]
    Address,
    #[serde(rename = "localhost")]
    Localhost,
}

/// The extra settings of a server that was imported from another program's config file.
#[derive(Debug, Clone, Default)]
pub struct Imported {
    pub file: String,
    /// The path of a file of environment variables for the server.
    pub env_file: Option<String>,
    /// The variables that the server must not inherit, because its `env` sets them to null.
    pub unset_variables: Vec<String>,
    /// A tool is offered only if every one of these lists permits it.
    pub tool_lists: Vec<ToolList>,
    /// Why the server cannot be used. This is an error only when something uses the server.
    pub obstacle: Option<String>,
}

/// An allow list or a deny list of an imported server's tools.
#[derive(Debug, Clone)]
pub struct ToolList {
    /// The list's key in the imported file, for messages.
    pub key: String,
    pub allows: bool,
    pub patterns: Vec<String>,
}

impl Server {
    /// Refuses a tool that the imported file switches off. `tool` has no server prefix.
    pub fn check_tool(&self, tool: &str) -> Result<(), String> {
        let Some(Imported { file, tool_lists, .. }) = &self.imported else { return Ok(()) };
        for ToolList { key, allows, patterns } in tool_lists {
            if patterns.iter().any(|pattern| name_matches(pattern, tool)) != *allows {
                return Err(format!("the tool `{tool}` is switched off by `{key}` in `{file}`"));
            }
        }
        Ok(())
    }

    pub fn start_timeout(&self) -> Duration {
        let written = self.start_timeout.as_deref().map(parse_duration);
        written.and_then(Result::ok).unwrap_or(DEFAULT_START_TIMEOUT)
    }

    /// The mistakes in these settings, each as its key and a message.
    fn faults(&self) -> Vec<(&'static str, String)> {
        let mut faults = Vec::new();
        let of_command = [
            ("args", !self.args.is_empty()),
            ("cwd", self.cwd.is_some()),
            ("env", !self.env.is_empty()),
            ("env_keys", !self.env_keys.is_empty()),
        ];
        let of_url = [("headers", !self.headers.is_empty()), ("oauth", self.oauth.is_some())];
        let (misplaced, owner) = match &self.url {
            Some(_) => (&of_command[..], "command"),
            None => (&of_url[..], "url"),
        };
        for (key, _) in misplaced.iter().filter(|(_, is_given)| *is_given) {
            faults.push((*key, format!("`{key}` is only for a server with a `{owner}`")));
        }
        if let Some(url) = &self.url {
            if self.command.is_some() {
                faults.push(("url", "a server has `command` or `url`, not both".into()));
            } else if !["http://", "https://", "${"].iter().any(|start| url.starts_with(start)) {
                faults.push(("url", "`url` must start with http:// or https://".into()));
            }
        }
        if self.oauth.as_ref().is_some_and(|o| o.client_secret.is_some() && o.client_id.is_none()) {
            faults.push(("oauth", "`client_secret` needs its `client_id`".into()));
        }
        if let Some(Err(message)) = self.start_timeout.as_deref().map(parse_duration) {
            faults.push(("start_timeout", message));
        }
        faults
    }
}

/// Parses a duration such as `30s`, which must be above zero.
pub fn parse_duration(written: &str) -> Result<Duration, String> {
    let parsed = humantime::parse_duration(written).ok().filter(|time| !time.is_zero());
    parsed.ok_or_else(|| format!("`{written}` is not a length of time, such as `30s` or `5m`"))
}

impl Config {
    pub(super) fn check_servers(&self, root: &Node, problems: &mut Vec<Problem>) {
        for entry in root.get("servers").map_or(&[][..], Node::entries) {
            let (name, node) = (entry.key.as_str(), &entry.value);
            let problem =
                |message: String| Problem::new("server-name", entry.key_span.clone(), message);
            if BUILT_IN_SERVERS.contains(&name) {
                let problem = problem(format!("`{name}` is reserved for built-in tools"));
                problems.push(problem.hint(format!("call it `{name}-mcp`")));
            } else if name.is_empty() || name.contains(NOT_IN_NAMES) {
                problems.push(problem("a server's name cannot hold a dot, `*` or a space".into()));
            }
            let keys = node.get("env_keys").filter(|keys| !keys.is_null());
            for key in keys.into_iter().flat_map(Node::one_or_many) {
                if key.text().is_some_and(|name| !is_variable_name(name)) {
                    let message = "`env_keys` lists names of variables";
                    let problem = Problem::new("wrong-value", key.span.clone(), message);
                    problems.push(problem.hint("set a value under `env`"));
                }
            }
            let Some(server) = self.servers.get(name) else { continue };
            if node.get("command").or(node.get("url")).is_none() {
                let message = format!("`{name}` needs the key `command` or `url`");
                problems.push(Problem::new("missing-key", entry.key_span.clone(), message));
            }
            for (key, message) in server.faults() {
                problems.push(Problem::new("wrong-value", node.span_at(&[key]), message));
            }
        }
    }
}
