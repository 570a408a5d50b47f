//! What a step does: the tool that it calls, or the model that it runs.

use std::sync::Arc;

use super::compiler::Unit;
use super::definition::{ModelFile, StepFile};
use super::{Action, bundled_names, model};
use crate::agent::Output;
use crate::event::ToolSpec;
use crate::template::{Data, Scope, Shape};
use crate::text::format::nearest;
use crate::text::schema::{Schema, kind_of};
use crate::text::yaml::{Conform, Entry, Kind, Node, is_template};
use crate::text::{Problem, Span};
use crate::tools::builtin::Literal;
use crate::tools::{Tool, builtin, mcp, split_name, unknown_tool};

/// What a step's action returns, as far as that is known before any template is compiled.
pub enum Head {
    /// The spec is `None` if the tool's MCP server has not listed its tools yet, or after an error.
    Tool(Option<Arc<ToolSpec>>),
    /// The model's output format, or `None` after an error.
    Model(Option<Output>),
}

impl Head {
    /// The shape of one call's output.
    pub fn shape(&self, step: &Node) -> Shape {
        match self {
            Self::Tool(Some(spec)) => spec.output_schema.as_ref().map_or(Shape::Any, |schema| {
                let with = step.get("with");
                let is_given =
                    |argument: &str| match with.map(|with| (with.text(), with.get(argument))) {
                        Some((_, Some(given))) => given.to_json(Schema::ANY) != false,
                        Some((whole_template, None)) => whole_template.is_some(),
                        None => false,
                    };
                Shape::of_output(Schema::new(schema), &is_given)
            }),
            Self::Model(Some(output)) => Shape::of(Schema::new(&output.result_schema())),
            Self::Tool(None) | Self::Model(None) => Shape::Any,
        }
    }
}

/// Decides whether a step calls a tool or runs a model, and reports a step with both or neither.
pub fn head(unit: &mut Unit, step: &Entry, file: &StepFile) -> Head {
    let node = &step.value;
    let wrong = |span: &Span, message: &str| Problem::new("step-kind", span.clone(), message);
    match (node.entry("tool"), node.entry("llm")) {
        (Some(_), Some(llm)) => {
            unit.report(
                wrong(&llm.key_span, "a step has `tool` or `llm`, not both")
                    .hint("split it in two"),
            );
        }
        (Some(tool), None) => {
            let spec =
                file.tool.as_ref().and_then(|name| called_tool(unit, name, &tool.value.span));
            return Head::Tool(spec);
        }
        (None, Some(llm)) => {
            if let Some(with) = node.entry("with") {
                let problem = wrong(&with.key_span, "`with` gives a tool's arguments");
                unit.report(problem.hint("a model step takes its data through `prompt`"));
            }
            return Head::Model(model::output(unit, &llm.value, file.llm.as_ref()));
        }
        (None, None) => {
            let misspelt =
                node.entries().iter().any(|one| nearest(&one.key, ["tool", "llm"]).is_some());
            if !misspelt && (node.is_null() || matches!(node.kind, Kind::Map(_))) {
                let problem = wrong(&step.key_span, "this step has nothing to do");
                unit.report(problem.hint("give it a `tool` or an `llm`"));
            }
        }
    }
    Head::Tool(None)
}

pub fn compile(
    unit: &mut Unit,
    step: &Entry,
    file: &StepFile,
    head: Head,
    scope: &Scope,
) -> Action {
    match head {
        Head::Tool(spec) => {
            let arguments =
                arguments(unit, &step.value, spec.as_deref(), file.with.is_some(), scope);
            Action::Tool { name: file.tool.clone().unwrap_or_default(), arguments }
        }
        Head::Model(output) => {
            let llm = step.value.get("llm").unwrap_or(&step.value);
            let default_file = ModelFile::default();
            let output = output.unwrap_or(Output::Text);
            Action::Model(Box::new(model::compile(
                unit,
                llm,
                file.llm.as_ref().unwrap_or(&default_file),
                output,
                scope,
            )))
        }
    }
}

/// Compiles and checks the `with` arguments of `call`, a mapping that has a `tool` key.
/// `is_well_formed` says that `with` is present and has the right type.
pub fn arguments(
    unit: &mut Unit,
    call: &Node,
    spec: Option<&ToolSpec>,
    is_well_formed: bool,
    scope: &Scope,
) -> Data {
    let empty = Node { span: call.span_at(&["tool"]), kind: Kind::Map(Vec::new()) };
    let with = call.get("with").filter(|with| !with.is_null()).unwrap_or(&empty);
    let arguments = unit.data(with, scope);
    // A misspelt or malformed `with` is already reported, so do not also report missing arguments.
    let is_attempted = || call.entries().iter().any(|one| nearest(&one.key, ["with"]).is_some());
    if let Some(spec) = spec
        && (is_well_formed || !is_attempted())
    {
        check_arguments(unit, spec, with, &arguments, &empty.span);
    }
    arguments
}

