//! The guard: a process between specloom and a program. It kills all the program's descendants when
//! the program ends, when specloom sends SIGUSR1, or when specloom itself is gone.

use std::io;
use std::process::Command;
use std::time::{Duration, Instant};

use rustix::process::{
    Pid, Signal, WaitOptions, getppid, kill_current_process_group, setsid, wait,
};
use tokio::signal::unix::{SignalKind, signal};

/// How often to check that the parent is alive. Polling is portable, and Linux's parent-death
/// signal would also fire when only the spawning thread ends.
const POLL_INTERVAL: Duration = Duration::from_millis(100);
/// Between SIGTERM and SIGKILL, once specloom is gone.
const GRACE: Duration = Duration::from_millis(500);

/// Runs the command, and gives its exit code.
pub fn watch(mut command: Command, parent: i32) -> io::Result<u8> {
    // A new session has no terminal, so a password prompt fails rather than hangs, and Ctrl-C
    // reaches only specloom.
    setsid()?;
    // As a subreaper the guard adopts orphans, even those that have left the process group.
    #[cfg(target_os = "linux")]
    rustix::process::set_child_subreaper(Some(rustix::process::getpid()))?;
    let runtime = tokio::runtime::Builder::new_current_thread().enable_all().build()?;
    let code = runtime.block_on(async {
        let (mut ended, mut stop) =
            (signal(SignalKind::child())?, signal(SignalKind::user_defined1())?);
        // Catch and ignore these signals: when sent to the group, they are meant for the program.
        for kind in [SignalKind::terminate(), SignalKind::interrupt(), SignalKind::hangup()] {
            drop(signal(kind)?);
        }
        let program = Pid::from_child(&command.spawn()?);
        let mut orphaned = None;
        loop {
            let code = reap(program);
            if orphaned.is_none() && Pid::as_raw(getppid()) != parent {
                orphaned = Some(Instant::now());
                let _ = kill_current_process_group(Signal::TERM);
            }
            match orphaned {
                None if code.is_some() => return io::Result::Ok(code),
                // With specloom gone, nobody waits for the exit code.
                Some(since) if code.is_some() || since.elapsed() > GRACE => return Ok(None),
                _ => {}
            }
            tokio::select! {
                _ = stop.recv() => return Ok(None),
                _ = ended.recv() => {}
                () = tokio::time::sleep(POLL_INTERVAL) => {}
            }
        }
    })?;
    #[cfg(target_os = "linux")]
    kill_descendants();
    if code.is_none() {
        // Nobody waits for an exit code, so the guard may be killed along with the group.
        kill_current_process_group(Signal::KILL)?;
    }
    Ok(code.unwrap_or(u8::MAX))
}

/// Reaps the children that have ended, and returns the program's exit code if it is among them.
fn reap(program: Pid) -> Option<u8> {
    while let Ok(Some((pid, status))) = wait(WaitOptions::NOHANG) {
        if pid == program {
            let code = status.exit_status().or(status.terminating_signal().map(|one| 128 + one));
            return Some(code.and_then(|code| code.try_into().ok()).unwrap_or(u8::MAX));
        }
    }
    None
}

/// Kills descendants a generation at a time, since the guard adopts the children of each one
/// killed.
#[cfg(target_os = "linux")]
fn kill_descendants() {
    use rustix::process::{kill_process, waitpid};
    let own = std::process::id().to_string();
    let as_child = |entry: std::fs::DirEntry| {
        let pid = Pid::from_raw(entry.file_name().to_str()?.parse().ok()?)?;
        let stat = std::fs::read(entry.path().join("stat")).ok()?;
        let stat = String::from_utf8_lossy(&stat);
        (stat.rsplit_once(") ")?.1.split(' ').nth(1)? == own).then_some(pid)
    };
    // Waiting fails when there is no child, which is the usual case.
    while wait(WaitOptions::NOHANG).is_ok() {
        let children =
            std::fs::read_dir("/proc").into_iter().flatten().flatten().filter_map(as_child);
        let killed: Vec<Pid> =
            children.filter(|child| kill_process(*child, Signal::KILL).is_ok()).collect();
        if killed.is_empty() {
            return;
        }
        for child in killed {
            let _ = waitpid(Some(child), WaitOptions::empty());
        }
    }
}
