//! A project in a temporary folder, and the program run in it.

use std::collections::BTreeMap;
use std::fs;
use std::path::{Path, PathBuf};
use std::process::{Child, Command, Stdio};

use serde_json::Value;

use super::dedent;

pub struct Project {
    folder: tempfile::TempDir,
    variables: Vec<(String, String)>,
}

pub struct Output {
    pub code: Option<i32>,
    pub stdout: String,
    pub stderr: String,
}

impl Project {
    pub fn new() -> Self {
        let project = Self { folder: tempfile::tempdir().unwrap(), variables: Vec::new() };
        project.write("specloom.yaml", "");
        project
    }

    /// A project whose workflow `w` is `yaml`.
    pub fn with(yaml: &str) -> Self {
        Self::new().file("workflows/w.yaml", yaml)
    }

    pub fn copy_of(source: &Path) -> Self {
        let project = Self::new();
        for (path, bytes) in files_below(source) {
            project.write(&path, bytes);
        }
        project
    }

    pub fn example() -> Self {
        Self::copy_of(&super::repository().join("examples/lending"))
    }

    /// One of the small OpenSpec projects in `tests/fixtures`.
    pub fn fixture(name: &str) -> Self {
        Self::copy_of(&super::repository().join("tests/fixtures/openspec").join(name))
    }

    /// Replaces text that must be in the file.
    #[track_caller]
    pub fn edit(&self, path: &str, old: &str, new: &str) {
        assert!(self.read(path).contains(old), "{path} lacks {old:?}");
        self.write(path, self.read(path).replacen(old, new, 1));
    }

    pub fn file(self, path: &str, text: &str) -> Self {
        self.write(path, dedent(text));
        self
    }

    /// Adds to `specloom.yaml`.
    pub fn config(self, yaml: &str) -> Self {
        self.write("specloom.yaml", format!("{}{}\n", self.read("specloom.yaml"), dedent(yaml)));
        self
    }

    pub fn env(mut self, name: &str, value: &str) -> Self {
        self.variables.push((name.into(), value.into()));
        self
    }

    pub fn path(&self, path: &str) -> PathBuf {
        dunce::canonicalize(self.folder.path())
            .unwrap()
            .join("project")
            .join(path.replace('/', std::path::MAIN_SEPARATOR_STR))
    }

    pub fn write(&self, path: &str, bytes: impl AsRef<[u8]>) {
        fs::create_dir_all(self.path(path).parent().unwrap()).unwrap();
        fs::write(self.path(path), bytes).unwrap();
    }

    pub fn read(&self, path: &str) -> String {
        fs::read_to_string(self.path(path)).unwrap_or_else(|cause| panic!("{path}: {cause}"))
    }

    pub fn has(&self, path: &str) -> bool {
        self.path(path).symlink_metadata().is_ok()
    }

    /// Every file but specloom's own state.
    pub fn snapshot(&self) -> BTreeMap<String, Vec<u8>> {
        files_below(&self.path(""))
    }

    pub fn answers(&self) -> Vec<PathBuf> {
        let entries = fs::read_dir(self.path(".specloom/answers")).into_iter().flatten();
        let mut files: Vec<_> = entries.map(|entry| entry.unwrap().path()).collect();
        files.retain(|path| path.extension().is_some_and(|ending| ending == "json"));
        files.sort();
        files
    }

    /// A program that sees none of the developer's environment.
    pub fn program(&self, program: &str) -> Command {
        let mut command = Command::new(program);
        command
            .env_clear()
            .env("PATH", std::env::var_os("PATH").unwrap())
            .env("HOME", self.folder.path());
        if cfg!(windows) {
            let needed = ["ComSpec", "PATHEXT", "SystemRoot", "TEMP", "TMP"];
            command.envs(needed.iter().filter_map(|name| Some((name, std::env::var_os(name)?))));
            command.env("USERPROFILE", self.folder.path());
        }
        command.envs(self.variables.iter().cloned()).current_dir(self.path(""));
        command.stdin(Stdio::null()).stdout(Stdio::piped()).stderr(Stdio::piped());
        command
    }

    pub fn command(&self, words: &[&str]) -> Command {
        let mut command = self.program(env!("CARGO_BIN_EXE_specloom"));
        command.args(words);
        command
    }

    #[track_caller]
    pub fn git(&self, line: &str) -> Output {
        self.try_git(line).exits(0)
    }

    pub fn try_git(&self, line: &str) -> Output {
        let mut git = self.program("git");
        git.args(["-c", "user.name=test", "-c", "user.email=test@example.com"]);
        Output::of(git.args(line.split(' ')).spawn().unwrap())
    }

    /// Commits all that is there, in a new repository if there is none yet.
    pub fn committed(self) -> Self {
        if !self.has(".git") {
            self.git("init -q -b main");
        }
        self.commit();
        self
    }

