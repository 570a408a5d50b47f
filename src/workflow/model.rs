//! Compiles the `llm` mapping of a model step.

use super::action::{arguments, called_tool, find_tool, known_tools, use_server};
use super::compiler::Unit;
use super::definition::ModelFile;
use super::{Batch, Check, ModelStep, user_schema};
use crate::agent::{ModelRules, Output, RuleLevels};
use crate::config::FILE_NAME;
use crate::finding::Finding;
use crate::template::{Scope, Shape, Template};
use crate::text::format::suggest;
use crate::text::glob::name_matches;
use crate::text::schema::{Schema, Validator};
use crate::text::yaml::{self, Kind, Node};
use crate::text::{Problem, Span};
use crate::tools::mcp;
use crate::workspace::path;

const DEFAULT_ATTEMPTS: u32 = 3;
const DEFAULT_MAX_TOOL_CALLS: u32 = 20;

/// The output format that the step asks the model for, or `None` after an error.
pub fn output(unit: &mut Unit, llm: &Node, file: Option<&ModelFile>) -> Option<Output> {
    let levels = rule_levels(unit, llm, file);
    let Some(node) = llm.get("output") else { return file.map(|_| Output::Text) };
    file?.output.as_ref()?;
    let mut problems = Vec::new();
    let output = match node.text() {
        None => user_schema::compile(node, &mut problems).map(Output::Json),
        Some("findings") => Output::findings(levels).ok(),
        Some(path) => schema_file(unit, path, &node.span).map(Output::Json),
    };
    unit.report_all(problems);
    output
}

/// The step's `rules`, which are empty if it has none.
fn rule_levels(unit: &mut Unit, llm: &Node, file: Option<&ModelFile>) -> RuleLevels {
    let (Some(entry), Some(levels)) =
        (llm.entry("rules"), file.and_then(|file| file.rules.as_ref()))
    else {
        return RuleLevels::new();
    };
    if llm.get("output").and_then(Node::text) != Some("findings") {
        let problem = Problem::new("step-kind", entry.key_span.clone(), "`rules` are for findings");
        unit.report(problem.hint("add `output: findings`, or remove `rules`"));
    } else if entry.value.entries().is_empty() {
        let message = "with no rule, the model could report nothing";
        let problem = Problem::new("wrong-value", entry.key_span.clone(), message);
        unit.report(problem.hint("give each rule a level, as in `review/vague: warning`"));
    }
    for rule in entry.value.entries() {
        if rule.key.is_empty() || rule.key.contains(char::is_whitespace) {
            let message = "a rule's name is one word, with no spaces";
            let problem = Problem::new("name", rule.key_span.clone(), message);
            unit.report(problem.hint("write it as `review/vague`, and explain it in the prompt"));
        }
    }
    levels.clone()
}

/// Compiles a model's name, and checks it if it is written out.
fn model_name(unit: &mut Unit, node: &Node, scope: &Scope) -> Template {
    let model = unit.text(node, scope);
    if let Some(Err((message, hint))) =
        model.literal().map(|name| unit.compiler.config.model_name(name))
    {
        unit.report(Problem::new("model", node.span.clone(), message).hint(hint));
    }
    model
}

fn schema_file(unit: &mut Unit, written: &str, span: &Span) -> Option<Validator> {
    let source = match path::normalize(written).and_then(|path| unit.compiler.disk.source(&path)) {
        Ok(Some(source)) => source,
        missing => {
            let why = missing
                .err()
                .map_or_else(|| format!("there is no file `{written}`"), |error| error.to_string());
            let hint = "`output` is `findings`, a JSON Schema, or a schema's path from the project's root; \
                        leave it out for text";
            unit.report(Problem::new("schema", span.clone(), why).hint(hint));
            return None;
        }
    };
    let (node, mut problems) = yaml::parse(&source.text);
    if node.is_null() {
        problems.push(Problem::new("schema", 0..0, "this schema is empty"));
    }
    let validator =
        if problems.is_empty() { user_schema::compile(&node, &mut problems) } else { None };
    let findings = problems.into_iter().map(|one| Finding::from_problem("workflow", &source, one));
    unit.compiler.findings.extend(findings);
    validator
}

