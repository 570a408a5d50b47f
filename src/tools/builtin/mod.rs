//! The tools that are part of the program. Each is a type whose fields are its arguments, and whose
//! doc comments are the description that people and models read.
//!
//! Those words and fields are part of a model request's hash, so changing them makes every recorded
//! conversation that offered the tool be paid for again.

mod adr;
mod adr_scope;
mod code;
mod code_syntax;
mod context;
mod core;
mod fs_find;
mod fs_read;
mod fs_section;
mod fs_write;
mod git_changes;
mod git_history;
mod house_fix;
mod http;
mod max_bytes;
mod openspec_check;
mod openspec_diff;
mod openspec_history;
mod openspec_mend;
mod openspec_read;
mod openspec_roots;
mod openspec_tick;
mod openspec_write;
mod portable;
#[cfg(test)]
mod reference;
mod released;
mod selecting;
mod shell;
mod trace;
mod with_findings;

use std::sync::{Arc, LazyLock, OnceLock};

use futures_util::future::BoxFuture;
use schemars::JsonSchema;
use serde::Serialize;
use serde::de::DeserializeOwned;
use serde_json::Value;

use super::{Failure, Tool, ToolContext, ToolOutput};
use crate::config::{Config, Permissions};
use crate::event::{Access, ToolSpec};
use crate::finding::Finding;
use crate::text::schema::{self, Validator};
use crate::text::yaml::Node;
use crate::workspace::{Author, PathPolicy};
use with_findings::WithFindings;

pub use fs_write::EditFile;
pub use released::{is_offered_only_by_name, spec_for_models};

static ALL: LazyLock<Vec<Arc<Entry>>> = LazyLock::new(|| {
    vec![
        entry::<adr::Decided>(),
        entry::<adr::Lint>(),
        entry::<adr::List>(),
        entry::<adr::New>(),
        entry::<adr_scope::Governing>(),
        entry::<adr_scope::SetScope>(),
        entry::<adr::SetStatus>(),
        entry::<code_syntax::Rewrite>(),
        entry::<code_syntax::Search>(),
        entry::<code::Symbols>(),
        entry::<context::Citations>(),
        entry::<context::Outline>(),
        entry::<context::Pack>(),
        entry::<context::Search>(),
        entry::<context::Split>(),
        entry::<core::Fail>(),
        entry::<core::Report>(),
        entry::<core::Echo>(),
        entry::<fs_write::DeleteFile>(),
        entry::<fs_find::Discover>(),
        entry::<fs_write::EditFile>(),
        entry::<fs_read::GetFileInfo>(),
        entry::<fs_find::ListFiles>(),
        entry::<fs_read::ReadFile>(),
        entry::<fs_find::Search>(),
        entry::<fs_write::WriteFile>(),
        entry::<fs_section::WriteSection>(),
        entry::<git_history::Branches>(),
        entry::<git_changes::Changed>(),
        entry::<git_changes::Diff>(),
        entry::<git_history::Log>(),
        entry::<git_history::Show>(),
        entry::<openspec_history::ListActivity>(),
        entry::<openspec_write::Archive>(),
        entry::<openspec_write::ArchiveAll>(),
        entry::<openspec_history::Archived>(),
        entry::<openspec_check::AuditChanges>(),
        entry::<openspec_history::AuditArchive>(),
        entry::<openspec_history::Collisions>(),
        entry::<openspec_diff::Diff>(),
        entry::<openspec_write::DropScenario>(),
        entry::<openspec_read::ArtifactInstructions>(),
        entry::<trace::Links>(),
        entry::<openspec_read::List>(),
        entry::<openspec_mend::Mend>(),
        entry::<openspec_write::New>(),
        entry::<openspec_write::Rebase>(),
        entry::<openspec_write::Rename>(),
        entry::<openspec_read::Requirements>(),
        entry::<openspec_roots::ListRoots>(),
        entry::<openspec_read::ChangeStatus>(),
        entry::<openspec_read::Tasks>(),
        entry::<openspec_tick::Tick>(),
        entry::<openspec_write::Unarchive>(),
        entry::<openspec_check::Validate>(),
        entry::<http::Request>(),
        entry::<shell::Run>(),
        entry::<trace::Check>(),
        entry::<trace::Impact>(),
        entry::<trace::Link>(),
        entry::<trace::Suggest>(),
        entry::<trace::Why>(),
    ]
});

pub fn names() -> impl Iterator<Item = &'static str> {
    ALL.iter().map(|entry| entry.name)
}

pub fn find(name: &str) -> Option<Arc<Entry>> {
    ALL.iter().find(|entry| entry.name == name).cloned()
}

/// Whether the project has a server of its own under the tool's prefix. The server then wins, as it
/// may be older than the built-in tool.
pub fn is_shadowed(name: &str, config: &Config) -> bool {
    name.split_once('.').is_some_and(|(server, _)| config.servers.contains_key(server))
}

/// Like [`find`], less the tools that the project's servers shadow.
pub fn find_in(name: &str, config: &Config) -> Option<Arc<Entry>> {
    find(name).filter(|_| !is_shadowed(name, config))
}

/// False for any name that is not a built-in tool's.
pub fn only_reads(name: &str) -> bool {
    find(name).is_some_and(|tool| tool.spec().access == Access::Reads)
}

