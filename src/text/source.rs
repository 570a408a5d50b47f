//! Source text, positions in it, and problems at those positions.

use std::ops::Range;

/// Byte offsets into a [`Source`].
pub type Span = Range<usize>;

/// A file's text, with the path that messages show for it.
#[derive(Debug, Clone)]
pub struct Source {
    pub path: String,
    pub text: String,
}

impl Source {
    pub fn new(path: impl Into<String>, text: impl Into<String>) -> Self {
        Self { path: path.into(), text: text.into() }
    }

    pub fn line_of(&self, offset: usize) -> usize {
        line_of(&self.text, offset)
    }

    /// Like [`Source::line_of`], but faster for ascending offsets: each call counts on from the
    /// last.
    pub fn line_counter(&self) -> impl FnMut(usize) -> usize {
        let (mut counted_to, mut line) = (0, 1);
        move |offset| {
            line = match self.text.get(counted_to..offset) {
                Some(since) => line + line_of(since, since.len()) - 1,
                None => self.line_of(offset),
            };
            counted_to = offset;
            line
        }
    }

    /// The line that holds `offset`, without its line end.
    pub fn line_around(&self, offset: usize) -> Span {
        let offset = self.text.floor_char_boundary(offset);
        let start = self.text[..offset].rfind('\n').map_or(0, |at| at + 1);
        let end = self.text[offset..].find('\n').map_or(self.text.len(), |at| offset + at);
        start..end
    }
}

/// A mistake at a known place in a text.
#[derive(Debug, Clone, PartialEq)]
pub struct Problem {
    /// The second half of a rule name, such as `unknown-key`.
    pub code: &'static str,
    pub span: Span,
    pub message: String,
    pub hint: Option<String>,
}

impl Problem {
    pub fn new(code: &'static str, span: Span, message: impl Into<String>) -> Self {
        Self { code, span, message: message.into(), hint: None }
    }

    pub fn hint(mut self, hint: impl Into<String>) -> Self {
        self.hint = Some(hint.into());
        self
    }

    /// The message with its line number, for use where no excerpt of `text` is shown.
    pub fn on_line(&self, text: &str) -> String {
        format!("line {}: {}", line_of(text, self.span.start), self.message)
    }
}

/// The line of `text` that holds `offset`, counted from 1.
pub fn line_of(text: &str, offset: usize) -> usize {
    text.bytes().take(offset).filter(|&byte| byte == b'\n').count() + 1
}
