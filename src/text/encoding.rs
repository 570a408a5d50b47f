//! Bytes to text and back. Inside the program all text is UTF-8 with LF line ends; a file gets its
//! own encoding and line ends back when it is rewritten.

use std::borrow::Cow;

use similar::{Algorithm, DiffOp};

#[derive(Debug, thiserror::Error, PartialEq)]
pub enum DecodeError {
    #[error("it is a binary file, or UTF-16 without a byte order mark; save text as UTF-8")]
    Binary,
    #[error("line {line} is not valid UTF-8; save the file as UTF-8")]
    Utf8 { line: usize },
    #[error("it starts as UTF-16 but is damaged; save the file as UTF-8")]
    Utf16,
}

#[derive(Clone, Copy)]
enum Encoding {
    Utf8,
    Utf8Marked,
    Utf16Little,
    Utf16Big,
}

pub fn decode(bytes: &[u8]) -> Result<String, DecodeError> {
    decode_keeping_line_ends(bytes).map(|(text, _)| with_lf(&text).into_owned())
}

pub fn with_lf(text: &str) -> Cow<'_, str> {
    if text.contains('\r') { text.replace("\r\n", "\n").into() } else { text.into() }
}

fn decode_keeping_line_ends(bytes: &[u8]) -> Result<(Cow<'_, str>, Encoding), DecodeError> {
    Ok(match bytes {
        [0xFF, 0xFE, rest @ ..] => (utf16(rest, u16::from_le_bytes)?.into(), Encoding::Utf16Little),
        [0xFE, 0xFF, rest @ ..] => (utf16(rest, u16::from_be_bytes)?.into(), Encoding::Utf16Big),
        [0xEF, 0xBB, 0xBF, rest @ ..] => (utf8(rest)?.into(), Encoding::Utf8Marked),
        _ => (utf8(bytes)?.into(), Encoding::Utf8),
    })
}

fn utf8(bytes: &[u8]) -> Result<&str, DecodeError> {
    if bytes.contains(&0) {
        return Err(DecodeError::Binary);
    }
    str::from_utf8(bytes).map_err(|error| {
        let line_ends = bytes[..error.valid_up_to()].iter().filter(|&&byte| byte == b'\n');
        DecodeError::Utf8 { line: line_ends.count() + 1 }
    })
}

fn utf16(bytes: &[u8], unit: fn([u8; 2]) -> u16) -> Result<String, DecodeError> {
    let (pairs, []) = bytes.as_chunks::<2>() else { return Err(DecodeError::Utf16) };
    char::decode_utf16(pairs.iter().copied().map(unit))
        .collect::<Result<_, _>>()
        .map_err(|_| DecodeError::Utf16)
}

/// The bytes for `text` in the encoding and line ends of the file that it replaces.
pub fn encode_like(text: &str, old: Option<&[u8]>) -> Vec<u8> {
    let Some((old, encoding)) = old.and_then(|old| decode_keeping_line_ends(old).ok()) else {
        return text.into();
    };
    let text = with_line_ends_of(&old, text);
    let marked = || "\u{feff}".encode_utf16().chain(text.encode_utf16());
    match encoding {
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
