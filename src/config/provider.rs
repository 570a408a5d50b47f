//! Model providers: servers that speak a vendor's API, and coding agents.

use std::time::Duration;

use indexmap::IndexMap;
use schemars::JsonSchema;
use serde::Deserialize;

use super::environment::is_variable_name;
use super::{Config, parse_duration, variable};
use crate::text::Problem;
use crate::text::schema::OneOrMany;
use crate::text::yaml::Node;

/// The variables that hold the well-known providers' keys. Child processes do not get them by
/// default.
const USUAL_KEY_VARIABLES: [&str; 6] = [
    "ANTHROPIC_API_KEY",
    "ANTHROPIC_AUTH_TOKEN",
    "GEMINI_API_KEY",
    "GOOGLE_API_KEY",
    "OLLAMA_API_KEY",
    "OPENAI_API_KEY",
];
/// The services that speak Chat Completions: each one's name, base URL and key variable.
const PRESETS: [(&str, &str, Option<&str>); 4] = [
    ("openrouter", "https://openrouter.ai/api/v1", Some("OPENROUTER_API_KEY")),
    ("groq", "https://api.groq.com/openai/v1", Some("GROQ_API_KEY")),
    ("mistral", "https://api.mistral.ai/v1", Some("MISTRAL_API_KEY")),
    ("lmstudio", "http://127.0.0.1:1234/v1", None),
];
/// The coding agents: each one's name, program and arguments.
const CODING_AGENTS: [(&str, &str, &[&str]); 4] = [
    ("claude-code", "claude-agent-acp", &[]),
    ("codex", "codex-acp", &[]),
    ("gemini-cli", "gemini", &["--acp"]),
    ("opencode", "opencode", &["acp"]),
];
const KEYS_OF_AGENTS: [&str; 3] = ["command", "args", "env"];
const KEYS_OF_SERVERS: [&str; 7] = [
    "base_url",
    "api_key_env",
    "api_key_command",
    "api_key_header",
    "headers",
    "query",
    "idle_timeout",
];

#[derive(Debug, Clone, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Provider {
    /// The wire format that the server speaks, or `acp` for a coding agent.
    pub kind: ProviderKind,
    /// Where the server is. `openai-chat` needs it; the others fall back on their vendor's variable, then address.
    pub base_url: Option<String>,
    /// The environment variable that holds the key. Without it or `api_key_command`, no key is sent.
    pub api_key_env: Option<String>,
    /// A command that prints the key, as a list of words or a text that is split at spaces. It runs again when the key is refused.
    pub api_key_command: Option<OneOrMany>,
    /// The header that carries the key. In `Authorization` it follows `Bearer`. The default is the vendor's.
    pub api_key_header: Option<String>,
    /// More headers for each request. Values may use `${NAME}`.
    #[serde(default)]
    pub headers: IndexMap<String, String>,
    /// Query parameters for each request. Values may use `${NAME}`.
    #[serde(default)]
    pub query: IndexMap<String, String>,
    /// How long the server may be silent before the request is sent again. The default is `5m`.
    pub idle_timeout: Option<String>,
    /// For `acp`: the agent's program.
    pub command: Option<String>,
    /// For `acp`: the program's arguments.
    #[serde(default)]
    pub args: Vec<String>,
    /// For `acp`: more environment variables. Values may use `${NAME}`.
    #[serde(default)]
    pub env: IndexMap<String, String>,
    /// How many tokens its models can hold. Bundled workflows size their prompts to it.
    #[schemars(range(min = 2000))]
    pub context: Option<usize>,
    /// How many requests may be in flight at once, over all the runs of one process. The default is 2 for `ollama` and `acp`, else `--jobs`.
    #[schemars(range(min = 1, max = 100_000))]
    pub concurrency: Option<usize>,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Deserialize, JsonSchema)]
#[serde(rename_all = "kebab-case")]
pub enum ProviderKind {
    Anthropic,
    OpenaiResponses,
    OpenaiChat,
    Gemini,
    Ollama,
    Acp,
}

