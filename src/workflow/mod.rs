//! YAML to a checked [`Plan`]. All that can be known from the text is reported here, in one pass.

mod action;
mod compiler;
mod definition;
mod document;
pub mod draw;
mod graph;
mod inputs;
mod plan;
mod step;
mod user_schema;

pub use compiler::{Compiler, Program, names};
pub use definition::OnError;
pub use inputs::Inputs;
pub use plan::{Action, Approval, Each, Edge, ItemList, ModelStep, Plan, Step};
pub use step::DEFAULT_TIMEOUT;
