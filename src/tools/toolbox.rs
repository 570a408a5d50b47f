//! Finds a tool by name, and takes every call through the same checks in the same order.

use std::collections::{BTreeMap, BTreeSet, HashSet};
use std::sync::atomic::AtomicBool;
use std::sync::{Arc, Mutex};
use std::time::{Instant, SystemTime};

use futures_util::future::join_all;
use serde_json::Value;
use tokio::sync::Semaphore;

use super::effects::{Effect, Identity};
use super::{
    CallSource, Effects, Failure, FailureKind, RunControl, TokenBudget, Tool, ToolContext,
    ToolOutput, builtin, mcp, redaction,
};
use crate::answers::Answers;
use crate::config::{Config, FILE_NAME};
use crate::event::{Access, Called, Caller, Event, Listener, ToolSpec};
use crate::llm::Clients;
use crate::redact::Placeholders;
use crate::storage::LockFolder;
use crate::text::format::{nearest, quoted_list, suggest};
use crate::text::glob::name_matches;
use crate::text::schema::{Schema, kind_of};
use crate::workspace::{Author, PathPolicy, ProjectFs};

/// The tools of one run, and what their calls share.
pub struct Toolbox {
    pub config: Arc<Config>,
    pub disk: Arc<ProjectFs>,
    pub fence: Arc<PathPolicy>,
    pub servers: Arc<mcp::Servers>,
    /// By full name, such as `workflow.review`.
    pub workflows: BTreeMap<String, Arc<dyn Tool>>,
    /// Those of them that come with the program.
    pub bundled: BTreeSet<String>,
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
    /// Each step that has said that it waits, with what for.
    pub announced_waits: Mutex<HashSet<(String, &'static str)>>,
}

/// A name splits at its first dot.
pub fn split_name(name: &str) -> Option<(&str, &str)> {
    name.split_once('.').filter(|(server, tool)| !server.is_empty() && !tool.is_empty())
}

/// A bare word is a server's name, and stands for all of its tools.
pub fn whole_server(word: &str) -> String {
    if word.contains(['.', '*']) { word.to_owned() } else { format!("{word}.*") }
}

/// A message and a hint for a name that is not among the `known` ones.
pub fn unknown_tool(name: &str, known: &[String], config: &Config) -> (String, String) {
    let message = format!("there is no tool `{name}`");
    let near = nearest(name, known.iter().map(String::as_str));
    let Some((server, tool)) = split_name(name) else {
        let unprefixed =
            known.iter().map(String::as_str).find(|one| one.ends_with(&format!(".{name}")));
        let hint = match unprefixed.or(near) {
            Some(near) => format!("did you mean `{near}`?"),
            None => "a tool is named SERVER.TOOL; `specloom tools list` shows them".to_owned(),
        };
        return (message, hint);
    };
    let prefix = format!("{server}.");
    let siblings: Vec<&str> = known.iter().filter_map(|one| one.strip_prefix(&prefix)).collect();
    let near_server = nearest(server, config.servers.keys().map(String::as_str));
    let hint = match (nearest(tool, siblings.iter().copied()), near_server, near) {
        (Some(near), ..) => format!("did you mean `{server}.{near}`?"),
        _ if !siblings.is_empty() => {
            suggest("", siblings.iter().map(|one| format!("{prefix}{one}")))
        }
        _ if server == "workflow" => format!("create `{}/{tool}.yaml`", config.paths.workflows),
        (_, Some(near), _) if near != server => format!("did you mean `{near}.{tool}`?"),
        _ if !config.absent_imports.is_empty() => {
            let absent = quoted_list(&config.absent_imports);
            format!("`import_servers` names {absent}, which is not in the project")
        }
        (.., Some(near)) => format!("did you mean `{near}`?"),
        _ => format!("an MCP server called `{server}` is added under `servers` in {FILE_NAME}"),
    };
    (message, hint)
}

impl Toolbox {
    /// Starts the tool's server if it is not running.
    pub async fn find(&self, name: &str) -> Result<Arc<dyn Tool>, Failure> {
        self.config.tools.check(name).map_err(Failure::refused)?;
        let local = builtin::find(name).map(|tool| tool as Arc<dyn Tool>);
        if let Some(tool) = local.or_else(|| self.workflows.get(name).cloned()) {
            return Ok(tool);
        }
        let mut known = Vec::new();
        if let Some((server, own_name)) = split_name(name)
            && let Some(server) = self.servers.get(server)
        {
            server.settings().check_tool(own_name).map_err(Failure::refused)?;
            let tools = server.tools().await?;
            if let Some(tool) = tools.iter().find(|tool| tool.spec().name == name) {
                return Ok(tool.clone());
            }
            known.extend(tools.iter().map(|tool| tool.spec().name.clone()));
        }
        known.extend(builtin::names().map(str::to_owned).chain(self.workflows.keys().cloned()));
        let (message, hint) = unknown_tool(name, &known, &self.config);
        Err(Failure::refused(format!("{message}; {hint}")))
    }

