mod coding_agent;
mod editor;
mod mcp_client;
mod mcp_server;
mod mcp_tools;
mod project;
mod provider;
#[cfg(windows)]
mod relay;
mod watcher;
mod web;

use std::path::Path;
use std::time::{Duration, Instant};

use proptest::test_runner::{Config, RngSeed};

pub use coding_agent::{CodingAgent, Prompt};
pub use editor::Editor;
pub use mcp_client::{Generation, McpClient};
pub use mcp_server::McpServer;
pub use mcp_tools::McpTools;
pub use project::{Output, Project};
pub use provider::{Asked, Provider, Reply};
#[cfg(windows)]
pub use relay::is_alive;
pub use watcher::Watcher;
pub use web::{Request, Web, response};

pub fn repository() -> &'static Path {
    Path::new(env!("CARGO_MANIFEST_DIR"))
}

/// Settings for a property whose every case starts programs. With so few cases, luck would decide
/// what they cover, so the seed is fixed. `PROPTEST_RNG_SEED` and `PROPTEST_CASES` try others.
pub fn slow_cases(cases: u32) -> Config {
    Config { cases, rng_seed: RngSeed::Fixed(0), max_shrink_time: 120_000, ..Config::default() }
}

/// The deadline only ends a test that would hang; no test passes or fails by its speed.
#[track_caller]
pub fn wait_until(what: &str, mut holds: impl FnMut() -> bool) {
    let deadline = Instant::now() + Duration::from_secs(60);
    while !holds() {
        assert!(Instant::now() < deadline, "gave up waiting until {what}");
        std::thread::sleep(Duration::from_millis(5));
    }
}

/// A zombie is not.
#[cfg(unix)]
pub fn is_alive(pid: &str) -> bool {
    match std::fs::read_to_string(format!("/proc/{pid}/stat")) {
        Ok(stat) => !stat.contains(") Z "),
        Err(_) => {
            let pid = rustix::process::Pid::from_raw(pid.parse().unwrap()).unwrap();
            rustix::process::test_kill_process(pid).is_ok()
        }
    }
}

/// Takes a string literal's common indentation and first newline off.
pub fn dedent(text: &str) -> String {
    let Some(text) = text.strip_prefix('\n') else { return text.to_owned() };
    let indents = text.lines().filter(|line| !line.trim().is_empty());
    let indent = indents.map(|line| line.len() - line.trim_start().len()).min().unwrap_or(0);
    text.trim_end().lines().map(|line| format!("{}\n", line.get(indent..).unwrap_or(""))).collect()
}
