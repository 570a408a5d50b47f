//! Coding agents as providers, over version 1 of the Agent Client Protocol.
//!
//! An agent runs its own tool loop. A [`Session`] turns that inside out: each call that comes over the
//! bridge is given to the step as a model's reply, and the step's next request holds the result.
//!
//! The official SDK is not used. It is a framework with an executor of its own, and its types refuse
//! the older methods and private fields that real agents need.

mod bridge;
mod connection;
mod fault;
mod known;
mod permission;
mod pool;
mod relay;
mod session;

use std::collections::HashMap;
use std::path::{Path, PathBuf};
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};
use std::sync::{Arc, Mutex};
use std::time::Duration;

use tokio::time::timeout;

use crate::config::{self, Config, Provider, ProviderKind};
use crate::event::ToolSpec;
use crate::llm::{ConcurrencyLimit, Message, Request, Unanswered};
use crate::redact::{credentials, is_secret_name, mask};
use crate::storage::lock;
use crate::tools::process::Program;
use fault::{Fault, Kind};
use known::Known;

pub use pool::Pool;
pub use relay::main as relay;
pub use session::{Progress, Session};

/// The model name that leaves the choice to the agent.
pub const DEFAULT_MODEL: &str = "default";
/// Each agent takes several hundred megabytes.
const DEFAULT_CONCURRENCY: usize = 2;
const CHECK_TIMEOUT: Duration = Duration::from_secs(60);

/// A project's providers of the kind `acp`, by name.
pub struct CodingAgents(HashMap<String, CodingAgent>);

pub struct CodingAgent {
    name: String,
    provider: Provider,
    known: Option<Known>,
    config: Arc<Config>,
    root: PathBuf,
    pool: Arc<Pool>,
    /// Counts conversations, as each keeps a session open.
    pub in_flight: Arc<ConcurrencyLimit>,
    /// The fault that stopped the agent for this run, for one model or for all.
    stopped: Mutex<HashMap<Option<String>, Kind>>,
    has_warned: AtomicBool,
}

impl CodingAgents {
    pub fn new(config: &Arc<Config>, root: &Path, pool: &Arc<Pool>) -> Self {
        let providers = config.all_providers().filter(|(_, one)| one.kind == ProviderKind::Acp);
        let agents = providers.map(|(name, provider)| {
            let limit = provider.concurrency.unwrap_or(DEFAULT_CONCURRENCY);
            let agent = CodingAgent {
                name: name.to_owned(),
                known: Known::among(provider.command.iter().chain(&provider.args)),
                provider,
                config: config.clone(),
                root: root.to_owned(),
                pool: pool.clone(),
                in_flight: ConcurrencyLimit::shared(name, limit),
                stopped: Mutex::default(),
                has_warned: AtomicBool::new(false),
            };
            (name.to_owned(), agent)
        });
        Self(agents.collect())
    }

    pub fn get(&self, provider: &str) -> Option<&CodingAgent> {
        self.0.get(provider)
    }
}

