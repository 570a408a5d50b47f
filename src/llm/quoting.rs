//! Finds where a reply only quotes something: in code blocks, inline code and strings.

use crate::text::markdown::Fences;

/// A scanner that reads from left to right, so it must be asked about positions in ascending order.
pub struct Quoting<'a> {
    text: &'a str,
    /// The offset that the scanner has reached. After a quotation, this is the quotation's end.
    read: usize,
    /// Whether the current line belongs to a fenced code block.
    is_fenced: bool,
    fences: Fences,
}

/// What kind of text a position is in.
#[derive(Debug, Clone, Copy, PartialEq)]
pub enum Place {
    Prose,
    /// In backticks or double quotes, which covers the strings of JSON.
    Inline,
    CodeBlock,
}

impl<'a> Quoting<'a> {
    /// Reads from `start` as if a text began there.
    pub fn new(text: &'a str, start: usize) -> Self {
        let mut quoting = Self { text, read: start, is_fenced: false, fences: Fences::default() };
        quoting.start_line();
        quoting
    }

    pub fn place_of(&mut self, position: usize) -> Place {
        while self.read < position {
            self.step();
        }
        if self.read > position {
            Place::Inline
        } else if self.is_fenced {
            Place::CodeBlock
        } else {
            Place::Prose
        }
    }

    fn step(&mut self) {
        let bytes = &self.text.as_bytes()[self.read..];
        // A quote mark after a digit stands for inches or seconds.
        let follows_digit =
            self.text.as_bytes()[..self.read].last().is_some_and(u8::is_ascii_digit);
        self.read += match bytes {
            [b'\\', b'"' | b'`', ..] => 2,
            [b'"', ..] if !follows_digit => string_length(bytes).unwrap_or(1),
            [b'`', ..] if !self.is_fenced => self.code_length(),
            _ => 1,
        };
        if bytes[0] == b'\n' {
            self.start_line();
        }
    }

    fn start_line(&mut self) {
        let line = self.text[self.read..].lines().next().unwrap_or_default();
        // Backticks that close on the same line are inline code, however many they are.
        let is_inline = line.trim().trim_start_matches('`').contains('`');
        self.is_fenced = (self.fences.is_open() || !is_inline) && self.fences.covers(line);
    }

    /// The length of the inline code that starts here, or of its backticks if they open none.
    fn code_length(&mut self) -> usize {
        let rest = &self.text[self.read..];
        let (ticks, after) = rest.split_at(rest.len() - rest.trim_start_matches('`').len());
        let mut characters = after.match_indices(['`', '\n']);
        match characters.find(|(at, found)| *found == "\n" || after[*at..].starts_with(ticks)) {
            Some((at, "`")) => {
                let (code, after_code) = (&after.as_bytes()[..at], &after[at + ticks.len()..]);
                if ticks.len() == 1 && opens_quotation(code, after_code.as_bytes()) {
                    return 1;
                }
                2 * ticks.len() + at
            }
            _ => {
                // A model may open a code block in the middle of a line, as after `Final Answer:`.
                self.is_fenced = self.fences.covers(ticks);
                ticks.len()
            }
        }
    }
}

/// Whether the mark between `before` and `after` starts a quotation. If so, it cannot be the end of
/// one that an earlier, stray mark seemed to start.
fn opens_quotation(before: &[u8], after: &[u8]) -> bool {
    match (before.last(), after.first()) {
        (Some(b'"'), Some(next)) => next.is_ascii_alphanumeric(),
        (Some(b' ' | b'{' | b'[' | b'('), Some(next)) => !b" \t\r\n,:;.!?}])".contains(next),
        _ => false,
    }
}

/// The length of the string that `bytes` start with. None if its first quote mark is a stray one,
/// which nothing on its line closes.
fn string_length(bytes: &[u8]) -> Option<usize> {
    let mut at = 1;
    loop {
        match bytes.get(at..)? {
            [] | [b'\n', ..] => return None,
            [b'"', next, ..] if next.is_ascii_alphanumeric() => return None,
            [b'"', after @ ..] if opens_quotation(&bytes[..at], after) => return None,
            [b'"', ..] => return Some(at + 1),
            [b'\\', b'"' | b'\\', ..] => at += 2,
            _ => at += 1,
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_place_is_told_by_what_is_open_around_it() {
        for (text, expected) in [
            ("a `b` \"c\" X", Place::Prose),
            ("a 5\" pipe X\n\"", Place::Prose),
            ("```\na\n```\nX", Place::Prose),
            ("```a```\nX", Place::Prose),
            ("a ``b ` X`` c", Place::Inline),
            (r#"{"a": "b\" X", "c": 1}"#, Place::Inline),
            ("```json\n{\"a\": \"X\"}\n```", Place::Inline),
            ("~~~\n```\nX\n~~~", Place::CodeBlock),
            ("Final Answer: ```xml\nX\n```", Place::CodeBlock),
        ] {
            assert_eq!(Quoting::new(text, 0).place_of(text.find('X').unwrap()), expected, "{text}");
        }
    }
}
