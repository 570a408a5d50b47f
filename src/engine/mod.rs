//! Runs plans.
//!
//! Steps and items are futures of one task, not tasks of their own. So stopping a run, or timing out
//! a sub-workflow, drops them on the spot, innermost first, and each undoes its writes as it goes.

mod action;
mod attempt;
mod baseline;
mod batching;
mod candidate;
mod conclusion;
mod domain;
#[cfg(test)]
mod fault_tests;
mod fixing;
mod generates;
mod harness;
mod host;
mod item;
mod job;
mod merging;
mod model_step;
mod old_findings;
mod once;
mod options;
mod perform;
mod preflight;
mod price;
mod project;
mod question;
mod recheck;
mod recording;
mod report;
#[cfg(test)]
mod result_tests;
mod run;
mod schedule;
mod shard;
mod step;
mod step_state;
#[cfg(test)]
pub mod testing;
#[cfg(test)]
mod timing_tests;
mod usage;
mod workflow_tool;
mod write_conflicts;

pub use crate::tools::Approver;
pub use baseline::Baselined;
pub use domain::Domain;
pub use fixing::Fixed;
pub use harness::{Harness, Stub, StubbedResult};
pub use host::Engine;
pub use job::Job;
pub use merging::merge_file;
pub use options::{BaselineUse, Mode, Options, Resend};
pub use price::StepEstimate;
pub use project::{Compiled, Overrides, Project, Target, real_path};
pub use report::{Report, RunStatus};
pub use run::Run;
pub use shard::Shard;
