//! The client for one configured provider: it sends requests, retries them and explains errors.

use std::collections::HashMap;
use std::sync::{Arc, Mutex};
use std::time::Duration;

use tokio::sync::{Semaphore, SemaphorePermit};

use super::anthropic::Anthropic;
use super::concurrency::ConcurrencyLimit;
use super::endpoint::Endpoint;
use super::error::Cause;
use super::gemini::Gemini;
use super::ollama::{self, Ollama};
use super::openai_chat::OpenaiChat;
use super::openai_responses::OpenaiResponses;
use super::stream_redactor::StreamRedactor;
use super::throttle::Throttle;
use super::{Error, Format, OutputSchema, Reply, Request, ToolNames, items, reasoning};
use crate::backoff::Backoff;
use crate::config::{self, Config, Provider, ProviderKind};
use crate::event::Tokens;
use crate::redact::mask;
use crate::storage::lock;

/// Ollama queues the requests that it cannot run at once, and that wait would count against a
/// step's `timeout`.
const OLLAMA_CONCURRENCY: usize = 2;
const RETRIES: u32 = 3;
/// A request fails instead of waiting, if the server asks for a longer wait than `max`.
const BACKOFF: Backoff =
    Backoff { first: Duration::from_millis(400), max: Duration::from_secs(120) };
/// A shorter key, or one made only of words, is a placeholder such as `ollama`. It is not redacted,
/// because an answer may hold the same text by chance.
const MIN_REAL_KEY_LENGTH: usize = 12;

/// The client of each configured provider, by the provider's name.
pub struct Clients(HashMap<String, Client>);

/// One provider's wire format, endpoint and request limits.
pub struct Client {
    name: String,
    provider: Provider,
    pub(super) format: Box<dyn Format>,
    pub(super) endpoint: Endpoint,
    pub in_flight: Arc<ConcurrencyLimit>,
    throttle: Throttle,
    /// The permanent error that stopped the requests to a model. The key `None` stands for every
    /// model of the provider.
    stopped: Mutex<HashMap<Option<String>, (&'static str, Cause)>>,
}

/// Why a request got no answer.
pub struct Unanswered {
    pub message: String,
    /// Whether every retry in this run would fail in the same way.
    pub is_final: bool,
    /// Whether the provider is down, out of quota or too small for the prompt.
    pub is_unavailable: bool,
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
        let base_url = provider.base_url.clone().or_else(|| provider.kind.usual_base_url());
        let base_url = base_url.unwrap_or_else(ollama::base_url_from_environment);
        let key_variable = provider.api_key_env.as_deref();
        let format: Box<dyn Format> = match provider.kind {
            ProviderKind::Anthropic => Box::new(Anthropic::new(key_variable)),
            ProviderKind::OpenaiResponses => Box::new(OpenaiResponses::new(key_variable)),
            ProviderKind::OpenaiChat => Box::new(OpenaiChat::new(&base_url)),
            ProviderKind::Gemini => Box::new(Gemini),
            ProviderKind::Ollama => Box::new(Ollama::default()),
        };
        let concurrency = match provider.kind {
            ProviderKind::Ollama => OLLAMA_CONCURRENCY,
            _ => usize::MAX,
        };
        let key = key_variable.and_then(config::variable);
        Self {
            name: name.to_owned(),
            format,
            endpoint: Endpoint::new(&base_url, key.map(|key| key.trim().to_owned())),
            in_flight: ConcurrencyLimit::shared(name, provider.concurrency.unwrap_or(concurrency)),
            throttle: Throttle::new(),
            stopped: Mutex::default(),
            provider,
        }
    }

    pub fn kind(&self) -> ProviderKind {
        self.provider.kind
    }

    pub fn check_key(&self) -> Result<(), String> {
        let name = &self.name;
        match (&self.provider.api_key_env, self.endpoint.key()) {
            (Some(variable), None | Some("")) => Err(format!(
                "provider `{name}` needs its key in the environment variable {variable}"
            )),
            (Some(variable), Some(key)) if key.contains(char::is_control) => {
                Err(format!("{variable} must hold the key of provider `{name}` on one line"))
            }
            _ => Ok(()),
        }
    }

