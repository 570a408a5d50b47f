//! Fingerprints of code, which stay the same when a formatter has been over it.

use crate::text::ContentHash;
use crate::text::format::single_spaced;

pub const DIGITS: usize = 12;

/// A hash of the code's tokens. `own_name` is left out, so that a renamed definition is still known.
pub fn of_code(path: &str, code: &str, own_name: &str) -> String {
    let pattern = if path.ends_with(".py") {
        regex!(
            r#"(?s)#[^\n]*|""".*?"""|'{3}.*?'{3}|"(?:[^"\\\n]|\\.)*"|'(?:[^'\\\n]|\\.)*'|\w+|\\\n|\n[ \t]*|[^\s\\]"#
        )
    } else {
        regex!(
            r#"(?s)//[^\n]*|/\*.*?\*/|`[^`]*`|"(?:[^"\\\n]|\\.)*"|'(?:[^'\\\n]|\\.)*'|\w+|\n|\S"#
        )
    };
    let is_comment = |token: &str| {
        token.starts_with("//")
            || token.starts_with("/*")
            || path.ends_with(".py") && token.starts_with('#')
    };
    let code = format!("\n{code}");
    let tokens = pattern.find_iter(&code).map(|found| found.as_str());
    let tokens: Vec<&str> = tokens.filter(|token| !is_comment(token)).collect();
    let tokens = if path.ends_with(".py") { with_blocks(&tokens) } else { tokens };
    let mut tokens = without_wrapping(&tokens);
    tokens.retain(|token| !matches!(*token, "\n" | ";"));
    let mut plain = String::new();
    for (index, token) in tokens.iter().enumerate() {
        let closes = tokens.get(index + 1).is_none_or(|next| matches!(*next, ")" | "]" | "}"));
        let text = token.trim_matches(['"', '\'', '`']);
        if *token == "," && closes || text == own_name {
            continue;
        }
        if token.starts_with("\"\"\"") {
            plain += &single_spaced(text);
        } else if text.len() < token.len() {
            plain += &format!("\"{}", text.replace("\\'", "'").replace("\\\"", "\""));
        } else {
            plain += token;
        }
        plain.push(' ');
    }
    ContentHash::of(plain).short(DIGITS)
}

/// Turns Python's indentation into a token for each block's start and end, as its width is only layout.
fn with_blocks<'a>(tokens: &[&'a str]) -> Vec<&'a str> {
    let (mut marked, mut widths, mut brackets, mut indent) = (Vec::new(), Vec::new(), 0usize, None);
    for token in tokens.iter().copied().filter(|token| *token != "\\\n") {
        if token.starts_with('\n') {
            indent = (brackets == 0).then_some(token.len());
            marked.push("\n");
            continue;
        }
        if let Some(width) = indent.take() {
            while widths.pop_if(|open| *open > width).is_some() {
                marked.push("DEDENT");
            }
            if widths.last().is_none_or(|open| *open < width) {
                widths.push(width);
                marked.push("INDENT");
            }
        }
        match token {
            "(" | "[" | "{" => brackets += 1,
            ")" | "]" | "}" => brackets = brackets.saturating_sub(1),
            _ => {}
        }
        marked.push(token);
    }
    marked
}

/// Drops the parentheses that a formatter puts around a whole value, to spread it over several lines.
fn without_wrapping<'a>(tokens: &[&'a str]) -> Vec<&'a str> {
    let mut kept: Vec<Option<&str>> = tokens.iter().copied().map(Some).collect();
    let mut open = Vec::new();
    let at = |index: usize| tokens.get(index).copied().unwrap_or("\n");
    for (index, token) in tokens.iter().enumerate() {
        match *token {
            "(" => open.push(index),
            ")" => {
                let Some(start) = open.pop() else { continue };
                let before = start.checked_sub(1).map_or("", at);
                let starts_value =
                    matches!(before, "=" | "return" | "assert" | "," | ":" | "if" | "in")
                        || before == ">" && start > 1 && at(start - 2) == "=";
                let is_spread = at(start + 1) == "\n" && at(index - 1) == "\n";
                if starts_value && is_spread && matches!(at(index + 1), "\n" | ";" | "," | ":") {
                    (kept[start], kept[index]) = (None, None);
                }
            }
            _ => {}
        }
    }
    kept.into_iter().flatten().collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn formatting_is_no_change_and_an_edit_is_one() {
        for (path, code, formatted, edited) in [
            (
                "a.py",
                "for a in b:\n  g()\n  h()",
                "for a in b:\n    g()\n\n    h()",
                "for a in b:\n  g()\nh()",
            ),
            (
                "a.py",
                "def f():\n    assert g('a b', 2) == 3",
                "def f():\n    # Why.\n    assert (\n        g(\n            \"a b\",\n            2,\n        )\n        == 3\n    )\n",
                "def f():\n    assert g('a  b', 2) == 3",
            ),
            (
                "a.ts",
                "const f = () => { return (a+b)*c }",
                "const f = () => {\n  return (a + b) * c; // Why.\n};",
                "const f = () => { return a+b*c }",
            ),
            (
                "a.go",
                "func f() { g(\"//a\") }",
                "func f() {\n\tg(\"//a\") /* Why. */\n}",
                "func f() { g(\"//b\") }",
            ),
        ] {
            let [code, formatted, edited] =
                [code, formatted, edited].map(|text| of_code(path, text, "f"));
            assert_eq!(code, formatted, "{path}");
            assert_ne!(code, edited, "{path}");
        }
    }
}
