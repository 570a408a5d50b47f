//! The process of an MCP server or a coding agent: keeps the end of its stderr, and shuts it down gracefully.

use std::sync::{Arc, Mutex};
use std::time::Duration;

use tokio::io::AsyncReadExt;
use tokio::process::{ChildStderr, ChildStdin, ChildStdout};
use tokio::time::timeout;
use tokio_util::sync::CancellationToken;

use super::{Child, Pipes, Program};
use crate::storage::lock;

const KEPT_BYTES: usize = 16 << 10;
/// How long to wait for a failing server to finish writing to stderr.
const STDERR_TIMEOUT: Duration = Duration::from_millis(200);
/// How long a server gets to exit after its stdin closes, and again after SIGTERM.
pub const GRACE: Duration = Duration::from_millis(500);

pub struct Process {
    child: Mutex<Option<Child>>,
    stderr: Arc<Tail>,
}

#[derive(Default)]
struct Tail {
    bytes: Mutex<Vec<u8>>,
    ended: CancellationToken,
}

impl Process {
    pub fn spawn(program: &Program) -> Result<(Self, ChildStdout, ChildStdin), String> {
        let (child, Pipes { stdin, stdout, stderr }) = Child::spawn(program)?;
        let tail = Arc::new(Tail::default());
        tokio::spawn(tail.clone().follow(stderr));
        Ok((Self { child: Mutex::new(Some(child)), stderr: tail }, stdout, stdin))
    }

    /// The end of what the server wrote to stderr.
    pub async fn stderr_tail(&self) -> String {
        let _ = timeout(STDERR_TIMEOUT, self.stderr.ended.cancelled()).await;
        String::from_utf8_lossy(&lock(&self.stderr.bytes)).into_owned()
    }

    /// Waits for the server to exit, then sends SIGTERM, then kills it. Close its stdin first.
    pub async fn end(&self) {
        let Some(mut child) = lock(&self.child).take() else { return };
        if timeout(GRACE, child.wait()).await.is_err() {
            child.ask_to_end();
            let _ = timeout(GRACE, child.wait()).await;
        }
    }
}

impl Tail {
    async fn follow(self: Arc<Self>, mut stderr: ChildStderr) {
        let mut buffer = [0; 4096];
        while let Ok(read @ 1..) = stderr.read(&mut buffer).await {
            let mut bytes = lock(&self.bytes);
            bytes.extend_from_slice(&buffer[..read]);
            if let Some(excess @ 1..) = bytes.len().checked_sub(KEPT_BYTES) {
                // Drop up to the end of a word, as half a secret would not be masked.
                let rest = bytes[excess..].iter().position(u8::is_ascii_whitespace);
                bytes.drain(..excess + rest.unwrap_or(0));
            }
        }
        self.ended.cancel();
    }
}
