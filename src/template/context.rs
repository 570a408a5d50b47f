//! The context that templates are rendered in.

use std::mem;
use std::sync::{Arc, Mutex};

use minijinja::value::{Object, merge_maps};
use minijinja::{Environment, Error, State, Value};

use super::Templates;
use super::value::invalid;
use crate::finding::{Finding, rules};
use crate::storage::lock;
use crate::workspace::View;

/// The variable that holds the [`Host`]. It is not a valid identifier, so only filters can read it.
const HOST: &str = "$host";

/// The names and files that one step's, or one item's, templates can see.
pub struct Context<'a> {
    templates: &'a Templates,
    root: Value,
    host: Arc<Host>,
    findings: Mutex<Vec<Finding>>,
}

/// What filters need beyond their arguments.
pub(super) struct Host {
    pub view: Arc<View>,
    /// One message for each text that `fit` cut.
    pub cuts: Mutex<Vec<String>>,
}

impl std::fmt::Debug for Host {
    fn fmt(&self, formatter: &mut std::fmt::Formatter) -> std::fmt::Result {
        formatter.write_str("Host")
    }
}

impl Object for Host {}

impl Host {
    pub fn of(state: &State) -> Result<Arc<Self>, Error> {
        let host = state.lookup(HOST).and_then(|host| host.downcast_object());
        host.ok_or_else(|| invalid("files cannot be reached from here"))
    }
}

impl<'a> Context<'a> {
    pub fn new<'n>(
        templates: &'a Templates,
        view: Arc<View>,
        names: impl IntoIterator<Item = (&'n str, Value)>,
    ) -> Self {
        let host = Arc::new(Host { view, cuts: Mutex::default() });
        let hidden = (HOST, Value::from_dyn_object(host.clone()));
        let root = Value::from_pairs(names.into_iter().chain([hidden]));
        Self { templates, root, host, findings: Mutex::default() }
    }

    /// The same context with one more name.
    pub fn with(&self, name: &str, value: Value) -> Self {
        let root = merge_maps([self.root.clone(), Value::from_pairs([(name, value)])]);
        Self {
            templates: self.templates,
            root,
            host: self.host.clone(),
            findings: Mutex::default(),
        }
    }

    /// The warnings that rendering has raised since the last call.
    pub fn take_findings(&self) -> Vec<Finding> {
        mem::take(&mut lock(&self.findings))
    }

    pub(super) fn environment(&self) -> &Environment<'static> {
        &self.templates.environment
    }

    pub(super) fn template_path(&self, name: &str) -> Option<&str> {
        self.templates.files.get(name).map(|source| source.path.as_str())
    }

    pub(super) fn root(&self) -> Value {
        self.root.clone()
    }

    /// Turns each truncation by `fit` into a warning at `place`, a path and a line.
    pub(super) fn report_cuts(&self, place: impl Fn() -> (String, usize)) {
        for message in mem::take(&mut *lock(&self.host.cuts)) {
            let (path, line) = place();
            let finding = rules::steps::TEMPLATE_CUT
                .finding(message)
                .at(&path, Some(line))
                .hint("`chunks` splits a long text and loses nothing");
            lock(&self.findings).push(finding);
        }
    }
}
