//! The client for one configured provider: it sends requests, retries them and explains errors.

use std::collections::{HashMap, HashSet};
use std::mem::take;
use std::path::Path;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};
use std::sync::{Arc, Mutex};
use std::time::Duration;

use tokio::sync::{Semaphore, SemaphorePermit};

use super::anthropic::Anthropic;
use super::concurrency::ConcurrencyLimit;
use super::credentials::Credentials;
use super::endpoint::Endpoint;
use super::error::Cause;
use super::gemini::Gemini;
use super::ollama::{self, Ollama};
use super::openai_chat::OpenaiChat;
use super::openai_responses::OpenaiResponses;
use super::throttle::Throttle;
use super::{Error, Format, OutputSchema, Reply, Request};
use crate::backoff::Backoff;
use crate::config::{Config, Effort, Provider, ProviderKind};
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

/// The client of each configured provider, by the provider's name.
pub struct Clients(HashMap<String, Client>);

/// One provider's wire format, endpoint and request limits.
pub struct Client {
    name: String,
    kind: ProviderKind,
    pub(super) format: Box<dyn Format>,
    pub(super) endpoint: Endpoint,
    pub in_flight: Arc<ConcurrencyLimit>,
    throttle: Throttle,
    /// The permanent error that stopped the requests to a model. The key `None` stands for every
    /// model of the provider.
    stopped: Mutex<HashMap<Option<String>, (&'static str, Cause)>>,
    /// Whether a request has used up its retries with no connection, and none has succeeded since.
    is_down: AtomicBool,
    without_tools: Mutex<HashSet<String>>,
}

/// Why a request got no answer.
pub struct Unanswered {
    pub message: String,
    /// Whether every retry in this run would fail in the same way.
    pub is_final: bool,
    /// Whether the provider is down, out of quota or too small for the prompt.
    pub is_unavailable: bool,
    /// Whether the model cannot call tools.
    pub lacks_tools: bool,
}

/// What may be changed about a request that the server refuses, without changing the question.
#[derive(Clone, Copy, Default)]
pub(super) struct Form<'a> {
    pub shape: Option<&'a OutputSchema>,
    pub effort: Option<Effort>,
}

impl Form<'_> {
    /// Gives up what the server has refused. Returns whether anything has changed.
    fn adapt(&mut self, cause: Cause) -> bool {
        match (cause, self.effort.and_then(Effort::milder)) {
            // The prompt holds the schema too, and the answer is validated locally in any case.
            (Cause::Schema, _) => self.shape.take().is_some(),
            (Cause::Effort, Some(milder)) => self.effort.replace(milder).is_some(),
            _ => false,
        }
    }
}

impl Unanswered {
    pub fn new(message: String) -> Self {
        Self { message, is_final: false, is_unavailable: false, lacks_tools: false }
    }

    /// A fault that no retry in this run would mend.
    pub fn lasting(message: String) -> Self {
        Self { is_final: true, ..Self::new(message) }
    }
}

impl Clients {
    pub fn new(config: &Config, root: &Path) -> Self {
        let clients = config.all_providers().filter_map(|(name, provider)| {
            Some((name.into(), Client::new(name, &provider, root)?))
        });
        Self(clients.collect())
    }

    pub fn get(&self, provider: &str) -> Result<&Client, String> {
        self.0.get(provider).ok_or_else(|| format!("there is no provider `{provider}`"))
    }
}

impl Client {
    /// None for a coding agent, which is no server.
    fn new(name: &str, provider: &Provider, root: &Path) -> Option<Self> {
        let base_url = provider.base_url.clone().or_else(|| provider.kind.usual_base_url());
        let base_url = base_url.unwrap_or_else(ollama::base_url_from_environment);
        let base_url = base_url.trim().trim_end_matches('/');
        let key_variable = provider.api_key_env.as_deref();
        let format: Box<dyn Format> = match provider.kind {
            ProviderKind::Anthropic => Box::new(Anthropic::new(base_url, key_variable)),
            ProviderKind::OpenaiResponses => Box::new(OpenaiResponses::new(key_variable)),
            ProviderKind::OpenaiChat => Box::new(OpenaiChat::new(base_url)),
            ProviderKind::Gemini => Box::new(Gemini::new(base_url)),
            ProviderKind::Ollama => Box::new(Ollama::default()),
            ProviderKind::Acp => return None,
        };
        let concurrency = match provider.kind {
            ProviderKind::Ollama => OLLAMA_CONCURRENCY,
            _ => usize::MAX,
        };
        let credentials = Credentials::new(provider, root);
        Some(Self {
            name: name.to_owned(),
            kind: provider.kind,
            endpoint: Endpoint::new(base_url, provider, credentials, format.key_header()),
            format,
            in_flight: ConcurrencyLimit::shared(name, provider.concurrency.unwrap_or(concurrency)),
            throttle: Throttle::new(),
            stopped: Mutex::default(),
            is_down: AtomicBool::new(false),
            without_tools: Mutex::default(),
        })
    }

    pub fn kind(&self) -> ProviderKind {
        self.kind
    }

    /// Fails if a variable that the provider needs is not set.
    pub fn check_key(&self) -> Result<(), String> {
        self.endpoint.credentials.check(&self.name)?;
        match self.endpoint.fault() {
            Some(why) => Err(format!("provider `{}` cannot be used: {why}", self.name)),
            None => Ok(()),
        }
    }

    /// Whether the server has said in this run that the model cannot call tools.
    pub fn lacks_tools(&self, model: &str) -> bool {
        lock(&self.without_tools).contains(model)
    }