pub fn compile(
    unit: &mut Unit,
    llm: &Node,
    file: &ModelFile,
    output: Output,
    scope: &Scope,
) -> ModelStep {
    let absent = Node { span: llm.span.clone(), kind: Kind::Invalid };
    let prompt = unit.text(llm.get("prompt").unwrap_or(&absent), scope);
    let system = file.system.as_ref().and(llm.get("system")).map(|node| unit.text(node, scope));
    let model = file.model.as_ref().and(llm.get("model")).map(|node| model_name(unit, node, scope));
    let fallback = file.fallback.as_ref().and(llm.get("fallback"));
    let fallback = fallback.into_iter().flat_map(Node::one_or_many);
    let fallback = fallback.map(|node| model_name(unit, node, scope)).collect();
    for node in file.tools.as_ref().and(llm.get("tools")).into_iter().flat_map(Node::one_or_many) {
        if node.is_null() {
            continue;
        }
        match node.text() {
            Some(pattern) if pattern.contains('*') => check_pattern(unit, pattern, &node.span),
            Some(name) => drop(find_tool(unit, name, &node.span)),
            None => {}
        }
    }
    if let Some(agent) = &file.agent {
        check_agent(unit, agent, file.tools.is_none(), &llm.span_at(&["agent"]));
    }
    let check = file.check.as_ref().zip(llm.get("check")).map(|(check, node)| {
        let spec = called_tool(unit, &check.tool, &node.span_at(&["tool"]));
        let mut scope = scope.clone();
        scope.names.insert(0, ("output".into(), Shape::of(Schema::new(&output.result_schema()))));
        Check {
            tool: check.tool.clone(),
            arguments: arguments(unit, node, spec.as_deref(), check.with.is_some(), &scope),
        }
    });
    let batch = file.batch.as_ref().and(llm.get("batch")).and_then(|node| {
        let (path, tokens) = (node.get("path")?, node.get("tokens")?);
        Some(Batch { path: unit.text(path, scope), tokens: unit.data(tokens, scope) })
    });
    let listed = file.tools.as_ref().map(|tools| tools.as_slice().to_vec());
    let rules = ModelRules {
        // Without a list, an agent may use all of its tools and a plain step may use none.
        tools: if listed.is_none() && file.agent.is_none() { Some(Vec::new()) } else { listed },
        tool_mode: file.tool_mode,
        output,
        attempts: file.attempts.unwrap_or(DEFAULT_ATTEMPTS),
        max_tool_calls: file.max_tool_calls.unwrap_or(DEFAULT_MAX_TOOL_CALLS),
        settings: file.settings.clone(),
    };
    ModelStep { prompt, system, model, fallback, agent: file.agent.clone(), check, batch, rules }
}

/// Reports the keys of `step` that do not go with its `batch`.
pub fn check_batch(unit: &mut Unit, step: &Node) {
    let Some((llm, batch)) = step.get("llm").and_then(|llm| Some((llm, llm.entry("batch")?)))
    else {
        return;
    };
    if step.get("for_each").is_none() || llm.get("output").and_then(Node::text) != Some("findings")
    {
        let problem = Problem::new(
            "step-kind",
            batch.key_span.clone(),
            "`batch` shares out findings among items",
        );
        unit.report(problem.hint("the step needs `for_each` and `output: findings`"));
    }
    let own = ["tools", "agent", "check"].into_iter().filter_map(|key| llm.entry(key));
    let of_step = ["repeat", "sequential", "approve", "once", "generates"]
        .into_iter()
        .filter_map(|key| step.entry(key));
    for entry in own.chain(of_step) {
        let message =
            format!("`{}` works on one item, and `batch` asks about several at once", entry.key);
        unit.report(
            Problem::new("step-kind", entry.key_span.clone(), message).hint("remove one of them"),
        );
    }
}

fn check_agent(unit: &mut Unit, agent: &str, gets_all_tools: bool, span: &Span) {
    let agents = &unit.compiler.config.agents;
    if !agents.contains_key(agent) {
        let hint = if agents.is_empty() {
            format!("add it under `agents` in {FILE_NAME}")
        } else {
            suggest(agent, agents.keys())
        };
        unit.report(
            Problem::new("unknown-agent", span.clone(), format!("there is no agent `{agent}`"))
                .hint(hint),
        );
    } else if gets_all_tools {
        check_pattern(unit, "*", span);
    }
}

/// Reports a tool pattern that cannot match any tool, and queues the workflows that it matches.
fn check_pattern(unit: &mut Unit, pattern: &str, span: &Span) {
    let config = unit.compiler.config;
    let mut may_match = false;
    for server in config.servers.keys().filter(|server| mcp::is_wanted(pattern, server, config)) {
        may_match |= use_server(unit, server, span).is_none();
    }
    let known = known_tools(unit);
    for name in
        known.iter().filter(|name| name_matches(pattern, name) && config.tools.check(name).is_ok())
    {
        may_match = true;
        if let Some(workflow) = name.strip_prefix("workflow.") {
            // The workflow exists, as its name was listed, and `document` reports an unreadable
            // file.
            let _ = unit.compiler.document(workflow);
        }
    }
    if !may_match {
        let message = format!("no tool that the project allows matches `{pattern}`");
        unit.report(
            Problem::new("unknown-tool", span.clone(), message)
                .hint("`specloom tools list` shows them"),
        );
    }
}
