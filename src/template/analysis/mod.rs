//! Walks a template's syntax tree, and those of its includes, to find what it refers to and what is
//! wrong with it. MiniJinja's `undeclared_variables` is not enough: it misses `steps["a"]`, slices
//! and includes, and gives no positions.

mod expressions;
mod filters;
mod statements;

use std::collections::HashSet;
use std::sync::Arc;

use minijinja::Value;
use minijinja::machinery;
use minijinja::machinery::ast::{BinOpKind, Expr};

use super::rewrite::Rewrites;
use super::syntax::{parse, parse_expression};
use super::{Scope, Shape, Templates, Uses};
use crate::finding::Finding;
use crate::text::yaml::Node;
use crate::text::{Problem, Source, Span};

/// The state of one walk over a template.
pub struct Analysis<'a> {
    templates: &'a mut Templates,
    scope: &'a Scope,
    findings: &'a mut Vec<Finding>,
    pub uses: Uses,
    unit: Unit,
    /// Names that the template itself has set, innermost last.
    locals: Vec<(String, Shape)>,
    /// Dotted names that the template tests with `is defined`, and that may therefore be absent.
    tested: HashSet<String>,
    /// Whether an absent name or field is allowed in the current expression.
    lenient: bool,
    /// The files being included, outermost first.
    including: Vec<String>,
    includes: usize,
}

/// The text being walked, and how its offsets map to a file's.
pub struct Unit {
    source: Arc<Source>,
    /// The YAML scalar that holds the text, and the text's offset in it.
    inline: Option<(Node, usize)>,
    rewrites: Rewrites,
}

impl Unit {
    pub fn inline(source: Arc<Source>, node: Node, offset: usize) -> Self {
        Self { source, inline: Some((node, offset)), rewrites: Rewrites::default() }
    }

    fn file(source: Arc<Source>) -> Self {
        Self { source, inline: None, rewrites: Rewrites::default() }
    }
}

impl<'a> Analysis<'a> {
    pub fn new(
        templates: &'a mut Templates,
        scope: &'a Scope,
        unit: Unit,
        findings: &'a mut Vec<Finding>,
    ) -> Self {
        Self {
            templates,
            scope,
            findings,
            uses: Uses::default(),
            unit,
            locals: Vec::new(),
            tested: HashSet::new(),
            lenient: false,
            including: Vec::new(),
            includes: 0,
        }
    }

    /// Analyses an expression. Returns the rewritten code to evaluate, and the shape of its value.
    pub fn expression(&mut self, code: &str) -> (String, Shape) {
        let shape = match parse_expression(code) {
            Ok(expression) => self.value(&expression),
            Err(error) => {
                let braces = "write one expression, with one pair of braces around it all or none";
                self.syntax_error(&error, code, code.contains("{{").then_some(braces));
                Shape::Any
            }
        };
        (self.unit.rewrites.apply(code, true), shape)
    }

    /// Analyses a template. Returns the rewritten text to render.
    pub fn template(&mut self, text: &str) -> String {
        match parse(text) {
            Ok(template) => self.statement(&template),
            Err(error) => {
                let raw = "to keep braces as they are, put them between {% raw %} and {% endraw %}";
                self.syntax_error(&error, text, Some(raw));
            }
        }
        self.unit.rewrites.apply(text, false)
    }

    fn syntax_error(&mut self, error: &minijinja::Error, text: &str, hint: Option<&str>) {
        let message = format!("invalid template: {}", error.detail().unwrap_or("syntax error"));
        let span = error.range().unwrap_or(0..text.len());
        let hint = match text.get(span.start..) {
            _ if error.line().is_none() => None,
            Some(rest)
                if rest.starts_with(['&', '!'])
                    || rest.starts_with("| ") && text[..span.start].ends_with('|') =>
            {
                Some("the logical operators are `and`, `or` and `not`")
            }
            _ => hint,
        };
        self.report(Problem { code: "template-syntax", span, message, hint: hint.map(Into::into) });
    }

    fn report(&mut self, mut problem: Problem) {
        if let Some((node, offset)) = &self.unit.inline {
            let part = problem.span.start + offset..problem.span.end + offset;
            problem.span = node.locate(part, &self.unit.source);
        }
        self.findings.push(Finding::from_problem("workflow", &self.unit.source, problem));
    }
}

/// The value of a constant expression. Multiplication is left out, because MiniJinja's `as_const`
/// would build a repeated list of any size.
fn constant(expression: &Expr) -> Option<Value> {
    fn is_cheap(expression: &Expr) -> bool {
        match expression {
            Expr::BinOp(pair) => {
                !matches!(pair.op, BinOpKind::Mul) && is_cheap(&pair.left) && is_cheap(&pair.right)
            }
            Expr::UnaryOp(unary) => is_cheap(&unary.expr),
            Expr::Compare(_) => false,
            _ => true,
        }
    }
    if is_cheap(expression) { expression.as_const() } else { None }
}

fn range(span: machinery::Span) -> Span {
    span.start_offset as usize..span.end_offset as usize
}

/// The span of the name that `span` ends with.
fn ending(span: machinery::Span, name: &str) -> Span {
    let end = span.end_offset as usize;
    end.saturating_sub(name.len())..end
}

/// The span of the name that `span` starts with.
fn starting(span: machinery::Span, name: &str) -> Span {
    let start = span.start_offset as usize;
    start..start + name.len()
}
