//! Keeps what models are offered the same as in the first release, so that recorded answers are
//! still found.

use std::sync::Arc;

use serde_json::Value;

use super::{
    Builtin, adr, adr_scope, code_syntax, context, fs_section, openspec_diff, openspec_history,
    openspec_mend, openspec_roots, openspec_tick, openspec_write, trace,
};
use crate::event::ToolSpec;

/// Tools that are newer than the first release. No pattern offers them to a model, as the tools that
/// a request offers are part of its hash.
const OFFERED_ONLY_BY_NAME: [&str; 27] = [
    adr_scope::Governing::NAME,
    adr_scope::SetScope::NAME,
    code_syntax::Rewrite::NAME,
    code_syntax::Search::NAME,
    trace::Check::NAME,
    trace::Impact::NAME,
    trace::Link::NAME,
    trace::Links::NAME,
    trace::Suggest::NAME,
    trace::Why::NAME,
    adr::Decided::NAME,
    openspec_history::Archived::NAME,
    openspec_history::AuditArchive::NAME,
    openspec_history::Collisions::NAME,
    openspec_history::ListActivity::NAME,
    openspec_write::DropScenario::NAME,
    openspec_write::Unarchive::NAME,
    context::Citations::NAME,
    context::Outline::NAME,
    context::Split::NAME,
    fs_section::WriteSection::NAME,
    openspec_roots::ListRoots::NAME,
    openspec_tick::Tick::NAME,
    openspec_diff::Diff::NAME,
    openspec_mend::Mend::NAME,
    openspec_write::ArchiveAll::NAME,
    openspec_write::Rename::NAME,
];

pub fn is_offered_only_by_name(name: &str) -> bool {
    OFFERED_ONLY_BY_NAME.contains(&name)
}

/// Arguments that a tool gained after its release. Steps may give them, and models are not shown them.
/// Each is its tool, the JSON pointer to the `properties` that hold it, and its name.
const STEP_ONLY_ARGUMENTS: [(&str, &str, &str); 14] = [
    ("context.pack", "/properties", "by_kind"),
    ("context.search", "/properties", "by_kind"),
    ("context.pack", "/properties", "links"),
    ("workflow.check", "/properties", "archived"),
    ("workflow.check", "/properties", "change"),
    ("workflow.check", "/properties", "spec"),
    ("openspec.audit", "/properties", "spec"),
    ("openspec.new", "/properties", "spec"),
    ("openspec.new", "/properties", "modify"),
    ("openspec.list", "/properties", "every_root"),
    ("openspec.audit", "/properties", "findings_only"),
    ("core.report", FINDING_FIELDS, "range"),
    ("core.report", FINDING_FIELDS, "related"),
    ("core.report", FINDING_FIELDS, "fix"),
];
const FINDING_FIELDS: &str = "/properties/findings/items/properties";

/// Descriptions of arguments that were reworded after their release, as models are still shown them.
const RELEASED_WORDING: [(&str, &str, &str); 1] = [(
    "adr.new",
    "/properties/supersedes/description",
    "The path or number of a record that this one replaces. That record is marked superseded.",
)];

/// A built-in tool or a bundled workflow as it is offered to a model, whose recorded answers depend on the schema that it saw.
pub fn spec_for_models(mut spec: Arc<ToolSpec>) -> Arc<ToolSpec> {
    for (tool, pointer, wording) in RELEASED_WORDING {
        if spec.name == tool
            && let Some(description) = Arc::make_mut(&mut spec).input_schema.pointer_mut(pointer)
        {
            *description = wording.into();
        }
    }
    for (tool, pointer, argument) in STEP_ONLY_ARGUMENTS {
        if spec.name == tool
            && let Some(Value::Object(properties)) =
                Arc::make_mut(&mut spec).input_schema.pointer_mut(pointer)
        {
            properties.shift_remove(argument);
            // The schema of a tool with no argument had no `properties` at all.
            if properties.is_empty()
                && let Some(schema) = Arc::make_mut(&mut spec).input_schema.as_object_mut()
            {
                schema.shift_remove("properties");
            }
        }
    }
    spec
}
