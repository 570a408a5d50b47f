//! What operating systems do differently: finding programs, and where a user's state is kept.

use std::path::{Path, PathBuf};

/// Whether two names that differ only in case are one file, on this system's usual disks.
pub const IGNORES_CASE: bool = cfg!(any(windows, target_os = "macos"));

/// The depth of stack that Linux and macOS give a main thread, and that a run needs.
pub const STACK_BYTES: usize = 8 << 20;

/// The program that `name` stands for. A name with a folder is found from `root`, so that the working
/// folder cannot change which program runs.
pub fn program_path(name: &str, root: &Path) -> PathBuf {
    let path = if name.contains(std::path::is_separator) { root.join(name) } else { name.into() };
    // `Command` tries only `.exe`, and `npx` is a `.cmd` file.
    #[cfg(windows)]
    let path = which::which(&path).unwrap_or(path);
    path
}

/// The folder for what belongs to the user and to no project, such as logins.
pub fn state_folder() -> Option<PathBuf> {
    let named = |variable| {
        std::env::var_os(variable).map(PathBuf::from).filter(|folder| folder.is_absolute())
    };
    if let Some(state) = named("XDG_STATE_HOME") {
        return Some(state.join("specloom"));
    }
    let in_home = std::env::home_dir().map(|home| home.join(".local/state/specloom"));
    // Release 0.1.0 used that folder on Windows too, so it stays in use where it exists.
    if cfg!(windows)
        && !in_home.as_deref().is_some_and(Path::exists)
        && let Some(local) = named("LOCALAPPDATA")
    {
        return Some(local.join("specloom"));
    }
    in_home
}

/// The command that opens an address in the user's browser, when the address is added to it.
pub fn browser_command() -> (&'static str, &'static [&'static str]) {
    match std::env::consts::OS {
        "macos" => ("open", &[]),
        // `explorer` takes an address with a query for a folder.
        "windows" => ("rundll32", &["url.dll,FileProtocolHandler"]),
        _ => ("xdg-open", &[]),
    }
}
