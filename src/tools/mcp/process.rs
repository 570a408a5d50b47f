//! A server's process: what it writes to stderr, and making sure that it ends.

use std::sync::{Arc, Mutex};
use std::time::Duration;

use rmcp::transport::TokioChildProcess;
use tokio::io::AsyncReadExt;
use tokio::process::ChildStderr;
use tokio::sync::Notify;
use tokio::time::timeout;

use super::launch::Launch;
use crate::text::words::mask;
use crate::workspace::lock;

const KEPT_BYTES: usize = 16 << 10;
const SHOWN_LINES: usize = 12;
/// How long a failing server gets to finish saying why.
const LAST_WORDS: Duration = Duration::from_millis(200);

/// Kills the whole process group when dropped, so that no way out of a run leaves a process.
pub struct Process {
    group: Mutex<Option<u32>>,
    stderr: Arc<Tail>,
    secrets: Vec<String>,
}

#[derive(Default)]
struct Tail {
    bytes: Mutex<Vec<u8>>,
    ended: Notify,
}

impl Process {
    pub fn spawn(launch: &Launch) -> Result<(Self, TokioChildProcess), String> {
        let builder = TokioChildProcess::builder(launch.command());
        let spawned = builder.stderr(std::process::Stdio::piped()).spawn();
        let (transport, stderr) = spawned.map_err(|cause| match cause.kind() {
            std::io::ErrorKind::NotFound => {
                format!("`{}` is not installed, or not on PATH", launch.program)
            }
            _ => format!("cannot run `{}`: {cause}", launch.program),
        })?;
        let tail = Arc::new(Tail::default());
        if let Some(stderr) = stderr {
            tokio::spawn(tail.clone().follow(stderr));
        }
        let group = Mutex::new(transport.id());
        Ok((Self { group, stderr: tail, secrets: launch.secrets.clone() }, transport))
    }

    pub fn mask(&self, text: &str) -> String {
        mask(text, &self.secrets)
    }

    /// `message`, followed by the end of what the server wrote to stderr.
    pub async fn explain(&self, message: &str) -> String {
        let _ = timeout(LAST_WORDS, self.stderr.ended.notified()).await;
        let said = self.mask(&String::from_utf8_lossy(&lock(&self.stderr.bytes)));
        let lines: Vec<&str> = said.lines().filter(|line| !line.trim().is_empty()).collect();
        let last = lines[lines.len().saturating_sub(SHOWN_LINES)..].iter();
        last.fold(self.mask(message), |message, line| format!("{message}\n| {line}"))
    }

    pub fn ask_to_end(&self) {
        if let Some(group) = *lock(&self.group) {
            signal(group, false);
        }
    }

    /// The id is forgotten, since the system may give it to another process.
    pub fn kill(&self) {
        if let Some(group) = lock(&self.group).take() {
            signal(group, true);
        }
    }
}

impl Drop for Process {
    fn drop(&mut self) {
        self.kill();
    }
}

impl Tail {
    async fn follow(self: Arc<Self>, mut stderr: ChildStderr) {
        let mut buffer = [0; 4096];
        while let Ok(read @ 1..) = stderr.read(&mut buffer).await {
            let mut bytes = lock(&self.bytes);
            bytes.extend_from_slice(&buffer[..read]);
            let excess = bytes.len().saturating_sub(KEPT_BYTES);
            bytes.drain(..excess);
        }
        self.ended.notify_one();
    }
}

#[cfg(unix)]
fn signal(group: u32, kill: bool) {
    use rustix::process::{Pid, Signal, kill_process_group};
    if let Some(group) = i32::try_from(group).ok().and_then(Pid::from_raw) {
        // It fails only when the group has ended already.
        let _ = kill_process_group(group, if kill { Signal::KILL } else { Signal::TERM });
    }
}

/// Elsewhere rmcp's job object ends the tree.
#[cfg(not(unix))]
fn signal(_group: u32, _kill: bool) {}
