//! Bytes to text and back. Inside the program all text is UTF-8 with LF line ends; a file gets its
//! own encoding and line ends back when it is rewritten.

use std::borrow::Cow;

use similar::{Algorithm, DiffOp};

use super::line_of;

#[derive(Debug, Clone, thiserror::Error, PartialEq)]
pub enum DecodeError {
    #[error("it is a binary file, or UTF-16 without a byte order mark; save text as UTF-8")]
    Binary,
    #[error("line {line} is not valid UTF-8; save the file as UTF-8")]
    Utf8 { line: usize },
    #[error("it starts as UTF-16 but is damaged; save the file as UTF-8")]
    Utf16,
}

#[derive(Debug, Clone, Copy, PartialEq)]
pub enum Encoding {
    Utf8,
    Utf8Marked,
    Utf16Little,
    Utf16Big,
}

impl Encoding {
    /// The encoding that a file's byte order mark names, and the bytes after the mark.
    pub fn of(bytes: &[u8]) -> (Self, &[u8]) {
        match bytes {
            [0xFF, 0xFE, rest @ ..] => (Self::Utf16Little, rest),
            [0xFE, 0xFF, rest @ ..] => (Self::Utf16Big, rest),
            [0xEF, 0xBB, 0xBF, rest @ ..] => (Self::Utf8Marked, rest),
            _ => (Self::Utf8, bytes),
        }
    }

    pub fn is_utf16(self) -> bool {
        matches!(self, Self::Utf16Little | Self::Utf16Big)
    }
}

/// A file's text, with what is needed to find a part of it in the saved bytes.
pub struct Decoded {
    /// Without a byte order mark, with LF for CRLF, and with U+FFFD for bytes that are invalid.
    pub text: String,
    pub encoding: Encoding,
    /// The offset in `text` at which invalid bytes were first replaced.
    pub first_damage: Option<usize>,
    /// The offset in `text` of each line end that was saved as CRLF.
    crlf_ends: Vec<usize>,
    pub(super) saved: SavedOffsets,
}

/// Converts an offset in a decoded text to the offset in the saved file.
#[derive(Debug, Clone, Default)]
pub(super) struct SavedOffsets {
    /// The two offsets of each place at which their distance has changed.
    marks: Vec<(usize, usize)>,
    is_utf16: bool,
}

impl SavedOffsets {
    pub fn of(&self, text: &str, offset: usize) -> usize {
        let earlier = &self.marks[..self.marks.partition_point(|(at, _)| *at <= offset)];
        let (from, saved) = earlier.last().copied().unwrap_or_default();
        let since = &text[from..offset];
        saved + if self.is_utf16 { 2 * since.encode_utf16().count() } else { since.len() }
    }
}

impl Decoded {
    /// Decodes any bytes, by their byte order mark or else as UTF-8.
    pub fn new(bytes: &[u8]) -> Self {
        let (encoding, rest) = Encoding::of(bytes);
        let mut decoded = Self::empty(encoding, bytes.len() - rest.len());
        match encoding {
            Encoding::Utf8 | Encoding::Utf8Marked => decoded.push_utf8(rest),
            Encoding::Utf16Little => decoded.push_utf16(rest, u16::from_le_bytes),
            Encoding::Utf16Big => decoded.push_utf16(rest, u16::from_be_bytes),
        }
        decoded
    }

    /// Decodes any bytes as a program does that knows only UTF-8.
    pub fn as_utf8(bytes: &[u8]) -> Self {
        if !Encoding::of(bytes).0.is_utf16() {
            return Self::new(bytes);
        }
        let mut decoded = Self::empty(Encoding::Utf8, 0);
        decoded.push_utf8(bytes);
        decoded
    }

    /// Whether at least half of the lines end in CRLF.
    pub fn is_mostly_crlf(&self) -> bool {
        let crlf = self.crlf_ends.len();
        crlf > 0 && 2 * crlf >= self.text.matches('\n').count()
    }

    fn empty(encoding: Encoding, mark_length: usize) -> Self {
        let marks = if mark_length > 0 { vec![(0, mark_length)] } else { Vec::new() };
        let saved = SavedOffsets { marks, is_utf16: encoding.is_utf16() };
        Self { text: String::new(), encoding, first_damage: None, crlf_ends: Vec::new(), saved }
    }

    fn push_utf8(&mut self, bytes: &[u8]) {
        // Validating the whole is several times faster than going by chunks.
        if let Ok(text) = str::from_utf8(bytes) {
            return self.push_valid(text);
        }
        for chunk in bytes.utf8_chunks() {
            self.push_valid(chunk.valid());
            if !chunk.invalid().is_empty() {
                self.push_damage(chunk.invalid().len());
            }
        }
    }

    fn push_utf16(&mut self, bytes: &[u8], unit: fn([u8; 2]) -> u16) {
        let (pairs, odd_byte) = bytes.as_chunks::<2>();
        let mut valid = String::new();
        for character in char::decode_utf16(pairs.iter().copied().map(unit)) {
            if let Ok(character) = character {
                valid.push(character);
            } else {
                self.push_valid(&std::mem::take(&mut valid));
                self.push_damage(2);
            }
        }
        self.push_valid(&valid);
        if !odd_byte.is_empty() {
            self.push_damage(1);
        }
    }

