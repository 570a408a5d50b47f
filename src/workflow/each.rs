//! `for_each`: compiles a step's loops, and works out their items.

use super::bindings;
use super::compiler::Unit;
use super::definition::StepFile;
use super::document::is_name;
use crate::template::{
    self, Context, Data, RenderError, Role, Scope, Shape, Template, Uses, Value,
};
use crate::text::Problem;
use crate::text::format::{nearest, quoted_list};
use crate::text::schema::{Schema, kind_of};
use crate::text::yaml::{Kind, Node};

const MAX_ITEMS: usize = 1_000_000;

/// A step's `for_each`.
pub struct Each {
    /// Outermost first.
    loops: Vec<Loop>,
    /// Whether it is written as a mapping. An item is then a mapping of the loops' names.
    pub is_mapping: bool,
    pub concurrency: Option<usize>,
    pub sequential: bool,
}

struct Loop {
    /// What templates call the current element.
    name: String,
    list: ItemList,
}

enum ItemList {
    Written(Data),
    Computed(Template),
}

impl Each {
    /// All that the lists use, other than each other's elements.
    pub fn uses(&self) -> Uses {
        let mut uses = Uses::default();
        for one in &self.loops {
            match &one.list {
                ItemList::Written(list) => uses.add(&list.uses()),
                ItemList::Computed(list) => uses.add(&list.uses),
            }
        }
        Uses { item: false, ..uses }
    }

    /// The items in order. The last loop changes fastest.
    pub fn items(&self, context: &Context) -> Result<Vec<Value>, RenderError> {
        let mut items = Vec::new();
        self.collect(context, &mut Vec::new(), &mut items)?;
        Ok(items)
    }

    /// Adds the items that start with the elements `chosen`, which `context` has under their names.
    fn collect(
        &self,
        context: &Context,
        chosen: &mut Vec<Value>,
        items: &mut Vec<Value>,
    ) -> Result<(), RenderError> {
        let Loop { name, list } = &self.loops[chosen.len()];
        for element in list.elements(context)? {
            chosen.push(element.clone());
            if chosen.len() < self.loops.len() {
                self.collect(&context.with(name, element), chosen, items)?;
            } else if items.len() == MAX_ITEMS {
                return Err(format!("`for_each` is past the limit of {MAX_ITEMS} items").into());
            } else if self.is_mapping {
                let names = self.loops.iter().map(|one| one.name.as_str());
                items.push(Value::from_pairs(names.zip(chosen.iter().cloned())));
            } else {
                items.push(element);
            }
            chosen.pop();
        }
        Ok(())
    }

    /// The element of each loop that `item` stands for, under the loop's name.
    pub fn elements<'a>(&'a self, item: &'a Value) -> impl Iterator<Item = (&'a str, Value)> {
        self.loops.iter().map(|Loop { name, .. }| match self.is_mapping {
            true => (name.as_str(), item.get_attr(name).unwrap_or_default()),
            false => (name.as_str(), item.clone()),
        })
    }
}

impl ItemList {
    fn elements(&self, context: &Context) -> Result<Vec<Value>, RenderError> {
        let list = match self {
            Self::Written(list) => {
                let list = template::from_json(&list.render(context, Schema::ANY)?);
                return Ok(template::items_of(&list)?);
            }
            Self::Computed(list) => list,
        };
        let values =
            template::items_of(&list.value(context)?).map_err(|why| list.about_value(&why))?;
        match values.iter().position(Value::is_undefined) {
            Some(index) => {
                Err(list.about_value(&format!("item {index} is undefined; check the names")))
            }
            None => Ok(values),
        }
    }
}

/// The shape of `item` in the step's `results`.
pub fn item_shape(step: &Node) -> Shape {
    match step.get("for_each").map(|node| &node.kind) {
        Some(Kind::Map(loops)) => {
            Shape::record(Role::Data, loops.iter().map(|one| (&one.key, Shape::Any)))
        }
        _ => Shape::Any,
    }
}

