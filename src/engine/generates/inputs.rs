//! All that a `generates` step was made from, and whether it is still so.
//!
//! A file counts by its text. A glob, a search or any other reading tool counts by its result, so
//! that an edit which the step would not have seen makes nothing stale.

use std::collections::BTreeMap;
use std::sync::Mutex;

use futures_util::future::BoxFuture;
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

use super::Generated;
use crate::answers::Key;
use crate::config;
use crate::engine::Run;
use crate::event::NullListener;
use crate::storage::lock;
use crate::text::ContentHash;
use crate::tools::{Failure, FailureKind, Observer, Tool, ToolContext, builtin};
use crate::workflow::Plan;
use crate::workspace::{Author, Kind, Seen, Transaction, View};

/// By path; none for a file that is absent or cannot be read.
pub type Hashes = BTreeMap<String, Option<String>>;

/// Release 0.1.0 stored only the first two fields, and its receipts are judged by those.
#[derive(Clone, PartialEq, Serialize, Deserialize)]
pub struct Inputs {
    /// The hash of the step with its templates rendered.
    definition: String,
    read: Hashes,
    /// What `is file` said of each path.
    #[serde(default, skip_serializing_if = "BTreeMap::is_empty")]
    is_file: BTreeMap<String, bool>,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    calls: Vec<ReadingCall>,
    /// The hash of each `workflow.NAME` that was called, and of each `agent.NAME` that acted.
    #[serde(default, skip_serializing_if = "BTreeMap::is_empty")]
    uses: BTreeMap<String, String>,
}

#[derive(Clone, PartialEq, Serialize, Deserialize)]
struct ReadingCall {
    tool: String,
    arguments: Value,
    by_model: bool,
    /// The hash of the call's output or error.
    result: String,
}

impl ReadingCall {
    /// The arguments with their secrets put back. One that is not set makes the result differ.
    fn real_arguments(&self, run: &Run) -> Value {
        let (mut arguments, placeholders) = (self.arguments.clone(), &run.toolbox.placeholders);
        placeholders.adopt(&arguments);
        let _ = placeholders.restore(&mut arguments);
        arguments
    }
}

/// Gathers a step's inputs while it runs.
pub struct InputLog<'a> {
    run: &'a Run,
    generated: &'a Generated<'a>,
    /// The log of a `generates` step that called this one's workflow.
    outer: Option<&'a dyn Observer>,
    /// By the hash of the call and its result, so that their order is the same on every run.
    calls: Mutex<BTreeMap<String, ReadingCall>>,
    uses: Mutex<BTreeMap<String, String>>,
}

impl<'a> InputLog<'a> {
    pub fn new(run: &'a Run, generated: &'a Generated, outer: Option<&'a dyn Observer>) -> Self {
        Self { run, generated, outer, calls: Mutex::default(), uses: Mutex::default() }
    }

    pub(super) fn inputs(&self, transaction: &Transaction, definition: Key) -> Inputs {
        let seen = transaction.inputs_after_own_writes();
        let is_input = |path: &String| !self.generated.globs.matches(path);
        let read = seen.contents.into_iter().filter(|(path, _)| is_input(path));
        let kinds = seen.kinds.into_iter().filter(|(path, _)| is_input(path));
        Inputs {
            definition: definition.to_string(),
            read: read.map(|(path, seen)| (path, stored_hash(seen))).collect(),
            is_file: kinds.map(|(path, seen)| (path, seen == Seen::Present(Kind::File))).collect(),
            calls: lock(&self.calls).values().cloned().collect(),
            uses: lock(&self.uses).clone(),
        }
    }

    /// The same files and calls as `then`, as they are now.
    pub(super) async fn look_again(
        &self,
        then: &Inputs,
        definition: Key,
        call: ToolContext<'_>,
    ) -> Result<Inputs, Failure> {
        let is_file = |path: &String| call.view.kind_of(path) == Seen::Present(Kind::File);
        let mut calls = then.calls.clone();
        for one in &mut calls {
            let arguments = one.real_arguments(self.run);
            one.result = self.result_of(&one.tool, &arguments, one.by_model, call).await?;
        }
        Ok(Inputs {
            definition: definition.to_string(),
            read: hashes(call.view, then.read.keys().cloned()),
            is_file: then.is_file.keys().map(|path| (path.clone(), is_file(path))).collect(),
            calls,
            uses: then.uses.keys().map(|name| (name.clone(), hash_of(self.run, name))).collect(),
        })
    }

    /// A step that is not run still counts, with its inputs, for a `generates` step that called it.
    pub(super) async fn pass_on(
        &self,
        inputs: &Inputs,
        call: ToolContext<'_>,
    ) -> Result<(), Failure> {
        let Some(outer) = self.outer else { return Ok(()) };
        for path in inputs.read.keys() {
            let seen = call.view.text_hash(path);
            call.view.note_input(|inputs| inputs.note_content(path, seen.clone()));
        }
        for path in inputs.is_file.keys() {
            let _ = call.view.is_file(path);
        }
        for one in &inputs.calls {
            if let Some(tool) = builtin::find(&one.tool) {
                outer.before_read(&*tool, &one.real_arguments(self.run), call).await?;
            }
        }
        inputs.uses.keys().for_each(|name| outer.on_use(name));
        Ok(())
    }

