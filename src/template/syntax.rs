//! Parses templates, with limits that keep their syntax trees shallow enough to walk recursively.

use minijinja::machinery::ast::{Expr, Stmt};
use minijinja::machinery::{self, Token, tokenize};
use minijinja::syntax::SyntaxConfig;
use minijinja::{Error, ErrorKind};

/// MiniJinja bounds nested brackets, but not a chain such as `a + b + c`, which nests as deeply.
const MAX_OPERATORS: usize = 500;
/// Each `elif` nests inside the branch before it, so their number is limited too.
const MAX_BRANCHES: usize = 100;

pub fn syntax() -> SyntaxConfig {
    SyntaxConfig::builder().keep_trailing_newline(true).build().unwrap_or_default()
}

pub fn parse(text: &str) -> Result<Stmt<'_>, Error> {
    check_nesting(text, false)?;
    machinery::parse(text, "", syntax())
}

pub fn parse_expression(code: &str) -> Result<Expr<'_>, Error> {
    check_nesting(code, true)?;
    machinery::parse_expr(code)
}

fn check_nesting(text: &str, is_expression: bool) -> Result<(), Error> {
    if text.len() <= MAX_OPERATORS {
        return Ok(());
    }
    let mut operators = 0;
    // The number of `elif`s so far in each `if` that is open.
    let mut branches: Vec<usize> = Vec::new();
    let mut starts_tag = false;
    for (token, _) in tokenize(text, is_expression, syntax()).map_while(Result::ok) {
        match token {
            Token::VariableStart | Token::BlockStart => operators = 0,
            Token::Ident("if") if starts_tag => branches.push(0),
            Token::Ident("elif") if starts_tag => {
                if let Some(count) = branches.last_mut() {
                    *count += 1;
                }
            }
            Token::Ident("endif") if starts_tag => drop(branches.pop()),
            Token::Ident("and" | "or" | "not" | "in" | "is" | "if") => operators += 1,
            Token::Ident(_)
            | Token::Str(_)
            | Token::String(_)
            | Token::Int(_)
            | Token::Float(_) => {}
            Token::Comma | Token::Colon | Token::BraceOpen | Token::BraceClose => {}
            _ => operators += 1,
        }
        starts_tag = matches!(token, Token::BlockStart);
        let limit = if operators > MAX_OPERATORS {
            format!("{MAX_OPERATORS} operators in an expression")
        } else if branches.len() + branches.iter().sum::<usize>() > MAX_BRANCHES {
            format!("{MAX_BRANCHES} branches of an `if`")
        } else {
            continue;
        };
        return Err(Error::new(ErrorKind::SyntaxError, format!("it is past the limit of {limit}")));
    }
    Ok(())
}
