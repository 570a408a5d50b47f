//! Captures a program's output, within a size limit.

use std::collections::VecDeque;

use tokio::io::{AsyncRead, AsyncReadExt};

/// Keeps the start and the end of the output, where programs say what they are and how they ended.
pub struct Capture {
    head: Vec<u8>,
    tail: VecDeque<u8>,
    limit: usize,
    /// How many bytes were dropped between `head` and `tail`.
    pub cut: usize,
}

impl Capture {
    pub fn new(limit: usize) -> Self {
        Self { head: Vec::new(), tail: VecDeque::new(), limit, cut: 0 }
    }

    /// Reads the stream to its end, even past the limit, so that the program never blocks on a full
    /// pipe.
    pub async fn follow(&mut self, mut stream: impl AsyncRead + Unpin) {
        let mut buffer = vec![0; 16 << 10];
        while let Ok(read @ 1..) = stream.read(&mut buffer).await {
            let (first, rest) = buffer[..read].split_at(read.min(self.limit / 2 - self.head.len()));
            self.head.extend(first);
            self.tail.extend(rest);
            let excess = (self.head.len() + self.tail.len()).saturating_sub(self.limit);
            self.tail.drain(..excess);
            self.cut += excess;
        }
    }

    pub fn into_text(mut self) -> String {
        if self.cut > 0 {
            self.head.extend(format!("\n[{} bytes cut]\n", self.cut).bytes());
        }
        self.head.extend(self.tail);
        String::from_utf8_lossy(&self.head).into_owned()
    }
}
