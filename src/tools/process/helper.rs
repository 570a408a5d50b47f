//! Runs specloom's own executable as a helper process. `argv[0]` selects the role, so the helpers
//! are no part of the public command line.

use std::ffi::OsString;
use std::io::Write;
use std::os::unix::process::CommandExt;
use std::path::PathBuf;
use std::process::{Command, ExitCode};

use rustix::process::{Resource, Rlimit, getrlimit, setrlimit};

use super::{Limits, Program, UNSTARTED, UNSTARTED_MARK, cannot_run, guard};

/// The role that supervises a program: `GUARD PARENT LIMITS PROGRAM ARGUMENT...`
const GUARD: &str = "specloom-guard";
/// The role that applies the limits and then execs the program, with the same arguments as `GUARD`.
/// It is a separate process because the guard must stay unconfined.
const CONFINE: &str = "specloom-confine";

/// The command that runs `program` under a guard. The caller adds the program's arguments.
pub(super) fn guarded(program: &Program) -> Result<Command, String> {
    let limits = serde_json::to_string(&program.limits).map_err(|error| error.to_string())?;
    let mut command = ourselves(GUARD)?;
    command.arg(std::process::id().to_string()).arg(limits).arg(&program.path);
    Ok(command)
}

fn ourselves(role: &str) -> Result<Command, String> {
    // `/proc/self/exe` still works after an upgrade has replaced the executable.
    let link = Some(PathBuf::from("/proc/self/exe")).filter(|link| link.symlink_metadata().is_ok());
    let path = link.map_or_else(std::env::current_exe, Ok);
    let mut command = Command::new(path.map_err(|cause| format!("cannot find specloom: {cause}"))?);
    command.arg0(role);
    Ok(command)
}

/// Runs the helper and returns its exit code, or `None` if this process was not started as one.
pub fn main() -> Option<ExitCode> {
    let mut words = std::env::args_os();
    let role = words.next().filter(|role| role == GUARD || role == CONFINE)?;
    let code = act(role == GUARD, &words.collect::<Vec<_>>()).unwrap_or_else(|message| {
        let _ = writeln!(std::io::stderr(), "{UNSTARTED_MARK}{message}");
        UNSTARTED
    });
    Some(code.into())
}

fn act(is_guard: bool, words: &[OsString]) -> Result<u8, String> {
    let misused = "this helper is started only by specloom";
    let [parent, limits, program, arguments @ ..] = words else { return Err(misused.into()) };
    let parent = parent.to_string_lossy().parse().or(Err(misused))?;
    let limits: Limits = serde_json::from_slice(limits.as_encoded_bytes()).or(Err(misused))?;
    let mut command = Command::new(program);
    command.args(arguments);
    let cause = if is_guard {
        if limits != Limits::default() {
            command = ourselves(CONFINE)?;
            command.args(words);
        }
        match guard::watch(command, parent) {
            Ok(code) => return Ok(code),
            Err(cause) => cause,
        }
    } else {
        confine(&limits)?;
        command.exec()
    };
    Err(cannot_run(program.as_ref(), &cause))
}

fn confine(limits: &Limits) -> Result<(), String> {
    #[cfg(target_os = "linux")]
    if let Some(grants) = &limits.grants {
        super::sandbox::enter(grants)?;
    }
    // The hard limit is a second later, so that SIGXCPU comes before SIGKILL and shows the cause.
    if let Some(seconds) = limits.cpu_seconds {
        lower(Resource::Cpu, seconds, 1)?;
    }
    // Limit data and not address space, of which Node, Go and Java reserve far more than they use.
    if let Some(bytes) = limits.memory_bytes {
        lower(Resource::Data, bytes, 0)?;
    }
    Ok(())
}

fn lower(resource: Resource, limit: u64, spare: u64) -> Result<(), String> {
    let most = getrlimit(resource).maximum.unwrap_or(u64::MAX);
    let [current, maximum] = [limit, limit.saturating_add(spare)].map(|one| Some(one.min(most)));
    setrlimit(resource, Rlimit { current, maximum })
        .map_err(|cause| format!("cannot set a limit: {cause}"))
}
