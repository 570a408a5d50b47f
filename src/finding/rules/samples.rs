//! The paths that the rules' examples share.

pub const NEW_SPEC: &str = "openspec/specs/holds/spec.md";
pub const DELTA: &str = "openspec/changes/extend/specs/loans/spec.md";
pub const TASKS: &str = "openspec/changes/extend/tasks.md";
pub const FIRST_RECORD: &str = "docs/adr/0001-use-sqlite.md";
pub const SECOND_RECORD: &str = "docs/adr/0002-use-postgres.md";
pub const WORKFLOW: &str = "workflows/example.yaml";