trait Builtin: DeserializeOwned + JsonSchema + Send + 'static {
    const NAME: &'static str;
    /// The most that any call of the tool can touch.
    const ACCESS: Access = Access::Reads;
    type Output: Serialize + JsonSchema;

    fn run(
        self,
        call: ToolContext<'_>,
    ) -> impl Future<Output = Result<Self::Output, Failure>> + Send;

    /// Where the output holds the findings that the step reports, if it has any.
    fn findings(_: &mut Self::Output) -> Option<&mut Vec<Finding>> {
        None
    }

    /// Takes out of the output what release 0.1.0 would not have given, and says whether there was
    /// any. A model's recorded answers to that result must still be found.
    fn reduce_to_released(_: &mut Self::Output) -> bool {
        false
    }

    /// See [`Tool::admit`]. Only a tool that reaches outside the workspace is asked.
    fn admit(&self, _: &Permissions) -> Result<Access, Failure> {
        Ok(Self::ACCESS)
    }

    /// See [`Tool::what_is_sent`]. None stands for the arguments as they were given.
    fn what_is_sent(&self) -> Option<Value> {
        None
    }

    /// Refuses, at compile time, an argument that is written out and could never work.
    fn check_literal(_: Literal) -> Result<(), String> {
        Ok(())
    }
}

/// An argument that is written out in a workflow.
#[derive(Clone, Copy)]
pub struct Literal<'a> {
    pub argument: &'a str,
    pub text: &'a str,
    /// All of the step's arguments.
    pub with: &'a Node,
    pub fence: &'a PathPolicy,
    pub permissions: &'a Permissions,
}

/// A built-in tool with its type erased. Its schemas are made only if it is used.
pub struct Entry {
    name: &'static str,
    spec: OnceLock<Arc<ToolSpec>>,
    describe: fn() -> ToolSpec,
    parse: fn(&Value) -> Result<(), serde_json::Error>,
    admit: fn(&Value, &Permissions) -> Result<Access, Failure>,
    what_is_sent: fn(&Value) -> Value,
    run: for<'a> fn(Value, ToolContext<'a>) -> BoxFuture<'a, Result<ToolOutput, Failure>>,
    pub check_literal: fn(Literal) -> Result<(), String>,
}

fn entry<T: Builtin>() -> Arc<Entry> {
    Arc::new(Entry {
        name: T::NAME,
        spec: OnceLock::new(),
        describe: describe::<T>,
        parse: |arguments| T::deserialize(arguments).map(drop),
        admit: |arguments, permissions| {
            if !T::ACCESS.is_external() {
                return Ok(T::ACCESS);
            }
            T::deserialize(arguments).map_err(|error| error.to_string())?.admit(permissions)
        },
        what_is_sent: |arguments| {
            let sent = T::deserialize(arguments).ok().and_then(|tool| tool.what_is_sent());
            sent.unwrap_or_else(|| arguments.clone())
        },
        run: |arguments, call| Box::pin(run::<T>(arguments, call)),
        check_literal: T::check_literal,
    })
}

/// Runs a tool, and gives its findings the project's rule levels before they become JSON.
async fn run<T: Builtin>(arguments: Value, call: ToolContext<'_>) -> Result<ToolOutput, Failure> {
    let tool: T = serde_json::from_value(arguments).map_err(|error| error.to_string())?;
    let rules = &call.config().rules;
    let mut output = match tool.run(call).await {
        Ok(output) => output,
        Err(mut failure) => {
            rules.apply(&mut failure.findings);
            return Err(failure);
        }
    };
    let mut findings = Vec::new();
    if let Some(found) = T::findings(&mut output) {
        rules.apply(found);
        findings.clone_from(found);
        call.view.add_ranges(&mut findings);
    }
    let to_json = |output: &T::Output| serde_json::to_value(output).map_err(|why| why.to_string());
    let value = to_json(&output)?;
    let differs = call.view.author == Author::Model && T::reduce_to_released(&mut output);
    let released = differs.then(|| to_json(&output)).transpose()?;
    Ok(ToolOutput { value, text: None, findings, released })
}

fn describe<T: Builtin>() -> ToolSpec {
    let mut input_schema = schema::for_input::<T>();
    let description =
        input_schema.as_object_mut().and_then(|root| root.shift_remove("description"));
    ToolSpec {
        name: T::NAME.to_owned(),
        description: description.as_ref().and_then(Value::as_str).unwrap_or_default().to_owned(),
        input_schema,
        output_schema: Some(schema::for_output::<T::Output>()),
        access: T::ACCESS,
    }
}

impl Tool for Entry {
    fn spec(&self) -> &Arc<ToolSpec> {
        self.spec.get_or_init(|| Arc::new((self.describe)()))
    }

    /// The type is the judge. The schema is compiled only to word a refusal, naming the argument.
    fn check(&self, arguments: &Value) -> Result<(), String> {
        (self.parse)(arguments).or_else(|error| {
            Validator::new(self.spec().input_schema.clone())?.validate(arguments)?;
            Err(error.to_string())
        })
    }

    fn admit(&self, arguments: &Value, permissions: &Permissions) -> Result<Access, Failure> {
        (self.admit)(arguments, permissions)
    }

    fn what_is_sent(&self, arguments: &Value) -> Value {
        (self.what_is_sent)(arguments)
    }

    fn call<'a>(
        &'a self,
        arguments: Value,
        call: ToolContext<'a>,
    ) -> BoxFuture<'a, Result<ToolOutput, Failure>> {
        (self.run)(arguments, call)
    }
}