/// Looks up a tool and reports an unknown name. Also returns `None`, with no error, if the tool's
/// MCP server has not listed its tools yet.
pub fn find_tool(unit: &mut Unit, name: &str, span: &Span) -> Option<Arc<ToolSpec>> {
    let config = unit.compiler.config;
    if is_template(name) {
        let problem =
            Problem::new("computed-name", span.clone(), "a tool's name must be written out");
        unit.report(problem.hint("choose between steps with `if`"));
        return None;
    }
    let (server, tool) = split_name(name).unwrap_or_default();
    let found = match (builtin::find_in(name, config), config.servers.get(server)) {
        (Some(tool), _) => Ok(Some(tool.spec().clone())),
        _ if server == "workflow" => {
            unit.compiler.document(tool).map(|one| Some(one?.spec.clone()))
        }
        (_, Some(_)) => match use_server(unit, server, span) {
            Some(tools) => tools.into_iter().find(|spec| spec.name == name).map(Some).ok_or(()),
            None => Ok(None),
        },
        _ => Err(()),
    };
    let Ok(spec) = found else {
        let known: Vec<String> = known_tools(unit)
            .into_iter()
            .chain(
                bundled_names(unit.compiler.generator.names).map(|name| format!("workflow.{name}")),
            )
            .collect();
        let (message, hint) = unknown_tool(name, &known, config);
        unit.report(Problem::new("unknown-tool", span.clone(), message).hint(hint));
        return None;
    };
    spec
}

/// Like [`find_tool`], and also checks that the project's tool policy allows the call.
pub fn called_tool(unit: &mut Unit, name: &str, span: &Span) -> Option<Arc<ToolSpec>> {
    let before = unit.compiler.findings.len();
    let spec = find_tool(unit, name, span);
    let is_reported = unit.compiler.findings.len() != before;
    if !is_reported && let Err(message) = unit.compiler.config.tools.check(name) {
        unit.report(Problem::new("permission", span.clone(), message));
    }
    spec
}

/// Records that the program needs an MCP server, and returns its tools if they have been listed.
pub fn use_server(unit: &mut Unit, server: &str, span: &Span) -> Option<Vec<Arc<ToolSpec>>> {
    let config = unit.compiler.config;
    if let Err(message) = mcp::check_usable(config.servers.get(server)?, config) {
        unit.report(Problem::new(
            "permission",
            span.clone(),
            format!("server `{server}`: {message}"),
        ));
        return None;
    }
    unit.compiler.program.servers.insert(server.to_owned());
    unit.compiler.external.get(server).cloned()
}

pub fn known_tools(unit: &mut Unit) -> Vec<String> {
    let workflows =
        unit.compiler.workflow_names().into_iter().map(|name| format!("workflow.{name}"));
    let external = unit.compiler.external.values().flatten().map(|spec| spec.name.clone());
    builtin::names().map(str::to_owned).chain(workflows).chain(external).collect()
}

fn check_arguments(
    unit: &mut Unit,
    spec: &ToolSpec,
    with: &Node,
    arguments: &Data,
    tool_span: &Span,
) {
    let schema = Schema::new(&spec.input_schema);
    let mut problems = Vec::new();
    Conform::arguments(&mut problems).check(with, schema, &format!("`{}`", spec.name), tool_span);
    let Data::Map(compiled) = arguments else { return unit.report_all(problems) };
    let built_in = builtin::find_in(&spec.name, unit.compiler.config);
    for (Entry { key, value, .. }, (_, data)) in with.entries().iter().zip(compiled) {
        let literals = value.one_or_many().iter().filter(|one| !one.is_null());
        for (one, text) in
            literals.filter_map(|one| Some((one, one.text().filter(|text| !is_template(text))?)))
        {
            let (fence, permissions) = (unit.compiler.fence, &unit.compiler.config.permissions);
            let literal = Literal { argument: key, text, with, fence, permissions };
            if let Some(Err(message)) = built_in.as_ref().map(|tool| (tool.check_literal)(literal))
            {
                problems.push(Problem::new("wrong-value", one.span.clone(), message));
            }
        }
        if let Data::Template(template) = data
            && template.literal().is_none()
            && let Some(sample) =
                template.shape.sample().filter(|one| !schema.property(key).admits(one))
        {
            let (wanted, found) = (schema.property(key).describe(), kind_of(&sample));
            let hint = match sample.is_string() {
                true => {
                    "only a string that is exactly one `{{ expression }}` keeps its value's type"
                }
                false => "pick a field of it, or make text of it with `| tojson` or `| join`",
            };
            let message = format!("`{key}` must be {wanted}, but this gives {found}");
            problems.push(Problem::new("wrong-type", value.span.clone(), message).hint(hint));
        }
    }
    unit.report_all(problems);
}
