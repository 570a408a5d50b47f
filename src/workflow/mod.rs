//! Compiles workflow YAML to a checked [`Plan`]. Every error that the text alone shows is reported
//! here, in one pass.

mod action;
mod bindings;
mod compiler;
mod definition;
mod document;
pub mod draw;
mod each;
mod graph;
mod inputs;
mod model;
mod plan;
mod step;
mod user_schema;

pub use compiler::{Compiler, Generator, Program, bundled_names, names};
pub use definition::OnError;
pub use document::SCHEMA;
pub use each::Each;
pub use inputs::Inputs;
pub use plan::{Action, Approval, Batch, Check, Edge, ModelStep, Plan, Repeat, Step};
pub use step::DEFAULT_TIMEOUT;