impl ProviderKind {
    pub fn name(self) -> &'static str {
        match self {
            Self::Anthropic => "anthropic",
            Self::OpenaiResponses => "openai-responses",
            Self::OpenaiChat => "openai-chat",
            Self::Gemini => "gemini",
            Self::Ollama => "ollama",
            Self::Acp => "acp",
        }
    }

    /// The default base URL, chosen as the vendor's SDK does. `None` for `openai-chat`, which has
    /// no default, and for Ollama, which has rules of its own.
    pub fn usual_base_url(self) -> Option<String> {
        let (name, url) = match self {
            Self::Anthropic => ("ANTHROPIC_BASE_URL", "https://api.anthropic.com"),
            Self::OpenaiResponses => ("OPENAI_BASE_URL", "https://api.openai.com/v1"),
            Self::Gemini => ("GOOGLE_GEMINI_BASE_URL", "https://generativelanguage.googleapis.com"),
            Self::OpenaiChat | Self::Ollama | Self::Acp => return None,
        };
        Some(variable(name).unwrap_or_else(|| url.into()))
    }
}

impl Provider {
    fn new(kind: ProviderKind, key_variable: Option<&str>) -> Self {
        Self {
            kind,
            base_url: None,
            api_key_env: key_variable.map(str::to_owned),
            api_key_command: None,
            api_key_header: None,
            headers: IndexMap::new(),
            query: IndexMap::new(),
            idle_timeout: None,
            command: None,
            args: Vec::new(),
            env: IndexMap::new(),
            context: None,
            concurrency: None,
        }
    }

    /// The words of `api_key_command`, which are none if there is none.
    pub fn key_command(&self) -> Vec<String> {
        match &self.api_key_command {
            Some(OneOrMany::One(line)) => line.split_whitespace().map(str::to_owned).collect(),
            Some(OneOrMany::Many(words)) => words.clone(),
            None => Vec::new(),
        }
    }

    pub fn idle_timeout(&self) -> Option<Duration> {
        parse_duration(self.idle_timeout.as_ref()?).ok()
    }

    /// The mistakes in these settings, each as its key, a message and a hint.
    fn faults(&self, node: &Node) -> Vec<(&'static str, String, &'static str)> {
        let mut faults = Vec::new();
        let is_agent = self.kind == ProviderKind::Acp;
        let (misplaced, hint): (&[&str], _) = match is_agent {
            true => {
                (&KEYS_OF_SERVERS, "the agent uses its own login and settings; `env` can set them")
            }
            false => (&KEYS_OF_AGENTS, "it belongs to `kind: acp`"),
        };
        for key in misplaced.iter().filter(|key| node.get(key).is_some()) {
            faults.push((
                *key,
                format!("a provider of kind `{}` has no `{key}`", self.kind.name()),
                hint,
            ));
        }
        let example = "such as `base_url: http://127.0.0.1:8080/v1`";
        match &self.base_url {
            Some(url) if !url.starts_with("http://") && !url.starts_with("https://") => {
                let message = "`base_url` must start with http:// or https://";
                faults.push(("base_url", message.into(), example));
            }
            None if self.kind == ProviderKind::OpenaiChat => {
                faults.push((
                    "kind",
                    "an `openai-chat` provider needs a `base_url`".into(),
                    example,
                ));
            }
            _ => {}
        }
        if is_agent && self.command.as_ref().is_none_or(|command| command.trim().is_empty()) {
            let hint = "such as `command: opencode` with `args: [acp]`";
            faults.push(("kind", "an `acp` provider needs a `command`".into(), hint));
        }
        if self.api_key_env.as_deref().is_some_and(|name| !is_variable_name(name)) {
            let hint = "put the key in the environment, and its variable's name here";
            faults.push((
                "api_key_env",
                "`api_key_env` must be the name of a variable".into(),
                hint,
            ));
        }
        if self.api_key_command.is_some() && self.api_key_env.is_some() {
            let message =
                "the key comes from `api_key_command` or from `api_key_env`, and not from both";
            faults.push(("api_key_command", message.into(), "remove one of them"));
        } else if self.api_key_command.is_some() && self.key_command().is_empty() {
            let hint = "such as `[gcloud, auth, print-access-token]`";
            faults.push(("api_key_command", "`api_key_command` is empty".into(), hint));
        }
        let names = self.headers.keys().map(|name| ("headers", name));
        for (key, name) in
            names.chain(self.api_key_header.iter().map(|name| ("api_key_header", name)))
        {
            if reqwest::header::HeaderName::try_from(name).is_err() {
                faults.push((
                    key,
                    format!("`{name}` is not a header's name"),
                    "write it as `api-key`, with no colon or space",
                ));
            }
        }
        if let Some(Err(message)) = self.idle_timeout.as_deref().map(parse_duration) {
            faults.push(("idle_timeout", message, "the default is `5m`"));
        }
        faults
    }
}

