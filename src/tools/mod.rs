//! Tools. A step, a model and the command line all call them through one [`Toolbox`].

mod budget;
pub mod builtin;
mod confirmation;
mod denial;
mod effects;
mod failure;
pub mod mcp;
mod output;
pub mod process;
mod redaction;
mod registry;
mod run_control;
mod timer;
mod toolbox;
mod web;

use std::sync::Arc;

use futures_util::future::BoxFuture;
use serde_json::Value;

use crate::config::Permissions;
use crate::event::{Access, ToolSpec};

pub use confirmation::{Approver, Confirmation};
pub use denial::Denial;
pub use effects::{CallSource, Effects, IdempotencyKey, OnceScope};
pub use failure::{Failure, FailureKind, Restart};
pub use output::{ToolOutput, take_findings};
pub use redaction::redactor_for;
pub use registry::{Registry, split_name, unknown_tool, whole_server};
pub use run_control::{RunControl, Supervisor};
pub use timer::AttemptTimer;
pub use toolbox::{ReadContext, Shared, ToolContext, Toolbox};

/// The most of one tool result that a model is shown.
pub const MODEL_RESULT_TOKENS: usize = 20_000;

pub trait Tool: Send + Sync {
    fn spec(&self) -> &Arc<ToolSpec>;

    /// Refuses arguments that do not fit the input schema, before anything is sent or written.
    fn check(&self, arguments: &Value) -> Result<(), String>;

    /// Refuses arguments that `permissions` do not allow, or says what a call with them can touch.
    fn admit(&self, _arguments: &Value, _permissions: &Permissions) -> Result<Access, Failure> {
        Ok(self.spec().access)
    }

    /// The part of admitted arguments that leaves the process, with its defaults filled in. Two
    /// calls that agree in this have the same effect.
    fn what_is_sent(&self, arguments: &Value) -> Value {
        arguments.clone()
    }

    fn call<'a>(
        &'a self,
        arguments: Value,
        call: ToolContext<'a>,
    ) -> BoxFuture<'a, Result<ToolOutput, Failure>>;
}

/// Learns what a step's result depends on, beside the files that its view records.
pub trait Observer: Sync {
    /// A built-in tool that only reads is about to be called.
    fn before_read<'a>(
        &'a self,
        tool: &'a dyn Tool,
        arguments: &'a Value,
        call: ToolContext<'a>,
    ) -> BoxFuture<'a, Result<(), Failure>>;

    /// The step uses another workflow or an agent. `name` is `workflow.NAME` or `agent.NAME`.
    fn on_use(&self, name: &str);
}
