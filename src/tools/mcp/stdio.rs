//! The stdio transport to a server's process. rmcp writes the messages, but this module reads them,
//! so that an unusable answer fails its call at once.

use std::collections::VecDeque;
use std::{io, mem};

use rmcp::RoleClient;
use rmcp::model::{
    ClientJsonRpcMessage, ClientNotification, ClientRequest, ErrorCode, JsonRpcMessage, RequestId,
    ServerJsonRpcMessage,
};
use rmcp::transport::Transport;
use rmcp::transport::async_rw::AsyncRwTransport;
use tokio::io::{AsyncBufReadExt, BufReader, Empty};
use tokio::process::{ChildStdin, ChildStdout};

use super::envelope::Envelope;
use super::incoming::{self, Incoming, MAX_MESSAGE_SIZE};

/// A line longer than this is assumed never to end, and the connection is closed.
const ENDLESS_LINE_SIZE: usize = 4 * MAX_MESSAGE_SIZE;

pub struct Stdio {
    writer: AsyncRwTransport<RoleClient, Empty, ChildStdin>,
    stdout: BufReader<ChildStdout>,
    inbox: Inbox,
}

/// Turns a server's output into messages.
#[derive(Default)]
struct Inbox {
    /// The requests that have no answer yet.
    waiting: Vec<Waiting>,
    ready: VecDeque<ServerJsonRpcMessage>,
    line: Vec<u8>,
    line_size: usize,
    /// Replaces `line` once that is over the size limit, to find the message's id without storing
    /// it.
    oversized: Option<Envelope>,
    /// The lines since one that was only `{`, as a server may pretty-print its answer.
    indented: Option<Vec<u8>>,
    has_ended: bool,
}

struct Waiting {
    id: RequestId,
    is_tool_call: bool,
}

impl Stdio {
    pub fn new(stdout: ChildStdout, stdin: ChildStdin) -> Self {
        let writer = AsyncRwTransport::new(tokio::io::empty(), stdin);
        Self { writer, stdout: BufReader::new(stdout), inbox: Inbox::default() }
    }
}

impl Transport<RoleClient> for Stdio {
    type Error = io::Error;

    fn send(
        &mut self,
        message: ClientJsonRpcMessage,
    ) -> impl Future<Output = io::Result<()>> + Send + 'static {
        self.inbox.note_sent(&message);
        self.writer.send(message)
    }

    /// Cancel-safe: rmcp drops this future whenever it has other work, so all state is in `self`.
    async fn receive(&mut self) -> Option<ServerJsonRpcMessage> {
        while self.inbox.ready.is_empty() && !self.inbox.has_ended {
            let bytes = self.stdout.fill_buf().await.ok()?;
            let size = bytes.len();
            self.inbox.feed(bytes);
            self.stdout.consume(size);
        }
        self.inbox.ready.pop_front()
    }

    async fn close(&mut self) -> io::Result<()> {
        self.writer.close().await
    }
}

impl Inbox {
    fn note_sent(&mut self, message: &ClientJsonRpcMessage) {
        match message {
            JsonRpcMessage::Request(sent) => {
                let is_tool_call = matches!(sent.request, ClientRequest::CallToolRequest(_));
                self.waiting.push(Waiting { id: sent.id.clone(), is_tool_call });
            }
            JsonRpcMessage::Notification(sent) => {
                if let ClientNotification::CancelledNotification(cancelled) = &sent.notification {
                    self.waiting
                        .retain(|one| Some(&one.id) != cancelled.params.request_id.as_ref());
                }
            }
            _ => {}
        }
    }

    /// Takes the next bytes of output. An empty slice means that the output has ended.
    fn feed(&mut self, bytes: &[u8]) {
        if bytes.is_empty() {
            self.has_ended = true;
            self.end_line();
        }
        for part in bytes.split_inclusive(|&byte| byte == b'\n') {
            self.extend_line(part);
            if part.ends_with(b"\n") {
                self.end_line();
            }
        }
    }

    fn extend_line(&mut self, part: &[u8]) {
        self.line_size += part.len();
        if self.line_size <= MAX_MESSAGE_SIZE {
            self.line.extend_from_slice(part);
            return;
        }
        let start = mem::take(&mut self.line);
        let envelope = self.oversized.get_or_insert_with(|| Envelope::of(&start));
        envelope.feed(part);
        // Wait for an id at the end of the line only if several requests could be meant.
        let is_attributable =
            envelope.id.is_some() || (!start.is_empty() && self.waiting.len() == 1);
        if self.line_size > ENDLESS_LINE_SIZE {
            self.has_ended = true;
            self.fail(&incoming::too_large(), |_| true);
        } else if envelope.is_answer() && is_attributable {
            let id = envelope.id.clone();
            self.fail_answered(id, &incoming::too_large());
        }
    }

