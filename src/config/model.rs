//! Models: their names, their settings, and those that `models` gives a name of the project's own.

use std::fmt;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::{Map, Value};

use super::{Config, FILE_NAME, ProviderKind};
use crate::text::Problem;
use crate::text::format::suggest;
use crate::text::schema::OneOrMany;
use crate::text::yaml::Node;

/// The model name that selects MCP sampling: the model of the MCP client that started the run.
pub const CLIENT_MODEL: &str = "client";

/// A model's generation settings. Each is sent only when it is set, and their order is part of a
/// request's hash.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[schemars(description = "")]
pub struct Settings {
    /// The most tokens in one reply. A reply that reaches it fails.
    #[schemars(range(min = 1, max = 10_000_000))]
    pub max_tokens: Option<u32>,
    /// The sampling temperature.
    #[schemars(range(min = 0))]
    pub temperature: Option<f64>,
    /// How much a reasoning model thinks.
    pub effort: Option<Effort>,
    /// Sample only from the likeliest tokens, whose probabilities add up to this.
    #[schemars(range(min = 0, max = 1))]
    pub top_p: Option<f64>,
    /// The seed for sampling.
    pub seed: Option<i64>,
    /// A text, or a list of texts, at which the reply ends.
    pub stop: Option<OneOrMany>,
    /// The provider's own settings, which are merged into the request. A null takes a field out.
    pub options: Option<Map<String, Value>>,
}

#[derive(Debug, Clone, Copy, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
pub enum Effort {
    None,
    Minimal,
    Low,
    Medium,
    High,
    Xhigh,
    Max,
}

#[derive(Debug, Clone, Copy, Default, PartialEq, Deserialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
pub enum ToolMode {
    #[default]
    Native,
    React,
}

#[derive(Debug, Clone, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct NamedModel {
    /// PROVIDER/MODEL.
    pub model: String,
    /// How many tokens the model can hold. Bundled workflows size their prompts to it.
    #[schemars(range(min = 2000))]
    pub context: Option<usize>,
    /// `react` has the model write its tool calls as text, for one that has none of its own.
    pub tool_mode: Option<ToolMode>,
    #[serde(flatten)]
    pub settings: Settings,
}

/// A checked `PROVIDER/MODEL` name, with what the config says of that model. `provider` is empty for
/// the MCP client's model.
#[derive(Debug, Clone, Default)]
pub struct ModelName {
    pub provider: String,
    pub model: String,
    /// The name by which it was chosen, which may be one of `models`.
    pub written: String,
    pub context: Option<usize>,
    pub tool_mode: Option<ToolMode>,
    pub settings: Settings,
}

impl Settings {
    /// These settings, with those of `base` where they have none.
    pub fn over(&self, base: &Self) -> Self {
        let options = base.options.iter().chain(&self.options).flatten();
        let options: Map<_, _> = options.map(|(key, value)| (key.clone(), value.clone())).collect();
        Self {
            max_tokens: self.max_tokens.or(base.max_tokens),
            temperature: self.temperature.or(base.temperature),
            effort: self.effort.or(base.effort),
            top_p: self.top_p.or(base.top_p),
            seed: self.seed.or(base.seed),
            stop: self.stop.clone().or_else(|| base.stop.clone()),
            options: (!options.is_empty()).then_some(options),
        }
    }

    pub fn stop_texts(&self) -> Option<&[String]> {
        self.stop.as_ref().map(OneOrMany::as_slice).filter(|texts| !texts.is_empty())
    }
}

