use std::mem;

use minijinja::machinery::ast::{BinOpKind, Call, CallArg, Expr};

use super::{Analysis, constant, ending, range};
use crate::config::FILE_NAME;
use crate::template::{Role, Shape};
use crate::text::format::suggest;
use crate::text::{Problem, Span};

const FUNCTIONS: [&str; 4] = ["range", "dict", "namespace", "fail"];

impl Analysis<'_> {
    /// Checks an expression whose whole value is used.
    pub(super) fn value(&mut self, expression: &Expr) -> Shape {
        let shape = self.shape(expression);
        if shape.is_steps() {
            let message = "a step must be named outright, so that it can be run first";
            let problem = Problem::new("computed-name", range(expression.span()), message);
            self.report(problem.hint("write `steps.ID`"));
            return Shape::Any;
        }
        shape
    }

    pub(super) fn values<'e, 's: 'e>(&mut self, all: impl IntoIterator<Item = &'e Expr<'s>>) {
        all.into_iter().for_each(|expression| drop(self.value(expression)));
    }

    pub(super) fn arguments(&mut self, arguments: &[CallArg]) {
        self.values(arguments.iter().map(|argument| match argument {
            CallArg::Pos(value)
            | CallArg::Kwarg(_, value)
            | CallArg::PosSplat(value)
            | CallArg::KwargSplat(value) => value,
        }));
    }

    pub(super) fn leniently<T>(&mut self, walk: impl FnOnce(&mut Self) -> T) -> T {
        let outer = mem::replace(&mut self.lenient, true);
        let result = walk(self);
        self.lenient = outer;
        result
    }

    fn shape(&mut self, expression: &Expr) -> Shape {
        match expression {
            Expr::Var(name) => return self.name(name.id, range(name.span())),
            Expr::GetAttr(field) => {
                let owner = self.shape(&field.expr);
                let span = ending(field.span(), field.name);
                return self.field(&owner, dotted(&field.expr).as_deref(), field.name, span);
            }
            Expr::GetItem(index) => {
                let key = &index.subscript_expr;
                let Some(name) = constant(key).and_then(|key| key.to_str()) else {
                    self.value(key);
                    return self.value(&index.expr).item();
                };
                let owner = self.shape(&index.expr);
                return self.field(
                    &owner,
                    dotted(&index.expr).as_deref(),
                    &name,
                    range(key.span()),
                );
            }
            Expr::Slice(slice) => {
                self.values([&slice.start, &slice.stop, &slice.step].into_iter().flatten());
                return self.value(&slice.expr);
            }
            Expr::Filter(filter) => return self.filter(filter),
            Expr::Test(test) => self.test(test),
            Expr::Call(call) => self.call(call),
            Expr::BinOp(pair) => {
                self.unit.rewrites.note_operation(pair, range(pair.span()));
                let (left, right) = (self.value(&pair.left), self.value(&pair.right));
                if matches!(pair.op, BinOpKind::Eq | BinOpKind::Ne | BinOpKind::In) {
                    self.compare(&left, &pair.right);
                }
                if matches!(pair.op, BinOpKind::Eq | BinOpKind::Ne) {
                    self.compare(&right, &pair.left);
                }
            }
            Expr::UnaryOp(unary) => self.values([&unary.expr]),
            Expr::Compare(chain) => {
                self.values([&chain.expr].into_iter().chain(chain.ops.iter().map(|op| &op.expr)));
            }
            Expr::IfExpr(choice) => {
                self.values([&choice.test_expr, &choice.true_expr]);
                self.values(&choice.false_expr);
            }
            Expr::List(list) => self.literal(list.items.iter(), range(list.span())),
            Expr::Tuple(tuple) => self.literal(tuple.items.iter(), range(tuple.span())),
            Expr::Map(map) => self.literal(map.keys.iter().chain(&map.values), range(map.span())),
            Expr::Const(_) => {}
        }
        Shape::Any
    }

    fn literal<'e, 's: 'e>(
        &mut self,
        parts: impl Iterator<Item = &'e Expr<'s>> + Clone,
        span: Span,
    ) {
        if !parts.clone().all(|part| matches!(part, Expr::Const(_))) {
            self.unit.rewrites.note_literal(span);
        }
        self.values(parts);
    }

    /// A comparison with a misspelt choice would be false for ever, and its step never run.
    pub(super) fn compare(&mut self, shape: &Shape, other: &Expr) {
        let Shape::Choice(choices) = shape else { return };
        let literals = if let Expr::List(list) = other {
            &list.items[..]
        } else {
            std::slice::from_ref(other)
        };
        for literal in literals {
            if let Some(text) = constant(literal).and_then(|value| value.to_str())
                && !choices.iter().any(|one| **one == *text)
            {
                let problem = Problem::new(
                    "wrong-value",
                    range(literal.span()),
                    format!("this value is never `{text}`"),
                );
                self.report(problem.hint(suggest(&text, choices.iter())));
            }
        }
    }

    pub(super) fn call(&mut self, call: &Call) {
        match &call.expr {
            Expr::GetAttr(method) => {
                if !matches!(self.value(&method.expr), Shape::Code) {
                    self.unknown_method(method.name, ending(method.span(), method.name));
                }
            }
            callee => drop(self.value(callee)),
        }
        self.arguments(&call.args);
    }

    pub(super) fn local(&self, name: &str) -> Option<&Shape> {
        self.locals.iter().rev().find(|(local, _)| local == name).map(|(_, shape)| shape)
    }

    fn name(&mut self, name: &str, span: Span) -> Shape {
        if let Some(shape) = self.local(name) {
            return shape.clone();
        }
        if let Some((_, shape)) = self.scope.names.iter().find(|(known, _)| known == name) {
            self.uses.item |= self.scope.per_item.iter().any(|known| known == name);
            self.uses.previous |= self.scope.has_previous && name == "previous";
            self.uses.model |= name == "model";
            if let Some((_, uses)) = self.scope.bindings.iter().find(|(known, _)| known == name) {
                self.uses.add(uses);
                self.uses.bindings.insert(name.to_owned());
            }
            self.uses.whole_env += usize::from(name == "env");
            return shape.clone();
        }
        if !FUNCTIONS.contains(&name) && !self.lenient && !self.tested.contains(name) {
            let problem = Problem::new("unknown-name", span, format!("`{name}` is not defined"));
            self.report(problem.hint(self.name_hint(name)));
        }
        Shape::Any
    }

    fn name_hint(&self, name: &str) -> String {
        if let Some((_, why)) = self.scope.absent.iter().rfind(|(absent, _)| absent == name) {
            return why.clone();
        }
        let holder = self.scope.names.iter().find(
            |(_, shape)| matches!(shape, Shape::Fields(record) if record.fields.contains_key(name)),
        );
        match (holder, name, self.scope.per_item.first()) {
            (Some((holder, _)), ..) => format!("did you mean `{holder}.{name}`?"),
            (_, "item" | "index", None) => "it exists only under `for_each`".to_owned(),
            (_, "item", Some(renamed)) => format!("`as` renamed it to `{renamed}`"),
            (_, "previous", _) => "it exists only under `repeat`".to_owned(),
            (_, "null" | "nil", _) => "did you mean `none`?".to_owned(),
            _ => suggest(name, self.scope.names.iter().chain(&self.locals).map(|(name, _)| name)),
        }
    }

    /// `owner_name` is the owner as it is written, if it is a plain dotted name.
    pub(super) fn field(
        &mut self,
        owner: &Shape,
        owner_name: Option<&str>,
        name: &str,
        span: Span,
    ) -> Shape {
        let shown =
            owner_name.map_or_else(|| "this value".to_owned(), |owner| format!("`{owner}`"));
        let no_field = |what: &str| {
            Problem::new("unknown-field", span.clone(), format!("{shown} {what} no field `{name}`"))
        };
        let mut may_be_absent = self.lenient
            || owner_name.is_some_and(|owner| self.tested.contains(&format!("{owner}.{name}")));
        let problem = match owner {
            Shape::Any | Shape::Code => return Shape::Any,
            Shape::Text | Shape::Choice(_) => no_field("is text, and has"),
            Shape::List(_) if matches!(name, "length" | "size" | "count") => {
                no_field("is a list, and has").hint("use the filter: `| length`")
            }
            Shape::List(_) => no_field("is a list, and has")
                .hint(format!("loop over it, or take `| map(attribute='{name}')`")),
            Shape::Fields(record) => {
                if let Some(shape) = record.fields.get(name) {
                    if record.role == Role::Steps {
                        self.uses.steps.insert(name.to_owned());
                    } else if owner_name == Some("env") {
                        self.uses.variables.insert(name.to_owned());
                        self.uses.whole_env = self.uses.whole_env.saturating_sub(1);
                    }
                    return shape.clone();
                }
                let hint = || suggest(name, record.fields.keys());
                let unknown = |code, noun: &str| {
                    Problem::new(code, span.clone(), format!("there is no {noun} `{name}`"))
                };
                // These two could never be there, so a `default` would only hide the mistake.
                may_be_absent &= !matches!(record.role, Role::Steps | Role::Env);
                match record.role {
                    Role::Steps => unknown("unknown-step", "step").hint(hint()),
                    Role::Inputs if record.fields.is_empty() => {
                        unknown("unknown-input", "input").hint("declare it under `inputs`")
                    }
                    Role::Inputs => unknown("unknown-input", "input").hint(hint()),
                    Role::Env => {
                        Problem::new("permission", span, format!("templates may not read `{name}`"))
                            .hint(format!("add it to `permissions.env` in {FILE_NAME}"))
                    }
                    Role::Data => {
                        let skipped = record.skipped.iter().find(|(field, _)| field == name);
                        no_field("has").hint(skipped.map_or_else(hint, |(_, how)| how.clone()))
                    }
                }
            }
        };
        if !may_be_absent {
            self.report(problem);
        }
        Shape::Any
    }
}

/// `a.b[0].c` as it is written, if the expression is no more than that.
pub(super) fn dotted(expression: &Expr) -> Option<String> {
    match expression {
        Expr::Var(name) => Some(name.id.to_owned()),
        Expr::GetAttr(field) => Some(format!("{}.{}", dotted(&field.expr)?, field.name)),
        Expr::GetItem(index) => {
            let (owner, key) = (dotted(&index.expr)?, constant(&index.subscript_expr)?);
            Some(match key.as_str() {
                Some(name) => format!("{owner}.{name}"),
                None => format!("{owner}[{key}]"),
            })
        }
        _ => None,
    }
}
