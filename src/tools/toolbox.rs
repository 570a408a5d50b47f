//! The services that all tool calls of one run share.

use std::collections::HashSet;
use std::sync::atomic::AtomicBool;
use std::sync::{Arc, Mutex};

use tokio::sync::Semaphore;

use super::{Effects, Registry, RunControl, TokenBudget};
use crate::answers::Answers;
use crate::config::Config;
use crate::event::Listener;
use crate::llm::Clients;
use crate::redact::Placeholders;
use crate::storage::LockFolder;
use crate::workspace::{PathPolicy, ProjectFs};

/// [`Toolbox::call`] is the only way in which a tool is called.
pub struct Toolbox {
    pub config: Arc<Config>,
    pub disk: Arc<ProjectFs>,
    pub fence: Arc<PathPolicy>,
    pub registry: Registry,
    pub answers: Arc<Answers>,
    pub budget: TokenBudget,
    pub clients: Arc<Clients>,
    pub effects: Effects,
    pub control: Arc<RunControl>,
    pub placeholders: Placeholders,
    /// `--jobs`. Only calls that wait for no other call hold one, so nesting cannot deadlock.
    pub slots: Semaphore,
    pub listener: Arc<dyn Listener>,
    pub project_locks: LockFolder,
    /// Whether the run can write or have effects, and so must be isolated from others that do.
    pub may_write: AtomicBool,
    /// The waits that have been announced, by step and reason, so that none is announced twice.
    pub announced_waits: Mutex<HashSet<(String, &'static str)>>,
}
