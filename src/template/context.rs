//! The context that templates are rendered in.

use std::mem;
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};
use std::sync::{Arc, Mutex};

use minijinja::value::{Object, merge_maps};
use minijinja::{Environment, Error, State, Value};

use super::value::invalid;
use super::{Binding, KnownValues, RenderError, Templates, Uses};
use crate::finding::{Finding, rules};
use crate::storage::lock;
use crate::workspace::View;

/// The variable that holds the [`Host`]. It is not a valid identifier, so only filters can read it.
const HOST: &str = "$host";
/// Likewise, the variable with the context size of the project's model.
pub const MODEL_CONTEXT: &str = "$context";

/// The names and files that one step's, or one item's, templates can see.
pub struct Context<'a> {
    templates: &'a Templates,
    root: Value,
    host: Arc<Host>,
    findings: Arc<Mutex<Vec<Finding>>>,
    /// The workflow's `let`, and then the step's.
    bindings: [&'a [Binding]; 2],
    /// The values that all contexts of the workflow's run share.
    constants: Arc<KnownValues>,
    /// The values that depend on the item or the round.
    own_values: KnownValues,
}

/// What filters need beyond their arguments.
pub(super) struct Host {
    view: Arc<View>,
    /// How often a filter has asked for the view.
    reads: AtomicUsize,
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

    pub fn view(&self) -> &View {
        self.reads.fetch_add(1, Relaxed);
        &self.view
    }
}

impl<'a> Context<'a> {
    pub fn new<'n>(
        templates: &'a Templates,
        view: Arc<View>,
        names: impl IntoIterator<Item = (&'n str, Value)>,
    ) -> Self {
        let host = Arc::new(Host { view, reads: AtomicUsize::new(0), cuts: Mutex::default() });
        let hidden = (HOST, Value::from_dyn_object(host.clone()));
        let root = Value::from_pairs(names.into_iter().chain([hidden]));
        Self {
            templates,
            root,
            host,
            findings: Arc::default(),
            bindings: [&[], &[]],
            constants: Arc::default(),
            own_values: KnownValues::default(),
        }
    }

    /// Adds the `let` of a workflow, and that of one of its steps.
    pub fn with_bindings(self, bindings: [&'a [Binding]; 2], constants: Arc<KnownValues>) -> Self {
        Self { bindings, constants, ..self }
    }

    /// The same context with one more name.
    pub fn with(&self, name: &str, value: Value) -> Self {
        let root = merge_maps([self.root.clone(), Value::from_pairs([(name, value)])]);
        Self {
            templates: self.templates,
            root,
            host: self.host.clone(),
            findings: self.findings.clone(),
            bindings: self.bindings,
            constants: self.constants.clone(),
            own_values: KnownValues::default(),
        }
    }

    /// Gives a `let` this value in the place of its own, in this context only.
    pub fn pin(&self, name: &str, value: Value) {
        if let Some(binding) = self.bindings.into_iter().flatten().find(|one| one.name == name) {
            self.own_values.keep(binding, value);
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

    /// The names for a template, with the value of each `let` that it uses.
    pub(super) fn names_for(&self, uses: &Uses) -> Result<Value, RenderError> {
        let mut names = self.root.clone();
        let mut values = Vec::new();
        let mut from_files: Vec<&str> = Vec::new();
        let bindings = self.bindings.into_iter().flatten();
        for binding in bindings.filter(|binding| uses.bindings.contains(&binding.name)) {
            let known = if binding.is_constant() { &self.constants } else { &self.own_values };
            let value = match self.own_values.get(binding).or_else(|| known.get(binding)) {
                Some(value) => value,
                None => {
                    let reads_before = self.host.reads.load(Relaxed);
                    let value = binding.data.value_among(&names, self)?;
                    if self.host.reads.load(Relaxed) != reads_before
                        || from_files.iter().any(|name| binding.uses.bindings.contains(*name))
                    {
                        from_files.push(&binding.name);
                    } else {
                        known.keep(binding, value.clone());
                    }
                    value
                }
            };
            values.push((binding.name.as_str(), value));
            names = merge_maps([self.root.clone(), Value::from_pairs(values.clone())]);
        }
        Ok(names)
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