    /// Records that the model cannot call tools, and returns whether that was not known yet.
    pub fn note_lack_of_tools(&self, model: &str) -> bool {
        lock(&self.without_tools).insert(model.to_owned())
    }

    /// Has `api_key_command` replace the key `stale`, or give the first one.
    pub(super) async fn renew_key(&self, stale: Option<&str>) -> Result<(), String> {
        let renewed = self.endpoint.credentials.renew(stale).await;
        renewed.map_err(|why| format!("provider `{}` has no key: {why}", self.name))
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
        let exchange = |form| self.exchange(request, form, &paid, &heard);
        let shape = self.format.shape(request);
        let form = Form { shape: shape.as_ref(), effort: request.settings.effort };
        self.persist(&request.model, form, exchange, queue, retrying).await
    }

    /// Calls `exchange` until it succeeds, fails permanently, or has used up its retries.
    pub(super) async fn persist<'a, 's, T, Exchange, Permit>(
        &'a self,
        model: &str,
        mut form: Form<'s>,
        exchange: impl Fn(Form<'s>) -> Exchange,
        queue: impl Fn(&'a Semaphore) -> Permit,
        retrying: impl Fn(&str, Duration),
    ) -> Result<T, Unanswered>
    where
        Exchange: Future<Output = Result<T, Error>>,
        Permit: Future<Output = Option<SemaphorePermit<'a>>>,
    {
        self.check_key().map_err(Unanswered::lasting)?;
        self.renew_key(None).await.map_err(Unanswered::lasting)?;
        let (mut retries, mut may_adapt) = (0, true);
        let mut may_renew = self.endpoint.credentials.can_renew();
        loop {
            let pass = self.throttle.pass(queue(&self.throttle.permits).await);
            self.check_not_stopped(model)?;
            let key = self.endpoint.credentials.current();
            let error = match exchange(form).await {
                Ok(answer) => {
                    pass.note_answer();
                    self.is_down.store(false, Relaxed);
                    return Ok(answer);
                }
                Err(error) => error,
            };
            let cause = error.cause();
            if matches!(cause, Cause::Key | Cause::Forbidden) && take(&mut may_renew) {
                self.renew_key(key.as_deref()).await.map_err(Unanswered::lasting)?;
                continue;
            }
            let message = self.explain(&error, model);
            self.stop_if_lasting(cause, model, &message)?;
            if form.adapt(cause) || (self.format.adapt(cause) && take(&mut may_adapt)) {
                retrying(&message, Duration::ZERO);
                continue;
            }
            let was_crowded = cause == Cause::RateLimit && pass.note_rate_limit();
            drop(pass);
            let give_up = |message| Unanswered {
                is_unavailable: matches!(error, Error::Unreachable(_)) || cause.is_unavailable(),
                lacks_tools: cause == Cause::NoTools,
                ..Unanswered::new(message)
            };
            // Once a request has waited in vain for the server, a long list must not wait item by item.
            if matches!(error, Error::NotConnected(_))
                && self.is_down.fetch_or(retries == RETRIES, Relaxed)
            {
                return Err(give_up(message));
            }
            let may_pass = matches!(cause, Cause::Passing | Cause::RateLimit);
            if !may_pass || (retries == RETRIES && !was_crowded) {
                return Err(give_up(message));
            }
            let wait = match error.wait() {
                Some(asked) if asked > BACKOFF.max => {
                    return Err(give_up(format!("{message}; try again in {} s", asked.as_secs())));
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
        Err(Unanswered { is_unavailable: cause.is_unavailable(), ..Unanswered::lasting(message) })
    }

    fn check_not_stopped(&self, model: &str) -> Result<(), Unanswered> {
        let stopped = lock(&self.stopped);
        let fault = stopped.get(&None).or_else(|| stopped.get(&Some(model.to_owned())));
        let Some((fault, cause)) = fault else { return Ok(()) };
        let message = format!("{}/{model}: stopped, as {fault}", self.name);
        Err(Unanswered { is_unavailable: cause.is_unavailable(), ..Unanswered::lasting(message) })
    }

    /// The error's message and how to fix it. The key is masked, because some servers echo it.
    pub(super) fn explain(&self, error: &Error, model: &str) -> String {
        let fix = match error.cause() {
            Cause::Key | Cause::Forbidden => &format!("; {}", self.endpoint.credentials.remedy()),
            Cause::Quota | Cause::ModelQuota => {
                "; add credit or quota to the account, or choose another model"
            }
            Cause::UnknownModel if self.kind() == ProviderKind::Ollama => {
                &format!("; check the name, or run `ollama pull {model}`")
            }
            Cause::UnknownModel | Cause::Redirect => {
                "; check the model's name and the provider's `base_url`"
            }
            Cause::Overflow => {
                "; shorten the prompt with the `chunks` or `fit` filter, or use a larger model. \
                 Bundled workflows size theirs to the `context` that the config gives a model"
            }
            Cause::ToolsWithReasoning => {
                "; give the provider `kind: openai-responses`, or the step `effort: none`"
            }
            Cause::NoTools => "; `tool_mode: react` has the model write its calls as text",
            Cause::Passing | Cause::RateLimit | Cause::Other => "",
            Cause::Schema | Cause::Effort | Cause::LimitField => "",
        };
        let error = error.to_string();
        let error = if fix.is_empty() { &error } else { error.trim_end_matches('.') };
        mask(&format!("{}/{model}: {error}{fix}", self.name), self.endpoint.secrets())
    }
}
