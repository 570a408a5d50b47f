//! A configured provider: its format, its key, its limit on requests, and when to try again.

use std::collections::HashMap;
use std::time::Duration;

use tokio::sync::Semaphore;

use super::http::{Endpoint, Failed};
use super::ollama::{self, Ollama};
use super::openai_chat::OpenaiChat;
use super::{Error, Format, Reply, Request, ToolNames};
use crate::config::{self, Config, Provider, ProviderKind};
use crate::event::Tokens;
use crate::text::words::mask;

/// Ollama queues what it cannot run at once, and that wait would count against `timeout`.
const OLLAMA_CONCURRENCY: usize = 2;
const RETRIES: u32 = 3;
const FIRST_WAIT: Duration = Duration::from_millis(400);
/// A server that asks for a longer wait is as good as down.
const LONGEST_WAIT: Duration = Duration::from_secs(120);

pub struct Clients(HashMap<String, Client>);

pub struct Client {
    name: String,
    provider: Provider,
    format: Box<dyn Format>,
    endpoint: Endpoint,
    pub in_flight: Semaphore,
}

impl Clients {
    pub fn new(config: &Config) -> Self {
        let clients =
            config.all_providers().map(|(name, one)| (name.into(), Client::new(name, one)));
        Self(clients.collect())
    }

    pub fn get(&self, provider: &str) -> Result<&Client, String> {
        self.0.get(provider).ok_or_else(|| format!("there is no provider `{provider}`"))
    }
}

impl Client {
    fn new(name: &str, provider: Provider) -> Self {
        let base_url = provider.base_url.clone().unwrap_or_else(ollama::base_url_from_environment);
        let (format, concurrency): (Box<dyn Format>, usize) = match provider.kind {
            ProviderKind::OpenaiChat => {
                (Box::new(OpenaiChat::new(&base_url)), Semaphore::MAX_PERMITS)
            }
            ProviderKind::Ollama => (Box::new(Ollama::default()), OLLAMA_CONCURRENCY),
        };
        let url = format!("{}{}", base_url.trim_end_matches('/'), format.path());
        let key = provider.api_key_env.as_deref().and_then(config::variable);
        Self {
            name: name.to_owned(),
            format,
            endpoint: Endpoint::new(url, key.map(|key| key.trim().to_owned())),
            in_flight: Semaphore::new(provider.concurrency.unwrap_or(concurrency)),
            provider,
        }
    }

    pub fn kind(&self) -> ProviderKind {
        self.provider.kind
    }

    pub fn check_key(&self) -> Result<(), String> {
        match (&self.provider.api_key_env, self.endpoint.key()) {
            (Some(variable), None) => Err(format!(
                "provider `{}` needs its key in the environment variable {variable}",
                self.name
            )),
            _ => Ok(()),
        }
    }

    /// `retrying` is told of each passing fault and of the wait before the next try. `paid` is told
    /// of each reply that cost something, also of one that is cut off and so no answer.
    pub async fn send(
        &self,
        request: &Request,
        retrying: impl Fn(&str, Duration),
        paid: impl Fn(Tokens),
    ) -> Result<(Reply, Tokens), String> {
        self.check_key()?;
        let names = ToolNames::new(&request.tools);
        let body = self.format.body(request, &names);
        let mut retries = 0;
        loop {
            let mut decoder = self.format.decoder(request.messages.len());
            let posted = self.endpoint.post(&body, decoder.as_mut()).await;
            let tokens = decoder.tokens();
            let reply = posted.and_then(|()| Ok(decoder.finish(&names)?));
            if reply.is_ok() || tokens.is_some() {
                paid(tokens.unwrap_or_default());
            }
            let Failed { error, wait } = match reply {
                Ok(reply) => return Ok((reply, tokens.unwrap_or_default())),
                Err(failed) => failed,
            };
            let backoff = (FIRST_WAIT * 2u32.pow(retries)).mul_f64(0.5 + fastrand::f64() / 2.0);
            let wait = wait.unwrap_or(backoff);
            let message = self.explain(&error, &request.model);
            if retries == RETRIES || wait > LONGEST_WAIT || !may_pass(&error) {
                return Err(message);
            }
            retrying(&message, wait);
            tokio::time::sleep(wait).await;
            retries += 1;
        }
    }

    /// The error with its fix, and without the key, which some servers repeat.
    fn explain(&self, error: &Error, model: &str) -> String {
        let fix = match (error, &self.provider.api_key_env) {
            (Error::Status { status: 401 | 403, .. }, Some(variable)) => {
                format!("; check the key in {variable}")
            }
            (Error::Status { status: 401 | 403, .. }, None) => {
                "; name the variable that holds its key in `api_key_env`".to_owned()
            }
            (Error::Status { status: 404, .. }, _) if self.kind() == ProviderKind::Ollama => {
                format!("; check the name, or run `ollama pull {model}`")
            }
            (Error::Status { status: 300..=399 | 404, .. }, _) => {
                "; check the model's name and the provider's `base_url`".to_owned()
            }
            (Error::Status { status: 400 | 413, message }, _) if message.contains("context") => {
                "; shorten the prompt with the `chunks` or `fit` filter, or use a larger model"
                    .into()
            }
            _ => String::new(),
        };
        mask(&format!("{}/{model}: {error}{fix}", self.name), self.endpoint.key())
    }
}

fn may_pass(error: &Error) -> bool {
    match error {
        Error::Status { status: 429, message } => !message.contains("quota"),
        Error::Status { status, .. } => *status == 408 || *status >= 500,
        Error::Cut => true,
        _ => false,
    }
}
