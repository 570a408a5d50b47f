//! Compiles the keys that every step can have, such as `if`, `for_each` and `timeout`.

use std::time::Duration;

use super::action::{self, Head};
use super::compiler::Unit;
use super::definition::StepFile;
use super::document::is_name;
use super::{Approval, Each, ItemList, Step};
use crate::event::Status;
use crate::template::{Data, Role, Scope, Shape, Template};
use crate::text::Problem;
use crate::text::format::nearest;
use crate::text::glob::Globs;
use crate::text::schema::kind_of;
use crate::text::yaml::{Entry, Kind, Node, is_template};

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
        result_fields(output.clone(), Shape::Text).chain([("item", Shape::Any)]),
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
    let each = each(unit, node, file, &mut scope);
    let action = action::compile(unit, step, file, head, &scope);
    let mut step = Step {
        id: step.key.clone(),
        line,
        description: file.description.clone(),
        action,
        condition: file.r#if.as_ref().and(node.get("if")).map(|node| condition(unit, node, &scope)),
        each,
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

/// Compiles `for_each`. The item is added to `scope` even if the list is wrong, so that uses of the
/// item raise no more errors.
fn each(unit: &mut Unit, node: &Node, file: &StepFile, scope: &mut Scope) -> Option<Each> {
    let has_for_each = node.entries().iter().any(|one| nearest(&one.key, ["for_each"]).is_some());
    // A misspelt `for_each` counts too, as it is already reported.
    if !has_for_each {
        for entry in ["as", "concurrency", "sequential"].iter().filter_map(|key| node.entry(key)) {
            let message = format!("`{}` has no meaning without `for_each`", entry.key);
            unit.report(Problem::new("step-kind", entry.key_span.clone(), message));
        }
        return None;
    }
    let sequential = file.sequential.unwrap_or(false);
    if sequential && file.concurrency.is_some_and(|limit| limit > 1) {
        let message = "`sequential` items run one at a time";
        let problem = Problem::new("step-kind", node.span_at(&["concurrency"]), message);
        unit.report(problem.hint("remove `concurrency` or `sequential`"));
    }
    let mut name = file.r#as.clone().unwrap_or_else(|| "item".into());
    let is_taken =
        name == "index" || name == "loop" || scope.names.iter().any(|(known, _)| *known == name);
    if is_taken || !is_name(&name) || name.starts_with(|c: char| c.is_ascii_digit()) {
        let problem = Problem::new(
            "name",
            node.span_at(&["as"]),
            format!("an item cannot be called `{name}`"),
        );
        unit.report(problem.hint("choose a free name of letters, digits and `_`, such as `spec`"));
        name = "item".into();
    }
    let list =
        file.for_each.as_ref().and(node.get("for_each")).map(|list| item_list(unit, list, scope));
    let item = match &list {
        Some(ItemList::Computed(list)) => list.shape.item(),
        _ => Shape::Any,
    };
    scope.names.extend([(name.clone(), item), ("index".into(), Shape::Any)]);
    scope.per_item = vec![name.clone(), "index".into()];
    Some(Each { list: list?, name, concurrency: file.concurrency, sequential })
}

fn item_list(unit: &mut Unit, node: &Node, scope: &Scope) -> ItemList {
    if matches!(node.kind, Kind::List(_)) {
        return ItemList::Written(unit.data(node, scope));
    }
    let list = unit.expression(node, scope);
    if let Some(sample) = list.shape.sample().filter(|sample| !sample.is_array()) {
        let hint = match &list.shape {
            Shape::Fields(record) if record.fields.contains_key("output") => "add `.output`",
            Shape::Fields(_) => "pick the field that holds the list, or take `| items`",
            _ => "`| lines`, `| split` or `| from_json` makes a list of it",
        };
        let message = format!("`for_each` needs a list, but this gives {}", kind_of(&sample));
        unit.report(Problem::new("wrong-type", node.span.clone(), message).hint(hint));
    }
    ItemList::Computed(list)
}

fn condition(unit: &mut Unit, node: &Node, scope: &Scope) -> Template {
    let condition = unit.expression(node, scope);
    if matches!(condition.shape, Shape::Text | Shape::Choice(_)) {
        let problem = Problem::new(
            "wrong-type",
            node.span.clone(),
            "`if` gives text, and even \"false\" would pass",
        );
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
