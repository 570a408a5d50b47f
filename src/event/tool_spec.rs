//! The description of a tool: its name, its schemas and what it can touch.

use serde_json::{Value, json};

/// A tool in MCP's shape. Steps, models and the command line all see this one description.
#[derive(Debug, Clone)]
pub struct ToolSpec {
    /// `server.tool`.
    pub name: String,
    pub description: String,
    pub input_schema: Value,
    pub output_schema: Option<Value>,
    pub access: Access,
}

impl ToolSpec {
    /// The JSON that `tools list` and the HTTP API return.
    pub fn to_json(&self) -> Value {
        let Self { name, description, input_schema, output_schema, access } = self;
        json!({
            "name": name,
            "description": description,
            "access": access.name(),
            "input_schema": input_schema,
            "output_schema": output_schema,
        })
    }
}

/// What a call can touch, which decides how the engine guards it.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Access {
    Reads,
    /// Writes through the workspace, so it can be previewed and undone.
    Writes,
    /// Runs other steps, each under its own guard.
    Workflow,
    /// Another program, which sees only the disk and says that it changes nothing.
    ExternalReads,
    /// Another program, whose work cannot be previewed, undone or safely repeated.
    Effects,
}

impl Access {
    pub fn is_external(self) -> bool {
        matches!(self, Self::ExternalReads | Self::Effects)
    }

    pub fn name(self) -> &'static str {
        match self {
            Self::Reads | Self::ExternalReads => "reads",
            Self::Writes => "writes",
            Self::Workflow => "workflow",
            Self::Effects => "effects",
        }
    }
}
