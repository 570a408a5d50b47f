//! Which tools a client is offered, and how they are described to it.

use std::sync::Arc;

use serde_json::{Value, json};

use super::{Shared, client_files};
use crate::engine::{Engine, Options, Project};
use crate::event::{Access, NullListener, ToolSpec};
use crate::finding::Finding;
use crate::text::glob::name_matches;
use crate::tools::{builtin, mcp, unknown_tool, whole_server};
use crate::workflow::{Action, Plan};

/// The tools offered beside the project's own workflows. Each costs the client context, so they are
/// few.
const DEFAULT_TOOLS: [&str; 15] = [
    "workflow.archive",
    "workflow.check",
    "workflow.decisions",
    "workflow.impact",
    "workflow.propose",
    "workflow.review",
    "workflow.status",
    "workflow.why",
    "openspec.instructions",
    "openspec.list",
    "openspec.new",
    "openspec.requirements",
    "adr.list",
    "adr.new",
    "adr.set_status",
];
/// The word that stands for the default tools in `--tools`.
const DEFAULT: &str = "default";

fn patterns(shared: &Shared, project: &Project) -> Result<Vec<String>, Finding> {
    let given = &shared.settings.tools;
    let mut patterns: Vec<String> =
        given.iter().filter(|one| *one != DEFAULT).map(|one| whole_server(one)).collect();
    if patterns.len() < given.len() || given.is_empty() {
        let can_work = |name: &&str| match *name {
            "workflow.decisions" => shared.files.is_none(),
            "workflow.impact" | "workflow.why" => {
                shared.files.is_none() && !builtin::is_shadowed("trace.why", &project.config)
            }
            _ => true,
        };
        patterns.extend(DEFAULT_TOOLS.into_iter().filter(can_work).map(str::to_owned));
        patterns
            .extend(project.own_workflows()?.iter().map(|own| format!("workflow.{}", own.name())));
    }
    Ok(patterns)
}

pub fn is_offered(shared: &Shared, project: &Project, name: &str) -> Result<bool, Finding> {
    Ok(is_among(&patterns(shared, project)?, project, name))
}

/// Whether a pattern matches the tool, and the project allows it.
fn is_among(patterns: &[String], project: &Project, name: &str) -> bool {
    patterns.iter().any(|pattern| name_matches(pattern, name))
        && project.config.tools.check(name).is_ok()
}

/// Refuses a pattern that matches no tool, as a misspelt one would offer nothing without a word.
pub fn check_patterns(shared: &Shared) -> Result<(), Vec<Finding>> {
    let project = shared.project()?;
    let workflows = project.all_workflows().map_err(|finding| vec![finding])?;
    let workflows = workflows.iter().map(|target| format!("workflow.{}", target.name()));
    let known: Vec<String> = builtin::names().map(str::to_owned).chain(workflows).collect();
    let given =
        shared.settings.tools.iter().filter(|one| *one != DEFAULT).map(|one| whole_server(one));
    let unmatched = given.filter(|pattern| {
        !known.iter().any(|name| name_matches(pattern, name))
            && !project.config.servers.keys().any(|server| mcp::may_match(pattern, server))
    });
    let findings = unmatched.map(|pattern| {
        Finding::error(
            "usage/unknown-tool",
            format!("`{pattern}`, under `--tools`, matches no tool"),
        )
        .hint(unknown_tool(&pattern, &known, &project.config).1)
    });
    let findings: Vec<Finding> = findings.collect();
    if findings.is_empty() { Ok(()) } else { Err(findings) }
}

/// A workflow with errors is listed too. Calling it shows them.
pub async fn tools(shared: &Shared) -> Result<Vec<Value>, Vec<Finding>> {
    let project = shared.project()?;
    let patterns = patterns(shared, &project).map_err(|finding| vec![finding])?;
    let is_offered = |name: &str| is_among(&patterns, &project, name);
    let mut workflows = project.all_workflows().map_err(|finding| vec![finding])?;
    workflows.retain(|target| is_offered(&format!("workflow.{}", target.name())));
    let program = project.compile(&workflows).program;
    let specs = program.specs.iter().filter(|(_, spec)| is_offered(&spec.name));
    let described = specs.map(|(name, spec)| {
        describe(spec, program.plans.get(name).is_some_and(|plan| only_reads(plan)))
    });
    let mut tools: Vec<Value> = described.collect();
    let (others, _unreachable) =
        Engine::start_quietly(project.clone(), program, Options::default(), Arc::new(NullListener))
            .registry()
            .matching(&patterns)
            .await;
    let others = others.iter().filter(|spec| spec.access != Access::Workflow);
    tools.extend(
        others.map(|spec| {
            describe(spec, matches!(spec.access, Access::Reads | Access::ExternalReads))
        }),
    );
    tools.extend(shared.files.as_ref().map(|_| client_files::description()));
    // One such name would make a client refuse the whole list.
    let is_legal = |name: &str| {
        name.len() <= 128 && name.chars().all(|c| c.is_ascii_alphanumeric() || "_-.".contains(c))
    };
    tools.retain(|tool| tool["name"].as_str().is_some_and(is_legal));
    Ok(tools)
}

fn only_reads(plan: &Plan) -> bool {
    plan.graph.node_weights().all(|step| match &step.action {
        Action::Tool { name, .. } => builtin::only_reads(name),
        Action::Model(_) => false,
    })
}

/// No field of a result is required, as one that needs files has none of them.
fn describe(spec: &ToolSpec, only_reads: bool) -> Value {
    let list = json!({"type": "array", "items": {"type": "object"}});
    let own = spec.output_schema.clone().filter(|schema| !schema.to_string().contains("\"$ref\""));
    let own = own.unwrap_or_else(|| json!({}));
    let properties = match spec.access {
        Access::Workflow => {
            json!({"status": {"type": "string"}, "outputs": own, "findings": list, "writes": list})
        }
        _ => json!({"result": own, "writes": list}),
    };
    let mut input = spec.input_schema.clone();
    input["type"] = json!("object");
    json!({
        "name": spec.name,
        "description": Some(spec.description.clone()).filter(|text| !text.is_empty()).unwrap_or_else(|| format!("Run `{}`.", spec.name)),
        "inputSchema": input,
        "outputSchema": {"type": "object", "properties": properties},
        "annotations": {"readOnlyHint": only_reads},
    })
}