/// Compiles `for_each`. The item is added to `scope` even if the list is wrong, so that uses of the
/// item raise no more errors.
pub fn compile(unit: &mut Unit, step: &Node, file: &StepFile, scope: &mut Scope) -> Option<Each> {
    let has_for_each = step.entries().iter().any(|one| nearest(&one.key, ["for_each"]).is_some());
    // A misspelt `for_each` counts too, as it is already reported.
    if !has_for_each {
        for entry in ["as", "concurrency", "sequential"].iter().filter_map(|key| step.entry(key)) {
            let message = format!("`{}` has no meaning without `for_each`", entry.key);
            unit.report(Problem::new("step-kind", entry.key_span.clone(), message));
        }
        return None;
    }
    let sequential = file.sequential.unwrap_or(false);
    if sequential && file.concurrency.is_some_and(|limit| limit > 1) {
        let message = "`sequential` items run one at a time";
        let problem = Problem::new("step-kind", step.span_at(&["concurrency"]), message);
        unit.report(problem.hint("remove `concurrency` or `sequential`"));
    }
    let written = file.for_each.as_ref().and(step.get("for_each"));
    let is_mapping = written.is_some_and(|node| matches!(node.kind, Kind::Map(_)));
    let lists = match written {
        Some(mapping) if is_mapping => named_lists(unit, step, mapping, scope),
        _ => vec![(item_name(unit, step, file, scope), written)],
    };
    let names: Vec<&str> = lists.iter().map(|(name, _)| name.as_str()).collect();
    let mut for_lists = scope_of_lists(unit, step, &names, scope);
    if is_mapping {
        let why = format!("this step's loops are called {}", quoted_list(&names));
        scope.absent.push(("item".into(), why));
    }
    let mut loops = Vec::new();
    for (name, node) in lists {
        let list = node.map(|node| item_list(unit, node, &for_lists));
        let shape = match &list {
            Some(ItemList::Computed(list)) => list.shape.item(),
            _ => Shape::Any,
        };
        for scope in [&mut for_lists, &mut *scope] {
            scope.names.push((name.clone(), shape.clone()));
            scope.per_item.push(name.clone());
        }
        loops.extend(list.map(|list| Loop { name, list }));
    }
    scope.names.push(("index".into(), Shape::Any));
    scope.per_item.push("index".into());
    let each = Each { loops, is_mapping, concurrency: file.concurrency, sequential };
    (!each.loops.is_empty()).then_some(each)
}

fn named_lists<'n>(
    unit: &mut Unit,
    step: &Node,
    mapping: &'n Node,
    scope: &Scope,
) -> Vec<(String, Option<&'n Node>)> {
    if let Some(entry) = step.entry("as") {
        let message = "the keys of this `for_each` name its items already";
        unit.report(Problem::new("step-kind", entry.key_span.clone(), message).hint("remove `as`"));
    }
    if mapping.entries().is_empty() {
        let problem = Problem::new("wrong-value", mapping.span.clone(), "`for_each` has no loop");
        unit.report(
            problem.hint("give each loop a name and a list, as in `spec: steps.specs.output`"),
        );
    }
    let mut lists = Vec::new();
    for entry in mapping.entries() {
        if entry.key == "item" || bindings::check_name(unit, entry, "a loop", scope) {
            lists.push((entry.key.clone(), Some(&entry.value)));
        }
    }
    lists
}

fn item_name(unit: &mut Unit, step: &Node, file: &StepFile, scope: &Scope) -> String {
    let name = file.r#as.clone().unwrap_or_else(|| "item".into());
    let is_taken = name == "index" || name == "loop" || scope.has(&name);
    if is_taken || !is_name(&name) || name.starts_with(|c: char| c.is_ascii_digit()) {
        let message = format!("an item cannot be called `{name}`");
        let problem = Problem::new("name", step.span_at(&["as"]), message);
        unit.report(problem.hint("choose a free name of letters, digits and `_`, such as `spec`"));
        return "item".into();
    }
    name
}

/// The scope of the lists: `outer`, and those values of the step's `let` that do not use the item.
fn scope_of_lists(unit: &mut Unit, step: &Node, loops: &[&str], outer: &Scope) -> Scope {
    let mut scope = outer.clone();
    let too_early = "a loop may use only the ones before it";
    scope.absent.extend(loops.iter().map(|name| ((*name).to_owned(), too_early.to_owned())));
    if step.get("let").is_none() {
        return scope;
    }
    let mut trial = outer.clone();
    trial.per_item = loops.iter().chain(&["index"]).map(ToString::to_string).collect();
    trial.names.extend(trial.per_item.iter().map(|name| (name.clone(), Shape::Any)));
    // The `let` is compiled again when the item's shape is known, and its errors are reported then.
    let reported = unit.compiler.findings.len();
    let bindings = bindings::compile(unit, step, &mut trial);
    unit.compiler.findings.truncate(reported);
    for binding in bindings {
        if binding.uses.item {
            let why = "it depends on the item, so it cannot say what the items are";
            scope.absent.push((binding.name, why.into()));
        } else {
            scope.names.push((binding.name.clone(), binding.data.shape()));
            scope.bindings.push((binding.name, binding.uses));
        }
    }
    scope
}

fn item_list(unit: &mut Unit, node: &Node, scope: &Scope) -> ItemList {
    let not_a_list = |found: &str| {
        let message = format!("`for_each` needs a list, but this gives {found}");
        Problem::new("wrong-type", node.span.clone(), message)
    };
    if matches!(node.kind, Kind::Map(_)) || node.is_null() {
        let found = if node.is_null() { "nothing" } else { "a mapping" };
        unit.report(not_a_list(found).hint("write a list, or an expression that gives one"));
    }
    if node.text().is_none() || node.is_null() {
        return ItemList::Written(unit.data(node, scope));
    }
    let list = unit.expression(node, scope);
    if let Some(sample) = list.shape.sample().filter(|sample| !sample.is_array()) {
        let hint = match &list.shape {
            Shape::Fields(record) if record.fields.contains_key("output") => "add `.output`",
            Shape::Fields(_) => "pick the field that holds the list, or take `| items`",
            _ => "`| lines`, `| split` or `| from_json` makes a list of it",
        };
        unit.report(not_a_list(kind_of(&sample)).hint(hint));
    }
    ItemList::Computed(list)
}
