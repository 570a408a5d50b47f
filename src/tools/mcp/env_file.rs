//! Reads an imported server's `envFile` by VS Code's rules. Nothing is expanded, a value needs no
//! quotes, and a line that sets nothing is skipped.

use std::path::Path;

use crate::text::encoding;

const QUOTES: [char; 3] = ['"', '\'', '`'];

pub fn read(path: &Path) -> Result<Vec<(String, String)>, String> {
    let unreadable =
        |why: String| format!("cannot read its `envFile`, `{}`: {why}", path.display());
    let bytes = std::fs::read(path).map_err(|cause| unreadable(cause.to_string()))?;
    let text = encoding::decode(&bytes).map_err(|cause| unreadable(cause.to_string()))?;
    Ok(text.split(['\n', '\r']).filter_map(variable_in).collect())
}

fn variable_in(line: &str) -> Option<(String, String)> {
    let line = line.trim();
    if line.starts_with('#') {
        return None;
    }
    let line = line.strip_prefix("export ").unwrap_or(line);
    let separator = find_unquoted(line, &['=', ':'])?;
    let (name, rest) = (line[..separator].trim(), &line[separator + 1..]);
    let value = rest[..find_unquoted(rest, &['#']).unwrap_or(rest.len())].trim();
    let within = |quote: char| value.strip_prefix(quote)?.strip_suffix(quote);
    let value = match within('"') {
        Some(text) => text.replace("\\n", "\n").replace("\\r", "\r"),
        None => QUOTES.into_iter().find_map(within).unwrap_or(value).to_owned(),
    };
    (!name.is_empty()).then(|| (name.to_owned(), value))
}

fn find_unquoted(text: &str, wanted: &[char]) -> Option<usize> {
    let mut open = None;
    for (at, character) in text.char_indices() {
        match open {
            Some(quote) if character == quote && !text[..at].ends_with('\\') => open = None,
            None if QUOTES.contains(&character) => open = Some(character),
            None if wanted.contains(&character) => return Some(at),
            _ => {}
        }
    }
    None
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_value_is_taken_as_it_is_written() {
        for (line, value) in [
            ("A=pa$word1", "pa$word1"),
            ("A=\"x${y}\"", "x${y}"),
            ("  export  A = My App ", "My App"),
            (r"A=C:\Users\new", r"C:\Users\new"),
            ("A: b=c", "b=c"),
            ("A=b#c", "b"),
            ("A='b # c' # d", "b # c"),
            (r##"A="b\nc\t\"#d""##, "b\nc\\t\\\"#d"),
            (r"A=`b\nc`", r"b\nc"),
            ("A=it's #1", "it's #1"),
            ("A=\"", "\""),
            ("A=", ""),
        ] {
            assert_eq!(variable_in(line), Some(("A".into(), value.into())), "{line}");
        }
        assert_eq!(["", "# A=b", "words", "=b"].map(variable_in), [const { None }; 4]);
    }
}
