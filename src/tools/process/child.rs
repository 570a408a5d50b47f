//! Starts, waits for and kills a child process.

use std::process::{ExitStatus, Stdio};

use tokio::process::{ChildStderr, ChildStdin, ChildStdout, Command};

use super::{Program, cannot_run};

/// A running program. Dropping it kills the program and its descendants, and waits until they are
/// gone.
pub struct Child {
    inner: tokio::process::Child,
}

pub struct Pipes {
    pub stdin: ChildStdin,
    pub stdout: ChildStdout,
    pub stderr: ChildStderr,
}

impl Child {
    pub fn spawn(program: &Program) -> Result<(Self, Pipes), String> {
        if !program.folder.is_dir() {
            return Err(format!("its `cwd`, `{}`, is not a folder", program.folder.display()));
        }
        let mut command = starter(program)?;
        command.args(&program.arguments).current_dir(&program.folder);
        for name in &program.withheld {
            command.env_remove(name);
        }
        command.envs(program.variables.iter().cloned()).kill_on_drop(true);
        command.stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::piped());
        let mut inner = command.spawn().map_err(|cause| cannot_run(&program.path, &cause))?;
        match (inner.stdin.take(), inner.stdout.take(), inner.stderr.take()) {
            (Some(stdin), Some(stdout), Some(stderr)) => {
                Ok((Self { inner }, Pipes { stdin, stdout, stderr }))
            }
            _ => Err(format!("cannot connect to `{}`", program.name)),
        }
    }

    /// Waits for the exit code. A program killed by a signal gives 128 plus the signal's number, as
    /// in a shell.
    pub async fn wait(&mut self) -> i32 {
        let id = self.inner.id();
        let status = self.inner.wait().await;
        platform::kill_group(id);
        status.map_or(-1, exit_code)
    }

    pub fn ask_to_end(&self) {
        platform::terminate_group(self.inner.id());
    }
}

impl Drop for Child {
    fn drop(&mut self) {
        platform::kill(&mut self.inner);
    }
}

#[cfg(unix)]
fn starter(program: &Program) -> Result<Command, String> {
    super::helper::guarded(program).map(Command::from)
}

#[cfg(not(unix))]
fn starter(program: &Program) -> Result<Command, String> {
    if program.limits != Default::default() {
        return Err("limits on memory and CPU time need a Unix system".into());
    }
    Ok(Command::new(&program.path))
}

fn exit_code(status: ExitStatus) -> i32 {
    #[cfg(unix)]
    if let Some(signal) = std::os::unix::process::ExitStatusExt::signal(&status) {
        return 128 + signal;
    }
    status.code().unwrap_or(-1)
}

/// Signals to the guard process, which leads the process group. Its id is `None` once it has been
/// waited for. Errors are ignored, as a signal fails only if its target has already ended.
#[cfg(unix)]
mod platform {
    use std::time::{Duration, Instant};

    use rustix::process::{Pid, Signal, kill_process, kill_process_group};

    const EXIT_TIMEOUT: Duration = Duration::from_secs(2);

    fn pid(id: Option<u32>) -> Option<Pid> {
        Pid::from_raw(id?.try_into().ok()?)
    }

    pub fn terminate_group(id: Option<u32>) {
        if let Some(group) = pid(id) {
            let _ = kill_process_group(group, Signal::TERM);
        }
    }

    /// Kills what the guard left behind, if it was itself killed or cannot list processes.
    pub fn kill_group(id: Option<u32>) {
        if let Some(group) = pid(id) {
            let _ = kill_process_group(group, Signal::KILL);
        }
    }

    /// Asks the guard to kill everything, and blocks until it has, usually for a few milliseconds.
    /// The step's writes are rolled back next, so nothing may still be writing.
    pub fn kill(child: &mut tokio::process::Child) {
        let (id, start) = (child.id(), Instant::now());
        if let Some(guard) = pid(id) {
            let _ = kill_process(guard, Signal::USR1);
        }
        while matches!(child.try_wait(), Ok(None)) && start.elapsed() < EXIT_TIMEOUT {
            std::thread::sleep(Duration::from_millis(1));
        }
        kill_group(id);
    }
}

#[cfg(not(unix))]
mod platform {
    pub fn terminate_group(_: Option<u32>) {}

    pub fn kill_group(_: Option<u32>) {}

    pub fn kill(child: &mut tokio::process::Child) {
        let _ = child.start_kill();
    }
}
