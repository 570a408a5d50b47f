//! Finds an answer behind text that a server has printed without ending its line. rmcp would skip
//! the whole line, and the call would wait for ever.

use std::collections::VecDeque;
use std::io::{self, Read};
use std::pin::Pin;
use std::task::{Context, Poll, ready};

use serde_json::Value;
use tokio::io::{AsyncRead, ReadBuf};

/// rmcp's own limit on a line.
const LONGEST_LINE: usize = 16 << 20;
/// Each costs a parse of the line.
const MOST_BRACES: usize = 16;

pub struct WithoutStrayText<R> {
    output: R,
    line: Line,
    cleaned: VecDeque<u8>,
}

enum Line {
    Unbegun,
    PassedOn,
    /// It does not start as a message does, so it is held until its end.
    Held(Vec<u8>),
}

impl<R> WithoutStrayText<R> {
    pub fn new(output: R) -> Self {
        Self { output, line: Line::Unbegun, cleaned: VecDeque::new() }
    }

    fn take_in(&mut self, bytes: &[u8]) {
        for part in bytes.split_inclusive(|&byte| byte == b'\n') {
            let ends_line = part.ends_with(b"\n");
            if let Line::Unbegun = self.line {
                self.line =
                    if part.starts_with(b"{") { Line::PassedOn } else { Line::Held(vec![]) };
            }
            if let Line::Held(held) = &mut self.line {
                held.extend(part);
                if ends_line || held.len() > LONGEST_LINE {
                    self.cleaned.extend(answer_in(held).unwrap_or(held));
                    self.line = Line::PassedOn;
                }
            } else {
                self.cleaned.extend(part);
            }
            if ends_line {
                self.line = Line::Unbegun;
            }
        }
    }
}

/// Only an answer: a request behind text may be a log of one that the server was sent.
fn answer_in(line: &[u8]) -> Option<&[u8]> {
    let braces = (0..line.len()).filter(|&at| line[at] == b'{').take(MOST_BRACES);
    braces.map(|at| &line[at..]).find(|rest| {
        let message: Value = serde_json::from_slice(rest).unwrap_or_default();
        message["jsonrpc"] == "2.0" && message.get("method").is_none()
    })
}

impl<R: AsyncRead + Unpin> AsyncRead for WithoutStrayText<R> {
    fn poll_read(
        mut self: Pin<&mut Self>,
        context: &mut Context,
        buffer: &mut ReadBuf,
    ) -> Poll<io::Result<()>> {
        while self.cleaned.is_empty() {
            let mut fresh = ReadBuf::new(buffer.initialize_unfilled());
            ready!(Pin::new(&mut self.output).poll_read(context, &mut fresh))?;
            if fresh.filled().is_empty() {
                break;
            }
            self.take_in(fresh.filled());
        }
        let count = self.cleaned.read(buffer.initialize_unfilled())?;
        buffer.advance(count);
        Poll::Ready(Ok(()))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_text_before_an_answer_is_dropped_however_it_arrives() {
        let answer = "{\"jsonrpc\":\"2.0\",\"id\":1,\"result\":{}}\n";
        let logs = "got {\"jsonrpc\":\"2.0\",\"id\":1,\"method\":\"ping\"}\nplain {\"a\":1}\n";
        let printed = format!("{logs}working {{1/2}}...{answer}{answer}");
        for size in 1..printed.len() {
            let mut reader = WithoutStrayText::new(());
            printed.as_bytes().chunks(size).for_each(|part| reader.take_in(part));
            assert_eq!(reader.cleaned, format!("{logs}{answer}{answer}").as_bytes());
        }
    }
}