impl CodingAgent {
    /// Starts the agent if need be, and opens a session in which `tools` are on offer. With no `model`, the
    /// session is only for its list of models.
    pub async fn open(
        &self,
        model: Option<&str>,
        tools: &[Arc<ToolSpec>],
    ) -> Result<Session<'_>, Unanswered> {
        let name = model.unwrap_or(DEFAULT_MODEL);
        self.check_not_stopped(name)?;
        Session::open(self, model, tools).await.map_err(|fault| self.explain(fault, name))
    }

    /// Fails unless the agent starts, takes the model and is logged in. Some agents show that only when
    /// they are asked something, so this costs a few tokens.
    pub async fn check(&self, model: &str) -> Result<(), Unanswered> {
        let messages = vec![Message::User("Answer with the one word: ready".into())];
        let mut session = self.open(Some(model), &[]).await?;
        let request = Request { messages, ..Request::default() };
        let late = format!("{}/{model}: it starts, but gave no answer within a minute", self.name);
        timeout(CHECK_TIMEOUT, session.go_on(&request))
            .await
            .or(Err(Unanswered::new(late)))?
            .map(drop)
    }

    pub fn is_installed(&self) -> bool {
        self.bare_program().is_installed()
    }

    /// How to install the program, or the adapter through which an agent that is installed speaks ACP.
    pub fn how_to_install(&self) -> String {
        match self.known {
            Some(known) => format!("`npm install --global {}` installs it", known.package()),
            None => "check the provider's `command`".into(),
        }
    }

    /// Whether the agent itself is installed, but not the adapter that is needed to reach it.
    pub fn lacks_only_adapter(&self) -> bool {
        let own_program = self.known.and_then(Known::adapted_program);
        let is_there =
            |name| Program::new(name, Vec::new(), &self.config, &self.root).is_installed();
        own_program.is_some_and(is_there) && !self.is_installed()
    }

    /// Says, once in a run, that the agent keeps tools of its own.
    pub fn take_warning(&self) -> Option<String> {
        let reach = match self.known {
            Some(Known::Codex) => "cannot be kept from all of its own tools",
            Some(_) => return None,
            None => "is not one whose own tools specloom knows how to turn off",
        };
        (!self.has_warned.swap(true, Relaxed)).then(|| {
            format!(
                "the coding agent `{}` {reach}. It works in an empty folder and is refused what it asks \
                 permission for, but what it does unasked is outside the project's permissions and is not recorded",
                self.name
            )
        })
    }

    fn bare_program(&self) -> Program {
        let command = self.provider.command.as_deref().unwrap_or_default();
        Program::new(command, self.provider.args.clone(), &self.config, &self.root).with_keys()
    }

    /// The program with the provider's `env`. It is not told where the project is.
    fn program(&self) -> Result<Program, String> {
        let mut program = self.bare_program();
        program.variables.clear();
        for (name, value) in &self.provider.env {
            program.variables.push((name.clone(), config::expand(value, |_, _| ())?));
        }
        Ok(program)
    }

    /// The fault's message and how to fix it. After one that lasts, no more is asked in this run, and
    /// only the first to meet it reports it in full.
    fn explain(&self, Fault { kind, message }: Fault, model: &str) -> Unanswered {
        let fix = match kind {
            Kind::Missing => format!("; {}", self.how_to_install()),
            Kind::Login => format!(
                "; {}",
                self.known.map_or("log in with the agent itself", Known::how_to_log_in)
            ),
            Kind::Quota => "; wait until the quota is renewed, or choose another model".into(),
            Kind::UnknownModel => {
                format!("; `specloom models list {}` shows its models", self.name)
            }
            Kind::Unstarted | Kind::Down | Kind::Other => String::new(),
        };
        let mut secrets = Vec::from_iter(credentials::in_environment());
        let variables = self.program().into_iter().flat_map(|program| program.variables);
        secrets.extend(variables.filter(|(name, _)| is_secret_name(name)).map(|(_, value)| value));
        let message = mask(message.trim_end().trim_end_matches('.'), secrets);
        let mut message = format!("{}/{model}: {message}{fix}", self.name);
        let is_final = kind.reason_to_stop().is_some();
        if is_final {
            let scope = (kind == Kind::UnknownModel).then(|| model.to_owned());
            let is_repeat = lock(&self.stopped).insert(scope, kind).is_some();
            if is_repeat && let Err(stopped) = self.check_not_stopped(model) {
                return stopped;
            }
            message += ". Nothing more is sent to it in this run";
        }
        Unanswered { is_final, is_unavailable: kind.is_unavailable(), ..Unanswered::new(message) }
    }

    fn check_not_stopped(&self, model: &str) -> Result<(), Unanswered> {
        let stopped = lock(&self.stopped);
        let kind = stopped.get(&None).or_else(|| stopped.get(&Some(model.to_owned())));
        let Some((kind, why)) = kind.and_then(|kind| Some((kind, kind.reason_to_stop()?))) else {
            return Ok(());
        };
        let message = format!("{}/{model}: stopped, as {why}", self.name);
        Err(Unanswered { is_unavailable: kind.is_unavailable(), ..Unanswered::lasting(message) })
    }
}