    fn end_line(&mut self) {
        let line = mem::take(&mut self.line);
        self.line_size = 0;
        if let Some(envelope) = self.oversized.take() {
            if envelope.is_answer() {
                self.fail_answered(envelope.id, &incoming::too_large());
            }
            return;
        }
        self.take(incoming::read(&line));
        if line.trim_ascii_end() == b"{" {
            self.indented = Some(line);
        } else if let Some(mut lines) = self.indented.take() {
            lines.extend_from_slice(&line);
            if line.trim_ascii_end() == b"}" && Envelope::of(&lines).is_answer() {
                self.take(incoming::read(&lines));
            } else if line.starts_with(b" ") || line.starts_with(b"\t") {
                self.indented = (lines.len() <= MAX_MESSAGE_SIZE).then_some(lines);
            }
        }
    }

    fn take(&mut self, incoming: Incoming) {
        let message = match incoming {
            Incoming::Message(message) => *message,
            Incoming::Unreadable { id, why } => return self.fail_answered(id, &why),
            Incoming::Noise => return,
        };
        let answered = match &message {
            JsonRpcMessage::Response(response) => Some(&response.id),
            JsonRpcMessage::Error(error) => error.id.as_ref(),
            _ => None,
        };
        if let Some(id) = answered {
            self.waiting.retain(|one| !incoming::is_same_id(&one.id, id));
        } else if let JsonRpcMessage::Error(error) = &message
            // Servers send this error for a notification that they do not know, so it fails no
            // call.
            && error.error.code != ErrorCode::METHOD_NOT_FOUND
        {
            let why = format!("the server sent an error with no id: {}", error.error.message);
            self.fail_answered(None, &why);
        }
        self.ready.push_back(message);
    }

    /// Fails the request `id`. An answer with no id fails every tool call, as any could be meant.
    /// Other requests are spared: some servers answer the `initialized` notification without an id
    /// while those are in flight.
    fn fail_answered(&mut self, id: Option<RequestId>, why: &str) {
        match id {
            Some(id) => self.fail(why, |one| incoming::is_same_id(&one.id, &id)),
            None => self.fail(why, |one| one.is_tool_call),
        }
    }

    fn fail(&mut self, why: &str, is_meant: impl Fn(&Waiting) -> bool) {
        let failed = self.waiting.extract_if(.., |one| is_meant(one));
        self.ready.extend(failed.map(|one| incoming::failed_answer(one.id, why)));
    }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    /// An inbox that waits for the answers to tool calls 1 and 2.
    fn inbox() -> Inbox {
        let call = |id| Waiting { id: RequestId::Number(id), is_tool_call: true };
        Inbox { waiting: vec![call(1), call(2)], ..Inbox::default() }
    }

    /// The id of each message that is ready, and whether it is an error.
    fn outcomes(inbox: &mut Inbox) -> Vec<(i64, bool)> {
        let messages = inbox.ready.drain(..).map(|message| json!(message));
        messages.filter_map(|one| Some((one["id"].as_i64()?, one.get("error").is_some()))).collect()
    }

    #[test]
    fn messages_are_read_however_the_output_is_cut() {
        let printed = "{\n  \"level\": \"info\"\n}\nworking...{\"jsonrpc\":\"2.0\",\"id\":1,\"result\":{}}\n\
                       {\n  \"jsonrpc\": \"2.0\",\n  \"id\": 2,\n  \"result\": {\n  }\n}\n";
        for size in 1..printed.len() {
            let mut inbox = inbox();
            printed.as_bytes().chunks(size).for_each(|part| inbox.feed(part));
            assert_eq!(outcomes(&mut inbox), [(1, false), (2, false)]);
        }
    }

    #[test]
    fn an_oversized_answer_fails_only_its_own_call_even_with_its_id_last() {
        let mut inbox = inbox();
        inbox.feed(b"{\"result\":{\"text\":\"");
        inbox.feed(&vec![b'x'; MAX_MESSAGE_SIZE]);
        assert!(inbox.line.is_empty() && inbox.ready.is_empty());
        inbox.feed(
            b"\"},\"jsonrpc\":\"2.0\",\"id\":2}\n{\"jsonrpc\":\"2.0\",\"id\":1,\"result\":{}}\n",
        );
        assert_eq!(outcomes(&mut inbox), [(2, true), (1, false)]);
    }

    #[test]
    fn an_error_with_no_id_fails_the_calls_unless_it_is_about_a_notification() {
        let mut inbox = inbox();
        let error =
            |code| json!({"jsonrpc": "2.0", "id": null, "error": {"code": code, "message": "no"}});
        inbox.feed(format!("{}\n", error(-32601)).as_bytes());
        assert_eq!(outcomes(&mut inbox), []);
        inbox.feed(format!("{}\n", error(-32700)).as_bytes());
        assert_eq!(outcomes(&mut inbox), [(1, true), (2, true)]);
    }
}