    /// The tools that match a pattern and that the project allows, sorted by name, and an error for
    /// each server that could not be asked.
    pub async fn matching(&self, patterns: &[String]) -> (Vec<Arc<ToolSpec>>, Vec<String>) {
        let wanted = |name: &str| {
            patterns.iter().any(|pattern| name_matches(pattern, name))
                && self.config.tools.check(name).is_ok()
        };
        let mut tools: Vec<Arc<dyn Tool>> = self.workflows.values().cloned().collect();
        let built_in = builtin::names().filter(|name| wanted(name)).filter_map(builtin::find);
        tools.extend(built_in.map(|tool| tool as Arc<dyn Tool>));
        let mut listings = Vec::new();
        for server in self.servers.iter() {
            if patterns.iter().any(|pattern| mcp::is_wanted(pattern, server.name(), &self.config)) {
                listings.push(server.tools());
            }
        }
        let mut failures = Vec::new();
        for listing in join_all(listings).await {
            match listing {
                Ok(listed) => tools.extend(listed.iter().cloned()),
                Err(message) => failures.push(message),
            }
        }
        let specs = tools.iter().map(|tool| tool.spec().clone()).filter(|spec| wanted(&spec.name));
        let specs: BTreeMap<String, Arc<ToolSpec>> =
            specs.map(|spec| (spec.name.clone(), spec)).collect();
        (specs.into_values().collect(), failures)
    }

    pub async fn call(
        &self,
        tool: &dyn Tool,
        arguments: Value,
        call: ToolContext<'_>,
    ) -> Result<ToolOutput, Failure> {
        let mut report = CallReport::new(&tool.spec().name, &arguments, call);
        let mut result = self.checked_call(tool, arguments, call).await;
        redaction::adopt(tool, &mut result, &self.placeholders);
        let is_skipped =
            result.as_ref().is_err_and(|failure| failure.kind == FailureKind::SkippedByMode);
        if is_skipped && call.view.author == Author::Model {
            self.answers.note_unexplored();
        }
        let error = result.as_ref().err().map(|failure| failure.message.as_str());
        report.end(&result);
        // Only a person can lift this refusal, and the model may not pass it on.
        if let Some(message) = error.filter(|message| message.contains("`permissions.write`"))
            && call.view.author == Author::Model
        {
            call.emit(&Event::Warning { message });
        }
        result
    }

    /// Checks arguments against the tool's schema and the permissions, and says what the call can touch.
    pub fn admit(&self, tool: &dyn Tool, arguments: &mut Value) -> Result<Access, String> {
        let ToolSpec { name, input_schema, .. } = &**tool.spec();
        let wrong = |why: String| format!("wrong arguments for `{name}`: {why}");
        let Value::Object(given) = arguments else {
            return Err(wrong(format!(
                "they must be a JSON object, but are {}",
                kind_of(arguments)
            )));
        };
        // Templates and models both give none for "leave it out".
        let schema = Schema::new(input_schema);
        given.retain(|key, value| {
            !value.is_null()
                || schema.property(key).admits(value)
                || schema.required().contains(&key.as_str())
        });
        redaction::judge(tool, arguments, &self.placeholders, |arguments| {
            tool.check(arguments).map_err(wrong)?;
            tool.admit(arguments, &self.config.permissions)
        })
    }

