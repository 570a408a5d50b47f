use std::fmt;

use schemars::JsonSchema;
use serde::Deserialize;

use super::{Config, FILE_NAME};
use crate::text::words::suggest;

/// The variables that hold the well-known providers' keys. No child process needs them unasked.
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
    /// Where the server is. `openai-chat` needs it; `ollama` falls back on OLLAMA_HOST.
    pub base_url: Option<String>,
    /// The environment variable that holds the key. Without it, no key is sent.
    pub api_key_env: Option<String>,
    /// How many requests may be in flight at once. The default is 2 for `ollama`, else `--jobs`.
    #[schemars(range(min = 1, max = 100_000))]
    pub concurrency: Option<usize>,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Deserialize, JsonSchema)]
#[serde(rename_all = "kebab-case")]
pub enum ProviderKind {
    OpenaiChat,
    Ollama,
}

impl ProviderKind {
    pub fn name(self) -> &'static str {
        match self {
            Self::OpenaiChat => "openai-chat",
            Self::Ollama => "ollama",
        }
    }
}

/// `PROVIDER/MODEL`, naming a provider that exists.
#[derive(Debug, Clone, PartialEq)]
pub struct ModelName {
    pub provider: String,
    pub model: String,
}

impl fmt::Display for ModelName {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        write!(formatter, "{}/{}", self.provider, self.model)
    }
}

impl Config {
    /// The configured providers, then the built-in ones that they do not replace.
    pub fn all_providers(&self) -> impl Iterator<Item = (&str, Provider)> {
        let ollama = Provider {
            kind: ProviderKind::Ollama,
            base_url: None,
            // The key is optional, so it is asked for only where it is set.
            api_key_env: super::variable("OLLAMA_API_KEY").map(|_| "OLLAMA_API_KEY".into()),
            concurrency: None,
        };
        let built_in = [("ollama", ollama)].into_iter();
        let configured = self.providers.iter().map(|(name, one)| (name.as_str(), one.clone()));
        configured.chain(built_in.filter(|(name, _)| !self.providers.contains_key(*name)))
    }

    /// Splits at the first slash. The error is a message and a hint.
    pub fn model_name(&self, written: &str) -> Result<ModelName, (String, String)> {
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
}
