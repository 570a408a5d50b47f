//! The models that a provider offers, and fetching, loading and unloading those of Ollama.

use std::time::Duration;

use futures_util::future::join_all;
use serde::Serialize;
use serde_json::{Value, json};
use tokio::time::timeout;

use super::{Client, Error, Request, items, text_of};
use crate::config::{ModelName, ProviderKind};

/// The names under which servers list a model's context size.
const CONTEXT_FIELDS: [&str; 7] = [
    "/context_length",
    "/context_window",
    "/max_context_length",
    "/max_input_tokens",
    "/max_model_len",
    "/inputTokenLimit",
    "/meta/n_ctx",
];

/// One model on offer. What the provider does not say is none.
#[derive(Default, Serialize)]
pub struct Offer {
    pub name: String,
    pub context: Option<u64>,
    pub tools: Option<bool>,
    /// Whether Ollama has it in memory.
    pub loaded: Option<bool>,
}

/// How far the download of a model, or of one of its layers, has got.
pub struct PullProgress<'a> {
    pub status: &'a str,
    /// The bytes so far, and in all.
    pub bytes: Option<(u64, u64)>,
}

impl Client {
    /// Lists the provider's models, or gives none if it keeps no list. The request is free, and shows
    /// whether the key is accepted.
    pub async fn models(&self, patience: Duration) -> Result<Option<Vec<Offer>>, String> {
        let (path, list, field) = match self.kind() {
            ProviderKind::Anthropic => ("/v1/models?limit=1000", "data", "id"),
            ProviderKind::Gemini => ("/v1beta/models?pageSize=1000", "models", "name"),
            ProviderKind::Ollama => ("/api/tags", "models", "name"),
            _ => ("/models", "data", "id"),
        };
        self.prepare().await?;
        let listed = match self.fetch(path, None, patience).await {
            Err(Error::Status { status: 404 | 405, .. }) if self.kind() != ProviderKind::Ollama => {
                return Ok(None);
            }
            listed => listed.map_err(|error| self.explain(&error, "*").replacen("/*:", ":", 1))?,
        };
        let offers = items(listed.get(list).unwrap_or(&listed)).filter_map(|model| {
            let name = model[field].as_str()?.trim_start_matches("models/").to_owned();
            let context = CONTEXT_FIELDS.iter().find_map(|field| model.pointer(field)?.as_u64());
            let tools = model["capabilities"]["function_calling"].as_bool();
            let tools = tools.or(lists_tools(&model["supported_parameters"]));
            Some(Offer { name, context, tools, loaded: None })
        });
        Ok(Some(offers.collect()))
    }

    /// Adds what Ollama says of each model only when it is asked. What it does not say stays unknown.
    pub async fn add_details(&self, offers: &mut [Offer], patience: Duration) {
        if self.kind() != ProviderKind::Ollama {
            return;
        }
        let running = &self.fetch("/api/ps", None, patience).await.ok();
        let details = offers.iter_mut().map(|offer| async move {
            let is_it = |one: &Value| one["name"] == offer.name;
            offer.loaded = running.as_ref().map(|running| items(&running["models"]).any(is_it));
            let body = json!({"model": offer.name});
            let Ok(shown) = self.fetch("/api/show", Some(&body), patience).await else { return };
            let mut facts = shown["model_info"].as_object().into_iter().flatten();
            let context = facts.find(|(name, _)| name.ends_with(".context_length"));
            offer.context = context.and_then(|(_, tokens)| tokens.as_u64());
            offer.tools = lists_tools(&shown["capabilities"]);
        });
        join_all(details).await;
    }

    /// Has Ollama download `model`.
    pub async fn pull(
        &self,
        model: &str,
        mut show: impl FnMut(PullProgress),
    ) -> Result<(), String> {
        self.prepare().await?;
        let mut is_done = false;
        let take = |events: Vec<Value>| {
            for event in events {
                Error::check(&event)?;
                let completed = event["completed"].as_u64().unwrap_or(0);
                let bytes = event["total"].as_u64().map(|total| (completed, total));
                show(PullProgress { status: text_of(&event["status"]), bytes });
                is_done = event["status"] == "success";
            }
            Ok(is_done)
        };
        let body = json!({"model": model, "stream": true});
        let pulled = self.endpoint.stream("/api/pull", Vec::new(), &body, take).await;
        let pulled = pulled.and(if is_done { Ok(()) } else { Err(Error::Cut) });
        pulled.map_err(|error| self.explain(&error, model))
    }

    /// Has Ollama keep the model in memory until it is unloaded, or drop it now.
    pub async fn keep_loaded(&self, name: &ModelName, is_wanted: bool) -> Result<(), String> {
        self.prepare().await?;
        // With another window than that of later requests, the first of them would load it again.
        let window = name.context.unwrap_or(super::ollama::SMALLEST_WINDOW);
        let keep_alive = if is_wanted { -1 } else { 0 };
        let body = json!({"model": name.model, "keep_alive": keep_alive, "stream": false, "options": {"num_ctx": window}});
        let reply = self.fetch("/api/generate", Some(&body), Duration::MAX).await;
        let done = reply.and_then(|reply| Error::check(&reply));
        done.map_err(|error| self.explain(&error, &name.model))
    }

    async fn prepare(&self) -> Result<(), String> {
        self.check_key()?;
        self.renew_key(None).await
    }

    async fn fetch(
        &self,
        path: &str,
        body: Option<&Value>,
        patience: Duration,
    ) -> Result<Value, Error> {
        let fetching = self.endpoint.fetch(path, self.format.headers(&Request::default()), body);
        let late =
            || Error::Unreachable(format!("it did not answer within {} s", patience.as_secs()));
        timeout(patience, fetching).await.map_err(|_| late())?
    }
}

fn lists_tools(features: &Value) -> Option<bool> {
    Some(features.as_array()?.iter().any(|feature| feature == "tools"))
}
