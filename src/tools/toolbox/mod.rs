//! The services that all tool calls of one run share. Only this module sees them all: a tool gets
//! a [`ToolContext`].

mod context;
mod dispatch;
mod reading;
mod waiting;

use std::collections::HashSet;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};
use std::sync::{Arc, Mutex};

use tokio::sync::{RwLock, Semaphore};

use super::budget::TokenBudget;
use super::{Confirmation, Effects, Registry, RunControl};
use crate::answers::{Answers, Key};
use crate::config::{Config, STATE_FOLDER};
use crate::event::Listener;
use crate::llm::Clients;
use crate::redact::Placeholders;
use crate::storage::LockFolder;
use crate::workspace::{PathPolicy, ProjectFs};

pub use context::ToolContext;
pub use reading::ReadContext;

/// [`Toolbox::call`] is the only way in which a tool is called.
pub struct Toolbox {
    pub registry: Registry,
    pub answers: Answers,
    pub placeholders: Placeholders,
    shared: Shared,
    budget: TokenBudget,
    effects: Effects,
    /// `--jobs`. Only calls that wait for no other call hold one, so nesting cannot deadlock.
    slots: Semaphore,
    /// Shared by the tools that are reading on other threads. A commit or an effect waits for them.
    readers: RwLock<()>,
    reading_order: tokio::sync::Mutex<()>,
    project_locks: LockFolder,
    may_write: AtomicBool,
    /// The waits that have been announced, by step and reason, so that none is announced twice.
    announced_waits: Mutex<HashSet<(String, &'static str)>>,
}

/// What a toolbox uses, but its project or its run owns.
pub struct Shared {
    pub config: Arc<Config>,
    pub disk: Arc<ProjectFs>,
    pub fence: Arc<PathPolicy>,
    pub clients: Arc<Clients>,
    pub control: Arc<RunControl>,
    pub listener: Arc<dyn Listener>,
    /// Whether checks are to work out their fixes.
    pub with_fixes: bool,
    /// None if no amount is set, or there is nobody to ask.
    pub confirmation: Option<Arc<Confirmation>>,
    /// Refuse every call to another program, as a workflow's test must have a stub for it.
    pub is_offline: bool,
}

impl Toolbox {
    pub fn new(
        shared: Shared,
        registry: Registry,
        answers: Answers,
        placeholders: Placeholders,
        effects: Effects,
        jobs: usize,
    ) -> Self {
        Self {
            registry,
            answers,
            placeholders,
            budget: TokenBudget::new(shared.config.budget.tokens),
            effects,
            slots: Semaphore::new(jobs),
            readers: RwLock::default(),
            reading_order: Default::default(),
            project_locks: LockFolder::new(shared.disk.root().join(STATE_FOLDER).join("claims")),
            may_write: AtomicBool::new(false),
            announced_waits: Mutex::default(),
            shared,
        }
    }

    /// Says whether the run can write or have effects, and so must be isolated from others that do.
    pub fn set_may_write(&self, may_write: bool) {
        self.may_write.store(may_write, Relaxed);
    }

    /// Removes the "sent" mark of a `once` step's own call, now that the step's record is stored.
    pub fn settle_once(&self, once: Key) -> Result<(), String> {
        self.effects.marks.settle_once(once, &self.answers)
    }
}
