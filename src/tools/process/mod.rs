//! Other programs: MCP servers and commands. None of them, and nothing that they start, outlives us.
//!
//! On Unix each runs under a guard, which is this program started again under another name. That
//! is also how limits are set between `fork` and `exec` with no `unsafe` code.

mod capture;
mod child;
#[cfg(unix)]
mod guard;
#[cfg(unix)]
mod helper;
#[cfg(target_os = "linux")]
mod sandbox;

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

/// Git sets these for its hooks. In a child they would point its own git at our index.
const GIT_HOOK_VARIABLES: [&str; 7] = [
    "GIT_DIR",
    "GIT_WORK_TREE",
    "GIT_INDEX_FILE",
    "GIT_PREFIX",
    "GIT_COMMON_DIR",
    "GIT_OBJECT_DIRECTORY",
    "GIT_ALTERNATE_OBJECT_DIRECTORIES",
];
/// A helper that could not start its program exits with this, and starts its stderr with the mark.
const UNSTARTED: u8 = 125;
const UNSTARTED_MARK: &str = "specloom: ";

pub struct Program {
    /// As it was written, for messages.
    pub name: String,
    path: PathBuf,
    arguments: Vec<String>,
    /// The variables that it does not inherit.
    pub withheld: Vec<String>,
    pub variables: Vec<(String, String)>,
    pub folder: PathBuf,
    pub limits: Limits,
}

#[derive(Default, PartialEq, Serialize, Deserialize)]
pub struct Limits {
    pub memory_bytes: Option<u64>,
    pub cpu_seconds: Option<u64>,
    /// The file that lists what a sandbox lets through.
    pub grants: Option<PathBuf>,
}

impl Program {
    /// It inherits the environment, less providers' keys, the server's token and git's hook variables.
    pub fn new(name: &str, arguments: Vec<String>, config: &Config, root: &Path) -> Self {
        Self {
            name: name.to_owned(),
            // A path is found from the root, so that the folder cannot change what it names.
            path: if name.contains('/') { root.join(name) } else { name.into() },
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
}

/// Why a program never started, if that is what its exit status and stderr say.
pub fn why_unstarted(exit_code: i32, stderr: &str) -> Option<&str> {
    stderr.trim_end().strip_prefix(UNSTARTED_MARK).filter(|_| exit_code == i32::from(UNSTARTED))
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
