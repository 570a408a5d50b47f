//! Compiles the keys that every step can have, such as `if`, `repeat` and `timeout`.

use std::time::Duration;

use super::action::{self, Head};
use super::compiler::Unit;
use super::definition::StepFile;
use super::{Approval, Repeat, Step, bindings, each, model};
use crate::event::Status;
use crate::template::{Data, Role, Scope, Shape, Template};
use crate::text::Problem;
use crate::text::glob::Globs;
use crate::text::yaml::{Entry, Node, is_template};
use crate::tools::builtin;

pub const DEFAULT_TIMEOUT: Duration = Duration::from_secs(10 * 60);

/// The shape of `steps.ID`.
pub fn shape(step: &Entry, head: &Head) -> Shape {
    let output = head.shape(&step.value);
    let status = Shape::Choice(
        [Status::Ok, Status::Failed, Status::Skipped].map(|one| one.name().to_owned()).into(),
    );
    let result_fields = |output, text| {
        let files = step.value.get("generates").map(|_| ("files", Shape::list(Shape::Text)));
        [("output", output), ("text", text), ("status", status.clone()), ("error", Shape::Text)]
            .into_iter()
            .chain(files)
    };
    if step.value.get("for_each").is_none() {
        return Shape::record(Role::Data, result_fields(output, Shape::Text));
    }
    let result = Shape::record(
        Role::Data,
        result_fields(output.clone(), Shape::Text).chain([("item", each::item_shape(&step.value))]),
    );
    let results = ("results", Shape::list(result));
    Shape::record(
        Role::Data,
        result_fields(Shape::list(output), Shape::list(Shape::Text)).chain([results]),
    )
}

pub fn compile(
    unit: &mut Unit,
    step: &Entry,
    line: usize,
    file: &StepFile,
    head: Head,
    outer: &Scope,
) -> Step {
    let node = &step.value;
    let mut scope = outer.clone();
    let output = head.shape(node);
    if node.get("repeat").is_some() {
        if scope.has("previous") {
            let message =
                "`repeat` needs the name `previous`, which the workflow's `let` has taken";
            let problem = Problem::new("name", node.span_at(&["repeat"]), message);
            unit.report(problem.hint("give that value another name"));
        }
        scope.names.push(("previous".into(), output.clone()));
        scope.has_previous = true;
    }
    let each = each::compile(unit, node, file, &mut scope);
    let bindings = bindings::compile(unit, node, &mut scope);
    model::check_batch(unit, node);
    let action = action::compile(unit, step, file, head, &scope);
    let mut step = Step {
        id: step.key.clone(),
        line,
        description: file.description.clone(),
        action,
        condition: file
            .r#if
            .as_ref()
            .and(node.get("if"))
            .map(|node| condition(unit, "if", node, &scope)),
        bindings,
        each,
        repeat: repeat(unit, node, file, output, &scope),
        is_served: file
            .tool
            .as_ref()
            .is_some_and(|name| builtin::is_shadowed(name, unit.compiler.config)),
        always: file.always.unwrap_or(false),
        retry: file.retry.unwrap_or(0),
        timeout: file.timeout.as_ref().and_then(|written| timeout(unit, node, written)),
        on_error: file.on_error.unwrap_or_default(),
        approval: approval(unit, node, file, &scope),
        once: file.once.as_ref().and(node.get("once")).map(|key| once(unit, key, node, &scope)),
        generates: file
            .generates
            .as_ref()
            .and(node.get("generates"))
            .map(|globs| generates(unit, globs, node, &scope)),
        report: file.report.unwrap_or(true),
    };
    // A call to a workflow gets no default timeout: each of its steps has one, and there may be
    // many.
    if step.callee().is_none() {
        step.timeout = step.timeout.or(Some(DEFAULT_TIMEOUT));
    }
    step
}

fn repeat(
    unit: &mut Unit,
    step: &Node,
    file: &StepFile,
    output: Shape,
    scope: &Scope,
) -> Option<Repeat> {
    let node = step.get("repeat")?;
    for entry in ["once", "generates"].iter().filter_map(|key| step.entry(key)) {
        let message =
            format!("`{}` would keep the first round's result for every round", entry.key);
        let hint = "move the `repeat` step into a workflow of its own, and call that from here";
        unit.report(Problem::new("step-kind", entry.key_span.clone(), message).hint(hint));
    }
    let mut scope = scope.clone();
    scope.names.insert(0, ("output".into(), output));
    let until = condition(unit, "until", node.get("until")?, &scope);
    Some(Repeat { until, max: file.repeat.as_ref()?.max })
}

/// Compiles the expression of `key`, which must be true or false.
fn condition(unit: &mut Unit, key: &str, node: &Node, scope: &Scope) -> Template {
    let condition = unit.expression(node, scope);
    if matches!(condition.shape, Shape::Text | Shape::Choice(_)) {
        let message = format!("`{key}` gives text, and even \"false\" would pass");
        let problem = Problem::new("wrong-type", node.span.clone(), message);
        unit.report(problem.hint("compare it, as in `x == 'yes'` or `x is not none`"));
    }
    condition
}

fn once(unit: &mut Unit, key: &Node, step: &Node, scope: &Scope) -> Template {
    let template = unit.text(key, scope);
    check_per_item(unit, "once", key, step, template.uses.item);
    template
}

fn generates(unit: &mut Unit, globs: &Node, step: &Node, scope: &Scope) -> Data {
    for node in globs.one_or_many() {
        if let Some(Err(message)) =
            node.text().filter(|text| !is_template(text)).map(|text| Globs::new([text]))
        {
            unit.report(Problem::new("wrong-value", node.span.clone(), message));
        }
    }
    let data = unit.data(globs, scope);
    check_per_item(unit, "generates", globs, step, data.uses().item);
    data
}

/// Reports a `once` or `generates` value that all items share, as only the first item would run.
fn check_per_item(unit: &mut Unit, key: &str, value: &Node, step: &Node, uses_item: bool) {
    if step.get("for_each").is_some() && !uses_item {
        let problem = Problem::new(
            "wrong-value",
            value.span.clone(),
            format!("`{key}` is the same for every item"),
        );
        unit.report(problem.hint("make it mention the item"));
    }
}

fn timeout(unit: &mut Unit, node: &Node, written: &str) -> Option<Duration> {
    let timeout = humantime::parse_duration(written).ok().filter(|timeout| !timeout.is_zero());
    if timeout.is_none() {
        let message = format!("`{written}` is not a length of time");
        let problem = Problem::new("wrong-value", node.span_at(&["timeout"]), message);
        unit.report(
            problem
                .hint("write a number above 0 with its unit, such as `500ms`, `30s`, `5m` or `1h`"),
        );
    }
    timeout
}

fn approval(unit: &mut Unit, step: &Node, file: &StepFile, scope: &Scope) -> Option<Approval> {
    let (value, node) = (file.approve.as_ref()?, step.get("approve")?);
    if value.as_str().is_some_and(|text| ["yes", "no", "on", "off"].contains(&text)) {
        let problem =
            Problem::new("wrong-value", node.span.clone(), format!("in YAML 1.2, {value} is text"));
        unit.report(problem.hint("write `true`, `false`, or the question to ask"));
    }
    let question = value.is_string().then(|| unit.text(node, scope));
    (*value != false).then_some(Approval { question })
}
