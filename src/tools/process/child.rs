//! Starts, waits for and kills a child process.

use std::process::Stdio;
use std::time::{Duration, Instant};

use tokio::process::{ChildStderr, ChildStdin, ChildStdout};

use super::{Program, cannot_run};

const EXIT_TIMEOUT: Duration = Duration::from_secs(2);

/// A running program. Dropping it kills the program and its descendants, and waits until they are
/// gone.
pub struct Child {
    inner: platform::Running,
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
        let mut command = platform::command(program)?;
        command.args(&program.arguments).current_dir(&program.folder);
        for name in &program.withheld {
            command.env_remove(name);
        }
        command.envs(program.variables.iter().cloned()).kill_on_drop(true);
        command.stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::piped());
        let (inner, pipes) =
            platform::spawn(command).map_err(|cause| cannot_run(&program.path, &cause))?;
        let (Some(stdin), Some(stdout), Some(stderr)) = pipes else {
            return Err(format!("cannot connect to `{}`", program.name));
        };
        Ok((Self { inner }, Pipes { stdin, stdout, stderr }))
    }

    /// Waits for the exit code, and kills what the program has left running. A program killed by a
    /// signal gives 128 plus the signal's number, as in a shell.
    pub async fn wait(&mut self) -> i32 {
        platform::wait(&mut self.inner).await.unwrap_or(-1)
    }

    pub fn ask_to_end(&self) {
        platform::ask_to_end(&self.inner);
    }
}

impl Drop for Child {
    /// Blocks until everything is killed, usually for a few milliseconds. The step's writes are
    /// rolled back next, so nothing may still be writing.
    fn drop(&mut self) {
        let (id, start) = (self.inner.id(), Instant::now());
        platform::start_killing(&mut self.inner);
        while matches!(self.inner.try_wait(), Ok(None)) && start.elapsed() < EXIT_TIMEOUT {
            std::thread::sleep(Duration::from_millis(1));
        }
        platform::kill_leftovers(id);
    }
}

type Ends = (Option<ChildStdin>, Option<ChildStdout>, Option<ChildStderr>);

/// Signals to the guard process, which leads the process group. Its id is `None` once it has been
/// waited for. Errors are ignored, as a signal fails only if its target has already ended.
#[cfg(unix)]
mod platform {
    use std::os::unix::process::ExitStatusExt;

    use rustix::process::{Pid, Signal, kill_process, kill_process_group};
    use tokio::process::Command;

    use super::{Ends, Program};

    pub type Running = tokio::process::Child;

    fn pid(id: Option<u32>) -> Option<Pid> {
        Pid::from_raw(id?.try_into().ok()?)
    }

    pub fn command(program: &Program) -> Result<Command, String> {
        crate::tools::process::helper::guarded(program).map(Command::from)
    }

    pub fn spawn(mut command: Command) -> std::io::Result<(Running, Ends)> {
        let mut guard = command.spawn()?;
        let ends = (guard.stdin.take(), guard.stdout.take(), guard.stderr.take());
        Ok((guard, ends))
    }

    pub async fn wait(guard: &mut Running) -> Option<i32> {
        let id = guard.id();
        let status = guard.wait().await.ok();
        kill_leftovers(id);
        status?.signal().map(|signal| 128 + signal).or(status?.code())
    }

    pub fn ask_to_end(guard: &Running) {
        if let Some(group) = pid(guard.id()) {
            let _ = kill_process_group(group, Signal::TERM);
        }
    }

    pub fn start_killing(guard: &mut Running) {
        if let Some(guard) = pid(guard.id()) {
            let _ = kill_process(guard, Signal::USR1);
        }
    }

    /// Kills what the guard left behind, if it was itself killed or cannot list processes.
    pub fn kill_leftovers(id: Option<u32>) {
        if let Some(group) = pid(id) {
            let _ = kill_process_group(group, Signal::KILL);
        }
    }
}

/// The program runs in a job object, which holds its descendants. Windows kills them all when the
/// job's handle is closed, and so also when specloom is killed.
#[cfg(windows)]
mod platform {
    use process_wrap::tokio::{ChildWrapper, CommandWrap, JobObject, KillOnDrop};
    use tokio::process::Command;

    use super::{Ends, Program};

    pub type Running = Box<dyn ChildWrapper>;

    pub fn command(program: &Program) -> Result<Command, String> {
        Ok(Command::new(&program.path))
    }

    pub fn spawn(command: Command) -> std::io::Result<(Running, Ends)> {
        let mut job = CommandWrap::from(command).wrap(KillOnDrop).wrap(JobObject).spawn()?;
        let ends = (job.stdin().take(), job.stdout().take(), job.stderr().take());
        Ok((job, ends))
    }

    pub async fn wait(job: &mut Running) -> Option<i32> {
        let status = job.inner_mut().wait().await.ok();
        start_killing(job);
        status?.code()
    }

    /// Windows has no signal for this. A server ends when its input is closed.
    pub fn ask_to_end(_: &Running) {}

    pub fn start_killing(job: &mut Running) {
        let _ = job.start_kill();
    }

    pub fn kill_leftovers(_: Option<u32>) {}
}
