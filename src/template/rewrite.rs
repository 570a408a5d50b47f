//! MiniJinja has no hooks for its operators and literals, so a template's source is rewritten to send
//! them through our filters. Lines stay where they were, so errors still point at the right one.
//!
//! | Written | Rendered as | Why |
//! |---|---|---|
//! | `a ~ b` | `(a)\|string ~ (b)\|string` | `~` would turn none into "None" and true into "True" |
//! | `a + b` | `(a)\|_plus(b)` | To bound the size of a list; see [`super::size`] |
//! | `[a]`, `{k: a}`, `a * b` | `([a]\|_bounded)` and so on | The same |
//! | `set ns.x = a` | `set ns.x = (a)\|_field('x')` | The same |

use std::collections::BTreeMap;

use minijinja::machinery::ast::{BinOp, BinOpKind, Expr};
use minijinja::machinery::{Token, tokenize};

use super::syntax::syntax;
use crate::text::Span;
use crate::text::diff::spliced;

/// The places in one template that are to be rewritten.
#[derive(Default)]
pub struct Rewrites {
    /// The start and end of each `a ~ b ~ c`.
    concatenations: BTreeMap<usize, usize>,
    sums: Vec<Sum>,
    bounded: Vec<Span>,
    assignments: Vec<Assignment>,
}

struct Sum {
    whole: Span,
    left_end: usize,
}

struct Assignment {
    /// Where the `set` tag's first word is.
    start: usize,
    /// The name of the field, if the target is a namespace's field.
    field: Option<String>,
}

/// Replaces a range of the source with text. Most edits are insertions, with an empty range.
struct Edit {
    range: Span,
    text: String,
    /// Orders the edits at one offset, so that parentheses nest.
    rank: (u8, isize),
}

impl Rewrites {
    pub fn note_operation(&mut self, operation: &BinOp, whole: Span) {
        let operands = [&operation.left, &operation.right];
        match operation.op {
            // A chain is parsed as nested pairs that share their start.
            BinOpKind::Concat => {
                let end = self.concatenations.entry(whole.start).or_default();
                *end = whole.end.max(*end);
            }
            BinOpKind::Add if !operands.into_iter().any(is_scalar) => {
                self.sums.push(Sum { whole, left_end: operation.left.span().end_offset as usize });
            }
            BinOpKind::Mul if !operands.into_iter().any(is_text) => self.bounded.push(whole),
            _ => {}
        }
    }

    /// Marks a list, tuple or mapping literal to have its size checked.
    pub fn note_literal(&mut self, whole: Span) {
        self.bounded.push(whole);
    }

    /// Marks a `set` tag whose value is a tuple without parentheses, or goes into a namespace.
    pub fn note_assignment(&mut self, start: usize, field: Option<&str>) {
        self.assignments.push(Assignment { start, field: field.map(str::to_owned) });
    }

    pub fn apply(&self, text: &str, is_expression: bool) -> String {
        let tokens = tokenize(text, is_expression, syntax()).map_while(Result::ok);
        let tokens: Vec<(Token, Span)> = tokens
            .map(|(token, at)| (token, at.start_offset as usize..at.end_offset as usize))
            .collect();
        let next = |from: usize, is_wanted: fn(&Token) -> bool| {
            let rest = &tokens[tokens.partition_point(|(_, span)| span.start < from)..];
            rest.iter().find(|(token, _)| is_wanted(token)).map(|(_, span)| span.clone())
        };
        let mut edits = Vec::new();
        for (&start, &end) in &self.concatenations {
            wrap(&mut edits, start..end, "(", ")|string ");
        }
        for (token, span) in &tokens {
            if matches!(token, Token::Tilde) && !self.concatenations.is_empty() {
                edits.push(Edit::replacing(span.clone(), ")|string~("));
            }
        }
        for Sum { whole, left_end } in &self.sums {
            let Some(plus) = next(*left_end, |token| matches!(token, Token::Plus)) else {
                continue;
            };
            // `a + b + c` becomes a flat chain of filters, as MiniJinja limits nested parentheses.
            let continues_chain =
                self.sums.iter().any(|other| other.whole == (whole.start..*left_end));
            wrap(&mut edits, whole.clone(), if continues_chain { "" } else { "(" }, ")");
            edits.push(Edit::replacing(plus, if continues_chain { "|_plus(" } else { ")|_plus(" }));
        }
        for span in &self.bounded {
            wrap(&mut edits, span.clone(), "((", ")|_bounded)");
        }
        for Assignment { start, field } in &self.assignments {
            let equals = next(*start, |token| matches!(token, Token::Assign));
            let tag_end = next(*start, |token| matches!(token, Token::BlockEnd));
            let (Some(equals), Some(tag_end)) = (equals, tag_end) else { continue };
            let filter =
                field.as_ref().map_or("_bounded".to_owned(), |name| format!("_field('{name}')"));
            edits.push(Edit::replacing(equals, "=("));
            edits.push(Edit::replacing(tag_end.start..tag_end.start, &format!(")|{filter} ")));
        }
        edits.sort_by_key(|edit| (edit.range.start, edit.rank));
        // `spliced` keeps the order of insertions at one offset.
        spliced(text, edits.into_iter().map(|edit| (edit.range, edit.text)).collect())
    }
}

impl Edit {
    fn replacing(range: Span, text: &str) -> Self {
        Self { range, text: text.to_owned(), rank: (1, 0) }
    }
}

/// Surrounds `span` with two texts. At one offset, an inner span closes first and an outer one
/// opens first.
fn wrap(edits: &mut Vec<Edit>, span: Span, opening: &str, closing: &str) {
    let length = span.len() as isize;
    edits.push(Edit {
        range: span.start..span.start,
        text: opening.to_owned(),
        rank: (2, -length),
    });
    edits.push(Edit { range: span.end..span.end, text: closing.to_owned(), rank: (0, length) });
}

/// Whether an expression certainly gives no list or mapping. Fuel alone limits the size of such
/// values.
pub fn is_scalar(expression: &Expr) -> bool {
    match expression {
        Expr::Const(_) | Expr::Compare(_) | Expr::Test(_) | Expr::UnaryOp(_) => true,
        Expr::BinOp(operation) => match operation.op {
            BinOpKind::Add => is_scalar(&operation.right) || is_scalar(&operation.left),
            BinOpKind::Mul | BinOpKind::ScAnd | BinOpKind::ScOr => false,
            _ => true,
        },
        _ => false,
    }
}

fn is_text(expression: &Expr) -> bool {
    matches!(expression, Expr::Const(constant) if constant.value.as_str().is_some())
}
