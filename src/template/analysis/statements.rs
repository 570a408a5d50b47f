//! Analyses a template's statements: scopes, assignments, macros and includes.

use std::mem;

use minijinja::machinery::ast::{Expr, Macro, Set, Spanned, Stmt};

use super::{Analysis, Unit, constant, range};
use crate::template::Shape;
use crate::template::rewrite::is_scalar;
use crate::text::Problem;

/// Nested includes can multiply exponentially, so their number is limited as well as their depth.
const MAX_INCLUDES: usize = 2000;
const MAX_INCLUDE_DEPTH: usize = 32;

impl Analysis<'_> {
    pub(super) fn statement(&mut self, statement: &Stmt) {
        match statement {
            Stmt::Template(template) => self.body(&template.children),
            Stmt::EmitExpr(emit) => drop(self.value(&emit.expr)),
            Stmt::ForLoop(each) => {
                let item = self.value(&each.iter).item();
                self.scoped(|this| {
                    this.bind(&each.target, item);
                    this.locals.push(("loop".into(), Shape::Code));
                    this.values(&each.filter_expr);
                    this.body(&each.body);
                });
                self.body(&each.else_body);
            }
            Stmt::IfCond(branch) => {
                self.value(&branch.expr);
                self.body(&branch.true_body);
                self.body(&branch.false_body);
            }
            Stmt::WithBlock(with) => self.scoped(|this| {
                for (target, value) in &with.assignments {
                    let shape = this.value(value);
                    this.bind(target, shape);
                }
                this.body(&with.body);
            }),
            Stmt::Set(set) => {
                let shape = self.assigned_value(set);
                // A name that is set again, perhaps in only one branch, may hold either value.
                let again = matches!(&set.target, Expr::Var(name) if self.local(name.id).is_some());
                self.bind(&set.target, if again { Shape::Any } else { shape });
            }
            Stmt::SetBlock(set) => {
                self.values(&set.filter);
                self.body(&set.body);
                self.bind(&set.target, Shape::Any);
            }
            Stmt::AutoEscape(escape) => {
                self.value(&escape.enabled);
                self.body(&escape.body);
            }
            Stmt::FilterBlock(filter) => {
                self.value(&filter.filter);
                self.body(&filter.body);
            }
            // A block can use the names of its parent template, which are not known here.
            Stmt::Block(block) => self.scoped(|this| {
                this.locals.extend(["super", "self"].map(|name| (name.into(), Shape::Code)));
                this.leniently(|this| this.body(&block.body));
            }),
            Stmt::Import(import) => {
                self.include(&import.expr, false);
                self.bind(&import.name, Shape::Code);
            }
            Stmt::FromImport(import) => {
                self.include(&import.expr, false);
                for (name, alias) in &import.names {
                    self.bind(alias.as_ref().unwrap_or(name), Shape::Any);
                }
            }
            Stmt::Extends(extends) => self.include(&extends.name, false),
            Stmt::Include(include) => self.include(&include.name, include.ignore_missing),
            Stmt::Macro(definition) => self.macro_body(definition),
            Stmt::CallBlock(block) => {
                self.call(&block.call);
                self.macro_body(&block.macro_decl);
            }
            Stmt::Do(statement) => self.call(&statement.call),
            Stmt::EmitRaw(_) | Stmt::Continue(_) | Stmt::Break(_) => {}
        }
    }

    fn assigned_value(&mut self, set: &Spanned<Set>) -> Shape {
        let start = range(set.span()).start;
        let field = last_field(&set.target);
        // A tuple here may lack its parentheses, and its span is then wrong.
        if let Expr::Tuple(tuple) = &set.expr {
            self.unit.rewrites.note_assignment(start, field);
            self.values(&tuple.items);
            return Shape::Any;
        }
        if field.is_some() && !is_scalar(&set.expr) {
            self.unit.rewrites.note_assignment(start, field);
        }
        self.value(&set.expr)
    }

    /// Walks statements. Macros and `extends` go last, because they see names that are set further
    /// down.
    fn body(&mut self, statements: &[Stmt]) {
        for statement in statements {
            if let Stmt::Macro(definition) = statement {
                self.locals.push((definition.name.into(), Shape::Code));
            }
        }
        let runs_later = |one: &&Stmt| matches!(one, Stmt::Macro(_) | Stmt::Extends(_));
        let (later, now): (Vec<_>, Vec<_>) = statements.iter().partition(runs_later);
        for statement in now.into_iter().chain(later) {
            self.statement(statement);
        }
    }

    fn macro_body(&mut self, definition: &Macro) {
        self.values(&definition.defaults);
        self.scoped(|this| {
            for argument in &definition.args {
                this.bind(argument, Shape::Any);
            }
            this.locals.push(("caller".into(), Shape::Code));
            this.body(&definition.body);
        });
    }

    fn scoped(&mut self, walk: impl FnOnce(&mut Self)) {
        let outer = self.locals.len();
        walk(self);
        self.locals.truncate(outer);
    }

    fn bind(&mut self, target: &Expr, shape: Shape) {
        match target {
            Expr::Var(name) => self.locals.push((name.id.into(), shape)),
            Expr::List(list) => {
                for item in &list.items {
                    self.bind(item, Shape::Any);
                }
            }
            Expr::Tuple(tuple) => {
                for item in &tuple.items {
                    self.bind(item, Shape::Any);
                }
            }
            Expr::GetAttr(field) => drop(self.value(&field.expr)),
            _ => {}
        }
    }

    fn include(&mut self, name: &Expr, may_be_missing: bool) {
        let problem = |code, message: String| Problem::new(code, range(name.span()), message);
        let Some(name) = constant(name).and_then(|name| name.to_str()) else {
            let problem = problem("computed-name", "a template's name must be written out".into());
            return self.report(problem.hint("choose between includes with {% if %}"));
        };
        if self.including.iter().any(|outer| **outer == *name) {
            return;
        }
        self.includes += 1;
        if self.includes > MAX_INCLUDES || self.including.len() == MAX_INCLUDE_DEPTH {
            let limit = format!("{MAX_INCLUDES} includes, {MAX_INCLUDE_DEPTH} deep");
            return self.report(problem("limit", format!("this is past the limit of {limit}")));
        }
        let source = match self.templates.load(&name) {
            Ok(Some(source)) => source,
            Ok(None) if may_be_missing => return,
            Ok(None) => {
                let problem = problem("unknown-template", format!("there is no template `{name}`"));
                return self.report(problem.hint(self.templates.suggest(&name)));
            }
            Err(message) => return self.report(problem("unknown-template", message)),
        };
        self.uses.templates.insert(name.to_string());
        let outer = mem::replace(&mut self.unit, Unit::file(source.clone()));
        self.including.push(name.to_string());
        self.scoped(|this| {
            let text = this.template(&source.text);
            let environment = &mut this.templates.environment;
            if environment.get_template(&name).is_err() {
                // This fails only on a syntax error, which has just been reported.
                let _ = environment.add_template_owned(name.to_string(), text);
            }
        });
        self.including.pop();
        self.unit = outer;
    }
}

/// The last field of a namespace among the targets of a `set`.
fn last_field<'a>(target: &Expr<'a>) -> Option<&'a str> {
    match target {
        Expr::GetAttr(field) => Some(field.name),
        Expr::List(list) => list.items.iter().rev().find_map(last_field),
        Expr::Tuple(tuple) => tuple.items.iter().rev().find_map(last_field),
        _ => None,
    }
}
