//! Makes a user's words safe to place in generated Markdown. Emphasis, code spans and links stay as
//! they were written; HTML and control characters become text.

use super::format::printable;

pub fn inert_markdown(text: &str) -> String {
    escape(text, false)
}

/// Like [`inert_markdown`], for a link's text, where a bracket would end the link or start another.
pub fn inert_link_text(text: &str) -> String {
    escape(text, true)
}

fn escape(text: &str, is_link_text: bool) -> String {
    let text = printable(text);
    let mut escaped = String::new();
    let mut rest = &*text;
    while let Some(first) = rest.chars().next() {
        let after = &rest[first.len_utf8()..];
        let (length, replacement) = match first {
            // The backslash would escape whatever the template puts next.
            '\\' if after.is_empty() && is_link_text => (1, Some("\\\\".to_owned())),
            '\\' if after.starts_with('<') => (2, Some("&lt;".to_owned())),
            '\\' if after.starts_with(|c: char| c.is_ascii_punctuation()) => (2, None),
            '`' => {
                let code = &rest[..code_span_length(rest)];
                (code.len(), is_link_text.then(|| code.replace('[', "\\[").replace(']', "\\]")))
            }
            '[' | ']' if is_link_text => (1, Some(format!("\\{first}"))),
            '<' => match autolink_length(after) {
                Some(length) if !is_link_text => (1 + length, None),
                _ => (1, after.starts_with(starts_html).then(|| "&lt;".to_owned())),
            },
            _ => (first.len_utf8(), None),
        };
        escaped += replacement.as_deref().unwrap_or(&rest[..length]);
        rest = &rest[length..];
    }
    escaped
}

/// Whether a `<` before this character may open a tag, a comment or a declaration.
fn starts_html(c: char) -> bool {
    c.is_ascii_alphabetic() || "/!?".contains(c)
}

/// The length of the code span that `text` starts with, or of its opening backticks if none closes it.
fn code_span_length(text: &str) -> usize {
    let run_at = |offset: usize| text[offset..].bytes().take_while(|byte| *byte == b'`').count();
    let opening = run_at(0);
    let mut offset = opening;
    while let Some(gap) = text[offset..].find('`') {
        let run = run_at(offset + gap);
        offset += gap + run;
        if run == opening {
            return offset;
        }
    }
    opening
}

/// The length of an autolink such as `https://example.com>`, where `text` follows its `<`.
fn autolink_length(text: &str) -> Option<usize> {
    if !["https://", "http://"].iter().any(|scheme| text.starts_with(scheme)) {
        return None;
    }
    let end = text.find(|c: char| c.is_whitespace() || "<>".contains(c))?;
    text[end..].starts_with('>').then_some(end + 1)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn ordinary_markdown_is_unchanged() {
        let text =
            "Use *fast* `Vec<T>` & ``a`<b>`` if a < b -> c <3, [so](x.md) \\* <https://a.test/b>";
        assert_eq!(inert_markdown(text), text);
    }

    #[test]
    fn html_and_controls_become_text() {
        for (text, expected) in [
            ("Vec<T> </td> <!-- a -->", "Vec&lt;T> &lt;/td> &lt;!-- a -->"),
            ("\\`<b>` and `` <i> `", "\\`&lt;b>` and `` <i> `"),
            ("` <i> ``", "` &lt;i> ``"),
            ("\\\\<b> \\<i> <javascript:a>", "\\\\&lt;b> &lt;i> &lt;javascript:a>"),
            ("a\u{1b}[m\u{9b}\u{202e}", "a\\u{1b}[m\\u{9b}\\u{202e}"),
        ] {
            assert_eq!(inert_markdown(text), expected);
        }
    }

    #[test]
    fn link_text_cannot_end_its_link() {
        assert_eq!(inert_link_text("a](b) \\] \\\\] c\\"), "a\\](b) \\] \\\\\\] c\\\\");
    }
}
