//! The link graph: which code and tests meet each requirement, and which decisions govern them.
//!
//! A link joins a [`Subject`], which is a requirement or a scenario, to a [`Unit`], which is a test
//! case or a definition.

mod check;
mod fingerprint;
mod forbid;
#[cfg(any(test, fuzzing))]
pub mod fuzz;
mod graph;
mod history;
mod impact;
mod junit;
mod links;
mod rank;
mod resolve;
mod shapes;
mod sources;
mod subjects;
mod tags;
mod terms;
mod units;
mod why;

pub use check::{Checked, check};
pub use forbid::{enforce, enforce_rule};
pub use graph::{Candidate, Graph, How};
pub use impact::{Impact, impact};
pub use links::{Verdict, is_link_file, merge_link_files};
pub use resolve::{Request, store};
pub use sources::{Edits, Sources, units_of};
pub use subjects::{Subject, read_partly as readable_subjects};
pub use units::{Kind, Unit};
pub use why::{Answer, decisions_behind, requirements_behind, why};

/// What could not be read is passed here, since a graph with gaps is still of use.
pub type Warn<'a> = &'a dyn Fn(String);