    fn push_valid(&mut self, text: &str) {
        if memchr::memchr(b'\r', text.as_bytes()).is_none() {
            return self.text.push_str(text);
        }
        for line in text.split_inclusive('\n') {
            let Some(line) = line.strip_suffix("\r\n") else {
                self.text.push_str(line);
                continue;
            };
            self.text.push_str(line);
            self.crlf_ends.push(self.text.len());
            self.push_instead('\n', if self.saved.is_utf16 { 4 } else { 2 });
        }
    }

    fn push_damage(&mut self, saved_length: usize) {
        self.first_damage.get_or_insert(self.text.len());
        self.push_instead(char::REPLACEMENT_CHARACTER, saved_length);
    }

    /// Adds a character that stands for `saved_length` bytes of the file.
    fn push_instead(&mut self, character: char, saved_length: usize) {
        let saved_end = self.saved.of(&self.text, self.text.len()) + saved_length;
        self.text.push(character);
        self.saved.marks.push((self.text.len(), saved_end));
    }

    /// The text with the line ends that it was saved with.
    fn with_saved_line_ends(&self) -> String {
        let starts = [0].into_iter().chain(self.crlf_ends.iter().copied());
        let ends = self.crlf_ends.iter().copied().chain([self.text.len()]);
        starts.zip(ends).map(|(start, end)| &self.text[start..end]).collect::<Vec<_>>().join("\r")
    }
}

/// The text of a file, or the reason why it has none.
pub fn decode(bytes: &[u8]) -> Result<String, DecodeError> {
    decode_strictly(bytes).map(|decoded| decoded.text)
}

pub fn decode_strictly(bytes: &[u8]) -> Result<Decoded, DecodeError> {
    if !Encoding::of(bytes).0.is_utf16() && bytes.contains(&0) {
        return Err(DecodeError::Binary);
    }
    let decoded = Decoded::new(bytes);
    match decoded.first_damage {
        None => Ok(decoded),
        Some(_) if decoded.encoding.is_utf16() => Err(DecodeError::Utf16),
        Some(offset) => Err(DecodeError::Utf8 { line: line_of(&decoded.text, offset) }),
    }
}

pub fn with_lf(text: &str) -> Cow<'_, str> {
    if text.contains('\r') { text.replace("\r\n", "\n").into() } else { text.into() }
}

/// The bytes for `text` in the encoding and line ends of the file that it replaces.
pub fn encode_like(text: &str, old: Option<&[u8]>) -> Vec<u8> {
    let Some(old) = old.and_then(|old| decode_strictly(old).ok()) else {
        return text.into();
    };
    let text = with_line_ends_of(&old.with_saved_line_ends(), text);
    let marked = || "\u{feff}".encode_utf16().chain(text.encode_utf16());
    match old.encoding {
        Encoding::Utf8 => text.into_bytes(),
        Encoding::Utf8Marked => format!("\u{feff}{text}").into_bytes(),
        Encoding::Utf16Little => marked().flat_map(u16::to_le_bytes).collect(),
        Encoding::Utf16Big => marked().flat_map(u16::to_be_bytes).collect(),
    }
}

fn with_line_ends_of(old: &str, new: &str) -> String {
    let crlf = old.matches("\r\n").count();
    let lf = old.matches('\n').count() - crlf;
    match (crlf, lf) {
        (0, 0) => new.to_owned(),
        (0, _) => with_lf(new).into_owned(),
        (_, 0) => with_lf(new).replace('\n', "\r\n"),
        _ => with_mixed_line_ends(old, &with_lf(new), if crlf >= lf { "\r\n" } else { "\n" }),
    }
}

/// Unchanged lines keep their own ends, so that an edit changes no byte elsewhere.
fn with_mixed_line_ends(old: &str, new: &str, usual_end: &str) -> String {
    let old_with_lf = with_lf(old);
    let [kept, before, after] =
        [old, &old_with_lf, new].map(|text| text.split_inclusive('\n').collect::<Vec<_>>());
    similar::capture_diff_slices(Algorithm::Myers, &before, &after)
        .iter()
        .map(|op| match op {
            DiffOp::Equal { .. } => kept[op.old_range()].concat(),
            _ => after[op.new_range()].concat().replace('\n', usual_end),
        })
        .collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_encoding_reads_alike_and_is_written_back() {
        let files: [&[u8]; 5] = [
            b"a\n\xC3\xA9\n",
            b"a\r\n\xC3\xA9\r\n",
            b"\xEF\xBB\xBFa\n\xC3\xA9\n",
            b"\xFF\xFEa\0\r\0\n\0\xE9\0\r\0\n\0",
            b"\xFE\xFF\0a\0\n\0\xE9\0\n",
        ];
        for file in files {
            assert_eq!(decode(file).unwrap(), "a\né\n");
            assert_eq!(encode_like("a\né\n", Some(file)), file);
        }
    }

    #[test]
    fn mixed_line_ends_survive_an_edit() {
        let written = encode_like("a\nb\nnew\nc\n", Some(b"a\r\nb\nc\r\n"));
        assert_eq!(written, b"a\r\nb\nnew\r\nc\r\n");
    }

    #[test]
    fn other_bytes_are_refused_with_the_place() {
        assert_eq!(decode(b"ok\ncaf\xE9\n"), Err(DecodeError::Utf8 { line: 2 }));
        assert_eq!(decode(b"a\0b\0"), Err(DecodeError::Binary));
        assert_eq!(decode(b"\xFF\xFEa"), Err(DecodeError::Utf16));
    }
}
