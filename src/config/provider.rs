//! Model providers and model names.

use std::fmt;

use schemars::JsonSchema;
use serde::Deserialize;

use super::environment::is_variable_name;
use super::{Config, FILE_NAME, variable};
use crate::text::Problem;
use crate::text::format::suggest;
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

#[derive(Debug, Clone, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Provider {
    /// The wire format that the server speaks.
    pub kind: ProviderKind,
    /// Where the server is. `openai-chat` needs it; the others fall back on their vendor's variable, then address.
    pub base_url: Option<String>,
    /// The environment variable that holds the key. Without it, no key is sent.
    pub api_key_env: Option<String>,
    /// How many requests may be in flight at once, over all the runs of one process. The default is 2 for `ollama`, else `--jobs`.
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
}

impl ProviderKind {
    pub fn name(self) -> &'static str {
        match self {
            Self::Anthropic => "anthropic",
            Self::OpenaiResponses => "openai-responses",
            Self::OpenaiChat => "openai-chat",
            Self::Gemini => "gemini",
            Self::Ollama => "ollama",
        }
    }

    /// The default base URL, chosen as the vendor's SDK does. `None` for `openai-chat`, which has
    /// no default, and for Ollama, which has rules of its own.
    pub fn usual_base_url(self) -> Option<String> {
        let (name, url) = match self {
            Self::Anthropic => ("ANTHROPIC_BASE_URL", "https://api.anthropic.com"),
            Self::OpenaiResponses => ("OPENAI_BASE_URL", "https://api.openai.com/v1"),
            Self::Gemini => ("GOOGLE_GEMINI_BASE_URL", "https://generativelanguage.googleapis.com"),
            Self::OpenaiChat | Self::Ollama => return None,
        };
        Some(variable(name).unwrap_or_else(|| url.into()))
    }
}

/// The model name that selects MCP sampling: the model of the MCP client that started the run.
pub const CLIENT_MODEL: &str = "client";

/// A checked `PROVIDER/MODEL` name. `provider` is empty for the MCP client's model.
#[derive(Debug, Clone, PartialEq)]
pub struct ModelName {
    pub provider: String,
    pub model: String,
}

impl ModelName {
    pub fn is_sampled(&self) -> bool {
        self.provider.is_empty()
    }
}

impl fmt::Display for ModelName {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        let slash = if self.is_sampled() { "" } else { "/" };
        write!(formatter, "{}{slash}{}", self.provider, self.model)
    }
}

impl Config {
    /// The configured providers, then the built-in ones that they do not replace.
    pub fn all_providers(&self) -> impl Iterator<Item = (&str, Provider)> {
        let first_set =
            |names: &[&'static str]| names.iter().copied().find(|name| variable(name).is_some());
        let anthropic_key = first_set(&["ANTHROPIC_API_KEY", "ANTHROPIC_AUTH_TOKEN"]);
        let built_in = [
            ("anthropic", ProviderKind::Anthropic, anthropic_key.or(Some("ANTHROPIC_API_KEY"))),
            ("openai", ProviderKind::OpenaiResponses, Some("OPENAI_API_KEY")),
            (
                "gemini",
                ProviderKind::Gemini,
                first_set(&["GOOGLE_API_KEY"]).or(Some("GEMINI_API_KEY")),
            ),
            // Ollama's key is optional, so it is used only if its variable is set.
            ("ollama", ProviderKind::Ollama, first_set(&["OLLAMA_API_KEY"])),
        ];
        let built_in = built_in.into_iter().map(|(name, kind, key)| {
            let api_key_env = key.map(str::to_owned);
            (name, Provider { kind, base_url: None, api_key_env, concurrency: None })
        });
        let configured = self.providers.iter().map(|(name, one)| (name.as_str(), one.clone()));
        configured.chain(built_in.filter(|(name, _)| !self.providers.contains_key(*name)))
    }

    /// Parses `PROVIDER/MODEL`, splitting at the first slash. The error is a message and a hint.
    pub fn model_name(&self, written: &str) -> Result<ModelName, (String, String)> {
        if written == CLIENT_MODEL {
            return Ok(ModelName { provider: String::new(), model: written.into() });
        }
        let parts = written.split_once('/').filter(|(a, b)| !a.is_empty() && !b.is_empty());
        let Some((provider, model)) = parts else {
            let hint = "write PROVIDER/MODEL, such as `ollama/llama3.2`";
            return Err((format!("`{written}` does not name a provider and a model"), hint.into()));
        };
        let names: Vec<&str> = self.all_providers().map(|(name, _)| name).collect();
        if !names.contains(&provider) {
            let known = suggest(provider, names);
            let hint =
                format!("{known}\nother providers are added under `providers` in {FILE_NAME}");
            return Err((format!("there is no provider `{provider}`"), hint));
        }
        Ok(ModelName { provider: provider.into(), model: model.into() })
    }

    pub fn key_variables(&self) -> impl Iterator<Item = &str> {
        let configured = self.providers.values().filter_map(|one| one.api_key_env.as_deref());
        configured.chain(USUAL_KEY_VARIABLES)
    }

    pub(super) fn check_providers(&self, root: &Node, problems: &mut Vec<Problem>) {
        let provider = self.embeddings.as_ref().and_then(|written| written.split_once('/'));
        if self.all_providers().any(|(name, one)| {
            provider.is_some_and(|(wanted, _)| wanted == name)
                && one.kind == ProviderKind::Anthropic
        }) {
            let (span, message) =
                (root.span_at(&["embeddings"]), "Anthropic's API has no embeddings");
            let hint =
                "name a model of Ollama, OpenAI or Gemini, such as `ollama/nomic-embed-text`";
            problems.push(Problem::new("model", span, message).hint(hint));
        }
        for (key, written) in [("model", &self.model), ("embeddings", &self.embeddings)] {
            let Some(written) = written else { continue };
            let Err((message, hint)) = self.model_name(written) else { continue };
            // A provider with a mistake of its own is missing from `self`, and already reported.
            let provider = written.split_once('/').map(|(provider, _)| provider);
            if provider.and_then(|name| root.get("providers")?.get(name)).is_none() {
                problems.push(Problem::new("model", root.span_at(&[key]), message).hint(hint));
            }
        }
        for (name, provider) in &self.providers {
            let mut wrong = |key: &str, message: &str, hint: &str| {
                let span = root.span_at(&["providers", name, key]);
                problems.push(Problem::new("wrong-value", span, message).hint(hint));
            };
            let example = "such as `base_url: http://127.0.0.1:8080/v1`";
            match &provider.base_url {
                Some(url) if !url.starts_with("http://") && !url.starts_with("https://") => {
                    wrong("base_url", "`base_url` must start with http:// or https://", example);
                }
                None if provider.kind == ProviderKind::OpenaiChat => {
                    wrong("kind", "an `openai-chat` provider needs a `base_url`", example);
                }
                _ => {}
            }
            if provider.api_key_env.as_deref().is_some_and(|name| !is_variable_name(name)) {
                let hint = "put the key in the environment, and its variable's name here";
                wrong("api_key_env", "`api_key_env` must be the name of a variable", hint);
            }
        }
    }
}