    async fn checked_call(
        &self,
        tool: &dyn Tool,
        mut arguments: Value,
        call: ToolContext<'_>,
    ) -> Result<ToolOutput, Failure> {
        let name = &tool.spec().name;
        self.config.permit(name, call.agent).map_err(Failure::refused)?;
        let access = self.admit(tool, &mut arguments).map_err(Failure::refused)?;
        if access == Access::Workflow {
            if let Some(observer) = call.observer {
                observer.on_use(name);
            }
            return tool.call(arguments, call).await;
        }
        if access.is_external() {
            return Box::pin(self.external_call(tool, arguments, access, call)).await;
        }
        self.control.check()?;
        if access == Access::Writes && call.view.author == Author::Workflow {
            if !call.view.has_turn() {
                call.take_turn_to_write().await?;
            }
            return redaction::call(tool, arguments, call).await;
        }
        let _slot = call.timer.queue_for(&self.slots).await;
        call.isolate().await?;
        if let Some(observer) = call.observer.filter(|_| access == Access::Reads) {
            observer.before_read(tool, &arguments, call).await?;
        }
        redaction::call(tool, arguments, call).await
    }

    /// Calls a command, a web server or an MCP server, which sees only what is on the disk.
    async fn external_call(
        &self,
        tool: &dyn Tool,
        arguments: Value,
        access: Access,
        call: ToolContext<'_>,
    ) -> Result<ToolOutput, Failure> {
        let name = &tool.spec().name;
        let has_effects = access == Access::Effects;
        let is_check =
            call.idempotency.is_some_and(|idempotency| idempotency.source == CallSource::Check);
        // Before the effect's lock is taken, as the run that is waited for may need that.
        call.isolate().await?;
        let mut effect = None;
        if has_effects && !is_check {
            let mut new = Effect::new(
                name,
                Identity::of(tool, &arguments, &self.placeholders.redactor),
                call,
            )
            .await;
            if let Some(result) = new.recorded().await? {
                return result;
            }
            effect = Some(new);
        } else if has_effects {
            self.effects.refuse_in_preview(name)?;
        }
        let _slot = self.control.unless_superseded(call.timer.queue_for(&self.slots)).await?;
        call.isolate_for_early_writes().await?;
        if call.view.flush_for_subprocess()? {
            self.control.note_side_effect();
        }
        let _under_way = has_effects.then(|| self.control.start_effect());
        let (start, sending) = (SystemTime::now(), redaction::call(tool, arguments, call));
        let result = match effect {
            Some(effect) => effect.send(sending).await,
            None if has_effects => sending.await.map_err(repeatable),
            None => self.control.unless_superseded(sending).await?.map_err(repeatable),
        };
        if has_effects {
            call.view.note_effect(start);
        }
        call.view.note_call(start);
        result
    }
}

/// Tells of a call when it ends, also if that is by being dropped at a time-out or an interrupt.
struct CallReport<'a> {
    tool: &'a str,
    /// Taken once the call has been told of.
    arguments: Option<Value>,
    call: ToolContext<'a>,
    started: Instant,
}

impl<'a> CallReport<'a> {
    fn new(tool: &'a str, arguments: &Value, call: ToolContext<'a>) -> Self {
        Self { tool, arguments: Some(arguments.clone()), call, started: Instant::now() }
    }

    fn end(&mut self, result: &Result<ToolOutput, Failure>) {
        let (call, Some(arguments)) = (self.call, self.arguments.take()) else { return };
        let details = &Called {
            caller: match call.idempotency.map(|idempotency| idempotency.source) {
                Some(CallSource::Check) => Caller::Check,
                _ if call.view.author == Author::Model => Caller::Model,
                _ => Caller::Step,
            },
            agent: call.agent,
            arguments: &arguments,
            output: result.as_ref().ok().map(|output| &output.value),
            is_refused: result.as_ref().is_err_and(is_refusal),
            elapsed: self.started.elapsed(),
        };
        let error = result.as_ref().err().map(|failure| failure.message.as_str());
        call.emit(&Event::ToolCalled { tool: self.tool, error, details });
    }
}

impl Drop for CallReport<'_> {
    fn drop(&mut self) {
        if self.arguments.is_some() {
            self.end(&Err("it was stopped before it ended".to_owned().into()));
        }
    }
}

/// The fence's refusals are plain errors to a step, and are told by the setting that they name.
fn is_refusal(failure: &Failure) -> bool {
    matches!(failure.kind, FailureKind::Refused | FailureKind::SkippedByMode)
        || ["add it to `permissions.", "which no step may "]
            .iter()
            .any(|words| failure.message.contains(words))
}

/// A call that is safe to repeat leaves nothing in doubt when it is lost.
fn repeatable(failure: Failure) -> Failure {
    match failure.kind {
        FailureKind::OutcomeUnknown => failure.message.into(),
        _ => failure,
    }
}
