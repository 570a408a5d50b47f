//! Masks the API key in a reply's text while it is streamed.

use crate::redact::mask;

/// Passes text on to the callback `heard`. The key is masked even if it is split between pieces.
pub struct StreamRedactor<'a, Heard> {
    heard: &'a Heard,
    key: Option<&'a str>,
    /// Text that is held back because it may be the start of the key.
    held: String,
    has_spoken: bool,
}

impl<'a, Heard: Fn(&str)> StreamRedactor<'a, Heard> {
    pub fn new(heard: &'a Heard, key: Option<&'a str>) -> Self {
        Self { heard, key, held: String::new(), has_spoken: false }
    }

    pub fn pass(&mut self, piece: &str) {
        let mut text = std::mem::take(&mut self.held) + piece;
        if let Some(key) = self.key {
            if text.contains(key) {
                text = mask(&text, [key]);
            }
            let mut starts = text.char_indices().map(|(at, _)| at);
            let doubtful = starts.find(|at| key.starts_with(&text[*at..]));
            self.held = text.split_off(doubtful.unwrap_or(text.len()));
        }
        if !text.is_empty() {
            self.has_spoken = true;
            (self.heard)(&text);
        }
    }

    pub fn finish(self) {
        if !self.held.is_empty() {
            (self.heard)(&self.held);
        }
    }

    /// Tells the callback, with an empty string, to discard the text of a reply that has failed.
    pub fn withdraw(self) {
        if self.has_spoken {
            (self.heard)("");
        }
    }
}

#[cfg(test)]
mod tests {
    use std::cell::RefCell;

    use super::*;

    #[test]
    fn a_key_is_masked_however_it_is_cut() {
        let text = "a sk-12é34 b sk-1";
        for (cut, _) in text.char_indices() {
            let all = RefCell::new(String::new());
            let heard = |piece: &str| all.borrow_mut().push_str(piece);
            let mut redactor = StreamRedactor::new(&heard, Some("sk-12é34"));
            redactor.pass(&text[..cut]);
            redactor.pass(&text[cut..]);
            redactor.finish();
            assert_eq!(all.take(), "a *** b sk-1");
        }
    }
}
