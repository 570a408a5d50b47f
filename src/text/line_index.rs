//! Converts between offsets in a text and its lines.

use super::Span;

/// Where the lines of a text start. Lines are counted from 0, and a text that ends in a line end has
/// an empty last line.
#[derive(Debug, Clone)]
pub struct LineIndex {
    /// The offset of each line, and then that of one more, as if the text ended in a line end.
    starts: Vec<usize>,
}

impl LineIndex {
    pub fn new(text: &str) -> Self {
        let mut starts = vec![0];
        starts.extend(memchr::memchr_iter(b'\n', text.as_bytes()).map(|end| end + 1));
        starts.push(text.len() + 1);
        Self { starts }
    }

    pub fn count(&self) -> usize {
        self.starts.len() - 1
    }

    /// The line that holds `offset`. An offset beyond the text is on the last line.
    pub fn line_at(&self, offset: usize) -> usize {
        self.starts[..self.count()].partition_point(|&start| start <= offset) - 1
    }

    /// The bytes of some lines, without the last one's line end. `lines` must not be empty.
    #[inline]
    pub fn span(&self, lines: std::ops::Range<usize>) -> Span {
        self.starts[lines.start]..self.starts[lines.end] - 1
    }
}

impl Default for LineIndex {
    fn default() -> Self {
        Self::new("")
    }
}
