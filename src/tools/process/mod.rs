//! Child processes: MCP servers, coding agents and commands. Neither they nor their descendants outlive specloom.
//!
//! On Unix each runs under a guard, which is specloom started again under another name. A helper of
//! the same kind sets limits before `exec`, which needs no `unsafe` code.

mod capture;
mod child;
#[cfg(unix)]
mod guard;
#[cfg(unix)]
mod helper;
#[cfg(target_os = "linux")]
mod sandbox;
mod service;

use std::path::{Path, PathBuf};

use serde::{Deserialize, Serialize};

use crate::config::{Config, TOKEN_VARIABLE};
use crate::workspace::PARENT_VARIABLE;

pub use capture::Capture;
pub use child::{Child, Pipes};
#[cfg(unix)]
pub use helper::main as helper;
#[cfg(target_os = "linux")]
pub use sandbox::Sandbox;
pub use service::{GRACE, Process};

/// Git sets these for its hooks. If a child inherited them, its git commands would use this
/// repository's index.
const GIT_HOOK_VARIABLES: [&str; 7] = [
    "GIT_DIR",
    "GIT_WORK_TREE",
    "GIT_INDEX_FILE",
    "GIT_PREFIX",
    "GIT_COMMON_DIR",
    "GIT_OBJECT_DIRECTORY",
    "GIT_ALTERNATE_OBJECT_DIRECTORIES",
];
/// A helper that could not start its program exits with this code, and starts its stderr with
/// `UNSTARTED_MARK`.
const UNSTARTED: u8 = 125;
const UNSTARTED_MARK: &str = "specloom: ";

/// A program to start, with its arguments, environment and limits.
pub struct Program {
    /// The program's name as the user wrote it, for messages.
    pub name: String,
    path: PathBuf,
    pub arguments: Vec<String>,
    /// The environment variables that the program does not inherit.
    pub withheld: Vec<String>,
    pub variables: Vec<(String, String)>,
    pub folder: PathBuf,
    pub limits: Limits,
}

#[derive(Default, PartialEq, Serialize, Deserialize)]
pub struct Limits {
    pub memory_bytes: Option<u64>,
    pub cpu_seconds: Option<u64>,
    /// The file that lists the paths that the sandbox allows.
    pub grants: Option<PathBuf>,
}

impl Program {
    /// The program inherits the environment, except for providers' keys, the token of `specloom
    /// serve` and git's hook variables.
    pub fn new(name: &str, arguments: Vec<String>, config: &Config, root: &Path) -> Self {
        Self {
            name: name.to_owned(),
            path: crate::system::program_path(name, root),
            arguments,
            withheld: config
                .key_variables()
                .chain(GIT_HOOK_VARIABLES)
                .chain([TOKEN_VARIABLE])
                .map(str::to_owned)
                .collect(),
            variables: vec![(PARENT_VARIABLE.to_owned(), root.to_string_lossy().into_owned())],
            folder: root.to_owned(),
            limits: Limits::default(),
        }
    }

    /// Lets it inherit providers' keys, which a coding agent may log in with.
    pub fn with_keys(mut self) -> Self {
        self.withheld
            .retain(|name| name == TOKEN_VARIABLE || GIT_HOOK_VARIABLES.contains(&&**name));
        self
    }

    /// Whether the program exists, at its path or on `PATH`.
    pub fn is_installed(&self) -> bool {
        let folders = std::env::var_os("PATH").unwrap_or_default();
        std::env::split_paths(&folders).any(|folder| folder.join(&self.path).is_file())
    }
}

/// Why a program never started, if that is what its exit status and stderr say.
pub fn why_unstarted(exit_code: i32, stderr: &str) -> Option<&str> {
    if exit_code != i32::from(UNSTARTED) {
        return None;
    }
    stderr.trim_end().strip_prefix(UNSTARTED_MARK)
}

fn cannot_run(program: &Path, cause: &std::io::Error) -> String {
    let name = program.display();
    match cause.kind() {
        std::io::ErrorKind::NotFound if program.is_relative() => {
            format!("`{name}` is not installed, or not on PATH")
        }
        _ => format!("cannot run `{name}`: {cause}"),
    }
}

#[cfg(not(unix))]
pub fn helper() -> Option<std::process::ExitCode> {
    None
}
