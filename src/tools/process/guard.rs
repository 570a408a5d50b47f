//! The process between specloom and a program. It ends all that the program started when the
//! program ends, when specloom asks with SIGUSR1, or when specloom is gone, however that came about.

use std::io;
use std::process::Command;
use std::time::{Duration, Instant};

use rustix::process::{
    Pid, Signal, WaitOptions, getppid, kill_current_process_group, setsid, wait,
};
use tokio::signal::unix::{SignalKind, signal};

/// Looking is portable, where Linux's parent-death signal would come when a mere thread ends.
const LOOK_EVERY: Duration = Duration::from_millis(100);
/// Between SIGTERM and SIGKILL, once specloom is gone.
const GRACE: Duration = Duration::from_millis(500);

/// Runs the command, and gives its exit code.
pub fn watch(mut command: Command, parent: i32) -> io::Result<u8> {
    // With no terminal, a prompt for a password fails where it would hang, and Ctrl-C is specloom's.
    setsid()?;
    // Orphans then become our children, even those that have left the group.
    #[cfg(target_os = "linux")]
    rustix::process::set_child_subreaper(Some(rustix::process::getpid()))?;
    let runtime = tokio::runtime::Builder::new_current_thread().enable_all().build()?;
    let code = runtime.block_on(async {
        let (mut ended, mut stop) =
            (signal(SignalKind::child())?, signal(SignalKind::user_defined1())?);
        // What is sent to the group is meant for the program.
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
            if code.is_some() || orphaned.is_some_and(|since| since.elapsed() > GRACE) {
                return io::Result::Ok(code.filter(|_| orphaned.is_none()));
            }
            tokio::select! {
                _ = stop.recv() => return Ok(None),
                _ = ended.recv() => {}
                () = tokio::time::sleep(LOOK_EVERY) => {}
            }
        }
    })?;
    #[cfg(target_os = "linux")]
    kill_descendants();
    if code.is_none() {
        // Nobody waits for a code, so this may take us too.
        kill_current_process_group(Signal::KILL)?;
    }
    Ok(code.unwrap_or(u8::MAX))
}

/// Collects the children that have ended, and gives the program's code if it is among them.
fn reap(program: Pid) -> Option<u8> {
    while let Ok(Some((pid, status))) = wait(WaitOptions::NOHANG) {
        if pid == program {
            let code = status.exit_status().or(status.terminating_signal().map(|one| 128 + one));
            return Some(code.and_then(|code| code.try_into().ok()).unwrap_or(u8::MAX));
        }
    }
    None
}

/// A generation at a time, since the children of those that die pass to us.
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
