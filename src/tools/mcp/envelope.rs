//! Reads the top-level keys of a JSON-RPC message that is too broken or too large to parse, to tell
//! whether it is an answer, and to which request.

use rmcp::model::RequestId;

/// The most bytes kept of one key or value. No key or id that matters here is longer.
const MAX_TOKEN_SIZE: usize = 64;

/// A streaming scanner of one message's top-level keys. It skips any text before the first brace.
#[derive(Default)]
pub struct Envelope {
    pub id: Option<RequestId>,
    has_version: bool,
    has_method: bool,
    has_outcome: bool,
    has_other_keys: bool,
    pub has_text_before: bool,
    pub is_closed: bool,
    pub has_text_after: bool,
    depth: usize,
    is_in_string: bool,
    is_escaped: bool,
    is_in_id: bool,
    /// The top-level key or value that is being read.
    token: Vec<u8>,
}

impl Envelope {
    pub fn of(message: &[u8]) -> Self {
        let mut envelope = Self::default();
        envelope.feed(message);
        envelope
    }

    /// Whether the message is a JSON-RPC response. A JSON log line may have an `id` and a `result`
    /// too, but it also has other keys.
    pub fn is_answer(&self) -> bool {
        match (self.has_method, self.has_version) {
            (true, _) => false,
            (false, true) => self.has_outcome || self.id.is_some(),
            (false, false) => {
                // Some servers put `jsonrpc` and `id` last, so a truncated message has neither.
                self.has_outcome && !self.has_other_keys && (self.id.is_some() || !self.is_closed)
            }
        }
    }

    pub fn feed(&mut self, bytes: &[u8]) {
        for &byte in bytes {
            if self.is_in_string {
                self.is_in_string = byte != b'"' || self.is_escaped;
                self.is_escaped = byte == b'\\' && !self.is_escaped;
                self.add_to_token(byte);
            } else if byte.is_ascii_whitespace() {
                continue;
            } else if self.is_closed {
                self.has_text_after = true;
            } else if self.depth == 0 && byte != b'{' {
                self.has_text_before = true;
            } else {
                self.take_syntax(byte);
            }
        }
    }

    fn take_syntax(&mut self, byte: u8) {
        match byte {
            b'{' | b'[' => self.depth += 1,
            b'}' | b']' if self.depth > 1 => self.depth -= 1,
            b':' if self.depth == 1 => self.end_key(),
            b',' if self.depth == 1 => self.end_value(),
            b'}' => {
                self.end_value();
                self.is_closed = true;
            }
            _ => {
                self.is_in_string = byte == b'"';
                self.add_to_token(byte);
            }
        }
    }

    fn add_to_token(&mut self, byte: u8) {
        if self.depth == 1 && self.token.len() < MAX_TOKEN_SIZE {
            self.token.push(byte);
        }
    }

    fn end_key(&mut self) {
        match &self.token[..] {
            b"\"id\"" => self.is_in_id = true,
            b"\"jsonrpc\"" => self.has_version = true,
            b"\"method\"" | b"\"params\"" => self.has_method = true,
            b"\"result\"" | b"\"error\"" => self.has_outcome = true,
            _ => self.has_other_keys = true,
        }
        self.token.clear();
    }

    fn end_value(&mut self) {
        if self.is_in_id {
            self.id = serde_json::from_slice(&self.token).ok();
        }
        self.is_in_id = false;
        self.token.clear();
    }
}
