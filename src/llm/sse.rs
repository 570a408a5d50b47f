//! Splits a response body into JSON events. It may be server-sent events, JSON lines or one
//! document.

use serde_json::Value;

use super::Error;
use crate::redact::mask;
use crate::text::format::shorten;

/// An incremental parser, which takes a body in chunks of any size.
#[derive(Default)]
pub struct Events {
    /// The start of a line whose end has not come yet.
    partial: Vec<u8>,
    /// Lines that are not yet a whole value.
    gathered: Vec<u8>,
}

impl Events {
    pub fn feed(&mut self, bytes: &[u8]) -> Vec<Value> {
        let mut events = Vec::new();
        for piece in bytes.split_inclusive(|&byte| byte == b'\n') {
            self.partial.extend_from_slice(piece);
            if piece.ends_with(b"\n") {
                events.extend(self.end_line());
            }
        }
        events
    }

    /// Returns the last event, if the body did not end with one. `secrets` are masked in the error.
    pub fn finish(mut self, secrets: &[String]) -> Result<Option<Value>, Error> {
        let last = self.end_line();
        if self.gathered.is_empty() {
            return Ok(last);
        }
        match serde_json::from_slice(&self.gathered) {
            Ok(value) => Ok(Some(value)),
            Err(error) if error.is_eof() => Err(Error::Cut),
            Err(_) => {
                let start = mask(&String::from_utf8_lossy(&self.gathered), secrets);
                Err(Error::Malformed(format!("`{}` is not JSON", shorten(start.trim(), 80))))
            }
        }
    }

    fn end_line(&mut self) -> Option<Value> {
        let line = std::mem::take(&mut self.partial);
        let line = line.strip_prefix("\u{feff}".as_bytes()).unwrap_or(&line).trim_ascii();
        let framing = [&b":"[..], b"event:", b"id:", b"retry:"];
        let data = line.strip_prefix(b"data:").unwrap_or(line).trim_ascii_start();
        if data.is_empty() || data == b"[DONE]" || framing.iter().any(|f| line.starts_with(f)) {
            return None;
        }
        if self.gathered.is_empty()
            && let Ok(value) = serde_json::from_slice(data)
        {
            return Some(value);
        }
        // After a line that is not a whole value, the rest of the body is kept for `finish` to
        // parse, so that no event is skipped.
        self.gathered.extend_from_slice(data);
        None
    }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    fn read(body: &str, piece: usize) -> Result<Vec<Value>, Error> {
        let mut events = Events::default();
        let mut all: Vec<_> = body.as_bytes().chunks(piece).flat_map(|p| events.feed(p)).collect();
        all.extend(events.finish(&[])?);
        Ok(all)
    }

    #[test]
    fn every_framing_reads_alike_however_it_is_cut() {
        let sse =
            ": ping\r\nevent: x\r\ndata: {\"a\":\"é\"}\r\n\r\ndata:{\"b\":2}\n\ndata: [DONE]\n\n";
        for piece in 1..20 {
            for body in [sse, &format!("\u{feff}{sse}"), "{\"a\":\"é\"}\n{\"b\":2}"] {
                assert_eq!(read(body, piece).unwrap(), [json!({"a": "é"}), json!({"b": 2})]);
            }
            assert_eq!(read("{\n \"a\": [\n 1\n ]\n}\n", piece).unwrap(), [json!({"a": [1]})]);
        }
    }

    #[test]
    fn junk_and_a_cut_event_are_errors() {
        assert!(matches!(read("<html>\n{\"a\":1}\n", 9), Err(Error::Malformed(_))));
        assert!(matches!(read("data: {\"a\":1}\n\ndata: {\"b", 9), Err(Error::Cut)));
    }
}
