//! Compiles a `let`, of a workflow or of a step.

use super::compiler::Unit;
use super::document::is_name;
use crate::template::{Binding, Scope};
use crate::text::Problem;
use crate::text::yaml::{Entry, Node};

/// Names that templates have in some places, and those that Jinja reads as its own words.
const RESERVED: [&str; 19] = [
    "item",
    "index",
    "loop",
    "output",
    "true",
    "false",
    "none",
    "True",
    "False",
    "None",
    "and",
    "or",
    "not",
    "in",
    "is",
    "range",
    "dict",
    "namespace",
    "fail",
];

/// Compiles the `let` of `owner`, and adds its names to `scope`.
pub fn compile(unit: &mut Unit, owner: &Node, scope: &mut Scope) -> Vec<Binding> {
    let entries = owner.get("let").map_or(&[][..], Node::entries);
    let too_early = |entry: &Entry| {
        (entry.key.clone(), "a value of `let` may use only the ones before it".to_owned())
    };
    scope.absent.extend(entries.iter().map(too_early));
    let mut bindings = Vec::new();
    for entry in entries {
        let data = unit.data(&entry.value, scope);
        if !check_name(unit, entry, "a value", scope) {
            continue;
        }
        let (name, uses) = (entry.key.clone(), data.uses());
        scope.names.push((name.clone(), data.shape()));
        scope.bindings.push((name.clone(), uses.clone()));
        bindings.push(Binding { name, data, uses });
    }
    bindings
}

/// Whether the entry's key can name `what` in templates. If it cannot, that is reported.
pub fn check_name(unit: &mut Unit, entry: &Entry, what: &str, scope: &Scope) -> bool {
    let name = entry.key.as_str();
    let hint = if !is_name(name) || name.starts_with(|c: char| c.is_ascii_digit()) {
        "a name is letters, digits and `_`, and does not start with a digit"
    } else if scope.has(name) || RESERVED.contains(&name) {
        "that name has a meaning here already; choose another"
    } else {
        return true;
    };
    let message = format!("{what} cannot be called `{name}`");
    unit.report(Problem::new("name", entry.key_span.clone(), message).hint(hint));
    false
}