    pub fn commit(&self) {
        self.git("add -A");
        self.git("commit -q --allow-empty -m work");
    }

    pub fn remove(&self, path: &str) {
        // Windows removes no read-only file, such as an object of git's.
        #[cfg(windows)]
        if let Ok(found) = fs::metadata(self.path(path)) {
            let mut permissions = found.permissions();
            #[expect(clippy::permissions_set_readonly_false)]
            permissions.set_readonly(false);
            fs::set_permissions(self.path(path), permissions).unwrap();
        }
        fs::remove_file(self.path(path)).or_else(|_| fs::remove_dir_all(self.path(path))).unwrap();
    }

    pub fn rename(&self, from: &str, to: &str) {
        let rename = || fs::rename(self.path(from), self.path(to));
        if cfg!(windows) {
            // Windows refuses while another program is reading the file, so editors try again.
            super::wait_until("the file can be renamed", || rename().is_ok());
        } else {
            rename().unwrap();
        }
    }

    /// Saves as most editors do, so that nobody sees the file half written.
    pub fn save(&self, path: &str, text: &str) {
        self.write("../saving", text);
        fs::create_dir_all(self.path(path).parent().unwrap()).unwrap();
        self.rename("../saving", path);
    }

    #[cfg(unix)]
    pub fn signal(&self, child: &Child, name: &str) {
        let kill = format!("kill -{name} {}", child.id());
        Output::of(self.program("sh").args(["-c", &kill]).spawn().unwrap()).exits(0);
    }

    /// `line` is split at spaces.
    pub fn spawn(&self, line: &str) -> Child {
        self.command(&line.split(' ').collect::<Vec<_>>()).spawn().unwrap()
    }

    pub fn run(&self, line: &str) -> Output {
        Output::of(self.spawn(line))
    }

    /// Runs `line` in the shell that has run `set_up`, such as `ulimit`.
    #[cfg(unix)]
    pub fn run_after(&self, set_up: &str, line: &str) -> Output {
        let (mut shell, script) = (self.program("bash"), format!("{set_up} && exec \"$0\" {line}"));
        Output::of(shell.args(["-c", &script, env!("CARGO_BIN_EXE_specloom")]).spawn().unwrap())
    }

    pub fn run_words(&self, words: &[&str]) -> Output {
        Output::of(self.command(words).spawn().unwrap())
    }

    /// The JSON report of a run that must end with `code`.
    #[track_caller]
    pub fn report(&self, line: &str, code: i32) -> Value {
        self.run(&format!("{line} --format json")).exits(code).json()
    }

    pub fn call(&self, tool: &str, arguments: Value) -> Output {
        self.run_words(&["tools", "call", tool, "--args", &arguments.to_string()])
    }
}

impl Output {
    pub fn of(child: Child) -> Self {
        let output = child.wait_with_output().unwrap();
        let text = |bytes| String::from_utf8(bytes).unwrap();
        let output = Self {
            code: output.status.code(),
            stdout: text(output.stdout),
            stderr: text(output.stderr),
        };
        assert!(!output.stderr.contains("panicked"), "{}", output.stderr);
        output
    }

    #[track_caller]
    pub fn exits(self, code: i32) -> Self {
        assert_eq!(self.code, Some(code), "stdout:\n{}\nstderr:\n{}", self.stdout, self.stderr);
        self
    }

    #[track_caller]
    pub fn says(self, text: &str) -> Self {
        assert!(self.stderr.contains(text), "stderr lacks {text:?}:\n{}", self.stderr);
        self
    }

    #[track_caller]
    pub fn prints(self, text: &str) -> Self {
        assert!(self.stdout.contains(text), "stdout lacks {text:?}:\n{}", self.stdout);
        self
    }

    #[track_caller]
    pub fn json(&self) -> Value {
        serde_json::from_str(&self.stdout)
            .unwrap_or_else(|error| panic!("{error}:\n{}", self.stdout))
    }
}

fn files_below(root: &Path) -> BTreeMap<String, Vec<u8>> {
    let mut files = BTreeMap::new();
    let mut folders = vec![root.to_owned()];
    while let Some(folder) = folders.pop() {
        for entry in fs::read_dir(folder).unwrap().map(Result::unwrap) {
            let (path, kind) = (entry.path(), entry.file_type().unwrap());
            if kind.is_dir() && entry.file_name() != ".specloom" {
                folders.push(path);
            } else if kind.is_file() {
                let relative = path
                    .strip_prefix(root)
                    .unwrap()
                    .to_string_lossy()
                    .replace(std::path::MAIN_SEPARATOR, "/");
                files.insert(relative, fs::read(&path).unwrap());
            }
        }
    }
    files
}