    /// Sends `request`, and retries after transient errors. `queue` acquires a permit when the
    /// provider is rate limited. `retrying` gets each transient error and the wait before the
    /// retry. `paid` gets the tokens of each reply, even of one that is cut off. `heard` gets the
    /// text as it arrives, and an empty string if that reply then fails.
    pub async fn send<'a, Permit: Future<Output = Option<SemaphorePermit<'a>>>>(
        &'a self,
        request: &Request,
        queue: impl Fn(&'a Semaphore) -> Permit,
        retrying: impl Fn(&str, Duration),
        paid: impl Fn(Tokens),
        heard: impl Fn(&str),
    ) -> Result<(Reply, Tokens), Unanswered> {
        let exchange = |shape| self.exchange(request, shape, &paid, &heard);
        let shape = self.format.shape(request);
        self.persist(&request.model, shape.as_ref(), exchange, queue, retrying).await
    }

    /// Calls `exchange` until it succeeds, fails permanently, or has used up its retries.
    pub(super) async fn persist<'a, 's, T, Exchange, Permit>(
        &'a self,
        model: &str,
        mut shape: Option<&'s OutputSchema>,
        exchange: impl Fn(Option<&'s OutputSchema>) -> Exchange,
        queue: impl Fn(&'a Semaphore) -> Permit,
        retrying: impl Fn(&str, Duration),
    ) -> Result<T, Unanswered>
    where
        Exchange: Future<Output = Result<T, Error>>,
        Permit: Future<Output = Option<SemaphorePermit<'a>>>,
    {
        self.check_key().map_err(|message| Unanswered {
            message,
            is_final: true,
            is_unavailable: false,
        })?;
        let mut retries = 0;
        loop {
            let pass = self.throttle.pass(queue(&self.throttle.permits).await);
            self.check_not_stopped(model)?;
            let error = match exchange(shape).await {
                Ok(answer) => {
                    pass.was_answered();
                    return Ok(answer);
                }
                Err(error) => error,
            };
            let cause = error.cause();
            let message = self.explain(&error, model);
            let is_unavailable = matches!(error, Error::Unreachable(_)) || cause.is_unavailable();
            self.stop_if_lasting(cause, model, &message)?;
            // Retry without the schema that the server refused. The prompt holds the schema too,
            // and the answer is validated locally in any case.
            if cause == Cause::Schema && shape.take().is_some() {
                retrying(&message, Duration::ZERO);
                continue;
            }
            let was_crowded = cause == Cause::RateLimit && pass.was_limited();
            drop(pass);
            let may_pass = matches!(cause, Cause::Passing | Cause::RateLimit);
            if !may_pass || (retries == RETRIES && !was_crowded) {
                return Err(Unanswered { message, is_final: false, is_unavailable });
            }
            let wait = match error.wait() {
                Some(asked) if asked > BACKOFF.max => {
                    let message = format!("{message}; try again in {} s", asked.as_secs());
                    return Err(Unanswered { message, is_final: false, is_unavailable });
                }
                Some(asked) => asked.mul_f64(1.0 + fastrand::f64() / 4.0),
                None => BACKOFF.wait_with_jitter(retries),
            };
            retrying(&message, wait);
            tokio::time::sleep(wait).await;
            // A 429 that our own concurrency caused does not count as a retry.
            if !was_crowded {
                retries += 1;
            }
        }
    }

    /// Lists the provider's models. The request is free, and shows whether the key is accepted.
    pub async fn models(&self, patience: Duration) -> Result<Vec<String>, String> {
        self.check_key()?;
        let (path, list, field) = match self.kind() {
            ProviderKind::Anthropic => ("/v1/models?limit=1000", "data", "id"),
            ProviderKind::OpenaiResponses | ProviderKind::OpenaiChat => ("/models", "data", "id"),
            ProviderKind::Gemini => ("/v1beta/models?pageSize=1000", "models", "name"),
            ProviderKind::Ollama => ("/api/tags", "models", "name"),
        };
        let headers = self.format.headers(&Request::default(), self.endpoint.key());
        match self.endpoint.get(path, headers, patience).await {
            Ok(listed) => {
                let names = items(&listed[list]).filter_map(|model| model[field].as_str());
                Ok(names.map(|name| name.trim_start_matches("models/").to_owned()).collect())
            }
            Err(error) => Err(self.explain(&error, "*")),
        }
    }

    /// Makes one HTTP request and decodes its reply, with no retry.
    async fn exchange(
        &self,
        request: &Request,
        shape: Option<&OutputSchema>,
        paid: &impl Fn(Tokens),
        heard: &impl Fn(&str),
    ) -> Result<(Reply, Tokens), Error> {
        let Self { format, endpoint, .. } = self;
        let names = ToolNames::new(&request.tools);
        let path = format.path(&request.model);
        let body = format.body(request, &names, shape);
        let headers = format.headers(request, endpoint.key());
        let mut decoder = format.decoder(request);
        let mut redactor = StreamRedactor::new(heard, self.real_key());
        let pass = |piece: &str| redactor.pass(piece);
        let streamed = endpoint.stream(&path, headers, &body, decoder.as_mut(), pass).await;
        let tokens = decoder.tokens();
        let reply = streamed.and_then(|()| decoder.finish());
        if reply.is_ok() {
            redactor.finish()
        } else {
            redactor.withdraw()
        }
        if reply.is_ok() || tokens.is_some() {
            paid(tokens.unwrap_or_default());
        }
        let mut reply = self.without_key(reply?, request)?;
        for call in &mut reply.tool_calls {
            names.restore(call);
        }
        if let Some(answer) =
            shape.and_then(|shape| shape.unwrapped(&reasoning::strip(&reply.text).text))
        {
            reply.text = answer;
        }
        Ok((reply, tokens.unwrap_or_default()))
    }

    /// The API key, unless it is only a placeholder.
    fn real_key(&self) -> Option<&str> {
        self.endpoint.key().filter(|key| {
            key.len() >= MIN_REAL_KEY_LENGTH
                && !key.bytes().all(|byte| byte.is_ascii_lowercase() || byte == b'-')
        })
    }

    /// Redacts the API key from a reply, because replies are recorded and may be committed. If the
    /// request held the key, it is the project's own text, and tool calls keep it: they may be
    /// writing that text back to a file.
    fn without_key(&self, mut reply: Reply, request: &Request) -> Result<Reply, Error> {
        let Some(key) = self.real_key() else { return Ok(reply) };
        if !reply.tool_calls.is_empty() && request.identity("", None).contains(key) {
            return Ok(reply);
        }
        // The raw reply may hold the key split over several parts, where masking would miss it.
        if reply.text.contains(key) {
            reply.raw = None;
        }
        match serde_json::to_string(&reply) {
            Ok(stored) if stored.contains(key) => serde_json::from_str(&mask(&stored, [key]))
                .map_err(|_| Error::Malformed("it repeats the key".into())),
            _ => Ok(reply),
        }
    }

    /// After a permanent error, stops further requests to the model or the provider. Only the first
    /// request to meet the error reports it in full.
    fn stop_if_lasting(&self, cause: Cause, model: &str, message: &str) -> Result<(), Unanswered> {
        let (scope, fault) = match cause {
            Cause::Key => (None, "the provider refused the key"),
            Cause::Quota => (None, "the provider's quota is spent"),
            Cause::Forbidden => (Some(model), "the key may not use this model"),
            Cause::ModelQuota => (Some(model), "the model's quota is spent"),
            Cause::UnknownModel => (Some(model), "the provider has no such model"),
            _ => return Ok(()),
        };
        if lock(&self.stopped).insert(scope.map(str::to_owned), (fault, cause)).is_some() {
            return self.check_not_stopped(model);
        }
        let scope = if scope.is_some() { "model" } else { "provider" };
        let message = format!("{message}. Nothing more is sent to this {scope} in this run");
        Err(Unanswered { message, is_final: true, is_unavailable: cause.is_unavailable() })
    }

    fn check_not_stopped(&self, model: &str) -> Result<(), Unanswered> {
        let stopped = lock(&self.stopped);
        let fault = stopped.get(&None).or_else(|| stopped.get(&Some(model.to_owned())));
        let Some((fault, cause)) = fault else { return Ok(()) };
        let message = format!("{}/{model}: stopped, as {fault}", self.name);
        Err(Unanswered { message, is_final: true, is_unavailable: cause.is_unavailable() })
    }

    /// The error's message and how to fix it. The key is masked, because some servers echo it.
    fn explain(&self, error: &Error, model: &str) -> String {
        let fix = match (error.cause(), &self.provider.api_key_env) {
            (Cause::Key | Cause::Forbidden, Some(variable)) => {
                &format!("; check the key in {variable}")
            }
            (Cause::Key | Cause::Forbidden, None) => {
                "; name the variable that holds its key in `api_key_env`"
            }
            (Cause::Quota | Cause::ModelQuota, _) => {
                "; add credit or quota to the account, or choose another model"
            }
            (Cause::UnknownModel, _) if self.kind() == ProviderKind::Ollama => {
                &format!("; check the name, or run `ollama pull {model}`")
            }
            (Cause::UnknownModel | Cause::Redirect, _) => {
                "; check the model's name and the provider's `base_url`"
            }
            (Cause::Overflow, _) => {
                "; shorten the prompt with the `chunks` or `fit` filter, or use a larger model"
            }
            (Cause::ToolsWithReasoning, _) => {
                "; give the provider `kind: openai-responses`, or the step `effort: none`"
            }
            (Cause::Passing | Cause::RateLimit | Cause::Schema | Cause::Other, _) => "",
        };
        let error = error.to_string();
        let error = if fix.is_empty() { &error } else { error.trim_end_matches('.') };
        mask(&format!("{}/{model}: {error}{fix}", self.name), self.endpoint.key())
    }
}
