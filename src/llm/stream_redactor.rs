//! Passes a reply's text on as it arrives, without the key.

use crate::redact::mask;

pub struct StreamRedactor<'a, Heard> {
    heard: &'a Heard,
    key: Option<&'a str>,
    /// The end of the text so far, if the key starts like that.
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

    /// The reply failed, so what was passed on is void.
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