fn built_in() -> impl Iterator<Item = (&'static str, Provider)> {
    let first_set =
        |names: &[&'static str]| names.iter().copied().find(|name| variable(name).is_some());
    let anthropic_key = first_set(&["ANTHROPIC_API_KEY", "ANTHROPIC_AUTH_TOKEN"]);
    let vendors = [
        ("anthropic", ProviderKind::Anthropic, anthropic_key.or(Some("ANTHROPIC_API_KEY"))),
        ("openai", ProviderKind::OpenaiResponses, Some("OPENAI_API_KEY")),
        ("gemini", ProviderKind::Gemini, first_set(&["GOOGLE_API_KEY"]).or(Some("GEMINI_API_KEY"))),
        // Ollama's key is optional, so it is used only if its variable is set.
        ("ollama", ProviderKind::Ollama, first_set(&["OLLAMA_API_KEY"])),
    ];
    let vendors = vendors.into_iter().map(|(name, kind, key)| (name, Provider::new(kind, key)));
    let presets = PRESETS.into_iter().map(|(name, url, key)| {
        (
            name,
            Provider { base_url: Some(url.into()), ..Provider::new(ProviderKind::OpenaiChat, key) },
        )
    });
    let agents = CODING_AGENTS.into_iter().map(|(name, command, args)| {
        let (command, args) = (Some(command.into()), args.iter().map(|&one| one.into()).collect());
        (name, Provider { command, args, ..Provider::new(ProviderKind::Acp, None) })
    });
    vendors.chain(presets).chain(agents)
}

impl Config {
    /// The configured providers, then the built-in ones that they do not replace.
    pub fn all_providers(&self) -> impl Iterator<Item = (&str, Provider)> {
        let configured = self.providers.iter().map(|(name, one)| (name.as_str(), one.clone()));
        let kept = built_in().filter(|(name, _)| !self.providers.contains_key(*name));
        configured.chain(kept.map(|(name, one)| (name as &str, one)))
    }

    pub fn provider(&self, name: &str) -> Option<Provider> {
        self.all_providers().find(|(its_name, _)| *its_name == name).map(|(_, one)| one)
    }

    /// Whether the config defines the provider, or names one of its models.
    pub fn uses_provider(&self, name: &str) -> bool {
        let named = self.models.values().map(|one| &one.model);
        let mut models = named.chain(&self.model).chain(&self.embeddings);
        self.providers.contains_key(name)
            || models.any(|model| model.split_once('/').is_some_and(|(own, _)| own == name))
    }

    /// A preset's variable counts only in a project that uses it, as a server of an older project
    /// may rely on inheriting it.
    pub fn key_variables(&self) -> impl Iterator<Item = &str> {
        let configured = self.providers.values().filter_map(|one| one.api_key_env.as_deref());
        let presets = PRESETS.into_iter().filter(|(name, ..)| !self.providers.contains_key(*name));
        let presets = presets.filter_map(|(name, _, key)| key.filter(|_| self.uses_provider(name)));
        configured.chain(USUAL_KEY_VARIABLES).chain(presets.map(|key| key as &str))
    }

    pub(super) fn check_providers(&self, root: &Node, problems: &mut Vec<Problem>) {
        for entry in root.get("providers").map_or(&[][..], Node::entries) {
            let Some(provider) = self.providers.get(&entry.key) else { continue };
            for (key, message, hint) in provider.faults(&entry.value) {
                let span = entry.value.span_at(&[key]);
                problems.push(Problem::new("wrong-value", span, message).hint(hint));
            }
        }
    }
}
