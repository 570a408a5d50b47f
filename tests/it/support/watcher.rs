//! A real `specloom watch`, and what it has printed so far.

use std::io::Read;
use std::process::Child;
use std::sync::{Arc, Mutex};
use std::time::Duration;

use serde_json::{Value, json};

use super::{Project, wait_until};

pub struct Watcher {
    pub child: Child,
    stdout: Arc<Mutex<Vec<u8>>>,
    stderr: Arc<Mutex<Vec<u8>>>,
    runs_taken: usize,
}

fn collect(mut stream: impl Read + Send + 'static) -> Arc<Mutex<Vec<u8>>> {
    let all = Arc::new(Mutex::new(Vec::new()));
    let filled = all.clone();
    std::thread::spawn(move || {
        let mut buffer = [0; 4096];
        while let Ok(read @ 1..) = stream.read(&mut buffer) {
            filled.lock().unwrap().extend(&buffer[..read]);
        }
    });
    all
}

impl Watcher {
    pub fn start(project: &Project, line: &str) -> Self {
        let mut child = project.spawn(line);
        let (stdout, stderr) =
            (collect(child.stdout.take().unwrap()), collect(child.stderr.take().unwrap()));
        Self { child, stdout, stderr, runs_taken: 0 }
    }

    /// Watches the workflow `w`, printing JSON.
    pub fn of(project: &Project, flags: &str) -> Self {
        Self::start(project, format!("watch w --format json {flags}").trim())
    }

    pub fn stdout(&self) -> String {
        String::from_utf8_lossy(&self.stdout.lock().unwrap()).into_owned()
    }

    pub fn stderr(&self) -> String {
        String::from_utf8_lossy(&self.stderr.lock().unwrap()).into_owned()
    }

    /// The report of the next run to end.
    #[track_caller]
    pub fn next(&mut self) -> Value {
        self.next_report("a run has ended")
    }

    #[track_caller]
    fn next_report(&mut self, awaited: &str) -> Value {
        wait_until(awaited, || self.stdout().matches('\n').count() > self.runs_taken);
        self.runs_taken += 1;
        serde_json::from_str(self.stdout().lines().nth(self.runs_taken - 1).unwrap()).unwrap()
    }

    /// For a change of several files, between which a run may start.
    #[track_caller]
    pub fn until_output(&mut self, expected: Value) {
        let mut outputs = Vec::new();
        while outputs.last() != Some(&expected) {
            let awaited =
                format!("a run gives {expected}, after runs that gave {}", json!(outputs));
            outputs.push(self.next_report(&awaited)["outputs"]["out"].clone());
        }
    }

    #[track_caller]
    pub fn wait_for(&self, text: &str, times: usize) {
        wait_until(text, || (self.stdout() + &self.stderr()).matches(text).count() >= times);
    }

    /// Gives a wrong run time to start. The next report shows whether one did, however slow the machine.
    pub fn linger(&self) {
        std::thread::sleep(Duration::from_millis(400));
    }
}

impl Drop for Watcher {
    fn drop(&mut self) {
        if let Ok(None) = self.child.try_wait() {
            #[cfg(unix)]
            let _ = rustix::process::kill_process(
                rustix::process::Pid::from_child(&self.child),
                rustix::process::Signal::TERM,
            );
            #[cfg(windows)]
            let _ = self.child.kill();
            let _ = self.child.wait();
        }
        if std::thread::panicking() {
            let _ = std::io::Write::write_all(
                &mut std::io::stderr(),
                (self.stdout() + &self.stderr()).as_bytes(),
            );
        } else {
            assert!(!self.stderr().contains("panicked"), "{}", self.stderr());
        }
    }
}