impl Effort {
    /// The next level towards the middle, for a model that refuses this one.
    pub fn milder(self) -> Option<Self> {
        match self {
            Self::None => Some(Self::Minimal),
            Self::Minimal => Some(Self::Low),
            Self::Low | Self::Medium | Self::High => None,
            Self::Xhigh => Some(Self::High),
            Self::Max => Some(Self::Xhigh),
        }
    }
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
    /// Looks up a name of `models`, or else parses `PROVIDER/MODEL`. The error is a message and a hint.
    pub fn model_name(&self, written: &str) -> Result<ModelName, (String, String)> {
        let Some(named) = self.models.get(written) else { return self.provider_and_model(written) };
        let model = self.provider_and_model(&named.model)?;
        Ok(ModelName {
            written: written.into(),
            context: named.context.or(model.context),
            tool_mode: named.tool_mode,
            settings: named.settings.clone(),
            ..model
        })
    }

    fn provider_and_model(&self, written: &str) -> Result<ModelName, (String, String)> {
        let whole =
            ModelName { model: written.into(), written: written.into(), ..ModelName::default() };
        if written == CLIENT_MODEL {
            return Ok(whole);
        }
        let parts = written.split_once('/').filter(|(a, b)| !a.is_empty() && !b.is_empty());
        let Some((name, model)) = parts else {
            let mut hint = "write PROVIDER/MODEL, such as `ollama/llama3.2`".to_owned();
            if self.provider(written).is_some_and(|one| one.kind == ProviderKind::Acp) {
                hint = format!("write `{written}/default`, or the agent's model after the slash");
            } else if !self.models.is_empty() && !self.models.contains_key(written) {
                hint +=
                    &format!(", or a name of `models`: {}", suggest(written, self.models.keys()));
            }
            return Err((format!("`{written}` does not name a provider and a model"), hint));
        };
        let Some(provider) = self.provider(name) else {
            let known = suggest(name, self.all_providers().map(|(name, _)| name));
            let hint =
                format!("{known}\nother providers are added under `providers` in {FILE_NAME}");
            return Err((format!("there is no provider `{name}`"), hint));
        };
        let (model, context) = (model.into(), provider.context);
        Ok(ModelName { provider: name.into(), model, context, ..whole })
    }

    pub(super) fn check_models(&self, root: &Node, problems: &mut Vec<Problem>) {
        let embedder = self.embeddings.as_ref().and_then(|name| self.model_name(name).ok());
        let refusal =
            match embedder.and_then(|one| self.provider(&one.provider)).map(|one| one.kind) {
                Some(ProviderKind::Anthropic) => Some("Anthropic's API has no embeddings"),
                Some(ProviderKind::Acp) => Some("a coding agent has no embeddings"),
                _ => None,
            };
        if let Some(message) = refusal {
            let hint =
                "name a model of Ollama, OpenAI or Gemini, such as `ollama/nomic-embed-text`";
            problems.push(Problem::new("model", root.span_at(&["embeddings"]), message).hint(hint));
        }
        let is_named = |name: &str| root.get("models").and_then(|all| all.get(name)).is_some();
        let chosen = [("model", &self.model), ("embeddings", &self.embeddings)].into_iter();
        let chosen = chosen.filter_map(|(key, name)| Some((vec![key], name.as_deref()?)));
        let named =
            self.models.iter().map(|(name, one)| (vec!["models", name, "model"], &*one.model));
        for (place, written) in chosen.filter(|(_, name)| !is_named(name)).chain(named) {
            let Err((message, hint)) = self.provider_and_model(written) else { continue };
            // A provider with a mistake of its own is missing from `self`, and already reported.
            let provider = written.split_once('/').map(|(provider, _)| provider);
            if provider.and_then(|name| root.get("providers")?.get(name)).is_none() {
                problems.push(Problem::new("model", root.span_at(&place), message).hint(hint));
            }
        }
        for entry in root.get("models").map_or(&[][..], Node::entries) {
            if entry.key.contains('/') || entry.key == CLIENT_MODEL {
                let message =
                    format!("a name under `models` has no slash, and is not `{CLIENT_MODEL}`");
                let problem = Problem::new("model", entry.key_span.clone(), message);
                problems.push(problem.hint("write it as `fast: { model: PROVIDER/MODEL }`"));
            }
        }
    }
}