    /// Makes the call in a view without the files that follow from this step, or else its own
    /// result would make it stale.
    async fn result_of(
        &self,
        tool: &str,
        arguments: &Value,
        by_model: bool,
        call: ToolContext<'_>,
    ) -> Result<String, Failure> {
        let Some(tool) = builtin::find(tool).filter(|_| builtin::only_reads(tool)) else {
            return Ok(String::new());
        };
        let view = call.view.without(&self.generated.downstream_files(by_model, call.view)?);
        let mut quiet = call;
        quiet.view = &view;
        quiet.listener = &NullListener;
        quiet.observer = None;
        let result = match tool.call(arguments.clone(), quiet).await {
            Ok(output) => json!({"output": output.value}),
            Err(Failure { kind: FailureKind::Error | FailureKind::Refused, message, .. }) => {
                json!({"error": message})
            }
            // This call is not the step's own, so neither are its findings.
            Err(failure) => return Err(failure.with_findings(Vec::new())),
        };
        Ok(Key::of_json(&result).to_string())
    }
}

impl Observer for InputLog<'_> {
    fn before_read<'a>(
        &'a self,
        tool: &'a dyn Tool,
        arguments: &'a Value,
        call: ToolContext<'a>,
    ) -> BoxFuture<'a, Result<(), Failure>> {
        Box::pin(async move {
            let name = &tool.spec().name;
            // `core` tools read nothing, and the view itself records what `fs.read_file` reads.
            if name.starts_with("core.") || name == "fs.read_file" {
                return Ok(());
            }
            let by_model = call.view.author == Author::Model;
            let result = self.result_of(name, arguments, by_model, call).await?;
            let (mut stored, placeholders) = (arguments.clone(), &self.run.toolbox.placeholders);
            placeholders.escape_unissued(&mut stored);
            placeholders.conceal_remaining(&mut stored);
            let one = ReadingCall { tool: name.clone(), arguments: stored, by_model, result };
            lock(&self.calls).insert(Key::of_json(&json!(one)).to_string(), one);
            match self.outer {
                Some(outer) => outer.before_read(tool, arguments, call).await,
                None => Ok(()),
            }
        })
    }

    fn on_use(&self, name: &str) {
        lock(&self.uses).entry(name.to_owned()).or_insert_with(|| hash_of(self.run, name));
        if let Some(outer) = self.outer {
            outer.on_use(name);
        }
    }
}

impl Inputs {
    pub(super) fn hash(&self) -> String {
        Key::of_json(&json!(self)).to_string()
    }

    /// Adds the files that only `other` has.
    pub(super) fn with_files_of(mut self, other: Self) -> Self {
        self.read = other.read.into_iter().chain(self.read).collect();
        self.is_file = other.is_file.into_iter().chain(self.is_file).collect();
        self
    }
}

pub fn hashes(view: &View, paths: impl IntoIterator<Item = String>) -> Hashes {
    paths.into_iter().map(|path| (path.clone(), stored_hash(view.text_hash(&path)))).collect()
}

fn stored_hash(seen: Seen<ContentHash>) -> Option<String> {
    match seen {
        Seen::Present(hash) => Some(hash.to_string()),
        Seen::Absent | Seen::Unreadable => None,
        // This equals no later hash, so the step runs again.
        Seen::ChangedWhileRead => Some("changed while it was read".into()),
    }
}

fn hash_of(run: &Run, name: &str) -> String {
    let definition = match name.split_once('.') {
        Some(("workflow", name)) => run.program.plans.get(name).map(|plan| text_of(run, plan)),
        Some(("agent", name)) => run.project.config.agents.get(name).map(|one| json!(one.system)),
        _ => None,
    };
    Key::of_json(&json!(definition)).to_string()
}

/// A workflow with its templates and variables. Bundled text is left out, so that an upgrade makes
/// nothing stale.
fn text_of(run: &Run, plan: &Plan) -> Value {
    let uses = plan.uses();
    let templates = uses.templates.iter().map(|name| (name, run.program.templates.own_text(name)));
    let allowed = run.project.config.permissions.env.iter();
    let used = allowed.filter(|name| uses.whole_env > 0 || uses.variables.contains(*name));
    let variables = used.map(|name| (name, config::variable(name)));
    let model = run.project.model.as_ref().filter(|_| uses.model && !plan.is_bundled());
    json!([
        (!plan.is_bundled()).then_some(&plan.source.text),
        templates.filter(|(_, text)| text.is_some()).collect::<Vec<_>>(),
        variables.collect::<Vec<_>>(),
        model.map(ToString::to_string),
    ])
}
