//! Checks that a template's filters and tests exist, and infers the shape of each filter's result.

use std::sync::Arc;

use minijinja::machinery::ast::{CallArg, Expr, Filter, Spanned, Test};

use super::expressions::dotted;
use super::{Analysis, constant, range, starting};
use crate::template::Shape;
use crate::template::filters::{FILTERS, TESTS};
use crate::template::regex_filters::regex;
use crate::text::format::nearest;
use crate::text::{Problem, Span};

/// A string literal among the arguments.
type Literal = (Arc<str>, Span);

impl Analysis<'_> {
    pub(super) fn filter(&mut self, filter: &Spanned<Filter>) -> Shape {
        let input = match &filter.expr {
            Some(input) if matches!(filter.name, "default" | "d") && dotted(input).is_some() => {
                self.leniently(|this| this.value(input))
            }
            Some(input) => self.value(input),
            None => Shape::Any,
        };
        self.arguments(&filter.args);
        self.check_name("filter", &FILTERS, filter.name, starting(filter.span(), filter.name));
        let [first, second] = [0, 1].map(|position| positional(&filter.args, position));
        let attribute = keyword(&filter.args, "attribute");
        match filter.name {
            "map" if keyword_given(&filter.args, "default") => Shape::list(Shape::Any),
            "map" => {
                self.check_literal_name("filter", &FILTERS, first);
                Shape::list(self.attribute(&input, attribute))
            }
            "selectattr" | "rejectattr" => {
                if !second.as_ref().is_some_and(|(test, _)| test.ends_with("defined")) {
                    let field = self.attribute(&input, first);
                    let is_equality = |(test, _): &Literal| {
                        ["eq", "ne", "==", "!=", "equalto", "in"].contains(&&**test)
                    };
                    if second.as_ref().is_some_and(is_equality)
                        && let Some(CallArg::Pos(other)) = filter.args.get(2)
                    {
                        self.compare(&field, other);
                    }
                }
                self.check_literal_name("test", &TESTS, second);
                Shape::list(input.item())
            }
            "select" | "reject" => {
                self.check_literal_name("test", &TESTS, first);
                Shape::list(input.item())
            }
            "sort" | "unique" | "list" => {
                self.attribute(&input, attribute);
                Shape::list(input.item())
            }
            "groupby" => {
                self.attribute(&input, first.or(attribute));
                Shape::Any
            }
            "reverse" => input,
            "first" | "last" => input.item(),
            "read" | "join" | "string" | "trim" | "lower" | "upper" | "slug" => Shape::Text,
            "chunks" | "lines" | "split" => Shape::list(Shape::Text),
            "regex_match" | "regex_find_all" | "regex_replace" | "regex_split" => {
                if let Some((pattern, span)) = first
                    && let Err(message) = regex(&pattern)
                {
                    self.report(Problem::new("regex", span, message));
                }
                Shape::Any
            }
            _ => Shape::Any,
        }
    }

    pub(super) fn test(&mut self, test: &Spanned<Test>) {
        match dotted(&test.expr) {
            Some(name) if matches!(test.name, "defined" | "undefined") => {
                self.leniently(|this| this.value(&test.expr));
                self.tested.insert(name);
            }
            _ => drop(self.value(&test.expr)),
        }
        self.arguments(&test.args);
        self.check_name("test", &TESTS, test.name, starting(test.span(), test.name));
    }

    /// Reports a method call, with a hint for the Python methods that Jinja2 users are used to.
    pub(super) fn unknown_method(&mut self, name: &str, span: Span) {
        let hint = match (name, nearest(name, FILTERS)) {
            ("startswith", _) => "write `x is startingwith(...)`".to_owned(),
            ("endswith", _) => "write `x is endingwith(...)`".to_owned(),
            ("strip", _) => "use the filter: `x | trim`".to_owned(),
            ("get", _) => "write `x[key] | default(...)`".to_owned(),
            (_, Some(filter)) => format!("use the filter: `x | {filter}`"),
            _ => "values have filters, as in `x | upper`, and no methods".to_owned(),
        };
        let message = format!("there is no method `{name}`");
        self.report(Problem::new("unknown-filter", span, message).hint(hint));
    }

    /// The shape of `a.b` in each item of `list`.
    fn attribute(&mut self, list: &Shape, attribute: Option<Literal>) -> Shape {
        let Some((path, span)) = attribute.filter(|(path, _)| !path.contains(',')) else {
            return Shape::Any;
        };
        path.split('.').fold(list.item(), |owner, name| match name.parse::<usize>() {
            Ok(_) => owner.item(),
            Err(_) => self.field(&owner, None, name, span.clone()),
        })
    }

    fn check_literal_name(&mut self, noun: &str, names: &[&str], literal: Option<Literal>) {
        if let Some((name, span)) = literal {
            self.check_name(noun, names, &name, span);
        }
    }

    /// Reports a filter or a test that is not among `names`.
    fn check_name(&mut self, noun: &str, names: &[&str], name: &str, span: Span) {
        if !names.contains(&name) {
            let problem =
                Problem::new("unknown-filter", span, format!("there is no {noun} `{name}`"));
            let near = nearest(name, names.iter().copied());
            self.report(Problem {
                hint: near.map(|near| format!("did you mean `{near}`?")),
                ..problem
            });
        }
    }
}

fn literal(expression: &Expr) -> Option<Literal> {
    Some((constant(expression)?.to_str()?, range(expression.span())))
}

fn positional(arguments: &[CallArg], position: usize) -> Option<Literal> {
    match arguments.get(position)? {
        CallArg::Pos(value) => literal(value),
        _ => None,
    }
}

fn keyword(arguments: &[CallArg], name: &str) -> Option<Literal> {
    arguments.iter().find_map(|argument| match argument {
        CallArg::Kwarg(key, value) if *key == name => literal(value),
        _ => None,
    })
}

fn keyword_given(arguments: &[CallArg], name: &str) -> bool {
    arguments.iter().any(|argument| matches!(argument, CallArg::Kwarg(key, _) if *key == name))
}
